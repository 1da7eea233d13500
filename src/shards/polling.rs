//! The worker's way to ask for changes. It keeps its links, and leaves a slow answer for a later round.

use std::time::{Duration, Instant};

use super::asking::{select_changes, step_bytes};
use super::link::{Link, pause, silence, tidily};
use super::message::Changes;
use super::{Caller, Reply, Shard};
use crate::pg::{Code, Oid, Problem, Type, backend_local, role, transaction};
use crate::settings;
use crate::space::Space;
use crate::storage::{Address, Mark, Standing};

/// How long a round waits for the answers to its own requests.
const GRACE: Duration = Duration::from_millis(200);
/// Connecting holds up the other shards, so a slow failure gets a long rest.
const CONNECT_SPACING: u32 = 15;
const LONGEST_REST: Duration = Duration::from_secs(30);
/// After so many timeouts without an answer, the other end may be gone without a word.
const TIMEOUTS_PER_LINK: u32 = 6;

struct Poller {
    address: Address,
    route: String,
    owner: Oid,
    link: Option<Link>,
    /// The request that is under way.
    asked: Option<(Option<Mark>, Instant)>,
    next_try: Instant,
    /// In a row.
    failures: u32,
    feed_was_missing: bool,
    is_used: bool,
}

backend_local! {
    static POLLERS: Vec<Poller> = Vec::new();
}

/// The answers that have come, to this round's requests or to earlier ones.
pub fn poll(space: &Space, shards: &[Shard], standings: &[Standing], tag_type: Type) -> Vec<Reply> {
    // Parsing a tag runs its domain's checks.
    if tag_type.is_domain() {
        close_links_hidden_from(space.owner);
    }
    let mut pollers: Vec<Poller> = shards.iter().map(|shard| Poller::take(shard, space.owner)).collect();
    let (mut answers, bytes) = (Vec::new(), step_bytes(shards.len()));
    tidily(|| {
        for (poller, shard) in pollers.iter_mut().zip(shards) {
            answers.extend(shard.standing(standings).and_then(|standing| poller.send(shard, standing, bytes)));
        }
        let started = Instant::now();
        loop {
            answers.extend(pollers.iter_mut().filter_map(|poller| poller.receive(tag_type)));
            if pollers.iter().all(|poller| poller.asked.is_none_or(|(_, since)| since.elapsed() > GRACE)) {
                break;
            }
            pause(started);
        }
        answers.extend(pollers.iter_mut().filter_map(Poller::overdue));
    });
    POLLERS.with(|kept| kept.extend(pollers));
    answers
}

/// Closes the links that no round has used since the last call.
pub fn close_unused_links() {
    let unused = POLLERS
        .with(|pollers| pollers.extract_if(.., |poller| !std::mem::take(&mut poller.is_used)).collect::<Vec<_>>());
    if !unused.is_empty() {
        drop(transaction::standalone(|| tidily(|| drop(unused))));
    }
}

/// Call this before a role's code runs. Any SQL in this process could use other owners' links through dblink.
pub fn close_links_hidden_from(role: Oid) {
    let is_hidden = |poller: &&mut Poller| !role::has_privileges_of(role, poller.owner);
    tidily(|| POLLERS.with(|pollers| pollers.iter_mut().filter(is_hidden).for_each(Poller::hang_up)));
}

impl Poller {
    fn take(shard: &Shard, owner: Oid) -> Self {
        let fits = |poller: &mut Self| poller.address == shard.address && poller.route == shard.route;
        let kept = POLLERS.with(|pollers| pollers.extract_if(.., fits).next());
        let (address, route) = (shard.address.clone(), shard.route.clone());
        match kept {
            Some(kept) => Self { address, is_used: true, ..kept },
            None => Self {
                address,
                route,
                owner,
                link: None,
                asked: None,
                next_try: Instant::now(),
                failures: 0,
                feed_was_missing: false,
                is_used: true,
            },
        }
    }

    fn hang_up(&mut self) {
        (self.link, self.asked) = (None, None);
    }

    fn fail(&mut self, asked: Option<Mark>, problem: Problem, least_rest: Duration) -> Reply {
        self.hang_up();
        // A restore that is under way may be about to bring the feed, so it is not made anew at once.
        self.feed_was_missing = problem.code == Code::ERRCODE_UNDEFINED_OBJECT;
        self.failures = self.failures.saturating_add(1);
        let doubling = if self.feed_was_missing { Duration::MAX } else { GRACE * (1 << self.failures.min(16)) };
        self.next_try = Instant::now() + doubling.min(settings::shard_timeout()).max(least_rest.min(LONGEST_REST));
        Reply { address: self.address.clone(), asked, changes: Err(problem) }
    }

    /// It returns a reply only if it fails.
    fn send(&mut self, shard: &Shard, standing: &Standing, bytes: usize) -> Option<Reply> {
        let started = Instant::now();
        if self.asked.is_some() || started < self.next_try {
            return None;
        }
        let may_be_missing = !standing.was_opened || self.feed_was_missing;
        let feed = if may_be_missing { shard.feed_or_new() } else { shard.existing_feed() };
        let request = select_changes(&feed, standing.mark, bytes);
        let sent = self.address.attempt(|| {
            self.link.get_or_insert_with(|| Link::connect(&self.address, self.owner, Caller::Worker)).send(&request)
        });
        self.asked = Some((standing.mark, Instant::now()));
        sent.err().map(|problem| self.fail(standing.mark, problem, CONNECT_SPACING * started.elapsed()))
    }

    fn receive(&mut self, tag_type: Type) -> Option<Reply> {
        let ((asked, _), link) = self.asked.zip(self.link.as_mut())?;
        match self.address.attempt(|| link.try_answer().map(|text| Changes::decode(&text, tag_type))).transpose()? {
            Ok(changes) => {
                (self.asked, self.failures, self.feed_was_missing) = (None, 0, false);
                Some(Reply { address: self.address.clone(), asked, changes: Ok(changes) })
            }
            Err(problem) => Some(self.fail(asked, problem, Duration::ZERO)),
        }
    }

    fn overdue(&mut self) -> Option<Reply> {
        let (asked, since) = self.asked.filter(|(_, since)| since.elapsed() > settings::shard_timeout())?;
        if since.elapsed() > TIMEOUTS_PER_LINK * settings::shard_timeout() {
            self.hang_up();
        }
        Some(Reply { address: self.address.clone(), asked, changes: Err(self.address.blame(silence())) })
    }
}
