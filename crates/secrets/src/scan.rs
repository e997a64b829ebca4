//! Finds credentials in text. Lookahead is bounded, so the run time is linear in the text length.

use std::ops::Range;

use crate::names::{SecretConfidence, get_secret_confidence, list_contains, split_name};
use crate::value_patterns::{
    has_digit, has_random_run, is_base64, is_generated_value, is_hex, is_known_token,
    is_short_lowercase_word, is_word_char,
};

const MAX_VALUE_BYTES: usize = 512;
const MAX_PRIVATE_KEY_BYTES: usize = 8 << 10;
const QUOTES: [char; 3] = ['"', '\'', '`'];
/// Pairs of program names and the short option that takes a password.
const PASSWORD_OPTIONS: &[(&str, &str)] = &[
    ("sshpass mongosh mongodump mongorestore", "-p"),
    ("redis-cli valkey-cli", "-a"),
    ("sqlcmd bcp mosquitto_pub mosquitto_sub", "-P"),
    ("ldapsearch ldapadd ldapmodify", "-w"),
];
/// Programs whose `-p` option takes a password only without a separating space.
const MYSQL_CLIENTS: &str = "mysql mysqldump mysqladmin mariadb";
const HTTP_CLIENTS: &str = "curl http https xh";
/// Programs whose `login` subcommand takes `-p PASSWORD`.
const LOGIN_PROGRAMS: &str = "docker podman registry az oc cf";
/// The last words of names that label a hash or an ID, not a credential.
const DIGEST_LABELS: &str =
    "MD5 SHA SHA1 SHA256 SHA384 SHA512 HASH CHECKSUM DIGEST ETAG ID UUID SEED";

/// Returns true if `text` contains a credential.
pub fn contains_secret(text: &str) -> bool {
    !find_secrets(text).is_empty()
}

/// Returns the byte ranges of the credentials in `text`. The ranges may overlap.
pub(crate) fn find_secrets(text: &str) -> Vec<Range<usize>> {
    let secrets = [find_labeled_secrets(text), find_random_secrets(text)].concat();
    secrets.into_iter().map(|part| get_slice_range(text, part)).collect()
}

/// Returns the byte range of `part`, which is a slice of `text`.
pub(crate) fn get_slice_range(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// Returns `(before, run, after)` for each maximal run of characters that match `is_token_char`.
pub(crate) fn split_runs(
    text: &str,
    is_token_char: fn(char) -> bool,
) -> impl Iterator<Item = (&str, &str, &str)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let start = offset + text[offset..].find(is_token_char)?;
        offset = text.len() - text[start..].trim_start_matches(is_token_char).len();
        Some((&text[..start], &text[start..offset], &text[offset..]))
    })
}

fn take_until(text: &str, is_terminator: impl Fn(char) -> bool) -> &str {
    let text = &text[..text.floor_char_boundary(MAX_VALUE_BYTES)];
    &text[..text.find(is_terminator).unwrap_or(text.len())]
}

/// Returns the credentials in `text` that are detected by randomness or by an issuer's prefix.
pub(crate) fn find_random_secrets(text: &str) -> Vec<&str> {
    let (mut secrets, mut previous) = (Vec::new(), "");
    for (before, token, _) in split_runs(text, |c| is_word_char(c) || matches!(c, '+' | '/')) {
        let label = std::mem::replace(&mut previous, token);
        // Go names a subtest `TestParent/value`.
        let subtest = token.split_once('/').filter(|(parent, _)| parent.starts_with("Test"));
        let token = subtest.map_or(token, |(_, name)| name);
        let is_test = (token.starts_with("test") || token.starts_with("Test"))
            && token.bytes().all(|b| b.is_ascii_alphabetic());
        if token.len() < 16 || is_test {
            continue;
        }
        let is_after_host = before.ends_with(':')
            || before.strip_suffix('.').is_some_and(|host| host.ends_with(is_word_char));
        let is_path = !is_after_host
            && token.trim_start_matches('/').split_once('/').is_some_and(|(first, _)| {
                first.len() >= 3 && first.bytes().all(|b| matches!(b, b'a'..=b'z' | b'_' | b'-'))
            });
        // A hexadecimal test parameter is nearly always a hash.
        let is_digest = is_hex(token)
            && (before.ends_with('[')
                || split_name(label).last().is_some_and(|last| list_contains(DIGEST_LABELS, last)));
        if !is_path && is_base64(token) {
            secrets.push(token);
        } else if !is_digest {
            let is_secret = |word: &&str| is_known_token(word) || !is_path && has_random_run(word);
            secrets.extend(token.split(['+', '/']).filter(is_secret));
        }
    }
    secrets
}

