//! Searches the files that are committed, or about to be, for values that are to be published.

use std::fs;
use std::ops::ControlFlow::{Break, Continue};

use reprogate_language::find_changed_tests;
use reprogate_path::RepoPath;
use reprogate_policy::{FileClass, RECORDS_DIRECTORY, can_be_artifact};
use reprogate_secrets::LiteralSearch;

use super::{WorktreeDiff, require_head};

impl WorktreeDiff {
    /// Returns the current and base content of the source and test files that the branch changes.
    pub(super) fn read_changed_files(&self) -> impl Iterator<Item = String> {
        self.changes.keys().filter(|path| self.is_source_or_test(path)).flat_map(|path| {
            let current = self.read_text(path).ok().flatten();
            let published =
                current.filter(|text| !self.is_preexisting(path) || self.is_test_code(path, text));
            published.into_iter().chain(self.read_base_text(path).ok().flatten())
        })
    }

    pub(super) fn read_records(&self) -> impl Iterator<Item = String> {
        let files =
            fs::read_dir(self.repo.root().join(RECORDS_DIRECTORY)).into_iter().flatten().flatten();
        files.filter_map(|file| fs::read_to_string(file.path()).ok())
    }

    /// Returns true if `path` contains test code. A test written before the bug started is a
    /// pre-existing untracked file, but unlike private data or settings, it will be committed.
    fn is_test_code(&self, path: &str, text: &str) -> bool {
        let name = RepoPath(path).file_name().to_lowercase();
        self.get_class(path) == FileClass::Test
            && !can_be_artifact(path)
            && (name.contains("test")
                || name.contains("spec")
                || !find_changed_tests(path, "", text).tests.is_empty())
    }

    /// Searches the changed files and then HEAD for the candidates in `texts`, until all are found.
    pub fn search_literals<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> LiteralSearch {
        let is_commit_id = |value: &str| {
            value.len() >= 8
                && value.bytes().all(|byte| byte.is_ascii_hexdigit())
                && self.repo.resolve_commit(value).is_some()
        };
        let mut search = LiteralSearch::new(texts, is_commit_id);
        let mut changed_files = self.read_changed_files();
        while !search.is_complete()
            && let Some(text) = changed_files.next()
        {
            search.scan_file(text.as_bytes());
        }
        if !search.is_complete()
            && let Ok(head) = require_head(&self.repo)
        {
            // A record from an older release may hold an unredacted value, so records are skipped.
            // After a read error, the values that were not found yet are redacted.
            let _ = self.repo.visit_blobs(head, RECORDS_DIRECTORY, |content| {
                search.scan_file(content);
                if search.is_complete() { Break(()) } else { Continue(()) }
            });
        }
        search
    }
}
