//! Finds a project's own test command, and narrows it to the tests of one file.
//!
//! Programs and options come from the files on base. The branch supplies only file and test names,
//! each in an argument that cannot be parsed as an option. All functions are pure.
//!
//! `steps` expands a command through its scripts, `runner` finds the step that runs the tests, and
//! a module in `ecosystems` adapts that step to the file.

mod ecosystems;
mod files;
mod invocation;
mod makefile;
mod runner;
mod search;
mod steps;

pub use files::{ProjectFiles, TestFile};
pub use invocation::{Invocation, RunnerCommand, TestName};
pub use search::{detect_suite, list_invocations, list_whole_commands, suggest_config_line};
