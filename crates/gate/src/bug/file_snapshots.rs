//! Snapshots of changed files, taken at `confirm` or at the start of a probe.

use std::collections::BTreeMap;
use std::path::PathBuf;

use reprogate_policy::slugify;
use reprogate_repo::{FileEntry, FileMode, FileVersion, ObjectId, Overlay, Repo, save_file_copy};
use serde::{Deserialize, Serialize};

use crate::reason::Result;
use crate::workspace::WorktreeDiff;

/// Saved versions of files that differed from base. A path not in `files` is read from base.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileSnapshots {
    directory: String,
    /// The saved entry of each path, or `None` for a deleted file.
    pub files: BTreeMap<String, Option<FileEntry>>,
}

pub(crate) fn get_snapshot_directory(bug_id: &str) -> String {
    format!("saved/{}", slugify(bug_id))
}

/// Returns the path of the bug's snapshot of blob `id`. The file may not exist.
pub(crate) fn get_snapshot_path(repo: &Repo, bug_id: &str, id: ObjectId) -> PathBuf {
    repo.get_store().get_path(&format!("{}/{id}", get_snapshot_directory(bug_id)))
}

/// Saves a snapshot of the worktree file at `path`, whose content is `entry`.
pub(crate) fn save_file_snapshot(
    repo: &Repo,
    bug_id: &str,
    path: &str,
    entry: FileEntry,
) -> Result<()> {
    let snapshot_path = get_snapshot_path(repo, bug_id, entry.id);
    let is_file = repo.root().join(path).symlink_metadata().is_ok_and(|file| !file.is_dir());
    if is_file && !snapshot_path.exists() {
        save_file_copy(repo, path, &snapshot_path)?;
    }
    Ok(())
}

impl FileSnapshots {
    pub fn capture_files<'a>(
        tree: &WorktreeDiff,
        bug_id: &str,
        paths: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self> {
        let mut files = BTreeMap::new();
        for path in paths {
            let current_entry = tree.changes[path].current;
            if let Some(entry) = current_entry {
                save_file_snapshot(&tree.repo, bug_id, path, entry)?;
            }
            files.insert(path.to_owned(), current_entry);
        }
        Ok(Self { directory: get_snapshot_directory(bug_id), files })
    }

    pub fn delete_all(repo: &Repo, bug_id: &str) {
        // Ignore errors: snapshots that are not deleted only use disk space.
        let _ = std::fs::remove_dir_all(repo.get_store().get_path(&get_snapshot_directory(bug_id)));
    }

    /// Returns the saved version of `path`, or `None` if it has no snapshot.
    pub fn get_version(&self, repo: &Repo, path: &str) -> Option<FileVersion> {
        let Some(entry) = self.files.get(path)? else { return Some(FileVersion::Absent) };
        let snapshot_path = repo.get_store().get_path(&format!("{}/{}", self.directory, entry.id));
        snapshot_path.exists().then_some(FileVersion::Copy(snapshot_path, entry.mode))
    }

    /// Returns the overlay that turns `tree` into base with these snapshots applied.
    pub fn build_overlay(&self, tree: &WorktreeDiff) -> Result<Overlay> {
        let mut overlay = tree.build_commit_overlay(tree.base)?;
        for (path, saved_entry) in &self.files {
            let is_submodule = saved_entry.is_some_and(|entry| entry.mode == FileMode::Submodule);
            if is_submodule || tree.is_changed_to(path, *saved_entry) {
                overlay.remove(path);
            } else if let Some(version) = self.get_version(&tree.repo, path) {
                overlay.insert(path.clone(), version);
            }
        }
        Ok(overlay)
    }
}
