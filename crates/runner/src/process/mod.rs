//! Runs a command to completion, and kills all of its remaining processes.

mod environment;
#[cfg_attr(windows, path = "windows.rs")]
mod unix;

use std::io;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use unix::ProcessGroup;
pub use unix::{kill_group, register_interrupt_flag};

use crate::junit_xml::ReportCollector;
use crate::run::{Run, RunRecorder, Termination};

/// The time between SIGTERM and SIGKILL.
const KILL_TIMEOUT: Duration = Duration::from_secs(2);
/// The time to wait for output after the command exits, as with `exec > >(tee log)`.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(250);
/// The polling interval for `RunObserver::is_interrupted`. Output or an exit ends the wait early.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// The maximum number of reads after the kill: enough to drain a full pipe, but finite in case a
/// surviving process keeps writing.
const MAX_FINAL_READ_COUNT: usize = 32;

/// A command with its working directory, environment and timeout.
#[derive(Clone, Debug)]
pub struct CommandSpec {
    /// The program and its arguments, passed without shell interpretation.
    pub argv: Vec<String>,
    /// The working directory, against which a relative program path resolves.
    pub dir: PathBuf,
    /// Further directories to search for `JUnit` XML reports, absolute or relative to `dir`.
    pub package_directories: Vec<PathBuf>,
    /// Environment variables that override the inherited ones.
    pub env: Vec<(String, String)>,
    /// Variables that the command does not inherit.
    pub unset_variables: &'static [&'static str],
    pub timeout: Duration,
    /// Text that the output of a failure must contain.
    pub expected_text: Option<String>,
}

impl CommandSpec {
    /// Returns the value that the command will have for the variable `name`.
    pub fn get_variable(&self, name: &str) -> Option<String> {
        let override_entry = self.env.iter().rfind(|(other, _)| other == name);
        override_entry.map(|(_, value)| value.clone()).or_else(|| std::env::var(name).ok())
    }
}

/// Receives the events of a running command, and can interrupt it.
pub trait RunObserver {
    /// Called with the process group ID after the command has started.
    fn on_start(&mut self, group_id: u32);
    /// Called with each unmodified chunk of stdout and stderr.
    fn on_output(&mut self, bytes: &[u8]);
    /// Returns true if the command should be terminated early.
    fn is_interrupted(&self) -> bool;
}

/// Runs `spec`. A failure to spawn is returned as [`Termination::NotStarted`], not as an error.
pub fn run_command(spec: &CommandSpec, observer: &mut dyn RunObserver) -> io::Result<Run> {
    let reports = ReportCollector::new(spec);
    let started_at = Instant::now();
    let mut recorder =
        RunRecorder::new(&spec.argv, spec.expected_text.as_deref()).with_directory(&spec.dir);
    let (pipe, writer) = io::pipe()?;
    let termination = match spawn_command(&reports.spec, writer.try_clone()?.into(), writer.into())
    {
        Err(reason) => Termination::NotStarted(reason),
        Ok(child) => {
            let group = ProcessGroup::new(child, pipe)?;
            observer.on_start(group.id());
            wait_for_termination(group, spec.timeout, observer, &mut recorder)?
        }
    };
    let duration = started_at.elapsed();
    Ok(recorder.with_report_results(reports.collect_results()).finish(termination, duration))
}

fn spawn_command(spec: &CommandSpec, stdout: Stdio, stderr: Stdio) -> Result<Child, String> {
    let (program, arguments) = spec.argv.split_first().ok_or("the command is empty")?;
    let dir = std::path::absolute(&spec.dir).ok().filter(|dir| dir.is_dir());
    let dir = dir.ok_or_else(|| format!("{} is not a directory", spec.dir.display()))?;
    let mut command =
        if program.contains('/') { Command::new(dir.join(program)) } else { Command::new(program) };
    command.args(arguments).stdin(Stdio::null()).stdout(stdout).stderr(stderr);
    command.env("PWD", dir.components().collect::<PathBuf>()).current_dir(dir);
    command.envs(spec.env.iter().cloned()).envs(environment::build_runner_environment(spec));
    for name in spec.unset_variables {
        command.env_remove(name);
    }
    unix::spawn_group_leader(command).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => format!("{program}: command not found"),
        io::ErrorKind::PermissionDenied => format!("{program}: permission denied"),
        _ => format!("{program}: {error}"),
    })
}

fn wait_for_termination(
    mut group: ProcessGroup,
    timeout: Duration,
    observer: &mut dyn RunObserver,
    recorder: &mut RunRecorder,
) -> io::Result<Termination> {
    let started_at = Instant::now();
    let mut buffer = vec![0; 64 * 1024];
    let mut forward_output =
        |group: &mut ProcessGroup, observer: &mut dyn RunObserver, read_timeout| {
            let length = group.read_output(&mut buffer, read_timeout)?;
            if length > 0 {
                observer.on_output(&buffer[..length]);
                recorder.feed(&buffer[..length]);
            }
            io::Result::Ok(length)
        };

    let early_termination = loop {
        if observer.is_interrupted() {
            break Some(Termination::Interrupted);
        }
        if group.has_exited() {
            break None;
        }
        let Some(remaining_time) = timeout.checked_sub(started_at.elapsed()) else {
            break Some(Termination::TimedOut);
        };
        forward_output(&mut group, observer, remaining_time.min(POLL_INTERVAL))?;
    };

    let mut deadline = Instant::now() + DRAIN_TIMEOUT;
    if early_termination.is_some() {
        group.terminate();
        deadline = Instant::now() + KILL_TIMEOUT;
    }
    while !(group.has_exited() && group.is_drained())
        && let Some(remaining_time) = deadline.checked_duration_since(Instant::now())
    {
        forward_output(&mut group, observer, remaining_time)?;
    }

    group.kill();
    for _ in 0..MAX_FINAL_READ_COUNT {
        if forward_output(&mut group, observer, Duration::ZERO)? == 0 {
            break;
        }
    }
    let termination = group.reap()?;
    Ok(early_termination.unwrap_or(termination))
}
