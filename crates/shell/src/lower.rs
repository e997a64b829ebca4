//! Lowers tree-sitter's syntax tree to the AST in `syntax`.
//!
//! The grammar attaches a redirection to a whole list, parses the arguments after a redirection as
//! its targets, and nests the rest of a line inside a here-document. Its grouping is therefore
//! ignored: a statement is flattened into elements in source order and regrouped by bash's rules.

use std::mem;
use std::ops::Range;
use std::rc::Rc;

use tree_sitter::Node;

use crate::limits::{MAX_DEPTH, ParseError, Result, ensure};
use crate::syntax::{Command, CommandKind, CommandList, ListOperator, Redirect, Script, WriteMode};
use crate::word::{self, QuoteContext, ShellWord, WordPart};

#[derive(Clone, Copy)]
pub(crate) struct AstBuilder<'a> {
    pub text: &'a str,
    pub depth: usize,
}

impl<'a> AstBuilder<'a> {
    /// Lowers the statements that are direct children of `node`.
    pub fn lower_script(self, node: Node) -> Result<Script> {
        self.lower_statements(&list_children(node))
    }

    fn lower_statements(self, nodes: &[Node]) -> Result<Script> {
        ensure(self.depth < MAX_DEPTH)?;
        let inner = AstBuilder { depth: self.depth + 1, ..self };
        let mut script = Script::new();
        for &node in nodes {
            match node.kind() {
                "&" => script.last_mut().ok_or(ParseError)?.is_background = true,
                "do_group" | "elif_clause" | "else_clause" => {
                    script.extend(inner.lower_script(node)?);
                }
                "case_item" => {
                    let nodes = list_children(node);
                    let (patterns, body) = split_at_kind(&nodes, ")");
                    script.push(inner.lower_case_words(patterns)?);
                    script.extend(inner.lower_statements(body)?);
                }
                _ if node.is_named() => inner.lower_statement(node, &mut script)?,
                _ => {}
            }
        }
        Ok(script)
    }

    fn lower_statement(self, node: Node, script: &mut Script) -> Result<()> {
        let mut list = CommandList::default();
        let mut command = Command::default();
        let mut end = None;
        let elements = flatten_statement(node);
        let mut rest = &elements[..];
        while let [element, after @ ..] = rest {
            let operator = match element.kind() {
                "&&" => Some(ListOperator::And),
                "||" if self.get_source(*element)? == "||" => Some(ListOperator::Or),
                "||" | "|" | "|&" => Some(ListOperator::Pipe),
                _ => None,
            };
            if let Some(operator) = operator {
                let next = Command { operator, ..Command::default() };
                list.commands.push(mem::replace(&mut command, next));
                (rest, end) = (after, None);
                continue;
            }
            if let Some(end) = end {
                // The grammar can skip a newline, or a backslash that is a separate word.
                let gap = self.get_text(end..element.start_byte())?;
                ensure(!gap.starts_with("\\\n") || gap.contains([' ', '\t']))?;
                ensure(gap.split("\\\n").all(|gap| gap.trim_matches([' ', '\t']).is_empty()))?;
            }
            let consumed = self.lower_element(rest, &mut command)?;
            end = Some(get_element_end(rest[consumed - 1]));
            rest = &rest[consumed..];
        }
        list.commands.push(command);
        script.push(list);
        Ok(())
    }

    /// Adds the first construct in `elements` to `command`. Returns how many elements it consumed.
    fn lower_element(self, elements: &[Node], command: &mut Command) -> Result<usize> {
        let node = elements[0];
        match node.kind() {
            "!" => command.is_negated = true,
            "variable_assignment" => self.lower_assignment(node, command)?,
            kind if kind == "file_descriptor" || is_redirection(kind) => {
                return self.lower_redirect(elements, command);
            }
            _ if let Some(kind) = self.lower_compound(node, command)? => {
                // Only `time` can precede a compound command, and it has no effect here.
                if !matches!(kind, CommandKind::For(..)) {
                    command.words.clear();
                }
                command.kind = kind;
            }
            _ => {
                ensure(matches!(command.kind, CommandKind::Simple))?;
                let (word, consumed) = self.lower_word(elements, command)?;
                command.words.push(word);
                return Ok(consumed);
            }
        }
        Ok(1)
    }

