//! The exit codes of commands. The exit codes of hooks are defined by each agent.

use std::process::ExitCode;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExitStatus {
    Success = 0,
    Failure = 1,
    /// A usage error, an invalid setup, or a base that does not build.
    Inconclusive = 2,
}

impl From<bool> for ExitStatus {
    fn from(is_success: bool) -> Self {
        if is_success { Self::Success } else { Self::Failure }
    }
}

impl From<ExitStatus> for ExitCode {
    fn from(status: ExitStatus) -> Self {
        Self::from(status as u8)
    }
}
