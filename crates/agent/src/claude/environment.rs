//! The environment variables that Claude Code reads and sets.

use std::env;
use std::path::PathBuf;

use crate::hook_config::{SettingsCode, SettingsDiagnostic};

/// The environment variable that gives a hook the directory where the agent was started.
pub const PROJECT_DIR_VARIABLE: &str = "CLAUDE_PROJECT_DIR";

/// Returns the path of the user settings file, which may not exist.
pub(crate) fn get_user_settings_path() -> Result<PathBuf, SettingsDiagnostic> {
    let get_default = || Some(env::home_dir()?.join(".claude"));
    let directory = get_env_path("CLAUDE_CONFIG_DIR").or_else(get_default).ok_or_else(|| {
        let cause = "cannot locate the user settings, because the home directory is unknown";
        let hint = "set HOME or CLAUDE_CONFIG_DIR, then run the command again";
        SettingsDiagnostic::new(SettingsCode::NoHome, cause.into(), hint)
    })?;
    Ok(directory.join("settings.json"))
}

/// Returns the directory where the agent was started, if this process is one of its hooks.
pub fn get_project_directory() -> Option<PathBuf> {
    get_env_path(PROJECT_DIR_VARIABLE)
}

/// Returns true if this process runs in the agent's sandbox, which settings files may not show.
pub fn is_in_sandbox() -> bool {
    env::var_os("SANDBOX_RUNTIME").is_some()
}

fn get_env_path(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}
