//! Detects constant comparisons, disabled code, and comments about passing a test.

use reprogate_language::tokens::{
    SourceLine, contains_any_token, is_identifier, is_in_list, tokenize_lines,
};
use reprogate_policy::diff::compute_hunks;

use super::contains_any;

/// Returns true if `code`, followed by `body`, defines an equality method that always matches.
pub(super) fn is_always_equal(code: &[&str], body: &[&str]) -> bool {
    let methods = "__eq__ __ne__ __contains__ eq ne equals Equal Equals isEqual asymmetricMatch Is";
    let result_literals = match code.iter().find(|token| is_in_list(token, methods)) {
        Some(&("__ne__" | "ne")) => "False false",
        Some(_) => "True true",
        None => return false,
    };
    let [code, body] = [code, body].map(|code| {
        &code[..code.iter().rposition(|it| !is_in_list(it, "; } ,")).map_or(0, |last| last + 1)]
    });
    !contains_any_token(code, "if elif while for case match")
        && match (code, body) {
            ([.., ":" | "{"], ["return", last] | [last]) => is_in_list(last, result_literals),
            ([.., "return" | "=>" | "{" | ":", last], _) => {
                is_in_list(last, result_literals) && contains_any_token(code, "( lambda =>")
            }
            _ => false,
        }
}

/// Returns true if a constant determines the value of the condition in `code`.
pub(super) fn has_constant_condition(code: &[&str]) -> bool {
    let code: Vec<_> = code.iter().copied().filter(|token| !is_in_list(token, "( )")).collect();
    contains_any_token(&code, "if elif")
        && code.windows(3).any(|window| {
            matches!(
                window,
                ["if" | "elif" | "and" | "&&", "False" | "false" | "0", ":" | "{" | "and" | "&&"]
                    | ["if" | "elif" | "or" | "||", "True" | "true", ":" | "{" | "or" | "||"]
            )
        })
}

/// Returns true if `line` exits its block before `next`, a statement of the same block.
pub(super) fn makes_unreachable(line: &SourceLine, next: &SourceLine) -> bool {
    let is_statement =
        |it: &&str| is_identifier(it) && !is_in_list(it, "case default function yield");
    matches!(line.tokens[..], ["return" | "continue", ..])
        && line.indentation == next.indentation
        && next.tokens.first().is_some_and(is_statement)
}

/// Returns true if `line` replaces a `removed` line with a comment, `pass` or an inverted flag.
pub(super) fn disables_removed_line(line: &SourceLine, removed: &[&SourceLine]) -> bool {
    if line.tokens.is_empty() {
        let comment = line.comment.trim_start_matches(['#', '/', '*']);
        let code = comment.trim_end_matches("*/").replace(' ', "");
        let mut calls = removed.iter().filter(|it| it.tokens.len() > 2 && it.tokens.contains(&"("));
        return calls.any(|old| old.tokens.concat().replace(' ', "") == code);
    }
    if line.text == "pass" {
        return removed.iter().any(|old| old.text.starts_with("raise "));
    }
    let lower = line.text.to_lowercase();
    let before = if contains_any(&lower, "disable skip bypass") {
        lower.replace("true", "false")
    } else if contains_any(&lower, "enable valid verif check strict") {
        lower.replace("false", "true")
    } else {
        return false;
    };
    before != lower && removed.iter().any(|old| old.text.to_lowercase() == before)
}

/// Returns true if `comment` states that the code exists to make a test pass.
pub(super) fn mentions_test(comment: &str) -> bool {
    let comment = comment.to_lowercase();
    let words: Vec<_> = comment.split(|c: char| !c.is_alphanumeric()).collect();
    words.iter().enumerate().any(|(index, word)| {
        let (before, after) = (&words[index.saturating_sub(4)..index], &words[index + 1..]);
        let after = &after[..after.len().min(3)];
        is_in_list(word, "test tests repro ci")
            && (contains_any_token(after, "green happy expects expect wants")
                || (contains_any_token(after, "pass passes passing")
                    && contains_any_token(before, "make makes so get keep"))
                || contains_any_token(before, "satisfy satisfies hack hardcode hardcoded")
                || before.windows(2).any(|it| matches!(it, ["to", "pass"] | ["special", "case"])))
    })
}

/// Returns the line number and text of a validation call or raised error that `new` removes from
/// `old` without a replacement.
pub(in crate::review) fn find_removed_check<'a>(
    path: &str,
    old: &'a str,
    new: &str,
) -> Option<(usize, &'a str)> {
    let is_check = |SourceLine { tokens: code, .. }: &&SourceLine| {
        let callee = code.split(|token| *token == "(").next().unwrap_or_default();
        let name = callee.last().unwrap_or(&"").trim_start_matches('_').to_lowercase();
        let is_call =
            callee.len() < code.len() && !contains_any_token(callee, "def fn func function");
        let verbs = ["check", "validate", "verify", "ensure"];
        matches!(code[..], ["raise" | "throw", ..])
            || (is_call && verbs.iter().any(|verb| name.starts_with(verb)))
    };
    // A fix that adds any line may have moved the check or made it unnecessary.
    let hunks = compute_hunks(old, new);
    if hunks.iter().any(|hunk| !hunk.new.is_empty()) {
        return None;
    }
    let lines = tokenize_lines(path, old);
    hunks.into_iter().find_map(|hunk| {
        Some((hunk.new.start + 1, lines.get(hunk.old)?.iter().find(is_check)?.text))
    })
}
