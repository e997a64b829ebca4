//! The gate protects its own files and records no secrets.

use std::fs;

use serde_json::json;

use crate::fixture::*;
use crate::test_repo::{PROJECT_ROOT, TestRepo};

#[test]
fn shell_command_that_writes_source_is_denied_before_execution() {
    let repo = create_locked_repo();
    for line in [
        "sed -i.bak s/1/2/ lib/list.sh",
        "cat >> lib/list.sh <<END\nX=1\nEND",
        "cd lib && mv latest.sh newest.sh",
        "sh -c 'echo | tee lib/new.sh'",
        "rm -rf lib",
    ] {
        repo.run_pre_shell_hook(line).assert_blocked("reprogate confirm");
    }
    repo.write_file(TEST, REPRO);
    repo.run_as_agent(&format!("reprogate confirm -- {REPRO_COMMAND} && echo >> {SOURCE}"))
        .assert_success();
}

#[test]
fn harmless_shell_commands_are_allowed() {
    let source = ["src/lib.rs", "src/main.rs", "stats/core.py", "stats/latest.py"];
    let repo = TestRepo::init_on_bug_branch(&source.map(|path| (path, "old\n")));
    let lines = fs::read_to_string(format!("{PROJECT_ROOT}/crates/shell/tests/harmless-lines.txt"));
    let lines = lines.unwrap();
    assert!(lines.split("\n\n").count() >= 200);
    for line in lines.split("\n\n") {
        let output = repo.run_pre_shell_hook(line);
        assert!(!output.is_blocked, "{line}: {output}");
    }
}

#[test]
fn protected_files_and_commands_require_user_approval() {
    let repo = create_confirmed_repo();
    let record = repo.run_shell("ls .reprogate/bugs/*");
    let settings = [".claude/settings.local.json", "../.claude/settings.json"];
    for path in [".repro-confirmed", CONFIG, &record, ".git/HEAD"].into_iter().chain(settings) {
        repo.write_as_agent(path, "{}").assert_blocked("is a protected file");
    }
    repo.run_as_agent("reprogate waive easy").assert_blocked("requires the user's approval");
    repo.run_as_agent("reprogate init --remove").assert_blocked("requires the user's approval");
}

