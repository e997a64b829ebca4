//! Distinguishes hook failures from test failures in JavaScript runners that report both alike.
//!
//! A failure is attributed to a hook if its code frame shows the hook call above the throwing line.

use crate::test_results::{NonTestError, TestResults};
use crate::text::{contains_any, parse_code_frame, starts_with_any};

const HOOK_CALLS: &[&str] = &["beforeEach(", "beforeAll(", "afterEach(", "afterAll("];

/// A failed test whose details are being parsed.
pub(super) struct FailureReport {
    test: String,
    /// The first line of the failure's message.
    message: Option<String>,
    hook_detector: HookFailureDetector,
}

impl FailureReport {
    pub(super) fn new(test: String) -> Self {
        Self { test, message: None, hook_detector: HookFailureDetector::default() }
    }

    /// Parses the next non-empty `line` of a jest or Playwright failure.
    pub(super) fn parse_line(&mut self, line: &str, results: &mut TestResults) {
        let message = self.message.get_or_insert_with(|| line.to_owned());
        if self.hook_detector.detect_hook_failure(line) {
            results.record_error(NonTestError::Fixture, &self.test, message);
        } else if parse_code_frame(line).is_none() && !line.starts_with("at ") {
            results.scan_failure_message(line);
        }
    }
}

#[derive(Default)]
pub(super) struct HookFailureDetector {
    in_hook: bool,
}

impl HookFailureDetector {
    /// Consumes the next `line` of a failure. Returns true at the caret under a line inside a hook.
    pub(super) fn detect_hook_failure(&mut self, line: &str) -> bool {
        let Some(source) = parse_code_frame(line).map(str::trim) else {
            return std::mem::take(&mut self.in_hook) && line.trim_start().starts_with('|');
        };
        // Playwright's hooks are methods of `test`.
        let is_hook = starts_with_any(source.trim_start_matches("test."), HOOK_CALLS);
        let ends_hook = source.starts_with('}')
            || contains_any(source, &["it(", "it.", "test(", "test.", "function "]);
        self.in_hook = if is_hook {
            source.starts_with("test.") || !ends_hook
        } else {
            self.in_hook && !ends_hook && !source.contains("=>")
        };
        false
    }
}
