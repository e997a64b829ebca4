//! Finds changed unrestricted files that no test references. Changing them keeps a proof valid.

use std::collections::BTreeSet;

use reprogate_path::RepoPath;
use reprogate_policy::{FileClass, get_lockfile_manifest};

use crate::bug::Repro;
use crate::reason::Result;
use crate::workspace::WorktreeDiff;

pub(super) fn find_unreferenced_files<'a>(
    tree: &'a WorktreeDiff,
    repros: impl Iterator<Item = &'a Repro>,
) -> Result<BTreeSet<&'a str>> {
    let is_unrestricted = |path: &&str| {
        tree.get_class(path) == FileClass::Unrestricted && get_lockfile_manifest(path).is_none()
    };
    let mut unrestricted_paths: BTreeSet<_> =
        tree.changes.keys().map(String::as_str).filter(is_unrestricted).collect();
    let source =
        if unrestricted_paths.is_empty() { Vec::new() } else { tree.list_changed_source()? };
    // If no source changed, the unrestricted files are the fix.
    if source.is_empty() {
        return Ok(BTreeSet::new());
    }
    let mut texts: Vec<_> = tree.config.suite.iter().chain(&tree.config.setup).cloned().collect();
    for repro in repros {
        texts.push(repro.test.command.to_string());
        texts.extend(repro.failure.tests.iter().cloned());
    }
    let tokens = texts.iter().flat_map(|text| text.split([' ', ':', '\'', '"']));
    let is_repo_relative = |token: &&str| !token.starts_with('/') && !token.contains("..");
    let scripts =
        tokens.filter(is_repo_relative).filter(|token| tree.repo.root().join(token).is_file());
    let mut referencing_paths: BTreeSet<_> = scripts.map(str::to_owned).collect();
    referencing_paths
        .extend(source.into_iter().chain(tree.list_changed_tests()?).map(str::to_owned));
    for path in referencing_paths.iter().filter(|path| !tree.is_submodule(path)) {
        texts.extend(tree.read_text(path)?);
    }
    unrestricted_paths.retain(|path| !texts.iter().any(|text| references_path(text, path)));
    Ok(unrestricted_paths)
}

/// Returns true if `text` contains the file name, extension glob or a directory name of `path`.
fn references_path(text: &str, path: &str) -> bool {
    let (path, directory) = (RepoPath(path), RepoPath(RepoPath(path).parent()));
    let mut tokens = text.split(|c: char| !(c.is_alphanumeric() || "_-.".contains(c)));
    text.contains(path.file_name())
        || (path.file_name().contains('.') && text.contains(&format!("*.{}", path.extension())))
        || tokens.any(|token| directory.components().any(|name| name == token))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_path_matches_file_name_glob_or_directory() {
        assert!(references_path("python -m doctest README.md", "README.md"));
        assert!(references_path("glob('*.md')", "README.md"));
        assert!(references_path("pytest docs/", "docs/guide/use.rst"));
        assert!(!references_path("pytest --docstrings tests/", "docs/use.rst"));
        assert!(!references_path("pytest tests/test_mean.py", "CHANGELOG.md"));
    }
}
