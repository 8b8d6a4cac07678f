//! What every resource gets from the schema: checking, diffs, secrecy, previews, deadlines and
//! partial state.

mod blanks;
mod call;
mod check;
mod compare;
mod config;
mod conform;
mod create;
mod delete;
mod diff;
mod extent;
#[cfg(test)]
mod fixture;
mod incumbent;
mod inherited;
mod invoke;
mod lineage;
mod links;
mod list;
mod namesakes;
mod naming;
mod parents;
mod predecessors;
mod preview;
mod read;
mod record;
mod recovery;
mod removal;
mod replacement;
mod restoration;
mod revision;
mod revival;
mod schema;
mod secrecy;
mod steps;
mod succession;
mod switches;
mod tokens;
mod update;

use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use self::call::{Failure, ResourceCall, Saved};
pub use self::compare::{Difference, Edit};
pub use self::conform::INTERNAL_PREFIX;
pub use self::diff::Plan;
pub use self::incumbent::{Counterpart, Handover, PLUGIN_NAME, TWIN_OF, package_of};
pub use self::list::Window;
pub use self::naming::{Autonaming, GENERATED, Naming};
pub use self::recovery::{Ending, Trace};
pub use self::removal::IMPORTED;
pub use self::restoration::{Former, Part, Prospect};
pub use self::revision::Revision;
pub use self::schema::Schema;
pub use self::switches::Equivalent;
use crate::catalog::Catalog;
use crate::context::{Context, Reporter};
use crate::error::{Error, Result};
use crate::platform::Platform;
use crate::run::Run;
use crate::sync::lock;
use crate::urn::Urn;

/// The engine kills a plugin five seconds after asking it to exit.
const STOPPING_TIME: Duration = Duration::from_secs(2);

pub struct Provider {
    pub catalog: &'static Catalog,
    platform: Platform,
    run: Mutex<Option<Arc<Run>>>,
    handover: Mutex<Handover>,
}

impl Provider {
    pub fn new(catalog: &'static Catalog, platform: Platform) -> Self {
        Self { catalog, platform, run: Mutex::default(), handover: Mutex::default() }
    }

    /// Enough of the schema for the settings.
    fn schema(&self, report: &Reporter) -> Result<Schema> {
        let package = self.catalog.base()?;
        report.know_settings(&package.config.variables);
        Ok(Schema { package, clouds: &self.catalog.clouds })
    }

    fn schema_for(&self, token: &str, report: &Reporter) -> Result<Schema> {
        Ok(Schema { package: self.catalog.package_for(token)?, ..self.schema(report)? })
    }

    /// Begins a call about one resource.
    pub fn call(&self, urn: &str, report: Reporter) -> Result<ResourceCall<'_>> {
        let urn: Urn = urn.parse()?;
        let switched = self.schema(&report)?.switched(&urn);
        let (has_incumbents_type, urn) = (switched.is_some(), switched.unwrap_or(urn));
        let schema = self.schema_for(&urn.token, &report)?;
        let found = schema.package.resources.get(&urn.token).zip(self.catalog.resource(&urn.token));
        let (declared, configure) = found.ok_or_else(|| unsupported("resource", &urn.token))?;
        let run = self.run(&report)?;
        Ok(ResourceCall {
            resource: configure(&run)?,
            run,
            handover: &self.handover,
            urn,
            has_incumbents_type,
            schema,
            declared,
            report,
        })
    }

    /// Stops every operation of this run. Each still answers, with what it has made so far.
    pub fn cancel(&self) {
        if let Some(run) = &*lock(&self.run) {
            run.cancel.cancel();
        }
    }

    /// Ends the run, just before the process exits.
    pub async fn stop(&self) {
        self.cancel();
        let run = lock(&self.run).take();
        if let Some(run) = run {
            run.stop(&Context::new(STOPPING_TIME, Default::default(), Reporter::new().0)).await;
        }
    }

    pub fn run(&self, report: &Reporter) -> Result<Arc<Run>> {
        let run = lock(&self.run)
            .clone()
            .ok_or_else(|| Error::permanent("the provider has not been configured"))?;
        let settings = &run.configuration.values;
        report.conceal(settings.values.keys().flat_map(|name| settings.secret_texts(name)));
        Ok(run)
    }
}

fn unsupported(what: &str, token: &str) -> Error {
    Error::permanent(format!("steady {} has no {what} `{token}`", crate::VERSION))
        .advise("Check that the plugin is as new as the SDK.")
}
