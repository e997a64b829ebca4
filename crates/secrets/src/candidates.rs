//! Finds the values that may be published only if the repository contains them: credentials,
//! unnamed keys, passwords and email addresses.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::scan::{find_labeled_secrets, find_random_secrets, get_slice_range, split_runs};
use crate::value_patterns::{
    count_class_changes, has_digit, has_extension, is_hex, is_known_token, is_unpronounceable,
};

const MIN_KEY_BYTES: usize = 16;
/// The minimum length of a mixed-case key, which is shorter than `MIN_KEY_BYTES`.
const MIN_MIXED_KEY_BYTES: usize = 12;
/// The minimum length of one end of a key that a runner abbreviated with an ellipsis.
const MIN_FRAGMENT_BYTES: usize = 8;
/// The minimum length of an entry in `lookups`. A shorter password includes its preceding text.
const MIN_LOOKUP_BYTES: usize = 12;
const UUID_GROUP_LENGTHS: [usize; 5] = [8, 4, 4, 4, 12];
const PATH_PREFIXES: &str = "./ ../ ~/ /tmp/ /var/ /private/ /nix/ /home/ /Users/ /usr/ /opt/ \
    /root/ target/ build/ node_modules/";

/// A value to mask unless the repository contains every string in `lookups`.
pub(crate) struct SecretCandidate<'a> {
    pub range: Range<usize>,
    pub lookups: Vec<&'a str>,
}

/// Returns the candidates in `text`. Their ranges may overlap.
pub(crate) fn find_candidates(text: &str) -> Vec<SecretCandidate<'_>> {
    let named = find_labeled_secrets(text).into_iter().map(|value| {
        // Exclude the closing bracket of a test ID or a repr from an unquoted value.
        let range = get_slice_range(text, value.strip_suffix([']', '>']).unwrap_or(value));
        let start = range.start.min(range.end.saturating_sub(MIN_LOOKUP_BYTES));
        let lines = text[text.floor_char_boundary(start)..range.end].lines();
        let lookups = lines.map(str::trim).filter(|line| !line.is_empty()).collect();
        SecretCandidate { range, lookups }
    });
    let mut keys = [find_random_secrets(text), find_random_keys(text)].concat();
    keys.retain(|key| is_known_token(key) || !is_camel_case(key));
    let unnamed = [keys, find_passwords(text), find_email_addresses(text)];
    // A test ID joins parameters with `-`, `_` or `/`, so look up each part of `value` separately.
    let unnamed = unnamed.into_iter().flatten().map(|value| {
        let parts = value.split(['-', '_', '/']).flat_map(|part| part.split("..."));
        let lookups = parts.filter(|part| !part.is_empty()).collect();
        SecretCandidate { range: get_slice_range(text, value), lookups }
    });
    named.chain(unnamed).collect()
}

/// Returns true if `text` mixes letter cases, but has the lowercase runs and the vowels of words.
fn is_camel_case(text: &str) -> bool {
    let runs = text.split(|character: char| !character.is_ascii_lowercase());
    let pair_count: usize = runs.map(|run| run.len().saturating_sub(1)).sum();
    let vowel_count = text.matches(['a', 'e', 'i', 'o', 'u']).count();
    text.len() >= 20
        && text.contains(char::is_uppercase)
        && pair_count * 5 >= text.len() * 2
        && vowel_count * 6 >= text.len()
}

fn is_token_character(character: char) -> bool {
    !character.is_whitespace() && !"\"'`()[]{}<>,;:=\\|".contains(character)
}

/// Returns true for a file path, and false for a URL or request path, which may contain a key.
fn is_file_path(token: &str) -> bool {
    let is_url = token.starts_with("//") && !token.starts_with("///");
    let has_path_prefix = || PATH_PREFIXES.split(' ').any(|prefix| token.starts_with(prefix));
    token.contains('/') && !is_url && (has_extension(token, 5) || has_path_prefix())
}

/// Returns the UUIDs and the random runs of letters and digits outside file paths.
fn find_random_keys(text: &str) -> Vec<&str> {
    let mut keys = Vec::new();
    for (before_token, token, _) in split_runs(text, is_token_character) {
        let is_commit = before_token.ends_with("commit ") && token.len() == 40;
        if token.len() < MIN_FRAGMENT_BYTES || is_file_path(token) || is_commit {
            continue;
        }
        for (before, run, after) in split_runs(token, |c| c.is_ascii_alphanumeric()) {
            let (head, tail) = (before.strip_suffix("..."), after.strip_prefix("..."));
            let is_fragment = head.or(tail).is_some() || after.starts_with('…');
            // Cargo appends 16 hex digits to the name of a test executable.
            let is_build_hash = run.len() == 16 && before.ends_with('-') && is_hex(run);
            keys.extend(get_uuid_prefix(&token[before.len()..]));
            if !is_build_hash && is_random_key(run, is_fragment) {
                // Include the other end of an abbreviated key, which may be too short to detect.
                let before = head.map_or(before, |s| s.trim_end_matches(char::is_alphanumeric));
                let after = tail
                    .filter(|tail| tail.starts_with(char::is_alphanumeric))
                    .map_or(after, |tail| tail.trim_start_matches(char::is_alphanumeric));
                keys.push(&token[before.len()..token.len() - after.len()]);
            }
        }
    }
    keys
}

