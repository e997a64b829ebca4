//! Chooses the commits to audit, by their message and their diff.

use reprogate_language::{find_changed_functions, find_changed_tests, find_language};
use reprogate_path::RepoPath;
use reprogate_policy::intent::{CommitIntent, classify_commit};
use reprogate_policy::mixed::is_manifest;
use reprogate_repo::CommitSummary;
use serde::Serialize;

use crate::reason::Result;
use crate::workspace::WorktreeDiff;

/// Why a commit is audited.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum CommitKind {
    /// Its message says that it is a fix, so it counts in the share of fixes with a test.
    Fix,
    /// It changes source and tests, but may be a feature or a refactoring.
    Other,
}

/// Returns the kind of `commit`, or `None` to leave it out. `read_tree` returns its diff.
pub(super) fn choose_commit(
    commit: &CommitSummary,
    read_tree: impl FnOnce() -> Result<WorktreeDiff>,
) -> Result<Option<CommitKind>> {
    let intent = classify_commit(&commit.subject, &commit.body);
    if intent == CommitIntent::NotAFix {
        return Ok(None);
    }
    let tree = read_tree()?;
    let mut tests = tree.list_changed_tests()?;
    tests.retain(|path| !is_manifest(path) && tree.changes[*path].current.is_some());
    let kind = match intent {
        CommitIntent::Fix => CommitKind::Fix,
        // The fix of a typo in a pattern is a bug fix, and comes with a new test.
        CommitIntent::Chore if adds_test(&tree, &tests)? => CommitKind::Other,
        CommitIntent::Unknown if !tests.is_empty() => CommitKind::Other,
        _ => return Ok(None),
    };
    for path in tree.list_changed_source()? {
        if changes_behavior(&tree, path)? {
            return Ok(Some(kind));
        }
    }
    Ok(None)
}

fn adds_test(tree: &WorktreeDiff, paths: &[&str]) -> Result<bool> {
    for path in paths {
        let count_tests = |text: &str| find_changed_tests(path, "", text).tests.len();
        if tree.compare_with_base(path, |base, current| {
            count_tests(&current.tests) > count_tests(&base.tests)
        })? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Returns false if the source file `path` configures CI or a tool, or changed only in its comments
/// and formatting.
fn changes_behavior(tree: &WorktreeDiff, path: &str) -> Result<bool> {
    let is_tooling = RepoPath(path).components().any(|name| name.starts_with('.'))
        || path.starts_with("ci/")
        || path.starts_with("docs/");
    if is_tooling || RepoPath(path).extension() == "pyi" {
        return Ok(false);
    } else if find_language(path).is_none() {
        return Ok(true);
    }
    let changed = tree.compare_with_base(path, |base, current| {
        find_changed_functions(path, &base.source, &current.source)
    })?;
    Ok(changed
        .is_none_or(|it| !it.functions.is_empty() || it.has_other_changes || it.has_import_changes))
}
