//! Assigns each file its class, from the configuration and the project's conventions.

use reprogate_language::{is_imported_by_package, rust::is_test_only_module};
use serde::Serialize;

use crate::FileClass::{Mixed, Protected, Source, Test, Unrestricted};
use crate::conventions::{self, get_lockfile_manifest, has_test_name};
use crate::project_config::{FileReader, get_production_reason, get_test_reason};
use crate::{Config, FileClass, MARKER_PATH, mixed};

/// A file's class and the reason that it was assigned.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Classification {
    pub class: FileClass,
    pub reason: &'static str,
}

impl Config {
    /// Classifies `path`. `read_file` returns the content of project files, such as manifests.
    pub fn classify(&self, path: &str, read_file: FileReader) -> Classification {
        let source_class = if mixed::is_mixed(path) { Mixed } else { Source };
        let in_test_directory = conventions::is_in_test_directory(path);
        let production_reason =
            in_test_directory.then(|| get_production_reason(path, read_file)).flatten();
        let config_reason = "[paths] in the configuration lists it";
        let (class, reason) = if is_protected(path, self.agent_files()) {
            (Protected, "it is a protected reprogate file")
        } else if let Some(class) = self.get_configured_class(path) {
            (if class == Source { source_class } else { class }, config_reason)
        } else if in_test_directory && production_reason.is_none() {
            (Test, "it is in a test directory")
        } else if conventions::is_runner_config(path) {
            (Test, "it configures a test runner")
        } else if let Some(reason) = get_test_reason(path, read_file) {
            (Test, reason)
        } else {
            match is_test_only_module(path, read_file) {
                Some(true) => (Test, "it is a module declared under #[cfg(test)]"),
                None if has_test_name(path) && !is_imported_by_package(path, read_file) => {
                    (Test, "it is named like a test")
                }
                _ if conventions::is_documentation(path) => (Unrestricted, "it is documentation"),
                _ if conventions::is_ignore_file(path) => (Unrestricted, "it is an ignore file"),
                _ if get_lockfile_manifest(path).is_some() => (Unrestricted, "it is a lockfile"),
                _ if source_class == Mixed => (Mixed, "it contains both tests and source"),
                _ => (
                    Source,
                    production_reason.unwrap_or("no rule classifies it as `test` or `free`"),
                ),
            }
        };
        Classification { class, reason }
    }

    /// Returns the class that `[paths]` assigns to `path`. The `gate` list overrides the others.
    fn get_configured_class(&self, path: &str) -> Option<FileClass> {
        let paths = &self.paths;
        if paths.gate.get_specificity(path).is_some() {
            return Some(Protected);
        }
        // On equal specificity, the last list takes precedence.
        let lists = [(&paths.free, Unrestricted), (&paths.test, Test), (&paths.source, Source)];
        let ranked = lists.map(|(list, class)| (list.get_specificity(path), class));
        let (specificity, class) =
            ranked.into_iter().max_by_key(|(specificity, _)| *specificity)?;
        specificity.map(|_| class)
    }
}

/// Returns true if `path` is a built-in protected file. Case-insensitive, as macOS paths are.
fn is_protected(path: &str, agent_files: &[&str]) -> bool {
    let path = path.to_ascii_lowercase();
    path == MARKER_PATH
        || path.split('/').next() == Some(".reprogate")
        || path.split('/').any(|name| name == ".git")
        || agent_files.iter().any(|file| path.ends_with(file))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::CONFIG;

    fn assert_class(config: &str, expected: FileClass, paths: &str) {
        let config = Config::parse_lenient(config).0.with_agent_files(&[".agent/settings.json"]);
        for path in paths.split_whitespace() {
            assert_eq!(config.classify(path, &|_| None).class, expected, "{path}");
        }
    }

    #[test]
    fn classify_detects_tests_by_naming_convention() {
        assert_class(
            "",
            FileClass::Test,
            "tests/a.py pkg/test_a.py pkg/a_test.py app/tests.py conftest.py repro/a.sh \
            index.test.js src/a.spec.tsx src/__tests__/a.js test.js jest.config.ts a_test.go pkg/testdata/x.json \
            spec/a_spec.rb src/test/java/A.java App.Tests/A.cs src/tests.rs src/snapshots/a.snap tests/README.md \
            requirements-dev.txt src/test_json/main.cpp lib/parser_test/main.c unittest/a.h",
        );
        assert_class("", FileClass::Source, "src/test_client/main.py lib/unittest/case.py");
    }

    #[test]
    fn module_that_its_package_imports_is_not_a_test() {
        for (init_text, is_test) in [
            ("from .tests import is_even", false),
            ("from . import a, tests", false),
            ("import stats.tests", false),
            ("from other.tests import a", true),
            ("def run():\n    from .tests import a", true),
        ] {
            let read_file =
                |path: &str| (path == "stats/__init__.py").then(|| init_text.to_owned());
            let class = Config::parse_lenient("").0.classify("stats/tests.py", &read_file).class;
            assert_eq!(class == FileClass::Test, is_test, "{init_text}");
        }
    }

    #[test]
    fn classify_treats_test_like_names_as_source() {
        assert_class(
            "",
            FileClass::Source,
            "latest.py inspect.py testing.py contest/a.py src/attest.go src/special.js \
            src/commands/test.ts src/main/java/AbTest.java requirements.txt requirements-latest.txt CMakeLists.txt \
            data/words.txt docs/conf.py history.py bin/changes",
        );
    }

    #[test]
    fn classify_detects_mixed_unrestricted_and_protected_files() {
        assert_class(
            "",
            FileClass::Mixed,
            "src/lib.rs src/test.rs Cargo.toml web/package.json pyproject.toml",
        );
        assert_class(
            "",
            FileClass::Unrestricted,
            "README.md docs/a.rst CHANGES LICENSE-MIT notes.txt .gitignore Cargo.lock go.sum",
        );
        assert_class(
            "",
            FileClass::Protected,
            ".repro-confirmed .reprogate/bugs/a.json .Agent/Settings.json .git/config",
        );
    }

    #[test]
    fn config_overrides_conventions_except_protected_files() {
        let config =
            "[paths]\nsource = ['django/test', 'prompts/*.md']\ntest = ['qa']\nfree = ['**']";
        assert_class(config, FileClass::Source, "django/test/client.py prompts/a.md");
        assert_class(config, FileClass::Test, "qa/a.py");
        assert_class(config, FileClass::Protected, CONFIG);
    }
}
