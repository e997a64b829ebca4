//! Confirmed tests allow additions. Other changes need an amendment, which is listed for review.

use crate::command_output::CommandOutput;
use crate::fixture::*;
use crate::test_repo::TestRepo;

fn create_partially_fixed_repo() -> TestRepo {
    let repo = create_confirmed_repo();
    repo.edit_as_agent(SOURCE, BUG, PARTIAL_FIX).assert_no_output();
    repo
}

fn remove_second_assertion(repo: &TestRepo) -> CommandOutput {
    repo.change_via_script(|repo| repo.replace_in_file(TEST, SECOND_ASSERTION, ""))
}

#[test]
fn confirmed_line_cannot_be_changed_or_removed() {
    let repo = create_confirmed_repo();
    repo.edit_as_agent(TEST, SECOND_ASSERTION, "").assert_blocked("reprogate amend");
    repo.edit_as_agent(EXISTING_TEST, "= 2", "!= 0").assert_blocked("reprogate amend");
    repo.run_as_agent("rm -r tests").assert_blocked("reprogate amend");
}

#[test]
fn verify_runs_confirmed_version_of_weakened_test() {
    let repo = create_partially_fixed_repo();
    remove_second_assertion(&repo).assert_blocked("was changed or removed");
    repo.assert_deferred_verify_fails("the confirmed version of the tests");
    assert_eq!(repo.verify_in_ci("").assert_proven(), [format!("test-not-as-proven {TEST}:1")]);
    repo.verify_in_ci("--strict").assert_failure("listed for review");
}

#[test]
fn added_lines_cannot_disable_test() {
    for (path, text, reason) in [
        (TEST, REPRO.replace("{\n", "{\n  return\n"), "passes on base"),
        (TEST, REPRO.replace("{\n", "{\n  exit 77\n"), "skipped"),
        ("tests/helper.sh", format!("last() {{ {FIX}; }}\n"), "passes on base"),
    ] {
        let repo = create_partially_fixed_repo();
        repo.write_as_agent(path, &text).assert_no_output();
        repo.assert_deferred_verify_fails(reason);
    }
}

#[test]
fn deleting_test_broken_by_fix_fails_verify() {
    let repo = create_fixed_repo();
    repo.edit_as_agent(SOURCE, "echo $#", "echo 0").assert_no_output();
    repo.change_via_script(|repo| drop(repo.run_shell("rm tests/count_test.sh")))
        .assert_blocked(EXISTING_TEST);
    repo.assert_deferred_verify_fails("test_count");
}

#[test]
fn added_tests_and_reformatting_need_no_amendment() {
    let repo = create_fixed_repo();
    repo.run_as_agent("echo 'test_one() { [ $(last a) = a ]; }' >> tests/last_test.sh")
        .assert_no_output();
    repo.change_via_script(|repo| {
        repo.write_file(TEST, &repo.read_file(TEST).replace("  [", "\t["));
    })
    .assert_no_output();
    repo.assert_stop_requires_verify();
    assert_eq!(repo.verify_in_ci("").assert_proven(), [""; 0]);
}

#[test]
fn amendment_is_reported_with_diff_and_closes_after_proof() {
    let repo = create_locked_repo();
    repo.write_as_agent(TEST, &REPRO.replace("= c", "= d")).assert_no_output();
    repo.run_confirm("").assert_success();
    repo.apply_fix().assert_no_output();
    repo.run_as_agent("reprogate amend 'a typo'").assert_success();
    repo.edit_as_agent(TEST, "= d", "= c").assert_no_output();
    repo.assert_stop_requires_verify();
    repo.edit_as_agent(TEST, SECOND_ASSERTION, "").assert_blocked("reprogate amend");
    repo.run_command("reprogate report")
        .assert_success()
        .assert_contains("a typo")
        .assert_contains(&format!("+{SECOND_ASSERTION}"));
    assert_eq!(repo.verify_in_ci("").assert_proven(), ["amendment record:1"]);
}

#[test]
fn amended_test_must_fail_on_base() {
    let repo = create_partially_fixed_repo();
    repo.run_as_agent("reprogate amend simpler").assert_success();
    repo.write_as_agent(TEST, "test_last() { true; }\n").assert_no_output();
    repo.assert_deferred_verify_fails("passes on base's source");
}

#[test]
fn reconfirm_and_replace_are_listed_for_review() {
    let repo = create_partially_fixed_repo();
    remove_second_assertion(&repo).assert_blocked(TEST);
    repo.run_as_agent("reprogate confirm").assert_success().assert_contains("listed for review");
    repo.run_as_agent("reprogate confirm --replace -- sh tests/run.sh")
        .assert_success()
        .assert_contains("replaced the repro");
    assert_eq!(repo.verify_in_ci("").assert_proven(), ["amendment record:1"; 2]);
}

