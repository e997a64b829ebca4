//! Distinguishes a change that only adds complete tests from one that could disable existing tests.
//!
//! An unrecognized change is assumed to disable tests, which costs one extra suite run.

use std::collections::{BTreeSet, HashSet};

use reprogate_language::tokens::tokenize_lines;
use reprogate_language::{
    Binding, TestDefinition, TestOutline, extract_identifiers, parse_test_outline,
};
use reprogate_policy::is_runner_config;
use reprogate_repo::Overlay;

use crate::reason::Result;
use crate::workspace::{WorktreeDiff, read_version_text};

/// Returns true if the current tests differ from those in `overlay` only by added complete tests.
pub(super) fn has_only_added_tests(tree: &WorktreeDiff, overlay: &Overlay) -> Result<bool> {
    for (path, version) in overlay {
        let (previous, current) =
            (read_version_text(&tree.repo, version)?.unwrap_or_default(), tree.read_text(path)?);
        if is_runner_config(path)
            || !current.is_some_and(|current| is_test_only_addition(path, &previous, &current))
        {
            return Ok(false);
        }
    }
    Ok(true)
}

fn is_test_only_addition(path: &str, previous: &str, current: &str) -> bool {
    let [old, new] = [previous, current].map(|text| parse_test_outline(path, text));
    let old_names: HashSet<_> = old.tests.iter().chain(&old.groups).map(|it| &it.name).collect();
    let added: Vec<_> =
        new.tests.iter().chain(&new.groups).filter(|it| !old_names.contains(&it.name)).collect();
    let list_code = |text, outline: &TestOutline, added: &[&TestDefinition]| {
        let mut lines = tokenize_lines(path, text);
        let imports = outline.imports.iter().filter(|import| !import.bindings.is_empty());
        for index in
            imports.map(|it| &it.lines).chain(added.iter().map(|it| &it.lines)).cloned().flatten()
        {
            lines[index].tokens.clear();
        }
        lines.into_iter().filter(|it| !it.tokens.is_empty()).map(|it| (it.indentation, it.tokens))
    };
    let [old_bindings, new_bindings]: [BTreeSet<&Binding>; 2] =
        [&old, &new].map(|outline| outline.imports.iter().flat_map(|it| &it.bindings).collect());
    // A new import of a name that the previous text uses may shadow it.
    let is_new_name =
        |binding: &&Binding| !extract_identifiers(previous).any(|it| it == binding.name);
    !added.is_empty()
        && !current.contains(".only")
        && old_bindings.is_subset(&new_bindings)
        && new_bindings.difference(&old_bindings).all(is_new_name)
        && list_code(previous, &old, &[]).eq(list_code(current, &new, &added))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_test_only_addition_accepts_only_complete_new_tests() {
        let python = "from a import b\n\ndef test_old():\n    assert b()\n";
        let rust = "mod tests {\n    #[test]\n    fn old() {\n        b();\n    }\n}\n";
        let new = "def test_new():\n    assert c()\n";
        for (previous, current, expected) in [
            ("", python.to_owned(), true),
            (python, python.replace("import b", "import b, c") + new, true),
            (python, [python, new].concat().replace('\n', "\r\n"), true),
            (rust, rust.replace("tests {", "tests {\n    #[test]\n    fn new() {\n    }"), true),
            (rust, rust.replace("#[test]", "#[test]\n    #[ignore]"), false),
            (python, python.replace("def", "@pytest.mark.skip\ndef") + new, false),
            (python, python.replace("    assert", "    return\n    assert") + new, false),
            (python, [python, "def test_old():\n    pass\n", new].concat(), false),
            (python, [python, "pytestmark = skip\n", new].concat(), false),
            (python, new.to_owned(), false),
            ("", ["import a\na.b = lambda: 1\n", new].concat(), false),
            ("", "it.only('a', () => {\n});\n".to_owned(), false),
        ] {
            let path = match current.get(..2) {
                Some("mo") => "a.rs",
                Some("it") => "a.js",
                _ => "a.py",
            };
            assert_eq!(is_test_only_addition(path, previous, &current), expected, "{current}");
        }
    }
}
