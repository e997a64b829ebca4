//! Classifies source and documentation files as mixed, based on their content and the repros.

use std::collections::BTreeSet;

use reprogate_policy::{FileClass, mixed};

/// The parts of a command or test name which show that it runs a document's code blocks.
const DOCTEST_KEYWORDS: [&str; 5] = ["doctest", "rustdoc", "--doc", "markdown-docs", "codeblocks"];

/// The file references in a bug's repros.
#[derive(Debug, Clone, Default)]
pub(crate) struct ReproReferences {
    /// The commands of the repros and the names of their failing tests.
    pub text: String,
    /// The files with changed tests at `confirm`. They stay mixed even if those tests are removed.
    pub test_files: BTreeSet<String>,
}

impl ReproReferences {
    /// Returns the class of `path`, given `class` from its name. `matches_any_version` returns true
    /// if any version of the file's text satisfies a predicate.
    pub fn refine_class(
        &self,
        path: &str,
        class: FileClass,
        matches_any_version: impl FnOnce(&dyn Fn(&str) -> bool) -> bool,
    ) -> FileClass {
        let was_test = || self.test_files.contains(path);
        let is_mixed = match class {
            FileClass::Source if mixed::can_embed_tests(path) => {
                was_test() || matches_any_version(&|text| mixed::contains_tests(path, text))
            }
            FileClass::Unrestricted if mixed::is_document(path) && self.references_path(path) => {
                // A command such as `grep` only reads the document, so look for a doctest.
                let runs_code_blocks = DOCTEST_KEYWORDS.iter().any(|word| self.text.contains(word));
                was_test() || matches_any_version(&|text| runs_code_blocks || text.contains(">>> "))
            }
            _ => false,
        };
        if is_mixed { FileClass::Mixed } else { class }
    }

    fn references_path(&self, path: &str) -> bool {
        let tokens = self.text.split([' ', '\n', ':', '=', '\'', '"']);
        let mut files = tokens.map(|token| token.rsplit("./").next().unwrap_or(token));
        let is_suffix = |file: &str| {
            path.strip_suffix(file).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
        };
        (path.contains(' ') && self.text.contains(path))
            || files.any(|file| !file.is_empty() && is_suffix(file))
    }
}
