//! `pre-edit`: checks whether a tool call's planned writes are allowed.
//!
//! This runs on every edit, so it skips `git status` and reads history only before denying a write.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use reprogate_policy::completion::BugState;
use reprogate_policy::confirmed_lines::is_partial_revert;
use reprogate_policy::edit_permission::{EditPermission, EditViolation, FileEdit};
use reprogate_policy::mixed::{self, SplitContent};
use reprogate_policy::{CONFIG, FileClass, MARKER_PATH};
use reprogate_repo::{ObjectId, resolve_path};
use tracing::debug;

use super::worktrees::register_worktree;
use crate::context::{AgentCaller, GateContext, find_context_without_status};
use crate::reason::{Reason, ReasonContext, Result};
use crate::turn::probe_log::ProbeLog;
use crate::turn::{BugReportState, read_snapshot_text};
use crate::workspace::{decode_text, is_large_file, read_version_text};

/// How a file is written. This determines the result if the new content cannot be predicted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WriteKind {
    /// A write by an edit tool.
    Tool,
    /// A shell command that may change any part of the file.
    Shell,
    /// A shell command that only appends to the file.
    Append,
    Remove,
}

/// Maps a file's current text to its text after the write, or to `None` if that is unpredictable.
type ContentPredictor<'a> = Box<dyn Fn(Option<&str>) -> Option<String> + 'a>;

pub struct PlannedWrite<'a> {
    /// The absolute path of the file.
    pub path: PathBuf,
    pub kind: WriteKind,
    pub predict_content: ContentPredictor<'a>,
}

/// Checks each of `writes` against the worktree that contains it, and returns the first denial.
pub fn check_writes(
    writes: &[PlannedWrite],
    cwd: &Path,
    caller: &AgentCaller,
) -> Result<Option<Reason>> {
    let check = |write: &PlannedWrite| match check_external_write(&write.path, cwd, caller)? {
        None => check_write(write, cwd, caller),
        denial => Ok(denial),
    };
    writes.iter().find_map(|write| check(write).transpose()).transpose()
}

/// Records the start of a shell command. If a probe is open, also snapshots the source.
pub fn record_command_start(cwd: &Path, caller: &AgentCaller) -> Result<()> {
    let Some(mut context) = find_context_without_status(cwd, caller)? else { return Ok(()) };
    register_worktree(&mut context, (cwd, caller), true)?;
    context.turn.record_command_start(&context.workspace.repo)?;
    let Some(bug_id) = context.get_probed_bug_id() else { return Ok(()) };
    ProbeLog::update(&context.workspace.repo, bug_id, |log| {
        log.record_command_start(&context.diff_against_base()?, bug_id)
    })
}

/// Denies a write if `path` is a protected file outside the worktree: the user's hook settings, or
/// a linked worktree's git directory.
fn check_external_write(path: &Path, cwd: &Path, caller: &AgentCaller) -> Result<Option<Reason>> {
    let may_be_protected = path.iter().any(|name| name == ".git")
        || caller.user_files.iter().any(|file| file.file_name() == path.file_name());
    let found = if may_be_protected { find_context_without_status(cwd, caller)? } else { None };
    Ok(found.filter(GateContext::is_gated).and_then(|GateContext { workspace, .. }| {
        let path = resolve_path(path);
        let is_protected = path.starts_with(resolve_path(workspace.repo.common_dir()))
            || caller.user_files.iter().any(|file| resolve_path(file) == path);
        is_protected.then(|| Reason::GateFile(path.to_string_lossy().into_owned()))
    }))
}

fn check_write(write: &PlannedWrite, cwd: &Path, caller: &AgentCaller) -> Result<Option<Reason>> {
    let path = match (write.kind, write.path.parent(), write.path.file_name()) {
        // Removing a symlink does not affect its target.
        (WriteKind::Remove, Some(parent), Some(name)) => resolve_path(parent).join(name),
        _ => resolve_path(&write.path),
    };
    let directory = path.parent().unwrap_or(&path);
    let Some(mut context) = find_context_without_status(directory, caller)? else {
        debug!(?path, "allowed: the path is in no repository");
        return Ok(None);
    };
    let workspace = Rc::clone(&context.workspace);
    let repo = &workspace.repo;
    let path = repo.to_relative_path(&path).unwrap_or_default();
    debug!(path, kind = ?write.kind, classification = ?workspace.classify_path(&path), "checking a write");
    if workspace.is_swapping && !repo.is_ignored(&path)? {
        return Ok(Some(Reason::FilesSwapped(path)));
    }
    if !context.is_gated() {
        return check_ungated_write(context, write, path);
    }
    workspace.check_config()?;
    register_worktree(&mut context, (cwd, caller), true)?;
    let checker = WriteChecker { context: &context, write };
    let Some((path, violation)) = checker.find_first_violation(&path)? else {
        let is_source =
            || matches!(workspace.classify_path(&path).class, FileClass::Source | FileClass::Mixed);
        if write.kind == WriteKind::Tool
            && let Some(bug_id) = context.get_probed_bug_id().filter(|_| is_source())
        {
            ProbeLog::update(repo, bug_id, |log| {
                log.record_edit(repo, bug_id, &path, &write.predict_content)
            })?;
        }
        let is_fix = matches!(context.get_bug_state(), BugState::Confirmed | BugState::Probing)
            && is_source();
        context.turn.record_write(repo, &path, is_fix.then(|| context.get_branch()))?;
        return Ok(None);
    };
    let mut context = context.without_committed_bug()?;
    context.remove_finished_bug()?;
    if !context.is_gated() {
        return Ok(None);
    }
    let is_first = context.pin_branch()?;
    Ok(Some(match violation {
        EditViolation::ProtectedFile => Reason::GateFile(path),
        EditViolation::FrozenLine(line) => Reason::TestFrozen { path, line },
        EditViolation::LockedSource => {
            let is_new = workspace.root().join(&path).symlink_metadata().is_err();
            let reason = Reason::SourceLocked { path, lock: context.get_source_lock() };
            let reason = if is_new { reason.with_context(ReasonContext::NewFile) } else { reason };
            if is_first { reason.with_context(ReasonContext::FirstDenialOfTurn) } else { reason }
        }
    }))
}

