//! Determines from its `mod` declarations whether a Rust file is test code.

use reprogate_path::RepoPath;

use super::items::{ItemKind, ItemList, parse_items};

const MODULE_ROOT_FILES: [&str; 3] = ["lib.rs", "main.rs", "mod.rs"];

/// Returns whether every `mod` declaration of `path` is test-only, or `None` if there is none.
pub fn is_test_only_module(path: &str, read_file: &dyn Fn(&str) -> Option<String>) -> Option<bool> {
    if path.ends_with("/lib.rs") || path.ends_with("/main.rs") {
        return None;
    }
    let module = path.strip_suffix("/mod.rs").or(path.strip_suffix(".rs"))?;
    let name = RepoPath(module).file_name();
    let mut is_test_only = None;
    for parent in list_candidate_parents(module) {
        let Some(text) = read_file(&parent).filter(|text| text.contains(name)) else { continue };
        let directory = RepoPath(&parent).parent_prefix();
        let is_root = MODULE_ROOT_FILES.contains(&RepoPath(&parent).file_name());
        let module_directory = if is_root { directory } else { &parent.replace(".rs", "/") };
        let mut visit = |file: &str, is_test: bool| {
            if file == path || file == module {
                let is_test = is_test
                    || (parent.len() < path.len()
                        && is_test_only_module(&parent, read_file) == Some(true));
                is_test_only = Some(is_test && is_test_only != Some(false));
            }
        };
        visit_declarations(&parse_items(&text), (directory, module_directory), false, &mut visit);
    }
    is_test_only
}

/// Returns the files that may declare `module`, one level up too for inline `mod a { mod b; }`.
fn list_candidate_parents(module: &str) -> Vec<String> {
    let parent = RepoPath(module).parent_prefix();
    let grandparent = RepoPath(RepoPath(module).parent()).parent_prefix();
    let grandparent = (!parent.ends_with("src/") && !parent.is_empty()).then_some(grandparent);
    let mut parents = Vec::new();
    for directory in std::iter::once(parent).chain(grandparent) {
        parents.extend(MODULE_ROOT_FILES.map(|root| format!("{directory}{root}")));
        parents.extend(directory.strip_suffix('/').map(|name| format!("{name}.rs")));
    }
    // `#[path = "a_tests.rs"]` usually appears in `a.rs`.
    parents.extend(module.rsplit_once("_test").map(|(sibling, _)| format!("{sibling}.rs")));
    parents
}

/// Calls `visit` with each declared module's path, which has an extension only if set by `#[path]`.
fn visit_declarations(
    body: &ItemList,
    (file_directory, module_directory): (&str, &str),
    in_tests: bool,
    visit: &mut impl FnMut(&str, bool),
) {
    for item in &body.items {
        let is_test = in_tests || body.is_test || item.is_test;
        match &item.kind {
            ItemKind::ModuleDeclaration { name, path } => {
                let directory = if path.is_some() { file_directory } else { module_directory };
                let file = path.map_or(*name, |path| path.trim_start_matches("./"));
                visit(&format!("{directory}{file}"), is_test);
            }
            ItemKind::Container { module: Some(name), body } => {
                let nested = format!("{module_directory}{name}/");
                visit_declarations(body, (&nested, &nested), is_test, visit);
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mod_declarations_determine_test_only_modules() {
        let read_file = |path: &str| {
            Some(match path {
                "src/lib.rs" => {
                    "mod core; mod load_test; #[cfg(test)] mod checks; #[cfg(test)] mod inline { mod deep; }
                     #[cfg(test)] #[path = \"core.rs\"] mod alias;"
                }
                "src/checks.rs" => "mod helpers;",
                "src/core.rs" => "#[cfg(test)] mod cases; #[cfg(test)] #[path = \"core_tests.rs\"] mod t;",
                _ => return None,
            }
            .to_owned())
        };
        for (path, expected) in [
            ("src/checks.rs", Some(true)),
            ("src/checks/helpers.rs", Some(true)),
            ("src/inline/deep.rs", Some(true)),
            ("src/core/cases/mod.rs", Some(true)),
            ("src/core_tests.rs", Some(true)),
            ("src/core.rs", Some(false)),
            ("src/load_test.rs", Some(false)),
            ("src/new.rs", None),
        ] {
            assert_eq!(is_test_only_module(path, &read_file), expected, "{path}");
        }
    }
}
