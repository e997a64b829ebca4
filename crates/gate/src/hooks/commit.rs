//! The pre-commit git hook: rejects a commit of locked source, regardless of its author.

use reprogate_policy::FileClass;
use reprogate_policy::completion::BugState;
use reprogate_policy::mixed::SplitContent;
use reprogate_repo::{FileEntry, FileMode, ObjectId};

use crate::context::GateContext;
use crate::reason::{Reason, Result};
use crate::workspace::read_version_text;

/// Checks the staged files, without running any tests.
pub fn check_commit(context: &GateContext) -> Result<Option<Reason>> {
    let workspace = &context.workspace;
    let repo = &workspace.repo;
    if workspace.was_recovered {
        return Ok(Some(Reason::CommitAfterCrash));
    }
    // Skip a merge, which contains other authors' source, and the first commit, which has no base.
    let head =
        if context.is_gated() && repo.get_merge_head().is_none() { repo.get_head()? } else { None };
    let Some(head) = head else { return Ok(None) };
    workspace.check_config()?;
    if context.get_bug_state() == BugState::Probing {
        return Ok(Some(Reason::ProbeOpen));
    }
    if !context.get_edit_permission().is_source_locked() {
        return Ok(None);
    }
    let read_text = |id: Option<ObjectId>| {
        read_version_text(repo, &id.map(|id| FileEntry { id, mode: FileMode::File }).into())
    };
    let mut files = Vec::new();
    for (path, staged) in repo.list_staged_changes()? {
        let class = workspace.classify_path(&path).class;
        let mut is_new_source = matches!(class, FileClass::Source | FileClass::Mixed);
        for commit in [context.resolve_base()?, head] {
            let committed = repo.find_entry(commit, &path)?.map(|entry| entry.id);
            is_new_source &= committed != staged;
            if is_new_source && class == FileClass::Mixed {
                let texts = [read_text(committed)?, read_text(staged)?];
                let [committed, staged] =
                    texts.each_ref().map(|text| SplitContent::new(&path, class, text.as_deref()));
                is_new_source = !committed.has_same_source(&staged);
            }
        }
        files.extend(is_new_source.then_some(path));
    }
    Ok((!files.is_empty()).then(|| Reason::CommitLocked { files, lock: context.get_source_lock() }))
}
