//! Parses vitest output. Failures go to stderr and totals to stdout, so either may come first.

use super::js_hooks::HookFailureDetector;
use super::{Counts, LineSubscription, NonTestError, OutputParser, TestOutcome, TestResults};
use crate::text::{contains_any, split_number, starts_with_any, trim_duration_after};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum OutputSection {
    #[default]
    Progress,
    Suites,
    Tests,
    Unhandled,
}

#[derive(Default)]
pub(super) struct VitestParser {
    section: OutputSection,
    /// The test or file whose error follows.
    failure_name: String,
    message: Option<String>,
    hook_detector: HookFailureDetector,
    after_file_totals: bool,
}

impl OutputParser for VitestParser {
    fn parse_line(&mut self, line: &str, results: &mut TestResults) -> LineSubscription {
        if line.strip_prefix(" RUN  v").and_then(split_number).is_some() {
            *self = Self::default();
            results.start_recognised_run();
        } else if line.starts_with(" Test Files ") {
            *self = Self { after_file_totals: true, ..Self::default() };
        } else if let Some(totals) = line.strip_prefix("      Tests ")
            && std::mem::take(&mut self.after_file_totals)
        {
            parse_totals(totals, results);
        } else if line.starts_with('⎯') {
            self.start_section(line.trim_matches(['⎯', ' ']));
        } else if self.section != OutputSection::Progress {
            self.parse_error_line(line, results);
        } else if results.is_running() {
            parse_progress_line(line.trim_start(), results);
        }
        let in_errors = self.section != OutputSection::Progress;
        LineSubscription::All.enable_if(results.is_running() || in_errors)
    }
}

impl VitestParser {
    fn start_section(&mut self, title: &str) {
        if title.starts_with("Failed Suites") {
            self.section = OutputSection::Suites;
        } else if title.starts_with("Failed Tests") {
            self.section = OutputSection::Tests;
        } else if starts_with_any(title, &["Unhandled", "Uncaught"]) {
            self.section = OutputSection::Unhandled;
        }
        self.failure_name.clear();
        self.message = None;
    }

    fn parse_error_line(&mut self, line: &str, results: &mut TestResults) {
        if let Some(failure_name) = line.strip_prefix(" FAIL ") {
            failure_name.trim().clone_into(&mut self.failure_name);
            if self.section == OutputSection::Tests {
                results.record_test(TestOutcome::Failed, failure_name);
            }
        } else if line.is_empty()
            || (self.failure_name.is_empty() && self.section != OutputSection::Unhandled)
        {
        } else if let Some(message) = &self.message {
            let is_hook_failure = self.hook_detector.detect_hook_failure(line);
            if is_hook_failure && self.section == OutputSection::Tests {
                results.record_error(NonTestError::Fixture, &self.failure_name, message);
            } else if line.starts_with("Caused by: ") {
                results.scan_failure_message(line);
            }
        } else {
            self.message = Some(line.to_owned());
            results.scan_failure_message(line);
            let has_no_tests = contains_any(line, &["No test suite found", "No test found"]);
            let kind = match self.section {
                OutputSection::Suites if has_no_tests => NonTestError::NoTests,
                OutputSection::Suites if self.failure_name.ends_with(" ]") => NonTestError::Build,
                OutputSection::Suites => NonTestError::Fixture,
                OutputSection::Unhandled => NonTestError::Crash,
                OutputSection::Tests | OutputSection::Progress => return,
            };
            results.record_error(kind, &self.failure_name, line);
        }
    }
}

fn parse_progress_line(content: &str, results: &mut TestResults) {
    let (outcome, test) = match content.split_once(' ') {
        Some(("✓", test)) => (TestOutcome::Passed, test),
        Some(("↓" | "□", test)) => (TestOutcome::Skipped, test),
        _ => return,
    };
    let is_file = test.match_indices(" (").any(|(offset, _)| {
        split_number(&test[offset + 2..]).is_some_and(|(_, label)| label.starts_with(" test"))
    });
    if !is_file {
        results.record_test(outcome, trim_duration_after(test, " "));
    }
}

fn parse_totals(totals: &str, results: &mut TestResults) {
    let skipped = ["skipped", "todo", "expected fail"];
    let counts = Counts::parse(totals, &["passed"], &["failed"], &skipped);
    let total = totals.rsplit_once('(').and_then(|(_, total)| split_number(total));
    results.stopped_early |= total
        .is_some_and(|(total, _)| total > counts.count_executed().saturating_add(counts.skipped));
    results.finish_run(Some(counts));
}
