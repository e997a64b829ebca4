//! Records the agent's changes during a probe, so that only those changes are reverted.
//!
//! Edit tools supply the new content. For a shell command, the tree is compared before and after.

use std::collections::BTreeSet;
use std::time::SystemTime;

use reprogate_policy::{FileClass, diff};
use reprogate_repo::store::write_file;
use reprogate_repo::{FileEntry, FileMode, FileVersion, ObjectId, Overlay, Repo, is_executable};
use serde::{Deserialize, Serialize};

use crate::bug::file_snapshots::{self, FileSnapshots, get_snapshot_path};
use crate::reason::Result;
use crate::workspace::{WorktreeDiff, decode_text, read_version_bytes};

#[derive(Serialize, Deserialize)]
pub(crate) struct ProbeLog {
    #[serde(rename = "steps")]
    edits: Vec<AgentEdit>,
    #[serde(rename = "running")]
    pending_command: Option<PendingCommand>,
}

/// One change that the agent made to one file.
#[derive(Serialize, Deserialize)]
struct AgentEdit {
    path: String,
    before: Option<FileEntry>,
    after: Option<FileEntry>,
    /// False if `after` is unknown, as for a notebook. The whole file is then reverted.
    #[serde(rename = "is_foreseen")]
    is_after_known: bool,
}

/// The source at the start of a shell command whose completion no hook has observed yet.
#[derive(Serialize, Deserialize)]
struct PendingCommand {
    source: FileSnapshots,
    base: ObjectId,
    head: ObjectId,
    #[serde(rename = "began")]
    started_at: SystemTime,
    /// True if this command started the probe. If no later hook runs, it made every change.
    is_first: bool,
}

/// The store of the file contents that a probe's edits refer to.
#[derive(Clone, Copy)]
struct BlobStore<'a> {
    repo: &'a Repo,
    bug_id: &'a str,
}

fn list_source_files(tree: &WorktreeDiff) -> impl Iterator<Item = &str> {
    let is_source = |path| matches!(tree.get_class(path), FileClass::Source | FileClass::Mixed);
    let paths = tree.changes.keys().map(String::as_str);
    paths.filter(move |&path| is_source(path) && !tree.is_submodule(path))
}

impl PendingCommand {
    fn new(tree: &WorktreeDiff, source: FileSnapshots, is_first: bool) -> Result<Self> {
        let head = tree.repo.get_head()?.unwrap_or(tree.base);
        Ok(Self { source, base: tree.base, head, started_at: SystemTime::now(), is_first })
    }

    /// Returns the command's edits, excluding changes that it merged from existing commits.
    fn compute_edits(&self, tree: &WorktreeDiff, bug_id: &str) -> Result<Vec<AgentEdit>> {
        let repo = &tree.repo;
        let blobs = BlobStore { repo, bug_id };
        let mut merged_ranges = Vec::new();
        for commit in repo.find_inherited_commits(self.started_at)?.into_iter().chain([tree.base]) {
            let fork = repo.find_fork_point(commit, &[self.head])?;
            merged_ranges.extend(fork.filter(|fork| *fork != commit).map(|fork| (fork, commit)));
        }
        let saved_paths = self.source.files.keys().map(String::as_str);
        let mut edits = Vec::new();
        for path in saved_paths.chain(list_source_files(tree)).collect::<BTreeSet<_>>() {
            let saved = self.source.files.get(path).copied();
            let mut before = saved.map_or_else(|| repo.find_entry(self.base, path), Ok)?;
            for (fork, commit) in &merged_ranges {
                let (from, to) = (repo.find_entry(*fork, path)?, repo.find_entry(*commit, path)?);
                before = blobs.merge_change(from, to, before)?;
            }
            let after = blobs.store_worktree_file(tree, path)?;
            if before != after {
                edits.push(AgentEdit {
                    path: path.to_owned(),
                    before,
                    after,
                    is_after_known: true,
                });
            }
        }
        Ok(edits)
    }
}

impl BlobStore<'_> {
    fn resolve_version(self, version: Option<FileEntry>) -> FileVersion {
        let Some(entry) = version else { return FileVersion::Absent };
        let copy = get_snapshot_path(self.repo, self.bug_id, entry.id);
        if copy.exists() { FileVersion::Copy(copy, entry.mode) } else { version.into() }
    }

    fn store_worktree_file(self, tree: &WorktreeDiff, path: &str) -> Result<Option<FileEntry>> {
        let entry = tree.get_entry(path)?;
        if let Some(entry) = entry.filter(|_| tree.changes.contains_key(path)) {
            file_snapshots::save_file_snapshot(self.repo, self.bug_id, path, entry)?;
        }
        Ok(entry)
    }

    fn store_bytes(self, bytes: &[u8], mode: FileMode) -> Result<FileEntry> {
        let id = ObjectId::hash_bytes(bytes);
        write_file(&get_snapshot_path(self.repo, self.bug_id, id), bytes)?;
        Ok(FileEntry { id, mode })
    }

    /// Three-way merge: applies the diff from `from` to `to` on top of the changes in `onto`.
    fn merge_change(
        self,
        from: Option<FileEntry>,
        to: Option<FileEntry>,
        onto: Option<FileEntry>,
    ) -> Result<Option<FileEntry>> {
        let (Some(old), Some(target), false) = (from, onto, from == to || from == onto) else {
            return Ok(if from == onto { to } else { onto });
        };
        let read = |version| read_version_bytes(self.repo, &self.resolve_version(version));
        let texts = [read(from)?, read(to)?, read(onto)?].map(Option::unwrap_or_default);
        let mode = to.filter(|_| target.mode == old.mode).map_or(target.mode, |new| new.mode);
        if texts[0] == texts[2] {
            return Ok(to.map(|new| FileEntry { mode, ..new }));
        }
        let is_link = [from, to, onto].iter().flatten().any(|entry| entry.mode == FileMode::Link);
        if is_link || texts.iter().any(|text| text.contains(&0)) {
            return Ok(onto);
        }
        self.store_bytes(&diff::apply_diff(&texts[0], &texts[1], &texts[2]), mode).map(Some)
    }
}

