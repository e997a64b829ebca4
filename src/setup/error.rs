//! The errors of `init` and `doctor`, except those in an agent's settings.

use std::path::PathBuf;
use std::process::ExitStatus;

use reprogate_agent::Hook;
use reprogate_agent::hook_config::SettingsDiagnostic;
use reprogate_gate::Diagnostic;
use reprogate_policy::{CONFIG, RECORDS_DIRECTORY, WORKFLOW_PATH};

/// A failure of `init` or `doctor`. Variant names are the `--json` codes, and must not change.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum SetupError {
    #[strum(serialize = "file-not-utf-8")]
    #[error("{0} is encoded as UTF-16 or another non-UTF-8 encoding, so nothing was changed")]
    FileNotUtf8(String),
    #[error("{WORKFLOW_PATH} was edited after `init` wrote it, so it was not overwritten")]
    WorkflowEdited,
    #[error("--install-from requires a URL with a scheme, such as https://")]
    SourceNotUrl,
    #[error(
        "--pin must be a SHA-256 (64 hex digits) for an archive, or a full commit hash (40 hex digits) for a git URL"
    )]
    SourceNotPinned,
    #[error(
        "the --install-from URL contains a credential, which would be committed with the workflow"
    )]
    SourceHoldsSecret,
    #[error("git hooks are disabled, because core.hooksPath is not a directory")]
    GitHooksOff,
    #[error(
        "git's hooks directory is {0}, outside this repository, so a hook there would gate other repositories too"
    )]
    GitHooksShared(PathBuf),
    #[error(
        "{0} depends on its own file name, so it cannot be renamed to install reprogate's hook"
    )]
    GitHookNeedsItsName(PathBuf),
    #[error("cannot back up your pre-commit hook: {0} already exists")]
    GitHookBackupExists(PathBuf),
    #[error("git ignores {RECORDS_DIRECTORY}/, so CI cannot read the bug records")]
    RecordsIgnored,
    #[error(
        "REPROGATE=off is set in this shell, which disables the hooks for an agent started from it"
    )]
    OffInEnvironment,
    #[error("the {key} command `{line}` cannot start, so no fix can be proven: {problem}")]
    LineCannotStart { key: &'static str, line: String, problem: String },
    #[error("cannot test the hooks in a temporary repository: {0:#}")]
    HookNotTried(anyhow::Error),
    #[error(
        "`{line}` does not start, because the program is not on PATH or at the configured path; the agent ignores such a hook"
    )]
    HookDoesNotStart { line: String, directory: PathBuf },
    #[error("`{line}` did not block {} ({status}) {stderr}", describe_sample_action(*hook))]
    HookDidNotRefuse {
        hook: Hook,
        line: String,
        status: ExitStatus,
        stderr: String,
        expected: String,
    },
}

impl SetupError {
    fn format_hint(&self) -> String {
        match self {
            Self::FileNotUtf8(_) => "save it as UTF-8, then run the command again".into(),
            Self::WorkflowEdited => "set the URL in that file yourself, or delete the file and run the command again".into(),
            Self::SourceNotUrl => "pass the full URL, or omit the option and set `source` in the workflow".into(),
            Self::SourceNotPinned => "pass the hash with `--pin HASH`".into(),
            Self::SourceHoldsSecret => "omit --install-from, and set `source` in the workflow from a secret (pull requests from forks cannot read secrets)".into(),
            Self::GitHooksOff => "find that setting with `git config --show-origin core.hooksPath`".into(),
            Self::GitHooksShared(_) => "to use a hooks directory for this repository only, run `git config core.hooksPath \"$(git rev-parse --path-format=absolute --git-common-dir)/hooks\"`, and try again".into(),
            Self::GitHookNeedsItsName(_) => "edit the hook to run `reprogate pre-commit` first, and to exit if that command fails".into(),
            Self::GitHookBackupExists(_) => "move that file, then run `reprogate init --git-hook` again".into(),
            Self::RecordsIgnored => format!("find the rule with `git check-ignore -v {RECORDS_DIRECTORY}/any.json`, and remove it"),
            Self::OffInEnvironment => "run `unset REPROGATE`".into(),
            Self::LineCannotStart { key, .. } => format!("install its dependencies, or activate its environment before the agent starts, or correct `{key}` in {CONFIG}"),
            Self::HookNotTried(_) => "check that `sh` is on PATH and that you can write to the temporary directory".into(),
            Self::HookDoesNotStart { directory, .. } => format!("add {} to the PATH that the agent starts with", directory.display()),
            Self::HookDidNotRefuse { expected, .. } => format!("set the hook's command to `{expected}`, with no wrapper that masks its exit code"),
        }
    }
}

impl From<&SetupError> for Diagnostic {
    fn from(error: &SetupError) -> Self {
        let cause = error.to_string().trim_end().to_owned();
        Self { code: error.into(), cause, hint: error.format_hint() }
    }
}

pub fn convert_settings_diagnostic(diagnostic: &SettingsDiagnostic) -> Diagnostic {
    let SettingsDiagnostic { code, cause, hint } = diagnostic.clone();
    Diagnostic { code: code.into(), cause, hint }
}

/// Describes the action in the sample payload that `doctor` sends to `hook`.
pub(super) fn describe_sample_action(hook: Hook) -> &'static str {
    match hook {
        Hook::PreEdit => "an edit to source on a bug branch",
        _ => "a stop with an unproven change on a bug branch",
    }
}

#[cfg(test)]
mod tests {
    use reprogate_agent::hook_config::SettingsCode;
    use strum::VariantNames;

    use super::*;

    #[test]
    fn manual_lists_every_reason_code() {
        let page = include_str!("../../docs/reasons.md");
        let setup = [SetupError::VARIANTS, SettingsCode::VARIANTS].concat();
        let mut codes: Vec<_> = reprogate_gate::messages::list_codes().chain(setup).collect();
        codes.retain(|code| !page.contains(&format!("`{code}`")));
        assert_eq!(codes, [""; 0]);
    }
}
