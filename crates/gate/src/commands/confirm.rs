//! `confirm`: unlocks source once a command fails for a valid reason.

use std::path::Path;

use reprogate_policy::completion::{BugState, ResolutionKind};
use reprogate_policy::{FileClass, is_record};
use reprogate_repo::store::remove_file;
use serde::Serialize;

use super::hunt::load_hypothesis_command;
use super::run_repro::{ObservedFailure, confirm_failure};
use crate::bug::event_log::{Event, EventKind, store_output};
use crate::bug::{
    Bug, LocalBugState, Repro, SourceLocation, TestCommand, TestOptions, read_one_line_marker,
    read_record,
};
use crate::cache::ResultCache;
use crate::context::GateContext;
use crate::exec::{Console, Executor};
use crate::messages::UserNote;
use crate::proof::{
    CachedFailure, DiscoveryGoal, ProofInput, ReproRequirements, compute_failure_key,
    discover_repros, record_confirm_time,
};
use crate::reason::{Decision, Reason, Result};
use crate::tree_variant::TreeVariant;
use crate::turn;
use crate::workspace::{Workspace, WorktreeDiff, base, decode_text};

/// The source of the command to confirm.
#[derive(Debug, Clone)]
pub enum CommandSource {
    Arguments(Vec<String>),
    Recorded,
    /// The command of the `hunt` hypothesis with this number.
    Hunt(u32),
}

