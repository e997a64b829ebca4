//! Infers from a branch's name, a commit's message or a prompt whether the work is a bug fix.

pub(crate) mod branch;
mod commit_message;
mod prompts;

pub use commit_message::{CommitIntent, classify_commit};
pub use prompts::is_bug_report;

/// Returns the maximal runs of characters in `text` that satisfy `is_word_char`.
pub(crate) fn split_words(text: &str, is_word_char: fn(char) -> bool) -> Vec<&str> {
    text.split(|c| !is_word_char(c)).filter(|word| !word.is_empty()).collect()
}
