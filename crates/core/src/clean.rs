//! Brings a tag to its usual spelling.

use unicode_normalization::UnicodeNormalization;
use unicode_script::{Script, UnicodeScript};

/// The tag trimmed, in lower case and NFC, unless it is empty or breaks a rule of the incremental paper's section 4.1.
///
/// Where the caller's encoding cannot store the result, each letter gets the nearest spelling that it can.
pub fn clean_tag(tag: &str, max_length: usize, latin_only: bool, can_store: impl Fn(&str) -> bool) -> Option<String> {
    let mut clean: String = tag.trim().to_lowercase().nfc().collect();
    if !can_store(&clean) {
        // "İ" lowers to "i" and a combining dot, which the Turkish encodings lack.
        let lower = |letter: char| letter.to_lowercase().next().filter(|lower| can_store(&lower.to_string()));
        clean = tag.trim().chars().map(|letter| lower(letter).unwrap_or(letter)).collect();
    }
    let is_latin = |letter: char| matches!(letter.script(), Script::Latin | Script::Common | Script::Inherited);
    let fits = (1..=max_length).contains(&clean.chars().count());
    (fits && (!latin_only || clean.chars().all(is_latin))).then_some(clean)
}
