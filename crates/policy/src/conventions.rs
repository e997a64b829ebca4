//! Each ecosystem's naming conventions for tests, documentation, lockfiles and caches.
//!
//! Uses string comparisons instead of globs, which would have to be compiled in every hook.

pub(crate) mod artifacts;

use reprogate_language::find_language;
use reprogate_path::RepoPath;

const TEST_DIRECTORY_SUFFIXES: &[&str] = &["Tests", ".Test", ".Specs", "_tests", "-tests"];
const DOCUMENTATION_EXTENSIONS: &[&str] = &["md", "markdown", "rst", "adoc", "asciidoc"];
const DOCUMENTATION_DIRECTORIES: &[&str] =
    &["doc", "docs", "changelog", "changelog.d", "changes", "newsfragments"];
/// Substrings of the names of `.txt` files that are program input, not documentation.
const MACHINE_READ_TEXT_NAMES: &[&str] =
    &["requirements", "constraints", "cmakelists", "conanfile", "robots", "runtime", "version"];
/// Source modules also use these names, so they denote caches only outside `src/` and `lib/`.
const AMBIGUOUS_CACHE_NAMES: &[&str] = &["target", "venv"];
const REPORT_NAMES: &[&str] =
    &["junit.xml", "test-results.xml", "coverage.xml", "coverage.json", "lcov.info"];
const TEMPORARY_EXTENSIONS: &[&str] =
    &["pyc", "log", "out", "tmp", "bak", "orig", "rej", "swp", "prof", "profraw", "tsbuildinfo"];

pub(crate) fn is_in_test_directory(path: &str) -> bool {
    list_test_directories(path).next().is_some()
}

/// Returns true if `path` is in a directory of test data, whose files are never run as tests.
pub fn is_in_data_directory(path: &str) -> bool {
    let names = ["fixtures", "__fixtures__", "testdata", "test_data", "test-data", "snapshots"];
    RepoPath(path).components().any(|name| names.contains(&name))
}

/// Returns the test directories that contain `path` as `(parent, name)` pairs, outermost first.
pub(crate) fn list_test_directories(path: &str) -> impl Iterator<Item = (&str, &str)> {
    let language = find_language(path);
    list_directories(path).filter(move |(parent, name)| match *name {
        "test" | "tests" | "spec" | "specs" | "e2e" | "repro" | "benches" | "cypress"
        | "fixtures" | "snapshots" | "testdata" | "test_data" | "test-data" | "testsuite"
        | "unittests" | "_test" | "test-d" | "test-resources" | "test_resources"
        | "test-fixtures" | "test_fixtures" | "TestData" | "testData" | "testFixtures"
        | "__tests__" | "__test__" | "__mocks__" | "__fixtures__" | "__snapshots__" => true,
        _ => {
            let is_source_set = is_src_directory(parent) && name.starts_with(char::is_lowercase);
            (is_source_set && name.ends_with("Test"))
                || language.is_some_and(|it| it.is_test_directory(name))
                || TEST_DIRECTORY_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
        }
    })
}

fn is_src_directory(directory: &str) -> bool {
    RepoPath(directory.trim_end_matches('/')).file_name() == "src"
}

/// Returns each ancestor directory of `path` as `(parent, name)`. `parent` has a trailing slash.
pub(crate) fn list_directories(path: &str) -> impl Iterator<Item = (&str, &str)> {
    RepoPath(path).ancestors().map(RepoPath).map(|it| (it.parent_prefix(), it.file_name()))
}

/// Returns true if `path` is in a Gradle or Maven main source set.
pub(crate) fn is_in_main_source_set(path: &str) -> bool {
    let roots = ["java/", "kotlin/", "scala/", "groovy/", "resources/"];
    list_directories(path).any(|(parent, name)| {
        is_src_directory(parent)
            && (name == "main" || name.ends_with("Main"))
            && roots.iter().any(|root| path[parent.len() + name.len() + 1..].starts_with(root))
    })
}

pub fn has_test_name(path: &str) -> bool {
    let stem = RepoPath(path).file_stem();
    match RepoPath(path).extension() {
        _ if is_snapshot(path) => true,
        "bats" | "feature" | "phpt" | "t" => true,
        "txt" | "in" if stem.contains("requirements") => {
            stem.contains("dev") || stem.split(['-', '_']).any(|word| word.starts_with("test"))
        }
        _ => find_language(path)
            .is_some_and(|it| it.has_test_name(path) && !is_in_main_source_set(path)),
    }
}

