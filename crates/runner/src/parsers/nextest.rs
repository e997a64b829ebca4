//! Parses `cargo nextest run` output.

use super::libtest::PanicMessageParser;
use super::{Counts, LineSubscription, NonTestError, OutputParser, TestOutcome, TestResults};
use crate::text::contains_any;

/// The width of the right-aligned status column. A test's own output is indented past it.
const STATUS_WIDTH: usize = 12;

#[derive(Default)]
pub(super) struct NextestParser {
    panic_parser: PanicMessageParser,
}

impl OutputParser for NextestParser {
    fn parse_line(&mut self, line: &str, results: &mut TestResults) -> LineSubscription {
        let is_header = line.starts_with("    Starting ") && line.contains(" across ");
        if is_header && line.contains(" binar") {
            results.start_recognised_run();
        } else if !results.is_recognised {
        } else if let Some((status, rest)) = parse_status(line) {
            record_status(status, rest, results);
        } else if results.is_running() {
            self.panic_parser.parse_line(line, results);
        }
        LineSubscription::Exclusive.enable_if(results.is_running())
    }
}

fn parse_status(line: &str) -> Option<(&str, &str)> {
    let (status, rest) = line.split_at_checked(STATUS_WIDTH)?;
    let (_, rest) = rest.strip_prefix(" [")?.split_once("] ")?;
    let without_progress = rest.strip_prefix('(').and_then(|rest| rest.split_once(") "));
    Some((status.trim_start(), without_progress.map_or(rest, |(_, name)| name)))
}

fn record_status(status: &str, rest: &str, results: &mut TestResults) {
    if status == "Summary" {
        results.stopped_early |= rest.split(' ').next().is_some_and(|run| run.contains('/'));
        let failed = ["failed", "timed out", "exec failed"];
        results.finish_run(Some(Counts::parse(rest, &["passed"], &failed, &["skipped"])));
    } else if status.starts_with("SETUP") {
        if status.contains("FAIL") {
            results.record_error(NonTestError::Fixture, "", &format!("setup script {rest} failed"));
        }
    } else if contains_any(status, &["FAIL", "SIG", "ABORT", "ABRT", "SEGV", "TIMEOUT", "TMT"]) {
        if status.starts_with("TRY") != results.is_running() {
            results.record_test(TestOutcome::Failed, rest);
        }
    } else if status.ends_with("PASS") || status.ends_with("LEAK") {
        results.record_test(TestOutcome::Passed, rest);
    } else if status == "SKIP" {
        results.record_test(TestOutcome::Skipped, rest);
    }
}
