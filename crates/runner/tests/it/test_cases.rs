//! Listing the individual results of a run.

use reprogate_runner::{FailureKind, Run, TestStatus, classify_failure};

use crate::recording::{CorpusRecording, create_run, create_wrapped_run};

/// Returns each result of `run` as `STATUS LOCATION > NAME`, without an empty location.
pub fn format_test_cases(run: &Run) -> Vec<String> {
    let cases = run.list_test_cases().into_iter();
    cases
        .map(|case| match case.location {
            "" => format!("{:?} {}", case.status, case.name),
            location => format!("{:?} {location} > {}", case.status, case.name),
        })
        .collect()
}

#[test]
fn test_with_fixture_error_is_not_listed_as_failed() {
    for recording in CorpusRecording::load_all() {
        if recording.case == "setup-error" && ["pytest", "jest"].contains(&&*recording.runner) {
            let run = recording.to_run();
            let statuses: Vec<_> = run.list_test_cases().iter().map(|case| case.status).collect();
            assert!(statuses.contains(&TestStatus::Error), "{}", recording.get_name());
            assert!(!statuses.contains(&TestStatus::Failed), "{}", recording.get_name());
        }
    }
}

#[test]
fn unnamed_passes_require_a_complete_run_with_named_failures_and_skips() {
    let header = "PHPUnit 9.6.7 by Sebastian Bergmann and contributors.\n";
    let failure = "There was 1 failure:\n1) ATest::testA\nTests: 2, Assertions: 2, Failures: 1.";
    for (command, exit_code, output, expected) in [
        ("phpunit", 0, "OK (2 tests, 2 assertions)", true),
        ("phpunit", 1, failure, true),
        ("phpunit --stop-on-failure", 1, failure, false),
        ("phpunit", 1, "Tests: 2, Assertions: 2, Failures: 1.", false),
        ("phpunit", 0, "Tests: 2, Assertions: 1, Skipped: 1.", false),
        ("phpunit", 0, "No tests executed!", false),
        ("phpunit", 0, "..", false),
    ] {
        let run = create_run(command, exit_code, &format!("{header}{output}\n"));
        assert_eq!(run.has_only_unnamed_passes(), expected, "{command}: {output}");
    }
    assert!(!create_run("prove", 0, "TAP version 13\n1..1\nok 1 - a\n").has_only_unnamed_passes());
    assert!(!create_run("true", 0, "").has_only_unnamed_passes());
}

#[test]
fn verbose_test_unit_names_passes_like_failures() {
    let run = create_wrapped_run(1, include_str!("../printing/test-unit-verbose.txt"));
    let expected = [
        "Failed test: adds: two (small) numbers(CalcTest)",
        "Failed test_raises(CalcTest)",
        "Failed test_data[two](CalcTest::with zero)",
        "Passed test_notifies(CalcTest)",
        "Passed test_prints(CalcTest)",
        "Passed test_data[one](CalcTest::with zero)",
        "Passed test_a_very_long_name_that_exceeds_the_width_of_the_column_for_test_names(ThirdTest)",
        "Error OtherTest",
    ];
    assert_eq!(format_test_cases(&run), expected);
}

#[test]
fn recorded_runs_list_expected_test_cases() {
    for (name, expected, has_only_unnamed_passes) in [
        ("test-unit/skipped", &["Skipped test_target(CalcTest)"][..], true),
        ("test-unit/xfail", &["Skipped test_target(CalcTest)"], false),
        ("ava-tap/hook-log", &["Failed target", "Passed first"], false),
        ("surefire/one-of-many", &["Failed x.CalcTest > target"], true),
        ("surefire/skipped-module", &["Failed x.CalcTest > target"], false),
        ("surefire/skipped", &[], false),
        ("surefire/class-setup-error", &["Error x.CalcTest"], false),
        ("dotnet/pass", &[], true),
        ("dotnet/crash", &[], false),
    ] {
        let run = CorpusRecording::load(name).to_run();
        assert_eq!(format_test_cases(&run), expected, "{name}");
        assert_eq!(run.has_only_unnamed_passes(), has_only_unnamed_passes, "{name}");
    }
}

#[test]
fn ava_uncaught_exception_is_not_a_failed_test() {
    let classify =
        |output| classify_failure(&create_wrapped_run(1, output), &[]).expect("a failure");
    let failure = classify(include_str!("../test-cases/ava-broken-file.txt"));
    assert_eq!(failure.tests, ["calc › target"]);
    let failure = classify(include_str!("../test-cases/ava-late-exception.txt"));
    assert_eq!(failure.kind, FailureKind::Crash);
}

#[test]
fn verbose_dotnet_summary_covers_all_assembly_arguments() {
    let run = create_wrapped_run(1, include_str!("../test-cases/dotnet-normal-two-assemblies.txt"));
    let failure = classify_failure(&run, &[]).expect("a failure");
    assert_eq!(failure.counts.map(|counts| (counts.passed, counts.failed)), Some((2, 2)));
    assert!(!failure.stopped_early);
}
