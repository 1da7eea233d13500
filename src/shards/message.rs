//! What a feed sends to its coordinator. Tags travel as text, as they do through postgres_fdw.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::pg::{Memory, Problem, Scratch, Type, Value, text, types};
use crate::storage::{Mark, Step};

/// Raise this with any change below, or to a packed format inside.
const PROTOCOL: u8 = 1;

/// The answer of `feed_changes`.
#[derive(Serialize, Deserialize)]
pub struct Changes<Tag> {
    /// Where the feed is now. `None` until it is built.
    pub head: Option<Mark>,
    /// From the mark that was asked for. None, unless that is the head, means that the feed does not know it.
    pub steps: Vec<Step<Tag>>,
    pub pending: u64,
    pub oldest: Option<i64>,
    /// Why the feed is not keeping up.
    pub trouble: Option<String>,
}

/// The answer of `feed_tags`.
#[derive(Serialize, Deserialize)]
pub struct Tags {
    pub head: Mark,
    pub items: u64,
    pub skipped_items: u64,
    /// Each tag and its `n`, by the feed's id.
    pub tags: Vec<Option<(String, u32)>>,
}

/// The answer of `feed_counts`.
#[derive(Serialize, Deserialize)]
pub struct CountPage {
    pub chunks: Vec<Vec<u8>>,
    /// The key to ask for next.
    pub next: Option<i64>,
}

pub fn encode(message: &impl Serialize) -> String {
    BASE64_STANDARD.encode(postcard::to_stdvec(&(PROTOCOL, message)).expect("a vector takes any length"))
}

pub fn decode<T: DeserializeOwned>(text: &str) -> T {
    let bytes = BASE64_STANDARD.decode(text).unwrap_or_default();
    bytes.strip_prefix(&[PROTOCOL]).and_then(|rest| postcard::from_bytes(rest).ok()).unwrap_or_else(|| {
        Problem::unsupported("its answer is not one that this version of tagsim reads")
            .hint("Install the same version of tagsim on the coordinator and the shards.")
            .raise()
    })
}

/// A shard's tags as values of ours.
pub fn parse_tags<'a>(tag_type: Type, tags: impl Iterator<Item = &'a str>) -> impl Iterator<Item = Value> {
    let (as_text, mut scratch) = (Type::plain(types::TEXT), Scratch::new());
    tags.map(move |tag| {
        let parse = |memory: &Memory| {
            let key = as_text.key(memory.text(tag)).filter(|_| text::can_store(tag))?;
            // We store it without a check, and a dump of it must restore.
            tag_type.convert(&as_text, key).inspect(|value| tag_type.require_valid(value))
        };
        scratch.run(parse).unwrap_or_else(|| {
            Problem::invalid(format!("its tag \"{tag}\" is no value of type {} here", tag_type.name()))
                .hint("Give the coordinator the same encoding, and the type the same labels.")
                .raise()
        })
    })
}

impl Changes<Value> {
    pub fn decode(text: &str, tag_type: Type) -> Self {
        let Changes::<String> { head, steps, pending, oldest, trouble } = decode(text);
        let parse = |Step { leads_to, totals, tags, packed }: Step<String>| {
            let tags = parse_tags(tag_type, tags.iter().map(String::as_str)).collect();
            Step { leads_to, totals, tags, packed }
        };
        Self { head, steps: steps.into_iter().map(parse).collect(), pending, oldest, trouble }
    }

    /// Where the steps lead from the mark that was `asked` for, if the feed knows that.
    pub fn reached(&self, asked: Option<Mark>) -> Option<Mark> {
        self.steps.last().map(|step| step.leads_to).or(asked.filter(|_| asked == self.head))
    }
}
