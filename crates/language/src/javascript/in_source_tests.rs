//! Finds Vitest's `if (import.meta.vitest)` blocks.

use crate::embedded::statements::split_statements;
use crate::embedded::{EmbeddedTests, RegionKind, TestRegion};
use crate::iter_lines;

pub(super) const IN_SOURCE_TESTS: EmbeddedTests =
    EmbeddedTests { kind: RegionKind::Block, markers: &["import.meta.vitest"], find_regions };

fn find_regions(text: &str) -> Vec<TestRegion> {
    let mut regions: Vec<TestRegion> = Vec::new();
    // Parse from the block's start, so that a preceding regex or JSX cannot affect the result.
    for (line_range, line_text) in iter_lines(text, 0..text.len()) {
        let is_start = line_text.starts_with("if")
            && line_text.replace(' ', "").starts_with("if(import.meta.vitest){")
            && regions.last().is_none_or(|last| last.range.end <= line_range.start);
        if is_start && let Some(block) = split_statements(&text[line_range.start..], "//").first() {
            let range = line_range.start..line_range.start + block.end;
            let code = text[range.clone()].trim_end().trim_end_matches(';');
            let is_whole_statement = code.ends_with('}') && !code.contains("\n} else");
            regions.extend(is_whole_statement.then(|| TestRegion::from_range(range)));
        }
    }
    regions
}
