//! Brings the lists up to date, by the cheapest way that the strategy allows.
//!
//! A score depends only on its two vectors. So after a batch, only the pairs with a *stale* tag need new scores. A tag
//! is stale if its vector changed, or if it became or ceased to be a hub of the hash filter. `Model::rescore` takes
//! these steps:
//!
//! 1. Update the *known* rows of dot products, which the model keeps for the tags that cost most (see `delta.rs`).
//!    Drop them instead if that would cost too much, or if the strategy is to recalculate.
//! 2. Plan. A tag with a known row is scored from it. The others are scored one by one if that is cheaper, and else
//!    together, by the kernel. All known rows are then read too, so that the kernel need not stream their long vectors.
//!    If the kernel could score all tags for little more, do that and stop.
//! 3. Make a *pass*. Each stale tag gets a new list. Every other list drops its entries for stale tags, and takes
//!    those of their new scores that are known to beat all tags outside it.
//! 4. That can leave a list with fewer than `top_k` entries. Score the tags of such lists in a second pass.
//! 5. Drop the known rows that exceed the memory budget.
//!
//! A build, `Model::score`, is a single pass in which the kernel scores all tags.
//!
//! The plan changes only how long a batch takes: each way gives the same scores. Its costs are estimates, whose unit
//! is the time that `Dots` takes to add one entry of a row.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Model;
use super::delta::Delta;
use super::settle::Stored;
use crate::scoring::{BLOCK_ROWS, Collector, Job, Slot, kernel};
use crate::{Dots, Entry, Error, List, Monitor, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    Auto,
    Recalculate,
    Delta,
}

/// The cost of streaming one entry of a row past a panel of the kernel.
const KERNEL_COST: usize = 6;
/// The cost of offering one dot product to the lists.
const OFFER_COST: usize = 2;
/// All tags are scored if that costs less than this percentage of scoring the stale ones. It is above 100 because
/// scoring everything leaves no short list to refill.
const EVERYTHING_COST_PERCENT: usize = 125;
/// The rows that the kernel computes for one batch may fill the room for dot products divided by this.
const LEARNED_ROOM_DIVISOR: usize = 2;
/// Rows are computed ahead of need until they fill the room divided by this,
const ANTICIPATED_ROOM_DIVISOR: usize = 3;
/// or until one tag in this many has one.
const TAGS_PER_ANTICIPATED_ROW: usize = 16;
/// With fewer tags than this for each thread, the threads share the dimensions of each tag.
const FEW_TAGS_PER_THREAD: usize = 4;
/// Tags are scored singly in rounds of this many for each thread, which bounds the memory for their new rows.
const ROUND_TAGS_PER_THREAD: usize = 16;

static EMPTY: List = List { entries: Vec::new(), bound: None };

/// Which tags a batch scores.
enum Plan {
    /// All tags, by these jobs.
    Everything(Vec<Job>),
    /// Only the stale tags.
    Stale(Methods),
}

/// How each tag of one pass gets its scores.
struct Methods {
    /// Tags whose rows of dot products the kernel computes before the pass. They are also in `singly`.
    learned: Vec<Slot>,
    /// Tags that are scored one by one, from known dot products or from new ones.
    singly: Vec<Slot>,
    /// The kernel's jobs for the other tags. They leave out all pairs with a tag in `singly`.
    jobs: Vec<Job>,
    /// The cost of the tags without known dot products. `None` if scoring everything is not worth considering.
    cost: Option<usize>,
}

/// What a pass does to one list.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// The tag is scored by itself against all others, and its list is made anew.
    Single,
    /// The same in one of the kernel's jobs.
    Scored,
    /// The list takes the scored tags' new scores.
    Merged,
    Untouched,
}

impl Model {
    /// Scores all pairs, and makes every list.
    pub fn score(&mut self, monitor: &dyn Monitor) -> Result<()> {
        self.check_lists_fit(monitor)?;
        self.score_all(&self.all_jobs(), monitor).map(drop)
    }