/// Denies the first write to source after a prompt that was detected as a bug report.
fn check_ungated_write(
    mut context: GateContext,
    write: &PlannedWrite,
    path: String,
) -> Result<Option<Reason>> {
    let checker = WriteChecker { context: &context, write };
    if context.turn.bug_report == BugReportState::Detected
        && matches!(checker.find_first_violation(&path)?, Some((_, EditViolation::LockedSource)))
    {
        context.turn.bug_report = BugReportState::EditDenied;
        context.turn.save(&context.workspace.repo)?;
        return Ok(Some(Reason::UnreproducedReport(path)));
    }
    // Record the write, because the gate may still be activated later in this turn.
    context.turn.record_write(&context.workspace.repo, &path, None).map(|()| None)
}

/// Checks one planned write against the gate's rules.
struct WriteChecker<'a> {
    context: &'a GateContext,
    write: &'a PlannedWrite<'a>,
}

impl WriteChecker<'_> {
    /// Returns the first violation and its path. Removing a directory checks each file in it.
    fn find_first_violation(&self, path: &str) -> Result<Option<(String, EditViolation)>> {
        let Self { context, write } = self;
        let workspace = &context.workspace;
        let mut paths = vec![path.to_owned()];
        if workspace.root().join(path).symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
            && workspace.classify_path(path).class != FileClass::Protected
        {
            if write.kind != WriteKind::Remove {
                return Ok(None);
            }
            let confirmed = context.local.iter().flat_map(|local| local.tests.files.keys());
            let protected_files = [&[MARKER_PATH, CONFIG], workspace.config.agent_files()].concat();
            let known_files = confirmed.map(String::as_str).chain(protected_files);
            let known_files = known_files.filter(|file| Path::new(file).starts_with(path));
            paths = workspace.repo.list_files_under(context.resolve_base()?, path)?;
            paths.extend(known_files.map(str::to_owned));
            paths.retain(|file| workspace.root().join(file).exists());
        }
        for path in paths {
            if let Some(violation) = self.find_file_violation(&path)? {
                return Ok(Some((path, violation)));
            }
        }
        Ok(None)
    }

    fn find_file_violation(&self, path: &str) -> Result<Option<EditViolation>> {
        let Self { context, write } = self;
        let workspace = &context.workspace;
        let (repo, permission) = (&workspace.repo, context.get_edit_permission());
        let class =
            workspace.classify_with_references(path, &context.collect_repro_references()).class;
        let is_guarded = match class {
            FileClass::Protected => return Ok(Some(EditViolation::ProtectedFile)),
            FileClass::Unrestricted => false,
            FileClass::Source => permission.is_source_locked(),
            FileClass::Test => permission.are_tests_frozen(),
            FileClass::Mixed => permission != EditPermission::Unrestricted,
        };
        if !is_guarded {
            return Ok(None);
        }
        // A large file is checked by its class only.
        let is_readable = !is_large_file(&workspace.root().join(path));
        let before = if is_readable { decode_text(repo.read_file(path)?) } else { None };
        let after = match write.kind {
            WriteKind::Remove => Some(None),
            _ => (write.predict_content)(before.as_deref()).map(Some),
        };
        // Adding the first doctest changes a source file's class to mixed.
        let gains_tests = || after.iter().flatten().any(|text| mixed::contains_tests(path, text));
        let class =
            if class == FileClass::Source && gains_tests() { FileClass::Mixed } else { class };
        if class == FileClass::Source
            && after.as_ref() != Some(&before)
            && self.is_known_to_match_base(path)?
        {
            return Ok(Some(EditViolation::LockedSource));
        }
        let violation = if let Some(after) = after.filter(|_| is_readable) {
            self.find_edit_violation(path, class, before.as_deref(), after.as_deref())?
        } else {
            // If a shell command may change only a mixed file's tests, leave it to `post-edit`.
            let changes_source = match (class, write.kind) {
                (FileClass::Source, _) | (FileClass::Mixed, WriteKind::Tool) => true,
                (FileClass::Mixed, WriteKind::Shell) => {
                    before.is_some()
                        && SplitContent::new(path, class, before.as_deref()).tests.is_empty()
                }
                _ => false,
            };
            (changes_source && permission.is_source_locked()).then_some(EditViolation::LockedSource)
        };
        let is_exempt = violation.is_some()
            && ((workspace.is_ignored_or_artifact(path)?
                && repo.find_entry(context.resolve_base()?, path)?.is_none())
                || repo.is_conflicted(path)?);
        Ok(violation.filter(|_| !is_exempt))
    }

    /// Returns the violation, if any, in changing `path` from `before` to `after`.
    fn find_edit_violation(
        &self,
        path: &str,
        class: FileClass,
        before: Option<&str>,
        after: Option<&str>,
    ) -> Result<Option<EditViolation>> {
        let (repo, permission) = (&self.context.workspace.repo, self.context.get_edit_permission());
        let split_content = |text| SplitContent::new(path, class, text);
        let edit = FileEdit { before: split_content(before), after: split_content(after) };
        if edit.is_trivially_allowed(permission) {
            return Ok(None);
        }
        let base_entry = repo.find_entry(self.context.resolve_base()?, path)?;
        // The file usually still matches base, which avoids reading and splitting the base blob.
        let matches_base = base_entry.map(|entry| entry.id) == before.map(ObjectId::hash_bytes);
        let base = if matches_base { None } else { read_version_text(repo, &base_entry.into())? };
        let local = self.context.local.as_ref();
        let confirmed = local.and_then(|local| local.tests.get_version(repo, path));
        let confirmed = confirmed.map(|version| read_version_text(repo, &version)).transpose()?;
        let base = if matches_base { edit.before.clone() } else { split_content(base.as_deref()) };
        let existing_base = base_entry.map(|_| &base);
        let may_be_revert = !matches_base && permission == EditPermission::TestsOnly;
        if let Some(texts) = before.zip(after).filter(|_| may_be_revert)
            && self.is_revert_of_agent_change(path, class, texts, &edit, existing_base)?
        {
            return Ok(None);
        }
        let confirmed = confirmed.as_ref().map(|text| split_content(text.as_deref()));
        let confirmed = confirmed.as_ref().unwrap_or(&base);
        let is_frozen = local.is_none_or(|local| local.is_frozen(path));
        let violation = edit.find_violation_ignoring_imports(path, permission, &base, confirmed);
        Ok(violation.filter(|found| is_frozen || !matches!(found, EditViolation::FrozenLine(_))))
    }

    /// Returns true if the turn's snapshot shows that `path` matches base. Avoids reading trees.
    fn is_known_to_match_base(&self, path: &str) -> Result<bool> {
        let GateContext { workspace, turn, .. } = self.context;
        let metadata = workspace.root().join(path).symlink_metadata();
        let times = metadata.and_then(|file| file.modified()).ok().zip(turn.started_at);
        if times.is_none_or(|(modified_at, started_at)| modified_at >= started_at) {
            return Ok(false);
        }
        let (base, snapshot) = (self.context.resolve_base()?, turn.load_snapshot(&workspace.repo)?);
        Ok(snapshot.is_some_and(|snapshot| snapshot.base == base && !snapshot.contains_path(path))
            && !workspace.is_ignored_or_artifact(path)?
            && !workspace.repo.is_conflicted(path)?)
    }

    /// Returns true if `edit` fully or partly reverts `path` to its content at the turn's start.
    fn is_revert_of_agent_change(
        &self,
        path: &str,
        class: FileClass,
        (before, after): (&str, &str),
        edit: &FileEdit,
        base: Option<&SplitContent>,
    ) -> Result<bool> {
        let repo = &self.context.workspace.repo;
        let Some(snapshot) = self.context.turn.load_snapshot(repo)? else { return Ok(false) };
        let start = snapshot.changes.get(path).and_then(|change| change.current);
        let is_start = |text| start.is_some_and(|start| start.id == ObjectId::hash_bytes(text));
        if is_start(before) || is_start(after) {
            return Ok(is_start(after));
        }
        let text = start.map(|start| read_snapshot_text(repo, start)).transpose()?.flatten();
        let start = text.as_deref().map(|text| SplitContent::new(path, class, Some(text)));
        let Some(start) = start.as_ref().or(base) else { return Ok(false) };
        Ok(is_partial_revert(&start.source, &edit.before.source, &edit.after.source))
    }
}
