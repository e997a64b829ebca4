//! Parses a reported error: a printed stack trace, or an error tracker's event.

mod dotnet;
mod generic;
mod go;
mod java;
mod node;
mod normalize;
mod php;
mod python;
mod ruby;
mod rust;
mod sentry;

pub use generic::is_generic_text;

use crate::output::AnsiStripper;
use crate::test_names::truncate_text;

const MAX_FRAME_COUNT: usize = 200;
/// The length limit of an error's type or message.
const MAX_TEXT_BYTES: usize = 500;

/// An error with the stack frames where it was raised.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackTrace {
    /// The error type as runners print it. `None` for a panic or a generic type such as `Error`.
    pub kind: Option<String>,
    /// The first line of the error message, which may contain private data.
    pub message: String,
    /// The stack frames, innermost first.
    pub frames: Vec<StackFrame>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackFrame {
    /// The path as printed in the trace. For Java it is derived from the package: `com/x/Foo.java`.
    pub path: String,
    pub line: u32,
    pub function: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the input is not a Python traceback, a Node, Java, .NET, Ruby or PHP stack trace, \
     a Rust or Go panic, or a Sentry event as JSON"
)]
pub struct ParseTraceError;

/// Parses the error in `text`, which may also contain unrelated log lines.
pub fn parse_trace(text: &str) -> Result<StackTrace, ParseTraceError> {
    let mut stripped = Vec::new();
    let text = text.trim_start_matches('\u{feff}');
    AnsiStripper::default().strip_escapes(text.as_bytes(), &mut stripped);
    let text = String::from_utf8_lossy(&stripped);
    // No other field of an event is read, even one that holds a stack trace.
    let event = serde_json::from_str(&text).ok().and_then(sentry::extract_event);
    let found = if let Some(event) = event {
        sentry::parse_trace(&event)
    } else {
        let text = normalize::normalize_text(&text);
        let lines = normalize::split_lines(&text);
        let parsers = [
            python::parse_trace,
            rust::parse_trace,
            go::parse_trace,
            java::parse_trace,
            ruby::parse_trace,
            php::parse_trace,
            node::parse_trace,
            dotnet::parse_trace,
        ];
        parsers.iter().find_map(|parse| parse(&lines))
    };
    let mut trace = found.ok_or(ParseTraceError)?;
    trace.frames.dedup();
    trace.frames.truncate(MAX_FRAME_COUNT);
    Ok(trace)
}

impl StackTrace {
    fn from_exception(kind: &str, message: &str, frames: Vec<StackFrame>) -> Self {
        let kind = shorten_type_name(kind).map(str::to_owned);
        Self { kind, ..Self::from_panic(message, frames) }
    }

    fn from_panic(message: &str, frames: Vec<StackFrame>) -> Self {
        let first_line = message.lines().next().unwrap_or("").trim();
        Self { kind: None, message: truncate_text(first_line, MAX_TEXT_BYTES).to_owned(), frames }
    }
}

impl StackFrame {
    fn new(path: &str, line: u32, function: Option<&str>) -> Self {
        Self { path: path.to_owned(), line, function: function.map(str::to_owned) }
    }

    /// Parses a `location` such as `path:line` or `path:line:column`.
    fn from_location(location: &str, function: Option<&str>) -> Option<Self> {
        let (rest, last) = location.rsplit_once(':')?;
        let last = last.parse().ok()?;
        let with_column =
            rest.rsplit_once(':').and_then(|(path, line)| Some((path, line.parse().ok()?)));
        let (path, line) = with_column.unwrap_or((rest, last));
        Some(Self::new(path, line, function))
    }
}

/// Returns the shortest distinctive suffix of `qualified`: `KeyError`, or `struct.error`.
///
/// The outer modules are dropped, because they depend on how the code was imported.
fn shorten_type_name(qualified: &str) -> Option<&str> {
    const SEPARATORS: [char; 3] = ['.', '\\', ':'];
    /// The modules that Python omits when it prints a type's name.
    const IMPLICIT_MODULES: [&str; 3] = ["builtins", "__main__", "__mp_main__"];
    // An event's `type` can be any text.
    let is_identifier = |name: &str| {
        (1..=MAX_TEXT_BYTES).contains(&name.len())
            && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '$'))
    };
    let (modules, name) = qualified.rsplit_once(SEPARATORS).unwrap_or(("", qualified));
    if !is_identifier(name) {
        return None;
    } else if !is_generic_text(name) {
        return Some(name);
    }
    let modules = modules.trim_end_matches(':');
    let module = modules.rsplit(SEPARATORS).next().unwrap_or(modules);
    let suffix = &qualified[modules.len() - module.len()..];
    let is_printed = is_identifier(module) && !IMPLICIT_MODULES.contains(&module);
    // Reject types such as `AssertionError`, which every failed assertion raises.
    (is_printed && !name.starts_with("Assertion")).then_some(suffix)
}

/// Finds `Type: message` in `line`, after any log prefix.
fn find_exception(line: &str, is_type: impl Fn(&str) -> bool) -> Option<(&str, &str)> {
    let mut offset = 0;
    line.split_inclusive(' ').find_map(|word| {
        offset += word.len();
        let kind = word.trim_end().trim_end_matches(':');
        let rest = &line[offset..];
        let is_name =
            kind.chars().all(|c| c.is_alphanumeric() || matches!(c, '.' | '_' | '$' | ':' | '\\'));
        if !is_name || !is_type(kind) {
            None
        } else if word.ends_with(": ") || rest.is_empty() {
            Some((kind, rest))
        } else {
            // Node and .NET print an error code between the type and the message.
            let (code, message) = rest.split_once(' ')?;
            let is_code = code.starts_with(['[', '(']) && code.ends_with(':');
            is_code.then_some((kind, message))
        }
    })
}

/// Returns true if `name` has a usual error type suffix. Any other word may be ordinary prose.
fn is_error_name(name: &str) -> bool {
    const ERROR_SUFFIXES: &str = "Error Exception Warning Interrupt SystemExit Iteration \
        ExceptionGroup NotFound NotExist Throwable";
    ERROR_SUFFIXES.split(' ').any(|suffix| name.ends_with(suffix))
}

fn has_error_suffix(name: &str) -> bool {
    name.ends_with("Error") || name.ends_with("Exception")
}

/// Returns the index of the first line that `parse` accepts, and the parsed value.
fn find_line<'a, T>(lines: &[&'a str], parse: impl Fn(&'a str) -> Option<T>) -> Option<(usize, T)> {
    lines.iter().enumerate().find_map(|(index, line)| Some((index, parse(line)?)))
}

/// Returns the first error that precedes a stack, and the index of that stack's first frame. A
/// stack without a preceding error is the tail of another trace.
fn find_first_stack<'a, F, E>(
    lines: &[&'a str],
    parse_frame: impl Fn(&'a str) -> Option<F>,
    parse_error: impl Fn(&'a str) -> Option<E>,
) -> Option<(E, usize)> {
    let mut search_start = 0;
    (0..lines.len()).filter(|index| parse_frame(lines[*index]).is_some()).find_map(|index| {
        let preceding = &lines[std::mem::replace(&mut search_start, index + 1)..index];
        Some((preceding.iter().copied().rev().find_map(&parse_error)?, index))
    })
}

/// Returns the text after `at ` in a line of a Node, Java or .NET stack.
fn strip_frame_prefix(line: &str) -> Option<&str> {
    let mut starts = line.match_indices("at ").map(|(offset, _)| offset);
    let start = starts.find(|offset| *offset == 0 || line[..*offset].ends_with([' ', '\t']))?;
    Some(&line[start + 3..])
}
