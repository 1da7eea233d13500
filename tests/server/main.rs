//! Black-box tests of tagsim. Each test has a cluster of its own, started from the PostgreSQL in `$TAGSIM_BINDIR`,
//! which must have the extension installed.

mod harness;

mod builds;
mod capture;
mod concurrency;
mod definitions;
mod errors;
mod histories;
mod key_types;
mod maintenance;
mod management;
mod neighbours;
mod papers;
mod picture;
mod readers;
mod recipes;
mod refresh;
mod related;
mod similar_items;
mod sources;
mod watches;
mod worker;
mod worker_faults;
