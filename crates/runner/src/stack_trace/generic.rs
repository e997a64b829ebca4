//! Decides whether text is too common in test output to identify one error.

use reprogate_language::tokens::is_in_list;

/// Lowercase words that test runners and runtimes print about any failure.
const COMMON_WORDS: &str = "a an actual assert assertion assertionerror assertionfailederror at \
    error errors exception expected fail failed failure false fatal got in is left not ok panic \
    panicked received right test tests the to true warning";

/// Returns true if `text` is one word such as `Timeout`, or has only words in `COMMON_WORDS`.
///
/// One word can be part of any test's name, unlike a compound identifier such as `KeyError`.
pub fn is_generic_text(text: &str) -> bool {
    let is_word_character = |c: char| c.is_alphanumeric() || c == '_';
    let words: Vec<_> =
        text.split(|c| !is_word_character(c)).filter(|word| !word.is_empty()).collect();
    let is_common = |word: &&str| is_in_list(&word.to_ascii_lowercase(), COMMON_WORDS);
    words.iter().all(is_common) || matches!(words[..], [word] if is_single_ascii_word(word))
}

/// Returns true for an ASCII word that is not camel case. A CJK sentence therefore never matches.
fn is_single_ascii_word(word: &str) -> bool {
    let has_inner_capital = word.bytes().skip(1).any(|byte| byte.is_ascii_uppercase());
    let is_camel_case = has_inner_capital && word.bytes().any(|byte| byte.is_ascii_lowercase());
    !is_camel_case && word.bytes().all(|byte| byte.is_ascii_alphanumeric())
}
