//! Edits JSON text in place, preserving its comments and the bytes of every unchanged value.
//!
//! `jsonc-parser` only locates the values. Its `cst` editor expands a one-line object on insertion,
//! so a later removal would not restore the original bytes.

use std::ops::Range;

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::{Token, TokenAndRange};
use serde_json::{Value, json};

use super::settings_file::{SettingsError, parse_tree};
use crate::edit::get_indentation;

/// Returns `text` with the insertions, removals and replacements that make its value equal `new`.
pub(crate) fn edit_json(text: &str, new: &Value) -> Result<String, SettingsError> {
    let (root, tokens) = parse_tree(text)?;
    let mut indents = text.lines().filter(|line| line.trim().starts_with('"')).map(get_indentation);
    let indent_unit = indents.find(|indent| !indent.is_empty()).unwrap_or("  ");
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut editor =
        Editor { text, tokens, newline, indent_unit, output: String::new(), copied: 0 };
    editor.edit_items(&root, new);
    Ok(editor.output + &text[editor.copied..])
}

struct Editor<'a> {
    text: &'a str,
    tokens: Vec<TokenAndRange<'a>>,
    newline: &'a str,
    indent_unit: &'a str,
    /// The edited form of `text[..copied]`. Edits must therefore be made in source order.
    output: String,
    copied: usize,
}

/// An array element or object member of the original text.
struct Item<'a> {
    /// The byte offset of the member's key, or of the element.
    start: usize,
    node: &'a Node<'a>,
    /// The value after the edit, or `None` to remove the item.
    new: Option<Value>,
}

impl<'a> Editor<'a> {
    fn edit_value(&mut self, node: &Node, new: &Value) {
        let is_same_type = node.as_object().is_some() && new.is_object()
            || node.as_array().is_some() && new.is_array();
        // A blank container is replaced, so that its new items are on separate lines.
        if is_same_type && !self.text[node.start() + 1..node.end() - 1].trim().is_empty() {
            self.edit_items(node, new);
        } else if Value::from(node.clone()) != *new {
            let text = self.format_value(new, self.get_line_indent(node.start()));
            self.splice(node.start()..node.end(), &text);
        }
    }

    /// Edits the items of the object or array `container`, and appends those that only `new` has.
    fn edit_items(&mut self, container: &Node, new: &Value) {
        let (items, added) = self.match_items(container, new);
        let has_trailing_comma = items.last().and_then(|item| self.find_comma(item)).is_some();
        let mut remaining_count = items.iter().filter(|item| item.new.is_some()).count();
        for item in &items {
            if let Some(new) = &item.new {
                self.edit_value(item.node, new);
                remaining_count -= 1;
            } else {
                self.remove_item(item.start..item.node.end());
            }
            let is_followed = remaining_count > 0 || !added.is_empty() || has_trailing_comma;
            match (self.find_comma(item), item.new.is_some() && is_followed) {
                (Some(comma), false) => self.splice(comma..comma + 1, ""),
                (None, true) => self.splice(item.node.end()..item.node.end(), ","),
                _ => {}
            }
        }
        // Append after any comment. An item gets its own line only if the closing bracket has one.
        let end = self.text[..container.end() - 1].trim_end().len();
        let is_multiline = self.text[end..container.end()].contains('\n');
        let indent = match items.last() {
            _ if !is_multiline => self.get_line_indent(end).to_owned(),
            Some(last) => self.get_line_indent(last.start).to_owned(),
            None => [self.get_line_indent(container.start()), self.indent_unit].concat(),
        };
        for (index, (key, value)) in added.iter().enumerate() {
            let space = if index == 0 && end == container.start() + 1 { "" } else { " " };
            let space = if is_multiline { &[self.newline, &indent].concat() } else { space };
            let comma = if index + 1 < added.len() || has_trailing_comma { "," } else { "" };
            let value = self.format_value(value, &indent);
            self.splice(end..end, &[space, key, &value, comma].concat());
        }
    }

