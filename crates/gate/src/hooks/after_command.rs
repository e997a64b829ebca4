//! `post-edit`: reports the locked, frozen and protected files that a shell command changed.

use std::collections::BTreeMap;

use reprogate_policy::FileClass;
use reprogate_policy::completion::BugState;

use super::GateSettings;
use super::violations::{
    build_gate_changed_reason, build_source_changed_reason, compute_fingerprints,
    find_weakened_tests, list_tampered_files,
};
use crate::context::GateContext;
use crate::reason::{Reason, Result};
use crate::turn::attribution::{attribute_changes, filter_source_changes};
use crate::turn::probe_log::ProbeLog;

/// Records a shell command's changes in the probe log, if a probe is open.
pub fn record_command_end(context: &GateContext) -> Result<()> {
    let Some(bug_id) = context.get_probed_bug_id() else { return Ok(()) };
    ProbeLog::update(&context.workspace.repo, bug_id, |log| {
        log.record_command_end(&context.diff_against_base()?, bug_id)
    })
}

/// Updates the turn's snapshot with the current protected files, after a user-approved change.
pub fn accept_protected_file_changes(context: &GateContext, settings: &GateSettings) -> Result<()> {
    let repo = &context.workspace.repo;
    let Some(mut snapshot) = context.turn.load_snapshot(repo)? else { return Ok(()) };
    let tree = context.diff_against_base()?;
    snapshot.accept_changes(&tree, |path| tree.get_class(path) == FileClass::Protected);
    snapshot.settings = compute_fingerprints(context, settings)?;
    context.turn.save_snapshot(repo, &snapshot)
}

/// Returns the violations after a shell command. Each is reported again only if its file changes.
pub fn check_command_changes(
    mut context: GateContext,
    settings: &GateSettings,
) -> Result<Vec<Reason>> {
    if context.workspace.is_swapping {
        return Ok(Vec::new());
    }
    let (repo, permission) = (&context.workspace.repo, context.get_edit_permission());
    let tree = context.diff_against_base()?;
    let snapshot = context.turn.load_snapshot(repo)?;
    let (turn, snapshot) = (&context.turn, snapshot.as_ref());
    let mut attributed = attribute_changes(&tree, turn, snapshot)?;
    let is_changed_by_command = |path: &str| turn.has_changed_since_last_command(repo, path);
    let is_locked = permission.is_source_locked();
    let branch = (context.get_bug_state() != BugState::Waived).then(|| context.get_branch());
    for file in attributed.iter_mut().filter(|file| is_changed_by_command(file.path)) {
        let is_fix =
            file.class == FileClass::Source || (file.class == FileClass::Mixed && !is_locked);
        turn.record_write(repo, file.path, branch.filter(|_| is_fix))?;
        file.is_agent_write = true;
    }
    let mut source = if is_locked { filter_source_changes(&tree, &attributed)? } else { vec![] };
    let mut frozen = match context.local.as_ref().filter(|_| permission.are_tests_frozen()) {
        Some(local) => find_weakened_tests(local, &tree, snapshot, &attributed)?,
        None => Vec::new(),
    };
    let mut protected = list_tampered_files(&context, &tree, snapshot, &attributed, settings)?;

    let mut reported_files = BTreeMap::new();
    let mut is_unreported = |path: &str| {
        let state = tree.changes.get(path).and_then(|change| change.current);
        reported_files.insert(path.to_owned(), state);
        context.turn.reported_files.get(path) != Some(&state)
    };
    // Report only the changes that are attributed to the agent. `stop` reports the others.
    let is_agent_change = |path: &str| turn.started_at.is_none() || is_changed_by_command(path);
    source.retain(|file| {
        let is_agent_source = file.is_agent_write && file.class == FileClass::Source;
        is_unreported(file.path) && (is_agent_source || is_agent_change(file.path))
    });
    frozen.retain(|(path, _)| is_unreported(path) && is_agent_change(path));
    protected.retain(|path| is_unreported(path));

    let mut reasons = Vec::new();
    if !source.is_empty() {
        reasons.push(build_source_changed_reason(&context, &tree, &source)?);
    }
    reasons
        .extend(frozen.into_iter().take(3).map(|(path, line)| Reason::TestWeakened { path, line }));
    reasons.extend((!protected.is_empty()).then(|| build_gate_changed_reason(protected)));
    if reported_files != context.turn.reported_files {
        context.turn.reported_files = reported_files;
        context.turn.save(repo)?;
    }
    if !reasons.is_empty() {
        context.pin_branch()?;
    }
    Ok(reasons)
}
