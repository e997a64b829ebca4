//! Determines which pre-existing untracked files (present when a bug started) belong to the fix.
//!
//! A pre-existing file, such as `.env`, a notebook or a scratch script, is never swapped and never
//! counts as a fix, unless it is new code that an already written fix depends on.

use std::collections::{BTreeMap, BTreeSet};

use reprogate_path::RepoPath;

use crate::conventions::{is_code, is_compiled_per_package};

/// File stems of modules that are imported by their directory's name.
const PACKAGE_STEMS: [&str; 3] = ["__init__", "mod", "index"];

/// Returns true if a fix could depend on the untracked file `path`. Data files are not swapped.
pub fn can_be_fix_dependency(path: &str) -> bool {
    is_code(path)
}

/// Returns the `untracked` files that `fix` depends on, directly or transitively.
///
/// Both arguments pair each path with the lines that the file adds to base.
pub fn find_fix_dependencies<'a>(
    mut fix: Vec<(&'a str, String)>,
    mut untracked: BTreeMap<&'a str, String>,
) -> BTreeSet<&'a str> {
    let mut dependencies = BTreeSet::new();
    while let Some((dependent, added_text)) = fix.pop() {
        let identifiers: BTreeSet<_> =
            added_text.split(|c: char| !(c.is_alphanumeric() || c == '_' || c == '-')).collect();
        let is_used = |path: &&str, _: &mut String| {
            identifiers.contains(get_module_name(path))
                || (is_compiled_per_package(path) && get_package(path) == get_package(dependent))
        };
        for (path, text) in untracked.extract_if(.., is_used) {
            dependencies.insert(path);
            fix.push((path, text));
        }
    }
    dependencies
}

fn get_package(path: &str) -> (&str, &str) {
    (RepoPath(path).parent(), RepoPath(path).extension())
}

fn get_module_name(path: &str) -> &str {
    let mut stems = path.rsplit('/').map(|name| name.split('.').next().unwrap_or(name));
    stems.find(|stem| !stem.is_empty() && !PACKAGE_STEMS.contains(stem)).unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fix_dependencies_include_referenced_and_same_package_files() {
        let fix = [("stats/core.py", "from .exact import divide"), ("api/user.go", "check(u)")];
        let untracked = [
            ("stats/exact/__init__.py", "from .long_division import divide"),
            ("stats/exact/long_division.py", ""),
            ("stats/experiment.py", "import scratch"),
            ("scratch.py", ""),
            ("api/validate.go", ""),
            ("cmd/try.go", ""),
        ];
        let to_owned_entry = |(path, text): (&'static str, &str)| (path, text.to_owned());
        assert_eq!(
            find_fix_dependencies(
                fix.map(to_owned_entry).into(),
                untracked.map(to_owned_entry).into()
            ),
            ["api/validate.go", "stats/exact/__init__.py", "stats/exact/long_division.py"].into()
        );
    }
}
