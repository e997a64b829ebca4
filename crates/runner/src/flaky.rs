//! Computes the number of consecutive passes that verify the fix of a flaky bug.

/// The maximum number of required passes. `confirm` rejects a repro that would need more.
pub const MAX_REQUIRED_PASS_COUNT: u32 = 300;

/// The accepted probability that an unfixed bug passes verification.
const SIGNIFICANCE_LEVEL: f64 = 0.01;
/// The largest pass count that `count_required_passes` returns.
const SEARCH_LIMIT: u32 = 1_000_000;

/// Returns how many consecutive passes give a p-value of at most 1% in Fisher's exact test.
///
/// A `run_count` of 1 gives no failure rate, so it requires one pass. Ten failures in ten runs do
/// not prove that a bug is deterministic, and require three passes.
pub fn count_required_passes(failure_count: u32, run_count: u32) -> u32 {
    if run_count <= 1 {
        return 1;
    }
    let failure_count = f64::from(failure_count.min(run_count));
    // `p_value` is C(n, k) / C(n + m, k) for k failures in n runs, followed by m passes.
    let mut p_value = 1.0;
    (1..SEARCH_LIMIT)
        .find(|pass_count| {
            let total = f64::from(run_count) + f64::from(*pass_count);
            p_value *= (total - failure_count) / total;
            // The tolerance keeps a rounding error from rejecting a `p_value` of exactly 1%.
            p_value <= SIGNIFICANCE_LEVEL * (1.0 + 1e-9)
        })
        .unwrap_or(SEARCH_LIMIT)
}
