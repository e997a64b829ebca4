//! Which runs are valid reproductions, and what is recorded about them.

use std::fmt::Write;

use reprogate_runner::{
    AllowedFailure, Failure, FailureKind, FailureMismatch, InvalidFailure, Run, SuiteError,
    SuiteResult, Termination, classify_failure, classify_suite,
};
use reprogate_shell::is_constant_failure;

use crate::recording::{create_run, create_wrapped_run, split_command};

fn get_failure_kind(run: &Run) -> Result<FailureKind, InvalidFailure> {
    classify_failure(run, &[]).map(|failure| failure.kind)
}

fn format_pytest_output(report: &str) -> String {
    format!(
        "F  [100%]\n=== FAILURES ===\n___ test_x ___\n{report}\n=== short test summary info ===\nFAILED t.py::test_x\n1 failed in 0.01s\n"
    )
}

fn create_failure(tests: &[&str]) -> Failure {
    let tests = tests.iter().map(ToString::to_string).collect();
    Failure { runner: Some("pytest".into()), tests, ..Failure::from_kind(FailureKind::Test) }
}

#[test]
fn constant_failures_are_distinguished_from_tests() {
    for command in [
        "false",
        "/bin/false",
        "env X=1 false",
        "sh -c 'exit 1'",
        "bash -ec 'echo \"a; b\" >&2; false'",
        "sh -c \"sh -c 'true && exit 3'\"",
        "python3.12 -c 'raise SystemExit(1)'",
        "python -c 'assert False, \"mean is wrong\"'",
        "python -c 'import sys; sys.exit(1)'",
        "python -c 1/0",
        "node -e 'process.exit(1)'",
        "node -e 'throw new Error(\"x\")'",
        "test 1 = 2",
        "sh -c '[ 1 = 2 ] 2>&1'",
        "sh -c '{ echo no; } && (! true)'",
    ] {
        assert!(is_constant_failure(&split_command(command)), "{command}");
        assert_eq!(get_failure_kind(&create_run(command, 1, "")), Err(InvalidFailure::Constant));
    }
    for command in [
        "true",
        "./false",
        "sh check.sh",
        "sh -c 'pytest; exit 1'",
        "sh -c '! grep -q x f'",
        "sh -c 'test \"$(./tool)\" = 2'",
        "test -f out.txt",
        "sh -c '[ -f out.txt ] || exit 1'",
        "sh -c 'X=$(./tool) && false'",
        "python -c 'import stats; assert stats.mean([1, 2]) == 1.5'",
        "node -e 'process.exit(require(\"./x\"))'",
        "node -r ./hook.js -e 'process.exit(1)'",
    ] {
        assert!(!is_constant_failure(&split_command(command)), "{command}");
    }
}

#[test]
fn wrapped_command_startup_error_is_rejected() {
    for (code, output) in [
        (127, "sh: 1: pytset: not found"),
        (126, ""),
        (2, "sh: 1: pytset: not found\nmake: *** [Makefile:2: test] Error 127"),
        (2, "python: can't open file '/p/x.py': [Errno 2] No such file or directory"),
        (1, "/venv/bin/python3: No module named pytset"),
        (1, "npm error Missing script: \"tset\""),
        (2, "make: *** No rule to make target 'tset'.  Stop."),
        (101, "error: no such command: `tset`"),
        (4, "ERROR: file or directory not found: x.py"),
    ] {
        assert!(
            matches!(
                get_failure_kind(&create_wrapped_run(code, output)),
                Err(InvalidFailure::DidNotStart(_))
            ),
            "{output}"
        );
    }
}

#[test]
fn script_load_error_requires_allow_build_error() {
    for output in [
        "  File \"x.py\", line 1\n    def (:\n        ^\nSyntaxError: invalid syntax",
        "Traceback (most recent call last):\n  File \"x.py\", line 1, in <module>\nImportError: cannot import name 'y'",
        "Error: Cannot find module './y'\n    at Module._load (node:internal/modules/cjs/loader:1:1)",
        "SyntaxError: Unexpected token '='\n    at wrapSafe (node:internal/modules/cjs/loader:1:1)",
        "x.c:3:1: error: expected ';' before '}' token",
        "x.sh: 2: Syntax error: \"then\" unexpected",
        "error[E0425]: cannot find function `y`\nerror: could not compile `demo` (lib)",
    ] {
        let run = create_wrapped_run(1, output);
        assert!(matches!(get_failure_kind(&run), Err(InvalidFailure::DidNotBuild(_))), "{output}");
        assert_eq!(
            classify_failure(&run, &[AllowedFailure::BuildError]),
            Ok(Failure::from_kind(FailureKind::BuildError))
        );
    }
}

