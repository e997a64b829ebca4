//! Excludes the tests of symbols that the fix adds, so that the other tests build on base.

use std::collections::BTreeSet;

use reprogate_language::{extract_identifiers, list_defined_names, remove_symbol_uses};
use reprogate_policy::FileClass;
use reprogate_repo::{FileVersion, Overlay};

use crate::reason::Result;
use crate::workspace::WorktreeDiff;

/// Returns an overlay that removes the tests that use a symbol defined only by the fix.
pub(super) fn exclude_new_symbol_tests(tree: &WorktreeDiff) -> Result<Overlay> {
    let (mut old_source, mut names) = (String::new(), BTreeSet::new());
    for path in tree.list_changed_source()? {
        tree.compare_with_base(path, |base, current| {
            old_source.extend([&base.source, "\n"]);
            names.extend(list_defined_names(path, &current.source));
        })?;
    }
    extract_identifiers(&old_source).for_each(|name| _ = names.remove(name));
    let mut overlay = Overlay::new();
    for path in tree.list_changed_tests()? {
        let Some(text) = tree.read_text(path)? else { continue };
        let remaining_text = remove_symbol_uses(path, &text, &names);
        // Go rejects unused imports, so a test file with no remaining function is deleted.
        let is_empty_go_test = tree.get_class(path) == FileClass::Test
            && path.ends_with("_test.go")
            && !remaining_text.contains("\nfunc ");
        if remaining_text != text.trim_start_matches('\u{feff}') {
            let version = if is_empty_go_test {
                FileVersion::Absent
            } else {
                FileVersion::Bytes(remaining_text.into_bytes())
            };
            overlay.insert(path.to_owned(), version);
        }
    }
    Ok(overlay)
}
