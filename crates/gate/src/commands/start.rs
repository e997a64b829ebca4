//! `start`: opens a bug from a name, a traceback or a failed job.

use jiff::{SignedDuration, Timestamp};
use reprogate_policy::completion::BugState;
use reprogate_policy::{is_record, slugify};
use reprogate_repo::ObjectId;
use reprogate_repo::store::write_file;
use reprogate_runner::stack_trace;
use serde::Serialize;

use super::notify::send_notification;
use super::reported_error::extract_reported_error;
use crate::bug::event_log::{self, Event, EventKind};
use crate::bug::{Bug, LocalBugState, ReportedError, script};
use crate::context::GateContext;
use crate::exec::Console;
use crate::messages::{Diagnostic, escape};
use crate::reason::{Decision, Reason, ReasonContext, Result};
use crate::turn::attribution::{attribute_changes, filter_source_changes, list_agent_changes};
use crate::workspace::{Redactor, Workspace, WorktreeDiff, base, require_head};

const MIN_JOB_START_INTERVAL: SignedDuration = SignedDuration::from_hours(24);
/// Jobs that fail within this interval of each other often share an external cause.
const RELATED_FAILURE_WINDOW: SignedDuration = SignedDuration::from_hours(6);

#[derive(Debug, Clone)]
pub struct StartRequest {
    pub name: String,
    /// If true, gate the current branch instead of creating one.
    pub here: bool,
    pub job: Option<String>,
    /// The text of a traceback or an error tracker's event.
    pub trace: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct StartResult {
    pub bug: Bug,
    /// The start point of the new branch, or `None` if no branch was created.
    pub forked_from: Option<BranchStartPoint>,
    /// The path of the repro script template.
    pub scaffold: Option<String>,
    /// The start events of other jobs that failed within `RELATED_FAILURE_WINDOW`.
    pub other_jobs: Vec<Event>,
}

#[derive(Debug, Serialize)]
pub struct BranchStartPoint {
    /// `None` if `commit` was not resolved from a branch.
    pub branch: Option<String>,
    pub commit: ObjectId,
}

pub fn start_bug(
    context: &GateContext,
    request: &StartRequest,
    console: &mut dyn Console,
) -> Result<Decision<StartResult>> {
    let workspace = &context.workspace;
    let trace = request.trace.as_deref().map(stack_trace::parse_trace).transpose();
    let trace = trace.map_err(|error| Reason::UnreadableTrace(error.to_string()))?;
    let (repo, current_branch) = (&workspace.repo, &context.activation.branch);
    let (lock, tree) = (context.lock_worktree()?, context.diff_against_base()?);
    let branch = match &request.name {
        _ if request.here => current_branch.clone(),
        name if workspace.config.is_bug_branch(name) && name.contains('/') => name.clone(),
        name => format_branch_name(name),
    };
    let age = |event: &Event| Timestamp::now().duration_since(event.time);
    let mut job_starts =
        if request.job.is_some() { event_log::read_events(repo)? } else { Vec::new() };
    job_starts.retain(|event| event.kind == EventKind::Started && event.job.is_some());
    job_starts.retain(|event| age(event) < MIN_JOB_START_INTERVAL);

    let is_new = branch != *current_branch;
    let previous_branch =
        workspace.branch.as_deref().filter(|name| is_new && workspace.config.is_bug_branch(name));
    let fork = match previous_branch {
        Some(previous_branch) => find_parent_branch(workspace, previous_branch, tree.base)?,
        None => BranchStartPoint { branch: workspace.branch.clone(), commit: require_head(repo)? },
    };

    let existing_bug = context.get_bug().filter(|_| !is_new);
    let last_start = job_starts.iter().rfind(|event| event.job == request.job);
    let rejection = match (&request.job, last_start) {
        (Some(job), Some(Event { text, time, .. })) => {
            let time = time.strftime("%F %R UTC").to_string();
            Some(Reason::JobRepeated { job: job.clone(), previous_bug: text.clone(), time })
        }
        _ if is_new && repo.has_branch(&branch) => return Ok(Err(Reason::BranchExists(branch))),
        _ if existing_bug.is_some() && context.get_bug_state() == BugState::Probing => {
            return Ok(Err(Reason::ProbeOpen));
        }
        _ if existing_bug.is_some_and(Bug::needs_fix) && !context.is_proven(&tree)? => {
            Some(Reason::BugUnfinished(branch.clone()))
        }
        _ if previous_branch.is_some() => find_branch_switch_blocker(context, &tree, &fork)?,
        _ => None,
    };
    if let Some(reason) = rejection {
        let Some(job) = &request.job else { return Ok(Err(reason)) };
        // A job runs unattended, so its rejection is also sent to `notify`.
        let text = format!("{job}: {}", Diagnostic::from(&reason).cause);
        let notified =
            send_notification(&escape::format_code_block("text", &text), &tree, &lock, console)?;
        let bug = last_start.and_then(|event| event.bug.clone());
        return Ok(Err(reason.with_context(ReasonContext::Unattended { notified, bug })));
    }

    // Keep `tree.base` if the agent changed locked source: `fork.commit` may contain the change.
    let base = if has_changed_locked_source(context, &tree)? { tree.base } else { fork.commit };
    if is_new {
        // Use the branch name so that the reflog records the parent, unless a tag shadows it.
        let name =
            fork.branch.clone().filter(|name| repo.resolve_commit(name) == Some(fork.commit));
        repo.create_branch(&branch, &name.unwrap_or_else(|| fork.commit.to_string()))?;
    }
    let redactor = Redactor::new(workspace.root(), &context.get_secrets());
    let (mut bug, name) = (Bug::new(&branch), context.redact_text(&request.name));
    // Keep the job and reported error, so that an agent cannot drop them by running `start` again.
    let is_restart = request.job.is_none() && context.turn.started_at.is_some();
    if let Some(open_bug) = existing_bug.filter(|bug| is_restart && !bug.has_record()) {
        (bug.job, bug.reported_error) = (open_bug.job.clone(), open_bug.reported_error.clone());
    }
    (bug.name, bug.job) = (request.here.then(|| name.clone()), request.job.clone().or(bug.job));
    let mut scaffold = None;
    if let Some(trace) = trace
        && let Some(reported) = extract_reported_error(&tree, &trace, &redactor)?
    {
        scaffold = Some(write_script_template(workspace, &name, &reported)?);
        bug.reported_error = Some(reported);
    }

    let has_previous_bug = request.here && existing_bug.is_some_and(Bug::has_record);
    let has_fork = !has_previous_bug
        && workspace.config.is_bug_branch(&branch)
        && base::find_fork_point(workspace, &branch)?.is_some();
    let pinned_base = (!has_fork).then_some(base);
    let preexisting_files = context.turn.list_preexisting_files(&tree)?;
    LocalBugState::new(bug.clone(), pinned_base, preexisting_files).save(repo)?;
    let error = bug.reported_error.as_ref().map(|reported| format!(": {}", reported.expect));
    let text = bug.get_title().to_owned() + &error.unwrap_or_default();
    Event::for_bug(&bug, EventKind::Started, text).append_to(repo)?;
    job_starts.retain(|event| age(event) < RELATED_FAILURE_WINDOW);
    let forked_from = is_new.then_some(fork);
    Ok(Ok(StartResult { bug, forked_from, scaffold, other_jobs: job_starts }))
}

/// Returns the branch `previous_branch` was created from, else the trunk at `base`, else `base`.
fn find_parent_branch(
    workspace: &Workspace,
    previous_branch: &str,
    base: ObjectId,
) -> Result<BranchStartPoint> {
    let (repo, config) = (&workspace.repo, &workspace.config);
    let mut branches = repo.list_branches()?;
    branches.retain(|(short_name, ..)| !config.is_bug_branch(short_name));
    let origin = repo.find_source_ref(previous_branch);
    let mut parent = branches.iter().find(|(_, name, _)| origin.as_ref() == Some(name));
    let trunks = branches.iter().filter(|(short_name, name, _)| match &config.base {
        Some(base) => base == short_name || base == name,
        None => config.is_trunk(short_name),
    });
    let mut trunks: Vec<_> = trunks.collect();
    // Sort names like `release/1.0` last: they can share the fork point but are rarely the parent.
    trunks.sort_by_key(|(short_name, ..)| short_name.contains('/'));
    for trunk @ (.., tip) in trunks {
        if parent.is_none() && repo.find_fork_point(require_head(repo)?, &[*tip])? == Some(base) {
            parent = Some(trunk);
        }
    }
    let (branch, commit) = parent.map_or((None, base), |(_, name, tip)| (Some(name.clone()), *tip));
    Ok(BranchStartPoint { branch, commit })
}

/// Returns a reason if a switch to `fork` would retain this bug's changes or bypass the hooks.
fn find_branch_switch_blocker(
    context: &GateContext,
    tree: &WorktreeDiff,
    fork: &BranchStartPoint,
) -> Result<Option<Reason>> {
    let (repo, branch) = (&context.workspace.repo, context.activation.branch.clone());
    if context.get_bug_state() == BugState::Probing {
        return Ok(Some(Reason::ProbeOpen));
    }
    if let Some(snapshot) = context.turn.load_snapshot(repo)? {
        let attributed = attribute_changes(tree, &context.turn, Some(&snapshot))?;
        let source = filter_source_changes(tree, &attributed)?;
        if !source.is_empty() && context.get_edit_permission().is_source_locked() {
            let lock = context.get_source_lock();
            return Ok(Some(match list_agent_changes(&context.workspace, tree, &source)? {
                (files, Some(undo)) => Reason::SourceChanged { files, lock, undo },
                (files, None) => Reason::SourceChangedUnseen { files, lock },
            }));
        }
        let awaits_fix = context.get_bug().is_some_and(Bug::needs_fix);
        if !source.is_empty() && awaits_fix && !context.is_proven(tree)? {
            return Ok(Some(Reason::BugUnfinished(branch)));
        }
    }
    // If the bug has no record yet, an uncommitted test may be intended for the new bug.
    let has_record = context.get_bug().is_some_and(Bug::has_record);
    let uncommitted = context.diff_against(|| require_head(repo))?;
    let replaced = repo.diff_commits(require_head(repo)?, fork.commit)?;
    let belongs_to_bug = |path: &String| {
        is_record(path)
            || (has_record
                && tree.is_source_or_test(path)
                && !tree.preexisting_files.contains(path))
    };
    let mut files: Vec<_> = uncommitted.changes.into_keys().collect();
    files.retain(|path| belongs_to_bug(path) || replaced.contains_key(path));
    Ok((!files.is_empty()).then_some(Reason::WorkUncommitted { branch, files }))
}

fn has_changed_locked_source(context: &GateContext, tree: &WorktreeDiff) -> Result<bool> {
    let is_locked = context.is_gated() && context.get_edit_permission().is_source_locked();
    let Some(snapshot) = context.turn.load_snapshot(&tree.repo)?.filter(|_| is_locked) else {
        return Ok(false);
    };
    let attributed = attribute_changes(tree, &context.turn, Some(&snapshot))?;
    Ok(!filter_source_changes(tree, &attributed)?.is_empty())
}

/// Writes a repro script template unless the file exists, and returns its path.
fn write_script_template(
    workspace: &Workspace,
    name: &str,
    reported: &ReportedError,
) -> Result<String> {
    let (extension, text) = script::generate_template(name, &reported.expect, &reported.frames);
    let path = format!("repro/{}.{extension}", slugify(name).replace('-', "_"));
    if workspace.root().join(&path).symlink_metadata().is_err() {
        write_file(&workspace.root().join(&path), text)?;
    }
    Ok(path)
}

/// Converts `name` to a bug branch name, without characters that git rejects or a shell interprets.
fn format_branch_name(name: &str) -> String {
    let words = name.split(|c: char| !(c.is_alphanumeric() || "_-./".contains(c)));
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let name = name.trim_end_matches(['.', '/']);
    let is_valid = name.split('/').all(|part| {
        part.starts_with(|c| c != '.') && !part.contains("..") && !part.contains(".lock")
    });
    format!("bug/{}", if is_valid { name.to_owned() } else { slugify(name) })
}
