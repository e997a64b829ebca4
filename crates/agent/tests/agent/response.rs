//! Tests the exit code and output that are rendered for each `HookResponse`.

use reprogate_agent::claude::render_response;
use reprogate_agent::{Hook, HookOutput, HookResponse};
use serde_json::Value;

#[test]
fn allow_exits_0_and_block_exits_2() {
    assert_eq!(render_response(&HookResponse::Allow), HookOutput::default());
    let blocked = HookOutput { exit_code: 2, stdout: String::new(), stderr: "no\n".into() };
    assert_eq!(render_response(&HookResponse::Block("no\n".into())), blocked);
}

#[test]
fn ask_notice_and_context_render_as_json() {
    let text = || "say \"so\"".to_owned();
    let context = |notice| HookResponse::Context { text: text(), notice, is_for_prompt: false };
    assert!(!render_response(&context(None)).stdout.contains("systemMessage"));
    for (response, pointer, expected) in [
        (HookResponse::Ask(text()), "/hookSpecificOutput/permissionDecision", "ask".to_owned()),
        (HookResponse::Ask(text()), "/hookSpecificOutput/permissionDecisionReason", text()),
        (HookResponse::Notice(text()), "/systemMessage", text()),
        (context(None), "/hookSpecificOutput/additionalContext", text()),
        (context(Some("look".into())), "/hookSpecificOutput/additionalContext", text()),
        (context(Some("look".into())), "/systemMessage", "look".to_owned()),
    ] {
        let output = render_response(&response);
        let json: Value = serde_json::from_str(&output.stdout).unwrap();
        assert_eq!((output.exit_code, json.pointer(pointer)), (0, Some(&expected.into())));
    }
}

#[test]
fn long_message_is_truncated_in_middle() {
    let text =
        render_response(&HookResponse::Block(format!("what {} hint", "😀".repeat(20_000)))).stderr;
    assert!(text.starts_with("what 😀") && text.ends_with("😀 hint\n") && text.len() < 10_000);
}

#[test]
fn hook_name_round_trips_through_from_name() {
    assert_eq!(Hook::ALL.map(|hook| Hook::from_name(hook.name())), Hook::ALL.map(Some));
    assert_eq!(Hook::from_name("verify"), None);
}
