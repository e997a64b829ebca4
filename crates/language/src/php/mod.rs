//! The node kinds, test conventions and instrumentation of PHP.

use crate::instrumentation::{InsertionPoint, quote_string};
use crate::registry::{CLASS_TEST_NAMES, Language};
use crate::syntax::outline::Binding;
use crate::syntax::{Grammar, Syntax, SyntaxNode};

pub(crate) static PHP: Language = Language::new("PHP", "//", CLASS_TEST_NAMES).with_syntax(&Php);

#[derive(Debug)]
struct Php;

impl Syntax for Php {
    fn get_grammar(&self) -> Grammar {
        Grammar {
            parser: tree_sitter_php::LANGUAGE_PHP.into(),
            literals: "string encapsed_string heredoc nowdoc text text_interpolation",
            attributes: "attribute_list",
            crash_statement: "exit(70)",
        }
    }

    fn parse_function(&self, node: SyntaxNode) -> Option<(String, Option<InsertionPoint>)> {
        let point = InsertionPoint::from_block(
            node.require_kind("function_definition method_declaration")?.get_field("body")?,
        );
        Some((node.get_field_text("name")?.to_owned(), Some(point)))
    }

    fn parse_import(&self, node: SyntaxNode) -> Option<Vec<Binding>> {
        let clauses = node
            .require_kind("namespace_use_declaration")?
            .iter_children()
            .filter(|child| child.kind() == "namespace_use_clause");
        let parse_binding = |path: &str| {
            Binding::new(path.rsplit(['\\', ' ']).next().unwrap_or(path), path.to_owned())
        };
        Some(clauses.map(|clause| parse_binding(clause.get_text())).collect())
    }

    fn parse_test(&self, node: SyntaxNode, _: &[SyntaxNode]) -> Option<String> {
        let name = node.require_kind("method_declaration")?.get_field_text("name")?;
        (name.starts_with("test") || node.has_identifier_in("attribute_list", &["Test"]))
            .then(|| name.to_owned())
    }

    fn format_entry_marker(&self, marker_path: &str) -> String {
        let path = quote_string(marker_path, '\'');
        format!("\\is_dir({path}) || @\\mkdir({path})")
    }
}
