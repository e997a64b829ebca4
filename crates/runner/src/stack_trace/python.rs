//! Parses Python tracebacks. Returns the last exception of a chain, and the first member of an
//! exception group.

use super::{StackFrame, StackTrace, find_exception, has_error_suffix, is_error_name};
use crate::text::{split_number, starts_with_any};

const TRACEBACK_HEADER: &str = "Traceback (most recent call last):";

pub(super) fn parse_trace(lines: &[&str]) -> Option<StackTrace> {
    let mut found: Option<StackTrace> = None;
    let mut frames = Vec::new();
    // The width of the log prefix: the column of `File`, minus its usual indent.
    let mut prefix_width = 0;
    let mut previous = "";
    for line in lines {
        if line.ends_with(TRACEBACK_HEADER) {
            frames.clear();
        } else if line.contains("+---------------- 2 -") && found.is_some() {
            break;
        } else if let Some((column, frame)) = parse_frame(line) {
            frames.push(frame);
            prefix_width = column.saturating_sub(2);
        } else if previous.contains("+---------------- 1 -")
            && let Some(group) = &mut found
            && let Some((kind, message)) = find_exception(line, is_error_name)
        {
            // A member that was never raised has no frames of its own, so it takes the group's.
            *group = StackTrace::from_exception(kind, message, std::mem::take(&mut group.frames));
        } else if !frames.is_empty()
            && let Some((kind, message)) = parse_exception(line, prefix_width, previous)
        {
            found =
                Some(StackTrace::from_exception(kind, message, frames.drain(..).rev().collect()));
        }
        previous = line;
    }
    found.or_else(|| parse_tracker_format(lines))
}

/// Parses the error tracker format, also used for JavaScript, where the error precedes the frames.
fn parse_tracker_format(lines: &[&str]) -> Option<StackTrace> {
    let start = lines.iter().position(|line| parse_frame(line).is_some())?;
    // Text above `TRACEBACK_HEADER` belongs to another error or to the bug report's prose.
    let preceding_lines =
        lines[..start].iter().rev().take(2).take_while(|line| !line.ends_with(TRACEBACK_HEADER));
    let (kind, message) =
        preceding_lines.filter_map(|line| find_exception(line, is_error_name)).last()?;
    let is_in_stack = |line: &&str| line.starts_with([' ', '\t']) || parse_frame(line).is_some();
    let stack = lines[start..].iter().copied().take_while(is_in_stack);
    let mut frames: Vec<_> = stack.filter_map(|line| Some(parse_frame(line)?.1)).collect();
    // JavaScript's frames have columns, and are innermost first already.
    if !lines[start].contains(", col ") {
        frames.reverse();
    }
    Some(StackTrace::from_exception(kind, message, frames))
}

fn parse_frame(line: &str) -> Option<(usize, StackFrame)> {
    let (before, rest) = line.split_once("File \"")?;
    let (path, rest) = rest.split_once("\", line ")?;
    let (line, rest) = split_number(rest)?;
    Some((before.len(), StackFrame::new(path, line, rest.strip_prefix(", in "))))
}

fn parse_exception<'a>(
    line: &'a str,
    prefix_width: usize,
    previous: &str,
) -> Option<(&'a str, &'a str)> {
    let text = line.get(prefix_width..).unwrap_or(line);
    let (kind, message) = text.split_once(": ").unwrap_or((text, ""));
    let is_class = kind.rsplit('.').next().is_some_and(|name| name.starts_with(char::is_uppercase));
    let is_name = kind.chars().all(|c| c.is_alphanumeric() || matches!(c, '.' | '_' | '<' | '>'));
    let is_aligned = prefix_width == 0
        || line.get(..prefix_width).is_none_or(|prefix| prefix.ends_with([' ', '\t', '|']));
    // A capitalized `kind` may be prose after a truncated trace, so also check for a `raise`.
    let is_raised = previous.contains("raise ") && previous.contains(kind);
    let is_type = if kind.contains('.') {
        kind.starts_with(|c: char| c != '.') && (is_class || !message.is_empty())
    } else {
        let is_camel_case =
            kind.chars().skip(1).any(char::is_uppercase) && kind.ends_with(char::is_lowercase);
        is_class && (is_error_name(kind) || is_raised || (is_camel_case && !message.is_empty()))
    };
    if is_aligned && is_name && is_type {
        Some((kind, message))
    } else if text.starts_with("  ") || starts_with_any(text.trim_start(), &["raise ", "except "]) {
        None
    } else {
        // With log prefixes of varying width, only a suffix such as `Error` identifies a type.
        find_exception(line, has_error_suffix)
    }
}
