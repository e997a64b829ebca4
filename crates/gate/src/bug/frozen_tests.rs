//! Compares the current tests with the confirmed tests. Every change is reported to the reviewer.

use std::collections::BTreeSet;

use reprogate_policy::confirmed_lines::{find_missing_line, find_missing_line_ignoring_format};
use reprogate_policy::mixed::SplitContent;
use reprogate_policy::{
    diff, disabled_tests, imports, is_accepted_snapshot, is_benchmark, is_pending_snapshot,
    is_runner_config,
};
use reprogate_repo::{FileVersion, Overlay};

use super::{Amendment, FileSnapshots, LocalBugState, Repro};
use crate::messages::format_list;
use crate::reason::Result;
use crate::workspace::{Redactor, WorktreeDiff, read_version_text};

/// The size limit of an amendment's diff, so that a regenerated snapshot cannot inflate the record.
const MAX_DIFF_BYTES: usize = 16 << 10;

/// Returns true if `new` has the command of `old`, or fails only tests that `old` failed.
fn covers_same_tests(old: &Repro, new: &Repro) -> bool {
    let (old_tests, new_tests) = (&old.failure.tests, &new.failure.tests);
    old.test.command == new.test.command
        || (!new_tests.is_empty() && new_tests.iter().all(|test| old_tests.contains(test)))
}

/// Returns true if the command, failed tests or test files of `repro` suggest that it runs `path`.
fn may_run_benchmark(repro: &Repro, path: &str) -> bool {
    let description = format!("{} {:?}", repro.test.command, repro.failure.tests).to_lowercase();
    description.contains("bench")
        || description.contains("--all-targets")
        || repro.test_files.contains_key(path)
}

/// Returns true if `a` and `b` have the same lines, ignoring blank lines.
fn has_same_lines(a: &str, b: &str) -> bool {
    find_missing_line(a, b).is_none() && find_missing_line(b, a).is_none()
}

impl LocalBugState {
    /// Returns true if the tests in `path` must stay as they were confirmed.
    pub fn is_frozen(&self, path: &str) -> bool {
        let is_run = || self.bug.repros.iter().any(|repro| may_run_benchmark(repro, path));
        !is_pending_snapshot(path) && (!is_benchmark(path) || is_run())
    }

    /// Returns true if `path` is a test snapshot that did not exist on base or at `confirm`.
    fn is_new_snapshot(&self, tree: &WorktreeDiff, path: &str) -> bool {
        is_accepted_snapshot(path) && !self.tests.files.contains_key(path) && tree.is_added(path)
    }

    /// Returns the overlay that restores the confirmed tests, keeping changes that need no
    /// amendment.
    pub fn build_confirmed_overlay(&self, tree: &WorktreeDiff) -> Result<Overlay> {
        let mut overlay = self.tests.build_overlay(tree)?;
        overlay.retain(|path, _| self.is_frozen(path) && !self.is_new_snapshot(tree, path));
        for path in self.list_test_paths(tree)? {
            let Some(version) = overlay.get(path) else { continue };
            let texts = read_version_text(&tree.repo, version)?.zip(tree.read_text(path)?);
            let Some((confirmed, current)) = texts else { continue };
            let stripped = imports::strip_removed_imports(path, &confirmed, &current);
            if has_same_lines(&stripped, &confirmed) {
                continue;
            }
            if has_same_lines(&stripped, &current) {
                overlay.remove(path);
            } else {
                overlay.insert(path.to_owned(), FileVersion::Bytes(stripped.into_bytes()));
            }
        }
        Ok(overlay)
    }

    /// Calls `compare` on the confirmed and current tests in `path`. If the file is unchanged since
    /// `confirm`, returns `T::default()`.
    fn compare_tests<T: Default>(
        &self,
        tree: &WorktreeDiff,
        path: &str,
        compare: impl FnOnce(&str, &str) -> T,
    ) -> Result<T> {
        if self.tests.files.get(path).is_some_and(|entry| tree.is_changed_to(path, *entry)) {
            return Ok(T::default());
        }
        let confirmed = match self.tests.get_version(&tree.repo, path) {
            Some(version) => read_version_text(&tree.repo, &version)?,
            None => tree.read_base_text(path)?,
        };
        let current = tree.read_text(path)?;
        let split = |text| SplitContent::new(path, tree.get_class(path), text);
        Ok(compare(&split(confirmed.as_deref()).tests, &split(current.as_deref()).tests))
    }

    /// Returns a confirmed line missing from `path`, ignoring formatting and removed imports.
    pub fn find_missing_line(&self, tree: &WorktreeDiff, path: &str) -> Result<Option<String>> {
        if !self.is_frozen(path) {
            return Ok(None);
        }
        self.compare_tests(tree, path, |confirmed, current| {
            let confirmed = imports::strip_removed_imports(path, confirmed, current);
            Some(find_missing_line_ignoring_format(&confirmed, current)?.trim().to_owned())
        })
    }

    fn list_test_paths<'a>(&'a self, tree: &'a WorktreeDiff) -> Result<BTreeSet<&'a str>> {
        Ok(self.tests.files.keys().map(String::as_str).chain(tree.list_changed_tests()?).collect())
    }

