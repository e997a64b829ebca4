//! Backups of file versions that a swap could not leave in the worktree.
//!
//! Versions are never merged: a write may be incomplete, or a test may have regenerated the file
//! from base's source. One version stays in the worktree, and the other is stored here until the
//! user moves or deletes it. Backups are listed by scanning the directory, so none is missed. All
//! worktrees share the directory, so removing one loses no backup.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::files::{self, read_entries};
use crate::store::{StateStore, remove_file};
use crate::{Repo, Result};

const BACKUP_DIRECTORY: &str = "kept";
const ORIGINAL_SUFFIX: &str = "-yours";

/// The reason that a file version was backed up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum BackupReason {
    /// It was written during a swap, and the user's original file was restored.
    #[serde(rename = "written-meanwhile")]
    WrittenDuringSwap,
    /// It is the user's original, not restored because of newer edits or a branch switch.
    BeforeSwap,
}

/// A backed-up file version that the user has not yet moved or deleted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct FileBackup {
    pub path: String,
    #[serde(rename = "copy")]
    pub backup_path: PathBuf,
    #[serde(rename = "provenance")]
    pub reason: BackupReason,
}

/// Lists all backups, oldest first.
pub fn list_backups(repo: &Repo) -> Vec<FileBackup> {
    let mut backups = Vec::new();
    // Version 0.2 also stored backups in the fallback state directory.
    let moved_state = repo.has_state_in_worktree().then(|| repo.get_shared_store());
    let stores = std::iter::once(StateStore::new(repo.common_dir())).chain(moved_state);
    let swaps = stores.flat_map(|store| read_entries(&store.get_path(BACKUP_DIRECTORY)));
    for swap_directory in swaps.map(|entry| entry.path()) {
        let name = swap_directory.file_name().unwrap_or_default().to_string_lossy();
        if !name.starts_with(|c: char| c.is_ascii_digit()) {
            continue;
        }
        let is_original = name.ends_with(ORIGINAL_SUFFIX);
        let reason =
            if is_original { BackupReason::BeforeSwap } else { BackupReason::WrittenDuringSwap };
        let mut stack: Vec<_> = read_entries(&swap_directory).collect();
        while let Some(backup_path) = stack.pop().map(|entry| entry.path()) {
            if files::is_directory(&backup_path) {
                stack.extend(read_entries(&backup_path));
            } else if let Ok(path) = backup_path.strip_prefix(&swap_directory) {
                let path = path.to_string_lossy().into_owned();
                backups.push(FileBackup { path, backup_path, reason });
            }
        }
    }
    backups.sort_by(|a, b| a.backup_path.cmp(&b.backup_path));
    backups
}

/// Moves `file` to the backup of `path` for the swap that began at `started_at`.
pub(super) fn back_up_file(
    repo: &Repo,
    started_at: u64,
    file: &Path,
    path: &str,
    reason: BackupReason,
) -> Result<()> {
    let backup_root = repo.open_private_store()?.get_path(BACKUP_DIRECTORY);
    let is_original = reason == BackupReason::BeforeSwap;
    // Skip duplicates: a test that rewrites a file does so in every proof.
    let mut existing_backups = read_entries(&backup_root).map(|swap| swap.path().join(path));
    if !is_original && existing_backups.any(|copy| files::has_same_content(&copy, file)) {
        return remove_file(file);
    }
    let suffix = if is_original { ORIGINAL_SUFFIX } else { "" };
    let get_backup_path = |number| backup_root.join(format!("{number}{suffix}")).join(path);
    let mut number = started_at;
    while get_backup_path(number).symlink_metadata().is_ok() {
        number += 1;
    }
    files::move_path(file, &get_backup_path(number))
}

/// Stores only the latest version of a tool-generated file. It is not reported to the user.
pub(super) fn back_up_regenerated_file(repo: &Repo, file: &Path, path: &str) -> Result<()> {
    let directory = repo.open_private_store()?.get_path(BACKUP_DIRECTORY);
    files::move_path(file, &directory.join("regenerated").join(path))
}
