//! Control runs that validate the results from a scratch checkout.

use reprogate_runner::InvalidFailure;

use crate::bug::ReproRuns;
use crate::exec::Executor;
use crate::reason::{Reason, Result};
use crate::tree_variant::TreeVariant;
use crate::workspace::{EMPTY_OVERLAY, WorktreeDiff};

/// Returns the reason that `executor`'s scratch checkout does not reproduce the proof, or `None` if
/// it does or none is in use. Call this after a variant has run, before reporting its result.
pub(super) fn validate_scratch(
    tree: &WorktreeDiff,
    runs: &[ReproRuns],
    executor: &mut Executor,
) -> Result<Option<Reason>> {
    let runs = if executor.is_in_scratch() { runs } else { &[] };
    for ReproRuns { repro, .. } in runs {
        let command = repro.test.command.to_string();
        let check = |executor: &mut Executor| executor.check_repro_passes(repro);
        if executor.run_with_overlay(EMPTY_OVERLAY, TreeVariant::CURRENT, check)?.0.is_err() {
            // If the repro also fails in the worktree, it is flaky, and that run must be recorded.
            executor.leave_scratch();
            executor.take_failed_runs();
            executor.check_repro_passes(repro).map(drop)?;
            return Ok(Some(Reason::FailsInScratch(command)));
        }
        let overlay = tree.build_unfixed_overlay()?;
        let check = |executor: &mut Executor| executor.check_repro_fails(repro);
        let (result, _) = executor.run_with_overlay(&overlay, TreeVariant::WITHOUT_FIX, check)?;
        if result == Err(InvalidFailure::Passed) {
            let files = tree.list_changed_source()?.into_iter().map(str::to_owned).collect();
            return Ok(Some(Reason::SourceNotLoaded { command, files }));
        }
    }
    Ok(None)
}
