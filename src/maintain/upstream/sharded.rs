//! A source whose partitions are on other servers. Their feeds count the items, and we add their counts up.

use tagsim_core::Strategy;

use super::{Rebuilds, Recount, Turn, Upstream};
use crate::capture::wake_worker;
use crate::compute::Compute;
use crate::maintain::build::Build;
use crate::maintain::follow::{enlist, follow};
use crate::maintain::verify::Check;
use crate::maintain::{Applier, Pending, Refreshed};
use crate::pg::lock::{self, Mode};
use crate::pg::{Code, Problem, Type, transaction};
use crate::progress::Phase;
use crate::shards::{self, Caller, Links, Preparation, Reply, Shard};
use crate::source::Dictionary;
use crate::space::Space;
use crate::storage::{Scopes, Standing, State, StateTable, TagTable};

impl Upstream for Vec<Shard> {
    fn is_remote(&self) -> bool {
        true
    }

    /// The counts must hold just these shards, each up to a known mark.
    fn continues(&self, state: &State) -> bool {
        let has_mark = |shard: &Shard| shard.standing(&state.shards).is_some_and(|standing| standing.mark.is_some());
        self.len() == state.shards.len() && self.iter().all(has_mark)
    }

    fn open(&self, applier: &Applier) {
        applier.with_links(|links| links.prepare(self, Preparation::Open));
        StateTable::change(applier.space.id, |state| {
            enlist(self, &mut state.shards);
            state.shards.iter_mut().for_each(|standing| standing.was_opened = true);
        });
    }

    fn close(&self, applier: &Applier) {
        shards::close_feeds(applier.space.owner, applier.caller, self.iter().map(|shard| &shard.address));
    }

    fn build(&self, build: &mut Build, recount: Recount) -> Vec<Standing> {
        let (applier, mut dictionary) = (build.applier, Dictionary::new(build.storage.tags.tag_type));
        // All feeds are opened first, so that none starts to count in vain.
        let preparations: &[_] = match recount {
            Recount::Nothing => &[],
            Recount::Backlog => &[Preparation::Open, Preparation::Refresh],
            Recount::Everything => &[Preparation::Open, Preparation::Rebuild],
        };
        // No write on a shard would start it.
        wake_worker(&applier.space);
        let (counted, standings) = applier.with_links(|links| {
            preparations.iter().for_each(|&preparation| links.prepare(self, preparation));
            shards::read_counts(links, self, None, &mut dictionary, build.compute)
        });
        let scope = build.start(None);
        build.score(scope, counted, dictionary, None);
        standings
    }

    /// It warns of the shards that cannot be reached, and applies the others.
    fn refresh(&self, applier: &Applier, strategy: Strategy, compute: &Compute) -> Refreshed {
        let (id, mut report, mut preparation) = (applier.space.id, Refreshed::default(), Preparation::Refresh);
        let (tag_type, mut behind) = (tag_type(&applier.space), Vec::from_iter(self));
        let mut state = StateTable::latest(id).unwrap_or_default();
        // One reply holds only so many steps, so a shard that is far behind is asked several times.
        loop {
            let replies =
                applier.with_links(|links| links.ask_for_changes(&behind, &state.shards, preparation, tag_type));
            behind = behind.into_iter().zip(&replies).filter(|(_, reply)| has_more(reply)).map(|it| it.0).collect();
            state = transaction::with_latest_snapshot(|| {
                let turn = Turn { pending: Pending::read(id), replies, rebuilds: Rebuilds::Allowed };
                follow(applier, self, turn, strategy, &mut report, compute)
            });
            preparation = Preparation::Open;
            if behind.is_empty() || report.rebuilt || !state.was_built_for(&applier.space.options) {
                break;
            }
        }
        for trouble in state.shard_troubles() {
            Problem::new(Code::ERRCODE_WARNING, format!("{} is not current: {trouble}", applier.space.name())).warn();
        }
        report
    }

    fn poll(&self, space: &Space) -> Vec<Reply> {
        let (state, tag_type) = lock::briefly(|| (StateTable::latest(space.id), tag_type(space)));
        shards::poll(space, self, &state.unwrap_or_default().shards, tag_type)
    }

    fn advance(&self, applier: &Applier, turn: Turn, compute: &Compute) {
        follow(applier, self, turn, Strategy::Auto, &mut Refreshed::default(), compute);
    }

    /// Has each feed verify itself, and adds up what they had counted at the marks that the space has reached.
    fn verify(&self, check: &mut Check) {
        check.scope(&check.storage.scopes.find(None, &check.pending.state), |check, dictionary| {
            let Check { space, pending, needs_rebuild, compute, report, .. } = check;
            compute.enter(Phase::Counting, 0);
            Links::with(space.owner, Caller::User, |links| {
                let all_answered = shards::verify_feeds(links, space, self, report);
                if !all_answered || *needs_rebuild {
                    return None;
                }
                let read = || shards::read_counts(links, self, Some(&pending.state.shards), dictionary, compute).0;
                transaction::attempt(read).map_err(|problem| report("shard", problem.message)).ok()
            })
        });
    }
}

fn tag_type(space: &Space) -> Type {
    TagTable::open(&Scopes::open(space, Mode::Read)).tag_type
}

fn has_more(reply: &Reply) -> bool {
    let Ok(changes) = &reply.changes else { return false };
    changes.steps.last().is_some_and(|last| Some(last.leads_to) != changes.head)
}
