//! Runs a tree variant in a scratch checkout, without modifying the worktree.

use std::cell::RefCell;

use reprogate_policy::MARKER_PATH;
use reprogate_repo::scratch::{
    ProgressObserver, ScratchDirectory, ScratchLocation, ScratchOptions,
};
use reprogate_repo::{FileVersion, Overlay, save_file_copy};
use reprogate_runner::CommandSpec;

use super::toolchains::{GIT_VARIABLES, ToolchainPaths, write_python_hook};
use super::watchdog::{SCRATCH_WATCHDOG_ARGUMENT, Watchdog};
use super::{Console, artifacts};
use crate::interrupt::{catch_interrupts, check_interrupt};
use crate::reason::{Reason, Result};
use crate::workspace::{PathPlaceholders, WorktreeDiff};

/// The minimum size of a copy for which a progress message is printed.
const MIN_ANNOUNCED_BYTES: u64 = 50 << 20;

pub(crate) struct ScratchCheckout {
    pub(super) scratch: ScratchDirectory,
    pub(super) watchdog: RefCell<Watchdog>,
    /// The overlay that turns base into the worktree as it was when the checkout was opened.
    worktree_overlay: Overlay,
    variables: Vec<(String, String)>,
    python_hook_directory: String,
}

struct CopyProgress<'a> {
    console: &'a mut dyn Console,
}

impl ProgressObserver for CopyProgress<'_> {
    fn report_start(&mut self, file_count: usize, byte_count: u64) {
        if byte_count >= MIN_ANNOUNCED_BYTES {
            let megabytes = byte_count >> 20;
            self.console.print_step(&format!(
                "Copying {file_count} untracked files ({megabytes} MB) to the scratch checkout"
            ));
        }
    }

    fn should_continue(&mut self) -> bool {
        check_interrupt().is_ok()
    }
}

/// Copies the changed files of `tree`, so that later edits do not affect the scratch checkout.
fn snapshot_worktree(tree: &WorktreeDiff, scratch: &ScratchDirectory) -> Result<Overlay> {
    let (mut overlay, directory) = (Overlay::new(), scratch.get_temporary_directory());
    let is_changed = |path: &str| !tree.is_excluded_from_fix(path) && !tree.is_submodule(path);
    for (path, change) in tree.changes.iter().filter(|(path, _)| is_changed(path)) {
        let version = match change.current {
            Some(entry) if tree.repo.root().join(path).symlink_metadata().is_ok() => {
                let copy = directory.join("worktree").join(entry.id.to_string());
                save_file_copy(&tree.repo, path, &copy)?;
                FileVersion::Copy(copy, entry.mode)
            }
            entry => entry.into(),
        };
        overlay.insert(path.clone(), version);
    }
    Ok(overlay)
}

impl ScratchCheckout {
    /// Opens a scratch checkout for `tree` or, if that is a past commit, for any past commit.
    pub fn open(
        tree: &WorktreeDiff,
        location: ScratchLocation,
        console: &mut dyn Console,
    ) -> Result<Self> {
        catch_interrupts()?;
        let (repo, scratch) = (&tree.repo, ScratchDirectory::open(tree.repo.clone(), location)?);
        let watchdog = Watchdog::spawn(SCRATCH_WATCHDOG_ARGUMENT, scratch.get_slot_directory())?;
        let mut checkout = Self {
            watchdog: RefCell::new(watchdog),
            python_hook_directory: write_python_hook(&scratch)?,
            worktree_overlay: Overlay::new(),
            variables: Vec::new(),
            scratch,
        };
        if tree.commit.is_none() {
            checkout.worktree_overlay = snapshot_worktree(tree, &checkout.scratch)?;
        }
        let toolchains = ToolchainPaths::detect(repo)?;
        let state_paths = [MARKER_PATH, ".reprogate/"].map(str::to_owned);
        let options = ScratchOptions {
            root_alias: PathPlaceholders::new(repo.root()).symlink_root,
            external_directories: toolchains.list_directories(repo)?,
            excluded_paths: checkout.worktree_overlay.keys().cloned().chain(state_paths).collect(),
        };
        let progress = &mut CopyProgress { console };
        if !checkout.scratch.synchronize(&options, progress)? {
            return Err(Reason::Interrupted.into());
        }
        checkout.variables = toolchains.build_environment(&checkout.scratch);
        Ok(checkout)
    }

    /// Returns true if the checkout's path may cause a test of `tree` to fail. Node's file servers
    /// and globs skip any path that contains a dot directory, such as `.cache`.
    pub fn has_incompatible_path(&self, tree: &WorktreeDiff) -> bool {
        self.scratch.get_slot_directory().to_string_lossy().contains("/.")
            && tree.get_entry("package.json").is_ok_and(|entry| entry.is_some())
    }

    /// Checks out `tree` with `overlay` applied.
    pub(super) fn check_out_tree(&self, tree: &WorktreeDiff, overlay: &Overlay) -> Result<()> {
        let mut combined = self.worktree_overlay.clone();
        combined.extend(overlay.clone());
        self.scratch.check_out(tree.commit.unwrap_or(tree.base), &combined)?;
        let artifacts = artifacts::list_recorded_artifacts(&tree.repo)?;
        Ok(artifacts.iter().try_for_each(|path| self.scratch.remove_path(path))?)
    }

    /// Rewrites the paths and environment in `spec` from the worktree to this checkout.
    pub(super) fn relocate_command(&self, spec: &mut CommandSpec) {
        let values = spec.env.iter_mut().map(|(_, value)| value);
        for text in spec.argv.iter_mut().chain(values).chain(&mut spec.expected_text) {
            *text = self.scratch.relocate_paths(text);
        }
        spec.dir = self.scratch.relocate_paths(&spec.dir.to_string_lossy()).into();
        spec.env.splice(0..0, self.variables.iter().cloned());
        let search_path = spec.get_variable("PYTHONPATH").filter(|path| !path.is_empty());
        let directories = [Some(self.python_hook_directory.clone()), search_path];
        let search_path = directories.into_iter().flatten().collect::<Vec<_>>().join(":");
        spec.env.push(("PYTHONPATH".to_owned(), search_path));
        spec.unset_variables = &GIT_VARIABLES;
    }
}

impl Drop for ScratchCheckout {
    fn drop(&mut self) {
        // An interrupted build or install may have left partially written files.
        if check_interrupt().is_err() {
            self.scratch.mark_for_deletion();
        }
        self.watchdog.get_mut().kill_process();
    }
}
