//! A git repository in a temporary home directory, with a simulated user and agent.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::command_output::CommandOutput;

pub const BINARY: &str = env!("CARGO_BIN_EXE_reprogate");
pub const PROJECT_ROOT: &str = env!("CARGO_MANIFEST_DIR");

const GIT_CONFIG: &str = "[user]\nname = Test\nemail = test@example.invalid\n\
    [init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n\
    [maintenance]\nauto = false\n[uploadpack]\nallowFilter = true\n";

pub type FileList<'a> = &'a [(&'a str, &'a str)];

#[derive(Clone)]
pub struct TestRepo {
    _temp_directory: Rc<TempDir>,
    /// The home directory. It is outside the repository, so tests also write temporary files here.
    pub home: PathBuf,
    pub root: PathBuf,
    pub env: BTreeMap<&'static str, String>,
    prompt_id: Rc<Cell<u32>>,
}

/// Constructors that create the home directory and the repository.
impl TestRepo {
    /// Creates a directory that contains `files`, without running `git init`.
    pub fn with_files(files: FileList) -> Self {
        let temp_directory = Rc::new(TempDir::new().unwrap());
        let home = temp_directory.path().canonicalize().unwrap();
        fs::write(home.join(".gitconfig"), GIT_CONFIG).unwrap();
        let inherit_variable = |name, default_path| {
            let default_path =
                std::env::home_dir().unwrap().join(default_path).display().to_string();
            (name, std::env::var(name).unwrap_or(default_path))
        };
        let binary_directory = Path::new(BINARY).parent().unwrap().display();
        let env = BTreeMap::from([
            ("PATH", format!("{binary_directory}:{}", std::env::var("PATH").unwrap())),
            ("HOME", home.display().to_string()),
            ("XDG_CACHE_HOME", home.join(".cache").display().to_string()),
            ("GIT_CONFIG_NOSYSTEM", "1".to_owned()),
            inherit_variable("CARGO_HOME", ".cargo"),
            inherit_variable("RUSTUP_HOME", ".rustup"),
        ]);
        let root = home.join("my café");
        fs::create_dir(&root).unwrap();
        let repo =
            Self { _temp_directory: temp_directory, home, root, env, prompt_id: Rc::default() };
        for (path, text) in files {
            repo.write_file(path, text);
        }
        repo
    }

    /// Creates a repository on `main`, runs `reprogate init`, and starts the agent's first turn.
    pub fn init_on_main(files: FileList) -> Self {
        let repo = Self::with_files(files);
        repo.run_shell("git init -q && reprogate init && git add -A && git commit -qm Start");
        repo.start_turn();
        repo
    }

    /// Like `init_on_main`, but on the branch `bug/1`.
    pub fn init_on_bug_branch(files: FileList) -> Self {
        let repo = Self::init_on_main(files);
        repo.run_between_turns("git switch -qc bug/1");
        repo
    }

    /// Returns a copy of `self` rooted at `directory`, which is relative to the current root.
    pub fn with_root(&self, directory: &str) -> Self {
        Self { root: self.root.join(directory).canonicalize().unwrap(), ..self.clone() }
    }
}