/// Returns true if `path` is a snapshot: recorded output that later test runs are compared with.
pub fn is_snapshot(path: &str) -> bool {
    is_accepted_snapshot(path) || is_pending_snapshot(path) || path.ends_with(".golden")
}

/// Returns true if `path` is a snapshot that a test runner writes and accepts automatically.
pub fn is_accepted_snapshot(path: &str) -> bool {
    matches!(RepoPath(path).extension(), "snap" | "ambr")
}

/// Returns true if `path` is a snapshot that awaits acceptance. No test reads such a file.
pub fn is_pending_snapshot(path: &str) -> bool {
    path.ends_with(".snap.new")
}

/// Returns true if `path` is a benchmark. A test file under `bench/` may test a `bench` module.
pub fn is_benchmark(path: &str) -> bool {
    let (directory, stem) = (RepoPath(path).parent(), RepoPath(path).file_stem());
    let is_under = |names: [&str; 2]| directory.split('/').any(|name| names.contains(&name));
    let suffixes = [".bench", ".benchmark", "_bench_test", "_benchmark_test"];
    !is_runner_config(path)
        && (is_under(["benches", "benchmarks"])
            || (is_under(["bench", "benchmark"]) && !has_test_name(path))
            || suffixes.iter().any(|suffix| stem.ends_with(suffix))
            || ["bench_test", "benchmark_test"].contains(&stem))
}

/// Returns true if the untracked file `path`, written by a test run, can be treated as an artifact.
/// Code is excluded, or else a run could write the fix or a `conftest.py` undetected.
pub fn can_be_artifact(path: &str) -> bool {
    !(is_snapshot(path) || is_runner_config(path) || is_code(path))
}

pub(crate) fn is_code(path: &str) -> bool {
    find_language(path).is_some()
}

/// Returns true if `path` is compiled with its whole package, so an error in it blocks every test.
pub fn is_compiled_per_package(path: &str) -> bool {
    find_language(path).is_some_and(|language| language.is_compiled_per_package)
}

/// Returns true if `path` is a test runner's config file.
pub fn is_runner_config(path: &str) -> bool {
    let file = RepoPath(path).file_name();
    match file {
        "conftest.py" | "pytest.ini" | ".pytest.ini" | "pytest.toml" | ".pytest.toml"
        | "tox.ini" | "noxfile.py" | ".coveragerc" | ".rspec" | "spec_helper.rb"
        | "rails_helper.rb" | "test_helper.rb" | "phpunit.xml" | "phpunit.xml.dist"
        | "phpunit.dist.xml" | "nextest.toml" | ".taprc" => true,
        // JavaScript runners accept several extensions, so compare the name before each dot.
        _ => {
            file == "junit-platform.properties"
                || file.match_indices('.').any(|(end, _)| is_runner_config_stem(&file[..end]))
        }
    }
}

fn is_runner_config_stem(stem: &str) -> bool {
    matches!(stem, "jest.config" | "jest.setup" | "setupTests" | ".mocharc" | "karma.conf")
        || matches!(stem, "vitest.config" | "vitest.setup" | "vitest.workspace")
        || matches!(stem, "playwright.config" | "cypress.config" | "ava.config")
}

pub(crate) fn is_documentation(path: &str) -> bool {
    let (directory, file) = (RepoPath(path).parent(), RepoPath(path).file_name());
    let (stem, extension) = (RepoPath(path).file_stem(), RepoPath(path).extension());
    match (stem.split('-').next().unwrap_or(stem), extension) {
        (
            "README" | "CHANGELOG" | "CHANGES" | "HISTORY" | "NEWS" | "LICENSE" | "LICENCE"
            | "COPYING" | "NOTICE" | "AUTHORS" | "CONTRIBUTORS" | "TODO",
            "txt" | "",
        ) => true,
        (_, "txt") => {
            let mut directories = directory.split('/');
            (directory.is_empty() || directories.any(|it| DOCUMENTATION_DIRECTORIES.contains(&it)))
                && !MACHINE_READ_TEXT_NAMES.iter().any(|word| file.to_lowercase().contains(word))
        }
        _ => DOCUMENTATION_EXTENSIONS.iter().any(|it| extension.eq_ignore_ascii_case(it)),
    }
}

