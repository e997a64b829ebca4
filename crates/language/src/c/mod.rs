//! The node kinds, test conventions and instrumentation of C and C++.

use crate::instrumentation::{InsertionPoint, quote_string};
use crate::registry::Language;
use crate::syntax::outline::Binding;
use crate::syntax::{Grammar, Syntax, SyntaxNode};

pub(crate) const TEST_NAMES: &[&str] =
    &["test", "test_*", "test-*", "*_test", "*_tests", "*_unittest", "*.test"];

/// In other languages, a directory with such a name is often a package that the product exports.
const TEST_DIRECTORIES: &[&str] = &["test_*", "*_test", "unittest"];

pub(crate) static C: Language = Language::new("C", "//", TEST_NAMES)
    .with_test_directories(TEST_DIRECTORIES)
    .with_syntax(&CFamily { is_cpp: false });
/// C++ and all headers, since a `.h` file may be in either language.
pub(crate) static CPP: Language = C.with_syntax(&CFamily { is_cpp: true });

/// Inserted before the enclosing top-level item, so that it follows any feature test macros.
const INCLUDES: &str = "\n#include <stdio.h>\n#include <stdlib.h>\n";

#[derive(Debug)]
struct CFamily {
    is_cpp: bool,
}

impl Syntax for CFamily {
    fn get_grammar(&self) -> Grammar {
        Grammar {
            parser: if self.is_cpp { tree_sitter_cpp::LANGUAGE } else { tree_sitter_c::LANGUAGE }
                .into(),
            literals: "string_literal raw_string_literal char_literal preproc_def \
                preproc_function_def",
            attributes: "attribute_declaration",
            crash_statement: "_Exit(70)",
        }
    }

    fn parse_function(&self, node: SyntaxNode) -> Option<(String, Option<InsertionPoint>)> {
        let name = find_function_declarator(node)?.get_field_text("declarator")?;
        let body = node.get_field("body")?;
        let is_constant = node.has_identifier_in("type_qualifier", &["constexpr", "consteval"]);
        // The original body becomes a nested block, since C89 allows no declaration after a statement.
        let point = (body.kind() == "compound_statement" && !is_constant).then(|| InsertionPoint {
            preamble: Some((node.item_offset, INCLUDES)),
            ..InsertionPoint::from_expression(body, ["{ ", "; ", " }"])
        });
        Some((name.to_owned(), point))
    }

    fn parse_import(&self, node: SyntaxNode) -> Option<Vec<Binding>> {
        (node.kind() == "preproc_include").then(Vec::new)
    }

    fn parse_test(&self, node: SyntaxNode, _: &[SyntaxNode]) -> Option<String> {
        let declarator = find_function_declarator(node)?;
        match declarator.get_field_text("declarator")? {
            "TEST" | "TEST_F" | "TEST_P" | "TYPED_TEST" => {
                let names = crate::extract_identifiers(declarator.get_field_text("parameters")?);
                Some(names.collect::<Vec<_>>().join("."))
            }
            name => name.starts_with("test_").then(|| name.to_owned()),
        }
    }

    fn format_entry_marker(&self, marker_path: &str) -> String {
        format!(
            "{{ static int reprogate_entered; if (!reprogate_entered) {{ \
             FILE *reprogate_file = fopen({}, \"w\"); reprogate_entered = 1; \
             if (reprogate_file) fclose(reprogate_file); }} }}",
            quote_string(marker_path, '"')
        )
    }
}

/// Returns the declarator with the name and parameters of `node`, if it is a function definition.
fn find_function_declarator(node: SyntaxNode) -> Option<SyntaxNode> {
    (node.kind() == "function_definition").then_some(())?;
    std::iter::successors(node.get_field("declarator"), |outer| match outer.kind() {
        "reference_declarator" | "parenthesized_declarator" => outer.iter_children().next(),
        _ => outer.get_field("declarator"),
    })
    .filter(|declarator| declarator.kind() == "function_declarator")
    .last()
}
