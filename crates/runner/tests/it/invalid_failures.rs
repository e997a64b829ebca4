//! Tests the invalid failures that the corpus does not cover, on the runs in `tests/refusals`.

use std::fs;
use std::path::Path;

use reprogate_runner::{InvalidPass, classify_failure, classify_pass};

use crate::recording::{CorpusRecording, create_wrapped_run};

/// Returns the reason code for rejecting `output` as a failure, or `accepted`.
fn classify_output(output: &str) -> &'static str {
    classify_failure(&create_wrapped_run(1, output), &[]).map_or_else(Into::into, |_| "accepted")
}

#[test]
fn each_run_is_rejected_with_code_matching_its_directory() {
    let list_entries = |dir: &Path| {
        fs::read_dir(dir).expect("a directory").map(|entry| entry.expect("an entry").path())
    };
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/refusals");
    for file in list_entries(&root).flat_map(|code_directory| list_entries(&code_directory)) {
        let code = classify_output(&fs::read_to_string(&file).expect("a recording"));
        assert!(
            file.parent().is_some_and(|directory| directory.ends_with(code)),
            "{}: {code}",
            file.display()
        );
    }
}

#[test]
fn snapshot_mismatch_is_valid_failure() {
    let format_insta_output = |diff: &str| {
        format!(
            "running 1 test\n{diff}\ntest shape ... FAILED\n\ntest result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out\n"
        )
    };
    assert_eq!(classify_output(&format_insta_output("+new results")), "no-snapshot");
    assert_eq!(classify_output(&format_insta_output("-old snapshot\n+new results")), "accepted");
}

#[test]
fn jasmine_declaration_exception_is_build_error() {
    let output = "FAIL ./a.test.js\n  ● calc › encountered a declaration exception\n\n    oops\n\n\
        Test Suites: 1 failed, 1 total\nTests:       1 failed, 1 total\n";
    assert_eq!(classify_output(output), "did-not-build");
}

#[test]
fn dotnet_pass_requires_same_test_count() {
    let failing_output = include_str!("../test-cases/dotnet-two-assemblies.txt");
    let confirmed =
        classify_failure(&create_wrapped_run(1, failing_output), &[]).expect("a reproduction");
    assert_eq!(confirmed.tests, ["Demo.CalcTests.Target"]);
    let validate_pass = |output: &str| classify_pass(&create_wrapped_run(0, output), &confirmed);
    let passing_output = CorpusRecording::load("dotnet/pass").get_output();
    assert_eq!(validate_pass(&passing_output.repeat(4)), Ok(()));
    let empty_output = CorpusRecording::load("dotnet/no-match").get_output();
    assert_eq!(
        validate_pass(&(passing_output.clone() + &empty_output)),
        Err(InvalidPass::FewerRun { expected: 4, actual: 1 })
    );
    let (header, _) = passing_output.split_once("Passed!").expect("a summary");
    assert_eq!(validate_pass(&[header, &passing_output].concat()), Err(InvalidPass::Unfinished));
}
