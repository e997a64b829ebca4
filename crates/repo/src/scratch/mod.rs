//! A scratch checkout: a private copy of the worktree, in which other versions of the code run.
//!
//! The invariant: the worktree is only read. Nothing is hard-linked, since a link shares writes.
//! Git writes the tracked files, and everything else is mirrored from the worktree.
//!
//! ```text
//! USER_DIRECTORY/scratch/N/   one slot, which later commands for the same worktree reuse
//!   tree/PARENTS/NAME/        the checkout, among links to the real checkout's siblings
//!   external/                 copies of directories outside the worktree that tests would write to
//!   index                     git's index of the checkout
//!   temporary/                files of the current command
//! ```

mod databases;
mod git_directory;
mod mirror;
mod relocation;
mod siblings;
mod slot;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use fs_err as fs;
use mirror::DirectoryMirror;
pub use mirror::{MAX_COPY_BYTES, ProgressObserver};
use reprogate_path::RepoPath;
use slot::ScratchSlot;
pub use slot::{ScratchLocation, discard_slot, remove_scratch_checkouts};

use crate::caches::{self, find_derived_only_directories, is_cache_directory, is_derived_path};
use crate::overlay::{self, FileVersion, Overlay};
use crate::subprocess::GitCommand;
use crate::{ObjectId, Repo, Result, files, platform};

/// The size above which a build cache is deleted. A cache grows with every commit that is built.
const MAX_CACHE_BYTES: u64 = 2 * MAX_COPY_BYTES;

/// Options for populating a scratch checkout.
#[derive(Default)]
pub struct ScratchOptions {
    /// An alternative path to the worktree root, through a symlink.
    pub root_alias: Option<PathBuf>,
    /// Directories outside the worktree that are also copied.
    pub external_directories: Vec<PathBuf>,
    /// Untracked paths that are not copied. Directory paths end in a slash.
    pub excluded_paths: BTreeSet<String>,
}

pub struct ScratchDirectory {
    repo: Rc<Repo>,
    slot: ScratchSlot,
    root: PathBuf,
    mirror: DirectoryMirror,
    /// The commit and the overlay's paths from the last [`Self::check_out`].
    checked_out: RefCell<Option<(ObjectId, Vec<String>)>>,
}

