//! Lists the individual results of a run, so that two runs can be compared test by test.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::run::{Run, Termination};
use crate::test_names::{TestNames, list_suffixes};
use crate::test_results::TestResults;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TestStatus {
    Failed,
    Passed,
    Skipped,
    /// The test or file had an error outside a test's body, such as a build or fixture error.
    Error,
}

/// One named result of a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TestCase<'a> {
    pub name: &'a str,
    /// The file, target, package or class. Empty if unknown, or if `name` includes it.
    pub location: &'a str,
    pub status: TestStatus,
}

impl Run {
    /// Returns every named result in the output, followed by those in `JUnit` XML reports.
    ///
    /// A test is listed twice if the output and a report give it different names or locations.
    pub fn list_test_cases(&self) -> Vec<TestCase<'_>> {
        let mut cases: Vec<_> = self.runner_results.iter().flat_map(list_runner_cases).collect();
        if let Some(results) = &self.supplementary_results {
            let listed: BTreeSet<_> = cases.iter().map(|case| (case.name, case.location)).collect();
            let reported = list_runner_cases(results).into_iter();
            cases.extend(reported.filter(|case| !listed.contains(&(case.name, case.location))));
        }
        cases
    }

    /// Returns true if the output omits some passes and nothing else, so an unlisted test passed.
    ///
    /// Every runner must have run to completion, and named all of its failed and skipped tests.
    pub fn has_only_unnamed_passes(&self) -> bool {
        let all = || self.runner_results.iter();
        let has_failed_fast = self.has_fail_fast_option() && all().any(TestResults::has_failure);
        matches!(self.termination, Termination::Exited(_))
            && !self.has_stopped_early()
            && !has_failed_fast
            && all().all(lists_every_failure_and_skip)
            && all().any(has_unnamed_pass)
    }
}

fn list_runner_cases(results: &TestResults) -> Vec<TestCase<'_>> {
    let errored: BTreeSet<_> = results.errored.iter().collect();
    let mut unlisted_errors = errored.clone();
    let mut cases = Vec::new();
    for (name, location) in results.failed.iter_with_locations() {
        let error = list_suffixes(name).find(|suffix| errored.contains(suffix));
        if let Some(suffix) = error {
            unlisted_errors.remove(suffix);
        }
        let status = if error.is_some() { TestStatus::Error } else { TestStatus::Failed };
        cases.push(TestCase { name, location, status });
    }
    for (names, status) in
        [(&results.passed, TestStatus::Passed), (&results.skipped, TestStatus::Skipped)]
    {
        let entries = names.iter_with_locations();
        cases.extend(entries.map(|(name, location)| TestCase { name, location, status }));
    }
    let errors = results.errored.iter_with_locations();
    let errors = errors.filter(|(name, _)| unlisted_errors.contains(name));
    cases.extend(errors.map(|(name, location)| TestCase {
        name,
        location,
        status: TestStatus::Error,
    }));
    cases
}

fn lists_every_failure_and_skip(results: &TestResults) -> bool {
    let name_counts =
        [&results.failed, &results.errored, &results.skipped].map(TestNames::get_count);
    let (Some(counts), [Some(failed), Some(errored), Some(skipped)]) =
        (results.sum_counts(), name_counts)
    else {
        return false;
    };
    results.is_finished()
        && !results.has_unnamed_error
        && failed + errored >= counts.failed
        && skipped >= counts.skipped
}

fn has_unnamed_pass(results: &TestResults) -> bool {
    let pass_count = results.sum_counts().map_or(0, |counts| counts.passed);
    results.passed.get_count().is_none_or(|name_count| name_count < pass_count)
}
