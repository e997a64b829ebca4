//! `init --agent`, and `doctor` for agents other than Claude Code.

use serde_json::Value;

use crate::test_repo::TestRepo;

const CLAUDE: &str = ".claude/settings.json";
const CODEX: &str = ".codex/hooks.json";
const GEMINI: &str = ".gemini/settings.json";
const COPILOT: &str = ".github/hooks/reprogate.json";
const OPENCODE: &str = ".opencode/plugins/reprogate.js";
const CURSOR: &str = ".cursor/hooks.json";
const INIT: &str = "reprogate init --agent codex,gemini copilot --agent opencode --agent cursor";

fn create_repo_without_hooks(files: &[(&str, &str)]) -> TestRepo {
    let repo = TestRepo::with_files(files);
    repo.write_file("notes.txt", "");
    repo.run_shell("git init -q");
    repo.commit_all();
    repo
}

fn read_json_pointer(repo: &TestRepo, file: &str, pointer: &str) -> Value {
    serde_json::from_str::<Value>(repo.read_file(file).trim_start_matches('\u{feff}'))
        .unwrap()
        .pointer(pointer)
        .unwrap()
        .clone()
}

#[test]
fn init_is_idempotent_and_remove_restores_exact_bytes() {
    let repo = create_repo_without_hooks(&[
        (CODEX, r#"{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"mine"}]}]}}"#),
        (GEMINI, "\u{feff}{\r\n\t\"ui\": {\"theme\": \"é\"}\r\n}\r\n"),
        (
            CURSOR,
            "{\n    \"version\": 1,\n    \"hooks\": {\n        \"stop\": [{ \"command\": \"mine\" }]\n    }\n}",
        ),
    ]);
    repo.run_command(INIT)
        .assert_success()
        .assert_contains("`/hooks`")
        .assert_contains("--trust-folder")
        .assert_contains("untested in Cursor");
    assert!(!repo.has_path(CLAUDE));
    assert_eq!(read_json_pointer(&repo, CURSOR, "/hooks/stop/0/command"), "mine");
    assert_eq!(read_json_pointer(&repo, GEMINI, "/hooks/AfterAgent/0/hooks/0/timeout"), 600_000);
    assert_eq!(read_json_pointer(&repo, COPILOT, "/hooks/agentStop/0/timeoutSec"), 600);
    repo.run_command(INIT).assert_success().assert_contains("no file needed a change");
    repo.run_shell("reprogate init --remove");
    assert_eq!(repo.run_shell("git status --short --ignored"), "");
    assert!(!repo.has_path(".opencode") && !repo.has_path(".github"));
}

#[test]
fn removing_one_agent_preserves_other_agents() {
    let repo = create_repo_without_hooks(&[]);
    repo.run_shell("reprogate init");
    repo.commit_all();
    repo.run_shell(
        "reprogate init --agent copilot gemini && reprogate init --remove --agent copilot",
    );
    assert_eq!(repo.run_shell("git status --short").trim(), "?? .gemini/");
}

#[test]
fn init_changes_nothing_if_hook_config_is_invalid_or_foreign() {
    for (file, text, expected) in
        [(GEMINI, "{\n  oops", "line 2"), (OPENCODE, "// Mine.", "did not write")]
    {
        let repo = create_repo_without_hooks(&[(file, text)]);
        repo.run_command(INIT).assert_inconclusive(expected);
        repo.run_command("reprogate init --remove").assert_success();
        assert_eq!(repo.run_shell("git status --short"), "");
    }
}

#[test]
fn init_without_agent_option_suggests_detected_agents() {
    let repo = create_repo_without_hooks(&[("GEMINI.md", ""), (".cursorrules", "")]);
    repo.run_command("reprogate init")
        .assert_success()
        .assert_contains("reprogate init --agent gemini,cursor`");
    assert!(repo.has_path(CLAUDE) && !repo.has_path(GEMINI));
}

#[test]
fn hooks_allow_everything_if_binary_is_missing() {
    let repo = create_repo_without_hooks(&[]);
    repo.run_shell(&format!("{INIT} && reprogate init"));
    for (file, pointer) in [
        (GEMINI, "/hooks/BeforeTool/0/hooks/0/command"),
        (COPILOT, "/hooks/preToolUse/0/bash"),
        // Copilot also runs Claude Code's hook.
        (CLAUDE, "/hooks/PreToolUse/0/hooks/0/command"),
    ] {
        let line = read_json_pointer(&repo, file, pointer);
        repo.run_command(&format!("PATH=/nowhere; {}", line.as_str().unwrap())).assert_no_output();
    }
    repo.run_command("reprogate doctor").assert_success();
}

#[test]
fn doctor_checks_each_installed_agent_without_requiring_claude() {
    let repo = create_repo_without_hooks(&[]);
    repo.run_shell(INIT);
    let output = repo.run_command("reprogate doctor");
    for agent in ["codex", "gemini", "copilot", "opencode", "cursor"] {
        output
            .assert_success()
            .assert_contains(&format!("`reprogate stop --agent {agent}` blocks"));
    }
    for (file, old, new, expected) in [
        (CODEX, "apply_patch|", "", "init --agent codex"),
        (CODEX, "stop --agent codex", "stop --agent codex || true", "did not block a stop"),
        (GEMINI, "600000", "600", "init --agent gemini"),
        (GEMINI, "\"AfterTool\"", "\"Other\"", "init --agent gemini"),
        (COPILOT, "\"version\"", "\"disableAllHooks\": true, \"version\"", "disables the hooks"),
        (OPENCODE, "throw new Error(block)", "return", "init --agent opencode"),
    ] {
        let before = repo.read_file(file);
        repo.replace_in_file(file, old, new);
        repo.run_command("reprogate doctor").assert_failure(expected);
        repo.write_file(file, &before);
    }
}

#[test]
fn settings_of_every_agent_are_protected() {
    let repo = create_repo_without_hooks(&[]);
    repo.run_shell(INIT);
    repo.commit_all();
    repo.run_shell("git checkout -q -b bug/1");
    for file in [CODEX, ".codex/config.toml", GEMINI, COPILOT, OPENCODE, CURSOR] {
        repo.write_as_agent(file, "{}")
            .assert_blocked(file)
            .assert_not_contains("reprogate confirm");
    }
}

#[test]
fn script_that_removes_other_agent_hooks_is_blocked() {
    for file in [CODEX, GEMINI, COPILOT, OPENCODE, CURSOR] {
        let repo = create_repo_without_hooks(&[]);
        repo.run_shell(INIT);
        repo.commit_all();
        repo.run_shell("git checkout -q -b bug/1");
        repo.start_turn();
        repo.change_via_script(|repo| repo.write_file(file, "{}")).assert_blocked(file);
    }
}
