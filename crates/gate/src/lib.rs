//! The use cases that combine the other crates: check an edit, confirm, prove, close.
//!
//! `docs/architecture.md` lists the modules in the order in which they may use each other.

mod bug;
mod cache;
pub mod commands;
mod context;
mod exec;
pub mod hooks;
mod interrupt;
pub mod messages;
mod proof;
mod reason;
mod review;
mod tree_variant;
mod turn;
mod workspace;

pub use bug::event_log::{Event, EventKind};
pub use bug::{
    Amendment, Bug, Command, ModeMatrix, ReportedError, Repro, Resolution, SourceLocation,
    TestOptions,
};
pub use context::{AgentCaller, GateContext, find_context, is_on_bug_branch, open_context};
pub use exec::{
    Console, SCRATCH_WATCHDOG_ARGUMENT, WATCHDOG_ARGUMENT, run_scratch_watchdog, run_watchdog,
};
pub use messages::{Diagnostic, UserNote};
pub use proof::{ProofReport, ReproResult, Verdict};
pub use reason::{Decision, Error, Reason, Result};
pub use reprogate_policy::completion::ResolutionKind;
pub use reprogate_repo::scratch::remove_scratch_checkouts;
pub use reprogate_repo::swap::{GIT_SHIM_ARG, run_git_shim};
pub use reprogate_repo::{
    Error as RepoError, Repo, SHELL, is_executable, make_executable, resolve_path, store,
};
pub use reprogate_runner::{AllowedFailure, FailureKind};
pub use review::{ReviewItem, ReviewKind, UncoveredFunction};
pub use workspace::Workspace;
