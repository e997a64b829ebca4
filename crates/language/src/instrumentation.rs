//! Inserts comments or instrumentation into a file for one mutation check.

use std::collections::BTreeMap;

use crate::syntax::SyntaxNode;
use crate::syntax::comments::find_text_ranges;
use crate::{Function, find_language};

/// Where and how to insert a statement so that it runs first in a function. Offsets are in bytes.
#[derive(Debug, Clone, Default)]
pub(crate) struct InsertionPoint {
    pub offset: usize,
    pub prefix: &'static str,
    pub suffix: String,
    /// Text that the statement needs earlier in the file, such as an import. It is inserted once.
    pub preamble: Option<(usize, &'static str)>,
    /// Text that closes a bracket that `prefix` or `suffix` opens.
    pub closing: Option<(usize, &'static str)>,
}

impl InsertionPoint {
    pub fn new(offset: usize, prefix: &'static str, suffix: &str) -> Self {
        Self { offset, prefix, suffix: suffix.to_owned(), ..Self::default() }
    }

    /// Returns the point after the opening brace of `block`.
    pub fn from_block(block: SyntaxNode) -> Self {
        Self::new(block.start_byte() + 1, "", ";")
    }

    /// Returns the point that wraps `node` as `{prefix}STATEMENT{suffix}EXPRESSION{closing}`.
    pub fn from_expression(node: SyntaxNode, [prefix, suffix, closing]: [&'static str; 3]) -> Self {
        let closing = Some((node.end_byte(), closing));
        Self { closing, ..Self::new(node.start_byte(), prefix, suffix) }
    }
}

/// Returns `text` between two `quote` characters, with backslashes and that character escaped.
pub(crate) fn quote_string(text: &str, quote: char) -> String {
    let escaped = text.replace('\\', "\\\\").replace(quote, &format!("\\{quote}"));
    format!("{quote}{escaped}{quote}")
}

/// The text to insert into a file, keyed by byte offset.
#[derive(Debug, Clone, Default)]
pub struct Insertions(BTreeMap<usize, String>);

impl Insertions {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn apply(&self, text: &str) -> String {
        let (mut output, mut start) = (String::new(), 0);
        for (&offset, inserted) in &self.0 {
            output.extend([&text[start..offset], inserted]);
            start = offset;
        }
        output + &text[start..]
    }

    /// Returns insertions that add each `(line_index, line)` of `comments` to `text` as a comment.
    ///
    /// Skips a position inside a literal. If `text` cannot be parsed, appends the comments instead.
    pub fn from_comments<'a>(
        path: &str,
        text: &str,
        comments: impl IntoIterator<Item = (usize, &'a str)>,
    ) -> Self {
        let mut insertions = Self::default();
        let Some(language) = find_language(path) else { return insertions };
        let text_ranges = find_text_ranges(path, text);
        let line_ends: Vec<_> = text.match_indices('\n').map(|(offset, _)| offset + 1).collect();
        for (line_index, line) in comments {
            // The first line may be a shebang or an opening tag, so it stays first.
            let line_start = line_ends.get(line_index.saturating_sub(1));
            let offset = line_start.filter(|_| text_ranges.is_some()).map_or(text.len(), |it| *it);
            let ranges = text_ranges.as_deref().unwrap_or_default();
            let next_range = ranges.get(ranges.partition_point(|(range, _)| range.end <= offset));
            // A trailing backslash extends a C comment, and `?>` ends a PHP comment.
            let is_safe = !line.ends_with('\\') && !line.contains("?>");
            if is_safe && next_range.is_none_or(|(range, _)| offset <= range.start) {
                let separator = if text[..offset].ends_with('\n') { "" } else { "\n" };
                let line = line.trim_start_matches('\u{feff}');
                let comment = [separator, language.line_comment, " ", line, "\n"];
                insertions.0.entry(offset).or_default().extend(comment);
            }
        }
        insertions
    }

    /// Instruments `function` to create `marker_path` on entry, since runners may capture stdout.
    pub fn insert_entry_marker(&mut self, function: &Function, marker_path: &str) {
        self.insert_at_entry(function, &function.syntax.format_entry_marker(marker_path));
    }

    /// Instruments `function` to crash on entry.
    pub fn insert_crash(&mut self, function: &Function) {
        self.insert_at_entry(function, function.syntax.get_grammar().crash_statement);
    }

    fn insert_at_entry(&mut self, function: &Function, statement: &str) {
        let Some(point) = &function.insertion_point else { return };
        if let Some((offset, preamble)) = point.preamble {
            let inserted = self.0.entry(offset).or_default();
            if !inserted.ends_with(preamble) {
                inserted.push_str(preamble);
            }
        }
        if let Some((offset, closing)) = point.closing {
            self.0.entry(offset).or_default().insert_str(0, closing);
        }
        self.0.entry(point.offset).or_default().extend([point.prefix, statement, &point.suffix]);
    }
}
