//! Decides which candidates in a text are literals of the repository, and masks the others.

use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use crate::candidates::find_candidates;

/// A single-pass search of any number of files for the candidates of a set of texts.
pub struct LiteralSearch {
    /// The sorted values to search for.
    values: Vec<String>,
    /// The matcher for `values`, or `None` if there are none or too many for an automaton.
    automaton: Option<AhoCorasick>,
    is_found: Vec<bool>,
    missing_count: usize,
}

impl LiteralSearch {
    /// Creates a search for the candidates in `texts`, except those that match `is_public`.
    pub fn new<'a>(
        texts: impl IntoIterator<Item = &'a str>,
        is_public: impl Fn(&str) -> bool,
    ) -> Self {
        let candidates = texts.into_iter().flat_map(find_candidates);
        let unique: BTreeSet<_> = candidates.flat_map(|candidate| candidate.lookups).collect();
        let values: Vec<_> =
            unique.into_iter().filter(|value| !is_public(value)).map(str::to_owned).collect();
        // A DFA is faster, but takes up to a kilobyte for each byte of the values.
        let is_small = values.iter().map(String::len).sum::<usize>() <= 4096;
        let kind = if is_small { AhoCorasickKind::DFA } else { AhoCorasickKind::ContiguousNFA };
        // The values begin with common letters, so a prefilter would only slow the search.
        let build = || AhoCorasick::builder().kind(Some(kind)).prefilter(false).build(&values).ok();
        let automaton = if values.is_empty() { None } else { build() };
        Self { is_found: vec![false; values.len()], missing_count: values.len(), values, automaton }
    }

    /// Returns true if no further file can change the result.
    pub fn is_complete(&self) -> bool {
        self.missing_count == 0
    }

    pub fn scan_file(&mut self, content: &[u8]) {
        let Some(automaton) = &self.automaton else { return };
        for found in automaton.find_overlapping_iter(content) {
            let was_found = std::mem::replace(&mut self.is_found[found.pattern()], true);
            self.missing_count -= usize::from(!was_found);
        }
    }

    /// Returns the ranges of candidates in no scanned file. `text` must have been passed to `new`.
    pub fn find_missing_ranges(&self, text: &str) -> Vec<Range<usize>> {
        let candidates = if self.is_complete() { Vec::new() } else { find_candidates(text) };
        let is_missing = |value: &&str| {
            let index = self.values.binary_search_by(|other| other.as_str().cmp(value));
            index.is_ok_and(|index| !self.is_found[index])
        };
        let missing = candidates.into_iter().filter(|found| found.lookups.iter().any(is_missing));
        missing.map(|found| found.range).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mask_ranges;

    fn mask_against_file(text: &str, file: &str) -> String {
        let mut search = LiteralSearch::new([text], |_| false);
        search.scan_file(file.as_bytes());
        mask_ranges(text, search.find_missing_ranges(text))
    }

    #[test]
    fn value_is_masked_unless_file_contains_it() {
        for (template, value) in [
            ("row[{}]", "3f9a1c5e7b2d4f60"),
            ("sha256: {}", "3f9a1c5e7b2d4f608e1a3c5d7f9b2e4a6c8d0f13"),
            ("GET /api/keys/{}", "3f9a1c5e7b2d4f608e1a3c5d7f9b2e4a"),
            ("https://a.example/keys/{}.json", "3f9a1c5e7b2d4f608e1a3c5d7f9b2e4a"),
            ("--- FAIL: TestRow/{}", "q83vEjRWeJCr+e8SNF/4kKvN7xI0Vg"),
            ("id {}.", "7c9e6679-7425-40de-944b-e07fc1f90ae7"),
            ("assert '{}...' == 1", "3f9a1c5e7b2d"),
            ("assert '{}...' == 1", "account7@cust"),
            ("got '{}'", "Tr0ub4dor&3"),
            ("got '{}'", "xK9mQ2vL8pZw"),
            ("got {}", "qzjxkvbnwpfhtrldmcgs"),
            ("row[{}-True]", "first.last+tag@mail.customer.example"),
            ("mail <{}>.", "zoë@163.example"),
            ("/send?to={}", "account7%40customer.example"),
            ("api_key = '{}'", "test-key-0123"),
        ] {
            let text = template.replace("{}", value);
            assert_eq!(mask_against_file(&text, ""), template.replace("{}", "***"));
            assert_eq!(mask_against_file(&text, &format!("x = \"{value}\"")), text);
        }
    }

    #[test]
    fn both_ends_of_abbreviated_key_are_masked() {
        let text = "assert '3f9a1c5e7b2d...8d0f13' == 1";
        assert_eq!(mask_against_file(text, ""), "assert '***' == 1");
        assert_eq!(mask_against_file(text, "3f9a1c5e7b2d4f608e1a3c5d7f9b2e4a6c8d0f13"), text);
    }

    #[test]
    fn id_joined_from_literals_is_not_masked() {
        let text = "row[admin-a@b.example-c@d.example]";
        assert_eq!(mask_against_file(text, "('admin', 'a@b.example', 'c@d.example')"), text);
    }

    #[test]
    fn short_password_is_masked_unless_context_matches() {
        let text = "login(password='admin')";
        assert_eq!(mask_against_file(text, "import admin"), "login(password='***')");
        assert_eq!(mask_against_file(text, text), text);
    }

    #[test]
    fn identifiers_and_paths_are_not_masked() {
        for text in [
            "at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/panicking.rs:80",
            "Running unittests src/lib.rs (target/debug/deps/demo-8348ca7a80742723)",
            "/tmp/cache/3f9a1c5e7b2d4f608e1a3c5d7f9b2e4a/out",
            "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
            "<Row object at 0x00007f3a1c5e7b20> java.lang.Object@1b6d3586 CalcTest#testUtf8",
            "node_modules/.pnpm/jest@29.7.0/a.js demo@1.0.0-beta.rc icon@2x.png git@a.example:b",
            "TestParseJWTWithRS256Key test_sha256_of_utf8_input HttpURLConnectionIT &Vec3Array",
            "test_vector[jws-049-rs256lengthOfSequenceUses48InsteadOf49]",
            "FFFFEFFFFFFFFFFFFFFFFFFFFEFF 12345678901234567890 00000000-0000-0000-0000-000000000000",
        ] {
            assert_eq!(mask_against_file(text, ""), text);
        }
    }

    #[test]
    fn long_repetitive_text_takes_linear_time() {
        for fragment in ["a@", "a.", "a@b.", "a%40", "a1b2c3d4...", "3f9a1c5e-", "é@é", "a@b.cd-"]
        {
            let (text, start) =
                (fragment.repeat((256 << 10) / fragment.len()), std::time::Instant::now());
            mask_against_file(&text, &text);
            assert!(start.elapsed().as_secs() < 20, "{fragment}");
        }
    }
}
