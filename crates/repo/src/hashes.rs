//! Hashes worktree files, with a cache so that hooks do not reread large or numerous files.

use std::collections::BTreeMap;

use git2::{ObjectFormat, ObjectType, Oid};
use serde::{Deserialize, Serialize};

use crate::error::IntoOptional;
use crate::platform::FileFingerprint;
use crate::{FileEntry, FileMode, ObjectId, Repo, Result, platform};

const CACHE_FILE: &str = "hashes.json";
/// The estimated cost of opening a file, expressed as a number of bytes hashed.
const FILE_OVERHEAD_BYTES: u64 = 4 << 10;
const SAVE_THRESHOLD_BYTES: u64 = 256 << 10;

#[derive(Default, Serialize, Deserialize)]
struct HashCache {
    files: BTreeMap<String, (FileFingerprint, ObjectId)>,
}

pub(crate) struct FileHasher<'a> {
    repo: &'a Repo,
    format: ObjectFormat,
    loaded_cache: HashCache,
    updated_cache: HashCache,
    /// The hashing cost, in bytes, that an up-to-date cache would have avoided.
    cache_miss_bytes: u64,
}

impl<'a> FileHasher<'a> {
    pub fn new(repo: &'a Repo, format: ObjectFormat) -> Self {
        let loaded_cache = repo.get_store().read(CACHE_FILE).ok().flatten().unwrap_or_default();
        let updated_cache = HashCache::default();
        Self { repo, format, loaded_cache, updated_cache, cache_miss_bytes: 0 }
    }

    /// Returns the entry for the on-disk content of `path`, or `None` if it is no file or symlink.
    pub fn hash_file(&mut self, path: &str) -> Result<Option<FileEntry>> {
        let absolute_path = self.repo.root().join(path);
        let metadata = fs_err::symlink_metadata(&absolute_path).into_optional()?;
        let Some(metadata) = metadata.filter(|file| file.is_file() || file.is_symlink()) else {
            return Ok(None);
        };
        if metadata.is_symlink() {
            let target = platform::read_link_target(&absolute_path)?;
            let id = Oid::hash_object_ext(ObjectType::Blob, &target, self.format)?;
            return Ok(Some(FileEntry { id: ObjectId(id), mode: FileMode::Link }));
        }
        let fingerprint = FileFingerprint::from_metadata(&metadata);
        let is_stable = fingerprint.is_stable();
        let id = match self.loaded_cache.files.get(path) {
            Some((cached, id)) if *cached == fingerprint => *id,
            _ => {
                let cost = metadata.len() + FILE_OVERHEAD_BYTES;
                self.cache_miss_bytes += if is_stable { cost } else { 0 };
                // If the file is unreadable or still being written, hash its fingerprint.
                Oid::hash_file_ext(ObjectType::Blob, &absolute_path, self.format)
                    .map_or_else(|_| ObjectId::hash_json(&fingerprint), ObjectId)
            }
        };
        if is_stable {
            self.updated_cache.files.insert(path.to_owned(), (fingerprint, id));
        }
        let is_executable = platform::is_executable(&metadata);
        let mode = if is_executable { FileMode::Executable } else { FileMode::File };
        Ok(Some(FileEntry { id, mode }))
    }

    pub fn save(self) {
        if self.cache_miss_bytes > SAVE_THRESHOLD_BYTES {
            // Ignore errors: a missing cache only makes the next call slower.
            let _ = self.repo.get_store().write(CACHE_FILE, &self.updated_cache);
        }
    }
}
