//! Content hashes and file entries.

use std::fmt;

use git2::{ObjectFormat, ObjectType, Oid};
use serde::{Deserialize, Serialize};

/// The hash of a commit, a file or any other content.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct ObjectId(pub(crate) Oid);

impl ObjectId {
    #[expect(clippy::missing_panics_doc, reason = "hashing memory cannot fail")]
    pub fn hash_bytes(bytes: impl AsRef<[u8]>) -> Self {
        let id = Oid::hash_object(ObjectType::Blob, bytes.as_ref());
        Self(id.expect("hashing memory cannot fail"))
    }

    /// Returns the hash of `value` serialized as JSON.
    pub fn hash_json(value: &impl Serialize) -> Self {
        Self::hash_bytes(crate::store::to_json(value))
    }

    pub fn to_short_hex(self) -> String {
        self.to_string()[..8].to_owned()
    }

    pub(crate) fn parse(text: &str) -> Result<Self, git2::Error> {
        let format = if text.len() > 40 { ObjectFormat::Sha256 } else { ObjectFormat::Sha1 };
        Oid::from_str_ext(text, format).map(Self)
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl From<ObjectId> for String {
    fn from(id: ObjectId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for ObjectId {
    type Error = git2::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text)
    }
}

/// The content hash and mode of one version of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileEntry {
    pub id: ObjectId,
    pub mode: FileMode,
}

/// Git's file modes. The discriminants are git's octal values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileMode {
    File = 0o100_644,
    Executable = 0o100_755,
    Link = 0o120_000,
    Submodule = 0o160_000,
}

impl FileMode {
    /// Parses git's numeric mode. Returns `None` for a directory or a missing file.
    pub(crate) fn from_git(number: i32) -> Option<Self> {
        let modes = [Self::File, Self::Executable, Self::Link, Self::Submodule];
        modes.into_iter().find(|mode| *mode as i32 == number)
    }
}