/// Returns the credentials in `text` that are detected by context, such as a name or an option.
pub(crate) fn find_labeled_secrets(text: &str) -> Vec<&str> {
    let (mut secrets, mut program, mut previous) = (Vec::new(), "", "");
    for (before, word, after) in split_runs(text, is_word_char) {
        if before.trim_end_matches(|c| c != '\n' && !is_word_char(c)).ends_with('\n') {
            program = "";
        }
        let is_client = || list_contains(MYSQL_CLIENTS, word) || list_contains(HTTP_CLIENTS, word);
        if word == "login" && list_contains(LOGIN_PROGRAMS, previous) {
            program = "sshpass";
        } else if after.starts_with(' ') && is_client() || get_password_option(word).is_some() {
            program = word;
        }
        let from_word = &text[before.len()..];
        let secret = if let Some(rest) = after.strip_prefix("://") {
            find_url_secret(rest)
        } else if after.starts_with("@tcp(") && before.ends_with(':') {
            Some(word)
        } else if word == "PRIVATE" && after.starts_with(" KEY") {
            find_private_key(after)
        } else if word.starts_with("eyJ") && is_known_token(word) {
            Some(take_until(from_word, |c| !is_word_char(c) && c != '.'))
        } else {
            find_option_secret(program, word, from_word)
                .or_else(|| find_header_secret(word, after))
                .or_else(|| find_named_secret(before, word, after))
        };
        secrets.extend(secret.filter(|value| !is_placeholder(value)));
        previous = word;
    }
    secrets
}

fn get_password_option(program: &str) -> Option<&'static str> {
    PASSWORD_OPTIONS.iter().find(|(names, _)| list_contains(names, program)).map(|entry| entry.1)
}

fn is_placeholder(value: &str) -> bool {
    let is_name_start = |c: char| c.is_ascii_alphabetic() || matches!(c, '_' | '{' | '(');
    let is_variable = value.strip_prefix('$').is_some_and(|name| name.starts_with(is_name_start));
    value.is_empty() || is_variable || value.starts_with(['*', '<', '{'])
}

/// Returns the value at the start of `text`, and whether it is quoted.
fn parse_value(text: &str) -> (&str, bool) {
    let quoted = ["", "b", "r", "\\", "Some(", "String("].iter().find_map(|prefix| {
        let rest = text.strip_prefix(prefix)?;
        Some((rest.chars().next().filter(|c| QUOTES.contains(c))?, &rest[1..]))
    });
    match quoted {
        Some((quote, rest)) => (take_until(rest, |c| c == quote || c == '\n'), true),
        None => (take_until(text, |c| c.is_whitespace() || "\"'`&;)".contains(c)), false),
    }
}

fn find_url_secret(rest: &str) -> Option<&str> {
    let url = take_until(rest, |c| c.is_whitespace() || QUOTES.contains(&c));
    let login = url.rsplit_once('@').map(|(login, _)| login).unwrap_or_default();
    let is_port = |text: &str| {
        let port = text.split_once('/').map_or("", |(port, _)| port);
        has_digit(port) && port.bytes().all(|b| b.is_ascii_digit())
    };
    match login.split_once(':') {
        Some((user, password)) if !user.contains(['/', '[']) && !is_port(password) => {
            Some(if is_generated_value(user) { login } else { password })
        }
        None if !login.contains('/') && is_generated_value(login) => Some(login),
        // A webhook URL's path is a credential, since posting to it needs no other secret.
        _ => url.split_once('/').map(|(_, path)| path).filter(|path| {
            url.contains("hook")
                && path.split('/').any(|part| part.len() >= 20 && is_generated_value(part))
        }),
    }
}

fn find_private_key(after: &str) -> Option<&str> {
    let body = after.strip_prefix(" KEY-----").or(after.strip_prefix(" KEY BLOCK-----"))?;
    let body = &body[..body.floor_char_boundary(MAX_PRIVATE_KEY_BYTES)];
    let end = body.find("-----").filter(|end| body[*end..].starts_with("-----END"))?;
    Some(body[..end].trim())
}

/// Returns the password passed to the option `word`, whose meaning depends on `program`.
fn find_option_secret<'a>(program: &str, word: &str, from_word: &'a str) -> Option<&'a str> {
    if program.is_empty() || !word.starts_with('-') {
        return None;
    }
    let argument = || Some(parse_value(from_word[word.len()..].strip_prefix([' ', '='])?).0);
    if list_contains(MYSQL_CLIENTS, program) {
        Some(parse_value(from_word.strip_prefix("-p")?).0)
    } else if list_contains(HTTP_CLIENTS, program) {
        match word {
            "-u" | "-U" | "--user" | "--proxy-user" | "-a" | "--auth" => {
                let login = argument()?;
                let (user, password) = login.split_once(':')?;
                Some(if is_generated_value(user) { login } else { password })
            }
            "-b" | "--cookie" => Some(argument()?.split_once('=')?.1),
            _ => None,
        }
    } else {
        let rest = from_word.strip_prefix(get_password_option(program)?)?;
        Some(parse_value(rest.strip_prefix(' ').unwrap_or(rest)).0)
    }
}

