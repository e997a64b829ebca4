//! Finds the doctests in Rust doc comments.

use std::collections::HashMap;
use std::ops::Range;

use super::items::{ItemKind, ItemList, parse_items};
use crate::embedded::{EmbeddedTests, RegionKind, TestRegion, make_unique_name, parse_fence};
use crate::iter_lines;

pub(super) const DOCTESTS: EmbeddedTests =
    EmbeddedTests { kind: RegionKind::Doctest, markers: &["```", "~~~"], find_regions };

/// Returns a region for each doctest in a doc comment, and an empty region where one can be added.
fn find_regions(text: &str) -> Vec<TestRegion> {
    let mut regions = Vec::new();
    collect_body_regions(text, &parse_items(text), "", &mut regions);
    regions.sort_by_key(|region| (region.range.start, region.range.end));
    regions
}

fn collect_body_regions(text: &str, body: &ItemList, parent: &str, regions: &mut Vec<TestRegion>) {
    if body.is_test {
        return;
    }
    collect_comment_regions(text, body.range.clone(), ("//!", parent), regions);
    let mut name_counts = HashMap::new();
    let items = body.items.iter().filter(|item| !matches!(item.kind, ItemKind::InnerAttribute));
    for item in items.filter(|item| !item.is_test) {
        let name = item.header.strip_prefix("pub ").unwrap_or(item.header);
        let owner = format!("{parent} / {}", make_unique_name(&mut name_counts, name));
        let preceding_text = text[..item.range.start].trim_end_matches([' ', '\t']);
        if preceding_text.ends_with(['\n', '\u{feff}']) || preceding_text.is_empty() {
            let range = preceding_text.len()..item.range.end;
            collect_comment_regions(text, range, ("///", &owner), regions);
        }
        if let ItemKind::Container { body, .. } = &item.kind {
            collect_body_regions(text, body, &format!("{owner} !"), regions);
        }
    }
}

/// Appends the doctest regions of one doc comment, each with its preceding blank lines and heading.
/// Other text stays source, because a derive macro may use it as a program's help text.
fn collect_comment_regions(
    text: &str,
    range: Range<usize>,
    (prefix, owner): (&str, &str),
    regions: &mut Vec<TestRegion>,
) {
    let (mut heading_start, mut end) = (None, range.start);
    let mut open_fence: Option<(usize, usize, bool)> = None;
    for (range, line) in iter_lines(text, range) {
        let line = line.trim();
        let Some(content) = line.strip_prefix(prefix).map(str::trim) else {
            let is_attribute = line.starts_with(if prefix == "///" { "#[" } else { "#![" });
            if line.is_empty() || line.starts_with("// ") || (is_attribute && line.ends_with(']')) {
                (heading_start, open_fence) = (None, None);
                continue;
            }
            break;
        };
        end = range.end;
        let is_heading =
            matches!(content.trim_matches(['#', ' ', ':']), "" | "Example" | "Examples");
        match (parse_fence(content), open_fence) {
            (Some(info), None) => {
                let start = heading_start.take().unwrap_or(range.start);
                open_fence = Some((start, range.start, is_doctest_fence(info)));
            }
            (Some(_), Some((start, fence_start, is_doctest))) => {
                let tests = Vec::from_iter(Some(fence_start..end));
                let region = TestRegion { owner: owner.into(), range: start..end, tests };
                regions.extend(is_doctest.then_some(region));
                open_fence = None;
            }
            (None, None) if is_heading => heading_start = heading_start.or(Some(range.start)),
            _ => heading_start = None,
        }
    }
    regions.push(TestRegion { owner: owner.into(), range: end..end, tests: Vec::new() });
}

fn is_doctest_fence(info: &str) -> bool {
    let attributes = ["", "rust", "should_panic", "no_run", "compile_fail", "standalone_crate"];
    let mut words = info.split([',', ' ']);
    words.all(|it| attributes.contains(&it) || it.starts_with("edition") || it.starts_with("E0"))
}
