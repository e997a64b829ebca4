//! The worktree state at the start of a turn, which separates the agent's changes from the user's.

use std::collections::BTreeMap;
use std::time::SystemTime;

use reprogate_policy::{FileClass, LOCKED_STASH_MESSAGE, mixed};
use reprogate_repo::{FileChanges, FileEntry, FileVersion, ObjectId, Repo};
use serde::{Deserialize, Serialize};

use crate::reason::Result;
use crate::workspace::{WorktreeDiff, is_large_file, read_version_text};

pub(super) const DIRECTORY: &str = "turns";
const PRE_SWAP_SNAPSHOT_FILE: &str = "turns/before-swap.json";

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct TurnSnapshot {
    #[serde(rename = "began")]
    pub started_at: Option<SystemTime>,
    pub branch: Option<String>,
    pub head: Option<ObjectId>,
    /// The size of HEAD's reflog in bytes.
    #[serde(default)]
    pub head_log_end: u64,
    pub base: ObjectId,
    pub changes: FileChanges,
    /// The commits that hold stashed files.
    pub stashes: Vec<ObjectId>,
    /// For each agent settings file, a hash of the settings that can disable the gate.
    pub settings: BTreeMap<String, ObjectId>,
}

fn format_copy_path(id: ObjectId) -> String {
    format!("{DIRECTORY}/{id}")
}

/// Returns the text of the snapshot's `entry`, if it was copied or git has its blob.
pub(crate) fn read_snapshot_text(repo: &Repo, entry: FileEntry) -> Result<Option<String>> {
    let copy_path = repo.get_shared_store().get_path(&format_copy_path(entry.id));
    match read_version_text(repo, &FileVersion::Copy(copy_path, entry.mode))? {
        None if repo.has_blob(entry.id) => read_version_text(repo, &FileVersion::Committed(entry)),
        copy => Ok(copy),
    }
}

impl TurnSnapshot {
    /// Snapshots `tree`. Copies possibly mixed files, to separate source and test changes later.
    pub fn capture(tree: &WorktreeDiff) -> Result<Self> {
        let (repo, store) = (&tree.repo, tree.repo.get_shared_store());
        for (path, change) in &tree.changes {
            let Some(entry) = change.current else { continue };
            let copy_path = format_copy_path(entry.id);
            if (mixed::is_mixed(path) || mixed::can_embed_tests(path))
                && !is_large_file(&repo.root().join(path))
                && !store.get_path(&copy_path).exists()
                && !repo.has_blob(entry.id)
            {
                store.write_bytes(&copy_path, &repo.read_file(path)?.unwrap_or_default())?;
            }
        }
        Ok(Self {
            started_at: None,
            branch: repo.get_current_branch()?,
            head: repo.get_head()?,
            head_log_end: repo.get_head_reflog_size(),
            base: tree.base,
            changes: tree.changes.clone(),
            stashes: repo.list_stash_commits(LOCKED_STASH_MESSAGE),
            settings: BTreeMap::new(),
        })
    }

    /// Saves a snapshot for any turn that starts during the swap and must not see swapped files.
    pub fn save_before_swap(tree: &WorktreeDiff) -> Result<()> {
        Ok(tree.repo.get_store().write(PRE_SWAP_SNAPSHOT_FILE, &Self::capture(tree)?)?)
    }

    pub fn load_pre_swap(repo: &Repo) -> Result<Option<Self>> {
        Ok(repo.get_store().read(PRE_SWAP_SNAPSHOT_FILE)?)
    }

    pub fn contains_path(&self, path: &str) -> bool {
        self.changes.contains_key(path)
    }

    /// Adds the current state of each path that matches `is_user_change` to the snapshot.
    pub fn accept_changes(&mut self, tree: &WorktreeDiff, is_user_change: impl Fn(&str) -> bool) {
        let user_changes = tree.changes.iter().filter(|(path, _)| is_user_change(path));
        self.changes.extend(user_changes.map(|(path, change)| (path.clone(), *change)));
    }

    /// Returns true if `tree` has the same base and a test or source file changed or was reverted.
    pub fn differs_from(&self, tree: &WorktreeDiff) -> bool {
        let get_entry = |files: &FileChanges, path| files.get(path).map(|change| change.current);
        let mut paths = self.changes.keys().chain(tree.changes.keys());
        let is_changed = |path| get_entry(&self.changes, path) != get_entry(&tree.changes, path);
        let is_code = |class| !matches!(class, FileClass::Unrestricted | FileClass::Protected);
        self.base == tree.base
            && paths.any(|path| is_changed(path) && is_code(tree.get_class(path)))
    }
}
