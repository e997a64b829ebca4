//! The reasons why a run is not a valid pass of a confirmed repro.

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

/// The reason why a run is not a valid pass. The kebab-case variant name is its stable code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum InvalidPass {
    /// Holds the names of the currently failing tests, if the output lists any.
    StillFails(Vec<String>),
    DidNotStart(String),
    DidNotBuild(String),
    TimedOut,
    /// The command was interrupted, or exited before the runner printed its summary.
    Unfinished,
    NotRun(Vec<String>),
    Skipped(Vec<String>),
    SelectedNothing,
    /// A missed coverage threshold stopped the command before the pass could be verified.
    CoverageThreshold,
    FewerRun {
        expected: u32,
        actual: u32,
    },
    MoreSkipped {
        expected: u32,
        actual: u32,
    },
    OtherRunner {
        expected: String,
        actual: String,
    },
}