    fn diff_tests(&self, tree: &WorktreeDiff) -> Result<String> {
        let mut diff_text = String::new();
        for path in self.list_test_paths(tree)? {
            let create_patch = |confirmed: &str, current: &str| {
                (!confirmed.lines().eq(current.lines()))
                    .then(|| diff::format_unified_diff(path, Some(confirmed), Some(current)))
            };
            diff_text.extend(self.compare_tests(tree, path, create_patch)?);
        }
        // Redact before truncating to `MAX_DIFF_BYTES`: a truncated credential matches no pattern.
        let redactor = Redactor::new(tree.repo.root(), &self.secrets);
        let mut diff_text = redactor.redact_text(&diff_text);
        redactor.redact_published_texts(tree, [&mut diff_text]);
        if diff_text.len() > MAX_DIFF_BYTES {
            diff_text.truncate(diff_text.floor_char_boundary(MAX_DIFF_BYTES));
            diff_text.push_str("\n(truncated)\n");
        }
        Ok(diff_text)
    }

    /// Saves the current tests as the confirmed tests, and appends the diff to any open amendment.
    pub fn update_confirmed_tests(&mut self, tree: &WorktreeDiff) -> Result<()> {
        if let Some(index) = self.bug.amendments.iter().rposition(|amendment| amendment.is_open) {
            let diff = self.diff_tests(tree)?;
            self.bug.amendments[index].diff.push_str(&diff);
        }
        // A submodule that already differed from base at `confirm` is excluded from the fix.
        let submodules = tree.changes.keys().filter(|path| tree.is_submodule(path));
        let paths = tree.list_changed_tests()?.into_iter().chain(submodules.map(String::as_str));
        self.tests = FileSnapshots::capture_files(tree, &self.bug.id, paths)?;
        self.bug.test_hashes = tree.compute_test_hashes()?;
        Ok(())
    }

    /// Returns the test files that may have been weakened since the last `confirm`.
    fn list_weakened_tests(
        &self,
        tree: &WorktreeDiff,
        any_change_counts: bool,
    ) -> Result<Vec<String>> {
        // A cloned record has test hashes but no file snapshots.
        let has_snapshots = self.tests != FileSnapshots::default();
        let (hashes, mut weakened_paths) = (tree.compute_test_hashes()?, Vec::new());
        for path in self.list_test_paths(tree)? {
            let only_removes_imports = |confirmed: &str, current: &str| {
                let stripped = imports::strip_removed_imports(path, confirmed, current);
                !has_same_lines(&stripped, confirmed) && has_same_lines(&stripped, current)
            };
            let is_allowed_change = || -> Result<bool> {
                Ok(self.is_new_snapshot(tree, path)
                    || self.compare_tests(tree, path, only_removes_imports)?)
            };
            if !self.is_frozen(path) || (has_snapshots && is_allowed_change()?) {
                continue;
            }
            let differs = self.bug.test_hashes.get(path) != hashes.get(path);
            let weakens = |confirmed: &str, current: &str| {
                let confirmed = &imports::strip_removed_imports(path, confirmed, current);
                find_missing_line_ignoring_format(confirmed, current).is_some()
                    || disabled_tests::disables_existing_test(path, confirmed, current)
            };
            if (differs && (any_change_counts || !has_snapshots || is_runner_config(path)))
                || (has_snapshots && self.compare_tests(tree, path, weakens)?)
            {
                weakened_paths.push(path.to_owned());
            }
        }
        Ok(weakened_paths)
    }

    /// Adds newly confirmed `repros`, and returns the reasons of the resulting amendments.
    ///
    /// If `is_fixed`, the repros already pass, so any change to their tests counts as weakening.
    pub fn add_repros(
        &mut self,
        tree: &WorktreeDiff,
        repros: &[Repro],
        replace: bool,
        is_fixed: bool,
    ) -> Result<Vec<String>> {
        let find_same_command =
            |old: &Repro| repros.iter().find(|new| new.test.command == old.test.command);
        let changed = if self.bug.repros.is_empty() || self.bug.is_amending() {
            Vec::new()
        } else {
            let covers_existing_tests =
                |new| self.bug.repros.iter().any(|old| covers_same_tests(old, new));
            self.list_weakened_tests(tree, is_fixed && repros.iter().any(covers_existing_tests))?
        };
        let mut new_amendments = Vec::new();
        if !changed.is_empty() {
            let reason = format!("confirmed again after changing {}", format_list(&changed));
            new_amendments.push(Amendment { reason, is_open: false, diff: self.diff_tests(tree)? });
        }

        let is_amended = !changed.is_empty() || self.bug.is_amending();
        self.bug.repros.retain(|old| {
            // The same command with different failing tests is a separate bug, so `old` is kept.
            let successor = find_same_command(old).filter(|new| {
                is_amended || replace || old.failure.find_mismatch(&new.failure).is_none()
            });
            let is_weaker = |new: &Repro| {
                let old_modes = &old.test.options.modes;
                new.get_required_pass_count() * 2 <= old.get_required_pass_count()
                    || (old_modes.is_some() && new.test.options.modes != *old_modes)
            };
            if successor.map_or(replace, is_weaker) {
                let reason = format!("replaced the repro: {}", old.test.command);
                new_amendments.push(Amendment { reason, is_open: false, diff: String::new() });
            }
            !replace && successor.is_none()
        });
        self.bug.repros.extend_from_slice(repros);
        self.update_confirmed_tests(tree)?;
        let reasons = new_amendments.iter().map(|amendment| amendment.reason.clone()).collect();
        self.bug.amendments.extend(new_amendments);
        Ok(reasons)
    }
}
