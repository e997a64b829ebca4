//! The node kinds, test conventions and instrumentation of C#.

use crate::instrumentation::{InsertionPoint, quote_string};
use crate::registry::{CLASS_TEST_NAMES, Language};
use crate::syntax::outline::Binding;
use crate::syntax::{Grammar, Syntax, SyntaxNode};

pub(crate) static CSHARP: Language =
    Language::new("C#", "//", CLASS_TEST_NAMES).compile_per_package().with_syntax(&CSharp);

const TEST_ATTRIBUTES: &[&str] =
    &["Fact", "Theory", "Test", "TestCase", "TestMethod", "DataTestMethod"];

#[derive(Debug)]
struct CSharp;

impl Syntax for CSharp {
    fn get_grammar(&self) -> Grammar {
        Grammar {
            parser: tree_sitter_c_sharp::LANGUAGE.into(),
            literals: "string_literal verbatim_string_literal raw_string_literal \
                character_literal interpolated_string_expression",
            attributes: "attribute_list",
            crash_statement: "global::System.Environment.Exit(70)",
        }
    }

    fn parse_function(&self, node: SyntaxNode) -> Option<(String, Option<InsertionPoint>)> {
        let name = match node.kind() {
            "method_declaration"
            | "constructor_declaration"
            | "local_function_statement"
            | "accessor_declaration"
            | "property_declaration" => node.get_field_text("name")?,
            "operator_declaration" => node.get_field_text("operator")?,
            "conversion_operator_declaration" => node.get_field_text("type")?,
            "indexer_declaration" => "this",
            _ => return None,
        };
        let point = match node.find_child("arrow_expression_clause") {
            Some(clause) => convert_expression_body(node, clause),
            None => InsertionPoint::from_block(node.find_child("block")?),
        };
        Some((name.to_owned(), Some(point)))
    }

    fn parse_import(&self, node: SyntaxNode) -> Option<Vec<Binding>> {
        (node.kind() == "using_directive").then(Vec::new)
    }

    fn parse_test(&self, node: SyntaxNode, _: &[SyntaxNode]) -> Option<String> {
        (node.kind() == "method_declaration"
            && node.has_identifier_in("attribute_list", TEST_ATTRIBUTES))
        .then(|| node.get_field_text("name").map(str::to_owned))?
    }

    fn format_entry_marker(&self, marker_path: &str) -> String {
        let path = quote_string(marker_path, '"');
        format!(
            "if (global::System.AppDomain.CurrentDomain.GetData({path}) == null) {{ \
             global::System.AppDomain.CurrentDomain.SetData({path}, 1); \
             global::System.IO.Directory.CreateDirectory({path}); }}"
        )
    }
}

/// Returns the point that turns the `=> expression;` of `member` into a block, by commenting out `=>`.
fn convert_expression_body(member: SyntaxNode, clause: SyntaxNode) -> InsertionPoint {
    let return_type = member.get_field_text("returns").or(member.get_field_text("type"));
    let returns_value = match return_type.and_then(|name| name.rsplit('.').next()) {
        _ if clause.find_child("throw_expression").is_some() => false,
        Some("void") => false,
        Some("Task" | "ValueTask") => !member.has_identifier_in("modifier", &["async"]),
        Some(_) => true,
        None => member.get_field_text("name") == Some("get"),
    };
    let is_property = member.has_kind("property_declaration indexer_declaration");
    let (prefix, closing) = if is_property { ("*/{ get { ", " } }") } else { ("*/{ ", " }") };
    let suffix = if returns_value { "; return " } else { "; " };
    InsertionPoint {
        preamble: Some((clause.start_byte(), "/*")),
        closing: Some((member.end_byte(), closing)),
        ..InsertionPoint::new(clause.start_byte() + "=>".len(), prefix, suffix)
    }
}
