//! Message fragments that describe the result of a test run and its tree variant.

use std::fmt;

use reprogate_runner::{
    Failure, FailureKind, FailureMismatch, InvalidFailure, InvalidPass, SuiteError,
};

use super::lists::format_list;
use crate::reason::SuiteFailure;
use crate::tree_variant::{SourceRevision, TestRevision, TreeVariant};

impl fmt::Display for TreeVariant {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let source = match self.source {
            SourceRevision::Current => "the current source".to_owned(),
            SourceRevision::Base => "base's source".to_owned(),
            SourceRevision::Commit(commit) => {
                format!("the source of commit {}", commit.to_short_hex())
            }
        };
        match self.tests {
            TestRevision::Current => write!(f, "{source}"),
            TestRevision::Base => write!(f, "{source} and tests"),
            TestRevision::Confirmed => write!(f, "the confirmed version of the tests"),
            TestRevision::BuildableOnBase => write!(f, "{source}, without the tests of new code"),
            TestRevision::UpToRepro(_) => write!(f, "{source}, without the tests added later"),
        }
    }
}

pub(crate) fn format_failure(failure: &Failure) -> String {
    match (failure.kind, &failure.tests[..]) {
        (FailureKind::Test, []) => "a test fails".into(),
        (FailureKind::Crash, []) => "the tests crash".into(),
        (FailureKind::Test | FailureKind::Crash, [test]) => format!("{test} fails"),
        (FailureKind::Test | FailureKind::Crash, tests) => format!("{} fail", format_list(tests)),
        (FailureKind::ExitCode, _) => "the command fails (by exit code only)".into(),
        (FailureKind::Hang, _) => "the command hangs".into(),
        (FailureKind::BuildError, _) => "the build fails".into(),
    }
}

pub(super) fn summarize_invalid_failure(cause: &InvalidFailure) -> &'static str {
    match cause {
        InvalidFailure::Passed => "the command passed",
        InvalidFailure::DidNotStart(_) => "the command did not start",
        InvalidFailure::DidNotBuild(_) => "the tests did not build",
        InvalidFailure::FixtureError(_) => "a fixture failed, not a test",
        InvalidFailure::TypoInTest(_) => "the test itself uses an undefined name",
        InvalidFailure::NoSnapshot => "the test fails only because its snapshot does not exist yet",
        InvalidFailure::SelectedNothing => "the command selected no tests",
        InvalidFailure::Skipped => "every selected test was skipped or expected to fail",
        InvalidFailure::CoverageThreshold => {
            "every test passed, and only a coverage threshold was missed"
        }
        InvalidFailure::TimedOut => "the command timed out",
        InvalidFailure::Interrupted => "the command was interrupted",
        InvalidFailure::CutShort => "the run ended before any test failed",
        InvalidFailure::Outage(_) => "the failure looks like an infrastructure error",
        InvalidFailure::OtherReason(_) => "the command failed for another reason",
        InvalidFailure::Constant => "the command fails regardless of the code",
    }
}

pub(super) fn format_invalid_failure(cause: &InvalidFailure) -> String {
    use InvalidFailure::{DidNotBuild, DidNotStart, FixtureError, OtherReason, Outage, TypoInTest};
    let summary = summarize_invalid_failure(cause);
    match cause {
        DidNotStart(line) | DidNotBuild(line) | FixtureError(line) | TypoInTest(line)
        | Outage(line) => format!("{summary}: {line}"),
        OtherReason(text) => format!("{summary}: the output does not contain `{text}`"),
        _ => summary.to_owned(),
    }
}

