//! Synchronizes copies of the worktree's untracked files, with bounded disk usage.
//!
//! A copy keeps its source's mtime, so the two trees are compared without a manifest. A build cache
//! is the exception: it is copied once, and never synchronized again.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File, Metadata};
use std::io::ErrorKind::{NotFound, PermissionDenied};
use std::io::{self, BufRead};
use std::path::{Path, PathBuf};
use std::thread;

use reprogate_path::RepoPath;

use super::relocation::{PathRelocator, may_contain_worktree_paths};
use crate::caches::{is_cache_directory, is_derived_path};
use crate::error::WithPath;
use crate::{Result, files, get_ctime, platform};

/// The maximum total size copied without reflinks. The largest paths are omitted first.
pub const MAX_COPY_BYTES: u64 = 8 << 30;
/// The maximum number of entries in an untracked directory. Larger directories are not copied.
const MAX_ENTRY_COUNT: usize = 1_000_000;
const MAX_RELOCATED_BYTES: u64 = 16 << 20;
/// The number of files copied between two calls of [`ProgressObserver::should_continue`].
const BATCH_SIZE: usize = 512;

/// Observes the progress of a copy, and can cancel it.
pub trait ProgressObserver {
    /// Reports the number of files and bytes that are about to be copied.
    fn report_start(&mut self, file_count: usize, byte_count: u64);
    /// Returns false to cancel the copy.
    fn should_continue(&mut self) -> bool;
}

struct MirrorEntry {
    source: PathBuf,
    destination: PathBuf,
    metadata: Metadata,
}

/// One untracked path or external directory, with everything below it, parents first.
pub(super) struct MirrorSubtree {
    name: String,
    is_external: bool,
    /// The directory outside the worktree that was copied in place of a symlink to it.
    link_target: Option<PathBuf>,
    entries: Vec<MirrorEntry>,
    /// The build caches in this subtree that already exist at the destination.
    existing_caches: Vec<PathBuf>,
}

#[derive(Default)]
pub(super) struct DirectoryMirror {
    source_root: PathBuf,
    destination_root: PathBuf,
    /// Each mirrored path, with whether it is a build cache.
    paths: BTreeMap<String, bool>,
    pub omitted_paths: Vec<String>,
    pub relocation: PathRelocator,
}

/// Returns true if `path` is not copied: a linked worktree, a `.git` file, a special file, or cargo
/// output that is rebuilt in any new location.
fn is_excluded_from_mirror(path: &Path, metadata: &Metadata, is_in_cache: bool) -> bool {
    if metadata.is_dir() {
        let pointer = fs::read_to_string(path.join(".git"));
        pointer.is_ok_and(|text| text.contains("/worktrees/") && !text.contains("/modules/"))
            || (is_in_cache && path.ends_with("incremental"))
    } else {
        let is_in_deps = is_in_cache && path.with_file_name("").ends_with("deps");
        let is_test_binary = is_in_deps && path.extension().is_none();
        path.ends_with(".git") || is_test_binary || !(metadata.is_file() || metadata.is_symlink())
    }
}

/// Lists `path` recursively, skipping unreadable entries, which tests could not read either.
///
/// `path` is relative to `source_root`, or absolute for an external directory.
fn scan_subtree(path: &Path, destination: PathBuf, source_root: &Path) -> MirrorSubtree {
    let (source, is_external) = (source_root.join(path), path.is_absolute());
    let (mut entries, mut existing_caches) = (Vec::new(), Vec::new());
    // A link to a shared environment or build directory is followed, so that tests write to a copy.
    let is_outside =
        |path: &PathBuf| !path.starts_with(source_root) && !source_root.starts_with(path);
    let link_target = fs::canonicalize(&source).ok().filter(is_outside);
    let metadata = link_target.as_ref().unwrap_or(&source).symlink_metadata();
    let mut stack = Vec::from_iter(metadata.map(|metadata| (source, destination, metadata, false)));
    while let Some((source, destination, metadata, is_in_cache)) = stack.pop() {
        if is_excluded_from_mirror(&source, &metadata, is_in_cache) {
            continue;
        }
        if metadata.is_dir() {
            let is_cache = !is_in_cache && is_cache_directory(&source);
            if is_cache && files::is_directory(&destination) {
                existing_caches.push(destination);
                continue;
            }
            for entry in files::read_entries(&source) {
                let Ok(metadata) = entry.metadata() else { continue };
                let copy = destination.join(entry.file_name());
                stack.push((entry.path(), copy, metadata, is_in_cache || is_cache));
            }
        }
        entries.push(MirrorEntry { source, destination, metadata });
        if entries.len() > MAX_ENTRY_COUNT {
            break;
        }
    }
    let name = path.to_string_lossy().into_owned();
    MirrorSubtree { name, is_external, link_target, entries, existing_caches }
}

