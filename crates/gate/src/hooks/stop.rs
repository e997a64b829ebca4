//! `stop` and `task-completed`: decide whether the agent may finish its turn or task.

use std::rc::Rc;
use std::time::Instant;

use reprogate_policy::FileClass;
use reprogate_policy::completion::{
    BugState, ChangeLevel, CompletionEvent, RequiredAction, get_max_block_count,
    get_required_action,
};
use reprogate_repo::swap::WorktreeLock;
use reprogate_secrets as secrets;

use super::GateSettings;
use super::violations::{
    build_gate_changed_reason, build_source_changed_reason, list_tampered_files,
};
use crate::bug::event_log;
use crate::context::GateContext;
use crate::exec::NullConsole;
use crate::messages::UserNote;
use crate::proof::{self, ProofInput, ProofRequester};
use crate::reason::{Reason, ReasonContext, Result};
use crate::turn::BugReportState;
use crate::turn::attribution::{attribute_changes, filter_source_changes};
use crate::workspace::WorktreeDiff;

/// The options for a hook that may run tests.
pub struct CompletionOptions<'a> {
    pub settings: &'a GateSettings,
    pub deadline: Instant,
    /// True if the agent's commands run in a sandbox. Hooks run outside of it.
    pub is_sandboxed: bool,
    /// True if the agent is stopping to ask the user a question.
    pub asks_question: bool,
}

#[derive(Debug)]
pub enum StopDecision {
    Allow,
    /// Blocks the stop, with the test output if tests ran.
    Block(Reason, Option<String>),
    /// Allows the stop and warns the user, for example once the block limit is reached.
    AllowWithWarning(Reason),
}

/// A reason to block completion, and the maximum number of times that it may block a turn.
struct StopBlocker {
    reason: Reason,
    output: Option<String>,
    max_block_count: u32,
}

/// Decides whether the turn may stop. `is_continuing` is true if this stop follows a blocked one.
pub fn check_turn_completion(
    context: &mut GateContext,
    options: &CompletionOptions,
    is_continuing: bool,
) -> Result<StopDecision> {
    let repo = &Rc::clone(&context.workspace.repo);
    let _hook_lock = repo.get_store().lock("hook.lock")?;
    let Some(lock) = WorktreeLock::try_acquire(repo)? else {
        // If the agent ran no command and wrote no file in this turn, the user started the proof.
        let has_acted = context.turn.get_last_command_time(repo) >= context.turn.started_at
            || !context.turn.list_written_files(repo)?.is_empty();
        pause_turn(context)?;
        let warning = StopDecision::AllowWithWarning(Reason::ProofStillRunning);
        return Ok(if has_acted { warning } else { StopDecision::Allow });
    };
    let was_paused = std::mem::take(&mut context.turn.is_paused);
    if context.turn.prompt.is_none() && !is_continuing {
        context.turn.block_count = 0;
    }
    let last_confirm = context.turn.load_last_confirm_result(repo, context.get_branch())?;
    let event = CompletionEvent::Turn { confirm_was_refused: last_confirm == Some(false) };
    let mut decision = StopDecision::Allow;
    if let Some(blocker) = find_stop_blocker(context, event, options, &lock)? {
        let max_block_count = if options.asks_question { 1 } else { blocker.max_block_count };
        if context.turn.block_count < max_block_count {
            context.turn.block_count += 1;
            context.pin_branch()?;
            context.turn.save(repo)?;
            return Ok(StopDecision::Block(blocker.reason, blocker.output));
        }
        decision = StopDecision::AllowWithWarning(blocker.reason);
    }
    if context.turn.remove_pin() || was_paused {
        context.turn.save(repo)?;
    }
    Ok(decision)
}

/// Records the stop and returns the notes for the user. `checked_branches` are the bug branches
/// that [`check_turn_completion`] has already checked.
pub fn end_turn(context: &GateContext, checked_branches: &[String]) -> Result<Vec<UserNote>> {
    let workspace = &context.workspace;
    let (repo, turn) = (&workspace.repo, &context.turn);
    let (unproven, mut notes) = (turn.list_unproven_branches(repo, checked_branches)?, Vec::new());
    notes.extend((!unproven.is_empty()).then_some(UserNote::UnprovenBranches(unproven)));
    if turn.bug_report != BugReportState::None
        && !workspace.is_swapping
        && let Some(snapshot) = turn.load_snapshot(repo)?
    {
        let tree = WorktreeDiff::diff_against_base(repo, &workspace.config, || Ok(snapshot.base))?;
        let attributed = attribute_changes(&tree, turn, Some(&snapshot))?;
        let source = filter_source_changes(&tree, &attributed)?;
        let files: Vec<_> = source.iter().map(|file| file.path.to_owned()).collect();
        notes.extend((!files.is_empty()).then_some(UserNote::ReportNotReproduced(files)));
    }
    turn.record_stop(repo).map(|()| notes)
}

/// Marks the turn as waiting for background work. Its changes are checked when it finishes.
pub fn pause_turn(context: &mut GateContext) -> Result<()> {
    context.turn.is_paused = true;
    context.turn.save(&context.workspace.repo)
}