    fn lower_compound(self, node: Node, command: &mut Command) -> Result<Option<CommandKind>> {
        let field = |name| node.child_by_field_name(name).ok_or(ParseError);
        let text = self.get_source(node)?;
        Ok(Some(match node.kind() {
            "subshell" => CommandKind::Subshell(self.lower_script(node)?),
            "compound_statement" if text.starts_with('{') => {
                CommandKind::Group(self.lower_script(node)?)
            }
            "test_command" | "compound_statement" => {
                self.lower_expansions(&[node], command)?;
                // `[` is a simple command, so redirection and control operators apply inside it.
                let is_pure_test = text.starts_with("[[")
                    || text.starts_with('[') && !text.contains(['>', ';', '&', '|', '\n']);
                if is_pure_test { CommandKind::Test(text.to_owned()) } else { CommandKind::Opaque }
            }
            "if_statement" | "while_statement" => {
                let nodes = list_children(node);
                let body = if node.kind() == "if_statement" { "then" } else { "do_group" };
                let (condition, body) = split_at_kind(&nodes, body);
                CommandKind::Branch(self.lower_statements(condition)?, self.lower_statements(body)?)
            }
            "case_statement" => {
                let nodes = list_children(node);
                let (value, items) = split_at_kind(&nodes, "in");
                let condition = vec![self.lower_case_words(value)?];
                CommandKind::Branch(condition, self.lower_statements(items)?)
            }
            "c_style_for_statement" => CommandKind::Branch(
                vec![CommandKind::Opaque.into()],
                self.lower_script(field("body")?)?,
            ),
            "for_statement" => {
                let values: Vec<_> =
                    node.children_by_field_name("value", &mut node.walk()).collect();
                let mut rest = &values[..];
                while !rest.is_empty() {
                    let (word, consumed) = self.lower_word(rest, command)?;
                    command.words.push(word);
                    rest = &rest[consumed..];
                }
                if values.is_empty() || text.starts_with("select") {
                    command.words = vec![vec![WordPart::Unknown]];
                }
                let name = self.get_source(field("variable")?)?;
                CommandKind::For(name.to_owned(), self.lower_script(field("body")?)?)
            }
            "function_definition" => {
                let name = self.get_source(field("name")?)?;
                let mut body = self.lower_statements(&[field("body")?])?;
                body.extend(field("redirect").ok().map(|_| CommandKind::Opaque.into()));
                CommandKind::Function(name.to_owned(), Rc::new(body))
            }
            _ => return Ok(None),
        }))
    }

    /// Builds a command that evaluates the substitutions in the value or patterns of a `case`.
    fn lower_case_words(self, nodes: &[Node]) -> Result<CommandList> {
        let mut list = CommandList::from(CommandKind::Test(String::new()));
        self.lower_expansions(nodes, &mut list.commands[0])?;
        Ok(list)
    }

    fn lower_assignment(self, node: Node, command: &mut Command) -> Result<()> {
        let expansions = self.lower_expansions(&[node], command)?;
        let (target, value) = self.get_source(node)?.split_once('=').ok_or(ParseError)?;
        let name = target.split(['+', '[']).next().unwrap_or(target);
        ensure(word::is_identifier(name))?;
        let value = if name == target && !value.starts_with('(') {
            let range = node.end_byte() - value.len()..node.end_byte();
            word::parse_word(self.text, range, &expansions, QuoteContext::None)?
        } else {
            vec![WordPart::Unknown]
        };
        command.assignments.push((name.to_owned(), value));
        Ok(())
    }

