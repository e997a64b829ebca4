//! Detects statements of existing tests that were removed or weakened.
//!
//! Tests are compared by statement, so formatting and order are ignored.

use std::collections::BTreeSet;

use reprogate_language::Multiset;
use reprogate_language::statements::{
    Statement, TestStatements, get_argument_length, is_assertion_keyword, parse_statements,
};
use reprogate_language::tokens::{
    SourceLine, contains_any_token, is_identifier, is_in_list, is_literal_expression, is_number,
    parse_string, parse_value,
};
use reprogate_policy::diff::{Hunk, compute_hunks};
use reprogate_policy::disabled_tests::is_skip;

/// Tokens that can weaken an assertion when they are added to it.
const WEAKENING_TOKENS: &str =
    "or || if not ! approx delta places abs rel abs_tol rel_tol atol rtol skip xfail";

/// A test statement on base that was removed or weakened, and its replacement, if any.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct WeakenedAssertion {
    /// The line number of the change in the current file.
    pub line: usize,
    pub old_text: String,
    pub new_text: Option<String>,
}

/// Returns the tokens that determine what is asserted, without those that a formatter changes.
fn get_significant_tokens<'a>(statement: &Statement<'a>) -> Vec<&'a str> {
    let kept = statement.strip_message().iter().filter(|it| !is_in_list(it, ", ; ( ) { } \\"));
    kept.map(|token| parse_string(token).unwrap_or(token)).collect()
}

/// Returns the values of the statement's strings and numbers, and its other tokens.
fn split_values<'a>(Statement { tokens, .. }: &Statement<'a>) -> (Vec<&'a str>, Vec<&'a str>) {
    let others = tokens.iter().copied().filter(|token| parse_value(token).is_none());
    (tokens.iter().copied().filter_map(parse_value).collect(), others.collect())
}

/// Returns the statements of `file` that are not in `other`. Among duplicates, returns those whose
/// first line `is_changed`.
fn subtract_statements<'a>(
    file: &'a TestStatements<'a>,
    other: &TestStatements<'a>,
    is_changed: impl Fn(&usize) -> bool,
) -> Vec<&'a Statement<'a>> {
    let mut remaining = Multiset::new(other.statements.iter().map(get_significant_tokens));
    let mut unmatched: Vec<_> = file.statements.iter().collect();
    unmatched.sort_by_cached_key(|statement| is_changed(&statement.lines.start));
    unmatched.retain(|statement| {
        let tokens = get_significant_tokens(statement);
        !tokens.is_empty() && !remaining.remove(&tokens)
    });
    unmatched.sort_by_key(|statement| statement.lines.start);
    unmatched
}

/// Returns true if `new` is `old` with additional arguments, cases or conditions.
fn is_extended(old: &Statement, new: &Statement) -> bool {
    let [old, new] = [old, new].map(|statement| &statement.tokens);
    let unquote = |token| parse_string(token).unwrap_or(token);
    // An added argument can share a token prefix with the next old argument, so try both matches.
    let (mut pending, mut visited) = (vec![(0, 0)], BTreeSet::new());
    while let Some((i, j)) = pending.pop() {
        let Some(token) = new.get(j) else {
            if old[i..].iter().all(|token| *token == ",") {
                return true;
            }
            continue;
        };
        if !visited.insert((i, j)) {
            continue;
        }
        if old.get(i).is_some_and(|old| unquote(old) == unquote(token)) {
            pending.push((i + 1, j + 1));
        }
        let start = if is_in_list(token, ", and &&") {
            j + 1
        } else if j > 0 && is_in_list(new[j - 1], "( [ {") {
            j
        } else {
            continue;
        };
        let end = start + get_argument_length(&new[start..]);
        if !contains_any_token(&new[start..end], WEAKENING_TOKENS) {
            pending.push((i, end));
            pending.extend((start == j && new.get(end) == Some(&",")).then_some((i, end + 1)));
        }
    }
    false
}

/// Returns true if `new` differs from `old` only by renamed identifiers or a stricter assertion.
fn is_renamed(old: &Statement, new: &Statement, names: &[BTreeSet<&str>; 2]) -> bool {
    const RESERVED_WORDS: &str = "True False true false None null nil in is not and or Exception";
    // Runners discover tests by name, so a renamed test header counts as a change.
    let may_be_renamed = !old.is_test_header();
    let (old, new) = (get_significant_tokens(old), get_significant_tokens(new));
    let is_matcher = |it: &str| {
        is_assertion_keyword(it) || it.starts_with("to") || it.to_lowercase().contains("equal")
    };
    let is_name = |name: &str| !is_in_list(name, RESERVED_WORDS) && !is_matcher(name);
    may_be_renamed
        && old.len() == new.len()
        && old.iter().zip(&new).all(|(old, new)| {
            let is_replaced = names[0].contains(old) && !names[1].contains(old);
            old == new
                || (is_replaced && names[1].contains(new) && is_name(old) && is_name(new))
                || is_stricter(old, new)
                || (is_number(old) && old.replace('_', "") == new.replace('_', ""))
        })
}

