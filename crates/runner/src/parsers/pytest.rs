//! Parses pytest output at any verbosity, including xdist and subtests.

use super::{Counts, LineSubscription, NonTestError, OutputParser, TestOutcome, TestResults};
use crate::test_names::TestNames;
use crate::text::{is_duration, split_number, sum_counts_before};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum OutputSection {
    #[default]
    Progress,
    Errors,
    Failures,
    /// Warnings, coverage and the output of tests that passed.
    Other,
    ShortSummary,
}

#[derive(Default)]
pub(super) struct PytestParser {
    section: OutputSection,
    /// True in a test's captured output, which may contain a nested pytest session.
    in_captured_output: bool,
    nested_session_count: u32,
    /// The last line of the first error's exception, which the short summary truncates.
    error: Option<String>,
    error_count: u32,
    /// Counts from the progress characters, since `-qq` prints no totals.
    progress_counts: Counts,
    /// Counts from the short summary, since `-s` mixes progress characters with test output.
    summary_counts: Counts,
    /// True if the session reached its short summary or 100% progress.
    has_reached_report: bool,
    /// The failures in the progress lines of `-v`, which count only if no short summary lists any.
    progress_failures: TestNames,
}

impl OutputParser for PytestParser {
    fn parse_line(&mut self, line: &str, results: &mut TestResults) -> LineSubscription {
        // Under `-s` a nested session begins on the line of the test that started it.
        let is_session_start = line.ends_with('=') && line.contains("= test session starts =");
        let title =
            if is_session_start { Some("test session starts") } else { parse_heading(line, '=') };
        if is_totals_line(title.unwrap_or(line)) {
            self.parse_totals(title.unwrap_or(line), results);
        } else if let Some(title) = title {
            self.start_section(title, results);
        } else if self.nested_session_count > 0 {
        } else if let Some(notice) = parse_heading(line, '!') {
            results.stopped_early |= notice.contains("stopping after");
            results.is_incomplete |= notice.contains("Exit: ") || notice == "KeyboardInterrupt";
        } else if self.section == OutputSection::Progress {
            self.parse_progress_line(line, results);
        } else if self.section == OutputSection::ShortSummary {
            self.parse_short_summary_line(line, results);
        } else {
            self.parse_report_line(line, results);
        }
        match self.section {
            OutputSection::Errors | OutputSection::Failures => LineSubscription::Exclusive,
            OutputSection::Progress if results.is_recognised && !self.has_reached_report => {
                LineSubscription::Exclusive.enable_if(results.is_running())
            }
            _ => LineSubscription::All.enable_if(results.is_running()),
        }
    }

    fn finish(&mut self, results: &mut TestResults) {
        if self.has_reached_report {
            let has_progress = self.progress_counts != Counts::default();
            let counts = if has_progress { self.progress_counts } else { self.summary_counts };
            self.finish_session(counts, results);
        }
        self.flush_progress_failures(results);
    }
}

impl PytestParser {
    fn start_section(&mut self, title: &str, results: &mut TestResults) {
        let section = match title {
            "test session starts" => OutputSection::Progress,
            "ERRORS" => OutputSection::Errors,
            "FAILURES" => OutputSection::Failures,
            "short test summary info" => OutputSection::ShortSummary,
            "warnings summary" | "PASSES" | "XFAILURES" | "XPASSES" => OutputSection::Other,
            _ => return,
        };
        let is_unfinished = results.is_running() && !self.has_reached_report;
        let is_repeated = section == self.section && section != OutputSection::Other;
        if section == OutputSection::Progress && (self.in_captured_output || is_unfinished) {
            self.nested_session_count = self.nested_session_count.saturating_add(1);
        } else if self.in_captured_output && is_repeated {
            // A `-q` session has no header, so a repeated section indicates a nested session.
            self.nested_session_count = self.nested_session_count.max(1);
        }
        if self.nested_session_count > 0 {
            return;
        }
        if section == OutputSection::Progress {
            self.finish(results);
            results.start_run();
        } else if !results.is_running() {
            // Other tools also print a `FAILURES` heading.
            let has_progress = self.progress_counts != Counts::default();
            if !has_progress && section != OutputSection::ShortSummary && title != "ERRORS" {
                return;
            }
            results.start_run();
        }
        results.is_recognised |=
            matches!(section, OutputSection::Progress | OutputSection::ShortSummary);
        self.has_reached_report |= section == OutputSection::ShortSummary;
        self.section = section;
        self.in_captured_output = false;
    }

