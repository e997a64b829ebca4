//! Parses `bun test` output, in which an error precedes the name of the failed test.

use reprogate_language::JAVASCRIPT;

use super::js_hooks::HookFailureDetector;
use super::{Counts, LineSubscription, NonTestError, OutputParser, TestOutcome, TestResults};
use crate::text::{self, is_duration, parse_code_frame, split_number, sum_counts_before};

/// Result line prefixes. Bun prints the words by default, and the symbols when colour is forced.
const OUTCOME_MARKERS: &[(&str, TestOutcome)] = &[
    ("(pass) ", TestOutcome::Passed),
    ("(fail) ", TestOutcome::Failed),
    ("(skip) ", TestOutcome::Skipped),
    ("(todo) ", TestOutcome::Skipped),
    ("✓ ", TestOutcome::Passed),
    ("✗ ", TestOutcome::Failed),
    ("» ", TestOutcome::Skipped),
    ("✎ ", TestOutcome::Skipped),
];

const SUMMARY_HEADINGS: &[&str] = &[" tests failed:", " tests skipped:", " tests todo:"];

#[derive(Default)]
pub(super) struct BunParser {
    file: String,
    counts: Counts,
    /// The first error since the last result.
    error: Option<String>,
    /// True if a hook threw `error`.
    in_hook: bool,
    hook_detector: HookFailureDetector,
    /// True if the next error belongs to no test.
    is_unhandled_error: bool,
    /// True in the summary lists, which repeat skipped and failed tests without their files.
    in_summary: bool,
}

impl OutputParser for BunParser {
    fn parse_line(&mut self, line: &str, results: &mut TestResults) -> LineSubscription {
        if line.starts_with("bun test v") {
            *self = Self::default();
            results.start_recognised_run();
        } else if results.is_running() {
            self.parse_run_line(line, results);
        }
        LineSubscription::All.enable_if(results.is_running())
    }
}

impl BunParser {
    fn parse_run_line(&mut self, line: &str, results: &mut TestResults) {
        let strip_marker =
            |(marker, outcome): &(&str, TestOutcome)| Some((line.strip_prefix(marker)?, *outcome));
        if let Some((test, outcome)) = OUTCOME_MARKERS.iter().find_map(strip_marker) {
            if !self.in_summary {
                let split =
                    text::split_bracketed_suffix(test).filter(|(_, last)| is_duration(last));
                self.record_result(split.map_or(test, |(test, _)| test), outcome, results);
            }
        } else if split_number(line).is_some_and(|(_, rest)| SUMMARY_HEADINGS.contains(&rest)) {
            self.in_summary = true;
        } else if line.starts_with("Ran ") && line.contains(" across ") {
            results.finish_run(Some(self.counts));
        } else if line.starts_with("Bailed out after ") {
            results.stopped_early = true;
            results.finish_run(None);
        } else if is_empty_selection(line) {
            results.record_error(NonTestError::NoTests, "", line);
            results.finish_run(Some(Counts::default()));
        } else if line == "# Unhandled error between tests" {
            self.is_unhandled_error = true;
        } else if parse_code_frame(line).is_some() {
            self.hook_detector.detect_hook_failure(line);
        } else if line.trim_start() == "^" {
            self.in_hook = self.hook_detector.detect_hook_failure("| ^");
        } else if is_error_line(line) {
            if std::mem::take(&mut self.is_unhandled_error) {
                results.record_error(NonTestError::Build, &self.file, line);
            } else {
                self.error.get_or_insert_with(|| line.to_owned());
            }
        } else if let Some(file) = parse_file_heading(line) {
            file.clone_into(&mut self.file);
        } else if line.split_whitespace().count() == 2 {
            let update_count =
                |count: &mut u32, label| *count = (*count).max(sum_counts_before(line, &[label]));
            update_count(&mut self.counts.passed, "pass");
            update_count(&mut self.counts.failed, "fail");
            self.counts.add(TestOutcome::Skipped, sum_counts_before(line, &["skip", "todo"]));
        }
    }

    fn record_result(&mut self, test: &str, outcome: TestOutcome, results: &mut TestResults) {
        let error = self.error.take();
        let in_hook = std::mem::take(&mut self.in_hook);
        results.record_located_test(outcome, test, &self.file);
        // A failed `beforeAll` or `afterAll` is listed as a test with no name.
        if outcome == TestOutcome::Failed && (in_hook || test.ends_with("(unnamed)")) {
            results.record_error(NonTestError::Fixture, test, error.as_deref().unwrap_or(test));
        } else if let Some(error) = error.filter(|_| outcome == TestOutcome::Failed) {
            results.scan_failure_message(&error);
        }
    }
}

/// Returns the path in `PATH:`, which bun prints as `::group::PATH:` on GitHub Actions.
fn parse_file_heading(line: &str) -> Option<&str> {
    let file = line.trim_start_matches("::group::").strip_suffix(':')?;
    JAVASCRIPT.matches_path(file).then_some(file)
}

fn is_error_line(line: &str) -> bool {
    line.split_once(": ").is_some_and(|(kind, _)| kind == "error" || kind.ends_with("Error"))
}

fn is_empty_selection(line: &str) -> bool {
    let prefixes = ["The following filters did not match", "No tests found", "error: 0 test files"];
    text::starts_with_any(line, &prefixes)
        || (line.starts_with("error: regex ") && line.contains(" matched 0 tests"))
}
