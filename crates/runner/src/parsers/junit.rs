//! Parses the output of the `JUnit` console launcher, in its Unicode and ASCII themes.

use super::suite_stack::SuiteStack;
use super::{Counts, LineSubscription, NonTestError, OutputParser, TestOutcome, TestResults};
use crate::text::{split_indent, split_number};

const OUTCOME_MARKERS: &[(&str, TestOutcome)] = &[
    (" ✔", TestOutcome::Passed),
    (" [OK]", TestOutcome::Passed),
    (" ✘", TestOutcome::Failed),
    (" [X]", TestOutcome::Failed),
    (" ↷", TestOutcome::Skipped),
    (" [S]", TestOutcome::Skipped),
    (" ■", TestOutcome::Skipped),
    (" [A]", TestOutcome::Skipped),
];

#[derive(Default)]
pub(super) struct JunitParser {
    suite_stack: SuiteStack,
    in_failures: bool,
    failure: Option<FailureReport>,
    counts: Counts,
}

#[derive(Default)]
struct FailureReport {
    test: String,
    class: String,
    method: String,
    error: String,
    /// True if a stack frame is in `class`.
    in_class: bool,
    /// True if a stack frame is in `method`.
    in_method: bool,
}

impl OutputParser for JunitParser {
    fn parse_line(&mut self, line: &str, results: &mut TestResults) -> LineSubscription {
        let (indent, text) = split_indent(line);
        if line.starts_with("Failures (") && line.ends_with("):") {
            self.in_failures = true;
        } else if line.starts_with("Test run finished after ") {
            self.flush_report(results);
            self.in_failures = false;
        } else if self.in_failures && indent == 2 {
            self.flush_report(results);
            self.failure = Some(FailureReport { test: text.into(), ..FailureReport::default() });
        } else if let Some(report) = &mut self.failure {
            report.parse_line(text, results);
        } else if let Some(rest) = line.strip_prefix('[')
            && let Some((count, label)) = split_number(rest.trim_start())
        {
            self.record_count(count, label.trim_matches([' ', ']']), results);
        } else {
            self.parse_tree_line(line, results);
        }
        LineSubscription::All.enable_if(self.in_failures)
    }
}

impl JunitParser {
    fn parse_tree_line(&mut self, line: &str, results: &mut TestResults) {
        let node = line.trim_start_matches(['│', '|', ' ']);
        let branches = ["├─ ", "└─ ", "+-- ", "'-- "];
        let Some(text) = branches.iter().find_map(|s| node.strip_prefix(s)) else { return };
        let find_marker = |&(marker, outcome)| Some((text.find::<&str>(marker)?, outcome));
        let markers = OUTCOME_MARKERS.iter().filter_map(find_marker);
        if let Some((end, outcome)) = markers.min_by_key(|(offset, _)| *offset) {
            let indent = line[..line.len() - node.len()].chars().count();
            self.suite_stack.pop_suites(indent);
            if outcome != TestOutcome::Failed {
                results.record_test(outcome, &self.suite_stack.qualify_name(&text[..end], ":"));
            }
            self.suite_stack.push_suite(indent, &text[..end]);
        }
    }

    fn record_count(&mut self, count: u32, label: &str, results: &mut TestResults) {
        match label {
            "tests skipped" | "tests aborted" => self.counts.add(TestOutcome::Skipped, count),
            "tests successful" => self.counts.add(TestOutcome::Passed, count),
            "tests failed" => {
                self.counts.add(TestOutcome::Failed, count);
                results.finish_run(Some(std::mem::take(&mut self.counts)));
            }
            _ => {}
        }
    }

    fn flush_report(&mut self, results: &mut TestResults) {
        let Some(report) = self.failure.take() else { return };
        // The stack of a `StackOverflowError` is truncated before the test method's frame.
        if report.in_class && !report.in_method && !report.error.contains("StackOverflow") {
            results.record_error(NonTestError::Fixture, &report.test, &report.error);
        } else {
            results.record_located_test(TestOutcome::Failed, &report.test, &report.class);
        }
    }
}

impl FailureReport {
    fn parse_line(&mut self, text: &str, results: &mut TestResults) {
        let get_field = |name| text.split_once(name).and_then(|(_, rest)| rest.split('\'').next());
        if text.starts_with("MethodSource [") || text.starts_with("ClassSource [") {
            get_field("className = '").unwrap_or("").clone_into(&mut self.class);
            get_field("methodName = '").unwrap_or("").clone_into(&mut self.method);
        } else if let Some(error) = text.strip_prefix("=> ") {
            error.clone_into(&mut self.error);
            results.scan_failure_message(error);
        } else if let Some(cause) = text.strip_prefix("Caused by: ") {
            results.scan_failure_message(cause);
        } else if let Some((function, _)) = text.split_once('(') {
            self.in_class |= !self.class.is_empty() && function.contains(&self.class);
            self.in_method |= !self.method.is_empty() && function.contains(&self.method);
        }
    }
}
