//! The decision logic of each hook. No hook modifies the user's files.

mod after_command;
mod before_write;
mod blocked_stop;
mod commit;
mod prompt;
mod stop;
mod violations;
mod worktrees;

use std::collections::BTreeMap;

pub use after_command::{accept_protected_file_changes, check_command_changes, record_command_end};
pub use before_write::{PlannedWrite, WriteKind, check_writes, record_command_start};
pub use blocked_stop::{is_stop_blocked, set_stop_blocked};
pub use commit::check_commit;
pub use prompt::{TurnStart, begin_session, begin_turn, continue_turn};
pub use stop::{
    CompletionOptions, StopDecision, check_task_completion, check_turn_completion, end_turn,
    pause_turn,
};
pub use worktrees::register_worktree;

/// Maps the path of each agent settings file to the part of it that can disable the gate.
pub type GateSettings = BTreeMap<String, String>;
