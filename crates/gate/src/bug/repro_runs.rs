//! The failing and passing runs of one repro in a proof.

use reprogate_repo::ObjectId;
use serde::{Deserialize, Serialize};

use super::record::Repro;

/// A repro with its observed failure, and the output IDs of its failing and passing runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ReproRuns {
    pub repro: Repro,
    #[serde(rename = "before")]
    pub failing_output: Option<ObjectId>,
    #[serde(rename = "after")]
    pub passing_output: Option<ObjectId>,
}

impl ReproRuns {
    pub fn new(repro: &Repro, failing_output: Option<ObjectId>) -> Self {
        Self { repro: repro.clone(), failing_output, passing_output: None }
    }
}
