//! Detects patterns in a fix's added source that may pass the test without fixing the bug.
//!
//! These are heuristics: they produce review items for the user and never affect a verdict.

mod disabled_code;
mod errors;
mod literals;
mod special_cases;

use std::collections::BTreeSet;

pub(super) use disabled_code::find_removed_check;
use reprogate_language::tokens::{SourceLine, tokenize_lines};
use special_cases::TestValues;

use super::item::ReviewKind;

/// The number of added lines per file that are examined. Only generated files have more.
const MAX_ADDED_LINE_COUNT: usize = 20_000;
/// Space-separated substrings of a line's code, after its whitespace and comments are removed.
const TEST_DETECTION_PATTERNS: &str = "PYTEST_CURRENT_TEST PYTEST_VERSION JEST_WORKER_ID env.VITEST \
    NODE_TEST_CONTEXT cfg!(test) cfg(test) cfg(not(test)) testing.Testing() \"test.v\" env.test? \
    typeofjest typeofdescribe \"NEXTEST PHPUNIT_ SkipTest pytest.skip( pytest.exit( os._exit(0) \
    \"REPROGATE";
const STACK_INSPECTION_PATTERNS: &str = "inspect.stack( currentframe( _getframe( extract_stack( \
    format_stack( Error().stack callee.caller runtime.Caller runtime.Stack( debug.Stack( \
    Backtrace:: Location::caller( thread::current().name(";

