//! How the simulator behaves when no fault is injected.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{aws, azure, google, vsphere};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    /// How long each request travels before it is applied, so that concurrent ones overlap.
    #[serde(rename = "latencySeconds", with = "crate::seconds")]
    pub latency: Duration,
    pub azure: azure::Settings,
    pub aws: aws::Settings,
    pub google: google::Settings,
    pub vsphere: vsphere::Settings,
}

macro_rules! with_settings_of {
    ($($cloud:ident),+) => {$(
        impl AsRef<$cloud::Settings> for Settings {
            fn as_ref(&self) -> &$cloud::Settings {
                &self.$cloud
            }
        }
    )+};
}
with_settings_of!(aws, azure, google, vsphere);
