//! Finds the worktree that contains a path, and its superproject and submodules.

use std::fs;
use std::path::Path;

use crate::error::IntoOptional;
use crate::{Repo, platform, resolve_path, state_directory};

/// Returns true if `root` is the placeholder repository of a swap directory in a worktree.
fn is_placeholder_repository(root: &Path) -> bool {
    root.ends_with("files")
        && root.ancestors().nth(2).is_some_and(|ancestor| ancestor.ends_with(".reprogate"))
}

/// Returns the paths in the `.gitmodules` of `root` that stay inside it.
fn read_submodule_paths(root: &Path) -> Vec<String> {
    let text = fs::read_to_string(root.join(".gitmodules")).unwrap_or_default();
    let settings = text.lines().filter_map(|line| line.split_once('='));
    let paths = settings.filter(|(key, _)| key.trim() == "path").map(|(_, path)| path.trim());
    let is_inside = |path: &&str| path.split('/').all(|name| !matches!(name, "" | "." | ".."));
    paths.filter(is_inside).map(str::to_owned).collect()
}

impl Repo {
    /// Returns the worktree that contains the resolved `path`, which need not exist.
    ///
    /// An unreadable repository is also returned, so that it fails instead of disabling the gate.
    pub fn discover(path: &Path) -> Option<Self> {
        // In a linked worktree or submodule, `.git` and `commondir` are files that contain a path.
        let read_pointer_file = |pointer: &Path, prefix: &str| {
            let bytes = fs::read(pointer).ok()?;
            let target = bytes.strip_prefix(prefix.as_bytes())?.trim_ascii();
            Some(resolve_path(&pointer.with_file_name(platform::path_from_bytes(target))))
        };
        path.ancestors().filter(|root| !is_placeholder_repository(root)).find_map(|root| {
            let dot_git = root.join(".git");
            let git_dir = if dot_git.symlink_metadata().ok()?.is_dir() {
                dot_git
            } else {
                read_pointer_file(&dot_git, "gitdir:").unwrap_or_else(|| resolve_path(&dot_git))
            };
            // Like git, ignore a `.git` directory that has neither `HEAD` nor `objects`.
            let is_missing =
                |name| matches!(git_dir.join(name).symlink_metadata().into_optional(), Ok(None));
            if is_missing("HEAD") && is_missing("objects") && git_dir.is_dir() {
                return None;
            }
            let common_dir =
                read_pointer_file(&git_dir.join("commondir"), "").unwrap_or(git_dir.clone());
            let state_directory = state_directory::find_state_directory(root);
            Some(Self::new(root, git_dir, common_dir).with_state_directory(state_directory))
        })
    }

    /// Returns the worktree that has this one as a submodule.
    pub fn find_superproject(&self) -> Option<Self> {
        let is_superproject = |directory: &&Path| {
            read_submodule_paths(directory).iter().any(|path| directory.join(path) == self.root())
        };
        self.root().ancestors().skip(1).find(is_superproject).and_then(Self::discover)
    }

    pub(crate) fn list_submodules(&self) -> Vec<String> {
        read_submodule_paths(self.root())
    }
}
