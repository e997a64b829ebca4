//! Builds overlays, which transform the current tree into another tree.
//!
//! Every swap comes from [`WorktreeDiff::merge_overlays`] on a source and a test overlay.

use std::collections::BTreeSet;

use reprogate_path::RepoPath;
use reprogate_policy::mixed::{self, SplitContent};
use reprogate_policy::{FileClass, get_lockfile_manifest};
use reprogate_repo::{FileMode, FileVersion, ObjectId, Overlay};

use super::{WorktreeDiff, read_version_text};
use crate::reason::Result;

/// The overlay of the current tree, which swaps nothing.
pub(crate) const EMPTY_OVERLAY: &Overlay = &Overlay::new();

impl WorktreeDiff {
    /// Returns the overlay of `commit`, without submodules or protected or pre-existing files.
    pub fn build_commit_overlay(&self, commit: ObjectId) -> Result<Overlay> {
        let since_base = self.repo.diff_commits(self.base, commit)?;
        let mut overlay = Overlay::new();
        for path in self.changes.keys().chain(since_base.keys()) {
            let (current_change, commit_change) = (self.changes.get(path), since_base.get(path));
            let base_entry = current_change.or(commit_change).and_then(|change| change.base);
            let current_entry = current_change.map_or(base_entry, |change| change.current);
            let commit_entry = commit_change.map_or(base_entry, |change| change.current);
            let mut entries = current_entry.iter().chain(&commit_entry);
            let is_submodule = entries.any(|entry| entry.mode == FileMode::Submodule);
            let is_outside_sparse_checkout = current_entry.is_some()
                && self.commit.is_none()
                && self.repo.root().join(path).symlink_metadata().is_err();
            if current_entry != commit_entry
                && !is_submodule
                && !self.is_preexisting(path)
                && !is_outside_sparse_checkout
                && self.get_class(path) != FileClass::Protected
            {
                overlay.insert(path.clone(), commit_entry.into());
            }
        }
        Ok(overlay)
    }

    /// Returns the overlay of base's source with the current tests.
    pub fn build_unfixed_overlay(&self) -> Result<Overlay> {
        self.merge_overlays(&self.build_commit_overlay(self.base)?, EMPTY_OVERLAY)
    }

    /// Combines the non-test files of the overlay `source` with the tests of the overlay `tests`.
    pub fn merge_overlays(&self, source: &Overlay, tests: &Overlay) -> Result<Overlay> {
        let mut overlay = Overlay::new();
        for path in source.keys().chain(tests.keys()).collect::<BTreeSet<_>>() {
            let version = match (self.get_class(path), get_lockfile_manifest(path)) {
                (FileClass::Test, _) => tests.get(path).cloned(),
                (FileClass::Mixed, _) => self.merge_mixed_file(path, source, tests)?,
                (_, Some(manifest)) => {
                    self.select_lockfile_version(path, manifest, source, tests)?
                }
                _ => source.get(path).cloned(),
            };
            overlay.extend(version.map(|version| (path.clone(), version)));
        }
        self.remove_new_crates(source, &mut overlay);
        Ok(overlay)
    }

    /// Removes the tests of each crate that `source_overlay` lacks. They cannot be built without
    /// it, and their directory would still match a workspace's `members = ["crates/*"]`.
    fn remove_new_crates(&self, source_overlay: &Overlay, overlay: &mut Overlay) {
        let removed = source_overlay.iter().filter(|(_, version)| **version == FileVersion::Absent);
        let manifests = removed.filter(|(path, _)| self.get_class(path) != FileClass::Test);
        for directory in manifests.filter_map(|(path, _)| path.strip_suffix("/Cargo.toml")) {
            let prefix = format!("{directory}/");
            let descendants = source_overlay.range(prefix.clone()..);
            let descendants = descendants.take_while(|(path, _)| path.starts_with(&prefix));
            // A manifest may also be added in a directory that already has files on base.
            if descendants.clone().all(|(_, version)| *version == FileVersion::Absent) {
                overlay.extend(descendants.map(|(path, version)| (path.clone(), version.clone())));
            }
        }
    }

    /// Returns the text of `path` with `overlay` applied.
    fn read_overlay_text(&self, overlay: &Overlay, path: &str) -> Result<Option<String>> {
        let Some(version) = overlay.get(path) else { return self.read_text(path) };
        read_version_text(&self.repo, version)
    }

    fn merge_mixed_file(
        &self,
        path: &str,
        source_overlay: &Overlay,
        test_overlay: &Overlay,
    ) -> Result<Option<FileVersion>> {
        let source = self.read_overlay_text(source_overlay, path)?;
        let tests = self.read_overlay_text(test_overlay, path)?;
        if source.iter().chain(&tests).any(|text| text.starts_with('\0')) {
            // The file is too large to split into source and tests.
            return Ok(source_overlay.get(path).cloned());
        }
        let merged = mixed::merge_versions(path, source.as_deref(), tests.as_deref());
        let current = self.read_text(path)?;
        let split = |text| SplitContent::new(path, FileClass::Mixed, text);
        let (new, old) = (split(merged.as_deref()), split(current.as_deref()));
        let is_unchanged = new.has_same_source(&old) && new.has_same_tests(&old);
        Ok(match &merged {
            _ if is_unchanged && merged.is_some() == current.is_some() => None,
            _ if merged.as_deref() == source.as_deref() => source_overlay.get(path).cloned(),
            Some(text) => Some(FileVersion::Bytes(text.as_bytes().to_vec())),
            None => Some(FileVersion::Absent),
        })
    }

    /// Selects the lockfile version that matches the manifests below it, as `--locked` requires.
    fn select_lockfile_version(
        &self,
        path: &str,
        manifest: &str,
        source_overlay: &Overlay,
        test_overlay: &Overlay,
    ) -> Result<Option<FileVersion>> {
        let directory = RepoPath(path).parent_prefix();
        let (mut source_differs, mut tests_differ) = (false, false);
        let is_manifest = |other: &&String| {
            other.starts_with(directory) && RepoPath(other).file_name() == manifest
        };
        for other in source_overlay.keys().filter(is_manifest) {
            let source_side = self.read_overlay_text(source_overlay, other)?;
            let test_side = self.read_overlay_text(test_overlay, other)?;
            let [source_side, test_side] = [&source_side, &test_side]
                .map(|text| SplitContent::new(other, self.get_class(other), text.as_deref()));
            source_differs |= !source_side.has_same_source(&test_side);
            tests_differ |= !source_side.has_same_tests(&test_side);
        }
        // Never delete a lockfile: the tool would regenerate it over the network.
        Ok(match source_overlay.get(path) {
            Some(FileVersion::Committed(entry)) if source_differs || !tests_differ => {
                Some(FileVersion::Regenerated(*entry))
            }
            _ => None,
        })
    }
}
