//! An undefined name is a typo if it is in a test, but may be the bug if it is in source.

use reprogate_runner::{InvalidFailure, Run, Termination, classify_failure};

use crate::recording::{CorpusRecording, create_wrapped_run, is_test_file};

fn is_typo_in_test(output: &str) -> bool {
    matches!(
        classify_failure(&create_wrapped_run(1, output), &[]),
        Err(InvalidFailure::TypoInTest(_))
    )
}

#[test]
fn innermost_frame_determines_typo_classification() {
    let runners =
        ["pytest", "pytest-q", "unittest", "jest", "vitest", "mocha", "rspec", "minitest"];
    let mut recordings = CorpusRecording::load_all();
    recordings.retain(|recording| recording.case == "lazy-import");
    for recording in &recordings {
        assert!(!is_typo_in_test(&recording.get_output()), "{}", recording.get_name());
    }
    for runner in runners {
        let output =
            recordings.iter().find(|run| run.runner == runner).expect("a recording").get_output();
        let moved = ["py", "js", "rb"].iter().fold(output, |output, extension| {
            output.replace(&format!("demo.{extension}"), &format!("demo_test.{extension}"))
        });
        assert!(is_typo_in_test(&moved), "{runner}");
    }
}

#[test]
fn expected_text_or_other_failure_overrides_typo() {
    let report = "F  [100%]\n=== FAILURES ===\n___ test_x ___\ntest_a.py:2: in test_x\n    maen()\n\
        E   NameError: name 'maen' is not defined\n=== short test summary info ===\n\
        FAILED test_a.py::test_x\n";
    let single_failure = format!("{report}1 failed in 0.01s\n");
    assert!(is_typo_in_test(&single_failure));
    assert!(is_typo_in_test(&format!("a:test: {}", single_failure.replace('\n', "\na:test: "))));
    assert!(!is_typo_in_test(&format!("{report}FAILED test_a.py::test_y\n2 failed in 0.01s\n")));
    let mut expected = Run::from_output(
        &["make".into()],
        Some("maen"),
        [single_failure.as_bytes()],
        Termination::Exited(1),
    );
    expected.detect_undefined_names(&is_test_file);
    assert!(classify_failure(&expected, &[]).is_ok());
}
