//! Detects source that ignores an error or replaces it with a default value.

use reprogate_language::tokens::{SourceLine, contains_any_token, is_literal_expression};

const ERROR_SUPPRESSION_PATTERNS: &str = "suppress(Exception suppress(BaseException rescuenil \
    catch_unwind( _=recover() {recover()}";

/// Returns true if `line`, followed by `body`, suppresses an error.
pub(super) fn suppresses_error(line: &SourceLine, body: &[&str], removed: &[&SourceLine]) -> bool {
    let (code, text) = (&line.tokens, line.to_compact_code());
    let get_handler_body = |keyword: &str, delimiter: &str| {
        let rest = &code[code.iter().position(|token| *token == keyword)?..];
        let rest = &rest[rest.iter().position(|token| *token == delimiter)? + 1..];
        Some(if matches!(rest, [] | ["{"]) { body } else { rest })
    };
    let is_trivial =
        |keyword, delimiter| get_handler_body(keyword, delimiter).is_some_and(is_trivial_handler);
    match code[..] {
        ["except", ":" | "Exception" | "BaseException", ..] => is_trivial("except", ":"),
        // A predicate commonly catches an exception and returns a boolean.
        ["except", ..] => get_handler_body("except", ":").is_some_and(|body| {
            is_trivial_handler(body)
                && !contains_any_token(body, "True False")
                && !contains_any_token(code, "StopIteration ImportError")
        }),
        ["rescue", ..] => matches!(body[..], ["end" | "nil"]),
        ["Err", "(", "_", ")", "=>", ..] => is_trivial("Err", "=>"),
        ["if", "err", "!=", "nil", "{"] => is_trivial_handler(body) && body.last() == Some(&"nil"),
        _ if text.contains(".catch(") => is_trivial("catch", "=>"),
        _ if code.contains(&"catch") => is_trivial("catch", "{"),
        _ => {
            discards_result(&text)
                || replaces_error_with_default(line, removed)
                || super::contains_any(&text, ERROR_SUPPRESSION_PATTERNS)
        }
    }
}

fn is_trivial_handler(body: &[&str]) -> bool {
    match body {
        [] => false,
        ["pass" | "continue" | "}", ..] => true,
        ["return", value @ ..] | [_, "=", value @ ..] | value => is_literal_expression(value),
    }
}

/// Returns true if `code` discards a result, as with Rust's `let _ =` or Go's `_ = err`.
fn discards_result(code: &str) -> bool {
    let uses_value =
        code.contains('=') || code.starts_with(['.', ')']) || code.starts_with("return");
    (code.starts_with("let_=") && code.ends_with(");") && !code.contains("!("))
        || (code.ends_with(".ok();") && !uses_value)
        || code == "_=err"
}

/// Returns true if `line` uses a default value where a `removed` line reported the call's error.
fn replaces_error_with_default(line: &SourceLine, removed: &[&SourceLine]) -> bool {
    let (code, mut old) = (line.to_compact_code(), removed.iter().map(|it| it.to_compact_code()));
    if let Some((call, default)) = code.split_once(".unwrap_or") {
        let reports_error =
            |suffix: &str| [".unwrap()", ".expect(", "?"].iter().any(|s| suffix.starts_with(s));
        let arguments = line.tokens.rsplit(|token| token.starts_with("unwrap_or")).next();
        return (default.starts_with("_default") || arguments.is_some_and(is_literal_expression))
            && old.any(|old| old.strip_prefix(call).is_some_and(reports_error));
    }
    code.contains(",_:=") && old.any(|old| old == code.replace(",_:=", ",err:="))
}
