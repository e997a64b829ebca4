//! Parses `deno test` output. Steps, including those of `describe` and `it`, count as tests.

use super::suite_stack::SuiteStack;
use super::{Counts, LineSubscription, NonTestError, OutputParser, TestOutcome, TestResults};
use crate::text::{split_indent, split_number};

#[derive(Default)]
pub(super) struct DenoParser {
    suite_stack: SuiteStack,
    /// The file whose tests are being listed.
    file: String,
    /// The counts of the listed results, which include steps, unlike the summary.
    listed_counts: Counts,
    /// The file whose error outside any test is about to be printed.
    uncaught_error_file: Option<String>,
    /// True after the `ERRORS` heading, which follows the last result.
    in_errors: bool,
}

impl OutputParser for DenoParser {
    fn parse_line(&mut self, line: &str, results: &mut TestResults) -> LineSubscription {
        if is_file_heading(line) {
            self.suite_stack = SuiteStack::default();
            line.split_once(" from ").map_or("", |(_, file)| file).clone_into(&mut self.file);
            results.is_recognised = true;
            results.ensure_run_started();
        } else if let Some(totals) = parse_summary(line) {
            let mut counts = Counts::parse(totals, &["passed"], &["failed"], &["ignored"]);
            let listed = std::mem::take(self).listed_counts;
            counts.passed = counts.passed.max(listed.passed);
            counts.failed = counts.failed.max(listed.failed);
            counts.skipped = counts.skipped.max(listed.skipped);
            results.finish_run(Some(counts));
        } else if !results.is_running() {
        } else if line == " ERRORS" {
            self.in_errors = true;
        } else if !self.in_errors {
            self.parse_result(line, results);
        } else if let Some(file) = line.strip_suffix(" (uncaught error)") {
            self.uncaught_error_file = Some(file.to_owned());
        } else if let Some(error) = line.strip_prefix("error: ") {
            match self.uncaught_error_file.take() {
                Some(file) => results.record_error(NonTestError::Build, &file, error),
                None => results.scan_failure_message(error),
            }
        }
        LineSubscription::All.enable_if(results.is_running())
    }
}

impl DenoParser {
    fn parse_result(&mut self, line: &str, results: &mut TestResults) {
        let (indent, text) = split_indent(line);
        if let Some(title) = text.strip_suffix(" ...") {
            self.suite_stack.push_suite(indent, title);
        } else if let Some((title, result)) = text.rsplit_once(" ... ") {
            self.suite_stack.pop_suites(indent);
            let outcome = match result.split(' ').next() {
                Some("ok") => TestOutcome::Passed,
                Some("ignored") => TestOutcome::Skipped,
                Some("FAILED") if !result.contains("(due to ") => TestOutcome::Failed,
                _ => return,
            };
            self.listed_counts.add(outcome, 1);
            let name = self.suite_stack.qualify_name(title, " > ");
            results.record_located_test(outcome, &name, &self.file);
        }
    }
}

/// Returns true for `running 3 tests from ./file.ts`, or a file that threw before declaring tests.
fn is_file_heading(line: &str) -> bool {
    let count_split = line.strip_prefix("running ").and_then(split_number);
    count_split.is_some_and(|(_, rest)| rest.starts_with(" test") && rest.contains(" from "))
        || (line.starts_with("Uncaught error from ") && line.ends_with(" FAILED"))
}

fn parse_summary(line: &str) -> Option<&str> {
    let totals = line.strip_prefix("ok | ").or(line.strip_prefix("FAILED | "))?;
    totals.contains(" passed").then_some(totals)
}
