//! Process groups, signals and polling on Linux and macOS.
//!
//! The leader is reaped only after its group is killed, so the id that we signal is never reused.

use std::io::{self, PipeReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;
use std::{fs, thread};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use crate::run::Termination;

/// Returns a flag that is set when this process receives a termination signal.
///
/// From this call on, those signals no longer end the process, so the caller has to check the flag.
pub fn register_interrupt_flag() -> io::Result<Arc<AtomicBool>> {
    let flag = Arc::default();
    for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
        signal_hook::flag::register(signal, Arc::clone(&flag))?;
    }
    Ok(flag)
}

/// Sends SIGKILL to a process group, if it still exists.
pub fn kill_group(group_id: u32) {
    signal_group(group_id, Signal::KILL);
}

fn signal_group(group_id: u32, signal: Signal) {
    // The kernel treats ID 0 as our own group, and ID 1 as every process that we may signal.
    if let Some(group) = i32::try_from(group_id).ok().filter(|id| *id > 1).and_then(Pid::from_raw) {
        let _ = process::kill_process_group(group, signal);
    }
}

/// Spawns `command` as a group leader. Consuming it closes our copies of the pipe's write end.
pub(super) fn spawn_group_leader(mut command: Command) -> io::Result<Child> {
    command.process_group(0).spawn()
}

/// Returns the user's configuration directory. `get_path` reads a path from the environment.
pub(super) fn get_config_directory(
    get_path: impl Fn(&'static str) -> Option<PathBuf>,
) -> Option<PathBuf> {
    if cfg!(target_os = "macos") {
        Some(get_path("HOME")?.join("Library/Application Support"))
    } else {
        get_path("XDG_CONFIG_HOME").or_else(|| Some(get_path("HOME")?.join(".config")))
    }
}

/// A running command and its descendants. Dropping it kills them.
pub(super) struct ProcessGroup {
    leader: Child,
    /// The pipe for stdout and stderr, or `None` once every writer has closed it.
    output: Option<PipeReader>,
    /// A pipe that a thread closes when the leader exits, so `poll` can wait for the exit.
    exit_pipe: Option<PipeReader>,
    is_reaped: bool,
}

impl ProcessGroup {
    pub(super) fn new(leader: Child, output: PipeReader) -> io::Result<Self> {
        let pid = Pid::from_child(&leader);
        let mut group = Self { leader, output: Some(output), exit_pipe: None, is_reaped: false };
        let (exit_reader, exit_writer) = io::pipe()?;
        group.exit_pipe = Some(exit_reader);
        thread::Builder::new().stack_size(64 * 1024).spawn(move || {
            wait_for_exit(pid, WaitIdOptions::EXITED);
            drop(exit_writer);
        })?;
        Ok(group)
    }

    pub(super) fn id(&self) -> u32 {
        self.leader.id()
    }

    pub(super) fn has_exited(&self) -> bool {
        self.exit_pipe.is_none()
    }

    pub(super) fn is_drained(&self) -> bool {
        self.output.is_none()
    }

    /// Waits up to `timeout` for output or the leader's exit, and returns the number of bytes read.
    pub(super) fn read_output(
        &mut self,
        buffer: &mut [u8],
        timeout: Duration,
    ) -> io::Result<usize> {
        let pipes = [&self.output, &self.exit_pipe].into_iter().flatten();
        let mut polled: Vec<_> = pipes.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        let timeout = Timespec::try_from(timeout).map_err(io::Error::other)?;
        match poll(&mut polled, Some(&timeout)) {
            Err(Errno::INTR) => return Ok(0),
            result => result?,
        };
        let is_ready = |pipe: &PollFd| !pipe.revents().is_empty();
        let is_readable = polled.first().is_some_and(is_ready);
        if polled.last().is_some_and(is_ready) {
            self.exit_pipe = None;
        }
        let Some(output) = self.output.as_mut().filter(|_| is_readable) else { return Ok(0) };
        match output.read(buffer) {
            Ok(0) => {
                self.output = None;
                Ok(0)
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(0),
            result => result,
        }
    }

    pub(super) fn terminate(&self) {
        signal_group(self.id(), Signal::TERM);
        // A process stopped by terminal access handles SIGTERM only after SIGCONT.
        signal_group(self.id(), Signal::CONT);
    }

    pub(super) fn kill(&mut self) {
        kill_group(self.id());
        // The leader may have moved to another group.
        let _ = self.leader.kill();
        if let Some(output) = &self.output {
            let _ = kill_writers(output);
        }
    }

    pub(super) fn reap(mut self) -> io::Result<Termination> {
        self.is_reaped = true;
        let status = self.leader.wait()?;
        let signalled = || Termination::Signalled(status.signal().unwrap_or_default());
        Ok(status.code().map_or_else(signalled, Termination::Exited))
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if !self.is_reaped {
            self.kill();
            let _ = self.leader.wait();
        }
    }
}

/// Blocks until `child` terminates, ignoring other `events`, and does not reap it.
///
/// Darwin also reports a stopped child when only exits are requested.
fn wait_for_exit(child: Pid, events: WaitIdOptions) {
    loop {
        match process::waitid(WaitId::Pid(child), events | WaitIdOptions::NOWAIT) {
            Err(Errno::INTR) => {}
            // `NOWAIT` leaves the status pending, so retrying immediately would busy-loop.
            Ok(Some(status)) if !(status.exited() || status.killed() || status.dumped()) => {
                thread::sleep(super::POLL_INTERVAL);
            }
            _ => return,
        }
    }
}

/// Kills processes that left the group but still have `pipe` as stdout or stderr.
///
/// Without `/proc`, they keep running until their next write fails.
fn kill_writers(pipe: &PipeReader) -> io::Result<()> {
    let pipe_name = PathBuf::from(format!("pipe:[{}]", rustix::fs::fstat(pipe)?.st_ino));
    for entry in fs::read_dir("/proc")?.flatten() {
        let pid = entry.file_name().to_str().and_then(|name| name.parse().ok());
        let is_pipe = |fd| fs::read_link(entry.path().join(fd)).is_ok_and(|link| link == pipe_name);
        if let Some(pid) = pid.and_then(Pid::from_raw)
            && (is_pipe("fd/1") || is_pipe("fd/2"))
        {
            let _ = process::kill_process(pid, Signal::KILL);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wait_for_exit_ignores_stopped_child() -> io::Result<()> {
        let mut child = Command::new("sleep").arg("60").spawn()?;
        let pid = Pid::from_child(&child);
        process::kill_process(pid, Signal::STOP)?;
        // With `STOPPED`, every kernel reports the stopped child, as Darwin does.
        let events = WaitIdOptions::EXITED | WaitIdOptions::STOPPED;
        let waiter = thread::spawn(move || wait_for_exit(pid, events));
        thread::sleep(Duration::from_millis(200));
        let has_returned_early = waiter.is_finished();

        child.kill()?;
        assert!(waiter.join().is_ok());
        assert!(!has_returned_early);
        assert_eq!(child.wait()?.signal(), Some(Signal::KILL.as_raw()));
        Ok(())
    }
}
