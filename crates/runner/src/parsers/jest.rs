//! Parses jest output, which lists passing tests only for a single file or under `--verbose`.

use super::js_hooks::FailureReport;
use super::{Counts, LineSubscription, NonTestError, OutputParser, TestOutcome, TestResults};
use crate::text::{split_indent, starts_with_any, strip_duration};

const WORKER_ERRORS: &[&str] = &["A jest worker process", "Jest worker encountered"];

#[derive(Default)]
pub(super) struct JestParser {
    /// The test file that the current results belong to.
    file: Option<String>,
    block: ReportBlock,
    after_suite_totals: bool,
    /// True in the summary that repeats every failure when a run has more than 20 files.
    in_summary: bool,
}

/// The kind of block that the last `●` heading started.
#[derive(Default)]
enum ReportBlock {
    #[default]
    Other,
    Failure(FailureReport),
    FileError,
}

impl OutputParser for JestParser {
    fn parse_line(&mut self, line: &str, results: &mut TestResults) -> LineSubscription {
        let (indent, text) = split_indent(line);
        if line == "Summary of all failing tests" {
            // With only the `summary` reporter, jest prints no failure before this line.
            *self = Self { in_summary: self.file.is_some(), ..Self::default() };
        } else if indent <= 1 && starts_with_any(text, &["PASS ", "FAIL "]) {
            let file = text[5..].trim_start();
            // In coloured output, jest pads the project name with an extra space.
            self.file = Some(file.split(" (").next().unwrap_or(file).replace("  ", " "));
            self.block = ReportBlock::Other;
        } else if let Some(suites) = line.strip_prefix("Test Suites: ") {
            results.stopped_early |= suites.contains(" of ") && !suites.contains("skipped");
            *self = Self { after_suite_totals: true, ..Self::default() };
        } else if let Some(totals) = line.strip_prefix("Tests: ") {
            if std::mem::take(&mut self.after_suite_totals) {
                let counts = Counts::parse(totals, &["passed"], &["failed"], &["skipped", "todo"]);
                results.finish_run(Some(counts));
            }
        } else if self.in_summary || text.is_empty() {
        } else if let Some(file) = &self.file {
            match line.strip_prefix("  ● ") {
                Some(title) => self.block = ReportBlock::start(title, file, results),
                None => self.block.parse_line(text, file, results),
            }
        }
        LineSubscription::All.enable_if(self.file.is_some())
    }
}

impl ReportBlock {
    fn start(title: &str, file: &str, results: &mut TestResults) -> Self {
        match title {
            "Test suite failed to run" => Self::FileError,
            // jasmine reports a synthetic, always failing test for a `describe` body that throws.
            _ if title.ends_with("encountered a declaration exception") => Self::FileError,
            _ if title == "Console" || title.starts_with([' ', '\u{a0}']) => Self::Other,
            _ if title.starts_with("Cannot log after tests are done") => Self::Other,
            _ => {
                let test = title.replace(" › ", " > ");
                results.record_located_test(TestOutcome::Failed, &test, file);
                Self::Failure(FailureReport::new(test))
            }
        }
    }

    fn parse_line(&mut self, text: &str, file: &str, results: &mut TestResults) {
        match self {
            Self::Failure(report) => report.parse_line(text, results),
            Self::FileError => {
                let kind = if text.contains("must contain at least one test") {
                    NonTestError::NoTests
                } else if starts_with_any(text, WORKER_ERRORS) {
                    NonTestError::Crash
                } else {
                    NonTestError::Build
                };
                results.record_error(kind, file, text);
                *self = Self::Other;
            }
            Self::Other => {
                let skipped = text.strip_prefix("○ skipped ").or(text.strip_prefix("✎ todo "));
                if let Some(title) = text.strip_prefix("✓ ") {
                    let title = strip_duration(title).unwrap_or(title);
                    results.record_located_test(TestOutcome::Passed, title, file);
                } else if let Some(title) = skipped {
                    results.record_located_test(TestOutcome::Skipped, title, file);
                }
            }
        }
    }
}
