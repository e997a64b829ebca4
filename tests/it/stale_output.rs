//! Build output from swapped files is either rebuilt or reported as stale.

use rustix::process::Signal;

use crate::fixture::*;
use crate::process::{PAUSE_COMMAND, send_signal, spawn_paused, wait_until};
use crate::test_repo::TestRepo;

const BUILD_COMMAND: &str = "mkdir -p dist; cp lib/list.sh dist/list.sh";
const OUTPUT_PATH: &str = "dist/list.sh";

fn create_built_fix(config: &str, files: &[(&str, &str)]) -> TestRepo {
    let files = [&[(".gitignore", "dist/\n"), (CONFIG, config)], files].concat();
    let repo = TestRepo::init_on_bug_branch(&extend_fixture(&files));
    repo.replace_in_file(SOURCE, BUG, FIX);
    repo.write_file(TEST, REPRO);
    repo.run_shell(BUILD_COMMAND);
    repo
}

#[test]
fn output_of_the_suite_on_base_is_rebuilt() {
    let config = format!("suite = \"{BUILD_COMMAND}; sh tests/run.sh\"\n");
    let known_failure = [("tests/known_test.sh", "test_known() {\n  false\n}\n")];
    for files in [&[][..], &known_failure] {
        let repo = create_built_fix(&config, files);
        repo.run_command(&format!("reprogate verify -- {REPRO_COMMAND}")).assert_success();
        assert_eq!(
            repo.run_command("reprogate status --json").assert_success().parse_json()["notes"],
            serde_json::json!([])
        );
        assert_eq!(repo.read_file(OUTPUT_PATH), repo.read_file(SOURCE));
    }
}

#[test]
fn output_of_a_second_repro_is_rebuilt() {
    let repo = create_built_fix("", &[]);
    repo.write_file("tests/check.sh", &format!("{BUILD_COMMAND}; grep -q shift {OUTPUT_PATH}"));
    repo.run_shell(&format!(
        "reprogate confirm -- {REPRO_COMMAND} && reprogate confirm -- sh tests/check.sh"
    ));
    // The first repro now fails with the fix, which ends the proof before the second one runs.
    repo.replace_in_file(SOURCE, "- 1", "- 2");
    repo.write_file("tests/more_test.sh", "test_more() {\n  true\n}\n");
    repo.run_command("reprogate verify").assert_failure("test_last");
    assert_eq!(repo.read_file(OUTPUT_PATH), repo.read_file(SOURCE));
}

#[test]
fn stale_output_is_reported_after_a_signal_until_it_is_rebuilt() {
    for signal in [Signal::INT, Signal::KILL] {
        let repo = create_built_fix(&format!("setup = \"{BUILD_COMMAND}\"\n"), &[]);
        repo.write_file(
            "tests/check.sh",
            &format!("grep -q shift {OUTPUT_PATH} || {{ {PAUSE_COMMAND}; false; }}"),
        );
        send_signal(spawn_paused(&repo, "reprogate verify -- sh tests/check.sh"), signal);
        wait_until(|| repo.run_command("reprogate status").stdout.contains("stale build output"));
        repo.run_command("reprogate status")
            .assert_contains(OUTPUT_PATH)
            .assert_contains(&format!("run `{BUILD_COMMAND}"));
        repo.run_shell(BUILD_COMMAND);
        assert_eq!(
            repo.run_command("reprogate status --json").assert_success().parse_json()["notes"],
            serde_json::json!([])
        );
    }
}

#[test]
#[ignore = "needs python3"]
fn bytecode_of_base_is_invalid_for_a_fix_of_the_same_size() {
    const PYTHON: &str = "python3 -S -X pycache_prefix=$HOME/bytecode -c";
    let repo = TestRepo::init_on_bug_branch(&[("calc.py", "def add(a, b):\n    return a - b\n")]);
    repo.replace_in_file("calc.py", "-", "+");
    let check = format!("{PYTHON} 'import calc; assert calc.add(2, 1) == 3'");
    repo.write_file(
        "tests/check.sh",
        &format!("{check} || {{ [ -e ~/go ] || {{ {PAUSE_COMMAND}; }}; false; }}"),
    );
    let verify = "reprogate verify -- sh tests/check.sh";
    send_signal(spawn_paused(&repo, verify), Signal::KILL);
    wait_until(|| !repo.has_path(".git/reprogate/swap"));
    repo.run_shell(&format!("{check} && touch ~/go && {verify} && {check}"));
}
