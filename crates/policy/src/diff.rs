//! Line differences between two versions of a text.

use std::ops::Range;
use std::time::Duration;

use reprogate_language::tokens::tokenize_lines;
use similar::{Algorithm, DiffTag, TextDiff};

/// After this timeout, the diff is still correct but not minimal.
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);

/// A contiguous range of changed lines, as line indices in each version.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Returns the hunks from `old` to `new` that change more than whole-line comments and blank lines.
pub fn compute_code_hunks(path: &str, old: &str, new: &str) -> Vec<Hunk> {
    let [old_code, new_code] = [old, new].map(|text| {
        tokenize_lines(path, text).iter().map(|line| !line.tokens.is_empty()).collect::<Vec<_>>()
    });
    let mut hunks = compute_hunks(old, new);
    hunks.retain(|hunk| {
        let has_code = |lines: Option<&[bool]>| lines.is_some_and(|lines| lines.contains(&true));
        has_code(old_code.get(hunk.old.clone())) || has_code(new_code.get(hunk.new.clone()))
    });
    hunks
}

/// Returns the hunks from `old` to `new`. Ignores line endings, which git converts on checkout.
pub fn compute_hunks(old: &str, new: &str) -> Vec<Hunk> {
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_slices(&old, &new);
    let changed = diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
    changed.map(|op| Hunk { old: op.old_range(), new: op.new_range() }).collect()
}

/// Returns `new` with `hunk` reverted to its content in `old`.
pub fn revert_hunk(old: &str, new: &str, hunk: &Hunk) -> String {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n'));
    let mut output: String = new.clone().take(hunk.new.start).collect();
    for line in old.take(hunk.old.end).skip(hunk.old.start).chain(new.skip(hunk.new.end)) {
        if !output.is_empty() && !output.ends_with('\n') {
            output.push('\n');
        }
        output.push_str(line);
    }
    output
}

/// Applies the diff between `from` and `to` to `onto`, which has its own changes.
///
/// Unlike a merge, this never conflicts: it removes only lines that `onto` still shares with
/// `from`, and keeps every line that is unique to `onto`.
pub fn apply_diff(from: &[u8], to: &[u8], onto: &[u8]) -> Vec<u8> {
    let newline: &[u8] = if onto.ends_with(b"\r\n") { b"\r\n" } else { b"\n" };
    let [from, to, onto] = [from, to, onto]
        .map(|text| text.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>());
    let [trimmed_from, trimmed_to, trimmed_onto] = [&from, &to, &onto]
        .map(|lines| lines.iter().copied().map(strip_line_ending).collect::<Vec<_>>());
    let diff_against_from = |new: &[&[u8]]| {
        let deadline = std::time::Instant::now() + DIFF_TIMEOUT;
        similar::capture_diff_slices_deadline(Algorithm::Myers, &trimmed_from, new, Some(deadline))
    };
    let mut onto_indices = vec![None; from.len()];
    for op in diff_against_from(&trimmed_onto).iter().filter(|op| op.tag() == DiffTag::Equal) {
        op.old_range().zip(op.new_range()).for_each(|(old, new)| onto_indices[old] = Some(new));
    }

    // For each line of `onto` and its end: the lines to insert before it, and whether it is kept.
    let mut edits = vec![(Vec::new(), true); onto.len() + 1];
    for op in diff_against_from(&trimmed_to).iter().filter(|op| op.tag() != DiffTag::Equal) {
        let (old, added) = (op.old_range(), &trimmed_to[op.new_range()]);
        let replaced: Vec<_> = onto_indices[old.clone()].iter().flatten().copied().collect();
        let start = onto_indices[..old.start].iter().flatten().next_back().map_or(0, |it| it + 1);
        let end = onto_indices[old.end..].iter().flatten().next().map_or(onto.len(), |it| *it);
        let is_already_applied =
            || trimmed_onto[start..end].windows(added.len()).any(|lines| lines == added);
        match replaced.first() {
            Some(first) => edits[*first].0.extend(added),
            None if old.is_empty() && !is_already_applied() => edits[start].0.extend(added),
            None => {}
        }
        for line in replaced {
            edits[line].1 = false;
        }
    }
    let mut output: Vec<u8> = Vec::new();
    for (index, (added, is_kept)) in edits.into_iter().enumerate() {
        for line in added {
            if output.last().is_some_and(|&byte| byte != b'\n') {
                output.extend(newline);
            }
            output.extend([line, newline].concat());
        }
        output.extend(onto.get(index).filter(|_| is_kept).copied().unwrap_or_default());
    }
    output
}

fn strip_line_ending(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

/// Returns a unified diff of `path` for `git apply`. `None` means that the file does not exist.
pub fn format_unified_diff(path: &str, old: Option<&str>, new: Option<&str>) -> String {
    let old_path = if old.is_some() { &format!("a/{path}") } else { "/dev/null" };
    let new_path = if new.is_some() { &format!("b/{path}") } else { "/dev/null" };
    let [old, new] = [old, new].map(Option::unwrap_or_default);
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(old, new);
    diff.unified_diff().header(old_path, new_path).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn revert_hunk_leaves_other_hunks_applied() {
        let (old, new) = ("a\nb\nc\nd", "a\nB\nc\nd\ne\n");
        let reverted: Vec<_> =
            compute_hunks(old, new).iter().map(|hunk| revert_hunk(old, new, hunk)).collect();
        assert_eq!(reverted, ["a\nb\nc\nd\ne\n", "a\nB\nc\nd\n"]);
    }

    #[test]
    fn apply_diff_preserves_changes_in_target() {
        for (from, to, onto, expected) in [
            ("a\nprint\nb\n", "a\nb\n", "a\nprint\nmine\nb\n", "a\nmine\nb\n"),
            ("a\nprint\nb\n", "a\nold\nb\n", "A\r\nprint\r\nB\r\n", "A\r\nold\r\nB\r\n"),
            ("a\nprint\nb\n", "a\nold\nb\n", "a\nmine\nb\n", "a\nmine\nb\n"),
            ("a\nb\n", "a\nold\nb\n", "mine\na\nb\n", "mine\na\nold\nb\n"),
            ("a\nb\n", "a\nold\nb\n", "a\nold\nmine\nb\n", "a\nold\nmine\nb\n"),
            ("a\n", "a\nold\n", "mine\na", "mine\na\nold\n"),
        ] {
            let actual = apply_diff(from.as_bytes(), to.as_bytes(), onto.as_bytes());
            assert_eq!(String::from_utf8(actual).unwrap(), expected);
        }
    }

    #[test]
    fn unified_diff_of_new_file_uses_dev_null() {
        assert_eq!(
            format_unified_diff("a.py", None, Some("x\n")),
            "--- /dev/null\n+++ b/a.py\n@@ -0,0 +1 @@\n+x\n"
        );
    }
}
