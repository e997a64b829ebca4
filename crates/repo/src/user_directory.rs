//! reprogate's per-user directory, which is outside every checkout and has mode 0700.

use std::path::{Path, PathBuf};
use std::{env, io};

use crate::error::WithPath;
use crate::{Result, platform, resolve_path};

/// Creates the directory in the user's cache directory or, where a sandbox forbids that, in the
/// temporary directory. A location inside `checkout` is never used.
///
/// The cache directory comes first because it usually shares a file system with the checkout, as
/// reflinks require, and because runners read configuration from parent directories, which other
/// users can write to under `/tmp`.
pub(crate) fn create_user_directory(checkout: &Path) -> Result<PathBuf> {
    let cache = platform::get_cache_directory().map(|directory| directory.join("reprogate"));
    let in_cache = cache.and_then(|directory| create_directory_at(&directory, checkout).ok());
    in_cache.map_or_else(|| create_temporary_directory(checkout), Ok)
}

/// Creates the per-user directory in the system's temporary directory, outside `checkout`.
pub(crate) fn create_temporary_directory(checkout: &Path) -> Result<PathBuf> {
    let directory = env::temp_dir().join(format!("reprogate-{}", platform::get_user_id()));
    create_directory_at(&directory, checkout)
}

fn create_directory_at(directory: &Path, checkout: &Path) -> Result<PathBuf> {
    let resolved = resolve_path(&fs_err::path::absolute(directory)?);
    if resolved.starts_with(checkout) {
        return Err(io::Error::other("it is inside the checkout")).with_path(directory);
    }
    platform::create_private_directory(directory)?;
    tempfile::tempfile_in(directory).map(|_| resolved).with_path(directory)
}
