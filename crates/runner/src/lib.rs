//! Runs a command and parses its output into test results.
//!
//! [`run_command`] streams the output through a parser for each test runner. The pure functions
//! [`classify_failure`], [`classify_pass`] and [`classify_suite`] evaluate the [`Run`].

mod classify;
mod coverage;
mod fixture_frames;
mod flaky;
mod infrastructure_error;
mod junit_xml;
mod masked_names;
mod output;
mod packages;
mod parsers;
mod process;
mod results;
mod run;
mod snapshot;
pub mod stack_trace;
mod startup_error;
mod test_cases;
mod test_names;
mod test_results;
mod text;
mod undefined_name;
mod usage;

pub use classify::{
    AllowedFailure, Failure, FailureKind, FailureMismatch, InvalidFailure, InvalidPass,
    MissingTests, SuiteError, SuiteResult, TestOccurrence, classify_failure, classify_pass,
    classify_suite, find_missing_tests,
};
pub use flaky::{MAX_REQUIRED_PASS_COUNT, count_required_passes};
pub use masked_names::matches_recorded_name;
pub use process::{CommandSpec, RunObserver, kill_group, register_interrupt_flag, run_command};
pub use results::{RunOutcome, extract_results};
pub use run::{Run, Termination};
pub use test_cases::{TestCase, TestStatus};
pub use test_results::Counts;
