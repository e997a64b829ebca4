//! Parses `RSpec` output, which names failed and pending examples, and only counts passed ones.

use super::{Counts, LineSubscription, NonTestError, OutputParser, TestOutcome, TestResults};
use crate::text::{self, split_indent, split_number, starts_with_any, strip_item_number};

#[derive(Default)]
pub(super) struct RspecParser {
    /// The outcome of the examples in the current list.
    list_outcome: Option<TestOutcome>,
    current_example: String,
    /// The index of the next failure in the rerun list, which gives their files in order.
    next_rerun_index: u32,
}

impl OutputParser for RspecParser {
    fn parse_line(&mut self, line: &str, results: &mut TestResults) -> LineSubscription {
        let (indent, text) = split_indent(line);
        let after_count = split_number(line).map_or("", |(_, rest)| rest);
        if line == "Failures:" {
            self.list_outcome = Some(TestOutcome::Failed);
            self.next_rerun_index = results.failed.get_next_index();
        } else if let Some(file) = parse_rerun_file(line) {
            let index = self.next_rerun_index;
            self.next_rerun_index = index.saturating_add(1);
            results.failed.set_location(index..self.next_rerun_index, file);
        } else if line.starts_with("Pending: (Failures listed here") {
            self.list_outcome = Some(TestOutcome::Skipped);
        } else if let Some(file) = line.strip_prefix("An error occurred while loading ") {
            results.record_error(NonTestError::Build, file.trim_end_matches('.'), line);
        } else if line.starts_with("An error occurred in a") && line.ends_with(" hook.") {
            results.record_error(NonTestError::Fixture, "", line);
        } else if starts_with_any(after_count, &[" example, ", " examples, "]) {
            let count = |label| text::sum_counts_before(line, &[label]);
            let counts = Counts::from_total(count("example"), count("failure"), count("pending"));
            results.finish_run(Some(counts));
            self.list_outcome = None;
        } else if let Some(outcome) = self.list_outcome {
            if let Some(example) = strip_item_number(text).filter(|_| indent == 2) {
                example.clone_into(&mut self.current_example);
                results.record_test(outcome, example);
            } else if outcome == TestOutcome::Failed {
                self.parse_failure_line(text, results);
            }
        }
        LineSubscription::All.enable_if(self.list_outcome.is_some())
    }
}

impl RspecParser {
    fn parse_failure_line(&self, text: &str, results: &mut TestResults) {
        const HOOK_PREFIXES: &[&str] =
            &["before {", "before(", "before do", "after {", "after(", "after do"];
        match text.strip_prefix("Failure/Error: ") {
            Some(source) if starts_with_any(source, HOOK_PREFIXES) => {
                results.record_error(NonTestError::Fixture, &self.current_example, source);
            }
            None if !text.starts_with('#') => results.scan_failure_message(text),
            _ => {}
        }
    }
}

/// Returns the path in `rspec ./a_spec.rb:4 # title` or `rspec './a_spec.rb[1:2]' # title`.
fn parse_rerun_file(line: &str) -> Option<&str> {
    let (target, _) = line.strip_prefix("rspec ")?.split_once(" # ")?;
    target.trim_start_matches(['\'', '"']).split([':', '[', '\\']).next()
}
