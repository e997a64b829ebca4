//! The Gemini adapter: hook configuration, payload parsing and response rendering.

use serde_json::json;

use crate::Agent::Gemini;
use crate::edit::{EditOperation, MatchMode};
use crate::event::{HookPayload, StartReason, ToolAction, ends_with_question};
use crate::hook_config::{AgentConfig, ConfigFormat, HookRegistration, HookSchema, SAMPLE_COMMAND};
use crate::json::LazyObject;
use crate::{Hook, HookOutput, HookResponse, PayloadError, claude};

pub(crate) const HOOKS_FILE: &str = ".gemini/settings.json";

const WRITE_TOOLS: &[&str] = &["write_file", "replace", "run_shell_command"];
const REGISTRATIONS: [HookRegistration; 5] = [
    HookRegistration::new(Gemini, "SessionStart", Hook::SessionStart, &[]),
    HookRegistration::new(Gemini, "BeforeAgent", Hook::SessionStart, &[]),
    HookRegistration::new(Gemini, "BeforeTool", Hook::PreEdit, WRITE_TOOLS),
    HookRegistration::new(Gemini, "AfterTool", Hook::PostEdit, &["run_shell_command"]),
    HookRegistration::new(Gemini, "AfterAgent", Hook::Stop, &[]),
];

pub(crate) const AGENT_CONFIG: AgentConfig = AgentConfig {
    agent: Gemini,
    file: HOOKS_FILE,
    format: ConfigFormat::Json(HookSchema {
        units_per_second: 1000,
        allows_comments: true,
        ..HookSchema::new_grouped(&REGISTRATIONS)
    }),
    detection_paths: &[".gemini", "GEMINI.md"],
    disabling_setting: Some(("/hooksConfig/enabled", false)),
    note: Some(
        "each user must trust this directory when Gemini asks, or set GEMINI_CLI_TRUST_WORKSPACE=true for an unattended run",
    ),
    sample_payloads: |cwd| {
        let write = json!({
            "hook_event_name": "BeforeTool", "cwd": cwd,
            "tool_name": "run_shell_command", "tool_input": {"command": SAMPLE_COMMAND},
        });
        [write, json!({"hook_event_name": "AfterAgent", "cwd": cwd})]
    },
};

pub(crate) fn parse_payload(fields: &LazyObject) -> Result<HookPayload, PayloadError> {
    let input: LazyObject = fields.get("tool_input").unwrap_or_default();
    let edit = |change| ToolAction::new_edit(&input, "file_path", change);
    let action = match fields.get_non_empty("tool_name").as_deref() {
        Some("run_shell_command") if cfg!(windows) => ToolAction::UnsupportedShell,
        Some("run_shell_command") => ToolAction::Shell(input.require_string("command")?),
        Some("write_file") => edit(EditOperation::new_overwrite(&input, "content"))?,
        Some("replace") => {
            let (keys, replace_all) =
                (["old_string", "new_string"], input.is_true("allow_multiple"));
            edit(EditOperation::new_replacement(&input, keys, replace_all, MatchMode::Reindented))?
        }
        _ => ToolAction::Other,
    };
    let mut payload = HookPayload { action, ..claude::parse_common_fields(fields) };
    if fields.get_string("hook_event_name").as_deref() == Some("BeforeAgent") {
        payload.start_reason = Some(StartReason::Prompt);
    }
    payload.asks_question =
        fields.get_string("prompt_response").is_some_and(|text| ends_with_question(&text));
    Ok(payload.with_working_directory(input.get_non_empty("dir_path")))
}

pub(crate) fn render_response(response: &HookResponse) -> HookOutput {
    claude::render_with_prompt_event(response, "BeforeAgent")
}
