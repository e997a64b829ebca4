//! The node kinds, test conventions and instrumentation of Java and Kotlin.

use crate::instrumentation::{InsertionPoint, quote_string};
use crate::registry::{CLASS_TEST_NAMES, Language};
use crate::syntax::outline::Binding;
use crate::syntax::{Grammar, Syntax, SyntaxNode};

pub(crate) static JAVA: Language =
    Language::new("Java", "//", CLASS_TEST_NAMES).compile_per_package().with_syntax(&Java);
pub(crate) static KOTLIN: Language =
    Language::new("Kotlin", "//", CLASS_TEST_NAMES).compile_per_package().with_syntax(&Kotlin);

const TEST_ANNOTATIONS: &[&str] = &["Test", "ParameterizedTest", "RepeatedTest", "TestFactory"];
const CRASH_STATEMENT: &str = "java.lang.Runtime.getRuntime().halt(70)";

#[derive(Debug)]
struct Java;

impl Syntax for Java {
    fn get_grammar(&self) -> Grammar {
        Grammar {
            parser: tree_sitter_java::LANGUAGE.into(),
            literals: "string_literal character_literal",
            attributes: "annotation marker_annotation",
            crash_statement: CRASH_STATEMENT,
        }
    }

    fn parse_function(&self, node: SyntaxNode) -> Option<(String, Option<InsertionPoint>)> {
        let kinds =
            ["method_declaration", "constructor_declaration", "compact_constructor_declaration"];
        kinds.contains(&node.kind()).then_some(())?;
        let body = node.get_field("body")?;
        // A call to `this` or `super` must be a constructor's first statement.
        let point = match body.find_child("explicit_constructor_invocation") {
            Some(call) => InsertionPoint::new(call.end_byte(), "", ";"),
            None => InsertionPoint::from_block(body),
        };
        Some((node.get_field_text("name")?.to_owned(), Some(point)))
    }

    fn parse_import(&self, node: SyntaxNode) -> Option<Vec<Binding>> {
        (node.kind() == "import_declaration").then(|| parse_binding(node))
    }

    fn parse_test(&self, node: SyntaxNode, _: &[SyntaxNode]) -> Option<String> {
        parse_annotated_test(node, "method_declaration")
    }

    fn format_entry_marker(&self, marker_path: &str) -> String {
        format_entry_marker(&quote_string(marker_path, '"'), "new ")
    }
}

#[derive(Debug)]
struct Kotlin;

impl Syntax for Kotlin {
    fn get_grammar(&self) -> Grammar {
        Grammar {
            parser: tree_sitter_kotlin_ng::LANGUAGE.into(),
            literals: "string_literal multiline_string_literal character_literal",
            attributes: "annotation",
            crash_statement: CRASH_STATEMENT,
        }
    }

    fn parse_function(&self, node: SyntaxNode) -> Option<(String, Option<InsertionPoint>)> {
        let (name, body) = match node.kind() {
            "function_declaration" => {
                (node.get_field_text("name")?, node.find_child("function_body")?)
            }
            "getter" => ("get", node.find_child("function_body")?),
            "setter" => ("set", node.find_child("function_body")?),
            "secondary_constructor" => ("constructor", node),
            "anonymous_initializer" => ("init", node),
            _ => return None,
        };
        let point = match body.find_child("block") {
            Some(block) => InsertionPoint::from_block(block),
            None if body.kind() == "function_body" => InsertionPoint::from_expression(
                body.iter_children().next()?,
                ["kotlin.run { ", "; ", " }"],
            ),
            None => return None,
        };
        Some((name.to_owned(), Some(point)))
    }

    fn parse_import(&self, node: SyntaxNode) -> Option<Vec<Binding>> {
        (node.kind() == "import" && node.is_named()).then(|| parse_binding(node))
    }

    fn parse_test(&self, node: SyntaxNode, _: &[SyntaxNode]) -> Option<String> {
        parse_annotated_test(node, "function_declaration")
    }

    fn format_entry_marker(&self, marker_path: &str) -> String {
        format_entry_marker(&quote_string(marker_path, '"').replace('$', "\\$"), "")
    }
}

fn parse_annotated_test(node: SyntaxNode, kind: &str) -> Option<String> {
    (node.kind() == kind && node.has_identifier_in("modifiers", TEST_ANNOTATIONS)).then_some(())?;
    Some(node.get_field_text("name")?.trim_matches('`').to_owned())
}

fn format_entry_marker(path_literal: &str, new_keyword: &str) -> String {
    format!(
        "if (java.lang.System.getProperties().putIfAbsent({path_literal}, \"\") == null) \
         {new_keyword}java.io.File({path_literal}).mkdir()"
    )
}

/// Returns the last name of `import`, which is its alias, its last segment or `*`.
fn parse_binding(import: SyntaxNode) -> Vec<Binding> {
    let path = import.get_text().trim_end_matches(';').trim();
    vec![Binding::new(path.rsplit(['.', ' ']).next().unwrap_or(path), path.to_owned())]
}
