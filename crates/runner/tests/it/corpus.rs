//! Checks the classification of each recorded run in `tests/corpus`.

use reprogate_runner::{
    InvalidFailure, SuiteResult, classify_failure, classify_pass, classify_suite,
};

use crate::recording::{CorpusRecording, create_wrapped_run};

/// Runs whose output is indistinguishable from a valid failure or pass. Each is wrongly accepted.
const UNDECIDABLE_RUNS: &[&str] = &[
    "ava-tap/exit0",
    "cargo-test/setup-error",
    "cargo-test-doc/exit0",
    "cargo-test-doc/xfail",
    "cargo-test-q/setup-error",
    "cargo-test-q/xfail",
    "ctest/exit0",
    "ctest/xfail",
    "deno/setup-error",
    "dotnet/exit0",
    "dotnet-normal/exit0",
    "go-test/all-skipped",
    "go-test/skipped",
    "jest/xfail",
    "nextest/exit0",
    "nextest/setup-error",
    "nextest/xfail",
    "phpunit/setup-error",
    "rspec/soft-exit0",
];

/// Loads the corpus except `lazy-import` runs, since a failed import in source may be the bug.
fn load_scored_recordings() -> Vec<CorpusRecording> {
    CorpusRecording::load_all()
        .into_iter()
        .filter(|recording| recording.case != "lazy-import")
        .collect()
}

/// Returns true if `recording` is accepted: with exit code 0, as the pass after its runner's
/// `assert-fail` run in `recordings`, and otherwise as a reproduction.
fn is_accepted(recording: &CorpusRecording, recordings: &[CorpusRecording]) -> bool {
    if recording.get_exit_code() != 0 {
        return classify_failure(&recording.to_run(), &[]).is_ok();
    }
    let failing = recordings
        .iter()
        .find(|failing| failing.runner == recording.runner && failing.case == "assert-fail");
    let confirmed =
        classify_failure(&failing.expect("a failing run").to_run(), &[]).expect("a reproduction");
    classify_pass(&recording.to_run(), &confirmed).is_ok()
}

#[test]
fn only_undecidable_runs_are_misclassified() {
    let recordings = load_scored_recordings();
    let is_valid = |run: &CorpusRecording| {
        ["test-failed", "passed", "crashed"].contains(&&*run.expected_outcome)
    };
    let misclassified: Vec<_> =
        recordings.iter().filter(|run| is_accepted(run, &recordings) != is_valid(run)).collect();
    assert!(!misclassified.iter().any(|run| is_valid(run)), "a valid run is rejected");
    assert_eq!(
        misclassified.iter().map(|run| run.get_name()).collect::<Vec<_>>(),
        UNDECIDABLE_RUNS
    );
    assert_eq!((recordings.len() - misclassified.len(), recordings.len()), (453, 472));
}

#[test]
fn invalid_failure_reports_expected_cause() {
    for recording in
        load_scored_recordings().iter().filter(|recording| recording.get_exit_code() != 0)
    {
        let cause = match classify_failure(&recording.to_run(), &[]) {
            Ok(_) => continue,
            Err(InvalidFailure::DidNotBuild(_)) => &["did-not-build"][..],
            Err(InvalidFailure::FixtureError(_) | InvalidFailure::Outage(_)) => &["setup-error"],
            Err(InvalidFailure::SelectedNothing) => &["no-tests", "skipped"],
            Err(InvalidFailure::CutShort) => &["cut-short"],
            Err(_) => &[],
        };
        assert!(cause.contains(&&*recording.expected_outcome), "{}", recording.get_name());
    }
}

#[test]
fn failure_lists_only_failed_test() {
    for recording in load_scored_recordings()
        .iter()
        .filter(|recording| recording.expected_outcome == "test-failed")
    {
        let tests = classify_failure(&recording.to_run(), &[]).expect("a reproduction").tests;
        let is_target = |test: &String| test.to_lowercase().contains("target");
        assert!(tests.len() == 1 && is_target(&tests[0]), "{}: {tests:?}", recording.get_name());
    }
}

#[test]
fn suite_passes_only_without_failures() {
    for recording in load_scored_recordings() {
        let is_passing = classify_suite(&recording.to_run()) == SuiteResult::Passed;
        match &*recording.expected_outcome {
            "passed" | "skipped" => assert!(is_passing, "{}", recording.get_name()),
            "no-tests" | "cut-short" => {}
            _ => assert!(!is_passing, "{}", recording.get_name()),
        }
    }
}

#[test]
fn crlf_and_wrapper_output_do_not_change_verdict() {
    for recording in load_scored_recordings() {
        let wrapped = format!(
            "\n> demo@1.0.0 test\n> ./check\n\n{}\nmake: *** [test] Error 1\n",
            recording.get_output()
        );
        let wrapped = create_wrapped_run(recording.get_exit_code(), &wrapped.replace('\n', "\r\n"));
        assert_eq!(
            classify_failure(&wrapped, &[]),
            classify_failure(&recording.to_run(), &[]),
            "{}",
            recording.get_name()
        );
    }
}

#[test]
fn runner_output_is_parsed_after_any_other_runner() {
    let recordings = load_scored_recordings();
    let with_case = |case| recordings.iter().filter(move |recording| recording.case == case);
    for (preceding, failing) in with_case("pass")
        .flat_map(|preceding| with_case("one-of-many").map(move |failing| (preceding, failing)))
    {
        let expected = classify_failure(&failing.to_run(), &[]).expect("a reproduction");
        let combined = classify_failure(
            &create_wrapped_run(1, &(preceding.get_output() + &failing.get_output())),
            &[],
        );
        let combined = combined.map(|failure| (failure.runner, failure.tests));
        assert_eq!(
            combined,
            Ok((expected.runner, expected.tests)),
            "{} then {}",
            preceding.get_name(),
            failing.get_name()
        );
    }
}
