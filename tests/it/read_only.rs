//! The bug lifecycle in a sandbox with a read-only git directory. Hooks run outside the sandbox.

use crate::fixture::*;
use crate::scratch::WORKTREE_SNAPSHOT_COMMAND;
use crate::test_repo::TestRepo;

/// Wraps `command_line` to run with a read-only `.git`. As root, it drops `CAP_DAC_OVERRIDE`.
pub fn wrap_in_sandbox(command_line: &str) -> String {
    format!(
        "find .git -type d -exec chmod a-w {{}} +; [ $(id -u) = 0 ] && as='setpriv --bounding-set -dac_override'
         $as {command_line}; code=$?; chmod -R u+w .git; exit $code"
    )
}

fn create_repo_confirmed_in_sandbox() -> TestRepo {
    let repo = create_locked_repo();
    repo.enable_run_counter();
    repo.write_as_agent(TEST, REPRO).assert_no_output();
    repo.run_command(&wrap_in_sandbox(&format!("reprogate confirm -- {REPRO_COMMAND}")))
        .assert_success();
    repo
}

#[test]
fn sandboxed_bug_is_proven_without_hooks_running_tests() {
    let repo = create_repo_confirmed_in_sandbox();
    repo.apply_fix().assert_no_output();
    repo.run_stop_hook().assert_blocked("sandbox");
    assert_eq!(repo.get_run_count(), 1);
    repo.run_command(&wrap_in_sandbox("reprogate verify")).assert_success();
    repo.run_stop_hook().assert_success();
}

#[test]
fn base_runs_in_scratch_checkout() {
    let repo = create_confirmed_repo();
    repo.apply_fix().assert_no_output();
    let fixed_source = repo.read_file(SOURCE);
    repo.enable_run_counter();
    repo.write_file(TEST, &format!("{REPRO}true\n"));
    repo.run_command(&wrap_in_sandbox("reprogate verify"))
        .assert_success()
        .assert_contains("scratch checkout")
        .assert_not_contains("Swapping");
    assert!(repo.get_run_count() > 1, "a changed test calls for a run on base too");
    assert_eq!(repo.read_file(SOURCE), fixed_source);
}

#[test]
fn state_is_unaffected_by_git_stash_clean_and_add() {
    let repo = create_repo_confirmed_in_sandbox();
    repo.run_shell("git stash -qa && git stash pop -q");
    repo.run_shell("git add -A && git clean -qxffd -e .repro-confirmed && git add -A");
    assert_eq!(repo.run_shell("git ls-files .reprogate | cut -d / -f 2"), "bugs\nconfig.toml");
    repo.apply_fix().assert_no_output();
}

#[test]
fn credential_is_stored_outside_the_worktree() {
    let repo = create_locked_repo();
    repo.write_as_agent(TEST, &format!("[ \"$API_TOKEN\" ] || exit 0\n{REPRO}")).assert_no_output();
    repo.run_command(&wrap_in_sandbox(&format!(
        "reprogate confirm -- API_TOKEN=Hn4Wq8Zr2Lx6Tb9K {REPRO_COMMAND}"
    )))
    .assert_success();
    assert_eq!(repo.run_shell("grep -rl Hn4Wq8Zr2Lx6Tb9K . || true"), "");
    repo.apply_fix().assert_no_output();
    repo.run_command(&wrap_in_sandbox("reprogate verify")).assert_success();
}

#[test]
fn fallback_state_directory_is_protected() {
    let path = ".reprogate/.git/reprogate/bugs/a.json";
    create_repo_confirmed_in_sandbox().write_as_agent(path, "{}").assert_blocked(path);
}

#[test]
fn probe_backs_up_outside_the_worktree() {
    let repo = create_locked_repo();
    repo.run_command(&wrap_in_sandbox("reprogate probe")).assert_success();
    repo.replace_in_file(SOURCE, BUG, "echo debugging");
    repo.run_command(&wrap_in_sandbox("reprogate probe --end")).assert_success();
    assert!(repo.read_file(SOURCE).contains(BUG));
    repo.run_shell("rm -r .reprogate && grep -rq debugging \"$XDG_CACHE_HOME\"");
}

#[test]
fn audit_creates_no_state_in_the_worktree() {
    let repo = create_fixed_repo();
    repo.run_shell("git add -A && git commit -qm 'Fix last'");
    let before = repo.run_shell(WORKTREE_SNAPSHOT_COMMAND);
    repo.run_command(&wrap_in_sandbox("reprogate audit"))
        .assert_success()
        .assert_contains("1 of 1 fixes");
    assert_eq!(repo.run_shell(WORKTREE_SNAPSHOT_COMMAND), before);
}

#[test]
fn verify_is_inconclusive_if_tests_bypass_scratch_checkout() {
    let repo = TestRepo::init_on_main(FIXTURE_FILES);
    repo.replace_in_file("tests/run.sh", "lib/*.sh", "~/link/lib/*.sh");
    repo.replace_in_file("tests/run.sh", "\"./$file\"", "\"$file\"");
    repo.run_between_turns("ln -s \"$PWD\" ~/link; git commit -qam Link; git switch -qc bug/1");
    repo.reproduce_bug();
    repo.apply_fix().assert_no_output();
    repo.replace_in_file(SOURCE, "echo $#", "echo 0");
    repo.run_command(&wrap_in_sandbox("reprogate verify"))
        .assert_inconclusive("does not load lib/list.sh");
}

#[test]
fn start_suggests_here_option() {
    let repo = TestRepo::init_on_main(FIXTURE_FILES);
    repo.run_command(&wrap_in_sandbox("reprogate start mean")).assert_inconclusive("--here");
    repo.run_command(&wrap_in_sandbox("reprogate start mean --here")).assert_success();
    repo.assert_locked();
}
