//! Finds the tags that spell one word, after Vandic, van Dam and Frasincar (2012).
//!
//! Spelling alone proposes the links, in time linear in the tags' length. Only those then need a look at the tags' use.

mod duplicates;
mod spelling;
mod typed;

use std::collections::{BTreeSet, HashMap};

use rayon::prelude::*;

pub use duplicates::{Duplicate, Reason, duplicates};
pub use spelling::{Doubt, Spelling, VariantRules};
pub use typed::{Match, Prefix, Typed};

use crate::{Monitor, Result};

/// A spelling, its keys, and its entry in a table.
const BYTES_PER_LETTER: usize = 48;
const BYTES_PER_TAG: usize = 160;

/// Whether two tags share at most a tenth of the rarer one's items.
pub(crate) fn is_used_instead(shared: u32, items: u32) -> bool {
    shared <= items / 10
}

fn spelling_bytes<'a>(tags: impl Iterator<Item = &'a String>) -> usize {
    tags.map(|tag| BYTES_PER_TAG + BYTES_PER_LETTER * tag.len()).sum()
}

struct Link {
    from: u32,
    to: u32,
    /// `None` if the tags differ only in case, width and word breaks. Their use is then of no account.
    doubt: Option<Doubt>,
}

/// The links among some tags, which are known by their places.
pub struct Variants {
    /// Both ways round, by `from`.
    links: Vec<Link>,
}

impl Variants {
    /// Where tags have the same spelling, the first stands for them all, so give the most used first.
    pub fn new(tags: &[String], rules: &VariantRules, monitor: &dyn Monitor) -> Result<Self> {
        monitor.check(spelling_bytes(tags.iter()))?;
        let spell = |tag: &String| monitor.check(0).map(|()| Spelling::of(tag));
        let spellings: Vec<Spelling> = tags.par_iter().map(spell).collect::<Result<_>>()?;

        let (mut links, mut keys) = (Vec::new(), Vec::new());
        let mut link = |a, b, doubt| {
            links.extend([(a, b), (b, a)].map(|(from, to)| Link { from, to, doubt }));
        };
        let mut firsts = HashMap::with_capacity(tags.len());
        for (place, spelling) in (0..).zip(&spellings) {
            monitor.check(0)?;
            match *firsts.entry(spelling.plain()).or_insert(place) {
                first if first == place => spelling.keys(rules, |key| keys.push((key, place))),
                first => link(first, place, None),
            }
        }
        keys.par_sort_unstable();
        keys.dedup();
        for mut sharing in keys.chunk_by(|a, b| a.0 == b.0) {
            while let [(_, a), rest @ ..] = sharing
                && !rest.is_empty()
            {
                monitor.check(0)?;
                for &(_, b) in rest {
                    let doubt = spellings[*a as usize].doubt(&spellings[b as usize], rules);
                    doubt.into_iter().for_each(|doubt| link(*a, b, Some(doubt)));
                }
                sharing = rest;
            }
        }
        links.par_sort_unstable_by_key(|link| (link.from, link.to));
        links.dedup_by_key(|link| (link.from, link.to));
        Ok(Self { links })
    }

    /// The tag and all that a chain of links joins to it, in order. The first is their label.
    fn family(&self, tag: u32, mut agree: impl FnMut(u32, u32, Doubt) -> bool) -> Vec<u32> {
        let (mut family, mut open) = (BTreeSet::from([tag]), vec![tag]);
        while let Some(from) = open.pop() {
            let links = &self.links[self.links.partition_point(|link| link.from < from)..];
            for &Link { to, doubt, .. } in links.iter().take_while(|link| link.from == from) {
                if !family.contains(&to) && doubt.is_none_or(|doubt| agree(from, to, doubt)) {
                    family.insert(to);
                    open.push(to);
                }
            }
        }
        Vec::from_iter(family)
    }

    /// The families of the first `tags` tags, in the order of their labels.
    ///
    /// `agree` says whether the use of two tags bears out their link.
    pub fn families(&self, tags: usize, mut agree: impl FnMut(u32, u32, Doubt) -> bool) -> Vec<Vec<u32>> {
        let (mut families, mut is_placed) = (Vec::new(), vec![false; tags]);
        for tag in 0..tags {
            if !is_placed[tag] {
                let family = self.family(tag as u32, &mut agree);
                family.iter().for_each(|&member| is_placed[member as usize] = true);
                families.push(family);
            }
        }
        families
    }
}
