//! Splits a test file into statements, and recognizes its assertions.

use std::ops::Range;

use super::outline::parse_test_outline;
use super::tokens::{SourceLine, is_identifier, is_in_list, parse_lines, parse_string};

/// One or more lines, joined while a `(` or `[` is open.
#[derive(Debug, Default)]
pub struct Statement<'a> {
    /// The line indices.
    pub lines: Range<usize>,
    pub tokens: Vec<&'a str>,
    /// The name of the test that contains the statement.
    pub test_name: Option<String>,
}

/// The lines of a test file, and its statements other than imports.
#[derive(Debug)]
pub struct TestStatements<'a> {
    pub lines: Vec<SourceLine<'a>>,
    pub statements: Vec<Statement<'a>>,
    /// False for a file with no syntax tree, such as a fixture.
    pub is_code: bool,
}

/// Parses each of `versions` of the test file `path`, by the same rules.
pub fn parse_statements<'a>(path: &str, versions: [&'a str; 2]) -> [TestStatements<'a>; 2] {
    let files = versions.map(|text| (text, parse_lines(path, text)));
    let is_code = files.iter().all(|(_, (_, is_parsed))| *is_parsed);
    // In a data file, unbalanced brackets are content and do not join lines.
    let get_depth = |lines: &[SourceLine]| lines.iter().map(|it| it.depth_change).sum::<i32>();
    let joins_lines = is_code || files.iter().all(|(_, (lines, _))| get_depth(lines) == 0);
    files.map(|(text, (lines, _))| {
        let outline = parse_test_outline(path, text);
        let mut is_import = vec![false; lines.len()];
        outline.imports.into_iter().for_each(|import| is_import[import.lines].fill(true));
        let (mut statements, mut depth) = (Vec::<Statement>::new(), 0);
        for (index, line) in lines.iter().enumerate() {
            if line.tokens.is_empty() || is_import[index] {
                continue;
            }
            if let Some(statement) = statements.last_mut().filter(|_| depth > 0) {
                statement.lines.end = index + 1;
                statement.tokens.extend(&line.tokens);
            } else {
                let test =
                    outline.tests.get(outline.tests.partition_point(|it| it.lines.end <= index));
                let test_name = test.filter(|it| it.lines.start <= index).map(|it| it.name.clone());
                let (lines, tokens) = (index..index + 1, line.tokens.clone());
                statements.push(Statement { lines, tokens, test_name });
            }
            // A callback's body is split into statements, although the enclosing call is still open.
            let opens_body = matches!(line.tokens[..], [.., ")" | "=>" | "|" | "||", "{"]);
            depth = if joins_lines && !opens_body { (depth + line.depth_change).max(0) } else { 0 };
        }
        TestStatements { lines, statements, is_code }
    })
}

impl<'a> Statement<'a> {
    pub fn is_assertion(&self) -> bool {
        let is_definition = matches!(self.tokens[..], ["def" | "fn" | "func" | "function", ..]);
        (!is_definition && self.tokens.iter().any(|token| is_assertion_keyword(token)))
            || matches!(self.tokens[..], ["t" | "st", ".", name, "(", ..] if name != "end")
    }

    /// Returns true if the statement opens a test, a subtest or a group of tests.
    pub fn is_test_header(&self) -> bool {
        match self.tokens[..] {
            ["def" | "func" | "class", name, ..] | ["async", "def", name, ..] => {
                name.to_lowercase().starts_with("test")
            }
            ["it" | "test" | "describe", "(", ..] | [_, ".", "test" | "Run", "(", ..] => true,
            _ => self.tokens.starts_with(&["#", "[", "test"]),
        }
    }

    /// Returns the tokens that precede the assertion's failure message.
    pub fn strip_message(&self) -> &[&'a str] {
        match self.tokens[..] {
            ["t", ".", "Error" | "Errorf" | "Fatal" | "Fatalf", ..] => &["t", ".", "Fail"],
            [_, ".", name, "(", first, ..]
                if name.to_lowercase().ends_with("equal") && first != "t" =>
            {
                let skip_argument = |index: usize| {
                    (index + get_argument_length(&self.tokens[index..]) + 1).min(self.tokens.len())
                };
                let (before, after) = self.tokens.split_at(skip_argument(skip_argument(4)));
                after.first().copied().and_then(parse_string).map_or(&self.tokens, |_| before)
            }
            _ => &self.tokens,
        }
    }
}

pub fn is_assertion_keyword(token: &str) -> bool {
    let word = token.to_lowercase();
    let prefixes = ["assert", "check", "verify", "expect_", "refute", "must_"];
    is_identifier(token)
        && (prefixes.iter().any(|prefix| word.starts_with(prefix))
            || is_in_list(&word, "expect should raises warns require"))
}

/// Returns the number of tokens of `code` before the end of the argument that it starts with.
pub fn get_argument_length(code: &[&str]) -> usize {
    let mut depth = 0;
    let end = code.iter().position(|token| {
        depth += i32::from(is_in_list(token, "( [ {")) - i32::from(is_in_list(token, ") ] }"));
        depth < 0 || (depth == 0 && is_in_list(token, ", ;"))
    });
    end.unwrap_or(code.len())
}
