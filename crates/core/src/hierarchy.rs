//! Which tags lie inside which others: most items with `kitten` also have `cat`.

use std::cmp::Reverse;

use crate::{Association, Monitor, Result, TagId};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    pub tag: TagId,
    pub broader: TagId,
    /// The share of the tag's items that have the broader one too.
    pub probability: f32,
}

pub struct Hierarchy {
    /// `n` for each tag, or 0 for one that takes no part.
    items: Vec<u32>,
    min_probability: f64,
    /// For each tag, those that are broader, with the number of items that they share.
    broader: Vec<Vec<(TagId, u32)>>,
}

impl Hierarchy {
    pub const BYTES_PER_TAG: usize = 40;

    pub fn new(items: Vec<u32>, min_probability: f64) -> Self {
        Self { broader: vec![Vec::new(); items.len()], items, min_probability }
    }

    /// Takes one entry of the matrix of counts.
    #[inline]
    pub fn offer(&mut self, tag: TagId, other: TagId, shared: u32) {
        let [own, others] = [tag, other].map(|tag| self.items.get(tag as usize).copied().unwrap_or(0));
        if 0 < own && own < others && f64::from(shared) / f64::from(own) >= self.min_probability {
            self.broader[tag as usize].push((other, shared));
        }
    }

    /// The links for which no chain of other links leads from the tag to the broader one.
    pub fn links(self, monitor: &dyn Monitor) -> Result<Vec<Link>> {
        let Self { items, mut broader, .. } = self;
        // A link leads to a tag with more items. So in this order, the links above a tag are already thinned out.
        let mut tags = Vec::from_iter(0..items.len() as TagId);
        tags.sort_unstable_by_key(|&tag| Reverse(items[tag as usize]));
        let (mut links, mut reached_from, mut open) = (Vec::new(), vec![TagId::MAX; items.len()], Vec::new());
        for tag in tags {
            monitor.check(0)?;
            let mut own = std::mem::take(&mut broader[tag as usize]);
            own.sort_unstable_by_key(|&(other, _)| items[other as usize]);
            own.retain(|&(other, _)| {
                let is_direct = reached_from[other as usize] != tag;
                open.push(other);
                while let Some(above) = open.pop() {
                    if std::mem::replace(&mut reached_from[above as usize], tag) != tag {
                        open.extend(broader[above as usize].iter().map(|&(next, _)| next));
                    }
                }
                is_direct
            });
            links.extend(own.iter().map(|&(broader, shared)| {
                let probability = Association::Probability.score(shared, items[tag as usize], items[broader as usize]);
                Link { tag, broader, probability }
            }));
            broader[tag as usize] = own;
        }
        Ok(links)
    }
}
