//! After any history of changes, a model equals a fresh build, and the lists that it had stored are within the tolerance.

use std::collections::BTreeMap;

use proptest::prelude::{Just, Strategy as _, prop, prop_oneof, proptest};
use tagsim_core::pack::TagStats;
use tagsim_core::{
    Carriers, Change, Entry, HashRules, Incidence, List, Model, Settings, Strategy, TagId, Unwatched, Weighting,
};

use crate::brute_force::{Dense, assert_lists, compare};
use crate::lists::rules;
use crate::seeded;

/// Items' new tags, the strategy that applies them, and what then becomes of the model.
pub type Step = (BTreeMap<u16, Vec<TagId>>, Strategy, Afterwards);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Afterwards {
    Keep,
    /// The model is made again from what is stored.
    Reload,
    /// So many of the lists that wait are stored.
    Settle(usize),
}

pub fn histories(tags: u32, items: u16, batch: usize) -> impl proptest::strategy::Strategy<Value = Vec<Step>> {
    let tag = prop_oneof![0..tags.min(6), 0..tags, 0..tags];
    let tags = prop_oneof![1 => Just(vec![]), 3 => prop::collection::btree_set(tag, 1..6).prop_map(Vec::from_iter)];
    let changes = |size| prop::collection::btree_map(0..items, tags.clone(), size);
    let strategy = prop::sample::select(vec![Strategy::Auto, Strategy::Recalculate, Strategy::Delta, Strategy::Delta]);
    let settle = prop_oneof![0..4_usize, Just(usize::MAX)].prop_map(Afterwards::Settle);
    let afterwards = prop_oneof![5 => Just(Afterwards::Keep), 2 => Just(Afterwards::Reload), 1 => settle];
    prop::collection::vec((prop_oneof![2 => changes(1..3), 1 => changes(1..batch)], strategy, afterwards), 1..16)
}

pub fn tolerances() -> impl proptest::strategy::Strategy<Value = f64> {
    prop::sample::select(vec![0.0, 0.001, 0.05, 0.3, 1.0])
}

pub fn weightings() -> impl proptest::strategy::Strategy<Value = Weighting> {
    prop::sample::select(vec![Weighting::Count, Weighting::Ppmi])
}

/// What a space's tables would hold.
#[derive(Default)]
pub struct Stored {
    lists: Vec<List>,
    pairs: BTreeMap<(TagId, TagId), i64>,
}

/// Applies a batch as the extension does, and counts no pair of a tag outside the vocabulary.
fn apply(
    sides: [Incidence; 2],
    dense: &Dense,
    model: &mut Model,
    carriers: &mut Carriers,
    strategy: Strategy,
    items: &[&Vec<TagId>],
) -> tagsim_core::Applied {
    let [before, after] = &sides;
    carriers.replace(before, after, |tag| Carriers::is_worth_keeping(model.items(tag), model.settings.min_count));
    let change = Change::between(before, after, |tag| model.holds(tag), &Unwatched).unwrap();
    let entering = model.admit(&change, compare).unwrap();
    if entering.iter().any(|&tag| carriers.items(tag) != dense.items[tag as usize] as usize) {
        *carriers = Carriers::default();
        items.iter().for_each(|tags| carriers.add(tags, |tag| !model.holds(tag)));
    }
    model.apply(&change, &carriers.rows(&entering, &Unwatched).unwrap(), strategy, &Unwatched).unwrap()
}

fn reload(model: &Model, dense: &Dense, stored: &Stored, filter: Option<HashRules>) -> Model {
    let (settings, tags) = (model.settings, 0..stored.lists.len() as TagId);
    let mut reloaded = Model::new(dense.counts(), &dense.vocabulary(&settings), settings, &Unwatched).unwrap();
    tags.clone().for_each(|tag| reloaded.restore_list(tag, stored.lists[tag as usize].clone()).unwrap());
    tags.clone().filter(|&tag| model.stats(tag).is_unsettled).for_each(|tag| reloaded.restore_unsettled(tag));
    if let Some(rules) = filter {
        reloaded.filter(rules, Some(tags.map(|tag| model.stats(tag).part).collect()), &Unwatched).unwrap();
    }
    reloaded
}

