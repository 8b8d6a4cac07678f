//! What a run needs to know of each cloud. A survey makes reads only.

mod aws;
mod azure;
mod gcp;
mod vsphere;

use std::fmt;

use serde_json::Value as Json;

use super::host::Host;
use super::sign_in::SignIns;
use super::terms::Terms;
use crate::kit::engine::Declaration;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Cloud {
    Gcp,
    Azure,
    Aws,
    Vsphere,
}

impl fmt::Display for Cloud {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Gcp => "gcp",
            Self::Azure => "azure",
            Self::Aws => "aws",
            Self::Vsphere => "vsphere",
        })
    }
}

pub struct Survey {
    /// Where the run happens, and as whom.
    pub account: Vec<(&'static str, String)>,
    /// Texts that the recording and the report must not hold, and what stands in for each.
    pub private: Vec<(String, &'static str)>,
    pub settings: Json,
    /// Each after those that it refers to. Only those that a case needs are made.
    pub parents: Vec<Declaration>,
    /// By the case's name.
    pub terms: Vec<(&'static str, Terms)>,
    pub cost: &'static str,
    pub remains: &'static str,
    pub sign_ins: SignIns,
}

impl Cloud {
    pub(super) async fn survey(self, host: &Host) -> Result<Survey, String> {
        match self {
            Self::Gcp => gcp::survey(host).await,
            Self::Azure => azure::survey(host).await,
            Self::Aws => aws::survey(host).await,
            Self::Vsphere => vsphere::survey(host).await,
        }
    }
}

fn text(found: &Json, output: &str) -> String {
    found[output].as_str().unwrap_or_default().into()
}
