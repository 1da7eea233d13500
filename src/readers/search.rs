//! Finds the items that fit some words.

use tagsim_core::readers::{self, Counted, Query, Vocabulary, Word};
use tagsim_core::{Match, TagId, Typed};

use super::matrix::StoredMatrix;
use super::typed::{Resolved, resolve};
use super::{Reader, VisibleItems};
use crate::compute::Compute;
use crate::pg::{OrRaise, Value};

/// A tag outside the vocabulary may be a typing error for one that is on this many times as many items.
const ITEMS_PER_SLIP: u32 = 20;

/// One word as the caller gave it.
pub struct Given {
    /// The very tag, if there can be one.
    pub tag: Option<Value>,
    /// What to find other tags by. Without it, the word stands for that tag alone.
    pub text: Option<String>,
}

pub struct Request {
    pub words: Vec<Given>,
    pub excluded: Vec<Given>,
    pub needs_all_words: bool,
    /// It must be in the vocabulary.
    pub sense: Option<TagId>,
}

pub fn search(reader: &Reader, items: &mut VisibleItems, request: &Request, n: usize) -> Vec<(Value, f32)> {
    let compute = Compute::new();
    let mut finder = WordFinder { reader, items, matrix: StoredMatrix::new(reader, &compute), compute: &compute };
    // A typing error may add results, but must not hide any.
    let (mut words, excluded) =
        (finder.words(&request.words, Match::Typo), finder.words(&request.excluded, Match::Plural));
    if !request.needs_all_words {
        words.retain(|word| word.tags().next().is_some());
    }
    let is_asked_for = |tag: &&TagId| words.iter().any(|word| word.typed.contains(tag));
    let excluded =
        excluded.iter().flat_map(|word| word.typed.iter().chain(word.variants.iter().filter(|tag| !is_asked_for(tag))));
    let excluded = excluded.copied().collect();
    let counted = if finder.items.has_users() { Counted::Users } else { Counted::Items };
    let query = Query { counted, words, needs_all_words: request.needs_all_words, excluded, sense: request.sense };
    readers::search(&*finder.items, &mut finder.matrix, &query, n)
}

struct WordFinder<'a, 'items> {
    reader: &'a Reader,
    items: &'a mut VisibleItems<'items>,
    matrix: StoredMatrix<'a>,
    compute: &'a Compute,
}

impl WordFinder<'_, '_> {
    /// Only tags down to the `loosest` match count.
    fn words(&mut self, given: &[Given], loosest: Match) -> Vec<Word> {
        let typed: Vec<_> = given.iter().filter_map(|given| given.text.as_deref()).map(Typed::new).collect();
        let mut resolved = typed.iter().zip(self.resolve(&typed, loosest));
        let word = |given: &Given| {
            let found = given.text.as_ref().and_then(|_| resolved.next());
            // Only under some types and with names can an equal tag have a text that `resolve` misses.
            let is_resolved =
                found.is_some() && self.reader.tag_type().needs_no_backend() && self.reader.names().is_none();
            let mut word = found.map(|(typed, tags)| self.word_or_guess(typed, &tags, loosest)).unwrap_or_default();
            let own = given
                .tag
                .as_ref()
                .map(|tag| if is_resolved { self.items.include(tag, None) } else { self.items.id_of(tag) });
            word.typed.extend(own.filter(|own| !word.typed.contains(own)));
            word.label = word.label.or(own.filter(|&own| self.matrix.holds(own)));
            word
        };
        given.iter().map(word).collect()
    }

    fn resolve(&self, typed: &[Typed], loosest: Match) -> Vec<Vec<Resolved>> {
        let mut resolved = resolve(self.reader, typed, self.compute);
        resolved.iter_mut().for_each(|tags| tags.retain(|it| it.candidate.found <= loosest));
        resolved
    }

    /// A word without a tag in the vocabulary also stands for the best of its other matches.
    fn word_or_guess(&mut self, typed: &Typed, tags: &[Resolved], loosest: Match) -> Word {
        let mut word = self.word(typed, tags);
        let (own, others): (Vec<_>, Vec<_>) =
            tags.iter().partition(|it| word.tags().any(|tag| tag == it.candidate.tag));
        let least_items = own.first().map_or(0, |it| it.items.saturating_mul(ITEMS_PER_SLIP));
        let best = others.iter().filter(|it| it.items >= least_items).min_by_key(|it| it.candidate.found);
        if let Some(best) = best.filter(|_| word.label.is_none()) {
            let meant = [Typed::new(&best.text)];
            let guessed = self.word(&meant[0], &self.resolve(&meant, loosest)[0]);
            word.variants.extend(guessed.tags().filter(|&tag| own.iter().all(|it| it.candidate.tag != tag)));
            word.label = guessed.label;
        }
        word
    }

    fn word(&mut self, typed: &Typed, tags: &[Resolved]) -> Word {
        let word = Word::new(&mut self.matrix, typed, &Vec::from_iter(tags.iter().map(|it| &it.candidate))).or_raise();
        for it in tags.iter().filter(|it| word.tags().any(|tag| tag == it.candidate.tag)) {
            self.items.include(&it.tag, Some(it.candidate.tag));
        }
        word
    }
}
