//! Recognises the messages with which coverage tools report a missed threshold.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::text::matches_pattern;

/// Patterns for [`matches_pattern`]. A package label or progress output may precede the message.
const THRESHOLD_MESSAGES: &[&str] = &[
    // pytest-cov and coverage.py
    "*FAIL Required test coverage of * not reached",
    "*Coverage failure: total of * is less than fail-under",
    // jest, vitest, c8 and nyc
    "*Jest: * coverage threshold for * not met",
    "*: Coverage for * does not meet *threshold",
    "*: Uncovered * exceed* threshold",
    "*Jest: Coverage data for * was not found",
    // node --test and node-tap
    "*Error: *% * coverage does not meet threshold of",
    "*# ERROR: incomplete * coverage (",
    "*# No coverage generated",
    // SimpleCov
    "* coverage *is below the expected minimum coverage",
    "*SimpleCov failed with exit * due to a coverage related error",
    // JaCoCo, coverlet and tarpaulin
    "*Coverage checks have not been met",
    "*Rule violated for *: * covered ratio is * but expected minimum is",
    "*error : The * coverage is below the specified",
    "*Coverage is below the failure threshold",
];
/// The length of the shortest message. Shorter lines are not searched.
const MIN_MESSAGE_BYTES: usize = 23;

/// Returns true if `line` reports a missed coverage threshold.
pub(crate) fn is_threshold_message(line: &[u8]) -> bool {
    static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new("over"));
    // Every message has "coverage" or "covered", in either case. This rejects most lines cheaply.
    if line.len() < MIN_MESSAGE_BYTES || FINDER.find(line).is_none() {
        return false;
    }
    let line = String::from_utf8_lossy(line);
    THRESHOLD_MESSAGES.iter().any(|pattern| matches_pattern(&line, pattern))
}
