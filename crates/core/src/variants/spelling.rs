//! What two tags' letters say about whether they are one word.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_script::{Script, UnicodeScript};

/// A plural of a word this long needs no support from its contexts. Shorter ones are often other words: "new", "news".
const SAFE_SINGULAR: usize = 5;
const SHORTEST_SINGULAR: usize = 3;

#[derive(Clone, Copy, Debug)]
pub struct VariantRules {
    /// The least `z (1 - lv) + (1 - z) cos` of two tags that are one edit apart.
    pub min_weight: f64,
    /// `z` is the edited word's length over this, and at most 1.
    pub full_length: u32,
    /// The least `1 - lv`.
    pub min_string_similarity: f64,
    pub plurals: bool,
    /// The least cosine of a short word and its plural.
    pub short_plural_similarity: f64,
}

impl VariantRules {
    pub const DEFAULT: Self = Self {
        min_weight: 0.62,
        full_length: 14,
        min_string_similarity: 0.85,
        plurals: true,
        short_plural_similarity: 0.1,
    };
}

/// What the use of two tags must show before their spellings make them one word.
#[derive(Clone, Copy, Debug)]
pub struct Doubt {
    pub least_cosine: f64,
    /// If both have this many items, their contexts can speak fully against it.
    pub well_used: u32,
    /// The other may be a word that is derived or translated. People put those on one item, while a slip replaces its word.
    pub must_be_used_instead: bool,
}

impl Doubt {
    /// A plural is seldom another word, so it takes more to tell it apart.
    pub(crate) const PLURAL: Self = Self { least_cosine: 0.0, well_used: 100, must_be_used_instead: false };
    const OTHER: Self = Self { least_cosine: 0.0, well_used: 25, must_be_used_instead: false };
}

/// A tag without its case, width and word breaks, and with its accents set apart.
pub struct Spelling {
    /// Tags in different namespaces, such as two tenants', are never variants. It is compared as it is written.
    pub(super) namespace: String,
    pub(super) letters: Vec<char>,
    /// Each accent that was taken off, after the number of letters and digits before it.
    pub(super) accents: Vec<(usize, char)>,
    /// Where each word after the first begins.
    breaks: Vec<usize>,
}

/// The text up to and with the last colon, and the rest.
fn split_namespace(tag: &str) -> (&str, &str) {
    tag.split_at(tag.rfind(':').map_or(0, |colon| colon + 1))
}

pub(super) fn is_word_break(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '-' | '_' | '.' | '\'' | '’' | '·' | '・')
}

/// Returns the letters and the accents. In scripts other than Latin and Greek, a mark makes another letter.
fn without_accents(tag: &str) -> (Vec<char>, Vec<(usize, char)>) {
    let (mut takes_accents, mut place, mut accents) = (false, 0, Vec::new());
    let is_kept = |&letter: &char| {
        let is_mark = is_combining_mark(letter);
        if !is_mark {
            takes_accents = matches!(letter.script(), Script::Latin | Script::Greek);
            place += without_case([letter].into_iter()).filter(|letter| letter.is_alphanumeric()).count();
        } else if takes_accents {
            accents.push((place, letter));
        }
        !(is_mark && takes_accents)
    };
    (without_case(tag.nfkd().filter(is_kept)).nfc().collect(), accents)
}

/// The way through upper case also joins "ß" with "ss", and the two forms of sigma.
fn without_case(letters: impl Iterator<Item = char>) -> impl Iterator<Item = char> {
    letters.flat_map(char::to_uppercase).flat_map(char::to_lowercase)
}

impl Spelling {
    pub fn of(tag: &str) -> Self {
        let (namespace, tag) = split_namespace(tag);
        Self::within(namespace, tag)
    }