/// User actions, which trigger no hooks.
impl TestRepo {
    pub fn write_file(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read_file(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn has_path(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }

    #[track_caller]
    pub fn replace_in_file(&self, path: &str, old: &str, new: &str) {
        let text = self.read_file(path);
        assert!(text.contains(old), "{path} lacks {old:?}");
        self.write_file(path, &text.replacen(old, new, 1));
    }

    pub fn build_command(&self, command_line: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", command_line]).current_dir(&self.root).env_clear().envs(&self.env);
        command
    }

    pub fn run_with_stdin(&self, command_line: &str, stdin: &str) -> CommandOutput {
        let mut command = assert_cmd::Command::from_std(self.build_command(command_line));
        CommandOutput::from_output(command_line, &command.write_stdin(stdin).output().unwrap())
    }

    pub fn run_command(&self, command_line: &str) -> CommandOutput {
        self.run_with_stdin(command_line, "")
    }

    /// Runs `command_line`, asserts that it succeeds, and returns its stdout.
    #[track_caller]
    pub fn run_shell(&self, command_line: &str) -> String {
        self.run_command(command_line).assert_success().stdout.trim_end().to_owned()
    }

    #[track_caller]
    pub fn run_between_turns(&self, command_line: &str) {
        self.run_shell(command_line);
        self.start_turn();
    }

    pub fn commit_all(&self) {
        self.run_shell("git add -A && git commit -q --allow-empty -m Work");
    }

    #[track_caller]
    pub fn get_state(&self) -> Value {
        self.run_command("reprogate status --json").assert_success().parse_json()["state"].take()
    }

    /// Commits all changes and clones the repository to `~/clone` with the git `options`.
    pub fn commit_and_clone(&self, options: &str) -> Self {
        self.commit_all();
        self.run_shell(&format!(
            "rm -rf ~/clone && git clone -q {options} \"file://$PWD\" ~/clone"
        ));
        self.with_root(self.home.join("clone").to_str().unwrap())
    }

    /// Runs `verify --json` with `options` on a detached HEAD in a fresh clone.
    pub fn verify_in_ci(&self, options: &str) -> CommandOutput {
        let branch = self.run_shell("git branch --show-current");
        let verify = format!("reprogate verify --json --branch {branch} {options}");
        self.commit_and_clone("").run_command(&format!("git switch -q --detach && {verify}"))
    }
}

/// Agent actions, which all trigger hooks.
impl TestRepo {
    pub fn run_hook(&self, name: &str, mut payload: Value) -> CommandOutput {
        payload["session_id"] = "session".into();
        payload["prompt_id"] = self.prompt_id.get().to_string().into();
        payload["cwd"] = json!(self.root);
        let command_line = format!("CLAUDE_PROJECT_DIR=$PWD reprogate {name}");
        let mut output = self.run_with_stdin(&command_line, &payload.to_string());
        assert!(matches!(output.exit_code, 0 | 2), "an agent would ignore this: {output}");
        output.assert_not_contains("\"allow\"");
        output.is_blocked = output.exit_code == 2 || output.stdout.contains("\"ask\"");
        output
    }

    pub fn increment_prompt_id(&self) {
        self.prompt_id.set(self.prompt_id.get() + 1);
    }

    pub fn submit_prompt(&self, prompt: &str) -> CommandOutput {
        self.increment_prompt_id();
        self.run_hook(
            "session-start",
            json!({ "hook_event_name": "UserPromptSubmit", "prompt": prompt }),
        )
    }

    pub fn start_turn(&self) {
        self.submit_prompt("Carry on.").assert_success();
    }

    fn run_pre_edit_hook(&self, tool: &str, input: &Value) -> CommandOutput {
        self.run_hook("pre-edit", json!({ "tool_name": tool, "tool_input": input }))
    }

    pub fn write_as_agent(&self, path: &str, text: &str) -> CommandOutput {
        let output = self.run_pre_edit_hook(
            "Write",
            &json!({ "file_path": self.root.join(path), "content": text }),
        );
        if !output.is_blocked {
            self.write_file(path, text);
        }
        output
    }

    #[track_caller]
    pub fn edit_as_agent(&self, path: &str, old: &str, new: &str) -> CommandOutput {
        let input =
            json!({ "file_path": self.root.join(path), "old_string": old, "new_string": new });
        let output = self.run_pre_edit_hook("Edit", &input);
        if !output.is_blocked {
            self.replace_in_file(path, old, new);
        }
        output
    }

    /// Runs the `pre-edit` hook for `command_line` without executing the command.
    pub fn run_pre_shell_hook(&self, command_line: &str) -> CommandOutput {
        self.run_pre_edit_hook("Bash", &json!({ "command": command_line }))
    }

    fn run_post_shell_hook(&self, command_line: &str) -> CommandOutput {
        self.run_hook(
            "post-edit",
            json!({ "tool_name": "Bash", "tool_input": { "command": command_line } }),
        )
    }

    pub fn run_as_agent(&self, command_line: &str) -> CommandOutput {
        let pre_hook = self.run_pre_shell_hook(command_line);
        if pre_hook.is_blocked {
            return pre_hook;
        }
        let mut output =
            self.run_command(&format!("export CLAUDE_CODE_SESSION_ID=session\n{command_line}"));
        let post_hook = self.run_post_shell_hook(command_line);
        output.stderr += &post_hook.get_combined_output();
        output.is_blocked = post_hook.is_blocked;
        output
    }

    /// Applies `change` during a shell call whose writes command-line analysis cannot predict.
    pub fn change_via_script(&self, change: impl FnOnce(&Self)) -> CommandOutput {
        self.run_pre_shell_hook("./script").assert_no_output();
        change(self);
        self.run_post_shell_hook("./script")
    }

    pub fn run_stop_hook(&self) -> CommandOutput {
        self.run_hook("stop", json!({ "hook_event_name": "Stop" }))
    }

    pub fn complete_task(&self, subject: &str) -> CommandOutput {
        self.run_hook("task-completed", json!({ "task_subject": subject }))
    }

    /// Asserts that the `stop` hook prints nothing and that the state is then `proven`.
    #[track_caller]
    pub fn assert_stop_allowed(&self) {
        self.run_stop_hook().assert_no_output();
        assert_eq!(self.get_state(), "proven");
    }

    /// Asserts that the `stop` hook blocks until `verify` has succeeded.
    #[track_caller]
    pub fn assert_stop_requires_verify(&self) {
        self.run_stop_hook().assert_blocked("reprogate verify");
        self.run_as_agent("reprogate verify").assert_success();
        self.assert_stop_allowed();
    }

    /// Asserts that `stop`, `verify` and `task-completed` all fail with the text `expected`.
    #[track_caller]
    pub fn assert_stop_blocked(&self, expected: &str) {
        self.run_stop_hook().assert_blocked(expected);
        self.assert_verify_fails(expected);
    }

    /// Asserts that `stop` defers a swapping proof to `verify`, which fails with `expected`.
    #[track_caller]
    pub fn assert_deferred_verify_fails(&self, expected: &str) {
        self.run_stop_hook()
            .assert_blocked("swap")
            .assert_contains("reprogate verify")
            .assert_not_contains("does not pass");
        self.assert_verify_fails(expected);
    }

    #[track_caller]
    fn assert_verify_fails(&self, expected: &str) {
        self.run_as_agent("reprogate verify").assert_failure(expected);
        self.complete_task("Fix it").assert_blocked(expected);
    }
}
