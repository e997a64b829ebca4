//! Which runs are valid passes after a reproduction.

use reprogate_runner::{
    Failure, FailureKind, InvalidPass, SuiteError, SuiteResult, classify_failure, classify_pass,
    classify_suite,
};

use crate::recording::create_run;

fn validate_pass(command: &str, failing: &str, passing: &str) -> Result<(), InvalidPass> {
    let confirmed =
        classify_failure(&create_run(command, 1, failing), &[]).expect("a reproduction");
    classify_pass(&create_run(command, 0, passing), &confirmed)
}

fn format_pytest_output(summary: &str, totals: &str) -> String {
    format!("=== short test summary info ===\n{summary}\n{totals} in 0.01s\n")
}

fn format_cargo_output(tests: &str, [passed, failed, ignored]: [u32; 3]) -> String {
    let total = passed + failed + ignored;
    format!(
        "running {total} tests\n{tests}\ntest result: ok. {passed} passed; {failed} failed; {ignored} ignored\n"
    )
}

#[test]
fn added_skips_are_allowed_if_confirmed_test_passes_by_name() {
    let failing = format_pytest_output("FAILED t.py::a - boom", "1 failed");
    let passing = |passed| {
        format_pytest_output(
            &format!("SKIPPED [1] t.py:9: later\nPASSED t.py::{passed}"),
            "1 passed, 1 skipped",
        )
    };
    assert_eq!(validate_pass("pytest", &failing, &passing("a")), Ok(()));
    assert_eq!(
        validate_pass("pytest", &failing, &passing("b")),
        Err(InvalidPass::NotRun(vec!["t.py::a".into()]))
    );
}

#[test]
fn pytest_without_totals_or_progress_is_counted_from_summary() {
    let format_quiet_output = |line| format!("noise.\n=== short test summary info ===\n{line}\n");
    let failing = format_quiet_output("FAILED t.py::a - boom");
    assert_eq!(
        validate_pass("pytest -qq -s", &failing, &format_quiet_output("PASSED t.py::a")),
        Ok(())
    );
    let skipped =
        validate_pass("pytest -qq -s", &failing, &format_quiet_output("SKIPPED [1] t.py:1: later"));
    assert_eq!(skipped, Err(InvalidPass::NotRun(vec!["t.py::a".into()])));
}

#[test]
fn failure_with_exit_code_zero_is_not_valid_pass() {
    let failing = format_pytest_output("FAILED t.py::a - boom", "1 failed");
    assert_eq!(
        validate_pass("make", &failing, &failing),
        Err(InvalidPass::StillFails(vec!["t.py::a".into()]))
    );
}

#[test]
fn different_runner_is_not_valid_pass() {
    let verdict = validate_pass(
        "make",
        &format_pytest_output("FAILED t.py::a", "1 failed"),
        &format_cargo_output(".", [1, 0, 0]),
    );
    assert_eq!(
        verdict,
        Err(InvalidPass::OtherRunner { expected: "pytest".into(), actual: "cargo test".into() })
    );
}

#[test]
fn skip_count_ignores_binaries_absent_from_failing_run() {
    let failing = format_cargo_output("a --- FAILED", [1, 1, 0]);
    assert_eq!(
        validate_pass(
            "cargo test -q",
            &failing,
            &(format_cargo_output("..", [2, 0, 0]) + &format_cargo_output("i", [0, 0, 1]))
        ),
        Ok(())
    );
    let skipped = format_cargo_output(".i", [1, 0, 1]) + &format_cargo_output(".", [1, 0, 0]);
    assert_eq!(
        validate_pass("cargo test -q", &failing, &skipped),
        Err(InvalidPass::MoreSkipped { expected: 0, actual: 1 })
    );
    assert_eq!(
        validate_pass("cargo test -q", &failing, &format_cargo_output(".", [1, 0, 0])),
        Err(InvalidPass::FewerRun { expected: 2, actual: 1 })
    );
}

