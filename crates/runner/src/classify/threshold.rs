//! Detects a missed coverage threshold, which fails a run whose tests all passed.

use crate::run::{Run, Termination};
use crate::test_results::TestResults;
use crate::text::{contains_any, matches_pattern, starts_with_any};

/// Reports of memory errors and crashes, which also fail a run after its last test.
const RUNTIME_ERRORS: &[&str] = &[
    "Sanitizer: ",
    "WARNING: DATA RACE",
    " are definitely lost in ",
    "== Invalid ",
    "Fatal Python error",
    "Segmentation fault",
    "(core dumped)",
];
/// Prefixes of the lines that a package manager or make prints after a failed command.
const WRAPPER_ERROR_PREFIXES: &[&str] =
    &["error: script ", "npm ", "ELIFECYCLE", "error Command failed", "info Visit ", "make"];

/// Returns true if `run` failed, and missed a coverage threshold.
pub(super) fn is_missed(run: &Run) -> bool {
    matches!(run.termination, Termination::Exited(1..=125))
        && (run.has_threshold_message || is_missed_silently(run))
}

/// Returns true if a missed threshold is the only cause of the failure of `run`.
pub(super) fn is_only_failure_cause(run: &Run) -> bool {
    is_missed(run) && run.has_passed_all_tests() && !contains_any(run.output(), RUNTIME_ERRORS)
}

/// Returns true if `run` passed its tests and ends with a coverage table, as in bun and node-tap.
fn is_missed_silently(run: &Run) -> bool {
    let mut lines = run.output().lines().rev().map(str::trim);
    let last_line =
        lines.find(|line| !line.is_empty() && !starts_with_any(line, WRAPPER_ERROR_PREFIXES));
    let is_last_output = |results: &TestResults| match (results.runner, last_line) {
        ("bun", Some(line)) => matches_pattern(line, "Ran * across "),
        ("TAP", Some(line)) => line.starts_with("# time="),
        _ => false,
    };
    run.runner_results.iter().any(is_last_output)
        && run.has_passed_all_tests()
        && lines.any(|line| line.contains("| % Funcs | % Lines |"))
}
