//! Detects tests that fail only because their snapshot has not been written yet.
//!
//! Such a test fails for any return value, so it does not reproduce a bug.

use crate::run::Run;
use crate::text::{contains_any, parse_code_frame};

/// The messages that jest, Playwright and bun print for a missing snapshot.
const MISSING_SNAPSHOT_MESSAGES: &[&str] = &[
    "New snapshot was not written",
    "A snapshot doesn't exist at ",
    "Snapshot creation is disabled in CI",
];

/// Returns true if `run` reports at least one missing snapshot per failed test.
pub(crate) fn are_all_failures_missing_snapshots(run: &Run) -> bool {
    let lines = run.group_lines_by_package();
    let missing = (0..lines.len()).filter(|index| is_missing_snapshot_line(&lines, *index));
    missing.count() >= run.list_failed_tests().len().max(1)
}

fn is_missing_snapshot_line(lines: &[&str], index: usize) -> bool {
    let line = lines[index];
    // insta omits the `-old snapshot` header from its diff if no snapshot exists.
    let is_insta_message =
        line == "+new results" && lines[..index].last() != Some(&"-old snapshot");
    let is_syrupy_message =
        line.starts_with("E ") && line.contains("Snapshot '") && line.ends_with("does not exist!");
    is_insta_message
        || is_syrupy_message
        || (contains_any(line, MISSING_SNAPSHOT_MESSAGES) && parse_code_frame(line).is_none())
}
