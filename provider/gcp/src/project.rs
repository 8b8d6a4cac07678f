//! The project of an object that names none.

use steady_core::error::{Error, Result};

use crate::formats::ProjectId;
use crate::types::Settings;

impl ProjectId {
    /// The project that was named, or else the provider's.
    pub fn or_default(named: Option<&Self>, settings: &Settings) -> Result<Self> {
        named.or(settings.gcp_project.as_ref()).cloned().ok_or_else(|| {
            Error::permanent("no Google Cloud project is named")
                .advise("Name one, run `pulumi config set steady:gcpProject PROJECT`, or set GOOGLE_PROJECT.")
        })
    }
}