#[test]
fn doctest_at_different_line_number_is_valid_pass() {
    let failing = format_cargo_output("test src/lib.rs - mean (line 3) ... FAILED", [0, 1, 0]);
    assert_eq!(
        validate_pass(
            "cargo test",
            &failing,
            &format_cargo_output("test src/lib.rs - mean (line 9) ... ok", [1, 0, 0])
        ),
        Ok(())
    );
}

#[test]
fn result_line_printed_by_child_process_does_not_override_skip() {
    let failing = format_cargo_output("test a ... FAILED", [0, 1, 0]);
    let forged = format_cargo_output("test a ... ignored\ntest a ... ok\ntest b ... ok", [1, 0, 1]);
    assert_eq!(
        validate_pass("cargo test", &failing, &forged),
        Err(InvalidPass::MoreSkipped { expected: 0, actual: 1 })
    );
}

#[test]
fn skip_count_is_ignored_with_name_filter() {
    let failing = "FAIL a.test.js\n  ● mean\n\nTest Suites: 1 failed, 1 total\nTests: 1 failed, 2 skipped, 3 total";
    let passing = "Test Suites: 1 passed, 1 total\nTests: 3 skipped, 1 passed, 4 total";
    assert_eq!(validate_pass("npx jest -t mean", failing, passing), Ok(()));
    assert_eq!(
        validate_pass("npx jest", failing, passing),
        Err(InvalidPass::MoreSkipped { expected: 2, actual: 3 })
    );
}

#[test]
fn tape_assertions_are_compared_by_count() {
    let tap =
        |points: &str| format!("TAP version 13\n# mean\n{points}\n1..{}\n", points.lines().count());
    let failing = tap("ok 1 is a number\nnot ok 2 got 1");
    assert_eq!(
        validate_pass("tape", &failing, &tap("ok 1 new\nok 2 is a number\nok 3 got 1.5")),
        Ok(())
    );
    assert_eq!(
        validate_pass("tape", &failing, &tap("ok 1 is a number")),
        Err(InvalidPass::FewerRun { expected: 2, actual: 1 })
    );
    assert_eq!(
        validate_pass("tape", &failing, "TAP version 13\n# mean\nok 1 is a number"),
        Err(InvalidPass::Unfinished)
    );
    let skipped = validate_pass("tape", &failing, &tap("ok 1 is a number\nnot ok 2 got 1 # TODO"));
    assert_eq!(skipped, Err(InvalidPass::Skipped(vec!["mean > got 1".into()])));
}

#[test]
fn empty_run_after_crash_is_not_valid_pass() {
    let failing =
        "running 1 test\nCaused by:\n  process didn't exit successfully: `demo` (signal: 6)";
    assert_eq!(
        validate_pass("cargo test", failing, &format_cargo_output("test a ... ok", [1, 0, 0])),
        Ok(())
    );
    assert_eq!(
        validate_pass("cargo test", failing, &format_cargo_output("test a ... ignored", [0, 0, 1])),
        Err(InvalidPass::SelectedNothing)
    );
    assert_eq!(
        validate_pass("cargo test", failing, "running 1 test"),
        Err(InvalidPass::Unfinished)
    );
}

#[test]
fn exit_before_first_test_is_not_valid_pass() {
    let failing = "=== RUN   TestA\n--- FAIL: TestA (0.00s)\nFAIL\nFAIL\tstats\t0.1s\n";
    assert_eq!(
        validate_pass("go test", failing, "ok  \tstats\t0.1s\n"),
        Err(InvalidPass::Unfinished)
    );
    let (hang, empty_run) = (Failure::from_kind(FailureKind::Hang), create_run("pytest -q", 0, ""));
    assert_eq!(classify_pass(&empty_run, &hang), Err(InvalidPass::Unfinished));
    assert_eq!(classify_suite(&empty_run), SuiteResult::Errored(SuiteError::Unfinished));
}
