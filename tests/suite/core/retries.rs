//! The retry policy, the deadline and Cancel, as a user meets them.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;
use steady_core::context::Severity;
use steady_sim::{Fault, Selector, Simulator};
use steady_tests::kit::engine::Stack;
use tokio::time::Instant;

use crate::gcp::kms::ring;
use crate::support::assert_has;

fn troubled(when: Selector, fault: Fault) -> (Simulator, Stack) {
    let sim = Simulator::new();
    sim.inject(when, fault);
    (sim.clone(), Stack::new(&sim))
}

fn pauses(sim: &Simulator) -> Vec<Duration> {
    sim.requests().windows(2).map(|pair| pair[1].time.duration_since(pair[0].time).unsigned_abs()).collect()
}

#[tokio::test(start_paused = true)]
async fn delays_grow_to_a_limit_and_are_jittered() {
    let (sim, mut stack) = troubled(Selector::any().times(20), Fault::Throttled);
    stack.up(&[ring()]).await.unwrap();
    let pauses = pauses(&sim);
    assert!(pauses[0] < Duration::from_secs(1));
    assert!(pauses[10..].iter().all(|pause| (15..=30).contains(&pause.as_secs())), "{pauses:?}");
    assert!(pauses[10..].iter().collect::<BTreeSet<_>>().len() > 5, "{pauses:?}");
    assert_has(&stack.said(Severity::Status), "retrying: cannot create");
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_honoured() {
    let (sim, mut stack) = troubled(Selector::any(), Fault::RetryAfter { seconds: 90 });
    stack.up(&[ring()]).await.unwrap();
    assert_eq!(pauses(&sim), [Duration::from_secs(90)]);
}

#[tokio::test(start_paused = true)]
async fn a_pause_past_the_deadline_is_not_begun() {
    let ((_sim, mut stack), started) =
        (troubled(Selector::any(), Fault::RetryAfter { seconds: u64::MAX }), Instant::now());
    stack.up(&[ring()]).await.unwrap_err().assert_says("past this operation's deadline");
    assert_eq!(started.elapsed(), Duration::ZERO);
}

#[tokio::test(start_paused = true)]
async fn retries_end_at_the_deadline_with_the_last_error() {
    for (timeout, seconds) in [(None, 1200), (Some(Duration::from_secs(45)), 45)] {
        let ((_sim, mut stack), started) =
            (troubled(Selector::any().forever(), Fault::Throttled), Instant::now());
        stack.timeout = timeout;
        stack.up(&[ring()]).await.unwrap_err().assert_says("timed out after").assert_says("Quota exceeded");
        assert_eq!(started.elapsed().as_secs(), seconds);
    }
}

#[tokio::test(start_paused = true)]
async fn cancel_ends_a_pause_at_once() {
    let (sim, mut stack) = troubled(Selector::any(), Fault::RetryAfter { seconds: 600 });
    let (interrupt, started, program) = (stack.interrupter(), Instant::now(), [ring()]);
    let press = async {
        tokio::time::sleep(Duration::from_secs(10)).await;
        interrupt();
    };
    tokio::join!(stack.up(&program), press).0.unwrap_err().assert_says("cancelled");
    assert_eq!((started.elapsed().as_secs(), sim.request_count()), (10, 1));
}

#[tokio::test(start_paused = true)]
async fn a_silent_server_is_asked_again_after_the_request_timeout() {
    let (sim, mut stack) = troubled(Selector::any(), Fault::NoAnswer);
    stack.setup.config = json!({"gcpRequestTimeout": "1m30s"});
    stack.up(&[ring()]).await.unwrap();
    assert_eq!(pauses(&sim)[0], Duration::from_secs(90));
}
