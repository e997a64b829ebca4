//! The gate context of a worktree: its activation, the open bug and the agent's turn.
//!
//! Every command and hook resolves the context once. Resolving writes nothing: a finished bug is
//! ignored until a command or hook calls `remove_finished_bug`.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use reprogate_policy::Config;
use reprogate_policy::completion::BugState;
use reprogate_policy::edit_permission::EditPermission;
use reprogate_repo::swap::WorktreeLock;
use reprogate_repo::{ObjectId, Repo, resolve_path};
use reprogate_secrets::{LiteralSearch, mask_ranges};
use tracing::debug;

use crate::bug::event_log::{Event, EventKind};
use crate::bug::{Bug, LocalBugState, has_resumable_record};
use crate::exec::{clear_artifact_list, lock_tree};
use crate::proof::{self, ProofInput, Verdict};
use crate::reason::{LockCause, Reason, Result, SourceLock};
pub use crate::turn::AgentCaller;
use crate::turn::Turn;
use crate::workspace::activation::{
    ActivationInput, ActivationReason, BaseRule, BranchState, EndCondition, GateActivation,
};
use crate::workspace::{
    Redactor, ReproReferences, Secrets, Workspace, WorktreeDiff, base, require_head,
};

/// A worktree, the activation of its gate, its open bug and the current turn.
pub struct GateContext {
    pub workspace: Rc<Workspace>,
    pub(crate) activation: GateActivation,
    pub(crate) local: Option<LocalBugState>,
    pub(crate) turn: Turn,
    /// A finished bug whose state has not been removed yet.
    finished_bug: Option<LocalBugState>,
    base: OnceCell<ObjectId>,
}

/// Returns the context of the worktree containing `path`. A gated superproject takes precedence.
pub fn find_context(path: &Path, caller: &AgentCaller) -> Result<Option<GateContext>> {
    find_context_without_status(path, caller)?.map(GateContext::without_committed_bug).transpose()
}

/// Calls [`find_context`], but fails if there is no repository or the configuration is invalid.
pub fn open_context(dir: &Path, caller: &AgentCaller) -> Result<GateContext> {
    let context = find_context(dir, caller)?.ok_or(Reason::NoRepository)?;
    context.workspace.check_config().map(|()| context)
}

/// Like [`find_context`], but skips `git status`, so it may return a bug that a commit finished.
pub(crate) fn find_context_without_status(
    path: &Path,
    caller: &AgentCaller,
) -> Result<Option<GateContext>> {
    let path = resolve_path(path);
    let Some(repo) = Repo::discover(&path) else { return Ok(None) };
    let resolve = |repo| -> Result<_> {
        let workspace = Workspace::open(repo, &path, caller.agent_files)?;
        let turn = Turn::load(&workspace.repo, caller)?;
        GateContext::resolve(&Rc::new(workspace), turn)
    };
    for superproject in std::iter::successors(repo.find_superproject(), Repo::find_superproject) {
        let found = resolve(superproject)?;
        if found.is_gated() {
            return Ok(Some(found));
        }
    }
    resolve(repo).map(Some)
}

/// Returns true if `path` may be in a gated worktree, in which case a hook error must block.
pub fn is_on_bug_branch(path: &Path, caller: &AgentCaller) -> bool {
    if let Ok(found) = find_context_without_status(path, caller) {
        return found.is_some_and(|context| context.is_gated());
    }
    // Treat an unreadable branch as a bug branch.
    let is_bug_branch = |name: String| Config::default().is_bug_branch(&name);
    Repo::discover(&resolve_path(path)).is_some_and(|repo| {
        repo.get_current_branch().map_or(true, |name| name.is_some_and(is_bug_branch))
    })
}

impl GateContext {
    pub(crate) fn resolve(workspace: &Rc<Workspace>, turn: Turn) -> Result<Self> {
        let repo = &workspace.repo;
        let current_bug = LocalBugState::load(repo, workspace.get_branch_name())?;
        let pin = turn.get_pin().filter(|pin| Some(&pin.branch) != workspace.branch.as_ref());
        let pinned_bug = pin.map_or(Ok(None), |pin| LocalBugState::load(repo, &pin.branch))?;
        let context = Self::new(workspace, turn, current_bug, pinned_bug);
        let GateActivation { branch, base, end_condition, .. } = &context.activation;
        let can_be_merged =
            *end_condition == EndCondition::Merged || !matches!(base, BaseRule::Pinned(_));
        let is_merged = match context.get_bug().filter(|bug| can_be_merged && bug.has_record()) {
            Some(bug) => base::exists_at_fork_point(workspace, branch, &bug.get_record_path())?,
            None => false,
        };
        let context = if is_merged { context.without_open_bug() } else { context };
        let GateActivation { branch, reason, .. } = &context.activation;
        debug!(root = ?repo.root(), branch, gated_by = ?reason, state = ?context.get_bug_state(), is_merged, "resolved the gate");
        Ok(context)
    }

