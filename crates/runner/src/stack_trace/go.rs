//! Parses a Go panic or fatal error, with the stack of the goroutine that raised it.

use super::{StackFrame, StackTrace, find_line};

pub(super) fn parse_trace(lines: &[&str]) -> Option<StackTrace> {
    let is_goroutine = |line: &&str| line.contains("goroutine ") && line.ends_with("]:");
    let is_location = |line: &&str| line.contains(".go:") && line.contains(" +0x");
    let (start, message) = find_line(lines, parse_panic_message)?;
    let rest = &lines[start..];
    // Reports often omit the goroutine header.
    let infer_header_index =
        || rest.iter().position(is_location).map(|index| index.saturating_sub(2));
    let header_index = start + rest.iter().position(is_goroutine).or_else(infer_header_index)?;
    let mut frames = Vec::new();
    for pair in lines[header_index + 1..].windows(2).take_while(|pair| !is_goroutine(&pair[1])) {
        let call = pair[0].rsplit_once('(').map_or(pair[0], |(function, _)| function);
        let function = call.split_whitespace().next_back();
        let location = pair[1].split_whitespace().find(|word| word.contains(".go:"));
        if function == Some("panic") {
            // The frames above `panic` belong to code that recovered and panicked again.
            frames.clear();
        } else if let Some(location) = location.filter(|_| !pair[0].contains("created by ")) {
            frames.extend(StackFrame::from_location(location, function));
        }
    }
    Some(StackTrace::from_panic(message.split(" [recovered").next().unwrap_or(message), frames))
}

fn parse_panic_message(line: &str) -> Option<&str> {
    let parse_http_panic = || line.split_once("http: panic serving ")?.1.split_once(": ");
    let markers = ["panic: ", "fatal error: "];
    let raised =
        markers.iter().find_map(|marker| line.split_once(marker)).or_else(parse_http_panic);
    // A program that recovers prints the runtime's message with its own prefix.
    raised.map(|(_, message)| message).or_else(|| Some(&line[line.find("runtime error: ")?..]))
}
