//! End-to-end tests of the binary, as used by an agent, a user and CI.
//!
//! These need git, a shell and cargo. The ignored ones also need pytest, node, jest, vitest or go.

#![expect(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

mod command_output;
mod fixture;
mod process;
mod test_repo;

mod agents;
mod artifact_cleanup;
mod attribution;
mod audit;
mod bad_input;
mod base;
mod bug_lifecycle;
mod ci;
mod classes;
mod discovery;
mod docs;
mod embedded;
mod examples;
mod flakiness;
mod formats;
mod frozen_tests;
mod hook_config;
mod interrupted_state;
mod languages;
mod logging;
mod mutation_checks;
mod preexisting_files;
mod probe;
mod project_command;
mod protected_files;
mod read_only;
mod redaction;
mod repositories;
mod resolutions;
mod result_validation;
mod review;
mod run_counts;
mod runners;
mod runtime_values;
mod rust;
mod scratch;
mod scratch_isolation;
mod scratch_properties;
mod setup;
mod stale_output;
mod suite;
mod swap;
mod transcripts;
mod turns;
mod verdict_consistency;
mod verdicts;
mod workflows;
