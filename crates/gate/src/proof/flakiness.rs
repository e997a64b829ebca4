//! Counts the failures and passes of a command on identical code.
//!
//! A command with both results is flaky regardless of its record, so retrying until it happens to
//! give the required result neither confirms nor proves it.

use reprogate_policy::CONFIG;
use reprogate_repo::ObjectId;
use reprogate_runner::{InvalidPass, Run, classify_failure, classify_pass};
use serde::{Deserialize, Serialize};

use super::input::ProofInput;
use super::verdict::{Proof, Verdict};
use crate::bug::event_log::store_output;
use crate::bug::{Command, Repro, ReproRuns, TestCommand, TestOptions};
use crate::cache::{CacheKey, ResultCache};
use crate::exec::Executor;
use crate::reason::{Reason, Result};
use crate::review::{ReviewItem, ReviewKind};
use crate::tree_variant::TreeVariant;
use crate::workspace::EMPTY_OVERLAY;

/// The passes required of a flaky repro. At a 50% failure rate, 10 passes have probability 0.1%.
pub(crate) const FLAKY_RUN_COUNT: u32 = 10;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct RunCounts {
    #[serde(rename = "failed")]
    pub failure_count: u32,
    #[serde(rename = "runs")]
    pub run_count: u32,
}

/// The cached `RunCounts` of one command on one version of the code.
pub(crate) struct RunCounter(ResultCache, CacheKey<RunCounts>);

impl RunCounter {
    /// Opens the counter of `test` for `code_hash`, or with `None`, that of its flakiness reruns.
    pub fn new(cache: ResultCache, test: &TestCommand, code_hash: Option<ObjectId>) -> Self {
        let TestOptions { modes, setup, .. } = &test.options;
        Self(cache, CacheKey::new(&("draws", &test.command, modes, setup, code_hash)))
    }

    pub fn load(&self) -> Result<RunCounts> {
        Ok(self.0.load(&self.1)?.unwrap_or_default())
    }

    /// Adds `failure_count` and `run_count` to the stored counts and returns the new totals.
    pub fn add(&self, failure_count: u32, run_count: u32) -> Result<RunCounts> {
        let mut totals = self.load()?;
        totals.failure_count += failure_count;
        totals.run_count += run_count;
        self.0.store(&self.1, &totals).map(|()| totals)
    }
}

/// Opens the cache of run counts. Counts can only make a verdict stricter, so they apply to every
/// repro source. The cache is disabled in a scratch checkout, whose results may differ.
fn open_count_cache(input: &ProofInput, executor: &Executor) -> ResultCache {
    ResultCache::new(&input.tree.repo, !executor.is_in_scratch())
}

fn hash_current_code(input: &ProofInput) -> Result<ObjectId> {
    Ok(ObjectId::hash_json(&(input.compute_tree_key()?, input.tree.compute_tests_key()?)))
}

fn hash_base_code(input: &ProofInput, variant: TreeVariant) -> Result<ObjectId> {
    Ok(ObjectId::hash_json(&(variant, input.tree.compute_tests_key()?)))
}

/// Records that `test` passed on `variant`, which lacks the fix.
pub(super) fn record_pass_without_fix(
    input: &ProofInput,
    executor: &Executor,
    test: &TestCommand,
    variant: TreeVariant,
) -> Result<()> {
    let code_hash = Some(hash_base_code(input, variant)?);
    RunCounter::new(open_count_cache(input, executor), test, code_hash).add(0, 1).map(drop)
}

/// Records that `test` failed on the current tree.
pub(super) fn record_failure(
    input: &ProofInput,
    executor: &Executor,
    test: &TestCommand,
) -> Result<()> {
    let code_hash = Some(hash_current_code(input)?);
    RunCounter::new(open_count_cache(input, executor), test, code_hash).add(1, 1).map(drop)
}

/// Returns true if `run` of `command`, which may be the suite, shows the failure of `repro`.
fn has_repro_failure(repro: &Repro, command: &Command, run: &Run) -> bool {
    if *command == repro.test.command {
        return matches!(classify_pass(run, &repro.failure), Err(InvalidPass::StillFails(_)));
    }
    classify_failure(run, &[]).is_ok_and(|failure| {
        !failure.tests.is_empty()
            && !repro.failure.tests.is_empty()
            && failure.overlaps(&repro.failure)
    })
}