fn sum_sizes<'a>(entries: impl IntoIterator<Item = &'a MirrorEntry>) -> u64 {
    entries.into_iter().map(|entry| entry.metadata.len()).sum()
}

impl DirectoryMirror {
    pub fn new(source_root: &Path, destination_root: &Path) -> Self {
        let mut relocation = PathRelocator::default();
        relocation.add_mapping(source_root, destination_root);
        let (source_root, destination_root) = (source_root.into(), destination_root.into());
        Self { source_root, destination_root, relocation, ..Self::default() }
    }

    /// Chooses which of `paths` and `external` directories to mirror.
    pub fn select_subtrees(
        &mut self,
        paths: &[String],
        external: impl Iterator<Item = (PathBuf, PathBuf)>,
    ) -> Vec<MirrorSubtree> {
        let (source_root, destination_root) = (&*self.source_root, &*self.destination_root);
        // Bytecode of tracked files is invalid for their copies, whose mtimes differ.
        let paths = paths.iter().map(|path| Path::new(path.trim_end_matches('/')));
        let paths = paths.filter(|path| !path.ends_with("__pycache__"));
        let internal =
            paths.map(|path| scan_subtree(path, destination_root.join(path), source_root));
        let external = external.map(|(from, to)| scan_subtree(&from, to, source_root));
        let mut subtrees: Vec<_> = internal.chain(external).collect();
        subtrees.sort_by_cached_key(|subtree| sum_sizes(&subtree.entries));

        let mut copy_budget = MAX_COPY_BYTES;
        let mut disk_budget = platform::get_free_bytes(destination_root).unwrap_or(u64::MAX) / 2;
        subtrees.retain(|subtree| {
            let size = sum_sizes(&subtree.entries);
            let outdated = subtree.entries.iter().filter(|entry| !entry.is_up_to_date());
            let fits =
                size <= copy_budget && (size <= disk_budget || sum_sizes(outdated) <= disk_budget);
            let is_cache = is_cache_directory(&source_root.join(&subtree.name));
            let is_truncated = subtree.entries.len() > MAX_ENTRY_COUNT;
            if is_truncated || !(fits || subtree.can_reflink(destination_root)) {
                // Do not report an omitted cache, since that only slows the build.
                self.omitted_paths.extend((!is_cache).then(|| subtree.name.clone()));
                return false;
            }
            copy_budget = copy_budget.saturating_sub(size);
            disk_budget = disk_budget.saturating_sub(size);
            if !subtree.is_external {
                self.paths.insert(subtree.name.clone(), is_cache);
                if let Some(target) = &subtree.link_target {
                    self.relocation.add_mapping(target, &destination_root.join(&subtree.name));
                }
            } else if let Some(root_entry) = subtree.entries.first() {
                self.relocation.add_mapping(&root_entry.source, &root_entry.destination);
            }
            true
        });
        subtrees
    }

