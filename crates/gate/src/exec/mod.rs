//! Running commands on a tree variant: in the worktree by a swap, or in a scratch checkout.

mod artifacts;
mod launch;
mod notes;
mod repeated_runs;
mod scratch;
mod source_check;
mod stale_output;
mod swap;
mod toolchains;
mod watchdog;

use std::rc::Rc;
use std::time::{Duration, Instant};

pub(crate) use artifacts::clear_artifact_list;
pub(crate) use launch::RunRequest;
use reprogate_repo::scratch::ScratchLocation;
use reprogate_repo::swap::WorktreeLock;
use reprogate_repo::{DirectoryIndex, Overlay};
use reprogate_runner::Run;
pub(crate) use scratch::ScratchCheckout;
use source_check::ScratchResult;
pub(crate) use swap::lock_tree;
use watchdog::Watchdog;
pub use watchdog::{
    SCRATCH_WATCHDOG_ARGUMENT, WATCHDOG_ARGUMENT, run_scratch_watchdog, run_watchdog,
};

use crate::bug::{Command, TestCommand};
use crate::interrupt::{catch_interrupts, check_interrupt};
use crate::messages::format_list;
use crate::reason::{Reason, Result};
use crate::tree_variant::TreeVariant;
use crate::workspace::{Redactor, Secrets, WorktreeDiff};

/// Receives progress messages and test output to display to the user.
pub trait Console {
    /// Prints a description of the next step.
    fn print_step(&mut self, text: &str);
    /// Prints output from the running test.
    fn print_output(&mut self, bytes: &[u8]);
    /// Receives the output of repeated or auxiliary runs, which is logged but not displayed.
    fn log_output(&mut self, _: &[u8]) {}
    /// Reports the end of a run, with its truncated and redacted output.
    fn report_run_end(&mut self, _output: &str, _has_failed: bool) {}
    /// Reports that `done` of `total` items are complete.
    fn report_progress(&mut self, label: &str, done: usize, total: usize);
}

/// A console that discards all output. Hooks use it.
pub(crate) struct NullConsole;

impl Console for NullConsole {
    fn print_step(&mut self, _: &str) {}
    fn print_output(&mut self, _: &[u8]) {}
    fn report_progress(&mut self, _: &str, _: usize, _: usize) {}
}

/// The checkout in which commands run.
#[derive(Clone, Copy)]
pub(crate) enum RunLocation<'a> {
    /// Runs in the worktree. A variant is swapped in, unless the git directory is read-only.
    Worktree(&'a WorktreeLock<'a>),
    /// Runs in the worktree until a variant is needed, and from then on in a scratch checkout.
    ScratchOnDemand(&'a WorktreeLock<'a>),
    /// Runs in this scratch checkout only.
    Scratch(&'a Rc<ScratchCheckout>),
}

impl<'a> From<&'a WorktreeLock<'a>> for RunLocation<'a> {
    fn from(lock: &'a WorktreeLock<'a>) -> Self {
        Self::Worktree(lock)
    }
}

/// The first run of a command on a tree variant.
#[derive(Clone)]
pub(crate) struct ObservedRun {
    pub variant: TreeVariant,
    pub command: Command,
    pub run: Run,
}

/// Runs commands on the variants of one tree.
pub(crate) struct Executor<'a> {
    tree: &'a WorktreeDiff,
    checkout: RunLocation<'a>,
    /// The scratch checkout. Once set, every run uses it, so that runs differ only in the overlay.
    scratch: Option<Rc<ScratchCheckout>>,
    console: &'a mut dyn Console,
    deadline: Option<Instant>,
    secrets: Secrets,
    redactor: Redactor,
    watchdog: Option<Watchdog>,
    has_swapped: bool,
    /// The paths in the currently applied overlay.
    overlay_paths: Vec<String>,
    /// The variant that the current overlay creates.
    variant: TreeVariant,
    observed_runs: Vec<ObservedRun>,
    /// The setup command from the configuration, followed by those of the repros that have run.
    setup_commands: Vec<String>,
    /// The number of `setup_commands` that have run since the files last changed.
    completed_setup_count: usize,
    /// The file index for detecting artifacts. `None` until a test runs, so that files written by
    /// the `notify` command are not artifacts.
    directory_index: Option<DirectoryIndex>,
    /// The hidden artifacts that have already been reported on the console.
    announced_artifacts: Vec<String>,
    /// True if the last run was on a swapped tree, so its build output is out of date.
    is_stale: bool,
    /// The commands that ran on a swapped tree, with their timeouts.
    swapped_commands: Vec<(Command, Option<Duration>)>,
    /// The runs on the unchanged tree that did not succeed.
    failed_runs: Vec<(Command, Run)>,
    /// The test results from the scratch checkout, or `None` until a test command has run there.
    scratch_results: Option<Vec<ScratchResult>>,
    is_quiet: bool,
}

impl<'a> Executor<'a> {
    pub fn new(
        tree: &'a WorktreeDiff,
        checkout: impl Into<RunLocation<'a>>,
        secrets: Secrets,
        console: &'a mut dyn Console,
    ) -> Result<Self> {
        catch_interrupts()?;
        Ok(Self {
            redactor: Redactor::for_runs(tree, &secrets),
            tree,
            checkout: checkout.into(),
            scratch: None,
            console,
            deadline: None,
            secrets,
            watchdog: None,
            has_swapped: false,
            overlay_paths: Vec::new(),
            variant: TreeVariant::CURRENT,
            observed_runs: Vec::new(),
            setup_commands: tree.config.setup.iter().cloned().collect(),
            completed_setup_count: 0,
            directory_index: None,
            announced_artifacts: Vec::new(),
            is_stale: false,
            swapped_commands: Vec::new(),
            failed_runs: Vec::new(),
            scratch_results: None,
            is_quiet: false,
        })
    }

