//! Finds the test points of `ava --tap` that report an error outside a test.
//!
//! ava writes an uncaught exception as a failed point, followed by a point for the file's exit.

use super::{NonTestError, TestResults};
use crate::text::contains_any;

const HOOK_NAMES: &[&str] =
    &["before", "beforeEach", "after", "afterEach", "after.always", "afterEach.always"];
const MAX_EXCEPTION_COUNT: usize = 1000;

#[derive(Default)]
pub(super) struct AvaErrors {
    /// The recorded name of the last failed point.
    last_failure: String,
    /// The failed points that are not assertions, each with true if it is a load error.
    exceptions: Vec<(String, bool)>,
    /// The test files whose process exited with an error.
    exited_files: Vec<String>,
}

impl AvaErrors {
    /// Parses the `title` of a failed point that is recorded as `name`. Returns false for a test.
    pub(super) fn parse_failure(
        &mut self,
        title: &str,
        name: &str,
        results: &mut TestResults,
    ) -> bool {
        name.clone_into(&mut self.last_failure);
        if let Some((file, _)) = title.split_once(" exited with a non-zero exit code: ") {
            if self.exited_files.len() < MAX_EXCEPTION_COUNT {
                self.exited_files.push(file.to_owned());
            }
        } else if let Some(file) = title.strip_prefix("No tests found in ") {
            results.record_error(NonTestError::NoTests, file, title);
        } else if is_hook_title(title) {
            results.record_error(NonTestError::Fixture, title, &format!("{title} failed"));
        } else {
            return false;
        }
        true
    }

    /// Parses a `line` of the last failed point's YAML block.
    pub(super) fn parse_diagnostic(&mut self, line: &str) {
        // ava wraps everything that a test throws in an `AssertionError`.
        let class = line.strip_prefix("    name: ").filter(|class| *class != "AssertionError");
        if let Some(class) = class.filter(|_| self.exceptions.len() < MAX_EXCEPTION_COUNT) {
            let name = std::mem::take(&mut self.last_failure);
            let is_load_error = (class == "SyntaxError" && !name.contains("JSON"))
                || contains_any(&name, &["Cannot find module ", "Cannot find package "]);
            self.exceptions.push((name, is_load_error));
        }
    }

    /// Records the errors of the exited files. `has_tests` is false if the stream planned no test.
    pub(super) fn record_errors(&self, has_tests: bool, results: &mut TestResults) {
        if self.exited_files.is_empty() {
            return;
        }
        let get_kind = |is_load_error: bool| {
            if is_load_error || !has_tests { NonTestError::Build } else { NonTestError::Crash }
        };
        for (name, is_load_error) in &self.exceptions {
            results.record_error(get_kind(*is_load_error), name, name);
        }
        let kind = get_kind(self.exceptions.iter().any(|(_, is_load_error)| *is_load_error));
        for file in &self.exited_files {
            results.record_error(kind, file, &format!("{file} exited with a non-zero exit code"));
        }
    }
}

/// Returns true for a default hook title, such as `calc › beforeEach hook for adds`.
pub(super) fn is_hook_title(title: &str) -> bool {
    title.split(" › ").filter_map(|part| part.split_once(" hook")).any(|(hook, rest)| {
        HOOK_NAMES.contains(&hook) && (rest.is_empty() || rest.starts_with(" for "))
    })
}
