//! Classifies files with ambiguous names from the project's manifests and runner settings.
//!
//! A branch may edit runner settings while source is locked, so these settings apply only to names
//! that already suggest tests, and never reclassify a directory of production code.

mod pytest;

use reprogate_language::{JAVASCRIPT, MAX_SOURCE_BYTES, PYTHON};
use reprogate_path::RepoPath;
use serde_json::Value;

use crate::conventions::{is_code, is_in_main_source_set, list_directories, list_test_directories};
use crate::globs::matches_glob;
pub use pytest::PytestConfig;

pub(crate) type FileReader<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Space-separated JSON pointers to the manifest values that name published code.
const PUBLISHED_NAME_POINTERS: &str = "/project/name /tool/poetry/name /tool/poetry/packages \
    /tool/setuptools/packages /tool/hatch/build/targets/wheel/packages /main /bin /exports";
const DOTNET_TEST_MARKERS: &[&str] =
    &["Microsoft.NET.Test.Sdk", "MSTest.Sdk", "<IsTestProject>true"];

/// Returns the reason that `path` is production code despite being in a test directory, if it is.
pub(crate) fn get_production_reason(path: &str, read_file: FileReader) -> Option<&'static str> {
    let (extension, mut reason) = (RepoPath(path).extension(), None);
    let python_reason = "it is a module of a Python package";
    for (parent, name) in list_test_directories(path) {
        let in_package = || PYTHON.matches_path(path) && is_package(parent, read_file);
        let in_gem = || extension == "rb" && parent.split('/').any(|name| name == "lib");
        reason = Some(match name {
            _ if is_in_main_source_set(parent) => "it is in a main source set",
            // Some runners record their snapshots as Python modules.
            "snapshots" if is_code(path) && !is_snapshot_module(path) => {
                "it is code, not a snapshot"
            }
            "spec" | "specs" if extension == "go" => "Go builds it into its package",
            "spec" | "specs" | "fixtures" if in_package() && !path.ends_with("_spec.py") => {
                python_reason
            }
            "test" | "spec" if in_gem() => "it is in a gem's lib directory",
            "test" if in_package() && is_test_library(parent, read_file) => python_reason,
            _ => return None,
        });
    }
    reason
}

/// Returns the reason that the project's settings make `path` a test, if they do.
pub(crate) fn get_test_reason(path: &str, read_file: FileReader) -> Option<&'static str> {
    if matches!(RepoPath(path).extension(), "cs" | "fs" | "vb") {
        return is_in_dotnet_test_project(path, read_file)
            .then_some("it is in a .NET test project");
    }
    let directory = list_directories(path).find(|(_, name)| is_test_like_name(name));
    let directory =
        directory.filter(|(parent, name)| !is_production_directory(parent, name, read_file));
    let (is_javascript, is_python) = (JAVASCRIPT.matches_path(path), PYTHON.matches_path(path));
    let has_test_hint =
        (is_javascript || is_python) && is_test_like_name(RepoPath(path).file_name());
    if directory.is_none() && !has_test_hint {
        return None;
    }
    if is_javascript && matches_jest_pattern(path, directory.map(|(_, name)| name), read_file) {
        return Some("jest's testMatch matches it");
    }
    let pytest = PytestConfig::load(read_file);
    if directory.is_some_and(|(parent, name)| pytest.includes_path(path, &[parent, name].concat()))
    {
        return Some("pytest's testpaths includes its directory");
    }
    // Locked source cannot gain a test function, so a new pattern cannot reclassify it as a test.
    let contains_tests = || read_file(path).is_none_or(|text| pytest.contains_tests(&text));
    (has_test_hint && is_python && pytest.matches_file_pattern(path) && contains_tests())
        .then_some("pytest's python_files matches it")
}

/// Returns the manifest `path`, or `None` above `MAX_SOURCE_BYTES`, which limits parser memory.
fn read_manifest(path: &str, read_file: FileReader) -> Option<String> {
    read_file(path).filter(|text| text.len() <= MAX_SOURCE_BYTES)
}

