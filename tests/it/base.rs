//! Selection of the base commit as branches change.

use std::thread::sleep;
use std::time::Duration;

use crate::fixture::*;
use crate::test_repo::TestRepo;

#[track_caller]
fn assert_base(repo: &TestRepo, revision: &str) {
    // Sleep until the base can be cached, so that the next ref update must invalidate the cache.
    sleep(Duration::from_millis(50));
    let base =
        repo.run_command("reprogate status --json").assert_success().parse_json()["base"].take();
    assert_eq!(base, repo.run_shell(&format!("git rev-parse {revision}")));
}

#[test]
fn base_is_nearest_trunk_merge_base_after_each_ref_update() {
    let repo = create_locked_repo();
    repo.run_shell("for n in 1 2 3 4 5; do git commit -q --allow-empty -m $n; done");
    assert_base(&repo, "main");
    for (line, base) in [
        ("git branch feature/x @~1 && git update-ref refs/remotes/origin/bug/1 @", "main"),
        ("git branch develop @~4", "@~4"),
        ("git update-ref refs/remotes/origin/release/a/b @~3 && git pack-refs --all", "@~3"),
        ("git update-ref refs/remotes/origin/release/a/b @~2", "@~2"),
        ("git update-ref -d refs/remotes/origin/release/a/b", "develop"),
        ("echo 'base = \"feature/x\"' >> .reprogate/config.toml", "feature/x"),
    ] {
        repo.run_shell(line);
        assert_base(&repo, base);
    }
}

#[test]
fn base_falls_back_to_other_branch_without_trunk() {
    let repo = create_locked_repo();
    repo.commit_all();
    repo.run_shell("git branch -m main stable && git branch fix/2");
    assert_base(&repo, "stable");
}

#[test]
fn fix_is_proven_after_rebase_and_merge_of_main() {
    let repo = create_fixed_repo();
    for git_command in ["rebase", "merge"] {
        repo.commit_all();
        repo.run_shell("git switch -q main && echo '#' >> lib/latest.sh && git commit -qam More");
        repo.run_between_turns(&format!("git switch -q bug/1 && git {git_command} -q main"));
        assert_base(&repo, "main");
        repo.run_command("reprogate verify --json").assert_proven();
        assert_eq!(repo.verify_in_ci("--minimal").assert_proven(), [""; 0]);
    }
}

#[test]
fn marker_unlocks_only_its_branch_until_merge() {
    let repo = create_fixed_repo();
    repo.commit_all();
    repo.run_between_turns("git switch -qc bug/2 main");
    repo.assert_locked();
    repo.run_between_turns("git switch -q bug/1");
    assert_base(&repo, "main");
    repo.write_as_agent("lib/more.sh", "").assert_no_output();
    repo.run_shell("git branch -f main");
    repo.assert_locked();
}

#[test]
fn bug_introduced_on_branch_is_proven_against_introducing_commit() {
    let repo = create_locked_repo();
    repo.replace_in_file(SOURCE, "echo $#", "echo 0");
    repo.run_between_turns("git commit -qam Slip");
    repo.run_as_agent("reprogate confirm -- sh tests/run.sh").assert_success();
    repo.edit_as_agent(SOURCE, "echo 0", "echo \"$#\"").assert_no_output();
    repo.assert_stop_requires_verify();
    assert_eq!(repo.verify_in_ci("").assert_proven(), ["branchs-own-bug record:1"]);
}

#[test]
fn verify_fails_for_uncommitted_bug() {
    let repo = create_locked_repo();
    repo.change_via_script(|repo| repo.replace_in_file(SOURCE, "echo $#", "echo 0"))
        .assert_blocked(SOURCE);
    repo.run_as_agent("reprogate confirm -- sh tests/run.sh").assert_success();
    repo.edit_as_agent(SOURCE, "echo 0", "echo \"$#\"").assert_no_output();
    repo.assert_deferred_verify_fails("passes on base's source");
}

#[test]
fn second_bug_branches_from_trunk_after_first_is_proven_and_committed() {
    let repo = create_fixed_repo();
    repo.run_as_agent("reprogate start 2").assert_failure("is not fixed");
    repo.run_command("reprogate verify --json").assert_proven();
    repo.run_command("reprogate start 2")
        .assert_failure("uncommitted changes")
        .assert_contains(SOURCE);
    repo.commit_all();
    let fork =
        repo.run_command("reprogate start 2 --json").assert_success().parse_json()["forked_from"]
            .take();
    assert_eq!(fork["branch"], "main");
    assert_eq!(fork["commit"], repo.run_shell("git rev-parse main"));
    assert_eq!(repo.run_shell("git rev-parse HEAD"), repo.run_shell("git rev-parse main"));
    assert!(repo.run_shell("git diff --name-only main bug/1").contains(SOURCE));
}

#[test]
fn start_branches_from_feature_branch_or_falls_back_to_trunk() {
    let repo = create_locked_repo();
    let commit_command = "git commit -q --allow-empty -m Work";
    repo.run_between_turns(&format!(
        "git switch -qc feature main && {commit_command} && git switch -qc bug/a"
    ));
    for name in ["b", "c"] {
        repo.run_command(&format!("{commit_command}{name} && reprogate start {name}"))
            .assert_success()
            .assert_contains("from feature at");
        assert_eq!(repo.run_shell("git rev-parse HEAD"), repo.run_shell("git rev-parse feature"));
    }
    repo.run_command("git switch -q feature && reprogate start d")
        .assert_success()
        .assert_contains("from feature at");
    repo.run_command("git branch -D feature && reprogate start e")
        .assert_success()
        .assert_contains("from main at");
}

#[test]
fn start_rejects_locked_source_change_and_conflicting_file() {
    let repo = create_locked_repo();
    repo.change_via_script(|repo| repo.replace_in_file(SOURCE, BUG, FIX)).assert_blocked(SOURCE);
    repo.run_as_agent("reprogate start 2").assert_contains("refused: source changed");
    repo.run_as_agent("git commit -qam Slip && reprogate start 2")
        .assert_contains("source changed");
    assert_eq!(repo.run_shell("git branch --show-current"), "bug/1");

    let repo = create_locked_repo();
    repo.run_between_turns(
        "echo a > NOTES.md && git add -A && git commit -qm A && echo b > NOTES.md",
    );
    repo.run_command("reprogate start 2").assert_failure("NOTES.md");
    assert_eq!(repo.read_file("NOTES.md"), "b\n");
}
