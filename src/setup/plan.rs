//! The files that `init` is about to write or remove.

use std::path::Path;

use anyhow::Result;
use reprogate_gate::Repo;
use reprogate_gate::store::read_file;

use super::SetupError;

/// Pairs of a path and its new content, or `None` to delete the file.
pub(super) type WritePlan = Vec<(&'static str, Option<String>)>;

pub(super) fn read_text_file(repo: &Repo, name: &str) -> Result<Option<String>> {
    read_utf8_file(&repo.root().join(name), name)
}

/// Reads `path` losslessly, with any BOM, so that it can be written back. Errors mention `name`.
pub(super) fn read_utf8_file(path: &Path, name: &str) -> Result<Option<String>> {
    let text = read_file(path)?.map(String::from_utf8).transpose();
    Ok(text.or(Err(SetupError::FileNotUtf8(name.into())))?)
}
