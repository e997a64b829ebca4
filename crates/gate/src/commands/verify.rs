//! `verify` and `report`, which evaluate the same proof. Only `verify` runs tests.

use reprogate_policy::completion::BugState;
use reprogate_policy::{Config, is_record};
use reprogate_repo::ObjectId;
use reprogate_repo::swap::WorktreeLock;
use reprogate_runner::{Failure, FailureKind, Run};
use serde::{Deserialize, Serialize};

use crate::bug::{Command, Repro, TestCommand, TestOptions, read_one_line_marker, read_record};
use crate::context::GateContext;
use crate::exec::{Console, Executor, RunLocation};
use crate::proof::{
    self, Proof, ProofInput, ProofReport, ProofRequester, ReproRequirements, TestResult,
    TestResultCollector, Verdict,
};
use crate::reason::{Reason, Result, SkippedCheck};
use crate::review::{find_unneeded_changes, run_mutation_checks};
use crate::tree_variant::TreeVariant;
use crate::workspace::activation::BaseRule;
use crate::workspace::{Workspace, base};

const LAST_VERIFY_FILE: &str = "last-question.json";

/// Options that override the base, branch and requirements derived from the checkout.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct VerifyOptions {
    pub base: Option<String>,
    pub branch: Option<String>,
    /// If true, treat the branch as a bug branch regardless of its name.
    pub require: bool,
    pub allow_waiver: bool,
}

#[derive(Debug, Clone, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is an independent option")]
pub struct VerifyRequest {
    pub verify_options: VerifyOptions,
    /// If not empty, the arguments of a command to prove instead of the recorded repros.
    pub args: Vec<String>,
    /// The options for the command in `args`, or for the commands that repro discovery runs.
    pub options: TestOptions,
    pub minimal: bool,
    /// If true, run the mutation checks for a locally confirmed bug too.
    pub thorough: bool,
    /// If true, swap instrumented code into the worktree, since no user edits a CI checkout.
    pub is_ci: bool,
    /// If true, run the changed tests that have no result yet on base or on the current tree.
    pub needs_test_results: bool,
}

/// The arguments of the last `verify`. `report` reuses them while `tree` is unchanged.
#[derive(Serialize, Deserialize)]
struct LastVerifyRequest {
    #[serde(rename = "question")]
    options: VerifyOptions,
    test: Option<TestCommand>,
    #[serde(rename = "checked_out")]
    current_branch: Option<String>,
    tree: ObjectId,
}

pub fn verify_fix(
    context: &GateContext,
    request: &VerifyRequest,
    console: &mut dyn Console,
) -> Result<ProofReport> {
    let workspace = &context.workspace;
    let (repo, options) = (&workspace.repo, &request.verify_options);
    let lock = context.lock_worktree()?;
    if context.get_bug_state() == BugState::Probing {
        return Err(Reason::ProbeOpen.into());
    }
    let (mut secrets, root, args) = (context.get_secrets(), workspace.root(), &request.args);
    let parse = || TestCommand::parse(args, &request.options, (root, &workspace.dir), &mut secrets);
    let test = (!args.is_empty()).then(parse).transpose()?;
    let mut input = build_proof_input(context, options, test.clone())?;
    input.secrets.extend(secrets);
    let overrides = TestCommand::default().with_options(&request.options, root, &input.secrets)?;
    input.options = overrides.options;

    let (requester, checkout) = (ProofRequester::Verify, RunLocation::Worktree(&lock));
    let mut proof = proof::run_proof(&mut input, requester, checkout, console)?;
    if input.local.is_some() {
        input = update_record(workspace, input, &proof)?;
        if request.thorough && proof.verdict == Verdict::Proven {
            console.print_step("Verifying from the record only, as CI will");
            proof = proof::run_proof(&mut input.to_ci_input(), requester, checkout, console)?;
            proof::store_proof(&input, &proof)?;
        }
    }
    if proof.verdict == Verdict::Proven {
        review_proof(&input, &mut proof, request, &lock, console)?;
        proof::store_proof(&input, &proof)?;
        proof.unneeded_changes.retain(|_| request.minimal);
    } else if !input.observed_runs.is_empty() {
        proof.tests = TestResultCollector::new(&input, &proof)?.list_results();
        proof::store_proof(&input, &proof)?;
    }
    // `review_proof` may have rejected a flaky repro.
    if proof.verdict == Verdict::Proven {
        context.turn.clone().clear_pin(repo)?;
    }
    let (current_branch, tree) = (workspace.branch.clone(), input.compute_tree_key()?);
    let last = LastVerifyRequest { options: options.clone(), test, current_branch, tree };
    repo.get_store().write(LAST_VERIFY_FILE, &last)?;
    ProofReport::from_proof(input, proof, resolve_branch_name(context, options))
}

