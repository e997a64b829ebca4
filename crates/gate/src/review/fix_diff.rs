//! The diff of a fix: the source of each changed file before and after it.

use std::collections::BTreeSet;

use reprogate_language::{ChangedFunctions, find_changed_functions};
use reprogate_policy::{FileClass, diff, mixed};

use crate::reason::Result;
use crate::workspace::WorktreeDiff;

pub(super) struct FileDiff {
    pub path: String,
    /// Base's source, with the current tests if mixed. `old` and `new` are empty for a binary file.
    pub old: String,
    pub new: String,
    /// True if the file exists as text both on base and in the current tree.
    pub is_modified_text: bool,
    /// The changed functions, or `None` if they cannot be determined.
    pub changed: Option<ChangedFunctions>,
}

/// Returns the diff of each changed source file in `tree`.
pub(super) fn load_fix_diff(tree: &WorktreeDiff) -> Result<Vec<FileDiff>> {
    tree.list_changed_source()?.into_iter().map(|path| FileDiff::load(tree, path)).collect()
}

impl FileDiff {
    fn load(tree: &WorktreeDiff, path: &str) -> Result<Self> {
        let is_link = tree.repo.root().join(path).is_symlink();
        let has_content = !is_link && !tree.is_submodule(path);
        let mut old = if has_content { tree.read_base_text(path)? } else { None };
        let new = if has_content { tree.read_text(path)? } else { None };
        let is_mixed = tree.get_class(path) == FileClass::Mixed;
        if is_mixed {
            old = mixed::merge_versions(path, old.as_deref(), new.as_deref()).map(Into::into);
        }
        let is_text = !is_link && [&old, &new].into_iter().flatten().all(|it| !is_binary(it));
        let is_modified_text = is_text && old.is_some() && new.is_some();
        let [old, new] = [old, new].map(|text| text.filter(|_| is_text).unwrap_or_default());
        let mut changed = find_changed_functions(path, &old, &new).filter(|_| is_text);
        if let Some(changed) = changed.as_mut().filter(|_| is_mixed) {
            let tests = mixed::find_test_lines(path, &new);
            changed.functions.retain(|function| !tests.contains(&function.line));
        }
        Ok(Self { path: path.to_owned(), old, new, is_modified_text, changed })
    }

    /// Returns the hunks that change more than comments and blank lines.
    pub fn list_code_hunks(&self) -> Vec<diff::Hunk> {
        diff::compute_code_hunks(&self.path, &self.old, &self.new)
    }
}

/// Returns true if `text` was decoded from a file that is not UTF-8 text.
pub(super) fn is_binary(text: &str) -> bool {
    text.contains(['\0', char::REPLACEMENT_CHARACTER])
}

/// Returns the text of `path` on base and in the current tree. A missing file is empty.
pub(super) fn read_versions(tree: &WorktreeDiff, path: &str) -> Result<[String; 2]> {
    Ok([tree.read_base_text(path)?, tree.read_text(path)?].map(Option::unwrap_or_default))
}

/// Returns the numbers of the source lines, and of the test lines, that `new` adds to `old`.
pub(super) fn list_added_lines(
    tree: &WorktreeDiff,
    path: &str,
    [old, new]: [&str; 2],
) -> (BTreeSet<usize>, BTreeSet<usize>) {
    let class = tree.get_class(path);
    let tests = (class == FileClass::Mixed).then(|| mixed::find_test_lines(path, new));
    let added = diff::compute_hunks(old, new).into_iter().flat_map(|hunk| hunk.new);
    added.map(|index| index + 1).partition(|number| {
        tests.as_ref().map_or(class != FileClass::Test, |tests| !tests.contains(number))
    })
}
