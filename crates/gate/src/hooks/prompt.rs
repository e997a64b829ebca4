//! `session-start`: takes the snapshot that distinguishes the agent's changes from the user's.

use std::path::Path;
use std::rc::Rc;

use reprogate_policy::completion::BugState;
use reprogate_policy::intent::is_bug_report;
use reprogate_runner::stack_trace::parse_trace;

use super::worktrees::register_worktree;
use super::{GateSettings, violations};
use crate::context::{AgentCaller, GateContext, find_context_without_status};
use crate::messages::UserNote;
use crate::reason::Result;
use crate::turn::probe_log::ProbeLog;
use crate::turn::{BugReportState, Turn, TurnSnapshot};
use crate::workspace::Workspace;

/// The information to report at the start of a turn.
#[derive(Default)]
pub struct TurnStart {
    /// True if the prompt was detected as a bug report and the gate is inactive.
    pub is_bug_report: bool,
    /// A note for the user that `stop` could not show because the previous turn was interrupted.
    pub note: Option<UserNote>,
}

/// Starts a new turn with no prompt, even if the previous turn was paused.
pub fn begin_session(mut context: GateContext, settings: &GateSettings) -> Result<GateContext> {
    context.turn.prompt = None;
    take_snapshot(context, settings)
}

/// Continues the previous turn under the prompt ID of `caller`, keeping its change attribution.
pub fn continue_turn(workspace: &Workspace, caller: &AgentCaller) -> Result<()> {
    let mut turn = Turn::load(&workspace.repo, &AgentCaller { prompt: None, ..caller.clone() })?;
    (turn.prompt, turn.is_paused) = (caller.prompt.clone(), false);
    turn.save(&workspace.repo)
}

pub fn begin_turn(
    mut context: GateContext,
    caller: &AgentCaller,
    prompt: &str,
    settings: &GateSettings,
) -> Result<TurnStart> {
    let workspace = &Rc::clone(&context.workspace);
    let (repo, mut turn_start) = (&workspace.repo, TurnStart::default());
    // The user may also submit a prompt in the middle of a turn.
    if !std::mem::take(&mut context.turn.is_paused) && !context.turn.matches_caller_prompt {
        let unproven = context.turn.list_unproven_branches(repo, &[])?;
        turn_start.note = (!unproven.is_empty()).then_some(UserNote::UnprovenBranches(unproven));
        let worktrees = std::mem::take(&mut context.turn.worktrees);
        context = take_snapshot(context, settings)?;
        // Register the previous turn's `worktrees`, since `pre-edit` may not detect a write to one.
        for root in worktrees.iter().map(Path::new).filter(|root| *root != repo.root()) {
            let other = find_context_without_status(root, caller)?;
            if let Some(mut other) = other.filter(|other| other.workspace.root() == root) {
                register_worktree(&mut other, (repo.root(), caller), true)?;
                context.turn.worktrees.extend(other.turn.worktrees);
            }
        }
    }
    turn_start.is_bug_report = !context.is_gated()
        && workspace.config.is_bug_report_detection_enabled()
        && repo.get_head()?.is_some()
        && (is_bug_report(prompt)
            || parse_trace(prompt).is_ok_and(|trace| !trace.frames.is_empty()));
    if turn_start.is_bug_report {
        context.turn.bug_report = BugReportState::Detected;
    }
    context.turn.save(repo).map(|()| turn_start)
}

/// Starts a turn and takes its snapshot, even if ungated, since it may switch to a bug branch.
fn take_snapshot(previous: GateContext, settings: &GateSettings) -> Result<GateContext> {
    let (workspace, repo) = (&previous.workspace, &previous.workspace.repo);
    let mut context = GateContext::resolve(workspace, previous.turn.start_next(repo)?)?;
    let is_bug_branch = context.activation.is_bug_branch();
    // End a closed bug on a non-bug branch such as main, which would otherwise stay locked.
    if !is_bug_branch
        && context.get_bug_state() == BugState::Closed
        && context.get_bug().is_some_and(|bug| !bug.needs_fix())
    {
        context = context.without_open_bug();
    }
    context.remove_finished_bug()?;
    context.turn.start_branch = is_bug_branch.then(|| context.activation.branch.clone());
    if context.is_gated() {
        context.turn.enter_worktree();
    }
    context.turn.save(repo)?;
    if let Some(bug_id) = context.get_probed_bug_id() {
        ProbeLog::update(repo, bug_id, |log| {
            log.discard_pending_command();
            Ok(())
        })?;
    }
    let snapshot = match repo.get_head()? {
        None => None,
        Some(_) if workspace.is_swapping => TurnSnapshot::load_pre_swap(repo)?,
        Some(_) => Some(TurnSnapshot::capture(&context.diff_against_base()?)?),
    };
    if let Some(snapshot) = snapshot {
        let settings = violations::compute_fingerprints(&context, settings)?;
        let started_at = context.turn.started_at;
        context.turn.save_snapshot(repo, &TurnSnapshot { started_at, settings, ..snapshot })?;
    }
    Ok(context)
}
