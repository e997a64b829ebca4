//! Detects infrastructure errors (network, disk, quota, credentials) by their messages.

use crate::text::{parse_code_frame, starts_with_any};

/// Lowercase, `|`-separated phrases for errors of DNS, connections, disks, quotas and credentials.
const INFRASTRUCTURE_ERROR_PHRASES: [&str; 5] = [
    "temporary failure in name resolution|name or service not known|nodename nor servname|\
     could not resolve host|failed to lookup address|no such host|getaddrinfo enotfound|\
     getaddrinfo failed|eai_again|unknownhostexception",
    "connection refused|econnrefused|connect call failed|connect etimedout|\
     network is unreachable|enetunreach|no route to host|ehostunreach",
    "no space left on device|enospc:|disk is full",
    "quota exceeded|exceeded your current quota|rate limit exceeded|too many requests|\
     service unavailable",
    "expiredtoken|token has expired|token is expired|token expired|credentials have expired|\
     credentials expired|expired credentials|certificate has expired",
];

/// Prefixes of assertion output, which may quote an `INFRASTRUCTURE_ERROR_PHRASES` entry.
const ASSERTION_PREFIXES: &str = "assert|expect|received|actual|left:|right:|got:|want|+|-|\
    failed asserting|failed: did not raise|org.opentest4j.";

pub(crate) fn is_infrastructure_error(message: &str) -> bool {
    let message = message.trim_start().to_ascii_lowercase();
    let mut phrases = INFRASTRUCTURE_ERROR_PHRASES.iter().flat_map(|group| group.split('|'));
    phrases.any(|phrase| message.contains(phrase))
        && !ASSERTION_PREFIXES.split('|').any(|prefix| message.starts_with(prefix))
}

/// Returns the last line that reports an infrastructure error near the end of unparsed `output`.
pub(crate) fn find_infrastructure_error(output: &str) -> Option<&str> {
    const TAIL_LINE_COUNT: usize = 60;
    let lines: Vec<_> = output.lines().rev().take(TAIL_LINE_COUNT).map(str::trim).collect();
    let is_source = |index: usize| {
        let next_line = index.checked_sub(1).map(|next_index| lines[next_index]);
        lines.get(index + 1).is_some_and(|previous_line| previous_line.starts_with("File \""))
            || next_line.is_some_and(|next_line| next_line.starts_with('^'))
            || parse_code_frame(lines[index]).is_some()
    };
    let is_pass = |line| starts_with_any(line, &["ok ", "PASS", "✓", "✔"]);
    let mut errors = (0..lines.len()).filter(|&index| is_infrastructure_error(lines[index]));
    errors.find(|&index| !is_source(index) && !is_pass(lines[index])).map(|index| lines[index])
}
