//! Overlays: sets of file versions that a swap or a scratch checkout writes over a tree.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use fs_err as fs;

use crate::store::create_parent_directory;
use crate::subprocess::GitCommand;
use crate::{FileEntry, FileMode, Repo, Result, files, platform};

/// The content that an overlay writes at one path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FileVersion {
    Absent,
    /// A committed file, as a checkout would write it.
    Committed(FileEntry),
    /// A committed file that the run itself may rewrite, such as a lockfile.
    Regenerated(FileEntry),
    /// A copy that [`save_file_copy`] created.
    Copy(PathBuf, FileMode),
    /// Replacement content. The file's mode is unchanged.
    Bytes(Vec<u8>),
}

impl From<Option<FileEntry>> for FileVersion {
    fn from(entry: Option<FileEntry>) -> Self {
        entry.map_or(Self::Absent, Self::Committed)
    }
}

pub type Overlay = BTreeMap<String, FileVersion>;

/// Copies a worktree file, or a symlink's target, to `copy` for use as a [`FileVersion::Copy`].
pub fn save_file_copy(repo: &Repo, path: &str, copy: &Path) -> Result<()> {
    files::copy_content(&repo.root().join(path), copy)
}

/// Writes the files of `overlay` under `directory/new`, with their worktree permissions.
pub(crate) fn stage_files(repo: &Repo, overlay: &Overlay, directory: &Path) -> Result<()> {
    let (staging_directory, mut index_entries) = (directory.join("new"), String::new());
    for (path, version) in overlay {
        let staged_path = staging_directory.join(path);
        match version {
            FileVersion::Absent => {}
            FileVersion::Committed(entry) | FileVersion::Regenerated(entry) => {
                let _ = write!(index_entries, "{:o} {}\t{path}\0", entry.mode as i32, entry.id);
            }
            FileVersion::Copy(copy, mode) => {
                create_parent_directory(&staged_path)?;
                if *mode == FileMode::Link {
                    platform::symlink(platform::path_from_bytes(&fs::read(copy)?), &staged_path)?;
                } else {
                    fs::copy(copy, &staged_path)?;
                }
            }
            FileVersion::Bytes(bytes) => {
                create_parent_directory(&staged_path)?;
                fs::write(&staged_path, bytes)?;
            }
        }
    }
    if !index_entries.is_empty() {
        // With a private index, git applies every filter and does not modify the real index.
        let git = |args: &[&str]| {
            let args = [&["-c", "core.sparseCheckout=false"], args].concat();
            GitCommand::with_index(repo.root(), &directory.join("index"), &args)
        };
        let update = git(&["update-index", "-z", "--index-info"]);
        update.with_stdin(directory, index_entries.as_bytes())?.capture_stdout()?;
        let prefix = format!("--prefix={}/", staging_directory.display());
        git(&["checkout-index", "--all", &prefix]).capture_stdout()?;
    }
    for (path, version) in overlay {
        let is_executable = match version {
            FileVersion::Committed(FileEntry { mode, .. })
            | FileVersion::Regenerated(FileEntry { mode, .. })
            | FileVersion::Copy(_, mode) => Some(*mode == FileMode::Executable),
            _ => None,
        };
        let staged_path = staging_directory.join(path);
        platform::copy_permissions(&repo.root().join(path), &staged_path, is_executable)?;
    }
    Ok(())
}
