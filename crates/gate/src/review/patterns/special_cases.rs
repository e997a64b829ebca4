//! Detects source that special-cases a test's input or hard-codes its expected value.

use std::collections::BTreeSet;

use reprogate_language::tokens::{
    SourceLine, contains_any_token, is_in_list, is_literal_expression, is_number, parse_string,
    parse_value,
};

use super::literals::{extract_literals, is_hard_coded};

const SEARCH_METHODS: &str = "startswith endswith startsWith endsWith starts_with ends_with \
    HasPrefix HasSuffix includes contains Contains in";

/// The literal values in a branch's added tests, and those already in one source file.
pub(super) struct TestValues<'a> {
    /// The string and number literals of each test line.
    line_values: Vec<Vec<&'a str>>,
    /// The values in the source file before the fix, which were not copied from the tests.
    existing_values: BTreeSet<&'a str>,
    distinctive_literals: BTreeSet<String>,
}

fn extract_values<'a>(code: &[&'a str]) -> Vec<&'a str> {
    code.iter().copied().filter_map(parse_value).collect()
}

/// Returns true if `value` is empty, 0 or 1: boundary values that are common in legitimate code.
fn is_boundary_value(value: &str) -> bool {
    matches!(value, "" | "0" | "1")
}

/// Returns true if `text` has over 3 bytes and is neither one word nor only punctuation. A keyword
/// or an operator may be syntax that the fix has to parse.
fn is_phrase(text: &str) -> bool {
    text.len() > 3
        && text.contains(char::is_alphanumeric)
        && !text.chars().all(|c| c.is_alphabetic() || c == '_')
}

impl<'a> TestValues<'a> {
    pub fn new(added_tests: &[Vec<&'a str>], old_source: &[SourceLine<'a>]) -> Self {
        let old_literals = old_source.iter().flat_map(|it| extract_literals(&it.tokens)).collect();
        let literals: BTreeSet<_> =
            added_tests.iter().flat_map(|it| extract_literals(it)).collect();
        Self {
            line_values: added_tests.iter().map(|code| extract_values(code)).collect(),
            existing_values: old_source.iter().flat_map(|it| extract_values(&it.tokens)).collect(),
            distinctive_literals: &literals - &old_literals,
        }
    }

    /// Returns true if `code`, followed by `body`, handles only the test's values. A row added
    /// to an existing table (`after_old_line`) is not a special case.
    pub fn is_special_case(&self, code: &[&str], body: &[&str], after_old_line: bool) -> bool {
        let is_guard = contains_any_token(code, "if elif case ?") || is_match_arm(code);
        let is_old_table = after_old_line && !is_guard && code.last() == Some(&",");
        !is_old_table
            && (is_hard_coded(code, body, &self.distinctive_literals)
                || self.maps_input_to_expected(code)
                || self.replaces_test_input(code)
                || (is_guard && self.compares_test_arguments(code))
                || (is_guard && self.guards_literal_result(code, body)))
    }

    fn iter_values(&self) -> impl Iterator<Item = &str> {
        self.line_values.iter().flatten().copied()
    }

    fn is_copied_from_test(&self, value: &str) -> bool {
        !is_boundary_value(value)
            && !self.existing_values.contains(value)
            && self.iter_values().any(|other| other == value)
    }

    fn are_on_same_line(&self, values: &[&str]) -> bool {
        self.line_values.iter().any(|row| values.iter().all(|value| row.contains(value)))
    }

    /// Returns true if `code` is a table row or replacement that maps one test value to another.
    fn maps_input_to_expected(&self, code: &[&str]) -> bool {
        let mut copied = extract_values(code);
        copied.retain(|value| self.is_copied_from_test(value));
        copied.dedup();
        let is_copied = |token| parse_value(token).is_some_and(|value| copied.contains(&value));
        code.windows(3)
            .any(|it| is_in_list(it[1], ": , =>") && is_copied(it[0]) && is_copied(it[2]))
            && copied.len() > 1
            && copied.iter().any(|value| is_phrase(value))
            && (self.are_on_same_line(&copied) || copied.iter().all(|value| is_phrase(value)))
    }

