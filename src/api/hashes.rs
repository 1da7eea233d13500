//! The functions that show the hash filter: one vector's hash, a space's hashes, and what each setting saves and loses.

use itertools::iproduct;
use tagsim_core::{Grid, Hash, HashRules, HubRule, Outcome};

use super::reader::{KeyedRows, open_reader};
use crate::compute::Compute;
use crate::pg::{Call, Cell, FromCell, Memory, Problem, Scratch, Type, sql_functions, types};
use crate::readers::hashes;
use crate::space::{HashOptions, choice};

sql_functions!(cluster_hash, cluster_hashes, hash_tradeoff);

fn bits(memory: &Memory, hash: Hash, parts: usize) -> Cell<'_> {
    memory.bits(&hash.to_be_bytes(), parts)
}

/// The elements of an array that must not hold a null.
fn elements<T>(call: &Call, name: &str) -> Vec<T>
where
    Vec<Option<T>>: FromCell,
{
    call.get::<Vec<Option<T>>>(name).and_then(|array| array.into_iter().collect()).unwrap_or_else(|| {
        Problem::invalid(format!("{name} must not be or contain null"))
            .hint(format!("Put only numbers in {name}."))
            .raise()
    })
}

fn cluster_hash(call: &Call) -> Cell<'_> {
    let HashRules { parts, alpha, .. } =
        HashOptions { parts: call.get("parts"), alpha: call.get("alpha"), ..Default::default() }.rules();
    let vector: Vec<f64> = elements(call, "vector");
    if let Some(entry) = vector.iter().find(|entry| !(0.0..f64::INFINITY).contains(*entry)) {
        Problem::out_of_range("an entry of vector", entry, "to a finite number, 0 or more").raise();
    }
    let sum: f64 = vector.iter().sum();
    if sum.is_infinite() {
        Problem::out_of_range("the sum of vector", sum, "to a finite number, by scaling the entries down").raise();
    }
    bits(call.memory(), tagsim_core::cluster_hash(&vector, parts, alpha), parts)
}

fn order(call: &Call) -> Option<tagsim_core::DimensionOrder> {
    call.argument("dimension_order").string().map(|name| choice("dimension_order", &name))
}

fn cluster_hashes(call: &Call) -> Cell<'_> {
    let reader = open_reader(call);
    let options = HashOptions {
        parts: call.get("parts"),
        alpha: call.get("alpha"),
        hub_sum: call.get("hub_sum"),
        hub_norm: call.get("hub_norm"),
        dimension_order: order(call),
        hub_quota: call.get("hub_quota"),
        max_hubs: call.get("max_hubs"),
    };
    let (rules, text) = (options.over(reader.options().hash_options.rules()), Type::plain(types::TEXT));
    let (mut rows, mut scratch) = (KeyedRows::new(call, text), Scratch::new());
    hashes::cluster_hashes(&reader, rules, |tag, hashed| {
        scratch.run(|memory| {
            let cells =
                [bits(memory, hashed.hash, rules.parts), Cell::of(hashed.is_hub), Cell::of(i32::from(hashed.part) + 1)];
            rows.push(text.borrow(tag), cells);
        });
    });
    rows.finish()
}

/// The values of one hub setting. A null stands for leaving the setting out.
fn hub_values<T>(array: Option<Vec<Option<T>>>) -> Vec<Option<T>> {
    array.filter(|array| !array.is_empty()).unwrap_or_else(|| vec![None])
}

fn grid(call: &Call, base: HashRules, compute: &Compute) -> Grid {
    let none = HashOptions::default();
    let parts = |parts| HashOptions { parts: Some(parts), ..none }.rules().parts;
    let alpha = |alpha| HashOptions { alpha: Some(alpha), ..none }.rules().alpha;
    let hubs = |(hub_sum, hub_norm, hub_quota, max_hubs)| {
        compute.step(1);
        HashOptions { hub_sum, hub_norm, hub_quota, max_hubs, ..none }.over(base).hubs
    };
    let thresholds: Vec<f64> = elements(call, "thresholds");
    if let Some(threshold) = thresholds.iter().find(|threshold| !(0.0..=1.0).contains(*threshold)) {
        Problem::out_of_range("a threshold", threshold, "between 0 and 1").raise();
    }
    let [sums, norms, quotas] = ["hub_sum", "hub_norm", "hub_quota"].map(|name| hub_values::<f64>(call.get(name)));
    let limits = iproduct!(sums, norms, quotas, hub_values::<i32>(call.get("max_hubs")));
    let rules = limits.size_hint().0;
    compute.reserve(rules.saturating_mul(size_of::<HubRule>()));
    Grid {
        order: order(call).unwrap_or(base.order),
        parts: elements(call, "parts").into_iter().map(parts).collect(),
        alphas: elements(call, "alpha").into_iter().map(alpha).collect(),
        hubs: limits.map(hubs).collect(),
        thresholds,
    }
}

fn hash_tradeoff(call: &Call) -> Cell<'_> {
    let (reader, compute) = (open_reader(call), Compute::new());
    let grid = grid(call, reader.options().hash_options.rules(), &compute);

    let order = serde_json::to_value(grid.order).expect("an order is a name");
    let order = call.memory().text(order.as_str().unwrap_or_default());
    let share = |part: u64, whole: u64| Cell::of(part as f64 / whole.max(1) as f64);
    let mut rows = call.rows();
    hashes::hash_tradeoff(&reader, &grid, &compute, |outcome, tags| {
        let Outcome { hub_rule, .. } = outcome;
        rows.push_named(|column| match column {
            "parts" => Cell::of(outcome.parts as i32),
            "alpha" => Cell::of(outcome.alpha),
            "hub_sum" => Cell::of(hub_rule.sum),
            "hub_norm" => Cell::of(hub_rule.norm),
            "hub_quota" => Cell::of(hub_rule.quota),
            "max_hubs" => Cell::of(hub_rule.most.map(|most| most as i32)),
            "dimension_order" => order,
            "threshold" => Cell::of(outcome.threshold),
            "clusters" => Cell::of(outcome.clusters as i64),
            "hub_share" => share(outcome.hubs, tags),
            "computed_share" => share(outcome.computed_pairs, tags * tags.saturating_sub(1) / 2),
            "skipped_share" => share(outcome.skipped_high_pairs, outcome.high_pairs),
            "mean_similarity" => Cell::of(outcome.mean_similarity),
            "high_pairs" => Cell::of(outcome.high_pairs as i64),
            _ => Cell::NULL,
        });
    });
    rows.finish()
}
