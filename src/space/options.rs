//! The options of `create_space` and `alter_space`.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tagsim_core::{ListRules, Settings};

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
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    pub top_k: Option<i32>,
    pub min_similarity: f64,
    pub min_count: i32,
    pub max_tags_per_item: i32,
    pub maintenance: Maintenance,
    pub method: Method,
    pub hash_options: serde_json::Map<String, Value>,
}

/// One of an enum's variants, by name.
pub fn choice<T: DeserializeOwned>(argument: &str, name: &str) -> T {
    serde_json::from_value(name.into()).unwrap_or_else(|error| {
        let expected = error.to_string().rsplit("expected ").next().unwrap_or_default().replace('`', "'");
        Problem::invalid(format!("invalid {argument} \"{name}\"")).hint(format!("Use {expected}.")).raise()
    })
}

impl Options {
    pub fn checked(self) -> Self {
        let positive = [
            ("top_k", self.top_k),
            ("min_count", Some(self.min_count)),
            ("max_tags_per_item", Some(self.max_tags_per_item)),
        ];
        for (name, value) in positive {
            if let Some(value @ ..1) = value {
                Problem::invalid(format!("{name} is {value}, which is out of range"))
                    .hint(format!("Set {name} to 1 or more."))
                    .raise();
            }
        }
        if !(0.0..=1.0).contains(&self.min_similarity) {
            Problem::invalid(format!("min_similarity is {}, which is out of range", self.min_similarity))
                .hint("Set min_similarity between 0 and 1.")
                .raise();
        }
        self
    }

    /// These options, with those that a JSON object names replaced.
    pub fn with(&self, changes: serde_json::Map<String, Value>) -> Self {
        let mut all = serde_json::to_value(self).expect("options are plain data");
        for (name, value) in changes {
            all[&name] = value.clone();
            if let Err(error) = Self::deserialize(&all) {
                Problem::invalid(format!("cannot set option \"{name}\" to {value}"))
                    .detail(error.to_string())
                    .hint("Use the names and the values of the options of tagsim.create_space().")
                    .raise();
            }
        }
        Self::deserialize(all).expect("each change was tried").checked()
    }

    /// Whether a table built with the other options is right for these too.
    pub fn give_same_table(&self, other: &Self) -> bool {
        *self == Self { maintenance: self.maintenance, ..other.clone() }
    }

    pub fn lists(&self) -> ListRules {
        ListRules { top_k: self.top_k.map(|k| k as usize), min_similarity: self.min_similarity }
    }

    pub fn settings(&self) -> Settings {
        Settings::new(self.lists(), self.min_count.max(1) as u32)
    }
}
