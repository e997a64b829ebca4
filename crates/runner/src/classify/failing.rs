//! Decides whether a run is a reproduction.

use reprogate_shell::is_constant_failure;
use serde::{Deserialize, Serialize};

use super::failure::MAX_TEST_COUNT;
use super::identity::find_occurrences;
use super::{Failure, FailureKind, InvalidFailure, threshold};
use crate::infrastructure_error::find_infrastructure_error;
use crate::run::{Run, Termination};
use crate::test_names::truncate_text;
use crate::test_results::{NonTestError, TestResults};
use crate::usage::find_usage_error;
use crate::{snapshot, startup_error};

/// A shell's exit codes for SIGILL, SIGTRAP, SIGABRT, SIGBUS (Linux and macOS), SIGFPE, SIGKILL, SIGSEGV.
const CRASH_EXIT_CODES: &[i32] = &[132, 133, 134, 135, 138, 136, 137, 139];

/// A kind of failure that is a valid reproduction only if `--allow` names it.
#[derive(Serialize, Deserialize, Clone, Copy, PartialEq, Eq, Debug)]
#[serde(rename_all = "kebab-case")]
pub enum AllowedFailure {
    Hang,
    BuildError,
}

/// Returns the failure that `run` reproduces, or the reason why it is not a valid reproduction.
pub fn classify_failure(
    run: &Run,
    allowed_failures: &[AllowedFailure],
) -> Result<Failure, InvalidFailure> {
    let allows_hang = allowed_failures.contains(&AllowedFailure::Hang);
    let allows_build_error = allowed_failures.contains(&AllowedFailure::BuildError);
    let kind = match get_failure_kind(run) {
        Err(InvalidFailure::TimedOut) if allows_hang => FailureKind::Hang,
        Err(InvalidFailure::DidNotBuild(_)) if allows_build_error => FailureKind::BuildError,
        Err(InvalidFailure::CutShort) if run.expected_text.is_some() => FailureKind::Crash,
        Err(InvalidFailure::DidNotStart(_)) if is_expected_usage_error(run) => {
            FailureKind::ExitCode
        }
        kind => kind?,
    };
    if is_constant_failure(&run.argv) {
        return Err(InvalidFailure::Constant);
    }
    match &run.expected_text {
        Some(expected_text) if !expected_text.is_found => {
            Err(InvalidFailure::OtherReason(expected_text.text.clone()))
        }
        None if let Some(line) = find_infrastructure_error_line(run, kind) => {
            Err(InvalidFailure::Outage(truncate_line(line)))
        }
        None if kind == FailureKind::Test
            && !allows_build_error
            && let Some(line) = &run.undefined_name_error =>
        {
            Err(InvalidFailure::TypoInTest(truncate_line(line)))
        }
        None if kind == FailureKind::Test && snapshot::are_all_failures_missing_snapshots(run) => {
            Err(InvalidFailure::NoSnapshot)
        }
        _ => Ok(build_failure(run, kind)),
    }
}

/// Returns true if the usage error in `run` contains the text given with `--expect`.
fn is_expected_usage_error(run: &Run) -> bool {
    let expected = run.expected_text.as_ref().zip(find_usage_error(run));
    expected.is_some_and(|(expected_text, line)| line.contains(&expected_text.text))
}

/// Classifies `run` without applying the `--allow` and `--expect` options.
pub(super) fn get_failure_kind(run: &Run) -> Result<FailureKind, InvalidFailure> {
    let results = run.get_primary_results();
    let has_crashed = match run.termination {
        Termination::NotStarted(ref reason) => {
            return Err(InvalidFailure::DidNotStart(truncate_line(reason)));
        }
        Termination::TimedOut => return Err(InvalidFailure::TimedOut),
        Termination::Exited(124) if run.has_any_argument("timeout") => {
            return Err(InvalidFailure::TimedOut);
        }
        Termination::Interrupted => return Err(InvalidFailure::Interrupted),
        Termination::Exited(0) => {
            return Err(results.and_then(classify_empty_run).unwrap_or(InvalidFailure::Passed));
        }
        Termination::Exited(code) => CRASH_EXIT_CODES.contains(&code),
        Termination::Signalled(_) => true,
    };
    if results.is_some_and(TestResults::has_failed_test) {
        return Ok(FailureKind::Test);
    }
    if has_crashed {
        return Ok(FailureKind::Crash);
    }
    let find_error = |kind| results.and_then(|results| results.find_error_line(kind));
    if let Some(line) = startup_error::find_build_error(run).or(find_error(NonTestError::Build)) {
        Err(InvalidFailure::DidNotBuild(truncate_line(line)))
    } else if let Some(line) = find_error(NonTestError::Fixture) {
        Err(InvalidFailure::FixtureError(truncate_line(line)))
    } else if find_error(NonTestError::Crash).is_some() {
        Ok(FailureKind::Crash)
    } else if let Some(line) = startup_error::find_startup_error(run) {
        Err(InvalidFailure::DidNotStart(truncate_line(line)))
    } else if find_error(NonTestError::NoTests).is_some()
        || startup_error::has_selected_no_tests(run)
    {
        Err(InvalidFailure::SelectedNothing)
    } else if results.is_some_and(|results| !results.is_finished()) {
        Err(InvalidFailure::CutShort)
    } else if let Some(reason) = results.and_then(classify_empty_run) {
        Err(reason)
    } else if threshold::is_only_failure_cause(run) {
        Err(InvalidFailure::CoverageThreshold)
    } else {
        Ok(FailureKind::ExitCode)
    }
}

fn classify_empty_run(results: &TestResults) -> Option<InvalidFailure> {
    let is_empty = results.has_executed_no_test() && results.is_finished();
    let counts = results.sum_counts().filter(|_| is_empty)?;
    Some(if counts.skipped > 0 { InvalidFailure::Skipped } else { InvalidFailure::SelectedNothing })
}

fn find_infrastructure_error_line(run: &Run, kind: FailureKind) -> Option<&str> {
    let message =
        run.get_primary_results().and_then(|results| results.infrastructure_error.as_deref());
    if kind == FailureKind::Test {
        message
    } else {
        message.or_else(|| find_infrastructure_error(run.output()))
    }
}

fn build_failure(run: &Run, kind: FailureKind) -> Failure {
    let default_failure = Failure::from_kind(kind);
    match (kind, run.get_primary_results()) {
        (FailureKind::Test, Some(results)) => {
            let mut tests = results.list_failed_tests();
            tests.truncate(MAX_TEST_COUNT);
            let occurrences = tests.iter().flat_map(|test| find_occurrences(test, results));
            Failure {
                runner: run.get_runner_name(),
                occurrences: occurrences.collect(),
                tests,
                counts: results.sum_counts(),
                earlier_summary_count: results.summaries.len().saturating_sub(1),
                stopped_early: results.stopped_early
                    || !results.is_finished()
                    || run.has_fail_fast_option(),
                ..default_failure
            }
        }
        (FailureKind::ExitCode, _) => default_failure,
        _ => Failure {
            runner: run.get_runner_name(),
            after_tests: run.has_passed_all_tests() && !run.has_threshold_message,
            ..default_failure
        },
    }
}

/// Truncates `line` to `MAX_QUOTE_BYTES` for use in a message.
fn truncate_line(line: &str) -> String {
    const MAX_QUOTE_BYTES: usize = 240;
    let ellipsis = if line.len() > MAX_QUOTE_BYTES { "…" } else { "" };
    [truncate_text(line, MAX_QUOTE_BYTES), ellipsis].concat()
}
