//! Runs one command with a timeout, in the worktree or in the scratch checkout.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use reprogate_path::RepoPath;
use reprogate_repo::swap::prepend_shim_to_path;
use reprogate_runner::InvalidFailure::{DidNotBuild, DidNotStart, TimedOut};
use reprogate_runner::{CommandSpec, Run, RunObserver, Termination, classify_failure};
use serde::{Deserialize, Serialize};
use tracing::debug;

use super::stale_output::{self, remove_bytecode};
use super::{Executor, ObservedRun};
use crate::bug::Command;
use crate::cache::{CacheKey, ResultCache};
use crate::interrupt::check_interrupt;
use crate::reason::{Reason, Result};

/// The shortest run duration that is stored. A shorter run cannot exceed a hook's deadline.
const MIN_RECORDED_DURATION: Duration = Duration::from_secs(2);

/// The number of changed files whose directories are searched for test reports.
const MAX_PACKAGE_SEARCH_COUNT: usize = 50;

/// The parameters for one run of a command.
pub(crate) struct RunRequest<'a> {
    pub command: &'a Command,
    pub variable: Option<(String, String)>,
    pub timeout: Option<Duration>,
    pub expect: Option<&'a str>,
    /// If true, print the output. Only the first of repeated runs sets this.
    pub echo: bool,
}

impl<'a> RunRequest<'a> {
    pub fn new(command: &'a Command) -> Self {
        Self { command, variable: None, timeout: None, expect: None, echo: true }
    }
}

#[derive(Serialize, Deserialize)]
struct RecordedDuration {
    duration: Duration,
}

#[expect(clippy::needless_pass_by_value, reason = "`map_err` gives it by value")]
pub(super) fn convert_process_error(error: std::io::Error) -> Reason {
    Reason::ProcessFailed(error.to_string())
}

fn check_remaining_time(estimate: Duration, remaining: Duration) -> Result<()> {
    let (estimate_seconds, remaining_seconds) = (estimate.as_secs(), remaining.as_secs());
    let reason = Reason::TooSlowForHook { estimate_seconds, remaining_seconds };
    if estimate < remaining { Ok(()) } else { Err(reason.into()) }
}

fn compute_duration_key(command: &Command) -> CacheKey<RecordedDuration> {
    CacheKey::new(&("timing", command))
}

