//! A generated repository, and running programs in it.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

const FILES_PER_DIRECTORY: usize = 50;

pub struct RepositorySpec {
    pub name: &'static str,
    pub file_count: usize,
    pub commit_count: usize,
    pub branch_count: usize,
    pub record_count: usize,
}

impl RepositorySpec {
    pub const fn new(name: &'static str, file_count: usize) -> Self {
        Self { name, file_count, commit_count: 20, branch_count: 0, record_count: 0 }
    }
}

pub struct BenchmarkRepo {
    home: TempDir,
    pub root: PathBuf,
}

fn get_binary_path() -> PathBuf {
    std::env::var_os("REPROGATE_BIN").unwrap_or(env!("CARGO_BIN_EXE_reprogate").into()).into()
}

/// Returns the absolute path of `program`, so that no measurement includes a `PATH` search.
pub fn find_program(program: &str) -> Option<PathBuf> {
    if program == "reprogate" {
        return Some(get_binary_path());
    }
    let path = std::env::var_os("PATH").unwrap();
    std::env::split_paths(&path)
        .map(|directory| directory.join(program))
        .find(|path| path.is_file())
}

pub fn get_source_path(index: usize) -> String {
    let directory = index / FILES_PER_DIRECTORY;
    format!("src/p{}/d{directory}/f{index}.py", directory / FILES_PER_DIRECTORY)
}

impl BenchmarkRepo {
    pub fn new() -> Self {
        let home = TempDir::new().unwrap();
        let project = Self { root: home.path().canonicalize().unwrap().join("project"), home };
        let config = "[user]\nname = Benchmark\nemail = benchmark@example.invalid\n[gc]\nauto = 0\n[maintenance]\nauto = false\n";
        fs::write(project.home.path().join(".gitconfig"), config).unwrap();
        fs::create_dir(&project.root).unwrap();
        project.run_shell("git init -q -b main");
        project
    }

    /// Creates a repository on `main` with packed objects and packed remote refs, like a clone.
    pub fn from_spec(spec: &RepositorySpec) -> Self {
        let project = Self::new();
        let mut import = project.build_command(&["git", "fast-import", "--quiet"]);
        let mut import = import.stdin(Stdio::piped()).spawn().unwrap();
        write_history(spec, &mut BufWriter::new(import.stdin.take().unwrap())).unwrap();
        assert!(import.wait().unwrap().success());
        project.run_shell(
            "git remote add origin ../elsewhere && git pack-refs --all && git reset -q --hard",
        );
        project
    }

    pub fn write_file(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn build_command(&self, argv: &[&str]) -> Command {
        let mut command = Command::new(find_program(argv[0]).unwrap());
        let binary_directory = get_binary_path().parent().unwrap().display().to_string();
        command.args(&argv[1..]).current_dir(&self.root).env_clear();
        command.env("PATH", format!("{binary_directory}:{}", std::env::var("PATH").unwrap()));
        for (name, directory) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
            let default_path = std::env::home_dir().unwrap().join(directory);
            command.env(name, std::env::var_os(name).unwrap_or(default_path.into()));
        }
        command.env("HOME", self.home.path()).stdout(Stdio::null()).stderr(Stdio::null());
        command
    }

    pub fn run_shell(&self, command_line: &str) {
        let output = self
            .build_command(&["sh", "-ec", command_line])
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{command_line}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }

    /// Builds the command `argv` with a hook payload that includes `fields` on its stdin.
    pub fn build_hook_command(&self, argv: &[&str], fields: &Value) -> Command {
        let mut payload =
            json!({ "session_id": "session", "prompt_id": "prompt", "cwd": self.root });
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let path = self.home.path().join("payload.json");
        fs::write(&path, payload.to_string()).unwrap();
        let mut command = self.build_command(argv);
        command.stdin(File::open(path).unwrap());
        command
    }

    pub fn get_home_directory(&self) -> &Path {
        self.home.path()
    }
}

/// Returns the run time of `command`. Asserts `expected_code`, since a failure often exits early.
pub fn measure_command(mut command: Command, expected_code: i32) -> Duration {
    let started_at = Instant::now();
    let status = command.status().unwrap();
    let duration = started_at.elapsed();
    assert_eq!(status.code(), Some(expected_code), "{command:?}");
    duration
}

fn write_history(spec: &RepositorySpec, writer: &mut impl Write) -> std::io::Result<()> {
    for commit in 1..=spec.commit_count {
        let time = 1_600_000_000 + commit * 600;
        writeln!(writer, "commit refs/heads/main\nmark :{commit}")?;
        writeln!(writer, "committer Benchmark <benchmark@example.invalid> {time} +0000\ndata 0")?;
        let changed = commit * 7919 % spec.file_count;
        for file in if commit == 1 { 0..spec.file_count } else { changed..changed + 1 } {
            let text = format!("def f{file}(value):\n    return value + {commit}\n").repeat(20);
            writeln!(
                writer,
                "M 644 inline {}\ndata {}\n{text}",
                get_source_path(file),
                text.len()
            )?;
        }
    }
    writeln!(writer, "reset refs/remotes/origin/main\nfrom :{}", spec.commit_count)?;
    for branch in 0..spec.branch_count {
        let kind = if branch % 100 == 0 { "release" } else { "feature" };
        let commit = 1 + branch * spec.commit_count / spec.branch_count;
        writeln!(writer, "reset refs/remotes/origin/{kind}/{branch}\nfrom :{commit}")?;
    }
    writer.flush()
}
