//! The node kinds, test conventions and instrumentation of Rust.

mod doctests;
mod inline_tests;
mod items;
mod modules;

pub use inline_tests::{
    find_modified_tests, find_test_lines, list_test_names, remove_tests, splice_tests,
    split_content,
};
pub use modules::is_test_only_module;

use crate::instrumentation::{InsertionPoint, quote_string};
use crate::registry::Language;
use crate::syntax::outline::Binding;
use crate::syntax::{Grammar, Syntax, SyntaxNode};

pub static RUST: Language =
    Language::new("Rust", "//", &["tests", "test_*", "*_test", "*_tests", "/test"])
        .with_syntax(&Rust)
        .with_embedded_tests(doctests::DOCTESTS);

#[derive(Debug)]
struct Rust;

impl Syntax for Rust {
    fn get_grammar(&self) -> Grammar {
        Grammar {
            parser: tree_sitter_rust::LANGUAGE.into(),
            literals: "string_literal raw_string_literal char_literal",
            attributes: "attribute_item",
            crash_statement: "if true { panic!() }",
        }
    }

    fn parse_function(&self, node: SyntaxNode) -> Option<(String, Option<InsertionPoint>)> {
        let body = node.require_kind("function_item")?.get_field("body")?;
        let last_attribute =
            body.iter_children().take_while(|it| it.kind() == "inner_attribute_item").last();
        let point = last_attribute.map_or(InsertionPoint::from_block(body), |attribute| {
            InsertionPoint::new(attribute.end_byte(), "", ";")
        });
        // A `const fn` may be evaluated at compile time, so it cannot be instrumented.
        let is_const = node.has_identifier_in("function_modifiers", &["const"]);
        Some((node.get_field_text("name")?.to_owned(), (!is_const).then_some(point)))
    }

    fn parse_import(&self, node: SyntaxNode) -> Option<Vec<Binding>> {
        let root = node.require_kind("use_declaration")?.get_field("argument")?;
        let (mut pending, mut bindings) = (vec![(String::new(), root)], Vec::new());
        while let Some((prefix, tree)) = pending.pop() {
            let path = tree.get_field_text("path").map(|path| format!("{prefix}{path}::"));
            if let Some(list) = tree.get_field("list").or(tree.require_kind("use_list")) {
                let prefix = path.unwrap_or(prefix);
                pending.extend(list.iter_children().map(|child| (prefix.clone(), child)));
            } else {
                let origin = (prefix + tree.get_text()).replace("::self", "");
                bindings.push(Binding::new(origin.rsplit([':', ' ']).next()?, origin.clone()));
            }
        }
        // Other files may use a re-export.
        bindings.retain(|_| node.find_child("visibility_modifier").is_none());
        Some(bindings)
    }

    fn parse_test(&self, node: SyntaxNode, attributes: &[SyntaxNode]) -> Option<String> {
        let is_test_attribute = |item: &SyntaxNode| {
            let path = item.find_child("attribute").and_then(|it| it.iter_children().next());
            path.is_some_and(|path| path.get_text().ends_with("test"))
        };
        let name = node.require_kind("function_item")?.get_field_text("name")?;
        attributes.iter().any(is_test_attribute).then(|| name.to_owned())
    }

    fn format_entry_marker(&self, marker_path: &str) -> String {
        format!(
            "let () = {{ extern crate std as s; static ONCE: s::sync::Once = s::sync::Once::new(); \
             ONCE.call_once(|| drop(s::fs::create_dir({}))) }}",
            quote_string(marker_path, '"')
        )
    }
}
