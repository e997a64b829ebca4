//! The proof: a failing run and a passing run that differ only by the fix.
//!
//! 1. Each repro fails on base's source with the current tests, as it did when confirmed.
//! 2. It passes on the current tree.
//! 3. The suite has no failure that base did not have.
//! 4. If tests changed with no amendment, 2 and 3 also hold with the tests as confirmed.
//!
//! A [`ProofInput`] collects the state, `plan` chooses the steps from it, and `steps` runs them.
//! Every verdict comes from [`run_proof`] or [`get_known_proof`].

mod added_tests;
mod discovery;
mod failure_cache;
mod flakiness;
mod input;
mod introducing_commit;
mod new_symbol_tests;
mod plan;
mod post_confirm_tests;
mod rejection;
mod report;
mod run;
mod setup;
mod steps;
mod suite;
mod test_results;
mod unreferenced_files;
mod verdict;

pub(crate) use discovery::{DiscoveryGoal, discover_repros};
pub(crate) use failure_cache::{CachedFailure, compute_failure_key};
pub(crate) use flakiness::{FLAKY_RUN_COUNT, RunCounter, check_flakiness};
pub(crate) use input::ProofInput;
pub(crate) use plan::{ProofRequester, ReproRequirements};
pub use report::{ProofReport, ReproResult};
pub(crate) use run::{get_known_proof, run_proof, store_proof};
pub(crate) use setup::record_confirm_time;
pub use test_results::TestResult;
pub(crate) use test_results::TestResultCollector;
pub(crate) use verdict::Proof;
pub use verdict::Verdict;