impl Executor<'_> {
    /// Runs each setup command that has not run on the current files. Returns the first failed run.
    pub fn run_setup_commands(&mut self) -> Result<Option<Run>> {
        self.directory_index.get_or_insert_default();
        while let Some(line) = self.setup_commands.get(self.completed_setup_count).cloned() {
            self.print_step(&format!("Running setup: {line}"));
            let command = Command::from_shell_line(&line);
            self.record_swapped_command(&command, true)?;
            let run = self.execute_request(&RunRequest::new(&command))?;
            let has_succeeded = run.termination == Termination::Exited(0);
            self.record_rebuild(&command, has_succeeded)?;
            if !has_succeeded {
                return Ok(Some(run));
            }
            self.completed_setup_count += 1;
        }
        Ok(None)
    }

    /// Runs a command with the artifacts of earlier runs hidden.
    pub fn run_command(&mut self, request: &RunRequest) -> Result<Run> {
        let is_swapped = self.record_swapped_command(request.command, false)?;
        let rerun = (request.command.clone(), request.timeout);
        if is_swapped && !self.swapped_commands.contains(&rerun) {
            self.swapped_commands.push(rerun);
        }
        let hidden_paths = self.hide_artifacts()?;
        let started_at = SystemTime::now();
        let run = self.execute_request(request);
        let collected = self.collect_artifacts(hidden_paths, started_at);
        let run = run.and_then(|run| collected.map(|()| run))?;
        let failure = classify_failure(&run, &[]);
        let has_built = !matches!(failure, Err(DidNotStart(_) | DidNotBuild(_) | TimedOut));
        self.record_rebuild(request.command, has_built)?;
        let (variant, command) = (self.variant, request.command.clone());
        if !self.observed_runs.iter().any(|it| it.variant == variant && it.command == command) {
            self.observed_runs.push(ObservedRun { variant, command, run: run.clone() });
        }
        if self.overlay_paths.is_empty() && run.termination != Termination::Exited(0) {
            self.failed_runs.push((request.command.clone(), run.clone()));
        }
        Ok(run)
    }

    /// Formats `command` as a redacted shell command line.
    pub(super) fn format_command_line(&self, command: &Command) -> String {
        let is_shell_line = |line: &&String| *command == Command::from_shell_line(line);
        let line = command.argv.last().filter(is_shell_line);
        self.redactor.redact_text(&line.cloned().unwrap_or_else(|| command.to_string()))
    }

    /// If files are swapped, records that `command` is about to run on them, and returns true.
    fn record_swapped_command(&self, command: &Command, is_setup: bool) -> Result<bool> {
        let is_swapped = self.scratch.is_none() && !self.overlay_paths.is_empty();
        if is_swapped {
            let command_line = self.format_command_line(command);
            stale_output::record_command(&self.tree.repo, &command_line, is_setup)?;
        }
        Ok(is_swapped)
    }

    fn record_rebuild(&mut self, command: &Command, has_built: bool) -> Result<()> {
        if self.scratch.is_some() || !self.overlay_paths.is_empty() {
            return Ok(());
        }
        self.is_stale = false;
        let completed = has_built.then(|| self.format_command_line(command));
        stale_output::record_rebuild(&self.tree.repo, completed.as_deref())
    }

    /// Fails with `TooSlowForHook` if `run_count` runs of `command` would exceed the deadline.
    pub fn check_deadline(&self, command: &Command, run_count: u32) -> Result<()> {
        let Some(deadline) = self.deadline else { return Ok(()) };
        let cache = ResultCache::new(&self.tree.repo, true);
        let timing = cache.load(&compute_duration_key(command))?;
        let estimate = timing.map_or(Duration::ZERO, |run| run.duration.saturating_mul(run_count));
        check_remaining_time(estimate, deadline.saturating_duration_since(Instant::now()))
    }

    /// Returns true if `frame_path`, printed by a command that ran in `directory`, is a test file.
    ///
    /// The path may be absolute, a URL or truncated, so its longest suffix that exists is classified.
    /// If no suffix exists, its last two components are classified.
    fn is_test_frame(&self, frame_path: &str, directory: &Path) -> bool {
        let root = self.tree.repo.root();
        let (text, checkout) = (directory.to_string_lossy(), self.scratch.as_ref());
        let original = checkout.map(|checkout| checkout.scratch.restore_original_paths(&text));
        let directory = original.as_ref().map_or(directory, Path::new);
        let prefixes = [directory.strip_prefix(root).unwrap_or("".as_ref()), "".as_ref()];
        let parts: Vec<_> =
            frame_path.split('/').filter(|part| !matches!(*part, "" | "." | "..")).collect();
        let suffixes = (0..parts.len()).map(|index| parts[index..].join("/"));
        let mut paths = suffixes.flat_map(|suffix| prefixes.map(|prefix| prefix.join(&suffix)));
        let path = paths.find(|path| root.join(path).is_file());
        let path = path.unwrap_or_else(|| parts[parts.len().saturating_sub(2)..].iter().collect());
        self.tree.get_class(&path.to_string_lossy()) == reprogate_policy::FileClass::Test
    }

    /// Returns the directories above the changed files, in which a build tool may write its reports.
    fn list_package_directories(&self) -> Vec<PathBuf> {
        let paths = self.tree.changes.keys().take(MAX_PACKAGE_SEARCH_COUNT);
        let directories: BTreeSet<_> = paths.flat_map(|path| RepoPath(path).ancestors()).collect();
        directories.into_iter().map(|directory| self.get_checkout_root().join(directory)).collect()
    }

    fn build_command_spec(&self, request: &RunRequest, timeout: Duration) -> CommandSpec {
        let (repo, placeholders) = (&self.tree.repo, &self.redactor.placeholders);
        let (argv, dir, mut env) = request.command.expand_placeholders(placeholders, &self.secrets);
        env.extend(request.variable.clone());
        let expected_text = request.expect.map(|text| placeholders.expand_placeholders(text));
        let (package_directories, unset_variables) = (self.list_package_directories(), &[]);
        let mut spec = CommandSpec {
            argv,
            dir,
            package_directories,
            env,
            unset_variables,
            timeout,
            expected_text,
        };
        if let Some(checkout) = &self.scratch {
            checkout.relocate_command(&mut spec);
            return spec;
        }
        remove_bytecode(repo.root(), self.tree.changes.keys().chain(&self.overlay_paths));
        if self.has_swapped {
            let path = spec.get_variable("PATH").and_then(|path| prepend_shim_to_path(repo, &path));
            spec.env.extend(path.map(|path| ("PATH".to_owned(), path)));
        }
        spec
    }

    fn execute_request(&mut self, request: &RunRequest) -> Result<Run> {
        check_interrupt()?;
        let timeout = request.timeout.unwrap_or(self.tree.config.timeout());
        let get_remaining = |deadline: Instant| deadline.saturating_duration_since(Instant::now());
        let remaining = self.deadline.map_or(timeout, get_remaining);
        let spec = self.build_command_spec(request, timeout.min(remaining));
        let observer = &mut OutputForwarder { executor: self, echo: request.echo };
        let outcome = reprogate_runner::run_command(&spec, observer);
        self.set_process_group(None);
        let mut run = outcome.map_err(convert_process_error)?;
        check_interrupt()?;

        debug!(termination = ?run.termination, duration = ?run.duration, is_scratch = self.scratch.is_some(), "a run ended");
        let has_timed_out = run.termination == Termination::TimedOut;
        let (cache, key) =
            (ResultCache::new(&self.tree.repo, true), compute_duration_key(request.command));
        if let Some(checkout) = &self.scratch {
            let relocate_back = |text: &str| checkout.scratch.restore_original_paths(text);
            run.redact(relocate_back, relocate_back);
        } else if run.duration > MIN_RECORDED_DURATION && !(has_timed_out && remaining >= timeout) {
            cache.store(&key, &RecordedDuration { duration: run.duration })?;
        } else {
            cache.remove(&key)?;
        }
        if has_timed_out && remaining < timeout {
            check_remaining_time(run.duration.max(remaining), remaining)?;
        }
        run.detect_undefined_names(&|path| self.is_test_frame(path, &spec.dir));
        self.redactor.redact_run(&mut run);
        if !self.is_quiet {
            self.console.report_run_end(run.output(), run.termination != Termination::Exited(0));
        }
        Ok(run)
    }

    fn set_process_group(&mut self, group: Option<u32>) {
        if let Some(checkout) = &self.scratch {
            checkout.watchdog.borrow_mut().set_process_group(group);
        } else if let Some(watchdog) = &mut self.watchdog {
            watchdog.set_process_group(group);
        }
    }
}

struct OutputForwarder<'r, 'a> {
    executor: &'r mut Executor<'a>,
    echo: bool,
}

impl RunObserver for OutputForwarder<'_, '_> {
    fn on_start(&mut self, group: u32) {
        self.executor.set_process_group(Some(group));
    }

    fn on_output(&mut self, bytes: &[u8]) {
        if self.echo && !self.executor.is_quiet {
            self.executor.console.print_output(bytes);
        } else {
            self.executor.console.log_output(bytes);
        }
    }

    fn is_interrupted(&self) -> bool {
        check_interrupt().is_err()
    }
}
