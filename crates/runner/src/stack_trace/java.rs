//! Parses JVM stack traces. In an exception chain, the last `Caused by` is the root cause.

use super::{StackFrame, StackTrace, find_exception, find_first_stack, strip_frame_prefix};

pub(super) fn parse_trace(lines: &[&str]) -> Option<StackTrace> {
    // A leading `Caused by` may be the tail of another trace, so prefer a complete trace.
    let parse_outer_exception =
        |line| parse_exception(line).filter(|_| !line.contains("Caused by: "));
    let (mut error, first_frame) = find_first_stack(lines, parse_frame, parse_outer_exception)
        .or_else(|| find_first_stack(lines, parse_frame, parse_exception))?;
    // The report may omit the stack of the outer exception.
    let preceding_cause =
        lines[..first_frame].last().and_then(|line| line.split_once("Caused by: "));
    error = preceding_cause.and_then(|(_, cause)| parse_exception(cause)).unwrap_or(error);
    let mut frames = Vec::new();
    let mut in_suppressed = false;
    // A cause's stack omits the frames shared with its enclosing exception, so keep `outer_stacks`.
    let mut outer_stacks = Vec::new();
    for line in &lines[first_frame..] {
        if let Some((before, cause)) = line.split_once("Caused by: ") {
            if !(in_suppressed && before.ends_with('\t'))
                && let Some(cause) = parse_exception(cause)
            {
                (error, in_suppressed) = (cause, false);
                outer_stacks.push(std::mem::take(&mut frames));
            }
        } else if line.contains("Suppressed: ") {
            in_suppressed = true;
        } else if let Some(frame) = parse_frame(line) {
            frames.extend(Some(frame).filter(|_| !in_suppressed));
        } else if !frames.is_empty()
            && strip_frame_prefix(line).is_none()
            && parse_exception(line).is_some()
        {
            break;
        }
    }
    frames.extend(outer_stacks.into_iter().rev().flatten());
    Some(StackTrace::from_exception(error.0, error.1, frames))
}

fn parse_exception(line: &str) -> Option<(&str, &str)> {
    let is_throwable = |name: &str| super::has_error_suffix(name) || name.ends_with("Throwable");
    let is_qualified = |name: &str| {
        name.rsplit_once('.').is_some_and(|(package, class)| {
            package.starts_with(char::is_lowercase) && class.starts_with(char::is_uppercase)
        })
    };
    find_exception(line, is_throwable).or_else(|| find_exception(line, is_qualified))
}

/// Parses `at module/com.x.Foo.method(Foo.java:12)`.
fn parse_frame(line: &str) -> Option<StackFrame> {
    let (function, rest) = strip_frame_prefix(line)?.split_once('(')?;
    let function = function.rsplit('/').next().filter(|name| !name.contains(' '))?;
    let (class, _) = function.rsplit_once('.')?;
    let mut frame = StackFrame::from_location(rest.split_once(')')?.0, Some(function))?;
    frame.path = build_source_path(class, &frame.path);
    Some(frame)
}

/// Returns the path of `file`, which defines `class`, relative to its source root.
pub(super) fn build_source_path(class: &str, file: &str) -> String {
    match class.rsplit_once('.') {
        Some((package, _)) => format!("{}/{file}", package.replace('.', "/")),
        None => file.to_owned(),
    }
}
