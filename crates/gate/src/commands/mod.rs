//! The command implementations. Each command that runs tests or writes state locks the worktree.

mod amend;
mod audit;
mod close;
mod confirm;
mod hunt;
mod log;
mod notify;
mod probe;
mod renamed_tests;
mod replay;
mod reported_error;
mod run_repro;
mod start;
mod status;
mod verify;

pub use amend::open_amendment;
pub use audit::{AuditEvent, AuditReport, AuditRequest, AuditResult, CommitKind, audit_commits};
pub use close::{CloseResult, close_bug};
pub use confirm::{CommandSource, ConfirmRequest, ConfirmResult, confirm_repro};
pub use hunt::{HuntResult, HypothesisStatus, test_hypothesis};
pub use log::{EventHistory, OutcomeCounts, read_history};
pub use probe::{ProbeResult, begin_probe, end_probe};
pub use replay::{ReplayResult, ReplayStatus, ShardSelector, replay_repros};
pub use start::{StartRequest, StartResult, start_bug};
pub use status::{GateState, GateStatus, explain_path, get_status};
pub use verify::{VerifyOptions, VerifyRequest, build_report, verify_fix};
