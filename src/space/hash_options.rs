//! The settings of the hash filter, as `hash_options` and the functions on hashes take them.

use serde::{Deserialize, Serialize};
use tagsim_core::{DimensionOrder, HashRules, HubRule, MOST_PARTS};

use crate::pg::Problem;

/// What is left out comes from the space's own settings, or from the defaults.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HashOptions {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parts: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alpha: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hub_sum: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hub_norm: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hub_quota: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_hubs: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dimension_order: Option<DimensionOrder>,
}

impl HashOptions {
    pub const HINT: &str = "The hash options are the integers parts and max_hubs, the numbers alpha, hub_sum, \
                            hub_norm and hub_quota, and dimension_order, which is \"topic\" or \"value\".";

    /// These options, with `base` for the rest. Raises an error for a value out of range.
    pub fn over(self, base: HashRules) -> HashRules {
        let check = |name: &str, value: Option<f64>, fits: &dyn Fn(f64) -> bool, range: &str| {
            if let Some(value) = value.filter(|&value| !fits(value)) {
                Problem::out_of_range(name, value, range).raise();
            }
        };
        let parts = 1.0..=MOST_PARTS as f64;
        check("parts", self.parts.map(f64::from), &|value| parts.contains(&value), "between 1 and 64");
        check("alpha", self.alpha, &|value| (0.0..1.0).contains(&value), "to at least 0 and less than 1");
        check("hub_quota", self.hub_quota, &|value| (0.0..=1.0).contains(&value), "between 0 and 1");
        for (name, value) in
            [("hub_sum", self.hub_sum), ("hub_norm", self.hub_norm), ("max_hubs", self.max_hubs.map(f64::from))]
        {
            check(name, value, &|value| value >= 0.0, "to 0 or more");
        }

        // Any one limit replaces the whole rule, or there would be no way to do without the others.
        let given = HubRule { sum: self.hub_sum, norm: self.hub_norm, quota: self.hub_quota, most: None };
        let hubs = if given == HubRule::default() { base.hubs } else { given };
        if let (Some(most), None) = (self.max_hubs, hubs.quota) {
            Problem::invalid(format!("max_hubs is {most}, but there is no hub_quota for it to limit"))
                .hint("Set hub_quota too, or leave max_hubs out.")
                .raise();
        }
        HashRules {
            parts: self.parts.map_or(base.parts, |parts| parts as usize),
            alpha: self.alpha.unwrap_or(base.alpha),
            hubs: HubRule { most: self.max_hubs.map(|most| most as usize).or(hubs.most), ..hubs },
            order: self.dimension_order.unwrap_or(base.order),
        }
    }

    pub fn rules(self) -> HashRules {
        self.over(HashRules::DEFAULT)
    }
}

impl From<HashRules> for HashOptions {
    fn from(HashRules { parts, alpha, hubs, order }: HashRules) -> Self {
        Self {
            parts: Some(parts as i32),
            alpha: Some(alpha),
            hub_sum: hubs.sum,
            hub_norm: hubs.norm,
            hub_quota: hubs.quota,
            max_hubs: hubs.most.map(|most| most as i32),
            dimension_order: Some(order),
        }
    }
}
