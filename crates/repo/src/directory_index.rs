//! An index of the worktree's directory entries, used to detect paths created between scans.
//!
//! `git status` omits ignored files and empty directories. The first scan reads every directory;
//! later scans reread only those whose ctime changed. File metadata is never read.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::fs::{self, Metadata};
use std::path::Path;

use crate::files::read_entries;
use crate::platform::FileFingerprint;
use crate::{ObjectId, Repo, Result};

/// The maximum number of entries per scan, since an ignored directory can be arbitrarily large.
const MAX_ENTRY_COUNT: usize = 200_000;
/// Entries that identify a nested repository, virtual environment, cache or build directory.
const EXCLUSION_MARKERS: [&str; 5] =
    [".git", "pyvenv.cfg", "CACHEDIR.TAG", "CMakeCache.txt", "build.ninja"];

/// Maps each directory path to its entries. Paths end in a slash, except for the root's.
#[derive(Default)]
pub struct DirectoryIndex(HashMap<String, DirectorySnapshot>);

struct DirectorySnapshot {
    /// `None` if the directory changed too recently for its fingerprint to be reliable.
    fingerprint: Option<FileFingerprint>,
    /// The names of the entries. Subdirectory names end in a slash.
    names: Vec<String>,
}

impl DirectorySnapshot {
    fn read(path: &Path, current: FileFingerprint) -> Option<Self> {
        let (fingerprint, mut names) = (current.is_stable().then_some(current), Vec::new());
        for entry in fs::read_dir(path).ok()? {
            let entry = entry.ok()?;
            let Ok(name) = entry.file_name().into_string() else { continue };
            let is_directory = entry.file_type().is_ok_and(|kind| kind.is_dir());
            names.push(if is_directory { name + "/" } else { name });
        }
        Some(Self { fingerprint, names })
    }

    fn is_excluded(&self) -> bool {
        self.names.iter().any(|name| EXCLUSION_MARKERS.contains(&name.trim_end_matches('/')))
    }
}

impl DirectoryIndex {
    /// Rescans `root`, and returns the new paths in the directories that were already indexed.
    pub fn update(&mut self, root: &Path, is_skipped: impl Fn(&str) -> bool) -> Vec<String> {
        let mut previous = std::mem::take(&mut self.0);
        let mut queue = VecDeque::from([String::new()]);
        let (mut new_paths, mut count) = (Vec::new(), 0);
        while let Some(path) = queue.pop_front().filter(|_| count < MAX_ENTRY_COUNT) {
            let absolute_path = root.join(&path);
            let Ok(metadata) = absolute_path.metadata() else { continue };
            let current = FileFingerprint::from_metadata(&metadata);
            let mut old = previous.remove(&path);
            let directory = old.take_if(|old| old.fingerprint == Some(current));
            let directory = directory.or_else(|| DirectorySnapshot::read(&absolute_path, current));
            let directory = directory.filter(|snapshot| path.is_empty() || !snapshot.is_excluded());
            let Some(directory) = directory else { continue };
            let names = directory.names.iter();
            let to_path = |name: &String| format!("{path}{name}");
            if let Some(old) = old {
                let old: HashSet<_> = old.names.iter().collect();
                new_paths.extend(names.clone().filter(|name| !old.contains(name)).map(to_path));
            }
            let subdirectories = names.filter(|name| name.ends_with('/')).map(to_path);
            queue.extend(subdirectories.filter(|child| child != ".git/" && !is_skipped(child)));
            count += directory.names.len();
            self.0.insert(path, directory);
        }
        new_paths.sort();
        new_paths
    }

    /// Returns `path` and its descendants, or `None` if the last scan did not cover all of them.
    pub fn list_subtree(&self, path: &str) -> Option<Vec<String>> {
        let mut paths = vec![path.to_owned()];
        if path.ends_with('/') {
            for name in &self.0.get(path)?.names {
                paths.extend(self.list_subtree(&format!("{path}{name}"))?);
            }
        }
        Some(paths)
    }

    /// Iterates over the paths of all indexed files.
    pub fn iter_files(&self) -> impl Iterator<Item = String> {
        self.0.iter().flat_map(|(path, directory)| {
            let files = directory.names.iter().filter(|name| !name.ends_with('/'));
            files.map(move |name| format!("{path}{name}"))
        })
    }
}

/// Returns a hash of the names, sizes and mtimes of the files at or under `path`. Renaming `path`
/// away and back does not change it.
pub fn fingerprint_tree(path: &Path) -> Option<ObjectId> {
    let metadata = path.symlink_metadata().ok()?;
    if !metadata.is_dir() {
        return Some(ObjectId::hash_json(&(metadata.len(), metadata.modified().ok())));
    }
    let entries = fs::read_dir(path).ok()?.flatten();
    let entries = entries
        .map(|entry| (entry.file_name().display().to_string(), fingerprint_tree(&entry.path())));
    Some(ObjectId::hash_json(&entries.collect::<BTreeMap<_, _>>()))
}

impl Repo {
    /// Returns the tracked files at or under `paths`.
    pub fn list_tracked_files(&self, paths: &[&str]) -> Result<Vec<String>> {
        let mut tracked = Vec::new();
        for batch in paths.chunks(500) {
            tracked.extend(self.run_ls_files(&[&["--"], batch].concat())?);
        }
        Ok(tracked)
    }

    /// Returns true if the path of a tracked file ends with `suffix`.
    pub fn has_tracked_file_ending(&self, suffix: &str) -> Result<bool> {
        Ok(self.run_git(&["ls-files", "-z"])?.split('\0').any(|path| path.ends_with(suffix)))
    }

    /// Calls `visit` with each ignored file, up to a limit. `is_skipped` gets a directory's path,
    /// which ends in a slash.
    pub fn visit_ignored_files(
        &self,
        is_skipped: &dyn Fn(&str) -> bool,
        visit: &mut dyn FnMut(&str, &Metadata),
    ) -> Result<()> {
        let args = ["--others", "--ignored", "--exclude-standard", "--directory"];
        let mut queue = VecDeque::from(self.run_ls_files(&args)?);
        for _ in 0..MAX_ENTRY_COUNT {
            let Some(path) = queue.pop_front() else { break };
            let path = path.trim_end_matches('/');
            let Ok(metadata) = self.root().join(path).symlink_metadata() else { continue };
            if metadata.is_file() {
                visit(path, &metadata);
            } else if metadata.is_dir() && !is_skipped(&format!("{path}/")) {
                let entries = read_entries(&self.root().join(path));
                let names = entries.map(|entry| entry.file_name()).filter(|name| name != ".git");
                queue.extend(names.map(|name| format!("{path}/{}", name.display())));
            }
        }
        Ok(())
    }
}
