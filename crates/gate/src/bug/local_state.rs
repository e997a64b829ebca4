//! A bug that is open on this machine: its marker entry, and its local state in the git directory.
//!
//! A marker entry is valid only while it equals the local state. A hand-written or cloned entry
//! therefore unlocks nothing, and deleting the marker locks the source again.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use reprogate_policy::completion::{BugState, ResolutionKind};
use reprogate_policy::edit_permission::EditPermission;
use reprogate_policy::{MARKER_PATH, RECORDS_DIRECTORY, slugify};
use reprogate_repo::store::{decode_json, encode_json, read_file, remove_file, write_file};
use reprogate_repo::{ObjectId, Repo};
use serde::{Deserialize, Serialize};

use super::{Bug, FileSnapshots, list_record_paths, read_record};
use crate::reason::Result;
use crate::workspace::{Secrets, read_text_file};

#[derive(Default, Serialize, Deserialize)]
struct Marker {
    bugs: BTreeMap<String, Bug>,
}

#[derive(Default, Serialize, Deserialize)]
struct StoredSecrets {
    secrets: Secrets,
}

/// A bug, with the state that is stored only on this machine.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct LocalBugState {
    pub bug: Bug,
    /// The base commit, if it cannot be derived from a fork point.
    #[serde(rename = "pinned")]
    pub pinned_base: Option<ObjectId>,
    /// Snapshots of the tests at `confirm`.
    pub tests: FileSnapshots,
    /// Snapshots of the source at the start of the open probe.
    pub probe: Option<FileSnapshots>,
    pub secrets: Secrets,
    /// True if `confirm` ran in the agent's sandbox, so hooks must not run its tests outside it.
    #[serde(default)]
    pub is_sandboxed: bool,
    /// The files that were untracked when the bug was started.
    #[serde(rename = "bystanders", default)]
    pub preexisting_files: BTreeSet<String>,
}

fn get_state_path(branch: &str) -> String {
    format!("bugs/{}.json", ObjectId::hash_bytes(branch))
}

fn read_marker(repo: &Repo) -> Result<Marker> {
    let path = repo.root().join(MARKER_PATH);
    let Some(bytes) = read_file(&path)? else { return Ok(Marker::default()) };
    Ok(decode_json(&bytes, &path)?.unwrap_or_default())
}

fn write_marker(repo: &Repo, mut marker: Marker, current_branch: &str) -> Result<()> {
    marker.bugs.retain(|branch, _| branch == current_branch || repo.has_branch(branch));
    let path = repo.root().join(MARKER_PATH);
    if marker.bugs.is_empty() {
        return Ok(remove_file(&path)?);
    }
    if !repo.is_ignored(MARKER_PATH)? {
        repo.add_exclude_rule(MARKER_PATH)?;
    }
    Ok(write_file(&path, encode_json(&marker))?)
}

/// Returns the command in a one-line marker, the format that shell-script gates write.
pub(crate) fn read_one_line_marker(repo: &Repo) -> Result<Option<String>> {
    let text = read_text_file(repo, MARKER_PATH)?;
    let line = text.trim();
    Ok((line.lines().count() == 1 && !line.starts_with('{')).then(|| line.to_owned()))
}

/// Returns true if the marker is corrupt, or its entry for `branch` differs from the local state.
pub(crate) fn is_marker_invalid(repo: &Repo, branch: &str) -> Result<bool> {
    let path = repo.root().join(MARKER_PATH);
    let Some(bytes) = read_file(&path)? else { return Ok(false) };
    let local = LocalBugState::load_ignoring_marker(repo, branch)?.map(|local| local.bug);
    let Ok(marker) = decode_json::<Marker>(&bytes, &path)? else { return Ok(true) };
    Ok(marker.bugs.get(branch).is_some_and(|entry| Some(entry) != local.as_ref()))
}

/// Returns true if `branch` has no open bug but adds an unfixed record, as after a clone or rename.
pub(crate) fn has_resumable_record(
    repo: &Repo,
    branch: &str,
    get_base: impl Fn() -> Result<ObjectId>,
) -> bool {
    let find = || -> Result<bool> {
        let renamed =
            read_marker(repo)?.bugs.into_values().filter(|bug| !repo.has_branch(&bug.branch));
        let prefix = format!("{RECORDS_DIRECTORY}/{}-", slugify(branch));
        let cloned = list_record_paths(repo).into_iter().filter(|path| path.starts_with(&prefix));
        let is_resumable =
            |bug: Bug| bug.needs_fix() && (bug.branch == branch || !repo.has_branch(&bug.branch));
        for path in renamed.map(|bug| bug.get_record_path()).chain(cloned) {
            if read_record(repo, &path).is_ok_and(is_resumable)
                && repo.find_entry(get_base()?, &path)?.is_none()
            {
                return Ok(true);
            }
        }
        Ok(false)
    };
    // Cache the result: listing hundreds of records would take a third of a denied edit's time.
    repo.get_or_compute("take-up.json", (branch.to_owned(), RECORDS_DIRECTORY), find)
        .unwrap_or(false)
}

