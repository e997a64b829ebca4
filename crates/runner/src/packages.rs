//! Parses output in which pnpm, turbo, nx, compose or a similar tool labels each line.
//!
//! Each label has its own parsers, so interleaved packages do not interfere. Ordinary output often
//! looks labelled, so a label is accepted only after its parsers recognise a runner.

use std::collections::BTreeMap;

use crate::parsers::ParserSet;
use crate::test_results::TestResults;

const MAX_LABEL_COUNT: usize = 1000;
const MAX_LABEL_BYTES: usize = 120;

#[derive(Default)]
struct PackageState {
    parsers: ParserSet,
    /// True if pnpm reported that the package's script failed.
    has_failed: bool,
}

#[derive(Default)]
pub(crate) struct PackageDemultiplexer {
    unlabelled: ParserSet,
    labelled: BTreeMap<String, PackageState>,
}

impl PackageDemultiplexer {
    pub(crate) fn parse_line(&mut self, line: &[u8]) {
        if !split_label(line).is_some_and(|(label, rest)| self.parse_labelled_line(label, rest)) {
            self.unlabelled.parse_line(line);
        }
    }

    /// Passes `rest` to the parsers of `label`. Returns true if they have recognised a runner.
    fn parse_labelled_line(&mut self, label: &str, rest: &[u8]) -> bool {
        if !self.labelled.contains_key(label) {
            // During an unlabelled run, a new label is test output and not another package.
            if self.unlabelled.has_active_run() {
                return false;
            }
            if self.labelled.len() >= MAX_LABEL_COUNT {
                self.labelled.retain(|_, package| package.parsers.has_runner());
            }
            if self.labelled.len() < MAX_LABEL_COUNT {
                self.labelled.insert(label.to_owned(), PackageState::default());
            }
        }
        let Some(package) = self.labelled.get_mut(label) else { return false };
        package.has_failed |= label.contains(' ') && rest.trim_ascii_end() == b"Failed";
        package.parsers.parse_line(rest);
        package.parsers.has_runner()
    }

    /// Returns the merged results of each runner, and the labels whose output came from a runner.
    pub(crate) fn finish(self) -> (Vec<TestResults>, Vec<String>) {
        let (mut runner_results, mut labels) = (self.unlabelled.finish(), Vec::new());
        let mut has_unparsed_failure = false;
        for (label, package) in self.labelled {
            let package_results = package.parsers.finish();
            has_unparsed_failure |=
                package.has_failed && !package_results.iter().any(TestResults::has_failure);
            for results in &package_results {
                let index = runner_results.iter().position(|other| other.runner == results.runner);
                let index = index.unwrap_or_else(|| {
                    runner_results.push(TestResults::new(results.runner));
                    runner_results.len() - 1
                });
                runner_results[index].merge_package(results, &label);
            }
            labels.extend((!package_results.is_empty()).then_some(label));
        }
        if let Some(results) = runner_results.first_mut().filter(|_| !labels.is_empty()) {
            results.has_unnamed_error |= has_unparsed_failure;
        }
        (runner_results, labels)
    }
}

/// Applies [`split_label`] to a decoded `line`.
pub(crate) fn split_text_label(line: &str) -> Option<(&str, &str)> {
    split_label(line.as_bytes()).map(|(label, rest)| (label, &line[line.len() - rest.len()..]))
}

/// Splits the label from `dir script: text`, `name:task: text`, `name-1  | text` or `[name] text`.
fn split_label(line: &[u8]) -> Option<(&str, &[u8])> {
    let is_name =
        |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"@/._-:#+ ".contains(byte);
    let inner = line.strip_prefix(b"[");
    let text = inner.unwrap_or(line);
    if text.first() == Some(&b' ') {
        return None;
    }
    let ends_word = |index: usize| text.get(index + 1).is_none_or(u8::is_ascii_whitespace);
    let end = (0..text.len().min(MAX_LABEL_BYTES))
        .find(|&index| !is_name(&text[index]) || (text[index] == b':' && ends_word(index)))?;
    let rest = match (inner, text[end]) {
        (Some(_), b']') => text[end + 1..].strip_prefix(b":").unwrap_or(&text[end + 1..]),
        (None, b':' | b'|') => &text[end + 1..],
        _ => return None,
    };
    let label = str::from_utf8(&text[..end]).ok()?.trim_end();
    // Maven's `[INFO]` and `[ERROR]` are log levels, which vary within one run.
    let is_level = inner.is_some() && label.bytes().all(|byte| byte.is_ascii_uppercase());
    let max_word_count = if label.contains('/') { 4 } else { 2 };
    let is_label = !label.is_empty() && !is_level && label.split(' ').count() <= max_word_count;
    is_label.then(|| (label, rest.strip_prefix(b" ").unwrap_or(rest)))
}
