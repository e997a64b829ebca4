//! Reads the content of one version of a file, with bounded memory use.

use std::path::Path;

use reprogate_repo::{FileMode, FileVersion, Repo, store};

use crate::reason::Result;

/// A file larger than this is represented by its hash instead of its content.
const MAX_TEXT_BYTES: u64 = 8 << 20;

pub(crate) fn decode_text(bytes: Option<Vec<u8>>) -> Option<String> {
    bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// Reads the worktree file `path`, or returns `""` if it is missing. Fails on UTF-16.
pub(crate) fn read_text_file(repo: &Repo, path: &str) -> Result<String> {
    Ok(store::decode_text(&repo.read_file(path)?.unwrap_or_default(), Path::new(path))?)
}

/// Returns the placeholder content of the large file `id`. It contains a NUL, so it is binary.
pub(super) fn format_placeholder(id: impl std::fmt::Display) -> Vec<u8> {
    format!("\0(a large file, {id})\n").into_bytes()
}

pub(crate) fn is_large_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.len() > MAX_TEXT_BYTES)
}

pub(crate) fn read_version_bytes(repo: &Repo, version: &FileVersion) -> Result<Option<Vec<u8>>> {
    Ok(match version {
        FileVersion::Committed(entry) | FileVersion::Regenerated(entry)
            if entry.mode != FileMode::Submodule =>
        {
            let is_large = repo.get_blob_size(entry.id).is_some_and(|size| size > MAX_TEXT_BYTES);
            Some(if is_large { format_placeholder(entry.id) } else { repo.read_blob(entry.id)? })
        }
        // The file name of a copy is its hash.
        FileVersion::Copy(copy, _) if is_large_file(copy) => {
            copy.file_name().map(|id| format_placeholder(id.display()))
        }
        FileVersion::Copy(copy, _) => store::read_file(copy)?,
        FileVersion::Bytes(bytes) => Some(bytes.clone()),
        _ => None,
    })
}

/// Returns the text of `version`, or `None` if it has no content.
pub(crate) fn read_version_text(repo: &Repo, version: &FileVersion) -> Result<Option<String>> {
    read_version_bytes(repo, version).map(decode_text)
}
