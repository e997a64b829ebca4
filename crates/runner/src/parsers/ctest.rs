//! Parses the output of `CTest`, which runs test programs and reports only their exit status.

use super::{Counts, LineSubscription, NonTestError, OutputParser, TestOutcome, TestResults};
use crate::text::{contains_any, split_number};

#[derive(Default)]
pub(super) struct CtestParser {
    counts: Counts,
    /// True if the next `Not Run` result is due to a failed fixture, not a missing program.
    has_fixture_failed: bool,
    /// True after a failed result, where `--output-on-failure` prints the test's output.
    after_failure: bool,
}

impl OutputParser for CtestParser {
    fn parse_line(&mut self, line: &str, results: &mut TestResults) -> LineSubscription {
        if line.starts_with("Test project /") {
            results.start_recognised_run();
        } else if !results.is_running() {
        } else if let Some((test, status)) = parse_result(line) {
            self.record_result(test, status, results);
        } else if let Some(fixtures) = line.strip_prefix("Failed test dependencies: ") {
            self.has_fixture_failed = true;
            for fixture in fixtures.split(' ') {
                results.record_error(NonTestError::Fixture, fixture, line);
            }
        } else if line.starts_with("No tests were found")
            || split_number(line).is_some_and(|(_, rest)| rest.starts_with("% tests passed"))
        {
            results.finish_run(Some(std::mem::take(self).counts));
        } else if line.trim_start().starts_with("Start ") {
            self.after_failure = false;
        } else if self.after_failure {
            results.scan_failure_message(line);
        }
        LineSubscription::Exclusive.enable_if(results.is_running())
    }
}

impl CtestParser {
    fn record_result(&mut self, test: &str, status: &str, results: &mut TestResults) {
        let outcome = if status.starts_with("Passed") {
            TestOutcome::Passed
        } else if contains_any(status, &["(Disabled)", "***Skipped"]) {
            TestOutcome::Skipped
        } else {
            TestOutcome::Failed
        };
        if outcome == TestOutcome::Failed && status.starts_with("***Not Run") {
            let is_fixture = std::mem::take(&mut self.has_fixture_failed);
            let kind = if is_fixture { NonTestError::Fixture } else { NonTestError::Build };
            results.record_error(kind, test, &format!("ctest could not run {test}"));
        }
        self.after_failure = outcome == TestOutcome::Failed;
        self.counts.add(outcome, 1);
        results.record_test(outcome, test);
    }
}

/// Parses `1/3 Test #1: name .....   Passed    0.01 sec` into the name and the status.
fn parse_result(line: &str) -> Option<(&str, &str)> {
    let (_, rest) = split_number(split_number(line.trim_start())?.1.strip_prefix('/')?)?;
    let (_, rest) = rest.strip_prefix(" Test ")?.split_once(": ")?;
    let (test, status) = rest.split_once(" ..")?;
    Some((test, status.trim_start_matches(['.', ' '])))
}
