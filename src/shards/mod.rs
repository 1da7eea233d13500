//! Talks to the shards of a table whose partitions are on other servers. `docs/scaling.md` explains the whole.
//!
//! On each shard a **feed**, which is a space without a vocabulary, counts the items and logs what changes. The
//! coordinator stores each feed's mark in the transaction that applies the steps up to it. It tells the shards
//! nothing, so there is no second commit to lose.

mod asking;
mod closing;
mod layout;
mod link;
pub mod message;
mod polling;
mod reading;
mod verifying;

pub use asking::{Links, Preparation, Reply};
pub use closing::{close_feeds, close_put_off_feeds};
pub use layout::{Shard, comparable_types};
pub use polling::{close_links_hidden_from, close_unused_links, poll};
pub use reading::read_counts;
pub use verifying::verify_feeds;

/// Who is at work on a space.
#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    /// A user's statement, which waits for a slow shard.
    User,
    /// The worker. It has other spaces to serve, and must not wait for a shard while it holds locks.
    Worker,
}
