//! Finds a role by its name, and a role's name. A run asks once for each.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::net::retry;
use steady_core::sync::lock;
use tokio::sync::OnceCell;

use crate::Azure;
use crate::document::Document;
use crate::errors::{is_withheld, not_visible_yet};
use crate::formats::{AzureRoleName, Guid};
use crate::scope::Scope;

#[derive(Clone)]
pub struct Role {
    pub guid: Guid,
    /// Empty if the caller may not read the role.
    pub name: AzureRoleName,
}

/// By GUID, and by name within a subscription.
#[derive(Default)]
struct Known(Mutex<HashMap<String, Arc<OnceCell<Role>>>>);

fn name_key(scope: &Scope, name: &str) -> String {
    format!("{} {}", scope.top(), name.to_lowercase())
}

impl Azure {
    fn known_role(&self, key: String) -> Arc<OnceCell<Role>> {
        lock(&self.extensions.get::<Known>().0).entry(key).or_default().clone()
    }

    /// Takes note of a role that this run has written.
    pub(super) fn learn_role(&self, scope: &Scope, role: &Role) {
        self.recent.note(&role.guid);
        self.forget_role(&role.guid);
        let keys = [role.guid.to_string(), name_key(scope, role.name.as_str())];
        lock(&self.extensions.get::<Known>().0).extend(keys.map(|key| (key, Arc::new(role.clone().into()))));
    }

    pub(super) fn forget_role(&self, guid: &Guid) {
        lock(&self.extensions.get::<Known>().0)
            .retain(|_, role| role.get().is_none_or(|role| role.guid != *guid));
    }

    /// One attempt at a search.
    pub(super) async fn roles_named(
        &self,
        cx: &Context,
        scope: &Scope,
        name: &AzureRoleName,
    ) -> Result<Vec<Role>> {
        let filter = format!("roleName eq '{}'", name.as_str().replace('\'', "''"));
        let call = scope.call("roleDefinitions", "search").query("$filter", Some(filter)).requiring("/value");
        let role = |it: &Document| Role { guid: it.word("/name"), name: it.word("/properties/roleName") };
        Ok(self
            .attempt(cx, &call)
            .await?
            .page()
            .items
            .iter()
            .map(role)
            .filter(|role| role.name == *name)
            .collect())
    }

    pub(super) async fn role_named(&self, cx: &Context, scope: &Scope, name: &AzureRoleName) -> Result<Role> {
        let search = || async {
            let mut found = self.roles_named(cx, scope, name).await.map_err(not_visible_yet)?;
            match (found.pop(), found.pop()) {
                (Some(role), None) => Ok(role),
                (Some(_), Some(_)) => Err(Error::permanent(format!("several roles are named `{name}`"))
                    .advise("Give `roleDefinitionId` instead.")),
                (None, _) => {
                    let missing =
                        Error::permanent(format!("no role named `{name}` can be assigned at {scope}"));
                    Err(self
                        .recent
                        .lag_of(name, missing)
                        .advise("`az role definition list` shows those that can."))
                }
            }
        };
        let known = self.known_role(name_key(scope, name.as_str()));
        cx.until_stopped(known.get_or_try_init(|| retry(cx, search))).await?.cloned()
    }

    /// The name only informs, so a role that cannot be read has none.
    pub(super) async fn role_of(&self, cx: &Context, scope: &Scope, guid: &Guid) -> Result<Role> {
        let read = async || {
            let live = match self.fetch(cx, scope.call(format!("roleDefinitions/{guid}"), "read")).await {
                Err(error) if is_withheld(&error) => None,
                other => other?,
            };
            Ok(Role { guid: guid.clone(), name: live.unwrap_or_default().word("/properties/roleName") })
        };
        cx.until_stopped(self.known_role(guid.to_string()).get_or_try_init(read)).await?.cloned()
    }
}
