//! Parses the JSON payload that Claude Code sends to a hook.
//!
//! Only required fields can cause an error: any other may be absent, very large or of any type.

use std::io::Read;
use std::path::PathBuf;

use serde_json::value::RawValue;

use crate::edit::{EditOperation, MatchMode, TextReplacement};
use crate::event::{HookPayload, StartReason, ToolAction, ends_with_question};
use crate::input::{PayloadError, read_input};
use crate::json::{LazyObject, parse_object};

/// Reads `input` to EOF and parses it as a hook payload.
pub fn read_payload(input: impl Read) -> Result<HookPayload, PayloadError> {
    let text = read_input(input)?;
    let fields = parse_object(&text)?;
    let is_ignored = is_from_other_agent(&fields);
    let action = if is_ignored { ToolAction::Ignored } else { parse_action(&fields)? };
    Ok(HookPayload { action, ..parse_common_fields(&fields) })
}

/// Parses all `fields` except the tool call. Several other agents use the same field names.
pub(crate) fn parse_common_fields(fields: &LazyObject) -> HookPayload {
    let prompt_text = fields.get_string("prompt").unwrap_or_default();
    let last_message = fields.get_string("last_assistant_message");
    HookPayload {
        session_id: fields.get_non_empty("session_id"),
        prompt_id: fields.get_non_empty("prompt_id"),
        subagent_id: fields.get_non_empty("agent_id"),
        cwd: fields.get_non_empty("cwd").map(PathBuf::from),
        action: ToolAction::Other,
        start_reason: parse_start_reason(fields, &prompt_text),
        prompt_text,
        asks_question: last_message.is_some_and(|text| ends_with_question(&text)),
        is_stop_hook_active: fields.is_true("stop_hook_active"),
        waits_for_subagent: has_running_subagent(fields),
        task_subject: fields.get_string("task_subject").unwrap_or_default(),
    }
}

fn is_from_other_agent(fields: &LazyObject) -> bool {
    const CURSOR_KEYS: [&str; 3] = ["cursor_version", "conversation_id", "workspace_roots"];
    // Copilot adds `timestamp` even when it uses Claude Code's field names.
    const COPILOT_KEYS: [&str; 5] =
        ["timestamp", "sessionId", "hookEventName", "toolName", "toolArgs"];

    let is_camel_case = |name: String| name.starts_with(char::is_lowercase);
    // Only Claude Code sends `prompt_id`, so that key overrides the keys of other agents.
    !fields.contains_key("prompt_id")
        && (CURSOR_KEYS.iter().chain(&COPILOT_KEYS).any(|key| fields.contains_key(key))
            || fields.get_string("hook_event_name").is_some_and(is_camel_case)
            || fields.get_string("tool_input").is_some())
}

fn parse_action(fields: &LazyObject) -> Result<ToolAction, PayloadError> {
    let input: LazyObject = fields.get("tool_input").unwrap_or_default();
    let operation = || parse_edit_operation(&input).unwrap_or(EditOperation::Unknown);
    let edit = |key| ToolAction::new_edit(&input, key, operation());
    let shell = || input.require_string("command").map(ToolAction::Shell);
    match fields.get_non_empty("tool_name").as_deref() {
        Some("NotebookEdit") | None if input.contains_key("notebook_path") => edit("notebook_path"),
        Some("Edit" | "Write" | "MultiEdit" | "NotebookEdit") => edit("file_path"),
        None if input.contains_key("file_path") => edit("file_path"),
        Some("Bash") => shell(),
        // `Monitor` can also watch a socket, in which case it has no `command`.
        Some("Monitor") | None if input.contains_key("command") => shell(),
        Some("PowerShell") => Ok(ToolAction::UnsupportedShell),
        _ => Ok(ToolAction::Other),
    }
}

fn parse_edit_operation(input: &LazyObject) -> Option<EditOperation> {
    let parse_replacement = |input: &LazyObject| {
        let (old, new) = (input.get_string("old_string")?, input.get_string("new_string")?);
        let replace_all = input.is_true("replace_all");
        Some(TextReplacement { old, new, replace_all, match_mode: MatchMode::QuoteInsensitive })
    };
    if input.contains_key("old_string") {
        parse_replacement(input).map(|replacement| EditOperation::Replacements(vec![replacement]))
    } else if let Some(edits) = input.get::<Vec<LazyObject>>("edits") {
        edits.iter().map(parse_replacement).collect::<Option<_>>().map(EditOperation::Replacements)
    } else {
        input.get_string("content").map(EditOperation::Overwrite)
    }
}

fn parse_start_reason(fields: &LazyObject, prompt: &str) -> Option<StartReason> {
    match fields.get_non_empty("hook_event_name").as_deref() {
        _ if prompt.trim_start().starts_with("<task-notification>") => {
            Some(StartReason::Notification)
        }
        Some("UserPromptSubmit") => Some(StartReason::Prompt),
        Some("SessionStart") | None => match fields.get_string("source").as_deref() {
            Some("compact") => Some(StartReason::Compaction),
            _ => Some(StartReason::Session),
        },
        Some(_) => None,
    }
}

fn has_running_subagent(fields: &LazyObject) -> bool {
    let tasks: Vec<&RawValue> = fields.get("background_tasks").unwrap_or_default();
    let mut tasks = tasks.iter().filter_map(|task| parse_object(task.get()).ok());
    tasks.any(|task| {
        let kind = task.get_string("type").unwrap_or_default();
        (kind.ends_with("agent") || kind.ends_with("workflow"))
            && matches!(task.get_string("status").as_deref(), None | Some("running" | "pending"))
    })
}
