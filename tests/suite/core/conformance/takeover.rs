//! Every resource is taken over from the state that its case gives the established provider.

use serde_json::json;
use steady_tests::kit::conformance::{Footprint, Trial};
use steady_tests::kit::engine::Step;

use super::for_each_case;

#[test]
fn a_takeover_writes_nothing_before_or_after_a_refresh_and_can_be_destroyed() {
    for_each_case(async |case| {
        let Some(incumbent) = &case.incumbent else { return };
        for refresh in [false, true] {
            let (mut trial, inputs) = (Trial::new(case), case.changed(&incumbent.inputs));
            trial.stack.setup.config = json!({"ownerMark": false});
            trial.up(&inputs).await.unwrap();
            trial.stack.entries[0].stored = incumbent.state(trial.stored());
            trial.stack.setup.config = json!({});
            trial.sim.clear_requests();

            assert_eq!((trial.up(&inputs).await.unwrap(), trial.sim.request_count()), (Step::Same, 0));
            if refresh {
                assert_eq!(trial.stack.refresh().await.unwrap(), [Step::Same]);
                assert_eq!((trial.up(&inputs).await.unwrap(), trial.writes()), (Step::Same, 0));
            }
            trial.stack.destroy().await.unwrap();
            trial.verify().unwrap();
            assert_eq!(trial.made().is_empty(), case.footprint != Footprint::Permanent);
        }
    });
}
