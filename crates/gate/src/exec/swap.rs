//! Runs a tree variant in the worktree, with the fix's files swapped.

use std::path::Path;
use std::time::Duration;

use reprogate_repo::swap::WorktreeLock;
use reprogate_repo::{Overlay, Repo};

use super::watchdog::{WATCHDOG_ARGUMENT, Watchdog};
use super::{Executor, RunRequest, stale_output};
use crate::bug::TestCommand;
use crate::reason::{Reason, Result};
use crate::turn::TurnSnapshot;

/// The number of attempts to lock the worktree, which a hook or `status` may hold briefly.
const LOCK_RETRY_COUNT: u32 = 100;
const LOCK_RETRY_INTERVAL: Duration = Duration::from_millis(20);

/// Locks the worktree. A command must call this before it reads the tree.
pub(crate) fn lock_tree(repo: &Repo) -> Result<WorktreeLock<'_>> {
    for _ in 0..LOCK_RETRY_COUNT {
        if let Some(lock) = WorktreeLock::try_acquire(repo)? {
            return Ok(lock);
        }
        std::thread::sleep(LOCK_RETRY_INTERVAL);
    }
    Err(Reason::Busy.into())
}

impl Executor<'_> {
    pub(super) fn run_with_swap<T>(
        &mut self,
        lock: &WorktreeLock,
        overlay: &Overlay,
        operation: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.begin_swaps(lock)?;
        self.completed_setup_count = 0;
        let outcome =
            lock.apply_overlay(overlay).map_err(Into::into).and_then(|()| operation(self));
        lock.restore_files()?;
        (self.completed_setup_count, self.is_stale) = (0, true);
        stale_output::record_output(&self.tree.repo)?;
        outcome
    }

    /// Applies `overlay` permanently, and moves the files that it replaces to `directory`.
    pub fn install_overlay(
        &mut self,
        lock: &WorktreeLock,
        overlay: &Overlay,
        directory: &Path,
    ) -> Result<()> {
        self.begin_swaps(lock)?;
        lock.apply_overlay(overlay)?;
        Ok(lock.commit_overlay(directory)?)
    }

    /// Locks git until the executor is dropped, so that all later runs use the same `git` shim.
    fn begin_swaps(&mut self, lock: &WorktreeLock) -> Result<()> {
        if !self.has_swapped {
            TurnSnapshot::save_before_swap(self.tree)?;
            self.start_watchdog()?;
            self.has_swapped = true;
            lock.begin_swaps()?;
        }
        Ok(())
    }

    pub(super) fn start_watchdog(&mut self) -> Result<()> {
        if self.watchdog.is_none() {
            self.watchdog = Some(Watchdog::spawn(WATCHDOG_ARGUMENT, self.tree.repo.root())?);
        }
        Ok(())
    }

    /// Reruns commands on the unswapped worktree to replace output built from swapped files.
    ///
    /// `test` runs even if no stale file was found, since it may build outside the worktree.
    pub fn rebuild_stale_output(&mut self, test: &TestCommand) -> Result<()> {
        if std::mem::take(&mut self.is_stale) {
            self.print_step("Running on the working tree last, to rebuild stale output");
            self.run_quietly(|executor| match executor.run_setup_for_test(test)? {
                None => executor.run_test(test, test.list_modes()[0], (0, 1)).map(drop),
                Some(_) => Ok(()),
            })?;
        }
        for (command, timeout) in std::mem::take(&mut self.swapped_commands) {
            let command_line = self.format_command_line(&command);
            if stale_output::needs_rebuild(&self.tree.repo, &command_line)? {
                self.print_step(&format!("Running {command_line} again, to rebuild its output"));
                let request = RunRequest { timeout, ..RunRequest::new(&command) };
                self.run_quietly(|executor| executor.run_command(&request))?;
            }
        }
        Ok(())
    }
}
