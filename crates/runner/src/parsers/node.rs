//! Parses `node --test` output, which defaults to TAP up to Node 22 and to the spec format since.
//!
//! Both formats give a test the same name. A crashed file is reported as a test named by its path.

use std::collections::VecDeque;

use reprogate_language::JAVASCRIPT;
use reprogate_path::RepoPath;

use super::suite_stack::SuiteStack;
use super::tap::TapTestPoint;
use super::{Counts, LineSubscription, NonTestError, OutputParser, TestOutcome, TestResults};
use crate::text::{split_indent, split_number, strip_duration};

#[derive(Default)]
pub(super) struct NodeParser {
    suite_stack: SuiteStack,
    /// The failed test whose details follow, and the first line of its error.
    failure: Option<(String, Option<String>)>,
    /// The indent of the last failure. A less indented suite that ends next inherits the failure.
    failure_indent: Option<usize>,
    /// True in the spec format's failure summary, which repeats each failure without its suites.
    in_summary: bool,
    /// The indexes and titles of failures whose file the failure summary has not given yet.
    unlocated_failures: VecDeque<(u32, String)>,
    /// The file of the next entry in the failure summary.
    summary_file: String,
    counts: Counts,
}

impl OutputParser for NodeParser {
    fn parse_line(&mut self, line: &str, results: &mut TestResults) -> LineSubscription {
        let (indent, content) = split_indent(line);
        if let Some((label, count)) = parse_count(line) {
            self.record_count(label, count, results);
        } else if line == "✖ failing tests:" {
            self.in_summary = true;
        } else if let Some(position) = line.strip_prefix("test at ").filter(|_| self.in_summary) {
            parse_file_path(position).clone_into(&mut self.summary_file);
        } else if let Some(title) = content.strip_prefix("# Subtest: ") {
            self.in_summary = false;
            self.suite_stack.push_suite(indent, &unescape_title(title));
        } else if let Some((outcome, title)) = parse_spec_result(content) {
            self.in_summary &= outcome != TestOutcome::Passed;
            self.record_result(indent, outcome, title, results);
        } else if let Some(title) = content.strip_prefix("▶ ") {
            self.in_summary = false;
            self.suite_stack.push_suite(indent, title);
        } else if let Some(point) = TapTestPoint::parse(content).filter(|point| point.has_dash) {
            // A test point without a preceding `# Subtest:` line is from another runner.
            if self.suite_stack.pop_suites(indent).is_some() {
                // In TAP output, a failure's file directly follows its test point.
                self.unlocated_failures.clear();
                self.record_result(indent, point.outcome, &unescape_title(point.title), results);
            }
        } else if line.starts_with("# TypeError [ERR_INVALID_ARG_VALUE]: The argument '--test-") {
            // Node 20 validates some options in each test file's process, which then fails to load.
            results.record_error(NonTestError::Build, "", &line[2..]);
        } else if indent == 0 && !content.is_empty() {
            self.failure = None;
        } else {
            self.parse_detail_line(content, results);
        }
        LineSubscription::All.enable_if(self.failure.is_some())
    }
}

impl NodeParser {
    fn record_result(
        &mut self,
        indent: usize,
        outcome: TestOutcome,
        title: &str,
        results: &mut TestResults,
    ) {
        self.suite_stack.pop_suites(indent);
        let test = self.suite_stack.qualify_name(title, " > ");
        let is_inherited = self.failure_indent.is_some_and(|inner| inner > indent);
        let is_failed = outcome == TestOutcome::Failed;
        if is_failed || is_inherited {
            self.failure_indent = Some(indent);
        }
        if !is_failed {
            results.record_test(outcome, &test);
        } else if indent == 0 && is_file_title(title) {
            let message = format!("{title} died outside any test");
            results.record_error(NonTestError::Crash, title, &message);
        } else if self.in_summary {
            self.set_location_from_summary(title, results);
        } else if !is_inherited {
            let index = results.failed.get_next_index();
            results.record_test(outcome, &test);
            if results.failed.get_next_index() > index {
                self.unlocated_failures.push_back((index, title.to_owned()));
            }
        }
        self.failure = is_failed.then_some((test, None));
    }

