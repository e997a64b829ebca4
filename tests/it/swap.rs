//! A swap loses no data, regardless of which process is killed and when.

use std::os::unix::process::CommandExt;
use std::process::Child;
use std::thread::sleep;
use std::time::Instant;

use rustix::process::Signal;

use crate::fixture::*;
use crate::process::{
    PAUSE_COMMAND, resume_command, send_signal, spawn_command, spawn_paused, wait_until,
};
use crate::test_repo::TestRepo;

const VERIFY: &str = "reprogate verify -- sh tests/check.sh";
const PAUSE_ON_BASE_SCRIPT: &str = "grep -q shift lib/list.sh && exit
touch ~/paused; until [ -e ~/go ] || [ ! -e ~/paused ]; do sleep 0.05; done; exit 1\n";
/// Prints the paths, modes, symlinks and checksums under `lib`, and the checksum of the index.
const WORKTREE_SNAPSHOT_COMMAND: &str =
    "find lib -type f -exec cksum {} + | sort; find lib -type l | sort
find lib -type f -perm -100 | sort; find lib -type d | sort; readlink lib/link; cksum .git/index";

/// Creates a fix with an edit, addition, deletion, rename, and mode, symlink and file type changes.
fn create_fix_with_all_change_kinds(script: &str) -> TestRepo {
    let files =
        ["lib/gone", "lib/né à", "lib/tool", "lib/link", "lib/part"].map(|path| (path, path));
    let repo = TestRepo::init_on_bug_branch(&extend_fixture(&files));
    repo.replace_in_file(SOURCE, BUG, FIX);
    repo.write_file("tests/check.sh", script);
    repo.run_shell(
        "cd lib && git mv 'né à' moved && rm gone part && chmod +x tool && ln -sf tool link
             mkdir part && printf '\\377\\r\\n' > part/new",
    );
    repo
}

fn spawn_paused_verify(repo: &TestRepo) -> Child {
    spawn_paused(repo, VERIFY)
}

#[test]
fn files_are_restored_automatically_after_any_signal() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL] {
        let repo = create_fix_with_all_change_kinds(PAUSE_ON_BASE_SCRIPT);
        let before = repo.run_shell(WORKTREE_SNAPSHOT_COMMAND);
        let verify = spawn_paused_verify(&repo);
        assert_eq!(repo.read_file("lib/part"), "lib/part");
        send_signal(verify, signal);
        wait_until(|| !repo.has_path(".git/reprogate/swap"));
        assert_eq!(repo.run_shell(WORKTREE_SNAPSHOT_COMMAND), before);
        repo.commit_all();
    }
}

#[test]
fn next_command_or_hook_restores_files_after_power_failure() {
    // After the files are restored, `stop` detects a fix without a repro.
    for (next_command, code, expected) in
        [("reprogate doctor", 0, "interrupted"), ("echo {} | reprogate stop", 2, "lib/list.sh")]
    {
        let repo = create_fix_with_all_change_kinds(PAUSE_ON_BASE_SCRIPT);
        let (before, verify) =
            (repo.run_shell(WORKTREE_SNAPSHOT_COMMAND), spawn_paused_verify(&repo));
        // Simulate a power failure: copy the repository during the swap, without its watchdog.
        repo.run_shell("cp -RPp . ../after");
        send_signal(verify, Signal::INT);
        let after = repo.with_root("../after");
        assert_ne!(after.run_shell(WORKTREE_SNAPSHOT_COMMAND), before);
        assert_eq!(
            after.run_command(next_command).assert_contains(expected).exit_code,
            code,
            "{next_command}"
        );
        assert_eq!(after.run_shell(WORKTREE_SNAPSHOT_COMMAND), before);
    }
}

