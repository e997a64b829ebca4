//! `probe`: temporarily unlocks source for debug prints, and reverts them afterwards.

use std::path::PathBuf;

use jiff::Timestamp;
use reprogate_policy::completion::BugState;
use reprogate_policy::diff;
use serde::Serialize;

use crate::bug::event_log::EventKind;
use crate::context::GateContext;
use crate::exec::{Console, Executor};
use crate::messages::format_list;
use crate::reason::{Decision, Reason, Result};
use crate::turn::probe_log::ProbeLog;
use crate::workspace::{EMPTY_OVERLAY, read_version_text};

/// The files that a probe changed, and the patch that contains the reverted changes.
#[derive(Debug, Serialize)]
pub struct ProbeResult {
    pub files: Vec<String>,
    pub patch: Option<PathBuf>,
    /// Source files with changes made during the probe that were not attributed to the agent.
    #[serde(rename = "left")]
    pub unreverted_files: Vec<String>,
}

pub fn begin_probe(context: &GateContext) -> Result<Decision<()>> {
    if context.get_bug_state() == BugState::Probing {
        return Ok(Ok(()));
    }
    if !context.is_gated() || !context.get_edit_permission().is_source_locked() {
        return Ok(Err(Reason::ProbeNeedless));
    }
    let (_lock, tree) = (context.lock_worktree()?, context.diff_against_base()?);
    let mut local = context.get_or_create_bug(&tree)?;
    local.probe = Some(ProbeLog::start(&tree, &local.bug.id)?);
    local.save(&context.workspace.repo).map(Ok)
}

/// Reverts the agent's source changes. Test changes and changes made by others are kept.
pub fn end_probe(
    context: &GateContext,
    console: &mut dyn Console,
) -> Result<Decision<ProbeResult>> {
    let probe = context.local.clone().and_then(|mut local| Some((local.probe.take()?, local)));
    let Some((initial_snapshots, local)) = probe else { return Ok(Err(Reason::NoProbe)) };
    let (repo, store) = (&context.workspace.repo, context.workspace.repo.open_private_store()?);
    let (lock, tree) = (context.lock_worktree()?, context.diff_against_base()?);
    let (source, unreverted_files) =
        ProbeLog::build_revert_overlay(&tree, &local.bug.id, &initial_snapshots)?;
    let overlay = tree.merge_overlays(&source, EMPTY_OVERLAY)?;

    let name = format!("probes/{}", Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f"));
    let patch_file = format!("{name}.patch");
    if !overlay.is_empty() {
        let mut patch = String::new();
        for (path, version) in &overlay {
            let (old, new) = (read_version_text(repo, version)?, tree.read_text(path)?);
            patch += &diff::format_unified_diff(path, old.as_deref(), new.as_deref());
        }
        store.write_bytes(&patch_file, patch.as_bytes())?;
        // A patch cannot contain a binary file, so the files are also backed up next to it.
        let mut executor = Executor::new(&tree, &lock, context.get_secrets(), console)?;
        executor.install_overlay(&lock, &overlay, &store.get_path(&name))?;
    }
    local.save(repo)?;
    // The remaining changes were made by others, so add them to the turn's snapshot.
    if let Some(mut snapshot) = context.turn.load_snapshot(repo)? {
        let is_probe_path =
            |path: &str| unreverted_files.iter().chain(overlay.keys()).any(|file| file == path);
        snapshot.accept_changes(&context.diff_against_base()?, is_probe_path);
        context.turn.save_snapshot(repo, &snapshot)?;
    }
    context.create_event(EventKind::Probed, format_list(overlay.keys())).append_to(repo)?;
    let patch = (!overlay.is_empty()).then(|| store.get_path(&patch_file));
    Ok(Ok(ProbeResult { files: overlay.into_keys().collect(), patch, unreverted_files }))
}
