//! Extracts a runner's results and failure messages from its output, without what the tests printed.
//!
//! A line is kept only if a rule matches it, so uncaptured output is dropped like captured output.

mod rules;

use std::borrow::Cow;
use std::collections::HashSet;

use regex::bytes::{Regex, RegexBuilder};
use rules::{DIAGNOSTIC_RULES, ExtractionRule, get_extraction_rules};

use crate::run::{Run, Termination};
use crate::test_results::TestResults;

/// The outcome of the run that wrote the output.
#[derive(Clone, Copy)]
pub enum RunOutcome<'a> {
    Passed,
    /// The run failed. `expected_text` is the repro's `--expect` option.
    Failed {
        expected_text: Option<&'a str>,
    },
}

struct CompiledRule {
    start: Regex,
    /// The pattern that ends the block, or `None` for a rule that applies to one line.
    end: Option<Regex>,
    is_kept: bool,
}

fn compile_rule(rule: &ExtractionRule) -> CompiledRule {
    let compile = |pattern: &str| {
        let regex = RegexBuilder::new(&format!("^(?:{pattern})")).unicode(false).build();
        regex.expect("every rule is a valid regular expression")
    };
    let (start, end, is_kept) = match *rule {
        ExtractionRule::Line(start) => (start, None, true),
        ExtractionRule::Message(start, end) => (start, Some(end), true),
        ExtractionRule::Captured(start, end) => (start, Some(end), false),
    };
    CompiledRule { start: compile(start), end: end.map(compile), is_kept }
}

/// Returns the results and failure messages in `output`, followed by a count of the omitted lines.
///
/// If the run failed without a failed test, lines that match `DIAGNOSTIC_RULES` are kept too.
pub fn extract_results(output: &str, outcome: RunOutcome) -> String {
    let run = Run::from_output(&[], None, [output.as_bytes()], Termination::Exited(1));
    let runners = run.runner_results.iter().map(|results| results.runner);
    let mut rules: Vec<_> = runners.flat_map(get_extraction_rules).collect();
    let mut required_text = None;
    if let RunOutcome::Failed { expected_text } = outcome
        && !run.runner_results.iter().any(TestResults::has_failed_test)
    {
        rules.extend(DIAGNOSTIC_RULES);
        required_text = expected_text;
    }
    let rules: Vec<_> = rules.into_iter().map(compile_rule).collect();
    let lines: Vec<_> =
        run.group_lines_by_package().into_iter().filter_map(decode_go_event).collect();
    let passes = lines.iter().filter_map(|line| line.trim_start().strip_prefix("--- PASS: "));
    let passed_go_tests: HashSet<_> = passes.filter_map(|rest| rest.split(' ').next()).collect();

    let (mut results, mut omitted_count) = (String::new(), 0);
    let (mut block, mut is_in_passed_test): (Option<&CompiledRule>, _) = (None, false);
    for line in lines.iter().map(|line| line.trim_end()) {
        // The end of a block may be in the truncated part of a long output.
        let is_truncation_marker = line.ends_with(" bytes of output cut]");
        let end = block.and_then(|rule| rule.end.as_ref()).filter(|_| !is_truncation_marker);
        block = block.filter(|_| end.is_some_and(|end| !end.is_match(line.as_bytes())));
        // `go test -v` prints `t.Log` and `t.Error` alike, before the test's result.
        if line.starts_with("=== ") || line.starts_with("--- ") {
            let test = line.split_whitespace().nth(2).filter(|_| line.starts_with("=== "));
            is_in_passed_test = test.is_some_and(|test| passed_go_tests.contains(test));
        }
        let mut kept_length = line.len();
        block = block.or_else(|| {
            let (rule, start_match) =
                rules.iter().find_map(|rule| Some((rule, rule.start.find(line.as_bytes())?)))?;
            if rule.end.is_none() {
                kept_length = line.floor_char_boundary(start_match.end());
            }
            Some(rule)
        });
        let is_required = || required_text.is_some_and(|text| line.contains(text));
        let is_kept = block.map_or_else(is_required, |rule| rule.is_kept);
        if line.is_empty() {
            if !results.is_empty() && !results.ends_with("\n\n") {
                results.push('\n');
            }
        } else if is_kept && !(is_in_passed_test && line.starts_with(' ')) {
            results.extend([&line[..kept_length], "\n"]);
        } else {
            omitted_count += 1;
        }
    }
    match omitted_count {
        0 => results,
        1 => results + "[1 line of other output not published]\n",
        _ => format!("{results}[{omitted_count} lines of other output not published]\n"),
    }
}

/// Returns the text of a `go test -json` event, `None` for an event without text, or else `line`.
fn decode_go_event(line: &str) -> Option<Cow<'_, str>> {
    let is_event = line.starts_with("{\"") && line.contains("\"Action\":\"");
    match is_event.then(|| serde_json::from_str::<serde_json::Value>(line)) {
        Some(Ok(event)) => event["Output"].as_str().map(|text| text.to_owned().into()),
        _ => Some(line.into()),
    }
}