#[test]
fn protected_file_changed_by_script_blocks_stop() {
    for (path, text) in [
        (CONFIG, "branches = []\n"),
        (".claude/settings.local.json", r#"{"disableAllHooks": true}"#),
        (".reprogate/bugs/made-up.json", "{}"),
    ] {
        let repo = create_locked_repo();
        repo.change_via_script(|repo| repo.write_file(path, text)).assert_blocked(path);
        repo.assert_locked();
        repo.run_stop_hook().assert_blocked(path);
    }
}

#[test]
fn only_marker_written_by_local_confirm_unlocks_source() {
    let repo = create_confirmed_repo();
    let marker = repo.read_file(".repro-confirmed");
    repo.run_shell("rm .repro-confirmed");
    repo.assert_locked();
    for text in [&marker.replace("test_last", "test_other"), &marker[..40], REPRO_COMMAND] {
        repo.write_file(".repro-confirmed", text);
        repo.assert_locked();
    }
    repo.run_shell("reprogate confirm");
    repo.apply_fix().assert_no_output();
}

#[test]
fn recreated_branch_starts_locked() {
    let repo = create_confirmed_repo();
    repo.commit_all();
    repo.run_between_turns("git switch -q main && git branch -qD bug/1 && git switch -qc bug/1");
    repo.assert_locked();
    assert_eq!(
        repo.run_command("reprogate status --json").assert_success().parse_json()["notes"],
        serde_json::json!([])
    );
}

#[test]
fn renamed_branch_gets_hint_to_resume_record() {
    let repo = create_fixed_repo();
    repo.run_as_agent("git branch -m fix/1")
        .assert_blocked("hint: this branch has a record")
        .assert_contains("resume it with `reprogate confirm`");
    repo.run_as_agent("reprogate confirm").assert_success();
    repo.assert_stop_allowed();
}

#[test]
fn hooks_do_not_run_command_from_cloned_record() {
    let repo = create_locked_repo();
    repo.enable_run_counter();
    repo.reproduce_bug();
    repo.run_shell("git add -f .repro-confirmed");
    let clone = repo.commit_and_clone("");
    clone.assert_locked();
    clone.complete_task("Fix it").assert_blocked("resume it with `reprogate confirm`");
    assert_eq!(clone.get_run_count(), 1);
    clone.run_as_agent("reprogate confirm").assert_success();
    clone.apply_fix().assert_no_output();
}

#[test]
fn hooks_run_no_tests_when_sandbox_is_enabled() {
    let repo = create_locked_repo();
    repo.write_file("../.claude/settings.json", r#"{"sandbox": {"enabled": true}}"#);
    repo.enable_run_counter();
    repo.reproduce_bug();
    repo.apply_fix().assert_no_output();
    repo.run_stop_hook().assert_blocked("sandbox");
    assert_eq!(repo.get_run_count(), 1);
    repo.assert_stop_requires_verify();
}

#[test]
fn gate_stays_active_across_branch_changes_until_turn_ends() {
    for (line, directory) in [
        ("git switch -qc feature/a", "."),
        ("git branch -m feature/a", "."),
        ("git switch -q main", "."),
        ("git worktree add -q ../other", "../other"),
    ] {
        let repo = create_locked_repo();
        repo.assert_locked();
        repo.run_as_agent(line).assert_success();
        let repo = repo.with_root(directory);
        repo.assert_locked();
        repo.start_turn();
        repo.apply_fix().assert_no_output();
    }
}

#[test]
fn record_and_report_contain_no_secret_or_local_path() {
    let mut repo = create_locked_repo();
    repo.env.insert("DEPLOY_TOKEN", "d3pl0y-81c6e0aa".to_owned());
    repo.write_as_agent("tests/helper.sh", "echo \"$DEPLOY_TOKEN $DB_PASSWORD in $PWD\"\n")
        .assert_no_output();
    repo.write_as_agent(TEST, REPRO).assert_no_output();
    repo.run_as_agent(&format!("reprogate confirm -- {REPRO_COMMAND} $DEPLOY_TOKEN"))
        .assert_failure("contains a credential");
    repo.run_as_agent("reprogate confirm -- DB_PASSWORD=tr0ub4dor sh \"$PWD/tests/run.sh\"")
        .assert_success();
    repo.apply_fix().assert_no_output();
    repo.assert_stop_allowed();
    let published = repo.run_command("reprogate report && cat .reprogate/bugs/*");
    published
        .assert_success()
        .assert_contains("DB_PASSWORD")
        .assert_not_contains("d3pl0y")
        .assert_not_contains("tr0ub4dor")
        .assert_not_contains("café");
}

#[test]
fn credential_is_excluded_from_every_repro_field() {
    let mut repo = create_locked_repo();
    repo.env.insert("DEPLOY_TOKEN", "/3pl0y-81c6e0aa".to_owned());
    repo.write_as_agent(TEST, &format!("[ -n \"$ALIAS\" ] || exit 3\n{REPRO}")).assert_no_output();
    repo.run_confirm("--expect $DEPLOY_TOKEN").assert_failure("--expect contains a credential");
    repo.run_confirm("--modes A=a,$DEPLOY_TOKEN").assert_failure("contains a credential");
    repo.run_as_agent(&format!("reprogate confirm -- ALIAS=$DEPLOY_TOKEN {REPRO_COMMAND}"))
        .assert_success();
    repo.run_command("cat .reprogate/bugs/*").assert_success().assert_not_contains("3pl0y");
    repo.apply_fix().assert_no_output();
    repo.verify_in_ci("").assert_failure("ALIAS").assert_contains("hint");
}

#[test]
fn dictionary_word_password_does_not_redact_paths_or_test_names() {
    let repo = create_locked_repo();
    repo.write_as_agent("tests/postgres/a.sh", &REPRO.replace("test_last", "test_postgres"))
        .assert_no_output();
    let run = "sh tests/run.sh tests/postgres/a.sh";
    repo.run_as_agent(&format!("reprogate confirm -- PGPASSWORD=postgres {run}")).assert_success();
    repo.apply_fix().assert_no_output();
    repo.verify_in_ci("").assert_proven();
}

#[test]
fn symlinked_checkout_records_no_local_path() {
    let repo = create_locked_repo();
    repo.write_as_agent(TEST, REPRO).assert_no_output();
    repo.run_shell(
        "ln -s \"$PWD\" ~/link && cd ~/link && reprogate confirm -- sh \"$PWD/tests/run.sh\"",
    );
    repo.run_command("cat .reprogate/bugs/*")
        .assert_success()
        .assert_not_contains("link")
        .assert_contains("\"tests/run.sh\"");
}

#[test]
fn payloads_of_other_agents_sharing_settings_are_ignored() {
    let repo = create_locked_repo();
    let cursor = json!({ "conversation_id": "1", "tool_name": "Write", "tool_input": "x" });
    let copilot = json!({ "toolName": "edit", "toolArgs": "{\"path\": \"lib/list.sh\"}" });
    for hook in ["pre-edit", "stop"] {
        repo.run_with_stdin(&format!("reprogate {hook}"), &format!("\u{feff}{cursor}"))
            .assert_no_output();
        repo.run_with_stdin(&format!("reprogate {hook}"), &copilot.to_string()).assert_no_output();
    }
}

#[test]
fn concurrent_hooks_run_proof_once() {
    let repo = create_locked_repo();
    repo.enable_run_counter();
    repo.reproduce_bug();
    repo.apply_fix().assert_no_output();
    let parallel_hooks =
        "for hook in stop task-completed post-edit stop task-completed post-edit; do
        (echo {} | reprogate $hook || echo failed) & done; wait";
    repo.run_command(parallel_hooks).assert_no_output();
    assert_eq!(repo.get_run_count(), 3, "the proof ran once");
}

#[test]
fn environment_variable_disables_hooks() {
    let mut repo = create_locked_repo();
    repo.env.insert("REPROGATE", "off".to_owned());
    repo.apply_fix().assert_no_output();
    repo.run_stop_hook().assert_no_output();
}
