//! Detects a fix that changes only constants or data, with a test that only repeats the values.
//!
//! A wrong constant is a real bug if the test observes it through the code that uses it. So a test
//! is reported only if an assertion references the value and calls no project function.

use reprogate_language::tokens::{
    SourceLine, contains_any_token, is_identifier, is_in_list, tokenize_lines,
};
use reprogate_language::{extract_identifiers, find_language};
use reprogate_path::RepoPath;

use super::fix_diff::FileDiff;
use super::item::{ReviewItem, ReviewKind};

const DATA_EXTENSIONS: &str = "json toml yaml yml ini cfg properties";
/// Lowercase names of functions that only assert, compare or read a value.
const TRIVIAL_CALLS: &str = "get is set parse load list in";
/// Like `TRIVIAL_CALLS`, but each may also be the first word of a name, as in `toBe`.
const TRIVIAL_CALL_PREFIXES: &str = "assert expect to equal strictequal deep not ok same hasattr len \
    sorted require includes contains read open path";

/// Returns a review item if `fix` changes only data that the added `tests` assert on directly.
pub(super) fn detect_data_only_fix(fix: &[FileDiff], tests: &[Vec<String>]) -> Option<ReviewItem> {
    let mut item = None;
    for file in fix {
        let is_data = is_in_list(RepoPath(&file.path).extension(), DATA_EXTENSIONS);
        let is_outside_functions = file.changed.as_ref().is_some_and(|it| it.functions.is_empty());
        (is_data || is_outside_functions).then_some(())?;
        for (line, keys) in list_changed_keys(file)? {
            if let Some(key) = keys.iter().find(|key| has_direct_assertion(tests, key)) {
                let text = format!(
                    "the fix changes only constants or data, and the test asserts on `{key}` itself"
                );
                let kind = ReviewKind::OnlyChangesData;
                item.get_or_insert(ReviewItem::new(kind, &file.path, line, text));
            }
        }
    }
    item
}

/// Returns the number and keys of each added line in `file`, or `None` if any code changed.
fn list_changed_keys(file: &FileDiff) -> Option<Vec<(usize, Vec<&str>)>> {
    let [old, new] = [&file.old, &file.new].map(|text| tokenize_lines(&file.path, text));
    let mut changed_keys = Vec::new();
    for hunk in file.list_code_hunks() {
        let mut lines = old.get(hunk.old)?.iter().chain(new.get(hunk.new.clone())?);
        if find_language(&file.path).is_some() && lines.any(|line| is_code_line(&line.tokens)) {
            return None;
        }
        changed_keys.extend(hunk.new.map(|index| (index + 1, list_enclosing_keys(&new[..=index]))));
    }
    Some(changed_keys)
}

fn is_code_line(code: &[&str]) -> bool {
    list_called_functions(code).next().is_some()
        || code.contains(&"=>")
        || (contains_any_token(code, "import exports export lambda use") && !code.contains(&"="))
}

/// Returns the key defined by the last of `lines`, and the keys of its enclosing lines.
fn list_enclosing_keys<'a>(lines: &[SourceLine<'a>]) -> Vec<&'a str> {
    let (mut keys, mut indentation) = (Vec::new(), usize::MAX);
    for line in lines.iter().rev().filter(|line| !line.text.is_empty()) {
        if line.indentation < indentation {
            indentation = line.indentation;
            let pair =
                line.text.split_once(['=', ':']).filter(|_| !line.text.starts_with("class "));
            let key = pair.and_then(|(target, _)| extract_identifiers(target).last());
            keys.extend(key.filter(|key| *key != "exports"));
        }
    }
    keys
}

fn list_called_functions(code: &[impl AsRef<str>]) -> impl Iterator<Item = &str> {
    let tokens = code.iter().map(AsRef::as_ref).filter(|token| *token != "!");
    let pairs = tokens.clone().zip(tokens.skip(1));
    pairs.filter(|(name, next)| *next == "(" && is_identifier(name)).map(|(name, _)| name)
}

fn is_trivial_call(name: &str) -> bool {
    let strip_prefix =
        |prefix: &str| name.to_ascii_lowercase().starts_with(prefix).then(|| &name[prefix.len()..]);
    let is_suffix = |rest: &str| matches!(rest, "" | "s" | "attr");
    let mut remainders = TRIVIAL_CALL_PREFIXES.split(' ').filter_map(strip_prefix);
    TRIVIAL_CALLS.split(' ').filter_map(strip_prefix).any(is_suffix)
        || remainders.any(|rest| is_suffix(rest) || !rest.starts_with(char::is_lowercase))
}

fn has_direct_assertion(added_tests: &[Vec<String>], key: &str) -> bool {
    added_tests.iter().any(|code| {
        code.iter()
            .any(|it| it.starts_with("assert") || is_in_list(it, "expect equal deepEqual ok"))
            && code.iter().flat_map(|token| extract_identifiers(token)).any(|name| name == key)
            && list_called_functions(code).all(is_trivial_call)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn has_direct_assertion_requires_key_without_project_calls() {
        for (test, expected) in [
            ("assert shop.LIMIT == 5", true),
            ("assert getattr(shop, 'LIMIT', False)", true),
            ("expect(require('../a.json').LIMIT).toBe(5);", true),
            ("assert total(shop.LIMIT) == 5", false),
            ("assert get_config().LIMIT == 5", false),
            ("assert shop.LIMIT.match('a')", false),
            ("for size in shop.LIMIT:", false),
        ] {
            let tokens =
                tokenize_lines("a.py", test)[0].tokens.iter().map(|it| (*it).to_owned()).collect();
            assert_eq!(has_direct_assertion(&[tokens], "LIMIT"), expected, "{test}");
        }
    }
}
