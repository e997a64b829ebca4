//! One entry of the review list.

use reprogate_policy::CONFIG;
use reprogate_repo::ObjectId;
use serde::{Deserialize, Serialize};

use crate::bug::Repro;

/// A location and a message that a reviewer should check.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ReviewItem {
    pub kind: ReviewKind,
    pub file: String,
    pub line: usize,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReviewKind {
    Waiver,
    Amendment,
    ClosedAfterFailing,
    TestNotAsProven,
    ExistingTestChanged,
    ConfigurationChanged,
    ReadsSourceText,
    FixNotRun,
    OnlyAddsAName,
    OnlyChangesData,
    AddedTestFails,
    SuiteTestLost,
    RepeatsLiterals,
    DetectsTest,
    SwallowsError,
    AlwaysEqual,
    SwitchesOff,
    MentionsTest,
    BranchsOwnBug,
    BugInTest,
    NeedsSetup,
    OriginUntouched,
    WeakEvidence,
    SuiteUnclear,
    NotNeeded,
}

impl ReviewItem {
    pub(crate) fn new(kind: ReviewKind, file: &str, line: usize, text: impl Into<String>) -> Self {
        Self { kind, file: file.to_owned(), line, text: text.into() }
    }

    pub(crate) fn for_introducing_commit(
        repro: &Repro,
        record_path: Option<&str>,
        commit: ObjectId,
    ) -> Self {
        let (command, commit) = (&repro.test.command, commit.to_short_hex());
        let text = format!(
            "`{command}` does not fail on base: this branch introduced the bug in commit {commit}"
        );
        Self::new(ReviewKind::BranchsOwnBug, record_path.unwrap_or_default(), 1, text)
    }

    pub(crate) fn for_inconclusive_suite(suite: &str) -> Self {
        let text = format!(
            "the suite `{suite}` also fails on base, and its output does not show whether the fix adds failures"
        );
        Self::new(ReviewKind::SuiteUnclear, CONFIG, 1, text)
    }
}
