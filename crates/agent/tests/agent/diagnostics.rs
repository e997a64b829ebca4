//! Tests the precedence of settings files and the diagnostics reported for them.

use std::fs;
use std::time::Duration;

use reprogate_agent::Hook;
use reprogate_agent::claude::{ClaudeSettings, LOCAL_SETTINGS_FILE, PROJECT_SETTINGS_FILE};
use serde_json::json;
use tempfile::TempDir;

use crate::hook_config::install_hooks;

const USER_FILE: &str = "user.json";
const MANAGED_FILE: &str = "managed-settings.json";

fn load_settings(files: &[(&str, &str)]) -> ClaudeSettings {
    let directory = TempDir::new().unwrap();
    let root = directory.path();
    for (name, text) in files {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), text).unwrap();
    }
    ClaudeSettings::load_from(root, Some(root.join(USER_FILE)), root)
}

#[track_caller]
fn assert_diagnostics(files: &[(&str, &str)], expected: &[&str]) {
    let diagnostics = load_settings(files).list_diagnostics(None);
    assert_eq!(diagnostics.len(), expected.len(), "{diagnostics:?}");
    for (diagnostic, expected) in diagnostics.iter().zip(expected) {
        assert!(format!("{diagnostic:?}").contains(expected), "{diagnostic:?}");
    }
}

#[test]
fn installed_hooks_produce_no_diagnostics() {
    let settings = load_settings(&[(PROJECT_SETTINGS_FILE, &install_hooks("").unwrap())]);
    assert_eq!(settings.list_diagnostics(None), []);
    for hook in Hook::ALL {
        assert!(settings.has_hook(hook));
        assert_eq!(settings.get_hook_timeout(hook), hook.timeout());
        assert_eq!(settings.get_hook_command(hook), Some(format!("reprogate {}", hook.name())));
    }
}

#[test]
fn settings_use_minimum_timeout_and_join_args_into_command() {
    let handler = json!({"command": "/my tools/reprogate", "args": ["stop"], "timeout": 90});
    let local = json!({"hooks": {"Stop": [{"hooks": [handler]}]}}).to_string();
    let settings = load_settings(&[
        (PROJECT_SETTINGS_FILE, &install_hooks("").unwrap()),
        (LOCAL_SETTINGS_FILE, &local),
    ]);
    assert_eq!(settings.get_hook_timeout(Hook::Stop), Duration::from_secs(90));
    assert_eq!(settings.get_hook_command(Hook::Stop).unwrap(), "'/my tools/reprogate' stop");
    assert_eq!(load_settings(&[]).get_hook_timeout(Hook::PreEdit), Duration::from_mins(10));
}

#[test]
fn sandbox_is_enabled_if_any_file_enables_it() {
    let (enabled, disabled) =
        (r#"{"sandbox": {"enabled": true}}"#, r#"{"sandbox": {"enabled": false}}"#);
    assert!(
        load_settings(&[(USER_FILE, enabled), (LOCAL_SETTINGS_FILE, disabled)])
            .is_sandbox_enabled()
    );
    assert!(load_settings(&[("managed-settings.d/10-sandbox.json", enabled)]).is_sandbox_enabled());
    assert!(!load_settings(&[(USER_FILE, disabled)]).is_sandbox_enabled());
}

#[test]
fn enabled_plugin_suppresses_missing_hooks_diagnostic() {
    let plugin =
        |is_enabled| json!({"enabledPlugins": {"reprogate@tools": is_enabled}}).to_string();
    assert_diagnostics(&[(USER_FILE, &plugin(true))], &[]);
    assert_diagnostics(
        &[(USER_FILE, &plugin(true)), (LOCAL_SETTINGS_FILE, &plugin(false))],
        &["HooksNotWired"],
    );
}

#[test]
fn disabling_settings_are_reported_by_precedence() {
    let installed = install_hooks("").unwrap();
    let (disabled, enabled) = (r#"{"disableAllHooks": true}"#, r#"{"disableAllHooks": false}"#);
    let managed_only = r#"{"allowManagedHooksOnly": true}"#;
    assert_diagnostics(
        &[(PROJECT_SETTINGS_FILE, &installed), (USER_FILE, disabled)],
        &["`disableAllHooks` is true"],
    );
    assert_diagnostics(
        &[
            (PROJECT_SETTINGS_FILE, &installed),
            (USER_FILE, disabled),
            (LOCAL_SETTINGS_FILE, enabled),
        ],
        &[],
    );
    assert_diagnostics(
        &[
            (PROJECT_SETTINGS_FILE, &installed),
            (MANAGED_FILE, disabled),
            (LOCAL_SETTINGS_FILE, enabled),
        ],
        &["`disableAllHooks` is true"],
    );
    assert_diagnostics(&[(MANAGED_FILE, &installed), (LOCAL_SETTINGS_FILE, disabled)], &[]);
    assert_diagnostics(
        &[(PROJECT_SETTINGS_FILE, &installed), (MANAGED_FILE, managed_only)],
        &["`allowManagedHooksOnly` is true"],
    );
    assert_diagnostics(&[(PROJECT_SETTINGS_FILE, &installed), (USER_FILE, managed_only)], &[]);
    assert_diagnostics(
        &[(PROJECT_SETTINGS_FILE, &installed), (USER_FILE, r#"{"env": {"REPROGATE": "off"}}"#)],
        &["sets REPROGATE=off"],
    );
    assert_diagnostics(
        &[(PROJECT_SETTINGS_FILE, &installed), (LOCAL_SETTINGS_FILE, "{broken")],
        &["line 1"],
    );
}

#[test]
fn misconfigured_hooks_are_reported_and_corrected_by_install() {
    let matcher = "Edit|Write|MultiEdit|NotebookEdit|Bash|PowerShell|Monitor";
    for (old, new, expected) in [
        (
            matcher,
            "Edit|Write|Bash",
            &["tools: MultiEdit, NotebookEdit, PowerShell, Monitor\""][..],
        ),
        (matcher, "^(.*Edit|Write)$", &["tools: Bash, PowerShell, Monitor\""]),
        (matcher, ".*", &[]),
        ("PostToolUseFailure", "Other", &["events: PostToolUseFailure\""]),
        ("\"timeout\": 600", "\"timeout\": 5", &["only 5 s", "only 5 s"]),
        ("\"reprogate stop\"", "\"reprogate stop\", \"async\": true", &["has `async` set"]),
    ] {
        let text = install_hooks("").unwrap().replace(old, new);
        assert_diagnostics(&[(PROJECT_SETTINGS_FILE, &text)], expected);
        assert_diagnostics(&[(PROJECT_SETTINGS_FILE, &install_hooks(&text).unwrap())], &[]);
    }
}

#[test]
fn permission_rules_that_approve_confirm_are_reported() {
    for (rule, expected) in [
        ("Bash(reprogate:*)", &["ConfirmPreApproved"][..]),
        ("Bash(reprogate *)", &["ConfirmPreApproved"]),
        ("Bash(reprogate confirm:*)", &["ConfirmPreApproved"]),
        ("Bash(reprogate confirm -- *)", &["ConfirmPreApproved"]),
        ("Bash(reprogate confirm -- pytest *)", &[]),
        ("Bash(reprogate status:*)", &[]),
    ] {
        let local = json!({"permissions": {"allow": [rule]}}).to_string();
        assert_diagnostics(
            &[(PROJECT_SETTINGS_FILE, &install_hooks("").unwrap()), (LOCAL_SETTINGS_FILE, &local)],
            expected,
        );
    }
}
