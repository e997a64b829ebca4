//! A worktree's directories, current branch, index and files on disk.

use std::cell::OnceCell;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use git2::{BranchType, Repository};
use tempfile::TempDir;

use crate::error::IntoOptional;
use crate::store::{self, StateStore};
use crate::subprocess::{GitCommand, MAX_IN_MEMORY_BYTES};
use crate::{Error, ObjectId, Result, platform};

/// These files indicate a possible conflict. Checking them usually avoids spawning git.
const MERGE_STATE_FILES: [&str; 5] =
    ["AUTO_MERGE", "MERGE_MSG", "MERGE_HEAD", "rebase-apply", "rebase-merge"];

/// One worktree of a repository.
pub struct Repo {
    root: PathBuf,
    pub(crate) git_dir: PathBuf,
    common_dir: PathBuf,
    /// The fallback state directory, which overrides `git_dir` and `common_dir` for state.
    pub(crate) state_directory: Option<PathBuf>,
    /// The libgit2 handle, and its shim git directory if it needs one. Opened lazily, since that
    /// doubles a hook's run time and few hooks need it.
    pub(crate) git: OnceCell<(Repository, Option<TempDir>)>,
}

impl Repo {
    pub(crate) fn new(root: &Path, git_dir: PathBuf, common_dir: PathBuf) -> Self {
        Self { root: root.into(), git_dir, common_dir, state_directory: None, git: OnceCell::new() }
    }

    /// Returns the target ref if HEAD is a symlink, as with `core.preferSymlinkRefs`.
    pub(crate) fn read_head_symlink(&self) -> Option<String> {
        let target = fs::read_link(self.git_dir.join("HEAD")).ok()?;
        target.starts_with("refs").then(|| target.to_string_lossy().into_owned())
    }

