//! The forms that a policy's members and roles take.

use crate::google::error::{Error, Result, require};

const SERVICE_ACCOUNT: &str = "serviceAccount";

fn is_plain(text: &str) -> bool {
    !text.is_empty() && !text.contains(|letter: char| letter.is_whitespace() || letter.is_control())
}

fn is_domain(text: &str) -> bool {
    let is_label = |label: &str| {
        !label.is_empty() && label.chars().all(|letter| letter.is_alphanumeric() || letter == '-')
    };
    text.contains('.') && text.split('.').all(is_label)
}

fn is_email(text: &str) -> bool {
    text.split_once('@').is_some_and(|(local, domain)| is_plain(local) && is_domain(domain))
}

/// The spelling under which two members are the same.
pub fn canonical(member: &str) -> String {
    match member.split_once(':') {
        Some((kind @ ("user" | "group" | "domain" | SERVICE_ACCOUNT), address)) => {
            format!("{kind}:{}", address.to_lowercase())
        }
        _ => member.to_owned(),
    }
}

pub fn check_form(member: &str) -> Result<()> {
    let is_valid = match member.split_once(':') {
        None if matches!(member, "allUsers" | "allAuthenticatedUsers") => true,
        Some(("user" | "group", address)) => is_email(address),
        Some((SERVICE_ACCOUNT, address)) => {
            is_email(address) || (is_plain(address) && address.contains(".svc.id.goog["))
        }
        Some(("domain", domain)) => is_domain(domain),
        Some(("projectOwner" | "projectEditor" | "projectViewer", project)) => is_plain(project),
        Some(("principal" | "principalSet" | "principalHierarchy", path)) => path.starts_with("//"),
        Some(("deleted", former)) => is_deleted_member(former),
        _ => return Err(Error::invalid(format!("The member {member} is of an unknown type."))),
    };
    require(is_valid, format!("The member {member} is not valid."))
}

fn is_deleted_member(former: &str) -> bool {
    let Some((member, uid)) = former.split_once("?uid=") else { return former.starts_with("principal://") };
    let is_account =
        |(kind, address)| matches!(kind, "user" | "group" | SERVICE_ACCOUNT) && is_email(address);
    uid.parse::<u128>().is_ok() && member.split_once(':').is_some_and(is_account)
}

pub fn check_role(role: &str) -> Result<()> {
    let id = match role.split('/').collect::<Vec<_>>()[..] {
        ["roles", id] | ["projects" | "organizations", _, "roles", id] => id,
        _ => "",
    };
    let allowed = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '.' | '_');
    let is_valid = !id.is_empty() && id.chars().all(allowed) && !id.contains("_withcond_");
    require(is_valid, format!("Role {role} is not supported for this resource."))
}
