//! Validation of failing and passing test results.

use crate::fixture::*;

#[test]
fn invalid_failure_does_not_unlock_source() {
    let repo = create_locked_repo();
    repo.write_as_agent(TEST, REPRO).assert_no_output();
    repo.write_as_agent("tests/skip_test.sh", "test_skip() { exit 77; }\n").assert_no_output();
    repo.write_as_agent("tests/net_test.sh", "echo 'Could not resolve host: a.invalid'; exit 6\n")
        .assert_no_output();
    repo.write_as_agent("repro/last.sh", REPRO_COMMAND).assert_no_output();
    for (arguments, cause) in [
        ("-- sh tests/run.sh tests/count_test.sh", "passed"),
        ("-- no-such-runner", "did not start"),
        ("-- false", "regardless of the code"),
        ("-- sh tests/run.sh tests/skip_test.sh", "skipped"),
        ("-- sh tests/run.sh README.md", "selected no"),
        ("-- sh tests/net_test.sh", "infrastructure error"),
        ("--expect overflow -- sh tests/run.sh tests/last_test.sh", "overflow"),
        ("-- sh repro/last.sh", "OBSERVED:"),
    ] {
        repo.run_as_agent(&format!("reprogate confirm {arguments}"))
            .assert_failure(cause)
            .assert_contains("hint: ");
        repo.assert_locked();
    }
    repo.run_as_agent("reprogate confirm --expect 'resolve host' -- sh tests/net_test.sh")
        .assert_success();
}

#[test]
fn script_with_repro_header_can_be_confirmed() {
    let repo = create_locked_repo();
    let header = "# REPRO: last\r\n# EXPECTED: b\r\n# OBSERVED: a\r\n";
    repo.write_as_agent("repro/last.sh", &format!("{header}. lib/list.sh\n[ $(last a b) = b ]\n"))
        .assert_no_output();
    repo.run_as_agent("reprogate confirm -- sh repro/last.sh")
        .assert_success()
        .assert_contains("by exit code only");
    assert!(repo.read_file(".repro-confirmed").contains(std::env::consts::OS));
}

#[test]
fn timeout_is_confirmed_only_with_allow_hang() {
    let repo = create_locked_repo();
    repo.write_as_agent("tests/wait.sh", "until grep -q shift lib/list.sh; do sleep 1; done\n")
        .assert_no_output();
    repo.run_as_agent("reprogate confirm --timeout 1 -- sh tests/wait.sh")
        .assert_failure("--allow hang");
    repo.run_as_agent("reprogate confirm --timeout 1 --allow hang -- sh tests/wait.sh")
        .assert_success();
    repo.apply_fix().assert_no_output();
    assert_eq!(
        repo.run_command("reprogate verify --json").assert_proven(),
        ["weak-evidence record:1"]
    );
}

#[test]
fn skipped_test_is_not_valid_pass() {
    let repo = create_locked_repo();
    repo.write_as_agent(TEST, &REPRO.replace("{\n", "{\n  [ $VERSION = 1 ] || exit 77\n"))
        .assert_no_output();
    repo.run_confirm("").assert_success();
    repo.edit_unrelated_source();
    repo.assert_stop_blocked("skipped");
}

#[test]
fn early_exit_is_not_valid_pass() {
    let repo = create_confirmed_repo();
    repo.write_as_agent("lib/z.sh", "exit 0\n").assert_no_output();
    repo.assert_stop_blocked("ended before");
}

#[test]
fn pass_without_source_change_is_not_proven() {
    let repo = create_locked_repo();
    repo.write_as_agent(TEST, "test_last() { [ -e ~/flag ]; }\n").assert_no_output();
    repo.run_confirm("").assert_success();
    repo.run_shell("touch ~/flag");
    repo.assert_stop_blocked("there is no fix for");
    repo.write_as_agent("README.md", "Fixed.\n").assert_no_output();
    repo.run_as_agent("reprogate verify").assert_failure("passes on base's source");
}

#[test]
fn flaky_bug_requires_consecutive_passes_and_one_attempt_per_tree() {
    let repo = create_locked_repo();
    repo.enable_run_counter();
    let flaky_assertion =
        "[ $(($(wc -c < ~/runs) % 3)) != 0 ] || [ -e ~/luck ] || [ $(last a b) = b ]";
    repo.write_as_agent(TEST, &format!("test_last() {{ {flaky_assertion}; }}\n"))
        .assert_no_output();
    repo.run_confirm("--runs 12")
        .assert_success()
        .assert_contains("4 of 12 runs")
        .assert_contains("23 consecutive passes");
    repo.edit_unrelated_source();
    repo.run_stop_hook().assert_blocked("test_last");
    repo.run_shell("touch ~/luck");
    repo.assert_stop_blocked("is not accepted");
    repo.run_shell("rm ~/luck ~/runs");
    repo.apply_fix().assert_no_output();
    repo.run_stop_hook().assert_no_output();
    assert_eq!(repo.get_run_count(), 23 + 1);
}

#[test]
fn modes_distinguish_bug_from_broken_test() {
    let repo = create_locked_repo();
    repo.write_as_agent(TEST, "test_last() { [ $(last $WORDS) = b ]; }\n").assert_no_output();
    repo.run_confirm("--modes 'WORDS=a,a b'").assert_failure("fails in the first mode");
    repo.run_confirm("--modes 'WORDS=b,a b,a a b'")
        .assert_success()
        .assert_contains("under WORDS=a b");
    repo.edit_as_agent(SOURCE, BUG, "echo \"${2:-$1}\"").assert_no_output();
    repo.assert_stop_blocked("test_last");
}

#[test]
fn large_output_is_truncated_for_agent_and_event_log() {
    let repo = create_locked_repo();
    repo.write_as_agent("tests/helper.sh", "yes noise | head -c 3000000\n").assert_no_output();
    repo.reproduce_bug();
    repo.edit_unrelated_source();
    assert!(repo.run_stop_hook().assert_blocked("test_last").get_combined_output().len() < 10_000);
    assert_eq!(repo.run_shell("find .git/reprogate -size +600k ! -name '*.log'"), "");
}

#[test]
fn expected_text_does_not_match_echoed_test_source() {
    let repo = create_locked_repo();
    let self_printing_test =
        "test_last() {\n  # no WrongWord\n  cat tests/last_test.sh >&2; [ $(last a b) = b ]\n}\n";
    repo.write_as_agent(TEST, self_printing_test).assert_no_output();
    repo.run_confirm("--expect WrongWord").assert_failure("another reason");
}

#[test]
fn runner_usage_error_does_not_unlock_source() {
    let repo = create_locked_repo();
    repo.write_as_agent(TEST, REPRO).assert_no_output();
    repo.run_as_agent("reprogate confirm -- cargo test --no-capture-output")
        .assert_failure("did not start");
    repo.assert_locked();
}

#[test]
fn generic_trace_without_project_frames_sets_no_expected_text() {
    let repo = create_locked_repo();
    let trace = "Error: failed\n    at f (/srv/node_modules/a/index.js:1:1)\n";
    repo.run_with_stdin("reprogate start last --here --from -", trace)
        .assert_success()
        .assert_not_contains("must fail with");
    repo.reproduce_bug();
}
