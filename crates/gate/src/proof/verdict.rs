//! The result of a proof.

use std::time::SystemTime;

use reprogate_policy::Config;
use reprogate_repo::ObjectId;
use serde::{Deserialize, Serialize};

use super::test_results::TestResult;
use crate::bug::ReproRuns;
use crate::reason::{Reason, ReasonContext, SkippedCheck};
use crate::review::{MutationFindings, ReviewItem};

/// The result of a step: `Err` holds the verdict that ends the proof.
pub(super) type StepResult<T = ()> = Result<T, Box<Proof>>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Proven,
    NotProven,
    #[default]
    Inconclusive,
    NothingToVerify,
    Waived,
}

/// A verdict and the test runs that support it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Proof {
    pub verdict: Verdict,
    pub reason: Option<Reason>,
    /// The ID of the output of the run that ended the proof early.
    pub output: Option<ObjectId>,
    /// One entry per repro, or empty if no repro was run.
    pub runs: Vec<ReproRuns>,
    /// The review items produced by the test runs.
    pub review: Vec<ReviewItem>,
    /// The review items from the last `verify --minimal`.
    #[serde(rename = "unneeded")]
    pub unneeded_changes: Vec<ReviewItem>,
    /// The findings of the last mutation checks on this tree.
    #[serde(default)]
    pub findings: MutationFindings,
    #[serde(default, rename = "skipped")]
    pub skipped_checks: Vec<SkippedCheck>,
    /// True if `verify` ran the tests that the branch adds instead of a suite.
    #[serde(default)]
    pub has_run_added_tests: bool,
    /// The results of the tests that the branch adds or changes, as of the last `verify`.
    #[serde(default)]
    pub tests: Vec<TestResult>,
    /// True if a flaky repro failed, so a retry on the same tree cannot change the verdict.
    pub is_final: bool,
    /// The time at which the last run finished.
    #[serde(rename = "ended")]
    pub finished_at: Option<SystemTime>,
}

impl Proof {
    pub(super) fn new(verdict: Verdict) -> Self {
        Self { verdict, ..Self::default() }
    }

    pub(super) fn from_failure(reason: Reason) -> Self {
        Self { reason: Some(reason), ..Self::new(Verdict::NotProven) }
    }

    pub(super) fn from_inconclusive(reason: Reason) -> Self {
        Self { reason: Some(reason), ..Self::new(Verdict::Inconclusive) }
    }

    /// Adds `context` to the reason, if there is one.
    pub(super) fn add_context(&mut self, context: ReasonContext) {
        self.reason = self.reason.take().map(|reason| reason.with_context(context));
    }

    /// Returns the checks that a passing proof under `config` skipped.
    pub fn list_skipped_checks(&self, config: &Config) -> Vec<SkippedCheck> {
        let no_suite = config.suite.is_none().then_some(SkippedCheck::NoSuite);
        let checks =
            no_suite.iter().chain(&self.skipped_checks).chain(&self.findings.skipped_check);
        checks.filter(|_| self.verdict == Verdict::Proven).cloned().collect()
    }
}
