//! The files in `examples/` work and match the binary's output.

use std::fs;

use serde_json::{Value, json};

use crate::command_output::CommandOutput;
use crate::test_repo::{BINARY, Files, PROJECT_ROOT, TestRepo};

/// A job that crashes on an empty list, and prints a traceback as Python would.
const JOB_FILES: Files = &[(
    "publish.sh",
    r#"if [ $# = 0 ]; then
    echo 'Traceback (most recent call last):'
    echo '  File "/srv/publish.sh", line 1, in <module>'
    echo 'IndexError: list index out of range'
    exit 1
fi
"#,
)];

const CONFIRM_SCRIPT: &str = r"rm -r repro && mkdir tests && echo 'sh publish.sh' > tests/empty.sh
reprogate confirm --origin publish.sh:1 --affects nobody -- sh tests/empty.sh
";
const FIX_SCRIPT: &str = "echo 'echo published' > publish.sh";

fn read_example(path: &str) -> String {
    fs::read_to_string(format!("{PROJECT_ROOT}/examples/{path}")).unwrap()
}

fn parse_json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn set_example_variables(mut repo: TestRepo) -> TestRepo {
    repo.env.insert("EXAMPLES", format!("{PROJECT_ROOT}/examples"));
    repo.env.insert("CLAUDE_PLUGIN_ROOT", format!("{PROJECT_ROOT}/examples/claude-plugin"));
    repo
}

