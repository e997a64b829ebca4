//! Excludes the tests added after a repro was confirmed, since they may call code from the fix.

use reprogate_policy::{FileClass, confirmed_lines, is_compiled_per_package, mixed};
use reprogate_repo::{FileVersion, Overlay};

use crate::bug::Repro;
use crate::reason::Result;
use crate::workspace::WorktreeDiff;

/// Returns an overlay without the test files and Rust items changed since `repro` was confirmed.
pub(super) fn exclude_post_confirm_tests(tree: &WorktreeDiff, repro: &Repro) -> Result<Overlay> {
    let mut overlay = Overlay::new();
    for (path, added) in tree.list_added_test_items()? {
        if tree.is_preexisting(&path) && !repro.test_files.contains_key(&path) {
            continue;
        }
        let Some(confirmed) = repro.test_files.get(&path) else {
            // If test files compile together, base's version of a rewritten one breaks the build.
            let loses_lines = || {
                tree.compare_with_base(&path, |base, current| {
                    confirmed_lines::find_missing_line(&base.tests, &current.tests).is_some()
                })
            };
            let is_dropped = is_compiled_per_package(&path) && loses_lines()?;
            let version =
                if is_dropped { FileVersion::Absent } else { tree.changes[&path].base.into() };
            overlay.insert(path, version);
            continue;
        };
        let Some(text) = tree.read_text(&path)?.filter(|_| mixed::is_rust(&path)) else { continue };
        let is_test_file = tree.get_class(&path) == FileClass::Test;
        // An existing test adapted to a new signature builds on only one side of the fix.
        let base_text = tree.read_base_text(&path)?.unwrap_or_default();
        let mut excluded_items = mixed::find_modified_tests(&base_text, &text, is_test_file);
        let failing_tests = &repro.failure.tests;
        excluded_items.retain(|name| {
            !failing_tests.iter().any(|test| test.rsplit("::").next() == name.rsplit(' ').next())
        });
        excluded_items.extend(&added - confirmed);
        if !excluded_items.is_empty() {
            let remaining_text = mixed::remove_tests(&text, is_test_file, &excluded_items);
            overlay.insert(path, FileVersion::Bytes(remaining_text.into_bytes()));
        }
    }
    Ok(overlay)
}
