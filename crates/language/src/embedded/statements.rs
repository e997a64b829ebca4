//! Splits text into statements: lines, joined while a bracket or a string is open.

use std::ops::Range;

/// Returns the byte range of each statement in `text`, including its line ending.
pub(crate) fn split_statements(text: &str, comment_prefix: &str) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let mut start = text.len() - text.trim_start_matches('\u{feff}').len();
    let (mut ranges, mut offset, mut depth) = (Vec::new(), start, 0_usize);
    while offset < bytes.len() {
        let rest = &bytes[offset..];
        offset += match rest {
            _ if rest.starts_with(comment_prefix.as_bytes()) => {
                rest.iter().position(|byte| *byte == b'\n').unwrap_or(rest.len())
            }
            [b'\\', b'\r', b'\n', ..] => 3,
            [b'\\', _, ..] => 2,
            [b'"' | b'\'' | b'`', ..] => get_string_length(rest),
            _ => 1,
        };
        match rest[0] {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            b'\n' if depth == 0 => ranges.push(std::mem::replace(&mut start, offset)..offset),
            _ => {}
        }
    }
    ranges.extend((start < text.len()).then_some(start..text.len()));
    ranges
}

/// Returns the length of the string literal that starts `text`, or to the line's end if unclosed.
pub(crate) fn get_string_length(text: &[u8]) -> usize {
    let is_triple_quoted = text.starts_with(b"\"\"\"") || text.starts_with(b"'''");
    let quote = &text[..if is_triple_quoted { 3 } else { 1 }];
    let mut offset = quote.len();
    while offset < text.len() {
        match text[offset] {
            b'\\' => offset += 2,
            b'\n' if !is_triple_quoted && quote != b"`" => return offset,
            _ if text[offset..].starts_with(quote) => return offset + quote.len(),
            _ => offset += 1,
        }
    }
    text.len()
}
