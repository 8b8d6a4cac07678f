//! Key Vault's data plane: who may call it, and its routes.

mod certificates;
mod items;
mod keys;

use std::net::Ipv4Addr;

use items::Target;
use jiff::Timestamp;
use serde_json::Value;

use super::arm::assignments;
use super::entra::Rejected;
use super::error::{Error, Result, require};
use super::shape::{list, same_text, text};
use super::store::{Resource, Store};
use super::{Azure, AzureCall, OBJECT_ID, Settings, TENANT};
use crate::clock::after;
use crate::message::Response;

const BAD: &str = "BadParameter";
const VERSIONS: [&str; 5] = ["7.4", "7.5", "7.6", "2025-07-01", "2026-04-01"];

/// Where a vault's firewall sees every caller come from.
const CALLER: Ipv4Addr = Ipv4Addr::new(203, 0, 113, 7);

/// The vault's name, and the suffix that tokens are for.
fn split(host: &str) -> (String, &str) {
    let (name, suffix) = host.trim_end_matches(":443").split_once('.').unwrap_or_default();
    (name.to_lowercase(), suffix)
}

pub fn resolves(store: &Store, host: &str, now: Timestamp, settings: &Settings) -> bool {
    let name = split(host).0;
    match store.vault(&name) {
        Some(vault) => after(vault.created, settings.dns) <= now,
        None => settings.variations.deleted_vault_answers && store.deleted_vaults.contains_key(&name),
    }
}

fn forbidden(inner: &'static str, message: impl std::fmt::Display) -> Error {
    Error::new(403, "Forbidden", message).inner(inner)
}

pub fn no_role(action: &str) -> Error {
    forbidden(
        "ForbiddenByRbac",
        format!("Caller is not authorized to perform action on resource. Action: '{action}'"),
    )
}

pub fn answer(azure: &mut Azure, call: &AzureCall) -> Result<Response> {
    let (name, suffix) = split(&call.request.host);
    let missing = || Error::new(404, "VaultNotFound", format!("The vault '{name}' was not found."));
    let vault = azure.store.vault(&name).ok_or_else(missing)?.clone();
    if !call.outside {
        authenticate(azure, call, &vault, suffix)?;
    }
    let known = call.parameter("api-version").is_some_and(|version| VERSIONS.contains(&version));
    require(known, BAD, "The specified version is not recognized.")?;

    let path: Vec<&str> = call.segments.iter().map(String::as_str).collect();
    let deleted = path[0].starts_with("deleted");
    let collection = path[0].trim_start_matches("deleted");
    let target = Target { call, vault: &vault, collection, name: path.get(1).copied().unwrap_or_default() };
    let (secrets, keys) = (collection == "secrets", collection == "keys");
    let certificates = !secrets && !keys;
    type Action = fn(&Target, &mut Store) -> Result<Response>;
    let (permission, action): (&str, Action) = match (call.method(), deleted, &path[1..]) {
        ("GET", _, []) => ("list", items::list),
        ("GET", true, [_]) => ("get", items::get_deleted),
        ("DELETE", true, [_]) => ("purge", items::purge),
        ("POST", true, [_, "recover"]) => ("recover", items::recover),
        ("GET", false, [_, "versions"]) => ("list", items::list_versions),
        ("GET", false, [_, "rotationpolicy"]) if keys => ("getrotationpolicy", keys::get_policy),
        ("PUT", false, [_, "rotationpolicy"]) if keys => ("setrotationpolicy", keys::set_policy),
        ("POST", false, [_, "create"]) if keys => ("create", keys::create),
        ("POST", false, [_, "rotate"]) if keys => ("rotate", keys::rotate),
        ("POST", false, [_, "create"]) if certificates => ("create", certificates::create),
        ("POST", false, [_, "import"]) if certificates => ("import", certificates::import),
        ("GET", false, [_, "pending"]) if certificates => ("get", certificates::get_request),
        ("DELETE", false, [_, "pending"]) if certificates => ("update", certificates::delete_request),
        ("GET", false, [_, "policy"]) if certificates => ("get", certificates::get_policy),
        ("PATCH", false, [_, "policy"]) if certificates => ("update", certificates::set_policy),
        ("GET", false, [_] | [_, _])
            if secrets && target.namesake(&azure.store, "certificates").is_some() =>
        {
            ("get", certificates::get_secret)
        }
        ("PUT", false, [_]) if secrets => ("set", items::set_secret),
        ("GET", false, [_] | [_, _]) => ("get", items::get),
        ("PATCH", false, [_] | [_, _]) => (if secrets { "set" } else { "update" }, items::update),
        ("DELETE", false, [_]) => ("delete", items::delete),
        _ => return Err(Error::new(405, "MethodNotAllowed", "The route or the method is not known.")),
    };
    if call.is_unsupported(&format!("{collection}/{permission}")) {
        return Err(Error::new(400, BAD, format!("Method {} does not allow this operation.", call.method())));
    }
    require(
        !deleted || vault.has_soft_delete(),
        "NotSupported",
        "The operation is not enabled for this vault.",
    )?;
    if !call.outside {
        check_network(call, &vault)?;
        let (class, size, weight) = match (call.method(), permission) {
            ("PUT", "set") => ("writes", 300.0, 1),
            (_, "create") => ("creations", 20.0, keys::creation_weight(call)),
            _ if secrets => ("secrets", 4000.0, 1),
            _ => ("keys", 4000.0, target.newest(&azure.store).map_or(1, keys::weight)),
        };
        let subscription = text(&vault.body["id"]).split('/').nth(2).unwrap_or_default();
        azure.limits.vault(call, [subscription, &name], class, size, weight)?;
        authorize(&azure.store, &target, permission)?;
    }
    action(&target, &mut azure.store)
}

