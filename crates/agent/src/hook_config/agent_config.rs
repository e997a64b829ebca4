//! One agent's hook configuration file.

use std::path::Path;

use serde_json::{Value, json};

use super::command::{INSTALL_CHECK, format_hook_command};
use super::inspection::{HookInspection, SettingsCode, SettingsDiagnostic, TESTED_HOOKS};
use super::registration::get_command_line;
use super::schema::HookSchema;
use super::settings_file::{SettingsError, has_accepted_syntax, parse_settings};
use crate::input::BOM;
use crate::{Agent, Hook};

/// A command that writes a source file, which `doctor` uses to test a hook.
pub(crate) const SAMPLE_COMMAND: &str = "echo 'print()' > main.py";

/// Builds the sample payloads in Claude Code's format, with a call of `tool` on `input`.
pub(crate) fn build_sample_payloads(cwd: &str, tool: &str, input: &Value) -> [Value; 2] {
    [
        json!({"hook_event_name": "PreToolUse", "cwd": cwd, "tool_name": tool, "tool_input": input}),
        json!({"hook_event_name": "Stop", "cwd": cwd}),
    ]
}

/// The location and format of one agent's hook configuration.
pub struct AgentConfig {
    pub agent: Agent,
    /// The file that defines the hooks, relative to the project root.
    pub file: &'static str,
    /// Paths whose existence indicates that a project uses this agent.
    pub detection_paths: &'static [&'static str],
    /// The manual step or limitation that applies to this agent's hooks.
    pub note: Option<&'static str>,
    /// Builds two payloads in the agent's format for a working directory: a source write and a stop.
    pub(crate) sample_payloads: fn(&str) -> [Value; 2],
    pub(crate) format: ConfigFormat,
    /// A JSON pointer into `file`, and the value that disables its hooks.
    pub(crate) disabling_setting: Option<(&'static str, bool)>,
}

pub(crate) enum ConfigFormat {
    Json(HookSchema),
    /// The text of a generated plugin file, identified by its first line, which never changes.
    Plugin(&'static str),
}

impl AgentConfig {
    /// Returns `text` with every hook installed. Pass an empty `text` if the file does not exist.
    pub fn install_hooks(&self, text: &str) -> Result<String, SettingsError> {
        let lines = text.trim_start_matches(BOM).lines();
        match self.format {
            ConfigFormat::Json(ref schema) => schema.install_hooks(text),
            ConfigFormat::Plugin(plugin) if plugin.lines().eq(lines) => Ok(text.to_owned()),
            ConfigFormat::Plugin(plugin) if text.is_empty() || self.has_hooks(text) => {
                Ok(plugin.to_owned())
            }
            ConfigFormat::Plugin(_) => Err(SettingsError::UnmanagedFile),
        }
    }

    /// Returns `text` without reprogate's hooks, or `None` if the file should be deleted.
    pub fn uninstall_hooks(&self, text: &str) -> Result<Option<String>, SettingsError> {
        match &self.format {
            ConfigFormat::Json(schema) => schema.uninstall_hooks(text),
            ConfigFormat::Plugin(_) => Ok((!self.has_hooks(text)).then(|| text.to_owned())),
        }
    }

    /// Returns true if `text` mentions a reprogate hook, even if `text` cannot be parsed.
    pub fn has_hooks(&self, text: &str) -> bool {
        match self.format {
            ConfigFormat::Json(_) => {
                text.contains("reprogate")
                    && Hook::ALL.iter().any(|hook| text.contains(hook.name()))
            }
            ConfigFormat::Plugin(plugin) => {
                text.trim_start_matches(BOM).lines().next() == plugin.lines().next()
            }
        }
    }

    /// Adds `INSTALL_CHECK` to the `pre-edit` hook in `text` if `is_needed`, or else removes it.
    pub fn set_install_check(&self, text: &str, is_needed: bool) -> String {
        let command = format_hook_command(self.agent, Hook::PreEdit);
        let [plain, checked] = ["", INSTALL_CHECK].map(|check| format!("\"{check}{command}\""));
        if is_needed { text.replace(&plain, &checked) } else { text.replace(&checked, &plain) }
    }

    /// Builds the payload with which `doctor` tests `hook`: a source write or a stop in `cwd`.
    pub fn build_sample_payload(&self, hook: Hook, cwd: &Path) -> String {
        let [write, stop] = (self.sample_payloads)(&cwd.to_string_lossy());
        if hook == Hook::PreEdit { write } else { stop }.to_string()
    }

    /// Fails if the agent cannot parse `text`, the content of `file`, although reprogate can.
    pub fn check_syntax(&self, file: &str, text: &str) -> Result<(), SettingsDiagnostic> {
        let is_rejected = matches!(&self.format, ConfigFormat::Json(schema)
            if parse_settings(text).is_ok() && !has_accepted_syntax(text, schema.allows_comments));
        if is_rejected { Err(SettingsDiagnostic::for_rejected_syntax(file)) } else { Ok(()) }
    }

    /// Inspects the hooks in `text`, the content of `self.file` in the project at `root`.
    pub(crate) fn inspect_hooks<'a>(&self, root: &'a Path, text: &str) -> HookInspection<'a> {
        let result = self.check_syntax(self.file, text).and_then(|()| self.check_hooks(text));
        let result = result.map_err(|diagnostic| vec![diagnostic]);
        let hooks = TESTED_HOOKS.into_iter().filter(|_| result.is_ok());
        let commands = hooks.filter_map(|hook| Some((hook, self.get_hook_command(text, hook)?)));
        HookInspection {
            is_installed: self.has_hooks(text),
            commands: commands.collect(),
            result: result.map(|()| format!("every hook is installed in {}", self.file)),
            directory: root,
        }
    }

    fn check_hooks(&self, text: &str) -> Result<(), SettingsDiagnostic> {
        let (file, expected) = (self.file, self.install_hooks(text));
        if expected.map_err(|error| SettingsDiagnostic::from_error(file, &error))? != text {
            let cause = format!(
                "some of reprogate's hooks in {file} are missing, misconfigured or out of date"
            );
            let hint = format!("run `reprogate init --agent {}`", self.agent.name());
            return Err(SettingsDiagnostic::new(SettingsCode::AgentHooksIncomplete, cause, hint));
        }
        if let Some((pointer, value)) = self.disabling_setting
            && parse_settings(text).is_ok_and(|json| json.pointer(pointer) == Some(&value.into()))
        {
            let key = pointer[1..].replace('/', ".");
            let cause = format!("`{key}` in {file} disables the hooks");
            let hint = format!("remove `{key}` from that file");
            return Err(SettingsDiagnostic::new(SettingsCode::AgentHooksOff, cause, hint));
        }
        Ok(())
    }

    /// Returns the command line configured for `hook` in `text`, without `INSTALL_CHECK`.
    fn get_hook_command(&self, text: &str, hook: Hook) -> Option<String> {
        let ConfigFormat::Json(schema) = &self.format else {
            return Some(format_hook_command(self.agent, hook));
        };
        let settings = parse_settings(text).ok()?;
        let registration = schema.registrations.iter().find(|entry| entry.hook == hook)?;
        registration.find_entries(&settings).find_map(|entry| get_command_line(entry.handler))
    }
}
