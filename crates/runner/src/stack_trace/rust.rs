//! Parses a Rust panic, with or without its backtrace.

use super::{StackFrame, StackTrace, find_line, strip_frame_prefix};

pub(super) fn parse_trace(lines: &[&str]) -> Option<StackTrace> {
    let (start, (before, rest)) = find_line(lines, |line| {
        let (before, rest) = line.split_once("panicked at ")?;
        let is_location = StackFrame::from_location(rest.trim_end_matches(':'), None).is_some();
        let has_location = rest.contains(".rs:") && (is_location || rest.contains(": "));
        (before.contains("thread '") || has_location).then_some((before, rest))
    })?;
    let prefix_width = before.find("thread '").unwrap_or(before.len());
    let (message, location) = if let Some(quoted) = rest.strip_prefix('\'') {
        // Before Rust 1.73 the message came first, in quotes.
        quoted.rsplit_once("', ").unwrap_or_else(|| {
            let mut ends =
                lines[start + 1..].iter().filter_map(|line| Some(line.rsplit_once("', ")?.1));
            (quoted, ends.find(|location| location.contains(".rs:")).unwrap_or(""))
        })
    } else if let Some((location, message)) = rest.split_once(": ") {
        // The message is on the location's line if a log removed the line break.
        (message, location)
    } else {
        let next = lines.get(start + 1).copied().unwrap_or("");
        (strip_log_prefix(next, &lines[start][..prefix_width]), rest.trim_end_matches(':'))
    };
    let mut frames = parse_backtrace(&lines[start + 1..]);
    let origin = StackFrame::from_location(location.split(" note: ").next()?, None);
    if let Some(origin) = origin.filter(|frame| !frame.path.contains(" at ")) {
        // The frames above the panic's location belong to the panic runtime.
        let is_origin =
            |frame: &StackFrame| frame.line == origin.line && frame.path.ends_with(&origin.path);
        match frames.iter().position(is_origin) {
            Some(index) => drop(frames.drain(..index)),
            None => frames.insert(0, origin),
        }
    }
    Some(StackTrace::from_panic(message, frames))
}

/// Strips the log prefix from `line` if it has the same format as `sample`.
fn strip_log_prefix<'a>(line: &'a str, sample: &str) -> &'a str {
    let is_same_class =
        |(a, b): (u8, u8)| a == b || (a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric());
    match line.split_at_checked(sample.len()) {
        Some((prefix, rest)) if prefix.bytes().zip(sample.bytes()).all(is_same_class) => rest,
        _ => line,
    }
}

fn parse_backtrace(lines: &[&str]) -> Vec<StackFrame> {
    let start = lines.iter().position(|line| line.ends_with("stack backtrace:"));
    let pairs = lines[start.unwrap_or(lines.len())..].windows(2);
    let parse_frame = |pair: &[&str]| {
        let function = pair[0].rsplit_once(": ").and_then(|(_, name)| name.rsplit(" - ").next());
        StackFrame::from_location(strip_frame_prefix(pair[1])?, function)
    };
    pairs.take_while(|pair| !pair[1].contains(" panicked at ")).filter_map(parse_frame).collect()
}
