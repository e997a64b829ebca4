//! Lists the XML files in conventional report directories, and those that a command line names.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::process::CommandSpec;

/// Report directories, relative to a package. A final `/*` stands for each subdirectory.
const REPORT_DIRECTORIES: &[&str] = &[
    ".",
    "_build/test/lib/*",
    "build",
    "build/logs",
    "build/reports",
    "build/test-results",
    "build/test-results/*",
    "junit",
    "reports",
    "reports/junit",
    "spec/reports",
    "target/failsafe-reports",
    "target/nextest/*",
    "target/surefire-reports",
    "target/test-reports",
    "test-reports",
    "test-results",
    "test-results/*",
    "test/reports",
    "TestResults",
];
/// The maximum number of entries that are listed in one directory.
const MAX_ENTRY_COUNT: usize = 20_000;

/// Maps the canonical path of each file to its modification time and size.
pub(super) type ReportFiles = BTreeMap<PathBuf, (Option<SystemTime>, u64)>;

pub(super) fn find_report_files(spec: &CommandSpec) -> ReportFiles {
    let packages = spec.package_directories.iter().map(|package| spec.dir.join(package));
    let packages: BTreeSet<_> = packages.chain([spec.dir.clone()]).collect();
    let directories = packages.iter().flat_map(|package| {
        REPORT_DIRECTORIES.iter().flat_map(|pattern| expand_directory_pattern(package, pattern))
    });
    let named_paths = spec.argv.iter().flat_map(|argument| list_path_candidates(argument));
    let paths = directories
        .flat_map(|directory| list_entries(&directory))
        .chain(named_paths.map(|path| spec.dir.join(path)));
    let get_state = |path: PathBuf| {
        // Only regular files are read, since opening a FIFO blocks.
        let metadata = fs::metadata(&path).ok().filter(fs::Metadata::is_file)?;
        Some((path.canonicalize().ok()?, (metadata.modified().ok(), metadata.len())))
    };
    let has_xml_extension = |path: &PathBuf| path.extension().is_some_and(|it| it == "xml");
    paths.filter(has_xml_extension).filter_map(get_state).collect()
}

fn expand_directory_pattern(package: &Path, pattern: &str) -> Vec<PathBuf> {
    match pattern.strip_suffix("/*") {
        Some(parent) => list_entries(&package.join(parent)),
        None => vec![package.join(pattern)],
    }
}

fn list_entries(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).into_iter().flatten().take(MAX_ENTRY_COUNT);
    entries.flatten().map(|entry| entry.path()).collect()
}

/// Returns `argument`, its value after `=`, and its tokens in case it is a shell command line.
fn list_path_candidates(argument: &str) -> impl Iterator<Item = &str> {
    let value = argument.split_once('=').map(|(_, value)| value);
    let tokens = argument.split(|c: char| c.is_whitespace() || "=:;,>&|()'\"".contains(c));
    [argument].into_iter().chain(value).chain(tokens)
}
