//! The planner: derives either a verdict or the steps to run from a [`PlanInput`].

use std::time::{Instant, SystemTime};

use reprogate_repo::ObjectId;
use serde::Serialize;

use super::verdict::{Proof, Verdict};
use crate::reason::{Reason, ReasonContext};
use crate::tree_variant::{SourceRevision, TestRevision};

/// The source of the repro command that is being proven.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub(crate) enum ReproSource {
    /// `confirm` ran the command on this machine. Hooks run only such commands.
    Local,
    /// A record that the branch adds, which is untrusted.
    #[default]
    Record,
    CommandLine,
    /// Discovery among the tests that the branch adds or changes.
    Discovered,
}

/// The caller that requests a verdict, which determines what may be run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ProofRequester {
    /// `status` and `report`, which run no tests.
    ReadOnly,
    /// A hook, which runs tests on the current tree and never swaps files.
    Hook {
        deadline: Instant,
        is_sandboxed: bool,
        /// The start time of the agent's last shell command that may have written files.
        last_command_at: Option<SystemTime>,
    },
    Verify,
}

/// The requirements for a branch that has no repro.
#[derive(Debug, Clone, Default)]
pub(crate) struct ReproRequirements {
    /// Whether the branch must have a repro, or `None` if the branch name is unknown.
    pub needs_repro: Option<bool>,
    pub allows_waiver: bool,
    /// The name of the job that the bug was started for.
    pub job: Option<String>,
    /// True if an explicit base was given and it contains every commit of the branch.
    pub is_merged: bool,
}

#[derive(Debug, Clone, Default)]
pub(super) struct PlanInput {
    pub source: ReproSource,
    pub requirements: ReproRequirements,
    pub targets: Vec<ProofTargetStatus>,
    pub changed_source: Vec<String>,
    /// True if every bug is closed, so any remaining repro was handed off without a fix.
    pub is_handed_off: bool,
    pub waiver: Option<String>,
    pub changed_submodule: Option<String>,
    /// True if the confirmed tests are stored on this machine and no amendment is open.
    pub has_frozen_tests: bool,
    /// True if the confirmed tests differ from the current ones and have no cached pass.
    pub has_unproven_test_changes: bool,
    /// The cached result of the last proof with the same input.
    pub cached_proof: Option<Proof>,
}