    /// Returns whether build output was copied, or `None` if `progress` cancelled.
    pub fn copy_subtrees(
        &self,
        subtrees: &[MirrorSubtree],
        progress: &mut dyn ProgressObserver,
    ) -> Result<Option<bool>> {
        let (mut outdated, mut has_new_output) = (Vec::new(), false);
        for subtree in subtrees {
            let entries = subtree.prepare_destination(&self.destination_root)?;
            has_new_output |= !entries.is_empty() && subtree.may_contain_build_output();
            outdated.extend(entries);
        }
        progress.report_start(outdated.len(), sum_sizes(outdated.iter().copied()));
        for batch in outdated.chunks(BATCH_SIZE) {
            if !progress.should_continue() {
                return Ok(None);
            }
            copy_in_parallel(batch, &self.relocation)?;
        }
        Ok(Some(has_new_output))
    }

    pub fn list_paths(&self) -> impl Iterator<Item = &str> {
        self.paths.keys().map(String::as_str)
    }

    fn is_mirrored(&self, path: &str) -> bool {
        RepoPath(path).ancestors().chain([path]).any(|ancestor| self.paths.contains_key(ancestor))
    }

    /// Removes an untracked `path` created by an earlier command, except for build caches.
    pub fn remove_unless_mirrored(&self, path: &str) -> Result<()> {
        let (copy, prefix) = (self.destination_root.join(path), format!("{path}/"));
        let mut following = self.paths.range(prefix.clone()..);
        if self.is_mirrored(path) || (is_cache_directory(&copy) && !copy.ends_with("__pycache__")) {
            Ok(())
        } else if following.next().is_some_and(|(next, _)| next.starts_with(&prefix)) {
            fs_err::read_dir(&copy)?.flatten().try_for_each(|entry| {
                self.remove_unless_mirrored(&format!("{prefix}{}", entry.file_name().display()))
            })
        } else {
            files::remove_path(&copy)
        }
    }

    /// Resets the untracked file `path` to the worktree's version, or removes it if there is none.
    pub fn reset_file(&self, path: &Path) -> Result<()> {
        let (source, destination) = (self.source_root.join(path), self.destination_root.join(path));
        let is_mirrored = self.is_mirrored(&path.to_string_lossy());
        let metadata = source.metadata().ok().filter(|file| is_mirrored && file.is_file());
        let Some(metadata) = metadata else { return files::remove_path(&destination) };
        let entry = MirrorEntry { source, destination, metadata };
        let is_link = entry.destination.is_symlink();
        if is_link || entry.is_up_to_date() { Ok(()) } else { entry.copy(&self.relocation) }
    }

    /// Copies again each mirrored path, and each of `changed_paths` below one, that a test or
    /// another commit has removed. A build cache would be stale, and is not copied again.
    pub fn restore_missing_paths<'a>(
        &'a self,
        changed_paths: impl Iterator<Item = &'a str>,
    ) -> Result<()> {
        let mirrored = self.paths.iter().filter(|(_, is_cache)| !**is_cache);
        let mirrored = mirrored.map(|(path, _)| path.as_str());
        for path in mirrored.chain(changed_paths.filter(|path| self.is_mirrored(path))) {
            let copy = self.destination_root.join(path);
            let is_orphaned = || is_derived_path(&copy) && !copy.parent().is_some_and(Path::is_dir);
            let is_missing = copy.symlink_metadata().is_err_and(|error| error.kind() == NotFound);
            if is_missing && !is_orphaned() {
                let subtree = scan_subtree(Path::new(path), copy, &self.source_root);
                for entry in subtree.prepare_destination(&self.destination_root)? {
                    entry.copy(&self.relocation)?;
                }
            }
        }
        Ok(())
    }
}

fn copy_in_parallel(entries: &[&MirrorEntry], relocation: &PathRelocator) -> Result<()> {
    let thread_count = thread::available_parallelism().map_or(1, usize::from);
    let copy_all = |chunk: &[&MirrorEntry]| chunk.iter().try_for_each(|file| file.copy(relocation));
    thread::scope(|scope| {
        let chunks = entries.chunks(entries.len().div_ceil(thread_count));
        let threads: Vec<_> = chunks.map(|chunk| scope.spawn(move || copy_all(chunk))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("copying does not panic"))
    })
}

