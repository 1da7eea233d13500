//! tagsim: exact, always current tag similarities inside PostgreSQL. `docs/architecture.md` is the map.

mod api;
mod capture;
mod compute;
mod lifecycle;
mod maintain;
mod pg;
mod progress;
mod readers;
mod settings;
mod shards;
mod source;
mod space;
mod storage;
mod wakeup;
mod worker;

pg::entry_points!(load: start, worker: worker::main);

/// Runs once in each process that loads the library.
fn start() {
    settings::define();
    if pg::process::is_preloading() {
        worker::register_launcher();
    }
}
