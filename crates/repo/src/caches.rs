//! Detects the caches that tools derive from source files, and invalidates stale ones.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::path::Path;
use std::thread;
use std::time::{Duration, SystemTime};

use reprogate_path::RepoPath;

use crate::error::WithPath;
use crate::files::is_directory;
use crate::{Result, platform};

/// Extensions whose bytecode caches are keyed on the source's size and mtime in whole seconds.
const SECOND_RESOLUTION_EXTENSIONS: [&str; 3] = ["py", "rb", "php"];

/// Returns true if `path` is a directory that its tool rebuilds as needed, such as cargo's `target`.
pub(crate) fn is_cache_directory(path: &Path) -> bool {
    let contains = |name| path.join(name).exists();
    // Exclude virtual environments (`pyvenv.cfg`), in which uv also writes `CACHEDIR.TAG`.
    path.ends_with("__pycache__")
        || ((contains("CACHEDIR.TAG") || contains(".rustc_info.json")) && !contains("pyvenv.cfg"))
}

/// Returns true if `path` is a cache, `node_modules` or `.DS_Store`.
pub(crate) fn is_derived_path(path: &Path) -> bool {
    path.ends_with("node_modules") || path.ends_with(".DS_Store") || is_cache_directory(path)
}

/// Returns true if `directory` recursively contains only derived files, or nothing.
pub(crate) fn has_only_derived_files(directory: &Path) -> bool {
    let is_derived = |path: &Path| is_derived_path(path) || has_only_derived_files(path);
    is_directory(directory)
        && fs::read_dir(directory).is_ok_and(|mut entries| {
            entries.all(|entry| entry.is_ok_and(|entry| is_derived(&entry.path())))
        })
}

/// Returns the outermost ancestors of `paths` under `root` that contain only derived files.
pub(crate) fn find_derived_only_directories<'a>(
    root: &Path,
    paths: impl IntoIterator<Item = &'a str>,
) -> BTreeSet<&'a str> {
    let ancestors = |path| RepoPath(path).ancestors();
    let candidates: BTreeSet<_> = paths.into_iter().flat_map(ancestors).collect();
    let mut directories = BTreeSet::new();
    for directory in candidates {
        let is_nested = ancestors(directory).any(|ancestor| directories.contains(ancestor));
        if !is_nested && has_only_derived_files(&root.join(directory)) {
            directories.insert(directory);
        }
    }
    directories
}

/// Returns true if `file`, named `name`, has the same bytecode cache key as `replaced`.
pub(crate) fn has_same_cache_key(name: &str, file: &Metadata, replaced: &Metadata) -> bool {
    let get_mtime_seconds = |file: &Metadata| {
        Some(file.modified().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs())
    };
    SECOND_RESOLUTION_EXTENSIONS.contains(&RepoPath(name).extension())
        && (file.len(), get_mtime_seconds(file)) == (replaced.len(), get_mtime_seconds(replaced))
}

/// Sets the mtime of `path` to now, which invalidates every cache keyed on `replaced`.
///
/// May sleep until the next second. Deleting the bytecode would not be enough, since any command
/// line can override its location.
pub(crate) fn refresh_mtime(path: &Path, name: &str, replaced: Option<&Metadata>) -> Result<()> {
    // Use the precise clock: the kernel's coarse one can lag the timestamp of a build.
    let set_mtime_to_now = || platform::set_mtime(path, SystemTime::now()).with_path(path);
    set_mtime_to_now()?;
    if let Some(replaced) = replaced
        && has_same_cache_key(name, &fs_err::symlink_metadata(path)?, replaced)
    {
        let nanoseconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().subsec_nanos();
        thread::sleep(Duration::from_secs(1).saturating_sub(Duration::new(0, nanoseconds)));
        set_mtime_to_now()?;
    }
    Ok(())
}
