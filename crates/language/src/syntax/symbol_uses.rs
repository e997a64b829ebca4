//! Removes tests of symbols that the fix adds, which would stop other tests from building on base.

use std::collections::BTreeSet;

use super::changed_tests::split_lines;
use super::outline::parse_test_outline;
use crate::extract_identifiers;

/// Returns `text` without the tests that use any of `names`, and without the imports of `names`.
pub fn remove_symbol_uses(path: &str, text: &str, names: &BTreeSet<String>) -> String {
    let uses_symbol = |code: &str| extract_identifiers(code).any(|word| names.contains(word));
    let lines = split_lines(text);
    let mut kept: Vec<_> = lines.iter().map(|&line| line.to_owned()).collect();
    let outline = parse_test_outline(path, text);
    for import in outline.imports.into_iter().map(|import| import.lines) {
        let statement = lines[import.clone()].concat();
        if uses_symbol(&statement) {
            kept[import.clone()].fill(String::new());
            kept[import.start] = filter_import(&statement, uses_symbol).unwrap_or_default();
        }
    }
    for test in outline.tests {
        if uses_symbol(&lines[test.lines.clone()].concat()) {
            kept[test.lines].fill(String::new());
        }
    }
    kept.concat()
}

/// Removes the items that match `uses_symbol` from the import `statement`. `None` if none remain.
fn filter_import(statement: &str, uses_symbol: impl Fn(&str) -> bool) -> Option<String> {
    let (start, end) = match statement.find(['{', '(']) {
        Some(open) => (open + 1, statement.rfind(['}', ')'])?),
        None => (statement.find(" import ")? + " import ".len(), statement.trim_end().len()),
    };
    let (head, tail) = (&statement[..start], &statement[end..]);
    let items = statement.get(start..end)?.split(',').map(str::trim);
    let items: Vec<_> = items.filter(|item| !item.is_empty() && !uses_symbol(item)).collect();
    (!items.is_empty() && !uses_symbol(head) && !uses_symbol(tail))
        .then(|| format!("{head}{}{tail}", items.join(", ")))
}