/// Records `failed_runs`, which ran on the current tree, for the repros of `proof`. A repro that
/// has both failed and passed on the same code stays proven only if it passes repeatedly.
///
/// `failing_variants` holds the variants on which the repros failed.
pub(crate) fn check_flakiness(
    input: &ProofInput,
    executor: &mut Executor,
    proof: &mut Proof,
    (failed_runs, failing_variants): (&[(Command, Run)], &[TreeVariant]),
) -> Result<()> {
    for (index, ReproRuns { repro, .. }) in proof.runs.clone().iter().enumerate() {
        let test = &repro.test;
        let failure =
            failed_runs.iter().find(|(command, run)| has_repro_failure(repro, command, run));
        if failure.is_some() {
            record_failure(input, executor, test)?;
        }
        if proof.verdict != Verdict::Proven {
            continue;
        }
        if repro.is_flaky() {
            if let Some((_, run)) = failure {
                reject_flaky_repro(input, proof, repro, InvalidPass::StillFails(Vec::new()), run)?;
            }
            continue;
        }
        let open_counter = |hash| RunCounter::new(open_count_cache(input, executor), test, hash);
        let has_failed = failure.is_some()
            || open_counter(Some(hash_current_code(input)?)).load()?.failure_count > 0;
        let base_code = failing_variants.get(index).map(|variant| hash_base_code(input, *variant));
        let has_passed =
            base_code.is_some() && open_counter(base_code.transpose()?).load()?.run_count > 0;
        let reruns = open_counter(None);
        if !(has_failed || has_passed || reruns.load()?.failure_count > 0) {
            continue;
        }
        if let Some((cause, run)) = rerun_until_failure(executor, repro)? {
            reruns.add(1, 1)?;
            reject_flaky_repro(input, proof, repro, cause, &run)?;
        } else if has_failed || has_passed {
            let history = if has_failed {
                "both failed and passed on the same code"
            } else {
                "both passed and failed without the fix"
            };
            let command = &test.command;
            let message =
                format!("`{command}` {history}, so it is flaky or depends on state outside git");
            let record = input.targets.get(index).and_then(|target| target.record_path.as_deref());
            let path =
                record.or(input.tree.list_changed_tests()?.first().copied()).unwrap_or(CONFIG);
            proof.review.push(ReviewItem::new(ReviewKind::WeakEvidence, path, 1, message));
        }
    }
    Ok(())
}

/// Reruns `repro` on the current tree until it fails or has `FLAKY_RUN_COUNT` passes in total.
fn rerun_until_failure(
    executor: &mut Executor,
    repro: &Repro,
) -> Result<Option<(InvalidPass, Run)>> {
    executor.check_deadline(&repro.test.command, FLAKY_RUN_COUNT)?;
    executor.print_step(&format!(
        "The repro both failed and passed on the same code, so it must pass {FLAKY_RUN_COUNT} times"
    ));
    let repeat = |executor: &mut Executor| {
        for _ in 1..FLAKY_RUN_COUNT {
            if let (Err(cause), run) = executor.check_repro_passes(repro)? {
                return Ok(Some((cause, run)));
            }
        }
        Ok(None)
    };
    let variant = TreeVariant::CURRENT;
    executor.run_quietly(|executor| executor.run_with_overlay(EMPTY_OVERLAY, variant, repeat))
}

fn reject_flaky_repro(
    input: &ProofInput,
    proof: &mut Proof,
    repro: &Repro,
    cause: InvalidPass,
    run: &Run,
) -> Result<()> {
    let required_pass_count =
        if repro.is_flaky() { repro.get_required_pass_count() } else { FLAKY_RUN_COUNT };
    let command = repro.test.command.to_string();
    proof.reason = Some(Reason::FlakyStillFails { command, cause, required_pass_count });
    proof.output = Some(store_output(&input.tree.repo, run)?);
    (proof.verdict, proof.is_final) = (Verdict::NotProven, true);
    Ok(())
}