fn is_test_like_name(name: &str) -> bool {
    name.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| {
        word.starts_with("test")
            || matches!(word, "spec" | "specs" | "check" | "checks" | "qa" | "it" | "t" | "unit")
            || matches!(word, "integration" | "functional" | "acceptance" | "verification")
            || matches!(word, "regression" | "regressions" | "smoke" | "suite" | "unittest")
    })
}

fn is_snapshot_module(path: &str) -> bool {
    let file = RepoPath(path).file_name();
    file.starts_with("snap_") || file.contains(".snap.")
}

fn is_package(directory: &str, read_file: FileReader) -> bool {
    !directory.is_empty() && read_file(&format!("{directory}__init__.py")).is_some()
}

/// Returns true if the `test` package in `parent` is a public API, as `django.test` is.
fn is_test_library(parent: &str, read_file: FileReader) -> bool {
    let directory = format!("{parent}test/");
    read_file(&format!("{directory}__init__.py")).is_some_and(|text| {
        text.contains("__all__") || PytestConfig::load(read_file).excludes_directory(&directory)
    })
}

/// Returns true if the directory `name` in `parent` is production code. Depends only on source
/// files, so an agent cannot change the result while source is locked.
fn is_production_directory(parent: &str, name: &str, read_file: FileReader) -> bool {
    parent.split('/').any(|component| matches!(component, "src" | "lib"))
        || is_package(parent, read_file)
        || is_published(name, read_file)
}

/// Returns true if a root manifest lists `name` as the project's name or as a published package.
fn is_published(name: &str, read_file: FileReader) -> bool {
    let python = read_manifest("pyproject.toml", read_file)
        .and_then(|text| toml::from_str::<Value>(&text).ok());
    let manifests = [python.unwrap_or_default(), read_package_json(read_file)];
    let values = manifests.iter().flat_map(|manifest| {
        PUBLISHED_NAME_POINTERS.split(' ').filter_map(|pointer| manifest.pointer(pointer))
    });
    let name = name.replace('-', "_");
    // Use only `include` of setuptools' `find` table, which also lists excluded packages.
    let values = values.map(|value| value.pointer("/find").map_or(value, |find| &find["include"]));
    values.map(Value::to_string).any(|text| {
        let text = text.replace('-', "_").replace("./", "");
        let mut quoted = text.split(['"', '\'']).skip(1).step_by(2);
        quoted.any(|item| item.split(['/', '.', '*']).next() == Some(&name))
    })
}

fn read_package_json(read_file: FileReader) -> Value {
    let text = read_manifest("package.json", read_file).unwrap_or_default();
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
}

/// Returns true if the project file nearest to `path` declares a test project. That file is
/// classified as source, so edits to it are detected.
fn is_in_dotnet_test_project(path: &str, read_file: FileReader) -> bool {
    let project = RepoPath(path).ancestors().rev().find_map(|directory| {
        let (name, extension) = (RepoPath(directory).file_name(), RepoPath(path).extension());
        read_file(&format!("{directory}/{name}.{extension}proj"))
    });
    project.is_some_and(|text| DOTNET_TEST_MARKERS.iter().any(|marker| text.contains(marker)))
}

/// Returns true if `path` matches a `testMatch` glob with `directory` or a suffix like `.check.js`.
fn matches_jest_pattern(path: &str, directory: Option<&str>, read_file: FileReader) -> bool {
    let manifest = read_package_json(read_file);
    let suffix = RepoPath(RepoPath(path).file_stem()).extension();
    let patterns = manifest["jest"]["testMatch"].as_array().into_iter().flatten();
    patterns.filter_map(Value::as_str).any(|pattern| {
        let is_explicit = pattern.split('/').any(|name| Some(name) == directory)
            || (is_test_like_name(suffix) && pattern.contains(&format!("*.{suffix}.")));
        is_explicit && matches_glob(pattern.trim_start_matches("<rootDir>"), path)
    })
}
