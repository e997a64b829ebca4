//! The node kinds and test conventions of shell scripts. Their functions are not instrumented.

use crate::instrumentation::InsertionPoint;
use crate::registry::Language;
use crate::syntax::outline::Binding;
use crate::syntax::{Grammar, Syntax, SyntaxNode};

pub(crate) static SHELL: Language =
    Language::new("Shell", "#", crate::c::TEST_NAMES).with_syntax(&Shell);

#[derive(Debug)]
struct Shell;

impl Syntax for Shell {
    fn get_grammar(&self) -> Grammar {
        Grammar {
            parser: tree_sitter_bash::LANGUAGE.into(),
            literals: "string raw_string ansi_c_string heredoc_redirect",
            attributes: "",
            crash_statement: "",
        }
    }

    fn parse_function(&self, node: SyntaxNode) -> Option<(String, Option<InsertionPoint>)> {
        Some((node.require_kind("function_definition")?.get_field_text("name")?.to_owned(), None))
    }

    fn parse_import(&self, _: SyntaxNode) -> Option<Vec<Binding>> {
        None
    }

    fn parse_test(&self, node: SyntaxNode, _: &[SyntaxNode]) -> Option<String> {
        self.parse_function(node).map(|(name, _)| name).filter(|name| name.starts_with("test"))
    }

    fn format_entry_marker(&self, _: &str) -> String {
        String::new()
    }
}