    pub(super) fn within(namespace: &str, tag: &str) -> Self {
        let tag = tag.trim();
        let (letters, accents) = if tag.is_ascii() {
            (tag.chars().map(|c| c.to_ascii_lowercase()).collect(), Vec::new())
        } else {
            without_accents(tag)
        };
        let (mut kept, mut breaks) = (Vec::with_capacity(letters.len()), Vec::new());
        let mut runs = letters.chunk_by(|&a, &b| is_word_break(a) == is_word_break(b)).peekable();
        while let Some(run) = runs.next() {
            // ".net" is not "net", and "1.4" is not "14".
            let joins = |(&before, after): (&char, &&[char])| !(before.is_numeric() && after[0].is_numeric());
            if is_word_break(run[0]) && kept.last().zip(runs.peek()).is_some_and(joins) {
                breaks.push(kept.len());
            } else {
                kept.extend(run);
            }
        }
        Self { namespace: namespace.into(), letters: kept, accents, breaks }
    }

    /// What tags share that differ only in case, width and word breaks.
    pub(crate) fn plain(&self) -> (&str, &[char], &[(usize, char)]) {
        (&self.namespace, &self.letters, &self.accents)
    }

    pub(super) fn words(&self) -> Vec<&[char]> {
        let ends = self.breaks.iter().copied().chain([self.letters.len()]);
        std::iter::once(0)
            .chain(self.breaks.iter().copied())
            .zip(ends)
            .map(|(start, end)| &self.letters[start..end])
            .collect()
    }

    /// Whether either is the plural of the other.
    pub(super) fn differs_in_number(&self, other: &Self) -> bool {
        let is_plural = |long: &Self, short: &Self| long.singulars().any(|singular| singular == short.letters);
        self.has_no_digit() && (is_plural(self, other) || is_plural(other, self))
    }

    /// The namespace and the bare first letter, which all of a tag's variants share. They take far less time to find
    /// than the whole spelling.
    pub fn initial(tag: &str) -> (&str, Option<char>) {
        let (namespace, tag) = split_namespace(tag);
        let letter = match tag.trim_start().chars().next() {
            Some(first) if first.is_ascii() => Some(first.to_ascii_lowercase()),
            _ => without_case(tag.trim_start().nfkd()).next(),
        };
        (namespace, letter)
    }

    /// Tags with numbers name models, years and versions, where each letter matters.
    pub(super) fn has_no_digit(&self) -> bool {
        !self.letters.iter().any(|letter| letter.is_numeric())
    }

    /// The words that this could be the plural of.
    fn singulars(&self) -> impl Iterator<Item = Vec<char>> {
        let (plain, longer) = match self.letters.as_slice() {
            [.., 's', 's'] => (None, None),
            [stem @ .., 'i', 'e', 's'] => (self.letters.split_last(), Some([stem, &['y']].concat())),
            [.., 's' | 'x' | 'z' | 'o', 'e', 's'] | [.., 'c' | 's', 'h', 'e', 's'] => {
                (self.letters.split_last(), Some(self.letters[..self.letters.len() - 2].to_vec()))
            }
            [.., 's'] => (self.letters.split_last(), None),
            _ => (None, None),
        };
        plain.map(|(_, stem)| stem.to_vec()).into_iter().chain(longer).filter(|word| word.len() >= SHORTEST_SINGULAR)
    }

    /// Hashes, of which any two variants share one: the word's, its singulars', and its own without each letter in turn.
    pub(super) fn keys(&self, rules: &VariantRules, mut emit: impl FnMut(u64)) {
        const BASE: u64 = 0x9e37_79b9_7f4a_7c15;
        let extend = |hash: u64, &letter: &char| hash.wrapping_mul(BASE).wrapping_add(u64::from(letter) + 1);
        // Many namespaces may hold the same words, and must not all be compared with each other.
        let start = self.namespace.chars().fold(0, |hash, letter| extend(hash, &letter));
        let whole = self.letters.iter().fold(start, extend);
        emit(whole);
        if !self.has_no_digit() {
            return;
        }
        self.singulars().for_each(|singular| emit(singular.iter().fold(start, extend)));
        if string_similarity(self.letters.len()) < rules.min_string_similarity {
            return;
        }
        // Taking a letter out swaps the hash of the prefix through it for that of the prefix before it.
        let mut before = start;
        for (place, letter) in self.letters.iter().enumerate() {
            let (through, shift) = (extend(before, letter), BASE.wrapping_pow((self.letters.len() - 1 - place) as u32));
            emit(whole.wrapping_add(before.wrapping_sub(through).wrapping_mul(shift)));
            before = through;
        }
    }

