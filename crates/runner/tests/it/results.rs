//! The part of a run's output that a report publishes.

use std::fs;
use std::path::Path;

use reprogate_runner::{Run, RunOutcome, SuiteResult, classify_suite, extract_results};

use crate::recording::{CorpusRecording, create_wrapped_run};

const FAILED: RunOutcome = RunOutcome::Failed { expected_text: None };

/// `tests/printing` has real output of tests that print `PRINTED` and fail with `MESSAGE 1` to 3.
#[test]
fn messages_are_kept_and_printed_lines_are_omitted() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/printing");
    let paths: Vec<_> = fs::read_dir(directory).unwrap().map(|file| file.unwrap().path()).collect();
    assert_eq!(paths.len(), 32);
    for path in paths {
        let results = extract_results(&fs::read_to_string(&path).unwrap(), FAILED);
        // A code frame may quote the statement that prints.
        let is_printed = |line: &str| line.contains("PRINTED") && !line.contains("const show");
        let has_messages = (1..=3).all(|number| results.contains(&format!("MESSAGE {number}")));
        assert!(has_messages && !results.lines().any(is_printed), "{}:\n{results}", path.display());
    }
}

#[test]
fn extract_results_preserves_runner_and_counts() {
    for recording in CorpusRecording::load_all() {
        let run = recording.to_run();
        let outcome = if recording.get_exit_code() == 0 { RunOutcome::Passed } else { FAILED };
        let results = extract_results(run.output(), outcome);
        if recording.expected_outcome == "test-failed" || recording.expected_outcome == "passed" {
            let filtered = create_wrapped_run(recording.get_exit_code(), &results);
            let summarize = |run: &Run| {
                (run.get_runner_name(), classify_suite(run), run.list_passed_tests().count())
            };
            let count_failures = |(runner, suite, passed_count)| match suite {
                SuiteResult::Failed(tests) => (runner, tests.len(), passed_count),
                _ => (runner, 0, passed_count),
            };
            let [actual, expected] = [&filtered, &run].map(summarize).map(count_failures);
            assert_eq!(actual, expected, "{}:\n{results}", recording.get_name());
        }
    }
}

#[test]
fn unknown_runner_keeps_errors_and_the_expected_text() {
    let output = "row: Jane Roe\nmean = 1\nexpected 1.5, got 1\n";
    let note = "of other output not published]\n";
    assert_eq!(extract_results(output, FAILED), format!("expected 1.5, got 1\n[2 lines {note}"));
    assert_eq!(
        extract_results(output, RunOutcome::Failed { expected_text: Some("mean =") }),
        format!("mean = 1\nexpected 1.5, got 1\n[1 line {note}")
    );
    assert_eq!(extract_results(output, RunOutcome::Passed), format!("[3 lines {note}"));
}

#[test]
fn labelled_packages_are_filtered_like_one_run() {
    let output = include_str!("../printing/vitest.txt").replace('\n', "\npackages/a test: ");
    let results = extract_results(&output, FAILED);
    assert!(results.contains("MESSAGE 3") && !results.contains("PRINTED"), "{results}");
}

#[test]
fn message_ends_at_truncation_marker() {
    let (head, tail) = include_str!("../printing/pytest.txt").split_once("\n-----").unwrap();
    let tail = tail.split_once('\n').unwrap().1;
    let results = extract_results(&format!("{head}\n[9 bytes of output cut]\n{tail}"), FAILED);
    assert!(results.contains("MESSAGE 3") && !results.contains("PRINTED"), "{results}");
}