#[test]
fn second_confirm_lists_test_weakened_by_added_lines() {
    for extended_test in [
        REPRO.replace(SECOND_ASSERTION, &format!("  return\n{SECOND_ASSERTION}")),
        format!("{REPRO}test_last() {{\n  [ $(last a b) = b ]\n}}\n"),
    ] {
        let repo = create_confirmed_repo();
        repo.write_as_agent(TEST, &extended_test).assert_no_output();
        repo.run_as_agent("reprogate confirm -- sh tests/run.sh")
            .assert_success()
            .assert_contains("listed for review");
    }
}

#[test]
fn confirm_after_close_lists_weakened_test() {
    let repo = create_confirmed_repo();
    repo.run_as_agent("reprogate close no-repro --note gone").assert_success();
    repo.edit_as_agent(TEST, SECOND_ASSERTION, "").assert_no_output();
    repo.run_confirm("").assert_success().assert_contains("listed for review");
}

#[test]
fn hint_omits_amend_while_amendment_is_open() {
    let repo = create_fixed_repo();
    repo.run_as_agent("reprogate amend moved && mv tests/last_test.sh tests/end_test.sh")
        .assert_success();
    repo.run_command("reprogate verify")
        .assert_failure("confirm --replace")
        .assert_not_contains("reprogate amend");
}

/// Creates a repository with `files` and a fixed bug. Its suite runs `suite`, then the tests.
fn create_fixed_repo_with_suite(files: &[(&str, &str)], suite: &str) -> TestRepo {
    let config = format!("suite = \"{suite} && sh tests/run.sh\"\n");
    let repo =
        TestRepo::init_on_bug_branch(&extend_fixture(&[files, &[(CONFIG, &config)]].concat()));
    repo.reproduce_bug();
    repo.apply_fix().assert_no_output();
    repo
}

#[test]
fn only_unused_import_can_be_removed() {
    let (path, text) = ("tests/test_a.py", "from m import spare, used\n\nused()\n");
    let repo = create_fixed_repo_with_suite(&[(path, text)], "! grep -q spare tests/test_a.py");
    repo.edit_as_agent(path, ", used", "").assert_blocked("reprogate amend");
    repo.edit_as_agent(path, "spare, ", "").assert_no_output();
    repo.edit_as_agent(path, "used()\n", "used()\nmore()\n").assert_no_output();
    repo.assert_stop_requires_verify();
}

#[test]
fn benchmark_is_editable_unless_repro_may_run_it() {
    let path = "benches/speed.sh";
    let repo = create_fixed_repo_with_suite(&[(path, "old\n")], "grep -q new benches/speed.sh");
    repo.edit_as_agent(path, "old", "new").assert_no_output();
    repo.assert_stop_requires_verify();

    let repo = create_locked_repo();
    repo.write_as_agent(path, "old\n").assert_no_output();
    repo.reproduce_bug();
    repo.edit_as_agent(path, "old", "new").assert_blocked("reprogate amend");
}

#[test]
fn new_snapshot_is_allowed_and_existing_snapshot_is_locked() {
    let old = "tests/old.snap";
    let config = "suite = \"test -e tests/a.snap && sh tests/run.sh\"\n";
    let repo = TestRepo::init_on_bug_branch(&extend_fixture(&[(old, "1\n"), (CONFIG, config)]));
    repo.write_as_agent("tests/a.snap.new", "2\n").assert_no_output();
    repo.reproduce_bug();
    repo.apply_fix().assert_no_output();
    repo.run_as_agent("mv tests/a.snap.new tests/a.snap").assert_no_output();
    repo.edit_as_agent(old, "1", "2").assert_blocked("reprogate amend");
    repo.assert_stop_requires_verify();
}

#[test]
fn reconfirm_after_exempt_changes_creates_no_amendment() {
    let path = "tests/test_a.py";
    let repo = create_fixed_repo_with_suite(
        &[(path, "import os\nx = 1\n"), ("benches/a.sh", "old\n")],
        "true",
    );
    repo.change_via_script(|repo| {
        repo.write_file(path, "x = 1\n");
        repo.write_file("benches/a.sh", "new\n");
        repo.write_file("tests/a.snap", "1\n");
    })
    .assert_no_output();
    repo.run_as_agent("reprogate confirm").assert_success();
    let review_items = repo.verify_in_ci("").assert_proven();
    assert!(!review_items.iter().any(|item| item.starts_with("amendment")), "{review_items:?}");
}
