//! Parses a JSON settings file, which may have comments and trailing commas.

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::TokenAndRange;
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions, parse_to_ast};
use serde_json::{Value, json};

use crate::input::{BOM, is_blank};

/// JSON with comments and trailing commas, but without the other extensions of JSON5.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// An error in reading, parsing or updating a settings file.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("{0}")]
    Io(std::io::ErrorKind),
    #[error("encoded as UTF-16")]
    Utf16,
    #[error("not valid JSON: {0}")]
    Malformed(String),
    #[error("{what} at line {line} must be {expected}")]
    WrongType { what: String, expected: &'static str, line: usize },
    #[error("`reprogate init` did not write this file")]
    UnmanagedFile,
}

/// Returns the root node of `text`, and all its tokens, including comments.
pub(super) fn parse_tree(text: &str) -> Result<(Node<'_>, Vec<TokenAndRange<'_>>), SettingsError> {
    let options = CollectOptions { comments: CommentCollectionStrategy::AsTokens, tokens: true };
    let tree = parse_to_ast(text, &options, &SYNTAX)
        .map_err(|error| SettingsError::Malformed(error.to_string()))?;
    let root = tree.value.ok_or(SettingsError::Malformed("the file has only comments".into()))?;
    Ok((root, tree.tokens.unwrap_or_default()))
}

/// Parses `text` as a JSON object. Blank `text` yields an empty object.
pub(crate) fn parse_settings(text: &str) -> Result<Value, SettingsError> {
    let settings = if is_blank(text) { json!({}) } else { parse_tree(text)?.0.into() };
    if settings.is_object() { Ok(settings) } else { Err(build_type_error(text, &[], "an object")) }
}

/// Like [`parse_settings`], but returns `None` if `text` has a comment or a trailing comma.
pub(crate) fn parse_strict_settings(text: &str) -> Option<Value> {
    let text = if is_blank(text) { "{}" } else { text.trim_start_matches(BOM) };
    serde_json::from_str(text).ok().filter(Value::is_object)
}

/// Returns true if `text` is valid without trailing commas, and has comments only if allowed.
pub(super) fn has_accepted_syntax(text: &str, allow_comments: bool) -> bool {
    let syntax = ParseOptions { allow_comments, allow_trailing_commas: false, ..SYNTAX };
    parse_to_ast(text, &CollectOptions::default(), &syntax).is_ok()
}

/// Builds the error for the value at the path `keys` in `text`, which is not of type `expected`.
pub(super) fn build_type_error(text: &str, keys: &[&str], expected: &'static str) -> SettingsError {
    let what = if keys.is_empty() { "the value".into() } else { format!("`{}`", keys.join(".")) };
    let root = parse_tree(text).ok().map(|(root, _)| root);
    let node = keys.iter().fold(root.as_ref(), |node, key| {
        let mut members = node?.as_object()?.properties.iter();
        Some(&members.rfind(|member| member.name.as_str() == *key)?.value)
    });
    let line = text[..node.map_or(0, Ranged::start)].matches('\n').count() + 1;
    SettingsError::WrongType { what, expected, line }
}
