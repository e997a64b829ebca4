//! The output of a command or hook, with assertions on it.

use std::fmt;
use std::process::Output;

use serde_json::Value;

#[must_use = "a step that nobody checks can fail unseen"]
pub struct CommandOutput {
    command_line: String,
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
    /// True if a hook denied the tool call, asked the user for permission, or reported a violation.
    pub is_blocked: bool,
}

impl CommandOutput {
    pub fn from_output(command_line: &str, output: &Output) -> Self {
        Self {
            command_line: command_line.to_owned(),
            exit_code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            is_blocked: false,
        }
    }

    pub fn get_combined_output(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn assert_contains(&self, expected: &str) -> &Self {
        assert!(!expected.is_empty(), "every answer says the empty text");
        assert!(self.get_combined_output().contains(expected), "should say {expected:?}: {self}");
        self
    }

    #[track_caller]
    pub fn assert_not_contains(&self, unexpected: &str) -> &Self {
        assert!(
            !self.get_combined_output().contains(unexpected),
            "should not say {unexpected:?}: {self}"
        );
        self
    }

    #[track_caller]
    fn assert_exit_code(&self, expected_code: i32) -> &Self {
        assert!(
            self.exit_code == expected_code && !self.is_blocked,
            "should exit {expected_code}: {self}"
        );
        self
    }

    #[track_caller]
    pub fn assert_success(&self) -> &Self {
        self.assert_exit_code(0)
    }

    #[track_caller]
    pub fn assert_no_output(&self) {
        assert_eq!(self.assert_success().get_combined_output(), "", "{}", self.command_line);
    }

    #[track_caller]
    pub fn assert_failure(&self, expected: &str) -> &Self {
        self.assert_exit_code(1).assert_contains(expected)
    }

    #[track_caller]
    pub fn assert_inconclusive(&self, expected: &str) -> &Self {
        self.assert_exit_code(2).assert_contains(expected)
    }

    #[track_caller]
    pub fn assert_blocked(&self, expected: &str) -> &Self {
        assert!(self.is_blocked, "a hook should object: {self}");
        self.assert_contains(expected)
    }

    #[track_caller]
    pub fn parse_json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self}"))
    }

    /// Asserts that `verify --json` reported `proven`. Returns review items as `kind file:line`.
    #[track_caller]
    pub fn assert_proven(&self) -> Vec<String> {
        let report = self.assert_success().parse_json();
        assert_eq!(report["verdict"], "proven", "{self}");
        let format_item = |item: &Value| {
            let get_field = |key: &str| item[key].as_str().unwrap_or_default().to_owned();
            let file = get_field("file");
            let file = if file.starts_with(".reprogate/bugs/") { "record" } else { &file };
            format!("{} {file}:{}", get_field("kind"), item["line"])
        };
        report["review"].as_array().unwrap().iter().map(format_item).collect()
    }
}

impl fmt::Display for CommandOutput {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let blocked_suffix = if self.is_blocked { ", with an objection" } else { "" };
        write!(
            f,
            "`{}` exited {}{blocked_suffix}\n{}",
            self.command_line,
            self.exit_code,
            self.get_combined_output()
        )
    }
}
