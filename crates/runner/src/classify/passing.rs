//! Decides whether a run is a valid pass of a confirmed repro.
//!
//! Tests are matched by name. Counts are compared only if the output does not name a test.

use super::failing::get_failure_kind;
use super::failure::MAX_TEST_COUNT;
use super::identity::ExpectedResults;
use super::{Failure, FailureKind, InvalidFailure, InvalidPass};
use crate::masked_names::is_masked;

use crate::run::{Run, Termination};
use crate::test_names::is_truncated;
use crate::test_results::{Counts, TestResults};

/// libtest's suffix stays in a test's name, so adding `#[should_panic]` is not accepted as a fix.
const SHOULD_PANIC_SUFFIX: &str = " - should panic";
/// jest and vitest count tests excluded by these options as skipped, so a new test adds a skip.
const NAME_FILTER_OPTIONS: &str = "-t --testNamePattern";

/// The status of one confirmed test in a later run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TestStatus {
    Passed,
    /// A test or assertion with that name passed, but it may be a different one.
    AmbiguousPass,
    Skipped,
    NotRun,
    Unknown,
}

/// Checks that the tests of `confirmed` passed in `run`, or returns why the pass is invalid.
pub fn classify_pass(run: &Run, confirmed: &Failure) -> Result<(), InvalidPass> {
    let is_exit_code_ignored = is_threshold_irrelevant(run, confirmed);
    if run.termination != Termination::Exited(0) && !is_exit_code_ignored {
        return Err(classify_failed_run(run));
    }
    let runner = confirmed.runner.as_deref();
    let same_runner = run.runner_results.iter().find(|results| Some(results.runner) == runner);
    let needs_results = confirmed.kind != FailureKind::ExitCode && run.is_runner_output_missing();
    let results = match (same_runner, run.get_primary_results(), runner) {
        (Some(results), ..) => results,
        (None, None, None) if !needs_results => return Ok(()),
        (None, None, _) => return Err(InvalidPass::Unfinished),
        (None, Some(other), Some(expected)) if confirmed.kind == FailureKind::Test => {
            let (expected, actual) = (expected.to_owned(), other.runner.to_owned());
            return Err(InvalidPass::OtherRunner { expected, actual });
        }
        (None, Some(other), _) => other,
    };
    if !results.is_finished() {
        return Err(InvalidPass::Unfinished);
    }
    if confirmed.kind == FailureKind::ExitCode {
        return Ok(());
    }
    // A wrapper may hide the runner's exit code.
    let is_still_failing = confirmed.tests.iter().any(|test| results.failed.contains(test));
    if results.has_failed_test() && (is_still_failing || confirmed.tests.is_empty()) {
        return Err(InvalidPass::StillFails(run.list_failed_tests()));
    }

    let statuses: Vec<_> =
        confirmed.tests.iter().map(|test| get_test_status(test, confirmed, results)).collect();
    let list_tests = |status| {
        let tests = confirmed.tests.iter().zip(&statuses).filter(|(_, other)| **other == status);
        tests.map(|(test, _)| test.clone()).collect()
    };
    let has_unknown = statuses.contains(&TestStatus::Unknown);
    let is_verified_by_name =
        !statuses.is_empty() && statuses.iter().all(|status| *status == TestStatus::Passed);
    if statuses.contains(&TestStatus::Skipped) {
        Err(InvalidPass::Skipped(list_tests(TestStatus::Skipped)))
    } else if statuses.contains(&TestStatus::NotRun) {
        Err(InvalidPass::NotRun(list_tests(TestStatus::NotRun)))
    } else if is_exit_code_ignored && results.stopped_early && !is_verified_by_name {
        // Another module's coverage threshold may have stopped the run before the confirmed tests.
        Err(InvalidPass::CoverageThreshold)
    } else if results.has_executed_no_test() {
        Err(InvalidPass::SelectedNothing)
    } else if has_unknown && confirmed.counts.is_some() && results.sum_counts().is_none() {
        // The confirmed run printed test counts, so a run without them ended early.
        Err(InvalidPass::Unfinished)
    } else if statuses.is_empty() || statuses.len() >= MAX_TEST_COUNT || has_unknown {
        check_executed_count(results, confirmed)?;
        let is_filtered = matches!(results.runner, "jest" | "vitest")
            && run.has_any_argument(NAME_FILTER_OPTIONS);
        if is_filtered { Ok(()) } else { check_skipped_count(results, confirmed) }
    } else if statuses.contains(&TestStatus::AmbiguousPass) {
        check_executed_count(results, confirmed)
    } else {
        Ok(())
    }
}

