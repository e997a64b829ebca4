//! Tests payload parsing for agents other than Claude Code.
//!
//! The Codex, Gemini and Copilot fixtures were captured from the clients. The `opencode` fixtures
//! are captured arguments in the plugin's format, and the `cursor` ones follow its documentation.

use std::path::{Path, PathBuf};

use reprogate_agent::{Agent, HookPayload, StartReason, ToolAction};
use serde_json::json;

pub fn get_fixture_directory(agent: Agent) -> PathBuf {
    let name = if agent == Agent::Claude { "" } else { agent.name() };
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/payloads").join(name)
}

fn load_payload(agent: Agent, name: &str) -> HookPayload {
    agent
        .read_payload(
            std::fs::File::open(get_fixture_directory(agent).join(format!("{name}.json"))).unwrap(),
        )
        .unwrap()
}

#[test]
fn shell_payload_cwd_includes_directory_argument() {
    for (agent, name) in [
        (Agent::Codex, "PreToolUse-Bash-subdir"),
        (Agent::Gemini, "BeforeTool-run_shell_command-subdir"),
        (Agent::OpenCode, "bash-subdir"),
    ] {
        assert_eq!(load_payload(agent, name).cwd, Some("/home/dev/project/stats".into()), "{name}");
    }
}

#[test]
fn apply_patch_parses_identically_for_all_agents() {
    let patch = load_payload(Agent::Codex, "PreToolUse-apply_patch-update").action;
    assert!(
        matches!(&patch, ToolAction::Patch(files) if files.contains_key(Path::new("stats/core.py")))
    );
    assert_eq!(load_payload(Agent::Copilot, "preToolUse-apply_patch-update").action, patch);
    assert_eq!(load_payload(Agent::OpenCode, "apply_patch-update").action, patch);
}

#[test]
fn subagent_uses_parent_session_and_its_prompt_and_stop_are_ignored() {
    let tool_payload = load_payload(Agent::Copilot, "preToolUse-subagent");
    assert_eq!(tool_payload.session_id.as_deref(), Some("214213ea-31d0-4e55-943e-82a4835b3f02"));
    assert!(
        tool_payload.subagent_id.is_some()
            && matches!(tool_payload.action, ToolAction::Edit { .. })
    );
    for name in ["userPromptSubmitted-subagent", "agentStop-subagent"] {
        assert_eq!(load_payload(Agent::Copilot, name).action, ToolAction::Ignored);
    }
    assert_eq!(
        load_payload(Agent::Copilot, "sessionStart").start_reason,
        Some(StartReason::LateSession)
    );
}

#[test]
fn claude_adapter_ignores_copilot_payloads() {
    for name in ["PreToolUse-Edit", "PreToolUse-Edit-patch", "Stop", "UserPromptSubmit"] {
        let file = get_fixture_directory(Agent::Copilot).join(format!("claude-{name}.json"));
        let payload = Agent::Claude.read_payload(std::fs::File::open(file).unwrap()).unwrap();
        assert_eq!(payload.action, ToolAction::Ignored, "{name}");
    }
}

#[test]
fn indentation_mismatch_uses_agent_specific_match_mode() {
    let apply = |agent: Agent, tool, current| {
        let (old, new) = ("if a:\n  b", "if a:\n  c");
        let payload = json!({"tool_name": tool, "tool_input": {
            "file_path": "a", "old_string": old, "new_string": new,
            "filePath": "a", "oldString": old, "newString": new,
        }});
        let action = agent.read_payload(payload.to_string().as_bytes()).unwrap().action;
        let ToolAction::Edit { edit, .. } = action else { panic!("not an edit") };
        edit.apply(Some(current))
    };
    let current = "x\r\n  if a:\r\n    b\r\ny";
    assert_eq!(apply(Agent::Gemini, "replace", current).unwrap(), "x\r\n  if a:\r\n    c\r\ny");
    assert_eq!(apply(Agent::OpenCode, "edit", current).unwrap(), "x\r\nif a:\r\n  c\r\ny");
    assert_eq!(apply(Agent::Claude, "Edit", current), None);
    assert_eq!(apply(Agent::Gemini, "replace", "if a:\nb\nif a:\nb\n"), None);
}