impl MirrorSubtree {
    fn can_reflink(&self, destination_root: &Path) -> bool {
        let probe = destination_root.with_file_name(".reprogate-reflink");
        let file = self.entries.iter().find(|entry| entry.metadata.is_file());
        file.is_some_and(|entry| reflink_copy::reflink(&entry.source, &probe).is_ok())
            && fs::remove_file(probe).is_ok()
    }

    /// Returns false for dependencies and dotfiles, which change often but are not build output.
    fn may_contain_build_output(&self) -> bool {
        let path = Path::new(&self.name);
        let is_dot_file = path.file_name().is_some_and(|name| name.as_encoded_bytes()[0] == b'.');
        let is_environment = |entry: &MirrorEntry| entry.source.join("pyvenv.cfg").exists();
        let root_entry = self.entries.first();
        !(path.ends_with("node_modules")
            || root_entry.is_some_and(is_environment)
            || (is_dot_file && root_entry.is_some_and(|entry| !entry.metadata.is_dir())))
    }

    /// Creates the directories, deletes what the source no longer has, and returns the files to copy.
    fn prepare_destination(&self, destination_root: &Path) -> Result<Vec<&MirrorEntry>> {
        let Some(root_entry) = self.entries.first() else { return Ok(Vec::new()) };
        if self.is_external {
            crate::store::create_parent_directory(&root_entry.destination)?;
        } else {
            files::ensure_parents(destination_root, &self.name)?;
        }
        let destinations = self.entries.iter().map(|entry| &entry.destination);
        let expected: HashSet<_> = destinations.chain(&self.existing_caches).collect();
        let mut outdated = Vec::new();
        for entry in &self.entries {
            if !entry.metadata.is_dir() {
                outdated.extend((!entry.is_up_to_date()).then_some(entry));
            } else if !files::ensure_directory(&entry.destination)? {
                for child in fs_err::read_dir(&entry.destination)?.flatten() {
                    let path = child.path();
                    if !expected.contains(&path) && !is_cache_directory(&path) {
                        files::remove_path(&path)?;
                    }
                }
            }
        }
        Ok(outdated)
    }
}

impl MirrorEntry {
    /// Returns true if the copy is up to date. Checks ctime too: package managers reset mtimes.
    fn is_up_to_date(&self) -> bool {
        self.destination.symlink_metadata().is_ok_and(|copy| {
            copy.file_type() == self.metadata.file_type()
                && get_ctime(&self.metadata) < get_ctime(&copy)
                && copy.modified().ok() == self.metadata.modified().ok()
        })
    }

    fn copy(&self, relocation: &PathRelocator) -> Result<()> {
        files::remove_path(&self.destination)?;
        match self.write_copy(relocation) {
            // The source may have been deleted since the scan.
            Err(error) if matches!(error.kind(), NotFound | PermissionDenied) => Ok(()),
            result => result.with_path(&self.destination),
        }
    }

    fn write_copy(&self, relocation: &PathRelocator) -> io::Result<()> {
        let Self { source, destination, metadata } = self;
        if metadata.is_symlink() {
            platform::symlink(relocation.relocate_link(source, destination)?, destination)?;
        } else if let Some(text) = self.read_relocated_text(relocation) {
            fs::write(destination, text)?;
            fs::set_permissions(destination, metadata.permissions())?;
        } else {
            reflink_copy::reflink_or_copy(source, destination)?;
        }
        platform::set_mtime(destination, metadata.modified()?)
    }

    /// Returns the file's relocated text, if that differs from its text.
    fn read_relocated_text(&self, relocation: &PathRelocator) -> Option<String> {
        (self.metadata.len() <= MAX_RELOCATED_BYTES && may_contain_worktree_paths(&self.source))
            .then_some(())?;
        let mut reader = io::BufReader::new(File::open(&self.source).ok()?);
        // Skip a binary file, in which a path of another length would shift the later offsets.
        (!reader.fill_buf().ok()?.contains(&0)).then_some(())?;
        let text = io::read_to_string(reader).ok().filter(|text| !text.contains('\0'))?;
        Some(relocation.apply(&text)).filter(|relocated| *relocated != text)
    }
}
