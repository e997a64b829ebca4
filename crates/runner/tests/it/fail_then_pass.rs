//! Output of real runners on edge-case tests, recorded before and after a fix.

use std::fs;
use std::path::Path;

use reprogate_runner::{Failure, SuiteResult, classify_failure, classify_pass, classify_suite};
use serde::Deserialize;

use crate::recording::create_run;

/// A pair of failing and passing runs from a file in `tests/loops`.
#[derive(Deserialize)]
struct FailPassPair {
    command: String,
    failure: Failure,
    #[serde(rename = "red")]
    failing: RecordedRun,
    #[serde(rename = "green")]
    passing: RecordedRun,
}

#[derive(Deserialize)]
struct RecordedRun {
    exit: i32,
    lines: Vec<String>,
}

#[test]
fn recorded_failure_is_confirmed_and_recorded_fix_passes() {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/loops"));
    let files: Vec<_> =
        files.expect("a directory").map(|file| file.expect("an entry").path()).collect();
    assert!(!files.is_empty());
    for file in files {
        let FailPassPair { command, failure, failing, passing } =
            serde_json::from_slice(&fs::read(&file).expect("a file")).expect("a loop");
        let [failing, passing] = [failing, passing]
            .map(|recorded| create_run(&command, recorded.exit, &recorded.lines.join("\n")));
        // `failure` has the format of a record without `occurrences`, which must remain provable.
        let current = classify_failure(&failing, &[]).expect(&command);
        assert_eq!(Failure { occurrences: Vec::new(), ..current.clone() }, failure, "{command}");
        assert_eq!(failure.find_mismatch(&current), None, "{command}");
        assert_eq!(classify_pass(&passing, &failure), Ok(()), "{command}");
        assert_eq!(classify_pass(&passing, &current), Ok(()), "{command}");
        assert!(classify_pass(&failing, &failure).is_err(), "{command}");
        assert_ne!(classify_suite(&failing), SuiteResult::Passed, "{command}");
    }
}
