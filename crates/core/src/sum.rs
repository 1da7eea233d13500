//! Adds up what several shards have counted, each under tag ids of its own.

use rayon::prelude::*;

use crate::pack::{self, key_pair};
use crate::row::{add_count, changed_row};
use crate::{Change, Counts, Error, Monitor, Result, TagId, add_up};

const STRANGE_TAG: Error = Error::Damaged("a shard's counts hold an unknown or repeated tag");

/// Changes that are being added up.
#[derive(Default)]
pub struct ChangeSum(Change);

impl ChangeSum {
    /// Adds `times` what `pack::encode_change` made. `ids` are ours for the tags that it named.
    pub fn add(&mut self, packed: &[u8], ids: &[TagId], times: i64) -> Result<()> {
        let Change { items, pairs } = pack::decode_change(packed)?;
        for (tag, difference) in items {
            self.0.items.push((*ids.get(tag as usize).ok_or(STRANGE_TAG)?, times * difference));
        }
        for (pair, difference) in pairs {
            self.0.pairs.push((renamed(pair, |tag| ids.get(tag as usize).copied())?, times * difference));
        }
        Ok(())
    }

    pub fn pairs(&self) -> usize {
        self.0.pairs.len()
    }

    pub fn finish(mut self) -> Change {
        self.0.items.par_sort_unstable_by_key(|&(tag, _)| tag);
        self.0.pairs.par_sort_unstable_by_key(|&(pair, _)| pair);
        add_up(&mut self.0.items);
        add_up(&mut self.0.pairs);
        self.0
    }
}

fn renamed((tag, other): (TagId, TagId), id: impl Fn(TagId) -> Option<TagId>) -> Result<(TagId, TagId)> {
    id(tag).zip(id(other)).filter(|(tag, other)| tag != other).ok_or(STRANGE_TAG)
}

impl Counts {
    /// Adds consecutive chunks of a shard's stored counts. `ids` holds our id for each of its own.
    pub fn add_chunks(&mut self, chunks: &[Vec<u8>], ids: &[Option<TagId>], monitor: &dyn Monitor) -> Result<()> {
        // An entry takes at least a byte, and is held twice.
        monitor.check(2 * size_of::<((TagId, TagId), i64)>() * chunks.iter().map(Vec::len).sum::<usize>())?;
        let decode = |chunk: &Vec<u8>| {
            let mut entries = Vec::new();
            pack::decode_counts(chunk, &mut entries)?;
            let rename = |(key, count)| Ok((renamed(key_pair(key), |tag| *ids.get(tag as usize)?)?, i64::from(count)));
            entries.into_iter().map(rename).collect::<Result<Vec<_>>>()
        };
        self.change_rows(&chunks.par_iter().map(decode).collect::<Result<Vec<_>>>()?.concat(), monitor)
    }

    pub fn apply(&mut self, change: &Change, monitor: &dyn Monitor) -> Result<()> {
        for &(tag, difference) in &change.items {
            self.items[tag as usize] = add_count(self.items[tag as usize], difference)?;
        }
        self.change_rows(&change.pairs, monitor)
    }

    /// The pairs of one row must stand together, in any order.
    fn change_rows(&mut self, pairs: &[((TagId, TagId), i64)], monitor: &dyn Monitor) -> Result<()> {
        let change_row = |pairs: &[((TagId, TagId), i64)]| {
            let mut changes: Vec<_> = pairs.iter().map(|&((_, other), difference)| (other, difference)).collect();
            changes.sort_unstable_by_key(|&(other, _)| other);
            let tag = pairs[0].0.0 as usize;
            Ok((tag, changed_row(&self.rows[tag], &changes, monitor)?))
        };
        let rows = pairs.par_chunk_by(|a, b| a.0.0 == b.0.0).map(change_row).collect::<Result<Vec<_>>>()?;
        rows.into_iter().for_each(|(tag, row)| self.rows[tag] = row);
        Ok(())
    }
}
