//! The swap journal, and the steps that apply an overlay.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use fs_err as fs;
use reprogate_path::RepoPath;
use serde::{Deserialize, Serialize};

use super::{directory, git_guard};
use crate::caches::{find_derived_only_directories, refresh_mtime};
use crate::error::WithPath;
use crate::files::{self, exists_at_exact_path, is_directory};
use crate::overlay::{self, FileVersion, Overlay};
use crate::store::{decode_json, encode_json, read_file, remove_file};
use crate::{Error, ObjectId, Repo, Result, platform, resolve_path};

#[derive(Serialize, Deserialize)]
pub(super) struct SwapJournal {
    /// The start time in Unix milliseconds, which is also the name of the backup directory.
    #[serde(rename = "began")]
    pub started_at: u64,
    pub checkout: Option<CheckoutState>,
    pub files: Vec<SwappedFile>,
    /// The directories created for the overlay, which are removed on restore.
    pub new_directories: BTreeSet<String>,
}

/// The worktree's branch and HEAD commit.
#[derive(Serialize, Deserialize)]
pub(super) struct CheckoutState {
    pub branch: Option<String>,
    head: Option<ObjectId>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SwappedFile {
    pub path: String,
    pub existed: bool,
    pub regenerated: bool,
}

pub(super) struct FileSwapper<'a> {
    pub repo: &'a Repo,
    directory: PathBuf,
    /// Called before each change to the disk, so that a test can stop the swap there.
    checkpoint: &'a dyn Fn() -> io::Result<()>,
}

impl CheckoutState {
    pub fn from_repo(repo: &Repo) -> Self {
        let branch = repo.get_current_branch().ok().flatten();
        Self { branch, head: repo.get_head().ok().flatten() }
    }

    /// Returns true unless the worktree may have been switched to another branch's files since.
    /// Renaming the branch, or creating a new one at the same commit, changes no file.
    pub fn is_current(&self, repo: &Repo) -> bool {
        let (current, branch) = (Self::from_repo(repo), self.branch.as_deref());
        current.head == self.head
            || branch.is_some_and(|name| current.branch.as_deref() == Some(name))
            || git_guard::is_git_locked(repo)
    }
}

impl<'a> FileSwapper<'a> {
    pub fn new(repo: &'a Repo, checkpoint: &'a dyn Fn() -> io::Result<()>) -> Self {
        let directory = directory::find_swap_directory(repo)
            .unwrap_or_else(|| repo.get_store().get_path("swap"));
        Self { repo, directory, checkpoint }
    }

    pub fn run_checkpoint(&self) -> Result<()> {
        Ok((self.checkpoint)()?)
    }

    fn rename_file(&self, from: &Path, to: &Path) -> Result<()> {
        self.run_checkpoint()?;
        Ok(files::rename_path(from, to)?)
    }

    fn get_journal_path(&self) -> PathBuf {
        self.directory.join("journal.json")
    }

    /// Returns the locations of `path` in the worktree, under `old` and under `new`.
    pub fn get_swap_paths(&self, path: &str) -> [PathBuf; 3] {
        let [old, new] = ["old", "new"].map(|name| self.directory.join(name).join(path));
        [self.repo.root().join(path), old, new]
    }

    /// Returns the path to which a restore moves the worktree's version of journal entry `index`.
    pub fn get_displaced_path(&self, index: usize) -> PathBuf {
        self.directory.join(format!("aside-{index}"))
    }

