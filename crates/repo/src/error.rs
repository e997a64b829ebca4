//! The crate's errors. `Display` prints only the cause, and each variant has a stable error code.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Error {
    /// The message of the inner error names the path, as those of `fs_err` and `tempfile` do.
    #[error(transparent)]
    #[strum(serialize = "file-error")]
    File(#[from] io::Error),
    #[error("cannot read the repository: {}", .0.message())]
    #[strum(serialize = "unreadable-repository")]
    Libgit2(#[from] git2::Error),
    #[error("git rejects this repository: {0}")]
    #[strum(serialize = "repository-refused")]
    RepositoryRejected(String),
    #[error("core.worktree points to {named}, which does not contain this repository's `.git`", named = named.display())]
    WorktreeElsewhere { git_dir: PathBuf, named: PathBuf },
    #[error("{} is encoded as UTF-16", .0.display())]
    #[strum(serialize = "utf-16")]
    Utf16(PathBuf),
    #[error("the `git` program is not on PATH")]
    NoGit,
    #[error("`git {command}` failed: {message}")]
    #[strum(serialize = "git-failed")]
    Git { command: String, message: String },
    #[error("the name of {0} is not UTF-8")]
    #[strum(serialize = "name-not-utf-8")]
    NotUtf8(String),
    #[error("{} has format version {version}, which is newer than this reprogate version supports", path.display())]
    #[strum(serialize = "newer-format")]
    UnsupportedVersion { path: PathBuf, version: u32 },
    #[error("cannot create a branch, because the git directory is read-only")]
    GitReadOnly,
    /// Contains the path of the index lock file.
    #[error("another git command has locked the index")]
    IndexBusy(PathBuf),
    /// Contains the swap directory, which has the user's files under `old`.
    #[error("the journal of an unfinished swap is corrupt")]
    DamagedJournal(PathBuf),
    #[error("{}: cannot move this file for a swap: {cause}", path.display())]
    #[strum(serialize = "immovable-file")]
    MoveFailed { path: PathBuf, cause: io::Error },
}

/// Adds the path to the I/O error of an operation that `fs_err` does not wrap.
pub trait WithPath<T> {
    fn with_path(self, path: &Path) -> Result<T>;
}

impl<T> WithPath<T> for io::Result<T> {
    fn with_path(self, path: &Path) -> Result<T> {
        let add_path = |cause| format!("{}: {cause}", path.display());
        Ok(self.map_err(|cause| io::Error::new(cause.kind(), add_path(cause)))?)
    }
}

/// Converts a "not found" error to `Ok(None)`.
pub(crate) trait IntoOptional<T, E> {
    fn into_optional(self) -> Result<Option<T>, E>;
}

impl<T> IntoOptional<T, io::Error> for io::Result<T> {
    fn into_optional(self) -> io::Result<Option<T>> {
        use io::ErrorKind::{IsADirectory, NotADirectory, NotFound};
        match self {
            Err(error) if let NotFound | NotADirectory | IsADirectory = error.kind() => Ok(None),
            other => other.map(Some),
        }
    }
}

impl<T> IntoOptional<T, git2::Error> for Result<T, git2::Error> {
    fn into_optional(self) -> Result<Option<T>, git2::Error> {
        use git2::ErrorCode::{NotFound, UnbornBranch};
        match self {
            Err(error) if matches!(error.code(), NotFound | UnbornBranch) => Ok(None),
            other => other.map(Some),
        }
    }
}
