//! Tests Claude Code's payload parser on captured, handwritten, other-agent and malformed input.

use std::io::{self, Read};
use std::path::Path;

use reprogate_agent::{HookPayload, PayloadError, StartReason, ToolAction, claude};
use serde_json::json;

fn load_payload(name: &str) -> HookPayload {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/payloads/{name}.json"));
    claude::read_payload(std::fs::File::open(path).unwrap()).unwrap()
}

fn parse_payload(text: &str) -> HookPayload {
    claude::read_payload(text.as_bytes()).unwrap()
}

#[test]
fn edit_payloads_yield_path_and_predicted_content() {
    for (name, file, before, after) in [
        ("PreToolUse-Edit", "src/a.py", Some("x = 1\n"), Some("x = 2\n")),
        ("PostToolUse-Edit", "src/a.py", Some("x = 1\n"), Some("x = 2\n")),
        ("PreToolUse-Edit-subagent", "src/a.py", Some("x = 3\n"), Some("x = 4\n")),
        ("PreToolUse-Write", "tests/test_a.py", None, Some("assert False\n")),
        ("PreToolUse-NotebookEdit", "nb.ipynb", Some("{}"), None),
    ] {
        let ToolAction::Edit { path, edit } = load_payload(name).action else { panic!("{name}") };
        assert_eq!(path, Path::new("/home/dev/project").join(file));
        assert_eq!(edit.apply(before).as_deref(), after, "{name}");
    }
}

#[test]
fn shell_payloads_parse_as_shell_actions() {
    let expected = HookPayload {
        session_id: Some("36d413f1-df81-45e0-9ae7-23c5488df92a".into()),
        prompt_id: Some("3346179e-1918-4ee4-a641-5760f10fc4dc".into()),
        cwd: Some("/home/dev/project/sub".into()),
        action: ToolAction::Shell("pwd".into()),
        ..HookPayload::default()
    };
    assert_eq!(load_payload("PreToolUse-Bash-subdir"), expected);
    assert_eq!(load_payload("PreToolUse-Monitor").action, ToolAction::Shell("echo hi".into()));
    assert_eq!(load_payload("PostToolUse-Bash").action, load_payload("PreToolUse-Bash").action);
    assert!(matches!(load_payload("PostToolUseFailure-Bash").action, ToolAction::Shell(_)));
}

#[test]
fn lifecycle_payloads_set_start_reason_and_stop_fields() {
    assert_eq!(load_payload("SessionStart").start_reason, Some(StartReason::Session));
    assert_eq!(load_payload("UserPromptSubmit").start_reason, Some(StartReason::Prompt));
    assert_eq!(load_payload("TaskCompleted").task_subject, "Fix the bug");
    assert!(
        load_payload("Stop-active").is_stop_hook_active
            && !load_payload("Stop").is_stop_hook_active
    );
    let compaction = parse_payload(r#"{"hook_event_name": "SessionStart", "source": "compact"}"#);
    assert_eq!(compaction.start_reason, Some(StartReason::Compaction));
}

#[test]
fn waits_for_subagent_is_true_only_for_running_subagent() {
    let waits = |task| {
        parse_payload(&json!({"background_tasks": [7, task]}).to_string()).waits_for_subagent
    };
    assert!(waits(json!({"type": "subagent", "status": "running"})));
    assert!(!waits(json!({"type": "subagent", "status": "completed"})));
    assert!(!waits(json!({"type": "monitor", "status": "running"})));
    assert!(!load_payload("Stop-background-task").waits_for_subagent);
}

#[test]
fn minimal_payloads_parse_without_optional_fields() {
    assert_eq!(
        parse_payload("\u{feff}{}"),
        HookPayload { start_reason: Some(StartReason::Session), ..HookPayload::default() }
    );
    assert_eq!(
        parse_payload(r#"{"tool_input": {"command": "ls"}}"#).action,
        ToolAction::Shell("ls".into())
    );
    assert!(matches!(
        parse_payload(r#"{"tool_input": {"file_path": "a"}}"#).action,
        ToolAction::Edit { .. }
    ));
    assert_eq!(
        parse_payload(r#"{"tool_name": "PowerShell"}"#).action,
        ToolAction::UnsupportedShell
    );
    assert_eq!(
        parse_payload(r#"{"tool_name": "Monitor", "tool_input": {}}"#).action,
        ToolAction::Other
    );
    let read_call = r#"{"tool_name": "Read", "tool_input": {"file_path": "a"}}"#;
    assert_eq!(parse_payload(read_call).action, ToolAction::Other);
}

#[test]
fn invalid_optional_fields_do_not_fail_parsing() {
    let nested_array = "[".repeat(100_000) + &"]".repeat(100_000);
    let input = format!(
        r#"{{"session_id": 1, "cwd": [47], "stop_hook_active": null, "background_tasks": {{}},
            "\ud83d": 1e999, "tool_response": {nested_array}, "tool_input": {{"command": "echo \ud83d"}}}}"#
    );
    let payload = parse_payload(&input);
    assert_eq!((payload.session_id, payload.cwd), (None, None));
    assert!(matches!(payload.action, ToolAction::Shell(line) if line.starts_with("echo \u{fffd}")));
    let latin1_payload = claude::read_payload(&b"{\"task_subject\": \"caf\xe9\"}"[..]).unwrap();
    assert_eq!(latin1_payload.task_subject, "caf\u{fffd}");
}

#[test]
fn copilot_and_cursor_payloads_are_ignored() {
    for payload in [
        json!({"sessionId": "s", "timestamp": 1, "toolName": "edit", "toolArgs": "{}"}),
        json!({"hook_event_name": "PreToolUse", "session_id": "s", "timestamp": "2026-05-21",
               "tool_name": "Edit", "tool_input": {"path": "a"}}),
        json!({"hook_event_name": "Stop", "timestamp": "2026-05-21", "stop_reason": "end_turn"}),
        json!({"hook_event_name": "preToolUse", "cursor_version": "3", "cwd": "",
               "tool_name": "Write", "tool_input": {"file_path": "a"}}),
        json!({"conversation_id": "c", "workspace_roots": ["/a"], "status": "completed"}),
        json!({"hook_event_name": "stop"}),
        json!({"tool_name": "Edit", "tool_input": "*** Begin Patch"}),
    ] {
        assert_eq!(parse_payload(&payload.to_string()).action, ToolAction::Ignored, "{payload}");
    }
    let claude_payload = json!({"prompt_id": "p", "timestamp": 1, "tool_input": {"command": "ls"}});
    assert_eq!(parse_payload(&claude_payload.to_string()).action, ToolAction::Shell("ls".into()));
}

#[test]
fn payload_error_messages_include_cause() {
    for (input, cause) in [
        (" \n", "is empty"),
        ("{not json", "line 1 column 2"),
        ("[]", "not a JSON object"),
        (r#"{"tool_name": "Edit", "tool_input": {"file_path": 1}}"#, "tool_input.file_path"),
        (r#"{"tool_name": "Bash"}"#, "tool_input.command"),
    ] {
        let message = claude::read_payload(input.as_bytes()).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn infinite_input_fails_with_too_large() {
    let infinite_input = b"{".chain(io::repeat(b' '));
    assert!(matches!(claude::read_payload(infinite_input), Err(PayloadError::TooLarge)));
}