fn is_stricter(old: &str, new: &str) -> bool {
    const PAIRS: &str = "==:=== ==:is >=:> <=:< equal:strictEqual deepEqual:deepStrictEqual \
        toEqual:toStrictEqual toEqual:toBe assertEquals:assertEqual assertIn:assertEqual \
        assertAlmostEqual:assertEqual";
    is_in_list(&format!("{old}:{new}"), PAIRS) || (old == "Exception" && new.ends_with("Error"))
}

fn collect_identifiers<'a>(file: &TestStatements<'a>) -> BTreeSet<&'a str> {
    let tokens = file.statements.iter().flat_map(|statement| &statement.tokens);
    tokens.copied().filter(|token| is_identifier(token)).collect()
}

/// Returns true if `added` removes a row from the table in the setup statement `old`, or changes
/// only its values. Other changes to setup code are not reported.
fn has_removed_values(old: &Statement, added: &[&Statement]) -> bool {
    let (values, other_tokens) = split_values(old);
    let is_table = is_literal_expression(&old.tokens)
        || contains_any_token(&old.tokens, "parametrize each for")
        || old.tokens.last() == Some(&",")
        || old.tokens.windows(2).any(|window| window == ["=", "["]);
    let mut added = added.iter().map(|new| split_values(new));
    !values.is_empty()
        && !added.clone().any(|(new_values, _)| values.iter().all(|it| new_values.contains(it)))
        && (is_table || added.any(|(_, new_tokens)| new_tokens == other_tokens))
}

/// Returns the first test statement in `base` that `current` removes or weakens.
///
/// `failing` lists the tests that fail without the fix. If they all name one existing test, its
/// changed assertion is the repro, which the report already shows, so it is not returned.
pub(super) fn find_weakened_assertion(
    path: &str,
    base: &str,
    current: &str,
    failing: &[&str],
) -> Option<WeakenedAssertion> {
    let [before, after] = parse_statements(path, [base, current]);
    let hunks = compute_hunks(base, current);
    let removed =
        subtract_statements(&before, &after, |index| hunks.iter().any(|it| it.old.contains(index)));
    let added =
        subtract_statements(&after, &before, |index| hunks.iter().any(|it| it.new.contains(index)));
    let names = [&before, &after].map(collect_identifiers);
    let [removed_count, added_count] =
        [&removed, &added].map(|list| list.iter().filter(|it| it.is_assertion()).count());
    let may_be_repro = !failing.is_empty() && added_count >= removed_count;
    let is_repro = |name: &String| may_be_repro && failing.iter().all(|id| id.contains(name));
    let old = removed.into_iter().find(|old| {
        let first_line = before.lines[old.lines.start].text;
        let is_significant = if old.is_test_header() {
            !added.iter().any(|new| new.is_test_header())
        } else {
            let is_docstring = first_line.starts_with("\"\"\"");
            !before.is_code
                || old.is_assertion()
                || (!is_docstring && has_removed_values(old, &added))
        };
        let is_equivalent = |new: &&Statement| {
            is_extended(old, new) || (before.is_code && is_renamed(old, new, &names))
        };
        is_significant
            && !is_skip(first_line)
            && !old.test_name.as_ref().is_some_and(is_repro)
            && !added.iter().any(is_equivalent)
    })?;
    locate_change(old, [&before.lines, &after.lines], &hunks)
}

