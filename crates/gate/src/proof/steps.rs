//! Runs the steps of a proof plan.

use std::time::SystemTime;

use reprogate_policy::CONFIG;
use reprogate_repo::Overlay;
use reprogate_runner::{FailureKind, InvalidFailure, Run};

use super::added_tests::has_only_added_tests;
use super::failure_cache::{CachedFailure, compute_failure_key};
use super::flakiness::{check_flakiness, record_pass_without_fix};
use super::input::{CachedPass, DiscoveredRuns, ProofInput, ProofTarget};
use super::plan::ProofStep;
use super::rejection::{abort_proof, match_failure, reject_invalid_failure, reject_invalid_pass};
use super::suite;
use super::verdict::{Proof, StepResult, Verdict};
use crate::bug::event_log::store_output;
use crate::bug::{Repro, ReproRuns};
use crate::exec::{Executor, ObservedRun};
use crate::messages::format_list;
use crate::reason::{Error, Reason, ReasonContext, Result};
use crate::review::{ReviewItem, ReviewKind, describe_non_test_failure};
use crate::tree_variant::{SourceRevision, TestRevision, TreeVariant};
use crate::workspace::{EMPTY_OVERLAY, redact_test_names};

/// The tests that must pass on a tree.
#[derive(Clone, Copy, PartialEq)]
enum TestScope {
    Repros,
    ReprosAndSuite,
}

/// The state of a proof in progress.
struct ProofRunner<'a> {
    input: &'a ProofInput,
    executor: Executor<'a>,
    /// The runs, review items and skipped checks so far. Its verdict is not used.
    results: Proof,
    /// The tree variants on which the repros failed.
    failing_variants: Vec<TreeVariant>,
}

pub(super) fn run_plan<'a>(
    input: &'a ProofInput,
    steps: &[ProofStep],
    executor: Executor<'a>,
) -> Result<(Proof, Vec<ObservedRun>)> {
    let runs = input.iter_repros().map(|repro| ReproRuns::new(repro, None)).collect();
    let results = Proof { runs, ..Proof::default() };
    let mut runner = ProofRunner { input, executor, results, failing_variants: Vec::new() };
    let mut proof = match runner.run(steps) {
        Err(Error::Inconclusive(
            reason @ (Reason::TooSlowForHook { .. } | Reason::NeedsSwap(_) | Reason::NotVerified),
        )) => Proof { runs: runner.results.runs, ..Proof::from_inconclusive(reason) },
        outcome => outcome?,
    };
    let commands = input.iter_repros().map(|repro| &repro.test.command);
    let unset_variables = commands.flat_map(|command| command.list_unset_variables(&input.secrets));
    proof.add_context(ReasonContext::UnsetVariables(unset_variables.cloned().collect()));
    proof.finished_at = Some(SystemTime::now());
    Ok((proof, runner.executor.take_observed_runs()))
}

