//! A test command, with the options for running it and classifying its result.

use std::num::NonZeroU32;
use std::path::Path;
use std::str::FromStr;

use reprogate_runner::AllowedFailure;
use reprogate_secrets::command_may_contain_secret;
use reprogate_shell::parse_assignment;
use serde::{Deserialize, Serialize};

use super::command::Command;
use crate::reason::{Decision, Reason};
use crate::workspace::{PathPlaceholders, Redactor, Secrets};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestCommand {
    #[serde(flatten)]
    pub command: Command,
    #[serde(flatten)]
    pub options: TestOptions,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestOptions {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expect: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<AllowedFailure>,
    /// The timeout of one run, in seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout: Option<NonZeroU32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runs: Option<NonZeroU32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub modes: Option<ModeMatrix>,
    /// A shell command that installs or builds the git-ignored files that the test command needs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setup: Option<String>,
}

/// An environment variable and the values to run the command with. The first value must pass.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModeMatrix {
    pub variable: String,
    pub values: Vec<String>,
}

impl FromStr for ModeMatrix {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (variable, values) = parse_assignment(text)
            .filter(|(_, values)| values.contains(','))
            .ok_or("expected VAR=a,b with at least two values")?;
        if reprogate_secrets::is_secret(variable, values) {
            return Err(
                "--modes values are committed in the record, and one looks like a credential",
            );
        }
        let values = values.split(',').map(str::to_owned).collect();
        Ok(Self { variable: variable.to_owned(), values })
    }
}

impl TestCommand {
    pub fn get_run_count(&self) -> u32 {
        self.options.runs.map_or(1, NonZeroU32::get)
    }

    /// Parses `args`, the arguments after `--`, for `dir`. Adds the unrecorded values to `secrets`.
    pub(crate) fn parse(
        args: &[String],
        options: &TestOptions,
        (root, dir): (&Path, &str),
        secrets: &mut Secrets,
    ) -> Decision<Self> {
        let (command, parsed_secrets) = Command::parse(args, dir, &PathPlaceholders::new(root));
        secrets.extend(parsed_secrets);
        Self { command, options: TestOptions::default() }.with_options(options, root, secrets)
    }

    /// Applies the options set in `overrides`. Fails if the record would then contain a credential.
    pub(crate) fn with_options(
        self,
        overrides: &TestOptions,
        root: &Path,
        secrets: &Secrets,
    ) -> Decision<Self> {
        let (TestOptions { expect, allow, timeout, runs, modes, setup }, current) =
            (overrides.clone(), self.options);
        let redactor = Redactor::new(root, secrets);
        if expect.as_ref().is_some_and(|text| redactor.contains_credential(text)) {
            return Err(Reason::CredentialInExpect);
        }
        let values = modes.as_ref().map_or(&[][..], |modes| &modes.values);
        let line = [&self.command.argv[..], values].concat().join(" ");
        let leaks =
            |line: &String| redactor.contains_credential(line) || command_may_contain_secret(line);
        if leaks(&line) || setup.iter().any(leaks) {
            return Err(Reason::CredentialInCommand);
        }
        let make_portable = |text: String| redactor.placeholders.insert_placeholders(&text);
        let options = TestOptions {
            expect: expect.map(make_portable).or(current.expect),
            allow: if allow.is_empty() { current.allow } else { allow },
            timeout: timeout.or(current.timeout),
            runs: runs.or(current.runs),
            modes: modes.or(current.modes),
            setup: setup.map(make_portable).or(current.setup),
        };
        Ok(Self { command: self.command, options })
    }

    /// Returns each value of `--modes`, or a single `None` if the option is not set.
    pub(crate) fn list_modes(&self) -> Vec<Option<&str>> {
        let modes = self.options.modes.as_ref();
        modes.map_or(vec![None], |modes| modes.values.iter().map(|value| Some(&**value)).collect())
    }

    /// Formats the mode `value` as `VAR=value`.
    pub(crate) fn format_mode(&self, value: &str) -> String {
        format!("{}={value}", self.options.modes.as_ref().map_or("", |modes| &modes.variable))
    }
}