    /// Fails early if the lists will not fit in memory, rather than after they have filled it.
    ///
    /// If full lists would not fit, their real size is estimated from a sample of the tags.
    fn check_lists_fit(&self, monitor: &dyn Monitor) -> Result<()> {
        const SAMPLES: usize = 64;
        let (slots, rules) = (self.vectors.slots(), self.settings.lists);
        let bytes = |pairs: usize| pairs.saturating_mul(Collector::BYTES_PER_ENTRY);
        monitor.check(slots * Collector::BYTES_PER_SLOT)?;
        if monitor.check(bytes(slots * rules.kept().min(slots))).is_ok() {
            return Ok(());
        }
        let list_entries = |slot: Slot| {
            monitor.check(8 * slots)?;
            let (dots, squared_length) = (Dots::of(&self.vectors, slot, 1).0, self.vectors.squared_length(slot));
            let scores = dots
                .iter()
                .zip(&self.vectors.squared_lengths)
                .map(|(&d, &n)| crate::Measure::Cosine.score(d, squared_length, n));
            let paired = |other| self.filter.as_ref().is_none_or(|filter| filter.pairs(slot, other));
            let listed = (0..).zip(scores).filter(|&(other, score)| score >= rules.least_score() && paired(other));
            Ok(listed.count().min(rules.kept()))
        };
        let sample = (0..SAMPLES).into_par_iter().map(|index| ((2 * index + 1) * slots / (2 * SAMPLES)) as Slot);
        let pairs = sample.map(list_entries).sum::<Result<usize>>()? * slots / SAMPLES;
        monitor.check(bytes(pairs)).map_err(|error| match error {
            Error::Memory { needed, limit } => {
                let kernel =
                    kernel::bytes(slots, self.vector_entries(), self.vector_entries(), rayon::current_num_threads());
                Error::TooManyPairs { pairs, needed: needed + slots * Collector::BYTES_PER_SLOT + kernel, limit }
            }
            other => other,
        })
    }

    fn score_all(&mut self, jobs: &[Job], monitor: &dyn Monitor) -> Result<Vec<Slot>> {
        self.pass(vec![Role::Scored; self.vectors.slots()], &[], jobs, 0, monitor)
    }

    /// Returns the slots whose lists changed, and the approach that did most of the work.
    pub(super) fn rescore(
        &mut self,
        delta: &Delta,
        stale: &[Slot],
        strategy: Strategy,
        monitor: &dyn Monitor,
    ) -> Result<(Vec<Slot>, Strategy)> {
        let uses_delta = match strategy {
            Strategy::Auto => self.delta_pays(delta, stale),
            forced => forced == Strategy::Delta,
        };
        if uses_delta {
            self.known.update(&self.vectors, delta, monitor)?;
        } else {
            self.known.clear();
        }
        let known = stale.iter().filter(|&&slot| self.known.get(slot).is_some()).count();
        let mostly_delta = strategy == Strategy::Delta || 2 * known > stale.len();
        let used = if mostly_delta { Strategy::Delta } else { Strategy::Recalculate };

        let room = if strategy == Strategy::Recalculate { 0 } else { self.room_for_dots() };
        let methods = match self.plan(stale, strategy, if uses_delta { room } else { 0 }) {
            Plan::Everything(jobs) => return Ok((self.score_all(&jobs, monitor)?, Strategy::Recalculate)),
            Plan::Stale(methods) => methods,
        };
        if !methods.learned.is_empty() {
            self.known.learn(&methods.learned, &self.vectors, self.settings.arch, monitor)?;
        }
        let mut relisted = self.pass(self.roles(stale, Role::Merged), &methods.singly, &methods.jobs, room, monitor)?;
        relisted.extend(self.refill_short_lists(&relisted, monitor)?);
        relisted.sort_unstable();
        relisted.dedup();
        self.known.keep(Vec::new(), room, &self.vectors);
        Ok((relisted, used))
    }

    /// Scores a tag again if its list has fallen below `top_k` while its ranking may hold more tags.
    fn refill_short_lists(&mut self, relisted: &[Slot], monitor: &dyn Monitor) -> Result<Vec<Slot>> {
        let is_short = |list: &List| list.bound.is_some() && list.entries.len() < self.settings.lists.shown();
        let short: Vec<Slot> = relisted.iter().copied().filter(|&slot| is_short(&self.lists[slot as usize])).collect();
        let methods = self.choose_methods(&short, Strategy::Auto, 0);
        self.pass(self.roles(&short, Role::Untouched), &methods.singly, &methods.jobs, 0, monitor)
    }

    /// Computes some rows of dot products before a batch needs them. Returns false if enough are known already.
    ///
    /// It takes the vectors with the most entries. Those change in nearly every batch and cost most to score, so the
    /// first batches would be slow without their rows.
    pub fn anticipate(&mut self, monitor: &dyn Monitor) -> Result<bool> {
        const AT_ONCE: usize = 256;
        let mut slots: Vec<Slot> =
            (0..self.vectors.slots() as Slot).filter(|&slot| self.vectors.squared_length(slot) > 0).collect();
        let wanted = (self.room_for_dots() / ANTICIPATED_ROOM_DIVISOR).min(slots.len() / TAGS_PER_ANTICIPATED_ROW);
        if self.known.len() >= wanted {
            return Ok(false);
        }
        slots.retain(|&slot| self.known.get(slot).is_none());
        slots.sort_by_key(|&slot| std::cmp::Reverse(self.vectors.row(slot).nnz()));
        slots.truncate(AT_ONCE.min(wanted - self.known.len()));
        self.known.learn(&slots, &self.vectors, self.settings.arch, monitor)?;
        Ok(true)
    }

