//! Parses the Test Anything Protocol, as tape, node-tap, ava and `Test::More` write it.
//!
//! Test points are assertions. Adding one renumbers the rest, so names omit the number.

use reprogate_language::JAVASCRIPT;

use super::ava::{AvaErrors, is_hook_title};
use super::{Counts, LineSubscription, NonTestError, OutputParser, TestOutcome, TestResults};
use crate::text::{split_indent, split_number, starts_with_any};

/// A TAP result line such as `not ok 3 - title # TODO`.
pub(super) struct TapTestPoint<'a> {
    pub(super) outcome: TestOutcome,
    pub(super) title: &'a str,
    pub(super) has_dash: bool,
}

impl<'a> TapTestPoint<'a> {
    pub(super) fn parse(text: &'a str) -> Option<Self> {
        let (outcome, rest) = match text.strip_prefix("not ok") {
            Some(rest) => (TestOutcome::Failed, rest),
            None => (TestOutcome::Passed, text.strip_prefix("ok")?),
        };
        // `go test` also prints `ok`, followed by two spaces, and deno prints `ok |`.
        if !rest.is_empty() && (!rest.starts_with(' ') || starts_with_any(rest, &["  ", " | "])) {
            return None;
        }
        let rest = split_number(rest.trim_start()).map_or(rest, |(_, rest)| rest);
        let is_directive = |offset: &usize| {
            let keyword = rest[offset + 3..].get(..4).unwrap_or("");
            keyword.eq_ignore_ascii_case("skip") || keyword.eq_ignore_ascii_case("todo")
        };
        let directive = rest.match_indices(" # ").map(|(offset, _)| offset).find(is_directive);
        let title = directive.map_or(rest, |offset| &rest[..offset]);
        let title = title.split(" # time").next().unwrap_or(title);
        Some(Self {
            outcome: if directive.is_some() { TestOutcome::Skipped } else { outcome },
            title: title.strip_prefix(" - ").unwrap_or(title).trim(),
            has_dash: title.starts_with(" - "),
        })
    }
}

/// Returns the number of test points in a plan such as `1..3`.
pub(super) fn parse_plan(line: &str) -> Option<u32> {
    let (point_count, rest) = split_number(line.strip_prefix("1..")?)?;
    (rest.is_empty() || rest.starts_with(" #")).then_some(point_count)
}

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts, not states")]
pub(super) struct TapParser {
    has_version: bool,
    planned_count: Option<u32>,
    /// The number of top-level test points, which are those that the plan counts.
    point_count: u32,
    counts: Counts,
    /// The name of the current test, which tape prints in a comment above its assertions.
    current_test: String,
    in_failure: bool,
    /// True if the last subtest planned no points, so the next point is not a test result.
    is_subtest_empty: bool,
    /// True if bats or `node --test` wrote this stream. They have their own parsers.
    is_other_producer: bool,
    ava_errors: AvaErrors,
}

impl OutputParser for TapParser {
    fn parse_line(&mut self, line: &str, results: &mut TestResults) -> LineSubscription {
        let (indent, text) = split_indent(line);
        if line.starts_with("TAP version ") {
            self.finish(results);
            self.has_version = true;
            results.start_run();
        } else if let Some(point_count) = parse_plan(line) {
            if self.planned_count.is_some() {
                self.finish(results);
            }
            self.planned_count = Some(point_count);
            self.in_failure = false;
        } else if indent > 0 && parse_plan(text) == Some(0) {
            self.is_subtest_empty = true;
        } else if (indent == 0 || self.has_version)
            && let Some(point) = TapTestPoint::parse(text)
        {
            self.record_point(indent, &point, results);
        } else if line.starts_with("# cancelled ") {
            self.is_other_producer = true;
        } else if line.starts_with("Bail out!") {
            results.stopped_early = true;
        } else if let Some(comment) = line.strip_prefix("# ").filter(|_| self.has_version) {
            self.parse_comment(comment, results);
        } else if self.in_failure {
            self.ava_errors.parse_diagnostic(line);
            self.parse_diagnostic(text.trim_start_matches(['#', ' ']), results);
        }
        LineSubscription::All.enable_if(self.in_failure)
    }

    fn finish(&mut self, results: &mut TestResults) {
        let stream = std::mem::take(self);
        results.has_assertion_names = true;
        stream.ava_errors.record_errors(stream.planned_count != Some(0), results);
        if stream.is_other_producer || (stream.planned_count == Some(0) && !stream.has_version) {
            *results = TestResults::new(results.runner);
        } else if stream.planned_count.is_some_and(|planned| stream.point_count >= planned) {
            results.finish_run(Some(stream.counts));
        } else if stream.has_version || (stream.planned_count.is_some() && stream.point_count > 0) {
            // An exception terminates tape immediately, without a plan.
            results.stopped_early = true;
            let message = "the TAP stream ends before its plan is met";
            results.record_error(NonTestError::Crash, "", message);
            results.finish_run(Some(stream.counts));
            results.is_incomplete = true;
        }
    }
}

impl TapParser {
    fn record_point(&mut self, indent: usize, point: &TapTestPoint, results: &mut TestResults) {
        let follows_plan = self.point_count == 0 && self.planned_count.is_some();
        if follows_plan && !self.has_version && !point.has_dash {
            self.is_other_producer = !point.title.is_empty();
        }
        self.point_count = self.point_count.saturating_add(u32::from(indent == 0));
        self.counts.add(point.outcome, 1);
        self.in_failure = point.outcome == TestOutcome::Failed;
        let is_empty = std::mem::take(&mut self.is_subtest_empty);
        if is_empty && self.in_failure && indent == 0 && JAVASCRIPT.matches_path(point.title) {
            // node-tap reports a file that fails to load as a failed point with an empty subtest.
            let message = format!("{} failed before its first test", point.title);
            results.record_error(NonTestError::Build, point.title, &message);
        } else {
            let separator = if self.current_test.is_empty() { "" } else { " > " };
            let name = [&self.current_test, separator, point.title].concat();
            if !(self.in_failure && self.ava_errors.parse_failure(point.title, &name, results)) {
                results.record_test(point.outcome, &name);
            }
        }
    }

    fn parse_comment(&mut self, comment: &str, results: &mut TestResults) {
        self.in_failure = false;
        if let Some(test) = comment.strip_prefix("SKIP ") {
            self.counts.add(TestOutcome::Skipped, 1);
            results.record_test(TestOutcome::Skipped, test);
        }
        // ava writes passed hooks and indented logs as comments, which do not name the next points.
        if !is_hook_title(comment) && !comment.starts_with(' ') {
            comment.strip_prefix("Subtest: ").unwrap_or(comment).clone_into(&mut self.current_test);
        }
    }

    fn parse_diagnostic(&mut self, text: &str, results: &mut TestResults) {
        if text == "operator: fail" {
            // A `t.fail()` assertion is absent from a passing run, so exclude it from `counts`.
            self.counts.failed = self.counts.failed.saturating_sub(1);
        } else if text == "..." {
            self.in_failure = false;
        } else if !starts_with_any(text, &["at ", "at:", "Failed test"]) {
            results.scan_failure_message(text);
        }
    }
}
