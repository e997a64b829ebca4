//! Parses `cargo test` output, including `-q` and doctests.
//!
//! Each `running N tests` must have a matching summary, which `exit(0)` in a test prevents.

use super::{Counts, LineSubscription, NonTestError, OutputParser, TestOutcome, TestResults};
use crate::test_names::TestNames;
use crate::text::{split_number, starts_with_any};

#[derive(Default)]
pub(super) struct LibtestParser {
    /// The number of unfinished runs. Above 1, the output is from a test's child process.
    depth: u32,
    /// True in the captured output that follows the list of tests.
    in_report: bool,
    /// The test whose result is pending until after its own output.
    pending_test: Option<String>,
    /// The test that wrote the current captured output.
    current_test: String,
    /// The final list of failures, used if no progress line named one.
    listed_failures: Option<TestNames>,
    has_named_failure: bool,
    /// True if cargo reported starting a test binary.
    has_started_binary: bool,
    /// The test binary's target, or empty under `-q` and for doctests, whose names hold their file.
    target: String,
    /// The index of the first failure without a location, which cargo's next rerun hint supplies.
    first_unlocated_index: u32,
    panic_parser: PanicMessageParser,
}

impl OutputParser for LibtestParser {
    fn parse_line(&mut self, line: &str, results: &mut TestResults) -> LineSubscription {
        if is_run_header(line) {
            if self.depth == 0 {
                results.is_recognised |= self.has_started_binary;
                results.start_run();
            }
            self.depth = self.depth.saturating_add(1);
        } else if line.starts_with("  process didn't exit successfully: ") {
            if results.is_running() && !self.in_report {
                results.is_recognised = true;
                results.record_error(NonTestError::Crash, "", line);
                self.reset_binary_state();
            }
        } else if let Some(arguments) = parse_rerun_hint(line).filter(|_| self.depth == 0) {
            self.set_failure_locations(arguments, results);
        } else if !self.in_report && starts_with_any(line, &["     Running ", "   Doc-tests "]) {
            self.set_failure_locations("", results);
            self.reset_binary_state();
            self.has_started_binary = line.contains("/deps/");
            self.target = parse_target(line).unwrap_or_default();
        } else if self.depth > 0 {
            self.parse_run_line(line, results);
        }
        if self.in_report {
            LineSubscription::Exclusive
        } else {
            LineSubscription::All.enable_if(self.depth > 0)
        }
    }

    fn finish(&mut self, results: &mut TestResults) {
        self.set_failure_locations("", results);
    }
}

impl LibtestParser {
    /// Clears all state except `target` and `first_unlocated_index`, which the rerun hint needs.
    fn reset_binary_state(&mut self) {
        let Self { target, first_unlocated_index, .. } = std::mem::take(self);
        *self = Self { target, first_unlocated_index, ..Self::default() };
    }

    /// Sets the location of new failures to `target`, qualified by cargo's `rerun_arguments`.
    fn set_failure_locations(&mut self, rerun_arguments: &str, results: &mut TestResults) {
        let location = if self.target.is_empty() && !rerun_arguments.is_empty() {
            format!("({rerun_arguments})")
        } else if let Some(package) = rerun_arguments.strip_prefix("-p ") {
            format!("{} ({})", self.target, package.split(' ').next().unwrap_or(package))
        } else {
            self.target.clone()
        };
        let end = results.failed.get_next_index();
        let start = std::mem::replace(&mut self.first_unlocated_index, end);
        results.failed.set_location(start..end, &location);
    }

    fn parse_run_line(&mut self, line: &str, results: &mut TestResults) {
        if let Some(summary) = line.strip_prefix("test result: ") {
            results.is_recognised = true;
            self.depth -= 1;
            if self.depth == 0 {
                self.finish_binary(summary, results);
            }
        } else if self.in_report {
            self.parse_report_line(line, results);
        } else if self.depth > 1 {
        } else if matches!(line, "failures:" | "successes:") {
            self.in_report = true;
        } else {
            self.panic_parser.parse_line(line, results);
            self.parse_progress_line(line, results);
        }
    }

