//! Finds the tags that a moderator may want to merge.
//!
//! Tags that are used alike are mostly siblings, such as two colours. So beside spelling variants, a pair needs a sign in
//! its letters, or else must be used almost the same and yet seldom together.

use std::collections::HashMap;

use itertools::Itertools;
use rayon::prelude::*;

use super::Spelling;
use crate::{Model, Monitor, Result, TagId};

/// A tag with so many items gets half of its score. The contexts of rarer ones prove little, and their merges matter little.
const HALF_SURE_ITEMS: f32 = 5.0;
/// Without a like spelling, a tag needs so many items,
const FEWEST_ITEMS: u32 = 10;
/// and this cosine if there is a sign in its letters.
const LEAST_COSINE: f32 = 0.5;
/// Otherwise it needs this one, and to be used instead of the other.
const LEAST_COSINE_BY_USE: f32 = 0.8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    Spelling,
    Plural,
    Typo,
    WordOrder,
    Abbreviation,
    Use,
}

impl Reason {
    pub fn name(self) -> &'static str {
        ["spelling", "plural", "typo", "word order", "abbreviation", "use"][self as usize]
    }

    /// How sure the letters alone make a pair. Its cosine gives a share of the rest.
    fn certainty(self) -> f32 {
        [0.8, 0.5, 0.4, 0.3, 0.0, 0.0][self as usize]
    }
}

/// Tags are known by their places.
#[derive(Debug, PartialEq)]
pub struct Duplicate {
    pub tag: u32,
    pub into: u32,
    pub score: f32,
    pub reason: Reason,
}

/// At most one merge for each tag, best first. `tags` come from the most used down, each with its text, and `families`
/// are those of their spelling variants. The model is scored, with PPMI weights.
pub fn duplicates(
    model: &Model,
    tags: &[(TagId, String)],
    families: &[Vec<u32>],
    monitor: &dyn Monitor,
) -> Result<Vec<Duplicate>> {
    monitor.check(super::spelling_bytes(tags.iter().map(|(_, text)| text)))?;
    let spellings = tags.par_iter().map(|(_, text)| Spelling::of(text)).collect();
    let labels = families.iter().map(|family| (tags[family[0] as usize].0, family[0])).collect();
    let finder = Finder { model, tags, spellings, labels };
    let of_family = |family: &Vec<u32>| {
        monitor.check(0)?;
        let variants = family[1..].iter().map(|&tag| finder.variant(tag, family[0]));
        Ok(Vec::from_iter(variants.chain(finder.best_other(family[0]))))
    };
    let found: Vec<Vec<Duplicate>> = families.par_iter().map(of_family).collect::<Result<_>>()?;
    Ok(found.into_iter().flatten().sorted_by(|a, b| b.score.total_cmp(&a.score).then(a.tag.cmp(&b.tag))).collect())
}

struct Finder<'a> {
    model: &'a Model,
    tags: &'a [(TagId, String)],
    spellings: Vec<Spelling>,
    /// The place of each family's label.
    labels: HashMap<TagId, u32>,
}

impl Finder<'_> {
    fn id(&self, place: u32) -> TagId {
        self.tags[place as usize].0
    }

    fn scored(&self, tag: u32, into: u32, reason: Reason) -> Duplicate {
        let ((cosine, _), items) =
            (self.model.pair(self.id(tag), self.id(into)), self.model.items(self.id(tag)) as f32);
        let score = (reason.certainty() + (1.0 - reason.certainty()) * cosine) * items / (items + HALF_SURE_ITEMS);
        Duplicate { tag, into, score, reason }
    }

    fn variant(&self, tag: u32, label: u32) -> Duplicate {
        let (own, other) = (&self.spellings[tag as usize], &self.spellings[label as usize]);
        let reason = match own.letters == other.letters {
            true => Reason::Spelling,
            false if own.differs_in_number(other) => Reason::Plural,
            false => Reason::Typo,
        };
        self.scored(tag, label, reason)
    }

    /// Of the more used labels in a label's list, the first that may be the same thing.
    fn best_other(&self, tag: u32) -> Option<Duplicate> {
        let items = Some(self.model.items(self.id(tag))).filter(|&items| items >= FEWEST_ITEMS)?;
        let list = self.model.list(self.id(tag)).entries.into_iter().take_while(|entry| entry.score >= LEAST_COSINE);
        list.enumerate().find_map(|(rank, entry)| {
            let into = *self.labels.get(&entry.tag).filter(|&&into| into < tag)?;
            let (own, other) = (&self.spellings[tag as usize], &self.spellings[into as usize]);
            let digits = |it: &Spelling| String::from_iter(it.letters.iter().filter(|letter| letter.is_numeric()));
            if own.namespace != other.namespace || digits(own) != digits(other) {
                return None;
            }
            let is_used_instead = || super::is_used_instead(self.model.pair(self.id(tag), entry.tag).1, items);
            let by_use =
                || (rank == 0 && entry.score >= LEAST_COSINE_BY_USE && is_used_instead()).then_some(Reason::Use);
            Some(self.scored(tag, into, sign_in_letters(own, other, is_used_instead).or_else(by_use)?))
        })
    }
}

fn sign_in_letters(a: &Spelling, b: &Spelling, is_used_instead: impl Fn() -> bool) -> Option<Reason> {
    let (short, long) = if a.letters.len() <= b.letters.len() { (a, b) } else { (b, a) };
    let (words, long_words) = (short.words(), long.words());
    let is_cut_from = |(word, long): (&&[char], &&[char])| {
        let mut letters = long.iter();
        word.first() == long.first() && word.iter().all(|letter| letters.contains(letter))
    };
    let are_initials = long_words.iter().map(|word| word.first()).eq(short.letters.iter().map(Some));
    let is_cut = words.len() == long_words.len() && words.iter().zip(&long_words).all(is_cut_from);
    // The rules of variants have had their say on a plural and on an accent.
    if short.letters.len() < 2 || short.letters == long.letters || short.differs_in_number(long) {
        None
    } else if words.iter().sorted().eq(long_words.iter().sorted()) {
        Some(Reason::WordOrder)
    } else {
        // One word is often found in another that merely goes with it, as "sun" in "sunset".
        (are_initials || (is_cut && (words.len() > 1 || is_used_instead()))).then_some(Reason::Abbreviation)
    }
}
