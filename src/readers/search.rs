//! Finds the items that fit some words.

use tagsim_core::readers::{self, Query, Vocabulary, Word};
use tagsim_core::{Match, TagId, Typed};

use super::matrix::StoredMatrix;
use super::typed::{Resolved, resolve};
use super::{Reader, VisibleItems};
use crate::compute::Compute;
use crate::pg::{OrRaise, Value};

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
    // A guess at a typing error may add results, but must not hide any.
    let (mut words, excluded) =
        (finder.words(&request.words, Match::Typo), finder.words(&request.excluded, Match::Plural));
    if !request.needs_all_words {
        words.retain(|word| word.tags().next().is_some());
    }
    let excluded = excluded.iter().flat_map(Word::tags).collect();
    let query = Query { words, needs_all_words: request.needs_all_words, excluded, sense: request.sense };
    readers::search(&*finder.items, &mut finder.matrix, &query, n)
}

struct WordFinder<'a, 'items> {
    reader: &'a Reader,
    items: &'a mut VisibleItems<'items>,
    matrix: StoredMatrix<'a>,
    compute: &'a Compute,
}

impl WordFinder<'_, '_> {
    /// A text that is no tag stands for the best of its matches, down to the `loosest`.
    fn words(&mut self, given: &[Given], loosest: Match) -> Vec<Word> {
        let typed: Vec<_> = given.iter().filter_map(|given| given.text.as_deref()).map(Typed::new).collect();
        let mut resolved = typed.iter().zip(resolve(self.reader, &typed, self.compute));
        let word = |given: &Given| {
            let Some((typed, tags)) = given.text.as_ref().and_then(|_| resolved.next()) else {
                let tag = given.tag.as_ref().map(|tag| self.items.id_of(tag));
                return Word {
                    typed: Vec::from_iter(tag),
                    variants: Vec::new(),
                    label: tag.filter(|&tag| self.matrix.holds(tag)),
                };
            };
            let mut word = self.word(typed, &tags);
            let best = tags.iter().filter(|it| it.candidate.found <= loosest).min_by_key(|it| it.candidate.found);
            if let Some(best) = best.filter(|_| word.typed.is_empty()) {
                let meant = [Typed::new(&best.text)];
                let guessed = self.word(&meant[0], &resolve(self.reader, &meant, self.compute)[0]);
                word = Word { typed: Vec::new(), variants: guessed.tags().collect(), label: guessed.label };
            }
            // The tag may be too new to have been counted.
            let own = given.tag.as_ref().map(|tag| self.items.include(tag, None));
            word.typed.extend(own.filter(|own| !word.typed.contains(own)));
            word
        };
        given.iter().map(word).collect()
    }

    fn word(&mut self, typed: &Typed, tags: &[Resolved]) -> Word {
        let word = Word::new(&mut self.matrix, typed, &Vec::from_iter(tags.iter().map(|it| &it.candidate))).or_raise();
        for it in tags.iter().filter(|it| word.tags().any(|tag| tag == it.candidate.tag)) {
            self.items.include(&it.tag, Some(it.candidate.tag));
        }
        word
    }
}
