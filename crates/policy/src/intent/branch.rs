//! Classifies branches by name.

use reprogate_language::tokens::is_in_list;

/// The default names of the branches that bug branches are created from.
pub const TRUNK_BRANCHES: [&str; 5] = ["main", "master", "trunk", "develop", "release/*"];

const BUG_KEYWORDS: [&str; 4] = ["bug", "bugfix", "fix", "hotfix"];
/// Branch prefixes that name a type of non-bug work, as opposed to a user or a tool.
const NON_BUG_PREFIXES: &str = "feature features feat docs doc chore refactor style test tests ci \
    release dependabot renovate";
const SEPARATORS: [char; 3] = ['/', '-', '_'];
const MAX_SLUG_BYTES: usize = 60;

/// Returns true if `name` is a bug branch under the default rules, used when `branches` is unset.
///
/// The bug keyword may follow tool-generated prefixes: `worktree-`, one owner and a ticket ID.
pub(crate) fn is_default_bug_branch(name: &str) -> bool {
    // Claude Code replaces `/` with `+` in the name of a worktree branch.
    let name = name.to_lowercase().replace('+', "/");
    let name = name.strip_prefix("worktree-").unwrap_or(&name);
    let has_bug_prefix = |text: &str| {
        let mut candidates = [Some(text), strip_ticket_prefix(text)].into_iter().flatten();
        candidates.any(|text| starts_with_bug_keyword(text, &SEPARATORS))
    };
    match name.split_once('/') {
        _ if has_bug_prefix(name) => true,
        Some((kind, rest)) if is_in_list(kind, NON_BUG_PREFIXES) => {
            starts_with_bug_keyword(rest, &['/'])
        }
        owner_and_rest => owner_and_rest.is_some_and(|(_, rest)| has_bug_prefix(rest)),
    }
}

fn starts_with_bug_keyword(text: &str, separators: &[char]) -> bool {
    text.split_once(separators).is_some_and(|(word, _)| BUG_KEYWORDS.contains(&word))
}

/// Returns `text` without its leading ticket ID, such as `12-`, `abc-12-` or `gh12-`.
fn strip_ticket_prefix(text: &str) -> Option<&str> {
    let (key, rest) = text.split_at(text.find(|c: char| !c.is_ascii_alphabetic())?);
    let number = rest.strip_prefix(SEPARATORS).unwrap_or(rest);
    let rest = number.trim_start_matches(|c: char| c.is_ascii_digit());
    rest.strip_prefix(SEPARATORS)
        .filter(|_| rest.len() < number.len() && !is_in_list(key, NON_BUG_PREFIXES))
}

/// Converts `name` to a slug that is a valid file name on every platform.
pub fn slugify(name: &str) -> String {
    let words = super::split_words(name, |c| c.is_ascii_alphanumeric());
    let mut slug = words.join("-").to_ascii_lowercase();
    slug.truncate(MAX_SLUG_BYTES);
    if slug.is_empty() { "bug".to_owned() } else { slug }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn default_rules_accept_bug_branch_names() {
        for name in [
            "bug/1",
            "BugFix-x",
            "fix_a",
            "HOTFIX/a",
            "dana/fix/12",
            "claude/fix-x1",
            "worktree-bug-3",
            "worktree-fix+login",
            "worktree-hotfix-1",
            "worktree-dana+fix-x",
            "codex/fix-mean",
            "copilot/fix-12",
            "cursor/fix-mean-1a2b",
            "dana/bugfix_x",
            "12-fix-mean",
            "ABC-12-fix-mean",
            "dana/abc-12-fix-mean",
            "issue-12/fix-mean",
            "feature/fix/12",
        ] {
            assert!(is_default_bug_branch(name), "{name}");
        }
    }

    #[test]
    fn default_rules_reject_similar_branch_names() {
        for name in [
            "main",
            "fix",
            "fixtures/x",
            "debug/x",
            "feature/bug-report-form",
            "a/b/fix/c",
            "prefix/a",
            "dana/fixtures",
            "12-add-median",
            "12-fixtures",
            "worktree-prefix+x",
            "worktree-feature+bug-form",
            "docs/fix-typo",
            "feature/12-bug-form",
            "add-bug-form",
        ] {
            assert!(!is_default_bug_branch(name), "{name}");
        }
    }

    #[test]
    fn slugify_removes_path_separators_and_non_ascii() {
        assert_eq!(slugify("bug/12-Mean"), "bug-12-mean");
        assert_eq!(slugify("../../é x"), "x");
        assert_eq!(slugify("修复"), "bug");
    }
}