pub(crate) fn is_ignore_file(path: &str) -> bool {
    let file = RepoPath(path).file_name();
    file.starts_with('.') && file.ends_with("ignore")
}

/// Returns the file name of the manifest that `path` belongs to, or `None` if it is not a lockfile.
pub fn get_lockfile_manifest(path: &str) -> Option<&'static str> {
    Some(match RepoPath(path).file_name() {
        "Cargo.lock" => "Cargo.toml",
        "package-lock.json"
        | "npm-shrinkwrap.json"
        | "yarn.lock"
        | "pnpm-lock.yaml"
        | "bun.lock"
        | "bun.lockb" => "package.json",
        "uv.lock" | "poetry.lock" | "pdm.lock" => "pyproject.toml",
        "Pipfile.lock" => "Pipfile",
        "composer.lock" => "composer.json",
        "Gemfile.lock" => "Gemfile",
        "go.sum" => "go.mod",
        "mix.lock" => "mix.exs",
        "flake.lock" => "flake.nix",
        _ => return None,
    })
}

/// Returns true if `path`, absent from base, is in a tool's cache and so is excluded from checks.
pub fn is_cache(path: &str) -> bool {
    let directory = RepoPath(path).parent();
    let is_ambiguous = |name: &str| AMBIGUOUS_CACHE_NAMES.contains(&name);
    let mut outside_source = directory.split('/').take_while(|it| !matches!(*it, "src" | "lib"));
    // Unlike a package of the same name, a build directory has no code at its top level.
    let is_package = is_ambiguous(RepoPath(directory).file_name()) && !can_be_artifact(path);
    is_unambiguous_cache(path) || (outside_source.any(is_ambiguous) && !is_package)
}

/// Returns true if the new tracked file `path` is a cache, as `git add -A` can commit by mistake.
pub fn is_committed_cache(path: &str) -> bool {
    is_unambiguous_cache(path) || (is_cache(path) && can_be_artifact(path))
}

fn is_unambiguous_cache(path: &str) -> bool {
    path.split('/').any(|name| match name {
        "__pycache__" | ".pytest_cache" | ".mypy_cache" | ".ruff_cache" | ".hypothesis"
        | ".tox" | ".nox" | ".venv" | "node_modules" | ".nyc_output" | ".turbo" | ".next"
        | ".gradle" | ".cache" | ".coverage" | ".eslintcache" | "htmlcov" | "site-packages"
        | ".phpunit.cache" | ".DS_Store" | ".idea" => true,
        _ => name == ".phpunit.result.cache" || name.ends_with(".egg-info"),
    })
}

/// Returns true if the untracked file `path` is a log, backup or similar, excluded from checks.
pub fn is_temporary_file(path: &str) -> bool {
    let (file, extension) = (RepoPath(path).file_name(), RepoPath(path).extension());
    let is_temporary = TEMPORARY_EXTENSIONS.contains(&extension) || REPORT_NAMES.contains(&file);
    (is_temporary && !is_in_test_directory(path))
        || (RepoPath(path).parent().is_empty() && matches!(extension, "patch" | "diff"))
        || matches!(path, "report.xml" | "results.xml")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_cache_excludes_modules_with_cache_names() {
        for path in
            ["target/debug/x", "crates/a/target/x", "a/__pycache__/b.pyc", "venv/bin/python"]
        {
            assert!(is_cache(path), "{path}");
        }
        for path in [
            "src/target/mod.rs",
            "target.py",
            "lib/venv/create.py",
            "stats/cache.py",
            "stats/target/__init__.py",
        ] {
            assert!(!is_cache(path), "{path}");
        }
        assert!(is_committed_cache("target/debug/x") && !is_committed_cache("a/target/b/c.py"));
    }

    #[test]
    fn is_temporary_file_excludes_fixtures_and_project_patches() {
        assert!(
            is_temporary_file("run.log")
                && is_temporary_file("src/a.py.orig")
                && is_temporary_file("fix.patch")
        );
        assert!(
            !is_temporary_file("tests/expected.out")
                && !is_temporary_file("patches/left-pad.patch")
        );
    }
}
