//! The Cursor adapter: hook configuration, payload parsing and response rendering.
//!
//! This follows Cursor's documentation, and has not been tested against the client.

use std::path::PathBuf;

use serde_json::json;

use crate::Agent::Cursor;
use crate::edit::{EditOperation, MatchMode};
use crate::hook_config::{AgentConfig, ConfigFormat, HookRegistration, HookSchema, SAMPLE_COMMAND};
use crate::json::LazyObject;
use crate::response::{HookOutput, HookResponse, truncate_middle};
use crate::{Hook, HookPayload, Patch, PatchOperation, PayloadError, StartReason, ToolAction};

pub(crate) const HOOKS_FILE: &str = ".cursor/hooks.json";

const REGISTRATIONS: [HookRegistration; 5] = [
    HookRegistration::new(Cursor, "sessionStart", Hook::SessionStart, &[]),
    HookRegistration::new(Cursor, "beforeSubmitPrompt", Hook::SessionStart, &[]),
    HookRegistration::new(Cursor, "preToolUse", Hook::PreEdit, &[]),
    HookRegistration::new(Cursor, "postToolUse", Hook::PostEdit, &[]),
    HookRegistration::new(Cursor, "stop", Hook::Stop, &[]),
];

pub(crate) const AGENT_CONFIG: AgentConfig = AgentConfig {
    agent: Cursor,
    file: HOOKS_FILE,
    format: ConfigFormat::Json(HookSchema {
        is_flat: true,
        ..HookSchema::new_grouped(&REGISTRATIONS)
    }),
    detection_paths: &[".cursor", ".cursorrules"],
    disabling_setting: None,
    note: Some(
        "each user must trust this workspace; these hooks follow Cursor's documentation, but are untested in Cursor",
    ),
    sample_payloads: |cwd| {
        let write = json!({
            "hook_event_name": "preToolUse", "cwd": cwd, "workspace_roots": [cwd],
            "tool_name": "Shell", "tool_input": {"command": SAMPLE_COMMAND},
        });
        [write, json!({"hook_event_name": "stop", "workspace_roots": [cwd], "status": "completed"})]
    },
};

pub(crate) fn parse_payload(fields: &LazyObject) -> Result<HookPayload, PayloadError> {
    let input: LazyObject = fields.get("tool_input").unwrap_or_default();
    let path_key = if input.contains_key("path") { "path" } else { "file_path" };
    let edit = |change| ToolAction::new_edit(&input, path_key, change);
    let action = match fields.get_non_empty("tool_name").as_deref() {
        Some("Shell") if cfg!(windows) => ToolAction::UnsupportedShell,
        Some("Shell") => ToolAction::Shell(input.require_string("command")?),
        Some("Write") if input.contains_key("old_string") => {
            let (keys, replace_all) = (["old_string", "new_string"], input.is_true("replace_all"));
            edit(EditOperation::new_replacement(&input, keys, replace_all, MatchMode::Exact))?
        }
        Some("Write") => edit(EditOperation::new_overwrite(&input, "content"))?,
        Some("Delete") => {
            let path = input.require_string(path_key)?.into();
            ToolAction::Patch(Patch::from([(path, PatchOperation::Remove)]))
        }
        // Blocking the stop of a turn that the user aborted would restart the turn.
        None if fields.get_string("status").as_deref() == Some("aborted") => ToolAction::Ignored,
        _ => ToolAction::Other,
    };
    let root = || fields.get::<Vec<String>>("workspace_roots")?.into_iter().next();
    let payload = HookPayload {
        session_id: fields.get_non_empty("conversation_id"),
        cwd: fields.get_non_empty("cwd").or_else(root).map(PathBuf::from),
        action,
        start_reason: match fields.get_string("hook_event_name").as_deref() {
            Some("beforeSubmitPrompt") => Some(StartReason::Prompt),
            Some("sessionStart") => Some(StartReason::LateSession),
            _ => None,
        },
        prompt_text: fields.get_string("prompt").unwrap_or_default(),
        is_stop_hook_active: fields.get::<u64>("loop_count").is_some_and(|count| count > 0),
        ..HookPayload::default()
    };
    Ok(payload.with_working_directory(input.get_non_empty("working_directory")))
}

pub(crate) fn render_response(hook: Hook, response: &HookResponse) -> HookOutput {
    match response {
        HookResponse::Allow => HookOutput::default(),
        HookResponse::Block(reason) | HookResponse::Ask(reason) => {
            let reason = truncate_middle(reason);
            match hook {
                Hook::PreEdit => {
                    let denial = json!({"permission": "deny", "user_message": reason, "agent_message": reason});
                    let stderr = format!("{reason}\n");
                    HookOutput { exit_code: 2, stderr, ..HookOutput::from_json(&denial) }
                }
                Hook::Stop => HookOutput::from_json(&json!({"followup_message": reason})),
                _ => HookOutput::from_json(&json!({"additional_context": reason})),
            }
        }
        // Cursor has no response that both allows and shows a message, so write it to the hook log.
        HookResponse::Notice(notice) => {
            HookOutput { stderr: format!("{}\n", truncate_middle(notice)), ..HookOutput::default() }
        }
        HookResponse::Context { text, .. } => {
            HookOutput::from_json(&json!({"additional_context": truncate_middle(text)}))
        }
    }
}
