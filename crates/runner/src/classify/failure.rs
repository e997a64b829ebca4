//! The recorded failure of a repro, and the comparison of two failures.

use serde::{Deserialize, Serialize};

use super::identity::{TestOccurrence, has_common_location};
use crate::masked_names::{contains_test, is_masked};
use crate::test_results::{Counts, is_default};

/// The maximum number of test names that a failure stores. The first in sorted order are kept.
pub(super) const MAX_TEST_COUNT: usize = 100;

/// A reproduced failure. It contains no command output, so it is safe to commit.
#[derive(Serialize, Deserialize, Clone, PartialEq, Eq, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    #[serde(default, skip_serializing_if = "is_default")]
    pub runner: Option<String>,
    /// The tests that failed, sorted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tests: Vec<String>,
    /// The locations and counts of `tests`, to distinguish equal names. Empty in older records.
    #[serde(default, skip_serializing_if = "is_default")]
    pub occurrences: Vec<TestOccurrence>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub counts: Option<Counts>,
    /// The number of summaries before the last. cargo stops at the first failing binary, so
    /// `counts` covers only the first `earlier_summary_count + 1` binaries of a passing run.
    #[serde(default, skip_serializing_if = "is_default")]
    #[serde(rename = "earlier_results")]
    pub earlier_summary_count: usize,
    /// True if the runner stopped without running the remaining tests.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stopped_early: bool,
    /// True if the crash, hang or build error came after all tests passed, as in `jest && tsc`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub after_tests: bool,
}

#[derive(Serialize, Deserialize, Clone, Copy, PartialEq, Eq, Debug)]
#[serde(rename_all = "kebab-case")]
pub enum FailureKind {
    /// A runner reported a failed test.
    Test,
    /// The process crashed, and no failed test was reported.
    Crash,
    /// Only the exit code indicates the failure.
    ExitCode,
    Hang,
    BuildError,
}

/// The difference between a failure and the confirmed failure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FailureMismatch {
    Kind {
        expected: FailureKind,
        actual: FailureKind,
    },
    Runner {
        expected: String,
        actual: String,
    },
    /// The runner stopped after the failures in `failed`, and did not run the `missing` tests.
    StoppedEarly {
        failed: Vec<String>,
        missing: Vec<String>,
    },
    DidNotFail(Vec<String>),
}

impl Failure {
    /// Creates a failure of `kind` with no runner, names or counts.
    pub fn from_kind(kind: FailureKind) -> Self {
        Self {
            kind,
            runner: None,
            tests: Vec::new(),
            occurrences: Vec::new(),
            counts: None,
            earlier_summary_count: 0,
            stopped_early: false,
            after_tests: false,
        }
    }

    /// Returns true if a name in `tests` contains `***`, and so may match several tests.
    pub fn has_masked_names(&self) -> bool {
        self.tests.iter().any(|test| is_masked(test))
    }

    /// Returns how `current` differs from this failure, or `None` if it is the same failure.
    pub fn find_mismatch(&self, current: &Failure) -> Option<FailureMismatch> {
        if let Some(difference) = self.find_kind_mismatch(current) {
            return Some(difference);
        }
        // A list of `MAX_TEST_COUNT` names may omit names that sort after its last entry.
        let last_listed = current.tests.last().filter(|_| current.tests.len() >= MAX_TEST_COUNT);
        let is_missing = |test: &&String| {
            !self.is_failing_in(test, current) && last_listed.is_none_or(|last| *test < last)
        };
        let missing: Vec<_> = self.tests.iter().filter(is_missing).cloned().collect();
        // The set of tests that run before an early stop can depend on timing.
        if missing.is_empty() || (current.stopped_early && self.overlaps(current)) {
            None
        } else if current.stopped_early {
            Some(FailureMismatch::StoppedEarly { failed: current.tests.clone(), missing })
        } else {
            Some(FailureMismatch::DidNotFail(missing))
        }
    }

    /// Returns true if `current` has the same kind, and shares a test or either lacks `tests`.
    pub fn overlaps(&self, current: &Failure) -> bool {
        let is_unnamed = self.tests.is_empty() || current.tests.is_empty();
        self.find_kind_mismatch(current).is_none()
            && (is_unnamed || self.tests.iter().any(|test| self.is_failing_in(test, current)))
    }

    /// Returns true if `test` fails in `current` at the same location, not only by the same name.
    fn is_failing_in(&self, test: &str, current: &Failure) -> bool {
        contains_test(&current.tests, test)
            && has_common_location(test, &self.occurrences, &current.occurrences)
    }

    /// Returns the texts that came from a run's output: test names and their locations.
    pub fn list_names(&self) -> impl Iterator<Item = &str> {
        let locations = self.occurrences.iter().map(|occurrence| &occurrence.location);
        self.tests.iter().chain(locations).map(String::as_str)
    }

    /// Applies `mask` to each test name, and clears each location that `mask` would change.
    pub fn mask_names(&mut self, mask: impl Fn(&str) -> String) {
        self.tests = self.tests.iter().map(|name| mask(name)).collect();
        self.tests.sort();
        self.tests.dedup();
        for TestOccurrence { test, location, .. } in &mut self.occurrences {
            *test = mask(test);
            if mask(location) != *location {
                location.clear();
            }
        }
        // Merge equal masked names, since another machine may run fewer tests that match the mask.
        self.occurrences.sort();
        self.occurrences.dedup_by(|a, b| (&a.test, &a.location) == (&b.test, &b.location));
    }

    fn find_kind_mismatch(&self, current: &Failure) -> Option<FailureMismatch> {
        // A record from an older release may have `ExitCode` for output that is now parsed.
        let is_newly_parsed =
            (self.kind, current.kind) == (FailureKind::ExitCode, FailureKind::Test);
        if self.kind != current.kind && !is_newly_parsed {
            return Some(FailureMismatch::Kind { expected: self.kind, actual: current.kind });
        }
        // A crashed run may end before its output identifies the runner.
        let (expected, actual) = self.runner.clone().zip(current.runner.clone())?;
        let is_mismatch = expected != actual && self.kind == FailureKind::Test;
        is_mismatch.then_some(FailureMismatch::Runner { expected, actual })
    }
}
