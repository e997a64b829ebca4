//! What a reviewer should check in a proof. No review item changes the verdict.

mod changed_tests;
mod data_only_fix;
mod fix_diff;
mod isolation;
mod item;
mod minimal;
mod missing_symbol;
mod mutation;
mod patterns;
mod signals;
mod weakened_assertions;

pub use item::{ReviewItem, ReviewKind};
pub(crate) use minimal::find_unneeded_changes;
pub use mutation::UncoveredFunction;
pub(crate) use mutation::{MutationFindings, run_mutation_checks};
pub(crate) use signals::{collect_review_items, describe_non_test_failure};