fn format_log_path(bug_id: &str) -> String {
    format!("{}/probe.json", file_snapshots::get_snapshot_directory(bug_id))
}

impl ProbeLog {
    fn new(tree: &WorktreeDiff, source: &FileSnapshots) -> Result<Self> {
        let pending_command = Some(PendingCommand::new(tree, source.clone(), true)?);
        Ok(Self { edits: Vec::new(), pending_command })
    }

    /// Starts the probe log of `bug_id` and returns snapshots of the current source.
    pub fn start(tree: &WorktreeDiff, bug_id: &str) -> Result<FileSnapshots> {
        let source = FileSnapshots::capture_files(tree, bug_id, list_source_files(tree))?;
        tree.repo.get_store().write(&format_log_path(bug_id), &Self::new(tree, &source)?)?;
        Ok(source)
    }

    /// Returns an overlay that reverts the agent's edits, and other paths changed since `start`.
    pub fn build_revert_overlay(
        tree: &WorktreeDiff,
        bug_id: &str,
        start: &FileSnapshots,
    ) -> Result<(Overlay, Vec<String>)> {
        let blobs = BlobStore { repo: &tree.repo, bug_id };
        let log = tree.repo.get_store().read(&format_log_path(bug_id))?;
        let mut log = log.map_or_else(|| Self::new(tree, start), Ok)?;
        log.record_command_end(tree, bug_id)?;
        let (mut overlay, mut remaining_paths) = (Overlay::new(), Vec::new());
        let edited_paths = log.edits.iter().map(|edit| edit.path.as_str());
        for path in edited_paths.chain(list_source_files(tree)).collect::<BTreeSet<_>>() {
            let current = blobs.store_worktree_file(tree, path)?;
            let mut version = current;
            for edit in log.edits.iter().rev().filter(|edit| edit.path == path) {
                let after = if edit.is_after_known { edit.after } else { version };
                version = blobs.merge_change(after, edit.before, version)?;
            }
            if version != current {
                overlay.insert(path.to_owned(), blobs.resolve_version(version));
            } else if tree.changes.contains_key(path) && start.files.get(path) != Some(&current) {
                remaining_paths.push(path.to_owned());
            }
        }
        let source = tree.list_changed_source()?;
        remaining_paths.retain(|path| source.contains(&path.as_str()));
        Ok((overlay, remaining_paths))
    }

    /// Applies `change` to the probe log of `bug_id` under a lock, if a probe is open.
    pub fn update(
        repo: &Repo,
        bug_id: &str,
        change: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let _lock = repo.get_store().lock("probe.lock")?;
        let Some(mut log) = repo.get_store().read(&format_log_path(bug_id))? else { return Ok(()) };
        change(&mut log)?;
        Ok(repo.get_store().write(&format_log_path(bug_id), &log)?)
    }

    /// Discards the pending command: if no hook observed its completion, the user denied it.
    pub fn discard_pending_command(&mut self) {
        self.pending_command.take_if(|pending_command| !pending_command.is_first);
    }

    /// Records an edit of `path`. `predict_content` returns the new text, if it is predictable.
    pub fn record_edit(
        &mut self,
        repo: &Repo,
        bug_id: &str,
        path: &str,
        predict_content: &dyn Fn(Option<&str>) -> Option<String>,
    ) -> Result<()> {
        self.discard_pending_command();
        if self.pending_command.is_none() {
            let is_executable =
                repo.root().join(path).metadata().is_ok_and(|file| is_executable(&file));
            let mode = if is_executable { FileMode::Executable } else { FileMode::File };
            let (blobs, bytes) = (BlobStore { repo, bug_id }, repo.read_file(path)?);
            let before = bytes.as_ref().map(|bytes| blobs.store_bytes(bytes, mode)).transpose()?;
            let after = predict_content(decode_text(bytes).as_deref());
            let after = after.map(|text| blobs.store_bytes(text.as_bytes(), mode)).transpose()?;
            let is_after_known = after.is_some();
            self.edits.push(AgentEdit { path: path.to_owned(), before, after, is_after_known });
        }
        Ok(())
    }

    pub fn record_command_start(&mut self, tree: &WorktreeDiff, bug_id: &str) -> Result<()> {
        self.discard_pending_command();
        if self.pending_command.is_none() {
            let source = FileSnapshots::capture_files(tree, bug_id, list_source_files(tree))?;
            self.pending_command = Some(PendingCommand::new(tree, source, false)?);
        }
        Ok(())
    }

    pub fn record_command_end(&mut self, tree: &WorktreeDiff, bug_id: &str) -> Result<()> {
        if let Some(pending_command) = self.pending_command.take() {
            self.edits.extend(pending_command.compute_edits(tree, bug_id)?);
        }
        Ok(())
    }
}
