//! Converts a `HookResponse` to the exit code and output that Claude Code expects.
//!
//! No response is an explicit `allow`, since that would skip the user's permission prompt.

use serde_json::json;

use crate::response::truncate_middle;
use crate::{HookOutput, HookResponse};

pub fn render_response(response: &HookResponse) -> HookOutput {
    render_with_prompt_event(response, "UserPromptSubmit")
}

/// Like [`render_response`], for a client whose prompt event is named `prompt_event`.
pub(crate) fn render_with_prompt_event(response: &HookResponse, prompt_event: &str) -> HookOutput {
    let mut output = match response {
        HookResponse::Allow => return HookOutput::default(),
        HookResponse::Block(reason) => {
            let stderr = format!("{}\n", truncate_middle(reason));
            return HookOutput { exit_code: 2, stdout: String::new(), stderr };
        }
        HookResponse::Ask(reason) => json!({"hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "ask",
            "permissionDecisionReason": truncate_middle(reason),
        }}),
        HookResponse::Notice(_) => json!({}),
        HookResponse::Context { text, is_for_prompt, .. } => json!({"hookSpecificOutput": {
            "hookEventName": if *is_for_prompt { prompt_event } else { "SessionStart" },
            "additionalContext": truncate_middle(text),
        }}),
    };
    if let HookResponse::Notice(notice) | HookResponse::Context { notice: Some(notice), .. } =
        response
    {
        output["systemMessage"] = truncate_middle(notice).into();
    }
    HookOutput::from_json(&output)
}
