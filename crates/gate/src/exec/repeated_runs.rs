//! Runs a test command, repeatedly if needed, to determine whether it fails or passes.

use std::time::Duration;

use reprogate_runner::{
    Failure, InvalidFailure, InvalidPass, Run, classify_failure, classify_pass,
};

use super::source_check::classify_run;
use super::{Executor, RunRequest};
use crate::bug::{Repro, TestCommand};
use crate::reason::{Reason, Result};
use crate::workspace::require_head;

const SETUP_FAILED_MESSAGE: &str = "`setup` failed";

/// The result of repeated runs, with the run that determined it.
type RunOutcome<T, E> = Result<(Result<T, E>, Run)>;

impl Executor<'_> {
    /// Runs `test` under each mode until one fails, and measures the failure rate.
    pub fn reproduce_failure(&mut self, test: &TestCommand) -> RunOutcome<Repro, Reason> {
        if let Some(run) = self.run_setup_for_test(test)? {
            return Ok((Err(Reason::SetupFailed), run));
        }
        let (modes, mut index) = (test.list_modes(), 0);
        loop {
            let (outcome, run) =
                self.count_failures(test, modes[index], test.get_run_count(), u32::MAX)?;
            let outcome = match (outcome, modes[index]) {
                (Err(InvalidFailure::Passed), _) if index + 1 < modes.len() => {
                    index += 1;
                    continue;
                }
                (Err(cause), _) => Err(Reason::NotAFailure(cause)),
                (Ok(_), Some(first)) if index == 0 => {
                    Err(Reason::FirstModeFails(test.format_mode(first)))
                }
                (Ok((failure, failed_runs)), mode) => Ok(Repro {
                    failed_runs,
                    failing_mode: mode.map(str::to_owned),
                    ..Repro::new(test.clone(), failure, require_head(&self.tree.repo)?)
                }),
            };
            return Ok((outcome, run));
        }
    }

    /// Checks that `repro` fails for any valid reason. A flaky repro is retried if it passes.
    pub fn check_repro_fails(&mut self, repro: &Repro) -> RunOutcome<Failure, InvalidFailure> {
        if let Some(run) = self.run_setup_for_test(&repro.test)? {
            return Ok((Err(InvalidFailure::DidNotBuild(SETUP_FAILED_MESSAGE.into())), run));
        }
        let max_run_count = if repro.is_flaky() { 3 * repro.get_required_pass_count() } else { 1 };
        let (outcome, run) =
            self.count_failures(&repro.test, repro.failing_mode.as_deref(), max_run_count, 1)?;
        Ok((outcome.map(|(failure, _)| failure), run))
    }

    /// Runs `test`, which is not a repro, once and classifies its failure.
    pub fn run_test_once(&mut self, test: &TestCommand) -> Result<Result<Failure, InvalidFailure>> {
        if self.run_setup_for_test(test)?.is_some() {
            return Ok(Err(InvalidFailure::DidNotBuild(SETUP_FAILED_MESSAGE.into())));
        }
        Ok(classify_failure(&self.run_test(test, None, (0, 1))?, &[]))
    }

    /// Checks that the tests of `repro` pass under every mode, for the required number of runs.
    pub fn check_repro_passes(&mut self, repro: &Repro) -> RunOutcome<(), InvalidPass> {
        if let Some(run) = self.run_setup_for_test(&repro.test)? {
            return Ok((Err(InvalidPass::DidNotBuild(SETUP_FAILED_MESSAGE.into())), run));
        }
        let (test, pass_count) = (&repro.test, repro.get_required_pass_count());
        let modes = test.list_modes();
        let mode_count = modes.len().try_into().unwrap_or(u32::MAX);
        self.check_deadline(&test.command, pass_count.saturating_mul(mode_count))?;
        let list_runs = |mode| (0..pass_count).map(move |run_index| (mode, run_index));
        let mut planned_runs = modes.into_iter().flat_map(list_runs).peekable();
        loop {
            let (mode, run_index) = planned_runs.next().unwrap_or_default();
            let run = self.run_test(test, mode, (run_index, pass_count))?;
            let outcome = classify_pass(&run, &repro.failure);
            if outcome.is_err() || planned_runs.peek().is_none() {
                return Ok((outcome, run));
            }
        }
    }

    /// Adds the `--setup` command of `test` to `setup_commands`, and runs those that are pending.
    pub(super) fn run_setup_for_test(&mut self, test: &TestCommand) -> Result<Option<Run>> {
        let line = test.options.setup.clone().filter(|line| !self.setup_commands.contains(line));
        self.setup_commands.extend(line);
        if self.scratch.is_some() {
            self.scratch_results.get_or_insert_default();
        }
        self.run_setup_commands()
    }

    /// Returns the first failure in `run_count` runs and how often it occurs, up to `max_failures`.
    fn count_failures(
        &mut self,
        test: &TestCommand,
        mode: Option<&str>,
        run_count: u32,
        max_failures: u32,
    ) -> RunOutcome<(Failure, u32), InvalidFailure> {
        let (mut first, mut failure_count, mut run_index) = (None::<(Failure, Run)>, 0, 0);
        loop {
            let run = self.run_test(test, mode, (run_index, run_count))?;
            run_index += 1;
            match (classify_failure(&run, &test.options.allow), &first) {
                (Ok(failure), None) => (first, failure_count) = (Some((failure, run)), 1),
                (Ok(failure), Some((first_failure, _))) => {
                    failure_count += u32::from(first_failure.overlaps(&failure));
                }
                (Err(InvalidFailure::Passed), first_failure)
                    if first_failure.is_some() || run_index < run_count => {}
                (Err(cause), _) => return Ok((Err(cause), run)),
            }
            let is_finished = run_index == run_count || failure_count == max_failures;
            if is_finished && let Some((failure, run)) = first {
                return Ok((Ok((failure, failure_count)), run));
            }
        }
    }

    /// Runs `test` under `mode`, as run `run_index` (0-based) of `total`.
    pub(super) fn run_test(
        &mut self,
        test: &TestCommand,
        mode: Option<&str>,
        (run_index, total): (u32, u32),
    ) -> Result<Run> {
        if run_index == 0 {
            let setting =
                mode.map(|value| format!("{} ", test.format_mode(value))).unwrap_or_default();
            self.print_step(&format!("Running {setting}{}", test.command));
        }
        let variable = test.options.modes.as_ref().map(|modes| modes.variable.clone());
        let run = self.run_command(&RunRequest {
            command: &test.command,
            variable: variable.zip(mode.map(str::to_owned)),
            timeout: test.options.timeout.map(|seconds| Duration::from_secs(seconds.get().into())),
            expect: test.options.expect.as_deref(),
            echo: run_index == 0,
        })?;
        if self.scratch.is_some() {
            self.scratch_results.get_or_insert_default().extend(classify_run(test, &run));
        }
        if total > 1 {
            self.report_progress("run", run_index as usize + 1, total as usize);
        }
        Ok(run)
    }
}
