//! Checks that the suite has no new failure and no missing test compared with base.

use std::collections::BTreeSet;

use reprogate_policy::CONFIG;
use reprogate_repo::Overlay;
use reprogate_runner::{
    AllowedFailure, FailureKind, InvalidFailure, MissingTests, Run, SuiteResult, classify_failure,
    classify_suite, find_missing_tests,
};
use serde::{Deserialize, Serialize};

use super::flakiness::record_pass_without_fix;
use super::input::{ProofInput, ProofTarget};
use super::plan::ReproSource;
use super::rejection::abort_proof;
use super::verdict::{Proof, StepResult};
use crate::bug::{Command, Repro};
use crate::cache::CacheKey;
use crate::exec::{Executor, RunRequest};
use crate::messages::format_list;
use crate::reason::{Reason, Result, SkippedCheck, SuiteFailure};
use crate::review::{ReviewItem, ReviewKind};
use crate::tree_variant::TreeVariant;
use crate::workspace::WorktreeDiff;

#[derive(Serialize, Deserialize)]
struct CachedSuiteResult {
    suite: SuiteResult,
}

#[derive(Debug, PartialEq)]
enum SuiteComparison {
    NoRegression,
    /// The suite also fails on base, and the output does not show whether the failures match.
    Unknown,
    Regression(SuiteFailure),
}

fn compare_results(base: &SuiteResult, current: &SuiteResult) -> SuiteComparison {
    SuiteComparison::Regression(match (base, current) {
        (_, SuiteResult::Passed) => return SuiteComparison::NoRegression,
        (SuiteResult::Errored(_), _) => return SuiteComparison::Unknown,
        (_, SuiteResult::Errored(error)) => SuiteFailure::Errored(error.clone()),
        (_, SuiteResult::Failed(failing)) => {
            let is_new =
                |name: &&String| !matches!(base, SuiteResult::Failed(old) if old.contains(*name));
            let new_failures: Vec<_> = failing.iter().filter(is_new).cloned().collect();
            if new_failures.is_empty() {
                return SuiteComparison::NoRegression;
            }
            SuiteFailure::Tests(new_failures)
        }
    })
}

/// Returns true if the command of `repro` is the suite command, so one run covers both.
pub(super) fn is_suite_command(tree: &WorktreeDiff, repro: &Repro) -> bool {
    let argv = tree.config.suite.as_deref().and_then(shlex::split).unwrap_or_default();
    repro.test.options.modes.is_none()
        && repro.test.command == Command { argv, ..Command::default() }
}

fn compute_base_key(tree: &WorktreeDiff) -> CacheKey<CachedSuiteResult> {
    CacheKey::new(&("suite identities", tree.base, &tree.config.suite, &tree.config.setup))
}

/// Returns the cache key of the suite's latest result on any base. A passing run overwrites it.
fn compute_last_base_key(tree: &WorktreeDiff) -> CacheKey<CachedSuiteResult> {
    CacheKey::new(&("last suite", &tree.config.suite))
}

/// Fails before a hook runs any test if the suite would require `verify` anyway.
pub(super) fn check_hook_can_run_suite(input: &ProofInput, executor: &Executor) -> Result<()> {
    let Some(command_line) = input.get_suite_command().filter(|_| !executor.can_swap()) else {
        return Ok(());
    };
    executor.check_deadline(&Command::from_shell_line(command_line), 1)?;
    let (tree, cache) = (&input.tree, input.open_cache());
    let last_result = cache.load(&compute_last_base_key(tree))?;
    let has_failed = last_result.is_some_and(|last| last.suite != SuiteResult::Passed);
    if has_failed && !cache.contains_key(&compute_base_key(tree)) {
        return Err(Reason::NotVerified.into());
    }
    Ok(())
}

/// Builds and runs the suite. Returns `None` if this proof has no suite.
pub(super) fn run_suite(executor: &mut Executor, input: &ProofInput) -> Result<Option<Run>> {
    let Some(command_line) = input.get_suite_command() else { return Ok(None) };
    if let Some(failed_build) = executor.run_setup_commands()? {
        return Ok(Some(failed_build));
    }
    let command = Command::from_shell_line(command_line);
    executor.check_deadline(&command, 1)?;
    executor.print_step(&format!("Running the suite: {command_line}"));
    executor.run_command(&RunRequest::new(&command)).map(Some)
}

