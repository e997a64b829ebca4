//! Checks that the tests in a scratch checkout load that checkout's source.
//!
//! A test that loads an installed copy or an old build gives the same result for every variant, so
//! it cannot verify the fix. If no test's result varied, the changed source is deliberately
//! corrupted, and at least one test's result must change.

use std::collections::BTreeMap;

use reprogate_language::find_language;
use reprogate_path::RepoPath;
use reprogate_policy::{FileClass, is_manifest_or_lockfile};
use reprogate_repo::{FileVersion, Overlay};
use reprogate_runner::{Failure, InvalidFailure, Run, classify_failure};

use super::Executor;
use crate::bug::TestCommand;
use crate::reason::{Reason, Result};
use crate::tree_variant::TreeVariant;
use crate::workspace::WorktreeDiff;

/// The maximum number of packages to check. Each pair of a package and a command needs one run.
const MAX_PACKAGE_COUNT: usize = 4;
const MAX_COMMAND_COUNT: usize = 4;
const CORRUPTION_MARKER: &str = "reprogate_source_check";
const MANIFESTS: &str =
    "package.json pyproject.toml setup.py Cargo.toml go.mod pom.xml composer.json";

/// A test command and its failure in the scratch checkout, or `None` if it passed.
pub(super) type ScratchResult = (TestCommand, Option<Failure>);

/// Returns the result of `test` in `run`, or `None` if it neither passed nor failed.
pub(super) fn classify_run(test: &TestCommand, run: &Run) -> Option<ScratchResult> {
    match classify_failure(run, &test.options.allow) {
        Ok(failure) => Some((test.clone(), Some(failure))),
        Err(InvalidFailure::Passed) => Some((test.clone(), None)),
        Err(_) => None,
    }
}

/// Groups the changed source files by the directory of their package's manifest.
fn group_by_package(tree: &WorktreeDiff) -> Result<BTreeMap<&str, Vec<&str>>> {
    let mut paths = tree.list_changed_source()?;
    if paths.iter().any(|path| find_language(path).is_some()) {
        paths.retain(|path| find_language(path).is_some());
    }
    let mut packages = BTreeMap::<_, Vec<_>>::new();
    for path in paths {
        let exists = |path: String| tree.get_entry(&path).is_ok_and(|entry| entry.is_some());
        let is_package =
            |prefix: &&str| MANIFESTS.split(' ').any(|name| exists(format!("{prefix}{name}")));
        let package = RepoPath(path).parent_prefixes().find(is_package).unwrap_or_default();
        packages.entry(package).or_default().push(path);
    }
    Ok(packages)
}

/// Returns an overlay that corrupts `paths` and their sibling source files: loading any shows that
/// the directory is used. Siblings in `package` itself may configure tools, so are skipped.
fn corrupt_source(tree: &WorktreeDiff, package: &str, paths: &[&str]) -> Result<Overlay> {
    let mut targets: Vec<_> = paths.iter().map(|path| (*path).to_owned()).collect();
    let directories = paths.iter().map(|path| RepoPath(path).parent());
    for directory in directories.filter(|directory| *directory != package.trim_end_matches('/')) {
        let files = tree.repo.list_files_under(tree.commit.unwrap_or(tree.base), directory)?;
        targets.extend(files.into_iter().filter(|path| {
            RepoPath(path).parent() == directory
                && find_language(path).is_some()
                && tree.get_class(path) == FileClass::Source
        }));
    }
    // A corrupt manifest makes the runner fail regardless of which source it would load.
    targets.retain(|path| !is_manifest_or_lockfile(path));
    let content = format!("<?php )]}} {CORRUPTION_MARKER} {{[(\n").into_bytes();
    Ok(targets.into_iter().map(|path| (path, FileVersion::Bytes(content.clone()))).collect())
}

impl Executor<'_> {
    /// Fails unless the runs in the scratch checkout, if there were any, depended on its source.
    /// `repro` is used if only the suite ran there.
    pub(super) fn check_source_is_loaded(&mut self, repro: &TestCommand) -> Result<()> {
        let Some(checkout) = self.scratch.clone() else { return Ok(()) };
        let mut results = self.scratch_results.take().unwrap_or(vec![(repro.clone(), None)]);
        let has_passed =
            |test| results.iter().any(|(other, failure)| other == test && failure.is_none());
        if results.iter().any(|(test, failure)| failure.is_some() && has_passed(test)) {
            return Ok(());
        }
        let omitted_paths = checkout.scratch.get_omitted_paths();
        if !omitted_paths.is_empty() && results.iter().all(|(_, failure)| failure.is_some()) {
            return Err(Reason::ScratchIncomplete(omitted_paths.to_vec()).into());
        }
        results.dedup_by(|a, b| a.0 == b.0);
        results.truncate(MAX_COMMAND_COUNT);
        if results.is_empty() {
            return Ok(());
        }
        for (package, paths) in group_by_package(self.tree)?.into_iter().take(MAX_PACKAGE_COUNT) {
            let overlay = corrupt_source(self.tree, package, &paths)?;
            let compare = |executor: &mut Self| executor.has_different_result(&results);
            let detects_corruption = |executor: &mut Self| {
                executor.run_with_overlay(&overlay, TreeVariant::CURRENT, compare)
            };
            if overlay.is_empty() || !self.run_quietly(detects_corruption)? {
                let command = results[0].0.command.to_string();
                let files = paths.into_iter().map(str::to_owned).collect();
                return Err(Reason::SourceNotLoaded { command, files }.into());
            }
        }
        Ok(())
    }

    fn has_different_result(&mut self, results: &[ScratchResult]) -> Result<bool> {
        for result @ (test, _) in results {
            // A setup command that now fails must have read the corrupted source.
            if self.run_setup_for_test(test)?.is_some() {
                return Ok(true);
            }
            let run = self.run_test(test, test.list_modes()[0], (0, 1))?;
            let has_changed = classify_run(test, &run).as_ref() != Some(result);
            if has_changed || run.output().contains(CORRUPTION_MARKER) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
