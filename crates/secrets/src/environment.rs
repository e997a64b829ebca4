//! Classifies environment variables as settings or credentials, and parses `.env` files.

use crate::names::{SecretConfidence, get_secret_confidence, list_contains, split_name};
use crate::scan::contains_secret;
use crate::value_patterns::{is_generated_value, is_password_like, is_short_lowercase_word};

/// The minimum length of a known value to mask. A shorter one would match words and numbers.
pub(crate) const MIN_MASKED_BYTES: usize = 6;

/// The last words of variable names that indicate a setting, not a credential.
const SETTING_WORDS: &str = "TZ TIMEZONE LANG LANGUAGE LOCALE ENV ENVIRONMENT STAGE MODE LEVEL LOG DEBUG \
    BACKTRACE PROFILE TARGET ARCH OS PLATFORM BACKEND DRIVER ENGINE ADAPTER DIALECT BROWSER FORMAT \
    ENCODING CHARSET COLOR TERM SHELL MODULE CONFIG CONFIGURATION FEATURES TAGS FILTER TEST TESTS \
    SUITE VERSION TOOLCHAIN TYPE REGION HOST PORT HOME ROOT OPTIONS ARGS THREADS JOBS WORKERS \
    TIMEOUT LIMIT SIZE COUNT DATE TIME EPOCH CC CXX DISPLAY GOOS GOARCH GODEBUG GOEXPERIMENT \
    TOXENV FAKETIME PRELOAD";
/// Suffixes of setting names that have no word separator, such as `PYTHONPATH`.
const SETTING_SUFFIXES: &str = "PATH DIR FILE FLAGS OPTS SEED WARNINGS ENCODING";
const FLAG_VALUES: &str = "true false yes no on off always never auto none";
const LOCAL_HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

/// Returns true if the variable's `name` or `value` indicates a credential.
pub fn is_secret(name: &str, value: &str) -> bool {
    let has_secret_name = match get_secret_confidence(name) {
        SecretConfidence::None => false,
        SecretConfidence::Low => is_generated_value(value),
        SecretConfidence::Medium | SecretConfidence::High => {
            !matches!(value, "0" | "1" | "true" | "false")
        }
    };
    has_secret_name || contains_secret(value)
}

/// Returns true if `value` may be committed. The caller must first replace local paths in it.
pub fn is_setting(name: &str, value: &str) -> bool {
    if is_secret(name, value) {
        return false;
    }
    let is_short =
        value.len() < MIN_MASKED_BYTES && get_secret_confidence(name) == SecretConfidence::None;
    let is_path =
        ["{{root}}", "{{home}}", "./", "../"].iter().any(|prefix| value.starts_with(prefix));
    let is_local_url = value.split_once("://").is_some_and(|(scheme, rest)| {
        !rest.contains(['@', '?'])
            && (scheme == "sqlite" || LOCAL_HOSTS.iter().any(|host| rest.starts_with(host)))
    });
    let has_settings_name = name.starts_with("LC_")
        || split_name(name).last().is_some_and(|last| {
            list_contains(SETTING_WORDS, last)
                || SETTING_SUFFIXES.split(' ').any(|suffix| last.ends_with(suffix))
        });
    let is_flag = list_contains(FLAG_VALUES, &value.to_ascii_lowercase());
    is_short || is_flag || is_path || is_local_url || has_settings_name
}

/// Returns true if the non-setting `value` is unlikely to occur in other text by chance.
pub fn is_distinctive_value(name: &str, value: &str) -> bool {
    !is_short_lowercase_word(value)
        && (is_secret(name, value)
            || is_password_like(value)
            || value.len() >= 16 && !value.contains('/') && is_generated_value(value))
}

/// Returns true if the command `line` contains a credential or sets a variable to a likely one.
pub fn command_may_contain_secret(line: &str) -> bool {
    let assigns_secret = |(name, value): (&str, &str)| {
        let value = value.trim_matches(['"', '\'', ';']);
        let is_key =
            get_secret_confidence(name) == SecretConfidence::Low && is_generated_value(value);
        name.bytes().all(|b| b.is_ascii_uppercase() || b == b'_')
            && (is_password_like(value) || is_key)
            && !is_setting(name, value)
    };
    contains_secret(line)
        || line.split_whitespace().filter_map(|w| w.split_once('=')).any(assigns_secret)
}

/// Returns the `(name, value)` pairs of the `.env` file `text`. A line without an assignment has an
/// empty name, since it may continue a multi-line key or be a credential itself.
pub fn parse_env_file(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| {
        let line = line.strip_prefix("export ").unwrap_or(line);
        let (name, value) = line.split_once('=').unwrap_or(("", line));
        // An empty `value` means that the `=` is Base64 padding, unless `line` has an underscore.
        let is_padding = value.trim_matches(['=', '"', '\'']).is_empty() && !line.contains('_');
        let (name, value) = if is_padding { ("", line) } else { (name, value) };
        let value = value.trim();
        let value = match value.chars().next() {
            Some(quote @ ('"' | '\'')) => {
                value[1..].rsplit_once(quote).map_or(&value[1..], |(inside, _)| inside)
            }
            _ => value.split(" #").next().unwrap_or(value).trim_end_matches([' ', '"', '\'']),
        };
        (name.trim(), value)
    })
}