impl ScratchDirectory {
    /// Acquires a slot, which is unusable until [`Self::synchronize`] and [`Self::check_out`] run.
    pub fn open(repo: Rc<Repo>, location: ScratchLocation) -> Result<Self> {
        let slot = ScratchSlot::acquire(repo.root(), location)?;
        let root = siblings::link_siblings(repo.root(), &slot.directory)?;
        let (mirror, checked_out) = Default::default();
        let scratch = Self { repo, slot, root, mirror, checked_out };
        let temporary = scratch.get_temporary_directory();
        files::remove_directory(&temporary)?;
        fs::create_dir_all(&temporary)?;
        Ok(scratch)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Returns the directory to pass to [`discard_slot`] if this process is killed.
    pub fn get_slot_directory(&self) -> &Path {
        &self.slot.directory
    }

    /// Marks the checkout for deletion on drop, so that no later command reuses it.
    pub fn mark_for_deletion(&mut self) {
        self.slot.owner = None;
    }

    /// Returns a directory outside [`Self::root`] that is initially empty.
    pub fn get_temporary_directory(&self) -> PathBuf {
        self.slot.directory.join("temporary")
    }

    /// Returns the location of the copy of `directory`, which is outside the worktree.
    pub fn get_external_copy_path(&self, directory: &Path) -> PathBuf {
        let name = ObjectId::hash_bytes(directory.as_os_str().as_encoded_bytes()).to_short_hex();
        self.slot.directory.join("external").join(name)
    }

    /// Returns the untracked paths that exceeded [`MAX_COPY_BYTES`] or the free disk space.
    pub fn get_omitted_paths(&self) -> &[String] {
        &self.mirror.omitted_paths
    }

    /// Returns `text` with each path into the worktree replaced by the same path into the copy.
    pub fn relocate_paths(&self, text: &str) -> String {
        self.mirror.relocation.apply(text)
    }

    /// Reverses [`Self::relocate_paths`].
    pub fn restore_original_paths(&self, text: &str) -> String {
        self.mirror.relocation.invert().apply(text)
    }

    /// Updates the untracked files from the worktree. Returns false if `progress` cancelled.
    pub fn synchronize(
        &mut self,
        options: &ScratchOptions,
        progress: &mut dyn ProgressObserver,
    ) -> Result<bool> {
        let mut paths = self.repo.run_ls_files(&["--others", "--directory"])?;
        let is_excluded = |path: &str| options.excluded_paths.contains(path);
        paths.retain(|path| {
            let mut directories = RepoPath(path).ancestors();
            !is_excluded(path)
                && !directories.any(|directory| is_excluded(&format!("{directory}/")))
        });
        paths.extend(self.repo.list_submodules());
        let mut mirror = DirectoryMirror::new(self.repo.root(), &self.root);
        let aliases = relocation::list_home_aliases(self.repo.root());
        for alias in aliases.iter().chain(&options.root_alias) {
            mirror.relocation.add_mapping(alias, &self.root);
        }
        let external = options.external_directories.iter();
        let external = external.map(|source| (source.clone(), self.get_external_copy_path(source)));
        let subtrees = mirror.select_subtrees(&paths, external);
        let Some(has_new_output) = mirror.copy_subtrees(&subtrees, progress)? else {
            return Ok(false);
        };
        if has_new_output {
            // The copied build output came from the worktree. Without an index, git rewrites every
            // tracked file, so that build tools see sources newer than that output.
            crate::store::remove_file(&self.get_index_path())?;
        }
        self.mirror = mirror;
        for path in self.repo.list_submodules() {
            let source = self.repo.root().join(&path);
            git_directory::create_for_submodule(&source, &self.root.join(path))?;
        }
        git_directory::create_git_directory(&self.repo, &self.root).map(|()| true)
    }

    /// Resets the tracked files to `commit`, discarding changes by runs, and applies `overlay`.
    ///
    /// A file that needs no change keeps its mtime, so that builds stay incremental.
    pub fn check_out(&self, commit: ObjectId, overlay: &Overlay) -> Result<()> {
        let previous = self.checked_out.replace(Some((commit, overlay.keys().cloned().collect())));
        let is_first = previous.is_none();
        let (previous_commit, previous_paths) = previous.unwrap_or((commit, Vec::new()));
        let mut changed_paths: BTreeSet<_> =
            previous_paths.iter().chain(overlay.keys()).cloned().collect();
        changed_paths.extend(self.repo.diff_commits(previous_commit, commit)?.into_keys());
        let get_metadata = |path| Some((path, self.root.join(path).symlink_metadata().ok()?));
        let replaced: Vec<_> = changed_paths.iter().filter_map(get_metadata).collect();

        for path in &previous_paths {
            self.remove_path(path)?;
        }
        let revision = commit.to_string();
        self.run_git(&["read-tree", "--reset", "-u", "--no-recurse-submodules", &revision])?;
        git_directory::set_head(&self.root, commit, &self.get_index_path())?;
        // An untracked entry is `? PATH`, and a tracked one is `TAG MODE ID STAGE\tPATH`.
        let listing =
            self.run_git(&["ls-files", "-z", "-t", "--stage", "--others", "--directory"])?;
        let entries = listing.split('\0').filter_map(|entry| entry.split_once(' '));
        let untracked = entries.clone().filter(|(tag, _)| *tag == "?");
        let untracked = untracked.map(|(_, path)| path.trim_end_matches('/'));
        let links = entries.filter(|(tag, entry)| *tag != "?" && entry.starts_with("120000 "));
        let links = links.filter_map(|(_, entry)| Some(entry.split_once('\t')?.1));
        if is_first {
            untracked.clone().try_for_each(|path| self.mirror.remove_unless_mirrored(path))?;
        }
        for path in databases::find_databases(&self.root, untracked.map(PathBuf::from)) {
            self.mirror.reset_file(&path)?;
        }
        if is_first || previous_commit != commit {
            self.remove_oversized_caches()?;
        }
        self.mirror.restore_missing_paths(changed_paths.iter().map(String::as_str))?;
        self.apply_overlay(overlay)?;
        self.relocate_links(links.chain(overlay.keys().map(String::as_str)))?;

        let derived =
            self.mirror.list_paths().filter(|path| is_derived_path(&self.root.join(path)));
        let removed = changed_paths.iter().filter(|path| !self.root.join(path).exists());
        let paths = removed.map(String::as_str).chain(derived);
        for directory in find_derived_only_directories(&self.root, paths) {
            self.remove_path(directory)?;
        }
        for (name, replaced) in replaced {
            let path = self.root.join(name);
            let file = path.symlink_metadata();
            if file.is_ok_and(|file| caches::has_same_cache_key(name, &file, &replaced)) {
                caches::refresh_mtime(&path, name, Some(&replaced))?;
            }
        }
        Ok(())
    }

    /// Removes a file or directory. A symbolic link above `path` is not followed.
    pub fn remove_path(&self, path: &str) -> Result<()> {
        let path = self.root.join(path.trim_end_matches('/'));
        let has_real_parent = path.parent().is_some_and(files::exists_at_exact_path);
        if has_real_parent { files::remove_path(&path) } else { Ok(()) }
    }

    fn apply_overlay(&self, overlay: &Overlay) -> Result<()> {
        let staging = self.get_temporary_directory().join("staging");
        files::remove_directory(&staging)?;
        fs::create_dir_all(&staging)?;
        overlay::stage_files(&self.repo, overlay, &staging)?;
        for path in overlay.keys() {
            self.remove_path(path)?;
        }
        for (name, _) in overlay.iter().filter(|(_, version)| **version != FileVersion::Absent) {
            let (staged, path) = (staging.join("new").join(name), self.root.join(name));
            files::ensure_parents(&self.root, name)?;
            caches::refresh_mtime(&staged, name, None)?;
            fs::rename(&staged, &path)?;
        }
        Ok(())
    }

    /// Redirects each symlink in `names` whose target is an absolute path into the worktree.
    fn relocate_links<'a>(&self, names: impl Iterator<Item = &'a str>) -> Result<()> {
        for name in names {
            let path = self.root.join(name);
            let Ok(target) = fs::read_link(&path) else { continue };
            let relocated = target.to_str().map(|target| self.relocate_paths(target));
            if let Some(relocated) = relocated.filter(|relocated| target != Path::new(relocated)) {
                self.remove_path(name)?;
                platform::symlink(relocated, &path)?;
            }
        }
        Ok(())
    }

    fn remove_oversized_caches(&self) -> Result<()> {
        let entries = files::read_entries(&self.root);
        let entries = entries.chain(files::read_entries(&self.slot.directory.join("external")));
        let mirrored = self.mirror.list_paths().map(|path| self.root.join(path));
        let candidates: BTreeSet<_> = entries.map(|entry| entry.path()).chain(mirrored).collect();
        for path in candidates.iter().filter(|path| is_cache_directory(path)) {
            if files::get_directory_size(path) > MAX_CACHE_BYTES {
                files::remove_path(path)?;
            }
        }
        Ok(())
    }

    fn get_index_path(&self) -> PathBuf {
        self.slot.directory.join("index")
    }

    /// Runs git on the checkout, with the real git directory and its filters.
    fn run_git(&self, args: &[&str]) -> Result<String> {
        let work_tree = format!("--work-tree={}", self.root.display());
        let args = [&[&*work_tree], args].concat();
        GitCommand::with_index(self.repo.root(), &self.get_index_path(), &args).capture_stdout()
    }
}
