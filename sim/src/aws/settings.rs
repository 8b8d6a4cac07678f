//! How the simulated AWS behaves.

use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    /// How long a new role or instance profile is refused by the calls that use it, and a detached
    /// policy is still listed.
    #[serde(rename = "propagationSeconds", with = "crate::seconds")]
    pub propagation: Duration,
    /// How long a service itself misses a new object or a change.
    #[serde(rename = "readLagSeconds", with = "crate::seconds")]
    pub read_lag: Duration,
    /// How long KMS goes on showing a key's or an alias's old settings to most reads.
    #[serde(rename = "flipBackSeconds", with = "crate::seconds")]
    pub flip_back: Duration,
    /// KMS's words for a principal that it does not know.
    pub key_principal_refusal: String,
    /// How long an instance is pending, stopping or shutting down, and a secret is replicated or erased.
    #[serde(rename = "transitionSeconds", with = "crate::seconds")]
    pub transition: Duration,
    /// How long temporary credentials last.
    #[serde(rename = "sessionSeconds", with = "crate::seconds")]
    pub session: Duration,
    /// How long EC2 misses a new image, security group, subnet or key pair.
    #[serde(rename = "referenceLagSeconds", with = "crate::seconds")]
    pub reference_lag: Duration,
    /// How long a modified volume refuses the next modification.
    #[serde(rename = "optimizingSeconds", with = "crate::seconds")]
    pub optimizing: Duration,
    /// Whether metadata options are refused while the service is off, or is being turned off.
    pub strict_metadata_options: bool,
    /// Whether an instance lists its root volume at the image's root device, and not where the image maps it.
    pub renames_root_mapping: bool,
    /// How long a new Windows instance has no password.
    #[serde(rename = "passwordSeconds", with = "crate::seconds")]
    pub password: Duration,
    /// Whether a scheduled secret's `DeletedDate` is the time of the request, and not the deadline.
    pub dates_deletion_by_request: bool,
    /// Whether a scheduled secret is described without its tags.
    pub hides_scheduled_tags: bool,
    /// Whether a secret refuses a new key while its old one is unusable, and does not skip those values.
    pub refuses_partial_reencryption: bool,
    /// The actions, parameters and instance attributes that the region or the account lacks.
    pub unsupported: Vec<String>,
    /// Instance types for which no zone has capacity.
    pub no_capacity: Vec<String>,
    /// The state reason with which new instances terminate instead of running.
    pub launch_failure: Option<String>,
    /// Such as `iam:GetInstanceProfile`.
    pub denied_actions: Vec<String>,
    /// Public images besides the usual ones.
    pub images: Vec<Image>,
    /// Policies of AWS's own besides those that moto knows, such as `service-role/Name`.
    pub managed_policies: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Image {
    pub id: String,
    pub name: String,
    /// An account's number.
    pub owner: String,
    /// `x86_64` if unset.
    pub architecture: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            propagation: Duration::ZERO,
            read_lag: Duration::ZERO,
            flip_back: Duration::ZERO,
            key_principal_refusal: "Policy contains a statement with one or more invalid principals.".into(),
            transition: Duration::ZERO,
            session: Duration::from_hours(1),
            reference_lag: Duration::ZERO,
            optimizing: Duration::ZERO,
            strict_metadata_options: false,
            renames_root_mapping: false,
            password: Duration::ZERO,
            dates_deletion_by_request: false,
            hides_scheduled_tags: false,
            refuses_partial_reencryption: false,
            unsupported: Vec::new(),
            no_capacity: Vec::new(),
            launch_failure: None,
            denied_actions: Vec::new(),
            images: Vec::new(),
            managed_policies: Vec::new(),
        }
    }
}
