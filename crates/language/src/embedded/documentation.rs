//! Finds the `>>>` examples and fenced code in documentation.

use std::ops::Range;

use super::{EmbeddedTests, RegionKind, TestRegion};
use crate::iter_lines;

/// How a Markdown, reStructuredText or plain text document embeds tests.
pub const DOCUMENTATION_TESTS: EmbeddedTests =
    EmbeddedTests { kind: RegionKind::Doctest, markers: &[""], find_regions };

/// Returns the lines from each `>>>` to the next blank line, without the docstring's quotes.
pub(crate) fn find_doctest_lines(text: &str, range: Range<usize>) -> Vec<Range<usize>> {
    let (mut tests, mut is_example) = (Vec::new(), false);
    for (range, line) in iter_lines(text, range) {
        let trimmed = line.trim_end();
        let content = trimmed.trim_end_matches("\"\"\"").trim_end_matches("'''");
        let unquoted = content.trim_start().trim_start_matches(['\u{feff}', 'r', '"', '\'']);
        is_example = !content.trim().is_empty() && (is_example || unquoted.starts_with(">>>"));
        tests.extend(is_example.then_some(range.start..range.start + content.len()));
    }
    tests
}

/// Returns all of the document `text` as one region, whose tests are its doctests and fenced code.
fn find_regions(text: &str) -> Vec<TestRegion> {
    let (mut tests, mut is_in_fence) = (find_doctest_lines(text, 0..text.len()), false);
    for (range, line) in iter_lines(text, 0..text.len()) {
        let is_fence = parse_fence(line.trim_start_matches('\u{feff}')).is_some();
        tests.extend((is_in_fence || is_fence).then_some(range));
        is_in_fence ^= is_fence;
    }
    tests.sort_by_key(|range| range.start);
    tests.dedup_by_key(|range| range.start);
    vec![TestRegion { owner: String::new(), range: 0..text.len(), tests }]
}

/// Returns the info string of `line`, or `None` if it is not a code fence.
pub(crate) fn parse_fence(line: &str) -> Option<&str> {
    let line = line.trim();
    (line.starts_with("```") || line.starts_with("~~~"))
        .then(|| line.trim_start_matches(['`', '~']))
}