    pub(crate) fn with_state_directory(self, state_directory: Option<PathBuf>) -> Self {
        Self { state_directory, ..self }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Returns the main worktree's root, or this one's if the repository is bare or a submodule.
    pub fn get_main_root(&self) -> &Path {
        self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git")).unwrap_or(&self.root)
    }

    /// Returns the git directory that all of the repository's worktrees share.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// Runs git in this worktree, and returns its stdout.
    pub(crate) fn run_git(&self, args: &[&str]) -> Result<String> {
        GitCommand::new(self.root(), args).capture_stdout()
    }

    /// Returns the paths that `git ls-files` lists with `args`.
    pub(crate) fn run_ls_files(&self, args: &[&str]) -> Result<Vec<String>> {
        let output = self.run_git(&[&["ls-files", "-z"], args].concat())?;
        Ok(output.split_terminator('\0').map(str::to_owned).collect())
    }

    /// Returns the store for this worktree's state.
    pub fn get_store(&self) -> StateStore {
        StateStore::new(self.state_directory.as_ref().unwrap_or(&self.git_dir))
    }

    /// Returns the store for the state that all worktrees share.
    pub fn get_shared_store(&self) -> StateStore {
        StateStore::new(self.state_directory.as_ref().unwrap_or(&self.common_dir))
    }

    /// Returns the resolved `path` relative to the root, or `None` if it is outside the worktree.
    pub fn to_relative_path(&self, path: &Path) -> Option<String> {
        let names = path.strip_prefix(&self.root).ok()?.iter().map(|name| name.to_string_lossy());
        Some(names.collect::<Vec<_>>().join("/"))
    }

    /// Returns the branch that is checked out or being rebased.
    pub fn get_current_branch(&self) -> Result<Option<String>> {
        let read = |name| fs::read_to_string(self.git_dir.join(name)).ok();
        // With reftable, the `HEAD` file contains only an invalid placeholder ref.
        let mut name = read("HEAD")
            .and_then(|head| Some(head.strip_prefix("ref:")?.trim_start().to_owned()))
            .or_else(|| self.read_head_symlink())
            .filter(|name| !name.starts_with("refs/heads/.invalid"));
        if name.is_none() {
            let head = self.get_repository()?.find_reference("HEAD");
            let head = head.map_err(|error| self.prefer_git_error(error))?;
            name = head.symbolic_target_bytes().map(|name| String::from_utf8_lossy(name).into());
        }
        let name = name
            .or_else(|| read("rebase-merge/head-name").or_else(|| read("rebase-apply/head-name")));
        Ok(name.and_then(|name| Some(name.trim_end().strip_prefix("refs/heads/")?.to_owned())))
    }

    /// Returns the HEAD commit, or `None` before the first commit.
    pub fn get_head(&self) -> Result<Option<ObjectId>> {
        let name = self.read_head_symlink();
        let head = self.get_repository()?.refname_to_id(name.as_deref().unwrap_or("HEAD"));
        Ok(head.into_optional()?.map(ObjectId))
    }

    pub fn has_branch(&self, name: &str) -> bool {
        self.get_repository().is_ok_and(|git| git.find_branch(name, BranchType::Local).is_ok())
    }

    /// Creates branch `name` at `start_point` and switches to it, unless that overwrites a file.
    pub fn create_branch(&self, name: &str, start_point: &str) -> Result<()> {
        if self.is_git_read_only() {
            return Err(Error::GitReadOnly);
        }
        let args = ["switch", "--quiet", "--no-track", "--no-overwrite-ignore", "--create"];
        self.run_git(&[&args[..], &[name, start_point]].concat()).map(drop)
    }

    /// Returns the unfiltered content of the file at `path`, or the target of a symlink.
    pub fn read_file(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let path = self.root.join(path);
        match fs_err::symlink_metadata(&path).into_optional()? {
            Some(file) if file.is_symlink() => {
                Ok(platform::read_link_target(&path).into_optional()?)
            }
            Some(file) if file.is_file() => store::read_file(&path),
            _ => Ok(None),
        }
    }

    /// Returns true if an ignore rule matches `path`, even if the file is tracked.
    pub fn is_ignored(&self, path: &str) -> Result<bool> {
        Ok(self.get_repository()?.is_path_ignored(path)?)
    }

    /// Returns the existing untracked files in `paths` that an ignore rule matches.
    pub fn list_ignored_files(&self, paths: &[&str]) -> Result<Vec<String>> {
        self.run_ls_files(&[&["--others", "--ignored", "--exclude-standard", "--"], paths].concat())
    }

    /// Adds `/name` to `info/exclude`, unless the git directory is read-only.
    pub fn add_exclude_rule(&self, name: &str) -> Result<()> {
        if self.is_git_read_only() {
            return Ok(());
        }
        let mut file = store::open_for_append(&self.common_dir.join("info/exclude"))?;
        Ok(writeln!(file, "\n/{name}")?)
    }

    /// Returns true if `path` has an unresolved merge conflict.
    pub fn is_conflicted(&self, path: &str) -> Result<bool> {
        let metadata = self.root.join(path).metadata();
        let has_markers =
            |bytes: Vec<u8>| bytes.split(|&b| b == b'\n').any(|line| line.starts_with(b"<<<<<<< "));
        // Running git is cheaper than searching a large file for conflict markers.
        let may_conflict = metadata.is_ok_and(|file| file.len() > MAX_IN_MEMORY_BYTES)
            || MERGE_STATE_FILES.iter().any(|name| self.git_dir.join(name).exists())
            || self.read_file(path)?.is_some_and(has_markers);
        Ok(may_conflict && !self.run_ls_files(&["--unmerged", "--", path])?.is_empty())
    }

    /// Returns each staged path with its blob ID, or `None` for a deletion or a submodule.
    pub fn list_staged_changes(&self) -> Result<Vec<(String, Option<ObjectId>)>> {
        let args = ["diff", "--cached", "--raw", "-z", "--no-renames", "--no-abbrev"];
        let raw = self.run_git(&args)?;
        let fields: Vec<_> = raw.split('\0').collect();
        let staged = fields.chunks_exact(2).map(|entry| {
            let columns: Vec<_> = entry[0].split(' ').collect();
            let id = columns.get(3).filter(|_| columns[1] != "160000");
            let id = id.map(|id| ObjectId::parse(id)).transpose()?;
            Ok((entry[1].to_owned(), id.filter(|id| !id.0.is_zero())))
        });
        staged.collect()
    }

    /// Returns the commit being merged, if a merge is in progress.
    pub fn get_merge_head(&self) -> Option<ObjectId> {
        let text = fs::read_to_string(self.git_dir.join("MERGE_HEAD")).ok()?;
        ObjectId::parse(text.lines().next()?).ok()
    }

    pub fn is_rebasing(&self) -> bool {
        let exists = |name| self.git_dir.join(name).exists();
        exists("rebase-merge") || exists("rebase-apply/rebasing")
    }

    /// Returns git's hooks directory, respecting `core.hooksPath`.
    pub fn get_hooks_directory(&self) -> Result<PathBuf> {
        Ok(self.root.join(self.run_git(&["rev-parse", "--git-path", "hooks"])?.trim_end()))
    }
}
