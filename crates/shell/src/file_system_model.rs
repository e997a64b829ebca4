//! A model of the file system that tracks the writes of the commands interpreted so far.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Included, Unbounded};
use std::path::{Path, PathBuf};

use reprogate_path::normalize_path;

use crate::{FileWrite, WriteEffect};

#[derive(Default)]
pub(crate) struct FileSystemModel {
    pub writes: Vec<FileWrite>,
    /// Every path that the command line may have changed, including unreported writes.
    changed: BTreeSet<PathBuf>,
    /// The type of each path that the command line creates, or `None` for one that it removes.
    kinds: BTreeMap<PathBuf, Option<FileKind>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileKind {
    File,
    Directory,
}

impl FileSystemModel {
    pub fn get_file_kind(&self, path: &Path) -> Option<FileKind> {
        self.kinds.get(&normalize_path(path)).copied().unwrap_or_else(|| {
            path.symlink_metadata().ok()?;
            Some(if path.is_dir() { FileKind::Directory } else { FileKind::File })
        })
    }

    pub fn is_directory(&self, path: &Path) -> bool {
        self.get_file_kind(path) == Some(FileKind::Directory)
    }

    pub fn create_directory(&mut self, path: &Path) {
        for directory in normalize_path(path).ancestors() {
            let previous = self.kinds.insert(directory.into(), Some(FileKind::Directory));
            if previous == Some(Some(FileKind::Directory)) {
                break;
            }
        }
    }

    /// Records `effect` on `path`. Returns the write, without content that earlier writes affect.
    pub fn apply_effect(&mut self, path: PathBuf, effect: WriteEffect) -> FileWrite {
        let key = normalize_path(&path);
        let kind = match &effect {
            WriteEffect::Remove => None,
            WriteEffect::CopyOf(source) => self.get_file_kind(source).or(Some(FileKind::File)),
            WriteEffect::Touch => self.get_file_kind(&path).or(Some(FileKind::File)),
            _ => Some(FileKind::File),
        };
        let was_changed = self.has_changed(&key);
        self.changed.insert(key.clone());
        let is_stale =
            |source: &Path| self.has_changed(&normalize_path(source)) || !source.exists();
        let effect = match effect {
            WriteEffect::CopyOf(source) if was_changed || is_stale(&source) => {
                WriteEffect::Replace(None)
            }
            WriteEffect::Replace(_) if was_changed => WriteEffect::Replace(None),
            WriteEffect::Append(_) if was_changed => WriteEffect::Append(None),
            other => other,
        };
        self.kinds.insert(key, kind);
        FileWrite { path, effect }
    }

    /// Returns true if `path`, a descendant or an ancestor of it has changed.
    fn has_changed(&self, path: &Path) -> bool {
        let mut successors = self.changed.range::<Path, _>((Included(path), Unbounded));
        successors.next().is_some_and(|next| next.starts_with(path))
            || path.ancestors().any(|ancestor| self.changed.contains(ancestor))
    }
}

/// Returns true if `path` is under `/dev`, except `/dev/shm`, which is a regular directory.
pub(crate) fn is_device(path: &Path) -> bool {
    let path = normalize_path(path);
    path.starts_with("/dev") && !path.starts_with("/dev/shm")
}
