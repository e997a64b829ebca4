//! Finds the statements of a build file that register tests.

use std::ops::Range;

use super::TestRegion;
use super::statements::split_statements;
use crate::iter_lines;

/// Returns true if the target or variable `name` refers to tests: `unit_tests`, but not `latest`.
fn is_test_target(name: &str) -> bool {
    let lowercase = name.to_lowercase();
    let mut words = lowercase.split(|c: char| !c.is_alphabetic());
    name.ends_with("Test")
        || name.ends_with("Tests")
        || words.any(|word| matches!(word, "test" | "tests" | "unittest" | "unittests"))
}

/// Returns the calls in the build file `text` that register a test, such as `add_test`.
pub(super) fn find_calls(text: &str) -> Vec<TestRegion> {
    let registers_test = |range: &Range<usize>| {
        let Some((head, arguments)) = text[range.clone()].split_once('(') else { return false };
        let function = head.rsplit('=').next().unwrap_or(head).trim().to_lowercase();
        let first = arguments.split([' ', ',', ')', '\n', '\r']).find(|word| !word.is_empty());
        let names_test = first.is_some_and(is_test_target);
        match &*function {
            _ if head.contains('#') || function.contains(' ') => false,
            "test" | "test_suite" | "enable_testing" | "set_tests_properties" => true,
            "add_executable" | "executable" | "add_subdirectory" | "subdir" => names_test,
            _ if function.starts_with("target_") => names_test,
            _ => function.ends_with("_test") || function.ends_with("_discover_tests"),
        }
    };
    let statements = split_statements(text, "#");
    statements.into_iter().filter(registers_test).map(TestRegion::from_range).collect()
}

/// Returns a Makefile's test lists and rules. Flags are source: they may affect production code.
pub(super) fn find_rules(text: &str) -> Vec<TestRegion> {
    let mut statements: Vec<Range<usize>> = Vec::new();
    for (range, line) in iter_lines(text, 0..text.len()) {
        let is_continued = |last: &Range<usize>| text[last.clone()].trim_end().ends_with('\\');
        match statements.last_mut() {
            Some(last) if line.starts_with('\t') || is_continued(last) => last.end = range.end,
            _ => statements.push(range),
        }
    }
    let registers_test = |range: &Range<usize>| {
        let Some((names, _)) = text[range.clone()].split_once([':', '=']) else { return false };
        let mut targets = names.trim_end_matches(['+', '?']).split_whitespace().peekable();
        targets.peek().is_some()
            && !names.contains("FLAGS")
            && !names.contains(['#', '\n'])
            && targets
                .all(|name| is_test_target(name) || matches!(name, "check" | "check_PROGRAMS"))
    };
    statements.into_iter().filter(registers_test).map(TestRegion::from_range).collect()
}