    /// Assigns `summary_file` to the next unlocated failure if its title is `title`. The summary
    /// lists failures in run order, but adds entries for suites and files.
    fn set_location_from_summary(&mut self, title: &str, results: &mut TestResults) {
        let file = std::mem::take(&mut self.summary_file);
        if let Some((index, _)) = self.unlocated_failures.pop_front_if(|(_, next)| next == title) {
            results.failed.set_location(index..index + 1, &file);
        }
    }

    fn parse_detail_line(&mut self, content: &str, results: &mut TestResults) {
        let Some((test, error)) = &mut self.failure else { return };
        let is_hook =
            content == "failureType: 'hookFailed'" || content.starts_with("at TestHook.run");
        if is_hook || content.contains("test did not finish before its parent") {
            let line = format!("{test}: {}", error.as_deref().unwrap_or("a hook failed"));
            results.record_error(NonTestError::Fixture, test, &line);
            self.failure = None;
        } else if let Some(position) = content.strip_prefix("location: ") {
            if let Some((index, _)) = self.unlocated_failures.pop_back() {
                let file = parse_file_path(position.trim_matches(['\'', '"']));
                results.failed.set_location(index..index + 1, file);
            }
        } else if !content.starts_with("at ") {
            if error.is_none() && content.contains("Error") {
                *error = Some(content.to_owned());
            }
            results.scan_failure_message(content);
        }
    }

    fn record_count(&mut self, label: &str, count: u32, results: &mut TestResults) {
        match label {
            // Reset all state except `unlocated_failures`, which the later failure summary needs.
            "tests" => self.unlocated_failures = std::mem::take(self).unlocated_failures,
            "pass" => self.counts.add(TestOutcome::Passed, count),
            "fail" | "cancelled" => self.counts.add(TestOutcome::Failed, count),
            "skipped" => self.counts.add(TestOutcome::Skipped, count),
            "todo" => {
                self.counts.add(TestOutcome::Skipped, count);
                results.finish_run(Some(std::mem::take(&mut self.counts)));
            }
            _ => {}
        }
    }
}

fn parse_count(line: &str) -> Option<(&str, u32)> {
    let (label, count) = line.strip_prefix("# ").or(line.strip_prefix("ℹ "))?.split_once(' ')?;
    split_number(count).filter(|(_, rest)| rest.is_empty()).map(|(count, _)| (label, count))
}

fn parse_spec_result(content: &str) -> Option<(TestOutcome, &str)> {
    let (marker, rest) = content.split_at_checked('✔'.len_utf8())?;
    let outcome = match marker {
        "✔" => TestOutcome::Passed,
        "✖" => TestOutcome::Failed,
        "﹣" | "⚠" => TestOutcome::Skipped,
        _ => return None,
    };
    let rest = rest.strip_prefix(' ')?;
    match rest.rfind("ms) # ") {
        Some(offset) => Some((TestOutcome::Skipped, strip_duration(&rest[..offset + 3])?)),
        None => Some((outcome, strip_duration(rest).unwrap_or(rest))),
    }
}

/// Returns the path in `PATH:LINE:COLUMN`, which may be a `file:` URL.
fn parse_file_path(position: &str) -> &str {
    let position = position.strip_prefix("file://").unwrap_or(position);
    position.rsplitn(3, ':').last().unwrap_or(position)
}

fn unescape_title(title: &str) -> String {
    title.replace("\\#", "#").replace("\\\\", "\\")
}

fn is_file_title(title: &str) -> bool {
    // Node does not run JSX files.
    JAVASCRIPT.matches_path(title)
        && !matches!(RepoPath(title).extension(), "jsx" | "tsx")
        && (title.starts_with('/') || !title.contains(' '))
}
