//! The Codex adapter: hook configuration and payload parsing. Responses use Claude Code's format.

use serde_json::json;

use crate::Agent::Codex;
use crate::hook_config::{
    AgentConfig, ConfigFormat, HookRegistration, HookSchema, SAMPLE_COMMAND, build_sample_payloads,
};
use crate::json::LazyObject;
use crate::{Hook, HookPayload, PayloadError, ToolAction, claude, patch};

pub(crate) const HOOKS_FILE: &str = ".codex/hooks.json";
/// Codex's general configuration file, which can also define or disable hooks.
pub(crate) const CONFIG_FILE: &str = ".codex/config.toml";

const REGISTRATIONS: [HookRegistration; 5] = [
    HookRegistration::new(Codex, "SessionStart", Hook::SessionStart, &[]),
    HookRegistration::new(Codex, "UserPromptSubmit", Hook::SessionStart, &[]),
    HookRegistration::new(Codex, "PreToolUse", Hook::PreEdit, &["apply_patch", "Bash"]),
    HookRegistration::new(Codex, "PostToolUse", Hook::PostEdit, &["Bash"]),
    HookRegistration::new(Codex, "Stop", Hook::Stop, &[]),
];

pub(crate) const AGENT_CONFIG: AgentConfig = AgentConfig {
    agent: Codex,
    file: HOOKS_FILE,
    format: ConfigFormat::Json(HookSchema::new_grouped(&REGISTRATIONS)),
    detection_paths: &[".codex"],
    disabling_setting: None,
    note: Some(
        "each user must trust the project, then approve its hooks in `/hooks` after every change to them; until then Codex silently skips them",
    ),
    sample_payloads: |cwd| build_sample_payloads(cwd, "Bash", &json!({"command": SAMPLE_COMMAND})),
};

pub(crate) fn parse_payload(fields: &LazyObject) -> Result<HookPayload, PayloadError> {
    let input: LazyObject = fields.get("tool_input").unwrap_or_default();
    let payload = claude::parse_common_fields(fields);
    let is_subagent = payload.subagent_id.is_some();
    let action = match fields.get_non_empty("tool_name").as_deref() {
        Some("Bash") => ToolAction::Shell(input.require_string("command")?),
        Some("apply_patch") => ToolAction::Patch(patch::parse(&input.require_string("command")?)),
        None if is_subagent => ToolAction::Ignored,
        _ => ToolAction::Other,
    };
    // A subagent has its own turn IDs, but its changes belong to the parent's turn.
    Ok(HookPayload {
        prompt_id: fields.get_non_empty("turn_id").filter(|_| !is_subagent),
        action,
        ..payload
    })
}
