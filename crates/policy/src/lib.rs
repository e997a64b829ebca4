//! File classification and the rules for changing each class of file.
//!
//! All functions are pure: the caller supplies every input. Paths are relative to the worktree root
//! and use forward slashes.

mod classify;
pub mod completion;
mod config;
pub mod confirmed_lines;
mod conventions;
pub mod diff;
pub mod disabled_tests;
pub mod edit_permission;
mod file_class;
mod globs;
pub mod imports;
pub mod intent;
pub mod mixed;
pub mod preexisting_files;
mod project_config;

pub use classify::Classification;
pub use config::Config;
pub use conventions::artifacts::{
    can_be_build_output, get_journal_database, is_build_output, is_dependency_directory,
    is_manifest_or_lockfile, is_preserved_after_run, is_tool_directory,
};
pub use conventions::{
    can_be_artifact, get_lockfile_manifest, has_test_name, is_accepted_snapshot, is_benchmark,
    is_cache, is_committed_cache, is_compiled_per_package, is_in_data_directory,
    is_pending_snapshot, is_runner_config, is_snapshot, is_temporary_file,
};
pub use file_class::{
    CONFIG, FileClass, LOCKED_STASH_MESSAGE, MARKER_PATH, RECORDS_DIRECTORY, TRACKING_FILE,
    WORKFLOW_PATH, is_record,
};
pub use globs::matches_glob;
pub use intent::branch::{TRUNK_BRANCHES, slugify};
pub use project_config::PytestConfig;
