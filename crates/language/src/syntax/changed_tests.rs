//! Compares the tests of two versions of a file.

use std::collections::HashSet;

use super::outline::{TestDefinition, parse_test_outline};

/// The differences between the tests of one file and its version on base.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ChangedTests {
    /// The added or modified tests.
    pub tests: Vec<TestDefinition>,
    /// True if code outside tests also changed, such as a helper or a table that any test may use.
    pub has_other_changes: bool,
}

pub fn find_changed_tests(path: &str, old: &str, new: &str) -> ChangedTests {
    let ((old_tests, old_rest), (tests, rest)) = (split_tests(path, old), split_tests(path, new));
    let old_tests: HashSet<_> =
        old_tests.iter().map(|(test, lines)| (&test.groups, lines)).collect();
    let tests =
        tests.into_iter().filter(|(test, lines)| !old_tests.contains(&(&test.groups, lines)));
    ChangedTests {
        tests: tests.map(|(test, _)| test).collect(),
        has_other_changes: rest != old_rest,
    }
}

/// Returns each test in `text` with its lines, and the lines outside tests and imports.
fn split_tests<'a>(
    path: &str,
    text: &'a str,
) -> (Vec<(TestDefinition, Vec<&'a str>)>, Vec<&'a str>) {
    let mut lines = split_lines(text);
    let normalize_lines = |lines: &[&'a str]| {
        lines.iter().map(|line| line.trim_end()).filter(|line| !line.is_empty()).collect()
    };
    let outline = parse_test_outline(path, text);
    let add_lines =
        |test: &TestDefinition| (test.clone(), normalize_lines(&lines[test.lines.clone()]));
    let tests = outline.tests.iter().map(add_lines).collect();
    let imports = outline.imports.into_iter().map(|import| import.lines);
    for range in outline.tests.into_iter().map(|test| test.lines).chain(imports) {
        lines[range].fill("");
    }
    (tests, normalize_lines(&lines))
}

pub(super) fn split_lines(text: &str) -> Vec<&str> {
    text.trim_start_matches('\u{feff}').split_inclusive('\n').collect()
}