    fn lower_redirect(self, elements: &[Node], command: &mut Command) -> Result<usize> {
        let has_descriptor = elements[0].kind() == "file_descriptor";
        let descriptor = has_descriptor.then(|| self.get_source(elements[0])).transpose()?;
        let is_stdin = matches!(descriptor, None | Some("0"));
        let is_stdout = matches!(descriptor, None | Some("1"));
        let (operator, rest) = elements[has_descriptor.into()..].split_first().ok_or(ParseError)?;
        let (target, consumed) = match operator.kind() {
            "heredoc_redirect" => (self.lower_heredoc(*operator, command)?, 0),
            ">&-" | "<&-" => (vec![WordPart::Unknown], 0),
            _ => self.lower_word(rest, command)?,
        };
        let is_descriptor = matches!(&target[..], [WordPart::Unquoted(text)]
            if text.chars().all(|character| character.is_ascii_digit() || character == '-'));
        command.redirects.extend(match operator.kind() {
            "heredoc_redirect" => is_stdin.then_some(Redirect::Input(target)),
            "<<<" => {
                let literal = |part| {
                    if let WordPart::Unquoted(text) = part { WordPart::Quoted(text) } else { part }
                };
                let line = target.into_iter().map(literal).chain([WordPart::Quoted("\n".into())]);
                is_stdin.then(|| Redirect::Input(line.collect()))
            }
            "<" | "<&" | "<&-" => is_stdin.then(|| Redirect::Input(vec![WordPart::Unknown])),
            ">&-" => is_stdout.then_some(Redirect::DetachStdout),
            ">&" if is_descriptor || !is_stdout => is_stdout.then_some(Redirect::DetachStdout),
            ">>" | "&>>" => Some(Redirect::Write { is_stdout, mode: WriteMode::Append, target }),
            _ => Some(Redirect::Write { is_stdout, mode: WriteMode::Replace, target }),
        });
        Ok(elements.len() - rest.len() + consumed)
    }

    /// Lowers a here-document's body. Fails if the grammar and bash disagree on where it ends.
    fn lower_heredoc(self, node: Node, command: &mut Command) -> Result<ShellWord> {
        let nodes = list_children(node);
        let (head, [body, last]) = nodes.split_last_chunk().ok_or(ParseError)?;
        let start_token = self.get_source(find_heredoc_start(node).ok_or(ParseError)?)?;
        let delimiter = start_token.replace(['\'', '"', '\\'], "");
        ensure(!start_token.contains([';', '&', '|', '<', '>', '(', ')']))?;
        let strips_tabs = head.iter().any(|node| node.kind() == "<<-");
        let strip = |line: &'a str| if strips_tabs { line.trim_start_matches('\t') } else { line };

        let head_end = head.last().ok_or(ParseError)?.end_byte();
        let line_length = self.get_text(head_end..last.end_byte())?.find('\n').ok_or(ParseError)?;
        let start = head_end + line_length + 1;
        let mut end = start;
        let mut lines = self.text[start..].split_inclusive('\n');
        let end_line = loop {
            let line = lines.next().ok_or(ParseError)?;
            let content = line.trim_end_matches('\n');
            if strip(content) == delimiter {
                break content;
            }
            end += line.len();
        };
        ensure(end + end_line.len() == last.end_byte())?;

        let text = &self.text[start..end];
        if start_token != delimiter || !text.contains(['$', '`', '\\']) {
            return Ok(vec![WordPart::Quoted(text.split_inclusive('\n').map(strip).collect())]);
        }
        let expansions = self.lower_expansions(&[*body], command)?;
        Ok(match word::parse_word(self.text, start..end, &expansions, QuoteContext::Heredoc) {
            Ok(word) if !strips_tabs => word,
            Ok(_) => vec![WordPart::Unknown],
            // The grammar does not parse backtick substitutions in a here-document.
            Err(ParseError) => {
                command.substitutions.push(CommandKind::Opaque.into());
                vec![WordPart::Unknown]
            }
        })
    }

    /// Returns the first word in `elements`, and the number of adjacent elements that form it.
    fn lower_word(self, elements: &[Node], command: &mut Command) -> Result<(ShellWord, usize)> {
        let first = elements.first().ok_or(ParseError)?;
        let is_adjacent = |pair: &&[Node]| {
            let kind = pair[1].kind();
            pair[0].end_byte() == pair[1].start_byte()
                && !is_redirection(kind)
                && !matches!(kind, "&&" | "||" | "|" | "|&")
        };
        let consumed = 1 + elements.windows(2).take_while(is_adjacent).count();
        let expansions = self.lower_expansions(&elements[..consumed], command)?;
        let range = first.start_byte()..elements[consumed - 1].end_byte();
        Ok((word::parse_word(self.text, range, &expansions, QuoteContext::None)?, consumed))
    }