impl LocalBugState {
    pub fn new(
        bug: Bug,
        pinned_base: Option<ObjectId>,
        preexisting_files: BTreeSet<String>,
    ) -> Self {
        Self { bug, pinned_base, preexisting_files, ..Self::default() }
    }

    pub fn get_state(&self) -> BugState {
        match self.bug.get_resolution_kind() {
            _ if self.probe.is_some() => BugState::Probing,
            Some(ResolutionKind::Waived) => BugState::Waived,
            Some(_) => BugState::Closed,
            None if self.bug.repros.is_empty() => BugState::Locked,
            None => BugState::Confirmed,
        }
    }

    pub fn get_edit_permission(&self) -> EditPermission {
        match (self.get_state(), self.bug.is_amending()) {
            (BugState::Probing | BugState::Waived, _) | (BugState::Confirmed, true) => {
                EditPermission::Unrestricted
            }
            (BugState::Confirmed, false) => EditPermission::SourceAndTestAdditions,
            (_, false) if self.bug.get_resolution_kind() == Some(ResolutionKind::Handoff) => {
                EditPermission::TestAdditionsOnly
            }
            _ => EditPermission::TestsOnly,
        }
    }

    /// Loads the state for `branch` if it matches the marker and the branch was not recreated.
    pub fn load(repo: &Repo, branch: &str) -> Result<Option<Self>> {
        let Some(marker_entry) = read_marker(repo)?.bugs.remove(branch) else { return Ok(None) };
        Ok(Self::load_ignoring_marker(repo, branch)?
            .filter(|local| local.bug == marker_entry && !local.is_branch_recreated(repo)))
    }

    /// Returns true if the bug's branch and record were deleted and a new branch has the same name.
    fn is_branch_recreated(&self, repo: &Repo) -> bool {
        let Bug { branch, .. } = &self.bug;
        let get_saved_at =
            || repo.get_store().get_path(&get_state_path(branch)).metadata()?.modified();
        self.bug.has_record()
            && !repo.root().join(self.bug.get_record_path()).exists()
            && repo.get_branch_creation_time(branch).is_some_and(|created_at| {
                get_saved_at().is_ok_and(|saved_at| created_at > saved_at)
            })
    }

    /// Loads the state for `branch` from the git directory, without checking the marker.
    pub fn load_ignoring_marker(repo: &Repo, branch: &str) -> Result<Option<Self>> {
        let mut local: Option<Self> = repo.get_store().read(&get_state_path(branch))?;
        if let Some(local) = local.as_mut().filter(|_| repo.has_state_in_worktree()) {
            let stored: Option<StoredSecrets> =
                repo.open_private_store()?.read(&local.get_secrets_path())?;
            local.secrets.extend(stored.unwrap_or_default().secrets);
        }
        Ok(local)
    }

    pub fn save(&self, repo: &Repo) -> Result<()> {
        let mut marker = read_marker(repo)?;
        if self.bug.has_record() && !self.is_record_current(repo) {
            write_file(&repo.root().join(self.bug.get_record_path()), encode_json(&self.bug))?;
        }
        let mut stored = Cow::Borrowed(self);
        if repo.has_state_in_worktree() && !self.secrets.is_empty() {
            let secrets = std::mem::take(&mut stored.to_mut().secrets);
            repo.open_private_store()?
                .write(&self.get_secrets_path(), &StoredSecrets { secrets })?;
        }
        repo.get_store().write(&get_state_path(&self.bug.branch), &stored)?;
        marker.bugs.insert(self.bug.branch.clone(), self.bug.clone());
        write_marker(repo, marker, &self.bug.branch)
    }

    /// Returns the path of the private file for `secrets`, used while the state is in the worktree.
    fn get_secrets_path(&self) -> String {
        format!("secrets/{}.json", ObjectId::hash_bytes(&self.bug.id))
    }

    pub fn is_record_current(&self, repo: &Repo) -> bool {
        read_record(repo, &self.bug.get_record_path()).is_ok_and(|recorded| recorded == self.bug)
    }

    /// Removes the marker entry, the local state and the snapshots. The record is kept.
    pub fn remove(&self, repo: &Repo) -> Result<()> {
        let mut marker = read_marker(repo)?;
        marker.bugs.remove(&self.bug.branch);
        write_marker(repo, marker, "")?;
        repo.get_store().remove(&get_state_path(&self.bug.branch))?;
        if repo.has_state_in_worktree() {
            repo.open_private_store()?.remove(&self.get_secrets_path())?;
        }
        FileSnapshots::delete_all(repo, &self.bug.id);
        Ok(())
    }
}
