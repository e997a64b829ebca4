//! Parses source with tree-sitter, and defines what a language must say about its syntax tree.

pub(crate) mod changed_tests;
pub(crate) mod comments;
pub(crate) mod functions;
pub(crate) mod outline;
pub mod statements;
pub(crate) mod symbol_uses;
pub mod tokens;

use std::cmp::Ordering;
use std::fmt::Debug;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use self::outline::Binding;
use crate::find_language;
use crate::instrumentation::InsertionPoint;

/// The size above which a file is not parsed. A larger file is almost always generated.
pub const MAX_SOURCE_BYTES: usize = 1 << 20;
/// The time after which a parse is abandoned. Error recovery can take more than linear time.
const PARSE_TIMEOUT: Duration = Duration::from_secs(5);

/// The constants of one language. Each list of node kinds is space-separated.
#[derive(Debug)]
pub(crate) struct Grammar {
    pub parser: tree_sitter::Language,
    /// Nodes in which whitespace is significant and a comment would be text, such as strings.
    pub literals: &'static str,
    /// Annotations and decorators, which take effect without a call to their function.
    pub attributes: &'static str,
    /// A statement that crashes, without causing an unreachable-code error.
    pub crash_statement: &'static str,
}

/// The syntax of one language.
///
/// Implementations must not call `Node::parent` or the sibling methods, which search from the root.
pub(crate) trait Syntax: Debug + Sync {
    fn get_grammar(&self) -> Grammar;

    /// Returns the name and entry of the function that `node` defines, if it has a name and a body.
    fn parse_function(&self, node: SyntaxNode) -> Option<(String, Option<InsertionPoint>)>;

    /// Returns the name of the test that `node` defines. `attributes` are its preceding siblings.
    fn parse_test(&self, node: SyntaxNode, attributes: &[SyntaxNode]) -> Option<String>;

    /// Returns the names that `node` binds if it is an import: none if code need not mention them.
    fn parse_import(&self, node: SyntaxNode) -> Option<Vec<Binding>>;

    /// Returns the name of `node` if it can group tests. By default, classes and modules do.
    fn parse_test_group<'a>(&self, node: SyntaxNode<'a>) -> Option<&'a str> {
        node.has_kind("class_definition class_declaration class mod_item")
            .then(|| node.get_field_text("name"))?
    }

    /// Returns true if `node` only documents code, or at the top level only binds or exports names.
    fn is_inert(&self, _node: SyntaxNode, _is_top_level: bool) -> bool {
        false
    }

    /// Returns a statement that creates `marker_path`, at most once per process where possible.
    fn format_entry_marker(&self, marker_path: &str) -> String;
}

/// A node with the text of its file.
#[derive(Clone, Copy)]
pub(crate) struct SyntaxNode<'a> {
    node: Node<'a>,
    source: &'a str,
    /// The start offset of the top-level item that contains this node.
    pub item_offset: usize,
    root: Node<'a>,
}

impl<'a> std::ops::Deref for SyntaxNode<'a> {
    type Target = Node<'a>;

    fn deref(&self) -> &Node<'a> {
        &self.node
    }
}

impl<'a> SyntaxNode<'a> {
    pub fn get_text(self) -> &'a str {
        self.source.get(self.byte_range()).unwrap_or_default()
    }

    /// Returns the text from the start of this node's line to the node.
    pub fn get_line_prefix(self) -> &'a str {
        let start = self.start_byte();
        self.source.get(start - self.start_position().column..start).unwrap_or_default()
    }

    /// Returns the text from the end of this node to the end of its line.
    pub fn get_line_suffix(self) -> &'a str {
        self.source.get(self.end_byte()..).and_then(|rest| rest.lines().next()).unwrap_or_default()
    }

    pub fn is_top_level(self) -> bool {
        self.item_offset == self.start_byte()
    }

    pub fn get_root(self) -> Self {
        Self { node: self.root, ..self }
    }

    pub fn get_field(self, name: &str) -> Option<Self> {
        self.child_by_field_name(name).map(|node| Self { node, ..self })
    }

    pub fn get_field_text(self, name: &str) -> Option<&'a str> {
        self.get_field(name).map(Self::get_text)
    }

    /// Returns the named children other than comments.
    pub fn iter_children(self) -> impl Iterator<Item = Self> {
        let mut cursor = self.node.walk();
        let first = cursor.goto_first_child().then(|| cursor.node());
        std::iter::successors(first, move |_| cursor.goto_next_sibling().then(|| cursor.node()))
            .map(move |node| Self { node, ..self })
            .filter(|child| child.is_named() && !child.is_comment())
    }

    pub fn find_child(self, kind: &str) -> Option<Self> {
        self.iter_children().find(|child| child.kind() == kind)
    }

    /// Returns true if a child of `kind` contains any of the identifiers `names`.
    pub fn has_identifier_in(self, kind: &str, names: &[&str]) -> bool {
        self.iter_children()
            .filter(|child| child.kind() == kind)
            .flat_map(|child| crate::extract_identifiers(child.get_text()))
            .any(|identifier| names.contains(&identifier))
    }

    /// Returns true if the space-separated `kinds` include this node's.
    pub fn has_kind(self, kinds: &str) -> bool {
        tokens::is_in_list(self.kind(), kinds)
    }

    pub fn require_kind(self, kinds: &str) -> Option<Self> {
        self.has_kind(kinds).then_some(self)
    }

    pub fn is_comment(self) -> bool {
        self.kind().ends_with("comment") && !self.get_text().starts_with("#!/")
    }
}

pub(crate) struct SyntaxTree<'a> {
    pub syntax: &'static dyn Syntax,
    source: &'a str,
    tree: Tree,
}

impl<'a> SyntaxTree<'a> {
    /// Returns `None` if `path` has no grammar, `source` is too large, or the parse times out.
    pub fn parse(path: &str, source: &'a str) -> Option<Self> {
        let syntax = find_language(path)?.syntax.filter(|_| source.len() <= MAX_SOURCE_BYTES)?;
        let mut parser = Parser::new();
        parser.set_language(&syntax.get_grammar().parser).ok()?;
        let deadline = Instant::now() + PARSE_TIMEOUT;
        let mut check_deadline = |_: &ParseState| match Instant::now().cmp(&deadline) {
            Ordering::Less => ControlFlow::Continue(()),
            _ => ControlFlow::Break(()),
        };
        let tree = parser.parse_with_options(
            &mut |offset, _| source.as_bytes().get(offset..).unwrap_or_default(),
            None,
            Some(ParseOptions::new().progress_callback(&mut check_deadline)),
        )?;
        Some(Self { syntax, source, tree })
    }

    pub fn has_error(&self) -> bool {
        self.tree.root_node().has_error()
    }

    /// Calls `visit` on each node below the root, in source order and without recursion.
    /// The children of a node are visited only if `visit` returns true.
    pub fn walk<'t>(&'t self, mut visit: impl FnMut(SyntaxNode<'t>) -> bool) {
        let (root, mut cursor) = (self.tree.root_node(), self.tree.walk());
        let (mut depth, mut item_offset, mut should_descend) = (0_usize, 0, true);
        loop {
            if should_descend && cursor.goto_first_child() {
                depth += 1;
            } else {
                while !cursor.goto_next_sibling() {
                    if !cursor.goto_parent() {
                        return;
                    }
                    depth -= 1;
                }
            }
            let node = cursor.node();
            if depth == 1 {
                item_offset = node.start_byte();
            }
            should_descend = visit(SyntaxNode { node, source: self.source, item_offset, root });
        }
    }
}
