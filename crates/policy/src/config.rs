//! Parses `.reprogate/config.toml`. Every key is optional.

use std::num::NonZeroU32;
use std::time::Duration;

use serde::Deserialize;

use crate::globs::{BranchGlob, PathList, matches_wildcard};
use crate::intent::branch::is_default_bug_branch;

/// After this many invalid lines, parsing stops and the default config is used.
const MAX_ERROR_COUNT: usize = 50;
const DEFAULT_TIMEOUT: Duration = Duration::from_mins(30);

/// The project's settings.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    branches: Option<Vec<BranchGlob>>,
    pub base: Option<String>,
    pub suite: Option<String>,
    /// The command template that runs one test file. `{file}` is the placeholder for its path.
    pub repro: Option<String>,
    pub setup: Option<String>,
    pub notify: Option<String>,
    /// If `false`, the suite runs only in CI.
    local_suite: Option<bool>,
    /// If `false`, bug report detection in prompts is disabled.
    spot_bug_reports: Option<bool>,
    timeout: Option<NonZeroU32>,
    #[serde(default)]
    pub(crate) paths: Paths,
    #[serde(skip)]
    agent_files: &'static [&'static str],
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Paths {
    pub gate: PathList,
    pub source: PathList,
    pub test: PathList,
    pub free: PathList,
}

impl Config {
    /// Parses `text`, skipping invalid lines so other keys apply. Also returns the first error.
    pub fn parse_lenient(text: &str) -> (Self, Option<String>) {
        let (mut lines, mut first_error): (Vec<_>, _) = (text.split('\n').collect(), None);
        for _ in 0..MAX_ERROR_COUNT {
            let text = lines.join("\n");
            let error = match toml::from_str::<Self>(&text) {
                Ok(config) => return (config.unset_blank_values(), first_error),
                Err(error) => error,
            };
            let preceding_bytes = text.bytes().take(error.span().map_or(0, |span| span.start));
            let line_index = preceding_bytes.filter(|&byte| byte == b'\n').count();
            first_error.get_or_insert(format!("line {}: {}", line_index + 1, error.message()));
            // An unclosed bracket is reported at the end of `text`, which may be a blank line.
            let invalid_line = lines[..=line_index].iter_mut().rfind(|it| !it.trim().is_empty());
            let Some(line) = invalid_line else { break };
            *line = "";
        }
        (Self::default(), first_error)
    }

    fn unset_blank_values(mut self) -> Self {
        let Self { base, suite, repro, setup, notify, .. } = &mut self;
        for value in [base, suite, repro, setup, notify] {
            value.take_if(|value| value.trim().is_empty());
        }
        self
    }

    /// Adds the agents' settings files to the protected files. `agent_files` must be lowercase.
    #[must_use]
    pub fn with_agent_files(self, agent_files: &'static [&'static str]) -> Self {
        Self { agent_files, ..self }
    }

    pub fn agent_files(&self) -> &'static [&'static str] {
        self.agent_files
    }

    /// Returns true if bug branches are created from, and merged into, the branch `name`.
    pub fn is_trunk(&self, name: &str) -> bool {
        match &self.base {
            Some(base) => base == name,
            None => crate::TRUNK_BRANCHES.iter().any(|trunk| matches_wildcard(trunk, name)),
        }
    }

    pub fn is_bug_branch(&self, name: &str) -> bool {
        match &self.branches {
            Some(globs) => globs.iter().any(|glob| glob.matches(name)),
            None => is_default_bug_branch(name),
        }
    }

    pub fn is_local_suite_enabled(&self) -> bool {
        self.local_suite.unwrap_or(true)
    }

    pub fn is_bug_report_detection_enabled(&self) -> bool {
        self.spot_bug_reports.unwrap_or(true)
    }

    /// Returns the timeout for one run of a command.
    pub fn timeout(&self) -> Duration {
        self.timeout.map_or(DEFAULT_TIMEOUT, |seconds| Duration::from_secs(seconds.get().into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_error_includes_line_number() {
        for (text, expected) in [
            ("suite = \"make\"\nsweet = 1\n", "line 2: unknown field `sweet`"),
            ("\n\n[paths]\ntest = [\"a[\"]\n", "line 4: error parsing glob"),
            ("timeout = 0", "line 1: invalid value"),
            ("suite = ", "line 1: "),
        ] {
            let message = Config::parse_lenient(text).1.unwrap();
            assert!(message.starts_with(expected), "{message}");
        }
    }

    #[test]
    fn invalid_line_does_not_discard_other_keys() {
        for invalid_line in
            ["timout = 5", "timeout = ", "suite = [\n", "<<<<<<< HEAD", "[path]\ntest = []"]
        {
            let (config, error) =
                Config::parse_lenient(&format!("branches = [\"JIRA-*\"]\n{invalid_line}\n"));
            assert!(error.is_some() && config.is_bug_branch("JIRA-2"), "{invalid_line}");
        }
    }

    #[test]
    fn parse_accepts_bom_and_crlf() {
        let (config, error) =
            Config::parse_lenient("\u{feff}suite = \"make check\"\r\nbranches = [\"issue/*\"]\r\n");
        assert_eq!(error, None);
        assert_eq!(config.suite.as_deref(), Some("make check"));
        assert!(config.is_bug_branch("issue/4") && !config.is_bug_branch("bug/4"));
    }
}
