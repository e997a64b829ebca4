//! The swap directory, which stores the user's files on the same file system during a swap.
//!
//! It is in the git directory, unless that is read-only or on another file system. Then it is an
//! ignored directory in the worktree, laid out as a nested repository so that `git clean -xfd`,
//! `git stash --all` and test runners skip it.

use std::path::PathBuf;

use fs_err as fs;

use crate::store::{StateStore, create_parent_directory};
use crate::{Repo, Result, files, platform, resolve_path};

const WORKTREE_SWAP_DIRECTORY: &str = ".reprogate/swap";
const PLACEHOLDER_GIT_DIR: &str = "files/.git";

fn get_path_in_git_directory(repo: &Repo) -> PathBuf {
    StateStore::new(&repo.git_dir).get_path("swap")
}

pub(super) fn find_swap_directory(repo: &Repo) -> Option<PathBuf> {
    let in_worktree = repo.root().join(WORKTREE_SWAP_DIRECTORY).join(PLACEHOLDER_GIT_DIR);
    // Version 0.2 also used a swap directory inside the fallback state directory.
    let in_moved_state = repo.has_state_in_worktree().then(|| repo.get_store().get_path("swap"));
    let mut candidates =
        [get_path_in_git_directory(repo), in_worktree].into_iter().chain(in_moved_state);
    candidates.find(|path| path.exists()).map(|path| resolve_path(&path))
}

/// Creates the directory with mode 0700, since the user's files may come from a private directory.
pub(super) fn create_swap_directory(repo: &Repo) -> Result<()> {
    if platform::can_rename_between(repo.root(), &repo.git_dir) && !repo.is_git_read_only() {
        let directory = get_path_in_git_directory(repo);
        create_parent_directory(&directory)?;
        return platform::create_private_directory(&directory);
    }
    let swap_root = repo.root().join(WORKTREE_SWAP_DIRECTORY);
    let git = swap_root.join(PLACEHOLDER_GIT_DIR);
    fs::create_dir_all(git.join("objects"))?;
    platform::create_private_directory(&swap_root)?;
    fs::create_dir_all(git.join("refs"))?;
    fs::write(swap_root.join(".gitignore"), "*\n")?;
    Ok(fs::write(git.join("HEAD"), "ref: refs/heads/main\n")?)
}

pub(super) fn remove_swap_directory(repo: &Repo) -> Result<()> {
    let swap_root = repo.root().join(WORKTREE_SWAP_DIRECTORY);
    if swap_root.join(PLACEHOLDER_GIT_DIR).exists() {
        files::remove_directory(&swap_root)?;
        // Remove the parent only if it is empty.
        let _ = swap_root.parent().map(fs::remove_dir);
    }
    find_swap_directory(repo).map_or(Ok(()), |directory| files::remove_directory(&directory))
}