#[test]
fn lint_and_input_errors_are_exit_code_failures() {
    let lint_output = "error: unused variable: `z`\n  = note: `-D unused-variables` implied by `-D warnings`\nerror: could not compile `demo` (lib)";
    for output in [
        lint_output,
        "x.py:1:8: F401 [*] `os` imported but unused\nFound 1 error.",
        "/p/x.js\n  1:7  error  'a' is assigned a value but never used  no-unused-vars\n\n✖ 1 problem (1 error, 0 warnings)",
        "x.py:3: error: Incompatible return value type",
        "SyntaxError: Unexpected end of JSON input\n    at JSON.parse (<anonymous>)",
        "ImportError: no fast path\n\nTraceback (most recent call last):\n  File \"x.py\", line 1\nValueError: boom",
        "✔ built\nrunning 3 tests\nok\nFailures:\n  1) the mean",
    ] {
        assert_eq!(
            get_failure_kind(&create_wrapped_run(1, output)),
            Ok(FailureKind::ExitCode),
            "{output}"
        );
    }
    assert!(matches!(
        get_failure_kind(&create_run("cargo test", 101, lint_output)),
        Err(InvalidFailure::DidNotBuild(_))
    ));
}

#[test]
fn infrastructure_error_is_detected_only_in_error_messages() {
    let connection_error =
        format_pytest_output("E   ConnectionRefusedError: [Errno 111] Connection refused");
    assert!(matches!(
        get_failure_kind(&create_wrapped_run(1, &connection_error)),
        Err(InvalidFailure::Outage(_))
    ));
    assert!(matches!(
        get_failure_kind(&create_wrapped_run(6, "curl: (6) Could not resolve host: db")),
        Err(InvalidFailure::Outage(_))
    ));
    for output in [
        format_pytest_output(">   retry('Connection refused')\nE   assert 1 == 2"),
        format_pytest_output("E   AssertionError: assert 'ok' == 'Connection refused'"),
        format_pytest_output("E   assert 1 == 2\n--- Captured log call ---\nWARNING connection refused"),
        "Traceback (most recent call last):\n  File \"x.py\", line 1\n    f('connection refused')\nKeyError: 1".into(),
        "=== RUN   TestA\n    a_test.go:1: connection refused\n=== RUN   TestB\n--- FAIL: TestB (0.00s)\n--- PASS: TestA (0.00s)\nFAIL\nFAIL\tdemo\t0.1s".into(),
    ] {
        assert!(get_failure_kind(&create_wrapped_run(1, &output)).is_ok(), "{output}");
    }
}

#[test]
fn expected_text_is_required_and_overrides_infrastructure_error() {
    let noise = "noise\n".repeat(100_000);
    let output =
        [&noise, "Connection \x1b[31mre", "fused\x1b[0m\n", &noise, "Could not resolve host"];
    let create_run_expecting = |text| {
        Run::from_output(
            &split_command("make"),
            Some(text),
            output.map(str::as_bytes),
            Termination::Exited(1),
        )
    };
    assert_eq!(
        get_failure_kind(&create_run_expecting("Connection refused")),
        Ok(FailureKind::ExitCode)
    );
    assert_eq!(
        get_failure_kind(&create_run_expecting("KeyError")),
        Err(InvalidFailure::OtherReason("KeyError".into()))
    );
}

#[test]
fn timeout_requires_allow_hang() {
    let run = Run::from_output(&split_command("make"), None, [], Termination::TimedOut);
    assert_eq!(get_failure_kind(&run), Err(InvalidFailure::TimedOut));
    assert_eq!(
        classify_suite(&run),
        SuiteResult::Errored(SuiteError::NoResult(InvalidFailure::TimedOut))
    );
    assert_eq!(
        classify_failure(&run, &[AllowedFailure::Hang]),
        Ok(Failure::from_kind(FailureKind::Hang))
    );
}