/// Runs the additional checks on a passing `proof`. They add review items or detect a flaky repro.
fn review_proof(
    input: &ProofInput,
    proof: &mut Proof,
    request: &VerifyRequest,
    lock: &WorktreeLock,
    console: &mut dyn Console,
) -> Result<()> {
    let mut failed_runs = collect_test_results(input, proof, request, lock, console)?;
    let needs_mutation_checks = request.thorough || input.local.is_none();
    if !(needs_mutation_checks || request.minimal) && failed_runs.is_empty() {
        return Ok(());
    }
    let checkout = if request.is_ci { lock.into() } else { RunLocation::ScratchOnDemand(lock) };
    let executor = &mut Executor::new(&input.tree, checkout, input.secrets.clone(), console)?;
    if needs_mutation_checks {
        proof.findings = run_mutation_checks(&input.tree, &proof.runs, &proof.review, executor)?;
    }
    if request.minimal {
        proof.unneeded_changes = find_unneeded_changes(&input.tree, &proof.runs, executor)?;
    }
    failed_runs.extend(executor.take_failed_runs());
    executor.leave_scratch();
    if failed_runs.is_empty() {
        return Ok(());
    }
    proof::check_flakiness(input, executor, proof, (&failed_runs, &[]))
}

/// Sets `proof.tests`. If no suite ran, also runs the branch's other tests with the fix, and lists
/// those that fail. Returns the runs that failed with the fix.
fn collect_test_results(
    input: &ProofInput,
    proof: &mut Proof,
    request: &VerifyRequest,
    lock: &WorktreeLock,
    console: &mut dyn Console,
) -> Result<Vec<(Command, Run)>> {
    let lacks_suite =
        proof.list_skipped_checks(&input.tree.config).iter().any(SkippedCheck::is_suite);
    let needs_added_tests = lacks_suite && !std::mem::replace(&mut proof.has_run_added_tests, true);
    let is_missing = |test: &TestResult| test.base.is_none() || test.head.is_none();
    let is_incomplete = request.needs_test_results && proof.tests.iter().any(is_missing);
    if !(proof.tests.is_empty() || needs_added_tests || is_incomplete) {
        return Ok(Vec::new());
    }
    let mut collector = TestResultCollector::new(input, proof)?;
    let executor = &mut Executor::new(&input.tree, lock, input.secrets.clone(), console)?;
    if request.needs_test_results {
        collector.run_missing_tests(TreeVariant::WITHOUT_FIX, proof, executor)?;
    }
    if request.needs_test_results || needs_added_tests {
        collector.run_missing_tests(TreeVariant::CURRENT, proof, executor)?;
    }
    proof.runs.first().map_or(Ok(()), |runs| executor.rebuild_stale_output(&runs.repro.test))?;
    proof.review.extend(collector.report_failing_tests().into_iter().filter(|_| needs_added_tests));
    proof.tests = collector.list_results();
    Ok(executor.take_failed_runs())
}

/// Builds the report for the current tree from cached results, without running tests.
pub fn build_report(context: &GateContext) -> Result<ProofReport> {
    let workspace = &context.workspace;
    if workspace.is_swapping {
        return Err(Reason::Busy.into());
    }
    // A locally open bug takes precedence over the arguments of the last `verify`.
    let has_local_bug = context.get_bug().is_some_and(|bug| bug.has_record() || bug.job.is_some());
    let last = workspace.repo.get_store().read::<LastVerifyRequest>(LAST_VERIFY_FILE)?;
    let last = last.filter(|last| !has_local_bug && last.current_branch == workspace.branch);
    let last = last.and_then(|LastVerifyRequest { options, test, tree, .. }| {
        let recorded = build_proof_input(context, &options, None).ok();
        let recorded = recorded.filter(|input| !input.targets.is_empty() || test.is_none());
        let input = recorded.or_else(|| build_proof_input(context, &options, test).ok())?;
        (input.compute_tree_key().ok()? == tree).then_some((input, options))
    });
    let (input, options) = last.unzip();
    let options = options.unwrap_or_default();
    let input = input.map_or_else(|| build_proof_input(context, &options, None), Ok)?;
    let proof = proof::get_known_proof(&input)?;
    ProofReport::from_proof(input, proof, resolve_branch_name(context, &options))
}

