//! The `init` and `doctor` commands, which install and check the hooks.

mod agents;
mod command_check;
mod doctor;
mod error;
mod git_hook;
mod init;
mod plan;
mod workflow;

pub use doctor::run_doctor;
pub use error::{SetupError, convert_settings_diagnostic};
pub use init::run_init;
