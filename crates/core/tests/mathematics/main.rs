//! The mathematics against answers worked out by brute force, with fixed seeds.

mod brute_force;
mod clusters;
mod decoders;
mod formats;
mod hashes;
mod hierarchy;
mod histories;
mod in_memory;
mod lists;
mod papers;
mod readers;
mod shards;
mod typed;
mod users;
mod variants;
mod weights;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2012), failure_persistence: None, ..Config::default() }
}
