//! The inputs of detection: the project's files on base, and one test file of the branch.

use reprogate_language::tokens::is_in_list;
use reprogate_language::{find_language, parse_test_outline};
use reprogate_path::RepoPath;
use reprogate_policy::{has_test_name, is_in_data_directory, is_runner_config};
use serde_json::Value;

/// The state of a project. Of the branch, it has only the paths that changed.
///
/// Every directory in this crate is a prefix: it is empty or ends with a slash.
pub struct ProjectFiles<'a> {
    /// Returns the content of a file on base.
    pub read_file: &'a dyn Fn(&str) -> Option<String>,
    /// Returns the names of the files and directories in a directory on base.
    pub list_directory: &'a dyn Fn(&str) -> Vec<String>,
    /// Returns true if a git-ignored file, such as `node_modules/.bin/jest`, exists.
    pub is_installed: &'a dyn Fn(&str) -> bool,
    /// Returns true if the branch changes a file.
    pub is_changed: &'a dyn Fn(&str) -> bool,
    /// Returns true if a program is on `PATH`.
    pub has_program: &'a dyn Fn(&str) -> bool,
    /// The configured `suite` and `repro` commands.
    pub suite: Option<&'a str>,
    pub template: Option<&'a str>,
    /// True if the caller's environment already sets `PYTHONPATH`.
    pub has_python_path: bool,
    /// The paths of the source files that the branch changes.
    pub changed_source: &'a [&'a str],
}

impl<'a> ProjectFiles<'a> {
    /// Returns a project with no configuration, on a machine where every tool is on `PATH`.
    pub fn new(
        read_file: &'a dyn Fn(&str) -> Option<String>,
        list_directory: &'a dyn Fn(&str) -> Vec<String>,
    ) -> Self {
        Self {
            read_file,
            list_directory,
            is_installed: &|_| false,
            is_changed: &|_| false,
            has_program: &|_| true,
            suite: None,
            template: None,
            has_python_path: true,
            changed_source: &[],
        }
    }

    /// Returns false if no command can run `path`, whatever it contains.
    pub fn can_run(&self, path: &str) -> bool {
        !is_in_data_directory(path) && (find_language(path).is_some() || has_test_name(path))
    }

    /// Returns the text of `name` in `dir` without a byte-order mark, or `""` if it is missing.
    pub(crate) fn read_text(&self, dir: &str, name: &str) -> String {
        let text = (self.read_file)(&format!("{dir}{name}")).unwrap_or_default();
        text.trim_start_matches('\u{feff}').to_owned()
    }

    pub(crate) fn read_json(&self, dir: &str, name: &str) -> Value {
        serde_json::from_str(&self.read_text(dir, name)).unwrap_or_default()
    }

    /// Returns true if `dir` has a file or directory with one of the space-separated `names`.
    pub(crate) fn has_any(&self, dir: &str, names: &str) -> bool {
        names.split(' ').filter_map(|name| RepoPath(dir).join(name)).any(|path| {
            let entries = (self.list_directory)(RepoPath(&path).parent_prefix());
            path.is_empty() || entries.iter().any(|entry| entry == RepoPath(&path).file_name())
        })
    }

    /// Returns true if one of the space-separated files `names` in `dir` contains `text`.
    pub(crate) fn contains_text(&self, dir: &str, names: &str, text: &str) -> bool {
        names.split(' ').any(|name| self.read_text(dir, name).contains(text))
    }

    /// Returns the nearest directory above `path` that has one of the space-separated `names`.
    pub(crate) fn find_nearest<'p>(&self, path: &'p str, names: &str) -> Option<&'p str> {
        RepoPath(path).parent_prefixes().find(|dir| self.has_any(dir, names))
    }

    /// Returns the relative path from `dir` to the nearest installed copy of `program`.
    pub(crate) fn find_installed(&self, dir: &str, program: &str) -> Option<String> {
        let mut dirs = RepoPath(dir).parent_prefixes();
        let level_count = dirs.position(|dir| (self.is_installed)(&format!("{dir}{program}")))?;
        Some("../".repeat(level_count) + program)
    }
}

/// A file that the branch's tests may be in, with its current content.
#[derive(Clone, Copy)]
pub struct TestFile<'a> {
    pub path: &'a str,
    pub text: &'a str,
}

impl TestFile<'_> {
    /// Returns true if the file is data, third-party code or a runner's configuration.
    pub(crate) fn is_support_file(self) -> bool {
        let names = "vendor vendored third_party third-party node_modules";
        RepoPath(self.path).components().any(|name| is_in_list(name, names))
            || is_in_data_directory(self.path)
            || is_runner_config(self.path)
    }

    /// Returns true if the file has tests, and is not only a helper.
    pub(crate) fn defines_tests(self) -> bool {
        let has_tests = || {
            ["describe(", "test("].iter().any(|call| self.text.contains(call))
                || !parse_test_outline(self.path, self.text).tests.is_empty()
        };
        !self.is_support_file() && (has_test_name(self.path) || has_tests())
    }
}