    pub fn apply(&self, overlay: &Overlay) -> Result<()> {
        self.run_checkpoint()?;
        overlay::stage_files(self.repo, overlay, &self.directory)?;
        let journal = self.build_journal(overlay);
        let mut replaced = BTreeMap::new();
        for file in journal.files.iter().filter(|file| file.existed) {
            let worktree_path = self.repo.root().join(&file.path);
            let metadata = fs::symlink_metadata(&worktree_path)?;
            // A restore sets the mtime, so check that this is permitted before moving any file.
            (metadata.modified().and_then(|mtime| platform::set_mtime(&worktree_path, mtime)))
                .map_err(|cause| Error::MoveFailed { path: worktree_path, cause })?;
            replaced.insert(&file.path, metadata);
        }
        let temporary_path = self.directory.join("journal.tmp");
        fs::write(&temporary_path, encode_json(&journal))?;
        files::sync_to_disk(&temporary_path)?;
        self.rename_file(&temporary_path, &self.get_journal_path())?;
        files::sync_to_disk(&self.directory)?;
        files::sync_to_disk(self.directory.parent().unwrap_or(&self.directory))?;

        for file in journal.files.iter().filter(|file| file.existed) {
            let [worktree_path, old, _] = self.get_swap_paths(&file.path);
            self.run_checkpoint()?;
            files::rename_path(&worktree_path, &old)
                .map_err(|cause| Error::MoveFailed { path: worktree_path, cause })?;
        }
        for file in &journal.files {
            let [worktree_path, _, new] = self.get_swap_paths(&file.path);
            if exists_at_exact_path(&new) && !is_directory(&new) {
                if resolve_path(&worktree_path) != worktree_path || worktree_path.exists() {
                    let error = io::Error::other("another file exists at the destination");
                    return Err(error).with_path(&worktree_path);
                }
                let copy = self.directory.join("placing");
                self.run_checkpoint()?;
                files::copy_file(&new, &copy)?;
                refresh_mtime(&copy, &file.path, replaced.get(&file.path))?;
                self.rename_file(&copy, &worktree_path)?;
            }
        }
        self.move_emptied_directories(overlay)
    }

    /// Moves out each directory in which `overlay` leaves only derived files, since build tools and
    /// imports treat an empty directory as a package.
    fn move_emptied_directories(&self, overlay: &Overlay) -> Result<()> {
        let removed = overlay.iter().filter(|(_, version)| **version == FileVersion::Absent);
        let (root, emptied) = (self.repo.root(), self.get_emptied_directories_path());
        for path in find_derived_only_directories(root, removed.map(|(path, _)| path.as_str())) {
            self.run_checkpoint()?;
            // Ignore errors: a mount point cannot be renamed, and remains empty.
            let _ = files::rename_path(&root.join(path), &emptied.join(path));
        }
        Ok(())
    }

    pub fn get_emptied_directories_path(&self) -> PathBuf {
        self.directory.join("vacated")
    }

    fn build_journal(&self, overlay: &Overlay) -> SwapJournal {
        let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let started_at = elapsed.as_millis().try_into().unwrap_or(0);
        let (root, checkout) = (self.repo.root(), Some(CheckoutState::from_repo(self.repo)));
        let exists = |path: &str| exists_at_exact_path(&root.join(path));
        let is_real_directory = |path: &str| is_directory(&root.join(path)) && exists(path);
        let (mut files, mut new_directories) = (Vec::new(), BTreeSet::new());
        for (path, version) in overlay {
            let parents = || RepoPath(path).ancestors();
            // A directory that a file replaces is moved as a unit, including its ignored files.
            if parents().any(|parent| overlay.contains_key(parent) && is_real_directory(parent)) {
                continue;
            }
            if *version != FileVersion::Absent {
                let missing_parents = parents().filter(|parent| !is_real_directory(parent));
                new_directories.extend(missing_parents.map(str::to_owned));
            }
            let regenerated = matches!(version, FileVersion::Regenerated(_));
            files.push(SwappedFile { path: path.clone(), existed: exists(path), regenerated });
        }
        SwapJournal { started_at, checkout, files, new_directories }
    }

    pub fn read_journal(&self) -> Result<Option<SwapJournal>> {
        let path = self.get_journal_path();
        let Some(bytes) = read_file(&path)? else { return Ok(None) };
        let journal = decode_json(&bytes, &path)?;
        journal.map(Some).map_err(|_| Error::DamagedJournal(self.directory.clone()))
    }

    pub fn commit_overlay(&self, directory: &Path) -> Result<()> {
        let old = self.directory.join("old");
        if old.exists() {
            self.run_checkpoint()?;
            files::move_path(&old, directory)?;
        }
        self.finish_swap()
    }

    pub fn finish_swap(&self) -> Result<()> {
        self.run_checkpoint()?;
        remove_file(&self.get_journal_path())?;
        files::sync_to_disk(&self.directory)?;
        self.remove_swap_files()
    }

    /// Removes the swap's files. Without a journal, none of them is user data.
    pub fn remove_swap_files(&self) -> Result<()> {
        self.run_checkpoint()?;
        files::remove_directory(&self.directory.join("new"))?;
        files::remove_directory(&self.directory.join("old"))?;
        files::remove_directory(&self.get_emptied_directories_path())?;
        remove_file(&self.directory.join("placing"))?;
        remove_file(&self.directory.join("index"))
    }
}
