//! Counts people, not items. A *post* is one user's tags on one item.
//!
//! A user adds 1 to a tag or a pair however many of their posts hold it. So what a changed post does to the counts
//! depends on the user's other posts, but only on the part that they share with the changed ones.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::{Error, Incidence, Result, TagId};

/// A tag, and all tags that share a post with it among one user's posts. They rise, and hold the tag itself.
pub type Company = (TagId, Vec<TagId>);

/// The company of each `wanted` tag in one user's posts.
pub fn companies<'a>(posts: impl Iterator<Item = &'a [TagId]>, wanted: impl Fn(TagId) -> bool) -> Vec<Company> {
    let mut companies = HashMap::<TagId, HashSet<TagId>>::default();
    for post in posts {
        post.iter().filter(|&&tag| wanted(tag)).for_each(|&tag| companies.entry(tag).or_default().extend(post));
    }
    companies.into_iter().map(|(tag, others)| (tag, others.into_iter().sorted_unstable().collect())).collect()
}

/// One user's posts before and after a batch, cut down to what the change can affect.
#[derive(Default)]
pub struct UserChange {
    /// How often each set of tags is a post, before and after.
    posts: HashMap<Box<[TagId]>, [i64; 2]>,
    buffer: Vec<TagId>,
}

impl UserChange {
    /// Notes a post that had the `old` tags and now has the `new` ones. Either may be empty.
    pub fn replace(&mut self, old: &[TagId], new: &[TagId]) {
        self.posts.entry(old.into()).or_default()[0] += 1;
        self.posts.entry(new.into()).or_default()[0] -= 1;
    }

    /// The tags of the changed posts. Ask before any `note`.
    pub fn tags(&self) -> Vec<TagId> {
        self.posts.keys().flatten().copied().sorted_unstable().dedup().collect()
    }

    /// Takes each of the user's posts that has any of `tags`, as it is after the batch. It keeps the tags that `matter`,
    /// which must include all of `tags`.
    #[inline]
    pub fn note(&mut self, post: &[TagId], matters: impl Fn(TagId) -> bool) {
        self.buffer.clear();
        self.buffer.extend(post.iter().filter(|&&tag| matters(tag)));
        match self.posts.get_mut(&self.buffer[..]) {
            Some([before, after]) => (*before, *after) = (*before + 1, *after + 1),
            None => drop(self.posts.insert(self.buffer[..].into(), [1, 1])),
        }
    }

    /// The distinct posts before the batch, and after it.
    pub fn sides(&self) -> Result<[Vec<&[TagId]>; 2]> {
        let posts = || self.posts.iter().filter(|(tags, _)| !tags.is_empty());
        if posts().any(|(_, [before, _])| *before < 0) {
            return Err(Error::Damaged("a user's posts lack one that was just stored"));
        }
        Ok([0, 1].map(|side| posts().filter(|(_, times)| times[side] > 0).map(|(tags, _)| &tags[..]).collect()))
    }
}

impl Incidence {
    /// Adds all posts of one user.
    pub fn push_user(&mut self, posts: &[&[TagId]]) {
        for (place, post) in posts.iter().enumerate() {
            self.push(post.iter().copied());
            if place > 0 {
                self.join_last_user();
            }
        }
    }
}
