//! Reads and diffs the trees and blobs of commits.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use git2::{ObjectType, Oid, Repository, Tree, TreeEntry};
use reprogate_path::RepoPath;

use crate::error::IntoOptional;
use crate::subprocess::MAX_IN_MEMORY_BYTES;
use crate::{Error, FileChange, FileChanges, FileEntry, FileMode, ObjectId, Repo, Result};

/// The IDs of an old and a new tree. `None` is a missing directory.
type TreePair = [Option<Oid>; 2];

fn to_file_entry(entry: &TreeEntry) -> Option<FileEntry> {
    Some(FileEntry { id: ObjectId(entry.id()), mode: FileMode::from_git(entry.filemode())? })
}

fn to_tree_id(entry: &TreeEntry) -> Option<Oid> {
    (entry.kind() == Some(ObjectType::Tree)).then(|| entry.id())
}

impl Repo {
    /// Calls `find`, and retries after git has fetched `id` if a partial clone lacks the object.
    fn find_or_fetch_object<'a, T>(
        &'a self,
        id: Oid,
        find: impl Fn(&'a Repository) -> Result<T, git2::Error>,
    ) -> Result<T> {
        let git = self.get_repository()?;
        if let Some(object) = find(git).into_optional()? {
            return Ok(object);
        }
        self.run_git(&["cat-file", "-t", &id.to_string()])?;
        Ok(find(git)?)
    }

    fn read_tree(&self, id: Oid) -> Result<Tree<'_>> {
        self.find_or_fetch_object(id, |git| git.find_tree(id))
    }

    fn get_root_tree_id(&self, commit: ObjectId) -> Result<Oid> {
        Ok(self.get_repository()?.find_commit(commit.0)?.tree_id())
    }

    /// Returns the content of blob `id`.
    pub fn read_blob(&self, id: ObjectId) -> Result<Vec<u8>> {
        self.find_or_fetch_object(id.0, |git| Ok(git.find_blob(id.0)?.content().to_vec()))
    }

    /// Returns the size of blob `id` in bytes, if it is available without fetching.
    pub fn get_blob_size(&self, id: ObjectId) -> Option<u64> {
        let (size, _) = self.get_repository().ok()?.odb().ok()?.read_header(id.0).ok()?;
        Some(size as u64)
    }

    /// Returns true if blob `id` is available without fetching.
    pub fn has_blob(&self, id: ObjectId) -> bool {
        self.get_repository().is_ok_and(|git| git.odb().is_ok_and(|objects| objects.exists(id.0)))
    }

    /// Calls `visit` with each file of `commit` outside `excluded_directory`, until it breaks.
    ///
    /// Large files are skipped, and so are the objects that a partial clone has not fetched.
    pub fn visit_blobs(
        &self,
        commit: ObjectId,
        excluded_directory: &str,
        mut visit: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<()> {
        let git = self.get_repository()?;
        let (objects, root) = (git.odb()?, git.find_commit(commit.0)?.tree()?);
        let excluded = root.get_path(excluded_directory.as_ref()).ok().map(|entry| entry.id());
        let is_small =
            |id| objects.read_header(id).is_ok_and(|(size, _)| size as u64 <= MAX_IN_MEMORY_BYTES);
        let mut pending = vec![root.id()];
        while let Some(id) = pending.pop() {
            let Ok(tree) = git.find_tree(id) else { continue };
            for entry in tree.iter().filter(|entry| Some(entry.id()) != excluded) {
                pending.extend(to_tree_id(&entry));
                if entry.kind() == Some(ObjectType::Blob)
                    && is_small(entry.id())
                    && visit(objects.read(entry.id())?.data()).is_break()
                {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Returns the tree ID of the directory `path` in `commit`. An empty `path` is the root.
    fn find_tree_id(&self, commit: ObjectId, path: &str) -> Result<Option<Oid>> {
        let mut directory = self.get_root_tree_id(commit)?;
        for name in RepoPath(path).components() {
            let subtree = self.read_tree(directory)?.get_name(name).as_ref().and_then(to_tree_id);
            let Some(subtree) = subtree else { return Ok(None) };
            directory = subtree;
        }
        Ok(Some(directory))
    }

    pub fn find_entry(&self, commit: ObjectId, path: &str) -> Result<Option<FileEntry>> {
        let (parent, name) = (RepoPath(path).parent(), RepoPath(path).file_name());
        let Some(parent) = self.find_tree_id(commit, parent)? else { return Ok(None) };
        Ok(self.read_tree(parent)?.get_name(name).as_ref().and_then(to_file_entry))
    }

    /// Lists the names of the entries of the directory `path` in `commit`.
    pub fn list_directory(&self, commit: ObjectId, path: &str) -> Result<Vec<String>> {
        let Some(id) = self.find_tree_id(commit, path)? else { return Ok(Vec::new()) };
        let get_name =
            |entry: git2::TreeEntry| String::from_utf8_lossy(entry.name_bytes()).into_owned();
        Ok(self.read_tree(id)?.iter().map(get_name).collect())
    }

    /// Recursively lists the files under the directory `path` in `commit`.
    pub fn list_files_under(&self, commit: ObjectId, path: &str) -> Result<Vec<String>> {
        let mut files = FileChanges::new();
        let prefix = if path.is_empty() { String::new() } else { format!("{path}/") };
        self.diff_trees([None, self.find_tree_id(commit, path)?], &prefix, &mut files)?;
        Ok(files.into_keys().collect())
    }

    /// Returns the files that differ between `base` and `commit`.
    pub fn diff_commits(&self, base: ObjectId, commit: ObjectId) -> Result<FileChanges> {
        let mut changes = FileChanges::new();
        if base != commit {
            let trees = [self.get_root_tree_id(base)?, self.get_root_tree_id(commit)?];
            self.diff_trees(trees.map(Some), "", &mut changes)?;
        }
        Ok(changes)
    }

    /// Adds the differences between `trees` to `changes`. Unlike git2's diff, skips equal subtrees.
    fn diff_trees(&self, trees: TreePair, prefix: &str, changes: &mut FileChanges) -> Result<()> {
        let mut pairs: BTreeMap<Vec<u8>, [Option<TreeEntry>; 2]> = BTreeMap::new();
        let [old, new] = trees.map(|id| id.map(|id| self.read_tree(id)).transpose());
        let trees = [old?, new?];
        let get_version = |entry: &TreeEntry| (entry.id(), entry.filemode());
        for (side, tree) in trees.iter().enumerate() {
            for entry in tree.iter().flatten() {
                let name = entry.name_bytes();
                let other = trees[1 - side].as_ref().and_then(|other| other.get_name_bytes(name));
                if other.as_ref().map(get_version) != Some(get_version(&entry)) {
                    pairs.entry(name.to_vec()).or_default()[side] = Some(entry.to_owned());
                }
            }
        }
        for (name, pair) in pairs {
            let path = format!("{prefix}{}", String::from_utf8_lossy(&name));
            if str::from_utf8(&name).is_err() {
                return Err(Error::NotUtf8(path));
            }
            let [base, current] = pair.each_ref().map(|entry| to_file_entry(entry.as_ref()?));
            if base != current {
                changes.insert(path.clone(), FileChange { base, current, untracked: false });
            }
            let directories = pair.each_ref().map(|entry| entry.as_ref().and_then(to_tree_id));
            if directories[0] != directories[1] {
                self.diff_trees(directories, &format!("{path}/"), changes)?;
            }
        }
        Ok(())
    }
}
