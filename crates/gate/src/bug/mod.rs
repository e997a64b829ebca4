//! The stored data of a bug: its committed record and its local state.

mod command;
pub(crate) mod event_log;
pub(crate) mod file_snapshots;
mod frozen_tests;
mod local_state;
mod record;
mod repro_runs;
pub(crate) mod script;
mod test_command;

pub use command::Command;
pub(crate) use command::find_on_path;
pub(crate) use file_snapshots::FileSnapshots;
pub(crate) use local_state::{
    LocalBugState, has_resumable_record, is_marker_invalid, read_one_line_marker,
};
pub use record::{Amendment, Bug, ReportedError, Repro, Resolution, SourceLocation};
pub(crate) use record::{list_record_paths, read_record};
pub(crate) use repro_runs::ReproRuns;
pub use test_command::{ModeMatrix, TestCommand, TestOptions};
