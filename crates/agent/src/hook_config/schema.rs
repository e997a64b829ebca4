//! Installs and uninstalls reprogate's hooks in a JSON settings file, preserving all other content.

use std::time::Duration;

use serde_json::{Value, json};

use super::command::format_handler_command;
use super::json_edit::edit_json;
use super::registration::{HookRegistration, list_non_blocking_keys, runs_only_reprogate_hook};
use super::settings_file::{SettingsError, build_type_error, has_accepted_syntax, parse_settings};
use crate::Hook;
use crate::input::{BOM, is_blank};

/// The initial content of a new file. If only this remains after uninstalling, the file is deleted.
const NEW_FILE: &str = "{\n}\n";

/// The structure of the hook entries in an agent's JSON settings.
pub(crate) struct HookSchema {
    pub registrations: &'static [HookRegistration],
    /// True if events list handlers directly, without matcher groups. Such a file has a `version`.
    pub is_flat: bool,
    /// True if the agent accepts comments in the file. No agent accepts a trailing comma.
    pub allows_comments: bool,
    pub command_key: &'static str,
    pub timeout_key: &'static str,
    /// The scale of the `timeout_key` value: 1 for seconds, 1000 for milliseconds.
    pub units_per_second: u32,
}

impl HookSchema {
    /// Creates Claude Code's schema, with matcher groups. The other agents' schemas derive from it.
    pub const fn new_grouped(registrations: &'static [HookRegistration]) -> Self {
        Self {
            registrations,
            is_flat: false,
            allows_comments: false,
            command_key: "command",
            timeout_key: "timeout",
            units_per_second: 1,
        }
    }

    pub fn get_timeout(&self, handler: &Value) -> Option<Duration> {
        let seconds = handler[self.timeout_key].as_f64()? / f64::from(self.units_per_second);
        Duration::try_from_secs_f64(seconds).ok().filter(|timeout| !timeout.is_zero())
    }

    /// Returns `text` with every hook installed. Pass an empty `text` if the file does not exist.
    pub fn install_hooks(&self, text: &str) -> Result<String, SettingsError> {
        let text = if is_blank(text) { NEW_FILE } else { text };
        let mut settings = parse_settings(text)?;
        if self.is_flat && settings == json!({}) {
            settings = json!({"version": 1});
        }
        if !matches!(settings["hooks"], Value::Null | Value::Object(_)) {
            return Err(build_type_error(text, &["hooks"], "an object"));
        }
        for registration in self.registrations {
            let entries: Vec<_> = registration.find_entries(&settings).collect();
            let unmatched_tools = registration.list_unmatched_tools(&entries);
            let existing = entries.first().map(|entry| entry.handler.clone());
            let groups = &mut settings["hooks"][registration.event];
            if groups.is_null() {
                *groups = json!([]);
            }
            let Value::Array(groups) = groups else {
                return Err(build_type_error(text, &["hooks", registration.event], "an array"));
            };
            if existing.is_none() || !unmatched_tools.is_empty() {
                self.register_hook(groups, registration, &unmatched_tools, existing);
            }
            for handler in groups.iter_mut().flat_map(|group| self.get_handlers_mut(group)) {
                if registration.is_run_by(handler) {
                    self.normalize_handler(handler, registration.hook);
                }
            }
        }
        edit_json(text, &settings)
    }

    /// Returns `text` without reprogate's hooks, or `None` if only a new file's content remains.
    ///
    /// A handler that also runs the user's own commands is preserved.
    pub fn uninstall_hooks(&self, text: &str) -> Result<Option<String>, SettingsError> {
        let mut settings = parse_settings(text)?;
        let Some(Value::Object(events)) = settings.get_mut("hooks") else {
            return Ok(Some(text.to_owned()));
        };
        let had_events = !events.is_empty();
        let is_emptied = |group: &mut Value| self.remove_handlers(group);
        events.retain(|_, groups| !remove_matching_items(groups, is_emptied));
        if had_events && events.is_empty() {
            settings.as_object_mut().map(|members| members.shift_remove("hooks"));
            // Remove the `version` that `install_hooks` added. A file with comments is the user's.
            if self.is_flat && settings == json!({"version": 1}) && has_accepted_syntax(text, false)
            {
                settings = json!({});
            }
        }
        let rest = edit_json(text, &settings)?;
        let is_new_file = rest.trim_start_matches(BOM).lines().eq(NEW_FILE.lines());
        Ok((rest == text || !is_new_file).then_some(rest))
    }

    /// Removes reprogate's handlers from `group`. Returns true if the group should be removed too.
    fn remove_handlers(&self, group: &mut Value) -> bool {
        let agent = self.registrations[0].agent;
        let is_managed = |handler: &mut Value| runs_only_reprogate_hook(handler, agent);
        if self.is_flat {
            return is_managed(group);
        }
        group.get_mut("hooks").is_some_and(|handlers| remove_matching_items(handlers, is_managed))
    }

    fn get_handlers_mut<'a>(&self, group: &'a mut Value) -> &'a mut [Value] {
        if self.is_flat {
            return std::slice::from_mut(group);
        }
        group.get_mut("hooks").and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
    }

    /// Registers the hook for `unmatched_tools`, without extending the matcher of any user hook.
    fn register_hook(
        &self,
        groups: &mut Vec<Value>,
        registration: &HookRegistration,
        unmatched_tools: &[&str],
        existing: Option<Value>,
    ) {
        let is_managed = |group: &&mut Value| {
            let single_handler = group["hooks"].as_array().filter(|handlers| handlers.len() == 1);
            single_handler.is_some_and(|handlers| registration.is_run_by(&handlers[0]))
        };
        if let Some(group) = groups.iter_mut().find(is_managed) {
            let matcher = group["matcher"].as_str().unwrap_or_default();
            group["matcher"] = format!("{matcher}|{}", unmatched_tools.join("|")).into();
            return;
        }
        let command = format_handler_command(registration.agent, registration.hook);
        let handler =
            existing.unwrap_or_else(|| json!({"type": "command", self.command_key: command}));
        groups.push(match unmatched_tools {
            _ if self.is_flat => handler,
            [] => json!({"hooks": [handler]}),
            tools => json!({"matcher": tools.join("|"), "hooks": [handler]}),
        });
    }

    /// Raises the timeout of `handler` if it is too short for `hook`, and makes it blocking.
    fn normalize_handler(&self, handler: &mut Value, hook: Hook) {
        if self.get_timeout(handler).is_none_or(|timeout| timeout < hook.min_timeout()) {
            let timeout = hook.timeout().as_secs() * u64::from(self.units_per_second);
            handler[self.timeout_key] = timeout.into();
        }
        for key in list_non_blocking_keys(handler) {
            handler.as_object_mut().map(|members| members.shift_remove(key));
        }
    }
}

/// Removes the items of the array `list` that match `predicate`. Returns true if that emptied it.
fn remove_matching_items(list: &mut Value, predicate: impl Fn(&mut Value) -> bool) -> bool {
    list.as_array_mut().filter(|list| !list.is_empty()).is_some_and(|list| {
        list.retain_mut(|item| !predicate(item));
        list.is_empty()
    })
}
