//! Brings a tag to its usual spelling.

use unicode_normalization::UnicodeNormalization;
use unicode_script::{Script, UnicodeScript};

/// The tag trimmed, in lower case and NFC, unless it is empty or breaks a rule of the incremental paper's section 4.1.
pub fn clean_tag(tag: &str, max_length: usize, latin_only: bool) -> Option<String> {
    let clean: String = tag.trim().to_lowercase().nfc().collect();
    let is_latin = |letter: char| matches!(letter.script(), Script::Latin | Script::Common | Script::Inherited);
    let fits = (1..=max_length).contains(&clean.chars().count());
    (fits && (!latin_only || clean.chars().all(is_latin))).then_some(clean)
}
