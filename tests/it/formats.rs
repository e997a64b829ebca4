//! Later releases load every stored format without data loss. Never regenerate the samples.

use std::fs;

use serde_json::Value;

use crate::fixture::*;
use crate::read_only::wrap_in_sandbox;
use crate::test_repo::{PROJECT_ROOT, TestRepo};

/// Creates the fixture on `bug/1` with a confirmed repro stored in format `version`.
fn create_repo_from_format_sample(version: &str) -> TestRepo {
    let sample = format!("{PROJECT_ROOT}/tests/formats/{version}");
    let config = fs::read_to_string(format!("{sample}/config.toml")).unwrap();
    let repo = TestRepo::init_on_main(&extend_fixture(&[(CONFIG, &config)]));
    repo.run_shell(&format!("cp -R '{sample}/past' .reprogate/bugs"));
    repo.commit_all();
    repo.run_shell(&format!(
        "git switch -qc bug/1 && cp '{sample}/marker.json' .repro-confirmed
         cp '{sample}'/record/* .reprogate/bugs && cp -R '{sample}'/state/* .git/reprogate"
    ));
    repo.write_file(TEST, &format!("{REPRO}# amended\n"));
    repo
}

fn parse_without_version(text: &str) -> Value {
    let mut value: Value = serde_json::from_str(text).unwrap();
    value.as_object_mut().unwrap().remove("version");
    value
}

#[test]
fn version_1_loads_without_data_loss() {
    let repo = create_repo_from_format_sample("v1");
    let status = repo.run_command("reprogate status --json").assert_success().parse_json();
    assert_eq!(status["state"], "confirmed");
    assert_eq!(
        status["bug"],
        parse_without_version(&repo.run_shell("cat .reprogate/bugs/bug-1-*"))
    );

    let event_log = repo.read_file(".git/reprogate/ledger.jsonl");
    let events: Value = event_log.trim().lines().map(parse_without_version).collect();
    let log = repo
        .run_command("git switch -q main && reprogate log --json && git switch -q -")
        .assert_success()
        .parse_json();
    assert_eq!(log["events"], events);
    repo.run_command("rm .git/reprogate/ledger.jsonl && reprogate log")
        .assert_success()
        .assert_contains("1 not reproduced, 1 external, 1 waived");

    repo.edit_as_agent(TEST, SECOND_ASSERTION, "").assert_blocked("reprogate amend");
    repo.apply_fix().assert_no_output();
    repo.assert_stop_requires_verify();
    assert_eq!(repo.verify_in_ci("").assert_proven(), ["amendment record:1"]);
}

#[test]
fn version_1_bug_is_proven_with_read_only_git_directory() {
    let repo = create_repo_from_format_sample("v1");
    let log = repo.run_shell("reprogate log --json");
    repo.run_command(&wrap_in_sandbox("reprogate verify"))
        .assert_failure("no source differs from base");
    assert_eq!(
        repo.run_command("reprogate status --json").assert_success().parse_json()["state"],
        "confirmed"
    );
    assert_eq!(repo.run_shell("rm -r .git/reprogate && reprogate log --json"), log);
    repo.apply_fix().assert_no_output();
    repo.run_command(&wrap_in_sandbox("reprogate verify")).assert_success();
}

#[test]
fn state_and_backups_in_legacy_worktree_location_are_migrated() {
    let repo = create_repo_from_format_sample("v1");
    let log = repo.run_shell("reprogate log --json");
    repo.run_shell(
        "git=.reprogate/local/files/.git; mkdir -p $git/objects $git/refs; mv .git/reprogate $git
             echo '*' > .reprogate/local/.gitignore; echo 'ref: refs/heads/main' > $git/HEAD
             mkdir -p $git/reprogate/kept/1 && echo saved > $git/reprogate/kept/1/notes.sh",
    );
    repo.run_command("reprogate status")
        .assert_success()
        .assert_contains("confirmed")
        .assert_contains("notes.sh was modified while a proof had it swapped");
    assert_eq!(repo.run_shell("reprogate log --json"), log);
    assert!(!repo.has_path(".reprogate/local"));
    repo.run_shell("git add -A && git clean -qxffd -e .repro-confirmed && git add -A");
    repo.apply_fix().assert_no_output();
    repo.run_command(&wrap_in_sandbox("reprogate verify")).assert_success();
}