fn authenticate(azure: &Azure, call: &AzureCall, vault: &Resource, suffix: &str) -> Result<()> {
    let tenant = text(&vault.body["properties"]["tenantId"]);
    let message = match azure.entra.authenticate(call, suffix) {
        Ok(()) if tenant.eq_ignore_ascii_case(TENANT) => return Ok(()),
        Ok(()) => "AKV10032: Invalid issuer.",
        Err(Rejected::Missing) => "AKV10000: Request is missing a Bearer or PoP token.",
        Err(Rejected::Invalid) => "AKV10022: Invalid audience.",
        Err(Rejected::Expired) => "[TokenExpired] Error validating token.",
    };
    let challenge =
        format!(r#"Bearer authorization="https://login.windows.net/{tenant}", resource="https://{suffix}""#);
    Err(Error::new(401, "Unauthorized", message).header("www-authenticate", challenge))
}

fn has_arrived(call: &AzureCall, written: Timestamp) -> bool {
    after(written, call.settings.grant_lag) <= call.now
}

fn check_network(call: &AzureCall, vault: &Resource) -> Result<()> {
    let in_force = vault.firewalls.iter().rfind(|(written, _)| has_arrived(call, *written));
    let Some((_, properties)) = in_force.or(vault.firewalls.first()) else { return Ok(()) };
    if !text(&properties["publicNetworkAccess"]).eq_ignore_ascii_case("Enabled") {
        return Err(forbidden("ForbiddenByConnection", "Public network access is disabled."));
    }
    let admits = |rule: &Value| {
        let (network, length) = text(&rule["value"]).split_once('/')?;
        let differing = network.parse::<Ipv4Addr>().ok()?.to_bits() ^ CALLER.to_bits();
        Some(differing.leading_zeros() >= length.parse().ok()?)
    };
    let acls = &properties["networkAcls"];
    if text(&acls["defaultAction"]).eq_ignore_ascii_case("Deny")
        && !list(&acls["ipRules"]).iter().any(|rule| admits(rule) == Some(true))
    {
        let message = format!(
            "Client address is not authorized and caller is not a trusted service.\r\nClient address: {CALLER}"
        );
        return Err(forbidden("ForbiddenByFirewall", message));
    }
    Ok(())
}

/// What a role must allow for a permission of access policies.
fn data_action(collection: &str, permission: &str) -> String {
    let verb = match (collection, permission) {
        ("secrets", "get") => "getSecret/action".into(),
        ("secrets", "set") => "setSecret/action".into(),
        ("secrets", "list") => "readMetadata/action".into(),
        (_, "get" | "list" | "getrotationpolicy") => "read".into(),
        (_, "delete") => "delete".into(),
        _ => format!("{permission}/action"),
    };
    format!("Microsoft.KeyVault/vaults/{collection}/{verb}")
}

fn authorize(store: &Store, target: &Target, permission: &str) -> Result<()> {
    let Target { call, vault, collection, name } = *target;
    let action = format!("{collection}/{permission}");
    if vault.body["properties"]["enableRbacAuthorization"] == true {
        let (id, needed) =
            (format!("{}/{collection}/{name}", text(&vault.body["id"])), data_action(collection, permission));
        let is_inherited = call.settings.inherited_data_roles && has_arrived(call, vault.created);
        let allowed =
            (is_inherited || assignments::grant(store, call, &id, &needed)) && !call.denies(&action);
        return if allowed { Ok(()) } else { Err(no_role(&needed)) };
    }
    let policies = vault
        .grants
        .iter()
        .rfind(|(written, _)| has_arrived(call, *written))
        .map_or(&[][..], |(_, policies)| list(policies));
    let ours = policies.iter().filter(|policy| {
        same_text(&policy["objectId"], &OBJECT_ID.into()) && policy["applicationId"].is_null()
    });
    let mut words = ours
        .flat_map(|policy| list(&policy["permissions"][collection]))
        .map(|word| text(word).to_lowercase());
    if words.any(|word| word == permission || (word == "all" && permission != "purge"))
        && !call.denies(&action)
    {
        return Ok(());
    }
    let message = format!(
        "The user, group or application 'oid={OBJECT_ID}' does not have {collection} {permission} permission on key vault '{}'.",
        text(&vault.body["name"])
    );
    Err(forbidden("ForbiddenByPolicy", message))
}
