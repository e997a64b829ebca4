//! The node kinds, test conventions and instrumentation of Python.

mod doctests;
mod modules;

pub use modules::is_imported_by_package;

use crate::instrumentation::{InsertionPoint, quote_string};
use crate::registry::Language;
use crate::syntax::outline::Binding;
use crate::syntax::{Grammar, Syntax, SyntaxNode};

pub static PYTHON: Language =
    Language::new("Python", "#", &["tests", "test_*", "*_test", "*_tests", "/test"])
        .with_syntax(&Python)
        .with_embedded_tests(doctests::DOCTESTS);

#[derive(Debug)]
struct Python;

impl Syntax for Python {
    fn get_grammar(&self) -> Grammar {
        Grammar {
            parser: tree_sitter_python::LANGUAGE.into(),
            literals: "string",
            attributes: "decorator",
            crash_statement: "__import__(\"os\")._exit(70)",
        }
    }

    fn parse_function(&self, node: SyntaxNode) -> Option<(String, Option<InsertionPoint>)> {
        let name = node.require_kind("function_definition")?.get_field_text("name")?;
        let first = node.get_field("body")?.iter_children().next()?;
        let indentation = first.get_line_prefix();
        let point = if is_docstring(first) {
            InsertionPoint::new(first.end_byte(), "; ", "")
        } else if indentation.trim_start().is_empty() {
            InsertionPoint::new(first.start_byte(), "", &format!("\n{indentation}"))
        } else {
            InsertionPoint::new(first.start_byte(), "", "; ")
        };
        Some((name.to_owned(), Some(point)))
    }

    fn parse_import(&self, node: SyntaxNode) -> Option<Vec<Binding>> {
        node.require_kind("import_statement import_from_statement future_import_statement")?;
        // An indented import may be the behavior under test.
        if !node.is_top_level() || node.kind() == "future_import_statement" {
            return Some(Vec::new());
        }
        let module = node.get_field_text("module_name");
        let names = node.iter_children().skip(usize::from(module.is_some()));
        Some(names.map(|name| parse_binding(module.unwrap_or_default(), name)).collect())
    }

    fn parse_test(&self, node: SyntaxNode, decorators: &[SyntaxNode]) -> Option<String> {
        let name = node.require_kind("function_definition")?.get_field_text("name")?;
        let is_fixture = decorators
            .iter()
            .any(|it| it.get_text().split('(').next().is_some_and(|it| it.ends_with("fixture")));
        (name.starts_with("test") && !is_fixture).then(|| name.to_owned())
    }

    fn is_inert(&self, node: SyntaxNode, is_top_level: bool) -> bool {
        let is_export =
            node.kind() == "expression_statement" && node.get_text().starts_with("__all__");
        is_docstring(node) || (is_top_level && is_export)
    }

    fn format_entry_marker(&self, marker_path: &str) -> String {
        let path = quote_string(marker_path, '"');
        format!(
            "{path} in globals() or globals().update({{{path}: __import__(\"os\").makedirs({path}, exist_ok=True)}})"
        )
    }
}

fn is_docstring(node: SyntaxNode) -> bool {
    let is_constant =
        |it: SyntaxNode| it.kind() == "string" && it.find_child("interpolation").is_none();
    node.kind() == "expression_statement" && node.iter_children().all(is_constant)
}

fn parse_binding(module: &str, imported: SyntaxNode) -> Binding {
    let path = imported.get_field("name").unwrap_or(imported).get_text();
    let name = imported.get_field_text("alias").or(path.split('.').next()).unwrap_or(path);
    let mut binding = Binding::new(name, format!("{module} {path}"));
    // Runners collect imported tests, hooks and fixtures by name.
    let lowercase_name = name.to_lowercase().replace('_', "");
    let prefixes = ["test", "setup", "teardown", "loadtests", "pytestmark"];
    let is_collected = prefixes.iter().any(|prefix| lowercase_name.starts_with(prefix))
        || ["Test", "Tests", "TestCase"].iter().any(|suffix| name.ends_with(suffix))
        || binding.origin.contains("fixture");
    binding.has_implicit_effect |= is_collected && name != "TestCase";
    binding
}
