//! What a sharded space's state records about each shard.

use serde::{Deserialize, Serialize};

use super::Mark;

/// Where a feed is.
#[derive(Clone, Serialize, Deserialize)]
pub struct Address {
    /// The foreign table, for messages.
    pub partition: String,
    pub server: String,
    /// The feed's id.
    pub feed: String,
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
}
