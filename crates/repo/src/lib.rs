//! Git access, change detection, file swaps, scratch checkouts and stored state.
//!
//! git2 reads refs, commits and trees. The `git` executable computes the status and checks out
//! files, because only it supports every index format, filter and lazy fetch. Paths are relative to
//! the worktree root, with forward slashes.

mod caches;
mod changes;
mod directory_index;
mod discovery;
mod error;
mod files;
mod hashes;
mod history;
mod memo;
mod object_id;
mod open;
mod overlay;
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
mod reflog;
mod repo;
pub mod scratch;
mod state_directory;
pub mod store;
mod subprocess;
pub mod swap;
mod trees;
mod user_directory;

pub use changes::{FileChange, FileChanges, RunningStatus};
pub use directory_index::{DirectoryIndex, fingerprint_tree};
pub use error::{Error, Result};
pub use files::resolve_path;
pub use history::CommitSummary;
pub use object_id::{FileEntry, FileMode, ObjectId};
pub use overlay::{FileVersion, Overlay, save_file_copy};
pub use platform::{PLATFORM, SHELL, detach_process, get_ctime, is_executable, make_executable};
pub use repo::Repo;
