//! How Azure behaves when no fault is injected. The default delays are short enough for real time.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{GROUP_ID, USER_ID};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    /// Permissions that the caller lacks, as `{collection}/{verb}`.
    pub denied: BTreeSet<String>,
    /// Calls that this cloud does not have, named in the same way.
    pub unsupported: BTreeSet<String>,
    /// The built-in policy that asks vaults for soft delete is set to Deny.
    pub soft_delete_required: bool,
    /// Regions besides the usual ones, such as `Denmark East`.
    pub regions: Vec<String>,
    /// Resource providers that a subscription must register first.
    pub unregistered: BTreeSet<String>,
    /// The part of each published rate limit that others leave to the caller.
    pub limit_share: f64,
    pub max_page_size: usize,
    #[serde(rename = "tokenLifetimeSeconds", with = "crate::seconds")]
    pub token_lifetime: Duration,
    #[serde(rename = "assertionLifetimeSeconds", with = "crate::seconds")]
    pub assertion_lifetime: Duration,
    /// How long Resource Manager misses a new resource.
    #[serde(rename = "readLagSeconds", with = "crate::seconds")]
    pub read_lag: Duration,
    /// For how long after that reads flip between found and missing, and between a role's old and new content.
    #[serde(rename = "flickerSeconds", with = "crate::seconds")]
    pub flicker: Duration,
    /// How long Entra misses the principal of a new identity.
    #[serde(rename = "directoryLagSeconds", with = "crate::seconds")]
    pub directory_lag: Duration,
    /// How long an operation takes, replication aside.
    #[serde(rename = "operationSeconds", with = "crate::seconds")]
    pub operation: Duration,
    /// How long the purge of a vault takes, if that is longer.
    #[serde(rename = "purgeSeconds", with = "crate::seconds")]
    pub purge: Duration,
    /// How long a deleted resource still blocks its parent's deletion, and shows in its group.
    #[serde(rename = "lingerSeconds", with = "crate::seconds")]
    pub linger: Duration,
    /// How long a new vault's host does not resolve.
    #[serde(rename = "dnsSeconds", with = "crate::seconds")]
    pub dns: Duration,
    /// How long an access policy, an assignment, a change of the firewall or the role on a new vault takes to reach the data plane.
    #[serde(rename = "grantLagSeconds", with = "crate::seconds")]
    pub grant_lag: Duration,
    /// How long a vault refuses further writes after a change of its access policies.
    #[serde(rename = "vaultBusySeconds", with = "crate::seconds")]
    pub vault_busy: Duration,
    /// How long deleting, recovering or purging a secret or key takes.
    #[serde(rename = "transitionSeconds", with = "crate::seconds")]
    pub transition: Duration,
    #[serde(rename = "replicationSeconds", with = "crate::seconds")]
    pub replication: Duration,
    /// Regions that take another time than that.
    pub region_seconds: BTreeMap<String, u64>,
    /// Regions in which a copy that starts now will fail.
    pub failing_regions: BTreeSet<String>,
    /// The caller has every data role on every vault. Otherwise it needs assignments.
    pub inherited_data_roles: bool,
    /// The object IDs that the tenant has besides the caller's and those of identities, with their types.
    pub principals: BTreeMap<String, String>,
    /// How long an identity refuses further writes after one to its credentials.
    #[serde(rename = "credentialWriteSeconds", with = "crate::seconds")]
    pub credential_write: Duration,
    /// How long a scale set refuses writes after an extension is deleted.
    #[serde(rename = "rollingUpgradeSeconds", with = "crate::seconds")]
    pub rolling_upgrade: Duration,
    /// Extensions whose script fails, by name.
    pub failing_extensions: BTreeSet<String>,
    /// How long a certificate takes to be issued.
    #[serde(rename = "issuanceSeconds", with = "crate::seconds")]
    pub issuance: Duration,
    /// Issuers that turn a request down.
    pub failing_issuers: BTreeSet<String>,
    pub operation_form: OperationForm,
    pub variations: Variations,
}

impl Default for Settings {
    fn default() -> Self {
        const MOMENT: Duration = Duration::from_millis(100);
        Self {
            denied: BTreeSet::new(),
            unsupported: BTreeSet::new(),
            soft_delete_required: false,
            regions: Vec::new(),
            unregistered: BTreeSet::new(),
            limit_share: 1.0,
            max_page_size: 1000,
            token_lifetime: Duration::from_secs(3599),
            assertion_lifetime: Duration::from_secs(600),
            read_lag: Duration::ZERO,
            operation: MOMENT,
            purge: Duration::ZERO,
            linger: MOMENT,
            dns: MOMENT,
            grant_lag: Duration::ZERO,
            vault_busy: Duration::ZERO,
            transition: MOMENT,
            replication: 5 * MOMENT,
            region_seconds: BTreeMap::new(),
            failing_regions: BTreeSet::new(),
            flicker: Duration::ZERO,
            directory_lag: Duration::ZERO,
            inherited_data_roles: true,
            principals: [(USER_ID, "User"), (GROUP_ID, "Group")]
                .map(|(id, kind)| (id.into(), kind.into()))
                .into(),
            credential_write: MOMENT / 2,
            rolling_upgrade: Duration::ZERO,
            failing_extensions: BTreeSet::new(),
            issuance: MOMENT,
            failing_issuers: BTreeSet::new(),
            operation_form: OperationForm::default(),
            variations: Variations::default(),
        }
    }
}

/// How a gallery's operations are to be followed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum OperationForm {
    #[default]
    AsyncOperation,
    Location,
    /// No header: only the resource tells.
    ProvisioningState,
}

/// Alternatives where Microsoft does not document the behaviour.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Variations {
    /// A write to a gallery resource that is busy gets 409, instead of superseding the operation.
    pub busy_conflicts: bool,
    /// A deleted vault's host answers 404, instead of refusing connections.
    pub deleted_vault_answers: bool,
    /// A disabled key is refused, as a disabled secret is, instead of being shown.
    pub disabled_keys_refused: bool,
    /// The lists of a subscription's vaults are empty.
    pub stale_vault_lists: bool,
    /// Polling URLs answer 404.
    pub operations_not_found: bool,
    /// Replies have the other spellings that Azure is known or apt to use.
    pub respells: bool,
    /// A vault has soft delete only if it asks for it, as before 2020.
    pub soft_delete_optional: bool,
    /// An immutable release policy cannot even be repeated.
    pub repeated_policy_refused: bool,
    /// `RoleAssignmentExists` does not name the assignment.
    pub holder_unnamed: bool,
    /// An assignment's own GUID gets that refusal too.
    pub repeated_assignment_refused: bool,
    /// A principal is looked up even if its type is given.
    pub typed_principals_checked: bool,
    /// A certificate's policy gets its defaults for empty lists too.
    pub empty_lists_filled: bool,
}
