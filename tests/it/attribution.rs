//! Change attribution: agent writes are detected on disk, and user changes are ignored.

use crate::fixture::*;

#[test]
fn script_write_is_reported_once_and_blocks_stop() {
    let repo = create_locked_repo();
    repo.change_via_script(|repo| repo.replace_in_file(SOURCE, BUG, FIX))
        .assert_blocked("git stash push -um reprogate-locked -- lib/list.sh");
    repo.run_as_agent("sh tests/run.sh").assert_success();
    repo.run_as_agent("git commit -qam Fix").assert_success();
    let revert_command = format!(
        "git restore --source={} -- {SOURCE}",
        repo.run_shell("git rev-parse --short=8 @~")
    );
    repo.run_stop_hook().assert_blocked(&revert_command);
    repo.run_as_agent(&revert_command).assert_no_output();
    repo.run_stop_hook().assert_no_output();
}

#[test]
fn confirm_after_locked_source_change_allows_stop() {
    let repo = create_locked_repo();
    repo.change_via_script(|repo| repo.replace_in_file(SOURCE, BUG, FIX)).assert_blocked(SOURCE);
    repo.reproduce_bug();
    repo.assert_stop_allowed();
}

#[test]
fn user_changes_are_not_attributed_to_agent() {
    let repo = create_locked_repo();
    for line in ["echo '#' >> lib/latest.sh", "git commit -qam Mine", "rm lib/latest.sh"] {
        repo.run_between_turns(line);
        repo.run_as_agent("sh tests/run.sh").assert_success();
        repo.run_stop_hook().assert_no_output();
    }
    repo.run_as_agent("git stash -q && git stash pop -q").assert_success();
    repo.run_as_agent("reprogate close no-repro --note 'it works'").assert_success();
}

#[test]
fn revert_hint_preserves_user_changes() {
    let repo = create_locked_repo();
    repo.run_between_turns("echo '# mine' >> lib/list.sh");
    let output = repo.change_via_script(|repo| repo.replace_in_file(SOURCE, BUG, FIX));
    output.assert_blocked("revert only the source edits that you made").assert_not_contains("git ");
    repo.edit_as_agent(SOURCE, FIX, BUG).assert_no_output();
    repo.run_stop_hook().assert_no_output();
}

#[test]
fn merge_or_rebase_of_main_is_not_attributed_to_agent() {
    for git_command in ["merge --no-edit", "rebase"] {
        let repo = create_locked_repo();
        repo.commit_all();
        repo.run_shell("git switch -q main && echo '#' >> lib/latest.sh && git commit -qam More");
        repo.run_between_turns("git switch -q bug/1");
        repo.run_as_agent(&format!("git {git_command} -q main")).assert_success();
        repo.run_stop_hook().assert_no_output();
    }
}

#[test]
fn test_artifacts_are_not_attributed_to_agent() {
    let repo = create_locked_repo();
    repo.write_as_agent("tests/helper.sh", "echo $$ > timings.xml\n").assert_no_output();
    repo.write_as_agent(TEST, "test_last() { true; }\n").assert_no_output();
    repo.run_confirm("").assert_failure("passed");
    repo.reproduce_bug();
    repo.run_stop_hook().assert_blocked("there is no fix for");
    repo.apply_fix().assert_no_output();
    repo.run_stop_hook().assert_no_output();
    assert_eq!(repo.get_state(), "proven");
}

#[test]
fn revert_hint_stashes_change_until_repro_is_confirmed() {
    let repo = create_locked_repo();
    let output = repo.change_via_script(|repo| {
        repo.replace_in_file(SOURCE, BUG, FIX);
        repo.write_file("lib/new é.sh", "X=1\n");
    });
    repo.run_as_agent(output.assert_blocked("revert the change").stderr.split('`').nth(1).unwrap())
        .assert_success();
    repo.run_stop_hook().assert_no_output();
    repo.start_turn();
    repo.run_as_agent("git stash pop").assert_blocked(SOURCE);
    repo.reproduce_bug();
    repo.assert_stop_allowed();
}

#[test]
fn popped_user_stash_is_not_attributed_to_agent() {
    let repo = create_locked_repo();
    repo.run_between_turns("echo '#' >> lib/list.sh && echo '#' > lib/new.sh && git stash -qu");
    repo.run_as_agent("git stash pop -q").assert_success();
    repo.run_stop_hook().assert_no_output();
}

