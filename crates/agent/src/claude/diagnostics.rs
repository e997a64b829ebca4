//! Detects settings that disable the gate or misconfigure its hooks.

use std::path::Path;

use serde_json::Value;

use super::environment::get_user_settings_path;
use super::hook_config::{PROJECT_SETTINGS_FILE, REGISTRATIONS, SCHEMA};
use super::settings::{
    ClaudeSettings, MANAGED_DIRECTORY, SettingsLayer, SettingsScope, find_plugins,
};
use crate::Hook;
use crate::hook_config::registration::{HookRegistration, iter_array, list_non_blocking_keys};
use crate::hook_config::{
    HookInspection, ProjectPaths, SettingsCode, SettingsDiagnostic, TESTED_HOOKS,
};

/// Inspects the settings for an agent started in `project.cwd`. `has_project_hooks` is true if the
/// project settings file in `project.root` mentions a hook.
pub(crate) fn inspect_hooks<'a>(
    project: &ProjectPaths<'a>,
    has_project_hooks: bool,
) -> HookInspection<'a> {
    let (managed_directory, user_file) = (Path::new(MANAGED_DIRECTORY), get_user_settings_path());
    let mut settings = ClaudeSettings::load_from(managed_directory, user_file.ok(), project.cwd);
    settings.add_repository_root(project.root);
    settings.add_repository_root(project.main_root);
    let get_command = |hook: Hook| {
        let plugin_command = settings.has_plugin().then(|| format!("reprogate {}", hook.name()));
        Some((hook, settings.get_hook_command(hook).or(plugin_command)?))
    };
    let subdirectory = project.cwd.strip_prefix(project.root).ok().filter(|path| *path != "");
    let diagnostics = settings.list_diagnostics(subdirectory);
    let summary = "every hook is installed, and no setting disables them";
    HookInspection {
        is_installed: has_project_hooks
            || Hook::ALL.into_iter().any(|hook| get_command(hook).is_some()),
        result: if diagnostics.is_empty() { Ok(summary.into()) } else { Err(diagnostics) },
        commands: TESTED_HOOKS.into_iter().filter_map(get_command).collect(),
        directory: project.cwd,
    }
}

impl ClaudeSettings {
    /// Lists all problems. `subdirectory` is where the agent starts, unless that is the root.
    pub fn list_diagnostics(&self, subdirectory: Option<&Path>) -> Vec<SettingsDiagnostic> {
        let errors = self.load_errors.iter();
        let ignored = self.layers.iter().filter(|layer| layer.is_ignored);
        let ignored_paths = ignored.map(|layer| layer.path.display());
        errors
            .map(|(path, error)| SettingsDiagnostic::from_error(path, error))
            .chain(ignored_paths.map(SettingsDiagnostic::for_rejected_syntax))
            .chain(self.check_disabling_settings())
            .chain(self.check_missing_hooks(subdirectory))
            .chain(REGISTRATIONS.iter().filter_map(|registration| self.check_matcher(registration)))
            .chain(self.layers.iter().flat_map(check_handlers))
            .chain(self.layers.iter().flat_map(check_permission_rules))
            .collect()
    }

    fn check_disabling_settings(&self) -> Vec<SettingsDiagnostic> {
        let is_managed = |layer: &&SettingsLayer| layer.scope == SettingsScope::Managed;
        let has_managed_hooks = self.layers.iter().filter(is_managed).any(|layer| {
            REGISTRATIONS.iter().any(|registration| is_registered(layer, registration))
                || find_plugins(&layer.settings).any(|(_, enabled)| enabled == true)
        });
        let mut diagnostics = Vec::new();
        let mut report = |cause, hint: &str| {
            diagnostics.push(SettingsDiagnostic::new(SettingsCode::HooksOff, cause, hint));
        };
        // A non-managed setting cannot disable hooks that are defined in managed settings.
        let layer = self.find_enabling_layer(&["disableAllHooks"]);
        if let Some(layer) = layer.filter(|layer| is_managed(layer) || !has_managed_hooks) {
            let file = layer.path.display();
            let cause = format!("`disableAllHooks` is true in {file}, so no hook runs");
            report(cause, &format!("remove `disableAllHooks` from {file}"));
        }
        let layer = self.find_enabling_layer(&["allowManagedHooksOnly"]);
        if let Some(layer) = layer.filter(|layer| is_managed(layer) && !has_managed_hooks) {
            let file = layer.path.display();
            let cause = format!(
                "`allowManagedHooksOnly` is true in {file}, so a project's hooks do not run"
            );
            let hint = "ask your administrator to add reprogate's hooks to the managed settings";
            report(cause, hint);
        }
        if let Some((layer, Value::String(value))) = self.resolve_value(&["env", "REPROGATE"])
            && value.eq_ignore_ascii_case("off")
        {
            let file = layer.path.display();
            let cause = format!("{file} sets REPROGATE=off, which disables the hooks");
            report(cause, &format!("remove `env.REPROGATE` from {file}"));
        }
        diagnostics
    }

