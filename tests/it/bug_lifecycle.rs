//! The bug lifecycle: locked, confirmed, fixed, proven.

use serde_json::json;

use crate::fixture::*;
use crate::test_repo::TestRepo;

#[test]
fn bug_transitions_from_locked_to_proven() {
    let repo = create_locked_repo();
    assert_eq!(repo.get_state(), "locked");
    repo.apply_fix()
        .assert_blocked("reprogate confirm -- COMMAND")
        .assert_contains("close no-repro");
    repo.apply_fix().assert_blocked("is locked").assert_not_contains("close no-repro");
    repo.reproduce_bug();
    assert_eq!(repo.get_state(), "confirmed");
    assert!(repo.read_file(".repro-confirmed").contains("test_last"));
    repo.run_shell("git check-ignore .repro-confirmed");
    repo.run_stop_hook().assert_blocked("there is no fix for test_last");
    repo.apply_fix().assert_no_output();
    repo.complete_task("Fix last").assert_no_output();
    repo.run_stop_hook().assert_no_output();
    assert_eq!(repo.get_state(), "proven");
    assert_eq!(repo.verify_in_ci("").assert_proven(), [""; 0]);
}

#[test]
fn hooks_print_nothing_on_non_bug_branches() {
    let repo = TestRepo::init_on_main(FIXTURE_FILES);
    for branch in ["main", "fixtures/a", "feature/bug-form"] {
        repo.run_between_turns(&format!("git switch -qC {branch}"));
        repo.write_as_agent(OTHER_SOURCE, branch).assert_no_output();
        repo.run_as_agent("echo >> lib/latest.sh").assert_no_output();
        repo.complete_task("Fix it").assert_no_output();
        repo.run_stop_hook().assert_no_output();
    }
    assert_eq!(repo.verify_in_ci("").assert_success().parse_json()["verdict"], "nothing-to-verify");
}

#[test]
fn documentation_ignored_and_external_files_are_never_locked() {
    let repo = TestRepo::init_on_bug_branch(&extend_fixture(&[(".gitignore", "/build\n")]));
    for path in ["CHANGELOG.md", "build/out.sh", "../note.sh", "node_modules/a/index.js"] {
        repo.write_as_agent(path, "text\n").assert_no_output();
    }
    repo.run_stop_hook().assert_no_output();
}

#[test]
fn path_is_classified_after_resolution() {
    let repo = create_locked_repo();
    repo.run_between_turns("ln -s ../lib/list.sh tests/link_test.sh");
    for path in ["tests/link_test.sh", "tests/../lib/new.sh", "contest/a.sh"] {
        repo.write_as_agent(path, "text\n").assert_blocked("is locked");
    }
    let notebook =
        json!({ "tool_name": "NotebookEdit", "tool_input": { "notebook_path": "a.ipynb" } });
    repo.run_hook("pre-edit", notebook).assert_blocked("is locked");
    repo.run_command("reprogate status tests/link_test.sh")
        .assert_success()
        .assert_contains("source: lib/list.sh");
}

#[test]
fn only_preparation_tasks_complete_before_proof() {
    let repo = create_locked_repo();
    repo.complete_task("Investigate last").assert_no_output();
    repo.complete_task("Fix last").assert_blocked("reprogate confirm");
    repo.reproduce_bug();
    repo.complete_task("Write a failing test").assert_no_output();
    repo.edit_unrelated_source();
    repo.complete_task("Investigate more").assert_blocked("test_last");
}

#[test]
fn ineffective_fix_blocks_stop_three_times_then_warns_user() {
    let repo = create_confirmed_repo();
    repo.edit_unrelated_source();
    for _ in 0..3 {
        repo.run_stop_hook().assert_blocked("not ok 1 test_last");
    }
    repo.run_stop_hook()
        .assert_success()
        .assert_contains("systemMessage")
        .assert_contains("not proven");
    assert_eq!(repo.get_state(), "confirmed");
    repo.verify_in_ci("").assert_failure("not-proven");
}

