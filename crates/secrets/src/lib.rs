//! Detects and masks credentials, so that only settings and static text are committed or published.

mod candidates;
mod environment;
mod errors;
mod literals;
mod names;
mod scan;
mod value_patterns;

use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use environment::MIN_MASKED_BYTES;
pub use environment::{
    command_may_contain_secret, is_distinctive_value, is_secret, is_setting, parse_env_file,
};
pub use errors::extract_static_text;
pub use literals::LiteralSearch;
pub use scan::contains_secret;
use scan::find_secrets;
pub use value_patterns::is_short_lowercase_word;
use value_patterns::{is_hex, is_word_char};

const MASK: &str = "***";
const FINGERPRINT_PREFIX: &str = "***#";
const FINGERPRINT_DIGITS: usize = 8;

/// Returns `value` and each credential in it, since a driver may print a URL's password alone.
pub fn list_secret_parts(value: &str) -> impl Iterator<Item = &str> {
    let parts = find_secrets(value).into_iter().map(|part| &value[part]);
    parts.filter(|part| !is_short_lowercase_word(part)).chain([value])
}

/// Returns `text` with the `known` values and all detected credentials masked.
pub fn mask_secrets(text: &str, known: &[String]) -> String {
    mask_ranges(text, [find_secrets(text), find_known_secrets(text, known)].concat())
}

/// Returns the ranges of the `known` values in `text`.
pub fn find_known_secrets(text: &str, known: &[String]) -> Vec<Range<usize>> {
    // Match a multi-line key line by line, because runners indent or prefix each line.
    let lines = known.iter().flat_map(|value| value.lines()).map(str::trim);
    let mut ranges = Vec::new();
    for value in lines.filter(|line| line.len() >= MIN_MASKED_BYTES && !line.starts_with("-----")) {
        // If `value` is a short lowercase word, do not match it inside a path or a test name.
        let is_word = value.len() < 12 && value.bytes().all(|b| matches!(b, b'a'..=b'z' | b'_'));
        ranges.extend(find_whole_words(text, value, |c| is_word && (is_word_char(c) || c == '/')));
    }
    ranges
}

/// Replaces each of `ranges` in `text` with a mask, and removes the fingerprints in it.
pub fn mask_ranges(text: &str, mut ranges: Vec<Range<usize>>) -> String {
    for (start, _) in text.match_indices(FINGERPRINT_PREFIX) {
        let end = start + FINGERPRINT_PREFIX.len() + FINGERPRINT_DIGITS;
        if text.get(end - FINGERPRINT_DIGITS..end).is_some_and(is_hex) {
            ranges.push(start..end);
        }
    }
    replace_ranges(text, ranges, |_| MASK.to_owned())
}

/// Replaces each of `ranges` in `text` with a mask and a short hash, which keeps test names distinct.
///
/// The hash could confirm a guess of the value, so it is stored only in local state.
pub fn fingerprint_ranges(text: &str, ranges: Vec<Range<usize>>) -> String {
    replace_ranges(text, ranges, |value| {
        let mut hasher = DefaultHasher::new();
        hasher.write(value.as_bytes());
        format!("{FINGERPRINT_PREFIX}{:0FINGERPRINT_DIGITS$x}", hasher.finish() >> 32)
    })
}

fn replace_ranges(
    text: &str,
    mut ranges: Vec<Range<usize>>,
    replace: impl Fn(&str) -> String,
) -> String {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, merged| {
        let overlaps = next.start < merged.end;
        if overlaps {
            merged.end = merged.end.max(next.end);
        }
        overlaps
    });
    let (mut output, mut offset) = (String::new(), 0);
    for range in ranges {
        output.extend([&text[offset..range.start], &replace(&text[range.clone()])]);
        offset = range.end;
    }
    output + &text[offset..]
}

/// Replaces each `old` in `text` with `new`, unless an adjacent character matches `is_word_part`.
pub fn replace_whole_word(
    text: &str,
    old: &str,
    new: &str,
    is_word_part: fn(char) -> bool,
) -> String {
    replace_ranges(text, find_whole_words(text, old, is_word_part), |_| new.to_owned())
}