/// Returns a skipped check if an auto-detected suite did not start, which must not block a fix.
pub(super) fn find_start_error(input: &ProofInput, run: &Run) -> Option<SkippedCheck> {
    match (classify_failure(run, &[]), input.get_suite_command()) {
        (Err(InvalidFailure::DidNotStart(cause)), Some(suite)) if input.has_detected_suite => {
            Some(SkippedCheck::SuiteDidNotStart { suite: suite.to_owned(), cause })
        }
        _ => None,
    }
}

/// Checks `run`, a suite run on `variant`, for regressions. Base is run only if `run` failed.
pub(super) fn check_regressions(
    input: &ProofInput,
    executor: &mut Executor,
    run: &Run,
    variant: TreeVariant,
) -> Result<StepResult<Option<ReviewItem>>> {
    let (tree, cache, current) = (&input.tree, input.open_cache(), classify_suite(run));
    let suite = tree.config.suite.clone().unwrap_or_default();
    let abort_inconclusive = |reason| abort_proof(input, Proof::from_inconclusive(reason), run);
    let SuiteComparison::Regression(failure) = compare_results(&SuiteResult::Passed, &current)
    else {
        cache.store(&compute_last_base_key(tree), &CachedSuiteResult { suite: current })?;
        return Ok(Ok(None));
    };
    if let Err(InvalidFailure::DidNotStart(cause)) = classify_failure(run, &[]) {
        return abort_inconclusive(Reason::SuiteDidNotStart { suite, cause });
    }
    let key = compute_base_key(tree);
    let is_worse_than =
        |base: &_| matches!(compare_results(base, &current), SuiteComparison::Regression(_));
    let base = match cache.load(&key)? {
        Some(cached) if !executor.can_swap() || !is_worse_than(&cached.suite) => cached.suite,
        None if !executor.can_swap() => {
            return abort_inconclusive(Reason::SuiteFails { suite, failure });
        }
        // Rerun base before reporting a regression, in case the environment has changed.
        _ => {
            let result =
                CachedSuiteResult { suite: run_suite_on(input, executor, TreeVariant::BASE)? };
            if !executor.is_in_scratch() {
                cache.store(&key, &result)?;
                cache.store(&compute_last_base_key(tree), &result)?;
            }
            result.suite
        }
    };
    match compare_results(&base, &current) {
        SuiteComparison::NoRegression if !run.has_stopped_early() => Ok(Ok(None)),
        // An existing failure that stops the run hides the results of the remaining tests.
        SuiteComparison::NoRegression | SuiteComparison::Unknown => {
            Ok(Ok(Some(ReviewItem::for_inconclusive_suite(&suite))))
        }
        SuiteComparison::Regression(first) => {
            let second = compare_results(&base, &run_suite_on(input, executor, variant)?);
            let Some(failure) = find_repeated_failures(&first, second) else {
                return Ok(Ok(Some(report_flaky_failure(&suite, &first))));
            };
            abort_proof(input, Proof::from_failure(Reason::SuiteWorse { suite, failure }), run)
        }
    }
}

fn run_suite_on(
    input: &ProofInput,
    executor: &mut Executor,
    variant: TreeVariant,
) -> Result<SuiteResult> {
    let overlay = input.build_overlay(variant)?;
    let run =
        executor.run_with_overlay(&overlay, variant, |executor| run_suite(executor, input))?;
    Ok(run.as_ref().map_or(SuiteResult::Passed, classify_suite))
}

/// Returns the failures in `first` that the `second` run did not show to be flaky.
fn find_repeated_failures(first: &SuiteFailure, second: SuiteComparison) -> Option<SuiteFailure> {
    use SuiteFailure::Tests;
    match (first, second) {
        (_, SuiteComparison::NoRegression) => None,
        (Tests(first), SuiteComparison::Regression(Tests(mut tests))) => {
            tests.retain(|test| first.contains(test));
            (!tests.is_empty()).then_some(Tests(tests))
        }
        _ => Some(first.clone()),
    }
}

/// Returns a review item for a flaky failure, since the fix may have caused the flakiness.
fn report_flaky_failure(suite: &str, first_failure: &SuiteFailure) -> ReviewItem {
    let subject = match first_failure {
        SuiteFailure::Tests(tests) => format_list(tests),
        SuiteFailure::Errored(_) => format!("the suite `{suite}`"),
    };
    let text = format!(
        "{subject} failed with the fix, but not on a rerun or on base: check that the fix did not make it flaky"
    );
    ReviewItem::new(ReviewKind::SuiteUnclear, CONFIG, 1, text)
}

