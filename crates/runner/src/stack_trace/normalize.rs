//! Removes the formatting that logs, editors and Markdown add to a trace, before it is parsed.

const REPLACEMENTS: [(&str, &str); 12] = [
    ("\u{201c}", "\""),
    ("\u{201d}", "\""),
    ("\u{2018}", "'"),
    ("\u{2019}", "'"),
    ("\u{a0}", " "),
    ("&quot;", "\""),
    ("&#39;", "'"),
    ("&lt;", "<"),
    ("&gt;", ">"),
    ("<b>", ""),
    ("</b>", ""),
    // Line wrapping can separate `at` from the rest of its frame.
    (" at\n", "\nat "),
];
/// Escaped newlines that mark a one-line trace. A bare backslash and `n` also occur in `C:\new`.
const ESCAPED_NEWLINES: [&str; 6] = ["\\n ", "\\n\\t", "\\n#", "\\nat ", ":\\n", "'\\n"];

pub(super) fn normalize_text(text: &str) -> String {
    let mut output = String::with_capacity(text.len());
    for line in text.lines() {
        if line.starts_with("{\"") || is_escaped_trace(line) {
            unescape_line(line, &mut output);
        } else {
            output.push_str(line.trim_end());
        }
        output.push('\n');
    }
    for (from, to) in REPLACEMENTS {
        if output.contains(from) {
            output = output.replace(from, to);
        }
    }
    output
}

/// Returns the non-empty lines of `text`, without Markdown fences, quote markers or backticks.
pub(super) fn split_lines(text: &str) -> Vec<&str> {
    let lines = text.lines().filter(|line| !is_code_fence(line)).map(|mut line| {
        while let Some(rest) = line.strip_prefix('>') {
            line = rest.strip_prefix(' ').unwrap_or(rest);
        }
        line.trim_matches('`').trim_end()
    });
    lines.filter(|line| !line.is_empty()).collect()
}

fn is_code_fence(line: &str) -> bool {
    line.trim().strip_prefix("```").is_some_and(|rest| rest.chars().all(char::is_alphanumeric))
}

fn is_escaped_trace(line: &str) -> bool {
    let trace_markers = ["at ", "File \\\"", ".go:", ".rb:", ".php"];
    let mut breaks = ESCAPED_NEWLINES.iter().flat_map(|marker| line.match_indices(marker));
    // A Windows drive letter is also followed by a colon and a backslash.
    let is_drive = |offset: usize| {
        let mut before = line[..offset].chars().rev();
        line[offset..].starts_with(':')
            && before.next().is_some_and(char::is_alphabetic)
            && !before.next().is_some_and(char::is_alphabetic)
    };
    breaks.any(|(offset, _)| !is_drive(offset))
        && trace_markers.iter().any(|marker| line.contains(marker))
}

/// Appends each string in the JSON log `line`, which may be truncated, to `output` as new lines.
fn unescape_line(line: &str, output: &mut String) {
    let is_json = line.contains("\":");
    let mut rest = line.chars();
    while let Some(next) = rest.next() {
        match next {
            '"' if is_json => output.push('\n'),
            '\\' => match rest.next() {
                Some('n') => output.push('\n'),
                Some('t') => output.push('\t'),
                Some('r') | None => {}
                Some('u') => {
                    let digits: String = rest.by_ref().take(4).collect();
                    output.extend(u32::from_str_radix(&digits, 16).ok().and_then(char::from_u32));
                }
                Some(other @ ('"' | '\\' | '/' | '\'')) => output.push(other),
                Some(other) => output.extend(['\\', other]),
            },
            _ => output.push(next),
        }
    }
}
