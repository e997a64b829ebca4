//! Suite checks in a proof: new failures, flaky tests and missing tests.

use crate::fixture::*;
use crate::test_repo::{Files, TestRepo};

const ADDITIONAL_TEST_PATH: &str = "tests/more_test.sh";
const FAILING_TEST: (&str, &str) = (ADDITIONAL_TEST_PATH, "test_red() {\n  false\n}\n");

fn create_fixed_repo_with_files(files: Files<'_>) -> TestRepo {
    let repo = TestRepo::init_on_bug_branch(&extend_fixture(files));
    repo.reproduce_bug();
    repo.apply_fix().assert_no_output();
    repo
}

fn reports_missing_test(repo: &TestRepo) -> bool {
    repo.run_command("reprogate verify").assert_success();
    let output = repo.verify_in_ci("");
    output.assert_proven();
    output.get_combined_output().contains("suite-test-lost")
}

#[test]
fn line_prefix_does_not_hide_new_failure() {
    let suite = "suite = \"sh tests/run.sh | sed 's,^,packages/list test: ,'; false\"\n";
    let repo = create_fixed_repo_with_files(&[(CONFIG, suite), FAILING_TEST]);
    repo.run_command("reprogate verify").assert_success();
    repo.replace_in_file(SOURCE, "echo $#", "echo 0");
    repo.run_command("reprogate verify").assert_failure("test_count (in packages/list test)");
}

#[test]
fn incomparable_suite_is_not_reported_as_passing() {
    let repo = create_fixed_repo_with_files(&[
        (CONFIG, "suite = \"sh tests/run.sh >/dev/null\"\n"),
        FAILING_TEST,
    ]);
    repo.run_command("reprogate verify").assert_success();
    repo.run_command("reprogate report")
        .assert_contains("could not be compared")
        .assert_not_contains("no new failure");
}

#[test]
fn failure_that_passes_on_retry_is_reported_but_allowed() {
    let flaky_test = "test_once() {\n  [ -e ~/seen ] || { touch ~/seen; false; }\n}\n";
    let repo = create_fixed_repo_with_files(&[(ADDITIONAL_TEST_PATH, flaky_test)]);
    repo.run_command("reprogate verify").assert_success();
    repo.run_command("reprogate report")
        .assert_contains("on a rerun")
        .assert_not_contains("no new failure");
}

#[test]
fn test_skipped_after_fix_is_reported_as_missing() {
    let skipping_test = "test_first() {\n  [ \"$(last a b)\" = a ] || exit 77\n}\n";
    assert!(reports_missing_test(&create_fixed_repo_with_files(&[(
        ADDITIONAL_TEST_PATH,
        skipping_test
    )])));
}

#[test]
fn renamed_test_is_missing_only_if_suite_excludes_it() {
    for (name, is_missing) in [("tests/count_old.sh", true), ("tests/size_test.sh", false)] {
        let repo = create_fixed_repo();
        repo.run_shell(&format!("git mv {EXISTING_TEST} {name}"));
        assert_eq!(reports_missing_test(&repo), is_missing, "{name}");
    }
}

/// Creates a repository with `files`, a fix and its test, whose base commit has no config.
fn create_fixed_repo_without_config(files: &[(&str, &str)]) -> TestRepo {
    let repo = TestRepo::with_files(&extend_fixture(files));
    repo.run_shell(
        "rm -r .reprogate; git init -q; git add -A; git commit -qm Start; git switch -qc bug/1",
    );
    repo.replace_in_file(SOURCE, BUG, FIX);
    repo.write_file(TEST, REPRO);
    repo
}

#[test]
fn detected_suite_runs_when_there_is_no_configuration() {
    let repo = create_fixed_repo_without_config(&[("Makefile", "test:\n\t@sh tests/run.sh\n")]);
    repo.replace_in_file(SOURCE, "echo $#", "echo 0");
    repo.verify_in_ci(&format!("-- {REPRO_COMMAND}")).assert_failure("test_count");
}

#[test]
fn verdict_reports_that_no_suite_ran() {
    let repo = create_fixed_repo_without_config(&[]);
    repo.run_command(&format!("reprogate verify -- {REPRO_COMMAND}"))
        .assert_success()
        .assert_contains("note: no suite ran");
    repo.run_command("reprogate report").assert_contains("no suite ran");
    let repo = create_fixed_repo_without_config(&[("Makefile", "test:\n\t@no-such-runner\n")]);
    repo.run_command(&format!("reprogate verify -- {REPRO_COMMAND}"))
        .assert_success()
        .assert_contains("`make test` did not start");
    repo.run_command("reprogate report")
        .assert_contains("no suite ran")
        .assert_not_contains("no new failure");
    create_fixed_repo()
        .run_command("reprogate verify")
        .assert_success()
        .assert_not_contains("no suite ran");
}

#[test]
fn added_test_that_fails_with_the_fix_is_listed_when_there_is_no_suite() {
    let repo = TestRepo::init_on_bug_branch(&extend_fixture(&[(
        CONFIG,
        "repro = \"sh tests/run.sh {file}\"\n",
    )]));
    repo.reproduce_bug();
    repo.apply_fix().assert_no_output();
    repo.write_file("tests/empty_test.sh", "test_empty() {\n  [ \"$(last a)\" = b ]\n}\n");
    let expected = ["added-test-fails tests/empty_test.sh:1"];
    assert_eq!(repo.run_command("reprogate verify --json").assert_proven(), expected);
    assert_eq!(repo.verify_in_ci("").assert_proven(), expected);
}
