//! Opens a repository with libgit2, configured to accept the same repositories as `git`.

use std::path::Path;
use std::sync::Once;

use fs_err as fs;
use git2::{Repository, RepositoryOpenFlags};
use tempfile::TempDir;

use crate::error::IntoOptional;
use crate::platform::{has_another_owner, symlink};
use crate::subprocess::GitCommand;
use crate::{Error, Repo, Result, resolve_path};

/// Extensions that libgit2 does not support, but that do not affect reading refs and objects.
const ALLOWED_EXTENSIONS: [&str; 4] =
    ["compatobjectformat", "noop-v1", "partialclone", "submodulepathconfig"];

/// Opens `git_dir` without ownership validation, which is left to the caller.
fn open_git_dir(git_dir: &Path) -> Result<Repository, git2::Error> {
    static OPTIONS: Once = Once::new();
    #[expect(unsafe_code, reason = "libgit2 has these options only as globals")]
    // SAFETY: libgit2 reads these two globals only while it opens a repository, and `Once` blocks
    // every thread that is about to open one until they are written.
    OPTIONS.call_once(|| unsafe {
        // On failure libgit2 keeps its stricter defaults, and `open_ext` reports any error.
        let _ = git2::opts::set_extensions(&ALLOWED_EXTENSIONS);
        let _ = git2::opts::set_verify_owner_validation(false);
    });
    let flags =
        RepositoryOpenFlags::NO_SEARCH | RepositoryOpenFlags::BARE | RepositoryOpenFlags::FROM_ENV;
    let mut git = Repository::open_ext(git_dir, flags, [""; 0])?;
    // Git applies `GIT_NAMESPACE` only when it serves refs to a client.
    git.remove_namespace()?;
    Ok(git)
}

impl Repo {
    pub(crate) fn get_repository(&self) -> Result<&Repository> {
        if let Some((git, _)) = self.git.get() {
            return Ok(git);
        }
        // Delegate to git, which supports every source of `safe.directory`.
        let directories = [self.root(), &self.root().join(".git"), &self.git_dir];
        if directories.into_iter().any(has_another_owner) {
            self.validate_with_git()?;
        }
        let handle = self.open().map_err(|error| self.prefer_git_error(error))?;
        Ok(&self.git.get_or_init(|| handle).0)
    }

    /// Returns git's error if git rejects this repository.
    fn validate_with_git(&self) -> Result<()> {
        match self.run_git(&["rev-parse", "--git-dir"]) {
            Err(Error::Git { message, .. }) => Err(Error::RepositoryRejected(message)),
            other => other.map(drop),
        }
    }

    /// Returns git's error, which is more actionable, if git also fails, and otherwise `error`.
    pub(crate) fn prefer_git_error(&self, error: impl Into<Error>) -> Error {
        self.validate_with_git().err().unwrap_or_else(|| error.into())
    }

    fn open(&self) -> Result<(Repository, Option<TempDir>)> {
        let is_linked = self.git_dir != self.common_dir();
        // libgit2 follows a symlinked HEAD as a regular file, and looks for the `shallow` file in
        // the wrong directory of a linked worktree.
        let needs_shim = self.git_dir.join("HEAD").is_symlink()
            || (is_linked && self.common_dir().join("shallow").exists());
        let shim = needs_shim.then(|| self.create_shim_git_dir()).transpose()?;
        let mut git = open_git_dir(shim.as_ref().map_or(&self.git_dir, TempDir::path))?;
        // The recorded path of a linked worktree is stale after the worktree is moved.
        git.set_workdir(self.root(), false)?;
        if !is_linked
            && let Some(worktree) = git.config()?.get_path("core.worktree").into_optional()?
        {
            let named = resolve_path(&self.git_dir.join(worktree));
            if named != self.root() {
                return Err(Error::WorktreeElsewhere { git_dir: self.git_dir.clone(), named });
            }
        }
        Ok((git, shim))
    }

    /// Creates a git directory of symlinks to the real one, in the layout that libgit2 expects.
    fn create_shim_git_dir(&self) -> Result<TempDir> {
        let directory = tempfile::Builder::new().prefix("reprogate-").tempdir()?;
        let get_path = |name: &str| directory.path().join(name);
        fs::write(get_path("commondir"), self.common_dir().as_os_str().as_encoded_bytes())?;
        symlink(self.common_dir().join("shallow"), get_path("shallow"))?;
        if let Some(name) = self.read_head_symlink() {
            fs::write(get_path("HEAD"), format!("ref: {name}\n"))?;
        }
        for entry in fs::read_dir(&self.git_dir)? {
            let name = entry?.file_name();
            let link = directory.path().join(&name);
            if link.symlink_metadata().is_err() {
                symlink(self.git_dir.join(name), link)?;
            }
        }
        Ok(directory)
    }

    /// Creates a repository with one empty commit, bypassing the user's hooks and signing keys.
    pub fn create_test_repository(directory: &Path, branch: &str) -> Result<()> {
        GitCommand::new(directory, &["init", "--quiet", "--template=", "--initial-branch", branch])
            .capture_stdout()?;
        let git = open_git_dir(&directory.join(".git"))?;
        let author = git2::Signature::now("reprogate", "reprogate")?;
        let tree = git.treebuilder(None)?.write()?;
        git.commit(Some("HEAD"), &author, &author, "Sample", &git.find_tree(tree)?, &[])?;
        Ok(())
    }
}
