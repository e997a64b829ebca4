//! Lists the changes in this turn that do not come from an existing commit or stash, and attributes
//! them to the agent where the activity log allows.

use std::collections::BTreeSet;

use reprogate_policy::FileClass;
use reprogate_policy::mixed::SplitContent;
use reprogate_repo::{FileEntry, ObjectId};

use super::{Turn, TurnSnapshot, read_snapshot_text};
use crate::reason::{Error, Result, RevertHint};
use crate::workspace::{Workspace, WorktreeDiff, require_head};

/// A file that changed in this turn, and that differs from base.
pub(crate) struct AttributedChange<'a> {
    pub path: &'a str,
    pub class: FileClass,
    /// The file's entry at the start of the turn.
    pub before: Option<FileEntry>,
    /// True if the activity log has a write to `path`. Otherwise the user may have saved it.
    pub is_agent_write: bool,
    /// True if the file matched base before the turn, so reverting it loses no earlier work.
    was_clean: bool,
}

/// Returns the changes made in `turn`. Without `snapshot`, that is every difference from base.
pub(crate) fn attribute_changes<'t>(
    tree: &'t WorktreeDiff,
    turn: &Turn,
    snapshot: Option<&TurnSnapshot>,
) -> Result<Vec<AttributedChange<'t>>> {
    let (repo, branch) = (&*tree.repo, tree.repo.get_current_branch()?);
    let (head, is_merging) = (require_head(repo)?, repo.get_merge_head().is_some());
    let has_head_moved = is_merging || snapshot.is_none_or(|snapshot| snapshot.head != Some(head));
    // The commits from a checkout, merge, rebase or pull. HEAD's ancestors precede `MERGE_HEAD`'s.
    let inherited = match turn.started_at.filter(|_| has_head_moved) {
        Some(started_at) => repo.find_inherited_commits(started_at)?,
        None => Vec::new(),
    };
    let stashes = snapshot.map_or(&[][..], |snapshot| &snapshot.stashes);
    let is_same_branch = snapshot.is_some_and(|snapshot| snapshot.branch == branch);
    let is_rebasing = repo.is_rebasing();
    let visited_commits = match turn.started_at.zip(snapshot).filter(|_| !inherited.is_empty()) {
        Some((started_at, snapshot)) => {
            let tips = repo.list_head_commits_since(snapshot.head_log_end);
            repo.find_commits_before(&tips, started_at, None)?
        }
        None => Vec::new(),
    };
    let (mut changes, written_paths) = (Vec::new(), turn.list_written_files(repo)?);
    for (path, change) in &tree.changes {
        let previous = snapshot.and_then(|snapshot| snapshot.changes.get(path));
        let mut before = match (snapshot, previous) {
            (_, Some(previous)) => previous.current,
            (Some(snapshot), None) if snapshot.base != tree.base => {
                repo.find_entry(snapshot.base, path)?
            }
            _ => change.base,
        };
        let was_rebased = is_same_branch
            && previous.is_some_and(|previous| is_rebasing || previous.base != change.base);
        if before == change.current || was_rebased {
            continue;
        }
        let list_versions = |commits: &[ObjectId]| -> Result<Vec<_>> {
            commits.iter().map(|commit| Ok(repo.find_entry(*commit, path)?)).collect()
        };
        let is_committed = || Ok::<_, Error>(repo.find_entry(head, path)? == change.current);
        // Returns true if the file is one of `versions`, or git merged at least two of them.
        let is_inherited = |versions: &[Option<FileEntry>]| -> Result<bool> {
            let modified = versions.iter().filter(|version| **version != change.base);
            let ids: BTreeSet<_> = modified.map(|version| version.map(|entry| entry.id)).collect();
            Ok(versions.contains(&change.current)
                || (ids.len() > 1 && (is_merging || is_committed()?)))
        };
        let versions = list_versions(&inherited)?;
        if is_inherited(&versions)?
            || (change.current.is_some() && list_versions(stashes)?.contains(&change.current))
        {
            continue;
        }
        // A rebase gives existing commits a new time, so also compare with HEAD's earlier commits.
        if !visited_commits.is_empty()
            && is_committed()?
            && !written_paths.contains(path)
            && is_inherited(&[versions.clone(), list_versions(&visited_commits)?].concat())?
        {
            continue;
        }
        if let (Some(head_version), None, false) = (versions.first(), previous, is_same_branch) {
            before = *head_version;
        }
        let was_clean = snapshot.is_some()
            && versions.iter().chain([&before]).all(|version| *version == change.base);
        let (class, is_agent_write) = (tree.get_class(path), written_paths.contains(path));
        changes.push(AttributedChange { path, class, before, is_agent_write, was_clean });
    }
    Ok(changes)
}