fn get_uuid_prefix(text: &str) -> Option<&str> {
    let uuid = text.get(..36)?;
    let has_groups = uuid.split('-').map(str::len).eq(UUID_GROUP_LENGTHS);
    (has_groups && uuid.split('-').all(is_hex) && has_varied_characters(uuid)).then_some(uuid)
}

/// Returns true if `text` has at least 5 distinct bytes, unlike `aaaaaaaa` or `FFEFFFFE`.
fn has_varied_characters(text: &str) -> bool {
    text.bytes().collect::<BTreeSet<_>>().len() >= 5
}

fn is_mixed_case(text: &str) -> bool {
    text.contains(char::is_lowercase) && text.contains(char::is_uppercase)
}

fn is_random_key(run: &str, is_fragment: bool) -> bool {
    let digits = run.trim_start_matches("0x");
    let is_address = digits.len() < run.len() && digits.len() <= 16;
    let has_length = |length| run.len() >= if is_fragment { MIN_FRAGMENT_BYTES } else { length };
    let is_candidate = has_length(MIN_MIXED_KEY_BYTES) && run.contains(char::is_alphabetic);
    if !is_candidate || is_address || !has_varied_characters(run) {
        return false;
    }
    if is_hex(digits) {
        return has_length(MIN_KEY_BYTES);
    }
    let change_count = count_class_changes(run);

    if is_unpronounceable(run) {
        run.len() >= 20
            || has_length(MIN_KEY_BYTES) && has_digit(run)
            || is_mixed_case(run) && change_count >= 4
    } else {
        change_count >= 6 && change_count * 5 >= run.len() * 2
    }
}

/// Returns the tokens that mix both letter cases with digits and a symbol.
fn find_passwords(text: &str) -> Vec<&str> {
    let is_password = |token: &&str| {
        // Exclude Java's `Class#test1` and `Class@1b6d3586`, Go's `Subtest#01`, and `&Type1`.
        let member = token.split_once('#').map_or("", |(_, member)| member);
        let is_identifier = token.starts_with(['&', '*', '#', '@', '$', '%'])
            || member.starts_with("test")
            || member.starts_with('0')
            || token.split_once('@').is_some_and(|(_, hash)| hash.len() >= 6 && is_hex(hash));
        let has_symbol = token.contains(['!', '#', '&', '*', '^', '@']) && !is_identifier;
        (8..=64).contains(&token.len()) && has_digit(token) && is_mixed_case(token) && has_symbol
    };
    let tokens = split_runs(text, is_token_character).filter(|(_, token, _)| !is_file_path(token));
    let parts = tokens.flat_map(|(_, token, _)| token.split(['/', '.', '-']));
    parts.filter(is_password).collect()
}

fn find_email_addresses(text: &str) -> Vec<&str> {
    let is_address_character = |c: char| c.is_alphanumeric() || "._%+-@".contains(c);
    let mut addresses = Vec::new();
    for (_, mut rest, _) in split_runs(text, is_address_character) {
        let separator = if rest.contains('@') { "@" } else { "%40" };
        while let Some((user, after)) = rest.split_once(separator) {
            let host = &after[..after.find(['@', '%', '+', '_']).unwrap_or(after.len())];
            let user_length = user.trim_start_matches(['.', '-', '+']).len();
            // Exclude git URLs such as `git@host:path` and `project.git@branch`.
            let is_git_url = user.rsplit('.').next() == Some("git");
            let domain_length = get_domain_length(host).filter(|_| user_length > 0 && !is_git_url);
            let end = user.len() + separator.len() + domain_length.unwrap_or(0);
            addresses.extend(domain_length.map(|_| &rest[user.len() - user_length..end]));
            rest = &rest[end..];
        }
    }
    addresses
}

/// Returns the length of the domain that `host` starts with, or `None` for `1.2.3` and `2x.png`.
fn get_domain_length(host: &str) -> Option<usize> {
    let after_number =
        host.trim_start_matches('v').trim_start_matches(|c: char| c.is_ascii_digit());
    let is_version =
        after_number.strip_prefix('.').is_some_and(|rest| rest.starts_with(char::is_numeric));
    if is_version || after_number.starts_with("x.") && host.starts_with(char::is_numeric) {
        return None;
    }
    let get_end = |(dot, _): (usize, &str)| {
        let label = host[dot + 1..].split(|character: char| !character.is_alphabetic()).next()?;
        (dot > 0 && label.len() >= 2).then_some(dot + 1 + label.len())
    };
    host.rmatch_indices('.').find_map(get_end).or(host.find("..."))
}
