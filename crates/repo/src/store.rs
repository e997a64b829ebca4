//! Versioned JSON files, and the directory under the git directory that holds most of them.
//!
//! Writes replace the file atomically, so a reader never sees partial content.

use std::fs::TryLockError;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use fs_err::{self as fs, File};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{IntoOptional, WithPath};
use crate::{Error, Result, platform};

/// The format version of everything that reprogate stores.
const VERSION: u32 = 1;

#[derive(Serialize)]
struct VersionedValue<'a, T> {
    version: u32,
    #[serde(flatten)]
    value: &'a T,
}

pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored types have string keys")
}

/// Serializes `value` as pretty-printed JSON with the format version.
#[expect(clippy::missing_panics_doc, reason = "stored types have string keys")]
pub fn encode_json(value: &impl Serialize) -> String {
    let json = serde_json::to_string_pretty(&VersionedValue { version: VERSION, value });
    json.expect("stored types have string keys") + "\n"
}

/// Parses versioned JSON. The outer error is a newer format version, the inner one invalid content.
pub fn decode_json<T: DeserializeOwned>(
    bytes: &[u8],
    path: &Path,
) -> Result<serde_json::Result<T>> {
    #[derive(Deserialize)]
    struct VersionHeader {
        version: u32,
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    match serde_json::from_slice(bytes) {
        Ok(VersionHeader { version }) if version > VERSION => {
            Err(Error::UnsupportedVersion { path: path.to_owned(), version })
        }
        header => Ok(header.and_then(|_| serde_json::from_slice(bytes))),
    }
}

/// Decodes UTF-8, stripping any BOM. Fails on UTF-16, the default of Windows PowerShell.
pub fn decode_text(bytes: &[u8], path: &Path) -> Result<String> {
    match bytes {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Err(Error::Utf16(path.to_owned())),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => Ok(String::from_utf8_lossy(rest).into_owned()),
    }
}

/// Atomically writes `bytes` to `path`, preserving the permissions of an existing file.
pub fn write_file(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let old_metadata = path.metadata().ok();
    let permissions = platform::get_default_permissions();
    write_atomically(path, bytes.as_ref(), tempfile::Builder::new().permissions(permissions))?;
    Ok(old_metadata.map_or(Ok(()), |old| fs::set_permissions(path, old.permissions()))?)
}

/// Returns the content of `path`, or `None` if it does not exist.
pub fn read_file(path: &Path) -> Result<Option<Vec<u8>>> {
    Ok(fs::read(path).into_optional()?)
}

/// Removes the file at `path`, if it exists.
pub fn remove_file(path: &Path) -> Result<()> {
    Ok(fs::remove_file(path).into_optional().map(drop)?)
}

pub(crate) fn create_parent_directory(path: &Path) -> Result<&Path> {
    let parent = path.parent().unwrap_or(path);
    Ok(fs::create_dir_all(parent).map(|()| parent)?)
}

pub(crate) fn open_for_append(path: &Path) -> Result<File> {
    create_parent_directory(path)?;
    Ok(File::options().append(true).create(true).open(path)?)
}

fn write_atomically(path: &Path, bytes: &[u8], builder: &mut tempfile::Builder) -> Result<()> {
    let mut file = builder.suffix(".tmp").tempfile_in(create_parent_directory(path)?)?;
    file.write_all(bytes)?;
    file.persist(path).map(drop).map_err(|error| error.error).with_path(path)
}

/// reprogate's state directory in a git directory. `write` creates files with mode 0600.
#[derive(Debug, Clone)]
pub struct StateStore(PathBuf);

/// An exclusive file lock, released on drop or when the process exits.
#[derive(Debug)]
pub struct FileLock(File);

impl Drop for FileLock {
    /// Unlocks explicitly: a child that another thread is spawning may share the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl StateStore {
    pub(crate) fn new(git_dir: &Path) -> Self {
        Self(git_dir.join("reprogate"))
    }

    pub(crate) fn from_directory(directory: PathBuf) -> Self {
        Self(directory)
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// Reads the JSON file `name`. Returns `None` if it is missing or corrupt.
    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let Some(bytes) = self.read_bytes(name)? else { return Ok(None) };
        Ok(decode_json(&bytes, &self.get_path(name))?.ok())
    }

    pub fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.write_bytes(name, to_json(&VersionedValue { version: VERSION, value }).as_bytes())
    }

    pub fn read_bytes(&self, name: &str) -> Result<Option<Vec<u8>>> {
        read_file(&self.get_path(name))
    }

    pub fn write_bytes(&self, name: &str, bytes: &[u8]) -> Result<()> {
        write_atomically(&self.get_path(name), bytes, &mut tempfile::Builder::new())
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        remove_file(&self.get_path(name))
    }

    /// Appends `value` to the JSON Lines file `name`.
    pub fn append_line(&self, name: &str, value: &impl Serialize) -> Result<()> {
        // Write the newline first, so that a line truncated by a crash cannot corrupt this one.
        let line = format!("\n{}", to_json(&VersionedValue { version: VERSION, value }));
        Ok(open_for_append(&self.get_path(name))?.write_all(line.as_bytes())?)
    }

    /// Returns the values in the JSON Lines file `name`, skipping corrupt lines.
    pub fn read_lines<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>> {
        let (bytes, path) = (self.read_bytes(name)?.unwrap_or_default(), self.get_path(name));
        let lines = bytes.split(|&b| b == b'\n');
        lines.filter_map(|line| decode_json(line, &path).map(Result::ok).transpose()).collect()
    }

    /// Acquires the lock file `name`, blocking until it is available.
    pub fn lock(&self, name: &str) -> Result<FileLock> {
        let file = open_for_append(&self.get_path(name))?;
        Ok(file.lock().map(|()| FileLock(file))?)
    }

    /// Acquires the lock file `name`, or returns `None` if another process holds it.
    pub fn try_lock(&self, name: &str) -> Result<Option<FileLock>> {
        let file = open_for_append(&self.get_path(name))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(FileLock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_path(file.path()),
        }
    }

    /// Removes the files in `directory` older than `max_age`, and all but the newest `max_count`.
    ///
    /// Errors are ignored, since the next call retries.
    pub fn prune_files(&self, directory: &str, max_age: Duration, max_count: usize) {
        let entries = fs::read_dir(self.get_path(directory)).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries
            .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path())))
            .collect();
        files.sort();
        let cutoff = SystemTime::now() - max_age;
        for (index, (modified, path)) in files.iter().rev().enumerate() {
            if index >= max_count || *modified < cutoff {
                let _ = fs::remove_file(path);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct TestRecord {
        n: u32,
    }

    #[test]
    fn read_ignores_corrupt_file_and_rejects_newer_version() {
        let directory = tempfile::tempdir().unwrap();
        let store = StateStore::new(directory.path());
        store.write_bytes("a", b"{\"version\": 1, \"n\"").unwrap();
        assert_eq!(store.read::<TestRecord>("a").unwrap(), None);
        store.append_line("a", &TestRecord { n: 2 }).unwrap();
        assert_eq!(store.read_lines::<TestRecord>("a").unwrap(), [TestRecord { n: 2 }]);
        store.write_bytes("a", b"{\"version\": 2, \"n\": []}").unwrap();
        assert!(matches!(store.read::<TestRecord>("a"), Err(Error::UnsupportedVersion { .. })));
    }

    #[test]
    fn decode_text_strips_utf8_bom_and_rejects_utf16() {
        let read =
            |bytes: &[u8]| decode_text(bytes, Path::new("a")).map_err(|error| error.to_string());
        assert_eq!(read("\u{feff}é".as_bytes()).unwrap(), "é");
        for bytes in [b"\xff\xfex\0", b"\xfe\xff\0x"] {
            assert_eq!(read(bytes).unwrap_err(), "a is encoded as UTF-16");
        }
    }

    #[test]
    fn prune_files_retains_newest_files() {
        let directory = tempfile::tempdir().unwrap();
        let store = StateStore::new(directory.path());
        for hours in [1, 2, 3, 50] {
            open_for_append(&store.get_path(&format!("d/{hours}")))
                .unwrap()
                .set_modified(SystemTime::now() - Duration::from_hours(hours))
                .unwrap();
        }
        let prune_and_list = |max_count| {
            store.prune_files("d", Duration::from_hours(24), max_count);
            [1, 2, 3, 50].map(|hours| store.get_path(&format!("d/{hours}")).exists())
        };
        assert_eq!(prune_and_list(9), [true, true, true, false]);
        assert_eq!(prune_and_list(2), [true, true, false, false]);
    }
}
