//! The bug lifecycle in each agent's payload and response format.

use serde_json::json;

use crate::command_output::CommandOutput;
use crate::fixture::*;
use crate::test_repo::{PROJECT_ROOT, TestRepo};

#[derive(Clone, Copy)]
enum HookEvent {
    Start,
    Prompt,
    WriteTest,
    Fix,
    BeforeShell,
    AfterShell,
    Stop,
}

struct AgentFixture {
    name: &'static str,
    /// The space-separated payload file names, one for each [`HookEvent`] in order.
    payload_names: &'static str,
    /// The exit code and output text of a block by `pre-edit`, `post-edit` and `stop`, in order.
    block_responses: [(i32, &'static str); 3],
}

const EXIT_CODE_RESPONSES: [(i32, &str); 3] = [(2, "reprogate: "); 3];
const GENERIC_PAYLOAD_NAMES: &str = "start prompt write edit bash after-bash stop";
const CODEX: AgentFixture = AgentFixture {
    name: "codex",
    payload_names: "SessionStart UserPromptSubmit PreToolUse-apply_patch-add PreToolUse-apply_patch-update \
            PreToolUse-Bash PostToolUse-Bash Stop",
    block_responses: EXIT_CODE_RESPONSES,
};
const GEMINI: AgentFixture = AgentFixture {
    name: "gemini",
    payload_names: "SessionStart BeforeAgent BeforeTool-write_file BeforeTool-replace \
            BeforeTool-run_shell_command AfterTool-run_shell_command AfterAgent",
    block_responses: EXIT_CODE_RESPONSES,
};
const COPILOT: AgentFixture = AgentFixture {
    name: "copilot",
    payload_names: "sessionStart userPromptSubmitted preToolUse-create preToolUse-edit preToolUse-bash \
            postToolUse-bash agentStop",
    block_responses: [
        (0, r#""permissionDecision":"deny""#),
        (0, r#"{"additionalContext":"#),
        (0, r#""decision":"block""#),
    ],
};
const OPENCODE: AgentFixture = AgentFixture {
    name: "opencode",
    payload_names: GENERIC_PAYLOAD_NAMES,
    block_responses: EXIT_CODE_RESPONSES,
};
const CURSOR: AgentFixture = AgentFixture {
    name: "cursor",
    payload_names: GENERIC_PAYLOAD_NAMES,
    block_responses: [
        (2, r#""permission":"deny""#),
        (0, "additional_context"),
        (0, "followup_message"),
    ],
};

impl AgentFixture {
    /// Sends the recorded payload of `event`, adapted to `repo`. `text` is the prompt or command.
    fn send_event(&self, repo: &TestRepo, event: HookEvent, text: &str) -> CommandOutput {
        let (name, file) = (self.name, self.payload_names.split(' ').nth(event as usize).unwrap());
        let path = format!("{PROJECT_ROOT}/crates/agent/tests/payloads/{name}/{file}.json");
        let mut payload = std::fs::read_to_string(path).unwrap();
        for (captured, replacement) in [
            ("/home/dev/project", repo.root.to_str().unwrap()),
            ("pytest -q tests/test_mean.py", text),
            ("Fix the bug.", text),
            ("tests/test_mean.py", TEST),
            ("stats/core.py", SOURCE),
            ("    return ", "  "),
            ("sum(values) // len(values)", BUG),
            ("sum(values) / len(values)", FIX),
        ] {
            let quoted = json!(replacement).to_string();
            payload = payload.replace(captured, &quoted[1..quoted.len() - 1]);
        }
        let (hook, block_response) = match event {
            HookEvent::Start | HookEvent::Prompt => ("session-start", None),
            HookEvent::WriteTest | HookEvent::Fix | HookEvent::BeforeShell => {
                ("pre-edit", Some(self.block_responses[0]))
            }
            HookEvent::AfterShell => ("post-edit", Some(self.block_responses[1])),
            HookEvent::Stop => ("stop", Some(self.block_responses[2])),
        };
        let mut output = repo.run_with_stdin(&format!("reprogate {hook} --agent {name}"), &payload);
        output.is_blocked = block_response.is_some_and(|(code, expected)| {
            output.exit_code == code && output.get_combined_output().contains(expected)
        });
        output
    }

    fn assert_bug_lifecycle(&self) {
        let repo = create_locked_repo();
        let send = |event, text| self.send_event(&repo, event, text);
        send(HookEvent::Start, "").assert_success().assert_contains("reprogate gates this branch");
        send(HookEvent::Prompt, "Carry on.").assert_no_output();
        send(HookEvent::Fix, "").assert_blocked("is locked");
        send(HookEvent::BeforeShell, "echo >> lib/list.sh").assert_blocked("is locked");
        send(HookEvent::BeforeShell, "reprogate waive --reason x")
            .assert_blocked("the user's approval");
        send(HookEvent::BeforeShell, "./script").assert_no_output();
        repo.write_file(OTHER_SOURCE, "VERSION=2\n");
        send(HookEvent::AfterShell, "./script").assert_blocked(OTHER_SOURCE);
        repo.write_file(OTHER_SOURCE, "VERSION=1\n");
        send(HookEvent::WriteTest, "").assert_no_output();
        repo.write_file(TEST, REPRO);
        repo.run_shell(&format!("reprogate confirm -- {REPRO_COMMAND}"));
        send(HookEvent::Stop, "").assert_blocked("test");
        send(HookEvent::Fix, "").assert_no_output();
        repo.replace_in_file(SOURCE, BUG, FIX);
        if self.name == "codex" {
            send(HookEvent::Stop, "").assert_blocked("reprogate verify");
            repo.run_shell("reprogate verify");
        }
        send(HookEvent::Stop, "").assert_no_output();
        assert_eq!(repo.get_state(), "proven", "{}", self.name);
    }

    /// Creates a repository in which a command changed locked source in the current turn.
    fn create_repo_with_locked_change(&self) -> TestRepo {
        let repo = create_locked_repo();
        self.send_event(&repo, HookEvent::Prompt, "Carry on.").assert_no_output();
        self.send_event(&repo, HookEvent::BeforeShell, "./script").assert_no_output();
        repo.write_file(OTHER_SOURCE, "VERSION=2\n");
        self.send_event(&repo, HookEvent::AfterShell, "./script").assert_blocked(OTHER_SOURCE);
        repo
    }
}

#[test]
fn bug_lifecycle_succeeds_for_every_agent() {
    for agent in [CODEX, GEMINI, COPILOT, OPENCODE, CURSOR] {
        agent.assert_bug_lifecycle();
    }
}

#[test]
fn blocked_stop_resubmitted_as_prompt_continues_turn() {
    for agent in [GEMINI, COPILOT, OPENCODE, CURSOR] {
        let repo = agent.create_repo_with_locked_change();
        let is_blocked = |_: &u32| {
            let stop = agent.send_event(&repo, HookEvent::Stop, "");
            if stop.assert_contains(OTHER_SOURCE).is_blocked {
                agent
                    .send_event(&repo, HookEvent::Prompt, &stop.get_combined_output())
                    .assert_no_output();
            }
            stop.is_blocked
        };
        let block_count = (0..8).take_while(is_blocked).count();
        assert!((2..8).contains(&block_count), "{} was held {block_count} times", agent.name);
    }
}

#[test]
fn user_prompt_after_blocked_stop_starts_new_turn() {
    let repo = GEMINI.create_repo_with_locked_change();
    GEMINI.send_event(&repo, HookEvent::Stop, "").assert_blocked(OTHER_SOURCE);
    GEMINI
        .send_event(&repo, HookEvent::Prompt, "Leave that, and explain the code.")
        .assert_success()
        .assert_contains("is not proven");
    GEMINI.send_event(&repo, HookEvent::Stop, "").assert_no_output();
}

#[test]
fn late_session_start_preserves_turn() {
    let repo = COPILOT.create_repo_with_locked_change();
    COPILOT.send_event(&repo, HookEvent::Start, "").assert_success();
    COPILOT.send_event(&repo, HookEvent::Stop, "").assert_blocked(OTHER_SOURCE);
}

#[test]
fn config_error_blocks_stop_once_and_never_blocks_cursor() {
    let repo = GEMINI.create_repo_with_locked_change();
    repo.write_file(CONFIG, "not toml");
    let blocked_stop = GEMINI.send_event(&repo, HookEvent::Stop, "");
    GEMINI
        .send_event(&repo, HookEvent::Prompt, &blocked_stop.assert_blocked("config.toml").stderr)
        .assert_success();
    GEMINI.send_event(&repo, HookEvent::Stop, "").assert_success().assert_contains("config.toml");
    CURSOR.send_event(&repo, HookEvent::Fix, "").assert_success().assert_contains("config.toml");
}

#[test]
fn pre_edit_checks_resulting_content_of_each_patched_file() {
    let rust_source =
        "pub fn one() -> u8 {\n    2\n}\n\n#[cfg(test)]\nmod tests {\n    use super::*;\n}\n";
    let repo = TestRepo::init_on_bug_branch(&extend_fixture(&[("src/lib.rs", rust_source)]));
    let check_patch = |body: &str| {
        let command = format!("*** Begin Patch\n*** Add File: a.md\n+a\n{body}\n*** End Patch");
        let call = json!({ "tool_name": "apply_patch", "tool_input": { "command": command } });
        repo.run_hook("pre-edit --agent codex", call)
    };
    let test = "     use super::*;\n+    #[test]\n+    fn is_one() { assert_eq!(one(), 1); }";
    check_patch(&format!("*** Update File: src/lib.rs\n@@\n{test}")).assert_no_output();
    check_patch("*** Update File: src/lib.rs\n@@\n-    2\n+    1").assert_blocked("is locked");
    check_patch("*** Delete File: lib/list.sh").assert_blocked("is locked");
    check_patch("*** Update File: lib/list.sh\n*** Move to: list.md").assert_blocked("lib/list.sh");
    check_patch("*** Update File: README.md\n*** Move to: lib/new.sh").assert_blocked("lib/new.sh");
}

#[test]
fn unknown_agent_is_allowed_with_upgrade_notice() {
    create_locked_repo()
        .run_hook("pre-edit --agent newer", json!({}))
        .assert_success()
        .assert_contains("upgrade");
}
