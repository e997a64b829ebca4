//! A turn: one prompt, the agent's work on it, and a snapshot of the worktree at its start.

mod activity;
pub(crate) mod attribution;
pub(crate) mod probe_log;
mod snapshot;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use reprogate_repo::{FileEntry, ObjectId, Repo, get_ctime};
use serde::{Deserialize, Serialize};
use snapshot::DIRECTORY;
pub(crate) use snapshot::{TurnSnapshot, read_snapshot_text};

use crate::reason::Result;
use crate::workspace::WorktreeDiff;

const LAST_CONFIRM_FILE: &str = "last-confirm.json";
const RETENTION_PERIOD: Duration = Duration::from_hours(7 * 24);
const MAX_FILE_COUNT: usize = 5000;

/// Identifies the agent session that invoked a hook or command, where known.
#[derive(Debug, Clone, Default)]
pub struct AgentCaller {
    pub session: Option<String>,
    pub prompt: Option<String>,
    pub subagent: Option<String>,
    /// The project-level agent settings files, which are protected.
    pub agent_files: &'static [&'static str],
    /// The user-level agent settings files, which are outside any project.
    pub user_files: Vec<PathBuf>,
}

/// The turn state that hooks use. It is shared by all worktrees, since the agent can switch.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Turn {
    #[serde(skip)]
    session: String,
    /// The root of the worktree that this turn was loaded for.
    #[serde(skip)]
    root: String,
    #[serde(skip)]
    subagent: Option<String>,
    /// True if the stored turn was started by the caller's prompt.
    #[serde(skip)]
    pub matches_caller_prompt: bool,
    pub prompt: Option<String>,
    /// The start time, or `None` if no hook observed the start.
    #[serde(rename = "began")]
    pub started_at: Option<SystemTime>,
    /// The bug branch that was checked out at the start of the turn.
    #[serde(rename = "began_on")]
    pub start_branch: Option<String>,
    /// The roots of the gated worktrees used in this turn. The `stop` hook checks each one.
    #[serde(default)]
    pub worktrees: BTreeSet<String>,
    /// For each worktree root, the branch that stays gated in this turn after a branch switch.
    #[serde(default, rename = "holds")]
    pins: BTreeMap<String, BranchPin>,
    #[serde(default)]
    pub bug_report: BugReportState,
    #[serde(rename = "blocks")]
    pub block_count: u32,
    /// True if the last stop was blocked in a client that resubmits the reason as a prompt.
    #[serde(default, rename = "is_stop_held")]
    pub is_stop_blocked: bool,
    /// True if the agent stopped to wait for background work, so the next prompt resumes the turn.
    #[serde(rename = "paused")]
    pub is_paused: bool,
    /// The file versions that `post-edit` has already reported, by path.
    #[serde(rename = "named")]
    pub reported_files: BTreeMap<String, Option<FileEntry>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct BranchPin {
    pub branch: String,
    /// The base commit at the time of the denial that created this pin.
    pub base: Option<ObjectId>,
    subagent: Option<String>,
    time: SystemTime,
}

/// The state of a bug report detected in a prompt while the gate was off. The text is not stored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum BugReportState {
    #[default]
    None,
    #[serde(rename = "Spotted")]
    Detected,
    /// A source edit was denied because of the report, which happens only once.
    #[serde(rename = "Refused")]
    EditDenied,
}

/// The result of the last `confirm`. If it was rejected, `stop` requires a repro or `close`.
#[derive(Serialize, Deserialize)]
struct LastConfirmResult {
    branch: String,
    time: SystemTime,
    #[serde(rename = "refused")]
    is_rejected: bool,
}

pub(crate) fn record_confirm(repo: &Repo, branch: &str, has_succeeded: bool) -> Result<()> {
    let (branch, time) = (branch.into(), SystemTime::now());
    let last = LastConfirmResult { branch, time, is_rejected: !has_succeeded };
    Ok(repo.get_store().write(LAST_CONFIRM_FILE, &last)?)
}

impl Turn {
    pub fn load(repo: &Repo, caller: &AgentCaller) -> Result<Self> {
        let (session, prompt) = (caller.session.as_deref().unwrap_or("typed"), &caller.prompt);
        let session: String =
            session.chars().filter(char::is_ascii_alphanumeric).take(64).collect();
        let stored = repo.get_shared_store().read(&format!("{DIRECTORY}/{session}.json"))?;
        let mut turn: Self = stored.unwrap_or_default();
        let matches_caller_prompt = prompt.is_some() && turn.prompt == *prompt;
        if prompt.is_some() && turn.prompt.is_some() && !matches_caller_prompt && !turn.is_paused {
            // Another prompt has started a new turn.
            turn = Self { worktrees: turn.worktrees, ..Self::default() };
        }
        let root = repo.root().to_string_lossy().into_owned();
        let (subagent, prompt) = (caller.subagent.clone(), prompt.clone().or(turn.prompt));
        Ok(Self { session, root, subagent, matches_caller_prompt, prompt, ..turn })
    }