    /// `None` if two different spellings are no variants under any use.
    pub(crate) fn doubt(&self, other: &Self, rules: &VariantRules) -> Option<Doubt> {
        let (short, long) = if self.letters.len() <= other.letters.len() { (self, other) } else { (other, self) };
        if short.namespace != long.namespace {
            return None;
        }
        if short.letters == long.letters {
            return Some(Doubt::OTHER);
        }
        if !(short.has_no_digit() && long.has_no_digit()) {
            return None;
        }
        if short.differs_in_number(long) {
            let least = if short.letters.len() >= SAFE_SINGULAR { 0.0 } else { rules.short_plural_similarity };
            return rules.plurals.then_some(Doubt { least_cosine: least, ..Doubt::PLURAL });
        }
        let doubt = long.doubt_as_slip(short, rules)?;
        // Of two that are equally long, either may have the shorter word.
        let is_tie = short.letters.len() == long.letters.len();
        let other_way = if is_tie { short.doubt_as_slip(long, rules)? } else { doubt };
        Some(Doubt { least_cosine: doubt.least_cosine.max(other_way.least_cosine), ..doubt })
    }

    /// The same, if one letter is added to the other spelling or replaced, or two are swapped.
    ///
    /// Only the edited word counts, or "river wye" and "river rye" would look alike.
    fn doubt_as_slip(&self, other: &Self, rules: &VariantRules) -> Option<Doubt> {
        let (long, short) = (&self.letters, &other.letters);
        let start = short.iter().zip(long).take_while(|(a, b)| a == b).count();
        let same_end = short[start..].iter().rev().zip(long[start..].iter().rev()).take_while(|(a, b)| a == b).count();
        let (old, new) = (&short[start..short.len() - same_end], &long[start..long.len() - same_end]);
        let (before, after) = self.breaks.split_at(self.breaks.partition_point(|&place| place <= start));
        let word = before.last().copied().unwrap_or(0)..after.first().copied().unwrap_or(long.len());

        let alike = string_similarity(word.len());
        // A Han character is a word in itself.
        let has_han = || long[word.clone()].iter().chain(old).any(|letter| letter.script() == Script::Han);
        let is_letters = old.iter().chain(new).all(|letter| letter.is_alphabetic());
        if start == word.start || alike < rules.min_string_similarity || !is_letters || has_han() {
            return None;
        }
        // A new last letter ("african") or a replaced one ("provability") often makes another word.
        let spelling_counts = match (old, new) {
            ([a, b], [c, d]) if (a, b) == (d, c) => true,
            ([], &[added]) => start + 1 < word.end || (added == long[start - 1] && added != 's'),
            ([_], [_]) => false,
            _ => return None,
        };
        let z = if spelling_counts { (word.len() as f64 / f64::from(rules.full_length)).min(1.0) } else { 0.0 };
        let lacking = rules.min_weight - z * alike;
        let least = if lacking > 0.0 { lacking / (1.0 - z) } else { 0.0 };
        (least <= 1.0).then_some(Doubt { least_cosine: least, must_be_used_instead: !spelling_counts, ..Doubt::OTHER })
    }
}

/// `1 - lv` for one edit.
fn string_similarity(length: usize) -> f64 {
    1.0 - 1.0 / length as f64
}