    /// How many rows of dot products fit in the budget.
    fn room_for_dots(&self) -> usize {
        self.settings.dots_budget / (8 * self.vectors.slots()).max(1)
    }

    /// Whether keeping the known rows current costs less than doing without them.
    fn delta_pays(&self, delta: &Delta, stale: &[Slot]) -> bool {
        let upkeep = self.known.work(&self.vectors, delta);
        let known = stale.iter().filter(|&&slot| self.known.get(slot).is_some()).count();
        // Allow the cost of one panel even if no stale tag has a known row, because later batches will use the rows.
        upkeep + known * OFFER_COST * self.vectors.slots() <= self.panel_cost() * known.div_ceil(BLOCK_ROWS).max(1)
    }

    /// What the kernel takes for its first panel, however few rows that holds.
    fn panel_cost(&self) -> usize {
        KERNEL_COST * self.vector_entries()
    }

    fn kernel_cost(&self, jobs: &[Job]) -> usize {
        KERNEL_COST * kernel::work(&self.vectors, jobs)
    }

    /// Chooses between scoring the stale tags and scoring all tags. `room` is as in `choose_methods`.
    fn plan(&self, stale: &[Slot], strategy: Strategy, room: usize) -> Plan {
        let methods = self.choose_methods(stale, strategy, room);
        if let Some(cost) = methods.cost {
            let everything = self.all_jobs();
            if 100 * self.kernel_cost(&everything) < EVERYTHING_COST_PERCENT * cost {
                return Plan::Everything(everything);
            }
        }
        Plan::Stale(methods)
    }

    /// Chooses the cheapest way to score these tags. `room` is how many rows of dot products may be kept.
    fn choose_methods(&self, slots: &[Slot], strategy: Strategy, room: usize) -> Methods {
        let (mut singly, unknown): (Vec<Slot>, Vec<Slot>) = slots.iter().partition(|&&s| self.known.get(s).is_some());
        let cost = |&slot: &Slot| Dots::work(&self.vectors, slot) + OFFER_COST * self.vectors.slots();
        let cost_singly: usize = unknown.par_iter().map(cost).sum();
        let mut cost = None;
        if strategy != Strategy::Delta && !unknown.is_empty() && cost_singly > self.panel_cost() {
            if let Some(jobs) = self.jobs_beside_known(&unknown, &[])
                && let cost = self.kernel_cost(&jobs)
                && cost < cost_singly
            {
                return Methods { cost: Some(cost), ..self.with_kernel(singly, unknown, jobs, room) };
            }
            // With a filter, scoring some tags streams the hubs once for each cluster, so scoring all can be cheaper.
            if self.filter.is_some() {
                cost = Some(cost_singly);
            }
        }
        singly.extend(unknown);
        Methods { learned: Vec::new(), singly, jobs: Vec::new(), cost }
    }

    /// Whole rows of dot products cost a little more now, and save later batches most of their work. So it learns all
    /// the `unknown` tags' if they are few. Otherwise it fills any free room with the longest, and leaves the rest to jobs.
    fn with_kernel(&self, known: Vec<Slot>, mut unknown: Vec<Slot>, mut jobs: Vec<Job>, room: usize) -> Methods {
        if unknown.len() <= room / LEARNED_ROOM_DIVISOR {
            return Methods {
                singly: [known, unknown.clone()].concat(),
                learned: unknown,
                jobs: Vec::new(),
                cost: None,
            };
        }
        let (free, mut learned) = (room.saturating_sub(self.known.len()), Vec::new());
        if free >= BLOCK_ROWS && self.filter.is_none() {
            unknown.sort_by_key(|&slot| self.vectors.row(slot).nnz());
            learned = unknown.split_off(unknown.len().saturating_sub(free / BLOCK_ROWS * BLOCK_ROWS));
            jobs = self.jobs_beside_known(&unknown, &learned).expect("there is no filter");
        }
        Methods { singly: self.known.slots().chain(learned.iter().copied()).collect(), learned, jobs, cost: None }
    }

    /// The jobs for all pairs of a `leader` and a tag whose row is neither known nor to be `learned`.
    fn jobs_beside_known(&self, leaders: &[Slot], learned: &[Slot]) -> Option<Vec<Job>> {
        let mut roles = self.roles(leaders, Role::Merged);
        self.known.slots().chain(learned.iter().copied()).for_each(|slot| roles[slot as usize] = Role::Single);
        let jobs = self.jobs(|slot| roles[slot as usize] == Role::Scored)?;
        Some(jobs.into_iter().map(|job| job.without(|slot| roles[slot as usize] == Role::Single)).collect())
    }

