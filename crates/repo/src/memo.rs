//! Caches the result of a branch query until a ref changes.
//!
//! In a large repository, listing branches and walking history takes several times as long as the
//! rest of an edit check. Git updates a ref only by renaming a file, so a few `stat` calls on the
//! ref directories show whether the cached value is still valid.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Repo;
use crate::files::read_entries;
use crate::platform::FileFingerprint;

#[derive(Serialize, Deserialize)]
struct CacheEntry<T> {
    key: String,
    dependencies: Vec<(PathBuf, Option<FileFingerprint>)>,
    value: T,
}

fn read_fingerprint(path: &Path) -> Option<FileFingerprint> {
    // A symlinked HEAD is dangling once its branch is packed.
    let metadata = path.metadata().or_else(|_| path.symlink_metadata()).ok()?;
    Some(FileFingerprint::from_metadata(&metadata))
}

impl Repo {
    /// Caches the result of `compute`, which may read refs, history and the path `dependency`.
    ///
    /// `name` is the cache file, and `key` encodes all other inputs of `compute`.
    pub fn get_or_compute<T: Serialize + DeserializeOwned, E>(
        &self,
        name: &str,
        (key, dependency): (String, &str),
        compute: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        // Include the root, so that a copied repository does not validate the original's paths.
        let key = format!("{} {key}", self.root().display());
        if let Ok(Some(entry)) = self.get_store().read::<CacheEntry<T>>(name)
            && entry.key == key
            && entry.dependencies.iter().all(|(path, cached)| read_fingerprint(path) == *cached)
        {
            return Ok(entry.value);
        }
        let paths = self.list_ref_storage_paths().into_iter().chain([self.root().join(dependency)]);
        let dependencies: Vec<_> =
            paths.map(|path| (path.clone(), read_fingerprint(&path))).collect();
        let is_cacheable = dependencies.iter().all(|(path, fingerprint)| {
            path.to_str().is_some() && fingerprint.is_none_or(FileFingerprint::is_stable)
        });
        let entry = CacheEntry { key, dependencies, value: compute()? };
        if is_cacheable {
            // Ignore errors: a read-only checkout recomputes the value.
            let _ = self.get_store().write(name, &entry);
        }
        Ok(entry.value)
    }

    fn list_ref_storage_paths(&self) -> Vec<PathBuf> {
        let per_worktree = ["HEAD", "MERGE_HEAD", "reftable"].map(|name| self.git_dir.join(name));
        let to_path = |name| self.common_dir().join(name);
        let shared = ["config", "packed-refs", "reftable", "shallow"].map(to_path);
        let mut paths: Vec<_> = per_worktree.into_iter().chain(shared).collect();
        let mut directories = Vec::from(["refs/heads", "refs/remotes", "refs/tags"].map(to_path));
        while let Some(directory) = directories.pop() {
            let subdirectories = read_entries(&directory)
                .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            directories.extend(subdirectories.map(|entry| entry.path()));
            paths.push(directory);
        }
        paths
    }
}
