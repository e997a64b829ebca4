//! Finds the commits that may contain a bug that the branch introduced and base does not have.

use reprogate_repo::ObjectId;

use crate::reason::Result;
use crate::workspace::{WorktreeDiff, require_head};

/// The maximum number of commits to try, each with a build and a test run, if base does not fail.
const MAX_CANDIDATE_COUNT: usize = 2;
const MAX_SEARCH_DEPTH: usize = 200;

/// Returns the commits of the branch that may contain the bug, most likely first. `confirmed_at`
/// is the HEAD commit at `confirm`.
pub(super) fn list_candidate_commits(
    tree: &WorktreeDiff,
    confirmed_at: ObjectId,
    record_path: Option<&str>,
) -> Result<Vec<ObjectId>> {
    let (repo, head) = (&tree.repo, require_head(&tree.repo)?);
    let is_branch_commit = |commit: &ObjectId| !repo.is_ancestor(*commit, tree.base);
    let Some(record_path) = record_path.filter(|_| !repo.is_ancestor(confirmed_at, head)) else {
        return Ok(Some(confirmed_at).into_iter().filter(is_branch_commit).collect());
    };
    // A rebase rewrote the confirmed commit, which precedes the commit that added the record.
    let ancestors = std::iter::successors(Some(head), |id| repo.resolve_commit(&format!("{id}^")));
    let has_record = |id: &ObjectId| matches!(repo.find_entry(*id, record_path), Ok(Some(_)));
    let candidates = ancestors.take(MAX_SEARCH_DEPTH).skip_while(has_record);
    Ok(candidates.take(MAX_CANDIDATE_COUNT).take_while(is_branch_commit).collect())
}