#[test]
fn pulled_commits_are_not_attributed_to_agent() {
    for pull_options in ["--no-rebase --no-edit", "--no-rebase --no-commit", "--rebase"] {
        let upstream = create_locked_repo();
        let clone = upstream.commit_and_clone("");
        clone.run_between_turns("echo '# ours' >> README.md && git commit -qam Ours");
        upstream.run_shell("echo '# theirs' >> lib/latest.sh && git commit -qam Theirs");
        clone.run_as_agent(&format!("git pull -q {pull_options}")).assert_success();
        clone.run_stop_hook().assert_no_output();
    }
}

#[test]
fn merge_of_user_changes_to_one_file_is_not_attributed_to_agent() {
    let repo = create_locked_repo();
    repo.run_shell(
        "git switch -qc fix/other && echo '# theirs' >> lib/list.sh && git commit -qam Theirs",
    );
    repo.run_shell("git switch -q bug/1");
    repo.replace_in_file(SOURCE, "last() {", "# ours\nlast() {");
    repo.run_between_turns("git commit -qam Ours");
    repo.run_as_agent("git merge -q --no-edit fix/other").assert_success();
    repo.run_stop_hook().assert_no_output();
}

#[test]
fn pushed_agent_commit_is_attributed_to_agent() {
    let repo = create_locked_repo().commit_and_clone("");
    repo.run_between_turns("git -C ~/my* switch -q main");
    repo.replace_in_file(SOURCE, BUG, FIX);
    repo.run_shell("git commit -qam Fix && git push -q && git pull -q");
    repo.run_stop_hook().assert_blocked(SOURCE);
}

#[test]
fn rebase_conflict_in_user_commits_is_not_attributed_to_agent() {
    let repo = create_locked_repo();
    repo.run_shell("echo '# 1' | tee -a lib/list.sh README.md && git commit -qam One");
    repo.run_shell("echo '# 2' >> lib/list.sh && git commit -qam Two");
    repo.run_shell("git switch -q main && echo other >> README.md && git commit -qam More");
    repo.run_between_turns("git switch -q bug/1");
    repo.run_as_agent("git rebase main").assert_failure("CONFLICT");
    repo.run_as_agent("git add -A && git -c core.editor=true rebase --continue").assert_success();
    repo.run_stop_hook().assert_no_output();
}

#[test]
fn settings_merged_from_base_are_not_violation() {
    let repo = create_locked_repo();
    repo.run_shell("git switch -q main");
    repo.replace_in_file(".claude/settings.json", "600", "900");
    repo.run_between_turns("git commit -qam Longer && git switch -q bug/1");
    repo.run_as_agent("git merge -q main").assert_success();
    repo.run_stop_hook().assert_no_output();
}

#[test]
fn probe_across_turns_preserves_user_edits() {
    let repo = create_locked_repo();
    repo.run_as_agent("reprogate probe").assert_success();
    repo.edit_as_agent(SOURCE, BUG, "echo debug").assert_no_output();
    repo.run_between_turns("echo '# mine' >> lib/latest.sh");
    repo.run_as_agent("reprogate probe --end").assert_success();
    assert_eq!(repo.run_shell("git status --short"), " M lib/latest.sh");
}

#[test]
fn restarting_bug_does_not_clear_locked_source_change() {
    let repo = create_locked_repo();
    repo.change_via_script(|repo| repo.replace_in_file(SOURCE, BUG, FIX)).assert_blocked(SOURCE);
    repo.run_as_agent("git commit -qam Fix && reprogate start again --here").assert_success();
    repo.run_stop_hook().assert_blocked(SOURCE);
}

#[test]
fn pre_edit_allows_partial_revert_of_locked_source() {
    let repo = create_locked_repo();
    repo.replace_in_file(SOURCE, BUG, FIX);
    repo.change_via_script(|repo| repo.replace_in_file(SOURCE, "echo $#", "echo 0"))
        .assert_blocked(SOURCE);
    repo.edit_as_agent(SOURCE, "echo 0", "echo 1").assert_blocked("is locked");
    repo.edit_as_agent(SOURCE, "echo 0", "echo $#").assert_no_output();
    repo.edit_as_agent(SOURCE, FIX, BUG).assert_no_output();
    repo.run_stop_hook().assert_no_output();
}
