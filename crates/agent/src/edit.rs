//! Predicts a file's content after an edit tool call, using the client's matching rules.

use std::borrow::Cow;

use crate::hunk::{PatchHunk, apply_hunks};
use crate::json::LazyObject;

/// Edits whose result would exceed this size are not predicted.
const MAX_RESULT_BYTES: usize = 64 << 20;

/// The ordered changes that one edit tool call makes to a file.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct ToolEdit(pub(crate) Vec<EditOperation>);

#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) enum EditOperation {
    Overwrite(String),
    Replacements(Vec<TextReplacement>),
    Hunks(Vec<PatchHunk>),
    Unknown,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) struct TextReplacement {
    pub old: String,
    pub new: String,
    pub replace_all: bool,
    pub match_mode: MatchMode,
}

/// The fallback that a client uses when the file has no exact match for the old text.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum MatchMode {
    Exact,
    /// Treats curly and straight quotes as equal. Also removes the newline after deleted text.
    QuoteInsensitive,
    /// Ignores each line's leading and trailing whitespace, and inserts the new text unchanged.
    Trimmed,
    /// Like `Trimmed`, but reindents the new text to the indentation of the match.
    Reindented,
}

impl ToolEdit {
    /// Returns the file's content after the edit. `current` is `None` if the file does not exist.
    ///
    /// Returns `None` if the result cannot be predicted, or if the client will reject the edit.
    pub fn apply(&self, current: Option<&str>) -> Option<String> {
        let mut text = Cow::from(current.unwrap_or_default());
        for change in &self.0 {
            text = change.apply(&text)?.into();
        }
        Some(text.into_owned())
    }
}

impl EditOperation {
    pub fn new_overwrite(input: &LazyObject, key: &str) -> Self {
        input.get_string(key).map_or(Self::Unknown, Self::Overwrite)
    }

    /// Creates a replacement from `input`. `keys` name the arguments with the old and the new text.
    pub fn new_replacement(
        input: &LazyObject,
        keys: [&str; 2],
        replace_all: bool,
        match_mode: MatchMode,
    ) -> Self {
        match keys.map(|key| input.get_string(key)) {
            [Some(old), Some(new)] => {
                Self::Replacements(vec![TextReplacement { old, new, replace_all, match_mode }])
            }
            _ => Self::Unknown,
        }
    }

    fn apply(&self, current: &str) -> Option<String> {
        // Clients edit with LF, then write the whole file with its most frequent line ending.
        let text = match self {
            Self::Overwrite(content) => return Some(content.clone()),
            Self::Unknown => return None,
            Self::Hunks(hunks) => apply_hunks(hunks, current)?.into(),
            Self::Replacements(replacements) => {
                replacements.iter().try_fold(normalize_newlines(current), |text, replacement| {
                    replacement.apply(&text).map(Cow::from)
                })?
            }
        };
        let uses_crlf = current.matches("\r\n").count() * 2 > current.matches('\n').count();
        Some(if uses_crlf { normalize_newlines(&text).replace('\n', "\r\n") } else { text.into() })
    }
}

impl TextReplacement {
    fn apply(&self, text: &str) -> Option<String> {
        if self.old.is_empty() {
            return text.trim().is_empty().then(|| self.new.clone());
        }
        let old = normalize_newlines(&self.old);
        let matched = match self.match_mode {
            _ if text.contains(&*old) => &old,
            MatchMode::Exact => return None,
            MatchMode::QuoteInsensitive => find_quote_insensitive(text, &old)?,
            MatchMode::Trimmed | MatchMode::Reindented => return self.apply_by_line(text),
        };
        let match_count = text.matches(matched).count();
        if match_count > 1 && !self.replace_all
            || match_count.saturating_mul(self.new.len()) > MAX_RESULT_BYTES
        {
            return None;
        }
        let is_deletion = self.match_mode == MatchMode::QuoteInsensitive && self.new.is_empty();
        if is_deletion && !matched.ends_with('\n') {
            let line = format!("{matched}\n");
            if text.contains(&line) {
                return Some(text.replace(&line, ""));
            }
        }
        let new = if matched == old { &self.new } else { &apply_curly_quotes(&self.new, matched) };
        Some(text.replace(matched, new))
    }

    fn apply_by_line(&self, text: &str) -> Option<String> {
        let old_lines: Vec<_> = self.old.lines().map(str::trim).collect();
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let (mut result, mut rest, mut match_count) = (String::new(), &lines[..], 0);
        while let Some(first) = rest.first() {
            let is_match = |matched: &&[&str]| {
                matched.iter().map(|line| line.trim()).eq(old_lines.iter().copied())
            };
            let Some(matched) = rest.get(..old_lines.len()).filter(is_match) else {
                result += first;
                rest = &rest[1..];
                continue;
            };
            let (old_indent, new_indent) = match self.match_mode {
                MatchMode::Reindented => (get_indentation(&self.new), get_indentation(first)),
                _ => ("", ""),
            };
            for line in self.new.lines() {
                let new_indent = if line.trim().is_empty() { "" } else { new_indent };
                let unindented = line.strip_prefix(old_indent).unwrap_or(line.trim_start());
                result.extend([new_indent, unindented, "\n"]);
                if result.len() > MAX_RESULT_BYTES {
                    return None;
                }
            }
            if !self.new.is_empty() && !matched.last()?.ends_with('\n') {
                result.pop();
            }
            (rest, match_count) = (&rest[matched.len()..], match_count + 1);
        }
        (match_count == 1 || match_count > 1 && self.replace_all).then_some(result)
    }
}

pub(crate) fn get_indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn normalize_newlines(text: &str) -> Cow<'_, str> {
    if text.contains("\r\n") { text.replace("\r\n", "\n").into() } else { text.into() }
}

fn normalize_quote(character: char) -> char {
    match character {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        other => other,
    }
}

/// Returns the first substring of `text` that equals `needle` after normalizing quotes.
fn find_quote_insensitive<'a>(text: &'a str, needle: &str) -> Option<&'a str> {
    let normalized: String = text.chars().map(normalize_quote).collect();
    let needle: String = needle.chars().map(normalize_quote).collect();
    let char_index = normalized[..normalized.find(&needle)?].chars().count();
    let mut offsets = text.char_indices().map(|(offset, _)| offset).chain([text.len()]);
    let start = offsets.nth(char_index)?;
    Some(&text[start..offsets.nth(needle.chars().count() - 1)?])
}

/// Converts straight quotes in `new` to the curly quote types that occur in `replaced`.
fn apply_curly_quotes(new: &str, replaced: &str) -> String {
    let (has_single, has_double) = (replaced.contains(['‘', '’']), replaced.contains(['“', '”']));
    let mut previous = ' ';
    let convert_quote = |character| {
        let is_opening = previous.is_whitespace() || "([{—–".contains(previous);
        previous = character;
        match character {
            '\'' if has_single && is_opening => '‘',
            '\'' if has_single => '’',
            '"' if has_double && is_opening => '“',
            '"' if has_double => '”',
            other => other,
        }
    };
    new.chars().map(convert_quote).collect()
}
