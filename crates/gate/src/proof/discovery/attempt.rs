//! Runs one command without and with the fix, and decides whether it is a repro.

use reprogate_project::{Invocation, TestName};
use reprogate_runner::{Failure, FailureKind, InvalidFailure, InvalidPass, Run};

use super::DiscoveryGoal;
use super::candidates::{ReproCandidate, to_test_command};
use crate::bug::event_log::store_output;
use crate::bug::{Repro, TestCommand};
use crate::exec::Executor;
use crate::messages::format_list;
use crate::proof::failure_cache::CachedFailure;
use crate::proof::flakiness::{record_failure, record_pass_without_fix};
use crate::proof::input::{DiscoveredRuns, ProofInput, ProofTarget};
use crate::proof::rejection::{
    explain_invalid_failure, reject_invalid_failure, reject_invalid_pass,
};
use crate::proof::verdict::Proof;
use crate::reason::{Reason, Result};
use crate::tree_variant::TreeVariant;

pub(super) enum Outcome {
    Repro(Box<ProofTarget>),
    Rejected(Rejection),
    /// The same command has already run on the same tree.
    Repeated,
}

/// Why a command is not a repro. Among several files, the first kind in this order is reported.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum RejectionKind {
    StillFails,
    /// The command works, but on base it ends in an error that is not a failed test.
    InvalidOnBase,
    /// The command did not run the tests, so another command may.
    NotRun,
    PassesOnBase,
}

pub(super) struct Rejection {
    pub kind: RejectionKind,
    pub proof: Box<Proof>,
    pub base_cause: Option<InvalidFailure>,
}

impl Rejection {
    /// Returns the rejection, of two for one file, whose command got further.
    pub fn choose(first: Option<Self>, second: Self) -> Self {
        let get_progress = |rejection: &Self| match rejection.kind {
            RejectionKind::NotRun
                if matches!(rejection.base_cause, Some(InvalidFailure::DidNotStart(_))) =>
            {
                0
            }
            RejectionKind::NotRun => 1,
            RejectionKind::StillFails => 2,
            RejectionKind::PassesOnBase => 3,
            RejectionKind::InvalidOnBase => 4,
        };
        first.filter(|first| get_progress(first) >= get_progress(&second)).unwrap_or(second)
    }
}

pub(super) struct Attempts<'s, 'a> {
    pub input: &'s ProofInput,
    executor: &'s mut Executor<'a>,
    pub goal: DiscoveryGoal,
    /// The commands already run, each with its tree variant.
    history: Vec<(TestCommand, TreeVariant)>,
}

impl<'s, 'a> Attempts<'s, 'a> {
    pub fn new(input: &'s ProofInput, executor: &'s mut Executor<'a>, goal: DiscoveryGoal) -> Self {
        Self { input, executor, goal, history: Vec::new() }
    }

    /// Leaves no build of base's source behind, and checks that the runs loaded their checkout.
    pub fn finish(self, target: Option<&ProofTarget>) -> Result<()> {
        let last = self.history.last().map(|(test, _)| test);
        let test = target.map(|target| &target.repro.test).or(last);
        test.map_or(Ok(()), |test| self.executor.finish_comparison(test))
    }

    /// Tries the `tests` of `candidate`, or all of them if it is empty. `variant` lacks the fix.
    pub fn try_command(
        &mut self,
        candidate: &ReproCandidate,
        invocation: &Invocation,
        tests: &[TestName],
        variant: TreeVariant,
    ) -> Result<Outcome> {
        let test = to_test_command(invocation.build_command(tests), &self.input.options);
        if self.history.contains(&(test.clone(), variant)) {
            return Ok(Outcome::Repeated);
        }
        self.history.push((test.clone(), variant));
        let repro = Repro::new(
            test.clone(),
            Failure::from_kind(FailureKind::ExitCode),
            self.input.tree.base,
        );
        let outcome = self.compare_variants(candidate, invocation, repro, variant)?;
        // A build step that fails would also stop every later command.
        self.executor.forget_setup(&test);
        Ok(outcome)
    }

    fn compare_variants(
        &mut self,
        candidate: &ReproCandidate,
        invocation: &Invocation,
        mut repro: Repro,
        variant: TreeVariant,
    ) -> Result<Outcome> {
        let input = self.input;
        let (outcome, run) = self.check_fails(&repro, variant)?;
        repro.failure = match outcome {
            Ok(failure) => failure,
            Err(cause) => return self.reject_base_run(repro, variant, cause, &run),
        };
        let is_unnamed = repro.failure.kind == FailureKind::ExitCode;
        let output = store_output(&input.tree.repo, &run)?;
        let failing_run = CachedFailure { failure: repro.failure.clone(), output, variant };
        let mut passing_output = None;
        if self.goal != DiscoveryGoal::Failure {
            let (outcome, run) = self.check_passes(&repro)?;
            if let Err(cause) = outcome {
                if let InvalidPass::StillFails(tests) = &cause {
                    record_failure(input, self.executor, &repro.test)?;
                    if let Some(target) =
                        self.retry_without(tests, candidate, invocation, &repro, variant)?
                    {
                        return Ok(Outcome::Repro(target));
                    }
                }
                let has_run = !matches!(cause, InvalidPass::DidNotStart(_))
                    && (!is_unnamed || invocation.is_opaque());
                let kind = if has_run { RejectionKind::StillFails } else { RejectionKind::NotRun };
                return self.reject(kind, reject_invalid_pass(&repro, false, cause), None, &run);
            }
            passing_output = Some(store_output(&input.tree.repo, &run)?);
        }
        if !invocation.is_configured && self.is_unrelated_failure(invocation, &repro)? {
            let proof =
                Proof::from_inconclusive(Reason::UnrelatedFailure(repro.test.command.to_string()));
            return self.reject(RejectionKind::NotRun, proof, None, &run);
        }
        let runs = DiscoveredRuns {
            failing_run,
            passing_output,
            path: candidate.path.clone(),
            excluded_tests: Vec::new(),
        };
        Ok(Outcome::Repro(Box::new(ProofTarget {
            discovered_runs: Some(runs),
            ..ProofTarget::new(repro, true, None)
        })))
    }