/// Runs the suite without the fix, for [`report_missing_tests`]. A local proof skips this run.
pub(super) fn run_without_fix(input: &ProofInput, executor: &mut Executor) -> Result<Option<Run>> {
    // A suite that contains a hanging repro would also hang until its own timeout.
    let may_hang = |ProofTarget { repro, record_path, .. }: &ProofTarget| {
        repro.failure.kind == FailureKind::Hang
            || (record_path.is_none() && repro.test.options.allow.contains(&AllowedFailure::Hang))
    };
    let is_needed = input.source != ReproSource::Local && input.get_suite_command().is_some();
    if !is_needed || !executor.can_swap() || input.targets.iter().any(may_hang) {
        return Ok(None);
    }
    let variant = TreeVariant::WITHOUT_FIX;
    let mut overlay = input.build_overlay(variant)?;
    overlay.extend(revert_test_renames(&input.tree)?);
    let run_before_fix = executor.run_quietly(|executor| {
        executor.run_with_overlay(&overlay, variant, |executor| run_suite(executor, input))
    })?;
    for repro in input.iter_repros() {
        let tests = &repro.failure.tests;
        let has_passed = |run: &Run| {
            let is_listed = |test| run.list_passed_tests().any(|passed| passed == test);
            classify_suite(run) == SuiteResult::Passed && tests.iter().all(is_listed)
        };
        if !tests.is_empty() && run_before_fix.as_ref().is_some_and(has_passed) {
            record_pass_without_fix(input, executor, &repro.test, variant)?;
        }
    }
    Ok(run_before_fix)
}

/// Returns a review item for the tests that pass in `run_before_fix` and do not run in `current`.
pub(super) fn report_missing_tests(run_before_fix: &Run, current: &Run) -> Option<ReviewItem> {
    let MissingTests { tests, count_decrease } = find_missing_tests(run_before_fix, current)?;
    let text = if tests.is_empty() {
        format!("the suite's test count is {count_decrease} lower with the fix than without it")
    } else {
        format!("passed without the fix, but skipped or missing with it: {}", format_list(&tests))
    };
    Some(ReviewItem::new(ReviewKind::SuiteTestLost, CONFIG, 1, text))
}

/// Returns an overlay that reverts test file renames, since the suite may ignore a new name.
fn revert_test_renames(tree: &WorktreeDiff) -> Result<Overlay> {
    let mut renamed_paths = BTreeSet::new();
    let is_deleted = |path: &&str| tree.changes[*path].current.is_none();
    for old_path in tree.list_changed_tests()?.into_iter().filter(is_deleted) {
        let previous = tree.read_base_text(old_path)?.unwrap_or_default();
        for new_path in tree.changes.keys().filter(|path| tree.is_added(path)) {
            if tree.read_text(new_path)?.is_some_and(|text| retains_most_lines(&previous, &text)) {
                renamed_paths.extend([old_path, new_path.as_str()]);
            }
        }
    }
    let mut overlay = tree.build_commit_overlay(tree.base)?;
    overlay.retain(|path, _| renamed_paths.contains(path.as_str()));
    Ok(overlay)
}

/// Returns true if `current` has more than 75% of the distinct non-blank lines of `previous`.
fn retains_most_lines(previous: &str, current: &str) -> bool {
    let [previous, current]: [BTreeSet<_>; 2] = [previous, current]
        .map(|text| text.lines().map(str::trim).filter(|line| !line.is_empty()).collect());
    previous.intersection(&current).count() * 4 > previous.len() * 3
}

#[cfg(test)]
mod tests {
    use reprogate_runner::SuiteError;

    use super::*;

    #[test]
    fn compare_results_reports_only_new_failures() {
        let failed = |names: &[&str]| {
            SuiteResult::Failed(names.iter().map(|&name| name.to_owned()).collect())
        };
        let (errored, regression) =
            (SuiteResult::Errored(SuiteError::Crashed), SuiteComparison::Regression);
        assert_eq!(
            compare_results(&failed(&["a", "b"]), &failed(&["a"])),
            SuiteComparison::NoRegression
        );
        assert_eq!(
            compare_results(&failed(&["a"]), &failed(&["a", "b"])),
            regression(SuiteFailure::Tests(vec!["b".into()]))
        );
        assert_eq!(
            compare_results(&failed(&["a"]), &errored),
            regression(SuiteFailure::Errored(SuiteError::Crashed))
        );
        assert_eq!(compare_results(&errored, &failed(&["a"])), SuiteComparison::Unknown);
    }
}