    /// The kernel's jobs for all pairs in which at least one tag `leads`. See `Filter::jobs` for `None`.
    fn jobs(&self, leads: impl Fn(Slot) -> bool) -> Option<Vec<Job>> {
        if let Some(filter) = &self.filter {
            return filter.jobs(&self.vectors, leads);
        }
        let (leaders, others) = (0..self.vectors.slots() as Slot).partition(|&slot| leads(slot));
        Some(vec![Job::new(&self.vectors, leaders, others)])
    }

    fn all_jobs(&self) -> Vec<Job> {
        self.jobs(|_| true).expect("hubs that lead are not repeated")
    }

    fn roles(&self, scored: &[Slot], rest: Role) -> Vec<Role> {
        let mut roles = vec![rest; self.vectors.slots()];
        scored.iter().for_each(|&slot| roles[slot as usize] = Role::Scored);
        roles
    }

    /// Scores the tags in `singly` one by one, runs the `jobs`, and updates each list as its role says.
    ///
    /// Keeps new rows of dot products as far as `room` allows, and returns the slots whose lists changed.
    fn pass(
        &mut self,
        mut roles: Vec<Role>,
        singly: &[Slot],
        jobs: &[Job],
        room: usize,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Slot>> {
        if singly.is_empty() && jobs.is_empty() {
            return Ok(Vec::new());
        }
        let Self { vectors, lists, ledger, known, settings, filter, .. } = self;
        singly.iter().for_each(|&slot| roles[slot as usize] = Role::Single);
        let role = |slot: Slot| roles[slot as usize];
        let is_scored = |slot| matches!(role(slot), Role::Single | Role::Scored);
        let base = |slot: Slot| match role(slot) {
            Role::Single | Role::Scored => Some(&EMPTY),
            Role::Merged => Some(&lists[slot as usize]),
            Role::Untouched => None,
        };
        let collector = Collector::new(vectors, settings.lists, base);

        let (needs, threads) =
            (collector.needs(|other| matches!(role(other), Role::Merged | Role::Scored)), rayon::current_num_threads());
        let parts = if singly.len() < FEW_TAGS_PER_THREAD * threads { threads } else { 1 };
        for slots in singly.chunks(ROUND_TAGS_PER_THREAD * threads) {
            let score = |&slot: &Slot| {
                monitor.check(8 * parts * vectors.slots())?;
                let new = known.get(slot).is_none().then(|| Dots::of(vectors, slot, parts));
                let dots = new.as_ref().or(known.get(slot)).expect("known or new");
                let paired = |other| filter.as_ref().is_none_or(|filter| filter.pairs(slot, other));
                collector.offer_row(slot, dots, &needs, paired);
                collector.close(slot);
                match new {
                    Some(dots) if room > 0 => Ok(Some((slot, dots))),
                    _ => Ok(None),
                }
            };
            let new =
                slots.par_iter().with_max_len(1).map(score).filter_map(Result::transpose).collect::<Result<_>>()?;
            if room > 0 {
                // Rows learned for this pass may exceed the room. Later rounds need them, so do not shrink yet.
                known.keep(new, room.max(known.len()), vectors);
            }
        }
        // The kernel copies the rows of all the jobs that it is given, so jobs that share rows go a few at a time.
        // When all tags are scored, only the last job (the hubs') shares rows, and the others can go together.
        let scores_all = roles.iter().all(|&role| role == Role::Scored);
        let at_once = if scores_all { jobs.len().max(2) - 1 } else { threads };
        for jobs in jobs.chunks(at_once) {
            kernel::run(jobs, settings.arch, &collector, monitor)?;
        }

        // A build has no stored lists. Without room for a copy, a list that changes is stored at once.
        let copies = size_of::<Entry>() * lists.iter().map(|list| list.entries.len()).sum::<usize>();
        let has_room = !ledger.stored.is_empty() && monitor.check(copies).is_ok();
        let merge = |(slot, list): (usize, &mut List)| {
            let slot = slot as Slot;
            let new = match role(slot) {
                Role::Single | Role::Scored => collector.merge(slot, &EMPTY, |_| false).unwrap_or_default(),
                Role::Merged => collector.merge(slot, list, is_scored)?,
                Role::Untouched => return None,
            };
            let old = (new != *list).then(|| std::mem::replace(list, new))?;
            Some(monitor.check(0).map(|()| (slot, if has_room { Stored::Behind(old) } else { Stored::Unknown })))
        };
        let changed = lists.par_iter_mut().enumerate().filter_map(merge).collect::<Result<Vec<_>>>()?;
        Ok(changed.into_iter().map(|(slot, old)| ledger.note_change(slot, old)).collect())
    }
}
