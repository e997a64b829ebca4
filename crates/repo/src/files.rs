//! File operations. An interrupted move leaves the file intact at its source or destination.

use std::io::{self, BufRead, BufReader};
use std::path::{Component, Path, PathBuf};

use fs_err::{self as fs, File};
use reprogate_path::RepoPath;

use crate::error::{IntoOptional, WithPath};
use crate::store::{create_parent_directory, remove_file};
use crate::{Result, platform};

/// The kernel's limit on symlinks followed in one path.
const MAX_SYMLINK_COUNT: u32 = 40;

/// Resolves symlinks and `..` in the absolute `path`, which need not exist.
pub fn resolve_path(path: &Path) -> PathBuf {
    fn resolve_components(mut resolved: PathBuf, path: &Path, link_count: &mut u32) -> PathBuf {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => drop(resolved.pop()),
                _ => resolved.push(component),
            }
            if matches!(component, Component::Normal(_))
                && *link_count < MAX_SYMLINK_COUNT
                && let Ok(target) = resolved.read_link()
            {
                *link_count += 1;
                resolved.pop();
                resolved = resolve_components(resolved, &target, link_count);
            }
        }
        resolved
    }
    // Try `canonicalize` first, since only it returns the on-disk letter case on macOS.
    path.canonicalize().unwrap_or_else(|_| resolve_components(PathBuf::new(), path, &mut 0))
}

/// Returns true if `path` exists with this exact letter case and no symlinked ancestor.
pub(crate) fn exists_at_exact_path(path: &Path) -> bool {
    let real = if path.is_symlink() { path.parent().unwrap_or(path) } else { path };
    fs::canonicalize(real).is_ok_and(|resolved| resolved == real)
}

pub(crate) fn is_directory(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

/// Iterates over the readable entries of `directory`, ignoring all errors.
pub(crate) fn read_entries(directory: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    directory.read_dir().into_iter().flatten().flatten()
}

pub(crate) fn sync_to_disk(path: &Path) -> Result<()> {
    Ok(File::open(path)?.sync_all()?)
}

pub(crate) fn remove_directory(directory: &Path) -> Result<()> {
    Ok(fs::remove_dir_all(directory).into_optional().map(drop)?)
}

/// Removes a file, link or directory, if it exists, even if a test has made parts of it read-only.
pub(crate) fn remove_path(path: &Path) -> Result<()> {
    if !is_directory(path) {
        return remove_file(path);
    }
    remove_directory(path).or_else(|_| {
        platform::make_executable(path)?;
        fs::read_dir(path)?.flatten().try_for_each(|entry| remove_path(&entry.path()))?;
        remove_directory(path)
    })
}

/// Makes `path` a real directory, replacing a file or link. Returns true if it created one.
pub(crate) fn ensure_directory(path: &Path) -> Result<bool> {
    let is_missing = !is_directory(path);
    if is_missing {
        remove_file(path)?;
        fs::create_dir(path)?;
    }
    Ok(is_missing)
}

/// Calls [`ensure_directory`] on each ancestor of the relative `path` under `root`.
pub(crate) fn ensure_parents(root: &Path, path: &str) -> Result<()> {
    let mut ancestors = RepoPath(path).ancestors().map(|ancestor| root.join(ancestor));
    ancestors.try_for_each(|ancestor| ensure_directory(&ancestor).map(drop))
}

/// Returns the total size in bytes of the files under `directory`.
pub(crate) fn get_directory_size(directory: &Path) -> u64 {
    let sizes = read_entries(directory).filter_map(|entry| {
        let metadata = entry.metadata().ok()?;
        Some(if metadata.is_dir() { get_directory_size(&entry.path()) } else { metadata.len() })
    });
    sizes.sum()
}

/// Moves the content of `from` into `to` without overwriting anything. Returns the relative paths
/// that stay in `from`.
pub(crate) fn merge_directory(from: &Path, to: &Path) -> Result<Vec<PathBuf>> {
    let mut conflicts = Vec::new();
    for entry in fs::read_dir(from)? {
        let name = PathBuf::from(entry?.file_name());
        let (source, destination) = (from.join(&name), to.join(&name));
        if destination.symlink_metadata().is_err() {
            move_path(&source, &destination)?;
        } else if is_directory(&source) && is_directory(&destination) {
            let inner = merge_directory(&source, &destination)?;
            conflicts.extend(inner.iter().map(|path| name.join(path)));
        } else {
            conflicts.push(name);
        }
    }
    Ok(conflicts)
}

/// Copies a file or symlink to `to`, which must not exist, and syncs the file to disk.
pub(crate) fn copy_file(from: &Path, to: &Path) -> Result<()> {
    if from.is_symlink() {
        return Ok(platform::symlink(fs::read_link(from)?, to)?);
    }
    fs::copy(from, to)?;
    sync_to_disk(to)
}

/// Writes the bytes and permissions of `from`, or its symlink target, to the regular file `to`.
pub(crate) fn copy_content(from: &Path, to: &Path) -> Result<()> {
    let temporary_file = tempfile::NamedTempFile::new_in(create_parent_directory(to)?)?;
    if from.is_symlink() {
        fs::write(&temporary_file, platform::read_link_target(from)?)?;
    } else {
        fs::copy(from, &temporary_file)?;
    }
    temporary_file.persist(to).map(drop).map_err(|failure| failure.error).with_path(to)
}

pub(crate) fn rename_path(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::rename(from, to)
}

/// Moves a file, symlink or directory to `to`, which may be on another file system.
pub(crate) fn move_path(from: &Path, to: &Path) -> Result<()> {
    match rename_path(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices && is_directory(from) => {
            fs::create_dir_all(to)?;
            for entry in fs::read_dir(from)? {
                let name = entry?.file_name();
                move_path(&from.join(&name), &to.join(&name))?;
            }
            Ok(fs::remove_dir(from)?)
        }
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            remove_file(to)?;
            copy_file(from, to)?;
            sync_to_disk(create_parent_directory(to)?)?;
            Ok(fs::remove_file(from)?)
        }
        result => Ok(result?),
    }
}

/// Returns true if two files or two symlinks have equal content, and false on a read error.
pub(crate) fn has_same_content(a: &Path, b: &Path) -> bool {
    fn has_same_bytes(a: &Path, b: &Path) -> io::Result<bool> {
        let (mut a, mut b) = (BufReader::new(File::open(a)?), BufReader::new(File::open(b)?));
        loop {
            let (left, right) = (a.fill_buf()?, b.fill_buf()?);
            let length = left.len().min(right.len());
            if length == 0 || left[..length] != right[..length] {
                return Ok(left.is_empty() && right.is_empty());
            }
            a.consume(length);
            b.consume(length);
        }
    }
    match (fs::read_link(a), fs::read_link(b)) {
        (Ok(a), Ok(b)) => a == b,
        (Err(_), Err(_)) if a.is_file() && b.is_file() => has_same_bytes(a, b).unwrap_or(false),
        _ => false,
    }
}
