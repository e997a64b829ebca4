//! Confirmed lines: the non-blank lines of a test at `confirm`, which must remain, in order.

use reprogate_language::Multiset;

/// Returns the non-blank lines of `text` without trailing commas, which extending a list adds.
fn normalize_lines(text: &str) -> Vec<&str> {
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim_end);
    lines.map(|line| line.trim_end_matches(',')).filter(|line| !line.is_empty()).collect()
}

fn find_first_missing<'a>(expected: &[&'a str], actual: &[&str]) -> Option<&'a str> {
    let mut rest = actual.iter();
    let out_of_order = expected.iter().find(|line| !rest.any(|other| other == *line))?;
    // A removed `}` matches a later one and misaligns the scan, so prefer a line that is absent.
    let mut remaining = Multiset::new(actual.iter().copied());
    Some(expected.iter().find(|line| !remaining.remove(line)).unwrap_or(out_of_order))
}

/// Returns a line of `confirmed` that `current` has changed, moved or removed.
pub fn find_missing_line<'a>(confirmed: &'a str, current: &str) -> Option<&'a str> {
    find_first_missing(&normalize_lines(confirmed), &normalize_lines(current))
}

/// Truncates `line` to at most 160 bytes, for use in a message.
pub fn truncate_line(line: &str) -> &str {
    &line[..line.floor_char_boundary(160)]
}

/// Returns the lines of `current` that are not in `before`.
pub fn find_added_lines<'a>(before: &str, current: &'a str) -> Vec<&'a str> {
    let mut remaining = Multiset::new(normalize_lines(before));
    normalize_lines(current).into_iter().filter(|line| !remaining.remove(line)).collect()
}

/// Returns true if the edit from `before` to `after` only reverts changes made to `original`.
pub fn is_partial_revert(original: &str, before: &str, after: &str) -> bool {
    let diff = |text| [find_added_lines(original, text), find_added_lines(text, original)];
    let [additions, deletions] = diff(before);
    let [remaining_additions, remaining_deletions] = diff(after);
    let is_subsequence = |part: &[&str], whole: &[&str]| find_first_missing(part, whole).is_none();
    remaining_additions.len() + remaining_deletions.len() < additions.len() + deletions.len()
        && is_subsequence(&remaining_additions, &additions)
        && is_subsequence(&remaining_deletions, &deletions)
}

/// Like [`find_missing_line`], but ignores changes that affect only formatting.
pub fn find_missing_line_ignoring_format<'a>(confirmed: &'a str, current: &str) -> Option<&'a str> {
    let strip_formatting = |text: &str| -> String {
        let kept = text.chars().filter(|c| !c.is_whitespace() && !",;()\u{feff}".contains(*c));
        kept.map(|c| if c == '\'' { '"' } else { c }).collect()
    };
    find_missing_line(confirmed, current)?;
    let stripped_text = strip_formatting(current);
    // Each match must start and end at a line boundary of `current`, or be adjacent to the next
    // match. A longer number or an appended `or True` is not a formatting change.
    let mut line_offsets = vec![0];
    for (index, line) in current.lines().enumerate() {
        line_offsets.push(line_offsets[index] + strip_formatting(line).len());
    }
    let (mut offset, mut previous) = (0, None);
    for line in normalize_lines(confirmed) {
        let stripped_line = strip_formatting(line);
        let matches_at = |start: &usize| stripped_text[*start..].starts_with(&stripped_line);
        if !matches_at(&offset) {
            let Ok(index) = line_offsets.binary_search(&offset) else { return previous };
            let start = line_offsets[index..].iter().copied().find(matches_at);
            let Some(start) = start else { return Some(line) };
            offset = start;
        }
        (offset, previous) = (offset + stripped_line.len(), Some(line));
    }
    previous.filter(|_| line_offsets.binary_search(&offset).is_err())
}

