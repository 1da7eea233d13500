//! After any history of changes, a model equals a fresh build.

use std::collections::BTreeMap;

use proptest::prelude::{Just, Strategy as _, prop, prop_oneof, proptest};
use tagsim_core::{Change, HashRules, Incidence, Model, Settings, Strategy, TagId, Unwatched};

use crate::brute_force::{Dense, assert_lists, compare};
use crate::lists::rules;
use crate::seeded;

/// Items' new tags, the strategy that applies them, and what then becomes of the model.
pub type Step = (BTreeMap<u16, Vec<TagId>>, Strategy, Afterwards);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Afterwards {
    Keep,
    /// The model is made again from the counts and its lists.
    Reload,
}

pub fn histories(tags: u32, items: u16, batch: usize) -> impl proptest::strategy::Strategy<Value = Vec<Step>> {
    let tag = prop_oneof![0..tags.min(6), 0..tags, 0..tags];
    let tags = prop_oneof![1 => Just(vec![]), 3 => prop::collection::btree_set(tag, 1..6).prop_map(Vec::from_iter)];
    let changes = |size| prop::collection::btree_map(0..items, tags.clone(), size);
    let strategy = prop::sample::select(vec![Strategy::Auto, Strategy::Recalculate, Strategy::Delta, Strategy::Delta]);
    let afterwards =
        prop::bool::weighted(0.1).prop_map(|reloads| if reloads { Afterwards::Reload } else { Afterwards::Keep });
    prop::collection::vec((prop_oneof![2 => changes(1..3), 1 => changes(1..batch)], strategy, afterwards), 1..16)
}

/// Runs a history from an empty space, and lets `check` see the model after each step.
pub fn replay(
    tags: usize,
    history: Vec<Step>,
    settings: Settings,
    filter: Option<HashRules>,
    check: impl Fn(&Model, &Dense),
) {
    let mut items: BTreeMap<u16, Vec<TagId>> = BTreeMap::new();
    let mut model = Dense::of_items(0, []).filtered_model(settings, filter).unwrap();
    for (step, (changes, strategy, afterwards)) in history.into_iter().enumerate() {
        let (mut before, mut after) = (Incidence::default(), Incidence::default());
        for (item, tags) in changes {
            after.push(&tags);
            before.push(&items.insert(item, tags).unwrap_or_default());
        }
        let (dense, change) =
            (Dense::of_items(tags, items.values()), Change::between(&before, &after, &Unwatched).unwrap());
        let (counts, old) = (dense.counts(), (0..tags as TagId).map(|tag| model.list(tag)).collect::<Vec<_>>());
        let entering =
            model.admit(&change, compare).unwrap().into_iter().map(|tag| (tag, counts.rows[tag as usize].clone()));
        let mut applied = model.apply(&change, &entering.collect::<Vec<_>>(), strategy, &Unwatched).unwrap();

        check(&model, &dense);
        applied.relisted.sort_unstable();
        let changed = (0..).zip(old).filter(|(tag, old)| model.list(*tag) != *old);
        changed.for_each(|(tag, _)| {
            assert!(applied.relisted.binary_search(&tag).is_ok(), "list {tag} changed unreported")
        });
        if strategy == Strategy::Auto {
            model.anticipate(&Unwatched).unwrap();
        }
        if afterwards == Afterwards::Reload {
            let mut reloaded = Model::new(counts, &dense.vocabulary(&settings), settings, &Unwatched).unwrap();
            (0..tags as TagId).for_each(|tag| reloaded.restore_list(tag, model.list(tag)).unwrap());
            let order = (0..tags as TagId).map(|tag| model.stats(tag).part).collect();
            if let Some(rules) = filter {
                reloaded.filter(rules, Some(order), &Unwatched).unwrap();
            }
            model = reloaded;
        }
        // A build on the way leaves a filter with both stored parts and later tags.
        if step == 3 && filter.is_some() {
            model = dense.filtered_model(settings, filter).unwrap();
        }
    }
}

fn assert_fresh(model: &Model, dense: &Dense) {
    assert_lists(model, &dense.rankings(&model.settings, |_, _| true));
    assert_eq!(model.vocabulary().collect::<Vec<_>>(), dense.vocabulary(&model.settings));
    let fresh = dense.model(model.settings).unwrap();
    (0..dense.items.len() as TagId).for_each(|tag| assert_eq!(model.stats(tag), fresh.stats(tag)));
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn small_histories_end_as_a_fresh_build(history in histories(24, 40, 30), lists in rules(), min_count in 1..4_u32, dots_budget in 0..6000_usize) {
        replay(24, history, Settings { dots_budget, ..Settings::new(lists, min_count) }, None, assert_fresh);
    }
}

proptest! {
    #![proptest_config(seeded(25))]

    #[test]
    fn histories_that_reach_the_kernel_end_as_a_fresh_build(history in histories(300, 900, 400), lists in rules(), min_count in 1..4_u32, dots_budget in 50_000..2_000_000_usize) {
        replay(300, history, Settings { dots_budget, ..Settings::new(lists, min_count) }, None, assert_fresh);
    }
}
