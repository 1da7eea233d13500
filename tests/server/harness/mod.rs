//! Throwaway clusters, connections to them, and spaces that can be compared with an answer in plain SQL.

mod cluster;
mod copies;
mod fleet;
mod functions;
mod installation;
mod pooler;
mod programs;
mod reference;
mod releases;
mod samples;
mod session;
mod space;
mod wait;

pub use cluster::{Cluster, Limit, Shutdown, is_running};
pub use fleet::{Fleet, REMAINDERS};
pub use functions::{MANAGING, READING, UNBOUND, call};
pub use pooler::Pooler;
pub use releases::{Arrival, Release};
pub use samples::{annotate, empty_site, heavy_site, photo, seeded, site, tag_numbers, tenant_site};
pub use session::Session;
pub use space::{STRATEGIES, Space, Spec};
pub use wait::wait_until;
