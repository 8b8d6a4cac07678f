//! Holds steady and its simulator against recordings of real clouds. docs/internals/replay.md has the rules.

mod aws;
mod azure;
mod cloud;
mod clouds;
mod exchange;
mod files;
mod gcp;
mod mirror;
mod readers;
pub mod recording;
mod report;
mod shape;
mod stage;
mod states;
mod vsphere;

use std::path::Path;

use steady_sim::Simulator;

use self::cloud::Entry;
use self::files::Content;
pub use self::report::{Finding, Part, Report, Verdict};
use crate::replay::recording::Exchange;

/// `path` is a file, or a folder that is searched at any depth. Run it on tokio's paused clock.
pub async fn replay(path: &Path) -> Result<Report, String> {
    let mut report = Report::default();
    for (file, content) in files::load(path)? {
        report.begin(file);
        match content {
            Content::State(export) => states::check(&export, &mut report).await,
            Content::Traffic(exchanges) => check_traffic(exchanges, &mut report).await?,
        }
    }
    Ok(report)
}

async fn check_traffic(exchanges: Vec<Exchange>, report: &mut Report) -> Result<(), String> {
    let (sim, mut entries) = (Simulator::new(), Vec::new());
    if exchanges.iter().any(|exchange| exchange.action.is_some()) {
        // Without moto every entry would merely go unchecked.
        sim.aws().write_reply("iam:DeleteRole", 200, &serde_json::Value::Null)?;
    }
    for (index, mut exchange) in exchanges.into_iter().enumerate() {
        let cloud =
            clouds::of(&exchange).ok_or_else(|| "it signs in, or is for no API of steady's".to_owned());
        match cloud.and_then(|cloud| cloud.admit(&sim, &mut exchange).map(|()| cloud)) {
            Ok(cloud) => entries.push(Entry { index, cloud, exchange }),
            Err(why) => report.note(Part::Entries, index, Verdict::Unchecked(why)),
        }
    }
    let readers = readers::Readers::new(sim, &entries);
    readers.check(report).await;
    mirror::check(&entries, &readers, report).await;
    Ok(())
}