    fn parse_progress_line(&mut self, line: &str, results: &mut TestResults) {
        let test = line.strip_prefix("test ").and_then(|test| test.split_once(" ..."));
        let test = test.or_else(|| Some((line.strip_suffix(" --- FAILED")?, "FAILED")));
        if let Some((name, _)) = test {
            results.is_recognised = true;
            self.pending_test = Some(strip_line_number(name));
        }
        let result = test.map_or(line, |(_, result)| result.trim_start());
        // Under `--nocapture` a nested run begins on the line of the test that started it.
        self.depth += u32::from(is_run_header(result));
        let outcome = match result.split([',', ' ']).next() {
            Some("ok") => TestOutcome::Passed,
            Some("ignored") => TestOutcome::Skipped,
            // Uncaptured output without a trailing newline precedes the result on the same line.
            _ if result.ends_with("FAILED") => TestOutcome::Failed,
            _ => return,
        };
        if let Some(name) = self.pending_test.take() {
            self.has_named_failure |= outcome == TestOutcome::Failed;
            let location = if outcome == TestOutcome::Failed { "" } else { &self.target };
            results.record_located_test(outcome, &name, location);
        }
    }

    fn parse_report_line(&mut self, line: &str, results: &mut TestResults) {
        self.panic_parser.parse_line(line, results);
        let header = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----"));
        if self.depth > 1 {
        } else if let Some(name) = header {
            self.current_test = strip_line_number(name);
            self.listed_failures = None;
        } else if line == "failures:" {
            self.listed_failures = Some(TestNames::default());
        } else if line.starts_with("Couldn't compile the test.") {
            let line = format!("{}: the doctest does not compile", self.current_test);
            results.record_error(NonTestError::Build, &self.current_test, &line);
        } else if let Some(listed) = &mut self.listed_failures
            && let Some(name) = line.strip_prefix("    ")
        {
            listed.push(&strip_line_number(name));
        }
    }

    fn finish_binary(&mut self, summary: &str, results: &mut TestResults) {
        let summary = summary.split_once(". ").map_or(summary, |(_, counts)| counts);
        let counts = Counts::parse(summary, &["passed", "measured"], &["failed"], &["ignored"]);
        if counts.failed > 0 && !self.has_named_failure {
            for name in self.listed_failures.iter().flat_map(TestNames::iter) {
                results.record_test(TestOutcome::Failed, name);
            }
        }
        results.finish_run(Some(counts));
        self.reset_binary_state();
    }
}

/// Returns `tests/a.rs` for an integration test, and `CRATE src/lib.rs` for a crate's unit tests.
///
/// The binary's directory and hash vary between builds, so they are dropped.
fn parse_target(line: &str) -> Option<String> {
    let (source, binary) = line.strip_prefix("     Running ")?.rsplit_once(" (")?;
    let Some(source) = source.strip_prefix("unittests ") else { return Some(source.to_owned()) };
    let (name, _) = binary.rsplit('/').next()?.rsplit_once('-')?;
    Some(format!("{name} {source}"))
}

/// Returns the arguments in ``error: test failed, to rerun pass `-p a --lib` ``.
fn parse_rerun_hint(line: &str) -> Option<&str> {
    line.strip_prefix("error: ")?.split_once(" failed, to rerun pass `")?.1.strip_suffix('`')
}

fn is_run_header(line: &str) -> bool {
    matches!(line.strip_prefix("running ").and_then(split_number), Some((_, " test" | " tests")))
}

/// Returns `name` without a doctest's line number, which the fix may change.
fn strip_line_number(name: &str) -> String {
    name.rsplit_once(" (line ").map_or(name, |(item, _)| item.trim_end_matches(" -")).to_owned()
}

/// Extracts the message of a panic, or of an error that a test returned.
#[derive(Default)]
pub(super) struct PanicMessageParser {
    in_message: bool,
}

impl PanicMessageParser {
    pub(super) fn parse_line(&mut self, line: &str, results: &mut TestResults) {
        let line = line.trim_start();
        if line.starts_with("thread '") && line.contains(" panicked at ") {
            self.in_message = true;
        } else if starts_with_any(line, &["Error: ", "Caused by:"]) {
            self.in_message = true;
            results.scan_failure_message(line);
        } else if line.is_empty() || starts_with_any(line, &["stack backtrace:", "test "]) {
            self.in_message = false;
        } else if self.in_message {
            results.scan_failure_message(line);
        }
    }
}
