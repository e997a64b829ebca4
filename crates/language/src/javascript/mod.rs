//! The node kinds, test conventions and instrumentation of JavaScript and TypeScript.

mod in_source_tests;

use crate::instrumentation::{InsertionPoint, quote_string};
use crate::registry::Language;
use crate::syntax::outline::Binding;
use crate::syntax::tokens::is_in_list;
use crate::syntax::{Grammar, Syntax, SyntaxNode};

const TEST_NAMES: &[&str] =
    &["*.test", "*.spec", "*.cy", "*.test-d", "*.e2e-spec", "*_test", "*-test", "/test", "/test-*"];
const FUNCTION_KINDS: &str = "function_declaration function_expression method_definition \
    generator_function_declaration generator_function";
const TEST_MODIFIERS: &str = "each for concurrent serial skip skipIf runIf todo failing fails";

/// JavaScript, JSX and TSX, which the TSX grammar covers.
pub static JAVASCRIPT: Language = Language::new("JavaScript", "//", TEST_NAMES)
    .with_syntax(&JavaScript { has_jsx: true })
    .with_embedded_tests(in_source_tests::IN_SOURCE_TESTS);
/// TypeScript, in which `<T>value` is a cast.
pub(crate) static TYPESCRIPT: Language = JAVASCRIPT.with_syntax(&JavaScript { has_jsx: false });

#[derive(Debug)]
struct JavaScript {
    has_jsx: bool,
}

impl Syntax for JavaScript {
    fn get_grammar(&self) -> Grammar {
        use tree_sitter_typescript::{LANGUAGE_TSX, LANGUAGE_TYPESCRIPT};
        Grammar {
            parser: if self.has_jsx { LANGUAGE_TSX } else { LANGUAGE_TYPESCRIPT }.into(),
            literals: "string template_string regex jsx_element",
            attributes: "decorator",
            crash_statement: "Function(\"process.exit(70); throw new Error()\")()",
        }
    }

    fn parse_function(&self, node: SyntaxNode) -> Option<(String, Option<InsertionPoint>)> {
        let get_assigned = |name, value| {
            let value = node.get_field(value)?;
            // A function expression with its own name is found when it is visited.
            let is_anonymous = value.get_field("name").is_none()
                && value.has_kind("arrow_function function_expression generator_function");
            node.get_field(name).zip(is_anonymous.then_some(value))
        };
        let (name, function) = match node.kind() {
            _ if node.has_kind(FUNCTION_KINDS) => (node.get_field("name")?, node),
            "variable_declarator" | "public_field_definition" => get_assigned("name", "value")?,
            "assignment_expression" => get_assigned("left", "right")?,
            "pair" => get_assigned("key", "value")?,
            _ => return None,
        };
        let name = name.get_field("property").unwrap_or(name).get_text();
        let body = function.get_field("body")?;
        let point = if body.kind() == "statement_block" {
            // A directive such as "use strict" is effective only before other statements.
            let last_directive = body.iter_children().take_while(|it| is_directive(*it)).last();
            last_directive.map_or(InsertionPoint::from_block(body), |directive| {
                InsertionPoint::new(directive.end_byte(), ";", ";")
            })
        } else {
            InsertionPoint::from_expression(body, ["(", ", ", ")"])
        };
        Some((name.to_owned(), Some(point)))
    }

    fn parse_import(&self, node: SyntaxNode) -> Option<Vec<Binding>> {
        let (clause, module) = match node.kind() {
            "import_statement" => (node.find_child("import_clause"), node.get_field_text("source")),
            "lexical_declaration" | "variable_declaration" if node.is_top_level() => {
                let declarator =
                    node.iter_children().last().filter(|_| node.named_child_count() == 1)?;
                let call = declarator.get_field("value")?;
                (call.get_field_text("function")? == "require").then_some(())?;
                let module = call.get_field("arguments")?.find_child("string");
                (Some(declarator), module.map(SyntaxNode::get_text))
            }
            _ => return None,
        };
        let Some((clause, module)) = clause.zip(module) else { return Some(Vec::new()) };
        let module = module.trim_matches(['"', '\'']);
        let patterns = clause.iter_children().take_while(|child| child.kind() != "call_expression");
        let bindings = patterns.flat_map(|pattern| match pattern.kind() {
            "named_imports" | "object_pattern" => {
                pattern.iter_children().map(|member| parse_binding(module, member)).collect()
            }
            _ => vec![parse_binding(&format!("all of {module}"), pattern)],
        });
        Some(bindings.collect())
    }

