//! Parses the output of the mocha reporters that print its standard summary: spec, dot, list, min.

use super::{Counts, LineSubscription, NonTestError, OutputParser, TestOutcome, TestResults};
use crate::test_names::truncate_text;
use crate::text::{contains_any, split_indent, split_number, strip_duration, strip_item_number};

const HOOK_TITLES: &[&str] =
    &["\"before each\" hook", "\"before all\" hook", "\"after each\" hook", "\"after all\" hook"];

#[derive(Default)]
pub(super) struct MochaParser {
    /// The number of failures in the summary whose details have not been parsed yet.
    remaining_failure_count: u32,
    section: FailureSection,
}

#[derive(Default)]
enum FailureSection {
    #[default]
    Outside,
    /// A failure's title, with one suite per line, up to the trailing colon.
    Title(String),
    /// The failure's error message, up to the stack trace.
    Error,
}

impl OutputParser for MochaParser {
    fn parse_line(&mut self, line: &str, results: &mut TestResults) -> LineSubscription {
        let (indent, content) = split_indent(line);
        let count_split = split_number(content).filter(|_| indent == 2);
        match (count_split, std::mem::take(&mut self.section)) {
            (Some((passed, rest)), _) if strip_duration(rest) == Some(" passing") => {
                results.finish_run(Some(Counts { passed, ..Counts::default() }));
            }
            (Some((skipped, " pending")), _) => {
                results.add_counts(Counts { skipped, ..Counts::default() });
            }
            (Some((failed, " failing")), _) if results.is_recognised => {
                results.add_counts(Counts { failed, ..Counts::default() });
                self.remaining_failure_count = failed;
            }
            (Some(_), _)
                if self.remaining_failure_count > 0
                    && let Some(title) = strip_item_number(content) =>
            {
                self.remaining_failure_count -= 1;
                self.parse_title(title.to_owned(), results);
            }
            (_, FailureSection::Title(suites)) if !content.is_empty() => {
                self.parse_title(format!("{} > {content}", truncate_text(&suites, 4096)), results);
            }
            (_, FailureSection::Error)
                if !content.starts_with("at ") && (content.is_empty() || indent > 2) =>
            {
                // An uncaught error or a second `done()` fails a test that may also have passed.
                results.has_one_result_per_test &= !content.starts_with("Uncaught ")
                    && !content.contains("done() called multiple times");
                results.scan_failure_message(content);
                self.section = FailureSection::Error;
            }
            _ if indent >= 2 && self.remaining_failure_count == 0 => {
                parse_progress_line(content, results);
            }
            _ => {}
        }
        LineSubscription::All.enable_if(!matches!(self.section, FailureSection::Outside))
    }
}

impl MochaParser {
    fn parse_title(&mut self, title: String, results: &mut TestResults) {
        let Some(test) = title.strip_suffix(':') else {
            self.section = FailureSection::Title(title);
            return;
        };
        if contains_any(test, HOOK_TITLES) {
            results.record_error(NonTestError::Fixture, test, test);
        } else if test.contains("Uncaught error outside test suite") {
            results.record_error(NonTestError::Crash, "", test);
        } else {
            results.record_test(TestOutcome::Failed, test);
        }
        self.section = FailureSection::Error;
    }
}

fn parse_progress_line(content: &str, results: &mut TestResults) {
    match content.split_once(' ') {
        // Skip the `list` reporter's `suite title: 5ms` lines, whose names match no failure title.
        Some(("✔" | "✓", test)) if !(test.ends_with("ms") && test.contains(": ")) => {
            results.record_test(TestOutcome::Passed, strip_duration(test).unwrap_or(test));
        }
        Some(("-", test)) => results.record_test(TestOutcome::Skipped, test),
        _ => {}
    }
}