pub fn check_task_completion(
    context: &mut GateContext,
    options: &CompletionOptions,
    subject: &str,
) -> Result<StopDecision> {
    let workspace = &Rc::clone(&context.workspace);
    let _hook_lock = workspace.repo.get_store().lock("hook.lock")?;
    let Some(lock) = WorktreeLock::try_acquire(&workspace.repo)? else {
        return Ok(StopDecision::Block(Reason::Busy, None));
    };
    let event = CompletionEvent::Task { subject };
    let Some(blocker) = find_stop_blocker(context, event, options, &lock)? else {
        return context.turn.clear_pin(&workspace.repo).map(|()| StopDecision::Allow);
    };
    context.pin_branch()?;
    Ok(StopDecision::Block(blocker.reason, blocker.output))
}

fn find_stop_blocker(
    context: &GateContext,
    event: CompletionEvent,
    options: &CompletionOptions,
    lock: &WorktreeLock,
) -> Result<Option<StopBlocker>> {
    let (repo, turn, tree) = (&context.workspace.repo, &context.turn, context.diff_against_base()?);
    let snapshot = turn.load_snapshot(repo)?;
    let (snapshot, settings) = (snapshot.as_ref(), options.settings);
    let attributed = attribute_changes(&tree, turn, snapshot)?;
    let tampered = list_tampered_files(context, &tree, snapshot, &attributed, settings)?;
    let source = filter_source_changes(&tree, &attributed)?;
    let change_level = if !tampered.is_empty() {
        ChangeLevel::Protected
    } else if !source.is_empty() {
        ChangeLevel::Source
    } else if snapshot.is_none_or(|snapshot| snapshot.differs_from(&tree))
        || attributed.iter().any(|file| matches!(file.class, FileClass::Test | FileClass::Mixed))
        || turn.load_last_confirm_result(repo, &context.activation.branch)?.is_some()
    {
        ChangeLevel::Tests
    } else {
        ChangeLevel::Nothing
    };
    let reason = match get_required_action(event, context.get_bug_state(), change_level) {
        RequiredAction::Nothing if context.get_bug_state() != BugState::Confirmed => None,
        RequiredAction::Nothing => match check_record_is_current(context) {
            Some(reason) if context.is_proven(&tree)? => Some(reason),
            _ => None,
        },
        RequiredAction::RestoreProtectedFiles => Some(build_gate_changed_reason(tampered)),
        RequiredAction::EndProbe => Some(Reason::ProbeOpen),
        RequiredAction::ResolveLockedChange => {
            Some(build_source_changed_reason(context, &tree, &source)?)
        }
        RequiredAction::Reproduce => Some(Reason::TaskNeedsRepro(context.get_source_lock())),
        RequiredAction::ReproduceOrClose => Some(Reason::BugStillOpen),
        RequiredAction::ProveFix => return find_proof_blocker(context, &tree, options, lock),
    };
    // An unattributed change may be the user's, which the agent cannot resolve, so block only once.
    let is_unattributed = matches!(reason, Some(Reason::SourceChangedUnseen { .. }));
    let max_block_count = if is_unattributed { 1 } else { get_max_block_count(change_level) };
    Ok(reason.map(|reason| StopBlocker { reason, output: None, max_block_count }))
}

fn find_proof_blocker(
    context: &GateContext,
    tree: &WorktreeDiff,
    options: &CompletionOptions,
    lock: &WorktreeLock,
) -> Result<Option<StopBlocker>> {
    let (workspace, repo) = (&context.workspace, &context.workspace.repo);
    let Some(local) = &context.local else { return Ok(None) };
    let requester = ProofRequester::Hook {
        deadline: options.deadline,
        // State in the worktree is writable from the sandbox, so treat its commands as sandboxed.
        is_sandboxed: options.is_sandboxed || local.is_sandboxed || repo.has_state_in_worktree(),
        last_command_at: context.turn.get_last_command_time(repo),
    };
    let input = &mut ProofInput::from_local_bug(workspace, tree, local)?;
    let proof = proof::run_proof(input, requester, lock.into(), &mut NullConsole)?;
    let Some(reason) = proof.reason else {
        let reason = check_record_is_current(context);
        return Ok(reason.map(|reason| StopBlocker { reason, output: None, max_block_count: 1 }));
    };
    let has_fix = !tree.list_changed_source()?.is_empty();
    let change_level = if has_fix { ChangeLevel::Source } else { ChangeLevel::Tests };
    let output = proof.output.map_or(Ok(None), |id| event_log::load_output(repo, id))?;
    Ok(Some(StopBlocker {
        reason: reason.with_context(ReasonContext::AtCompletion),
        output: output.map(|output| secrets::mask_secrets(&output, &[])),
        max_block_count: get_max_block_count(change_level),
    }))
}

fn check_record_is_current(context: &GateContext) -> Option<Reason> {
    let local = context.local.as_ref()?;
    let is_current = local.is_record_current(&context.workspace.repo);
    (!is_current).then(|| Reason::RecordMissing(local.bug.get_record_path()))
}
