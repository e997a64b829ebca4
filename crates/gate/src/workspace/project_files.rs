//! Gives the `project` crate the files on base.

use std::cell::RefCell;
use std::collections::HashMap;

use reprogate_project::ProjectFiles;
use reprogate_repo::{ObjectId, Repo};

use super::read_version_text;

/// Returns `compute`, with each result remembered. Detection reads the same manifests many times.
fn memoize<T: Clone>(compute: impl Fn(&str) -> T) -> impl Fn(&str) -> T {
    let results = RefCell::new(HashMap::new());
    move |key| results.borrow_mut().entry(key.to_owned()).or_insert_with(|| compute(key)).clone()
}

/// Calls `operation` with the files of `base`. It sees no installed tool and no configuration, so
/// its result is the same on every machine.
pub(crate) fn with_base_files<T>(
    repo: &Repo,
    base: ObjectId,
    operation: impl FnOnce(ProjectFiles) -> T,
) -> T {
    let read_file =
        memoize(|path| read_version_text(repo, &repo.find_entry(base, path).ok()?.into()).ok()?);
    let list_directory = memoize(|path| repo.list_directory(base, path).unwrap_or_default());
    operation(ProjectFiles::new(&read_file, &list_directory))
}
