//! Parses bats output: TAP with a leading plan and one point per test, and the pretty format.

use super::tap::{TapTestPoint, parse_plan};
use super::{Counts, LineSubscription, NonTestError, OutputParser, TestOutcome, TestResults};
use crate::text::{self, contains_any, split_number, starts_with_any, sum_counts_before};

const FIXTURE_NAMES: &[&str] = &["setup_file", "setup_suite", "teardown_file", "teardown_suite"];
const FIXTURE_FRAMES: &[&str] =
    &["from function `setup' in test file", "from function `teardown' in test file"];

#[derive(Default)]
pub(super) struct BatsParser {
    /// The number of planned tests that have no result yet.
    remaining_test_count: u32,
    counts: Counts,
    /// The failed test whose diagnostics follow.
    failed_test: Option<String>,
    /// True if the plan line belongs to the stream of a TAP producer other than bats.
    is_other_producer: bool,
}

impl OutputParser for BatsParser {
    fn parse_line(&mut self, line: &str, results: &mut TestResults) -> LineSubscription {
        if line.starts_with("TAP version ") {
            self.is_other_producer = true;
        } else if let Some(test_count) = parse_plan(line) {
            if !std::mem::take(self).is_other_producer {
                self.remaining_test_count = test_count;
                results.start_run();
                self.finish_if_plan_complete(results);
            }
        } else if let Some(point) = TapTestPoint::parse(line) {
            let is_unplanned = self.remaining_test_count == 0;
            let is_other_format = point.has_dash || point.title.is_empty();
            if is_unplanned || (self.counts == Counts::default() && is_other_format) {
                *self = Self { is_other_producer: is_unplanned, ..Self::default() };
            } else {
                results.is_recognised = true;
                self.record_result(point.outcome, point.title, results);
                self.remaining_test_count -= 1;
                self.finish_if_plan_complete(results);
            }
        } else if let Some(test) = line.strip_prefix(" ✓ ") {
            self.record_result(TestOutcome::Passed, test, results);
        } else if let Some(test) = line.strip_prefix(" ✗ ") {
            self.record_result(TestOutcome::Failed, test, results);
        } else if let Some(rest) = line.strip_prefix(" - ")
            && let Some((test, _)) = rest.rsplit_once(" (skipped")
        {
            self.record_result(TestOutcome::Skipped, test, results);
        } else if is_pretty_summary(line) && self.counts != Counts::default() {
            results.finish_run(Some(std::mem::take(self).counts));
            results.is_incomplete |= sum_counts_before(line, &["not run"]) > 0;
        } else if let Some(test) = &self.failed_test {
            let content = line.trim_start_matches(['#', ' ']);
            if let Some(file) = parse_test_file(content) {
                results.failed.set_last_location(file);
            }
            parse_diagnostic(test, content, results);
        }
        LineSubscription::All.enable_if(self.failed_test.is_some())
    }
}

impl BatsParser {
    fn record_result(&mut self, outcome: TestOutcome, title: &str, results: &mut TestResults) {
        let test = text::trim_duration_after(title, " in ");
        self.counts.add(outcome, 1);
        self.failed_test = (outcome == TestOutcome::Failed).then(|| test.to_owned());
        results.record_test(outcome, test);
        if outcome == TestOutcome::Failed && starts_with_any(test, FIXTURE_NAMES) {
            results.record_error(NonTestError::Fixture, test, test);
        }
    }

    fn finish_if_plan_complete(&mut self, results: &mut TestResults) {
        if self.remaining_test_count == 0 {
            results.finish_run(Some(std::mem::take(&mut self.counts)));
        }
    }
}

fn is_pretty_summary(line: &str) -> bool {
    let after_tests = split_number(line)
        .and_then(|(_, rest)| rest.strip_prefix(" tests, ").or(rest.strip_prefix(" test, ")));
    after_tests.and_then(split_number).is_some_and(|(_, label)| label.starts_with(" failure"))
}

/// Returns the path in `(in test file PATH, line 7)`, which may continue a list of callers.
fn parse_test_file(content: &str) -> Option<&str> {
    Some(content.split_once("in test file ")?.1.rsplit_once(", line ")?.0)
}

fn parse_diagnostic(test: &str, content: &str, results: &mut TestResults) {
    let failed_to_load = test == "bats-gather-tests"
        || (test.starts_with("setup_file")
            && contains_any(content, &["syntax error", "bats_load_safe"]));
    if failed_to_load {
        results.record_error(NonTestError::Build, test, content);
    } else if contains_any(content, FIXTURE_FRAMES) {
        results.record_error(NonTestError::Fixture, test, content);
    } else if !content.starts_with(['`', '(']) {
        results.scan_failure_message(content);
    }
}
