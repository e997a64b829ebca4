//! Output with a package prefix on each line, and detection of tests missing from a suite.

use reprogate_runner::{
    MissingTests, SuiteError, SuiteResult, classify_failure, classify_pass, classify_suite,
    find_missing_tests,
};

use crate::recording::{CorpusRecording, create_wrapped_run};

/// A real run of `pnpm -r --no-bail test`. Both packages have `adds`, and it fails in one.
const PNPM: &str = include_str!("../pnpm-recursive.txt");

#[test]
fn same_named_tests_in_different_packages_are_distinct() {
    let run = create_wrapped_run(1, PNPM);
    assert_eq!(
        classify_suite(&run),
        SuiteResult::Failed(vec!["x.test.js > adds (in packages/b test)".into()])
    );
    assert!(run.list_passed_tests().any(|test| test == "adds (in packages/a test)"));
}

#[test]
fn package_failure_without_test_names_is_suite_error() {
    let output = format!("{PNPM}packages/c test: oops\npackages/c test: Failed\n");
    assert_eq!(
        classify_suite(&create_wrapped_run(1, &output)),
        SuiteResult::Errored(SuiteError::UnnamedFailures)
    );
}

#[test]
fn every_runner_is_parsed_with_every_package_label_format() {
    let recordings = CorpusRecording::load_all();
    for label in ["packages/a test: ", "@s/a:test: ", "a: ", "web-1  | ", "[0] ", "[a]: "] {
        let add_prefix = |recording: &CorpusRecording| {
            let output = recording.get_output();
            // pnpm drops empty lines.
            let lines = output.lines().filter(|line| !line.is_empty() || !label.starts_with('p'));
            let lines: Vec<_> = lines.map(|line| format!("{label}{line}\n")).collect();
            create_wrapped_run(recording.get_exit_code(), &lines.concat())
        };
        for failing in recordings.iter().filter(|recording| recording.case == "assert-fail") {
            let unprefixed = classify_failure(&failing.to_run(), &[]).expect("a reproduction");
            let failure = classify_failure(&add_prefix(failing), &[]).expect("a reproduction");
            assert_eq!(failure.counts, unprefixed.counts, "{label}{}", failing.get_name());
            assert_eq!(failure.tests.len(), 1, "{label}{}", failing.get_name());
            assert!(
                failure.tests[0].starts_with(&unprefixed.tests[0]),
                "{label}{}",
                failing.get_name()
            );
            let passing =
                recordings.iter().find(|run| run.runner == failing.runner && run.case == "pass");
            let passing = add_prefix(passing.expect("a passing run"));
            assert_eq!(classify_pass(&passing, &failure), Ok(()), "{label}{}", failing.get_name());
        }
    }
}

#[test]
fn skipped_or_deleted_test_is_missing_but_renamed_test_is_not() {
    let find_missing = |before, after| {
        find_missing_tests(&create_wrapped_run(0, before), &create_wrapped_run(0, after))
    };
    let (both, only_b) =
        ("1..2\nok 1 a\nok 2 b\n", MissingTests { tests: vec!["b".into()], count_decrease: 1 });
    assert_eq!(find_missing(both, "1..2\nok 1 a\nok 2 b # skip\n"), Some(only_b.clone()));
    assert_eq!(find_missing(both, "1..1\nok 1 a\n"), Some(only_b));
    assert_eq!(find_missing(both, "1..2\nok 1 a\nok 2 c\n"), None);
    assert_eq!(
        find_missing("3 passed in 0.01s\n", "2 passed, 1 skipped in 0.01s\n"),
        Some(MissingTests { tests: Vec::new(), count_decrease: 1 })
    );
}