#[test]
fn timed_out_or_killed_suite_is_error_regardless_of_output() {
    let (failing_output, passing_output) =
        (format_pytest_output(""), "=== 1 passed in 0.01s ===\n");
    for output in ["", &failing_output, passing_output] {
        let run = Run::from_output(
            &split_command("pytest"),
            None,
            [output.as_bytes()],
            Termination::TimedOut,
        );
        assert_eq!(
            classify_suite(&run),
            SuiteResult::Errored(SuiteError::NoResult(InvalidFailure::TimedOut))
        );
    }
    let killed = Run::from_output(&split_command("make"), None, [], Termination::Signalled(11));
    assert_eq!(classify_suite(&killed), SuiteResult::Errored(SuiteError::Crashed));
}

#[test]
fn redaction_applies_to_test_names_and_quoted_output() {
    let redact_and_format = |output: &str| {
        let mut run = create_wrapped_run(1, output);
        let mask = |text: &str| text.replace("hunter2", "***");
        run.redact(mask, mask);
        format!("{} {:?} {:?}", run.output(), classify_failure(&run, &[]), classify_suite(&run))
    };
    for output in [
        format_pytest_output("E   OSError: hunter2: Connection refused"),
        format_pytest_output("").replace("test_x", "test_x[hunter2]"),
        "=== short test summary info ===\nERROR t.py::test_x - hunter2\n1 error in 0.01s".into(),
    ] {
        let text = redact_and_format(&output);
        assert!(text.contains("***") && !text.contains("hunter2"), "{text}");
    }
}

#[test]
fn record_size_is_bounded_for_many_failures() {
    let mut output = String::from("running 90000 tests\n");
    for number in 0..90_000 {
        writeln!(output, "test case_{number} ... FAILED").expect("a string");
    }
    let run = create_wrapped_run(
        101,
        &(output + "test result: FAILED. 0 passed; 90000 failed; 0 ignored"),
    );
    assert_eq!(classify_failure(&run, &[]).expect("a reproduction").tests.len(), 100);
    assert_eq!(classify_suite(&run), SuiteResult::Errored(SuiteError::UnnamedFailures));
    assert!(run.output().len() < 257 * 1024 && run.output().contains(" bytes of output cut]\n"));
    let json = serde_json::to_string(&Failure::from_kind(FailureKind::ExitCode));
    assert_eq!(json.expect("JSON"), r#"{"kind":"exit-code"}"#);
}

#[test]
fn matching_failure_must_include_every_confirmed_test() {
    let confirmed = create_failure(&["a", "b"]);
    assert_eq!(confirmed.find_mismatch(&create_failure(&["a", "b", "c"])), None);
    assert_eq!(
        confirmed.find_mismatch(&create_failure(&["a"])),
        Some(FailureMismatch::DidNotFail(vec!["b".into()]))
    );
    assert_eq!(
        confirmed.find_mismatch(&Failure { stopped_early: true, ..create_failure(&["a"]) }),
        None
    );
    assert_eq!(
        confirmed.find_mismatch(&Failure { stopped_early: true, ..create_failure(&["c"]) }),
        Some(FailureMismatch::StoppedEarly {
            failed: vec!["c".into()],
            missing: confirmed.tests.clone()
        })
    );
    let with_runner = |runner: &str| Failure { runner: Some(runner.into()), ..confirmed.clone() };
    assert_eq!(
        with_runner("mocha").find_mismatch(&with_runner("jest")),
        Some(FailureMismatch::Runner { expected: "mocha".into(), actual: "jest".into() })
    );
    assert_eq!(
        confirmed.find_mismatch(&Failure::from_kind(FailureKind::Crash)),
        Some(FailureMismatch::Kind { expected: FailureKind::Test, actual: FailureKind::Crash })
    );
    assert!(confirmed.overlaps(&create_failure(&["b", "c"])));
    assert!(!confirmed.overlaps(&create_failure(&["c"])));
}

/// The output is handwritten in the format of Surefire 3. The corpus has runs of Surefire 2.
#[test]
fn surefire_failure_names_are_parsed() {
    let output = "[INFO]  T E S T S\n\
        [ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0, Time elapsed: 0.1 s <<< FAILURE! -- in x.CalcTest\n\
        [ERROR] x.CalcTest.target -- Time elapsed: 0.01 s <<< FAILURE!\n\
        org.opentest4j.AssertionFailedError: expected: <4> but was: <5>\n\
        [ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0\n";
    let failure = classify_failure(&create_wrapped_run(1, output), &[]).expect("a reproduction");
    assert_eq!(failure.tests, ["x.CalcTest.target"]);
    assert_eq!(failure.counts.map(|counts| (counts.passed, counts.failed)), Some((1, 1)));
}
