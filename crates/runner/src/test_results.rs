//! The results that one test runner reported. Parsers write them, and classification reads them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::infrastructure_error::is_infrastructure_error;
use crate::test_names::{self, Redact, TestNames};
use crate::text::sum_counts_before;

/// The number of summaries stored separately. Later ones are added to the last.
const MAX_SUMMARY_COUNT: usize = 1000;

/// The number of tests with each outcome. An expected failure counts as skipped.
#[derive(Serialize, Deserialize, Clone, Copy, Default, PartialEq, Eq, Debug)]
#[serde(default)]
pub struct Counts {
    #[serde(skip_serializing_if = "is_default")]
    pub passed: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub failed: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub skipped: u32,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Counts {
    /// Derives `passed` from `total`, for runners that print no pass count.
    pub(crate) fn from_total(total: u32, failed: u32, skipped: u32) -> Self {
        let executed = total.saturating_sub(skipped);
        Self { passed: executed.saturating_sub(failed), failed: failed.min(executed), skipped }
    }

    /// Parses a `summary` such as `1 failed, 2 passed`, given the labels of each outcome.
    pub(crate) fn parse(summary: &str, passed: &[&str], failed: &[&str], skipped: &[&str]) -> Self {
        let sum = |labels| sum_counts_before(summary, labels);
        Self { passed: sum(passed), failed: sum(failed), skipped: sum(skipped) }
    }

    /// Returns the number of tests that passed or failed.
    pub fn count_executed(self) -> u32 {
        self.passed.saturating_add(self.failed)
    }

    pub(crate) fn add(&mut self, outcome: TestOutcome, increment: u32) {
        let count = match outcome {
            TestOutcome::Passed => &mut self.passed,
            TestOutcome::Failed => &mut self.failed,
            TestOutcome::Skipped => &mut self.skipped,
        };
        *count = count.saturating_add(increment);
    }

    fn saturating_add(mut self, other: Self) -> Self {
        self.add(TestOutcome::Passed, other.passed);
        self.add(TestOutcome::Failed, other.failed);
        self.add(TestOutcome::Skipped, other.skipped);
        self
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum TestOutcome {
    Passed,
    Failed,
    Skipped,
}

impl TestOutcome {
    /// Parses `status`, given a runner's words for passed, failed and skipped, in that order.
    pub(crate) fn parse(status: &str, words: [&str; 3]) -> Option<Self> {
        let index = words.iter().position(|word| *word == status)?;
        Some([Self::Passed, Self::Failed, Self::Skipped][index])
    }
}

/// An error other than the failure of a test's own body.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum NonTestError {
    Build,
    Fixture,
    /// The runner treats a file without tests as an error.
    NoTests,
    Crash,
}

#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts, not states")]
pub(crate) struct TestResults {
    pub(crate) runner: &'static str,
    /// True if the output is known to be this runner's. Otherwise the results are discarded.
    pub(crate) is_recognised: bool,
    /// True if the names are assertion messages, which may change when the assertion passes.
    pub(crate) has_assertion_names: bool,
    /// True if each test has one result, so two results with the same name are two tests.
    pub(crate) has_one_result_per_test: bool,
    /// True if the runner stopped at a failure without running the remaining tests.
    pub(crate) stopped_early: bool,
    /// True if a run started and printed no summary.
    pub(crate) is_incomplete: bool,
    pub(crate) passed: TestNames,
    pub(crate) failed: TestNames,
    pub(crate) skipped: TestNames,
    /// The failed subtests, as `TEST LABEL`. `failed` lists the parent test once per subtest.
    pub(crate) failed_subtests: TestNames,
    /// Tests and files affected by a [`NonTestError`].
    pub(crate) errored: TestNames,
    /// The first output line for each kind of non-test error.
    pub(crate) errors: Vec<(NonTestError, String)>,
    /// True if an error has no test or file name, so the lists of failures are incomplete.
    pub(crate) has_unnamed_error: bool,
    /// The first failure message that indicates an infrastructure error.
    pub(crate) infrastructure_error: Option<String>,
    /// The counts of each summary: cargo prints one per binary, go one per package.
    pub(crate) summaries: Vec<Counts>,
    has_uncounted_summary: bool,
    is_running: bool,
}

impl TestResults {
    pub(crate) fn new(runner: &'static str) -> Self {
        Self { runner, ..Self::default() }
    }

    /// Starts a run, which is unfinished until [`Self::finish_run`].
    pub(crate) fn start_run(&mut self) {
        self.is_incomplete |= self.is_running;
        self.is_running = true;
    }

    /// Starts a run at a header line that only this runner prints.
    pub(crate) fn start_recognised_run(&mut self) {
        self.is_recognised = true;
        self.start_run();
    }

    /// Starts a run unless one is unfinished.
    pub(crate) fn ensure_run_started(&mut self) {
        self.is_running = true;
    }

    /// Finishes the run with a summary. `counts` is `None` if the runner printed none.
    pub(crate) fn finish_run(&mut self, counts: Option<Counts>) {
        self.is_recognised = true;
        self.is_running = false;
        self.has_uncounted_summary |= counts.is_none();
        if self.summaries.len() < MAX_SUMMARY_COUNT {
            self.summaries.push(Counts::default());
        }
        self.add_counts(counts.unwrap_or_default());
    }

    /// Adds `counts` to the last summary, for a runner whose summary spans several lines.
    pub(crate) fn add_counts(&mut self, counts: Counts) {
        if let Some(last) = self.summaries.last_mut() {
            *last = last.saturating_add(counts);
        }
    }

    pub(crate) fn record_test(&mut self, outcome: TestOutcome, name: &str) {
        self.record_located_test(outcome, name, "");
    }

    /// Records a result in the file or target `location`, which is empty if unknown.
    pub(crate) fn record_located_test(&mut self, outcome: TestOutcome, name: &str, location: &str) {
        match outcome {
            TestOutcome::Passed => self.passed.push_with_location(name, location),
            TestOutcome::Failed => self.failed.push_with_location(name, location),
            TestOutcome::Skipped => self.skipped.push_with_location(name, location),
        }
    }

    /// Records a failure of `test`, in the subtest `label` unless that is empty.
    pub(crate) fn record_subtest_failure(&mut self, test: &str, label: &str) {
        self.failed.push(test);
        if !label.is_empty() {
            self.failed_subtests.push(&format!("{test} {}", test_names::strip_addresses(label)));
        }
    }

    /// Records an error of `kind` for the test or file `name`, which is empty if unknown.
    ///
    /// A test with such an error does not count as failed, even if the runner lists it as failed.
    pub(crate) fn record_error(&mut self, kind: NonTestError, name: &str, line: &str) {
        self.errored.push(name);
        self.has_unnamed_error |= name.is_empty();
        if self.find_error_line(kind).is_none() {
            self.errors.push((kind, line.trim().to_owned()));
        }
    }

    /// Checks a failure message for an infrastructure error. `line` must not be source or a name.
    pub(crate) fn scan_failure_message(&mut self, line: &str) {
        if self.infrastructure_error.is_none() && is_infrastructure_error(line) {
            self.infrastructure_error = Some(line.trim().to_owned());
        }
    }

    /// Merges `other`, the same runner's results for the package `label`.
    pub(crate) fn merge_package(&mut self, other: &Self, label: &str) {
        self.is_recognised = true;
        self.has_assertion_names |= other.has_assertion_names;
        self.has_one_result_per_test = other.has_one_result_per_test
            && (self.has_one_result_per_test || self.summaries.is_empty());
        self.stopped_early |= other.stopped_early;
        self.is_incomplete |= !other.is_finished();
        self.has_unnamed_error |= other.has_unnamed_error;
        self.has_uncounted_summary |= other.has_uncounted_summary;
        self.passed.merge_package(&other.passed, label);
        self.failed.merge_package(&other.failed, label);
        self.skipped.merge_package(&other.skipped, label);
        self.failed_subtests.merge_package(&other.failed_subtests, label);
        self.errored.merge_package(&other.errored, label);
        self.errors.extend_from_slice(&other.errors);
        self.infrastructure_error =
            self.infrastructure_error.take().or_else(|| other.infrastructure_error.clone());
        self.summaries.extend(&other.summaries);
    }

    pub(crate) fn is_running(&self) -> bool {
        self.is_running
    }

    pub(crate) fn is_finished(&self) -> bool {
        !self.is_running && !self.is_incomplete && !self.summaries.is_empty()
    }

    pub(crate) fn find_error_line(&self, kind: NonTestError) -> Option<&str> {
        let found = self.errors.iter().find(|(other, _)| *other == kind);
        found.map(|(_, line)| line.as_str())
    }

    /// Returns the sum of all summaries, or `None` if there is none or one has no counts.
    pub(crate) fn sum_counts(&self) -> Option<Counts> {
        (!self.has_uncounted_summary && !self.summaries.is_empty())
            .then(|| self.sum_first_summaries(usize::MAX))
    }

    pub(crate) fn sum_first_summaries(&self, summary_count: usize) -> Counts {
        let summaries = self.summaries.iter().take(summary_count);
        summaries.copied().fold(Counts::default(), Counts::saturating_add)
    }

    /// Returns the sorted names of the failed tests, excluding those with a non-test error.
    pub(crate) fn list_failed_tests(&self) -> Vec<String> {
        let errored: BTreeSet<_> = self.errored.iter().collect();
        let is_test_failure =
            |test: &&str| !test_names::list_suffixes(test).any(|name| errored.contains(name));
        let failed: BTreeSet<_> = self.failed.iter().filter(is_test_failure).collect();
        failed.into_iter().map(str::to_owned).collect()
    }

    /// Returns true if the summaries count at least one failure.
    pub(crate) fn has_failure_count(&self) -> bool {
        self.sum_counts().is_some_and(|counts| counts.failed > 0)
    }

    /// Returns true if the summaries count no passed or failed test.
    pub(crate) fn has_executed_no_test(&self) -> bool {
        self.sum_counts().is_some_and(|counts| counts.count_executed() == 0)
    }

    /// Returns true if there is a failed test or a non-test error.
    pub(crate) fn has_failure(&self) -> bool {
        self.has_failed_test() || !self.errors.is_empty()
    }

    pub(crate) fn has_failed_test(&self) -> bool {
        (self.has_failure_count() && self.errors.is_empty()) || !self.list_failed_tests().is_empty()
    }

    pub(crate) fn get_name_lists_mut(&mut self) -> [&mut TestNames; 5] {
        let Self { passed, failed, skipped, failed_subtests, errored, .. } = self;
        [passed, failed, skipped, failed_subtests, errored]
    }

    pub(crate) fn redact(&mut self, redact_text: Redact, redact_name: Redact) {
        for names in self.get_name_lists_mut() {
            names.redact(redact_name);
        }
        let lines = self.errors.iter_mut().map(|(_, line)| line);
        for line in lines.chain(&mut self.infrastructure_error) {
            *line = redact_text(line);
        }
    }
}