    fn parse_totals(&mut self, totals: &str, results: &mut TestResults) {
        let skipped = ["skipped", "xfailed", "xpassed"];
        let counts = Counts::parse(totals, &["passed"], &["failed", "error"], &skipped);
        let in_failure_section =
            matches!(self.section, OutputSection::Errors | OutputSection::Failures);
        if self.nested_session_count > 0 {
            self.nested_session_count -= 1;
        } else if !(in_failure_section && counts.failed == 0) {
            let error_count = sum_counts_before(totals, &["error"]);
            if error_count > 0 && error_count == counts.failed && results.errors.is_empty() {
                let message = self.error.as_deref().unwrap_or(totals);
                results.record_error(NonTestError::Fixture, "", message);
            }
            self.finish_session(counts, results);
        }
    }

    fn finish_session(&mut self, counts: Counts, results: &mut TestResults) {
        self.flush_progress_failures(results);
        results.finish_run(Some(counts));
        *self = Self::default();
    }

    fn flush_progress_failures(&mut self, results: &mut TestResults) {
        results.failed.append(&std::mem::take(&mut self.progress_failures));
    }

    fn parse_progress_line(&mut self, line: &str, results: &mut TestResults) {
        let percent = line.strip_suffix("%]").and_then(|line| line.rsplit_once(" ["));
        let text = percent.map_or(line, |(text, _)| text.trim_end());
        let markers = text.rsplit(' ').next().unwrap_or(text);
        if percent.is_some() && markers.bytes().all(|marker| b".sxXFER,-u".contains(&marker)) {
            results.ensure_run_started();
            for marker in markers.bytes() {
                match marker {
                    b'.' => self.progress_counts.add(TestOutcome::Passed, 1),
                    b'F' | b'E' => self.progress_counts.add(TestOutcome::Failed, 1),
                    b's' | b'x' | b'X' => self.progress_counts.add(TestOutcome::Skipped, 1),
                    _ => {}
                }
            }
            // `[100%]` counts as the end only under `-qq`, which prints neither header nor totals.
            self.has_reached_report |=
                line.ends_with("[100%]") && markers == text && !results.is_recognised;
        } else if line.starts_with("  File ") && line.ends_with(" in pytest_runtest_call") {
            // Under `-q`, only the stack dump of a crash identifies the runner.
            results.is_recognised |= !line.contains(", in ");
        } else if results.is_running() && text.contains("::") {
            match parse_verbose_result(text) {
                Some((TestOutcome::Failed, id)) => self.progress_failures.push(id),
                Some((outcome, id)) => results.record_test(outcome, id),
                None => {}
            }
        }
    }

    fn parse_report_line(&mut self, line: &str, results: &mut TestResults) {
        if parse_heading(line, '-').is_some_and(|title| title.starts_with("Captured ")) {
            self.in_captured_output = true;
        } else if parse_heading(line, '_').is_some_and(|title| !title.starts_with('_')) {
            self.error_count =
                self.error_count.saturating_add(u32::from(self.section == OutputSection::Errors));
        } else if let Some(message) = line.strip_prefix("E ") {
            let is_first_error = self.section == OutputSection::Errors && self.error_count == 1;
            if self.section == OutputSection::Failures {
                results.scan_failure_message(message);
            } else if is_first_error && !message.starts_with("        ") {
                self.error = Some(message.trim().to_owned());
            }
        }
    }

