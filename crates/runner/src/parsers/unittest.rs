//! Parses the output of Python's unittest, and of runners built on it such as Django's.

use reprogate_language::tokens::is_in_list;

use super::{Counts, LineSubscription, NonTestError, OutputParser, TestOutcome, TestResults};
use crate::text::{split_number, starts_with_any, sum_counts_after};

const FIXTURE_METHODS: &str = "setUp tearDown asyncSetUp asyncTearDown setUpClass tearDownClass \
    setUpModule tearDownModule";

#[derive(Default)]
pub(super) struct UnittestParser {
    after_separator: bool,
    failure: Option<FailureReport>,
    /// Under `-v`, the test whose result is pending until after its docstring or output.
    pending_test: Option<String>,
    test_count: Option<u32>,
}

struct FailureReport {
    id: String,
    /// The message and parameters of the subtest that failed, or empty.
    subtest: String,
    error_kind: Option<NonTestError>,
    /// The line that names the exception.
    error: String,
    frame_count: u32,
}

impl OutputParser for UnittestParser {
    fn parse_line(&mut self, line: &str, results: &mut TestResults) -> LineSubscription {
        let is_separator = line.starts_with("==========") && line.bytes().all(|byte| byte == b'=');
        let after_separator = std::mem::replace(&mut self.after_separator, is_separator);
        let header = line.split_once(": ").filter(|_| after_separator);
        if let Some((test_count, rest)) = line.strip_prefix("Ran ").and_then(split_number)
            && starts_with_any(rest, &[" test in ", " tests in "])
        {
            self.flush_report(results);
            self.pending_test = None;
            self.test_count = Some(test_count);
        } else if let Some(("FAIL" | "ERROR" | "UNEXPECTED SUCCESS", test)) = header {
            self.flush_report(results);
            self.failure = parse_test_id(test).map(|id| FailureReport::new(test, id));
        } else if let Some(report) = &mut self.failure {
            report.parse_line(line, results);
        } else if let Some(test_count) = self.test_count.take_if(|_| !line.is_empty()) {
            if starts_with_any(line, &["OK", "FAILED", "NO TESTS RAN"]) {
                let failed =
                    sum_counts_after(line, &["failures=", "errors=", "unexpected successes="]);
                let skipped = sum_counts_after(line, &["skipped=", "expected failures="]);
                results.finish_run(Some(Counts::from_total(test_count, failed, skipped)));
            }
        } else {
            self.parse_verbose_line(line, results);
        }
        let is_pending = self.pending_test.is_some() || self.test_count.is_some();
        LineSubscription::All.enable_if(is_separator || self.failure.is_some() || is_pending)
    }
}

impl UnittestParser {
    fn parse_verbose_line(&mut self, line: &str, results: &mut TestResults) {
        if line.starts_with("test")
            && let Some(id) = parse_test_id(line)
        {
            self.pending_test = Some(id);
        }
        if self.pending_test.is_none() {
            return;
        }
        let outcome = match line.rsplit(" ... ").next().unwrap_or(line) {
            "ok" => Some(TestOutcome::Passed),
            "FAIL" | "ERROR" => None,
            result if starts_with_any(result, &["skipped ", "expected failure"]) => {
                Some(TestOutcome::Skipped)
            }
            _ => return,
        };
        if let (Some(id), Some(outcome)) = (self.pending_test.take(), outcome) {
            results.record_test(outcome, &id);
        }
    }

    fn flush_report(&mut self, results: &mut TestResults) {
        match self.failure.take() {
            Some(FailureReport { id, error_kind: Some(kind), error, .. }) => {
                results.record_error(kind, &id, &error);
            }
            Some(report) => results.record_subtest_failure(&report.id, &report.subtest),
            None => {}
        }
    }
}

impl FailureReport {
    fn new(test: &str, id: String) -> Self {
        let error_kind = if id.starts_with("unittest.loader.") {
            Some(NonTestError::Build)
        } else {
            let method = test.split(' ').next().unwrap_or(test);
            is_in_list(method, FIXTURE_METHODS).then_some(NonTestError::Fixture)
        };
        let subtest = test.split_once(") ").map_or("", |(_, label)| label).to_owned();
        Self { id, subtest, error_kind, error: test.to_owned(), frame_count: 0 }
    }

    fn parse_line(&mut self, line: &str, results: &mut TestResults) {
        if line.starts_with("Traceback ") {
            self.frame_count = 0;
        } else if line.starts_with("  File \"") {
            // unittest omits its own frames, so the first frame is the test or fixture method.
            let function = line.rsplit_once(", in ").map_or("", |(_, function)| function);
            if self.frame_count == 0 && is_in_list(function, FIXTURE_METHODS) {
                self.error_kind.get_or_insert(NonTestError::Fixture);
            }
            self.frame_count = self.frame_count.saturating_add(1);
        } else if self.frame_count > 0 && line.starts_with(char::is_alphabetic) {
            self.frame_count = 0;
            line.clone_into(&mut self.error);
            results.scan_failure_message(line);
        }
    }
}

/// Returns the ID in `test_x (module.Class.test_x)`. Appends the method if Python < 3.11 omits it.
fn parse_test_id(text: &str) -> Option<String> {
    let (method, rest) = text.split_once(' ')?;
    let (path, _) = rest.strip_prefix('(')?.split_once(')')?;
    let has_method = path.strip_suffix(method).is_some_and(|class| class.ends_with('.'));
    let id = if has_method { path.to_owned() } else { format!("{path}.{method}") };
    (!path.contains(' ')).then_some(id)
}