impl ProofRunner<'_> {
    fn run(&mut self, steps: &[ProofStep]) -> Result<Proof> {
        let proof =
            self.run_steps(steps)?.err().map_or(Proof::new(Verdict::Proven), |proof| *proof);
        let first_target = &self.input.targets[0];
        // Discovery has already checked that the tests load a scratch checkout's source.
        if first_target.discovered_runs.is_some() {
            self.executor.rebuild_stale_output(&first_target.repro.test)?;
        } else {
            self.executor.finish_comparison(&first_target.repro.test)?;
        }
        let Proof { runs, review, skipped_checks, .. } = self.results.clone();
        let mut proof = Proof { runs, review, skipped_checks, ..proof };
        let failed_runs = self.executor.take_failed_runs();
        let history = (&failed_runs[..], &self.failing_variants[..]);
        check_flakiness(self.input, &mut self.executor, &mut proof, history)?;
        Ok(proof)
    }

    fn run_steps(&mut self, steps: &[ProofStep]) -> Result<StepResult> {
        suite::check_hook_can_run_suite(self.input, &self.executor)?;
        // A failure on the current tree takes priority, unless the expected failures are unknown.
        let must_run_current = !self.input.targets.iter().any(|target| target.is_unconfirmed);
        let mut outcome = Ok(());
        for step in steps {
            let is_required = must_run_current && *step == ProofStep::Passes(TestRevision::Current);
            if outcome.is_ok() || is_required {
                outcome = self.run_step(step)?.and(outcome);
            }
        }
        Ok(outcome)
    }

    fn run_step(&mut self, step: &ProofStep) -> Result<StepResult> {
        match step {
            ProofStep::Fails(index, sources) => self.check_failure(*index, sources),
            ProofStep::TestFails(index) => self.check_base_test_failure(*index),
            ProofStep::Passes(TestRevision::Current) => {
                // If a repro did not fail without the fix, the suite cannot affect the verdict.
                let all_failed = self.failing_variants.len() >= self.results.runs.len();
                let scope = if all_failed { TestScope::ReprosAndSuite } else { TestScope::Repros };
                self.check_pass(TreeVariant::CURRENT, EMPTY_OVERLAY, scope)
            }
            ProofStep::Passes(tests) => self.check_pass_with_tests(*tests),
        }
    }

    fn check_failure(&mut self, index: usize, sources: &[SourceRevision]) -> Result<StepResult> {
        let (input, tree) = (self.input, &self.input.tree);
        let ProofTarget { repro, is_unconfirmed, record_path, discovered_runs } =
            &input.targets[index];
        let discovered = discovered_runs.as_ref().map(|runs| runs.failing_run.clone());
        let mut outcome = discovered.or(input.open_cache().load_failure(tree, repro)?).map(Ok);
        for source in sources {
            if !matches!(outcome, Some(Ok(_))) {
                let result = self.check_variant_fails(index, TreeVariant::from_source(*source))?;
                // If no revision fails, report the result from the first, which is base.
                if result.is_ok() || outcome.is_none() {
                    outcome = Some(result);
                }
            }
        }
        let Some(Ok(observed)) = outcome else { return Ok(outcome.transpose().map(drop)) };
        // Do not cache a scratch result: a later pass in the worktree differs by more than the fix.
        if !self.executor.is_in_scratch() {
            input.open_cache().store(&compute_failure_key(tree, repro)?, &observed)?;
        }
        let (runs, review) = (&mut self.results.runs[index], &mut self.results.review);
        if let SourceRevision::Commit(commit) = observed.variant.source {
            review.push(ReviewItem::for_introducing_commit(repro, record_path.as_deref(), commit));
        }
        let failure = &mut runs.repro.failure;
        if *is_unconfirmed {
            *failure = observed.failure;
            // An amended failure replaces the one in the record.
            if input.local.is_some() {
                let search = tree.search_literals(failure.list_names());
                redact_test_names(failure, &search);
            }
        } else if failure.has_masked_names() {
            // Parameterized tests may have a different number of cases on this machine.
            failure.counts = observed.failure.counts;
        }
        // `review_bug` covers recorded repros. An explicit command may fail by exit code only.
        let is_exit_code_only = discovered_runs.is_none() && failure.kind == FailureKind::ExitCode;
        if record_path.is_none() && !is_exit_code_only {
            review.extend(list_weak_evidence(input, &runs.repro, discovered_runs.as_ref())?);
        }
        runs.failing_output = Some(observed.output);
        self.failing_variants.push(observed.variant);
        Ok(Ok(()))
    }

    /// Checks that base's tests fail on base's source, for a bug that is in the test itself.
    fn check_base_test_failure(&mut self, index: usize) -> Result<StepResult> {
        let ProofTarget { repro, record_path, .. } = &self.input.targets[index];
        let outcome = match self.input.load_base_failure(repro)? {
            Some(cached) => Ok(cached),
            None => self.check_variant_fails(index, TreeVariant::BASE)?,
        };
        let Ok(observed) = outcome else { return Ok(outcome.map(drop)) };
        let (command, path) = (&repro.test.command, record_path.as_deref().unwrap_or_default());
        let result = "fails on base and passes with the amended test";
        let text = format!("the fix changes only tests: `{command}` {result}");
        self.results.review.push(ReviewItem::new(ReviewKind::BugInTest, path, 1, text));
        self.results.runs[index].failing_output = Some(observed.output);
        self.failing_variants.push(TreeVariant::BASE);
        Ok(Ok(()))
    }

    /// Checks that the target at `index` fails on `variant`, if necessary without its newer tests.
    fn check_variant_fails(
        &mut self,
        index: usize,
        variant: TreeVariant,
    ) -> Result<StepResult<CachedFailure>> {
        let (input, target) = (self.input, &self.input.targets[index]);
        let (repro, has_record) = (&target.repro, target.record_path.is_some());
        let mut attempt = |actual: TreeVariant, overlay: &Overlay| -> Result<_> {
            let check = |executor: &mut Executor| executor.check_repro_fails(repro);
            let (outcome, run) = self.executor.run_with_overlay(overlay, actual, check)?;
            if outcome == Err(InvalidFailure::Passed) {
                record_pass_without_fix(input, &self.executor, &repro.test, actual)?;
            }
            Ok((match_failure(input, target, variant, outcome)?, run, actual))
        };
        let overlay = input.build_overlay(variant)?;
        let mut result = attempt(variant, &overlay)?;
        // A test added later may call code that the fix adds, or fail first and stop the run.
        let is_conclusive = matches!(result.0, Ok(_) | Err(Reason::PassesWithoutFix { .. }));
        if variant != TreeVariant::BASE && !is_conclusive {
            let tests = if has_record {
                TestRevision::UpToRepro(index)
            } else {
                TestRevision::BuildableOnBase
            };
            let reduced_variant = TreeVariant { tests, ..variant };
            let reduced_overlay = input.build_overlay(reduced_variant)?;
            if reduced_overlay != overlay {
                let retry_result = attempt(reduced_variant, &reduced_overlay)?;
                // With no record, the repro itself may be excluded, so a pass is inconclusive.
                if retry_result.0.is_ok() || has_record {
                    result = retry_result;
                }
            }
        }
        match result {
            (Ok(failure), run, variant) => {
                let output = store_output(&input.tree.repo, &run)?;
                Ok(Ok(CachedFailure { failure, output, variant }))
            }
            (Err(reason), run, _) => {
                abort_proof(input, reject_invalid_failure(input, reason), &run)
            }
        }
    }

    /// Checks that `tests` pass with the fix, if they are confirmed or a repro failed with them.
    fn check_pass_with_tests(&mut self, tests: TestRevision) -> Result<StepResult> {
        let (input, variant) = (self.input, TreeVariant { source: SourceRevision::Current, tests });
        let is_needed = tests == TestRevision::Confirmed
            || self.failing_variants.iter().any(|failing| failing.tests == tests);
        let overlay = if is_needed { input.build_overlay(variant)? } else { Overlay::new() };
        if overlay.is_empty() {
            return Ok(Ok(()));
        }
        // The suite run on the current tree covers these tests, unless a change may disable them.
        let is_covered =
            tests == TestRevision::BuildableOnBase || has_only_added_tests(&input.tree, &overlay)?;
        let scope = if is_covered { TestScope::Repros } else { TestScope::ReprosAndSuite };
        let (key, review_start) = (input.compute_pass_key(tests)?, self.results.review.len());
        if let Some(CachedPass { review }) = input.open_cache().load(&key)? {
            self.results.review.extend(review);
        } else if let Err(mut rejection) = self.check_pass(variant, &overlay, scope)? {
            rejection.add_context(ReasonContext::OnVariant(variant));
            return Ok(Err(rejection));
        }
        let review = self.results.review[review_start..].to_vec();
        input.open_cache().store(&key, &CachedPass { review }).map(Ok)
    }

    /// Checks that the tests in `scope` pass on `variant`, whose overlay is `overlay`.
    fn check_pass(
        &mut self,
        variant: TreeVariant,
        overlay: &Overlay,
        scope: TestScope,
    ) -> Result<StepResult> {
        let Self { input, executor, results, .. } = self;
        let has_suite = scope == TestScope::ReprosAndSuite;
        // Run this first, so that the suite's last build is of the current tree.
        let needs_baseline = has_suite && variant == TreeVariant::CURRENT;
        let baseline = if needs_baseline { suite::run_without_fix(input, executor)? } else { None };
        let outcome = executor.run_with_overlay(overlay, variant, |executor| {
            match check_repros_pass(input, executor, variant, &mut results.runs)? {
                Ok(None) if has_suite => suite::run_suite(executor, input).map(Ok),
                outcome => Ok(outcome),
            }
        })?;
        let Ok(Some(run)) = outcome else { return Ok(outcome.map(drop)) };
        if let Some(skipped_check) = suite::find_start_error(input, &run) {
            results.skipped_checks = vec![skipped_check];
            return Ok(Ok(()));
        }
        let result = suite::check_regressions(input, executor, &run, variant)?;
        let missing_tests = baseline.and_then(|before| suite::report_missing_tests(&before, &run));
        Ok(result.map(|item| results.review.extend(item.into_iter().chain(missing_tests))))
    }
}

