//! Lists the files that differ from base, whether committed or not.
//!
//! Files are identified by their on-disk content, so committing or staging changes no result.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::hashes::FileHasher;
use crate::subprocess::{GitCommand, GitProcess};
use crate::{Error, FileEntry, FileMode, ObjectId, Repo, Result};

/// A file that differs from base. `None` means that the file does not exist on that side.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    pub base: Option<FileEntry>,
    #[serde(rename = "now")]
    pub current: Option<FileEntry>,
    pub untracked: bool,
}

pub type FileChanges = BTreeMap<String, FileChange>;

/// A `git status` process that runs while the caller resolves base.
pub struct RunningStatus(GitProcess);

/// The `git status` output for one path.
struct StatusEntry {
    head: Option<FileEntry>,
    /// The file's mode in the worktree, or `None` if the file is deleted or untracked.
    mode: Option<FileMode>,
    /// The entry in the index, if the file on disk matches it.
    staged: Option<FileEntry>,
    untracked: bool,
}

/// Selects the changed paths to list. It may read only `base` and `untracked` of the change.
type ChangeFilter<'a> = &'a dyn Fn(&str, &FileChange) -> bool;

impl Repo {
    pub fn start_status(&self) -> Result<RunningStatus> {
        let args = ["status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames"];
        GitCommand::new(self.root(), &args).spawn().map(RunningStatus)
    }

    pub fn list_changes(
        &self,
        status: RunningStatus,
        base: ObjectId,
        is_included: ChangeFilter,
    ) -> Result<FileChanges> {
        let committed = self.diff_commits(base, self.get_head()?.unwrap_or(base))?;
        let status_entries = parse_status(&status.0.wait_for_stdout()?)?;
        let mut changes = committed.clone();
        for (path, StatusEntry { head, untracked, .. }) in &status_entries {
            let change = FileChange { base: *head, current: None, untracked: false };
            changes.entry(path.clone()).or_insert(change).untracked = *untracked;
        }
        changes.retain(|path, change| {
            is_included(path, change)
                && !(change.untracked && change.base.is_none() && self.is_mount_point(path))
        });

        let mut hasher = FileHasher::new(self, base.0.object_format());
        let mut possibly_reverted = Vec::new();
        let is_file = |file: FileEntry| matches!(file.mode, FileMode::File | FileMode::Executable);
        for (path, change) in &mut changes {
            let status = status_entries.get(path);
            let mode = status.map_or(change.current.map(|file| file.mode), |status| status.mode);
            let on_disk = match mode {
                Some(FileMode::Submodule) => self.hash_submodule(path, is_included)?,
                None if !change.untracked => None,
                _ => hasher
                    .hash_file(path)?
                    .map(|file| FileEntry { mode: mode.unwrap_or(file.mode), ..file }),
            };
            let staged = status.and_then(|status| status.staged);
            change.current = match status {
                // `path` has no status, so it matches HEAD, but a sparse checkout may omit it.
                None => on_disk.or(change.current),
                Some(_) if staged.is_some() && staged == change.base => staged,
                Some(_) => on_disk.or(staged),
            };
            if status.is_some()
                && staged.is_none()
                && committed.contains_key(path)
                && change.base.is_some_and(is_file)
                && change.current.is_some_and(is_file)
                && change.base != change.current
            {
                possibly_reverted.push(path.clone());
            }
        }
        hasher.save();
        self.remove_reverted_files(&possibly_reverted, &mut changes)?;
        changes.retain(|_, change| change.base != change.current);
        Ok(changes)
    }

    /// Returns true if `path` is empty and read-only. While a Linux sandbox runs a command, that is
    /// how the mount points over its protected paths appear to outside processes.
    fn is_mount_point(&self, path: &str) -> bool {
        let file = self.root().join(path).symlink_metadata();
        file.is_ok_and(|file| file.len() == 0 && file.permissions().readonly())
    }

    /// Removes the `paths` that equal base after git's filters. The status only compares with HEAD.
    fn remove_reverted_files(&self, paths: &[String], changes: &mut FileChanges) -> Result<()> {
        for batch in paths.chunks(500) {
            let mut args = vec!["hash-object", "--"];
            args.extend(batch.iter().map(String::as_str));
            for (path, id) in batch.iter().zip(self.run_git(&args)?.lines()) {
                let (id, FileChange { base, current, .. }) = (ObjectId::parse(id)?, changes[path]);
                if base == current.map(|current| FileEntry { id, ..current }) {
                    changes.remove(path);
                }
            }
        }
        Ok(())
    }

    /// Returns an entry that hashes the submodule's commit and any changes to its tracked files.
    fn hash_submodule(&self, path: &str, is_included: ChangeFilter) -> Result<Option<FileEntry>> {
        let root = self.root().join(path);
        let Some(submodule) = Self::discover(&root).filter(|repo| repo.root() == root) else {
            return Ok(None);
        };
        let Some(head) = submodule.get_head()? else { return Ok(None) };
        let is_tracked =
            |path: &str, change: &FileChange| !change.untracked && is_included(path, change);
        let changes = submodule.list_changes(submodule.start_status()?, head, &is_tracked)?;
        let id = if changes.is_empty() { head } else { ObjectId::hash_json(&(head, changes)) };
        Ok(Some(FileEntry { id, mode: FileMode::Submodule }))
    }
}

fn parse_status(status: &str) -> Result<BTreeMap<String, StatusEntry>> {
    let parse_mode = |text: &str| FileMode::from_git(i32::from_str_radix(text, 8).ok()?);
    let parse_entry = |bits: &str, id: &str| {
        Some(FileEntry { mode: parse_mode(bits)?, id: ObjectId::parse(id).ok()? })
    };
    let (mut entries, mut untracked) = (BTreeMap::new(), Vec::new());
    for line in status.split('\0') {
        let field_count = if line.starts_with('u') { 11 } else { 9 };
        let fields: Vec<_> = line.splitn(field_count, ' ').collect();
        let (path, head, on_disk, staged) = match fields[..] {
            ["1", code, _, head_mode, _, on_disk, head_id, staged_id, path] => {
                let staged = parse_entry(on_disk, staged_id).filter(|_| code.ends_with('.'));
                (path, parse_entry(head_mode, head_id), on_disk, staged)
            }
            ["u", _, _, _, our_mode, _, on_disk, _, our_id, _, path] => {
                (path, parse_entry(our_mode, our_id), on_disk, None)
            }
            _ => {
                untracked.extend(line.strip_prefix("? "));
                continue;
            }
        };
        if path.contains(char::REPLACEMENT_CHARACTER) {
            return Err(Error::NotUtf8(path.to_owned()));
        }
        let entry = StatusEntry { head, mode: parse_mode(on_disk), staged, untracked: false };
        entries.insert(path.to_owned(), entry);
    }
    // A virtual environment can have any name. A path that ends in a slash is another repository.
    let environments = untracked.iter().filter_map(|path| path.strip_suffix("pyvenv.cfg"));
    let environments: Vec<_> = environments.filter(|dir| dir.ends_with('/')).collect();
    let is_in_environment = |path: &str| environments.iter().any(|dir| path.starts_with(dir));
    for &path in untracked.iter().filter(|path| !path.ends_with('/') && !is_in_environment(path)) {
        // A file that was removed from the index also has a tracked entry.
        let head = entries.get(path).and_then(|entry| entry.head);
        let entry = StatusEntry { head, mode: None, staged: None, untracked: true };
        entries.insert(path.to_owned(), entry);
    }
    Ok(entries)
}
