//! The review items about a branch's changes to existing tests and to runner configuration.

use reprogate_language::tokens::tokenize_lines;
use reprogate_policy::confirmed_lines::{find_missing_line, truncate_line};
use reprogate_policy::disabled_tests::{changes_runner_config, find_inserted_skip};
use reprogate_policy::{FileClass, diff, is_runner_config, mixed};

use super::fix_diff::{list_added_lines, read_versions};
use super::item::{ReviewItem, ReviewKind};
use super::weakened_assertions::find_weakened_assertion;
use crate::reason::Result;
use crate::workspace::WorktreeDiff;

/// Returns the tokens of each line that the branch adds to its tests.
pub(super) fn read_added_test_lines(tree: &WorktreeDiff) -> Result<Vec<Vec<String>>> {
    let mut added = Vec::new();
    for path in tree.list_changed_tests()? {
        let [old, new] = read_versions(tree, path)?;
        let (_, numbers) = list_added_lines(tree, path, [&old, &new]);
        let lines = tokenize_lines(path, &new).into_iter().zip(1..);
        let lines = lines.filter(|(_, number)| numbers.contains(number));
        added.extend(lines.map(|(line, _)| line.tokens.into_iter().map(str::to_owned).collect()));
    }
    Ok(added)
}

pub(super) fn review_test_file(
    tree: &WorktreeDiff,
    path: &str,
    failing_tests: &[&str],
) -> Result<Option<ReviewItem>> {
    let (change, is_mixed) = (tree.changes[path], tree.get_class(path) == FileClass::Mixed);
    let [old, new] = read_versions(tree, path)?;
    let hunks = diff::compute_hunks(&old, &new);
    let first_line = hunks.first().map_or(1, |hunk| hunk.new.start + 1);
    let item =
        |line, text: String| ReviewItem::new(ReviewKind::ExistingTestChanged, path, line, text);
    let [old_tests, new_tests] = tree
        .compare_with_base(path, |base, current| [base, current].map(|it| it.tests.to_string()))?;
    let is_manifest = is_mixed && mixed::is_manifest(path);
    if is_runner_config(path) || (is_manifest && changes_runner_config(&old_tests, &new_tests)) {
        let text = "the test runner's configuration changed";
        return Ok(Some(ReviewItem::new(ReviewKind::ConfigurationChanged, path, first_line, text)));
    }
    if is_manifest || change.base.is_none() {
        return Ok(None);
    }
    if is_mixed && mixed::is_build_file(path) {
        let removed = find_missing_line(&old_tests, &new_tests).map(truncate_line);
        let text = removed.map(|line| format!("`{line}` was removed from the build file's tests"));
        return Ok(text.map(|text| item(first_line, text)));
    }
    if change.current.is_none() {
        let was_moved = tree.changes.values().any(|other| other.current == change.base);
        let is_removed = !old_tests.is_empty() && !was_moved;
        return Ok(is_removed.then(|| item(1, "an existing test file was removed".into())));
    }
    let [old_tests, new_tests] =
        [old, new].map(|text| if is_mixed { blank_source_lines(path, &text) } else { text });
    if let Some(weakened) = find_weakened_assertion(path, &old_tests, &new_tests, failing_tests) {
        let previous = truncate_line(&weakened.old_text);
        let text = match weakened.new_text.as_deref().map(truncate_line) {
            Some(current) => format!("an existing test changed from `{previous}` to `{current}`"),
            None => format!("`{previous}` was removed from an existing test"),
        };
        return Ok(Some(item(weakened.line, text)));
    }
    let lines = tokenize_lines(path, &new_tests);
    Ok(hunks.into_iter().find_map(|hunk| {
        let index = hunk.new.start + find_inserted_skip(lines.get(hunk.new)?)?;
        let skip = truncate_line(lines[index].text);
        Some(item(index + 1, format!("an existing test may be disabled by `{skip}`")))
    }))
}

/// Returns the mixed file `text` with its source lines emptied, preserving line numbers.
fn blank_source_lines(path: &str, text: &str) -> String {
    let tests = mixed::find_test_lines(path, text);
    let select_test = |(line, number)| if tests.contains(&number) { line } else { "" };
    text.lines().zip(1..).map(select_test).flat_map(|line| [line, "\n"]).collect()
}
