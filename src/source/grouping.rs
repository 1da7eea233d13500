//! Sorts rows into their scopes, gives their tags ids, and groups them by key. It may run on another thread.
//!
//! Scopes take turns in a table, and a dictionary for each would miss the cache on every row. So all share one at first,
//! and a scope's tags get ids of their own when its run is full.

use std::ops::Range;
use std::rc::Rc;

use tagsim_core::{TagId, UNNAMED};

use super::limits::{LONGEST_SCOPED_TAG, LONGEST_TAG, NewTags};
use super::rows::RowBatch;
use super::runs::{Runs, run_limit};
use super::{Dictionary, KeyType, Source};
use crate::compute::Compute;
use crate::pg::{Spill, Type, Value};

/// The rows of one scope.
struct Group {
    runs: Runs,
    /// These are by the scope's own id. Without scopes, that is the shared one.
    shared_ids: Vec<TagId>,
    frequencies: Vec<u32>,
}

pub struct Grouping {
    key_type: KeyType,
    dictionary: Dictionary,
    max_tags: u32,
    new_tags: NewTags,
    /// By the scope's id.
    groups: Vec<Group>,
    /// By shared id: the own id while a run is being closed, and else `UNNAMED`.
    own_ids: Vec<TagId>,
    /// What all runs take in memory, and the most that they may.
    bytes: usize,
    limit: usize,
}

impl Grouping {
    pub fn new(key_type: KeyType, tag_type: Type, max_tags: u32, memory_limit: usize) -> Self {
        let (dictionary, new_tags, limit) =
            (Dictionary::new(tag_type), NewTags::new(max_tags), run_limit(memory_limit));
        let (groups, own_ids) = Default::default();
        let mut this = Self { key_type, dictionary, max_tags, new_tags, groups, own_ids, bytes: 0, limit };
        if key_type.scope.is_none() {
            this.add_group();
        }
        this
    }

    fn add_group(&mut self) {
        self.groups.push(Group { runs: Runs::new(self.key_type), shared_ids: Vec::new(), frequencies: Vec::new() });
    }

    pub fn add(&mut self, batch: &RowBatch) {
        let longest = if self.key_type.scope.is_some() { LONGEST_SCOPED_TAG } else { LONGEST_TAG };
        let mut rows = batch.iter();
        for &(scope, count) in batch.scopes() {
            while self.groups.len() <= scope as usize {
                self.add_group();
            }
            let (runs, dictionary) = (&mut self.groups[scope as usize].runs, &mut self.dictionary);
            self.bytes -= runs.bytes();
            for (key, tag) in rows.by_ref().take(count as usize) {
                if tag.bytes.len() > longest {
                    runs.push(key, UNNAMED);
                } else if let Some(id) =
                    dictionary.find(tag).or_else(|| self.new_tags.admit(scope, key).then(|| dictionary.add(tag)))
                {
                    runs.push(key, id);
                }
            }
            self.bytes += runs.bytes();
        }
    }

    /// Gives the tags in a scope's run their own ids, and counts them.
    fn close_run(&mut self, scope: usize) {
        let (Group { runs, shared_ids, frequencies }, own_ids) = (&mut self.groups[scope], &mut self.own_ids);
        if self.key_type.scope.is_some() {
            own_ids.resize(self.dictionary.ids(), UNNAMED);
            (0..).zip(&*shared_ids).for_each(|(own, &shared)| own_ids[shared as usize] = own);
            for tag in runs.tags_mut().iter_mut().filter(|tag| **tag != UNNAMED) {
                if own_ids[*tag as usize] == UNNAMED {
                    own_ids[*tag as usize] = shared_ids.len() as TagId;
                    shared_ids.push(*tag);
                }
                *tag = own_ids[*tag as usize];
            }
            shared_ids.iter().for_each(|&shared| own_ids[shared as usize] = UNNAMED);
        }
        frequencies.resize(self.key_type.scope.map_or(self.dictionary.ids(), |_| shared_ids.len()), 0);
        for &tag in runs.tags_mut().iter().filter(|&&tag| tag != UNNAMED) {
            frequencies[tag as usize] = frequencies[tag as usize].saturating_add(1);
        }
    }

    /// Once memory is full, it passes on each scope's run, sorted and packed for a temporary file.
    pub fn take_full_runs(&mut self, mut take: impl FnMut(usize, Vec<u8>)) {
        if self.bytes <= self.limit {
            return;
        }
        for scope in 0..self.groups.len() {
            if self.groups[scope].runs.bytes() > 0 {
                self.close_run(scope);
                take(scope, self.groups[scope].runs.take_packed(self.limit));
            }
        }
        self.bytes = 0;
    }

    /// `spilled` has the places of each scope's runs in the file.
    pub fn finish(
        mut self,
        scopes: impl Iterator<Item = Option<Value>>,
        file: Option<Rc<Spill>>,
        spilled: Vec<Vec<Range<u64>>>,
        compute: &Compute,
    ) -> Vec<Source> {
        (0..self.groups.len()).for_each(|scope| self.close_run(scope));
        let (mut spilled, max_tags, tag_type) = (spilled.into_iter(), self.max_tags as usize, self.dictionary.tag_type);
        let source = |(Group { runs, shared_ids, frequencies }, scope): (Group, Option<Value>)| {
            compute.step(shared_ids.len() as u32);
            let dictionary = match scope {
                Some(_) => self.dictionary.part(&shared_ids),
                None => std::mem::replace(&mut self.dictionary, Dictionary::new(tag_type)),
            };
            Source { scope, dictionary, frequencies, runs, spilled: file.clone().zip(spilled.next()), max_tags }
        };
        self.groups.into_iter().zip(scopes).map(source).collect()
    }
}
