//! A watchdog process that survives a `kill -9` of its parent. It kills the running test, and then
//! restores the swapped files or deletes the scratch checkout.
//!
//! It reads one process group ID per line from a pipe, and cleans up when the pipe closes.

use std::io::{BufRead, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use reprogate_repo::scratch::discard_slot;
use reprogate_repo::swap::WorktreeLock;
use reprogate_repo::{Repo, detach_process};

use super::launch::convert_process_error;
use super::stale_output;
use crate::reason::{Reason, Result};

/// The argument that starts this program as a watchdog. The next argument is the worktree's root.
pub const WATCHDOG_ARGUMENT: &str = "__watch";
/// The argument that starts a scratch checkout's watchdog. The next argument is its slot directory.
pub const SCRATCH_WATCHDOG_ARGUMENT: &str = "__watch-scratch";

pub(crate) struct Watchdog(Child);

impl Watchdog {
    /// Starts a watchdog. `mode` is [`WATCHDOG_ARGUMENT`] or [`SCRATCH_WATCHDOG_ARGUMENT`].
    pub fn spawn(mode: &str, directory: &Path) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe().map_err(convert_process_error)?);
        command.arg(mode).arg(directory);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self(detach_process(&mut command).spawn().map_err(convert_process_error)?))
    }

    /// Sends the running test's process `group` to the watchdog, or `None` if no test is running.
    pub fn set_process_group(&mut self, group: Option<u32>) {
        if let Some(pipe) = &mut self.0.stdin {
            // Ignore errors: if the watchdog has exited, the next command restores the files.
            let _ = writeln!(pipe, "{}", group.map(|group| group.to_string()).unwrap_or_default());
        }
    }

    /// Kills the watchdog process. Call this once no files need to be restored.
    pub fn kill_process(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Waits for `pipe` to close, and kills the process group on its last line.
fn kill_last_group(pipe: impl BufRead) {
    let last_line = pipe.lines().map_while(Result::ok).last();
    if let Some(group) = last_line.and_then(|line| line.parse().ok()) {
        reprogate_runner::kill_group(group);
    }
}

/// Runs the watchdog for the worktree at `root`.
pub fn run_watchdog(root: &Path, pipe: impl BufRead) -> Result<()> {
    kill_last_group(pipe);
    let repo = Repo::discover(root).ok_or(Reason::NoRepository)?;
    let _lock = WorktreeLock::acquire_and_restore(&repo)?;
    stale_output::record_output(&repo)
}

/// Runs the watchdog for the scratch checkout in `slot_directory`.
pub fn run_scratch_watchdog(slot_directory: &Path, pipe: impl BufRead) -> Result<()> {
    kill_last_group(pipe);
    Ok(discard_slot(slot_directory)?)
}
