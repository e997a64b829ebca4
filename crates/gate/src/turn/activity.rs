//! The log of the writes that the agent made in its turn, by edit tool or shell command.
//!
//! A snapshot shows that a file changed, but only this log attributes the change. The log is
//! append-only, since hooks run concurrently.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::SystemTime;

use fs_err::File;
use jiff::Timestamp;
use reprogate_repo::{Error, Repo, get_ctime};
use serde::{Deserialize, Serialize};

use super::Turn;
use crate::bug::event_log::{self, EventKind};
use crate::reason::Result;

const LOG_SUFFIX: &str = "activity.jsonl";
/// The suffix of an empty file whose timestamp uses the same clock as files that commands write.
const COMMAND_STAMP_SUFFIX: &str = "command";

#[derive(Serialize, Deserialize)]
#[serde(tag = "act", rename_all = "kebab-case")]
enum ActivityLogEntry {
    #[serde(rename = "wrote")]
    Write {
        root: String,
        path: String,
        /// The bug's branch and the time of the write, if `path` is gated source.
        #[serde(rename = "fix_for")]
        gated_write: Option<(String, Timestamp)>,
    },
    #[serde(rename = "stopped")]
    Stop,
}

impl Turn {
    fn get_state_path(&self, repo: &Repo, suffix: &str) -> PathBuf {
        repo.get_shared_store().get_path(&self.format_state_path(suffix))
    }

    fn append_activity(&self, repo: &Repo, activity: &ActivityLogEntry) -> Result<()> {
        let (store, path) = (repo.get_shared_store(), self.format_state_path(LOG_SUFFIX));
        Ok(self.started_at.map_or(Ok(()), |_| store.append_line(&path, activity))?)
    }

    fn read_activities(&self, repo: &Repo) -> Result<Vec<ActivityLogEntry>> {
        Ok(repo.get_shared_store().read_lines(&self.format_state_path(LOG_SUFFIX))?)
    }

    pub(super) fn clear_activity_log(&self, repo: &Repo) -> Result<()> {
        Ok(repo.get_shared_store().remove(&self.format_state_path(LOG_SUFFIX))?)
    }

    /// Logs a write to `path`. `bug_branch` is set if `path` is gated source.
    pub fn record_write(&self, repo: &Repo, path: &str, bug_branch: Option<&str>) -> Result<()> {
        let gated_write = bug_branch.map(|branch| (branch.to_owned(), Timestamp::now()));
        let (root, path) = (self.root.clone(), path.to_owned());
        self.append_activity(repo, &ActivityLogEntry::Write { root, path, gated_write })
    }

    pub fn record_stop(&self, repo: &Repo) -> Result<()> {
        let has_log = self.get_state_path(repo, LOG_SUFFIX).exists();
        if has_log { self.append_activity(repo, &ActivityLogEntry::Stop) } else { Ok(()) }
    }

    pub fn record_command_start(&self, repo: &Repo) -> Result<()> {
        let path = self.get_state_path(repo, COMMAND_STAMP_SUFFIX);
        Ok(self.started_at.map_or(Ok(()), |_| File::create(path).map(drop)).map_err(Error::File)?)
    }

    /// Returns the start time of the agent's last command that may write files, in any turn.
    pub fn get_last_command_time(&self, repo: &Repo) -> Option<SystemTime> {
        Some(get_ctime(&self.get_state_path(repo, COMMAND_STAMP_SUFFIX).metadata().ok()?))
    }

    /// Returns true if `path` (or its parent, if deleted) changed since the last command started.
    pub fn has_changed_since_last_command(&self, repo: &Repo, path: &str) -> bool {
        let path = repo.root().join(path);
        let nearest = path.ancestors().find_map(|path| path.symlink_metadata().ok());
        let times = nearest.as_ref().map(get_ctime).zip(self.get_last_command_time(repo));
        times.is_some_and(|(changed_at, started_at)| changed_at >= started_at)
    }

    /// Returns the paths in this worktree that the log attributes to the agent.
    pub fn list_written_files(&self, repo: &Repo) -> Result<BTreeSet<String>> {
        let get_local_path = |activity| match activity {
            ActivityLogEntry::Write { root, path, .. } if root == self.root => Some(path),
            _ => None,
        };
        Ok(self.read_activities(repo)?.into_iter().filter_map(get_local_path).collect())
    }

    /// Returns the bug branches not in `checked` whose source the agent changed since its last
    /// stop, with no later proof or resolution.
    pub fn list_unproven_branches(&self, repo: &Repo, checked: &[String]) -> Result<Vec<String>> {
        use EventKind::{External, Handoff, NoRepro, Probed, Proven, Waived};
        let mut changed = BTreeMap::new();
        for activity in self.read_activities(repo)? {
            match activity {
                ActivityLogEntry::Write { gated_write, .. } => changed.extend(gated_write),
                ActivityLogEntry::Stop => changed.clear(),
            }
        }
        // Unless `checked` is empty, assume that a missing branch was renamed to one in `checked`.
        changed.retain(|branch, _| {
            checked.is_empty() || (!checked.contains(branch) && repo.has_branch(branch))
        });
        let events = if changed.is_empty() { Vec::new() } else { event_log::read_events(repo)? };
        for event in events {
            if matches!(event.kind, Proven | NoRepro | External | Handoff | Waived | Probed)
                && changed.get(&event.branch).is_some_and(|time| *time <= event.time)
            {
                changed.remove(&event.branch);
            }
        }
        Ok(changed.into_keys().collect())
    }
}