    fn new(
        workspace: &Rc<Workspace>,
        turn: Turn,
        current_bug: Option<LocalBugState>,
        pinned_bug: Option<LocalBugState>,
    ) -> Self {
        let get_state = |name, local: &Option<LocalBugState>| BranchState {
            name,
            has_open_bug: local.is_some(),
            pinned_base: local.as_ref().and_then(|local| local.pinned_base),
        };
        let pin = turn.get_pin();
        let input = ActivationInput {
            checked_out: get_state(workspace.get_branch_name(), &current_bug),
            start_branch: turn.start_branch.as_deref(),
            denied_branch: pin.map(|pin| (get_state(&*pin.branch, &pinned_bug), pin.base)),
        };
        let activation = GateActivation::new(input, &workspace.config);
        let has_switched = activation.reason == Some(ActivationReason::SwitchedAfterDenial);
        let local = if has_switched { pinned_bug } else { current_bug };
        let workspace = Rc::clone(workspace);
        Self { workspace, activation, local, turn, finished_bug: None, base: OnceCell::new() }
    }

    pub(crate) fn without_open_bug(mut self) -> Self {
        self.turn.remove_pin();
        Self { finished_bug: self.local, ..Self::new(&self.workspace, self.turn, None, None) }
    }

    pub(crate) fn without_committed_bug(self) -> Result<Self> {
        let workspace = &self.workspace;
        let may_end =
            self.activation.end_condition == EndCondition::Committed && !workspace.is_swapping;
        let Some(bug) = self.get_bug().filter(|bug| may_end && bug.has_record()) else {
            return Ok(self);
        };
        let head = require_head(&workspace.repo)?;
        let is_finished = workspace.repo.find_entry(head, &bug.get_record_path())?.is_some()
            && match self.get_bug_state() {
                BugState::Confirmed => {
                    let tree = self.diff_against_base()?;
                    self.is_proven(&tree)? || self.is_proven(&tree.diff_at_commit(head)?)?
                }
                _ => !bug.needs_fix(),
            };
        Ok(if is_finished { self.without_open_bug() } else { self })
    }

    /// Removes the finished bug's marker entry and local state. Its record is kept.
    pub fn remove_finished_bug(&mut self) -> Result<()> {
        let repo = &self.workspace.repo;
        let Some(finished_bug) = self.finished_bug.take() else { return Ok(()) };
        finished_bug.remove(repo)?;
        clear_artifact_list(repo)?;
        self.turn.save(repo)
    }

