//! Builds `Run` values from recorded or handwritten output.

use std::fs;
use std::path::Path;

use reprogate_runner::{Run, Termination};
use serde::Deserialize;

/// A file in `tests/corpus`: a real runner's output on a project with a known `expected_outcome`.
#[derive(Deserialize)]
pub struct CorpusRecording {
    pub runner: String,
    pub case: String,
    #[serde(rename = "truth")]
    pub expected_outcome: String,
    exit: i32,
    stdout: String,
    stderr: String,
}

impl CorpusRecording {
    pub fn load_all() -> Vec<Self> {
        let list_entries = |dir: &Path| {
            fs::read_dir(dir).expect("a directory").map(|entry| entry.expect("an entry").path())
        };
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus");
        let mut files: Vec<_> =
            list_entries(&root).flat_map(|runner| list_entries(&runner)).collect();
        files.sort();
        let read =
            |file| serde_json::from_slice(&fs::read(file).expect("a file")).expect("a recording");
        files.iter().map(read).collect()
    }

    /// Loads the recording `name`, which has the form `RUNNER/CASE`.
    pub fn load(name: &str) -> Self {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/corpus/{name}.json"));
        serde_json::from_slice(&fs::read(path).expect(name)).expect("a recording")
    }

    pub fn get_name(&self) -> String {
        format!("{}/{}", self.runner, self.case)
    }

    pub fn get_output(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    /// Returns the exit code as a wrapper script reports it: 128 + N for signal N.
    pub fn get_exit_code(&self) -> i32 {
        if self.exit < 0 { 128 - self.exit } else { self.exit }
    }

    pub fn to_run(&self) -> Run {
        create_wrapped_run(self.get_exit_code(), &self.get_output())
    }
}

pub fn split_command(line: &str) -> Vec<String> {
    shlex::split(line).expect("a shell line")
}

/// Creates a run of `make check`, a command line that does not identify the runner.
pub fn create_wrapped_run(exit_code: i32, output: &str) -> Run {
    create_run("make check", exit_code, output)
}

pub fn create_run(command: &str, exit_code: i32, output: &str) -> Run {
    let mut run = Run::from_output(
        &split_command(command),
        None,
        [output.as_bytes()],
        Termination::Exited(exit_code),
    );
    run.detect_undefined_names(&is_test_file);
    run
}

/// A stub for the project's file classifier.
pub fn is_test_file(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.contains("test") || name.contains("spec"))
}

/// Parses entries of the form `$ COMMAND`, its output, and `[exit CODE]`, after a free-text header.
pub fn parse_transcript(text: &str) -> Vec<(&str, Run)> {
    let parse_entry = |entry| {
        let (command, rest) = str::split_once(entry, '\n')?;
        let (output, exit_code) = rest.rsplit_once("[exit ")?;
        Some((
            command,
            create_run(command, exit_code.trim_end().strip_suffix(']')?.parse().ok()?, output),
        ))
    };
    text.split("\n\n$ ").skip(1).map(|entry| parse_entry(entry).expect(entry)).collect()
}
