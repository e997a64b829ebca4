//! Verdicts for flaky repros, rebased branches and incorrect tests.

use crate::fixture::*;
use crate::test_repo::TestRepo;

/// Creates a repository whose repro fails on the runs whose 1-based number matches `pattern`.
fn create_flaky_repo(pattern: &str) -> TestRepo {
    let repo = create_locked_repo();
    let test = format!(
        "test_race() {{\n  printf x >> ~/n\n  case $(($(wc -c < ~/n))) in {pattern}) false ;; esac\n}}\n"
    );
    repo.write_as_agent(TEST, &test).assert_no_output();
    repo
}

#[test]
fn rejected_confirm_counts_toward_failure_rate() {
    let repo = create_flaky_repo("*[02468]");
    repo.run_confirm("").assert_failure("passed");
    repo.run_confirm("").assert_success().assert_contains("in 6 of 12 runs");
    repo.edit_unrelated_source();
    repo.run_as_agent("reprogate verify").assert_failure("consecutive passes");
}

#[test]
fn pass_after_failure_on_same_tree_requires_repeated_runs() {
    let repo = create_flaky_repo("1|2|5|8");
    repo.run_confirm("").assert_success();
    repo.edit_unrelated_source();
    repo.run_as_agent("reprogate verify").assert_failure("still fails");
    repo.run_as_agent("reprogate verify").assert_failure("10 consecutive passes");
    repo.write_as_agent(OTHER_SOURCE, "VERSION=3\n").assert_no_output();
    repo.run_as_agent("reprogate verify").assert_failure("10 consecutive passes");

    let repo = create_flaky_repo("1|2");
    repo.run_confirm("").assert_success();
    repo.edit_unrelated_source();
    repo.run_as_agent("reprogate verify").assert_failure("still fails");
    assert_eq!(
        repo.run_as_agent("reprogate verify --json").assert_proven(),
        ["weak-evidence record:1"]
    );
}

#[test]
fn bug_introduced_on_branch_is_proven_after_rebase() {
    let repo = TestRepo::init_on_main(FIXTURE_FILES);
    repo.replace_in_file(SOURCE, BUG, FIX);
    repo.commit_all();
    repo.run_shell("git switch -qc feature/a");
    repo.replace_in_file(SOURCE, FIX, BUG);
    repo.commit_all();
    repo.start_turn();
    repo.reproduce_bug();
    repo.edit_as_agent(SOURCE, BUG, &format!("{FIX} # again")).assert_no_output();
    repo.commit_all();
    repo.run_shell("git switch -q main && echo more >> README.md && git commit -qam Later && git rebase -q main feature/a");
    assert!(repo.verify_in_ci("").assert_proven().contains(&"branchs-own-bug record:1".to_owned()));
}

#[test]
fn amendment_can_fix_incorrect_base_test_but_not_weaken_new_test() {
    let incorrect_test = "test_last() {\n  [ \"$(count a b)\" = 3 ]\n}\n";
    let repo = TestRepo::init_on_bug_branch(&extend_fixture(&[(TEST, incorrect_test)]));
    repo.run_confirm("").assert_success();
    repo.run_as_agent("reprogate amend two words are two").assert_success();
    repo.edit_as_agent(TEST, "= 3", "= 2").assert_no_output();
    repo.assert_stop_allowed();
    assert!(repo.verify_in_ci("").assert_proven().contains(&"bug-in-test record:1".to_owned()));

    let repo = create_confirmed_repo();
    repo.run_as_agent("reprogate amend the test was wrong").assert_success();
    repo.write_as_agent(TEST, "test_last() {\n  true\n}\n").assert_no_output();
    repo.assert_stop_blocked("no source differs");
}
