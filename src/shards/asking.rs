//! Puts one request to all shards at the same time, and waits for their answers.

use std::time::{Duration, Instant};

use super::link::{Link, tidily};
use super::message::Changes;
use super::{Caller, Shard};
use crate::pg::{Code, Oid, OrRaise, Problem, Type, Value};
use crate::settings;
use crate::storage::{Address, Mark, Standing};

/// Steps may take this share of the memory, since a byte of one takes about 64 on its way into the lists.
const STEPS_SHARE: usize = 256;
const MOST_STEP_BYTES: usize = 64 << 20;
/// A shard gives up its lock on a table so as not to hold up writers. They get this long before we try again.
const BETWEEN_TRIES: Duration = Duration::from_millis(200);
/// Errors after which a request is tried again. All but the first mean that another connection has just made the feed.
const PASSING: [Code; 4] = [
    Code::ERRCODE_LOCK_NOT_AVAILABLE,
    Code::ERRCODE_UNIQUE_VIOLATION,
    Code::ERRCODE_DUPLICATE_TABLE,
    Code::ERRCODE_DUPLICATE_OBJECT,
];

/// What a shard said when it was `asked` for the steps after a mark.
pub struct Reply {
    pub address: Address,
    pub asked: Option<Mark>,
    pub changes: Result<Changes<Value>, Problem>,
}

/// What the feeds do before they are read.
#[derive(Clone, Copy)]
pub enum Preparation {
    Open,
    Refresh,
    Rebuild,
}

impl Preparation {
    /// Each step commits by itself, since making a feed keeps the shard's writers out until then.
    fn commands(self, shard: &Shard) -> String {
        let (open, feed) = (format!("BEGIN; SELECT {}; COMMIT;", shard.feed_or_new()), shard.address.feed());
        match self {
            Self::Open => open,
            Self::Refresh => format!("{open} BEGIN; SELECT items FROM tagsim.refresh({feed}); COMMIT;"),
            Self::Rebuild => format!("{open} BEGIN; SELECT tagsim.rebuild({feed}); COMMIT;"),
        }
    }
}

/// How many bytes of steps to ask of each of so many shards.
pub(super) fn step_bytes(shards: usize) -> usize {
    (settings::max_memory() / STEPS_SHARE).min(MOST_STEP_BYTES) / shards.max(1)
}

/// The connections of one operation, so that it connects to each shard once.
pub struct Links {
    owner: Oid,
    caller: Caller,
    idle: Vec<Link>,
}

impl Links {
    /// The connections are closed afterwards, however `work` ends.
    pub fn with<T>(owner: Oid, caller: Caller, work: impl FnOnce(&mut Self) -> T) -> T {
        tidily(|| work(&mut Self { owner, caller, idle: Vec::new() }))
    }

    pub(super) fn take(&mut self, address: &Address) -> Link {
        let idle = self.idle.extract_if(.., |link| link.address == *address).next();
        idle.unwrap_or_else(|| Link::connect(address, self.owner, self.caller))
    }

    fn send(&mut self, (address, request): &(&Address, String)) -> Result<Link, Problem> {
        address.attempt(|| {
            let mut link = self.take(address);
            link.send(request);
            link
        })
    }

    fn receive(&mut self, request: &(&Address, String), mut sent: Result<Link, Problem>) -> Result<String, Problem> {
        let started = Instant::now();
        loop {
            match sent.and_then(|mut link| request.0.attempt(|| (link.answer(), link))) {
                Ok((answer, link)) => {
                    self.idle.push(link);
                    return Ok(answer);
                }
                Err(problem) if PASSING.contains(&problem.code) && started.elapsed() < settings::shard_timeout() => {}
                Err(problem) => return Err(problem),
            }
            std::thread::sleep(BETWEEN_TRIES);
            sent = self.send(request);
        }
    }

    pub(super) fn ask_each(&mut self, requests: &[(&Address, String)]) -> Vec<Result<String, Problem>> {
        let sent: Vec<_> = requests.iter().map(|request| self.send(request)).collect();
        requests.iter().zip(sent).map(|(request, sent)| self.receive(request, sent)).collect()
    }

    /// Raises an error unless all shards do this.
    pub fn prepare(&mut self, shards: &[Shard], preparation: Preparation) {
        let requests: Vec<_> = shards.iter().map(|shard| (&shard.address, preparation.commands(shard))).collect();
        for answer in self.ask_each(&requests) {
            answer.or_raise();
        }
    }

    pub fn ask_for_changes(
        &mut self,
        shards: &[&Shard],
        standings: &[Standing],
        preparation: Preparation,
        tag_type: Type,
    ) -> Vec<Reply> {
        let (bytes, mark) = (step_bytes(shards.len()), |shard: &Shard| shard.standing(standings)?.mark);
        let request = |shard| preparation.commands(shard) + &select_changes(&shard.existing_feed(), mark(shard), bytes);
        let requests: Vec<_> = shards.iter().map(|&shard| (&shard.address, request(shard))).collect();
        let reply = |(&shard, text): (&&Shard, Result<String, Problem>)| Reply {
            address: shard.address.clone(),
            asked: mark(shard),
            changes: text.and_then(|text| shard.address.attempt(|| Changes::decode(&text, tag_type))),
        };
        shards.iter().zip(self.ask_each(&requests)).map(reply).collect()
    }
}

/// A query for about `bytes` of a feed's steps after a mark.
pub(super) fn select_changes(feed: &str, after: Option<Mark>, bytes: usize) -> String {
    let mark = after.map_or("NULL, NULL".into(), |Mark { position, token }| format!("{position}, '{token}'"));
    format!("SELECT tagsim.feed_changes({feed}, {mark}, {bytes})")
}
