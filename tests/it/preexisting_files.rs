//! Files that were untracked before the bug started are never moved and never count as the fix.

use crate::fixture::*;
use crate::test_repo::TestRepo;

const PREEXISTING_FILES: [&str; 4] = [".env", "notes.md", "data/local.db", "lib/experiment.sh"];

/// Creates a repository whose test runs create `~/moved` if any of `PREEXISTING_FILES` is missing.
fn create_repo_with_preexisting_files() -> TestRepo {
    let check = PREEXISTING_FILES.map(|path| format!("[ -e {path} ] || touch ~/moved\n")).concat();
    let repo = TestRepo::init_on_bug_branch(&extend_fixture(&[("tests/helper.sh", &check)]));
    for path in PREEXISTING_FILES {
        repo.write_file(path, "# mine\n");
    }
    repo.start_turn();
    repo
}

#[test]
fn preexisting_files_are_not_swapped_and_do_not_invalidate_proof() {
    let repo = create_repo_with_preexisting_files();
    repo.reproduce_bug();
    repo.apply_fix().assert_no_output();
    repo.write_as_agent("tests/later_test.sh", "test_later() {\n  true\n}\n").assert_no_output();
    repo.run_as_agent("reprogate verify").assert_success().assert_contains("Swapping");
    repo.write_file(".env", "# changed\n");
    assert_eq!(repo.get_state(), "proven");
    assert!(!repo.has_path("../moved"));
}

#[test]
fn start_records_preexisting_files() {
    let repo = create_repo_with_preexisting_files();
    repo.run_as_agent("reprogate start again --here").assert_success();
    repo.reproduce_bug();
    repo.apply_fix().assert_no_output();
    repo.run_command(&format!("reprogate verify --json -- {REPRO_COMMAND}")).assert_proven();
    assert!(!repo.has_path("../moved"));
}

#[test]
fn confirm_rejects_test_that_passes_with_preexisting_file() {
    let repo = create_repo_with_preexisting_files();
    repo.write_as_agent(TEST, "test_data() {\n  grep -q mine data/local.db\n}\n")
        .assert_no_output();
    repo.run_confirm("").assert_failure("passed");
}

#[test]
fn verify_excludes_preexisting_file_from_fix() {
    let repo = create_repo_with_preexisting_files();
    repo.write_as_agent(TEST, "test_data() {\n  grep -q right data/local.db\n}\n")
        .assert_no_output();
    repo.run_confirm("").assert_success();
    repo.write_as_agent("data/local.db", "right\n").assert_no_output();
    repo.run_as_agent("reprogate verify").assert_failure("no source differs");
    repo.edit_unrelated_source();
    repo.run_as_agent("reprogate verify").assert_failure("passes on base's source");
}

#[test]
fn untracked_source_referenced_by_earlier_fix_is_part_of_fix() {
    let repo = create_repo_with_preexisting_files();
    repo.write_file("lib/zfinal.sh", &format!("last() {{\n  {FIX}\n}}\n"));
    repo.write_file(OTHER_SOURCE, ". lib/zfinal.sh\n");
    repo.write_file(TEST, REPRO);
    repo.start_turn();
    repo.run_confirm("").assert_success().assert_contains("lib/zfinal.sh");
    assert!(!repo.has_path("../moved"));
}
