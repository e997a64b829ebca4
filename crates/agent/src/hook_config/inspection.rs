//! The input and the result of inspecting an agent's installed hooks.

use std::path::Path;

use super::settings_file::SettingsError;
use crate::Hook;

/// The hooks that `doctor` runs, since they must block on a bug branch.
pub(crate) const TESTED_HOOKS: [Hook; 2] = [Hook::PreEdit, Hook::Stop];

/// The directories that determine which settings files an agent reads.
pub struct ProjectPaths<'a> {
    pub cwd: &'a Path,
    pub root: &'a Path,
    /// The root of the main checkout, which differs from `root` in a linked worktree.
    pub main_root: &'a Path,
}

/// The state of one agent's hooks in a project.
pub struct HookInspection<'a> {
    /// True if any of the agent's settings files mention a reprogate hook.
    pub is_installed: bool,
    /// A description of the passed check, or every problem that was found.
    pub result: Result<String, Vec<SettingsDiagnostic>>,
    /// The configured command line of each of `TESTED_HOOKS` that can be run.
    pub commands: Vec<(Hook, String)>,
    /// The working directory of `commands`.
    pub directory: &'a Path,
}

/// The kind of a [`SettingsDiagnostic`]. Variant names are the `--json` codes, and must not change.
#[derive(Clone, Copy, PartialEq, Eq, Debug, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum SettingsCode {
    SettingsUnreadable,
    HooksOff,
    HooksNotWired,
    HooksNotWiredHere,
    AgentHooksIncomplete,
    AgentHooksOff,
    HookWeak,
    ConfirmPreApproved,
    NoHome,
}

/// A problem in an agent's settings, and how to fix it.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
#[error("{cause}")]
pub struct SettingsDiagnostic {
    pub code: SettingsCode,
    pub cause: String,
    pub hint: String,
}

impl SettingsDiagnostic {
    pub(crate) fn new(code: SettingsCode, cause: String, hint: impl Into<String>) -> Self {
        Self { code, cause, hint: hint.into() }
    }

    pub fn from_error(path: impl AsRef<Path>, error: &SettingsError) -> Self {
        let (code, file) = (SettingsCode::SettingsUnreadable, path.as_ref().display());
        if *error == SettingsError::Utf16 {
            let cause = format!("{file} is encoded as UTF-16, so its settings cannot be read");
            return Self::new(code, cause, "save it as UTF-8, then run the command again");
        }
        let hint = "nothing was changed; correct or remove the file, then run the command again";
        Self::new(code, format!("the settings in {file} cannot be read: {error}"), hint)
    }

    /// Returns the diagnostic for a settings `file` that reprogate can parse, but the agent cannot.
    pub(crate) fn for_rejected_syntax(file: impl std::fmt::Display) -> Self {
        let cause = format!("the agent runs none of the hooks in {file}, since it cannot parse it");
        Self::new(
            SettingsCode::SettingsUnreadable,
            cause,
            "remove its comments and trailing commas",
        )
    }
}
