//! Everything that depends on a programming language: syntax, test conventions and instrumentation.
//!
//! [`find_language`] only compares strings. The functions that take a file's text parse it, which
//! costs about 10 ms per 1,000 lines, so hooks must not call them on their fast path.

mod c;
mod dotnet;
mod embedded;
mod go;
mod instrumentation;
mod javascript;
mod jvm;
mod multiset;
mod php;
mod python;
mod registry;
mod ruby;
pub mod rust;
mod shell;
mod syntax;

pub use embedded::{DOCUMENTATION_TESTS, EmbeddedTests, RegionKind, TestRegion};
pub use go::GO;
pub use instrumentation::Insertions;
pub use javascript::JAVASCRIPT;
pub use multiset::Multiset;
pub use python::{PYTHON, is_imported_by_package};
pub use registry::{Language, find_language};
pub use rust::RUST;
pub use syntax::changed_tests::{ChangedTests, find_changed_tests};
pub use syntax::functions::{ChangedFunctions, Function, find_changed_functions};
pub use syntax::outline::{
    Binding, Import, TestDefinition, TestOutline, list_defined_names, parse_test_outline,
};
pub use syntax::symbol_uses::remove_symbol_uses;
use syntax::tokens::iter_lines;
pub use syntax::{MAX_SOURCE_BYTES, statements, tokens};

/// Returns the identifiers and numbers in `text`, in any language.
pub fn extract_identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !(character.is_alphanumeric() || matches!(character, '_' | '$')))
        .filter(|word| !word.is_empty())
}
