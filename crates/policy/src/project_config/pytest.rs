//! Reads pytest's test discovery settings from the project root.

use reprogate_path::RepoPath;

use super::{FileReader, is_test_like_name, read_manifest};
use crate::globs::matches_glob;

/// The config files of pytest in precedence order, each with its section name.
const CONFIG_SECTIONS: &[(&str, &str)] = &[
    ("pytest.toml", "pytest"),
    (".pytest.toml", "pytest"),
    ("pytest.ini", "pytest"),
    (".pytest.ini", "pytest"),
    ("pyproject.toml", "tool.pytest.ini_options"),
    ("pyproject.toml", "tool.pytest"),
    ("tox.ini", "pytest"),
    ("setup.cfg", "tool:pytest"),
];

#[derive(Default)]
pub struct PytestConfig {
    testpaths: Vec<String>,
    file_patterns: Vec<String>,
    function_prefixes: Vec<String>,
}

impl PytestConfig {
    pub fn load(read_file: FileReader) -> Self {
        let config = CONFIG_SECTIONS.iter().find_map(|(file, section)| {
            let text = read_manifest(file, read_file).filter(|text| text.contains("pytest"))?;
            let text = text.trim_start_matches('\u{feff}');
            let is_toml = RepoPath(file).extension() == "toml";
            if is_toml { Self::from_toml(text, section) } else { Self::from_ini(text, section) }
        });
        config.unwrap_or_default()
    }

    fn from_toml(text: &str, section: &str) -> Option<Self> {
        let document: toml::Value = toml::from_str(text).ok()?;
        let table = section.split('.').try_fold(&document, |table, key| table.get(key))?;
        Some(Self::from_lookup(|key| match table.get(key) {
            Some(toml::Value::Array(items)) => {
                items.iter().filter_map(|item| item.as_str()).map(str::to_owned).collect()
            }
            value => split_words(value.and_then(toml::Value::as_str).unwrap_or_default()).collect(),
        }))
    }

    fn from_ini(text: &str, section: &str) -> Option<Self> {
        let (_, body) = text.split_once(&format!("[{section}]"))?;
        Some(Self::from_lookup(|key| {
            let mut lines = body.lines().take_while(|line| !line.starts_with('['));
            let first = lines
                .find_map(|line| line.strip_prefix(key)?.trim_start().strip_prefix(['=', ':']));
            let rest = lines.take_while(|line| line.starts_with([' ', '\t']));
            first.into_iter().chain(rest).flat_map(split_words).collect()
        }))
    }

    fn from_lookup(get_values: impl Fn(&str) -> Vec<String>) -> Self {
        let trim = |path: &String| path.trim_start_matches("./").trim_end_matches('/').to_owned();
        Self {
            testpaths: get_values("testpaths").iter().map(trim).collect(),
            file_patterns: get_values("python_files"),
            function_prefixes: get_values("python_functions"),
        }
    }

    /// Returns true if pytest collects a file with the name of `path` in a directory that it searches.
    pub fn collects_file(&self, path: &str) -> bool {
        let defaults =
            ["test_*.py", "*_test.py"].into_iter().filter(|_| self.file_patterns.is_empty());
        self.file_patterns
            .iter()
            .map(String::as_str)
            .chain(defaults)
            .any(|it| matches_glob(it, path))
    }

    /// Returns true if pytest, given no path, searches the directory of `path`.
    pub fn searches_path(&self, path: &str) -> bool {
        self.testpaths.iter().all(|entry| entry == ".") || self.includes_path(path, "")
    }

    /// Returns true if a `testpaths` entry contains `path` and is at least as deep as `directory`.
    pub(super) fn includes_path(&self, path: &str, directory: &str) -> bool {
        let depth = directory.split('/').count();
        let mut entries = self.testpaths.iter().filter(|entry| entry.split('/').count() >= depth);
        entries.any(|entry| matches_glob(&format!("/{entry}"), path))
    }

    /// Returns true if `testpaths` is set and none of its entries overlaps `directory`.
    pub(super) fn excludes_directory(&self, directory: &str) -> bool {
        let overlaps = |it: &String| {
            it == "." || it.starts_with(directory) || matches_glob(&format!("/{it}"), directory)
        };
        !self.testpaths.is_empty() && !self.testpaths.iter().any(overlaps)
    }

    /// Returns true if `path` matches a `python_files` pattern that itself has a test-like name.
    pub(super) fn matches_file_pattern(&self, path: &str) -> bool {
        self.file_patterns.iter().any(|glob| is_test_like_name(glob) && matches_glob(glob, path))
    }

    /// Returns true if `text` defines a test. A custom function prefix also requires an `assert`.
    pub(super) fn contains_tests(&self, text: &str) -> bool {
        let defines =
            |prefix: &str| text.contains(&format!("def {}", prefix.trim_end_matches('*')));
        let mut prefixes = self.function_prefixes.iter().filter(|prefix| is_test_like_name(prefix));
        defines("test") || (text.contains("assert ") && prefixes.any(|prefix| defines(prefix)))
    }
}

fn split_words(text: &str) -> impl Iterator<Item = String> {
    text.split_whitespace().map(str::to_owned)
}
