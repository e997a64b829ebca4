//! Parses Rust source into a tree of items, each marked as test code or not.
//!
//! Only item boundaries are parsed, never expressions. This is many times faster than a full
//! parser, and tolerates code that does not compile.

use std::ops::Range;

use rustc_lexer::{TokenKind as Kind, tokenize};

/// Modules and `cfg` predicates nested deeper than this are treated as source.
const MAX_DEPTH: usize = 64;
const TEST_ATTRIBUTES: &[&str] =
    &["test", "bench", "rstest", "test_case", "proptest", "quickcheck"];

#[derive(Debug)]
pub(super) struct Item<'a> {
    /// The byte range, including attributes and directly preceding comments.
    pub range: Range<usize>,
    /// The text before the body or value, such as `fn last` or `impl Debug for Stats`.
    pub header: &'a str,
    pub is_test: bool,
    pub kind: ItemKind<'a>,
}

#[derive(Debug)]
pub(super) enum ItemKind<'a> {
    /// An inner attribute or doc comment, which must stay at the top.
    InnerAttribute,
    /// `mod name;`, with its `#[path]`.
    ModuleDeclaration { name: &'a str, path: Option<&'a str> },
    /// A `mod`, `impl` or `trait` with a body.
    Container { module: Option<&'a str>, body: ItemList<'a> },
    /// Any item whose content is not parsed, such as a function.
    Other,
}

#[derive(Debug)]
pub(super) struct ItemList<'a> {
    pub range: Range<usize>,
    pub items: Vec<Item<'a>>,
    /// True if the list starts with `#![cfg(test)]`.
    pub is_test: bool,
}

struct Token {
    kind: Kind,
    range: Range<usize>,
    /// The byte offset of the comments that directly precede the token.
    comment_start: usize,
    /// For an opening bracket, the index of the closing bracket. Otherwise, the token's own index.
    close_index: usize,
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Token>,
}

pub(super) fn parse_items(text: &str) -> ItemList<'_> {
    let start = text.len() - text.trim_start_matches('\u{feff}').len();
    let parser = Parser { text, tokens: lex(text, start) };
    parser.parse_body(0..parser.tokens.len(), start..text.len(), 0)
}

fn lex(text: &str, mut offset: usize) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::with_capacity(text.len() / 6);
    let (mut open_brackets, mut comment_start, mut is_line_start) = (Vec::new(), None, true);
    for token in tokenize(&text[offset..]) {
        let range = offset..offset + token.len;
        offset = range.end;
        match token.kind {
            Kind::Whitespace => {
                let newlines = text[range].matches('\n').count();
                is_line_start |= newlines > 0;
                comment_start.take_if(|_| newlines > 1);
            }
            Kind::LineComment | Kind::BlockComment { .. }
                if get_doc_style(&text[range.clone()]).is_none() =>
            {
                comment_start = comment_start.or(is_line_start.then_some(range.start));
            }
            kind => {
                let index = tokens.len();
                let comment_start = comment_start.take().unwrap_or(range.start);
                tokens.push(Token { kind, range, comment_start, close_index: index });
                is_line_start = false;
                if matches!(kind, Kind::OpenBrace | Kind::OpenBracket | Kind::OpenParen) {
                    open_brackets.push(index);
                } else if matches!(kind, Kind::CloseBrace | Kind::CloseBracket | Kind::CloseParen)
                    && let Some(open_index) = open_brackets.pop()
                {
                    tokens[open_index].close_index = index;
                }
            }
        }
    }
    for unclosed in open_brackets.into_iter().rev() {
        let (range, close_index) = (offset..offset, tokens.len());
        tokens[unclosed].close_index = close_index;
        tokens.push(Token { kind: Kind::Unknown, range, comment_start: offset, close_index });
    }
    tokens
}

#[derive(PartialEq)]
enum DocStyle {
    Outer,
    Inner,
}

fn get_doc_style(token: &str) -> Option<DocStyle> {
    match token.as_bytes() {
        [b'/', b'/' | b'*', b'!', ..] => Some(DocStyle::Inner),
        [b'/', b'/', b'/', ..] | [b'/', b'*', b'*', _, _, ..] => Some(DocStyle::Outer),
        _ => None,
    }
}

