//! Reading the `JUnit` XML reports that a real command writes.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use reprogate_runner::{
    CommandSpec, InvalidFailure, InvalidPass, Run, SuiteError, SuiteResult, classify_failure,
    classify_pass, classify_suite,
};

use crate::process::{create_command_spec, run_to_completion};
use crate::test_cases::format_test_cases;

const FAILURE: &str = r#"<failure message="expected 2"><![CDATA[expected:<2>]]></failure>"#;

/// Returns a report whose test `adds` has the child elements `children`.
fn create_report(children: &str) -> String {
    format!(
        r#"<?xml version="1.0"?><testsuite><testcase classname="Calc" name="adds">{children}
        </testcase><testcase classname="Calc" name="a > b"/></testsuite>"#
    )
}

/// Runs the shell `script` in `directory`, with the text `report` in the file `input`.
fn run_script_in(directory: &Path, script: &str, report: &str) -> Run {
    fs::write(directory.join("input"), report).expect("a file");
    run_to_completion(&CommandSpec {
        argv: ["sh", "-c", script].map(String::from).into(),
        dir: directory.into(),
        package_directories: vec!["core".into()],
        ..create_command_spec("")
    })
}

fn run_script(script: &str, report: &str) -> Run {
    run_script_in(tempfile::tempdir().expect("a directory").path(), script, report)
}

#[test]
fn report_gives_results_to_an_unknown_runner() {
    let run = run_script("cp input out.xml; exit 1", &create_report(FAILURE));
    assert_eq!(format_test_cases(&run), ["Failed Calc > adds", "Passed Calc > a > b"]);
    let failure = classify_failure(&run, &[]).expect("a failure");
    assert_eq!(failure.runner.as_deref(), Some("JUnit XML"));
    let classify = |children| {
        classify_pass(&run_script("cp input out.xml", &create_report(children)), &failure)
    };
    assert_eq!(classify(""), Ok(()));
    assert_eq!(classify("<skipped/>"), Err(InvalidPass::Skipped(vec!["adds".into()])));
}

#[test]
fn reports_are_found_in_conventional_directories_and_arguments() {
    for (directory, suffix, is_found) in [
        ("target/surefire-reports", "", true),
        ("core/build/test-results/test", "", true),
        ("reports/nested", "", false),
        ("other", "", false),
        ("other", "; : --output=other/out.xml", true),
    ] {
        let script = format!("mkdir -p {directory}; cd {directory}; cp $OLDPWD/input out.xml");
        let run = run_script(&(script + suffix), &create_report(""));
        assert_eq!(run.list_test_cases().len(), if is_found { 2 } else { 0 }, "{directory}");
    }
}

#[test]
fn report_of_an_earlier_run_is_ignored() {
    let directory = tempfile::tempdir().expect("a directory");
    run_script_in(directory.path(), "cp input out.xml", &create_report(FAILURE));
    assert_eq!(run_script_in(directory.path(), "cat out.xml", "").get_runner_name(), None);
}

#[test]
fn invalid_and_empty_reports_are_ignored() {
    let nested = format!("{}<testcase name='a'/>{}", "<a>".repeat(99_999), "</a>".repeat(99_999));
    for report in ["", "<testsuite/>", "<testsuite><testcase name='a'>", &nested] {
        assert_eq!(run_script("cp input out.xml; mkfifo pipe.xml", report).get_runner_name(), None);
    }
}

#[test]
fn truncated_report_makes_the_list_of_failures_incomplete() {
    let script = "cp input a.xml; head -c 70 input > b.xml; exit 1";
    let run = run_script(script, &create_report(FAILURE));
    assert_eq!(classify_suite(&run), SuiteResult::Errored(SuiteError::UnnamedFailures));
}

#[test]
fn class_failure_is_a_fixture_error() {
    let report = "<testcase classname='Calc' name=''><error message='no \u{1b}file'/></testcase>";
    let run = run_script("cp input out.xml; exit 1", report);
    assert_eq!(format_test_cases(&run), ["Error Calc"]);
    assert_eq!(classify_failure(&run, &[]), Err(InvalidFailure::FixtureError("no file".into())));
}

#[test]
fn report_only_adds_redacted_names_to_a_recognised_run() {
    let script = "cp input out.xml; printf 'TAP version 13\\n1..1\\nok 1 - sorts\\n'";
    let mut run = run_script(script, &create_report(FAILURE));
    run.redact(str::to_owned, |name| name.replace("adds", "***"));
    assert_eq!(classify_suite(&run), SuiteResult::Passed);
    let expected = ["Passed sorts", "Failed Calc > ***", "Passed Calc > a > b"];
    assert_eq!(format_test_cases(&run), expected);
}

#[test]
fn phpunit_writes_a_temporary_report_unless_the_command_names_one() {
    let directory = tempfile::tempdir().expect("a directory");
    let stub = "#!/bin/sh\necho \"$@\"; echo '<testcase class=\"ATest\" name=\"testA\"/>' > \"$2\"";
    let program = directory.path().join("phpunit");
    // A child process writes the stub, since a descriptor inherited by a fork causes ETXTBSY.
    run_script_in(directory.path(), "cp input phpunit", stub);
    fs::set_permissions(program, fs::Permissions::from_mode(0o755)).expect("a mode");
    let run_stub = |command| {
        let dir = directory.path().into();
        let run = run_to_completion(&CommandSpec { dir, ..create_command_spec(command) });
        assert_eq!(format_test_cases(&run), ["Passed ATest::testA"]);
        run.output().trim().to_owned()
    };
    let arguments = run_stub("./phpunit");
    let report = Path::new(arguments.strip_prefix("--log-junit ").expect("the option"));
    assert!(!report.exists() && !report.starts_with(directory.path()));
    assert_eq!(run_stub("./phpunit --log-junit own.xml"), "--log-junit own.xml");
}

#[test]
fn recorded_surefire_reports_list_expected_test_cases() {
    for (case, expected) in [
        ("one-of-many", &["Failed x.CalcTest > target", "Passed x.CalcTest > first"][..]),
        ("skipped", &["Passed x.CalcTest > first", "Skipped x.CalcTest > target"]),
        ("setup-error", &["Error x.CalcTest > target"]),
        ("class-setup-error", &["Error x.CalcTest"]),
    ] {
        let path = format!("{}/tests/test-cases/surefire-{case}.xml", env!("CARGO_MANIFEST_DIR"));
        let run = run_script("cp input out.xml", &fs::read_to_string(path).expect("a report"));
        assert_eq!(format_test_cases(&run), expected, "{case}");
    }
}

#[test]
fn phpunit_report_names_passes_like_failures() {
    let directory = tempfile::tempdir().expect("a directory");
    let output = include_str!("../test-cases/phpunit.txt");
    fs::write(directory.path().join("output"), output).expect("a file");
    let report = include_str!("../test-cases/phpunit.xml");
    let run = run_script_in(directory.path(), "cat output; cp input out.xml; exit 1", report);
    assert_eq!(run.get_runner_name().as_deref(), Some("PHPUnit"));
    let expected = [
        r#"Failed App\CalcTest::testEquals with data set "two""#,
        r#"Passed App\CalcTest::testEquals with data set "one""#,
        r"Skipped App\CalcTest::testSkips",
    ];
    assert_eq!(format_test_cases(&run), expected);
}
