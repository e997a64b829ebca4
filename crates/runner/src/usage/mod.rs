//! Detects a test runner or launcher that rejected its command line.
//!
//! A usage error of the project's own program may be the bug, so every rule identifies the tool:
//! by text that only the tool prints, or by the command that was run.

mod invocation;
mod signatures;

use crate::packages::split_text_label;
use crate::run::{Run, Termination};
use crate::test_results::TestResults;
use crate::text::{contains_any, matches_pattern, starts_with_any};
use invocation::{RunnerInvocation, find_invocations};
use signatures::SIGNATURES;

/// The number of non-empty lines searched for a usage error, which precedes any test output.
const HEAD_LINE_COUNT: usize = 7;
const PYTEST_USAGE_ERROR: Termination = Termination::Exited(4);

/// Lowercase phrases that describe an invalid argument.
const REJECTION_PHRASES: &[&str] = &[
    "unknown",
    "unrecognized",
    "unexpected argument",
    "unsupported",
    "invalid",
    "missing",
    "requires",
    "required",
    "not enough",
    "not found",
    "not defined",
    "not exist",
    "not contain",
    "only accepted",
    "no such",
    "could not",
    "cannot",
    "can't",
    "unable to",
    "error reading",
    "failed to",
];

/// Returns the line in which a runner or launcher rejects its command line.
pub(crate) fn find_usage_error(run: &Run) -> Option<&str> {
    let lines: Vec<_> = run.output().lines().filter(|line| !line.trim().is_empty()).collect();
    find_signature_match(&lines).or_else(|| find_rejected_argument(run, &lines)).map(str::trim)
}

/// Returns true if the command, or the script that it echoes, runs pytest.
pub(crate) fn invokes_pytest(run: &Run) -> bool {
    let head: Vec<_> = run.output().lines().take(HEAD_LINE_COUNT).collect();
    find_invocations(&run.argv, &head).iter().any(RunnerInvocation::is_pytest)
}

fn find_signature_match<'a>(lines: &[&'a str]) -> Option<&'a str> {
    // A workspace tool may put a package's label before each line.
    let unlabelled = lines.iter().filter_map(|line| Some(split_text_label(line)?.1));
    let candidates: Vec<_> = lines.iter().copied().chain(unlabelled).map(str::trim).collect();
    let find_line = |patterns: &[&str]| {
        let is_match = |line: &&str| patterns.iter().any(|pattern| matches_pattern(line, pattern));
        candidates.iter().copied().find(is_match)
    };
    let has_marker = |markers: &[&str]| markers.is_empty() || find_line(markers).is_some();
    let mut signatures = SIGNATURES.iter().filter(|(markers, _)| has_marker(markers));
    signatures.find_map(|(_, messages)| find_line(messages))
}

/// Finds an early diagnostic that quotes an argument of a runner which then ran no test.
fn find_rejected_argument<'a>(run: &Run, lines: &[&'a str]) -> Option<&'a str> {
    if !run.runner_results.iter().all(TestResults::has_executed_no_test) {
        return None;
    }
    let head = &lines[..lines.len().min(HEAD_LINE_COUNT)];
    find_invocations(&run.argv, head).iter().find_map(|invocation| {
        let is_certain = invocation.is_pytest() && run.termination == PYTEST_USAGE_ERROR;
        head.iter().copied().find(|line| {
            (is_certain && line.starts_with("ERROR: "))
                || (is_rejection_message(line) && invocation.has_argument_in(line))
        })
    })
}

/// Returns true for an unindented line such as `error: unknown option` or `Invalid value`.
fn is_rejection_message(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    let has_error_prefix = line.split_once(": ").is_some_and(|(prefix, _)| {
        prefix.ends_with("error") && !prefix.starts_with(' ') && prefix.split(' ').count() <= 2
    });
    starts_with_any(&line, REJECTION_PHRASES)
        || (has_error_prefix && contains_any(&line, REJECTION_PHRASES))
}