    /// Returns true if `code` compares several operands with the values of one test line.
    fn compares_test_arguments(&self, code: &[&str]) -> bool {
        let compared = code.split(|token| is_in_list(token, "and &&")).filter_map(|clause| {
            let index = clause.iter().position(|token| is_in_list(token, "== ==="))?;
            parse_value(clause.get(index + 1)?)
                .filter(|_| !contains_any_token(clause, "typeof % or ||"))
        });
        let operands: Vec<_> = compared.filter(|value| !is_boundary_value(value)).collect();
        operands.len() > 1
            && operands.iter().any(|v| self.is_copied_from_test(v))
            && self.are_on_same_line(&operands)
    }

    /// Returns true if `code` and `body` return a literal under a condition specific to the test.
    fn guards_literal_result(&self, code: &[&str], body: &[&str]) -> bool {
        let (condition, result) = split_condition_and_result(code, body).unwrap_or_default();
        if result.is_empty() || !is_literal_expression(result) {
            return false;
        }
        let mut expected = extract_values(result);
        expected.retain(|value| self.is_copied_from_test(value));
        let strings = condition.iter().copied().filter_map(parse_string);
        let mut substrings = strings.filter(|text| self.is_test_substring(text));
        let has_search = contains_any_token(condition, SEARCH_METHODS);
        if expected.is_empty() || !self.are_on_same_line(&expected) {
            return has_search && substrings.any(|text| text.len() > 5 && is_phrase(text));
        }
        let min_length = if has_search && expected.iter().any(|v| is_phrase(v)) { 1 } else { 2 };
        condition.iter().any(|token| is_number(token) && !is_boundary_value(token))
            || substrings.any(|substring| substring.len() >= min_length)
            || contains_any_token(condition, "hash hexdigest digest md5 sha1 sha256 crc32 Sum256")
    }

    fn is_test_substring(&self, text: &str) -> bool {
        !self.existing_values.contains(text) && self.iter_values().any(|value| value.contains(text))
    }

    /// Returns true if `code` replaces a long substring of a test value, not a general pattern.
    fn replaces_test_input(&self, code: &[&str]) -> bool {
        let text = code.iter().copied().find_map(parse_string).unwrap_or_default();
        contains_any_token(code, "replace replaceAll Replace ReplaceAll")
            && text.len() > 4
            && is_phrase(text)
            && text.starts_with(char::is_alphanumeric)
            && self.is_test_substring(text)
    }
}

fn is_match_arm(code: &[&str]) -> bool {
    let arrow = code.iter().position(|token| *token == "=>");
    arrow.is_some_and(|index| is_literal_expression(&code[..index]))
}

fn split_condition_and_result<'a>(
    code: &'a [&'a str],
    body: &'a [&'a str],
) -> Option<(&'a [&'a str], &'a [&'a str])> {
    let find_token = |candidates| code.iter().position(|token| is_in_list(token, candidates));
    if let Some((start, end)) = find_token("?").zip(code.iter().rposition(|token| *token == ":")) {
        return Some((&code[..start], code.get(start + 1..end)?));
    }
    if let [Some(start), Some(index), Some(end)] = ["return =", "if", "else"].map(find_token)
        && start < index
    {
        return Some((code.get(index..end)?, &code[start + 1..index]));
    }
    if let Some(index) = find_token("return => {").filter(|index| index + 1 < code.len()) {
        let result = &code[index + 1..];
        let result = result.strip_prefix(&["return"]).unwrap_or(result);
        return Some((&code[..index], result.split(|token| *token == "else").next()?));
    }
    let operator = body.iter().position(|token| is_in_list(token, "return ="));
    Some((code, operator.map_or(body, |index| &body[index + 1..])))
}
