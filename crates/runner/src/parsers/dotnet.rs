//! Parses `dotnet test` output from the `VSTest` console logger: one summary per assembly.

use super::{Counts, LineSubscription, NonTestError, OutputParser, TestOutcome, TestResults};
use crate::text::{split_bracketed_suffix, split_number, starts_with_any};

const SECTION_HEADINGS: &[&str] =
    &["  Stack Trace:", "  Standard ", "  Debug Trace:", "Test Run ", "Test run for ", "[xUnit"];

#[derive(Default)]
pub(super) struct DotnetParser {
    /// The number of started assemblies without a summary. Assemblies run in parallel.
    running_assembly_count: u32,
    /// The number of `Test run for` lines whose `A total of` line has not been printed yet.
    pending_header_count: u32,
    /// True if the command names assemblies, not projects. A verbose summary then covers them all.
    has_assembly_arguments: bool,
    in_message: bool,
    /// True in a verbose summary, which prints each count on its own line.
    in_summary: bool,
}

impl OutputParser for DotnetParser {
    fn parse_line(&mut self, line: &str, results: &mut TestResults) -> LineSubscription {
        self.in_summary &= line.starts_with(' ');
        // Only the first line of a message is indented, so the next heading ends it.
        self.in_message &= !starts_with_any(line, SECTION_HEADINGS) && parse_result(line).is_none();
        if line.starts_with("Test run for ") && line.contains(".dll") {
            self.pending_header_count = self.pending_header_count.saturating_add(1);
            self.start_assemblies(1, results);
        } else if let Some(assembly_count) = parse_assembly_count(line) {
            self.has_assembly_arguments = self.pending_header_count == 0;
            self.pending_header_count = self.pending_header_count.saturating_sub(1);
            if self.has_assembly_arguments {
                self.start_assemblies(assembly_count, results);
            }
        } else if self.in_summary {
            results.add_counts(parse_counts(line));
        } else if self.running_assembly_count == 0 {
        } else if starts_with_any(line, &["Passed! ", "Failed! ", "Skipped! "]) {
            self.finish_assembly(parse_counts(line), results);
        } else if line.starts_with("Total tests: ") {
            if self.has_assembly_arguments {
                self.running_assembly_count = 1;
            }
            self.finish_assembly(Counts::default(), results);
            self.in_summary = true;
        } else if starts_with_any(line, &["No test matches the given", "No test is available in"]) {
            self.finish_assembly(Counts::default(), results);
        } else if line.starts_with("The active test run was aborted") {
            results.stopped_early = true;
            results.record_error(NonTestError::Crash, "", line);
        } else if self.in_message {
            results.scan_failure_message(line);
        } else if line == "  Error Message:" {
            self.in_message = true;
        } else if let Some((outcome, test)) = parse_result(line) {
            results.record_test(outcome, test);
        }
        LineSubscription::All.enable_if(self.running_assembly_count > 0 || self.in_summary)
    }
}

impl DotnetParser {
    fn start_assemblies(&mut self, assembly_count: u32, results: &mut TestResults) {
        results.ensure_run_started();
        results.is_recognised = true;
        self.running_assembly_count = self.running_assembly_count.saturating_add(assembly_count);
    }

    fn finish_assembly(&mut self, counts: Counts, results: &mut TestResults) {
        self.in_message = false;
        results.finish_run(Some(counts));
        self.running_assembly_count -= 1;
        if self.running_assembly_count > 0 {
            results.start_run();
        }
    }
}

fn parse_assembly_count(line: &str) -> Option<u32> {
    let (assembly_count, rest) = split_number(line.strip_prefix("A total of ")?)?;
    (rest == " test files matched the specified pattern.").then_some(assembly_count)
}

fn parse_counts(line: &str) -> Counts {
    let find_count = |label| Some(split_number(line.split_once(label)?.1.trim_start())?.0);
    let count = |label| find_count(label).unwrap_or(0);
    Counts { passed: count("Passed:"), failed: count("Failed:"), skipped: count("Skipped:") }
}

/// Parses a line such as `  Failed Calc.Tests.Adds [3 ms]`. The duration is optional.
fn parse_result(line: &str) -> Option<(TestOutcome, &str)> {
    let (status, test) = line.strip_prefix("  ")?.split_once(' ')?;
    let outcome = TestOutcome::parse(status, ["Passed", "Failed", "Skipped"])?;
    Some((outcome, split_bracketed_suffix(test).map_or(test, |(test, _)| test)))
}