impl<'a> Parser<'a> {
    fn get_text(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |token| &self.text[token.range.clone()])
    }

    /// Returns the indices of the tokens in `span` that are not inside brackets.
    fn iter_top_level(&self, span: Range<usize>) -> impl Iterator<Item = usize> {
        let get_next = |&index: &usize| Some(self.tokens.get(index)?.close_index + 1);
        std::iter::successors(Some(span.start), get_next).take_while(move |&index| index < span.end)
    }

    fn get_inner_range(&self, open: usize) -> Range<usize> {
        open + 1..self.tokens[open].close_index
    }

    fn parse_body(&self, span: Range<usize>, range: Range<usize>, depth: usize) -> ItemList<'a> {
        let (mut items, mut next) = (Vec::new(), span.start);
        while next < span.end {
            let (item, last) = self.parse_item(next..span.end, depth);
            items.push(item);
            next = last + 1;
        }
        let is_test =
            items.iter().any(|item| item.is_test && matches!(item.kind, ItemKind::InnerAttribute));
        ItemList { range, items, is_test }
    }

    /// Parses the item at the start of `span`. Also returns the index of its last token.
    fn parse_item(&self, span: Range<usize>, depth: usize) -> (Item<'a>, usize) {
        let start = self.tokens[span.start].comment_start;
        let (mut first, mut is_test, mut path) = (span.start, false, None);
        while first + 1 < span.end {
            if get_doc_style(self.get_text(first)) == Some(DocStyle::Outer) {
                first += 1;
            } else if (self.get_text(first), self.get_text(first + 1)) == ("#", "[")
                && self.tokens[first + 1].close_index + 1 < span.end
            {
                is_test |= self.is_test_attribute(first + 1);
                if self.get_text(first + 2) == "path" {
                    path = Some(self.get_text(first + 4).trim_matches('"'));
                }
                first = self.tokens[first + 1].close_index + 1;
            } else {
                break;
            }
        }
        let inner_attribute = [0, 1, 2].map(|n| self.get_text(first + n)) == ["#", "!", "["];
        if inner_attribute || get_doc_style(self.get_text(first)) == Some(DocStyle::Inner) {
            let last = if inner_attribute { self.tokens[first + 2].close_index } else { first };
            let is_test = inner_attribute && self.is_test_attribute(first + 2);
            let range = start..self.tokens[last].range.end;
            return (Item { range, header: "", is_test, kind: ItemKind::InnerAttribute }, last);
        }

        let keyword = self.find_keyword(first..span.end);
        let (end, last) = self.find_item_end(keyword..span.end);
        let braces = (self.get_text(end) == "{" && end > keyword).then_some(end);
        let name = self.get_text(keyword + 1).trim_start_matches("r#");
        let kind = match (self.get_text(keyword), braces) {
            ("mod", None) => ItemKind::ModuleDeclaration { name, path },
            (word @ ("mod" | "impl" | "trait"), Some(open)) if depth < MAX_DEPTH => {
                let range = self.tokens[open].range.end..self.tokens[last].range.start;
                let body = self.parse_body(self.get_inner_range(open), range, depth + 1);
                is_test |= body.is_test;
                ItemKind::Container { module: (word == "mod").then_some(name), body }
            }
            // A macro invocation such as `proptest! { #[test] fn … }`.
            (word, Some(open)) if word != "macro_rules" && self.get_text(open - 1) == "!" => {
                let mut indices = self.iter_top_level(self.get_inner_range(open));
                is_test |= indices.any(|it| self.get_text(it) == "[" && self.is_test_attribute(it));
                ItemKind::Other
            }
            _ => ItemKind::Other,
        };
        let range = start..self.tokens[last].range.end;
        (Item { range, header: self.get_header(keyword, end), is_test, kind }, last)
    }

    /// Returns the index of the item keyword in `span`, after the visibility and qualifiers.
    fn find_keyword(&self, span: Range<usize>) -> usize {
        let is_qualifier = |index: usize| match self.get_text(index) {
            "pub" | "(" | "unsafe" | "async" | "default" => true,
            "const" => matches!(self.get_text(index + 1), "fn" | "unsafe" | "async" | "extern"),
            _ => false,
        };
        self.iter_top_level(span.clone()).find(|&index| !is_qualifier(index)).unwrap_or(span.start)
    }

    /// Returns the indices of the `;` or `{` that ends the header at `span`, and of the last token.
    fn find_item_end(&self, span: Range<usize>) -> (usize, usize) {
        let ends_at_brace =
            !matches!(self.get_text(span.start), "use" | "const" | "static" | "type");
        let is_terminator = |&index: &usize| match self.get_text(index) {
            ";" => true,
            // Braces before `>` or `,` are a const generic argument.
            "{" if ends_at_brace && index > span.start => {
                !matches!(self.get_text(self.tokens[index].close_index + 1), ">" | ",")
            }
            _ => false,
        };
        let end = self.iter_top_level(span.clone()).find(is_terminator);
        end.map_or((span.start, span.end - 1), |end| (end, self.tokens[end].close_index))
    }

    fn get_header(&self, keyword: usize, end: usize) -> &'a str {
        let last = match self.get_text(keyword) {
            "fn" | "mod" | "struct" | "enum" | "trait" | "type" | "const" => (keyword + 1).min(end),
            _ => end.saturating_sub(1).max(keyword),
        };
        &self.text[self.tokens[keyword].range.start..self.tokens[last].range.end]
    }

    /// Returns true if the attribute whose `[` is at index `open` makes its item test-only.
    fn is_test_attribute(&self, open: usize) -> bool {
        let is_path = |&index: &usize| matches!(self.tokens[index].kind, Kind::Ident | Kind::Colon);
        let path = self.iter_top_level(self.get_inner_range(open)).take_while(is_path);
        match path.last().map(|index| self.get_text(index)) {
            Some("cfg") => self.get_text(open + 2) == "(" && self.requires_cfg_test(open + 3, 0),
            Some(name) => TEST_ATTRIBUTES.contains(&name) || name.ends_with("_test"),
            None => false,
        }
    }

    /// Returns true if the `cfg` predicate at `index` can be true only when `test` is set.
    fn requires_cfg_test(&self, index: usize, depth: usize) -> bool {
        if self.get_text(index + 1) != "(" || depth > MAX_DEPTH {
            return self.get_text(index) == "test";
        }
        let indices = self.iter_top_level(self.get_inner_range(index + 1));
        let mut operands =
            indices.filter(|it| matches!(self.get_text(it - 1), "(" | ",")).peekable();
        let requires_test = |operand| self.requires_cfg_test(operand, depth + 1);
        match self.get_text(index) {
            "all" => operands.any(requires_test),
            "any" => operands.peek().is_some() && operands.all(requires_test),
            _ => false,
        }
    }
}
