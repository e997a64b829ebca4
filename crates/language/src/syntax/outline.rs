//! Finds the tests, imports and defined names of a file.

use std::collections::BTreeSet;
use std::ops::Range;

use super::{SyntaxNode, SyntaxTree};

const MAX_GROUP_DEPTH: usize = 32;

/// The name and line indices of a test or a group, including its decorators or attributes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TestDefinition {
    pub name: String,
    /// The names of the enclosing classes, modules or `describe` blocks, outermost first.
    pub groups: Vec<String>,
    pub lines: Range<usize>,
}

#[derive(Debug)]
pub struct Import {
    pub lines: Range<usize>,
    /// The imported names. Empty if removing the import's lines could have any other effect.
    pub bindings: BTreeSet<Binding>,
}

/// An imported name and the path that it refers to.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Binding {
    pub name: String,
    pub(crate) origin: String,
    /// True if the import has an effect while `name` is unused, such as test collection.
    pub has_implicit_effect: bool,
}

impl Binding {
    pub(crate) fn new(name: &str, origin: String) -> Self {
        let has_implicit_effect = name == "_" || !super::tokens::is_identifier(name);
        Self { name: name.to_owned(), origin, has_implicit_effect }
    }
}

#[derive(Debug, Default)]
pub struct TestOutline {
    pub tests: Vec<TestDefinition>,
    pub groups: Vec<TestDefinition>,
    pub imports: Vec<Import>,
}

/// Returns the tests and imports in `text`. Both are empty if it cannot be parsed.
pub fn parse_test_outline(path: &str, text: &str) -> TestOutline {
    let mut outline = TestOutline::default();
    let Some(tree) = SyntaxTree::parse(path, text) else { return outline };
    let kinds = tree.syntax.get_grammar();
    let (mut groups, mut attributes, mut test_end) = (Vec::<(&str, usize)>::new(), Vec::new(), 0);
    tree.walk(|node| {
        if node.is_comment() || node.has_kind(kinds.attributes) {
            attributes.extend((!node.is_comment()).then_some(node));
            return false;
        }
        let attributes = std::mem::take(&mut attributes);
        while groups.pop_if(|(_, end)| *end <= node.start_byte()).is_some() {}
        if let Some(mut bindings) = tree.syntax.parse_import(node) {
            // Without its import, an attribute would apply to the next item.
            let is_removable = attributes.is_empty() && is_alone_on_lines(node);
            bindings.retain(|_| is_removable);
            let (lines, bindings) = (get_line_range(node, node), bindings.into_iter().collect());
            outline.imports.push(Import { lines, bindings });
            return false;
        }
        let define = |name: &str| TestDefinition {
            name: name.to_owned(),
            groups: groups.iter().map(|(group, _)| (*group).to_owned()).collect(),
            lines: get_line_range(*attributes.first().unwrap_or(&node), node),
        };
        if node.start_byte() < test_end || groups.len() == MAX_GROUP_DEPTH {
            return true;
        }
        if let Some(name) = tree.syntax.parse_test(node, &attributes) {
            outline.tests.push(define(&name));
            test_end = node.end_byte();
        } else if let Some(name) = tree.syntax.parse_test_group(node) {
            outline.groups.push(define(name));
            groups.push((name, node.end_byte()));
        }
        true
    });
    outline
}

/// Returns true if the lines of `node` hold no other code, and no comment that suppresses a lint.
fn is_alone_on_lines(node: SyntaxNode) -> bool {
    let is_clean = |suffix: &str| {
        (suffix.is_empty() || suffix.starts_with('#') || suffix.starts_with("//"))
            && !(suffix.contains("noqa") || suffix.contains("disable"))
    };
    node.get_line_prefix().trim_start_matches('\u{feff}').trim().is_empty()
        && !(node.has_error() || node.get_text().contains("noqa"))
        && is_clean(node.get_line_suffix().trim_start_matches([';', ' ', '\t']))
}

fn get_line_range(first: SyntaxNode, last: SyntaxNode) -> Range<usize> {
    let end = last.end_position();
    first.start_position().row..end.row + usize::from(end.column > 0)
}

/// Returns the names that `text` defines outside function bodies, including fields and variants.
pub fn list_defined_names(path: &str, text: &str) -> BTreeSet<String> {
    const KIND_SUFFIXES: &str = "definition declaration declarator item spec variant class module";
    let mut names = BTreeSet::new();
    let Some(tree) = SyntaxTree::parse(path, text) else { return names };
    tree.walk(|node| {
        if let Some((name, _)) = tree.syntax.parse_function(node) {
            names.insert(name);
            return false;
        }
        let is_definition = KIND_SUFFIXES.split(' ').any(|suffix| node.kind().ends_with(suffix));
        let name = match node.kind() {
            "assignment" => node.get_field_text("left"),
            _ => node.get_field_text("name").filter(|_| is_definition),
        };
        names.extend(name.map(str::to_owned));
        tree.syntax.parse_import(node).is_none()
    });
    names
}
