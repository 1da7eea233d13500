//! One space over a table whose partitions are on other servers. `docs/scaling.md` explains the whole.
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

pub use asking::{Answer, Preparation, ask_for_changes, prepare};
pub use closing::{close_feeds, close_put_off_feeds};
pub use layout::{Shard, comparable_types};
pub use polling::{close_links_hidden_from, close_unused_links, poll};
pub use reading::read_counts;
pub use verifying::verify_feeds;

use serde::{Deserialize, Serialize};

use crate::storage::Mark;

/// Where a feed is.
#[derive(Clone, Serialize, Deserialize)]
pub struct Address {
    /// The foreign table, for messages.
    partition: String,
    server: String,
    /// The feed's id.
    feed: String,
}

/// A renamed partition still has the same feed.
impl PartialEq for Address {
    fn eq(&self, other: &Self) -> bool {
        (&self.server, &self.feed) == (&other.server, &other.feed)
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "shard {} on server \"{}\"", self.partition, self.server)
    }
}

/// What the coordinator last knew of a shard.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub address: Address,
    /// How much of the feed the stored counts hold. `None` if that is nothing, or no longer known.
    pub mark: Option<Mark>,
    /// Whether the feed has been made, and whether it had counts to read when it was last asked.
    pub was_opened: bool,
    pub is_readable: bool,
    /// The rows in the feed's queue, and the time of the oldest.
    pub pending: u64,
    pub oldest: Option<i64>,
    pub error: Option<String>,
}

impl Standing {
    pub fn new(address: Address) -> Self {
        Self { address, mark: None, was_opened: false, is_readable: false, pending: 0, oldest: None, error: None }
    }

    pub fn of<'a>(shard: &Shard, standings: &'a [Self]) -> Option<&'a Self> {
        standings.iter().find(|standing| standing.address == shard.address)
    }

    /// Whether the stored counts hold just these shards, each up to a known mark.
    pub fn cover(shards: &[Shard], standings: &[Self]) -> bool {
        let has_mark = |shard| Self::of(shard, standings).is_some_and(|standing| standing.mark.is_some());
        shards.len() == standings.len() && shards.iter().all(has_mark)
    }
}
