//! Finds the database files that tests may have written.
//!
//! Rows that one run writes could change the next run's result, so each checkout resets databases.
//! Other untracked files are not reset, since they may be the output of an incremental build.

use std::path::{Path, PathBuf};

use reprogate_path::RepoPath;

use crate::caches::is_cache_directory;
use crate::files::{is_directory, read_entries};

const EXTENSIONS: [&str; 7] = ["db", "db3", "duckdb", "mdb", "rdb", "sqlite", "sqlite3"];
const JOURNAL_SUFFIXES: [&str; 4] = ["-journal", "-shm", "-wal", ".wal"];
const PACKAGE_DIRECTORIES: [&str; 3] = ["node_modules", "site-packages", "vendor"];

fn is_database(name: &str) -> bool {
    let name = JOURNAL_SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
    EXTENSIONS.contains(&RepoPath(name).extension())
}

/// Returns the databases and their journals at or below `paths`, which are relative to `root`.
pub(super) fn find_databases(root: &Path, paths: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let (mut databases, mut stack) = (Vec::new(), paths.collect::<Vec<_>>());
    while let Some(path) = stack.pop() {
        let (name, absolute_path) = (path.file_name().unwrap_or_default(), root.join(&path));
        let name = name.to_string_lossy();
        if !is_directory(&absolute_path) {
            databases.extend(is_database(&name).then(|| path.clone()));
        } else if !PACKAGE_DIRECTORIES.contains(&&*name) && !is_cache_directory(&absolute_path) {
            stack.extend(read_entries(&absolute_path).map(|entry| path.join(entry.file_name())));
        }
    }
    databases
}
