//! An unmet coverage threshold is not a reproduction and does not invalidate a pass.

use reprogate_runner::{
    AllowedFailure, Failure, FailureKind, InvalidFailure, InvalidPass, Run, SuiteError,
    SuiteResult, classify_failure, classify_pass, classify_suite,
};

use crate::recording::{create_wrapped_run, parse_transcript};

const THRESHOLDS: &str = include_str!("../coverage-thresholds.txt");
const JEST_PASSED: &str = "Test Suites: 1 passed, 1 total\nTests: 1 passed, 1 total\n";
const JEST_FAILED: &str =
    "FAIL a.test.js\n  ● adds\n\nTest Suites: 1 failed, 1 total\nTests: 1 failed, 1 total\n";
/// The message format of jest 29.
const THRESHOLD_MESSAGE: &str =
    "Jest: \"global\" coverage threshold for lines (100%) not met: 80%\n";
const LINT_ERROR: &str = "/p/x.js\n  1:7  error  'a' is never used  no-unused-vars\n";

fn get_failure_kind(run: &Run) -> Result<FailureKind, InvalidFailure> {
    classify_failure(run, &[]).map(|failure| failure.kind)
}

fn create_failed_suite(identities: &[&str]) -> SuiteResult {
    SuiteResult::Failed(identities.iter().map(ToString::to_string).collect())
}

#[test]
fn test_results_take_precedence_over_unmet_threshold() {
    let runs = parse_transcript(THRESHOLDS);
    assert_eq!(runs.len(), 32);
    for [(command, failing), (_, passing)] in runs.as_chunks().0 {
        assert_eq!(get_failure_kind(passing), Err(InvalidFailure::CoverageThreshold), "{command}");
        let confirmed = classify_failure(failing, &[]).expect(command);
        assert_eq!(confirmed.kind, FailureKind::Test, "{command}");
        assert_eq!(classify_pass(passing, &confirmed), Ok(()), "{command}");
        assert!(
            matches!(classify_pass(failing, &confirmed), Err(InvalidPass::StillFails(_))),
            "{command}"
        );
        assert_eq!(
            classify_suite(passing),
            create_failed_suite(&["the coverage threshold"]),
            "{command}"
        );
    }
}

#[test]
fn suite_lists_threshold_with_failed_tests_in_truncated_output() {
    let noise = "noise\n".repeat(50_000);
    let run = create_wrapped_run(1, &format!("{noise}{THRESHOLD_MESSAGE}{noise}{JEST_FAILED}"));
    assert_eq!(
        classify_suite(&run),
        create_failed_suite(&["a.test.js > adds", "the coverage threshold"])
    );
    assert_eq!(
        classify_suite(&create_wrapped_run(0, &format!("{THRESHOLD_MESSAGE}{JEST_PASSED}"))),
        SuiteResult::Passed
    );
}

#[test]
fn other_failure_after_passing_tests_is_a_reproduction() {
    let bun = "bun test v1.3.11\nFile | % Funcs | % Lines |\n 1 pass\nRan 1 test across 1 file.\n";
    let leak = "==1==ERROR: LeakSanitizer: detected memory leaks\n";
    let confirmed =
        classify_failure(&create_wrapped_run(1, JEST_FAILED), &[]).expect("a reproduction");
    for output in [
        format!("{JEST_PASSED}{LINT_ERROR}"),
        format!("{THRESHOLD_MESSAGE}{JEST_PASSED}{leak}"),
        format!("{bun}{LINT_ERROR}"),
        THRESHOLD_MESSAGE.to_owned(),
    ] {
        let run = create_wrapped_run(1, &output);
        assert_eq!(
            classify_failure(&run, &[]),
            Ok(Failure::from_kind(FailureKind::ExitCode)),
            "{output}"
        );
        assert_eq!(
            classify_pass(&run, &confirmed),
            Err(InvalidPass::StillFails(Vec::new())),
            "{output}"
        );
        assert_eq!(
            classify_suite(&run),
            SuiteResult::Errored(SuiteError::UnnamedFailures),
            "{output}"
        );
    }
}

#[test]
fn unmet_threshold_that_skips_failing_command_is_not_valid_pass() {
    let threshold_run = create_wrapped_run(1, &format!("{THRESHOLD_MESSAGE}{JEST_PASSED}"));
    let type_error = format!("{JEST_PASSED}a.ts(1,1): error TS2322: wrong type\n");
    for (code, output) in
        [(1, format!("{JEST_PASSED}{LINT_ERROR}")), (139, JEST_PASSED.into()), (2, type_error)]
    {
        let confirmed =
            classify_failure(&create_wrapped_run(code, &output), &[AllowedFailure::BuildError])
                .expect(&output);
        assert_eq!(
            classify_pass(&threshold_run, &confirmed),
            Err(InvalidPass::CoverageThreshold),
            "{output}"
        );
        assert_eq!(
            classify_pass(&create_wrapped_run(0, JEST_PASSED), &confirmed),
            Ok(()),
            "{output}"
        );
    }
}

#[test]
fn crash_at_exit_is_reproduced_and_fixed_with_unmet_threshold() {
    let output = format!("{THRESHOLD_MESSAGE}{JEST_PASSED}");
    let confirmed =
        classify_failure(&create_wrapped_run(139, &output), &[]).expect("a reproduction");
    assert_eq!(confirmed.kind, FailureKind::Crash);
    assert_eq!(classify_pass(&create_wrapped_run(1, &output), &confirmed), Ok(()));
    assert!(classify_pass(&create_wrapped_run(139, &output), &confirmed).is_err());
}

/// The output is handwritten from published `JaCoCo` logs, not recorded.
#[test]
fn gradle_passes_with_unmet_threshold_only_if_output_names_test() {
    let run_gradle = |result: &str| {
        let rule =
            "> Rule violated for bundle a: lines covered ratio is 0.5, but expected minimum is 0.9";
        create_wrapped_run(1, &format!("> Task :a:test\n{result}\n{rule}\nBUILD FAILED in 1s\n"))
    };
    let confirmed =
        classify_failure(&run_gradle("ATest > adds FAILED"), &[]).expect("a reproduction");
    assert_eq!(get_failure_kind(&run_gradle("")), Err(InvalidFailure::CoverageThreshold));
    assert_eq!(classify_pass(&run_gradle("ATest > adds PASSED"), &confirmed), Ok(()));
    assert_eq!(classify_pass(&run_gradle(""), &confirmed), Err(InvalidPass::CoverageThreshold));
}

/// The output is handwritten from the messages of goleak and the race detector, not recorded.
#[test]
fn go_leak_or_race_after_the_last_test_is_a_reproduction() {
    let passed = "=== RUN   TestA\n--- PASS: TestA (0.00s)\nPASS\n";
    for report in [
        "goleak: Errors on successful test run: found unexpected goroutines:",
        "Found 1 data race(s)",
    ] {
        let run = create_wrapped_run(1, &format!("{passed}{report}\nFAIL\tdemo\t0.1s\n"));
        let confirmed = classify_failure(&run, &[]).expect(report);
        assert_eq!(confirmed.kind, FailureKind::Crash);
        assert_eq!(
            classify_pass(
                &create_wrapped_run(0, &format!("{passed}ok  \tdemo\t0.1s\n")),
                &confirmed
            ),
            Ok(())
        );
    }
}
