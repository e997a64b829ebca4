//! Temporarily replaces worktree files with other versions, and restores them.
//!
//! Invariant: each of the user's files is always intact, either at its worktree path or under
//! `old`, and the journal is synced to disk before any file moves. Files are only renamed, so a
//! restore needs no free space, preserves inodes and attributes, and can be repeated after an
//! interruption.
//!
//! ```text
//! swap directory (created before git is locked, removed after it is unlocked)
//!   new/PATH             the overlay's version, used to detect writes during the swap
//!   journal.json         the paths; once it exists, files may have moved
//!   old/PATH             the user's file
//!   vacated/PATH         a directory in which the overlay left only derived files
//! ```

mod backup;
mod directory;
mod git_guard;
mod hidden;
mod journal;
mod restore;
#[cfg(test)]
mod tests;

use std::path::Path;

use crate::store::FileLock;
use crate::{Overlay, Repo, Result};
pub use backup::{BackupReason, FileBackup, list_backups};
pub use git_guard::{GIT_SHIM_ARG, prepend_shim_to_path, run_git_shim};
pub use hidden::SupersededFile;
use journal::FileSwapper;
use restore::RestoreMode;

const LOCK_FILE: &str = "tree.lock";

/// An exclusive lock on running tests and swapping files in a worktree.
pub struct WorktreeLock<'a> {
    repo: &'a Repo,
    _lock: FileLock,
}

/// Returns true if a swap is in progress, or was interrupted.
pub fn is_pending(repo: &Repo) -> bool {
    directory::find_swap_directory(repo).is_some()
}

impl Repo {
    /// Returns true if files are swapped or hidden, by a running process or by a killed one.
    pub fn needs_recovery(&self) -> bool {
        is_pending(self) || self.get_store().get_path(hidden::HIDDEN_DIRECTORY).exists()
    }
}

impl<'a> WorktreeLock<'a> {
    /// Acquires the lock if it is free, and restores any files that a killed process swapped.
    pub fn try_acquire(repo: &'a Repo) -> Result<Option<Self>> {
        let Some(lock) = repo.get_store().try_lock(LOCK_FILE)? else { return Ok(None) };
        let lock = Self { repo, _lock: lock };
        lock.restore_and_unlock_git(RestoreMode::Recovery).map(|()| Some(lock))
    }

    /// Waits for the lock's owner to exit, acquires the lock, and ends the owner's swaps.
    pub fn acquire_and_restore(repo: &'a Repo) -> Result<Self> {
        let lock = Self { repo, _lock: repo.get_store().lock(LOCK_FILE)? };
        lock.end_swaps().map(|()| lock)
    }

    /// Locks git, so that no commit, checkout or worktree removal affects swapped files.
    pub fn begin_swaps(&self) -> Result<()> {
        directory::create_swap_directory(self.repo)?;
        git_guard::lock_git(self.repo)
    }

    /// Restores any swapped files, then unlocks git.
    pub fn end_swaps(&self) -> Result<()> {
        self.restore_and_unlock_git(RestoreMode::Immediate)
    }

    fn restore_and_unlock_git(&self, mode: RestoreMode) -> Result<()> {
        self.restore_hidden_files()?;
        if is_pending(self.repo) {
            FileSwapper::new(self.repo, &|| Ok(())).restore(mode)?;
            git_guard::unlock_git(self.repo)?;
            directory::remove_swap_directory(self.repo)?;
        }
        Ok(())
    }

    /// Applies `overlay` after [`Self::begin_swaps`]. Call [`Self::restore_files`] even on error.
    pub fn apply_overlay(&self, overlay: &Overlay) -> Result<()> {
        FileSwapper::new(self.repo, &|| Ok(())).apply(overlay)
    }

    pub fn restore_files(&self) -> Result<()> {
        FileSwapper::new(self.repo, &|| Ok(())).restore(RestoreMode::Immediate)
    }

    /// Makes the overlay permanent, and moves the files that it replaced to `directory`.
    pub fn commit_overlay(&self, directory: &Path) -> Result<()> {
        FileSwapper::new(self.repo, &|| Ok(())).commit_overlay(directory)
    }
}
