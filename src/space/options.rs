//! The options of `create_space` and `alter_space`.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tagsim_core::{HashRules, ListRules, Weighting};

use super::HashOptions;
use crate::pg::Problem;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Maintenance {
    Worker,
    Manual,
    None,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    Exact,
    Hash,
}

const DEFAULT_TOLERANCE: f64 = 0.001;

/// An option that an earlier release did not store takes its default.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub top_k: Option<i32>,
    pub min_similarity: f64,
    pub min_count: i32,
    pub max_tags_per_item: i32,
    pub maintenance: Maintenance,
    pub method: Method,
    pub hash_options: HashOptions,
    /// These two are not stored at their defaults, so a space of 0.1.0 has the same definition as a new one.
    #[serde(skip_serializing_if = "is_default_tolerance")]
    pub tolerance: f64,
    #[serde(skip_serializing_if = "is_default_weighting")]
    pub weighting: Weighting,
}

fn is_default_tolerance(tolerance: &f64) -> bool {
    *tolerance == DEFAULT_TOLERANCE
}

fn is_default_weighting(weighting: &Weighting) -> bool {
    *weighting == Weighting::default()
}

/// One of an enum's variants, by name.
pub fn choice<T: DeserializeOwned>(argument: &str, name: &str) -> T {
    serde_json::from_value(name.into()).unwrap_or_else(|error| {
        let expected = error.to_string().rsplit("expected ").next().unwrap_or_default().replace('`', "'");
        Problem::invalid(format!("invalid {argument} \"{name}\"")).hint(format!("Use {expected}.")).raise()
    })
}

impl Default for Options {
    fn default() -> Self {
        Self {
            top_k: Some(20),
            min_similarity: 0.0,
            min_count: 5,
            max_tags_per_item: 2500,
            maintenance: Maintenance::Worker,
            method: Method::Exact,
            hash_options: HashOptions::default(),
            tolerance: DEFAULT_TOLERANCE,
            weighting: Weighting::default(),
        }
    }
}

impl Options {
    /// What format 1 stores for a feed. Only `max_tags_per_item` is used, since a feed only counts.
    pub fn of_feed(max_tags_per_item: i32) -> Self {
        Self { top_k: Some(1), min_count: i32::MAX, max_tags_per_item, ..Self::default() }
    }

    /// Stored options. Those that cannot be read, such as a later version's, take their defaults and give a problem.
    pub fn read(json: &[u8]) -> (Self, Option<Problem>) {
        let error = match serde_json::from_slice(json) {
            Ok(options) => return (options, None),
            Err(error) => error,
        };
        let mut readable: serde_json::Map<String, Value> = serde_json::from_slice(json).unwrap_or_default();
        readable.retain(|name, value| Self::deserialize(serde_json::json!({ name: value })).is_ok());
        let problem = Problem::unsupported(format!("the options of this space cannot be read: {error}"))
            .hint("Install the version of tagsim that wrote them, or set them anew with tagsim.alter_space().");
        (Self::deserialize(Value::Object(readable)).unwrap_or_default(), Some(problem))
    }

    pub fn checked(mut self) -> Self {
        let positive = [
            ("top_k", self.top_k),
            ("min_count", Some(self.min_count)),
            ("max_tags_per_item", Some(self.max_tags_per_item)),
        ];
        for (name, value) in positive {
            if let Some(value @ ..1) = value {
                Problem::out_of_range(name, value, "to 1 or more").raise();
            }
        }
        for (name, value) in [("min_similarity", self.min_similarity), ("tolerance", self.tolerance)] {
            if !(0.0..=1.0).contains(&value) {
                Problem::out_of_range(name, value, "between 0 and 1").raise();
            }
        }
        let rules = self.hash_options.rules();
        if self.method == Method::Hash {
            // Written out, so that another version's defaults cannot change what a built space means.
            self.hash_options = rules.into();
        }
        self
    }

    /// With every option written out.
    pub fn to_json(&self) -> Value {
        let mut all = serde_json::to_value(self).expect("options are plain data");
        all["tolerance"] = self.tolerance.into();
        all["weighting"] = serde_json::json!(self.weighting);
        all
    }

    /// These options, with those that a JSON object names replaced.
    pub fn with(&self, changes: serde_json::Map<String, Value>) -> Self {
        let mut all = self.to_json();
        for (name, value) in changes {
            all[&name] = value.clone();
            if let Err(error) = Self::deserialize(&all) {
                let hint = match name.as_str() {
                    "hash_options" => HashOptions::HINT,
                    _ => "Use the names and the values of the options of tagsim.create_space().",
                };
                Problem::invalid(format!("cannot set option \"{name}\" to {value}"))
                    .detail(error.to_string())
                    .hint(hint)
                    .raise();
            }
        }
        Self::deserialize(all).expect("each change was tried").checked()
    }

    /// Whether a table built with the other options is right for these too.
    pub fn give_same_table(&self, other: &Self) -> bool {
        *self == Self { maintenance: self.maintenance, tolerance: self.tolerance, ..other.clone() }
    }

    pub fn lists(&self) -> ListRules {
        ListRules { top_k: self.top_k.map(|k| k as usize), min_similarity: self.min_similarity }
    }

    /// The rules of the filter, if the lists have one.
    pub fn filter(&self) -> Option<HashRules> {
        (self.method == Method::Hash).then(|| self.hash_options.rules())
    }
}
