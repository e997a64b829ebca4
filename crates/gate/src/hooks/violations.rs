//! Detects the agent's disallowed changes from the files on disk.

use std::collections::BTreeMap;

use reprogate_policy::{FileClass, MARKER_PATH, is_record};
use reprogate_repo::{ObjectId, Repo};

use super::GateSettings;
use crate::bug::{Bug, LocalBugState, event_log, is_marker_invalid, read_record};
use crate::context::GateContext;
use crate::reason::{Reason, ReasonContext, Result};
use crate::turn::TurnSnapshot;
use crate::turn::attribution::{self, AttributedChange};
use crate::workspace::WorktreeDiff;

pub(super) fn build_source_changed_reason(
    context: &GateContext,
    tree: &WorktreeDiff,
    files: &[&AttributedChange],
) -> Result<Reason> {
    let lock = context.get_source_lock();
    Ok(match attribution::list_agent_changes(&context.workspace, tree, files)? {
        (files, None) => Reason::SourceChangedUnseen { files, lock },
        (files, Some(revert_hint)) => {
            let are_new = files.iter().all(|path| tree.changes[path].base.is_none());
            let reason = Reason::SourceChanged { files, lock, undo: revert_hint };
            if are_new { reason.with_context(ReasonContext::NewFile) } else { reason }
        }
    })
}

pub(super) fn build_gate_changed_reason(files: Vec<String>) -> Reason {
    Reason::GateChanged { has_record: files.iter().any(|path| is_record(path)), files }
}

/// Returns each test file changed in this turn that lacks a confirmed line, with that line.
pub(super) fn find_weakened_tests(
    local: &LocalBugState,
    tree: &WorktreeDiff,
    snapshot: Option<&TurnSnapshot>,
    attributed: &[AttributedChange],
) -> Result<Vec<(String, String)>> {
    // A new test file that was confirmed and then deleted is no longer in `tree.changes`.
    let deleted = local.tests.files.keys().filter(|path| {
        !tree.changes.contains_key(*path)
            && snapshot.is_none_or(|snapshot| snapshot.contains_path(path))
    });
    let changed =
        attributed.iter().filter(|file| matches!(file.class, FileClass::Test | FileClass::Mixed));
    let mut weakened = Vec::new();
    for path in changed.map(|file| file.path).chain(deleted.map(String::as_str)) {
        weakened.extend(local.find_missing_line(tree, path)?.map(|line| (path.to_owned(), line)));
    }
    Ok(weakened)
}

/// Returns the protected files that were changed in this turn other than by reprogate.
pub(super) fn list_tampered_files(
    context: &GateContext,
    tree: &WorktreeDiff,
    snapshot: Option<&TurnSnapshot>,
    attributed: &[AttributedChange],
    settings: &GateSettings,
) -> Result<Vec<String>> {
    // Without a snapshot, a recent `reprogate init` is indistinguishable from tampering.
    let Some(snapshot) = snapshot else { return Ok(Vec::new()) };
    let repo = &tree.repo;
    let mut fingerprints = compute_fingerprints(context, settings)?;
    fingerprints.retain(|path, id| snapshot.settings.get(path).is_some_and(|old_id| old_id != id));
    // Ignore the marker if it is now valid, and settings files that only a new base changed.
    fingerprints.retain(|path, id| {
        let entry = |commit| repo.find_entry(commit, path).ok();
        (path != MARKER_PATH || *id == ObjectId::hash_json(&true))
            && (tree.changes.contains_key(path) || entry(snapshot.base) == entry(tree.base))
    });
    let mut paths: Vec<_> = fingerprints.into_keys().collect();
    let protected = attributed.iter().filter(|file| file.class == FileClass::Protected);
    for path in protected.map(|file| file.path).filter(|path| !settings.contains_key(*path)) {
        // Reverting a merged fix also deletes its record.
        let is_deleted_record = is_record(path) && tree.changes[path].current.is_none();
        if is_deleted_record && !tree.list_changed_source()?.is_empty() {
            continue;
        }
        let recorded = is_record(path).then(|| read_record(repo, path).ok()).flatten();
        if !recorded.map_or(Ok(false), |bug| is_locally_written(repo, &bug))? {
            paths.push(path.to_owned());
        }
    }
    Ok(paths)
}

/// Returns true if `bug` equals its local state or, if it has none, appears in the event log.
fn is_locally_written(repo: &Repo, bug: &Bug) -> Result<bool> {
    let local = LocalBugState::load_ignoring_marker(repo, &bug.branch)?;
    Ok(match local.filter(|local| local.bug.id == bug.id) {
        Some(local) => local.bug == *bug,
        None => {
            event_log::read_events(repo)?.iter().any(|event| event.bug.as_ref() == Some(&bug.id))
        }
    })
}

/// Returns hashes of the protected files that git ignores, which `git status` does not list.
pub(super) fn compute_fingerprints(
    context: &GateContext,
    settings: &GateSettings,
) -> Result<BTreeMap<String, ObjectId>> {
    let repo = &context.workspace.repo;
    let is_invalid = context.local.is_none() && is_marker_invalid(repo, context.get_branch())?;
    let marker = (MARKER_PATH.to_owned(), ObjectId::hash_json(&is_invalid));
    let hashes = settings.iter().map(|(path, part)| (path.clone(), ObjectId::hash_bytes(part)));
    Ok(hashes.chain([marker]).collect())
}