impl AttributedChange<'_> {
    fn read_previous_text(&self, tree: &WorktreeDiff) -> Result<Option<String>> {
        let Some(entry) = self.before else { return Ok(None) };
        match read_snapshot_text(&tree.repo, entry)? {
            None => tree.read_base_text(self.path),
            text => Ok(text),
        }
    }

    /// Returns true if the change affects source. A file with a merge conflict is exempt.
    fn is_source_change(&self, tree: &WorktreeDiff) -> Result<bool> {
        let changed = match self.class {
            FileClass::Source => true,
            FileClass::Mixed => {
                let text = self.read_previous_text(tree)?;
                let before = SplitContent::new(self.path, self.class, text.as_deref());
                tree.compare_with_base(self.path, |base, current| {
                    !current.has_same_source(base) && !current.has_same_source(&before)
                })?
            }
            _ => false,
        };
        Ok(changed && !tree.repo.is_conflicted(self.path)?)
    }
}

/// Returns the entries of `changes` that affect source.
pub(crate) fn filter_source_changes<'b, 't>(
    tree: &WorktreeDiff,
    changes: &'b [AttributedChange<'t>],
) -> Result<Vec<&'b AttributedChange<'t>>> {
    let mut source = Vec::new();
    for file in changes {
        source.extend(file.is_source_change(tree)?.then_some(file));
    }
    Ok(source)
}

/// Returns how the agent can revert `files` without losing the user's changes.
fn choose_revert_hint(
    workspace: &Workspace,
    tree: &WorktreeDiff,
    files: &[&AttributedChange],
) -> Result<RevertHint> {
    const MAX_PATH_COUNT: usize = 8;
    // Reverting a whole file could also discard the user's earlier work, or embedded tests.
    let can_revert = files.iter().all(|file| file.was_clean && file.class == FileClass::Source);
    if files.len() > MAX_PATH_COUNT || !can_revert {
        return Ok(RevertHint::OwnEditsOnly);
    }
    let (mut is_uncommitted, mut is_committed) = (true, true);
    for file in files {
        let head_entry = tree.repo.find_entry(require_head(&tree.repo)?, file.path)?;
        is_uncommitted &= head_entry == tree.changes[file.path].base;
        is_committed &= head_entry == tree.changes[file.path].current;
    }
    let paths = files.iter().map(|file| workspace.to_caller_path(file.path)).collect();
    Ok(match (is_uncommitted, is_committed) {
        (true, _) => RevertHint::Stash(paths),
        (_, true) => RevertHint::Restore(tree.base, paths),
        _ => RevertHint::OwnEditsOnly,
    })
}

/// Returns the `files` that the agent wrote and a revert hint, or else all `files` and `None`.
pub(crate) fn list_agent_changes(
    workspace: &Workspace,
    tree: &WorktreeDiff,
    files: &[&AttributedChange],
) -> Result<(Vec<String>, Option<RevertHint>)> {
    let agent_changes: Vec<_> = files.iter().copied().filter(|file| file.is_agent_write).collect();
    let revert_hint = (!agent_changes.is_empty())
        .then(|| choose_revert_hint(workspace, tree, &agent_changes))
        .transpose()?;
    let reported = if agent_changes.is_empty() { files } else { &agent_changes };
    Ok((reported.iter().map(|file| file.path.to_owned()).collect(), revert_hint))
}
