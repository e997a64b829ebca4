//! The Copilot adapter: hook configuration, payload parsing and response rendering.

use std::path::PathBuf;

use serde_json::json;

use crate::Agent::Copilot;
use crate::edit::{EditOperation, MatchMode};
use crate::hook_config::{AgentConfig, ConfigFormat, HookRegistration, HookSchema, SAMPLE_COMMAND};
use crate::json::LazyObject;
use crate::response::{HookOutput, HookResponse, truncate_middle};
use crate::{Hook, HookPayload, PayloadError, StartReason, ToolAction, patch};

pub(crate) const HOOKS_FILE: &str = ".github/hooks/reprogate.json";
/// This file and `LOCAL_SETTINGS_FILE` can each disable all hooks.
pub(crate) const PROJECT_SETTINGS_FILE: &str = ".github/copilot/settings.json";
pub(crate) const LOCAL_SETTINGS_FILE: &str = ".github/copilot/settings.local.json";

const REGISTRATIONS: [HookRegistration; 5] = [
    HookRegistration::new(Copilot, "sessionStart", Hook::SessionStart, &[]),
    HookRegistration::new(Copilot, "userPromptSubmitted", Hook::SessionStart, &[]),
    HookRegistration::new(Copilot, "preToolUse", Hook::PreEdit, &[]),
    HookRegistration::new(Copilot, "postToolUse", Hook::PostEdit, &[]),
    HookRegistration::new(Copilot, "agentStop", Hook::Stop, &[]),
];

pub(crate) const AGENT_CONFIG: AgentConfig = AgentConfig {
    agent: Copilot,
    file: HOOKS_FILE,
    format: ConfigFormat::Json(HookSchema {
        is_flat: true,
        command_key: "bash",
        timeout_key: "timeoutSec",
        ..HookSchema::new_grouped(&REGISTRATIONS)
    }),
    detection_paths: &[".github/copilot-instructions.md", ".github/copilot", ".github/hooks"],
    disabling_setting: Some(("/disableAllHooks", true)),
    note: Some(
        "each user must trust this directory when Copilot asks, or pass `--trust-folder`; until then Copilot silently skips the hooks",
    ),
    sample_payloads: |cwd| {
        let write =
            json!({"cwd": cwd, "toolName": "bash", "toolArgs": {"command": SAMPLE_COMMAND}});
        [write, json!({"cwd": cwd, "stopReason": "end_turn"})]
    },
};

/// Parses a payload. It has no event name, so the event is inferred from which `fields` exist.
pub(crate) fn parse_payload(fields: &LazyObject) -> Result<HookPayload, PayloadError> {
    let parent = fields.get_non_empty("parentAgentId");
    let (action, start_reason) = match fields.get_non_empty("toolName") {
        Some(tool) => (parse_action(&tool, fields)?, None),
        None if parent.is_some() => (ToolAction::Ignored, None),
        None if fields.contains_key("prompt") => (ToolAction::Other, Some(StartReason::Prompt)),
        None if fields.contains_key("source") => {
            (ToolAction::Other, Some(StartReason::LateSession))
        }
        None => (ToolAction::Other, None),
    };
    Ok(HookPayload {
        subagent_id: parent.as_ref().and_then(|_| fields.get_non_empty("agentId")),
        session_id: parent.or_else(|| fields.get_non_empty("sessionId")),
        cwd: fields.get_non_empty("cwd").map(PathBuf::from),
        action,
        start_reason,
        prompt_text: fields.get_string("prompt").unwrap_or_default(),
        is_stop_hook_active: fields.is_true("stop_hook_active"),
        ..HookPayload::default()
    })
}

fn parse_action(tool: &str, fields: &LazyObject) -> Result<ToolAction, PayloadError> {
    // `toolArgs` is an object, a JSON-encoded object in a string, or the text of a patch.
    let text = fields.get_string("toolArgs").unwrap_or_default();
    let input: LazyObject =
        fields.get("toolArgs").or_else(|| serde_json::from_str(&text).ok()).unwrap_or_default();
    let edit = |change| ToolAction::new_edit(&input, "path", change);
    Ok(match tool {
        "bash" => ToolAction::Shell(input.require_string("command")?),
        "powershell" | "write_bash" | "write_powershell" => ToolAction::UnsupportedShell,
        "create" => edit(EditOperation::new_overwrite(&input, "file_text"))?,
        "edit" => {
            let keys = ["old_str", "new_str"];
            edit(EditOperation::new_replacement(&input, keys, false, MatchMode::Exact))?
        }
        "apply_patch" => {
            ToolAction::Patch(patch::parse(input.get_string("input").as_ref().unwrap_or(&text)))
        }
        _ => ToolAction::Other,
    })
}

/// Renders `response` as JSON, because Copilot never shows a hook's stderr to the model.
pub(crate) fn render_response(hook: Hook, response: &HookResponse) -> HookOutput {
    HookOutput::from_json(&match response {
        HookResponse::Allow => return HookOutput::default(),
        HookResponse::Block(reason) | HookResponse::Ask(reason) => match hook {
            Hook::PreEdit => {
                json!({"permissionDecision": "deny", "permissionDecisionReason": truncate_middle(reason)})
            }
            Hook::Stop => json!({"decision": "block", "reason": truncate_middle(reason)}),
            _ => json!({"additionalContext": truncate_middle(reason)}),
        },
        HookResponse::Notice(notice) => json!({"systemMessage": truncate_middle(notice)}),
        HookResponse::Context { text, notice: None, .. } => {
            json!({"additionalContext": truncate_middle(text)})
        }
        HookResponse::Context { text, notice: Some(notice), .. } => {
            json!({"additionalContext": truncate_middle(text), "systemMessage": truncate_middle(notice)})
        }
    })
}
