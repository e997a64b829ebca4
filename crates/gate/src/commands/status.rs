//! `status`: reports the gate's state and the next step.

use std::path::Path;

use reprogate_policy::completion::{BugState, ResolutionKind};
use reprogate_policy::{Classification, FileClass};
use reprogate_repo::ObjectId;
use serde::Serialize;

use crate::bug::{Bug, is_marker_invalid};
use crate::context::GateContext;
use crate::messages::UserNote;
use crate::reason::{Reason, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum GateState {
    Ungated,
    Locked,
    Confirmed,
    Proven,
    Closed,
}

#[derive(Debug, Serialize)]
pub struct GateStatus {
    pub state: GateState,
    pub branch: Option<String>,
    pub base: Option<ObjectId>,
    pub bug: Option<Bug>,
    /// Notes on exceptional conditions, such as a running proof or an open amendment.
    pub notes: Vec<UserNote>,
    pub next: UserNote,
}

/// Returns the gate's status. Runs `git status` only for a confirmed bug, to check if it is proven.
pub fn get_status(context: &GateContext) -> Result<GateStatus> {
    let workspace = &context.workspace;
    let (bug, activation, is_gated) = (context.get_bug(), &context.activation, context.is_gated());
    let is_proven = || context.is_proven(&context.diff_against_base()?);
    let (state, next) = match (context.get_bug_state(), bug.and_then(Bug::get_resolution_kind)) {
        _ if !is_gated => (GateState::Ungated, UserNote::NextStart),
        (BugState::Probing, _) => (GateState::Locked, UserNote::NextEndProbe),
        (BugState::Locked, _) => {
            (GateState::Locked, UserNote::NextUnlock(context.get_source_lock().cause))
        }
        (BugState::Confirmed, _) | (_, Some(ResolutionKind::Handoff))
            if !workspace.is_swapping && is_proven()? =>
        {
            (GateState::Proven, UserNote::NextCommit)
        }
        (_, Some(kind)) => (GateState::Closed, UserNote::NextAfterClosing(kind)),
        (_, None) => (GateState::Confirmed, UserNote::NextFix),
    };
    let has_invalid_marker =
        is_gated && bug.is_none() && is_marker_invalid(&workspace.repo, &activation.branch)?;
    let is_gated_by_bug = bug.is_some() && !activation.is_bug_branch();
    let mut notes = workspace.list_swap_notes();
    notes.extend(workspace.is_swapping.then_some(UserNote::ProofRunning));
    notes.extend(bug.is_some_and(Bug::is_amending).then_some(UserNote::AmendmentOpen));
    notes.extend(has_invalid_marker.then_some(UserNote::InvalidMarker));
    notes.extend(is_gated_by_bug.then_some(UserNote::GatedByOpenBug));
    let base = is_gated.then(|| context.resolve_base()).transpose()?;
    Ok(GateStatus { state, branch: workspace.branch.clone(), base, bug: bug.cloned(), notes, next })
}

/// Returns `input_path` relative to the root, its classification, and whether the gate checks it.
pub fn explain_path(
    context: &GateContext,
    input_path: &Path,
) -> Result<(String, Classification, bool)> {
    let workspace = &context.workspace;
    let path = workspace.to_repo_path(input_path);
    let path = path.ok_or(Reason::OutsideRepository(input_path.display().to_string()))?;
    let classification = workspace.classify_path(&path);
    let is_checked = classification.class == FileClass::Protected
        || !workspace.is_ignored_or_artifact(&path)?
        || workspace.repo.find_entry(context.resolve_base()?, &path)?.is_some();
    Ok((path, classification, is_checked))
}
