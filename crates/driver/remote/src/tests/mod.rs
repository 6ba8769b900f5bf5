//! Both ends in one process and on stand-in devices. `tests/system` runs them apart, on real ones.

mod conversation;
mod fuzz;
mod includes;
mod outbox;
mod stand_in;

use proptest::test_runner::{Config, RngSeed};

pub fn config() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