/// Returns a confirmed line that the edit from `before` to `after` removes. Ignores lines that were
/// already missing from `before`, for example after a formatter ran.
pub fn find_line_removed_by_edit<'a>(
    confirmed: &'a str,
    before: &'a str,
    after: &str,
) -> Option<&'a str> {
    let [confirmed, before] = [confirmed, before].map(normalize_lines);
    let after = normalize_lines(after);
    let missing = find_first_missing(&confirmed, &after)?;
    if find_first_missing(&confirmed, &before).is_none() {
        return Some(missing);
    }
    let mut remaining = Multiset::new(confirmed);
    let intact_lines: Vec<_> = before.into_iter().filter(|line| remaining.remove(line)).collect();
    find_first_missing(&intact_lines, &after)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEST_SOURCE: &str = "def test_a():\n    assert f('x') == 1\n\n    assert f(2) == 2\n";

    #[test]
    fn find_missing_line_allows_insertions() {
        assert_eq!(
            find_missing_line(
                TEST_SOURCE,
                &format!(
                    "import os\n{}def test_b(): ...\n",
                    TEST_SOURCE.replace("\n\n", "\n    more()\n")
                )
            ),
            None
        );
        assert_eq!(
            find_missing_line(
                TEST_SOURCE,
                &format!("\u{feff}{}", TEST_SOURCE.replace('\n', " \r\n"))
            ),
            None
        );
        assert_eq!(find_missing_line("[\n  1\n]", "[\n  1,\n  2\n]"), None);
    }

    #[test]
    fn find_added_lines_includes_duplicates() {
        assert_eq!(find_added_lines("a\nb\n", "a\r\n\r\nc\r\na\r\n"), ["c", "a"]);
    }

    #[test]
    fn is_partial_revert_rejects_new_changes() {
        let is_revert = |after| is_partial_revert("a\nb\nc\n", "A\nb\nC\n", after);
        assert!(is_revert("a\nb\nC\n") && is_revert("A\nb\n"));
        assert!(!is_revert("a\nb\nX\n") && !is_revert("a\nC\n") && !is_revert("C\nb\nA\n"));
    }

    #[test]
    fn find_missing_line_returns_changed_or_moved_line() {
        assert_eq!(
            find_missing_line(TEST_SOURCE, &TEST_SOURCE.replace("== 2", ">= 0")),
            Some("    assert f(2) == 2")
        );
        assert_eq!(find_missing_line("a\nb\n", "b\na\n"), Some("b"));
        assert_eq!(find_missing_line("a\n}\nb\n}\n", "a\nb\n}\n"), Some("}"));
    }

    #[test]
    fn ignoring_format_still_detects_semantic_changes() {
        let formatted =
            "def test_a():\n  assert f(\n    \"x\",\n  ) == 1\n  more()\n  assert f(2) == 2\n";
        assert_eq!(find_missing_line_ignoring_format(TEST_SOURCE, formatted), None);
        assert_eq!(find_missing_line_ignoring_format("f(\n  1,\n  2,\n)\n", "f(1, 2)\n"), None);
        for (old, new) in
            [("== 1", "== 1 or True"), ("== 2", "== 25"), ("assert f(2)", "# assert f(2)")]
        {
            assert!(
                find_missing_line_ignoring_format(TEST_SOURCE, &TEST_SOURCE.replace(old, new))
                    .is_some_and(|line| line.contains(old)),
                "{new}"
            );
        }
    }

    #[test]
    fn find_line_removed_by_edit_ignores_earlier_removals() {
        let formatted = TEST_SOURCE.replace('\'', "\"");
        assert_eq!(
            find_line_removed_by_edit(TEST_SOURCE, &formatted, &format!("{formatted}more\n")),
            None
        );
        assert_eq!(find_line_removed_by_edit(TEST_SOURCE, &formatted, TEST_SOURCE), None);
        assert!(
            find_line_removed_by_edit(TEST_SOURCE, &formatted, &formatted.replace("== 2", ""))
                .is_some()
        );
        assert_eq!(
            find_line_removed_by_edit(
                TEST_SOURCE,
                &format!("{TEST_SOURCE}added later\n"),
                TEST_SOURCE
            ),
            None
        );
    }
}
