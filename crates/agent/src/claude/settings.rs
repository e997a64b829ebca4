//! Loads all settings files that apply to a project, with the client's precedence rules.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Map, Value};

use super::environment::get_user_settings_path;
use super::hook_config::{LOCAL_SETTINGS_FILE, PROJECT_SETTINGS_FILE, REGISTRATIONS, SCHEMA};
use crate::Hook;
use crate::hook_config::registration::{HookEntry, get_command_line};
use crate::hook_config::settings_file::{SettingsError, parse_settings, parse_strict_settings};

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(10);

pub(super) const MANAGED_DIRECTORY: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else if cfg!(windows) {
    r"C:\Program Files\ClaudeCode"
} else {
    "/etc/claude-code"
};

/// The effective Claude Code settings of a project.
#[derive(Debug, Default)]
pub struct ClaudeSettings {
    /// The parsed settings files, ordered from highest to lowest precedence.
    pub(super) layers: Vec<SettingsLayer>,
    pub(super) load_errors: Vec<(PathBuf, SettingsError)>,
}

#[derive(Debug)]
pub(super) struct SettingsLayer {
    pub path: PathBuf,
    pub scope: SettingsScope,
    pub settings: Value,
    /// True if the file has a comment or a trailing comma, which makes the client ignore it.
    pub is_ignored: bool,
}

/// The level of a settings file, in order of decreasing precedence.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(super) enum SettingsScope {
    Managed,
    Local,
    Project,
    User,
}

impl ClaudeSettings {
    /// Loads the settings that are in effect: those of the files that the client accepts.
    pub fn load(project: &Path) -> Self {
        let user_file = get_user_settings_path().ok();
        let mut settings = Self::load_from(Path::new(MANAGED_DIRECTORY), user_file, project);
        settings.layers.retain(|layer| !layer.is_ignored);
        settings
    }

    /// Loads the managed, local, project and user files. Read errors become diagnostics.
    pub fn load_from(managed_directory: &Path, user_file: Option<PathBuf>, project: &Path) -> Self {
        let entries = fs::read_dir(managed_directory.join("managed-settings.d")).into_iter();
        let mut managed: Vec<_> = entries.flatten().flatten().map(|file| file.path()).collect();
        managed.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
        managed.sort();
        managed.insert(0, managed_directory.join("managed-settings.json"));

        let mut settings = Self::default();
        for path in managed.into_iter().rev() {
            settings.load_layer(path, SettingsScope::Managed);
        }
        settings.load_layer(project.join(LOCAL_SETTINGS_FILE), SettingsScope::Local);
        settings.load_layer(project.join(PROJECT_SETTINGS_FILE), SettingsScope::Project);
        if let Some(path) = user_file {
            settings.load_layer(path, SettingsScope::User);
        }
        settings
    }

    /// Adds the local settings file of the repository `root`, which also applies in subdirectories
    /// and worktrees. The project settings file does not.
    pub(super) fn add_repository_root(&mut self, root: &Path) {
        let path = root.join(LOCAL_SETTINGS_FILE);
        if self.layers.iter().all(|layer| layer.path != path)
            && self.load_errors.iter().all(|(failed_path, _)| *failed_path != path)
        {
            self.load_layer(path, SettingsScope::Local);
            self.layers.sort_by_key(|layer| layer.scope);
        }
    }

    /// Returns true if any file enables the sandbox. Precedence is ignored, to be conservative.
    pub fn is_sandbox_enabled(&self) -> bool {
        self.layers.iter().any(|layer| layer.settings["sandbox"]["enabled"] == true)
    }

    /// Returns true if any settings file registers `hook`.
    pub fn has_hook(&self, hook: Hook) -> bool {
        self.find_entries(hook).next().is_some()
    }

    /// Returns the minimum timeout among the entries for `hook`, or the client's default.
    pub fn get_hook_timeout(&self, hook: Hook) -> Duration {
        let timeouts = self.find_entries(hook).map(|entry| SCHEMA.get_timeout(entry.handler));
        timeouts.map(|timeout| timeout.unwrap_or(DEFAULT_TIMEOUT)).min().unwrap_or(DEFAULT_TIMEOUT)
    }

