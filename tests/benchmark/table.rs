//! Times a subject and its baseline alternately, and prints the results as a Markdown table.

use std::process::ExitCode;
use std::time::{Duration, Instant};

const TIME_PER_ROW: Duration = Duration::from_millis(1500);
const MIN_SAMPLE_COUNT: usize = 5;

/// The required and the desired upper bound on the ratio of subject time to baseline time.
#[derive(Clone, Copy)]
pub struct RatioTarget {
    pub limit: f64,
    pub goal: f64,
}

/// A function that runs an operation and returns its duration.
pub type TimedOperation<'a> = &'a dyn Fn() -> Duration;

pub struct ResultTable {
    exceeded_count: usize,
}

impl ResultTable {
    pub fn new() -> Self {
        println!("| Path | Repository | Time | Reference | Ratio | Must | Goal |");
        println!("|---|---|--:|---|--:|--:|--:|");
        Self { exceeded_count: 0 }
    }

    /// Prints a row comparing `subject` with `baseline`. Uses medians, since load only adds time.
    pub fn compare_durations(
        &mut self,
        (label, repository): (&str, &str),
        subject: TimedOperation,
        (baseline_name, baseline): (&str, TimedOperation),
        target: Option<RatioTarget>,
    ) {
        let _warm_up = (subject(), baseline());
        let (started_at, mut times) = (Instant::now(), [Vec::new(), Vec::new()]);
        while times[0].len() < MIN_SAMPLE_COUNT || started_at.elapsed() < TIME_PER_ROW {
            times[0].push(subject());
            times[1].push(baseline());
        }
        let [subject_millis, baseline_millis] = times.map(|mut times| {
            times.sort();
            times[times.len() / 2].as_secs_f64() * 1000.0
        });
        let ratio = subject_millis / baseline_millis;
        let targets = target.map_or("|".to_owned(), |RatioTarget { limit, goal }| {
            format!("{limit}x{} | {goal}x", self.check_limit(ratio, limit))
        });
        println!(
            "| {label} | {repository} | {subject_millis:.2} ms | {baseline_name}, {baseline_millis:.2} ms | {ratio:.2}x | {targets} |"
        );
    }

    pub fn print_memory_row(
        &mut self,
        (label, repository): (&str, &str),
        megabytes: f64,
        limit: f64,
    ) {
        let suffix = self.check_limit(megabytes, limit);
        println!(
            "| {label}: peak memory | {repository} | | | {megabytes:.1} MB | {limit} MB{suffix} | |"
        );
    }

    fn check_limit(&mut self, value: f64, limit: f64) -> &'static str {
        self.exceeded_count += usize::from(value > limit);
        if value > limit { " **missed**" } else { "" }
    }

    pub fn print_summary(&self) -> ExitCode {
        println!("\nMusts missed: {}", self.exceeded_count);
        ExitCode::from(u8::from(self.exceeded_count > 0))
    }
}
