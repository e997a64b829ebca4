//! Reverts a swap that is complete or was interrupted at any step.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use git2::{ObjectType, Oid};
use reprogate_path::RepoPath;

use super::backup::{self, BackupReason};
use super::journal::{CheckoutState, FileSwapper, SwapJournal};
use crate::caches::{has_only_derived_files, refresh_mtime};
use crate::files::{self, exists_at_exact_path, has_same_content, is_directory};
use crate::store::remove_file;
use crate::{Result, resolve_path};

/// Determines which version stays in the worktree if a file was modified during the swap.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RestoreMode {
    /// At the end of a run. A test probably wrote the file, so the original is restored.
    Immediate,
    /// After a crash. The user may have edited the file since, so the modified version stays.
    Recovery,
}

impl FileSwapper<'_> {
    pub fn restore(&self, mode: RestoreMode) -> Result<()> {
        let Some(journal) = self.read_journal()? else { return self.remove_swap_files() };
        if journal.checkout.as_ref().is_none_or(|checkout| checkout.is_current(self.repo)) {
            let emptied = self.get_emptied_directories_path();
            if emptied.exists() {
                self.run_checkpoint()?;
                // The emptied directories hold only derived files, so errors can be ignored.
                let _ = files::merge_directory(&emptied, self.repo.root());
            }
            // Iterate in reverse, so that a directory is empty before a file replaces it.
            for index in (0..journal.files.len()).rev() {
                self.restore_file(&journal, index, mode)?;
            }
            self.remove_new_directories(&journal, "");
        }
        // Backups need disk space, so create them only after all possible restores.
        for index in 0..journal.files.len() {
            self.back_up_conflicts(&journal, index)?;
        }
        let parents = journal.files.iter().map(|file| RepoPath(&file.path).parent());
        for parent in parents.collect::<BTreeSet<_>>() {
            // Ignore errors: a missing or unreadable directory must not leave the swap pending.
            let _ = files::sync_to_disk(&self.repo.root().join(parent));
        }
        self.finish_swap()
    }

    /// Restores the journal's file `index`. On failure it remains under `old`, without an error.
    fn restore_file(&self, journal: &SwapJournal, index: usize, mode: RestoreMode) -> Result<()> {
        let (file, displaced) = (&journal.files[index], self.get_displaced_path(index));
        let [worktree_path, old, new] = self.get_swap_paths(&file.path);
        if file.existed && !exists_at_exact_path(&old) {
            return Ok(());
        }
        if journal.new_directories.contains(&file.path) {
            self.remove_new_directories(journal, &file.path);
        }
        if exists_at_exact_path(&worktree_path) {
            let has_user_changes = !(file.regenerated
                || has_same_content(&worktree_path, &new)
                || is_empty_file(&worktree_path));
            if (mode == RestoreMode::Recovery && has_user_changes)
                || exists_at_exact_path(&displaced)
            {
                return Ok(());
            }
            // Rename before comparing, so that a concurrent write cannot be lost between the two.
            self.run_checkpoint()?;
            let _ = files::rename_path(&worktree_path, &displaced);
        }
        if file.existed
            && worktree_path.symlink_metadata().is_err()
            && resolve_path(&worktree_path) == worktree_path
        {
            self.run_checkpoint()?;
            // With the old mtime, a build tool would reuse output built from the overlay.
            let replaced = displaced.symlink_metadata().ok();
            let _ = refresh_mtime(&old, &file.path, replaced.as_ref());
            let _ = files::rename_path(&old, &worktree_path);
        }
        Ok(())
    }

    /// Backs up each version of file `index` that is neither in the worktree nor recoverable.
    fn back_up_conflicts(&self, journal: &SwapJournal, index: usize) -> Result<()> {
        let (file, displaced) = (&journal.files[index], self.get_displaced_path(index));
        let [worktree_path, old, new] = self.get_swap_paths(&file.path);
        let back_up = |version, reason| {
            backup::back_up_file(self.repo, journal.started_at, version, &file.path, reason)
        };
        if exists_at_exact_path(&displaced) {
            self.run_checkpoint()?;
            if has_same_content(&displaced, &new) || has_same_content(&displaced, &worktree_path) {
                remove_file(&displaced)?;
            } else if file.regenerated && !is_directory(&displaced) {
                backup::back_up_regenerated_file(self.repo, &displaced, &file.path)?;
            } else {
                back_up(&displaced, BackupReason::WrittenDuringSwap)?;
            }
        }
        if file.existed && exists_at_exact_path(&old) && !has_same_content(&old, &worktree_path) {
            self.run_checkpoint()?;
            if !self.is_committed(journal, &file.path, &old) {
                back_up(&old, BackupReason::BeforeSwap)?;
            }
        }
        Ok(())
    }

    /// Returns true if the worktree has left `journal`'s branch, whose tip has `version` at `path`.
    fn is_committed(&self, journal: &SwapJournal, path: &str, version: &Path) -> bool {
        let branch = journal.checkout.as_ref().and_then(|checkout| checkout.branch.as_deref());
        let tip = branch.and_then(|name| self.repo.resolve_commit(&format!("refs/heads/{name}")));
        let entry = tip.and_then(|tip| self.repo.find_entry(tip, path).ok()?);
        let hash_file = |format| Oid::hash_file_ext(ObjectType::Blob, version, format);
        CheckoutState::from_repo(self.repo).branch.as_deref() != branch
            && !version.is_symlink()
            && entry.is_some_and(|entry| hash_file(entry.id.0.object_format()) == Ok(entry.id.0))
    }

    /// Removes the overlay's new directories under `prefix` that contain only derived files.
    fn remove_new_directories(&self, journal: &SwapJournal, prefix: &str) {
        let names = journal.new_directories.iter().rev();
        for name in names.filter(|name| Path::new(name).starts_with(prefix)) {
            let directory = self.repo.root().join(name);
            if exists_at_exact_path(&directory) && has_only_derived_files(&directory) {
                let _ = fs::remove_dir_all(directory);
            }
        }
    }
}

/// Returns true if `path` is an empty file, as a power failure can leave.
fn is_empty_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() == 0)
}
