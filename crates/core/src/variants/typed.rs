//! Compares what a visitor has typed with tags. Most tags are ruled out by their bytes, before they are decoded.

use unicode_script::{Script, UnicodeScript};

use super::Spelling;
use super::spelling::is_word_break;

/// A word with so many letters may have one typing error, or two.
const ONE_SLIP: usize = 4;
const TWO_SLIPS: usize = 10;
/// Nobody types a longer word, and the time for a comparison grows with the square.
const LONGEST_WITH_SLIPS: usize = 64;
/// Two slips, or "y" for "ies", change at most so many members of the set of letters.
const MOST_OTHER_LETTERS: u32 = 4;

/// From the best down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    Exact,
    Spelling,
    Plural,
    Typo,
}

impl Match {
    pub fn name(self) -> &'static str {
        ["exact", "spelling", "plural", "typo"][self as usize]
    }
}

/// Whether a tag in any encoding that extends ASCII may have a spelling that starts with this letter.
#[inline]
fn may_start_with(letter: Option<char>, tag: &[u8]) -> bool {
    tag.first().is_none_or(|first| !first.is_ascii_graphic() || Some(first.to_ascii_lowercase().into()) == letter)
}

/// A bit for each of the letters from a to z.
fn letter_set(text: impl Iterator<Item = char>) -> u32 {
    text.filter(char::is_ascii_alphabetic).fold(0, |set, letter| set | 1 << (letter as u32 % 32))
}

/// A whole tag.
pub struct Typed {
    text: String,
    pub(crate) spelling: Spelling,
    first: Option<char>,
    letter_set: u32,
}

impl Typed {
    pub fn new(text: &str) -> Self {
        let spelling = Spelling::of(text);
        let all = || spelling.namespace.chars().chain(spelling.letters.iter().copied());
        let (first, letter_set) = (all().next().map(|first| first.to_ascii_lowercase()), letter_set(all()));
        Self { text: text.into(), spelling, first, letter_set }
    }

    #[inline]
    pub fn may_match(&self, tag: &[u8]) -> bool {
        let other_letters = || (letter_set(tag.iter().map(|&byte| byte.into())) ^ self.letter_set).count_ones();
        may_start_with(self.first, tag) && (!tag.is_ascii() || other_letters() <= MOST_OTHER_LETTERS)
    }

    pub fn matches(&self, tag: &str) -> Option<(Match, Spelling)> {
        if Spelling::initial(tag) != Spelling::initial(&self.text) {
            return None;
        }
        let other = Spelling::of(tag);
        let found = if tag == self.text {
            Match::Exact
        } else if other.letters == self.spelling.letters {
            Match::Spelling
        } else if other.differs_in_number(&self.spelling) {
            Match::Plural
        } else {
            self.is_slip_of(&other).then_some(Match::Typo)?
        };
        Some((found, other))
    }

    fn is_slip_of(&self, other: &Spelling) -> bool {
        let (own, others) = (&self.spelling.letters, &other.letters);
        let slips = match own.len().max(others.len()) {
            ONE_SLIP..TWO_SLIPS => 1,
            TWO_SLIPS..=LONGEST_WITH_SLIPS => 2,
            _ => return false,
        };
        // Each digit matters, as does each sign in "c++", and a Han character is a word in itself.
        let may_slip = |letter: &char| letter.is_alphabetic() && (letter.is_ascii() || letter.script() != Script::Han);
        own.len().abs_diff(others.len()) <= slips
            && own.iter().chain(others).all(may_slip)
            && strsim::osa_distance(&String::from_iter(own), &String::from_iter(others)) <= slips
    }
}

/// The start of a tag. A namespace counts as its first letters.
pub struct Prefix(Vec<char>);

impl Prefix {
    pub fn new(text: &str) -> Self {
        // After "new-" may come "york", which makes the hyphen a word break.
        let whole_words = Some(text.trim_end_matches(is_word_break)).filter(|rest| !rest.is_empty());
        Self(Spelling::within("", whole_words.unwrap_or(text)).letters)
    }

    #[inline]
    pub fn may_match(&self, tag: &[u8]) -> bool {
        self.0.first().is_none_or(|&first| may_start_with(Some(first), tag))
    }

    pub fn matches(&self, tag: &str) -> bool {
        self.0.is_empty() || Spelling::within("", tag).letters.starts_with(&self.0)
    }
}
