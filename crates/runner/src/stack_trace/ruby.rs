//! Parses a Ruby backtrace, as the interpreter, Rails, Rake or `RSpec` prints it.

use super::{StackFrame, StackTrace, find_exception, find_first_stack, find_line, is_error_name};

pub(super) fn parse_trace(lines: &[&str]) -> Option<StackTrace> {
    let Some((index, (kind, message))) = find_line(lines, parse_uncaught_exception) else {
        let ((kind, message), start) =
            find_first_stack(lines, parse_frame, parse_logged_exception)?;
        return Some(StackTrace::from_exception(kind, message, parse_stack(lines[start..].iter())));
    };
    // On a terminal, Ruby 2.5 to 2.7 number the callers and print them first.
    let frames = if index > 0 && lines[index - 1].contains(" 1: from ") {
        parse_stack(lines[..=index].iter().rev())
    } else {
        // The rest of the message comes between the first frame and its callers.
        let rest = lines[index + 1..].iter().skip_while(|line| parse_frame(line).is_none());
        let callers = rest.take_while(|line| parse_uncaught_exception(line).is_none());
        parse_stack(std::iter::once(&lines[index]).chain(callers))
    };
    Some(StackTrace::from_exception(kind, message, frames))
}

fn parse_stack<'a>(lines: impl Iterator<Item = &'a &'a str>) -> Vec<StackFrame> {
    lines.map_while(|line| Some(parse_frame(line)?.0)).collect()
}

/// Parses `cart.rb:3:in 'total': message (Type)`.
fn parse_uncaught_exception(line: &str) -> Option<(&str, &str)> {
    let (message, kind) =
        parse_frame(line)?.1.strip_prefix(": ")?.strip_suffix(')')?.rsplit_once(" (")?;
    is_constant_name(kind).then_some((kind, message))
}

/// Parses `Type: message`, or Rails's `Type (message):`.
fn parse_logged_exception(line: &str) -> Option<(&str, &str)> {
    let is_type =
        |name: &str| is_constant_name(name) && (name.contains("::") || is_error_name(name));
    let rails = line.split_once(" (").and_then(|(before, message)| {
        let kind = before.rsplit(' ').next().filter(|name| is_type(name))?;
        Some((kind, message.trim_end_matches([')', ':'])))
    });
    find_exception(line, is_type).or(rails)
}

fn is_constant_name(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, ':' | '_'))
}

fn parse_frame(line: &str) -> Option<(StackFrame, &str)> {
    // Markdown treats the backticks as code delimiters, and can drop the space before one.
    let (before, rest) = line.split_once(":in ").or_else(|| line.split_once(":in`"))?;
    let (function, rest) = rest.trim_start_matches(['`', '\'']).split_once('\'')?;
    let location =
        before.rsplit_once("from ").map_or_else(|| before.rsplit(' ').next(), |s| Some(s.1));
    let location = location?.trim_start_matches(['\t', '"', '[']);
    Some((StackFrame::from_location(location, Some(function))?, rest))
}
