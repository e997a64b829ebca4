//! Detects credentials by value alone: an issuer's prefix or random characters.

/// Token prefixes of known issuers. The randomness check alone would miss hexadecimal tokens.
const ISSUER_PREFIXES: &str = "ghp_ gho_ ghs_ ghu_ ghr_ github_pat_ glpat- glptt- glrt- gldt- glsa_ glc_ \
    sk- sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ whsec_ xoxa- xoxb- xoxe- xoxo- xoxp- xoxr- \
    xoxs- xapp- AIza npm_ pypi- hf_ eyJ dapi doo_v1_ dop_v1_ dor_v1_ shpat_ shpca_ shppa_ shpss_ \
    shippo_ pul- PMAK- rubygems_ sgp_ sntryu_ xkeysib- pscale_ lin_api_ sq0atp- \
    s-s4t2 FLWSECK A3- AGE-SECRET-KEY-";
const AWS_PREFIXES: [&str; 5] = ["A3T", "AKIA", "ASIA", "ABIA", "ACCA"];
const MIN_RANDOM_BYTES: usize = 16;

pub(crate) fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

/// Returns true if `value` is a short lowercase word like `postgres`, common in paths and names.
pub fn is_short_lowercase_word(value: &str) -> bool {
    value.len() < 12 && value.chars().all(|c| c.is_ascii_lowercase())
}

/// Returns true if `text` ends in a dot and 1 to `max_length` lowercase letters.
pub(crate) fn has_extension(text: &str, max_length: usize) -> bool {
    let extension = text.rsplit_once('.').map_or("", |(_, extension)| extension);
    (1..=max_length).contains(&extension.len()) && extension.bytes().all(|b| b.is_ascii_lowercase())
}

fn split_alphanumeric_runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric())
}

pub(crate) fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

pub(crate) fn is_hex(text: &str) -> bool {
    text.bytes().all(|b| b.is_ascii_hexdigit())
}

/// Returns true if `word` is a token of a known issuer.
pub(crate) fn is_known_token(word: &str) -> bool {
    let is_body = |body: &str| {
        body.len() >= 12
            && (is_unpronounceable(body)
                || split_alphanumeric_runs(body).any(|run| run.len() >= 12 && has_digit(run)))
    };
    let is_aws = word.len() == 20
        && word.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit())
        && AWS_PREFIXES.iter().any(|prefix| word.starts_with(prefix));
    let mut bodies = ISSUER_PREFIXES.split(' ').filter_map(|prefix| word.strip_prefix(prefix));
    is_aws || word.len() >= MIN_RANDOM_BYTES && bodies.any(is_body)
}

/// Returns true if too few of the letters and digits in `text` belong to pronounceable words.
pub(crate) fn is_unpronounceable(text: &str) -> bool {
    let is_vowel = |b: &u8| b"aeiouy".contains(&b.to_ascii_lowercase());
    let (mut pronounceable_count, mut total_count) = (0, 0);
    for run in split_alphanumeric_runs(text).map(str::as_bytes) {
        let is_uppercase = !run.iter().any(u8::is_ascii_lowercase);
        let same_word = |a: &u8, b: &u8| {
            a.is_ascii_alphabetic()
                && (b.is_ascii_lowercase() || is_uppercase && b.is_ascii_uppercase())
        };
        let words = run.chunk_by(same_word).filter(|word| {
            word.len() >= 3
                && word.iter().any(is_vowel)
                && word.split(is_vowel).all(|consonants| consonants.len() < 4)
        });
        pronounceable_count += words.map(<[u8]>::len).sum::<usize>();
        total_count += run.len();
    }
    // Require more words in a long `text`, since half of a short identifier may be abbreviations.
    if total_count >= 32 {
        pronounceable_count * 3 < total_count * 2
    } else {
        pronounceable_count * 2 < total_count
    }
}

fn count_pairs(text: &str, predicate: impl Fn(u8, u8) -> bool) -> usize {
    text.as_bytes().windows(2).filter(|pair| predicate(pair[0], pair[1])).count()
}

fn is_lower_to_upper(a: u8, b: u8) -> bool {
    a.is_ascii_lowercase() && b.is_ascii_uppercase()
}

/// Counts the lowercase-to-uppercase and letter/digit transitions in `run`.
pub(crate) fn count_class_changes(run: &str) -> usize {
    count_pairs(run, |a, b| is_lower_to_upper(a, b) || a.is_ascii_digit() != b.is_ascii_digit())
}

/// Returns true if `word` has a long random alphanumeric run that is not a commit or build hash.
pub(crate) fn has_random_run(word: &str) -> bool {
    split_alphanumeric_runs(word).filter(|run| run.len() >= MIN_RANDOM_BYTES).any(|run| {
        if is_hex(run.trim_start_matches("0x")) {
            is_hex(run) && !matches!(run.len(), ..32 | 40 | 64) && count_class_changes(run) >= 4
        } else {
            let change_count = count_class_changes(run);
            change_count >= 4
                && (is_unpronounceable(run) || run.len() >= 24 && change_count * 5 >= run.len() * 2)
        }
    })
}

/// Returns true if `text` is random as a whole, even if punctuation splits it into short runs.
pub(crate) fn is_base64(text: &str) -> bool {
    text.len() >= 20
        && count_pairs(text, is_lower_to_upper) >= 3.max(text.len() / 12)
        && is_unpronounceable(text)
}

/// Returns true if `value` looks generated, as opposed to a word, a number or a file name.
pub(crate) fn is_generated_value(value: &str) -> bool {
    let is_mixed = has_digit(value) && value.contains(char::is_alphabetic);
    let is_long_run = |run: &str| run.len() >= 12 && has_digit(run) || run.len() >= 24;
    !has_extension(value, 4)
        && (is_mixed && value.len() >= 8 && is_unpronounceable(value)
            || split_alphanumeric_runs(value).any(is_long_run))
}

/// Returns true if `value` meets a typical password policy: 8 bytes and 3 character classes.
pub(crate) fn is_password_like(value: &str) -> bool {
    let is_symbol = |b: &u8| b"!#%&*?^".contains(b);
    let classes = [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit, is_symbol];
    let class_count = classes.iter().filter(|class| value.as_bytes().iter().any(class)).count();
    value.len() >= 8 && !value.contains([' ', '/', '$']) && class_count >= 3
}
