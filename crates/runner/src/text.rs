//! Parsing functions for text formats that several runners share.

pub(crate) fn contains_any(text: &str, substrings: &[&str]) -> bool {
    substrings.iter().any(|substring| text.contains(substring))
}

pub(crate) fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

/// Returns the number of leading spaces in `line`, and the remaining text.
pub(crate) fn split_indent(line: &str) -> (usize, &str) {
    let text = line.trim_start_matches(' ');
    (line.len() - text.len(), text)
}

/// Returns the number at the start of `text`, and the remaining text.
pub(crate) fn split_number(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok()?, rest))
}

/// Returns the text of a numbered list item such as `3) text`.
pub(crate) fn strip_item_number(text: &str) -> Option<&str> {
    split_number(text)?.1.strip_prefix(") ")
}

/// Sums the numbers that precede `labels` in a `summary` such as `1 failed, 2 passed`.
pub(crate) fn sum_counts_before(summary: &str, labels: &[&str]) -> u32 {
    let items = summary.split([',', ';', '|', ':']).map(str::trim_start).filter_map(split_number);
    let matching = items.filter(|(_, label)| starts_with_any(label.trim_start(), labels));
    matching.fold(0, |sum, (count, _)| sum.saturating_add(count))
}

/// Sums the numbers that follow `labels` in a `summary` such as `Tests: 3, Failures: 1`.
pub(crate) fn sum_counts_after(summary: &str, labels: &[&str]) -> u32 {
    let items = summary.split([',', '(']).map(str::trim_start);
    let values = items.filter_map(|item| labels.iter().find_map(|label| item.strip_prefix(label)));
    values.filter_map(split_number).fold(0, |sum, (count, _)| sum.saturating_add(count))
}

/// Strips a trailing duration such as ` (12 ms)` from `text`. Returns `None` if it has none.
pub(crate) fn strip_duration(text: &str) -> Option<&str> {
    let (before, last) = text.strip_suffix(')')?.rsplit_once(" (")?;
    is_duration(last).then_some(before)
}

/// Returns `text` without a duration that follows its last `separator`.
pub(crate) fn trim_duration_after<'a>(text: &'a str, separator: &str) -> &'a str {
    let split = text.rsplit_once(separator).filter(|(_, last)| is_duration(last));
    split.map_or(text, |(before, _)| before)
}

/// Splits `text [suffix]` into the text and the suffix.
pub(crate) fn split_bracketed_suffix(text: &str) -> Option<(&str, &str)> {
    text.strip_suffix(']')?.rsplit_once(" [")
}

pub(crate) fn is_duration(text: &str) -> bool {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    unit.len() < text.len() && matches!(unit.trim_start(), "ms" | "s" | "m" | "seconds")
}

/// Returns the source code in a code frame line such as `> 12 | source`.
pub(crate) fn parse_code_frame(line: &str) -> Option<&str> {
    let (_, rest) = split_number(line.trim_start_matches([' ', '>']))?;
    rest.trim_start().strip_prefix('|')
}

/// Returns true if `text` starts with `pattern`, in which `*` matches any run of characters.
pub(crate) fn matches_pattern(text: &str, pattern: &str) -> bool {
    let mut literals = pattern.split('*');
    let Some(rest) = text.strip_prefix(literals.next().unwrap_or_default()) else { return false };
    literals.try_fold(rest, |rest, literal| Some(rest.split_once(literal)?.1)).is_some()
}