/// Returns true if only a coverage threshold failed `run`, and test results can verify the pass.
///
/// In `jest --coverage && eslint`, a missed threshold skips the command that may show the bug.
fn is_threshold_irrelevant(run: &Run, confirmed: &Failure) -> bool {
    confirmed.kind != FailureKind::ExitCode
        && !confirmed.after_tests
        && get_failure_kind(run) == Err(InvalidFailure::CoverageThreshold)
}

fn classify_failed_run(run: &Run) -> InvalidPass {
    match get_failure_kind(run) {
        Err(InvalidFailure::DidNotStart(line)) => InvalidPass::DidNotStart(line),
        Err(InvalidFailure::DidNotBuild(line)) => InvalidPass::DidNotBuild(line),
        Err(InvalidFailure::TimedOut) => InvalidPass::TimedOut,
        Err(InvalidFailure::Interrupted | InvalidFailure::CutShort) => InvalidPass::Unfinished,
        Err(InvalidFailure::SelectedNothing | InvalidFailure::Skipped) => {
            InvalidPass::SelectedNothing
        }
        Err(InvalidFailure::CoverageThreshold) => InvalidPass::CoverageThreshold,
        _ => InvalidPass::StillFails(run.list_failed_tests()),
    }
}

fn get_test_status(test: &str, confirmed: &Failure, results: &TestResults) -> TestStatus {
    let listed = results.passed.get_count().zip(results.sum_counts());
    let lists_every_pass = listed.is_some_and(|(name_count, counts)| name_count >= counts.passed);
    let expected = ExpectedResults::new(test, &confirmed.occurrences);
    let (passed, skipped) =
        (expected.are_all_listed_in(&results.passed), expected.is_any_listed_in(&results.skipped));
    match (passed, skipped) {
        (true, true) => TestStatus::Unknown,
        (true, false) if results.has_assertion_names || is_masked(test) => {
            TestStatus::AmbiguousPass
        }
        (true, false) if results.passed.contains(test) => TestStatus::Passed,
        (true, false) if lists_every_pass => TestStatus::AmbiguousPass,
        (false, true) if lists_every_pass || results.skipped.contains(test) => TestStatus::Skipped,
        _ if results.passed.contains(&(test.to_owned() + SHOULD_PANIC_SUFFIX)) => {
            TestStatus::Skipped
        }
        _ if lists_every_pass && !results.has_assertion_names && !is_truncated(test) => {
            TestStatus::NotRun
        }
        _ => TestStatus::Unknown,
    }
}

fn check_executed_count(results: &TestResults, confirmed: &Failure) -> Result<(), InvalidPass> {
    let counts = [confirmed.counts, results.sum_counts()];
    match counts.map(|counts| counts.map(Counts::count_executed)) {
        [Some(expected), Some(actual)] if actual < expected => {
            Err(InvalidPass::FewerRun { expected, actual })
        }
        _ => Ok(()),
    }
}

fn check_skipped_count(results: &TestResults, confirmed: &Failure) -> Result<(), InvalidPass> {
    let actual =
        results.sum_first_summaries(confirmed.earlier_summary_count.saturating_add(1)).skipped;
    match confirmed.counts {
        Some(expected) if actual > expected.skipped && !confirmed.stopped_early => {
            Err(InvalidPass::MoreSkipped { expected: expected.skipped, actual })
        }
        _ => Ok(()),
    }
}
