//! Running a command in the background, pausing its tests, and signalling it.

use std::os::unix::process::CommandExt;
use std::process::{Child, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::test_repo::TestRepo;

const TIMEOUT: Duration = Duration::from_mins(1);
/// A shell command that blocks until [`resume_command`] runs or the home directory is deleted.
pub const PAUSE_COMMAND: &str =
    "touch ~/paused; until [ -e ~/go ] || [ ! -e ~/paused ]; do sleep 0.05; done";

pub fn spawn_command(repo: &TestRepo, command_line: &str) -> Child {
    let mut command = repo.build_command(&format!("exec {command_line}"));
    command.process_group(0).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

#[track_caller]
pub fn wait_until(condition: impl Fn() -> bool) {
    let started_at = Instant::now();
    while !condition() {
        assert!(started_at.elapsed() < TIMEOUT, "the condition is still false after {TIMEOUT:?}");
        sleep(Duration::from_millis(5));
    }
}

/// Spawns `command_line` and waits until it reaches [`PAUSE_COMMAND`].
#[track_caller]
pub fn spawn_paused(repo: &TestRepo, command_line: &str) -> Child {
    let child = spawn_command(repo, command_line);
    wait_until(|| repo.home.join("paused").exists());
    child
}

pub fn resume_command(repo: &TestRepo, mut child: Child) -> ExitStatus {
    repo.run_shell("touch ~/go");
    child.wait().unwrap()
}

/// Signals the process group of `child`, and waits for `child` to exit.
pub fn send_signal(mut child: Child, signal: Signal) {
    let _ = kill_process_group(Pid::from_child(&child), signal);
    child.wait().unwrap();
}
