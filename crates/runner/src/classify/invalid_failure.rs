//! The reasons why a run is not a valid reproduction.

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

/// The reason why a run is not a reproduction. The kebab-case variant name is its stable code.
///
/// A payload may quote command output, so only the code is safe to commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum InvalidFailure {
    Passed,
    DidNotStart(String),
    DidNotBuild(String),
    FixtureError(String),
    /// The test file itself uses an undefined name or a missing import.
    TypoInTest(String),
    /// The test compares with a snapshot that has not been written.
    NoSnapshot,
    SelectedNothing,
    Skipped,
    /// Every test passed, and only a coverage threshold failed the run.
    CoverageThreshold,
    TimedOut,
    Interrupted,
    /// The runner started, then exited without a summary or a crash.
    CutShort,
    Outage(String),
    /// The output does not contain the `--expect` text, which is the payload.
    OtherReason(String),
    Constant,
}
