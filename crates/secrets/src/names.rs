//! Estimates from the name of a variable, option or field whether its value is a credential.

/// The confidence that a name identifies a credential.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SecretConfidence {
    None,
    /// For example `key` or `session`: the result depends on the value.
    Low,
    /// For example `token`: a credential in a variable or an option, but common in lexer tests.
    Medium,
    /// For example `password` or `api_key`.
    High,
}

const HIGH_CONFIDENCE_SUFFIXES: &str = "SECRET PASSWORD PASSWD PASSPHRASE APIKEY AUTHTOKEN SECRETKEY \
    STOREPASS KEYPASS SSHPASS";
/// Words that indicate a credential when they precede `KEY` or `TOKEN`.
const SECRET_QUALIFIERS: &str = "API ACCESS ACCOUNT AUTH BEARER CLIENT ENCRYPTION LICENSE MASTER PRIVATE \
    REFRESH SESSION SIGNING";
const MEDIUM_CONFIDENCE_WORDS: &str = "KEY AUTH DSN PAT COOKIE PIN OTP PSK";
const LOW_CONFIDENCE_WORDS: &str = "KEY AUTH SIG SIGNATURE SESSION SESSIONID JSESSIONID PHPSESSID SID SALT HMAC \
    JWT CREDS COOKIE PAT PSK APPID";
/// Words that indicate a field or a stage, not a credential, when they precede `KEY` or `PASS`.
const NON_SECRET_QUALIFIERS: &str = "CONFIG SORT ORDER GROUP INDEX LOOKUP CACHE PRIMARY FOREIGN PARTITION \
    ROUTING OBJECT PUBLIC IDEMPOTENCY FIRST SECOND ONE TWO MULTI MUST SHOULD RUN CHECK BUILD";
/// A name that ends with one of these words refers to metadata about a credential.
const METADATA_WORDS: &str = "FILE PATH DIR TTL LENGTH TYPE LIMIT COUNT SIZE STDIN NAME POLICY EXPIRY \
    TIMEOUT BACKEND HASHER HASHERS MODE FIELD ROUNDS";
const FLAG_PREFIXES: &str = "NO SKIP USE WITH WITHOUT ENABLE DISABLE REQUIRE SINGLE";

/// Returns true if the space-separated `list` contains `word`.
pub(crate) fn list_contains(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// Splits the `snake_case`, kebab-case or camelCase `name` into uppercase words.
pub(crate) fn split_name(name: &str) -> Vec<String> {
    let (mut separated, mut after_lower) = (String::new(), false);
    for c in name.chars() {
        if after_lower && c.is_ascii_uppercase() {
            separated.push('_');
        }
        after_lower = c.is_ascii_lowercase();
        separated.push(c.to_ascii_uppercase());
    }
    separated.split(['_', '-']).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

pub(crate) fn get_secret_confidence(name: &str) -> SecretConfidence {
    let words = split_name(name);
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let has_suffix = |suffixes: &str| {
        words.iter().any(|word| suffixes.split(' ').any(|suffix| word.ends_with(suffix)))
    };
    match words[..] {
        [.., last] if list_contains(METADATA_WORDS, last) => SecretConfidence::None,
        [first, _] if list_contains(FLAG_PREFIXES, first) => SecretConfidence::None,
        [.., qualifier, "KEY" | "PASS"] if list_contains(NON_SECRET_QUALIFIERS, qualifier) => {
            SecretConfidence::None
        }
        // The shell's working directory.
        _ if name == "PWD" => SecretConfidence::None,
        [.., "PASS" | "PWD" | "PW"] => SecretConfidence::High,
        [.., qualifier, "KEY" | "TOKEN"] if list_contains(SECRET_QUALIFIERS, qualifier) => {
            SecretConfidence::High
        }
        _ if has_suffix(HIGH_CONFIDENCE_SUFFIXES) => SecretConfidence::High,
        _ if has_suffix("TOKEN CREDENTIAL CREDENTIALS") => SecretConfidence::Medium,
        [.., _, last] if list_contains(MEDIUM_CONFIDENCE_WORDS, last) => SecretConfidence::Medium,
        [.., last] if list_contains(LOW_CONFIDENCE_WORDS, last) => SecretConfidence::Low,
        _ => SecretConfidence::None,
    }
}
