//! One binary, so that the provider is linked once.

mod aws;
mod azure;
mod conformance;
mod credentials;
mod exchanges;
mod histories;
mod kms;
mod protocol;
mod recordings;
mod released;
mod retries;
mod round_trips;
mod routing;
mod takeover;
mod vsphere;

use proptest::test_runner::{Config, RngSeed};

/// Repeatable property tests. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` ask for more, or others.
fn seeded(cases: u32) -> Config {
    let config = Config { failure_persistence: None, ..Config::default() };
    let unset = |name| std::env::var_os(name).is_none();
    Config {
        cases: if unset("PROPTEST_CASES") { cases } else { config.cases },
        rng_seed: if unset("PROPTEST_RNG_SEED") { RngSeed::Fixed(0) } else { config.rng_seed },
        ..config
    }
}
