//! The circumstances of the simulated Google organisation.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Code, PROJECT};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    pub api: ApiState,
    /// Permissions that no caller holds, such as `cloudkms.cryptoKeyVersions.update`.
    pub denied_permissions: BTreeSet<String>,
    /// Quotas for each project and location.
    pub reads_per_minute: Option<u32>,
    pub writes_per_minute: Option<u32>,
    /// The organisation policy `cloudkms.disableBeforeDestroy`.
    pub disable_before_destroy: bool,
    /// The organisation policy `cloudkms.minimumDestroyScheduledDuration`.
    #[serde(rename = "minimumDestroyScheduledSeconds", with = "crate::seconds::optional")]
    pub minimum_destroy_scheduled_duration: Option<Duration>,
    /// A custom organisation policy that refuses to create or update a symmetric key without a
    /// rotation period.
    pub require_rotation: bool,
    /// The one location that the endpoint serves, as a regional endpoint does.
    pub endpoint_location: Option<String>,
    /// How long an asymmetric version is PENDING_GENERATION.
    #[serde(rename = "generationSeconds", with = "crate::seconds")]
    pub generation_time: Duration,
    /// Asymmetric versions created while this is set end as GENERATION_FAILED.
    pub generation_fails: bool,
    /// How long `:encrypt` goes on using the old primary after `:updatePrimaryVersion`.
    #[serde(rename = "primaryLagSeconds", with = "crate::seconds")]
    pub primary_lag: Duration,
    /// How long a long-running operation is unfinished.
    #[serde(rename = "operationSeconds", with = "crate::seconds")]
    pub operation_time: Duration,
    #[serde(rename = "tokenLifetimeSeconds", with = "crate::seconds")]
    pub token_lifetime: Duration,
    /// The account that the metadata server has tokens for. Empty for a machine with none.
    pub metadata_service_account: String,
    /// Service accounts, by e-mail address, that IAM does not see. All others exist, unless the API deletes them.
    pub service_accounts: BTreeMap<String, Account>,
    /// For each alias, such as `user:a@example.com`, the member that IAM stores in its place.
    pub aliases: BTreeMap<String, String>,
    /// How long a new account, role or pool cannot be granted, and most calls miss a new account.
    #[serde(rename = "identityLagSeconds", with = "crate::seconds")]
    pub identity_lag: Duration,
    /// How many service accounts a project can create in a minute.
    pub accounts_per_minute: u32,
    pub paging: Paging,
    pub variations: Variations,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            api: ApiState::Enabled,
            denied_permissions: BTreeSet::new(),
            reads_per_minute: None,
            writes_per_minute: None,
            disable_before_destroy: false,
            minimum_destroy_scheduled_duration: None,
            require_rotation: false,
            endpoint_location: None,
            generation_time: Duration::from_millis(500),
            generation_fails: false,
            primary_lag: Duration::ZERO,
            operation_time: Duration::from_millis(200),
            token_lifetime: Duration::from_hours(1),
            metadata_service_account: format!("machine@{PROJECT}.iam.gserviceaccount.com"),
            service_accounts: BTreeMap::new(),
            aliases: BTreeMap::new(),
            identity_lag: Duration::ZERO,
            accounts_per_minute: 5,
            paging: Paging::default(),
            variations: Variations::default(),
        }
    }
}

impl Settings {
    pub(super) fn sees_account(&self, email: &str, now: Timestamp) -> bool {
        match self.service_accounts.iter().find(|(known, _)| known.eq_ignore_ascii_case(email)) {
            None => true,
            Some((_, Account::Unknown)) => false,
            Some((_, Account::VisibleAt(time))) => *time <= now,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ApiState {
    Enabled,
    /// 403 with the reason SERVICE_DISABLED.
    DisabledForCaller,
    /// The second wording, with the status in [`Variations::api_disabled_status`].
    DisabledForResource,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Account {
    Unknown,
    VisibleAt(Timestamp),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Paging {
    /// The most items on a page, whatever was asked for.
    pub max_page_size: usize,
    /// Pages hold half of what they could.
    pub short_pages: bool,
    /// An empty page with a token comes before every other page.
    pub empty_pages: bool,
    /// Tokens count matching items instead of naming the last one, so that a filtered list skips
    /// items when earlier ones stop matching.
    pub offset_tokens: bool,
    /// A broken server: every page is the first, and has the same token.
    pub endless: bool,
    /// Versions sort as text: 1, 10, 2.
    pub versions_as_text: bool,
}

impl Default for Paging {
    fn default() -> Self {
        Self {
            max_page_size: 1000,
            short_pages: false,
            empty_pages: false,
            offset_tokens: false,
            endless: false,
            versions_as_text: false,
        }
    }
}

/// Behaviour that Google does not document. The defaults are the likeliest; a client should work
/// under each alternative.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Variations {
    /// Errors whose wording is not known for certain lose their message and details.
    pub opaque_errors: bool,
    pub org_policy_status: Code,
    /// For a permanent deletion that comes too early.
    pub deletion_refused_status: Code,
    /// For creating a ring within ten minutes of its deletion.
    pub ring_name_held_status: Code,
    pub api_disabled_status: Code,
    /// A stale policy etag gives 412 instead of 409.
    pub etag_conflict_is_412: bool,
    pub refuse_snake_case_masks: bool,
    /// Patching a version to the state that it has is refused.
    pub refuse_same_state: bool,
    /// `nextRotationTime` without a period is refused instead of giving one rotation.
    pub refuse_single_rotation: bool,
    /// A `nextRotationTime` in the past is refused instead of causing a rotation at once.
    pub refuse_past_rotation: bool,
    /// Only an ENABLED version can be made primary.
    pub primary_must_be_enabled: bool,
    /// `importOnly` implies `skipInitialVersionCreation` instead of requiring it.
    pub import_only_implies_skip: bool,
    /// `:destroy` is accepted in the state EXTERNAL_DESTRUCTION_FAILED.
    pub retry_external_destruction: bool,
    /// A policy that was never set has an etag like any other instead of `ACAB`.
    pub ordinary_empty_etag: bool,
    /// Members keep the case of their e-mail address instead of being lower-cased.
    pub keep_email_case: bool,
    /// Bindings and members come back in descending order.
    pub reverse_policy_order: bool,
    /// Replies and errors name the announced project by its number.
    pub names_by_number: bool,
    /// Undeleting a pool also brings back the providers that were deleted before it.
    pub undelete_all_providers: bool,
    /// The providers of a deleted pool are shown as active.
    pub providers_stay_active: bool,
    /// A secret's `rotationPeriod` is never shown.
    pub hide_rotation_period: bool,
}

impl Default for Variations {
    fn default() -> Self {
        Self {
            opaque_errors: false,
            org_policy_status: Code::FailedPrecondition,
            deletion_refused_status: Code::FailedPrecondition,
            ring_name_held_status: Code::AlreadyExists,
            api_disabled_status: Code::FailedPrecondition,
            etag_conflict_is_412: false,
            refuse_snake_case_masks: false,
            refuse_same_state: false,
            refuse_single_rotation: false,
            refuse_past_rotation: false,
            primary_must_be_enabled: false,
            import_only_implies_skip: false,
            retry_external_destruction: false,
            ordinary_empty_etag: false,
            keep_email_case: false,
            reverse_policy_order: false,
            names_by_number: false,
            undelete_all_providers: false,
            providers_stay_active: false,
            hide_rotation_period: false,
        }
    }
}