    /// Returns the sorted byte ranges of expansions in `nodes`. Adds substitutions to `command`.
    fn lower_expansions(self, nodes: &[Node], command: &mut Command) -> Result<Vec<Range<usize>>> {
        let mut expansions: Vec<Range<usize>> = Vec::new();
        let mut stack: Vec<_> = nodes.iter().rev().copied().collect();
        while let Some(node) = stack.pop() {
            let is_nested = expansions.last().is_some_and(|last| node.start_byte() < last.end);
            match node.kind() {
                "command_substitution" | "process_substitution" => {
                    let mut kind = CommandKind::Subshell(self.lower_script(node)?);
                    // A nested substitution, as in `${x:-$(…)}`, runs only conditionally.
                    if is_nested {
                        kind = CommandKind::Branch(vec![], vec![kind.into()]);
                    }
                    command.substitutions.push(kind.into());
                }
                kind => {
                    stack.extend(list_children(node).iter().rev());
                    if !matches!(kind, "expansion" | "arithmetic_expansion") {
                        continue;
                    }
                }
            }
            if !is_nested {
                // Inside a string, the grammar includes leading whitespace in an expansion's range.
                let length = self.get_source(node)?.trim_start().len();
                expansions.push(node.end_byte() - length..node.end_byte());
            }
        }
        Ok(expansions)
    }

    fn get_source(self, node: Node) -> Result<&'a str> {
        self.get_text(node.byte_range())
    }

    fn get_text(self, range: Range<usize>) -> Result<&'a str> {
        self.text.get(range).ok_or(ParseError)
    }
}

/// Returns the words, operators and compound commands of `statement` in source order.
///
/// A here-document node represents its operator and delimiter. Uses a loop, as lists nest deeply.
fn flatten_statement(statement: Node) -> Vec<Node> {
    let mut elements = Vec::new();
    let mut stack = vec![statement];
    while let Some(node) = stack.pop() {
        match node.kind() {
            "list"
            | "pipeline"
            | "redirected_statement"
            | "negated_command"
            | "command"
            | "declaration_command"
            | "unset_command"
            | "variable_assignments"
            | "file_redirect"
            | "herestring_redirect" => stack.extend(list_children(node).iter().rev()),
            "heredoc_redirect" => {
                let nodes = list_children(node);
                let (before, after) = split_at_kind(&nodes, "heredoc_start");
                elements.extend(before.iter().filter(|node| node.kind() == "file_descriptor"));
                elements.push(node);
                let is_on_first_line = |node: &&Node| {
                    !matches!(node.kind(), "heredoc_start" | "heredoc_body" | "heredoc_end")
                };
                stack.extend(after.iter().rev().filter(is_on_first_line));
            }
            _ => elements.push(node),
        }
    }
    elements
}

fn is_redirection(kind: &str) -> bool {
    kind.contains(['<', '>']) || kind == "heredoc_redirect"
}

fn find_heredoc_start(heredoc: Node) -> Option<Node> {
    list_children(heredoc).into_iter().find(|node| node.kind() == "heredoc_start")
}

fn get_element_end(element: Node) -> usize {
    let heredoc = (element.kind() == "heredoc_redirect").then_some(element);
    heredoc.and_then(find_heredoc_start).unwrap_or(element).end_byte()
}

fn list_children(node: Node) -> Vec<Node> {
    if node.child_count() == 0 {
        return Vec::new();
    }
    node.children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

/// Splits `nodes` before the first node of `kind`.
fn split_at_kind<'n, 't>(nodes: &'n [Node<'t>], kind: &str) -> (&'n [Node<'t>], &'n [Node<'t>]) {
    nodes.split_at(nodes.iter().position(|node| node.kind() == kind).unwrap_or(nodes.len()))
}
