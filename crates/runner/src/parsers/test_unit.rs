//! Parses the console output of Ruby's test-unit. A test is named as in `test_adds(CalcTest)`.

use super::{Counts, LineSubscription, NonTestError, OutputParser, TestOutcome, TestResults};
use crate::fixture_frames::is_ruby_fixture_frame;
use crate::text::{split_indent, split_number, starts_with_any, sum_counts_before};

const MAX_SUITE_DEPTH: usize = 64;

/// The position in the block that describes a fault: test-unit's term for any result but a pass.
#[derive(Default)]
enum FaultState {
    #[default]
    Outside,
    /// After a line of `=`, which both opens and closes a block.
    AfterSeparator,
    /// In an omission's or a notification's message, which ends with the test's name.
    Note(Option<TestOutcome>),
    /// In a failure or an error. `message` is the first line of its message.
    Failure { test: String, message: String, in_backtrace: bool },
}

#[derive(Default)]
pub(super) struct TestUnitParser {
    has_loaded_suite: bool,
    fault: FaultState,
    /// The enclosing suites in verbose output, outermost first.
    suites: Vec<String>,
    /// The test in verbose output that has started and not finished.
    current_test: Option<String>,
}

impl OutputParser for TestUnitParser {
    fn parse_line(&mut self, line: &str, results: &mut TestResults) -> LineSubscription {
        if line.starts_with("Loaded suite ") {
            self.has_loaded_suite = true;
        } else if self.has_loaded_suite && line == "Started" {
            *self = Self::default();
            results.start_recognised_run();
        } else if !results.is_running() {
        } else if let Some(counts) = parse_summary(line) {
            results.finish_run(Some(counts));
        } else if line.len() >= 20 && line.bytes().all(|byte| byte == b'=') {
            self.fault = FaultState::AfterSeparator;
        } else if !self.parse_fault_line(line, results) {
            self.parse_progress_line(line, results);
        }
        LineSubscription::All.enable_if(results.is_running())
    }
}

impl TestUnitParser {
    /// Parses `line` if it is in a fault's block, and returns true if it is.
    fn parse_fault_line(&mut self, line: &str, results: &mut TestResults) -> bool {
        if matches!(self.fault, FaultState::AfterSeparator) {
            self.fault = parse_fault_header(line, results);
            if matches!(self.fault, FaultState::Failure { .. }) {
                return true;
            }
        }
        match &mut self.fault {
            FaultState::Outside | FaultState::AfterSeparator => return false,
            FaultState::Note(outcome) => {
                let start = line.rfind(" [test").filter(|_| line.ends_with(")]"));
                if let Some(start) = start
                    && let Some(outcome) = outcome.take()
                {
                    results.record_test(outcome, &line[start + 2..line.len() - 1]);
                }
            }
            FaultState::Failure { test, message, in_backtrace } => {
                // A message of several lines is indented, and precedes the backtrace.
                *in_backtrace |= !line.is_empty() && !line.starts_with(' ');
                if is_ruby_fixture_frame(line) {
                    let message = if message.is_empty() { line } else { message };
                    results.record_error(NonTestError::Fixture, test, message);
                } else if !*in_backtrace && !line.trim_start().starts_with('<') {
                    results.scan_failure_message(line);
                    if message.is_empty() {
                        line.clone_into(message);
                    }
                }
            }
        }
        true
    }

    /// Parses `-v` output: `Suite:`, and `test_name:`, the test's output, then `.: (0.01)`.
    fn parse_progress_line(&mut self, line: &str, results: &mut TestResults) {
        let before_duration = strip_duration(line);
        if self.current_test.is_none() {
            let (indent, text) = split_indent(before_duration.unwrap_or(line));
            let is_test = text.contains(":\t") || starts_with_any(text, &["test_", "test: "]);
            if is_test && indent > 0 {
                self.suites.truncate(indent / 2);
                let name = text.split_once(":\t").or_else(|| text.rsplit_once(':'));
                self.current_test = name.map(|(name, _)| name.to_owned());
            } else if let Some(suite) = text.strip_suffix(':') {
                self.suites.truncate((indent / 2).min(MAX_SUITE_DEPTH));
                self.suites.push(suite.to_owned());
            }
        }
        if let Some(text) = before_duration
            && let Some(test) = self.current_test.take()
            && text.ends_with('.')
        {
            // Suites named after directories may enclose the class.
            let class_index = self.suites.iter().position(|it| it.starts_with(char::is_uppercase));
            let class = self.suites[class_index.unwrap_or(0)..].join("::");
            results.record_test(TestOutcome::Passed, &format!("{test}({class})"));
        }
    }
}

fn parse_fault_header(line: &str, results: &mut TestResults) -> FaultState {
    match line.split_once(": ") {
        Some(("Omission", _)) => FaultState::Note(Some(TestOutcome::Skipped)),
        Some(("Notification", _)) => FaultState::Note(None),
        Some(("Pending", text)) => {
            results.record_test(TestOutcome::Skipped, split_test_name(text).0);
            FaultState::Note(None)
        }
        Some(("Failure" | "Error", header)) => {
            let (test, message) = split_test_name(header);
            if test.ends_with(')') {
                results.record_test(TestOutcome::Failed, test);
                results.scan_failure_message(message);
            } else {
                // An error in `startup` or `shutdown` is reported under the name of the class.
                results.record_error(NonTestError::Fixture, test, header);
            }
            FaultState::Failure { test: test.into(), message: message.into(), in_backtrace: false }
        }
        _ => FaultState::Outside,
    }
}

/// Splits `test_name(Class): message` or `Class: message`. The message is optional.
fn split_test_name(text: &str) -> (&str, &str) {
    let is_class_start = |index: &usize| {
        !text[..*index].ends_with(' ') && text[index + 1..].starts_with(char::is_uppercase)
    };
    let class_start = text.match_indices('(').map(|(index, _)| index).find(is_class_start);
    match class_start.filter(|_| !text.starts_with(char::is_uppercase)) {
        Some(start) => text[start..].find("):").map_or((text, ""), |length| {
            (&text[..=start + length], text[start + length + 2..].trim_start())
        }),
        None => text.split_once(": ").unwrap_or((text.trim_end_matches(':'), "")),
    }
}

/// Strips a trailing `: (0.012540)` from `line`. Returns `None` if it has none.
fn strip_duration(line: &str) -> Option<&str> {
    let (text, seconds) = line.strip_suffix(')')?.rsplit_once(": (")?;
    (seconds.contains('.') && seconds.parse::<f64>().is_ok()).then_some(text)
}

fn parse_summary(line: &str) -> Option<Counts> {
    let (total, rest) = split_number(line)?;
    let count = |labels| sum_counts_before(rest, labels);
    (rest.starts_with(" tests, ") && rest.ends_with(" notifications")).then(|| {
        Counts::from_total(total, count(&["failures", "errors"]), count(&["pendings", "omissions"]))
    })
}