    fn check_fails(
        &mut self,
        repro: &Repro,
        variant: TreeVariant,
    ) -> Result<(Result<Failure, InvalidFailure>, Run)> {
        let overlay = self.input.build_overlay(variant)?;
        self.executor
            .run_with_overlay(&overlay, variant, |executor| executor.check_repro_fails(repro))
    }

    fn check_passes(&mut self, repro: &Repro) -> Result<(Result<(), InvalidPass>, Run)> {
        let overlay = self.input.build_overlay(TreeVariant::CURRENT)?;
        self.executor
            .run_with_overlay(&overlay, TreeVariant::CURRENT, |it| it.check_repro_passes(repro))
    }

    /// Returns true if nothing shows that the failure of a detected command comes from the branch's
    /// tests. It may come from a linter, or from arguments that the runner rejects.
    fn is_unrelated_failure(&mut self, invocation: &Invocation, repro: &Repro) -> Result<bool> {
        let (has_pass, failure) = (self.goal != DiscoveryGoal::Failure, &repro.failure);
        let is_unnamed = failure.kind == FailureKind::ExitCode;
        if !invocation.is_opaque() {
            return Ok(is_unnamed && !has_pass);
        } else if has_pass && !is_unnamed {
            return Ok(false);
        }
        let base_failure = self.check_fails(repro, TreeVariant::BASE)?.0;
        Ok(base_failure
            .is_ok_and(|base| failure.tests.iter().all(|test| base.tests.contains(test))))
    }

    fn reject_base_run(
        &mut self,
        repro: Repro,
        variant: TreeVariant,
        cause: InvalidFailure,
        run: &Run,
    ) -> Result<Outcome> {
        use InvalidFailure::{CutShort, DidNotStart, Passed, SelectedNothing, Skipped, TimedOut};
        let kind = match cause {
            Passed => {
                record_pass_without_fix(self.input, self.executor, &repro.test, variant)?;
                RejectionKind::PassesOnBase
            }
            DidNotStart(_) | SelectedNothing | Skipped => RejectionKind::NotRun,
            TimedOut => RejectionKind::InvalidOnBase,
            // Before the fix exists, an error in a new test is more likely than a wrong command.
            _ if self.goal == DiscoveryGoal::Failure && cause != CutShort => {
                RejectionKind::InvalidOnBase
            }
            _ if variant == TreeVariant::WITHOUT_FIX && self.runs_with_fix(&repro)? => {
                RejectionKind::InvalidOnBase
            }
            _ => RejectionKind::NotRun,
        };
        let target = ProofTarget::new(repro, true, None);
        let reason =
            explain_invalid_failure(self.input, &target, TreeVariant::WITHOUT_FIX, cause.clone())?;
        self.reject(kind, reject_invalid_failure(self.input, reason), Some(cause), run)
    }

    /// Returns true if `repro` passes with the fix, or at least gets as far as a failed test.
    fn runs_with_fix(&mut self, repro: &Repro) -> Result<bool> {
        let (outcome, _) = self.check_passes(repro)?;
        Ok(outcome
            .err()
            .is_none_or(|it| matches!(it, InvalidPass::StillFails(tests) if !tests.is_empty())))
    }

    /// Retries without `still_failing`, unless one of those tests passed without the fix.
    fn retry_without(
        &mut self,
        still_failing: &[String],
        candidate: &ReproCandidate,
        invocation: &Invocation,
        Repro { failure, .. }: &Repro,
        variant: TreeVariant,
    ) -> Result<Option<Box<ProofTarget>>> {
        let fixed = failure.tests.iter().filter(|test| !still_failing.contains(test));
        let fixed: Vec<_> = fixed.map(|name| TestName::Reported(name)).collect();
        let is_regression = still_failing.iter().any(|test| !failure.tests.contains(test));
        if still_failing.is_empty() || fixed.is_empty() || is_regression || invocation.is_opaque() {
            return Ok(None);
        }
        let names = format_list(still_failing);
        self.executor.print_step(&format!(
            "Excluding tests that fail both with and without the fix: {names}"
        ));
        let Outcome::Repro(mut target) =
            self.try_command(candidate, invocation, &fixed, variant)?
        else {
            return Ok(None);
        };
        if let Some(runs) = &mut target.discovered_runs {
            let added = still_failing.iter().filter(|test| candidate.contains_test(test));
            runs.excluded_tests.extend(added.cloned());
        }
        Ok(Some(target))
    }

    fn reject(
        &self,
        kind: RejectionKind,
        proof: Proof,
        base_cause: Option<InvalidFailure>,
        run: &Run,
    ) -> Result<Outcome> {
        let output = Some(store_output(&self.input.tree.repo, run)?);
        Ok(Outcome::Rejected(Rejection {
            kind,
            proof: Box::new(Proof { output, ..proof }),
            base_cause,
        }))
    }
}
