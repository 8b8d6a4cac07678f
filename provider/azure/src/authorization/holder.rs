//! The IDs of assignments, and the search for one that is in the way.

use std::fmt::{self, Display};

use futures_util::TryStreamExt;
use steady_core::context::Context;
use steady_core::error::{Error, Result};

use crate::Azure;
use crate::call::AzureCall;
use crate::document::Document;
use crate::formats::Guid;
use crate::scope::{AzureRoleId, Scope};

const COLLECTION: &str = "roleAssignments";

#[derive(Clone)]
pub struct AssignmentId {
    pub scope: Scope,
    pub guid: Guid,
    /// Of the subscription, for an assignment across tenants. Without it, no call finds that.
    pub tenant: Option<Guid>,
}

impl AssignmentId {
    pub fn parse(text: &str) -> Result<Self> {
        let (path, tenant) = text.split_once('|').map_or((text, None), |(path, tenant)| (path, Some(tenant)));
        let parts = Scope::split(path, COLLECTION).zip(tenant.map(str::parse).transpose().ok());
        let form =
            "the ID must have the form SCOPE/providers/Microsoft.Authorization/roleAssignments/GUID[|TENANT]";
        parts
            .map(|((scope, guid), tenant)| Self { scope, guid, tenant })
            .ok_or_else(|| Error::permanent(form))
    }

    /// A call that is to be a PUT, which takes no tenant.
    pub fn writing(&self, verb: &str) -> AzureCall {
        self.scope.call(format!("{COLLECTION}/{}", self.guid), verb)
    }

    pub fn call(&self, verb: &str) -> AzureCall {
        self.writing(verb).query("tenantId", self.tenant.as_ref())
    }
}

impl Display for AssignmentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.writing("").path)?;
        self.tenant.iter().try_for_each(|tenant| write!(f, "|{tenant}"))
    }
}

fn has_role(assignment: &Document, role: &Guid) -> bool {
    assignment.get::<AzureRoleId>("/properties/roleDefinitionId").is_some_and(|it| it.guid == *role)
}

impl Azure {
    /// The assignments of a role at, above and below a scope.
    pub(super) async fn assignments(
        &self,
        cx: &Context,
        scope: &Scope,
        role: &Guid,
        principal: Option<&Guid>,
    ) -> Result<Vec<AssignmentId>> {
        let filter = principal.map(|principal| format!("principalId eq '{principal}'"));
        let listed: Vec<_> =
            self.list(cx, scope.call(COLLECTION, "list").query("$filter", filter)).try_collect().await?;
        let of_role = listed.iter().filter(|it| has_role(it, role));
        Ok(of_role.filter_map(|it| AssignmentId::parse(it.text("/id")).ok()).collect())
    }

    /// The assignment that `RoleAssignmentExists` is about, if it can be told.
    pub(super) async fn holder(
        &self,
        cx: &Context,
        refused: &AssignmentId,
        [role, principal]: [&Guid; 2],
        refusal: &Error,
    ) -> Option<AssignmentId> {
        // Newer messages end with its GUID, without hyphens. The request's own IDs follow in brackets.
        let said = refusal.message.split("(HTTP").next().unwrap_or_default();
        let mut words = said.rsplit([' ', '.']).filter(|word| word.len() == 32);
        let guid = match words.find_map(|word| uuid::Uuid::try_parse(word).ok()) {
            Some(guid) => guid.to_string().into(),
            None => {
                let listed = self.assignments(cx, &refused.scope, role, Some(principal)).await.ok()?;
                listed.into_iter().find(|it| it.scope == refused.scope)?.guid
            }
        };
        Some(AssignmentId { guid, ..refused.clone() })
    }
}
