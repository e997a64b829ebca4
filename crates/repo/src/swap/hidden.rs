//! Moves untracked files out of the worktree for the duration of one run.
//!
//! A hidden file is moved into the store under its relative path. The directory therefore serves as
//! the journal, and an interrupted restore can be repeated.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::WorktreeLock;
use crate::error::IntoOptional;
use crate::files::{self, is_directory, read_entries};
use crate::store::remove_file;
use crate::{Repo, Result};

pub(super) const HIDDEN_DIRECTORY: &str = "hidden";
const BACKUP_DIRECTORY: &str = "left";
const UNREPORTED_FILE: &str = "superseded.jsonl";
const BACKUP_RETENTION: Duration = Duration::from_hours(30 * 24);

/// A hidden file whose path was written again, with other content, while it was hidden.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SupersededFile {
    pub path: String,
    /// The directory that holds the older version, under `path`.
    pub backup_directory: PathBuf,
}

impl WorktreeLock<'_> {
    /// Moves the untracked `path` out of the worktree until [`Self::restore_hidden_files`].
    pub fn hide_file(&self, path: &str) -> Result<()> {
        let (repo, path) = (self.repo, path.trim_end_matches('/'));
        let hidden = repo.get_store().get_path(HIDDEN_DIRECTORY);
        files::move_path(&repo.root().join(path), &hidden.join(path))
    }

    /// Restores every hidden file, or backs it up if a different file now exists at its path.
    pub fn restore_hidden_files(&self) -> Result<()> {
        let repo = self.repo;
        let hidden = repo.get_store().get_path(HIDDEN_DIRECTORY);
        if !hidden.exists() {
            return Ok(());
        }
        let mut backup_directory = None;
        for conflict in files::merge_directory(&hidden, repo.root())? {
            let (older, newer) = (hidden.join(&conflict), repo.root().join(&conflict));
            if files::has_same_content(&older, &newer) {
                remove_file(&older)?;
                continue;
            }
            let directory: &mut PathBuf = match &mut backup_directory {
                Some(directory) => directory,
                none => none.insert(repo.choose_backup_directory()?),
            };
            // Report each path once: a test that writes a file does so in every run.
            let mut backups = read_entries(&directory.with_file_name(""));
            if !backups.any(|backup| backup.path().join(&conflict).exists()) {
                let path = conflict.to_string_lossy().into_owned();
                let superseded = SupersededFile { path, backup_directory: directory.clone() };
                repo.get_store().append_line(UNREPORTED_FILE, &superseded)?;
            }
            files::move_path(&older, &directory.join(&conflict))?;
        }
        files::remove_directory(&hidden)
    }
}

impl Repo {
    /// Returns the files that were superseded since the last call.
    pub fn take_superseded_files(&self) -> Vec<SupersededFile> {
        let files = self.get_store().read_lines(UNREPORTED_FILE).unwrap_or_default();
        if !files.is_empty() {
            // Ignore errors: the next call then returns the same files again.
            let _ = self.get_store().remove(UNREPORTED_FILE);
        }
        files
    }

    fn choose_backup_directory(&self) -> Result<PathBuf> {
        let backups = self.open_private_store()?.get_path(BACKUP_DIRECTORY);
        let now = SystemTime::now();
        let is_expired = |path: &Path| {
            let modified = path.metadata().and_then(|directory| directory.modified());
            is_directory(path) && modified.is_ok_and(|time| time + BACKUP_RETENTION < now)
        };
        for entry in fs::read_dir(&backups).into_optional()?.into_iter().flatten().flatten() {
            if is_expired(&entry.path()) {
                // Ignore errors: the next call retries.
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        let name = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_micros();
        Ok(backups.join(name.to_string()))
    }
}