    /// Pairs each item of `container` with its value in `new`. Also returns the values to append,
    /// each with its `"key": ` prefix, which is empty in an array.
    fn match_items<'n>(
        &self,
        container: &'n Node,
        new: &'n Value,
    ) -> (Vec<Item<'n>>, Vec<(String, &'n Value)>) {
        let (mut items, mut added) = (Vec::new(), Vec::new());
        if let (Node::Object(object), Value::Object(members)) = (container, new) {
            for (index, member) in object.properties.iter().enumerate() {
                let (key, node) = (member.name.as_str(), &member.value);
                let has_comments = !self.list_comments(node.start()..node.end()).is_empty();
                let later = &object.properties[index + 1..];
                let new = match members.get(key) {
                    // Only the last duplicate of a key takes effect, so the others are not edited.
                    Some(_) if later.iter().any(|other| other.name.as_str() == key) => {
                        Some(node.clone().into())
                    }
                    // Empty a container with comments instead of removing it.
                    None if has_comments && node.as_array().is_some() => Some(json!([])),
                    None if has_comments => Some(json!({})),
                    new => new.cloned(),
                };
                items.push(Item { start: member.start(), node, new });
            }
            let members = members.iter().filter(|(key, _)| object.get(key).is_none());
            added.extend(members.map(|(key, value)| (format!("{}: ", json!(key)), value)));
        } else if let (Node::Array(array), Value::Array(values)) = (container, new) {
            let old: Vec<_> = array.elements.iter().cloned().map(Value::from).collect();
            let mut values = values.iter().peekable();
            for (index, node) in array.elements.iter().enumerate() {
                // `old[index]` was removed if the next of `values` equals only a later element.
                let new = values.next_if(|new| old[index] == **new || !old[index..].contains(new));
                items.push(Item { start: node.start(), node, new: new.cloned() });
            }
            added.extend(values.map(|value| (String::new(), value)));
        }
        (items, added)
    }

    /// Removes the item at `range` and the whitespace before it, but not the comments inside it.
    fn remove_item(&mut self, range: Range<usize>) {
        let start = self.text[..range.start].trim_end().len();
        let following = self.text[range.end..].trim_start_matches([' ', '\t', ',']);
        let mut lines = self.list_comments(range.clone());
        // Keep a line break before the following text, or it could become part of a `//` comment.
        if !following.starts_with(['\r', '\n'])
            && (!lines.is_empty() || self.text[start..range.start].contains('\n'))
        {
            lines.push("");
        }
        let line_break = [self.newline, self.get_line_indent(range.start)].concat();
        let text: String = lines.into_iter().flat_map(|line| [&line_break, line]).collect();
        self.splice(start..range.end, &text);
    }

    /// Replaces the byte `range` of the original text.
    fn splice(&mut self, range: Range<usize>, replacement: &str) {
        self.output.extend([&self.text[self.copied..range.start], replacement]);
        self.copied = range.end;
    }

    /// Returns the byte offset of the comma that follows `item`, if any.
    fn find_comma(&self, item: &Item) -> Option<usize> {
        let next = self.iter_tokens(item.node.end()).find(|token| !is_comment(token))?;
        (next.token == Token::Comma).then(|| next.start())
    }

    fn list_comments(&self, range: Range<usize>) -> Vec<&'a str> {
        let tokens = self.iter_tokens(range.start).take_while(|token| token.start() < range.end);
        tokens.filter(|token| is_comment(token)).map(|token| token.text(self.text)).collect()
    }

    fn iter_tokens(&self, offset: usize) -> impl Iterator<Item = &TokenAndRange<'a>> {
        self.tokens[self.tokens.partition_point(|token| token.start() < offset)..].iter()
    }

    fn get_line_indent(&self, offset: usize) -> &'a str {
        get_indentation(self.text[..offset].rsplit('\n').next().unwrap_or_default())
    }

    /// Pretty-prints `value` in the file's style, for a line that starts with `indent`.
    fn format_value(&self, value: &Value, indent: &str) -> String {
        let reindent = |line: &str| {
            self.indent_unit.repeat(get_indentation(line).len() / 2) + line.trim_start()
        };
        let lines: Vec<_> = format!("{value:#}").lines().map(reindent).collect();
        lines.join(&[self.newline, indent].concat())
    }
}

fn is_comment(token: &TokenAndRange) -> bool {
    matches!(token.token, Token::CommentLine(_) | Token::CommentBlock(_))
}