    /// Returns the shell command line that is configured for `hook`.
    pub fn get_hook_command(&self, hook: Hook) -> Option<String> {
        self.find_entries(hook).find_map(|entry| get_command_line(entry.handler))
    }

    /// Returns true if the reprogate plugin is enabled.
    pub fn has_plugin(&self) -> bool {
        let mut plugins = self.layers.iter().flat_map(|layer| find_plugins(&layer.settings));
        plugins.any(|(name, _)| self.find_enabling_layer(&["enabledPlugins", name]).is_some())
    }

    /// Returns the highest-precedence layer that sets the path `keys`, if it sets it to `true`.
    pub(super) fn find_enabling_layer(&self, keys: &[&str]) -> Option<&SettingsLayer> {
        self.resolve_value(keys).filter(|(_, value)| *value == true).map(|(layer, _)| layer)
    }

    /// Returns the highest-precedence layer that sets the path `keys`, and its value.
    pub(super) fn resolve_value(&self, keys: &[&str]) -> Option<(&SettingsLayer, &Value)> {
        self.layers.iter().find_map(|layer| {
            Some((layer, keys.iter().try_fold(&layer.settings, |value, key| value.get(key))?))
        })
    }

    fn find_entries(&self, hook: Hook) -> impl Iterator<Item = HookEntry<'_>> {
        let required = REGISTRATIONS.iter().filter(move |registration| registration.hook == hook);
        required.flat_map(|registration| {
            self.layers.iter().flat_map(|layer| registration.find_entries(&layer.settings))
        })
    }

    fn load_layer(&mut self, path: PathBuf, scope: SettingsScope) {
        let parsed = match fs::read(&path).as_deref().map_err(std::io::Error::kind) {
            Ok([0xff, 0xfe, ..] | [0xfe, 0xff, ..]) => Err(SettingsError::Utf16),
            Ok(bytes) => {
                let text = String::from_utf8_lossy(bytes);
                let strict = parse_strict_settings(&text).map(|settings| Ok((settings, false)));
                strict.unwrap_or_else(|| Ok((parse_settings(&text)?, true)))
            }
            Err(ErrorKind::NotFound | ErrorKind::NotADirectory) => return,
            Err(kind) => Err(SettingsError::Io(kind)),
        };
        match parsed {
            Ok((settings, is_ignored)) => {
                self.layers.push(SettingsLayer { path, scope, settings, is_ignored });
            }
            Err(error) => self.load_errors.push((path, error)),
        }
    }
}

/// Returns the settings in `text` that can disable the gate as canonical JSON, or `""` if none.
///
/// Other keys are excluded because the client writes some, such as `permissions`, during a turn.
pub fn extract_protected_settings(text: &str) -> String {
    // A comment or a trailing comma disables every hook in the file, so protect all of `text`.
    let Some(settings) = parse_strict_settings(text) else { return text.to_owned() };
    let mut protected = Map::new();
    for pointer in ["/hooks", "/disableAllHooks", "/env/REPROGATE", "/env/PATH"] {
        match settings.pointer(pointer) {
            Some(Value::Object(members)) if members.is_empty() => {}
            Some(value) => protected.extend([(pointer.to_owned(), value.clone())]),
            None => {}
        }
    }
    protected
        .extend(find_plugins(&settings).map(|(name, enabled)| (name.clone(), enabled.clone())));
    if protected.is_empty() {
        return String::new();
    }
    let mut protected = Value::Object(protected);
    protected.sort_all_objects();
    protected.to_string()
}

/// Returns the `enabledPlugins` entries for reprogate, from any marketplace.
pub(super) fn find_plugins(settings: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let plugins = settings["enabledPlugins"].as_object().into_iter().flatten();
    plugins.filter(|(name, _)| name.split('@').next() == Some("reprogate"))
}
