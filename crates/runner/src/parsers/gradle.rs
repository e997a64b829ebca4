//! Parses Gradle output. Counts are ignored: a passing run prints none to compare them with.
//!
//! `gradle -q` prints no tasks and no output for a pass, so only its exit code is used.

use super::{Counts, LineSubscription, NonTestError, OutputParser, TestOutcome, TestResults};

const STATUSES: [&str; 3] = ["PASSED", "FAILED", "SKIPPED"];

#[derive(Default)]
pub(super) struct GradleParser {
    /// Whether any test task had tests to run, or `None` before the first test task.
    had_tests: Option<bool>,
    /// True in the indented lines after a failed test's name, which contain its exception.
    in_failure: bool,
    /// The path of the task whose output this is. Test names lack their project and package.
    task: String,
}

impl OutputParser for GradleParser {
    fn parse_line(&mut self, line: &str, results: &mut TestResults) -> LineSubscription {
        self.in_failure &= line.starts_with(' ');
        if let Some(task) = line.strip_prefix("> Task :") {
            results.ensure_run_started();
            self.parse_task(task);
        } else if !results.is_running() {
        } else if line.starts_with("BUILD SUCCESSFUL") {
            let had_none = self.had_tests.take() == Some(false);
            results.finish_run(had_none.then(Counts::default));
        } else if line.starts_with("BUILD FAILED") {
            self.had_tests = None;
            // Gradle stops at the first failed task unless `--continue` is set.
            results.stopped_early = true;
            results.finish_run(None);
        } else if line.starts_with("> No tests found for given includes") {
            results.record_error(NonTestError::NoTests, "", line);
        } else if self.in_failure {
            results.scan_failure_message(line);
        } else if line.contains(" > ")
            && let Some((test, status)) = line.rsplit_once(' ')
        {
            self.in_failure = status == "FAILED";
            if self.in_failure && is_fixture_failure(test) {
                results.record_error(NonTestError::Fixture, test, line);
            } else if let Some(outcome) = TestOutcome::parse(status, STATUSES) {
                results.record_located_test(outcome, test, &self.task);
            }
        }
        LineSubscription::All.enable_if(results.is_running())
    }
}

impl GradleParser {
    fn parse_task(&mut self, task: &str) {
        let (path, state) = task.split_once(' ').unwrap_or((task, ""));
        self.task = format!(":{path}");
        let name = path.rsplit(':').next().unwrap_or(path);
        if name == "test" || name.ends_with("Test") {
            *self.had_tests.get_or_insert(false) |= !matches!(state, "NO-SOURCE" | "SKIPPED");
        }
    }
}

/// Returns true if `test` is a synthetic name for a failure in a class's setup or teardown.
fn is_fixture_failure(test: &str) -> bool {
    let method = test.rsplit(" > ").next();
    matches!(method, Some("initializationError" | "executionError" | "classMethod"))
}
