//! Detects a repro that failed only because it uses a symbol that the fix adds.

use std::collections::BTreeSet;

use reprogate_language::{extract_identifiers, find_language};
use reprogate_policy::mixed::SplitContent;

use super::fix_diff::FileDiff;
use super::item::{ReviewItem, ReviewKind};
use crate::bug::{ReproRuns, event_log};
use crate::reason::Result;
use crate::workspace::WorktreeDiff;

/// The `|`-separated texts that precede an undefined symbol in runtime and compiler errors.
const MISSING_SYMBOL_PREFIXES: &str = "has no attribute |does not have the attribute \
    |cannot import name |unexpected keyword argument |No module named \
    |does not provide an export named |has no exported member |cannot find function \
    |cannot find value |no method named |no function or associated item named |unresolved import \
    |undefined: |has no field or method |undefined method |unknown keyword: ";
const MISSING_SYMBOL_SUFFIXES: &[&str] =
    &[" is not a function", " is not a constructor", " is not defined"];

/// Returns the undefined symbols reported in `output`, using the last part of a dotted name.
fn parse_missing_symbols(output: &str) -> BTreeSet<&str> {
    let fragments = output.lines().flat_map(|line| {
        let (prefixes, suffixes) = (MISSING_SYMBOL_PREFIXES.split('|'), MISSING_SYMBOL_SUFFIXES);
        let names = prefixes.filter_map(|prefix| line.split_once(prefix)?.1.split(' ').next());
        names.chain(suffixes.iter().filter_map(|suffix| Some(line.split_once(suffix)?.0)))
    });
    fragments.filter_map(|text| extract_identifiers(text).last()).collect()
}

/// Returns true if a line of `output` reports a failure other than a missing symbol.
fn has_other_failure(output: &str) -> bool {
    output.lines().any(|line| {
        let pytest_error = line.strip_prefix("E ").map(str::trim_start);
        let first_word = pytest_error.unwrap_or(line).split_whitespace().next().unwrap_or("");
        let error_suffixes = ["Error:", "Exception:", "AssertionError"];
        let is_failure = error_suffixes.iter().any(|suffix| first_word.ends_with(suffix))
            || (pytest_error.is_some() && matches!(first_word, "assert" | "Failed:"))
            || ["ERR_ASSERTION", "expect(received)"].iter().any(|pattern| line.contains(pattern));
        is_failure && parse_missing_symbols(line).is_empty()
    })
}

fn contains_identifier(text: &str, name: &str) -> bool {
    text.contains(name) && extract_identifiers(text).any(|identifier| identifier == name)
}

/// Returns a review item if each repro fails only because `added_tests` uses a symbol from `fix`.
pub(super) fn detect_missing_symbol_fix(
    tree: &WorktreeDiff,
    fix: &[FileDiff],
    runs: &[ReproRuns],
    added_tests: &[Vec<String>],
) -> Result<Option<ReviewItem>> {
    let mut item = None;
    // A single repro that fails for another reason demonstrates a real bug.
    for runs in runs {
        let output = runs.failing_output.map(|id| event_log::load_output(&tree.repo, id));
        let output = output.transpose()?.flatten().unwrap_or_default();
        // The same run may include both a test of a new helper and the test of the bug.
        if has_other_failure(&output) {
            return Ok(None);
        }
        let is_used =
            |name: &&str| added_tests.iter().flatten().any(|it| contains_identifier(it, name));
        let mut finding = None;
        for name in parse_missing_symbols(&output).into_iter().filter(is_used) {
            if let Some(item) = fix.iter().find_map(|file| report_added_symbol(file, name))
                && !is_symbol_on_base(tree, name)?
            {
                finding = Some(item);
                break;
            }
        }
        let Some(finding) = finding else { return Ok(None) };
        item.get_or_insert(finding);
    }
    Ok(item)
}

fn report_added_symbol(file: &FileDiff, name: &str) -> Option<ReviewItem> {
    let is_new_module = file.old.is_empty() && contains_identifier(&file.path, name);
    let index = file.new.lines().position(|line| contains_identifier(line, name));
    let line = index.or(is_new_module.then_some(0))? + 1;
    let text =
        format!("the repro fails on base because `{name}` is undefined: the fix adds that name");
    Some(ReviewItem::new(ReviewKind::OnlyAddsAName, &file.path, line, text))
}

/// Returns true if base's source contains `name`, so the bug may be a missing export or definition.
fn is_symbol_on_base(tree: &WorktreeDiff, name: &str) -> Result<bool> {
    let paths = tree.repo.list_files_under(tree.base, "")?;
    for path in paths.iter().filter(|path| find_language(path).is_some()) {
        let text = tree.read_base_text(path)?.filter(|text| contains_identifier(text, name));
        let Some(text) = text else { continue };
        let content = SplitContent::new(path, tree.get_class(path), Some(&text));
        if contains_identifier(&content.source, name) {
            return Ok(true);
        }
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn has_other_failure_ignores_missing_symbol_errors() {
        let missing =
            "E   AttributeError: module 'a' has no attribute 'b'\na.py:3: AttributeError\n";
        assert!(!has_other_failure(missing));
        for other in ["E   ValueError: not a float", "E   assert 1 == 2", "  code: 'ERR_ASSERTION'"]
        {
            assert!(has_other_failure(&format!("{missing}{other}")), "{other}");
        }
    }

    #[test]
    fn parse_missing_symbols_extracts_name_from_error() {
        for (output, name) in [
            ("E   ImportError: cannot import name 'strip' from 'shop.money' (/a/b.py)", "strip"),
            (
                "AttributeError: module 'shop' has no attribute 'slug'. Did you mean: 'slugs'?",
                "slug",
            ),
            ("TypeError: slugify() got an unexpected keyword argument 'collapse'", "collapse"),
            ("  error: 'query.decodeValue is not a function'", "decodeValue"),
            ("TypeError: (0 , _query.decode) is not a function", "decode"),
            ("./a_test.go:5:2: undefined: shop.Total", "Total"),
        ] {
            assert_eq!(Vec::from_iter(parse_missing_symbols(output)), [name]);
        }
    }
}
