//! Black-box tests of tagsim. Each test has a cluster of its own, started from the PostgreSQL in `$TAGSIM_BINDIR`,
//! which must have the extension installed.

mod harness;

mod backups;
mod builds;
mod capture;
mod clusters;
mod concurrency;
mod damage;
mod definitions;
mod drops;
mod elsewhere;
mod encodings;
mod errors;
mod exits;
mod hashes;
mod histories;
mod key_types;
mod maintenance;
mod management;
mod meanings;
mod names;
mod neighbours;
mod papers;
mod parallel;
mod partitions;
mod picture;
mod privileges;
mod readers;
mod recipes;
mod refresh;
mod related;
mod replication;
mod restores;
mod shards;
mod similar_items;
mod soak;
mod sources;
mod stalls;
mod strangers;
mod swaps;
mod upgrades;
mod verify;
mod watches;
mod worker;
mod worker_faults;