#[derive(Debug, Clone)]
pub struct ConfirmRequest {
    pub command_source: CommandSource,
    pub options: TestOptions,
    pub replace: bool,
    pub is_sandboxed: bool,
    pub origin: Option<SourceLocation>,
    pub affects: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct ConfirmResult {
    pub repros: Vec<Repro>,
    pub record: String,
    /// True if a repro passes on the current tree and was confirmed with the fix swapped out.
    pub is_fixed: bool,
    pub notes: Vec<UserNote>,
}

pub fn confirm_repro(
    context: &GateContext,
    request: &ConfirmRequest,
    console: &mut dyn Console,
) -> Result<Decision<ConfirmResult>> {
    let decision = try_confirm(context, request, console)?;
    turn::record_confirm(&context.workspace.repo, &context.activation.branch, decision.is_ok())?;
    Ok(decision)
}

fn try_confirm(
    context: &GateContext,
    request: &ConfirmRequest,
    console: &mut dyn Console,
) -> Result<Decision<ConfirmResult>> {
    let workspace = &context.workspace;
    let lock = context.lock_worktree()?;
    if context.get_bug_state() == BugState::Probing {
        return Ok(Err(Reason::ProbeOpen));
    }
    let tree = context.diff_against_base()?;
    let tree = tree.with_config(base::load_base_config(workspace, tree.base, true)?.config);
    let mut local = resolve_bug(context, &tree, &request.command_source)?;
    let has_no_command = matches!(request.command_source, CommandSource::Recorded)
        && local.bug.repros.is_empty()
        && read_one_line_marker(&workspace.repo)?.is_none();
    let tests = if has_no_command {
        let mut executor = Executor::new(&tree, &lock, local.secrets.clone(), console)?;
        discover_failing_tests(workspace, &tree, request, &local, &mut executor)?
    } else {
        resolve_test_commands(workspace, request, &mut local)?
    };
    let tests = tests.and_then(|tests| {
        apply_origin_and_affects(context, &mut local.bug, request).map(|()| tests)
    });
    let tests = match tests {
        Ok(tests) => tests,
        Err(reason) => return Ok(Err(reason)),
    };
    let mut references = context.collect_repro_references();
    references.text.extend(tests.iter().map(|test| format!("{}\n", test.command)));
    let tree = tree.with_references(references);
    let mut executor = Executor::new(&tree, &lock, local.secrets.clone(), console)?;
    let mut observed = Vec::new();
    for test in tests {
        match confirm_failure(context, &mut executor, &tree, test, &local.bug)? {
            Ok(failure) => observed.push(failure),
            Err(reason) => return tree.refresh_after_run().map(|_| Err(reason)),
        }
    }
    drop(executor);
    local.is_sandboxed |= request.is_sandboxed;
    if local.bug.branch != context.activation.branch {
        remove_file(&workspace.root().join(local.bug.get_record_path()))?;
        local.bug.branch.clone_from(&context.activation.branch);
    }
    record_repros(local, &tree, observed, request.replace).map(Ok)
}

/// Returns the open bug, or restores it from its record after a lost marker, a clone or a rename.
fn resolve_bug(
    context: &GateContext,
    tree: &WorktreeDiff,
    command_source: &CommandSource,
) -> Result<LocalBugState> {
    let (repo, new_state) = (&context.workspace.repo, context.get_or_create_bug(tree)?);
    let is_recorded = matches!(command_source, CommandSource::Recorded);
    let is_new_record =
        |path: &&String| context.local.is_none() && is_record(path) && tree.is_added(path);
    let added = tree.changes.keys().filter(is_new_record);
    for bug in added.filter_map(|path| read_record(repo, path).ok()) {
        if bug.branch == new_state.bug.branch || (is_recorded && !repo.has_branch(&bug.branch)) {
            match LocalBugState::load_ignoring_marker(repo, &bug.branch)? {
                Some(local) if local.bug.id == bug.id => return Ok(local),
                // Hooks run stored repros, so use `bug`'s only if `confirm` will rerun them.
                _ if is_recorded => return Ok(LocalBugState { bug, ..new_state }),
                _ => {}
            }
        }
    }
    Ok(new_state)
}

/// Returns the commands for the branch's new and changed tests that fail without the fix.
fn discover_failing_tests(
    workspace: &Workspace,
    tree: &WorktreeDiff,
    request: &ConfirmRequest,
    local: &LocalBugState,
    executor: &mut Executor,
) -> Result<Decision<Vec<TestCommand>>> {
    let base_config = base::load_base_config(workspace, tree.base, true)?;
    let mut input = ProofInput::for_discovery(tree, base_config, ReproRequirements::default());
    input.options = request.options.clone();
    let is_fixed = !tree.list_changed_source()?.is_empty();
    let goal = if is_fixed { DiscoveryGoal::FailureThenPass } else { DiscoveryGoal::Failure };
    let apply_options =
        |test: TestCommand| test.with_options(&request.options, workspace.root(), &local.secrets);
    Ok(match discover_repros(&input, executor, goal)? {
        Ok(targets) => targets.into_iter().map(|target| apply_options(target.repro.test)).collect(),
        Err(proof) => {
            Err(proof.reason.filter(|_| proof.output.is_some()).ok_or(Reason::NoCommand)?)
        }
    })
}

fn resolve_test_commands(
    workspace: &Workspace,
    request: &ConfirmRequest,
    local: &mut LocalBugState,
) -> Result<Decision<Vec<TestCommand>>> {
    let (options, root, repo) = (&request.options, workspace.root(), &workspace.repo);
    let (args, dir) = match &request.command_source {
        CommandSource::Arguments(args) => (args.clone(), &*workspace.dir),
        CommandSource::Recorded if local.bug.repros.is_empty() => {
            (vec![read_one_line_marker(repo)?.ok_or(Reason::NoCommand)?], "")
        }
        stored_source => {
            let tests = match stored_source {
                CommandSource::Hunt(number) => vec![load_hypothesis_command(repo, *number)?],
                _ => local.bug.repros.iter().map(|repro| repro.test.clone()).collect(),
            };
            let apply_options =
                |test: TestCommand| test.with_options(options, root, &local.secrets);
            return Ok(tests.into_iter().map(apply_options).collect());
        }
    };
    Ok(TestCommand::parse(&args, options, (root, dir), &mut local.secrets).map(|test| vec![test]))
}

/// Validates `--origin` and `--affects` and stores them in `bug`. `--job` makes both required.
fn apply_origin_and_affects(
    context: &GateContext,
    bug: &mut Bug,
    request: &ConfirmRequest,
) -> Decision<()> {
    let workspace = &context.workspace;
    if let Some(origin) = &request.origin {
        let is_code = |file: &String| {
            let text =
                decode_text(workspace.repo.read_file(file).ok().flatten()).unwrap_or_default();
            let line = origin.line.checked_sub(1).and_then(|index| text.lines().nth(index));
            line.is_some_and(|line| !line.trim().is_empty())
                && workspace.classify_path(file).class != FileClass::Unrestricted
        };
        let candidates = [Path::new(&origin.file), &workspace.root().join(&origin.file)]
            .map(|path| workspace.to_repo_path(path));
        let file = candidates.into_iter().flatten().find(is_code);
        let file = file.ok_or(Reason::BadOrigin(origin.to_string()))?;
        bug.origin = Some(SourceLocation { file, line: origin.line });
    }
    if let Some(text) = request.affects.as_deref().filter(|text| !text.trim().is_empty()) {
        bug.affects = Some(context.redact_text(text));
    }
    let is_described = bug.origin.is_some() && bug.affects.is_some();
    if bug.job.is_some() && !is_described { Err(Reason::JobNeedsOrigin) } else { Ok(()) }
}

fn record_repros(
    mut local: LocalBugState,
    tree_before_run: &WorktreeDiff,
    observed: Vec<ObservedFailure>,
    replace: bool,
) -> Result<ConfirmResult> {
    let new_repros = observed.iter().map(|failure| &failure.repro);
    let references = local.bug.repros.iter().chain(new_repros.clone()).collect();
    let tree_before_run = &tree_before_run.clone().with_references(references);
    let (repo, tree) = (&tree_before_run.repo, tree_before_run.refresh_after_run()?);
    // Closing a bug as `NoRepro` or `External` invalidates its earlier repros.
    let closed_as = local.bug.resolution.take().map(|resolution| resolution.kind);
    let replace =
        replace || matches!(closed_as, Some(ResolutionKind::NoRepro | ResolutionKind::External));
    let test_files = tree.list_added_test_items()?;
    let repros: Vec<_> =
        new_repros.map(|repro| Repro { test_files: test_files.clone(), ..repro.clone() }).collect();
    let is_fixed = observed.iter().any(|failure| failure.was_swapped);
    let amendments = local.add_repros(&tree, &repros, replace, is_fixed)?;
    let mut notes: Vec<_> = amendments.into_iter().map(UserNote::Amended).collect();
    local.save(repo)?;

    let changed_source = tree_before_run.list_changed_source()?;
    let is_base_source = changed_source.iter().all(|path| tree_before_run.is_submodule(path));
    for ObservedFailure { repro, run, was_swapped } in observed {
        let output = store_output(repo, &run)?;
        // With a read-only git directory, the run was in a scratch checkout, so is not cached.
        let is_comparable = if was_swapped { !repo.is_git_read_only() } else { is_base_source };
        if is_comparable && tree_before_run.list_changes_until(&tree).is_empty() {
            let (failure, variant) = (repro.failure.clone(), TreeVariant::WITHOUT_FIX);
            let key = compute_failure_key(&tree, &repro)?;
            ResultCache::new(repo, true)
                .store(&key, &CachedFailure { failure, output, variant })?;
            record_confirm_time(&tree, &repro, was_swapped)?;
        }
        let event =
            Event::for_bug(&local.bug, EventKind::Confirmed, repro.test.command.to_string());
        Event { output: Some(output), ..event }.append_to(repo)?;
    }
    let (bug, record) = (&local.bug, local.bug.get_record_path());
    let crash_location = bug.reported_error.as_ref().and_then(|reported| reported.frames.first());
    notes.extend(repo.is_ignored(&record)?.then(|| UserNote::RecordIgnored(record.clone())));
    let is_origin_crash = crash_location.is_some() && crash_location == bug.origin.as_ref();
    notes.extend(is_origin_crash.then_some(UserNote::OriginIsCrashLocation));
    notes.extend(is_fixed.then_some(UserNote::ConfirmedOnBase));
    Ok(ConfirmResult { repros, record, is_fixed, notes })
}
