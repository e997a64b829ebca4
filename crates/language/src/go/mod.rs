//! The node kinds, test conventions and instrumentation of Go.

use crate::instrumentation::{InsertionPoint, quote_string};
use crate::registry::Language;
use crate::syntax::outline::Binding;
use crate::syntax::{Grammar, Syntax, SyntaxNode};

pub static GO: Language =
    Language::new("Go", "//", &["*_test"]).compile_per_package().with_syntax(&Go);

#[derive(Debug)]
struct Go;

impl Syntax for Go {
    fn get_grammar(&self) -> Grammar {
        Grammar {
            parser: tree_sitter_go::LANGUAGE.into(),
            literals: "interpreted_string_literal raw_string_literal rune_literal",
            attributes: "",
            crash_statement: "reprogateOS.Exit(70)",
        }
    }

    fn parse_function(&self, node: SyntaxNode) -> Option<(String, Option<InsertionPoint>)> {
        let body =
            node.require_kind("function_declaration method_declaration")?.get_field("body")?;
        let package =
            node.get_root().iter_children().next().filter(|it| it.kind() == "package_clause");
        let point = package.map(|package| InsertionPoint {
            preamble: Some((package.end_byte(), "; import reprogateOS \"os\"")),
            ..InsertionPoint::from_block(body)
        });
        Some((node.get_field_text("name")?.to_owned(), point))
    }

    fn parse_import(&self, node: SyntaxNode) -> Option<Vec<Binding>> {
        let spec = match node.kind() {
            "import_spec" => node,
            // In a group, each spec is an import of its own.
            "import_declaration" => node.find_child("import_spec")?,
            _ => return None,
        };
        let path = spec.get_field_text("path")?.trim_matches(['"', '`']);
        let is_suffix = |part: &str| {
            part == "go" || part.strip_prefix('v').is_some_and(|it| it.parse::<u32>().is_ok())
        };
        let package = path.rsplit(['/', '.', '-']).find(|part| !is_suffix(part));
        Some(vec![Binding::new(spec.get_field_text("name").or(package)?, path.to_owned())])
    }

    fn parse_test(&self, node: SyntaxNode, _: &[SyntaxNode]) -> Option<String> {
        let name = node.require_kind("function_declaration")?.get_field_text("name")?;
        ["Test", "Example", "Fuzz"].iter().any(|it| name.starts_with(it)).then(|| name.to_owned())
    }

    fn is_inert(&self, node: SyntaxNode, _: bool) -> bool {
        node.kind() == "import_declaration"
    }

    fn format_entry_marker(&self, marker_path: &str) -> String {
        format!("reprogateOS.Mkdir({}, 0700)", quote_string(marker_path, '"'))
    }
}