#[test]
fn swap_blocks_concurrent_commits_commands_and_edits() {
    let repo = create_fix_with_all_change_kinds(PAUSE_ON_BASE_SCRIPT);
    let mut verify = spawn_paused_verify(&repo);
    assert!(repo.run_command("git commit -qam Meanwhile").stderr.contains("index.lock"));
    repo.run_command(VERIFY).assert_inconclusive("another reprogate command");
    repo.write_as_agent(TEST, REPRO).assert_blocked("swapped");
    repo.run_stop_hook().assert_no_output();
    repo.run_shell("touch ~/go");
    assert!(verify.wait().unwrap().success());
}

#[test]
fn user_edit_during_swap_is_backed_up_and_reported() {
    let repo = create_fix_with_all_change_kinds(PAUSE_ON_BASE_SCRIPT);
    let verify = spawn_paused_verify(&repo);
    repo.run_shell("echo '# mine' >> lib/list.sh");
    send_signal(verify, Signal::KILL);
    wait_until(|| !repo.has_path(".git/reprogate/swap"));
    assert!(repo.read_file(SOURCE).contains(FIX) && !repo.read_file(SOURCE).contains("# mine"));
    repo.run_shell("git stash -qu && git switch -q main");
    for _ in 0..2 {
        repo.run_command("reprogate status")
            .assert_success()
            .assert_contains("lib/list.sh was modified while a proof had it");
        repo.run_stop_hook()
            .assert_success()
            .assert_contains("lib/list.sh was modified while a proof had it");
    }
    repo.run_shell(
        "grep -q '# mine' .git/reprogate/kept/*/lib/list.sh && rm .git/reprogate/kept/*/lib/*",
    );
    repo.run_stop_hook().assert_no_output();
}

#[test]
fn tests_can_run_git_in_swapped_and_separate_repositories() {
    let repo = create_fix_with_all_change_kinds(
        "set -e; git add tests; git -C lib checkout -- latest.sh
        rm -rf ~/own; git init -q ~/own; (cd ~/own; touch a; git add a; test -f .git/index)
        grep -q shift lib/list.sh || { echo the bug; exit 1; }\n",
    );
    let before = repo.run_shell(WORKTREE_SNAPSHOT_COMMAND);
    repo.run_command(VERIFY).assert_success();
    repo.run_command("cat .git/reprogate/logs/*")
        .assert_contains("the bug")
        .assert_not_contains("index.lock");
    assert_eq!(repo.run_shell(WORKTREE_SNAPSHOT_COMMAND), before);
}

#[test]
#[ignore = "needs root"]
fn as_root_swap_refuses_file_of_another_user_before_moving_any() {
    let repo = create_fix_with_all_change_kinds("grep -q shift lib/list.sh\n");
    repo.run_shell("cp $(command -v reprogate) ~; chown -hR 65534 ~; chown 0 lib/tool");
    let before = repo.run_shell(WORKTREE_SNAPSHOT_COMMAND);
    let mut verify = repo.build_command("~/reprogate verify -- sh tests/check.sh");
    let output = crate::command_output::CommandOutput::from_output(
        "verify",
        &verify.uid(65534).output().unwrap(),
    );
    output.assert_inconclusive("lib/tool").assert_contains("chown");
    assert_eq!(repo.run_shell(WORKTREE_SNAPSHOT_COMMAND), before);
    assert!(!repo.has_path(".git/index.lock"));
}

#[test]
fn write_failure_during_swap_loses_no_data() {
    let repo = create_fix_with_all_change_kinds("grep -q shift lib/list.sh\n");
    let before = repo.run_shell(WORKTREE_SNAPSHOT_COMMAND);
    for block_count in 0..3 {
        let output = repo.run_command(&format!("trap '' XFSZ; ulimit -f {block_count}; {VERIFY}"));
        output.assert_inconclusive("File too large");
        assert_eq!(repo.run_shell(WORKTREE_SNAPSHOT_COMMAND), before);
    }
    repo.run_command(VERIFY).assert_success();
}