    /// Locks the worktree for a command that modifies the bug. Fails with `Busy` if the stored bug
    /// has changed since this context was resolved, because saving would overwrite that change.
    pub(crate) fn lock_worktree(&self) -> Result<WorktreeLock<'_>> {
        let lock = lock_tree(&self.workspace.repo)?;
        let stored = LocalBugState::load(&self.workspace.repo, &self.activation.branch)?;
        let hash = |local: &LocalBugState| ObjectId::hash_json(local);
        let loaded = self.local.as_ref().or(self.finished_bug.as_ref());
        let is_unchanged = stored.as_ref().map(hash) == loaded.map(hash);
        if is_unchanged { Ok(lock) } else { Err(Reason::Busy.into()) }
    }

    pub fn is_gated(&self) -> bool {
        self.activation.is_active()
    }

    /// Returns the branch that the bug is stored under.
    pub fn get_branch(&self) -> &str {
        &self.activation.branch
    }

    /// Returns the roots of the other gated worktrees that the turn has accessed.
    pub fn list_other_worktrees(&self) -> Vec<PathBuf> {
        let roots = self.turn.worktrees.iter().filter(|_| self.turn.started_at.is_some());
        roots.map(PathBuf::from).filter(|root| root != self.workspace.root()).collect()
    }

    pub(crate) fn get_bug(&self) -> Option<&Bug> {
        self.local.as_ref().map(|local| &local.bug)
    }

    pub(crate) fn get_bug_state(&self) -> BugState {
        self.local.as_ref().map_or(BugState::Locked, LocalBugState::get_state)
    }

    pub(crate) fn get_edit_permission(&self) -> EditPermission {
        self.local.as_ref().map_or(EditPermission::TestsOnly, LocalBugState::get_edit_permission)
    }

    /// Returns the ID of the bug whose probe is open, or `None` while a swap is in progress.
    pub(crate) fn get_probed_bug_id(&self) -> Option<&str> {
        let is_probing = self.get_bug_state() == BugState::Probing && !self.workspace.is_swapping;
        self.get_bug().filter(|_| is_probing).map(|bug| bug.id.as_str())
    }

    pub(crate) fn get_secrets(&self) -> Secrets {
        self.local.as_ref().map(|local| local.secrets.clone()).unwrap_or_default()
    }

    /// Redacts secrets from `text`, which is about to be committed or published.
    pub(crate) fn redact_text(&self, text: &str) -> String {
        let redactor = Redactor::new(self.workspace.root(), &self.get_secrets());
        let mut text = redactor.redact_text(text);
        let search = LiteralSearch::new([&*text], |_| false);
        match (!search.is_complete()).then(|| self.diff_against_base()) {
            Some(Ok(tree)) => redactor.redact_published_texts(&tree, [&mut text]),
            _ => text = mask_ranges(&text, search.find_missing_ranges(&text)),
        }
        text
    }

    pub(crate) fn create_event(&self, kind: EventKind, text: impl Into<String>) -> Event {
        Event::new(kind, &self.activation.branch, self.get_bug(), text)
    }

    pub(crate) fn resolve_base(&self) -> Result<ObjectId> {
        if let Some(base) = self.base.get() {
            return Ok(*base);
        }
        let base = base::resolve_base(&self.workspace, self.get_branch(), &self.activation.base)?;
        Ok(*self.base.get_or_init(|| base))
    }

    /// Returns the worktree's diff against base. This runs `git status`.
    pub(crate) fn diff_against_base(&self) -> Result<WorktreeDiff> {
        self.diff_against(|| self.resolve_base())
    }

    pub(crate) fn diff_against(
        &self,
        get_base: impl FnOnce() -> Result<ObjectId>,
    ) -> Result<WorktreeDiff> {
        let Workspace { repo, config, .. } = &*self.workspace;
        let mut tree = WorktreeDiff::diff_against_base(repo, config, get_base)?;
        tree.preexisting_files = match &self.local {
            Some(local) => local.preexisting_files.clone(),
            None => self.turn.list_preexisting_files(&tree)?,
        };
        Ok(tree.with_references(self.collect_repro_references()))
    }

    pub(crate) fn collect_repro_references(&self) -> ReproReferences {
        self.local.iter().flat_map(|local| &local.bug.repros).collect()
    }

    /// Returns true if a passing proof of the open bug is cached for exactly this `tree`.
    pub(crate) fn is_proven(&self, tree: &WorktreeDiff) -> Result<bool> {
        let Some(local) = self.local.as_ref().filter(|local| local.bug.needs_fix()) else {
            return Ok(false);
        };
        let input = ProofInput::from_local_bug(&self.workspace, tree, local)?;
        Ok(proof::get_known_proof(&input)?.verdict == Verdict::Proven)
    }

    /// Returns the open bug's state, or new state for this branch.
    pub(crate) fn get_or_create_bug(&self, tree: &WorktreeDiff) -> Result<LocalBugState> {
        if let Some(local) = &self.local {
            return Ok(local.clone());
        }
        let branch = &self.activation.branch;
        let has_fork = self.is_gated() && base::find_fork_point(&self.workspace, branch)?.is_some();
        let pinned_base = (!has_fork).then_some(tree.base);
        Ok(LocalBugState::new(Bug::new(branch), pinned_base, tree.preexisting_files.clone()))
    }

    /// Returns the branch and cause of the source lock. Assumes that source is locked.
    pub(crate) fn get_source_lock(&self) -> SourceLock {
        let branch = self.activation.branch.clone();
        let is_cloned =
            || has_resumable_record(&self.workspace.repo, &branch, || self.resolve_base());
        let cause = match self.get_bug().and_then(Bug::get_resolution_kind) {
            Some(kind) => LockCause::Closed(kind),
            None if self.local.is_none() && is_cloned() => LockCause::NotConfirmedHere,
            None if self.activation.reason == Some(ActivationReason::SwitchedAfterDenial) => {
                LockCause::LeftBranch
            }
            None => LockCause::NoRepro,
        };
        SourceLock { branch, cause }
    }

    /// Keeps the turn gated on this branch, even after a checkout. Returns false if already pinned.
    pub(crate) fn pin_branch(&mut self) -> Result<bool> {
        let is_first = self.turn.get_pin().is_none();
        // A hook payload with no prompt or start time has no turn, so a pin would never be cleared.
        if is_first && (self.turn.prompt.is_some() || self.turn.started_at.is_some()) {
            let (branch, base) = (self.activation.branch.clone(), self.resolve_base().ok());
            self.turn.set_pin(branch, base);
            self.turn.save(&self.workspace.repo)?;
        }
        Ok(is_first)
    }
}