    fn parse_short_summary_line(&mut self, line: &str, results: &mut TestResults) {
        let Some((status, rest)) = line.split_once(' ') else { return };
        let (id, message) = split_id_and_message(rest);
        // pytest groups skipped tests as `SKIPPED [3] path:line`.
        let count = rest.strip_prefix('[').and_then(split_number).map_or(1, |(count, _)| count);
        match status {
            "PASSED" => self.summary_counts.add(TestOutcome::Passed, 1),
            "FAILED" | "ERROR" => self.summary_counts.add(TestOutcome::Failed, 1),
            "XFAIL" | "XPASS" | "SKIPPED" => self.summary_counts.add(TestOutcome::Skipped, count),
            _ => {}
        }
        match status {
            "PASSED" => results.record_test(TestOutcome::Passed, rest),
            "XFAIL" | "XPASS" | "SKIPPED" if id.contains("::") => {
                results.record_test(TestOutcome::Skipped, id);
            }
            "FAILED" => {
                self.progress_failures = TestNames::default();
                results.record_test(TestOutcome::Failed, id);
                results.scan_failure_message(message);
            }
            "ERROR" => {
                let kind =
                    if id.contains("::") { NonTestError::Fixture } else { NonTestError::Build };
                let line = format!("{id}: {}", self.error.as_deref().unwrap_or(message));
                // Use a distinct name, since both a test and its teardown can fail.
                let name = format!("{id} (error)");
                results.record_error(kind, &name, line.trim_end_matches([':', ' ']));
            }
            _ if let Some((id, label)) = parse_failed_subtest(line) => {
                results.record_subtest_failure(id, label);
            }
            _ => {}
        }
    }
}

/// Parses a `-v` line: `id PASSED`, or under xdist `[gw0] [ 50%] PASSED id`.
fn parse_verbose_result(text: &str) -> Option<(TestOutcome, &str)> {
    let executed = [(" PASSED", TestOutcome::Passed), (" FAILED", TestOutcome::Failed)];
    let skipped = [" SKIPPED", " XFAIL", " XPASS"].map(|status| (status, TestOutcome::Skipped));
    for (status, outcome) in executed.into_iter().chain(skipped) {
        match text.split_once(status) {
            Some((worker, id)) if worker.starts_with("[gw") => return Some((outcome, id)),
            Some((id, reason)) if reason.is_empty() || reason.starts_with(" (") => {
                return Some((outcome, id.split(" <- ").next().unwrap_or(id)));
            }
            _ => {}
        }
    }
    None
}

/// Returns the id and label in `SUBFAILED(i=0) id`, or in pytest-subtests' `(i=0) SUBFAIL id`.
fn parse_failed_subtest(line: &str) -> Option<(&str, &str)> {
    if line.starts_with(['[', '('])
        && let Some((label, rest)) = line.split_once(" SUBFAIL ")
    {
        return Some((split_id_and_message(rest).0, label));
    }
    let rest = line.strip_prefix("SUBFAIL")?.trim_start_matches("ED");
    // The label may also contain `::`, so prefer `.py::` to locate the test ID.
    let start = rest[..rest.find(".py::").or_else(|| rest.find("::"))?].rfind(' ')?;
    Some((split_id_and_message(&rest[start + 1..]).0, rest[..start].trim()))
}

/// Splits `id - message`. The parameters of an id may also contain ` - ` and brackets.
fn split_id_and_message(text: &str) -> (&str, &str) {
    let first_split = text.split_once(" - ").unwrap_or((text, ""));
    if !first_split.0.contains('[') {
        return first_split;
    }
    // A truncated message may have an unmatched `[`, but rarely an unmatched `]`.
    let is_message = |rest: &str| rest.matches(']').count() <= rest.matches('[').count();
    let offsets = text.match_indices("] - ").take(16);
    let mut splits = offsets.map(|(offset, _)| (&text[..=offset], &text[offset + 4..]));
    let best_split = splits.clone().find(|(_, rest)| is_message(rest));
    best_split.or_else(|| splits.next().filter(|_| !text.ends_with(']'))).unwrap_or((text, ""))
}

/// Returns the title in a heading such as `=== title ===`, where `separator` is `=`.
fn parse_heading(line: &str, separator: char) -> Option<&str> {
    let inner = line.strip_prefix(separator)?.strip_suffix(separator)?.trim_matches(separator);
    inner.strip_prefix(' ')?.strip_suffix(' ')
}

fn is_totals_line(text: &str) -> bool {
    const LABELS: &str = "passed failed error skipped deselected xfailed xpassed warning";
    let label = split_number(text).and_then(|(_, rest)| rest.strip_prefix(' ')).unwrap_or("");
    let starts_with_count = LABELS.split(' ').any(|known| label.starts_with(known));
    if !starts_with_count && !text.starts_with("no tests ran") {
        return false;
    }
    // After a minute the time is repeated as ` (0:01:02)`.
    let time = text.rsplit_once(" in ").and_then(|(_, time)| time.split(" (").next());
    time.is_some_and(|time| is_duration(time) && time.contains('.'))
}