/// Set `KILLS=1000` for a stress test.
#[test]
fn kill_at_random_time_loses_no_data() {
    let kill_count = std::env::var("KILLS").map_or(40, |kill_count| kill_count.parse().unwrap());
    let repo = create_fix_with_all_change_kinds("grep -q shift lib/list.sh\n");
    let (before, started_at) = (repo.run_shell(WORKTREE_SNAPSHOT_COMMAND), Instant::now());
    repo.run_shell(VERIFY);
    let (duration, mut rng) = (started_at.elapsed(), fastrand::Rng::with_seed(1));
    for _ in 0..kill_count {
        let verify = spawn_command(&repo, VERIFY);
        sleep(duration.mul_f64(rng.f64()));
        send_signal(verify, Signal::KILL);
        wait_until(|| {
            repo.run_command("reprogate status").exit_code == 0
                && !repo.has_path(".git/reprogate/swap")
        });
        assert_eq!(repo.run_shell(WORKTREE_SNAPSHOT_COMMAND), before);
        assert!(!repo.has_path(".git/index.lock") && !repo.has_path(".git/reprogate/kept"));
    }
}

#[test]
fn fix_is_restored_after_branch_rename() {
    for rename in ["git branch -m bug/2", "git switch -qc bug/2", "git switch -q --detach"] {
        for signal in [Signal::INT, Signal::KILL] {
            let repo = create_fix_with_all_change_kinds(PAUSE_ON_BASE_SCRIPT);
            let (before, verify) =
                (repo.run_shell(WORKTREE_SNAPSHOT_COMMAND), spawn_paused_verify(&repo));
            // With the index locked, git may refuse to detach.
            let _ = repo.run_command(rename);
            send_signal(verify, signal);
            wait_until(|| !repo.has_path(".git/reprogate/swap"));
            assert_eq!(repo.run_shell(WORKTREE_SNAPSHOT_COMMAND), before, "{rename}");
        }
    }
}

#[test]
fn added_and_deleted_directories_are_swapped_with_their_files() {
    let repo = TestRepo::init_on_bug_branch(&extend_fixture(&[
        ("lib/old/a.sh", ""),
        (".gitignore", "__pycache__\n*.db\n"),
    ]));
    repo.replace_in_file(SOURCE, BUG, FIX);
    repo.run_shell(
        "rm -r lib/old; mkdir -p lib/new/deep/__pycache__ lib/data; chmod 750 lib/new
             touch lib/new/deep/b.sh lib/new/deep/__pycache__/b.pyc lib/data/c.sh lib/data/users.db
             git add -A",
    );
    repo.write_file(
        "tests/check.sh",
        "grep -q shift lib/list.sh && exit\necho lib/*/ lib/data/* >> ~/seen\nmkdir lib/old/__pycache__\nexit 1\n",
    );
    let snapshot_command = format!("{WORKTREE_SNAPSHOT_COMMAND}; ls -ld lib/new | cut -c 1-10");
    let before = repo.run_shell(&snapshot_command);
    repo.run_command(VERIFY).assert_success();
    assert_eq!(repo.run_shell("sort -u ~/seen"), "lib/data/ lib/old/ lib/data/users.db");
    assert_eq!(repo.run_shell(&snapshot_command), before);
}

#[test]
fn command_that_changes_the_bug_fails_while_verify_runs() {
    let repo = create_locked_repo();
    repo.write_file(
        "tests/check.sh",
        &format!("[ ! -e ~/armed ] || {{ {PAUSE_COMMAND}; }}; grep -q shift lib/list.sh"),
    );
    repo.run_shell("reprogate confirm -- sh tests/check.sh && touch ~/armed");
    repo.replace_in_file(SOURCE, BUG, FIX);
    let verify = spawn_paused(&repo, "reprogate verify");
    repo.run_command("reprogate amend 'wrong value'")
        .assert_inconclusive("another reprogate command");
    assert!(resume_command(&repo, verify).success());
    repo.run_shell("reprogate amend 'wrong value' && grep -q 'wrong value' .reprogate/bugs/*");
}
