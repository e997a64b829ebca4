//! Determines from its package's imports whether a Python module is production code.
//!
//! Hooks call this on their fast path, so it reads unindented lines and does not parse.

use reprogate_path::RepoPath;

const MAX_MODULE_COUNT: usize = 200;

/// Returns true if `path` is a module that the `__init__.py` beside it imports. For a module named
/// `tests`, as Jinja has, an import through other modules of the package also counts.
pub fn is_imported_by_package(path: &str, read_file: &dyn Fn(&str) -> Option<String>) -> bool {
    let (directory, target) = (RepoPath(path).parent(), RepoPath(path).file_stem());
    if directory.is_empty() || RepoPath(path).extension() != "py" {
        return false;
    }
    let (mut modules, mut index) = (vec!["__init__".to_owned()], 0);
    while index < modules.len().min(if target == "tests" { MAX_MODULE_COUNT } else { 1 }) {
        let text = read_file(&format!("{directory}/{}.py", modules[index])).unwrap_or_default();
        let package = RepoPath(directory).file_name();
        for name in text.lines().flat_map(|line| parse_imported_siblings(line, package)) {
            if name == target {
                return true;
            }
            if modules.len() < MAX_MODULE_COUNT && !modules.iter().any(|module| module == name) {
                modules.push(name.to_owned());
            }
        }
        index += 1;
    }
    false
}

/// Returns the modules of `package` that `line` imports.
fn parse_imported_siblings<'a>(line: &'a str, package: &str) -> Vec<&'a str> {
    let code = line.split('#').next().filter(|it| it.starts_with(['f', 'i'])).unwrap_or_default();
    let words: Vec<_> = code.split([' ', ',', '(', ')']).filter(|word| !word.is_empty()).collect();
    let is_package = |path: &str| path.is_empty() || path.rsplit('.').next() == Some(package);
    let get_sibling =
        |path: &&'a str| path.rsplit_once('.').filter(|it| is_package(it.0)).map(|it| it.1);
    match &words[..] {
        ["import", paths @ ..] => paths.iter().filter_map(get_sibling).collect(),
        ["from", path, "import", names @ ..] if *path == "." || is_package(path) => names.to_vec(),
        ["from", path, "import", ..] => Vec::from_iter(get_sibling(path)),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn module_named_tests_is_found_through_indirect_imports() {
        for (defaults, expected) in [
            ("from .tests import TESTS\n", true),
            ("from . import environment, tests\r\n", true),
            ("import app.tests  # Registers.\n", true),
            ("from other.tests import TESTS\n", false),
            ("def run():\n    from .tests import main\n", false),
        ] {
            let read_file = |path: &str| match path {
                "src/app/__init__.py" => Some("from .environment import Environment\n".to_owned()),
                "src/app/environment.py" => Some("from app.defaults import DEFAULTS\n".to_owned()),
                "src/app/defaults.py" => Some(defaults.to_owned()),
                _ => None,
            };
            assert_eq!(
                is_imported_by_package("src/app/tests.py", &read_file),
                expected,
                "{defaults}"
            );
        }
    }
}
