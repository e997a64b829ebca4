//! Separates comments and literals from code.

use std::ops::Range;

use super::SyntaxTree;
use crate::registry::find_line_comment;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TextKind {
    Comment,
    Literal,
}

/// Sorted byte ranges that do not overlap.
pub(crate) type TextRanges = Vec<(Range<usize>, TextKind)>;

/// Returns the literals and comments in `text`, or `None` if it cannot be parsed.
pub(crate) fn find_text_ranges(path: &str, text: &str) -> Option<TextRanges> {
    let tree = SyntaxTree::parse(path, text)?;
    let (literals, mut ranges) = (tree.syntax.get_grammar().literals, Vec::new());
    tree.walk(|node| {
        let literal = node.has_kind(literals).then_some(TextKind::Literal);
        let kind = literal.or(node.is_comment().then_some(TextKind::Comment));
        ranges.extend(kind.map(|kind| (node.byte_range(), kind)));
        kind.is_none()
    });
    Some(ranges)
}

/// Returns the whole-line comments of a file with no syntax tree. An unknown extension has none.
pub(crate) fn find_line_comments(path: &str, text: &str) -> TextRanges {
    let Some(prefix) = find_line_comment(path) else { return Vec::new() };
    crate::iter_lines(text, 0..text.len())
        .filter(|(_, line)| line.trim_start().starts_with(prefix) && !line.starts_with("#!"))
        .map(|(range, _)| (range, TextKind::Comment))
        .collect()
}