    fn check_missing_hooks(&self, subdirectory: Option<&Path>) -> Option<SettingsDiagnostic> {
        // The plugin skips a hook if any settings file registers that hook for any event.
        let missing = REGISTRATIONS.iter().filter(|registration| {
            !self.layers.iter().any(|layer| is_registered(layer, registration))
                && (!self.has_plugin() || self.has_hook(registration.hook))
        });
        let events = missing.map(|registration| registration.event).collect::<Vec<_>>().join(", ");
        if events.is_empty() {
            return None;
        }
        Some(if let Some(directory) = subdirectory.map(Path::display) {
            let cause = format!(
                "Claude Code started in {directory}/ would not run reprogate's hooks, because it reads {PROJECT_SETTINGS_FILE} only from the directory where it starts"
            );
            let hint = "install the hooks for all repositories with `reprogate init --user`, or for this one with `reprogate init --local`";
            SettingsDiagnostic::new(SettingsCode::HooksNotWiredHere, cause, hint)
        } else {
            let cause =
                format!("no settings file runs reprogate's hooks on these events: {events}");
            SettingsDiagnostic::new(SettingsCode::HooksNotWired, cause, "run `reprogate init`")
        })
    }

    fn check_matcher(&self, registration: &HookRegistration) -> Option<SettingsDiagnostic> {
        let layer = self.layers.iter().find(|layer| is_registered(layer, registration))?;
        let entries =
            self.layers.iter().flat_map(|layer| registration.find_entries(&layer.settings));
        let tools = registration.list_unmatched_tools(&entries.collect::<Vec<_>>()).join(", ");
        let problem = format!("has a matcher that misses these tools: {tools}");
        let fix = format!("set the matcher to \"{}\"", registration.tools.join("|"));
        (!tools.is_empty()).then(|| build_hook_diagnostic(layer, registration, &problem, &fix))
    }
}

fn is_registered(layer: &SettingsLayer, registration: &HookRegistration) -> bool {
    registration.find_entries(&layer.settings).next().is_some()
}

/// Builds the diagnostic for an installed hook that may fail to block because of `problem`.
fn build_hook_diagnostic(
    layer: &SettingsLayer,
    HookRegistration { hook, event, .. }: &HookRegistration,
    problem: &str,
    fix: &str,
) -> SettingsDiagnostic {
    let alternative = match layer.scope {
        SettingsScope::Local => ", or run `reprogate init --local`",
        SettingsScope::Project => ", or run `reprogate init`",
        SettingsScope::User => ", or run `reprogate init --user`",
        SettingsScope::Managed => "",
    };
    let cause = format!("the hook `reprogate {}` on {event} {problem}", hook.name());
    let hint = format!("{fix} in {}{alternative}", layer.path.display());
    SettingsDiagnostic::new(SettingsCode::HookWeak, cause, hint)
}

fn check_handlers(layer: &SettingsLayer) -> Vec<SettingsDiagnostic> {
    let mut diagnostics = Vec::new();
    for registration @ HookRegistration { hook, .. } in &REGISTRATIONS {
        let mut report = |problem: String, fix: String| {
            diagnostics.push(build_hook_diagnostic(layer, registration, &problem, &fix));
        };
        for entry in registration.find_entries(&layer.settings) {
            if let Some(timeout) = SCHEMA.get_timeout(entry.handler)
                && timeout < hook.min_timeout()
            {
                let seconds = timeout.as_secs_f64();
                let problem = format!(
                    "has a timeout of only {seconds} s, and a hook that times out cannot block"
                );
                report(problem, format!("set the timeout to {}", hook.timeout().as_secs()));
            }
            for key in list_non_blocking_keys(entry.handler) {
                let problem =
                    format!("has `{key}` set, so the agent can continue without its result");
                report(problem, format!("remove `{key}`"));
            }
        }
    }
    diagnostics
}

fn check_permission_rules(layer: &SettingsLayer) -> impl Iterator<Item = SettingsDiagnostic> {
    let rules = iter_array(&layer.settings["permissions"]["allow"]).filter_map(Value::as_str);
    rules.filter(|rule| approves_confirm(rule)).map(|rule| {
        let cause = format!(
            "the rule `{rule}` pre-approves `reprogate confirm`, which runs any command given to it"
        );
        let hint = format!("remove the rule from `permissions.allow` in {}", layer.path.display());
        SettingsDiagnostic::new(SettingsCode::ConfirmPreApproved, cause, hint)
    })
}

/// Returns true if `rule` names reprogate and its wildcard lets `confirm` run any command.
///
/// A rule that allows every command is not reported, since `confirm` grants nothing more.
fn approves_confirm(rule: &str) -> bool {
    let pattern = rule.strip_prefix("Bash(").and_then(|rule| rule.strip_suffix("*)"));
    let arguments = pattern.and_then(|pattern| pattern.rsplit_once("reprogate"));
    arguments.is_some_and(|(_, rest)| "confirm --".starts_with(rest.trim_end_matches(':').trim()))
}
