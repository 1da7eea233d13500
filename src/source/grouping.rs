//! Sorts rows into their scopes, gives their tags ids, and groups them by key. It may run on another thread.

use std::ops::Range;
use std::rc::Rc;

use tagsim_core::UNNAMED;

use super::limits::{LONGEST_SCOPED_TAG, LONGEST_TAG, NewTags};
use super::rows::RowBatch;
use super::runs::{Runs, run_limit};
use super::{Dictionary, KeyType, Source};
use crate::pg::{Spill, Type, Value};

/// The rows of one scope.
struct Group {
    dictionary: Dictionary,
    frequencies: Vec<u32>,
    runs: Runs,
}

pub struct Grouping {
    key_type: KeyType,
    tag_type: Type,
    max_tags: u32,
    new_tags: NewTags,
    /// By the scope's id.
    groups: Vec<Group>,
    /// What all runs take in memory, and the most that they may.
    bytes: usize,
    limit: usize,
}

impl Grouping {
    pub fn new(key_type: KeyType, tag_type: Type, max_tags: u32, memory_limit: usize) -> Self {
        let (new_tags, limit) = (NewTags::new(max_tags), run_limit(memory_limit));
        let mut this = Self { key_type, tag_type, max_tags, new_tags, groups: Vec::new(), bytes: 0, limit };
        if key_type.scope.is_none() {
            this.add_group();
        }
        this
    }

    fn add_group(&mut self) {
        let (dictionary, runs) = (Dictionary::new(self.tag_type), Runs::new(self.key_type));
        self.groups.push(Group { dictionary, frequencies: Vec::new(), runs });
    }

    pub fn add(&mut self, batch: &RowBatch) {
        let longest = if self.key_type.scope.is_some() { LONGEST_SCOPED_TAG } else { LONGEST_TAG };
        let mut rows = batch.iter();
        for &(scope, count) in batch.scopes() {
            while self.groups.len() <= scope as usize {
                self.add_group();
            }
            let Group { dictionary, frequencies, runs } = &mut self.groups[scope as usize];
            self.bytes -= runs.bytes();
            for (key, tag) in rows.by_ref().take(count as usize) {
                if tag.bytes.len() > longest {
                    runs.push(key, UNNAMED);
                } else if let Some(id) =
                    dictionary.find(tag).or_else(|| self.new_tags.admit(scope, key).then(|| dictionary.add(tag)))
                {
                    if id as usize >= frequencies.len() {
                        frequencies.resize(id as usize + 1, 0);
                    }
                    frequencies[id as usize] = frequencies[id as usize].saturating_add(1);
                    runs.push(key, id);
                }
            }
            self.bytes += runs.bytes();
        }
    }

    /// Once memory is full, it passes on each scope's run, sorted and packed for a temporary file.
    pub fn take_full_runs(&mut self, mut take: impl FnMut(usize, Vec<u8>)) {
        if self.bytes > self.limit {
            for (scope, group) in self.groups.iter_mut().enumerate().filter(|(_, group)| group.runs.bytes() > 0) {
                take(scope, group.runs.take_packed(self.limit));
            }
            self.bytes = 0;
        }
    }

    /// `spilled` has the places of each scope's runs in the file.
    pub fn finish(
        self,
        scopes: impl Iterator<Item = Option<Value>>,
        file: Option<Rc<Spill>>,
        spilled: Vec<Vec<Range<u64>>>,
    ) -> Vec<Source> {
        let (mut spilled, max_tags) = (spilled.into_iter(), self.max_tags as usize);
        let source = |(Group { dictionary, frequencies, runs }, scope)| {
            let spilled = file.clone().zip(spilled.next());
            Source { scope, dictionary, frequencies, runs, spilled, max_tags }
        };
        self.groups.into_iter().zip(scopes).map(source).collect()
    }
}
