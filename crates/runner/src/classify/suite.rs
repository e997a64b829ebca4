//! Converts a suite run into a list of failures that can be compared with another run's.

use serde::{Deserialize, Serialize};

use super::failing::get_failure_kind;
use super::identity::list_failure_identities;
use super::{FailureKind, InvalidFailure, threshold};
use crate::run::{Run, Termination};
use crate::test_results::TestResults;

/// The entry that a missed threshold adds to a suite's failures.
const COVERAGE_THRESHOLD_ENTRY: &str = "the coverage threshold";

#[derive(Serialize, Deserialize, Clone, Debug, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum SuiteResult {
    Passed,
    /// The suite finished with these failures. Each is unique, so two runs compare as sets.
    Failed(Vec<String>),
    /// The suite failed without a complete list of failed tests.
    Errored(SuiteError),
}

/// The reason why a suite run produced no list of failures.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SuiteError {
    /// The tests produced no result, for example after a build error or a timeout.
    NoResult(InvalidFailure),
    /// The command exited with status 0 before the runner printed its summary.
    Unfinished,
    Crashed,
    /// The suite failed, but stopped early or did not name every failed test.
    UnnamedFailures,
}

/// Classifies `run` as a suite result. A run that selects no tests passes.
pub fn classify_suite(run: &Run) -> SuiteResult {
    let mut failures = list_failure_identities(&run.runner_results);
    let is_missed = threshold::is_missed(run) && !run.runner_results.is_empty();
    // If no test failed, the run may have another cause of failure, such as a sanitizer report.
    if is_missed && (!failures.is_empty() || threshold::is_only_failure_cause(run)) {
        failures.push(COVERAGE_THRESHOLD_ENTRY.to_owned());
    }
    let is_complete =
        run.runner_results.iter().all(lists_every_failure) && !run.is_runner_output_missing();
    // pytest runs no test at all once one file fails to load, so that file hides every other failure.
    let has_run_no_tests = run.runner_results.iter().all(|results| {
        !results.has_failed_test() && results.sum_counts().is_some_and(|counts| counts.passed == 0)
    });
    let has_exited = matches!(run.termination, Termination::Exited(_));
    if is_complete && has_exited && !has_run_no_tests && !failures.is_empty() {
        return SuiteResult::Failed(failures);
    }
    let error = match get_failure_kind(run) {
        Err(InvalidFailure::SelectedNothing) => return SuiteResult::Passed,
        Err(InvalidFailure::Passed | InvalidFailure::Skipped) if is_complete => {
            return SuiteResult::Passed;
        }
        Err(InvalidFailure::Passed | InvalidFailure::Skipped) => SuiteError::Unfinished,
        Err(reason) => SuiteError::NoResult(reason),
        Ok(FailureKind::Crash) => SuiteError::Crashed,
        Ok(_) => SuiteError::UnnamedFailures,
    };
    SuiteResult::Errored(error)
}

fn lists_every_failure(results: &TestResults) -> bool {
    let name_counts = results.failed.get_count().zip(results.errored.get_count());
    // The summary's failure count may include enclosing suites, so require only one name.
    let has_names = name_counts
        .is_some_and(|(failed, errored)| failed + errored > 0 || !results.has_failure_count());
    let has_all_subtests = results.failed_subtests.get_count().is_some();
    results.is_finished() && !results.has_unnamed_error && has_all_subtests && has_names
}
