//! Plans and runs a proof, and stores its verdict.

use std::time::SystemTime;

use reprogate_policy::can_be_artifact;
use tracing::debug;

use super::discovery::{DiscoveryGoal, discover_repros};
use super::input::ProofInput;
use super::plan::{ProofPlan, ProofRequester, ReproSource, plan_proof};
use super::verdict::{Proof, Verdict};
use super::{setup, steps};
use crate::bug::event_log::{Event, EventKind};
use crate::cache::ResultCache;
use crate::exec::{Console, Executor, RunLocation};
use crate::messages::{Diagnostic, format_list};
use crate::reason::{Reason, ReasonContext, Result};

fn build_plan(input: &ProofInput, requester: ProofRequester) -> Result<ProofPlan> {
    let mut plan = plan_proof(input.collect_plan_input()?, requester);
    if let ProofPlan::Decided(proof @ Proof { reason: Some(Reason::NoFix { .. }), .. }) = &mut plan
    {
        proof.add_context(input.tree.describe_excluded_code());
    }
    Ok(plan)
}

/// Returns the proof for `input` that can be determined without running any test.
pub(crate) fn get_known_proof(input: &ProofInput) -> Result<Proof> {
    Ok(match build_plan(input, ProofRequester::ReadOnly)? {
        ProofPlan::Decided(proof) => proof,
        ProofPlan::Run(_) | ProofPlan::Discover => Proof::from_failure(Reason::NotVerified),
    })
}

/// Runs the steps that the verdict still needs, and updates `input.tree` to its state after them.
pub(crate) fn run_proof(
    input: &mut ProofInput,
    requester: ProofRequester,
    checkout: RunLocation,
    console: &mut dyn Console,
) -> Result<Proof> {
    let (mut previous_changes, mut started_at) = (Vec::<Vec<String>>::new(), SystemTime::now());
    loop {
        let steps = match build_plan(input, requester)? {
            ProofPlan::Decided(proof) => {
                debug!(verdict = ?proof.verdict, "decided without a run");
                return Ok(proof);
            }
            ProofPlan::Run(steps) => steps,
            ProofPlan::Discover => {
                let mut executor =
                    Executor::new(&input.tree, checkout, input.secrets.clone(), console)?;
                let discovered =
                    discover_repros(input, &mut executor, DiscoveryGoal::FailureThenPass)?;
                let observed_runs = executor.take_observed_runs();
                drop(executor);
                input.observed_runs.extend(observed_runs);
                match discovered {
                    Ok(targets) => input.targets = targets,
                    Err(mut proof) => {
                        proof.add_context(ReasonContext::NoRecord);
                        input.tree = input.tree.refresh_after_run()?;
                        return store_proof(input, &proof).map(|()| *proof);
                    }
                }
                continue;
            }
        };
        debug!(?steps, "running a proof");
        let deadline = match requester {
            ProofRequester::Hook { deadline, .. } => Some(deadline),
            _ => None,
        };
        let executor = Executor::new(&input.tree, checkout, input.secrets.clone(), console)?;
        let (mut proof, observed_runs) =
            steps::run_plan(input, &steps, executor.with_deadline(deadline))?;
        input.observed_runs.extend(observed_runs);
        if matches!(input.source, ReproSource::CommandLine | ReproSource::Discovered) {
            proof.add_context(ReasonContext::NoRecord);
        }
        if proof.verdict == Verdict::Proven {
            proof.review.extend(setup::check_setup_needed(input, started_at)?);
        }
        let tree_after_run = input.tree.refresh_after_run()?;
        let changed_paths: Vec<_> =
            input.tree.list_changes_until(&tree_after_run).into_iter().map(str::to_owned).collect();
        // A pass does not cover files that changed during the run, so the tests run again. Data
        // that changes in two runs, or code that changes in three, is treated as test output.
        let is_test_output = |path: &String| match previous_changes.len() {
            0 => false,
            _ if can_be_artifact(path) => true,
            count => count >= 2 && previous_changes.iter().all(|paths| paths.contains(path)),
        };
        let is_stable = changed_paths.iter().all(is_test_output);
        if proof.verdict == Verdict::Proven && input.local.is_some() && !is_stable {
            if previous_changes.len() < 2 {
                console.print_step(&format!(
                    "Restarting the proof, because files changed during the test run: {}",
                    format_list(&changed_paths)
                ));
                input.observed_runs.clear();
                input.tree = tree_after_run;
                previous_changes.push(changed_paths);
                started_at = SystemTime::now();
                continue;
            }
            proof = Proof::from_inconclusive(Reason::ChangedDuringProof(changed_paths.clone()));
        }
        store_proof(input, &proof)?;
        // The verdict also applies to the tree after the runs, since cargo rewrites lockfiles.
        if changed_paths.is_empty() || (proof.verdict == Verdict::Proven && is_stable) {
            input.tree = tree_after_run;
            store_proof(input, &proof)?;
        }
        return log_verdict(input, &proof).map(|()| proof);
    }
}

/// Caches `proof` as the verdict that later lookups return for `input`.
pub(crate) fn store_proof(input: &ProofInput, proof: &Proof) -> Result<()> {
    let verdict_cache = ResultCache::new(&input.tree.repo, true);
    verdict_cache.store(&input.compute_verdict_key(), proof)?;
    verdict_cache.store(&input.compute_stable_key()?, proof)?;
    if proof.is_final {
        input.open_cache().store(&input.compute_final_key(), proof)?;
    }
    verdict_cache.prune();
    Ok(())
}

fn log_verdict(input: &ProofInput, proof: &Proof) -> Result<()> {
    let (kind, text, output) = match (proof.verdict, &proof.reason) {
        (Verdict::Proven, _) => {
            let output = proof.runs.last().and_then(|runs| runs.passing_output);
            (EventKind::Proven, "fails before the fix and passes after it".to_owned(), output)
        }
        (Verdict::NotProven, Some(reason)) => {
            (EventKind::NotProven, Diagnostic::from(reason).cause, proof.output)
        }
        _ => return Ok(()),
    };
    let Some(local) = &input.local else { return Ok(()) };
    Event { output, ..Event::for_bug(&local.bug, kind, text) }.append_to(&input.tree.repo)
}
