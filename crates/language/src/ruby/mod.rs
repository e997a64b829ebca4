//! The node kinds, test conventions and instrumentation of Ruby.

use crate::instrumentation::{InsertionPoint, quote_string};
use crate::registry::Language;
use crate::syntax::outline::Binding;
use crate::syntax::{Grammar, Syntax, SyntaxNode};

pub(crate) static RUBY: Language =
    Language::new("Ruby", "#", &["test_*", "*_test", "*_spec"]).with_syntax(&Ruby);

#[derive(Debug)]
struct Ruby;

impl Syntax for Ruby {
    fn get_grammar(&self) -> Grammar {
        Grammar {
            parser: tree_sitter_ruby::LANGUAGE.into(),
            literals: "string heredoc_body regex subshell string_array symbol_array \
                uninterpreted",
            attributes: "",
            crash_statement: "::Kernel.exit!(70)",
        }
    }

    fn parse_function(&self, node: SyntaxNode) -> Option<(String, Option<InsertionPoint>)> {
        node.has_kind("method singleton_method").then_some(())?;
        let point = match node.get_field("body") {
            Some(body) if body.kind() == "body_statement" => {
                InsertionPoint::new(body.start_byte(), "", "; ")
            }
            Some(expression) => InsertionPoint::from_expression(expression, ["(", "; ", ")"]),
            None => InsertionPoint::new(node.end_byte().checked_sub("end".len())?, "; ", "; "),
        };
        Some((node.get_field_text("name")?.to_owned(), (!node.has_error()).then_some(point)))
    }

    fn parse_import(&self, node: SyntaxNode) -> Option<Vec<Binding>> {
        (is_call(node, &["require", "require_relative"]) && node.is_top_level()).then(Vec::new)
    }

    fn parse_test(&self, node: SyntaxNode, _: &[SyntaxNode]) -> Option<String> {
        let name = match node.kind() {
            "method" => node.get_field_text("name").filter(|name| name.starts_with("test_"))?,
            _ if is_call(node, &["it", "test", "specify", "scenario"]) => {
                node.get_field("block")?;
                node.get_field("arguments")?
                    .find_child("string")?
                    .get_text()
                    .trim_matches(['"', '\''])
            }
            _ => return None,
        };
        Some(name.to_owned())
    }

    fn parse_test_group<'a>(&self, node: SyntaxNode<'a>) -> Option<&'a str> {
        let name = match (node.kind(), node.get_field_text("method")) {
            ("class", _) => node.get_field("name")?,
            ("call", Some("describe" | "context")) => {
                node.get_field("arguments")?.iter_children().next()?
            }
            _ => return None,
        };
        Some(name.get_text().trim_matches(['"', '\'']))
    }

    fn format_entry_marker(&self, marker_path: &str) -> String {
        let path = quote_string(marker_path, '\'');
        format!("($reprogate_entered ||= {{}})[{path}] ||= (::Dir.mkdir({path}) rescue 0)")
    }
}

/// Returns true if `node` calls one of `methods` without a receiver.
fn is_call(node: SyntaxNode, methods: &[&str]) -> bool {
    node.kind() == "call"
        && node.get_field("receiver").is_none()
        && node.get_field_text("method").is_some_and(|method| methods.contains(&method))
}
