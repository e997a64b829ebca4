//! Runs `git` as a subprocess.

use std::io::{self, Seek, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::error::WithPath;
use crate::{Error, Result};

/// The maximum size of a file that is read into memory in full.
pub(crate) const MAX_IN_MEMORY_BYTES: u64 = 4 << 20;

/// Limits git's memory: by default it maps packs in 1 GiB windows, which stay resident.
const MEMORY_LIMIT_CONFIG: [&str; 3] =
    ["core.packedGitWindowSize=8m", "core.packedGitLimit=32m", "core.deltaBaseCacheLimit=16m"];

/// Prevents git from running hooks or writing other files beside a private index.
const PRIVATE_INDEX_CONFIG: &str = "core.splitIndex=false core.fsmonitor=false \
    core.untrackedCache=false core.hooksPath=/dev/null index.sparse=false";

/// A git command to run in a worktree.
pub(crate) struct GitCommand {
    command: Command,
    subcommand: String,
}

/// A running git process.
pub(crate) struct GitProcess {
    child: Child,
    subcommand: String,
}

impl GitCommand {
    pub fn new(root: &Path, args: &[&str]) -> Self {
        let mut command = Command::new("git");
        command.arg("-C").arg(root).args(["--no-optional-locks", "--literal-pathspecs"]);
        // Match git2 and fresh clones, neither of which applies replace refs.
        command.arg("--no-replace-objects");
        command.arg("-c").arg(format!("core.bigFileThreshold={MAX_IN_MEMORY_BYTES}"));
        command.args(MEMORY_LIMIT_CONFIG.iter().flat_map(|setting| ["-c", setting])).args(args);
        // Git sets these variables for its hooks, and they would select another repository.
        command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let subcommand = args.iter().find(|arg| !arg.starts_with('-') && !arg.contains('='));
        Self { command, subcommand: subcommand.copied().unwrap_or_default().to_owned() }
    }

    /// Creates a command that uses the file `index` instead of the real index, and runs no hooks.
    pub fn with_index(root: &Path, index: &Path, args: &[&str]) -> Self {
        let settings = PRIVATE_INDEX_CONFIG.split(' ').flat_map(|setting| ["-c", setting]);
        let mut git = Self::new(root, &settings.chain(args.iter().copied()).collect::<Vec<_>>());
        git.command.env("GIT_INDEX_FILE", index);
        git
    }

    /// Passes `bytes` as stdin through a temporary file in `directory`, to avoid a pipe deadlock.
    pub fn with_stdin(mut self, directory: &Path, bytes: &[u8]) -> Result<Self> {
        let mut file = tempfile::tempfile_in(directory).with_path(directory)?;
        file.write_all(bytes).and_then(|()| file.rewind()).with_path(directory)?;
        self.command.stdin(file);
        Ok(self)
    }

    pub fn spawn(mut self) -> Result<GitProcess> {
        let child = match self.command.spawn() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(Error::NoGit),
            child => child.with_path(Path::new("git"))?,
        };
        Ok(GitProcess { child, subcommand: self.subcommand })
    }

    pub fn capture_stdout(self) -> Result<String> {
        self.spawn()?.wait_for_stdout()
    }
}

impl GitProcess {
    pub fn wait_for_stdout(self) -> Result<String> {
        let output = self.child.wait_with_output().with_path(Path::new("git"))?;
        if !output.status.success() {
            let message = String::from_utf8_lossy(&output.stderr).trim().to_owned();
            return Err(Error::Git { command: self.subcommand, message });
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
