//! Tracks the gated worktrees that a turn accesses besides the one in which it started.

use std::path::Path;

use reprogate_repo::{Repo, resolve_path};

use crate::context::{AgentCaller, GateContext};
use crate::reason::Result;
use crate::turn::{BugReportState, Turn, TurnSnapshot};

/// Registers the gated worktree of `context` for `stop` to check. `cwd` is the agent's directory.
///
/// If `is_unmodified`, also takes the turn's snapshot of that worktree unless one exists.
pub fn register_worktree(
    context: &mut GateContext,
    (cwd, caller): (&Path, &AgentCaller),
    is_unmodified: bool,
) -> Result<()> {
    let (repo, turn) = (&context.workspace.repo, &context.turn);
    let is_registered = turn.started_at.is_some()
        && turn.has_entered_worktree()
        && turn.bug_report == BugReportState::None;
    if !context.is_gated() || is_registered {
        return Ok(());
    }
    let Some(cwd_repo) = Repo::discover(&resolve_path(cwd)) else { return Ok(()) };
    let mut turn = Turn::load(&cwd_repo, caller)?.for_worktree(repo);
    if turn.started_at.is_none() {
        return Ok(());
    }
    turn.enter_worktree();
    turn.save(&cwd_repo)?;
    if cwd_repo.common_dir() != repo.common_dir() {
        turn.save(repo)?;
    }
    context.turn = turn;
    if is_unmodified
        && !context.workspace.is_swapping
        && repo.get_head()?.is_some()
        && context.turn.load_snapshot(repo)?.is_none()
    {
        let mut snapshot = TurnSnapshot::capture(&context.diff_against_base()?)?;
        snapshot.started_at = context.turn.started_at;
        context.turn.save_snapshot(repo, &snapshot)?;
    }
    Ok(())
}