pub(super) fn format_invalid_failure_hint(cause: &InvalidFailure) -> String {
    String::from(match cause {
        InvalidFailure::Passed => {
            "write a test that fails because of the bug, and check that no pipe masks its exit code"
        }
        InvalidFailure::DidNotStart(_) => {
            "check the spelling, the directory, and that the tool is installed; if a usage error is the bug, pass `--expect TEXT` with text from it"
        }
        InvalidFailure::DidNotBuild(_) => {
            "make the test build against the current code; if the build error is the bug, pass `--allow build-error`"
        }
        InvalidFailure::FixtureError(_) => {
            "fix the fixture; if it triggers the bug, move that call into the test body"
        }
        InvalidFailure::TypoInTest(_) => {
            "correct the name or the import in the test; if the missing name is the bug, pass `--expect TEXT` with text from the error"
        }
        InvalidFailure::NoSnapshot => {
            "write the expected output to the snapshot file, or assert it in the test"
        }
        InvalidFailure::SelectedNothing => "check the path and the filter against the test's name",
        InvalidFailure::Skipped => {
            "remove the skip or expected-failure marker, so that the test runs and fails"
        }
        InvalidFailure::CoverageThreshold => {
            "write a test that fails because of the bug; if a check that runs after the tests detects the bug, run the command without coverage"
        }
        InvalidFailure::TimedOut => {
            "raise `--timeout SECONDS`; if the hang is the bug, pass `--allow hang`"
        }
        InvalidFailure::Interrupted => "run the command again",
        InvalidFailure::CutShort => {
            "find the call that terminates the process; if that exit is the bug, pass `--expect TEXT` with text from the output"
        }
        InvalidFailure::Outage(_) => {
            "restore the unavailable service or resource and retry; if this error is the bug, pass `--expect TEXT` with text from it"
        }
        InvalidFailure::OtherReason(text) => {
            return format!("change the test until it fails with `{text}`");
        }
        InvalidFailure::Constant => {
            "use a command that runs the code and passes once the bug is fixed"
        }
    })
}

pub(crate) fn format_invalid_pass(cause: &InvalidPass) -> String {
    match cause {
        InvalidPass::StillFails(tests) if tests.is_empty() => "the command still fails".into(),
        InvalidPass::StillFails(tests) => {
            format!("the command still fails: {}", format_list(tests))
        }
        InvalidPass::DidNotStart(line) => format!("the command did not start: {line}"),
        InvalidPass::DidNotBuild(line) => format!("the tests did not build: {line}"),
        InvalidPass::TimedOut => "the command timed out".into(),
        InvalidPass::Unfinished => "the run ended before the test runner reported a result".into(),
        InvalidPass::NotRun(tests) => format!("the run did not include {}", format_list(tests)),
        InvalidPass::Skipped(tests) => {
            format!("skipped or marked as an expected failure: {}", format_list(tests))
        }
        InvalidPass::SelectedNothing => "no test ran".into(),
        InvalidPass::CoverageThreshold => {
            "a missed coverage threshold failed the command (confirm it again without coverage)"
                .into()
        }
        InvalidPass::FewerRun { expected, actual } => {
            format!("fewer tests ran than in the failing run ({actual}, down from {expected})")
        }
        InvalidPass::MoreSkipped { expected, actual } => format!(
            "more tests were skipped than in the failing run ({actual}, up from {expected}), and the output does not list the passing tests"
        ),
        InvalidPass::OtherRunner { expected, actual } => {
            format!("the test runner is {actual}, but the failing run used {expected}")
        }
    }
}

pub(super) fn format_mismatch(mismatch: &FailureMismatch) -> String {
    let describe_kind = |kind: &FailureKind| match kind {
        FailureKind::Test => "a failed test",
        FailureKind::Crash => "a crash",
        FailureKind::ExitCode => "a nonzero exit code",
        FailureKind::Hang => "a hang",
        FailureKind::BuildError => "a build error",
    };
    match mismatch {
        FailureMismatch::Kind { expected, actual } => {
            let (expected, actual) = (describe_kind(expected), describe_kind(actual));
            format!("the failure is {actual}, but the confirmed failure was {expected}")
        }
        FailureMismatch::Runner { expected, actual } => {
            format!("it failed under {actual}, but was confirmed under {expected}")
        }
        FailureMismatch::StoppedEarly { failed, missing } => {
            let (failed, missing) = (format_list(failed), format_list(missing));
            format!("the run stopped at {failed} and did not reach {missing}")
        }
        FailureMismatch::DidNotFail(tests) => format!("{} did not fail", format_list(tests)),
    }
}

pub(super) fn format_suite_failure(failure: &SuiteFailure) -> String {
    match failure {
        SuiteFailure::Tests(tests) => format_list(tests),
        SuiteFailure::Errored(error) => match error {
            SuiteError::NoResult(cause) => format_invalid_failure(cause),
            SuiteError::Unfinished => format_invalid_pass(&InvalidPass::Unfinished),
            SuiteError::Crashed => "the run crashed".into(),
            SuiteError::UnnamedFailures => "its output does not name every test that failed".into(),
        },
    }
}
