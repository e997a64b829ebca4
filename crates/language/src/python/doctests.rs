//! Finds the doctests in Python docstrings.

use std::collections::HashMap;
use std::ops::Range;

use crate::embedded::statements::{get_string_length, split_statements};
use crate::embedded::{
    EmbeddedTests, RegionKind, TestRegion, find_doctest_lines, make_unique_name,
};

pub(super) const DOCTESTS: EmbeddedTests =
    EmbeddedTests { kind: RegionKind::Doctest, markers: &[">>>"], find_regions };

/// Returns the docstring region of the module and each function and class, empty if it has none.
fn find_regions(text: &str) -> Vec<TestRegion> {
    let statements = split_statements(text, "#");
    let is_blank = |range: &&Range<usize>| text[(*range).clone()].trim().is_empty();
    let is_code = |range: &Range<usize>| text[range.clone()].trim_start().starts_with(|c| c != '#');
    let make_region = |owner: String, from: usize| {
        let first = from + statements[from..].iter().position(is_code)?;
        let blank_count = statements[from..first].iter().rev().take_while(is_blank).count();
        let mut range = statements[first - blank_count].start..statements[first].start;
        let mut tests = Vec::new();
        if is_docstring(&text[statements[first].clone()]) {
            let last = first + statements[first + 1..].iter().take_while(is_blank).count();
            range.end = statements[last].end;
            tests = find_doctest_lines(text, statements[first].clone());
        }
        Some(TestRegion { owner, range, tests })
    };
    let mut regions = Vec::from_iter(make_region(String::new(), 0));
    let (mut scopes, mut name_counts) = (Vec::<(usize, &str)>::new(), HashMap::new());
    for (index, range) in statements.iter().enumerate().filter(|(_, range)| is_code(range)) {
        let line = &text[range.clone()];
        let (code, indent) = (line.trim(), line.len() - line.trim_start().len());
        scopes.retain(|(outer, _)| *outer < indent);
        let header = ["def ", "async def ", "class "].iter().find_map(|it| code.strip_prefix(it));
        let Some(name) = header.and_then(|it| it.split(['(', ':', '[']).next()) else { continue };
        scopes.push((indent, name));
        let next = statements[index + 1..].iter().find(|range| is_code(range));
        let next_indent = next.and_then(|next| text[next.clone()].find(|c| c != ' ' && c != '\t'));
        if next_indent > Some(indent) {
            let path: Vec<_> = scopes.iter().map(|(_, name)| *name).collect();
            let owner = make_unique_name(&mut name_counts, &path.join("."));
            regions.extend(make_region(owner, index + 1));
        }
    }
    regions
}

fn is_docstring(statement: &str) -> bool {
    let string = statement.trim().trim_start_matches(['r', 'R', 'u', 'U']);
    string.starts_with(['"', '\'']) && {
        let rest = string[get_string_length(string.as_bytes())..].trim_start();
        rest.is_empty() || rest.starts_with('#')
    }
}
