//! Splits package manifests into source and test sections.
//!
//! Manifests are compared by value, so formatting and key order are ignored. A manifest that fails
//! to parse is treated entirely as source.

use reprogate_path::RepoPath;
use serde_json::{Map, Value};

use super::SplitContent;
use crate::globs::matches_wildcard;

const CARGO_TEST_KEYS: &str = "dev-dependencies target.*.dev-dependencies test bench profile.test \
    package.autotests lib.test lib.doctest";
const PYPROJECT_TEST_KEYS: &str = "dependency-groups tool.pytest tool.coverage tool.tox \
    tool.uv.dev-dependencies tool.poetry.group tool.poetry.dev-dependencies \
    tool.pdm.dev-dependencies project.optional-dependencies.test* project.optional-dependencies.dev";
const NPM_TEST_KEYS: &str =
    "devDependencies scripts.test* scripts.pretest* scripts.posttest* jest mocha ava tap c8 nyc";

type Table = Map<String, Value>;

#[derive(Clone, Copy)]
enum Syntax {
    Toml,
    Json,
    Ini,
}

#[derive(Clone, Copy)]
pub(super) struct ManifestFormat {
    syntax: Syntax,
    /// Space-separated, dotted key paths. A key that ends in `*` matches by prefix.
    test_keys: &'static str,
}

impl ManifestFormat {
    pub fn from_path(path: &str) -> Option<Self> {
        let (syntax, test_keys) = match RepoPath(path).file_name() {
            "Cargo.toml" => (Syntax::Toml, CARGO_TEST_KEYS),
            "pyproject.toml" => (Syntax::Toml, PYPROJECT_TEST_KEYS),
            "Pipfile" => (Syntax::Toml, "dev-packages"),
            "package.json" => (Syntax::Json, NPM_TEST_KEYS),
            "composer.json" => (Syntax::Json, "require-dev autoload-dev scripts.test*"),
            "setup.cfg" => (Syntax::Ini, "tool:pytest coverage:*"),
            _ => return None,
        };
        Some(Self { syntax, test_keys })
    }

    pub fn split(self, text: &str) -> SplitContent<'_> {
        let Some(tables) = self.partition_tables(text) else {
            return SplitContent { source: text.into(), ..SplitContent::default() };
        };
        let [source, tests] = tables.map(|table| format_flat_table(&table, "").into());
        SplitContent { source, tests }
    }

    /// Returns `text` with the test sections of `test_text`, or `None` if either fails to parse.
    pub fn splice(self, text: &str, test_text: &str) -> Option<String> {
        let [mut source, _] = self.partition_tables(text)?;
        let [_, tests] = self.partition_tables(test_text)?;
        merge_tables(&mut source, tests);
        match self.syntax {
            Syntax::Toml => toml::to_string(&source).ok(),
            Syntax::Json => serde_json::to_string_pretty(&source).ok(),
            Syntax::Ini => Some(source.values().filter_map(Value::as_str).collect()),
        }
    }

    fn partition_tables(self, text: &str) -> Option<[Table; 2]> {
        // Parsing needs many times the file's size in memory, so an oversized manifest is source.
        if text.len() > reprogate_language::MAX_SOURCE_BYTES {
            return None;
        }
        let text = text.trim_start_matches('\u{feff}');
        let mut source = match self.syntax {
            Syntax::Toml => toml::from_str(text).ok()?,
            Syntax::Json => serde_json::from_str(text).ok()?,
            Syntax::Ini => parse_ini_sections(text),
        };
        let mut tests = Table::new();
        for keys in self.test_keys.split(' ') {
            merge_tables(&mut tests, extract_entries(&mut source, keys));
        }
        Some([source, tests])
    }
}

/// Parses the INI file `text` into a table that maps each section name to its text.
fn parse_ini_sections(text: &str) -> Table {
    let (mut table, mut name) = (Table::new(), "");
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        name = line.strip_prefix('[').map_or(name, |rest| rest.trim_end().trim_end_matches(']'));
        if let Value::String(section) = table.entry(name).or_insert_with(|| "".into()) {
            section.extend([line, "\n"]);
        }
    }
    table
}

