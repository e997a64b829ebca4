//! Test artifacts are hidden from later runs, and a repro can have its own setup command.

use rustix::process::Signal;

use crate::fixture::*;
use crate::process::{PAUSE_COMMAND, send_signal, spawn_paused, wait_until};
use crate::test_repo::TestRepo;

const GITIGNORE_FILE: (&str, &str) = (".gitignore", "cache/\n*.lock\ndist/\nsite/\n");

fn create_repo_with_helper(helper: &str) -> TestRepo {
    TestRepo::init_on_bug_branch(&extend_fixture(&[GITIGNORE_FILE, ("tests/helper.sh", helper)]))
}

#[test]
fn directory_created_by_failing_run_does_not_prove_fix() {
    let repo = create_repo_with_helper("");
    repo.write_file(TEST, "test_start() {\n  [ -d cache ] || { mkdir cache; false; }\n}\n");
    repo.run_confirm("").assert_success();
    repo.edit_unrelated_source();
    repo.run_stop_hook().assert_blocked("test_start");
    repo.run_command("reprogate verify")
        .assert_failure("test_start")
        .assert_contains("Hiding artifacts of an earlier test run: cache/");
    assert!(repo.has_path("cache"));
    repo.verify_in_ci("").assert_failure("test_start");
}

#[test]
fn lock_file_left_by_failing_run_does_not_fail_verify() {
    let repo = create_repo_with_helper("");
    let test = "test_last() {\n  [ ! -e lib/é.lock ]\n  echo held > lib/é.lock\n  [ \"$(last a b)\" = b ]\n  rm lib/é.lock\n}\n";
    repo.write_file(TEST, test);
    repo.run_confirm("").assert_success();
    repo.apply_fix().assert_no_output();
    repo.run_command("reprogate verify --json").assert_proven();
    assert_eq!(repo.read_file("lib/é.lock"), "held\n");
    repo.verify_in_ci("").assert_proven();
}

#[test]
fn persistent_files_are_not_hidden_as_artifacts() {
    let created_paths =
        "dist/a.json node_modules/a/b new.py gen/a.js gen/a.json a.snap notes.md cache/db-wal";
    let helper = format!(
        "mkdir -p dist node_modules/a gen; touch {created_paths} cache/new added; git add added\necho 2 > t; mv t cache/db\n"
    );
    let repo = create_repo_with_helper(&helper);
    repo.write_file("cache/db", "1\n");
    repo.write_file(TEST, REPRO);
    repo.run_command(&format!("reprogate confirm --setup 'touch set.lock' -- {REPRO_COMMAND}"))
        .assert_success();
    repo.run_command(&format!(
        "reprogate hunt claim -- sh -c 'ls {created_paths} cache/db set.lock added && ! ls cache/new'"
    ))
    .assert_failure("refuted");
}

#[test]
fn file_saved_during_run_is_preserved() {
    let repo =
        create_repo_with_helper("[ -e ~/saved ] || { touch ~/saved; echo rent > budget.csv; }\n");
    repo.reproduce_bug();
    assert_eq!(repo.read_file("budget.csv"), "rent\n");
    repo.apply_fix().assert_no_output();
    repo.run_stop_hook().assert_no_output();
    assert_eq!(repo.read_file("budget.csv"), "rent\n");
}

#[test]
fn artifact_is_no_longer_hidden_once_the_user_changes_it() {
    let repo = create_repo_with_helper("");
    repo.run_shell("reprogate hunt claim -- sh -c 'echo 1 > data.csv; cat missing.csv'");
    repo.run_command("reprogate hunt claim -- cat data.csv").assert_success();
    repo.write_file("data.csv", "edited\n");
    repo.run_command("reprogate hunt claim -- cat data.csv").assert_failure("refuted");
}

#[test]
fn superseded_artifact_is_backed_up_and_reported_once() {
    let repo = create_repo_with_helper("");
    let append = |line: u8| {
        repo.run_command(&format!("reprogate hunt claim -- sh -c 'echo {line} >> rows.csv'"))
    };
    append(1).assert_failure("refuted");
    append(2).assert_contains("overwritten by a later test run: rows.csv");
    append(3).assert_not_contains("note:");
    assert_eq!(repo.run_shell("cat .git/reprogate/left/*/rows.csv rows.csv"), "1\n2\n3");
}

#[test]
fn hidden_file_is_restored_after_a_kill() {
    let repo = create_repo_with_helper("");
    repo.run_command("reprogate hunt claim -- sh -c 'echo 1 > data.csv'").assert_failure("refuted");
    let hunt = spawn_paused(&repo, &format!("reprogate hunt claim -- sh -c '{PAUSE_COMMAND}'"));
    assert!(!repo.has_path("data.csv"));
    repo.run_shell("cp -RPp . ../after-power-failure");
    send_signal(hunt, Signal::KILL);
    wait_until(|| repo.has_path("data.csv"));
    assert_eq!(
        repo.with_root("../after-power-failure").run_shell("reprogate status >&2; cat data.csv"),
        "1"
    );
}

/// Creates a fix to `file` whose repro reads only a copy in `output_directory`. Returns the
/// repository and the command that creates the copy.
fn create_fix_with_install_step(file: &str, output_directory: &str) -> (TestRepo, String) {
    let install = format!("mkdir -p {output_directory} && cp {file} {output_directory}/made.sh");
    let repo = TestRepo::init_on_bug_branch(&extend_fixture(&[GITIGNORE_FILE, (file, "v=1\n")]));
    repo.run_shell(&install);
    repo.write_file(
        TEST,
        &format!("test_v() {{\n  . ./{output_directory}/made.sh\n  [ $v = 2 ]\n}}\n"),
    );
    repo.run_confirm("").assert_success();
    repo.edit_as_agent(file, "v=1", "v=2").assert_no_output();
    repo.run_shell(&install);
    (repo, install)
}

#[test]
fn fix_applied_through_ignored_files_suggests_setup_command() {
    for (file, output_directory) in [("requirements.txt", "site"), ("src/v.sh", "dist")] {
        let (repo, install) = create_fix_with_install_step(file, output_directory);
        repo.run_command("reprogate verify --json")
            .assert_success()
            .assert_contains("needs-setup")
            .assert_contains("confirm --setup");
        repo.run_command(&format!("reprogate confirm --setup '{install}'")).assert_success();
        assert_eq!(repo.read_file(&format!("{output_directory}/made.sh")), "v=2\n");
        assert_eq!(repo.run_command("reprogate verify --json").assert_proven(), [""; 0]);
        repo.verify_in_ci("").assert_proven();
    }
}

#[test]
fn repro_that_runs_build_needs_no_setup_command() {
    let repo = create_repo_with_helper("mkdir -p dist; cp lib/list.sh dist/; . ./dist/list.sh\n");
    repo.reproduce_bug();
    repo.apply_fix().assert_no_output();
    repo.run_shell(REPRO_COMMAND);
    repo.run_command("reprogate verify --json").assert_success().assert_not_contains("needs-setup");
}

#[test]
fn credential_in_setup_command_is_rejected() {
    let repo = create_locked_repo();
    repo.write_file(TEST, REPRO);
    let output = repo.run_confirm("--setup 'echo https://me:hunter2hunter2@localhost/x'");
    output.assert_failure("credential").assert_not_contains("hunter2");
}
