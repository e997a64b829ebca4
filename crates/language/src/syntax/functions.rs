//! Finds the functions that a change modifies.
//!
//! Functions are compared by token, so comments and formatting are ignored. An anonymous function
//! is part of its enclosing function.

use std::borrow::Cow;

use super::{Syntax, SyntaxTree};
use crate::Multiset;
use crate::instrumentation::InsertionPoint;

#[derive(Debug, Clone)]
pub struct Function {
    pub name: String,
    pub line: usize,
    pub(crate) syntax: &'static dyn Syntax,
    pub(crate) insertion_point: Option<InsertionPoint>,
}

impl Function {
    /// Returns true if code can be inserted at the function's entry.
    pub fn can_be_instrumented(&self) -> bool {
        self.insertion_point.is_some()
    }
}

/// The differences between the functions of two versions of a file.
#[derive(Debug, Clone)]
pub struct ChangedFunctions {
    /// The added or modified functions.
    pub functions: Vec<Function>,
    /// True if a function was removed, or top-level code other than imports and exports changed.
    pub has_other_changes: bool,
    /// True if an import or an export changed.
    pub has_import_changes: bool,
}

/// Compares `old` and `new`. Returns `None` if either cannot be parsed.
pub fn find_changed_functions(path: &str, old: &str, new: &str) -> Option<ChangedFunctions> {
    let (new, old) = (FileTokens::parse(path, new)?, FileTokens::parse(path, old)?);
    let has_top_level_changes = old.top_level != new.top_level;
    // A syntax error may hide a changed function among the top-level tokens.
    if has_top_level_changes && (old.has_error || new.has_error) {
        return None;
    }
    let mut new_names = Multiset::new(new.functions.iter().map(|(function, _)| &function.name));
    let has_removed = old.functions.iter().any(|(function, _)| !new_names.remove(&&function.name));
    let mut old_tokens = Multiset::new(old.functions.into_iter().map(|(_, tokens)| tokens));
    let functions = new.functions.into_iter().filter(|(_, tokens)| !old_tokens.remove(tokens));
    Some(ChangedFunctions {
        functions: functions.map(|(function, _)| function).collect(),
        has_other_changes: has_top_level_changes || has_removed,
        has_import_changes: old.imports != new.imports,
    })
}

type Tokens<'a> = Vec<Cow<'a, str>>;

#[derive(Default)]
struct FileTokens<'a> {
    /// Each function with its tokens, excluding its attributes and its nested functions.
    functions: Vec<(Function, Tokens<'a>)>,
    top_level: Tokens<'a>,
    /// The identifiers of the imports and exports.
    imports: Vec<&'a str>,
    has_error: bool,
}

impl<'a> FileTokens<'a> {
    fn parse(path: &str, text: &'a str) -> Option<Self> {
        let tree = SyntaxTree::parse(path, text)?;
        let (syntax, kinds) = (tree.syntax, tree.syntax.get_grammar());
        let mut file = Self { has_error: tree.has_error(), ..Self::default() };
        // The end offset and the function index of each open function, block or attribute.
        let mut scopes: Vec<(usize, Option<usize>)> = Vec::new();
        let mut offset = 0;
        tree.walk(|node| {
            // A grammar may leave a token out of the tree.
            let gap = text.get(offset..node.start_byte()).unwrap_or_default();
            let gap = gap.trim_matches(is_blank);
            file.push_token(scopes.last().and_then(|(_, owner)| *owner), gap);
            offset = offset.max(node.start_byte());
            while let Some((_, owner)) = scopes.pop_if(|(end, _)| *end <= node.start_byte()) {
                file.close_scope(owner);
            }
            let (owner, kind) = (scopes.last().and_then(|(_, owner)| *owner), node.kind());
            let is_skipped = node.is_comment()
                || (owner.is_none() && syntax.parse_import(node).is_some())
                || syntax.is_inert(node, owner.is_none());
            if is_skipped || node.child_count() == 0 || node.has_kind(kinds.literals) {
                if !is_skipped {
                    file.push_token(owner, text.get(node.byte_range()).unwrap_or_default());
                } else if !node.is_comment()
                    && !node.get_text().ends_with("\"\"\"")
                    && owner.is_none()
                {
                    file.imports.extend(crate::extract_identifiers(&text[node.byte_range()]));
                }
                offset = offset.max(node.end_byte());
                return false;
            }
            if let Some((name, insertion_point)) = syntax.parse_function(node) {
                let line = node.start_position().row + 1;
                scopes.push((node.end_byte(), Some(file.functions.len())));
                file.functions.push((Function { name, line, syntax, insertion_point }, Vec::new()));
            } else if kind == "block" {
                scopes.push((node.end_byte(), owner));
            } else if node.has_kind(kinds.attributes) {
                scopes.push((node.end_byte(), None));
            }
            true
        });
        let owner = scopes.last().and_then(|(_, owner)| *owner);
        file.push_token(owner, text.get(offset..).unwrap_or_default().trim_matches(is_blank));
        scopes.into_iter().rev().for_each(|(_, owner)| file.close_scope(owner));
        Some(file)
    }

    fn get_tokens(&mut self, owner: Option<usize>) -> &mut Tokens<'a> {
        owner.map_or(&mut self.top_level, |index| &mut self.functions[index].1)
    }

    fn push_token(&mut self, owner: Option<usize>, token: &'a str) {
        // Adding a function to a list or a file also adds a separator.
        if token.trim().is_empty() || (owner.is_none() && matches!(token, ";" | ",")) {
            return;
        }
        let token =
            if token.contains('\r') { token.replace('\r', "").into() } else { token.into() };
        self.get_tokens(owner).push(token);
    }

    /// Records the end of a scope, for which an indented block has no token.
    fn close_scope(&mut self, owner: Option<usize>) {
        self.get_tokens(owner).push(Cow::Borrowed(""));
    }
}

fn is_blank(character: char) -> bool {
    character.is_whitespace() || character == '\u{feff}'
}
