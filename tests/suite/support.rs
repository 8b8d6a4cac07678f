//! What the tests of every cloud share.

use proptest::test_runner::{Config, RngSeed};
use steady_sim::Simulator;

/// Repeatable property tests. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` ask for more, or others.
pub fn seeded(cases: u32) -> Config {
    let config = Config { failure_persistence: None, ..Config::default() };
    let unset = |name| std::env::var_os(name).is_none();
    Config {
        cases: if unset("PROPTEST_CASES") { cases } else { config.cases },
        rng_seed: if unset("PROPTEST_RNG_SEED") { RngSeed::Fixed(0) } else { config.rng_seed },
        ..config
    }
}

pub fn writes(sim: &Simulator) -> usize {
    sim.requests().iter().filter(|request| request.write).count()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in: {text}");
}
