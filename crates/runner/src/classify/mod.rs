//! Classifies a finished run as a repro's failure, as its later pass, or as a suite result.

mod failing;
mod failure;
mod identity;
mod invalid_failure;
mod invalid_pass;
mod missing_tests;
mod passing;
mod suite;
mod threshold;

pub use failing::{AllowedFailure, classify_failure};
pub use failure::{Failure, FailureKind, FailureMismatch};
pub use identity::TestOccurrence;
pub use invalid_failure::InvalidFailure;
pub use invalid_pass::InvalidPass;
pub use missing_tests::{MissingTests, find_missing_tests};
pub use passing::classify_pass;
pub use suite::{SuiteError, SuiteResult, classify_suite};