fn find_header_secret<'a>(word: &str, after: &'a str) -> Option<&'a str> {
    let is_one_of = |names: &str| names.split(' ').any(|name| name.eq_ignore_ascii_case(word));
    let get_header_value = || {
        let rest = after.trim_start_matches(QUOTES).strip_prefix(':')?;
        let rest = rest.trim_start_matches([' ', '"', '\'']);
        (!rest.starts_with(':')).then(|| take_until(rest, |c| c == '\n' || QUOTES.contains(&c)))
    };
    if is_one_of("cookie set-cookie") {
        Some(get_header_value()?.split_once('=')?.1)
    } else if is_one_of("authorization proxy-authorization") {
        let value = get_header_value()?;
        let (scheme, rest) = value.split_once(' ').unwrap_or((value, ""));
        if list_contains("bearer basic token digest apikey bot", &scheme.to_ascii_lowercase()) {
            return Some(rest);
        }
        value.split(' ').take(2).any(is_generated_value).then_some(value)
    } else if is_one_of("bearer basic token password") {
        Some(parse_value(after.strip_prefix(' ')?).0).filter(|value| is_generated_value(value))
    } else if is_one_of("identified") {
        let rest = after.strip_prefix(" BY ").or(after.strip_prefix(" by "))?;
        let (text, is_quoted) = parse_value(rest);
        is_quoted.then_some(text)
    } else {
        None
    }
}

/// Returns the text after the assignment or comparison operator that starts `after`, if any.
fn strip_assignment_operator(after: &str) -> Option<&str> {
    let rest = after.trim_start_matches(['"', '\'', '\\', ']']).trim_start_matches(' ');
    let typed = rest.strip_prefix(": ").and_then(|rest| {
        let type_name = take_until(rest, |c| !is_word_char(c) && c != '&');
        rest[type_name.len()..].strip_prefix(" = ")
    });
    // A colon without a following space or quote separates the parts of a test or script name.
    let colon = || rest.strip_prefix(':').filter(|rest| rest.starts_with([' ', '"', '\'', '\\']));
    let operators = ["=>", ":=", "===", "==", "=", "value="];
    let operator = || operators.iter().find_map(|operator| rest.strip_prefix(operator));
    Some(typed.or_else(operator).or_else(colon)?.trim_start_matches(' '))
}

fn find_named_secret<'a>(before: &str, name: &str, after: &'a str) -> Option<&'a str> {
    let is_flag = name.starts_with("--");
    let has_adjacent_equals = after.starts_with('=') && !after.starts_with("==");
    let is_element = before.ends_with('<') && after.starts_with('>');
    let (text, is_quoted) = if is_element {
        (take_until(&after[1..], |c| c == '<' || c == '\n'), true)
    } else if has_adjacent_equals && !after.starts_with("=>") || is_flag && after.starts_with(' ') {
        parse_value(&after[1..])
    } else {
        let header = || after.strip_prefix(':').filter(|_| name.contains('-'));
        parse_value(strip_assignment_operator(after).or_else(header)?)
    };
    let trimmed = text.trim_end_matches([',', '}', ']']);
    let is_non_secret_value =
        list_contains("0 1 true false True False None null nil undefined", trimmed)
            || !is_quoted && (trimmed.starts_with(['-', '=', '[']) || trimmed.contains('('));
    // Runners write `PASS: name` and `pass=12`.
    let is_result = name.eq_ignore_ascii_case("pass")
        && !is_quoted
        && (!has_adjacent_equals || trimmed.parse::<u16>().is_ok());
    if is_non_secret_value || is_result || name.starts_with("--no-") {
        return None;
    }
    let is_setting = is_flag
        || has_adjacent_equals
            && (!name.contains(|c: char| c.is_ascii_lowercase()) || before.ends_with(['?', '&']));
    // `password=password` forwards a variable, and `password: too short` is a message.
    let is_word = is_short_lowercase_word(&trimmed.to_ascii_lowercase());
    let ends_line =
        take_until(after, |c| c == '\n' || QUOTES.contains(&c)).trim_end().ends_with(trimmed)
            && !list_contains("str string String bytes", trimmed);
    let is_test = name.starts_with("test") || name.starts_with("Test");
    let is_literal = is_quoted
        || !trimmed.contains(name)
            && !trimmed.starts_with("self.")
            && (has_adjacent_equals || !is_test && (ends_line || !is_word));
    let is_secret = match get_secret_confidence(name) {
        SecretConfidence::None => false,
        SecretConfidence::High => is_setting || is_literal || is_generated_value(trimmed),
        SecretConfidence::Medium => is_setting || is_generated_value(trimmed),
        SecretConfidence::Low => is_generated_value(trimmed),
    };
    is_secret.then_some(text)
}
