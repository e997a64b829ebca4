//! `amend`: allows changes to confirmed tests, and reports them to the reviewer.

use crate::bug::Amendment;
use crate::bug::event_log::EventKind;
use crate::context::GateContext;
use crate::reason::{Decision, Reason, Result};

/// Opens an amendment, which allows confirmed tests to change until the next passing `verify`.
pub fn open_amendment(context: &GateContext, reason: &str) -> Result<Decision<()>> {
    let _lock = context.lock_worktree()?;
    let Some(mut local) = context.local.clone().filter(|local| local.bug.needs_fix()) else {
        return Ok(Err(Reason::NothingToAmend));
    };
    let reason = context.redact_text(reason);
    let amendment = Amendment { reason: reason.clone(), is_open: true, diff: String::new() };
    local.bug.amendments.push(amendment);
    local.save(&context.workspace.repo)?;
    context.create_event(EventKind::Amended, reason).append_to(&context.workspace.repo).map(Ok)
}
