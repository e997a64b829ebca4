//! The classes of files, and the paths of reprogate's own files. A class determines when a file may
//! change and which version of it a proof uses.

use reprogate_path::RepoPath;
use serde::Serialize;

/// The path of the local marker file that records the confirmed repro.
pub const MARKER_PATH: &str = ".repro-confirmed";
/// The path of the project's config file.
pub const CONFIG: &str = ".reprogate/config.toml";
/// The directory of committed records.
pub const RECORDS_DIRECTORY: &str = ".reprogate/bugs";

/// The file that `hunt` appends its results to.
pub const TRACKING_FILE: &str = "BUG_TRACKING.md";
/// The stash message that a denial suggests. Changes stashed under it stay attributed to the agent.
pub const LOCKED_STASH_MESSAGE: &str = "reprogate-locked";
/// The workflow that `init --ci github` writes.
pub const WORKFLOW_PATH: &str = ".github/workflows/reprogate.yml";

/// The category of a file, which selects its edit and swap rules.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileClass {
    Test,
    Source,
    /// Contains both source and tests, which [`crate::mixed`] separates.
    Mixed,
    #[serde(rename = "free")]
    Unrestricted,
    #[serde(rename = "gate")]
    Protected,
}

pub fn is_record(path: &str) -> bool {
    path.strip_prefix(RECORDS_DIRECTORY).is_some_and(|rest| rest.starts_with('/'))
        && RepoPath(path).extension() == "json"
}
