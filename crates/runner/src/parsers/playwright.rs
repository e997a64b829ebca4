//! Parses Playwright Test output. Only the `list` reporter names the tests that passed.
//!
//! Test names omit the line and column, which change when the file is edited.

use super::js_hooks::FailureReport;
use super::{Counts, LineSubscription, OutputParser, TestOutcome, TestResults};
use crate::test_names::TestNames;
use crate::text::{split_indent, split_number, strip_duration, strip_item_number};

#[derive(Default)]
pub(super) struct PlaywrightParser {
    /// The failure being printed.
    failure: Option<FailureReport>,
    /// Tests listed with `✘`. If no failure report follows, they are expected failures.
    listed_failures: TestNames,
    /// The outcome of the last summary line, whose tests may be listed under it.
    summary_outcome: Option<TestOutcome>,
}

impl OutputParser for PlaywrightParser {
    fn parse_line(&mut self, line: &str, results: &mut TestResults) -> LineSubscription {
        let (indent, text) = split_indent(line);
        if line.starts_with("Running ") && line.contains(" using ") && line.contains(" worker") {
            *self = Self::default();
            results.start_recognised_run();
        } else if !results.is_running() && self.summary_outcome.is_none() {
        } else if let Some((outcome, count)) = parse_count(text).filter(|_| indent == 2) {
            if self.summary_outcome.replace(outcome).is_none() {
                results.finish_run(Some(Counts::default()));
                for title in self.listed_failures.iter().filter(|_| self.failure.is_none()) {
                    results.record_test(TestOutcome::Skipped, title);
                }
            }
            let mut counts = Counts::default();
            counts.add(outcome, count);
            results.add_counts(counts);
            results.stopped_early |= text.ends_with("did not run") || text.ends_with("interrupted");
        } else if let Some(outcome) = self.summary_outcome {
            match parse_test_name(text).filter(|_| indent == 4) {
                Some(title) => results.record_test(outcome, &title),
                None => self.summary_outcome = None,
            }
        } else if indent == 2
            && let Some(title) = strip_item_number(text).and_then(parse_test_name)
        {
            self.failure = Some(FailureReport::new(title));
        } else if let Some(report) = self.failure.as_mut().filter(|_| !text.is_empty()) {
            report.parse_line(text, results);
        } else if let Some((outcome, title)) = parse_result(text) {
            match outcome {
                TestOutcome::Failed => self.listed_failures.push(&title),
                _ => results.record_test(outcome, &title),
            }
        }
        LineSubscription::All.enable_if(results.is_running() || self.summary_outcome.is_some())
    }
}

/// Parses a line such as `2 passed (1.2s)`. A flaky test counts as failed despite its retry.
fn parse_count(text: &str) -> Option<(TestOutcome, u32)> {
    let (count, label) = split_number(text)?;
    let outcome = match label.split(" (").next()? {
        " passed" => TestOutcome::Passed,
        " failed" | " flaky" => TestOutcome::Failed,
        " skipped" | " did not run" | " interrupted" => TestOutcome::Skipped,
        _ => return None,
    };
    Some((outcome, count))
}

/// Parses a line such as `✓  1 a.spec.ts:3:1 › adds (5ms)`.
fn parse_result(text: &str) -> Option<(TestOutcome, String)> {
    let (marker, rest) = text.split_once(' ')?;
    let outcome = match marker {
        "✓" | "ok" => TestOutcome::Passed,
        "✘" | "x" => TestOutcome::Failed,
        "-" => TestOutcome::Skipped,
        _ => return None,
    };
    let (_, title) = split_number(rest.trim_start())?;
    Some((outcome, parse_test_name(strip_duration(title).unwrap_or(title))?))
}

fn parse_test_name(title: &str) -> Option<String> {
    let parts = title.trim_end_matches(['─', ' ']).trim_start().split(" › ");
    let parts: Vec<_> = parts.map(|part| strip_position(part).unwrap_or(part)).collect();
    (parts.len() > 1).then(|| parts.join(" > "))
}

fn strip_position(part: &str) -> Option<&str> {
    let (rest, column) = part.rsplit_once(':')?;
    let (file, line) = rest.rsplit_once(':')?;
    (line.parse::<u32>().is_ok() && column.parse::<u32>().is_ok()).then_some(file)
}