    /// Sets a hook's deadline. An executor with a deadline never swaps.
    pub fn with_deadline(mut self, deadline: Option<Instant>) -> Self {
        self.deadline = deadline;
        self
    }

    pub fn has_swapped(&self) -> bool {
        self.has_swapped
    }

    pub fn is_in_scratch(&self) -> bool {
        self.scratch.is_some()
    }

    /// Switches later runs of the unchanged tree back to the worktree.
    pub fn leave_scratch(&mut self) {
        if self.scratch.take().is_some() {
            (self.completed_setup_count, self.directory_index) = (0, None);
        }
    }

    /// Returns the runs on the unchanged tree that did not succeed, since the last call.
    pub fn take_failed_runs(&mut self) -> Vec<(Command, Run)> {
        std::mem::take(&mut self.failed_runs)
    }

    pub fn take_observed_runs(&mut self) -> Vec<ObservedRun> {
        std::mem::take(&mut self.observed_runs)
    }

    /// Stops running the `--setup` command of `test` before other commands.
    pub fn forget_setup(&mut self, test: &TestCommand) {
        let is_own = |line: &String| {
            Some(line) == test.options.setup.as_ref()
                && Some(line) != self.tree.config.setup.as_ref()
        };
        if let Some(index) = self.setup_commands.iter().position(is_own) {
            self.setup_commands.remove(index);
            self.completed_setup_count = self.completed_setup_count.min(index);
        }
    }

    pub fn can_swap(&self) -> bool {
        self.deadline.is_none()
    }

    pub fn print_step(&mut self, text: &str) {
        if !self.is_quiet {
            self.console.print_step(text);
        }
    }

    pub fn report_progress(&mut self, label: &str, done: usize, total: usize) {
        if !self.is_quiet {
            self.console.report_progress(label, done, total);
        }
    }

    /// Calls `operation` with console output suppressed, for repeated or auxiliary runs.
    pub fn run_quietly<T>(&mut self, operation: impl FnOnce(&mut Self) -> T) -> T {
        let was_quiet = std::mem::replace(&mut self.is_quiet, true);
        let outcome = operation(self);
        self.is_quiet = was_quiet;
        outcome
    }

    /// Calls `operation` with `overlay` applied. `variant` names the resulting tree in messages.
    pub fn run_with_overlay<T>(
        &mut self,
        overlay: &Overlay,
        variant: TreeVariant,
        operation: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        check_interrupt()?;
        if !overlay.is_empty() && !self.can_swap() {
            return Err(Reason::NeedsSwap(Vec::new()).into());
        }
        self.choose_checkout(overlay)?;
        (self.overlay_paths, self.variant) = (overlay.keys().cloned().collect(), variant);
        let outcome = match (self.scratch.clone(), self.get_lock()) {
            (Some(scratch), _) => {
                self.print_step(&format!("Checking out {variant} in the scratch checkout"));
                self.completed_setup_count = 0;
                scratch.check_out_tree(self.tree, overlay).and_then(|()| operation(self))
            }
            (None, Some(lock)) if !overlay.is_empty() => {
                self.print_step(&format!("Swapping in {variant}: {}", format_list(overlay.keys())));
                self.run_with_swap(lock, overlay, operation)
            }
            _ => operation(self),
        };
        (self.overlay_paths, self.variant) = (Vec::new(), TreeVariant::CURRENT);
        check_interrupt().and(outcome)
    }

    fn choose_checkout(&mut self, overlay: &Overlay) -> Result<()> {
        let scratch = match self.checkout {
            _ if self.scratch.is_some() => return Ok(()),
            RunLocation::Scratch(scratch) => scratch.clone(),
            _ if overlay.is_empty() => return Ok(()),
            // A swap writes to the git directory, to back up files and to lock the index.
            RunLocation::Worktree(_) if !self.tree.repo.is_git_read_only() => return Ok(()),
            _ => Rc::new(ScratchCheckout::open(self.tree, ScratchLocation::Cache, self.console)?),
        };
        (self.scratch, self.directory_index) = (Some(scratch), None);
        Ok(())
    }

    fn get_lock(&self) -> Option<&'a WorktreeLock<'a>> {
        match self.checkout {
            RunLocation::Worktree(lock) | RunLocation::ScratchOnDemand(lock) => Some(lock),
            RunLocation::Scratch(_) => None,
        }
    }

    /// Finishes a comparison of variants for `test`. Rebuilds output that a swap made stale, and
    /// fails if the runs in a scratch checkout did not load its source.
    pub fn finish_comparison(&mut self, test: &TestCommand) -> Result<()> {
        self.rebuild_stale_output(test)?;
        self.check_source_is_loaded(test)
    }
}

impl Drop for Executor<'_> {
    /// Ends the swaps. On failure, the watchdog retries at exit, and then the next command does.
    fn drop(&mut self) {
        if let (Some(lock), Some(watchdog)) = (self.get_lock(), &mut self.watchdog)
            && lock.end_swaps().is_ok()
        {
            watchdog.kill_process();
        }
    }
}
