//! Detects unused imports in tests, which a linter may remove after `confirm`.
//!
//! Anything else remains a confirmed line: glob imports, side-effect imports, exports, and text in
//! a string or a fixture.

use std::collections::{BTreeSet, HashSet};

use reprogate_language::{Binding, parse_test_outline};
use reprogate_path::RepoPath;

use crate::confirmed_lines::find_missing_line;
use crate::conventions::{is_in_data_directory, is_runner_config};

/// Returns `confirmed` without the unused imports that `current` has removed.
pub fn strip_removed_imports(path: &str, confirmed: &str, current: &str) -> String {
    let has_exports = is_runner_config(path) || RepoPath(path).file_name() == "__init__.py";
    let keeps_imports = has_exports || is_in_data_directory(path);
    if keeps_imports || find_missing_line(confirmed, current).is_none() {
        return confirmed.to_owned();
    }
    let versions = [confirmed, current].map(|text| text.trim_start_matches('\u{feff}'));
    let [old, new] = versions.map(|text| parse_test_outline(path, text).imports);
    let [mut lines, new_lines] =
        versions.map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let mut body = new_lines.clone();
    for import in new.iter().filter(|import| !import.bindings.is_empty()) {
        body[import.lines.clone()].fill("");
    }
    let used: HashSet<_> = body.into_iter().flat_map(extract_root_identifiers).collect();
    let is_needed = |it: &&Binding| used.contains(&*it.name) || it.has_implicit_effect;
    let present: BTreeSet<_> = new.iter().flat_map(|import| &import.bindings).collect();
    for import in old.iter().rev() {
        let (kept, removed): (Vec<_>, Vec<_>) =
            import.bindings.iter().partition(|binding| present.contains(binding));
        if removed.is_empty() || removed.iter().any(is_needed) {
            continue;
        }
        if kept.is_empty() {
            lines.drain(import.lines.clone());
        } else if let Some(rest) = new.iter().find(|new| new.bindings.iter().eq(kept.clone())) {
            lines.splice(import.lines.clone(), new_lines[rest.lines.clone()].iter().copied());
        }
    }
    strip_empty_import_group(lines, &new_lines)
}

/// Removes an empty `import ( )` group from `lines` if `current` has no group, as Go's tools do.
fn strip_empty_import_group(mut lines: Vec<&str>, current: &[&str]) -> String {
    let find_group_start = |lines: &[&str]| lines.iter().position(|line| line.trim() == "import (");
    if let Some(index) = find_group_start(&lines).filter(|_| find_group_start(current).is_none())
        && let Some(length) = lines[index + 1..].iter().position(|line| !line.trim().is_empty())
        && lines[index + 1 + length].trim() == ")"
    {
        lines.drain(index..=index + 1 + length);
    }
    lines.concat()
}

/// Returns the identifiers in `line`, except members: `a.b` does not use an imported `b`.
fn extract_root_identifiers(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !(c.is_alphanumeric() || matches!(c, '_' | '$' | '.')))
        .flat_map(|chain| chain.split(".."))
        .filter_map(|chain| chain.split('.').find(|name| !name.is_empty()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_removal_allowed(path: &str, before: &str, after: &str, body: &str) -> bool {
        [("\n", ""), ("\r\n", "\u{feff}")].iter().all(|(line_ending, bom)| {
            let [confirmed, current] = [before, after]
                .map(|head| format!("{bom}{head}{body}\n").replace('\n', line_ending));
            crate::confirmed_lines::find_missing_line(
                &strip_removed_imports(path, &confirmed, &current),
                &current,
            )
            .is_none()
        })
    }

    #[test]
    fn import_removal_is_allowed_only_if_unused() {
        for (path, before, after) in [
            ("t.py", "import gone\n", ""),
            ("t.py", "import kept, other as gone  # why\n", "import kept\n"),
            ("t.py", "from m import (\n    gone,\n    kept,\n)\n", "from m import kept\n"),
            ("t.ts", "import gone, { kept } from 'm';\n", "import { kept } from 'm';\n"),
            ("t.ts", "import {\n  type gone,\n  kept,\n} from 'm'\n", "import { kept } from 'm'\n"),
            ("t.mjs", "import * as gone from \"m\";\n", ""),
            (
                "t.js",
                "const { a: gone, kept } = require('m');\n",
                "const { kept } = require('m');\n",
            ),
            ("t.rs", "    use a::{b::{self, gone}, kept};\n", "    use a::{b, kept};\n"),
            ("t.go", "import (\n\t\"a/gone/v2\"\n\t\"kept\"\n)\n", "import (\n\t\"kept\"\n)\n"),
            ("t.go", "import (\n\tgone \"a\"\n)\n", ""),
            ("T.java", "import a.gone;\nimport a.kept;\n", "import a.kept;\n"),
            ("T.kt", "import a.b as gone\n", ""),
            ("t.php", "<?php\nuse a\\gone;\n", "<?php\n"),
        ] {
            assert!(is_removal_allowed(path, before, after, "kept.gone()"), "{before}");
            assert!(!is_removal_allowed(path, before, after, "kept(gone.x)"), "{before}");
        }
    }

    #[test]
    fn import_removal_is_denied_for_implicit_effects() {
        for (path, before, after) in [
            ("t.py", "from m import *\n", ""),
            ("t.py", "from m import test_shared\n", ""),
            ("t.py", "import plugin  # noqa: F401\n", ""),
            ("t.py", "import a; check()\n", ""),
            ("t.py", "from real import kept\n", "from fake import kept\n"),
            ("t.py", "want = '''\nimport a\n'''\n", "want = '''\n'''\n"),
            ("conftest.py", "from m import database\n", ""),
            ("tests/fixtures/input.py", "import a\n", ""),
            ("t.js", "import './setup';\n", ""),
            ("t.js", "want(`\nimport a from 'a'\n`)\n", "want(`\n`)\n"),
            ("t.rs", "use a::B as _;\n", ""),
            ("t.rs", "#[cfg(windows)]\nuse a::b;\n", "#[cfg(windows)]\n"),
            ("t.rs", "want(r#\"\nuse a::b;\n\"#);\n", "want(r#\"\n\"#);\n"),
            ("t.rs", "pub use a::b;\n", ""),
            ("T.java", "import a.*;\n", ""),
            ("T.cs", "using A;\n", ""),
            ("t.go", "import _ \"driver\"\n", ""),
        ] {
            assert!(!is_removal_allowed(path, before, after, "kept()"), "{before}");
        }
    }
}
