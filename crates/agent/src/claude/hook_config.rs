//! The hook configuration for Claude Code.

use std::path::Path;

use serde_json::json;

use crate::Agent::Claude;
use crate::Hook;
use crate::hook_config::{
    AgentConfig, ConfigFormat, HookRegistration, HookSchema, build_sample_payloads,
};

/// The committed project settings file, relative to the project root.
pub const PROJECT_SETTINGS_FILE: &str = ".claude/settings.json";
/// The per-user project settings file, relative to the project root.
pub const LOCAL_SETTINGS_FILE: &str = ".claude/settings.local.json";

const SHELL_TOOLS: &[&str] = &["Bash", "PowerShell", "Monitor"];
const WRITE_TOOLS: &[&str] =
    &["Edit", "Write", "MultiEdit", "NotebookEdit", "Bash", "PowerShell", "Monitor"];

pub(super) const REGISTRATIONS: [HookRegistration; 7] = [
    HookRegistration::new(Claude, "SessionStart", Hook::SessionStart, &[]),
    HookRegistration::new(Claude, "UserPromptSubmit", Hook::SessionStart, &[]),
    HookRegistration::new(Claude, "PreToolUse", Hook::PreEdit, WRITE_TOOLS),
    HookRegistration::new(Claude, "PostToolUse", Hook::PostEdit, SHELL_TOOLS),
    HookRegistration::new(Claude, "PostToolUseFailure", Hook::PostEdit, SHELL_TOOLS),
    HookRegistration::new(Claude, "TaskCompleted", Hook::TaskCompleted, &[]),
    HookRegistration::new(Claude, "Stop", Hook::Stop, &[]),
];
pub(super) const SCHEMA: HookSchema = HookSchema::new_grouped(&REGISTRATIONS);

pub const AGENT_CONFIG: AgentConfig = AgentConfig {
    agent: Claude,
    file: PROJECT_SETTINGS_FILE,
    format: ConfigFormat::Json(SCHEMA),
    detection_paths: &[".claude", "CLAUDE.md"],
    disabling_setting: None,
    note: None,
    sample_payloads: |cwd| {
        let input = json!({"file_path": Path::new(cwd).join("main.py"), "content": "print()\n"});
        build_sample_payloads(cwd, "Write", &input)
    },
};
