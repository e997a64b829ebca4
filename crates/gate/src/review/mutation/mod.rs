//! Mutation checks: test whether a repro passes because it executes the fix.
//!
//! They run after a passing proof and never change the verdict. An inconclusive check is not
//! reported, unless the scratch checkout caused it.

mod runs;

use serde::{Deserialize, Serialize};

use super::changed_tests::read_added_test_lines;
use super::data_only_fix::detect_data_only_fix;
use super::fix_diff::load_fix_diff;
use super::item::{ReviewItem, ReviewKind};
use super::missing_symbol::detect_missing_symbol_fix;
use crate::bug::ReproRuns;
use crate::exec::Executor;
use crate::reason::{Result, SkippedCheck};
use crate::workspace::WorktreeDiff;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct MutationFindings {
    pub review: Vec<ReviewItem>,
    /// The changed functions that no repro executes, or `None` if that is unknown.
    #[serde(rename = "not_reached")]
    pub uncovered_functions: Option<Vec<UncoveredFunction>>,
    #[serde(default, rename = "skipped")]
    pub skipped_check: Option<SkippedCheck>,
}

/// A changed function that no repro runs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct UncoveredFunction {
    pub file: String,
    pub name: String,
}

/// Runs the mutation checks on a passing proof, given its repro `runs` and its `review` items.
pub(crate) fn run_mutation_checks(
    tree: &WorktreeDiff,
    runs: &[ReproRuns],
    review: &[ReviewItem],
    executor: &mut Executor,
) -> Result<MutationFindings> {
    let fix = load_fix_diff(tree)?;
    // One run of a flaky repro is inconclusive, as is a run on a base that lacks the bug.
    let is_inconclusive = runs.iter().any(|runs| runs.repro.is_flaky())
        || review.iter().any(|item| item.kind == ReviewKind::BranchsOwnBug);
    let usable_runs = if is_inconclusive { &[] } else { runs };
    let mut findings = runs::run_mutants(tree, &fix, usable_runs, executor)?;
    let added_tests = read_added_test_lines(tree)?;
    findings.review.extend(detect_missing_symbol_fix(tree, &fix, runs, &added_tests)?);
    findings.review.extend(detect_data_only_fix(&fix, &added_tests));
    Ok(findings)
}