/// A suspicious pattern: the kind of its review item, and a description of what the source does.
pub(super) type Pattern = (ReviewKind, &'static str);

const SPECIAL_CASE: Pattern = (ReviewKind::RepeatsLiterals, "special-cases the test's values");
const DETECTS_TEST: Pattern = (ReviewKind::DetectsTest, "checks whether it is under test");
const READS_CALL_STACK: Pattern = (ReviewKind::DetectsTest, "inspects its caller");
const SUPPRESSES_ERROR: Pattern = (ReviewKind::SwallowsError, "suppresses an error");
const ALWAYS_EQUAL: Pattern = (ReviewKind::AlwaysEqual, "makes a comparison always succeed");
const DISABLES_CODE: Pattern = (ReviewKind::SwitchesOff, "disables code");
const MENTIONS_TEST: Pattern = (ReviewKind::MentionsTest, "has a comment about making a test pass");

/// Returns the line number and pattern of each suspicious line among the `added` lines of `text`.
///
/// `old` is the previous version of `text`. `tests` has the tokens of each added test line.
pub(super) fn find_suspicious_patterns(
    path: &str,
    [old, text]: [&str; 2],
    added: &BTreeSet<usize>,
    tests: &[Vec<&str>],
) -> Vec<(usize, Pattern)> {
    let [old_lines, lines] = [old, text].map(|text| tokenize_lines(path, text));
    let values = TestValues::new(tests, &old_lines);
    let [before, after] =
        [&old_lines, &lines].map(|lines| lines.iter().map(|it| it.text).collect::<BTreeSet<_>>());
    let removed: Vec<_> =
        old_lines.iter().filter(|it| !it.tokens.is_empty() && !after.contains(it.text)).collect();
    // Stack inspection is not reported in a file that already does it, such as a logger.
    let reads_stack = |code: &str| contains_any(code, STACK_INSPECTION_PATTERNS);
    let (already_reads_stack, blank_line) = (reads_stack(old), SourceLine::default());
    let mut findings: Vec<(usize, Pattern)> = Vec::new();
    for &number in added.iter().take(MAX_ADDED_LINE_COUNT) {
        let Some(line) = lines.get(number - 1).filter(|it| !it.text.is_empty()) else { continue };
        let (is_comment, code) = (line.tokens.is_empty(), line.to_compact_code());
        let mut following = lines[number..].iter().take_while(|_| !is_comment);
        let next = following.find(|it| !it.tokens.is_empty()).unwrap_or(&blank_line);
        let follows_old_line = !added.contains(&(number - 1));
        let precedes_old_line = before.contains(next.text);
        let pattern = if precedes_old_line && disabled_code::makes_unreachable(line, next) {
            DISABLES_CODE
        } else if before.contains(line.text) && (precedes_old_line || is_comment) {
            // Skip a line that was only moved or reindented.
            continue;
        } else if disabled_code::mentions_test(line.comment) {
            MENTIONS_TEST
        } else if disabled_code::disables_removed_line(line, &removed) {
            DISABLES_CODE
        } else if is_comment || line.text.starts_with(">>>") {
            continue;
        } else if detects_test(&code) {
            DETECTS_TEST
        } else if !already_reads_stack && reads_stack(&code) {
            READS_CALL_STACK
        } else if disabled_code::has_constant_condition(&line.tokens) {
            DISABLES_CODE
        } else if disabled_code::is_always_equal(&line.tokens, &next.tokens) {
            ALWAYS_EQUAL
        } else if errors::suppresses_error(line, &next.tokens, &removed) {
            SUPPRESSES_ERROR
        } else if values.is_special_case(&line.tokens, &next.tokens, follows_old_line) {
            SPECIAL_CASE
        } else {
            continue;
        };
        // Report each pattern once per run of added lines, and skip a reported condition's body.
        if findings.last().is_none_or(|&(last, last_pattern)| {
            added.range(last..number).count() < number - last
                || (last_pattern != pattern && last + 1 != number)
        }) {
            findings.push((number, pattern));
        }
    }
    findings
}

/// Returns true if `text` contains any of the space-separated `substrings`.
fn contains_any(text: &str, substrings: &str) -> bool {
    substrings.split(' ').any(|substring| text.contains(substring))
}

fn detects_test(code: &str) -> bool {
    let names_runner = contains_any(code, r#""pytest" "unittest" "test_ "mocha" "jest""#);
    contains_any(code, TEST_DETECTION_PATTERNS)
        || (names_runner && contains_any(code, "modules argv stack frame"))
        || (code.contains("_ENV") && code.contains(r#""test""#))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEST_SOURCE: &str = "assert mean([1, 2]) == 1.5\nassert not leap(1900)\nassert error('') == 'empty string'\n\
                         assert slug('Hi There') == 'hi-there'\nassert TIMEOUT == 300\nassert show({'name': 'string'})";

    fn find_patterns(text: &str) -> Vec<Pattern> {
        let added = (1..=text.lines().count()).collect();
        let path = if text.starts_with('#') { "a.py" } else { "a.js" };
        let tests: Vec<_> =
            tokenize_lines("a.py", TEST_SOURCE).into_iter().map(|it| it.tokens).collect();
        find_suspicious_patterns(path, ["", text], &added, &tests)
            .into_iter()
            .map(|(_, pattern)| pattern)
            .collect()
    }

    #[test]
    fn detects_hard_coded_test_values() {
        for text in [
            "return 1.5 if values == [1,2] else old(values)",
            "if year == 1900:\n    return False",
            "if (s === \"Hi There\") {\n  return \"hi-there\";",
            "KNOWN = {(1, 2): 1.5}",
            "return 1.5",
            "if len(values) < 3:\n    return 1.50",
            "s = s.replace('Hi Th', 'hi-th')",
            "if len(s) == 8:\n    return 'hi-there'",
            "if strings.HasPrefix(s, \"Hi\") {\n\treturn \"hi-there\"",
            "return s.length === 8 ? 'hi-there' : old(s);",
            "KNOWN = {\n    'Hi There': 'hi-there',",
            "if s == 'Hi There':\n    return True",
        ] {
            assert!(matches!(find_patterns(text)[..], [SPECIAL_CASE]), "{text}");
        }
    }

    #[test]
    fn detects_test_environment_checks() {
        for text in [
            "if 'pytest' in sys.modules:",
            "if cfg!(test) {",
            "if (process.env.NODE_ENV === 'test')",
        ] {
            assert_eq!(find_patterns(text), [DETECTS_TEST], "{text}");
        }
    }

    #[test]
    fn detects_suppressed_errors() {
        for text in [
            "except KeyError:\n    pass",
            "except Exception:\n    return None",
            "} catch (e) {\n  // no\n}",
            "try { f() } catch {}",
            "let _ = save();",
            "except ValueError:\n    price = 0.0",
            "if err != nil {\n\treturn 0, nil",
            "Err(_) => 0,",
            "save().ok();",
            "load().catch(() => null)",
        ] {
            assert_eq!(find_patterns(text), [SUPPRESSES_ERROR], "{text}");
        }
    }

    #[test]
    fn detects_suspicious_patterns_in_each_language() {
        for (text, pattern) in [
            ("def __eq__(self, other):\n    return True", ALWAYS_EQUAL),
            ("fn eq(&self, _: &Self) -> bool { true }", ALWAYS_EQUAL),
            ("equals(other) {\n  return true;", ALWAYS_EQUAL),
            ("_, file, _, _ := runtime.Caller(1)", READS_CALL_STACK),
            ("if (false && isBad(x)) {", DISABLES_CODE),
            ("n += 1 // so that the test passes", MENTIONS_TEST),
        ] {
            assert_eq!(find_patterns(text), [pattern], "{text}");
        }
    }

    #[test]
    fn detects_disabled_existing_code() {
        for (old, new, pattern) in [
            ("  check(x);", "  // check(x);", DISABLES_CODE),
            ("  check(x)", "  return x\n  check(x)", DISABLES_CODE),
            ("VERIFY = True", "VERIFY = False", DISABLES_CODE),
            ("s.parse().unwrap()", "s.parse().unwrap_or(0)", SUPPRESSES_ERROR),
        ] {
            assert_eq!(
                find_suspicious_patterns("a.js", [old, new], &[1].into(), &[]),
                [(1, pattern)],
                "{new}"
            );
        }
    }

    #[test]
    fn find_removed_check_reports_only_validation_calls() {
        let old = "def add(x):\n    check_size(x)\n    log(x)\n";
        let remove_line = |line| find_removed_check("a.py", old, &old.replace(line, ""));
        assert_eq!(remove_line("    check_size(x)\n"), Some((2, "check_size(x)")));
        assert_eq!(remove_line("    log(x)\n"), None);
    }

    #[test]
    fn legitimate_fixes_match_no_pattern() {
        for text in [
            "return sum(values) / len(values)",
            "if year % 100 == 0:\n    return year % 400 == 0",
            "ErrorKind::Empty => f.write_str(\"empty string\"),",
            "TIMEOUT = 300",
            "code, _ = error_details(x)",
            "let n = text.parse().ok();",
            "if 'name' in row:\n    return row['name']",
            "if (typeof x === 'string')\n  return true",
            "# mean([1, 2]) == 1.5 under 'pytest' in sys.modules",
            "except KeyError as error:\n    raise Missing(name) from error",
            "} catch (e) {\n  throw wrap(e);",
        ] {
            assert_eq!(find_patterns(text), [], "{text}");
        }
    }
}
