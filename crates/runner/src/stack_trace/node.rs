//! Parses stack traces of Node and other V8 hosts.

use super::{StackFrame, StackTrace, find_exception, find_first_stack, strip_frame_prefix};

pub(super) fn parse_trace(lines: &[&str]) -> Option<StackTrace> {
    let parse_exception = |line| find_exception(line, super::has_error_suffix);
    let ((kind, message), start) = find_first_stack(lines, parse_frame, parse_exception)?;
    let stack = lines[start..].iter().copied().take_while(|s| strip_frame_prefix(s).is_some());
    Some(StackTrace::from_exception(kind, message, stack.filter_map(parse_frame).collect()))
}

/// Parses `at function (path:line:column)` or `at path:line:column`.
fn parse_frame(line: &str) -> Option<StackFrame> {
    let text = strip_frame_prefix(line)?.trim_end_matches([' ', '{']);
    let text = text.strip_prefix("async ").unwrap_or(text);
    let named = text.strip_suffix(')').and_then(|text| text.split_once(" ("));
    let (function, location) =
        named.map_or((None, text), |(function, location)| (Some(function), location));
    let frame =
        StackFrame::from_location(location.strip_prefix("file://").unwrap_or(location), function)?;
    // A timestamp has the same format, but no file path.
    let has_path = frame.path.contains(['.', '/', '\\', '[']);
    (has_path && location.matches(':').count() >= 2 && !location.contains(") ")).then_some(frame)
}