#[derive(Debug, Clone, Default)]
#[expect(clippy::struct_excessive_bools, reason = "the flags are independent")]
pub(super) struct ProofTargetStatus {
    pub command: String,
    pub tests: Vec<String>,
    pub is_unconfirmed: bool,
    /// The commits of the branch that may contain the bug, if base does not.
    pub branch_commits: Vec<ObjectId>,
    /// True if the current source differs from base or from one of `branch_commits`.
    pub has_fix: bool,
    /// True if a test that exists on base was failing and an amendment changed only tests.
    pub is_test_bug: bool,
    /// True if a failure with the current tests and without the fix is cached.
    pub has_cached_failure: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum ProofStep {
    /// The target at this index must fail on one of these revisions with the current tests.
    Fails(usize, Vec<SourceRevision>),
    /// The target at this index must fail on base's source with base's tests.
    TestFails(usize),
    /// The repros and the suite must pass on the current source with these tests.
    Passes(TestRevision),
}

#[derive(Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "a proof creates only one plan at a time")]
pub(super) enum ProofPlan {
    Decided(Proof),
    /// The steps to run. The current tree is last, so no build output of another tree remains.
    Run(Vec<ProofStep>),
    /// The repros must be discovered first.
    Discover,
}

pub(super) fn plan_proof(input: PlanInput, requester: ProofRequester) -> ProofPlan {
    if let Some(proof) = decide_without_repro(&input).or_else(|| get_verdict_if_unprovable(&input))
    {
        let needs_discovery = input.source == ReproSource::Discovered
            && matches!(proof.reason, Some(Reason::NoRepro(_)));
        return match requester {
            ProofRequester::Verify if needs_discovery => {
                get_verdict_if_unprovable(&input).map_or(ProofPlan::Discover, ProofPlan::Decided)
            }
            ProofRequester::ReadOnly if needs_discovery => {
                ProofPlan::Decided(input.cached_proof.unwrap_or(proof))
            }
            _ => ProofPlan::Decided(proof),
        };
    }
    let PlanInput { source, targets, cached_proof, .. } = input;
    // `verify` reruns a failed proof, and it also completes an open amendment.
    let is_reusable = |proof: &Proof| {
        let is_proven =
            proof.verdict == Verdict::Proven && !targets.iter().any(|target| target.is_unconfirmed);
        match requester {
            ProofRequester::ReadOnly => true,
            // A command run after the proof may have fixed external state, such as a package.
            ProofRequester::Hook { last_command_at, .. } => {
                proof.verdict == Verdict::Proven
                    || proof.is_final
                    || last_command_at <= proof.finished_at
            }
            ProofRequester::Verify => source == ReproSource::Local && (proof.is_final || is_proven),
        }
    };
    if let Some(mut proof) = cached_proof.filter(is_reusable) {
        // A read-only requester never runs tests, so its result needs no label as cached.
        if requester != ProofRequester::ReadOnly && proof.output.is_some() {
            proof.add_context(ReasonContext::Cached);
        }
        return ProofPlan::Decided(proof);
    }
    let needs_swap =
        input.has_unproven_test_changes || targets.iter().any(|target| !target.has_cached_failure);
    ProofPlan::Decided(match requester {
        ProofRequester::ReadOnly => Proof::from_failure(Reason::NotVerified),
        ProofRequester::Hook { is_sandboxed: true, .. } => {
            Proof::from_inconclusive(Reason::Sandboxed)
        }
        ProofRequester::Hook { .. } if needs_swap => {
            let tests = targets.into_iter().flat_map(|target| target.tests).collect();
            Proof::from_inconclusive(Reason::NeedsSwap(tests))
        }
        _ => return ProofPlan::Run(list_steps(&targets, source, input.has_frozen_tests)),
    })
}

fn list_steps(
    targets: &[ProofTargetStatus],
    source: ReproSource,
    has_frozen_tests: bool,
) -> Vec<ProofStep> {
    let failure_steps = targets.iter().enumerate().map(|(index, target)| {
        let branch_sources = target.branch_commits.iter().copied().map(SourceRevision::Commit);
        let sources = std::iter::once(SourceRevision::Base).chain(branch_sources).collect();
        if target.is_test_bug {
            ProofStep::TestFails(index)
        } else {
            ProofStep::Fails(index, sources)
        }
    });
    // Without the confirmed tests, use the current tests minus those added after the repro.
    let other_tests: Vec<_> = if has_frozen_tests {
        vec![TestRevision::Confirmed]
    } else if matches!(source, ReproSource::CommandLine | ReproSource::Discovered) {
        vec![TestRevision::BuildableOnBase]
    } else {
        (0..targets.len()).map(TestRevision::UpToRepro).collect()
    };
    let pass_steps = other_tests.into_iter().chain([TestRevision::Current]).map(ProofStep::Passes);
    failure_steps.chain(pass_steps).collect()
}

/// Returns the verdict for a branch with no fix to prove, or `None` if it has one.
fn decide_without_repro(input: &PlanInput) -> Option<Proof> {
    let PlanInput { requirements, targets, changed_source, waiver, .. } = input;
    let nothing_to_verify = Proof::new(Verdict::NothingToVerify);
    Some(match (&requirements.job, waiver, requirements.needs_repro) {
        // A pipeline that ends with `verify` must not succeed because the agent did nothing.
        (Some(job), ..) => Proof::from_failure(Reason::JobNotReproduced(job.clone())),
        _ if !(targets.is_empty() || (input.is_handed_off && changed_source.is_empty())) => {
            return None;
        }
        (_, Some(_), _) if requirements.allows_waiver => Proof::new(Verdict::Waived),
        (.., Some(true)) if requirements.is_merged => {
            Proof { reason: Some(Reason::AlreadyMerged), ..nothing_to_verify }
        }
        _ if changed_source.is_empty() => nothing_to_verify,
        (.., Some(false)) => nothing_to_verify,
        (_, Some(note), _) => Proof::from_failure(Reason::OnlyWaiver(note.clone())),
        (_, None, Some(true)) => Proof::from_failure(Reason::NoRepro(changed_source.clone())),
        (_, None, None) => Proof::from_inconclusive(Reason::UnknownBranch),
    })
}

/// Returns the verdict if no run could prove the fix: a submodule changed, or no source did.
fn get_verdict_if_unprovable(input: &PlanInput) -> Option<Proof> {
    if let Some(path) = &input.changed_submodule {
        return Some(Proof::from_inconclusive(Reason::SubmoduleMoved(path.clone())));
    }
    let ProofTargetStatus { command, tests, .. } =
        input.targets.iter().find(|target| !target.has_fix && !target.is_test_bug)?.clone();
    Some(Proof::from_failure(Reason::NoFix { command, tests }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::messages::Diagnostic;

    fn describe_plan(input: &PlanInput, requester: ProofRequester) -> String {
        match plan_proof(input.clone(), requester) {
            ProofPlan::Decided(Proof { reason: Some(reason), .. }) => {
                Diagnostic::from(&reason).code.into()
            }
            ProofPlan::Decided(proof) => format!("{:?}", proof.verdict),
            ProofPlan::Discover => "Search".to_owned(),
            ProofPlan::Run(steps) => format!("{steps:?}"),
        }
    }

    #[test]
    fn plan_decides_branch_without_repro_without_running_tests() {
        let with_changed_source = |needs_repro| PlanInput {
            requirements: ReproRequirements { needs_repro, ..ReproRequirements::default() },
            changed_source: vec!["a.py".into()],
            ..PlanInput::default()
        };
        let waived = PlanInput { waiver: Some("typo".into()), ..with_changed_source(Some(true)) };
        let with_requirements =
            |requirements, input: &PlanInput| PlanInput { requirements, ..input.clone() };
        let gated = with_changed_source(Some(true)).requirements;
        for (input, expected) in [
            (PlanInput::default(), "NothingToVerify"),
            (with_changed_source(Some(false)), "NothingToVerify"),
            (with_changed_source(Some(true)), "no-repro"),
            (with_changed_source(None), "unknown-branch"),
            (waived.clone(), "only-waiver"),
            (
                with_requirements(
                    ReproRequirements { allows_waiver: true, ..gated.clone() },
                    &waived,
                ),
                "Waived",
            ),
            (
                with_requirements(
                    ReproRequirements { job: Some("nightly".into()), ..gated.clone() },
                    &PlanInput::default(),
                ),
                "job-not-reproduced",
            ),
            (
                with_requirements(
                    ReproRequirements { is_merged: true, ..gated },
                    &PlanInput::default(),
                ),
                "already-merged",
            ),
        ] {
            assert_eq!(
                [ProofRequester::ReadOnly, ProofRequester::Verify]
                    .map(|requester| describe_plan(&input, requester)),
                [expected; 2]
            );
        }
    }

    #[test]
    fn plan_for_fix_depends_on_requester_and_cached_proof() {
        let target = ProofTargetStatus {
            has_fix: true,
            has_cached_failure: true,
            ..ProofTargetStatus::default()
        };
        let fixed = PlanInput {
            source: ReproSource::Local,
            targets: vec![target.clone()],
            has_frozen_tests: true,
            ..PlanInput::default()
        };
        let with_target = |target| PlanInput { targets: vec![target], ..fixed.clone() };
        let with_cached_proof = |proof| PlanInput { cached_proof: Some(proof), ..fixed.clone() };
        let (proven, failed) =
            (Proof::new(Verdict::Proven), Proof::from_failure(Reason::SetupFailed));
        let hook = |is_sandboxed| ProofRequester::Hook {
            deadline: Instant::now(),
            is_sandboxed,
            last_command_at: None,
        };
        let run_steps = "[Fails(0, [Base]), Passes(Confirmed), Passes(Current)]";
        for (input, expected) in [
            (fixed.clone(), ["not-verified", run_steps, run_steps]),
            (with_cached_proof(proven.clone()), ["Proven"; 3]),
            (with_cached_proof(failed.clone()), ["setup-failed", "setup-failed", run_steps]),
            (with_cached_proof(Proof { is_final: true, ..failed }), ["setup-failed"; 3]),
            (with_target(ProofTargetStatus { has_fix: false, ..target.clone() }), ["no-fix"; 3]),
            (
                with_target(ProofTargetStatus { has_cached_failure: false, ..target }),
                ["not-verified", "needs-swap", run_steps],
            ),
            (
                PlanInput { has_unproven_test_changes: true, ..fixed.clone() },
                ["not-verified", "needs-swap", run_steps],
            ),
            (
                PlanInput { source: ReproSource::Record, ..with_cached_proof(proven) },
                ["Proven", "Proven", run_steps],
            ),
            (PlanInput { is_handed_off: true, ..fixed.clone() }, ["NothingToVerify"; 3]),
            (
                PlanInput { changed_submodule: Some("lib".into()), ..fixed.clone() },
                ["submodule-moved"; 3],
            ),
        ] {
            assert_eq!(
                [ProofRequester::ReadOnly, hook(false), ProofRequester::Verify]
                    .map(|requester| describe_plan(&input, requester)),
                expected
            );
        }
        let test_bug =
            with_target(ProofTargetStatus { is_test_bug: true, ..ProofTargetStatus::default() });
        assert!(describe_plan(&test_bug, ProofRequester::Verify).starts_with("[TestFails(0), "));
        assert_eq!(describe_plan(&fixed, hook(true)), "sandboxed");

        let timestamp =
            |seconds| Some(std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds));
        let hook_after = |last_command_at| ProofRequester::Hook {
            deadline: Instant::now(),
            is_sandboxed: false,
            last_command_at,
        };
        let failed = Proof {
            finished_at: timestamp(2),
            output: Some(ObjectId::hash_bytes("no")),
            ..Proof::from_failure(Reason::SetupFailed)
        };
        for (proof, expected) in [
            (failed.clone(), ["setup-failed", "setup-failed", run_steps]),
            (Proof { is_final: true, ..failed.clone() }, ["setup-failed"; 3]),
            (Proof { finished_at: timestamp(2), ..Proof::new(Verdict::Proven) }, ["Proven"; 3]),
        ] {
            let input = with_cached_proof(proof);
            assert_eq!(
                [None, timestamp(1), timestamp(3)]
                    .map(|time| describe_plan(&input, hook_after(time))),
                expected
            );
        }
        let cached_reason = Some(Reason::SetupFailed.with_context(ReasonContext::Cached));
        assert_eq!(
            plan_proof(with_cached_proof(failed.clone()), hook_after(None)),
            ProofPlan::Decided(Proof { reason: cached_reason, ..failed })
        );
    }
}
