//! Parses `go test` output: plain, `-v` and `-json`.
//!
//! Subtests are recorded separately, since a parent passes when its subtest is skipped.

use super::{Counts, LineSubscription, NonTestError, OutputParser, TestOutcome, TestResults};
use crate::infrastructure_error::is_infrastructure_error;
use crate::text::{contains_any, matches_pattern, starts_with_any, strip_duration};

/// The parser state for the current package.
#[derive(Default)]
pub(super) struct GoParser {
    counts: Counts,
    /// The number of started tests without a result, or `None` without `-v`.
    running_test_count: Option<u32>,
    /// A test and the infrastructure error that it logged under `-v`, recorded only if it fails.
    pending_error: Option<(String, String)>,
    /// The test that wrote the current log lines.
    current_test: String,
    crash_message: Option<String>,
    /// True if the test binary printed its own `PASS` or `FAIL` line.
    has_final_status: bool,
    /// The index of the package's first test in `passed`, `failed` and `skipped`. Go prints the
    /// package's path only after its tests.
    first_indexes: [u32; 3],
    /// A leak or race report, which can fail a package after every test has passed.
    runtime_report: Option<String>,
}

impl OutputParser for GoParser {
    fn parse_line(&mut self, line: &str, results: &mut TestResults) -> LineSubscription {
        if !starts_with_any(line, &["{\"Time\":", "{\"Action\":", "{\"ImportPath\":"]) {
            self.parse_text_line(line, "", results);
        } else if let Ok(event) = serde_json::from_str::<serde_json::Value>(line)
            && let Some(text) = event["Output"].as_str()
        {
            // Parallel packages interleave their events, so each event names its package.
            let package = event["Package"].as_str().unwrap_or("");
            text.lines().for_each(|line| self.parse_text_line(line, package, results));
        }
        if self.running_test_count > Some(0) {
            LineSubscription::Exclusive
        } else {
            LineSubscription::All.enable_if(results.is_running())
        }
    }

    fn finish(&mut self, results: &mut TestResults) {
        // A test binary run by itself prints no line for its package.
        if self.has_final_status && results.is_running() {
            results.finish_run(self.running_test_count.map(|_| self.counts));
        }
    }
}

impl GoParser {
    fn parse_text_line(&mut self, line: &str, package: &str, results: &mut TestResults) {
        if let Some((event, test)) = line.strip_prefix("=== ").and_then(|s| s.split_once("  ")) {
            test.trim_start().clone_into(&mut self.current_test);
            if event == "RUN" {
                results.is_recognised = true;
                results.ensure_run_started();
                let count = self.running_test_count.get_or_insert(0);
                *count = count.saturating_add(1);
            }
        } else if let Some((outcome, name)) = parse_result(line) {
            results.is_recognised = true;
            results.ensure_run_started();
            self.running_test_count = self.running_test_count.map(|count| count.saturating_sub(1));
            self.counts.add(outcome, 1);
            results.record_located_test(outcome, name, package);
            if let Some((_, message)) = self.pending_error.take_if(|(test, _)| test == name)
                && outcome == TestOutcome::Failed
            {
                results.scan_failure_message(&message);
            }
        } else if starts_with_any(line, &["ok  \t", "FAIL\t", "?   \t"]) {
            self.finish_package(line, results);
        } else if matches!(line, "PASS" | "FAIL") {
            self.has_final_status = results.is_running();
        } else if starts_with_any(line, &["panic: ", "fatal error: ", "SIG", "signal: "]) {
            self.crash_message.get_or_insert_with(|| line.to_owned());
        } else if matches_pattern(line, "Found * data race(s)") || line.starts_with("goleak: ") {
            self.runtime_report = Some(line.to_owned());
        } else if !results.is_running() || !line.starts_with("    ") {
        } else if self.running_test_count.is_none() {
            results.scan_failure_message(line);
        } else if is_infrastructure_error(line) {
            self.pending_error = Some((self.current_test.clone(), line.to_owned()));
        }
    }

    fn finish_package(&mut self, line: &str, results: &mut TestResults) {
        let package = std::mem::take(self);
        let name = line.split(['\t', ' ']).filter(|word| !word.is_empty()).nth(1).unwrap_or("");
        let lists = [&mut results.passed, &mut results.failed, &mut results.skipped];
        for (index, names) in lists.into_iter().enumerate() {
            self.first_indexes[index] = names.get_next_index();
            names.set_location(package.first_indexes[index]..names.get_next_index(), name);
        }
        let has_unfinished_tests = package.running_test_count > Some(0);
        if !line.starts_with("FAIL") {
            results.is_incomplete |= has_unfinished_tests;
        } else if contains_any(line, &["[build failed]", "[setup failed]"]) {
            results.record_error(NonTestError::Build, name, &line.replace('\t', " "));
        } else if package.crash_message.is_some() || has_unfinished_tests {
            let crash = package.crash_message.as_deref().unwrap_or(line);
            results.scan_failure_message(crash);
            results.stopped_early = true;
            results.record_error(NonTestError::Crash, "", crash);
        } else if package.counts.failed > 0 {
        } else if let Some(report) = &package.runtime_report {
            results.record_error(NonTestError::Crash, name, report);
        } else {
            let message = format!("{name} failed outside its tests");
            results.record_error(NonTestError::Fixture, name, &message);
        }
        let is_counted = package.running_test_count.is_some() || line.ends_with(']');
        results.finish_run(is_counted.then_some(package.counts));
    }
}

/// Parses `--- FAIL: name (0.00s)`, which may follow a test's output on the same line.
fn parse_result(line: &str) -> Option<(TestOutcome, &str)> {
    let (status, name) = strip_duration(line)?.rsplit_once("--- ")?.1.split_once(": ")?;
    Some((TestOutcome::parse(status, ["PASS", "FAIL", "SKIP"])?, name))
}
