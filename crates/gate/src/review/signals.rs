//! The review items that need no test run: from the bug's record and the changed files.

use std::collections::BTreeSet;

use reprogate_policy::completion::ResolutionKind;
use reprogate_policy::confirmed_lines::truncate_line;
use reprogate_policy::{FileClass, WORKFLOW_PATH, is_record};
use reprogate_runner::FailureKind;

use super::changed_tests::{read_added_test_lines, review_test_file};
use super::fix_diff::{list_added_lines, read_versions};
use super::item::{ReviewItem, ReviewKind};
use super::patterns::{find_removed_check, find_suspicious_patterns};
use crate::bug::{Bug, Repro};
use crate::reason::Result;
use crate::workspace::WorktreeDiff;

/// Returns the review items derived from `tree` and `bugs`, without those from test runs.
pub(crate) fn collect_review_items(
    tree: &WorktreeDiff,
    bugs: &[Bug],
    failing_tests: &[&str],
) -> Result<Vec<ReviewItem>> {
    let (tests, source) = (tree.list_changed_tests()?, tree.list_changed_source()?);
    let mut items: Vec<_> = bugs.iter().flat_map(|bug| review_bug(bug, &source)).collect();
    let proven: Vec<_> = bugs.iter().filter(|bug| bug.needs_fix()).collect();
    if !proven.is_empty() {
        let hashes = tree.compute_test_hashes()?;
        let recorded = proven.iter().flat_map(|bug| bug.test_hashes.keys());
        for path in hashes.keys().chain(recorded).collect::<BTreeSet<_>>() {
            if !proven.iter().any(|bug| bug.test_hashes.get(path) == hashes.get(path)) {
                let text = "this test changed after the last local proof";
                items.push(ReviewItem::new(ReviewKind::TestNotAsProven, path, 1, text));
            }
        }
    }
    // If no source changed, a changed assertion is the entire change and must be reviewed.
    let failing_tests = if source.is_empty() { &[] } else { failing_tests };
    for path in tests {
        items.extend(review_test_file(tree, path, failing_tests)?);
    }
    let added_tests = read_added_test_lines(tree)?;
    let added_tests: Vec<Vec<_>> =
        added_tests.iter().map(|line| line.iter().map(String::as_str).collect()).collect();
    for path in source {
        items.extend(review_source_file(tree, path, &added_tests)?);
    }
    for (path, change) in &tree.changes {
        let is_protected = tree.get_class(path) == FileClass::Protected
            || path == WORKFLOW_PATH
            || path.starts_with(".github/actions/install-reprogate/");
        if is_protected && (!is_record(path) || change.base.is_some()) {
            let text = "protected reprogate files changed";
            items.push(ReviewItem::new(ReviewKind::ConfigurationChanged, path, 1, text));
        }
    }
    Ok(items)
}

fn review_bug(bug: &Bug, source: &[&str]) -> Vec<ReviewItem> {
    let record_path = bug.get_record_path();
    let item = |kind, text: String| ReviewItem::new(kind, &record_path, 1, text);
    let reasons = bug.amendments.iter().map(|amendment| format!("amended: {}", amendment.reason));
    let mut items: Vec<_> = reasons.map(|text| item(ReviewKind::Amendment, text)).collect();
    if let Some(waiver) = bug.resolution.as_ref().filter(|it| it.kind == ResolutionKind::Waived) {
        items.push(item(ReviewKind::Waiver, format!("waived: {}", waiver.note)));
    }
    let resolution = bug.get_resolution_kind();
    if let Some(kind @ (ResolutionKind::NoRepro | ResolutionKind::External)) = resolution {
        for repro in &bug.repros {
            let (reason, failure) = (kind.get_description(), repro.describe_failure());
            let command = &repro.test.command;
            let text =
                format!("closed ({reason}), although `{command}` had confirmed that {failure}");
            items.push(item(ReviewKind::ClosedAfterFailing, text));
        }
    }
    let warnings = bug.repros.iter().filter_map(describe_non_test_failure);
    items.extend(warnings.filter(|_| bug.needs_fix()).map(|it| item(ReviewKind::WeakEvidence, it)));
    let origin = bug.origin.as_ref().filter(|_| bug.needs_fix() && !source.is_empty());
    if let Some(origin) = origin.filter(|origin| !source.contains(&origin.file.as_str())) {
        let text = "--origin names this line, but the fix does not change this file";
        items.push(ReviewItem::new(ReviewKind::OriginUntouched, &origin.file, origin.line, text));
    }
    items
}

fn review_source_file(
    tree: &WorktreeDiff,
    path: &str,
    added_tests: &[Vec<&str>],
) -> Result<Vec<ReviewItem>> {
    let [old, new] = read_versions(tree, path)?;
    let (added, _) = list_added_lines(tree, path, [&old, &new]);
    let (lines, mut items) = (new.lines().collect::<Vec<_>>(), Vec::new());
    for (line, (kind, action)) in find_suspicious_patterns(path, [&old, &new], &added, added_tests)
    {
        let code = truncate_line(lines[line - 1].trim());
        items.push(ReviewItem::new(kind, path, line, format!("added source {action}: `{code}`")));
    }
    if let Some((line, check)) = find_removed_check(path, &old, &new) {
        let text = format!("the fix deletes a check: `{}`", truncate_line(check));
        items.push(ReviewItem::new(ReviewKind::SwitchesOff, path, line, text));
    }
    Ok(items)
}

/// Returns a message if `repro` fails only by exit code, timeout or build error.
pub(crate) fn describe_non_test_failure(repro: &Repro) -> Option<String> {
    let description = match repro.failure.kind {
        FailureKind::Test | FailureKind::Crash => return None,
        FailureKind::ExitCode => {
            "is evaluated by exit code only: its output matches no supported test runner"
        }
        FailureKind::Hang => "fails with a timeout (--allow hang)",
        FailureKind::BuildError => "fails with a build error (--allow build-error)",
    };
    Some(format!("`{}` {description}", repro.test.command))
}
