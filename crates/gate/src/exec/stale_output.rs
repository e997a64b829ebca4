//! Tracks build output that a command wrote while files were swapped, until it is rebuilt.
//!
//! Commands are recorded before they start, so their output is found even if the process is killed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use reprogate_policy::{is_build_output, is_dependency_directory};
use reprogate_repo::{Error, Repo, get_ctime, is_executable};
use serde::{Deserialize, Serialize};

use crate::messages::UserNote;
use crate::reason::Result;

const SWAPPED_COMMANDS_FILE: &str = "swapped-commands.json";
const STALE_OUTPUT_FILE: &str = "stale-output.json";
/// The maximum number of output files to record, which is enough to detect a rebuild.
const MAX_FILE_COUNT: usize = 1000;

/// The commands that have started on the swapped files.
#[derive(Default, Serialize, Deserialize)]
struct SwappedCommands {
    command_lines: Vec<String>,
    /// The first command's start time by the file system's clock, which lags the system clock.
    started_at: Option<SystemTime>,
    /// True if one of `command_lines` is a setup command, which may also install packages.
    may_install: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct StaleBuild {
    command_lines: Vec<String>,
    /// Each file that the commands wrote, with its ctime.
    files: BTreeMap<String, SystemTime>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct StaleBuilds {
    builds: Vec<StaleBuild>,
}

fn is_unchanged(repo: &Repo, path: &str, written_at: SystemTime) -> bool {
    repo.root().join(path).symlink_metadata().is_ok_and(|file| get_ctime(&file) == written_at)
}

/// Applies `change` to the stored builds, drops those with no files or commands, returns the rest.
fn update_stale_builds(
    repo: &Repo,
    change: impl FnOnce(&mut Vec<StaleBuild>),
) -> Result<Vec<StaleBuild>> {
    let stored: StaleBuilds = repo.get_store().read(STALE_OUTPUT_FILE)?.unwrap_or_default();
    let mut updated = stored.clone();
    change(&mut updated.builds);
    updated.builds.retain(|build| !build.files.is_empty() && !build.command_lines.is_empty());
    if updated != stored {
        repo.get_store().write(STALE_OUTPUT_FILE, &updated)?;
    }
    Ok(updated.builds)
}

/// Records that `command_line` is about to run on swapped files.
pub(super) fn record_command(repo: &Repo, command_line: &str, is_setup: bool) -> Result<()> {
    let store = repo.get_store();
    let mut running: SwappedCommands = store.read(SWAPPED_COMMANDS_FILE)?.unwrap_or_default();
    if running.command_lines.iter().any(|line| line == command_line) {
        return Ok(());
    }
    if running.started_at.is_none() {
        store.write(SWAPPED_COMMANDS_FILE, &running)?;
        let metadata = fs_err::metadata(store.get_path(SWAPPED_COMMANDS_FILE));
        running.started_at = Some(get_ctime(&metadata.map_err(Error::File)?));
    }
    running.command_lines.push(command_line.to_owned());
    running.may_install |= is_setup;
    Ok(store.write(SWAPPED_COMMANDS_FILE, &running)?)
}

/// Records the files that the swapped commands built. Call this after restoring the swapped files.
pub(super) fn record_output(repo: &Repo) -> Result<()> {
    let Some(commands) = repo.get_store().read(SWAPPED_COMMANDS_FILE)? else { return Ok(()) };
    let SwappedCommands { command_lines, started_at, may_install } = commands;
    let mut files = BTreeMap::new();
    let has_packages = |path: &str| path.contains("node_modules/") || path.contains("venv/");
    let is_skipped = |directory: &str| {
        let is_searched =
            directory.ends_with("target/") || (may_install && has_packages(directory));
        (is_dependency_directory(directory) && !is_searched) || directory.ends_with("/incremental/")
    };
    repo.visit_ignored_files(&is_skipped, &mut |path, metadata| {
        let is_new = Some(get_ctime(metadata)) >= started_at;
        let is_output = || is_build_output(path) || is_executable(metadata);
        if is_new && files.len() < MAX_FILE_COUNT && is_output() {
            files.insert(path.to_owned(), get_ctime(metadata));
        }
    })?;
    update_stale_builds(repo, |builds| {
        exclude_rewritten_files(repo, builds);
        builds.push(StaleBuild { command_lines, files });
    })?;
    Ok(repo.get_store().remove(SWAPPED_COMMANDS_FILE)?)
}

fn exclude_rewritten_files(repo: &Repo, builds: &mut [StaleBuild]) {
    for build in builds {
        build.files.retain(|path, written_at| is_unchanged(repo, path, *written_at));
    }
}

/// Records a run on the unswapped worktree. `completed` is its command line if the build succeeded.
pub(super) fn record_rebuild(repo: &Repo, completed: Option<&str>) -> Result<()> {
    let builds = update_stale_builds(repo, |builds| {
        exclude_rewritten_files(repo, builds);
        for build in builds {
            build.command_lines.retain(|line| Some(line.as_str()) != completed);
        }
    });
    builds.map(drop)
}

/// Returns true if the output of `command_line` was built from swapped files and not rebuilt since.
pub(super) fn needs_rebuild(repo: &Repo, command_line: &str) -> Result<bool> {
    let builds = update_stale_builds(repo, |_| {})?;
    Ok(builds.iter().any(|build| build.command_lines.iter().any(|line| line == command_line)))
}

/// Returns a note for each build that is still stale. No swap may be in progress.
pub(super) fn list_notes(repo: &Repo) -> Result<Vec<UserNote>> {
    record_output(repo)?;
    // Build tools skip unchanged files, so a single rewritten file indicates a rebuild.
    let is_stale = |build: &StaleBuild| {
        build.files.iter().all(|(path, written_at)| is_unchanged(repo, path, *written_at))
    };
    let builds = update_stale_builds(repo, |builds| builds.retain(is_stale))?.into_iter();
    let note = |StaleBuild { command_lines, files }| UserNote::StaleOutput {
        files: files.into_keys().collect(),
        command_lines,
    };
    Ok(builds.map(note).collect())
}

/// Deletes the bytecode of the Python files in `paths`. Python treats bytecode as current if its
/// source is rewritten with the same size within the same second.
pub(super) fn remove_bytecode<'a>(root: &Path, paths: impl Iterator<Item = &'a String>) {
    let modules: BTreeSet<_> =
        paths.filter_map(|path| path.strip_suffix(".py")).map(|path| root.join(path)).collect();
    let prefix = env::var_os("PYTHONPYCACHEPREFIX").map(PathBuf::from);
    for directory in modules.iter().filter_map(|module| module.parent()).collect::<BTreeSet<_>>() {
        let relative = directory.strip_prefix("/").unwrap_or(directory);
        let prefixed = prefix.as_ref().map(|prefix| prefix.join(relative));
        let caches = std::iter::once(directory.join("__pycache__")).chain(prefixed);
        for file in caches.filter_map(|cache| fs::read_dir(cache).ok()).flatten().flatten() {
            let name = file.file_name().to_string_lossy().into_owned();
            let stem = name.strip_suffix(".pyc").and_then(|name| name.split('.').next());
            if stem.is_some_and(|stem| modules.contains(&directory.join(stem))) {
                let _ = fs::remove_file(file.path());
            }
        }
    }
}
