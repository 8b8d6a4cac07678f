//! Where roles apply, and the IDs of roles.

use std::fmt::{self, Display};
use std::str::FromStr;

use steady_core::format::{Text, serde_as_text};

use crate::call::AzureCall;
use crate::formats::Guid;

const API_VERSION: &str = "2022-04-01";
const PROVIDER: &str = "/providers/Microsoft.Authorization/";

serde_as_text!(AzureRoleId, Scope);

/// Any ID of Resource Manager's, without a slash at its end. The root is empty.
#[derive(Clone)]
pub struct Scope(String);

impl Scope {
    /// The scope in front of an ID that ends in `collection` and a GUID, and that GUID.
    pub fn split(id: &str, collection: &str) -> Option<(Self, Guid)> {
        let id = format!("/{}", id.trim().trim_matches('/'));
        let (front, guid) = id.rsplit_once('/')?;
        let ending = format!("{PROVIDER}{collection}");
        let (scope, rest) = front.split_at_checked(front.len().checked_sub(ending.len())?)?;
        let scope = format!("{scope}/").parse().ok().filter(|_| rest.eq_ignore_ascii_case(&ending));
        scope.zip(guid.parse().ok())
    }

    pub fn subscription(&self) -> Option<Guid> {
        self.0.to_lowercase().strip_prefix("/subscriptions/")?.split('/').next()?.parse().ok()
    }

    /// Where Azure says that the roles of this scope are: in its subscription, or else at the root.
    pub fn top(&self) -> Self {
        Self(self.subscription().map(|guid| format!("/subscriptions/{guid}")).unwrap_or_default())
    }

    /// `rest` is a collection of Microsoft.Authorization, or a path into one.
    pub fn path(&self, rest: impl Display) -> String {
        format!("{}{PROVIDER}{rest}", self.0)
    }

    /// A GET of [`Self::path`]. Scopes above subscriptions share one quota.
    pub fn call(&self, rest: impl Display, verb: &str) -> AzureCall {
        let (path, subscription) = (self.path(rest), self.subscription().unwrap_or_else(|| "none".into()));
        AzureCall::arm(&subscription, &path, API_VERSION, format!("{verb} {path}"))
    }

    /// Whether one lies in the other. No ID shows which management group it is in.
    pub fn may_overlap(&self, id: &str) -> bool {
        let [own, other] = [&self.0, id].map(|it| format!("{}/", it.to_lowercase()));
        self.subscription().is_none() || own.starts_with(&other) || other.starts_with(&own)
    }
}

impl Text for Scope {
    fn is_complete(&self) -> bool {
        false
    }
}

impl PartialEq for Scope {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_lowercase() == other.0.to_lowercase()
    }
}

impl FromStr for Scope {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (text, is_odd) = (text.trim(), |c: char| c.is_control() || r"%?#|\".contains(c));
        let path = text.trim_end_matches('/');
        let is_plain =
            path.split('/').skip(1).all(|part| !matches!(part, "" | "." | "..") && !part.contains(is_odd));
        let scope = Self(path.into());
        let is_rooted = path.is_empty()
            || scope.subscription().is_some()
            || path.to_lowercase().starts_with("/providers/");
        match text.starts_with('/') && is_plain && is_rooted {
            true => Ok(scope),
            false => Err("must be `/`, or an ID such as `/subscriptions/GUID/resourceGroups/NAME`".into()),
        }
    }
}

impl Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0.is_empty() { "/" } else { &self.0 })
    }
}

/// A role's ID. Azure rewrites all that comes before its GUID, so only that counts.
#[derive(Clone)]
pub struct AzureRoleId {
    pub guid: Guid,
    text: String,
}

impl AzureRoleId {
    pub fn at(scope: &Scope, guid: &Guid) -> Self {
        Self { guid: guid.clone(), text: scope.top().path(format!("roleDefinitions/{guid}")) }
    }
}

impl Text for AzureRoleId {
    fn is_complete(&self) -> bool {
        false
    }
}

impl PartialEq for AzureRoleId {
    fn eq(&self, other: &Self) -> bool {
        self.guid == other.guid
    }
}

impl FromStr for AzureRoleId {
    type Err = String;

    /// The ID of a `RoleDefinition` resource, which has its scope after a bar, will do too.
    fn from_str(text: &str) -> Result<Self, String> {
        let id = text.split('|').next().unwrap_or_default();
        let guid = id.parse().ok().or_else(|| Some(Scope::split(id, "roleDefinitions")?.1));
        let guid = guid.ok_or(format!("must be a role's GUID, or its ID: {PROVIDER}roleDefinitions/GUID"))?;
        Ok(Self { guid, text: text.into() })
    }
}

impl Display for AzureRoleId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scope_cannot_leave_its_place_in_a_url() {
        for text in [
            "",
            "app",
            "/app",
            "/providers/../x",
            "/providers//x",
            "/providers/a?b",
            "/providers/%2e%2e",
            r"/providers/a\b",
        ] {
            assert!(text.parse::<Scope>().is_err(), "{text}");
        }
        assert_eq!("/".parse::<Scope>().unwrap().path("x"), "/providers/Microsoft.Authorization/x");
    }
}
