//! Blocks git operations on swapped files, without affecting tests that run git.
//!
//! Git's `index.lock` blocks commits and checkouts, and a linked worktree is locked against
//! removal. Tests get a `git` shim on their PATH, which uses a private index for this worktree
//! only. Setting `GIT_INDEX_FILE` for the whole run would also affect the repositories that tests
//! create.

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use fs_err as fs;

use crate::error::{IntoOptional, WithPath};
use crate::store::{StateStore, read_file, remove_file};
use crate::{Error, Repo, Result, files, platform, resolve_path};

/// The argument that runs this program as the `git` shim. The worktree root follows it.
pub const GIT_SHIM_ARG: &str = "__git";

const SHIM_DIRECTORY: &str = "git-for-tests";
const LOCK_TEXT: &[u8] =
    b"held by reprogate while it runs a proof; `reprogate status` clears a stale one\n";
/// The retry count and interval. An editor's background `git status` briefly locks the index.
const INDEX_LOCK_RETRY: (u32, Duration) = (40, Duration::from_millis(50));
/// Git's global options that take a value.
const OPTIONS_WITH_VALUE: [&str; 6] =
    ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"];

fn get_shim_directory(repo: &Repo) -> PathBuf {
    StateStore::new(&repo.git_dir).get_path(SHIM_DIRECTORY)
}

/// Returns true if the index lock from [`lock_git`] exists, so no checkout can have happened.
pub(super) fn is_git_locked(repo: &Repo) -> bool {
    fs::read(repo.git_dir.join("index.lock")).is_ok_and(|text| text == LOCK_TEXT)
}

pub(super) fn lock_git(repo: &Repo) -> Result<()> {
    if repo.is_git_read_only() {
        // No lock file can be created. The swap is brief, since no test runs on swapped files.
        return Ok(());
    }
    let directory = get_shim_directory(repo);
    files::remove_directory(&directory)?;
    fs::create_dir_all(directory.join("bin"))?;
    if repo.git_dir != repo.common_dir() {
        // If the user has already locked the worktree, that lock is sufficient.
        create_lock(&directory, &repo.git_dir.join("locked"))?;
    }
    let index_lock = repo.git_dir.join("index.lock");
    for _ in 0..INDEX_LOCK_RETRY.0 {
        if create_lock(&directory, &index_lock)? {
            return install_shim(repo, &directory);
        }
        std::thread::sleep(INDEX_LOCK_RETRY.1);
    }
    Err(Error::IndexBusy(index_lock))
}

/// Atomically creates `lock` with `LOCK_TEXT`, which recovery checks. Returns false if it exists.
fn create_lock(directory: &Path, lock: &Path) -> Result<bool> {
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(LOCK_TEXT)?;
    file.as_file().sync_all().with_path(file.path())?;
    match file.persist_noclobber(lock).map_err(|failure| failure.error) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        result => result.map(|_| true).with_path(lock),
    }
}

fn install_shim(repo: &Repo, directory: &Path) -> Result<()> {
    fs::copy(repo.git_dir.join("index"), directory.join("index")).into_optional()?;
    let program = env::current_exe().with_path(directory)?;
    let argv = [program.as_os_str(), GIT_SHIM_ARG.as_ref(), repo.root().as_os_str()];
    Ok(platform::write_launcher(&directory.join("bin/git"), &argv)?)
}

pub(super) fn unlock_git(repo: &Repo) -> Result<()> {
    for lock in ["index.lock", "locked"].map(|name| repo.git_dir.join(name)) {
        if read_file(&lock)?.is_some_and(|text| text == LOCK_TEXT) {
            remove_file(&lock)?;
        }
    }
    files::remove_directory(&get_shim_directory(repo))
}

fn get_shim_bin_directory(repo: &Repo) -> PathBuf {
    get_shim_directory(repo).join("bin")
}

/// Prepends the shim's directory to the PATH value `path`, for tests run while git is locked.
pub fn prepend_shim_to_path(repo: &Repo, path: &str) -> Option<String> {
    let directories = std::iter::once(get_shim_bin_directory(repo)).chain(env::split_paths(path));
    env::join_paths(directories).ok()?.into_string().ok()
}

/// Replaces this process with the real git. Returns only on error.
pub fn run_git_shim(root: &Path, args: &[OsString]) -> io::Error {
    let Some(repo) = Repo::discover(root) else { return io::ErrorKind::NotFound.into() };
    let (path, shim_bin) = (env::var_os("PATH").unwrap_or_default(), get_shim_bin_directory(&repo));
    let other_directories = env::split_paths(&path).filter(|directory| *directory != shim_bin);
    let mut git = Command::new("git");
    git.args(args).env("PATH", env::join_paths(other_directories).unwrap_or_default());
    if env::var_os("GIT_INDEX_FILE").is_none()
        && resolve_git_directory(args) == Some(resolve_path(&repo.git_dir))
    {
        git.env("GIT_INDEX_FILE", shim_bin.with_file_name("index"));
    }
    platform::exec_command(&mut git)
}

/// Returns the git directory whose index a git command with `args` would use.
fn resolve_git_directory(args: &[OsString]) -> Option<PathBuf> {
    let mut cwd = env::current_dir().ok()?;
    let mut explicit_git_dir = env::var_os("GIT_DIR");
    let mut args = args.iter();
    loop {
        match args.next()?.to_str()? {
            "-C" => cwd.push(args.next()?),
            "--git-dir" => explicit_git_dir = args.next().cloned(),
            option if OPTIONS_WITH_VALUE.contains(&option) => drop(args.next()),
            option if let Some(value) = option.strip_prefix("--git-dir=") => {
                explicit_git_dir = Some(value.into());
            }
            option if option.starts_with('-') => {}
            // These commands write the index of another checkout.
            "clone" | "init" | "worktree" => return None,
            _ => break,
        }
    }
    let git_dir = explicit_git_dir.map(|git_dir| cwd.join(git_dir));
    let git_dir = git_dir.or_else(|| Some(Repo::discover(&resolve_path(&cwd))?.git_dir))?;
    Some(resolve_path(&git_dir))
}