/// Checks that the repros pass on `variant`. Returns the run of a repro that is also the suite.
fn check_repros_pass(
    input: &ProofInput,
    executor: &mut Executor,
    variant: TreeVariant,
    all_runs: &mut [ReproRuns],
) -> Result<StepResult<Option<Run>>> {
    let (is_current, mut suite_run) = (variant == TreeVariant::CURRENT, None);
    for (index, (runs, target)) in all_runs.iter_mut().zip(&input.targets).enumerate() {
        let discovered = target.discovered_runs.as_ref();
        let is_skipped = match variant.tests {
            TestRevision::UpToRepro(other_index) => other_index != index,
            TestRevision::BuildableOnBase => {
                discovered.is_some_and(|runs| runs.failing_run.variant.tests != variant.tests)
            }
            _ => false,
        };
        if is_skipped {
            continue;
        }
        // Reuse discovery's pass, unless a run must apply `--setup` for the suite.
        let discovered_pass = discovered.and_then(|runs| runs.passing_output);
        if discovered_pass.is_some() && is_current && input.options.setup.is_none() {
            runs.passing_output = discovered_pass;
            continue;
        }
        let (outcome, run) = executor.check_repro_passes(&runs.repro)?;
        if is_current {
            runs.passing_output =
                outcome.is_ok().then(|| store_output(&input.tree.repo, &run)).transpose()?;
        }
        if let Err(cause) = outcome {
            let rejection = reject_invalid_pass(&runs.repro, target.is_unconfirmed, cause);
            return abort_proof(input, rejection, &run);
        }
        suite_run = suite_run.or(suite::is_suite_command(&input.tree, &runs.repro).then_some(run));
    }
    Ok(Ok(suite_run))
}

/// Returns the `WeakEvidence` review items for `repro`, which has no record.
fn list_weak_evidence(
    input: &ProofInput,
    repro: &Repro,
    discovered: Option<&DiscoveredRuns>,
) -> Result<Vec<ReviewItem>> {
    let first_test = input.tree.list_changed_tests()?.first().copied();
    let path = discovered.map(|runs| &*runs.path);
    let path = path.or(first_test).unwrap_or(CONFIG);
    let excluded = discovered.map(|runs| &runs.excluded_tests).filter(|tests| !tests.is_empty());
    let exclusion = excluded.map(format_list).map(|tests| {
        format!("excluded from the repro because they also fail with the fix: {tests}")
    });
    let texts = describe_non_test_failure(repro).into_iter().chain(exclusion);
    Ok(texts.map(|text| ReviewItem::new(ReviewKind::WeakEvidence, path, 1, text)).collect())
}
