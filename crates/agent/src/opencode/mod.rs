//! The `OpenCode` adapter. Its hook configuration is a plugin, which sends Claude Code's events with
//! `OpenCode`'s tool calls, and accepts Claude Code's response format.

use serde_json::json;

use crate::edit::{EditOperation, MatchMode};
use crate::hook_config::{AgentConfig, ConfigFormat, SAMPLE_COMMAND, build_sample_payloads};
use crate::json::LazyObject;
use crate::{Agent, HookPayload, PayloadError, StartReason, ToolAction, claude, patch};

pub(crate) const PLUGIN_FILE: &str = ".opencode/plugins/reprogate.js";

pub(crate) const AGENT_CONFIG: AgentConfig = AgentConfig {
    agent: Agent::OpenCode,
    file: PLUGIN_FILE,
    format: ConfigFormat::Plugin(include_str!("plugin.js")),
    detection_paths: &[".opencode", "opencode.json", "opencode.jsonc"],
    disabling_setting: None,
    note: Some(
        "OpenCode has no stop hook, so the plugin sends a new prompt if a turn ends with an unproven fix; if the plugin fails, nothing is blocked",
    ),
    sample_payloads: |cwd| build_sample_payloads(cwd, "bash", &json!({"command": SAMPLE_COMMAND})),
};

pub(crate) fn parse_payload(fields: &LazyObject) -> Result<HookPayload, PayloadError> {
    let input: LazyObject = fields.get("tool_input").unwrap_or_default();
    let edit = |change| ToolAction::new_edit(&input, "filePath", change);
    let action = match fields.get_non_empty("tool_name").as_deref() {
        Some("bash") => ToolAction::Shell(input.require_string("command")?),
        Some("write") => edit(EditOperation::new_overwrite(&input, "content"))?,
        Some("edit") if input.get_string("oldString").as_deref() == Some("") => {
            edit(EditOperation::new_overwrite(&input, "newString"))?
        }
        Some("edit") => {
            let (keys, replace_all) = (["oldString", "newString"], input.is_true("replaceAll"));
            edit(EditOperation::new_replacement(&input, keys, replace_all, MatchMode::Trimmed))?
        }
        Some("apply_patch") => ToolAction::Patch(patch::parse(&input.require_string("patchText")?)),
        _ => ToolAction::Other,
    };
    let mut payload = HookPayload { action, ..claude::parse_common_fields(fields) };
    // The plugin requests the agent instructions when the model is called, after the prompt event.
    if payload.start_reason == Some(StartReason::Session) {
        payload.start_reason = Some(StartReason::LateSession);
    }
    Ok(payload.with_working_directory(input.get_non_empty("workdir")))
}
