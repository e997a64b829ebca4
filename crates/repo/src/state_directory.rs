//! The fallback state directory, used when a sandbox makes the git directory read-only.
//!
//! State moves to `.reprogate/.git` in the worktree, which is not a repository. Git skips entries
//! named `.git`, so commit, stash and clean ignore it and a clone cannot contain it. Removing the
//! worktree does delete it, so the user's files are backed up elsewhere.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use fs_err as fs;

use crate::error::IntoOptional;
use crate::store::StateStore;
use crate::{ObjectId, Repo, Result, user_directory};

const WORKTREE_STATE_DIRECTORY: &str = ".reprogate/.git";
/// The state directory of version 0.2, which stored its state under `files/.git`.
const LEGACY_DIRECTORY: &str = ".reprogate/local";
/// The subdirectories with unredacted output or user files, which are not copied to the worktree.
const PRIVATE_DIRECTORIES: [&str; 5] = ["logs", "runs", "kept", "left", "probes"];

/// Returns the fallback state directory under `root`, if any, migrating it from version 0.2.
pub(crate) fn find_state_directory(root: &Path) -> Option<PathBuf> {
    let state_directory = root.join(WORKTREE_STATE_DIRECTORY);
    if state_directory.exists() {
        return Some(state_directory);
    }
    let legacy_root = root.join(LEGACY_DIRECTORY);
    let legacy_directory =
        Some(legacy_root.join("files/.git")).filter(|path| path.join("HEAD").exists())?;
    // Remove `objects` and `HEAD`, so that git does not detect the directory as a repository.
    let migrate = || -> io::Result<()> {
        fs::remove_dir_all(legacy_directory.join("reprogate/logs")).into_optional()?;
        fs::remove_dir_all(legacy_directory.join("objects")).into_optional()?;
        fs::rename(&legacy_directory, &state_directory)?;
        fs::remove_file(state_directory.join("HEAD"))?;
        fs::remove_dir_all(&legacy_root)
    };
    let is_migrated = migrate().is_ok() || state_directory.exists();
    Some(if is_migrated { state_directory } else { legacy_directory })
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from).into_optional()?.into_iter().flatten() {
        let entry = entry?;
        let (kind, copy) = (entry.file_type()?, to.join(entry.file_name()));
        if kind.is_dir() && !PRIVATE_DIRECTORIES.iter().any(|name| entry.file_name() == *name) {
            copy_tree(&entry.path(), &copy)?;
        } else if kind.is_file() {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}

impl Repo {
    /// Returns true if this process cannot write to the git directory.
    pub fn is_git_read_only(&self) -> bool {
        tempfile::tempfile_in(&self.git_dir).is_err_and(|error| {
            matches!(error.kind(), ErrorKind::ReadOnlyFilesystem | ErrorKind::PermissionDenied)
        })
    }

    /// Returns true if state is stored in the worktree, where a sandboxed command can write it.
    pub fn has_state_in_worktree(&self) -> bool {
        self.state_directory.is_some()
    }

    /// Returns a writable store outside the worktree, for the user's files and credentials.
    pub fn open_private_store(&self) -> Result<StateStore> {
        if self.is_git_read_only() {
            return Ok(StateStore::new(&self.locate_sandbox_directory()?));
        }
        Ok(StateStore::new(self.common_dir()))
    }

    fn locate_sandbox_directory(&self) -> Result<PathBuf> {
        let name = ObjectId::hash_bytes(self.root().as_os_str().as_encoded_bytes()).to_short_hex();
        Ok(user_directory::create_user_directory(self.root())?.join("sandbox").join(name))
    }

    /// Returns a handle whose state is outside the worktree even if the git directory is read-only.
    pub fn without_state_in_worktree(&self) -> Result<Self> {
        let state_directory =
            self.is_git_read_only().then(|| self.locate_sandbox_directory()).transpose()?;
        let repo = Self::new(self.root(), self.git_dir.clone(), self.common_dir().to_owned());
        Ok(repo.with_state_directory(state_directory))
    }

    /// Copies state into the worktree if the git directory is read-only. Later calls use the copy.
    pub fn move_state_if_read_only(self) -> Result<()> {
        // If `needs_recovery`, a hook outside the sandbox must restore the files first.
        if self.state_directory.is_some() || !self.is_git_read_only() || self.needs_recovery() {
            return Ok(());
        }
        // Copy to a staging directory and rename it, so that the move is atomic.
        let staging = self.root().join(".reprogate/.state");
        let shared = (self.git_dir != self.common_dir()).then(|| self.get_shared_store());
        for store in shared.into_iter().chain([self.get_store()]) {
            copy_tree(&store.get_path(""), &StateStore::new(&staging.join(".git")).get_path(""))?;
        }
        fs::rename(staging.join(".git"), self.root().join(WORKTREE_STATE_DIRECTORY))?;
        Ok(fs::remove_dir(&staging)?)
    }
}
