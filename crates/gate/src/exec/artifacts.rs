//! Test artifacts: untracked files that a run creates, which must not be visible to later runs.
//!
//! The user may have created one of these files, so in the worktree they are not deleted, only
//! hidden for the duration of a later run. A modified artifact becomes an ordinary file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use reprogate_policy::{
    FileClass, get_journal_database, is_preserved_after_run, is_tool_directory,
};
use reprogate_repo::swap::WorktreeLock;
use reprogate_repo::{DirectoryIndex, ObjectId, Repo, fingerprint_tree, is_executable};
use serde::{Deserialize, Serialize};

use super::Executor;
use crate::messages::format_list;
use crate::reason::Result;
use crate::workspace::WorktreeDiff;

const ARTIFACTS_FILE: &str = "artifacts.json";
/// The maximum lag of the file system's clock behind the system clock.
const MAX_CLOCK_SKEW: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
struct ArtifactList {
    /// The branch on which the artifacts were created. They are not hidden on other branches.
    branch: Option<String>,
    /// The fingerprint of each artifact, by path. A directory's path ends in a slash.
    fingerprints: BTreeMap<String, ObjectId>,
}

/// Returns the worktree's recorded artifacts that are unmodified and still untracked.
pub(super) fn list_recorded_artifacts(repo: &Repo) -> Result<Vec<String>> {
    let Some(ArtifactList { branch, mut fingerprints }) = repo.get_store().read(ARTIFACTS_FILE)?
    else {
        return Ok(Vec::new());
    };
    if branch != repo.get_current_branch()? {
        return Ok(Vec::new());
    }
    fingerprints.retain(|path, id| fingerprint_tree(&repo.root().join(path)) == Some(*id));
    exclude_tracked_paths(repo, fingerprints.into_keys().collect())
}

fn record_artifacts(repo: &Repo, paths: Vec<String>) -> Result<()> {
    let fingerprint =
        |path: String| Some((path.clone(), fingerprint_tree(&repo.root().join(path))?));
    let fingerprints: BTreeMap<_, _> = paths.into_iter().filter_map(fingerprint).collect();
    if fingerprints.is_empty() {
        return clear_artifact_list(repo);
    }
    let branch = repo.get_current_branch()?;
    Ok(repo.get_store().write(ARTIFACTS_FILE, &ArtifactList { branch, fingerprints })?)
}

/// Deletes the list of artifacts, so that they are treated as ordinary files.
pub(crate) fn clear_artifact_list(repo: &Repo) -> Result<()> {
    Ok(repo.get_store().remove(ARTIFACTS_FILE)?)
}

fn exclude_tracked_paths(repo: &Repo, mut paths: Vec<String>) -> Result<Vec<String>> {
    let tracked = repo.list_tracked_files(&paths.iter().map(String::as_str).collect::<Vec<_>>())?;
    paths.retain(|path| {
        !tracked.iter().any(|file| file == path || (path.ends_with('/') && file.starts_with(path)))
    });
    Ok(paths)
}

impl Executor<'_> {
    pub(super) fn get_checkout_root(&self) -> PathBuf {
        let scratch_root = self.scratch.as_ref().map(|checkout| checkout.scratch.root());
        scratch_root.unwrap_or(self.tree.repo.root()).to_owned()
    }

    /// Hides the recorded artifacts, indexes the remaining files, and returns the hidden paths.
    pub(super) fn hide_artifacts(&mut self) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        if let (Some(lock), None, Some(_)) = (self.get_lock(), &self.scratch, &self.directory_index)
        {
            paths = list_recorded_artifacts(&self.tree.repo)?;
            if !paths.iter().all(|path| self.announced_artifacts.contains(path)) {
                self.start_watchdog()?;
                let text =
                    format!("Hiding artifacts of an earlier test run: {}", format_list(&paths));
                self.console.print_step(&text);
                self.announced_artifacts.clone_from(&paths);
            }
            for path in &paths {
                if let Err(error) = lock.hide_file(path) {
                    self.console
                        .print_step(&format!("Cannot hide the test artifact {path}: {error}"));
                }
            }
        }
        let root = self.get_checkout_root();
        if let Some(directory_index) = &mut self.directory_index {
            directory_index.update(&root, is_tool_directory);
        }
        Ok(paths)
    }

    /// Restores `hidden`, and records new artifacts. In a scratch checkout, deletes new artifacts.
    pub(super) fn collect_artifacts(
        &mut self,
        hidden: Vec<String>,
        started_at: SystemTime,
    ) -> Result<()> {
        let (tree, lock, root) = (self.tree, self.get_lock(), self.get_checkout_root());
        let Some(directory_index) = &mut self.directory_index else { return Ok(()) };
        let artifacts = find_new_artifacts(tree, &root, directory_index, started_at);
        if let Some(checkout) = &self.scratch {
            return Ok(artifacts.iter().try_for_each(|path| checkout.scratch.remove_path(path))?);
        }
        lock.map_or(Ok(()), WorktreeLock::restore_hidden_files)?;
        let created = exclude_tracked_paths(&tree.repo, artifacts)?;
        record_artifacts(&tree.repo, [hidden, created].concat())
    }
}

/// Updates `directory_index`, and returns the new paths that contain only artifacts.
fn find_new_artifacts(
    tree: &WorktreeDiff,
    root: &Path,
    directory_index: &mut DirectoryIndex,
    started_at: SystemTime,
) -> Vec<String> {
    let new_paths = directory_index.update(root, is_tool_directory);
    // Exclude older files, which were only renamed, and executables (build output).
    let is_created_by_run = |file: std::fs::Metadata| {
        let is_older = file.created().is_ok_and(|time| time + MAX_CLOCK_SKEW < started_at);
        !(is_older || (file.is_file() && is_executable(&file)))
    };
    let may_move = |path: &String| {
        !is_preserved_after_run(path)
            && tree.get_class(path) != FileClass::Protected
            && root.join(path).symlink_metadata().is_ok_and(is_created_by_run)
    };
    // A database's journal file holds its last writes, so hide it only if the database is new too.
    let is_old = |database: &str| !new_paths.iter().any(|path| path == database);
    let is_journal_in_use = |path: &str| get_journal_database(path).is_some_and(is_old);
    let is_artifact = |path: &&String| {
        let list_contents = || directory_index.list_subtree(path);
        !is_journal_in_use(path) && list_contents().is_some_and(|paths| paths.iter().all(may_move))
    };
    new_paths.iter().filter(is_artifact).cloned().collect()
}
