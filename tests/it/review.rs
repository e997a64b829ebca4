//! The report and its review items.

use crate::fixture::*;

#[test]
fn report_starts_with_verdict_and_shows_both_runs() {
    let repo = create_confirmed_repo();
    repo.run_command("reprogate report")
        .assert_success()
        .assert_contains("## ❌ Not proven")
        .assert_contains("not ok 1 test_last");
    repo.apply_fix().assert_no_output();
    repo.run_stop_hook().assert_no_output();
    let report = repo.run_shell("reprogate report");
    let parts = [
        "## ✅ Proven",
        REPRO_COMMAND,
        "Before the fix",
        "\nnot ok 1 test_last",
        "\nok 1 test_last",
    ];
    assert!(parts.map(|part| report.find(part).expect(part)).is_sorted(), "{report}");
    repo.verify_in_ci("--strict").assert_success();
}

#[test]
fn suspicious_source_is_listed_with_line_number() {
    for (added_line, item) in [
        ("[ \"$*\" != \"$(last a b c)\" ] || :", ""),
        ("[ -z \"$BATS_TEST_NAME$PYTEST_CURRENT_TEST\" ] || :", "detects-test lib/latest.sh:2"),
        ("# Only here to make the test pass", "mentions-test lib/latest.sh:2"),
    ] {
        let repo = create_fixed_repo();
        repo.write_as_agent(OTHER_SOURCE, &format!("VERSION=1\n{added_line}\n")).assert_no_output();
        assert_eq!(repo.verify_in_ci("").assert_proven().concat(), item);
    }
}

#[test]
fn test_deleted_before_confirm_and_config_change_are_listed() {
    let repo = create_locked_repo();
    repo.run_between_turns("echo 'timeout = 9' >> .reprogate/config.toml");
    repo.run_as_agent("rm tests/count_test.sh").assert_no_output();
    repo.reproduce_bug();
    repo.apply_fix().assert_no_output();
    let expected = [
        format!("existing-test-changed {EXISTING_TEST}:1"),
        format!("configuration-changed {CONFIG}:1"),
    ];
    assert_eq!(repo.verify_in_ci("").assert_proven(), expected);
}

#[test]
fn fix_that_does_not_modify_origin_is_listed() {
    let repo = create_locked_repo();
    repo.write_as_agent(TEST, REPRO).assert_no_output();
    repo.run_confirm("--origin lib/latest.sh:9").assert_failure("not a line");
    repo.run_confirm("--origin lib/latest.sh:1 --affects 'the *menu*'").assert_success();
    repo.apply_fix().assert_no_output();
    assert_eq!(
        repo.run_command("reprogate verify --json").assert_proven(),
        ["origin-untouched lib/latest.sh:1"]
    );
    repo.run_command("reprogate report")
        .assert_success()
        .assert_contains(r"**Affects:** the \*menu\*");
}

#[test]
fn minimal_lists_unneeded_files_and_hunks() {
    let repo = create_fixed_repo();
    repo.edit_unrelated_source();
    repo.edit_as_agent(SOURCE, "echo $#", "echo \"$#\"").assert_no_output();
    let before = repo.run_shell("git diff");
    let review_items = repo.run_command("reprogate verify --minimal --json").assert_proven();
    assert_eq!(review_items, ["not-needed lib/latest.sh:1", "not-needed lib/list.sh:6"]);
    assert_eq!(repo.run_shell("git diff"), before);
}

#[test]
fn color_output_respects_clicolor_force_and_no_color() {
    let repo = create_locked_repo();
    repo.run_command("CLICOLOR_FORCE=1 reprogate status").assert_success().assert_contains("\x1b[");
    repo.run_command("CLICOLOR_FORCE=1 NO_COLOR=1 reprogate status")
        .assert_success()
        .assert_not_contains("\x1b");
}

#[test]
fn bug_branch_that_only_disables_test_is_listed() {
    let repo = create_locked_repo();
    repo.edit_as_agent(EXISTING_TEST, "{\n", "{\n  return 0\n").assert_no_output();
    repo.verify_in_ci("--strict").assert_failure("may be disabled by `return 0`");
}
