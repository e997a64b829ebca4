//! Naming conventions that distinguish build output and installed dependencies from test artifacts.

use super::{
    AMBIGUOUS_CACHE_NAMES, DOCUMENTATION_EXTENSIONS, REPORT_NAMES, can_be_artifact,
    get_lockfile_manifest, is_code, is_temporary_file, is_unambiguous_cache,
};
use reprogate_language::tokens::is_in_list;
use reprogate_path::RepoPath;

// Each list is a space-separated string.
const BUILD_DIRECTORIES: &str = "build _build .build builddir dist dist-newstyle out obj bin \
    CMakeFiles zig-out .nuxt .output .svelte-kit .stack-work DerivedData";
const TOOL_DIRECTORIES: &str = "vendor deps .deps .libs Pods bower_components __pypackages__ .eggs \
    .bundle .yarn .pnpm-store .npm .pixi .terraform .dart_tool .zig-cache .vite .swc .angular .nx \
    .parcel-cache .jest-cache .sass-cache .ccache .gocache .kotlin coverage .vscode .claude .jj \
    .reprogate";
const BUILD_EXTENSIONS: &str = "o obj a lib so dylib dll exe pyd node wasm class jar beam rlib hi";
/// Extensions of build by-products, of code in other languages, and of editor files.
const PRESERVED_EXTENSIONS: &str = "d map pyc pdb gch pch gcno stamp tsbuildinfo m mm erl pl \
    vue svelte pyi pyx ipynb sql css scss proto bats swp swo";
const MANIFESTS: &str = "package.json pyproject.toml setup.py setup.cfg Pipfile Gemfile \
    composer.json mix.exs environment.yml pnpm-workspace.yaml";

/// Returns true if the directory `path` contains installed dependencies or a tool's state.
pub fn is_dependency_directory(path: &str) -> bool {
    let name = RepoPath(path.trim_end_matches('/')).file_name();
    is_in_list(name, TOOL_DIRECTORIES)
        || AMBIGUOUS_CACHE_NAMES.contains(&name)
        || is_unambiguous_cache(name)
}

/// Returns true if the directory `path` belongs to a build system, package manager or other tool.
pub fn is_tool_directory(path: &str) -> bool {
    let name = RepoPath(path.trim_end_matches('/')).file_name();
    is_dependency_directory(path)
        || is_in_list(name, BUILD_DIRECTORIES)
        || name.starts_with("cmake-build-")
}

/// Returns true if `path` has the extension of code or a binary, which a build may generate.
pub fn can_be_build_output(path: &str) -> bool {
    is_code(path) || is_in_list(RepoPath(path).extension(), BUILD_EXTENSIONS)
}

/// Returns true if an ignored file is likely to be built from source, by its name or directory.
pub fn is_build_output(path: &str) -> bool {
    let mut directories = RepoPath(path).parent().split('/');
    can_be_build_output(path)
        || (directories.any(|name| is_in_list(name, BUILD_DIRECTORIES)) && !is_temporary_file(path))
}

/// Returns true if `path`, created during a test run, is exempt from artifact cleanup.
pub fn is_preserved_after_run(path: &str) -> bool {
    let (directory, file) = (RepoPath(path).parent(), RepoPath(path).file_name());
    let extension = RepoPath(path).extension();
    !can_be_artifact(path)
        || can_be_build_output(path)
        || is_unambiguous_cache(path)
        || is_manifest_or_lockfile(path)
        || get_lockfile_manifest(path).is_some()
        || is_in_list(extension, PRESERVED_EXTENSIONS)
        || DOCUMENTATION_EXTENSIONS.contains(&extension)
        || REPORT_NAMES.contains(&file)
        || file.starts_with(".coverage.")
        || file.starts_with(".env")
        || directory.split('/').any(|name| name.trim_end_matches('_').ends_with("snapshots"))
}

/// Returns the path of the database if `path` has the suffix of a database journal.
pub fn get_journal_database(path: &str) -> Option<&str> {
    ["-wal", "-shm", "-journal", ".wal"].iter().find_map(|suffix| path.strip_suffix(suffix))
}

/// Returns true if `path` lists dependencies that need an install command. Cargo and Go need none.
pub fn is_manifest_or_lockfile(path: &str) -> bool {
    let (file, extension) = (RepoPath(path).file_name(), RepoPath(path).extension());
    let is_list = path.contains("requirements") || file.starts_with("constraints");
    is_in_list(get_lockfile_manifest(path).unwrap_or(file), MANIFESTS)
        || (is_list && matches!(extension, "txt" | "in"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_preserved_after_run_excludes_runtime_state() {
        for path in ["cache/", "app.lock", "state.txt", "data/app.db", "server.pid"] {
            assert!(!is_preserved_after_run(path), "{path}");
        }
        for path in ["a.py", "a.o", "Cargo.lock", "a.snap", "notes.md", "t/a-snapshots/1.png"] {
            assert!(is_preserved_after_run(path), "{path}");
        }
    }

    #[test]
    fn is_manifest_or_lockfile_excludes_cargo_and_go_files() {
        let paths = ["requirements/base.txt", "web/yarn.lock", "Cargo.lock", "go.mod"];
        assert_eq!(paths.map(is_manifest_or_lockfile), [true, true, false, false]);
    }
}
