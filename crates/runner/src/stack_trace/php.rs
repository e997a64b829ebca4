//! Parses an uncaught PHP error. A chain is printed from its root cause, which is the one returned.

use super::{StackFrame, StackTrace, find_exception, find_first_stack, is_error_name};

/// The maximum number of lines between an error and its location.
const MAX_MESSAGE_LINE_COUNT: usize = 5;

pub(super) fn parse_trace(lines: &[&str]) -> Option<StackTrace> {
    let thrown = lines.iter().enumerate().find_map(|(index, line)| {
        if let Some((text, origin)) = split_location(line) {
            return Some((index, parse_exception(text)?, origin));
        }
        // The location follows the message, which may span several lines.
        let error = line.contains("Fatal error").then(|| parse_exception(line))??;
        let rest = lines[index + 1..].iter().take(MAX_MESSAGE_LINE_COUNT);
        let mut rest = rest.filter(|line| strip_frame_number(line).is_none());
        Some((index, error, rest.find_map(|line| split_location(line))?.1))
    });
    let Some((index, (kind, message), origin)) = thrown else {
        let ((kind, message), start) =
            find_first_stack(lines, strip_frame_number, parse_exception)?;
        let origin = lines[..start].iter().copied().rev().take(2).find_map(split_location);
        let frames = parse_frames(origin.map(|(_, frame)| frame), &lines[start..]);
        return (!frames.is_empty()).then(|| StackTrace::from_exception(kind, message, frames));
    };
    let frames = parse_frames(Some(origin), &lines[index + 1..]);
    // Prose can also name an error and a location, but has no stack and none of `markers`.
    let markers = ["Uncaught ", "Fatal error", "(code: ", "' with message "];
    let is_printed = frames.len() > 1 || markers.iter().any(|marker| lines[index].contains(marker));
    is_printed.then(|| StackTrace::from_exception(kind, message, frames))
}

fn parse_exception(text: &str) -> Option<(&str, &str)> {
    let parse_uncaught = || find_exception(text.split_once("Uncaught ")?.1, |_| true);
    let parse_quoted = || text.split_once("exception '")?.1.split_once("' with message ");
    let parse_monolog = || {
        let (before, rest) = text.split_once("(code: ")?;
        Some((before.rsplit('(').next()?, rest.split_once("): ")?.1))
    };
    let parse_named = || find_exception(text, |name| is_error_name(name) && name != "Warning");
    let parse_fatal = || Some(("Error", text.split_once("Fatal error: ")?.1));
    let labelled = parse_quoted().or_else(parse_monolog).or_else(parse_uncaught);
    labelled.or_else(parse_named).or_else(parse_fatal)
}

/// Splits a line before its last `in a.php:3`, `at a.php:3` or `in a.php on line 3`.
fn split_location(line: &str) -> Option<(&str, StackFrame)> {
    let line = line.split("Stack trace:").next()?;
    let (end, number) = line.rmatch_indices(".php").find_map(|(offset, _)| {
        let rest = &line[offset + 4..];
        let digits = rest.strip_prefix(':').or_else(|| rest.strip_prefix(" on line "))?;
        Some((offset + 4, crate::text::split_number(digits)?.0))
    })?;
    let start = line[..end].rfind(" in ").max(line[..end].rfind(" at "))?;
    Some((&line[..start], StackFrame::new(&line[start + 4..end], number, None)))
}

/// Returns `origin`, followed by the frames of the first numbered stack in `lines`.
fn parse_frames(origin: Option<StackFrame>, lines: &[&str]) -> Vec<StackFrame> {
    let entries = lines.iter().skip_while(|line| strip_frame_number(line).is_none());
    let frames = entries.map_while(|line| strip_frame_number(line)).filter_map(|entry| {
        let (path, number) = entry.split_once("): ")?.0.rsplit_once('(')?;
        Some(StackFrame::new(path, number.parse().ok()?, None))
    });
    origin.into_iter().chain(frames).collect()
}

/// Returns the text after the frame number in `#0 a.php(3): total()`.
fn strip_frame_number(line: &str) -> Option<&str> {
    let (number, rest) = line.split_once('#')?.1.split_once(' ')?;
    let is_call = rest.contains(".php(") || rest.starts_with("[internal function]");
    (is_call && number.parse::<u32>().is_ok()).then_some(rest)
}
