//! Finds literals that occur in both a test and the source.

use std::collections::BTreeSet;

use reprogate_language::tokens::{contains_any_token, is_in_list, is_number, parse_string};

/// Numbers too common to be specific to one test.
const COMMON_NUMBERS: &str = "10 100 1000 16 32 64 0.0 1.0 255 256 1024";
const MAX_LIST_TOKEN_COUNT: usize = 200;

/// Returns the distinctive strings, numbers and number lists in `code`, with normalized quotes.
pub(super) fn extract_literals(code: &[&str]) -> impl Iterator<Item = String> {
    code.iter().enumerate().filter_map(|(index, &token)| match parse_string(token) {
        Some(text) => (text.len() >= 3).then(|| format!("\"{text}\"")),
        None if matches!(token, "[" | "(") => parse_number_list(&code[index + 1..]),
        None => (is_number(token) && token.len() > 1 && !is_in_list(token, COMMON_NUMBERS))
            .then(|| token.to_owned()),
    })
}

fn parse_number_list(after_bracket: &[&str]) -> Option<String> {
    let mut tokens = after_bracket.iter().take(MAX_LIST_TOKEN_COUNT);
    let end = tokens.position(|token| !(is_number(token) || is_in_list(token, ", -")))?;
    let numbers: Vec<_> = after_bracket[..end].iter().filter(|token| is_number(token)).collect();
    let is_distinctive = numbers.len() > 1 && numbers.iter().any(|it| !is_in_list(it, "0 1"));
    (is_distinctive && is_in_list(after_bracket[end], "] )"))
        .then(|| format!("[{}]", after_bracket[..end].concat().trim_end_matches(',')))
}

/// Returns true if `code` returns a single constant.
fn returns_constant(code: &[&str]) -> bool {
    let Some(index) = code.iter().position(|token| *token == "return") else { return false };
    let value: Vec<_> = code[index + 1..].iter().filter(|it| !is_in_list(it, "; } , -")).collect();
    match value[..] {
        [&"[", &"]"] => true,
        [token] if is_in_list(token, "None null nil undefined True False true false {") => true,
        [token] => is_number(token) || parse_string(token).is_some(),
        _ => false,
    }
}

/// Returns true if `code`, followed by `body`, uses the literals `test_values` in a special case or
/// a hard-coded return value.
///
/// One shared literal is insufficient: a correct fix often has the message or limit under test.
pub(super) fn is_hard_coded(code: &[&str], body: &[&str], test_values: &BTreeSet<String>) -> bool {
    let find_shared = |code: &[&str]| -> BTreeSet<_> {
        extract_literals(code).filter(|literal| test_values.contains(literal)).collect()
    };
    let (literals, body_literals) = (find_shared(code), find_shared(body));
    let has_number = literals.iter().any(|literal| !literal.starts_with('"'));
    let arm_end = code.iter().position(|token| *token == "=>").unwrap_or(0);
    let has_comparison = contains_any_token(code, "== === !== in equals eq case matches")
        || !find_shared(&code[..arm_end]).is_empty();
    // A single word, such as `none`, may be a keyword that the fix must handle.
    let is_phrase = |literal: &String| !literal.trim_matches('"').chars().all(char::is_alphabetic);
    let compares_phrase = contains_any_token(code, "== === !==") && literals.iter().any(is_phrase);
    // A key lookup after a membership test, or a type check, is not specific to one input.
    let is_generic = code.contains(&"typeof")
        || (code.contains(&"in") && !has_number && body_literals == literals);
    let is_specific = literals.len() > 1
        || literals.iter().any(|literal| literal.starts_with('['))
        || !body_literals.is_empty()
        || ((compares_phrase || has_number) && (returns_constant(code) || returns_constant(body)));
    let is_special_case = has_comparison && !is_generic && is_specific;
    let is_table = literals.len() > 1 && contains_any_token(code, ": {");
    let is_fixed_return = code.first() == Some(&"return") && returns_constant(code);
    !literals.is_empty() && (is_special_case || (has_number && (is_table || is_fixed_return)))
}