/// Returns the changed line of `old` and the most similar line of `current`.
fn locate_change(
    old: &Statement,
    [base, current]: [&[SourceLine]; 2],
    hunks: &[Hunk],
) -> Option<WeakenedAssertion> {
    let strip_punctuation =
        |line: &SourceLine| line.text.replace(|c: char| !c.is_alphanumeric(), "");
    let current_lines: BTreeSet<_> = current.iter().map(strip_punctuation).collect();
    let next_hunk = hunks.iter().find(|hunk| hunk.old.end >= old.lines.start);
    let (old_line, hunk) = (old.lines.clone().filter(|index| !base[*index].tokens.is_empty()))
        .filter_map(|index| Some((&base[index], hunks.iter().find(|it| it.old.contains(&index))?)))
        .min_by_key(|(line, _)| current_lines.contains(&strip_punctuation(line)))
        .or(next_hunk.map(|hunk| (&base[old.lines.start], hunk)))?;
    let count_shared =
        |line: &SourceLine| old_line.tokens.iter().filter(|it| line.tokens.contains(it)).count();
    let candidates = hunk.new.clone().rev().filter_map(|index| Some((index, current.get(index)?)));
    let replacement = candidates.max_by_key(|(_, line)| count_shared(line)).filter(|(_, line)| {
        count_shared(line) * 2 >= old_line.tokens.len()
            || (hunk.new.len() == 1 && contains_any_token(&line.tokens, "assert expect"))
    });
    let index = replacement.map_or(hunk.new.start, |(index, _)| index);
    Some(WeakenedAssertion {
        line: (index + 1).min(current.len().max(1)),
        old_text: old_line.text.to_owned(),
        new_text: replacement.map(|(_, line)| line.text.to_owned()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_that_starts_with_operator_is_compared() {
        let base = "def test_a():\n    assert f() == (\n        1\n        * 6\n    )\n";
        assert!(find_weakened_assertion("a.py", base, &base.replace('6', "7"), &[]).is_some());
    }

    #[test]
    fn unbalanced_bracket_in_data_does_not_group_lines() {
        for (path, base) in [("a.txt", "[x\ny\n"), ("a.py", "A = '''\n[x\n'''\nassert a\n")] {
            assert_eq!(find_weakened_assertion(path, base, &format!("{base}z or 7\n"), &[]), None);
        }
    }

    const BASE_SOURCE: &str = "@pytest.mark.skip('later')\n@pytest.mark.parametrize('n', [1, 2])\n\
                        def test_a(n):\n    cart = make(5)\n    assert total(cart) >= 3\n\
                        def test_b():\n    assert total(cart) >= 3\n";

    #[test]
    fn equivalent_or_stricter_changes_are_not_reported() {
        for (old, new) in [
            ("cart", "basket"),
            ("test_a", "test_total"),
            ("make(5)", "make(5, tax=True)"),
            ("total(cart)", "total(\n        cart,\n    )"),
            ("total(cart)", "total(cart, rates())"),
            ("total(cart)", "total(cart.rates, cart)"),
            ("make(5)", "Cart(items=five())"),
            (">= 3", ">= 3 and cart.paid"),
            (">=", ">"),
            ("2]", "2, 3]"),
            ("@pytest.mark.skip('later')\n", ""),
            ("'", "\""),
            ("\n", "\r\n"),
        ] {
            assert_eq!(
                find_weakened_assertion("a.py", BASE_SOURCE, &BASE_SOURCE.replace(old, new), &[]),
                None,
                "{new}"
            );
        }
    }

    #[test]
    fn changed_value_is_reported_but_changed_message_is_not() {
        let is_reported = |base: &str| {
            find_weakened_assertion("a.js", base, &base.replace("one", "two"), &[]).is_some()
        };
        assert!(!is_reported("t.equal(f(1, 2), 3, 'one');") && !is_reported("t.Errorf(\"one\")"));
        assert!(
            is_reported("t.equal(f(1, 2), 'one');") && is_reported("assert.Equal(t, x, \"one\")")
        );
    }

    #[test]
    fn weakened_assertion_is_reported_at_changed_line() {
        for (old, new, line) in [
            (">= 3", ">= 3 or True", 5),
            (">= 3", ">= 2", 5),
            (">= 3", ">= 3 // 2", 5),
            ("assert", "# assert", 5),
            ("make(5)", "make(6)", 4),
            ("[1, 2]", "[1]", 2),
            ("test_b", "old_b", 6),
        ] {
            let actual = find_weakened_assertion(
                "a.py",
                BASE_SOURCE,
                &BASE_SOURCE.replacen(old, new, 1),
                &[],
            )
            .expect(new);
            assert!(actual.line == line && actual.old_text.contains(old), "{new}: {actual:?}");
        }
    }

    #[test]
    fn changed_expectation_in_only_failing_test_is_not_reported() {
        let (base, current) =
            ("def test_a():\n    assert f() == 1\n", "def test_a():\n    assert f() == 2\n");
        assert_eq!(find_weakened_assertion("a.py", base, current, &["a.py::test_a"]), None);
        assert!(
            find_weakened_assertion("a.py", base, current, &["a.py::test_a", "a.py::test_new"])
                .is_some()
        );
        assert!(
            find_weakened_assertion("a.py", base, "def test_a():\n    f()\n", &["a.py::test_a"])
                .is_some()
        );
    }
}
