//! Converts a run with an invalid pass or failure into a verdict.

use reprogate_runner::{Failure, InvalidFailure, InvalidPass, Run};

use super::input::{ProofInput, ProofTarget};
use super::verdict::{Proof, StepResult};
use crate::bug::Repro;
use crate::bug::event_log::store_output;
use crate::reason::{Decision, InvalidBaseRun, InvalidFixedRun, Reason, Result};
use crate::tree_variant::TreeVariant;

pub(super) fn abort_proof<T>(input: &ProofInput, proof: Proof, run: &Run) -> Result<StepResult<T>> {
    Ok(Err(Box::new(Proof { output: Some(store_output(&input.tree.repo, run)?), ..proof })))
}

pub(super) fn reject_invalid_pass(repro: &Repro, is_amended: bool, cause: InvalidPass) -> Proof {
    let command = repro.test.command.to_string();
    if repro.is_flaky() && matches!(cause, InvalidPass::StillFails(_) | InvalidPass::TimedOut) {
        let required_pass_count = repro.get_required_pass_count();
        let reason = Reason::FlakyStillFails { command, cause, required_pass_count };
        return Proof { is_final: true, ..Proof::from_failure(reason) };
    }
    let has_started = !matches!(cause, InvalidPass::DidNotStart(_));
    let previous_failure_count = repro.failure.tests.len();
    let reason =
        Reason::NotAPass(InvalidFixedRun { command, cause, is_amended, previous_failure_count });
    if has_started { Proof::from_failure(reason) } else { Proof::from_inconclusive(reason) }
}

/// Checks that `outcome`, from a run of `target` without the fix on `variant`, is its failure.
pub(super) fn match_failure(
    input: &ProofInput,
    target: &ProofTarget,
    variant: TreeVariant,
    outcome: Result<Failure, InvalidFailure>,
) -> Result<Decision<Failure>> {
    let (repro, is_amended) = (&target.repro, target.is_unconfirmed);
    let command = repro.test.command.to_string();
    let may_differ = |failure| {
        (is_amended && variant != TreeVariant::BASE)
            || (repro.is_flaky() && repro.failure.overlaps(failure))
    };
    Ok(Err(match outcome {
        Ok(failure) => match repro.failure.find_mismatch(&failure) {
            Some(mismatch) if !may_differ(&failure) => {
                Reason::OtherFailureWithoutFix { command, variant, mismatch }
            }
            _ => return Ok(Ok(failure)),
        },
        Err(cause) => explain_invalid_failure(input, target, variant, cause)?,
    }))
}

pub(super) fn explain_invalid_failure(
    input: &ProofInput,
    target: &ProofTarget,
    variant: TreeVariant,
    cause: InvalidFailure,
) -> Result<Reason> {
    let (command, is_amended) = (target.repro.test.command.to_string(), target.is_unconfirmed);
    if cause != InvalidFailure::Passed {
        return Ok(Reason::NoFailureWithoutFix(InvalidBaseRun {
            command,
            variant,
            cause,
            is_amended,
        }));
    }
    let is_commit_gone = !input.contains_repro_commit(&target.repro)?;
    Ok(Reason::PassesWithoutFix { command, variant, is_commit_gone })
}

/// Returns the proof for an invalid failure. It is inconclusive if the tests could not run.
pub(super) fn reject_invalid_failure(input: &ProofInput, reason: Reason) -> Proof {
    use InvalidFailure::{DidNotBuild, DidNotStart, Outage, TimedOut};
    let Reason::NoFailureWithoutFix(run) = &reason else { return Proof::from_failure(reason) };
    match run.cause {
        DidNotBuild(_) => {
            Proof::from_inconclusive(reason.with_context(input.tree.describe_excluded_code()))
        }
        DidNotStart(_) | Outage(_) | TimedOut => Proof::from_inconclusive(reason),
        _ => Proof::from_failure(reason),
    }
}
