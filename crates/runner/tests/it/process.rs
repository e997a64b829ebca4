//! Running real commands: termination status and cleanup of child processes.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::atomic::Ordering;
use std::time::Duration;

use reprogate_runner::{
    CommandSpec, Run, RunObserver, SuiteResult, Termination, classify_suite,
    register_interrupt_flag, run_command,
};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use crate::recording::split_command;

#[derive(Default)]
struct RecordingObserver {
    process_group_id: u32,
    output: Vec<u8>,
    interrupt_on_output: bool,
}

impl RunObserver for RecordingObserver {
    fn on_start(&mut self, process_group_id: u32) {
        self.process_group_id = process_group_id;
    }

    fn on_output(&mut self, bytes: &[u8]) {
        self.output.extend(bytes);
    }

    fn is_interrupted(&self) -> bool {
        self.interrupt_on_output && !self.output.is_empty()
    }
}

pub fn create_command_spec(command: &str) -> CommandSpec {
    CommandSpec {
        unset_variables: &[],
        argv: split_command(command),
        dir: ".".into(),
        package_directories: Vec::new(),
        env: Vec::new(),
        timeout: Duration::MAX,
        expected_text: None,
    }
}

pub fn run_to_completion(spec: &CommandSpec) -> Run {
    run_command(spec, &mut RecordingObserver::default()).expect("a run")
}

/// Returns true if process `pid` exits within 30 seconds. Polls, since a kill is asynchronous.
fn wait_for_exit(pid: &str) -> bool {
    (0..3000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        let state =
            Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().expect("ps");
        matches!(state.stdout.trim_ascii().first(), None | Some(b'Z'))
    })
}

#[test]
fn stdout_and_stderr_are_ordered_and_stdin_is_empty() {
    let mut observer = RecordingObserver::default();
    let command = r#"sh -c 'cat; echo $$; printf "\033[1mtwo\377\n" >&2; echo three; exit 3'"#;
    let run = run_command(&create_command_spec(command), &mut observer).expect("a run");
    assert_eq!(run.termination, Termination::Exited(3));
    assert_eq!(run.output(), format!("{}\ntwo\u{fffd}\nthree\n", observer.process_group_id));
    assert!(observer.output.ends_with(b"\x1b[1mtwo\xff\nthree\n"));
}

#[test]
fn termination_reports_signal_startup_error_and_timeout() {
    assert_eq!(
        run_to_completion(&create_command_spec("sh -c 'kill -9 $$'")).termination,
        Termination::Signalled(9)
    );
    let missing = Termination::NotStarted("no-such-program: command not found".into());
    assert_eq!(run_to_completion(&create_command_spec("no-such-program")).termination, missing);
    assert!(matches!(
        run_to_completion(&create_command_spec("")).termination,
        Termination::NotStarted(_)
    ));
    let missing_directory_spec =
        CommandSpec { dir: "no-such-directory".into(), ..create_command_spec("true") };
    assert_eq!(
        run_to_completion(&missing_directory_spec).termination,
        Termination::NotStarted("no-such-directory is not a directory".into())
    );
    let timeout_spec =
        CommandSpec { timeout: Duration::from_millis(20), ..create_command_spec("sleep 600") };
    assert_eq!(run_to_completion(&timeout_spec).termination, Termination::TimedOut);
}

#[test]
fn relative_program_is_resolved_in_working_directory() {
    let dir = tempfile::tempdir().expect("a directory");
    std::os::unix::fs::symlink("/bin/sh", dir.path().join("sh")).expect("a link");
    fs::write(dir.path().join("data"), "here").expect("a file");
    fs::set_permissions(dir.path().join("data"), fs::Permissions::from_mode(0o644))
        .expect("a mode");
    let run_in_directory = |command| {
        run_to_completion(&CommandSpec { dir: dir.path().into(), ..create_command_spec(command) })
    };
    assert_eq!(run_in_directory("./sh -c 'cat data'").output(), "here");
    assert_eq!(
        run_in_directory("./data").termination,
        Termination::NotStarted("./data: permission denied".into())
    );
}

#[test]
fn interrupt_kills_process_that_ignores_sigterm() {
    let mut observer =
        RecordingObserver { interrupt_on_output: true, ..RecordingObserver::default() };
    let run = run_command(
        &create_command_spec("sh -c 'trap \"\" TERM; sleep 600 & echo $!; wait'"),
        &mut observer,
    )
    .expect("a run");
    assert_eq!(run.termination, Termination::Interrupted);
    assert!(wait_for_exit(run.output()));
}

#[test]
fn children_do_not_outlive_the_command() {
    let mut commands =
        vec!["sh -c 'sleep 600 & echo $!'", "sh -c 'sleep 600 >/dev/null 2>&1 & echo $!'"];
    if cfg!(target_os = "linux") {
        commands.push("sh -c 'setsid sleep 600 & echo $!'");
    }
    for command in commands {
        let run = run_to_completion(&create_command_spec(command));
        assert_eq!(run.termination, Termination::Exited(0));
        assert!(wait_for_exit(run.output()), "{command}");
    }
}

#[test]
fn user_environment_overrides_default_runner_settings() {
    let dir = tempfile::tempdir().expect("a directory");
    let go_env_path = dir.path().join("go-env");
    fs::write(&go_env_path, "GOFLAGS=-tags=db\n").expect("a file");
    let go_env_path = go_env_path.to_string_lossy();
    let env = [
        ("PYTEST_ADDOPTS", "-x"),
        ("NEXTEST_RETRIES", "2"),
        ("GOFLAGS", ""),
        ("GOENV", &go_env_path),
    ];
    let env = env.map(|(name, value)| (name.to_owned(), value.to_owned())).to_vec();
    let run = run_to_completion(&CommandSpec {
        env,
        ..create_command_spec("sh -c 'echo \"$PYTEST_ADDOPTS, $NEXTEST_RETRIES, $GOFLAGS\"'")
    });
    assert_eq!(run.output(), "-rfEsxXp -x, 2, -count=1 -test.v -tags=db\n");
}

#[test]
fn each_termination_signal_sets_interrupt_flag() {
    for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
        let flag = register_interrupt_flag().expect("a flag");
        assert!(!flag.load(Ordering::SeqCst));
        signal_hook::low_level::raise(signal).expect("a signal to this thread");
        assert!(flag.load(Ordering::SeqCst), "signal {signal}");
    }
}

#[test]
fn test_location_is_relative_to_the_working_directory() {
    let directory = tempfile::tempdir().expect("a directory");
    let (real, link) = (directory.path().join("real"), directory.path().join("link"));
    fs::create_dir(&real).expect("a directory");
    std::os::unix::fs::symlink(&real, &link).expect("a link");
    let script = "printf \"# Subtest: a\\nnot ok 1 - a\\n  location: '%s/x/a.js:1:1'\\n# fail 1\\n# todo 0\\n\" \"$(pwd -P)\"; exit 1";
    for dir in [real, link] {
        let argv = ["sh", "-c", script].map(str::to_owned).into();
        let run = run_to_completion(&CommandSpec { argv, dir, ..create_command_spec("") });
        assert_eq!(classify_suite(&run), SuiteResult::Failed(vec!["x/a.js > a".into()]));
    }
}