#[test]
fn demo_proves_fix_and_removes_temporary_files() {
    let mut repo = set_example_variables(TestRepo::with_files(&[]));
    repo.env.insert("REPROGATE_BIN", BINARY.to_owned());
    repo.env.insert("TMPDIR", repo.root.display().to_string());
    // The user's environment and global config must not affect the demo's repository.
    repo.env.insert("GITHUB_BASE_REF", "elsewhere".to_owned());
    repo.write_file("../.gitconfig", "[init]\ndefaultBranch = other\n[commit]\ngpgSign = true\n");
    repo.write_file("../.claude/settings.json", r#"{"sandbox": {"enabled": true}}"#);

    repo.run_command("\"$EXAMPLES/demo.sh\"")
        .assert_success()
        .assert_contains("src/lib.rs is locked")
        .assert_contains("the fix is not proven")
        .assert_contains("reprogate amend")
        .assert_contains("proven: the same test fails before the fix");
    assert_eq!(repo.run_shell("ls -A"), "");
}

#[test]
fn demo_fails_if_gate_does_not_block() {
    let repo =
        set_example_variables(TestRepo::with_files(&[("lax", "#!/bin/sh\ncat >/dev/null\n")]));
    repo.run_command("chmod +x lax && REPROGATE_BIN=lax \"$EXAMPLES/demo.sh\"")
        .assert_failure("step 2 went wrong");
}

#[test]
fn example_settings_match_init_output() {
    assert_eq!(
        read_example("settings.json"),
        TestRepo::init_on_main(JOB_FILES).read_file(".claude/settings.json")
    );
}

#[test]
fn example_claude_section_matches_agent_instructions() {
    let start = json!({ "hook_event_name": "SessionStart", "source": "startup" });
    let response = TestRepo::init_on_bug_branch(JOB_FILES)
        .run_hook("session-start", start)
        .assert_success()
        .parse_json();
    let context = response["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
    let section = read_example("CLAUDE-section.md");
    let (_heading, instructions) = section.split_once("\n\n").unwrap();
    let expected = format!("reprogate gates this branch. {instructions}\nState:");
    assert!(context.starts_with(&expected), "{context}");
}

#[test]
fn plugin_hooks_match_init_output() {
    let mut expected =
        parse_json(&TestRepo::init_on_main(JOB_FILES).read_file(".claude/settings.json"));
    for groups in expected["hooks"].as_object_mut().unwrap().values_mut() {
        let command = &mut groups[0]["hooks"][0]["command"];
        *command = json!(format!(
            r#"command -v reprogate >/dev/null && exec {} --plugin; . "${{CLAUDE_PLUGIN_ROOT}}/hooks/notice.sh""#,
            command.as_str().unwrap()
        ));
    }
    assert_eq!(parse_json(&read_example("claude-plugin/hooks/hooks.json")), expected);
}

#[test]
fn plugin_version_matches_binary() {
    let manifest = parse_json(&read_example("claude-plugin/.claude-plugin/plugin.json"));
    assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
}

fn edit_through_plugin(repo: &TestRepo) -> CommandOutput {
    let hooks = parse_json(&read_example("claude-plugin/hooks/hooks.json"));
    let line = hooks["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    let input = json!({ "file_path": repo.root.join("publish.sh"), "content": "" });
    repo.run_with_stdin(line, &json!({ "tool_name": "Write", "tool_input": input }).to_string())
}

#[test]
fn plugin_blocks_unless_init_installed_hooks() {
    let repo = set_example_variables(TestRepo::init_on_bug_branch(JOB_FILES));
    edit_through_plugin(&repo).assert_no_output();
    repo.run_shell("rm .claude/settings.json");
    assert_eq!(edit_through_plugin(&repo).assert_contains("publish.sh is locked").exit_code, 2);
}

#[test]
fn plugin_reports_missing_binary() {
    let mut repo = set_example_variables(TestRepo::init_on_bug_branch(JOB_FILES));
    repo.env.insert("PATH", repo.home.display().to_string());
    let response = edit_through_plugin(&repo).assert_success().parse_json();
    assert!(response["systemMessage"].as_str().unwrap().contains("not on PATH"), "{response}");
}

/// Creates a repository with a `claude` stub that saves its stdin to `~/told` and runs `script`.
fn create_repo_with_agent_stub(script: &str) -> TestRepo {
    let repo = set_example_variables(TestRepo::init_on_main(JOB_FILES));
    repo.write_file("../bin/claude", &format!("#!/bin/sh -e\ncat > ~/told\n{script}\n"));
    repo.run_shell("chmod +x ~/bin/claude");
    repo
}

fn run_watchdog(repo: &TestRepo, arguments: &str) -> CommandOutput {
    repo.run_command(&format!("PATH=\"$HOME/bin:$PATH\" \"$EXAMPLES/watchdog.sh\" {arguments}"))
}

#[test]
fn watchdog_repairs_job_at_most_once_per_day() {
    let repo = create_repo_with_agent_stub(&format!("{CONFIRM_SCRIPT}{FIX_SCRIPT}"));
    run_watchdog(&repo, "publish sh publish.sh today").assert_no_output();
    assert!(!repo.has_path("../told"));

    run_watchdog(&repo, "publish sh publish.sh").assert_success().assert_contains("proven: ");
    assert!(repo.read_file("../told").contains("must fail with `IndexError`"));

    repo.run_shell("rm ~/told && git checkout publish.sh");
    run_watchdog(&repo, "publish sh publish.sh").assert_failure("failed again within 24 hours");
    assert!(!repo.has_path("../told"));
}

#[test]
fn watchdog_fails_unless_fix_is_proven() {
    run_watchdog(&create_repo_with_agent_stub(CONFIRM_SCRIPT), "publish sh publish.sh")
        .assert_failure("not proven");
    run_watchdog(&create_repo_with_agent_stub(FIX_SCRIPT), "publish sh publish.sh")
        .assert_failure("no repro");
    run_watchdog(&create_repo_with_agent_stub("exit 1"), "publish sh publish.sh")
        .assert_failure("has no repro");
    let external_cause_repo =
        create_repo_with_agent_stub("reprogate close external --note 'the disk was full'");
    run_watchdog(&external_cause_repo, "publish sh publish.sh").assert_failure("no fix was made");
}

#[test]
fn watchdog_accepts_arbitrary_job_name_and_log_without_traceback() {
    let repo = create_repo_with_agent_stub("");
    run_watchdog(&repo, "'--a $(touch ran)' echo-is-missing").assert_failure("has no repro");
    assert!(repo.read_file("../told").contains("echo-is-missing"));
    assert!(!repo.has_path("ran"));
}