    fn parse_test(&self, node: SyntaxNode, _: &[SyntaxNode]) -> Option<String> {
        parse_title(node, &["it", "test", "specify", "Deno.test"]).map(str::to_owned)
    }

    fn parse_test_group<'a>(&self, node: SyntaxNode<'a>) -> Option<&'a str> {
        parse_title(node, &["describe", "suite", "context"])
    }

    fn is_inert(&self, node: SyntaxNode, is_top_level: bool) -> bool {
        let value = node.get_field_text("value");
        match node.kind() {
            _ if !is_top_level => false,
            // These keywords precede the node of an added function.
            "const" | "let" | "var" | "export" => true,
            "export_statement" => value.or(node.get_field_text("declaration")).is_none(),
            "variable_declarator" => value.is_some_and(|value| value.starts_with("require(")),
            "assignment_expression" => is_commonjs_export(node),
            _ => false,
        }
    }

    fn format_entry_marker(&self, marker_path: &str) -> String {
        let path = quote_string(marker_path, '"');
        // Type checkers ignore code in a string, and this works in CommonJS and ES modules.
        let code = format!(
            "try {{ const p = process, k = Symbol.for({path}); if (!p[k]) {{ p[k] = 1; \
             (p.getBuiltinModule ? p.getBuiltinModule('fs') : p.mainModule.require('fs')).mkdirSync({path}) }} }} catch (_) {{}}"
        );
        format!("Function({})()", quote_string(&code, '"'))
    }
}

/// Returns the title in a call to one of `functions`, which may have a modifier such as `.each(…)`.
/// A call with `.only` has no title, since it also disables the other tests.
fn parse_title<'a>(call: SyntaxNode<'a>, functions: &[&str]) -> Option<&'a str> {
    let callee = call.require_kind("call_expression")?.get_field_text("function")?;
    let suffix = functions.iter().find_map(|name| callee.strip_prefix(name))?;
    let modifier = suffix.strip_prefix('.').and_then(|it| crate::extract_identifiers(it).next());
    (suffix.is_empty() || is_in_list(modifier?, TEST_MODIFIERS)).then_some(())?;
    let title = call.get_field("arguments")?.iter_children().next()?;
    title
        .require_kind("string template_string")?
        .get_text()
        .get(1..title.get_text().len().checked_sub(1)?)
}

fn is_directive(statement: SyntaxNode) -> bool {
    statement.kind() == "expression_statement" && statement.find_child("string").is_some()
}

/// Returns true if `assignment` only exports names, as `module.exports = { a, b }` does.
fn is_commonjs_export(assignment: SyntaxNode) -> bool {
    let is_name = |node: SyntaxNode| {
        node.has_kind("identifier shorthand_property_identifier member_expression")
    };
    let target = assignment.get_field_text("left").unwrap_or_default();
    (target.starts_with("module.exports") || target.starts_with("exports."))
        && assignment.get_field("right").is_some_and(|value| match value.kind() {
            "object" => {
                value.iter_children().all(|it| is_name(it.get_field("value").unwrap_or(it)))
            }
            _ => is_name(value),
        })
}

/// Parses `pattern`, such as `a`, `type a as b` or `a: b`, as an import from `module`.
fn parse_binding(module: &str, pattern: SyntaxNode) -> Binding {
    let words: Vec<_> = crate::extract_identifiers(pattern.get_text()).collect();
    let is_plain = !pattern.get_text().contains(['=', '{', '[', '.']);
    let name = words.last().filter(|_| is_plain).unwrap_or(&"*");
    let source = words.iter().find(|word| **word != "type").unwrap_or(name);
    Binding::new(name, format!("{module} {source}"))
}
