//! Detects, before a push, that CI will need a `setup` command to reproduce the failure.
//!
//! `confirm` observed the failure with the old packages or build output. CI installs and builds the
//! fix first, and a swap reverts neither, so in CI the repro passes without the fix.

use std::time::SystemTime;

use reprogate_path::RepoPath;
use reprogate_policy::{
    can_be_build_output, confirmed_lines, is_dependency_directory, is_manifest_or_lockfile,
};
use reprogate_repo::{DirectoryIndex, get_ctime, is_executable};
use serde::{Deserialize, Serialize};

use super::input::ProofInput;
use crate::bug::Repro;
use crate::cache::{CacheKey, ResultCache};
use crate::reason::Result;
use crate::review::{ReviewItem, ReviewKind};
use crate::workspace::WorktreeDiff;

/// Tools that install dependencies and rebuild changed code before they run tests.
const AUTO_INSTALL_TOOLS: &[&str] =
    &["cargo", "go", "uv", "gradle", "gradlew", "mvn", "mvnw", "dotnet", "bazel", "swift"];
/// Incremental build tools, which write nothing if the output is already up to date.
const BUILD_TOOLS: &[&str] = &["make", "ninja", "cmake", "meson", "tsc", "turbo", "nx", "mix"];

/// The time at which a repro failed in `confirm`, or `None` if it failed with the fix swapped out.
#[derive(Serialize, Deserialize)]
struct ConfirmTimestamp {
    #[serde(rename = "at")]
    confirmed_at: Option<SystemTime>,
}

fn compute_confirm_key(tree: &WorktreeDiff, repro: &Repro) -> Result<CacheKey<ConfirmTimestamp>> {
    Ok(CacheKey::new(&("confirmed", tree.compute_tests_key()?, &repro.test)))
}

/// Records the time of `confirm`'s failing run, which replaces the proof's first step.
pub(crate) fn record_confirm_time(
    tree: &WorktreeDiff,
    repro: &Repro,
    was_swapped: bool,
) -> Result<()> {
    let timestamp = ConfirmTimestamp { confirmed_at: (!was_swapped).then(SystemTime::now) };
    ResultCache::new(&tree.repo, true).store(&compute_confirm_key(tree, repro)?, &timestamp)
}

/// Returns a review item for each repro that needs `setup`, in a proof started at `started_at`.
pub(super) fn check_setup_needed(
    input: &ProofInput,
    started_at: SystemTime,
) -> Result<Vec<ReviewItem>> {
    let (tree, mut items) = (&input.tree, Vec::new());
    for target in input.targets.iter().filter(|_| tree.config.setup.is_none()) {
        let (test, command) = (&target.repro.test, target.repro.test.command.to_string());
        let uses_any = |tools: &[&str]| tools.iter().any(|tool| contains_token(&command, tool));
        let timestamp = input.open_cache().load(&compute_confirm_key(tree, &target.repro)?)?;
        let Some(confirmed_at) = timestamp.and_then(|time| time.confirmed_at) else { continue };
        if test.options.setup.is_some() || uses_any(AUTO_INSTALL_TOOLS) {
            continue;
        }
        let (file, cause, action) = if let Some(manifest) = find_updated_manifest(tree)? {
            (manifest, "the fix changes only dependencies".to_owned(), "INSTALL")
        } else if !uses_any(BUILD_TOOLS)
            && let Some(build_output) =
                find_manual_build_output(tree, &command, confirmed_at, started_at)?
        {
            let cause = format!("{build_output}, which git ignores, was rebuilt after `confirm`");
            (target.record_path.as_deref().unwrap_or_default(), cause, "BUILD")
        } else {
            continue;
        };
        let message = format!(
            "{cause}, so `{command}` may not fail without the fix in CI; run `reprogate confirm --setup 'YOUR {action} COMMAND'`"
        );
        items.push(ReviewItem::new(ReviewKind::NeedsSetup, file, 1, message));
    }
    Ok(items)
}

fn contains_token(text: &str, token: &str) -> bool {
    text.split(|c: char| !(c.is_alphanumeric() || "_-.".contains(c))).any(|candidate| {
        candidate == token || candidate.split_once('.').is_some_and(|(stem, _)| stem == token)
    })
}

/// Returns a manifest in which a version changed, if the fix changes only manifests.
fn find_updated_manifest(tree: &WorktreeDiff) -> Result<Option<&str>> {
    let source = tree.list_changed_source()?;
    if source.iter().all(|path| is_manifest_or_lockfile(path)) {
        for path in source {
            let added = tree.compare_with_base(path, |base, current| {
                confirmed_lines::find_added_lines(&base.source, &current.source).concat()
            })?;
            // An entry point or script change needs no install, and rarely contains a digit.
            if !path.ends_with("package.json") || added.contains(|c: char| c.is_ascii_digit()) {
                return Ok(Some(path));
            }
        }
    }
    Ok(None)
}

/// Returns an ignored build output that tests may read, changed in `confirmed_at..started_at`.
fn find_manual_build_output(
    tree: &WorktreeDiff,
    command: &str,
    confirmed_at: SystemTime,
    started_at: SystemTime,
) -> Result<Option<String>> {
    let mut test_text = command.to_owned();
    for path in tree.list_changed_tests()? {
        test_text = test_text + "\n" + &tree.read_text(path)?.unwrap_or_default();
    }
    let is_referenced = |token: &str| contains_token(&test_text, token);
    let references_root =
        |path: &str| is_referenced(RepoPath(path).components().next().unwrap_or(path));
    let reads_source = tree.list_changed_source()?.into_iter().any(|path| {
        references_root(path) || is_referenced(path.rsplit_once('.').map_or(path, |(stem, _)| stem))
    });
    let (root, mut directory_index) = (tree.repo.root(), DirectoryIndex::default());
    directory_index.update(root, is_dependency_directory);
    let mut build_outputs = Vec::new();
    for path in directory_index.iter_files().filter(|path| !tree.changes.contains_key(path)) {
        if (can_be_build_output(&path) || !path.contains('.'))
            && let Ok(metadata) = root.join(&path).metadata()
            && (can_be_build_output(&path) || is_executable(&metadata))
            && (confirmed_at..started_at).contains(&get_ctime(&metadata))
            && tree.repo.is_ignored(&path)?
            && (!reads_source || references_root(&path))
        {
            build_outputs.push(path);
        }
    }
    Ok(build_outputs.into_iter().min())
}
