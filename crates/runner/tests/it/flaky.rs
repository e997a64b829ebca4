//! The required number of passing runs lets an unfixed flaky bug pass with probability at most 1%.

use reprogate_runner::{MAX_REQUIRED_PASS_COUNT, count_required_passes};

#[test]
fn required_pass_count_matches_known_values() {
    for (failure_count, run_count, required_count) in
        [(1, 1, 1), (10, 10, 3), (2, 2, 13), (4, 12, 23), (2, 20, 176), (1, 10, 990)]
    {
        assert_eq!(
            count_required_passes(failure_count, run_count),
            required_count,
            "{failure_count} in {run_count}"
        );
    }
    assert!((176..990).contains(&MAX_REQUIRED_PASS_COUNT));
}

#[test]
fn near_zero_failure_rate_exceeds_max_required_pass_count() {
    for (failure_count, run_count) in [(0, 10), (1, u32::MAX)] {
        assert!(count_required_passes(failure_count, run_count) > MAX_REQUIRED_PASS_COUNT);
    }
}

#[test]
fn unfixed_bug_passes_at_most_one_percent_of_trials() {
    const TRIAL_COUNT: u32 = 20_000;
    let mut rng = fastrand::Rng::with_seed(7);
    for run_count in [2, 5, 10, 20] {
        let required_counts: Vec<_> = (0..=run_count)
            .map(|failure_count| count_required_passes(failure_count, run_count))
            .collect();
        for tenths in 1..=9 {
            let mut fails = || rng.u8(..10) < tenths;
            let mut false_pass_count = 0;
            for _ in 0..TRIAL_COUNT {
                let required_count = required_counts[(0..run_count).filter(|_| fails()).count()];
                false_pass_count += u32::from(
                    required_count <= MAX_REQUIRED_PASS_COUNT
                        && !(0..required_count).any(|_| fails()),
                );
            }
            assert!(
                false_pass_count * 100 <= TRIAL_COUNT,
                "{false_pass_count} slipped at 0.{tenths} in {run_count} runs"
            );
        }
    }
}