#[test]
fn verdict_is_cached_until_content_changes() {
    let repo = create_locked_repo();
    repo.enable_run_counter();
    repo.reproduce_bug();
    repo.apply_fix().assert_no_output();
    repo.run_stop_hook().assert_no_output();
    assert_eq!(repo.get_run_count(), 3, "the failing run, the passing run and the suite");
    repo.commit_all();
    repo.complete_task("Fix it").assert_no_output();
    repo.run_command("reprogate verify").assert_success().assert_not_contains("Swapping");
    assert_eq!(repo.get_run_count(), 3);
    repo.edit_as_agent(SOURCE, "- 1", "- 2").assert_no_output();
    repo.assert_stop_blocked("test_last");
}

#[test]
fn verify_allows_known_suite_failures_and_rejects_new_ones() {
    let repo = TestRepo::init_on_bug_branch(&extend_fixture(&[(
        "tests/red_test.sh",
        "test_red() { false; }\n",
    )]));
    repo.reproduce_bug();
    repo.apply_fix().assert_no_output();
    repo.assert_stop_requires_verify();
    repo.verify_in_ci("").assert_proven();
    repo.edit_as_agent(SOURCE, "echo $#", "echo 0").assert_no_output();
    repo.assert_stop_blocked("does not: test_count");
    repo.run_command("reprogate verify").assert_failure(": test_count\n");
}

#[test]
fn every_repro_on_branch_must_be_proven() {
    let repo = create_confirmed_repo();
    repo.write_as_agent("tests/version_test.sh", "test_version() { [ $VERSION = 2 ]; }\n")
        .assert_no_output();
    repo.run_as_agent("reprogate confirm -- sh tests/run.sh tests/version_test.sh")
        .assert_success();
    repo.edit_unrelated_source();
    repo.assert_deferred_verify_fails("test_last");
    repo.apply_fix().assert_no_output();
    repo.assert_stop_allowed();
    assert_eq!(
        repo.verify_in_ci("").assert_success().parse_json()["evidence"].as_array().unwrap().len(),
        2
    );
}

#[test]
fn repro_preserves_directory_variables_and_arguments() {
    let repo = create_locked_repo();
    repo.write_as_agent(
        "tests/check.sh",
        ". ../lib/list.sh\n[ \"$(last a \"$1\")\" = \"$WANT\" ]\n",
    )
    .assert_no_output();
    repo.run_as_agent("cd tests && reprogate confirm -- WANT='$x y' sh check.sh '$x y'")
        .assert_success();
    repo.apply_fix().assert_no_output();
    repo.with_root("lib").run_stop_hook().assert_no_output();
    assert_eq!(repo.verify_in_ci("").assert_proven(), ["weak-evidence record:1"]);
}

#[test]
fn confirm_after_fix_runs_on_base_and_restores_worktree() {
    let repo = create_locked_repo();
    repo.replace_in_file(SOURCE, BUG, FIX);
    repo.run_between_turns("git add lib && echo NEW=1 > lib/new.sh");
    repo.write_as_agent(TEST, REPRO).assert_no_output();
    repo.run_confirm("").assert_success().assert_contains("Swapping in base's source");
    assert_eq!(repo.run_shell("git status --short lib"), "M  lib/list.sh\n?? lib/new.sh");
    repo.assert_stop_allowed();
}

#[test]
fn commands_work_on_main_without_init_or_hooks() {
    let repo = TestRepo::with_files(&FIXTURE_FILES[..5]);
    repo.run_shell("git init -q");
    repo.commit_all();
    repo.write_file(TEST, REPRO);
    repo.run_shell(&format!("reprogate confirm -- {REPRO_COMMAND}"));
    repo.run_command("reprogate verify").assert_failure("there is no fix for");
    repo.replace_in_file(SOURCE, BUG, FIX);
    repo.run_command("reprogate verify --json").assert_proven();
    repo.commit_all();
    assert_eq!(repo.get_state(), "ungated");
    assert_eq!(repo.run_shell("git ls-files .repro-confirmed"), "");
}