    pub fn save(&self, repo: &Repo) -> Result<()> {
        Ok(repo.get_shared_store().write(&self.format_state_path("json"), self)?)
    }

    /// Starts the next turn in the same session, and prunes expired turn files.
    pub fn start_next(self, repo: &Repo) -> Result<Self> {
        repo.get_shared_store().prune_files(DIRECTORY, RETENTION_PERIOD, MAX_FILE_COUNT);
        self.clear_activity_log(repo)?;
        let Self { session, root, prompt, .. } = self;
        Ok(Self { session, root, prompt, started_at: Some(SystemTime::now()), ..Self::default() })
    }

    /// Returns a copy of this turn for the worktree of `repo`.
    pub fn for_worktree(&self, repo: &Repo) -> Self {
        Self { root: repo.root().to_string_lossy().into_owned(), ..self.clone() }
    }

    pub fn has_entered_worktree(&self) -> bool {
        self.worktrees.contains(&self.root)
    }

    /// Records that the turn uses this gated worktree, and clears any pending bug report.
    pub fn enter_worktree(&mut self) {
        self.worktrees.insert(self.root.clone());
        self.bug_report = BugReportState::None;
    }

    /// Finds this worktree's pin, or else this subagent's pin from before the worktree existed.
    fn find_pin_entry(&self) -> Option<(&String, &BranchPin)> {
        let is_older = |pin: &BranchPin| {
            let git_file = Path::new(&self.root).join(".git").metadata();
            git_file.is_ok_and(|metadata| metadata.is_file() && get_ctime(&metadata) >= pin.time)
        };
        let mut own_pins = self.pins.iter().filter(|(_, pin)| pin.subagent == self.subagent);
        self.pins.get_key_value(&self.root).or_else(|| own_pins.find(|(_, pin)| is_older(pin)))
    }

    pub fn get_pin(&self) -> Option<&BranchPin> {
        self.find_pin_entry().map(|(_, pin)| pin)
    }

    pub fn set_pin(&mut self, branch: String, base: Option<ObjectId>) {
        let (subagent, time) = (self.subagent.clone(), SystemTime::now());
        self.pins.insert(self.root.clone(), BranchPin { branch, base, subagent, time });
    }

    /// Removes the pin that applies to this worktree. Returns true if there was one.
    pub fn remove_pin(&mut self) -> bool {
        let root = self.find_pin_entry().map(|(root, _)| root.clone());
        root.is_some_and(|root| self.pins.remove(&root).is_some())
    }

    /// Returns whether the last `confirm` on `branch` succeeded, or `None` if not in this turn.
    pub fn load_last_confirm_result(&self, repo: &Repo, branch: &str) -> Result<Option<bool>> {
        let is_in_turn = |last: &LastConfirmResult| {
            last.branch == branch
                && self.started_at.map_or(!last.is_rejected, |started_at| last.time > started_at)
        };
        let last = repo.get_store().read(LAST_CONFIRM_FILE)?;
        Ok(last.filter(is_in_turn).map(|last| !last.is_rejected))
    }

    /// Removes the branch pin and saves the turn, so that the agent can switch branches.
    pub fn clear_pin(&mut self, repo: &Repo) -> Result<()> {
        if self.remove_pin() { self.save(repo) } else { Ok(()) }
    }

    /// Loads the snapshot taken at the start of this turn, if a hook took one.
    pub fn load_snapshot(&self, repo: &Repo) -> Result<Option<TurnSnapshot>> {
        let snapshot = repo.get_store().read(&self.format_state_path("snapshot.json"))?;
        Ok(snapshot.filter(|snapshot: &TurnSnapshot| snapshot.started_at == self.started_at))
    }

    pub fn save_snapshot(&self, repo: &Repo, snapshot: &TurnSnapshot) -> Result<()> {
        Ok(repo.get_store().write(&self.format_state_path("snapshot.json"), snapshot)?)
    }

    /// Returns the pre-existing untracked files for a bug that starts now, in this turn.
    pub fn list_preexisting_files(&self, tree: &WorktreeDiff) -> Result<BTreeSet<String>> {
        let has_untracked = tree.changes.values().any(|change| change.untracked);
        let snapshot = if has_untracked { self.load_snapshot(&tree.repo)? } else { None };
        tree.find_preexisting_files(|path| snapshot.iter().any(|start| !start.contains_path(path)))
    }

    fn format_state_path(&self, suffix: &str) -> String {
        format!("{DIRECTORY}/{}.{suffix}", self.session)
    }
}
