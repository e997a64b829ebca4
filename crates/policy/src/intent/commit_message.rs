//! Infers from a commit's message whether it fixes a bug.

use reprogate_language::tokens::{contains_any_token, is_in_list};

use super::split_words;

const FIX_KEYWORDS: &str = "fix fixes fixed fixing bugfix hotfix bug regression crash";
/// Words that make a subject a chore wherever they occur.
const CHORE_KEYWORDS: &str = "typo typos spelling docstring docstrings readme changelog lint lints \
    linting linter linters clippy eslint rubocop ruff flake8 pylint phpstan psalm mypy pyright \
    typing typings typehint typehints rustfmt gofmt prettier codespell ci dependabot msrv";
/// Objects of "fix" that are not bugs. As a prefix or a scope, each is also a commit type.
const CHORE_OBJECTS: &str = "doc docs documentation comment comments style formatting warning \
    warnings test tests link links types annotation annotations deps example examples";
const NON_FIX_COMMIT_TYPES: &str = "feat feature chore refactor build perf revert fixup release";
/// Verbs that start the subject of a feature, even if its body says that it fixes an issue.
const FEATURE_VERBS: &str = "add adds added implement introduce support new";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CommitIntent {
    Fix,
    /// A change of lint findings, type annotations, documentation or CI, even if it says "fix".
    Chore,
    /// The message has a commit type such as `feat` or `refactor`.
    NotAFix,
    Unknown,
}

pub fn classify_commit(subject: &str, body: &str) -> CommitIntent {
    let (subject, body) = (remove_package_scope(subject).to_lowercase(), body.to_lowercase());
    let words = split_words(&subject, char::is_alphanumeric);
    let first = words.first().copied().unwrap_or_default();
    let has_type_prefix =
        subject.split_once([':', '!', ']']).is_some_and(|(kind, _)| !kind.contains(' '));
    let keyword_index = words.iter().position(|word| is_in_list(word, FIX_KEYWORDS));
    let mut objects = words.iter().skip(keyword_index.map_or(usize::MAX, |index| index + 1));
    let object = objects.find(|word| !is_in_list(word, "a an the some more"));
    // A later clause, as in "Fix the mean, and update the README", does not make a fix a chore.
    let clause = words.split(|word| *word == "and").next().unwrap_or_default();
    let is_about_types = clause.windows(2).any(|it| {
        it[0] == "type" && is_in_list(it[1], "hint hints annotation annotations checking ignore")
    });
    if (has_type_prefix || first == "revert") && is_in_list(first, NON_FIX_COMMIT_TYPES) {
        CommitIntent::NotAFix
    } else if contains_any_token(clause, CHORE_KEYWORDS)
        || is_about_types
        || (has_type_prefix && is_in_list(first, CHORE_OBJECTS))
        || object.is_some_and(|word| is_in_list(word, CHORE_OBJECTS))
    {
        CommitIntent::Chore
    } else if keyword_index.is_some() || (!is_in_list(first, FEATURE_VERBS) && reports_fix(&body)) {
        CommitIntent::Fix
    } else {
        CommitIntent::Unknown
    }
}

/// Removes a scope that names a package, as in `fix(eslint-plugin-app): …`. Its words do not
/// describe the change.
fn remove_package_scope(subject: &str) -> String {
    let parts =
        subject.split_once('(').and_then(|(kind, rest)| Some((kind, rest.split_once(')')?)));
    match parts {
        Some((kind, (scope, rest))) if !kind.contains(' ') && scope.contains(['-', '/']) => {
            format!("{kind}{rest}")
        }
        _ => subject.to_owned(),
    }
}

/// Returns true if `body` says that it fixes something. A squashed pull request lists the subjects
/// of its commits, such as `* fix lint`, which do not describe the whole.
fn reports_fix(body: &str) -> bool {
    let mut lines = body.lines().filter(|line| !line.starts_with(['*', '-']));
    lines.any(|line| {
        contains_any_token(&split_words(line, char::is_alphanumeric), "fixes fixed bug regression")
    })
}

#[cfg(test)]
mod tests {
    use super::CommitIntent::{Chore, Fix, NotAFix, Unknown};
    use super::*;

    #[test]
    fn classify_commit_reads_subject_and_body() {
        for (subject, body, expected) in [
            ("Fix the mean", "", Fix),
            ("fix(api): wrong id", "", Fix),
            ("[Fix] `parse`: keep dots", "", Fix),
            ("fix(eslint-plugin-app): skip fields", "", Fix),
            ("Handle a crash on exit", "", Fix),
            ("Fix the mean, and update the README", "", Fix),
            ("Keep the fraction", "It was truncated.\r\n\r\nFixes #7", Fix),
            ("Keep the fraction", "* Keep it\n* fixed the build", Unknown),
            ("Add a fixture", "Fixes #7", Unknown),
            ("", "", Unknown),
            ("Fix one small comment typo", "", Chore),
            ("Fix mypy errors", "", Chore),
            ("Fix the return type annotation", "", Chore),
            ("docs: fix the example", "", Chore),
            ("fix(ci): cache", "", Chore),
            ("fixup! Fix it", "", NotAFix),
            ("Revert \"Fix it\"", "", NotAFix),
            ("feat: fix points in place", "", NotAFix),
        ] {
            assert_eq!(classify_commit(subject, body), expected, "{subject}");
        }
    }
}