#[test]
fn tests_that_read_ignored_build_output_require_setup() {
    let check = "grep -q shift build/list.sh\n";
    for (config, is_proven) in [("", false), ("setup = 'mkdir -p build; cp lib/* build'", true)] {
        let files = [(CONFIG, config), (".gitignore", "/build\n"), ("tests/built.sh", check)];
        let repo = TestRepo::init_on_bug_branch(&extend_fixture(&files));
        repo.replace_in_file(SOURCE, BUG, FIX);
        let output = repo.run_command("cp -R lib build && reprogate verify -- sh tests/built.sh");
        if is_proven {
            output.assert_success()
        } else {
            output.assert_failure("--setup")
        };
        repo.run_shell(check);
    }
}

#[test]
fn stop_check_is_deferred_while_subagent_runs() {
    let repo = create_confirmed_repo();
    repo.edit_unrelated_source();
    let payload = json!({ "background_tasks": [{ "type": "subagent", "status": "running" }] });
    repo.run_hook("stop", payload).assert_no_output();
    repo.start_turn();
    repo.run_stop_hook().assert_blocked("test_last");
}

#[test]
fn stop_hook_defers_slow_tests_to_verify() {
    let repo = create_locked_repo();
    repo.replace_in_file(
        ".claude/settings.json",
        "stop\",\n            \"timeout\": 600",
        "stop\", \"timeout\": 4",
    );
    repo.write_file("tests/helper.sh", "sleep ${PAUSE:-0}\n");
    repo.start_turn();
    repo.reproduce_bug();
    repo.apply_fix().assert_no_output();
    let mut slow = repo.clone();
    slow.env.insert("PAUSE", "60".to_owned());
    slow.run_stop_hook().assert_blocked("s before its timeout").assert_contains("reprogate verify");
    repo.assert_stop_requires_verify();
}

#[test]
fn hook_runs_no_tests_if_proof_needs_swap() {
    let repo = create_locked_repo();
    repo.enable_run_counter();
    repo.reproduce_bug();
    repo.apply_fix().assert_no_output();
    repo.write_as_agent("tests/one_test.sh", "test_one() { [ $(last a) = a ]; }\n")
        .assert_no_output();
    repo.run_stop_hook().assert_blocked("swap").assert_contains("reprogate verify");
    repo.complete_task("Fix it").assert_blocked("swap").assert_contains("reprogate verify");
    assert_eq!(repo.get_run_count(), 1, "only the failing run of `confirm`");
}

#[test]
fn pass_does_not_prove_source_modified_during_run() {
    let repo = create_locked_repo();
    repo.write_as_agent(
        "tests/helper.sh",
        "[ ! -e ~/edit ] || [ $# = 1 ] || { rm ~/edit; echo 'count() { :; }' >> lib/list.sh; }\n",
    )
    .assert_no_output();
    repo.reproduce_bug();
    repo.apply_fix().assert_no_output();
    repo.write_file("../edit", "");
    repo.run_stop_hook().assert_blocked("test_count");
    repo.replace_in_file(SOURCE, "count() { :; }\n", "");
    assert_eq!(repo.get_state(), "confirmed");
    repo.assert_stop_allowed();
}

#[test]
fn fix_is_proven_if_tests_always_modify_source() {
    let repo = create_locked_repo();
    repo.write_as_agent("tests/helper.sh", "echo \"# $$\" >> lib/latest.sh\n").assert_no_output();
    repo.write_file(TEST, REPRO);
    repo.run_shell(&format!("reprogate confirm -- {REPRO_COMMAND}"));
    repo.apply_fix().assert_no_output();
    repo.run_command("reprogate verify")
        .assert_success()
        .assert_contains("changed during the test run: lib/latest.sh");
}
