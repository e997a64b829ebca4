//! Finds the tests that passed in one run of a suite, and did not run in another.

use std::collections::BTreeSet;

use super::identity::count_by_name;
use crate::run::Run;
use crate::test_results::TestResults;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MissingTests {
    /// The names of the missing tests. Empty if the runner does not list passed tests.
    pub tests: Vec<String>,
    /// The decrease in the number of executed tests.
    pub count_decrease: u32,
}

/// Returns the tests that passed in `before` and are skipped or absent in `current`, if any.
///
/// An absent name counts only if fewer tests ran, so a renamed test is not reported.
pub fn find_missing_tests(before: &Run, current: &Run) -> Option<MissingTests> {
    let mut missing = MissingTests::default();
    for old in &before.runner_results {
        let empty_results = TestResults::new(old.runner);
        let new = current.runner_results.iter().find(|new| new.runner == old.runner);
        // A run that stopped early gives no information about its remaining tests.
        if new.is_none_or(TestResults::is_finished) && !current.has_stopped_early() {
            let found = find_missing_runner_tests(old, new.unwrap_or(&empty_results));
            missing.tests.extend(found.tests);
            missing.count_decrease = missing.count_decrease.saturating_add(found.count_decrease);
        }
    }
    (missing != MissingTests::default()).then_some(missing)
}

fn find_missing_runner_tests(old: &TestResults, new: &TestResults) -> MissingTests {
    // cargo stops at the first failing binary, so compare only the binaries that ran in `old`.
    let summary_count =
        if old.runner.starts_with("cargo") { old.summaries.len() } else { usize::MAX };
    let count_executed =
        |results: &TestResults| results.sum_first_summaries(summary_count).count_executed();
    let count_decrease = count_executed(old).saturating_sub(count_executed(new));
    let lists_all_passes = |results: &TestResults| {
        let passed = results.sum_first_summaries(usize::MAX).passed;
        results.passed.get_count().is_some_and(|name_count| name_count >= passed)
    };
    if !lists_all_passes(old) || !lists_all_passes(new) {
        let count_decrease = if old.errors.is_empty() { count_decrease } else { 0 };
        return MissingTests { tests: Vec::new(), count_decrease };
    }
    let passed_before = count_by_name(old.passed.iter());
    let executed_now = count_by_name(new.passed.iter().chain(new.failed.iter()));
    let skipped: BTreeSet<_> = new.skipped.iter().collect();
    let is_missing = |test: &&str| {
        let expected_count = if old.has_one_result_per_test { passed_before[test] } else { 1 };
        executed_now.get(test).is_none_or(|count| *count < expected_count)
            && !new.failed.iter().any(|failed| failed.ends_with(&format!(" > {test}")))
            && (count_decrease > 0 || skipped.contains(test))
    };
    let tests: BTreeSet<_> = passed_before.keys().copied().filter(is_missing).collect();
    let count_decrease = if tests.is_empty() { 0 } else { count_decrease };
    MissingTests { tests: tests.into_iter().map(str::to_owned).collect(), count_decrease }
}
