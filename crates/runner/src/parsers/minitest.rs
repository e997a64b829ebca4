//! Parses minitest output, standalone and under Rails.

use super::{Counts, LineSubscription, NonTestError, OutputParser, TestOutcome, TestResults};
use crate::fixture_frames::is_ruby_fixture_frame;
use crate::text::{self, split_indent, split_number, starts_with_any, strip_item_number};

#[derive(Default)]
pub(super) struct MinitestParser {
    /// The outcome of the test that the next line names.
    pending_outcome: Option<TestOutcome>,
    /// The failed test whose message follows, and that message's first line.
    failure: Option<(String, Option<String>)>,
}

impl OutputParser for MinitestParser {
    fn parse_line(&mut self, line: &str, results: &mut TestResults) -> LineSubscription {
        let (indent, content) = split_indent(line);
        if matches!(line, "# Running:" | "# Running tests:") {
            results.start_recognised_run();
        } else if is_summary(line) {
            let count = |labels| text::sum_counts_before(line, labels);
            let (total, failed) = (count(&["runs", "tests"]), count(&["failures", "errors"]));
            results.finish_run(Some(Counts::from_total(total, failed, count(&["skips"]))));
            *self = Self::default();
        } else if !results.is_running() {
        } else if let Some(outcome) = self.pending_outcome.take() {
            let test = content.trim_end_matches(':');
            let test = text::split_bracketed_suffix(test).map_or(test, |(test, _)| test);
            results.record_test(outcome, test);
            self.failure = (outcome == TestOutcome::Failed).then(|| (test.to_owned(), None));
        } else {
            match strip_item_number(content).unwrap_or(content) {
                "Failure:" | "Error:" => self.pending_outcome = Some(TestOutcome::Failed),
                "Skipped:" => self.pending_outcome = Some(TestOutcome::Skipped),
                "" => self.failure = None,
                _ => self.parse_detail_line(indent, content, results),
            }
        }
        LineSubscription::All.enable_if(results.is_running())
    }
}

impl MinitestParser {
    fn parse_detail_line(&mut self, indent: usize, content: &str, results: &mut TestResults) {
        if let Some((test, message)) = &mut self.failure {
            let message = message.get_or_insert_with(|| content.to_owned());
            if indent == 0 {
                results.scan_failure_message(content);
            } else if is_ruby_fixture_frame(content) {
                results.record_error(NonTestError::Fixture, test, message);
            }
        } else if let Some((test, _)) =
            content.strip_suffix(" s = .").and_then(|line| line.rsplit_once(" = "))
        {
            results.record_test(TestOutcome::Passed, test);
        }
    }
}

fn is_summary(line: &str) -> bool {
    split_number(line).is_some_and(|(_, rest)| starts_with_any(rest, &[" runs, ", " tests, "]))
        && line.contains(" assertions, ")
        && line.ends_with(" skips")
}