/// Runs a history from an empty space, and lets `check` see the model after each step.
pub fn replay(
    tags: usize,
    history: Vec<Step>,
    settings: Settings,
    filter: Option<HashRules>,
    check: impl Fn(&Model, &Dense, &Stored),
) {
    let mut items: BTreeMap<u16, Vec<TagId>> = BTreeMap::new();
    let mut model = Dense::of_items(0, []).filtered_model(settings, filter).unwrap();
    let (mut carriers, mut stored) =
        (Carriers::default(), Stored { lists: vec![List::default(); tags], ..Stored::default() });
    for (step, (changes, strategy, afterwards)) in history.into_iter().enumerate() {
        let (mut before, mut after) = (Incidence::default(), Incidence::default());
        for (item, tags) in changes {
            after.push(tags.iter().copied());
            before.push(items.insert(item, tags).unwrap_or_default());
        }
        let dense = Dense::of_items(tags, items.values());
        let applied =
            apply([before, after], &dense, &mut model, &mut carriers, strategy, &Vec::from_iter(items.values()));
        applied.due.iter().for_each(|&tag| stored.lists[tag as usize] = model.list(tag));
        applied.pairs.iter().for_each(|&(pair, difference)| *stored.pairs.entry(pair).or_default() += difference);
        stored.pairs.retain(|_, count| *count != 0);
        if let Afterwards::Settle(mut left) = afterwards {
            model.store_waiting(|tag, list| {
                left.checked_sub(1).map(|fewer| (left, stored.lists[tag as usize]) = (fewer, list)).is_some()
            });
        }
        model.clear_unsettled();

        let behind = (0..).zip(&stored.lists).filter(|&(tag, list)| model.list(tag) != *list).count();
        assert_eq!(model.waiting().lists, behind);
        assert!(behind == 0 || (settings.tolerance > 0.0 && afterwards != Afterwards::Settle(usize::MAX)));
        check(&model, &dense, &stored);
        if strategy == Strategy::Auto {
            model.anticipate(&Unwatched).unwrap();
        }
        if afterwards == Afterwards::Reload {
            (model, carriers) = (reload(&model, &dense, &stored, filter), Carriers::default());
        }
        // A build on the way leaves a filter with both stored parts and later tags.
        if step == 3 && filter.is_some() {
            model = dense.filtered_model(settings, filter).unwrap();
            stored.lists = (0..tags as TagId).map(|tag| model.list(tag)).collect();
        }
    }
}

fn assert_fresh(model: &Model, dense: &Dense, stored: &Stored) {
    let (settings, rankings) = (model.settings, dense.rankings(&model.settings, |_, _| true));
    assert_lists(model, &rankings);
    assert_eq!(model.vocabulary().collect::<Vec<_>>(), dense.vocabulary(&settings));
    let (fresh, tags) = (dense.model(settings).unwrap(), 0..dense.items.len() as TagId);
    tags.clone().for_each(|tag| assert_eq!(TagStats { is_unsettled: false, ..model.stats(tag) }, fresh.stats(tag)));
    assert_eq!(model.total_level(), fresh.total_level());
    let pairs = tags.flat_map(|tag| fresh.row(tag).map(move |(other, count)| ((tag, other), count.into())));
    assert_eq!(stored.pairs, pairs.collect());
    stored.lists.iter().zip(&rankings).for_each(|(list, ranking)| assert_within_tolerance(list, ranking, &settings));
}

fn assert_within_tolerance(stored: &List, ranking: &[Entry], settings: &Settings) {
    let shown = &stored.entries[..stored.entries.len().min(settings.lists.shown())];
    assert_eq!(shown.len(), ranking.len().min(settings.lists.shown()));
    assert!(stored.bound.is_some() || stored.entries.len() > shown.len() || ranking.len() == shown.len());
    let unshown = ranking.iter().find(|entry| shown.iter().all(|other| other.tag != entry.tag));
    for entry in shown {
        let score = f64::from(ranking.iter().find(|other| other.tag == entry.tag).unwrap().score);
        assert!((score - f64::from(entry.score)).abs() <= settings.tolerance);
        assert!(unshown.is_none_or(|unshown| f64::from(unshown.score) - score <= settings.tolerance));
    }
}

#[test]
fn a_list_waits_while_it_is_within_the_tolerance() {
    let list = |entries: &[(TagId, f32)]| List {
        entries: entries.iter().map(|&(tag, score)| Entry { tag, score }).collect(),
        bound: Some(0.1),
    };
    let waits = |exact: &[_]| list(&[(1, 0.9), (2, 0.8), (3, 0.5)]).is_within(0.01, &list(exact), 2);
    assert!(waits(&[(1, 0.905), (2, 0.795), (4, 0.2)]), "small moves, and a new spare entry");
    assert!(waits(&[(1, 0.9), (3, 0.805), (2, 0.8)]), "an unshown tag that wins by little");
    assert!(!waits(&[(1, 0.9), (3, 0.82), (2, 0.8)]), "one that wins by more");
    assert!(!waits(&[(1, 0.88), (2, 0.8), (3, 0.5)]), "a score that has moved");
    assert!(!waits(&[(1, 0.9)]), "a shorter list");
}

proptest! {
    #![proptest_config(seeded(2400))]

    #[test]
    fn small_histories_end_as_a_fresh_build(history in histories(24, 40, 30), lists in rules(), min_count in 1..4_u32, dots_budget in 0..6000_usize, tolerance in tolerances(), weighting in weightings()) {
        replay(24, history, Settings { dots_budget, tolerance, weighting, ..Settings::new(lists, min_count) }, None, assert_fresh);
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn histories_that_reach_the_kernel_end_as_a_fresh_build(history in histories(300, 900, 400), lists in rules(), min_count in 1..4_u32, dots_budget in 50_000..2_000_000_usize, tolerance in tolerances(), weighting in weightings()) {
        replay(300, history, Settings { dots_budget, tolerance, weighting, ..Settings::new(lists, min_count) }, None, assert_fresh);
    }
}
