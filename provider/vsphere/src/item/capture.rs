//! Copies of a virtual machine, which vCenter makes itself.

use std::time::Duration;

use serde_json::json;
use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::net::retry;

use super::target::Target;
use crate::Vcenter;
use crate::call::VcenterCall;
use crate::errors::RESOURCE_BUSY;
use crate::formats::Machine;
use crate::wire::{Capture, ManagedObject};

/// vCenter answers only when the copy is finished, and tells no progress.
const LONGEST_SILENCE: Duration = Duration::from_hours(4);

/// A vCenter that is too old for the search can answer like one that is in trouble.
const SEARCH_PATIENCE: Duration = Duration::from_secs(30);

const USE_THE_ID: &str = "give the machine's ID, such as `vm-42`, as `sourceUuid`";

/// The machine's ID. The REST API itself cannot search by UUID.
pub async fn find(api: &Vcenter, cx: &Context, machine: &Machine) -> Result<String> {
    if let Machine::Id(id) = machine {
        return Ok(id.clone());
    }
    let arguments = json!({ "uuid": machine, "vmSearch": true });
    let call = VcenterCall::search_index("FindAllByUuid", arguments, format!("look for machine {machine}"));
    let search =
        || async { api.attempt(cx, &call).await.map_err(|error| error.with_patience(SEARCH_PATIENCE)) };
    let found: Option<Vec<ManagedObject>> = retry(cx, search)
        .await
        .map_err(|error| error.advise(format!("Before vCenter 8.0 Update 3, {USE_THE_ID}.")))?;
    let ids: Vec<_> = found.into_iter().flatten().map(|found| found.value).collect();
    match &ids[..] {
        [id] => Ok(id.clone()),
        [] => Err(Error::permanent(format!("no virtual machine has the BIOS UUID {machine}"))
            .advise("Check `sourceUuid`, and that the user may see the machine.")),
        _ => Err(Error::permanent(format!("{} all have the UUID {machine}", ids.join(", ")))
            .advise(format!("To choose one, {USE_THE_ID}."))),
    }
}

/// Fills an item that exists, so that a failure leaves nothing whose ID is unknown.
pub async fn capture(api: &Vcenter, cx: &Context, machine: &str, target: &Target<'_>) -> Result<()> {
    let arguments = json!({
        "source": { "type": "VirtualMachine", "id": machine },
        "target": { "library_id": target.library, "library_item_id": target.item },
        "create_spec": {},
    });
    let call = VcenterCall::capture(arguments, LONGEST_SILENCE, format!("copy {machine}"))?;
    let attempt = || async {
        cx.report.status(format!("waiting for vCenter to copy {machine}"));
        match api.attempt::<Capture>(cx, &call).await {
            Ok(capture) if capture.succeeded => Ok(()),
            Ok(capture) => Err(Error::permanent(format!("cannot copy {machine}: {}", capture.problem()))),
            // An attempt whose reply was lost may have finished, or may still be at work.
            Err(error) if error.kind.may_pass() && target.has_new_content(api, cx).await? => Ok(()),
            Err(error) if error.has_code(RESOURCE_BUSY) => Err(error.with_patience(LONGEST_SILENCE)),
            Err(error) => Err(error),
        }
    };
    retry(cx, attempt).await
}
