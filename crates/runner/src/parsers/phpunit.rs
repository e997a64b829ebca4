//! Parses `PHPUnit` output, which names failed and skipped tests, and only counts passed tests.

use super::{Counts, LineSubscription, NonTestError, OutputParser, TestOutcome, TestResults};
use crate::text::{contains_any, split_number, strip_item_number, sum_counts_after};

const FIXTURE_ERRORS: &[&str] =
    &["The data provider specified for", "Exception in tearDownAfterClass"];

#[derive(Default)]
pub(super) struct PhpunitParser {
    /// The outcome of the tests in the current list.
    list_outcome: Option<TestOutcome>,
    current_test: String,
}

impl OutputParser for PhpunitParser {
    fn parse_line(&mut self, line: &str, results: &mut TestResults) -> LineSubscription {
        if line.starts_with("PHPUnit ") && line.contains(" by Sebastian Bergmann") {
            results.start_recognised_run();
            self.list_outcome = None;
        } else if !results.is_running() {
        } else if let Some(counts) = parse_summary(line) {
            results.finish_run(Some(counts));
        } else if let Some(rest) =
            line.strip_prefix("There was ").or(line.strip_prefix("There were "))
        {
            let kind = split_number(rest).map(|(_, kind)| kind.trim_end_matches([':', 's']));
            self.list_outcome = match kind {
                Some(" failure" | " error") => Some(TestOutcome::Failed),
                Some(" skipped test" | " incomplete test") => Some(TestOutcome::Skipped),
                _ => None,
            };
        } else if let Some(outcome) = self.list_outcome {
            self.parse_list_line(outcome, line, results);
        }
        LineSubscription::All.enable_if(results.is_running())
    }
}

impl PhpunitParser {
    fn parse_list_line(&mut self, outcome: TestOutcome, line: &str, results: &mut TestResults) {
        if let Some(test) = strip_item_number(line) {
            // A data set's values follow its name, and may contain a memory address or a timestamp.
            test.split(" (").next().unwrap_or(test).clone_into(&mut self.current_test);
            results.record_test(outcome, &self.current_test);
        } else if outcome != TestOutcome::Failed {
        } else if contains_any(line, FIXTURE_ERRORS) {
            results.record_error(NonTestError::Fixture, &self.current_test, line);
        } else {
            results.scan_failure_message(line);
        }
    }
}

fn parse_summary(line: &str) -> Option<Counts> {
    if line == "No tests executed!" {
        Some(Counts::default())
    } else if let Some((passed, _)) = line.strip_prefix("OK (").and_then(split_number) {
        Some(Counts { passed, ..Counts::default() })
    } else if line.starts_with("Tests: ") && line.contains(", Assertions: ") {
        let count = |labels| sum_counts_after(line, labels);
        let (total, failed) = (count(&["Tests: "]), count(&["Failures: ", "Errors: "]));
        Some(Counts::from_total(total, failed, count(&["Skipped: ", "Incomplete: "])))
    } else {
        None
    }
}
