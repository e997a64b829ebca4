//! Splits each line of a file into tokens, for heuristics that apply to every language.
//!
//! Comments and literals come from the syntax tree. The text between them is split into words and
//! operators by one rule, since each grammar splits it differently.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::comments::{TextKind, find_line_comments, find_text_ranges};

const CODE_TOKEN: &str = r"[0-9][0-9A-Za-z_]*(\.[0-9][0-9A-Za-z_]*)*|[^\x00-/:-@\[-^`{-\x7f\u{feff}]+|[=!]==|[=!<>:]=|=>|&&|\|\||::|[!-~]";
const QUOTED_TOKEN: &str = r#""(\\.|[^"\\])*"|'(\\.|[^'\\])*'|`[^`]*`"#;
static CODE_REGEX: LazyLock<Regex> = LazyLock::new(|| compile_regex(CODE_TOKEN));
/// For text that the syntax tree does not describe: a literal's content, or a file with no grammar.
static TEXT_REGEX: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(&format!("{QUOTED_TOKEN}|{CODE_TOKEN}")));

fn compile_regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a valid constant")
}

#[derive(Debug, Default)]
pub struct SourceLine<'a> {
    /// The line without surrounding whitespace.
    pub text: &'a str,
    pub indentation: usize,
    /// The tokens outside comments. A string on one line is one token, including its quotes.
    pub tokens: Vec<&'a str>,
    /// The last comment on the line, or `""`.
    pub comment: &'a str,
    /// The number of `(` and `[` that the line opens, minus those that it closes.
    pub(crate) depth_change: i32,
}

impl SourceLine<'_> {
    /// Returns the code without whitespace or comments, and with double quotes.
    pub fn to_compact_code(&self) -> String {
        self.tokens.concat().replace('\'', "\"")
    }
}

/// Returns every line of `text`, and whether the file `path` has a syntax tree.
pub(crate) fn parse_lines<'a>(path: &str, text: &'a str) -> (Vec<SourceLine<'a>>, bool) {
    let text = text.trim_start_matches('\u{feff}');
    let ranges = find_text_ranges(path, text);
    let is_parsed = ranges.is_some();
    let code_regex: &Regex = if is_parsed { &CODE_REGEX } else { &TEXT_REGEX };
    let ranges = ranges.unwrap_or_else(|| find_line_comments(path, text));
    let mut ranges = ranges.into_iter().peekable();
    let lines = iter_lines(text, 0..text.len()).map(|(Range { mut start, end }, line)| {
        let indentation = line.len() - line.trim_start().len();
        let mut line = SourceLine { text: line.trim(), indentation, ..SourceLine::default() };
        while start < end {
            let text_range = ranges.peek().filter(|(range, _)| range.start < end).cloned();
            let (range, kind) = text_range.unwrap_or((end..end, TextKind::Literal));
            let code = &text[start..range.start.max(start)];
            for token in code_regex.find_iter(code).map(|token| token.as_str()) {
                line.depth_change += i32::from(matches!(token, "(" | "["));
                line.depth_change -= i32::from(matches!(token, ")" | "]"));
                line.tokens.push(token);
            }
            let content = text[range.start.max(start)..range.end.min(end)].trim();
            match kind {
                TextKind::Comment => line.comment = content,
                TextKind::Literal => {
                    line.tokens.extend(TEXT_REGEX.find_iter(content).map(|it| it.as_str()));
                }
            }
            start = range.end;
            ranges.next_if(|(range, _)| range.end <= start.min(end));
        }
        line
    });
    (lines.collect(), is_parsed)
}

/// Returns every line of `text`, the content of `path`.
pub fn tokenize_lines<'a>(path: &str, text: &'a str) -> Vec<SourceLine<'a>> {
    parse_lines(path, text).0
}

/// Returns the byte range and text of each line in `range`, including its line ending.
pub(crate) fn iter_lines(
    text: &str,
    range: Range<usize>,
) -> impl Iterator<Item = (Range<usize>, &str)> {
    text[range.clone()].split_inclusive('\n').scan(range.start, |offset, line| {
        *offset += line.len();
        Some((*offset - line.len()..*offset, line))
    })
}

pub fn is_identifier(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphanumeric() || c == '_') && !is_number(token)
}

pub fn is_number(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_digit())
}

/// Returns `token` without its quotes, or `None` if it is not a string literal.
pub fn parse_string(token: &str) -> Option<&str> {
    (token.len() > 1 && token.starts_with(['"', '\'', '`'])).then(|| &token[1..token.len() - 1])
}

/// Returns the value of the string or number `token`, without quotes or trailing decimal zeros.
pub fn parse_value(token: &str) -> Option<&str> {
    let number =
        if token.contains('.') { token.trim_end_matches('0').trim_end_matches('.') } else { token };
    parse_string(token).or(is_number(token).then_some(number))
}

/// Returns true if `code` consists only of literals, punctuation and value constructors.
pub fn is_literal_expression(code: &[&str]) -> bool {
    const LITERAL_KEYWORDS: &str = "None null nil undefined NaN True False true false Some Ok vec \
        String from to_string to_owned into new default Default Vec int string float64";
    code.iter().all(|token| !is_identifier(token) || is_in_list(token, LITERAL_KEYWORDS))
}

/// Returns true if the space-separated `list` contains `token`.
pub fn is_in_list(token: &str, list: &str) -> bool {
    list.split(' ').any(|item| item == token)
}

/// Returns true if any token of `code` is in the space-separated `list`.
pub fn contains_any_token(code: &[&str], list: &str) -> bool {
    code.iter().any(|token| is_in_list(token, list))
}
