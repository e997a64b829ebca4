//! Splits and merges mixed files: Rust files, manifests, and files with embedded tests.
//!
//! Splitting is syntax-aware, so `#[cfg(test)]` in a string or a comment has no effect.

mod manifest;
mod test_regions;

use std::borrow::Cow;
use std::collections::BTreeSet;

pub use reprogate_language::rust::{find_modified_tests, list_test_names, remove_tests};
use reprogate_language::{DOCUMENTATION_TESTS, EmbeddedTests, RUST, RegionKind, rust};
use reprogate_path::RepoPath;

use crate::FileClass;
use crate::conventions::is_documentation;
use manifest::ManifestFormat;

/// The source and test content of one version of a file. Both are empty if the file is absent.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SplitContent<'a> {
    pub source: Cow<'a, str>,
    pub tests: Cow<'a, str>,
}

impl<'a> SplitContent<'a> {
    pub fn new(path: &str, class: FileClass, text: Option<&'a str>) -> Self {
        let Some(text) = text else { return Self::default() };
        match class {
            // Distinguish an empty file from an absent one: `__init__.py` defines a package.
            FileClass::Source if text.is_empty() => Self { source: "\n".into(), ..Self::default() },
            FileClass::Test => Self { tests: text.into(), ..Self::default() },
            FileClass::Source => Self { source: text.into(), ..Self::default() },
            FileClass::Mixed => split_content(path, text),
            FileClass::Unrestricted | FileClass::Protected => Self::default(),
        }
    }

    /// Returns true if the source equals `other`'s, ignoring line endings, which git converts.
    pub fn has_same_source(&self, other: &SplitContent) -> bool {
        self.source.lines().eq(other.source.lines())
    }

    pub fn has_same_tests(&self, other: &SplitContent) -> bool {
        self.tests.lines().eq(other.tests.lines())
    }
}

fn find_embedded_tests(path: &str) -> Option<EmbeddedTests> {
    EmbeddedTests::for_path(path).or(is_document(path).then_some(DOCUMENTATION_TESTS))
}

fn split_content<'a>(path: &str, text: &'a str) -> SplitContent<'a> {
    if let Some(manifest) = ManifestFormat::from_path(path) {
        return manifest.split(text);
    }
    let (mut source, mut tests) = (Cow::from(text), String::new());
    let embedded = find_embedded_tests(path).filter(|it| !is_rust(path) || it.may_be_in(text));
    if let Some(embedded) = embedded {
        let parts = test_regions::split_regions(embedded, text);
        (source, tests) = (parts.0.into(), parts.1);
    }
    if is_rust(path) {
        let parts = rust::split_content(&source);
        (source, tests) = (parts.0.into(), tests + &parts.1);
    }
    SplitContent { source, tests: tests.into() }
}

fn splice_tests(path: &str, text: &str, test_text: &str) -> String {
    if let Some(manifest) = ManifestFormat::from_path(path) {
        return manifest.splice(text, test_text).unwrap_or_else(|| text.to_owned());
    }
    let text = if is_rust(path) { rust::splice_tests(text, test_text) } else { text.to_owned() };
    let Some(embedded) = find_embedded_tests(path) else { return text };
    test_regions::splice_regions(embedded, &text, test_text)
}

/// Returns the line numbers of the tests in `text`. Manifests are not supported.
pub fn find_test_lines(path: &str, text: &str) -> BTreeSet<usize> {
    let mut lines = if is_rust(path) { rust::find_test_lines(text) } else { BTreeSet::new() };
    let line_ends: Vec<_> = text.match_indices('\n').map(|(offset, _)| offset).collect();
    let get_line_number = |offset: usize| line_ends.partition_point(|end| *end < offset) + 1;
    let regions = find_embedded_tests(path).into_iter().flat_map(|it| (it.find_regions)(text));
    for range in regions.flat_map(|region| region.tests) {
        lines.extend(get_line_number(range.start)..=get_line_number(range.end - 1));
    }
    lines
}

/// Returns true if the source file `path` is classified as mixed when it [`contains_tests`].
pub fn can_embed_tests(path: &str) -> bool {
    EmbeddedTests::for_path(path).is_some()
}

/// Returns true if `text` contains a doctest, an in-source test block or a test registration.
pub fn contains_tests(path: &str, text: &str) -> bool {
    let embedded = EmbeddedTests::for_path(path).filter(|it| it.may_be_in(text));
    embedded.is_some_and(|it| (it.find_regions)(text).iter().any(|region| !region.tests.is_empty()))
}

/// Returns true if `path` is a documentation file that can contain doctests.
pub fn is_document(path: &str) -> bool {
    matches!(RepoPath(path).extension(), "md" | "markdown" | "rst" | "txt")
        && is_documentation(path)
}

pub fn is_build_file(path: &str) -> bool {
    EmbeddedTests::for_path(path).is_some_and(|it| it.kind == RegionKind::Registration)
}

pub fn is_manifest(path: &str) -> bool {
    ManifestFormat::from_path(path).is_some()
}

/// Returns true if `path` is a mixed file regardless of its content.
pub fn is_mixed(path: &str) -> bool {
    is_rust(path) || is_manifest(path)
}

pub fn is_rust(path: &str) -> bool {
    RUST.matches_path(path)
}

/// Merges the source of `source_version` with the tests of `test_version`. `None` means no file.
///
/// If one version already equals the result, it is returned byte for byte, which avoids a swap and
/// a rebuild.
pub fn merge_versions<'a>(
    path: &str,
    source_version: Option<&'a str>,
    test_version: Option<&'a str>,
) -> Option<Cow<'a, str>> {
    let split_version = |text: Option<&'a str>| SplitContent::new(path, FileClass::Mixed, text);
    let (a, b) = (split_version(source_version), split_version(test_version));
    match (source_version, test_version) {
        (_, Some(test_version)) if a.has_same_source(&b) => Some(test_version.into()),
        (Some(text), Some(test_text)) if !a.has_same_tests(&b) => {
            Some(splice_tests(path, text, test_text).into())
        }
        _ => source_version.map(Cow::from),
    }
}