/// Returns the ranges of `word` in `text` whose adjacent characters do not match `is_word_part`.
fn find_whole_words(
    text: &str,
    word: &str,
    is_word_part: impl Fn(char) -> bool,
) -> Vec<Range<usize>> {
    let ranges = text.match_indices(word).map(|(start, _)| start..start + word.len());
    let is_whole = |range: &Range<usize>| {
        !text[..range.start].ends_with(&is_word_part)
            && !text[range.end..].starts_with(&is_word_part)
    };
    ranges.filter(is_whole).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_secret_detects_credentials_by_name_or_value() {
        for (name, value) in [
            ("API_TOKEN", "x"),
            ("PGPASSWORD", "x"),
            ("STRIPE_KEY", "x"),
            ("PASS", "x"),
            ("NO_REPLY_PASSWORD", "x"),
            ("SINGLE_SIGN_ON_SECRET", "x"),
            ("URL", "pg://me:pw@db/x"),
        ] {
            assert!(is_secret(name, value), "{name}");
        }
        for name in [
            "TZ",
            "PWD",
            "TOKENIZERS_PARALLELISM",
            "MAX_TOKENS",
            "GIT_AUTHOR_NAME",
            "TOKEN_FILE",
            "SORT_KEY",
        ] {
            assert!(!is_secret(name, "http://db:5432/x"), "{name}");
        }
    }

    #[test]
    fn mask_secrets_replaces_only_the_credential() {
        let fake_token = format!("ghp_{}", "a1".repeat(18));
        for (text, expected) in [
            (fake_token.as_str(), "***"),
            ("curl https://me:hunter2@host/x", "curl https://me:***@host/x"),
            ("run --password hunter2 -v", "run --password *** -v"),
            ("cd a && DB_PASS='x1' make", "cd a && DB_PASS='***' make"),
            ("GET /a?access_token=abc&b=1", "GET /a?access_token=***&b=1"),
            ("Authorization: Bearer 0123456789abcdef0", "Authorization: Bearer ***"),
            ("got opensesame in test_opensesame", "got *** in test_opensesame"),
            ("redis://:pw@cache, https://a.b:p@w@host", "redis://:***@cache, https://a.b:***@host"),
            ("curl -u me:pw host", "curl -u me:*** host"),
            ("-H 'X-Api-Key: 0123456789abcdef0'", "-H 'X-Api-Key: ***'"),
            ("Authorization: token 0123456789abcdef0", "Authorization: token ***"),
            (
                "mvn -Ddb.password=pw 'host=db password=pw'",
                "mvn -Ddb.password=*** 'host=db password=***'",
            ),
            (r#"{"password": "pw1"}"#, r#"{"password": "***"}"#),
            ("password = 'open up', user = 'me'", "password = '***', user = 'me'"),
            ("-let db_pw: &str = \"letmein\";", "-let db_pw: &str = \"***\";"),
            ("E  MIIEvQIBAD\nE  ANBgkqhkiG", "E  ***\nE  ***"),
        ] {
            let known = ["opensesame", "1", "-----BEGIN KEY-----\nMIIEvQIBAD\nANBgkqhkiG"]
                .map(str::to_owned);
            assert_eq!(mask_secrets(text, &known), expected);
        }
    }

    #[test]
    fn mask_secrets_preserves_other_text_in_random_input() {
        let fragments = [
            "password",
            "token",
            "curl",
            "-u",
            "--api-key",
            "Bearer",
            "a1b2c3d4e5f6g7h8",
            "://",
            ":",
            "=",
            "@",
            " ",
            "\"",
            "'",
            "é",
            "\n",
            "$",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let text: String = (0..random.usize(..12))
                .map(|_| fragments[random.usize(..fragments.len())])
                .collect();
            let masked = mask_secrets(&text, &[]);
            assert_eq!(masked != text, contains_secret(&text), "{text}");
            assert!(masked.split(MASK).all(|kept| text.contains(kept)), "{text}");
        }
    }

    #[test]
    fn contains_secret_rejects_ordinary_commands() {
        for text in [
            "pytest -k test_token_expiry",
            "run --token $TOKEN",
            "login(password=None)",
            "cargo test sk-learn",
            "a --no-auth b --skip-auth c --token-limit 9 USE_AUTH=1",
            "cargo test token::tests::parses_utf8_input",
            "npm run test:token:integration-v2-suite",
            "list --sort-key name",
            "--- PASS: TestV2 (0.00s) pass=12",
            "docker run -u 1000:1000 tests",
            "assert {'token': 'abc'} == lex(a)",
            "connect(user, password=password, port=1)",
            "curl http://db:5432/a@b",
        ] {
            assert!(!contains_secret(text), "{text}");
        }
    }

    #[test]
    fn extract_static_text_keeps_only_runtime_or_source_text() {
        let source = r#"panic!("no scores for user {name}"); panic!("boom")"#;
        for (message, expected) in [
            ("no scores for user Jane Roe", Some("no scores for user")),
            ("Jane Roe: no scores for user", Some("no scores for user")),
            ("boom", Some("boom")),
            ("runtime error: index out of range [3]", Some("runtime error: index out of range")),
            ("Jane Roe has left the user group", None),
            ("", None),
        ] {
            assert_eq!(
                extract_static_text(message, |text| source.contains(text)),
                expected,
                "{message}"
            );
        }
    }

    #[test]
    fn parse_env_file_handles_quotes_comments_and_export() {
        let text = "# note\nexport A='b c' # d\nE = f # g\nalone\n";
        assert_eq!(
            parse_env_file(text).collect::<Vec<_>>(),
            [("A", "b c"), ("E", "f"), ("", "alone")]
        );
    }
}