/// Removes and returns the entries of `table` that match `keys`. Also removes emptied tables.
fn extract_entries(table: &mut Table, keys: &str) -> Table {
    let (pattern, remaining_keys) = keys.split_once('.').unwrap_or((keys, ""));
    let mut extracted = Table::new();
    table.retain(|key, value| match value {
        _ if !matches_wildcard(pattern, key) => true,
        _ if remaining_keys.is_empty() => {
            extracted.insert(key.clone(), value.take());
            false
        }
        Value::Object(inner) => {
            let nested = extract_entries(inner, remaining_keys);
            extracted.extend((!nested.is_empty()).then(|| (key.clone(), nested.into())));
            !inner.is_empty()
        }
        _ => true,
    });
    extracted
}

fn merge_tables(target: &mut Table, source: Table) {
    for (key, value) in source {
        match (target.get_mut(&key), value) {
            (Some(Value::Object(target)), Value::Object(source)) => merge_tables(target, source),
            (_, value) => drop(target.insert(key, value)),
        }
    }
}

/// Formats one `key.path = value` line per value, so extending a table or list only adds lines.
fn format_flat_table(table: &Table, prefix: &str) -> String {
    let mut entries: Vec<_> = table.iter().collect();
    // Node resolves conditional exports in the order written.
    if !prefix.starts_with("exports.") && !prefix.starts_with("imports.") {
        entries.sort_by_key(|(key, _)| *key);
    }
    entries.iter().map(|(key, value)| format_value(value, &format!("{prefix}{key}"))).collect()
}

fn format_value(value: &Value, path: &str) -> String {
    match value {
        Value::Object(table) if !table.is_empty() => format_flat_table(table, &format!("{path}.")),
        Value::Array(items) if !items.is_empty() => {
            items.iter().map(|item| format_value(item, path)).collect()
        }
        // An empty `[workspace]` has an effect; an empty `[dev-dependencies]` does not.
        Value::Object(_) if path.to_lowercase().ends_with("dependencies") => String::new(),
        _ => format!("{path} = {value}\n"),
    }
}

#[cfg(test)]
mod tests {
    use crate::FileClass;
    use crate::mixed::{SplitContent, merge_versions};

    #[test]
    fn manifest_over_size_limit_is_not_parsed() {
        let padding = " ".repeat(reprogate_language::MAX_SOURCE_BYTES);
        let manifest = super::ManifestFormat::from_path("package.json").unwrap();
        assert_ne!(manifest.split(r#"{"jest": 1}"#).tests, "");
        assert_eq!(manifest.split(&format!(r#"{{"jest": 1}}{padding}"#)).tests, "");
    }

    #[test]
    fn merge_combines_base_source_with_new_test_sections() {
        for (path, base, with_tests, fix) in [
            (
                "Cargo.toml",
                "[package]\nversion = \"1\"\n",
                "[package]\nversion = \"1\"\n[dev-dependencies]\na = \"7\"\n[[test]]\nname = \"t\"\n\
                 [target.'cfg(unix)'.dev-dependencies]\nb = \"7\"\n",
                "\"1\"",
            ),
            (
                "web/package.json",
                "{\"version\": \"1\"}",
                "\u{feff}{\"scripts\": {\"test:unit\": \"jest\"},\r\n\"version\": \"1\", \"devDependencies\": {\"a\": \"7\"}}",
                "\"1\"",
            ),
            (
                "pyproject.toml",
                "[project]\nversion = \"1\"\n",
                "[project]\nversion = \"1\"\n[tool.pytest.ini_options]\nx = 7\n",
                "\"1\"",
            ),
            (
                "setup.cfg",
                "[metadata]\nversion = 1\n",
                "[metadata]\nversion = 1\n\n[tool:pytest]\nx = 7\n",
                "1",
            ),
        ] {
            let split_manifest = |text| SplitContent::new(path, FileClass::Mixed, Some(text));
            let fixed = with_tests.replace(fix, "\"2\"");
            let merged = merge_versions(path, Some(base), Some(&fixed)).unwrap();
            assert!(split_manifest(base).has_same_source(&split_manifest(with_tests)), "{path}");
            assert!(!split_manifest(base).has_same_source(&split_manifest(&fixed)), "{path}");
            assert_eq!(split_manifest(&merged), split_manifest(with_tests), "{path}");
        }
    }

    #[test]
    fn invalid_manifest_is_classified_as_source() {
        assert_eq!(
            SplitContent::new("package.json", FileClass::Mixed, Some("{\"jest\":")).source,
            "{\"jest\":"
        );
    }
}
