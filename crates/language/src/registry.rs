//! The table from file extension to language.

use reprogate_path::RepoPath;

use crate::embedded::EmbeddedTests;
use crate::syntax::Syntax;
use crate::{c, dotnet, go, javascript, jvm, php, python, ruby, rust, shell};

/// A programming language. Dialects, such as JavaScript and TypeScript, compare equal.
#[derive(Debug, Clone, Copy)]
pub struct Language {
    pub name: &'static str,
    pub line_comment: &'static str,
    /// True if a compile error in one file prevents every test of its package from running.
    pub is_compiled_per_package: bool,
    pub(crate) test_names: TestNames,
    /// Patterns for the names of directories whose files in this language are tests.
    pub(crate) test_directories: TestNames,
    /// `None` if there is no grammar for the language.
    pub(crate) syntax: Option<&'static dyn Syntax>,
    pub(crate) embedded_tests: Option<EmbeddedTests>,
}

/// Patterns for the stem of a test file, each with at most one `*`, at its start or end.
/// A pattern with a leading `/` applies only in the root directory.
pub(crate) type TestNames = &'static [&'static str];

/// Returns the language of `path`, or `None` for data, templates and unknown extensions.
pub fn find_language(path: &str) -> Option<&'static Language> {
    Some(match RepoPath(path).extension() {
        "py" => &python::PYTHON,
        "js" | "mjs" | "cjs" | "jsx" | "tsx" => &javascript::JAVASCRIPT,
        "ts" | "mts" | "cts" => &javascript::TYPESCRIPT,
        "rs" => &rust::RUST,
        "go" => &go::GO,
        "java" => &jvm::JAVA,
        "kt" => &jvm::KOTLIN,
        "rb" => &ruby::RUBY,
        "php" => &php::PHP,
        "cs" => &dotnet::CSHARP,
        "c" => &c::C,
        "cc" | "cpp" | "cxx" | "h" | "hh" | "hpp" | "hxx" => &c::CPP,
        "sh" | "bash" => &shell::SHELL,
        "scala" => &const { Language::new("Scala", "//", CLASS_TEST_NAMES).compile_per_package() },
        "swift" => &const { Language::new("Swift", "//", CLASS_TEST_NAMES).compile_per_package() },
        "groovy" => &const { Language::new("Groovy", "//", CLASS_TEST_NAMES) },
        "ex" => &const { Language::new("Elixir", "#", &[]) },
        "exs" => &const { Language::new("Elixir", "#", &["*_test"]) },
        "dart" => &const { Language::new("Dart", "//", &["*_test"]) },
        "clj" => &const { Language::new("Clojure", ";", &["*_test"]) },
        "lua" => &const { Language::new("Lua", "--", &["test_*", "*_test", "*_spec"]) },
        "hs" => &const { Language::new("Haskell", "--", &[]) },
        "jl" => &const { Language::new("Julia", "#", &[]) },
        "r" => &const { Language::new("R", "#", &[]) },
        "zig" => &const { Language::new("Zig", "//", &[]) },
        _ => return None,
    })
}

/// Returns the line comment prefix of `path`, which is code or configuration.
pub(crate) fn find_line_comment(path: &str) -> Option<&'static str> {
    match (RepoPath(path).file_stem(), RepoPath(path).extension()) {
        (_, "toml" | "yaml" | "yml" | "ini" | "cfg" | "conf" | "properties" | "mk" | "cmake")
        | ("Makefile" | "Dockerfile" | "CMakeLists", _) => Some("#"),
        _ => find_language(path).map(|language| language.line_comment),
    }
}

/// The test names of languages in which a file is named after its class.
pub(crate) const CLASS_TEST_NAMES: TestNames = &["*Test", "*Tests"];

impl Language {
    pub(crate) const fn new(
        name: &'static str,
        line_comment: &'static str,
        test_names: TestNames,
    ) -> Self {
        Self {
            name,
            line_comment,
            is_compiled_per_package: false,
            test_names,
            test_directories: &[],
            syntax: None,
            embedded_tests: None,
        }
    }

    pub(crate) const fn with_syntax(self, syntax: &'static dyn Syntax) -> Self {
        Self { syntax: Some(syntax), ..self }
    }

    pub(crate) const fn with_test_directories(self, test_directories: TestNames) -> Self {
        Self { test_directories, ..self }
    }

    pub(crate) const fn with_embedded_tests(self, embedded_tests: EmbeddedTests) -> Self {
        Self { embedded_tests: Some(embedded_tests), ..self }
    }

    /// Returns true if `path` has an extension of this language.
    pub fn matches_path(&self, path: &str) -> bool {
        find_language(path) == Some(self)
    }

    pub(crate) const fn compile_per_package(self) -> Self {
        Self { is_compiled_per_package: true, ..self }
    }

    /// Returns true if the file name of `path` follows this language's convention for tests.
    pub fn has_test_name(&self, path: &str) -> bool {
        let stem = RepoPath(path).file_stem();
        self.test_names.iter().any(|pattern| {
            let root_pattern = pattern.strip_prefix('/').filter(|_| !path.contains('/'));
            matches_pattern(stem, root_pattern.unwrap_or(pattern))
        })
    }

    /// Returns true if this language's files in a directory called `name` are tests.
    pub fn is_test_directory(&self, name: &str) -> bool {
        self.test_directories.iter().any(|pattern| matches_pattern(name, pattern))
    }
}

fn matches_pattern(name: &str, pattern: &str) -> bool {
    match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(suffix), _) => name.ends_with(suffix),
        (_, Some(prefix)) => name.starts_with(prefix),
        _ => name == pattern,
    }
}

impl PartialEq for Language {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}
