//! The tags that one word of a query stands for.

use super::{Matrix, are_one_word};
use crate::{Doubt, Match, Result, Spelling, TagId, Typed, VariantRules};

/// A tag that matches what was typed.
pub struct Candidate {
    pub tag: TagId,
    pub found: Match,
    pub spelling: Spelling,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Word {
    /// The tag as it was typed, but for case, width and word breaks.
    pub typed: Vec<TagId>,
    /// The same word with other accents, in the other number, or with a slip.
    pub variants: Vec<TagId>,
    /// The most used of all those, if it is in the vocabulary.
    pub label: Option<TagId>,
}

impl Word {
    /// The `candidates` come from the most used down. The word has no tags if none of them is the typed one.
    pub fn new(matrix: &mut impl Matrix, typed: &Typed, candidates: &[&Candidate]) -> Result<Self> {
        let spelt = |like: &Spelling| {
            Vec::from_iter(candidates.iter().filter(|it| it.spelling.plain() == like.plain()).map(|it| it.tag))
        };
        let mut word = Self { typed: spelt(&typed.spelling), ..Self::default() };
        let Some(&own) = word.typed.first() else { return Ok(word) };
        for Candidate { tag, found, spelling } in candidates {
            // The most used tag of each spelling speaks for the others.
            let alike = spelt(spelling);
            let doubt = match found {
                _ if *tag != alike[0] || *tag == own => continue,
                // Variants rank below the typed tag, so even a short plural needs no cosine.
                Match::Plural => Some(Doubt::PLURAL),
                _ => typed.spelling.doubt(spelling, &VariantRules::DEFAULT),
            };
            if doubt.map(|doubt| are_one_word(matrix, [own, *tag], doubt)).transpose()? == Some(true) {
                word.variants.extend(alike);
            }
        }
        word.label = candidates.iter().map(|it| it.tag).find(|tag| word.tags().any(|own| own == *tag));
        word.label = word.label.filter(|&tag| matrix.holds(tag));
        Ok(word)
    }

    pub fn tags(&self) -> impl Iterator<Item = TagId> {
        self.typed.iter().chain(&self.variants).copied()
    }
}
