//! Parses .NET stack traces. The last `--->` names the innermost exception, whose frames are first.

use super::{StackFrame, StackTrace, find_exception, find_first_stack, strip_frame_prefix};

pub(super) fn parse_trace(lines: &[&str]) -> Option<StackTrace> {
    let ((kind, message), start) = find_first_stack(lines, split_call, parse_exception)?;
    let is_in_stack = |line: &&str| strip_frame_prefix(line).is_some() || line.contains("---");
    let stack = lines[start..].iter().copied().take_while(is_in_stack);
    Some(StackTrace::from_exception(kind, message, stack.filter_map(parse_frame).collect()))
}

fn parse_exception(line: &str) -> Option<(&str, &str)> {
    line.rsplit("--->").find_map(|part| find_exception(part, |name| name.ends_with("Exception")))
}

/// Splits `at Shop.Cart.Total(Int32 n) in Cart.cs:line 11` into the method and the remaining text.
fn split_call(line: &str) -> Option<(&str, &str)> {
    let (function, rest) = strip_frame_prefix(line)?.split_once('(')?;
    let (parameters, rest) = rest.split_once(')')?;
    let function = function.trim_end();
    let is_method = function.contains('.') && !function.contains(' ');
    (is_method && !parameters.contains(':')).then_some((function, rest))
}

fn parse_frame(line: &str) -> Option<StackFrame> {
    let (function, rest) = split_call(line)?;
    let (path, number) = rest.split_once(" in ")?.1.rsplit_once(':')?;
    let (line, _) = crate::text::split_number(number.trim_start_matches("line "))?;
    // Mono prints line 0 where it has no symbols.
    (line > 0).then(|| StackFrame::new(path, line, Some(function)))
}
