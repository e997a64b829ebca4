//! The tree variants that a proof runs tests on. Each combines a source and a test revision.

use reprogate_repo::ObjectId;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct TreeVariant {
    pub source: SourceRevision,
    pub tests: TestRevision,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum SourceRevision {
    #[serde(rename = "Today")]
    Current,
    Base,
    /// One of the branch's own commits.
    Commit(ObjectId),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum TestRevision {
    #[serde(rename = "Today")]
    Current,
    Base,
    /// The tests as they were at `confirm`.
    Confirmed,
    /// The current tests, without those added after the repro with this index.
    UpToRepro(usize),
    /// The current tests, without those that use symbols that the fix adds.
    #[serde(rename = "BuildingOnBase")]
    BuildableOnBase,
}

impl TreeVariant {
    pub const CURRENT: Self = Self::from_source(SourceRevision::Current);
    pub const BASE: Self = Self { source: SourceRevision::Base, tests: TestRevision::Base };
    /// Base's source with the current tests, so that only the fix is missing.
    pub const WITHOUT_FIX: Self = Self::from_source(SourceRevision::Base);
    /// The current source with the tests as they were at `confirm`.
    pub const AS_CONFIRMED: Self = Self { tests: TestRevision::Confirmed, ..Self::CURRENT };

    /// Returns the variant of `source` with the current tests.
    pub const fn from_source(source: SourceRevision) -> Self {
        Self { source, tests: TestRevision::Current }
    }
}
