//! Escapes user-supplied text for Markdown and terminals.

/// Removes the control characters that move the cursor, change colors or reorder text from `text`.
pub fn strip_control_chars(text: &str) -> String {
    let is_printable = |c: &char| {
        matches!(c, '\n' | '\t')
            || !(c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'))
    };
    text.chars().filter(is_printable).collect()
}

/// Converts `text` to a single line without control characters.
pub fn to_single_line(text: &str) -> String {
    strip_control_chars(text).replace(['\n', '\t'], " ")
}

/// Escapes `text` so that it renders literally in a Markdown paragraph or table cell.
pub fn escape_markdown(text: &str) -> String {
    let line = to_single_line(text);
    let line = line.trim();
    let mut output = String::new();
    for (offset, c) in line.char_indices() {
        let (before, after) = (&line[..offset], &line[offset + c.len_utf8()..]);
        let within_word =
            before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        let is_list_marker = match c {
            '-' | '+' | '=' => offset == 0,
            '.' | ')' => (1..10).contains(&offset) && !within_word && before.parse::<u32>().is_ok(),
            _ => false,
        };
        match c {
            '<' => output.push_str("&lt;"),
            '>' => output.push_str("&gt;"),
            '&' => output.push_str("&amp;"),
            // A word joiner prevents a GitHub mention notification; a backslash does not.
            '@' => output.push_str("@&#8288;"),
            '_' if within_word => output.push(c),
            _ if is_list_marker || "\\`*_[]|#~$".contains(c) => output.extend(['\\', c]),
            _ => output.push(c),
        }
    }
    output
}

fn make_backtick_delimiter(text: &str, min_length: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(min_length.max(longest + 1))
}

/// Formats `text` as inline code.
pub fn format_inline_code(text: &str) -> String {
    let text = to_single_line(text);
    let delimiter = make_backtick_delimiter(&text, 1);
    let pad = if text.contains('`') { " " } else { "" };
    format!("{delimiter}{pad}{text}{pad}{delimiter}")
}

/// Formats `text` as a fenced code block, with a fence longer than any backtick run in `text`.
pub fn format_code_block(language: &str, text: &str) -> String {
    let text = strip_control_chars(text);
    let fence = make_backtick_delimiter(&text, 3);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_markdown_escapes_markup_characters() {
        assert_eq!(
            escape_markdown("a|b\n# <img> [x](y) *z* a_b"),
            "a\\|b \\# &lt;img&gt; \\[x\\](y) \\*z\\* a_b"
        );
        assert_eq!(escape_markdown("1. not a list"), "1\\. not a list");
        assert_eq!(escape_markdown("1.5 is fine"), "1.5 is fine");
    }

    #[test]
    fn code_delimiter_is_longer_than_embedded_backticks() {
        assert_eq!(format_inline_code("a`b"), "`` a`b ``");
        assert_eq!(format_code_block("", "````\n\u{1b}]0;x\u{7}\r"), "`````\n````\n]0;x\n`````\n");
    }
}