fn resolve_branch_name(context: &GateContext, options: &VerifyOptions) -> Option<String> {
    let gated_branch = context.is_gated().then(|| context.activation.branch.clone());
    options.branch.clone().or(gated_branch).or(context.workspace.branch.clone())
}

/// Builds the proof input from the first available source: `test`, the local bug, the records that
/// the branch adds, the command in a one-line marker, or repro discovery.
fn build_proof_input(
    context: &GateContext,
    options: &VerifyOptions,
    mut test: Option<TestCommand>,
) -> Result<ProofInput> {
    let workspace = &context.workspace;
    let (repo, config) = (&workspace.repo, &workspace.config);
    let (branch, is_open) = (resolve_branch_name(context, options), context.local.is_some());
    let name = branch.as_deref().unwrap_or_default();
    let is_required = options.require || branch.is_none() || config.is_bug_branch(name);
    let rule = match &options.base {
        Some(base) => BaseRule::Named(base.clone()),
        None if is_open || context.turn.get_pin().is_some() => context.activation.base.clone(),
        // On a trunk branch, new commits were merged from other branches, so they need no proof.
        None if config.is_trunk(name) && !is_required && test.is_none() => BaseRule::Head,
        None => BaseRule::ForkFromBaseConfig { must_exist: is_required && test.is_none() },
    };
    let tree = context.diff_against(|| base::resolve_base(workspace, name, &rule))?;
    let local = context.local.as_ref().filter(|local| test.is_none() && local.bug.has_record());
    if let Some(local) = local {
        return ProofInput::from_local_bug(workspace, &tree, local);
    }
    let base_config = base::load_base_config(workspace, tree.base, is_open)?;
    let added =
        tree.changes.keys().filter(|path| test.is_none() && is_record(path) && tree.is_added(path));
    let mut bugs: Vec<_> = added.map(|path| read_record(repo, path)).collect::<Result<_>>()?;
    // A release branch contains records from other branches, which were proven when merged.
    let is_trunk = base_config.config.is_trunk(name) || Config::default().is_trunk(name);
    if is_trunk && !options.require && !base_config.config.is_bug_branch(name) {
        bugs.retain(|bug| bug.branch == name);
    }
    let mut secrets = context.get_secrets();
    if test.is_none()
        && bugs.is_empty()
        && let Some(line) = read_one_line_marker(repo)?
    {
        let options = TestOptions::default();
        test = Some(TestCommand::parse(&[line], &options, (repo.root(), ""), &mut secrets)?);
    }
    let mut input = if let Some(test) = test {
        let unconfirmed = Repro::new(test, Failure::from_kind(FailureKind::ExitCode), tree.base);
        ProofInput::from_command(&tree, base_config, unconfirmed)
    } else {
        let by_name = branch.as_deref().map(|name| base_config.config.is_bug_branch(name));
        let requirements = ReproRequirements {
            needs_repro: if options.require || is_open { Some(true) } else { by_name },
            allows_waiver: options.allow_waiver || is_open,
            job: context.get_bug().and_then(|bug| bug.job.clone()),
            is_merged: options.base.is_some() && tree.changes.is_empty(),
        };
        if bugs.is_empty() {
            ProofInput::for_discovery(&tree, base_config, requirements)
        } else {
            ProofInput::from_records(&tree, base_config, bugs, requirements)
        }
    };
    input.secrets = secrets;
    Ok(input)
}

/// Rewrites the record. A passing `proof` closes any amendment and updates the test hashes for CI.
fn update_record(workspace: &Workspace, input: ProofInput, proof: &Proof) -> Result<ProofInput> {
    let Some(mut local) = input.local else { return Ok(input) };
    if proof.verdict == Verdict::Proven {
        if local.bug.is_amending() {
            local.update_confirmed_tests(&input.tree)?;
            local.bug.repros = proof.runs.iter().map(|runs| runs.repro.clone()).collect();
            local.bug.amendments.iter_mut().for_each(|amendment| amendment.is_open = false);
        }
        local.bug.test_hashes = input.tree.compute_test_hashes()?;
    }
    local.save(&workspace.repo)?;
    let updated = ProofInput::from_local_bug(workspace, &input.tree, &local)?;
    Ok(ProofInput { observed_runs: input.observed_runs, ..updated })
}
