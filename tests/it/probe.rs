//! `probe --end` reverts the agent's edits and no others.

use crate::fixture::*;
use crate::test_repo::TestRepo;

fn create_repo_with_active_probe() -> TestRepo {
    let repo = create_locked_repo();
    repo.run_as_agent("reprogate probe").assert_success();
    repo
}

#[test]
fn probe_end_preserves_user_lines_adjacent_to_agent_lines() {
    let repo = create_repo_with_active_probe();
    let before = repo.read_file(SOURCE);
    repo.edit_as_agent(SOURCE, "last() {\n", "last() {\n  echo DEBUG\n").assert_no_output();
    repo.replace_in_file(SOURCE, "DEBUG\n", "DEBUG\n  : mine\n");
    repo.write_file(OTHER_SOURCE, "VERSION=2\n");
    repo.run_as_agent("echo 'set -x' | cat >> lib/list.sh").assert_success();
    repo.run_as_agent("reprogate probe --end")
        .assert_success()
        .assert_contains("not reverted")
        .assert_contains(OTHER_SOURCE);
    assert_eq!(repo.read_file(SOURCE), before.replacen("{\n", "{\n  : mine\n", 1));
    assert_eq!(repo.read_file(OTHER_SOURCE), "VERSION=2\n");
}

#[test]
fn probe_end_preserves_merged_commits() {
    for branch in ["main", "teammate"] {
        let repo = create_locked_repo();
        repo.run_between_turns(&format!(
            "git switch -qC {branch} && echo '# theirs' >> lib/list.sh && echo > lib/new.sh
             git add -A && git commit -qm Theirs && git switch -q bug/1"
        ));
        repo.run_as_agent("reprogate probe").assert_success();
        repo.edit_as_agent(SOURCE, BUG, "echo DEBUG").assert_no_output();
        repo.run_as_agent(&format!("git merge -q --autostash {branch}")).assert_success();
        repo.run_as_agent("reprogate probe --end").assert_success();
        assert_eq!(repo.run_shell("git status --short"), "", "{branch}");
    }
}

#[test]
fn probe_end_restores_symlinks_and_modes() {
    let repo = create_locked_repo();
    repo.run_between_turns(
        "ln -s list.sh lib/link; echo true > lib/tool; chmod 700 lib/tool lib/list.sh",
    );
    let take_snapshot =
        || repo.run_shell("ls -l lib | cut -c1-10; readlink lib/link; cat lib/tool lib/list.sh");
    let before = take_snapshot();
    repo.run_as_agent("reprogate probe").assert_success();
    repo.edit_as_agent(SOURCE, BUG, "echo DEBUG").assert_no_output();
    repo.run_as_agent("rm lib/link lib/tool; echo copy > lib/link").assert_success();
    repo.run_as_agent("reprogate probe --end").assert_success();
    assert_eq!(take_snapshot(), before);
}

#[test]
fn probe_end_reverts_all_changes_without_hooks() {
    let repo = create_locked_repo();
    repo.run_shell("reprogate probe && echo 'set -x' >> lib/list.sh && reprogate probe --end");
    assert_eq!(repo.run_shell("git status --short"), "");
}
