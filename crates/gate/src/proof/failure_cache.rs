//! The cached failing run of a repro, which lets a proof skip the run without the fix.

use reprogate_repo::ObjectId;
use reprogate_runner::Failure;
use serde::{Deserialize, Serialize};

use crate::bug::Repro;
use crate::cache::{CacheKey, ResultCache};
use crate::reason::Result;
use crate::tree_variant::{SourceRevision, TreeVariant};
use crate::workspace::WorktreeDiff;

/// A repro's failure without the fix.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct CachedFailure {
    pub failure: Failure,
    pub output: ObjectId,
    #[serde(rename = "on")]
    pub variant: TreeVariant,
}

/// Returns the key of a failing run, which replaces the first step until the tests or base change.
pub(crate) fn compute_failure_key(
    tree: &WorktreeDiff,
    repro: &Repro,
) -> Result<CacheKey<CachedFailure>> {
    let Repro { test, failure, .. } = repro;
    Ok(CacheKey::new(&("failed", tree.compute_tests_key()?, test, failure, &tree.config.setup)))
}

impl ResultCache {
    pub fn load_failure(
        &self,
        tree: &WorktreeDiff,
        repro: &Repro,
    ) -> Result<Option<CachedFailure>> {
        let cached = self.load(&compute_failure_key(tree, repro)?)?;
        // If no source changed, a cached failure on base shows only that the environment changed.
        let has_fix = !tree.list_changed_source()?.is_empty();
        Ok(cached.filter(|cached| has_fix || cached.variant.source != SourceRevision::Base))
    }
}
