//! Finds the tests inside a source file, a build file or a document.
//!
//! Hooks need these regions for every edit of such a file, so they are found without a syntax tree.

mod build_files;
mod documentation;
pub(crate) mod statements;

use std::collections::HashMap;
use std::ops::Range;

pub use documentation::DOCUMENTATION_TESTS;
pub(crate) use documentation::{find_doctest_lines, parse_fence};
use reprogate_path::RepoPath;

use crate::find_language;

/// A byte range of a file that is not source. A file's regions are sorted and do not overlap.
#[derive(Debug)]
pub struct TestRegion {
    /// The name of the item that the region documents, or an empty string.
    pub owner: String,
    pub range: Range<usize>,
    /// The subranges that contain test code, which is frozen after `confirm`.
    pub tests: Vec<Range<usize>>,
}

impl TestRegion {
    /// Returns a region with no owner that is test code throughout.
    pub(crate) fn from_range(range: Range<usize>) -> Self {
        Self { owner: String::new(), tests: Vec::from_iter(Some(range.clone())), range }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RegionKind {
    /// Doctests, each identified by the item that it documents.
    Doctest,
    /// Blocks of code, identified by position.
    Block,
    /// The statements of a build file that register tests, identified by position.
    Registration,
}

/// How one type of file embeds tests.
#[derive(Debug, Clone, Copy)]
pub struct EmbeddedTests {
    pub kind: RegionKind,
    /// A file with a test contains one of these substrings, so most files need no further scan.
    pub(crate) markers: &'static [&'static str],
    pub find_regions: fn(&str) -> Vec<TestRegion>,
}

impl EmbeddedTests {
    /// Returns how the source or build file `path` embeds tests, if it can.
    pub fn for_path(path: &str) -> Option<Self> {
        let find_regions = match RepoPath(path).file_name() {
            "CMakeLists.txt" | "meson.build" | "BUILD" | "BUILD.bazel" => build_files::find_calls,
            "Makefile" | "makefile" | "GNUmakefile" | "Makefile.am" => build_files::find_rules,
            _ if RepoPath(path).extension() == "mk" => build_files::find_rules,
            _ => return find_language(path)?.embedded_tests,
        };
        Some(Self { kind: RegionKind::Registration, markers: &[""], find_regions })
    }

    pub fn may_be_in(self, text: &str) -> bool {
        self.markers.iter().any(|marker| text.contains(marker))
    }
}

/// Appends an occurrence number to `name`, which a getter and setter or two `impl` blocks share.
pub(crate) fn make_unique_name(name_counts: &mut HashMap<String, usize>, name: &str) -> String {
    let count = name_counts.entry(name.to_owned()).or_default();
    *count += 1;
    format!("{name} {count}")
}
