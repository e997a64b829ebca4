//! Separates the test regions of a file from its source, and copies them between its versions.

use std::collections::HashMap;
use std::ops::Range;

use reprogate_language::{EmbeddedTests, RegionKind, TestRegion};

use crate::diff;

/// The text of one version of a file, and its regions.
type Version<'a> = (&'a str, &'a [TestRegion]);

/// Returns the source and the tests of `text`.
pub(super) fn split_regions(embedded: EmbeddedTests, text: &str) -> (String, String) {
    let regions = (embedded.find_regions)(text);
    let (mut source, mut tests) = (remove_regions(text, &regions), extract_tests(text, &regions));
    if embedded.kind != RegionKind::Doctest {
        source = source.split_inclusive('\n').filter(|line| !line.trim().is_empty()).collect();
    }
    if embedded.kind == RegionKind::Registration {
        // One token per line lets a test list be extended without changing a confirmed line.
        let words = tests.split(|c: char| c.is_whitespace() || "()[],\\".contains(c));
        tests = words.filter(|word| !word.is_empty()).flat_map(|word| [word, "\n"]).collect();
    }
    (source, tests)
}

/// Returns `text` with its tests replaced by those of `test_text`.
pub(super) fn splice_regions(embedded: EmbeddedTests, text: &str, test_text: &str) -> String {
    let [regions, test_regions] = [text, test_text].map(embedded.find_regions);
    match embedded.kind {
        RegionKind::Doctest => splice_by_owner((text, &regions), (test_text, &test_regions)),
        _ => splice_by_position((text, &regions), (test_text, &test_regions)),
    }
}

fn remove_regions(text: &str, regions: &[TestRegion]) -> String {
    apply_edits(text, regions.iter().map(|region| (region.range.clone(), String::new())))
}

fn apply_edits(text: &str, edits: impl Iterator<Item = (Range<usize>, String)>) -> String {
    let (mut output, mut offset) = (String::with_capacity(text.len()), 0);
    for (range, new) in edits {
        output.extend([&text[offset..range.start.max(offset)], &new]);
        if !new.is_empty() && !new.ends_with('\n') {
            output.push('\n');
        }
        offset = offset.max(range.end);
    }
    output + &text[offset..]
}

fn extract_tests<'a>(text: &str, regions: impl IntoIterator<Item = &'a TestRegion>) -> String {
    let ranges = regions.into_iter().flat_map(|region| &region.tests);
    ranges.flat_map(|range| [text[range.clone()].trim_end(), "\n"]).collect()
}

fn group_by_owner(regions: &[TestRegion]) -> HashMap<&str, Vec<&TestRegion>> {
    let mut owners: HashMap<_, Vec<_>> = HashMap::new();
    for region in regions {
        owners.entry(&*region.owner).or_default().push(region);
    }
    owners
}

/// Replaces the doctests in `text` with `test_text`'s, by owner. Skips items that only `test_text` has.
fn splice_by_owner((text, regions): Version, (test_text, test_regions): Version) -> String {
    let (groups, test_groups) = (group_by_owner(regions), group_by_owner(test_regions));
    let edits = regions.iter().filter_map(|region| {
        let (group, test_group) = (&groups[&*region.owner], test_groups.get(&*region.owner)?);
        let tests = extract_tests(text, group.iter().copied());
        let differs = tests != extract_tests(test_text, test_group.iter().copied());
        // The owner's first region receives all of the new regions, and its others are emptied.
        let moved = test_group.iter().filter(|_| region.range == group[0].range);
        let replacement = moved.map(|region| &test_text[region.range.clone()]);
        differs.then(|| (region.range.clone(), replacement.collect()))
    });
    apply_edits(text, edits)
}

/// Inserts each test block after the line that precedes it in `test_text`, since order is significant.
fn splice_by_position((text, regions): Version, (test_text, test_regions): Version) -> String {
    let mut source = remove_regions(text, regions);
    if !source.is_empty() && !source.ends_with('\n') {
        source.push('\n');
    }
    let hunks = diff::compute_hunks(&source, &remove_regions(test_text, test_regions));
    let mut skipped_line_count = 0;
    let edits = test_regions.iter().map(|region| {
        let test_line = test_text[..region.range.start].matches('\n').count() - skipped_line_count;
        skipped_line_count += test_text[region.range.clone()].matches('\n').count();
        let line = match hunks.iter().rfind(|hunk| hunk.new.start < test_line) {
            Some(hunk) if test_line >= hunk.new.end => hunk.old.end + test_line - hunk.new.end,
            Some(hunk) => hunk.old.end.min(hunk.old.start + test_line - hunk.new.start),
            None => test_line,
        };
        let offset: usize = source.split_inclusive('\n').take(line).map(str::len).sum();
        (offset..offset, test_text[region.range.clone()].to_owned())
    });
    apply_edits(&source, edits)
}

#[cfg(test)]
mod tests {
    use crate::FileClass;
    use crate::mixed::{SplitContent, contains_tests, merge_versions};

    /// Each case is a path, a template (`@` marks the test, `BUG` the source) and a test.
    const CASES: [(&str, &str, &str); 9] = [
        (
            "a.py",
            "class A:\n    def f(\n        a,\n    ):\n@        return BUG\n",
            "        '''\n        >>> f()\n        1\n        '''\n",
        ),
        (
            "a.py",
            "def f():\n    \"\"\"Sum.\n@    \"\"\"\n    return BUG\n",
            "\n    >>> f()\n    1\n",
        ),
        (
            "a.rs",
            "impl A {\n    /// Sum.\n@    fn f() { BUG }\n}\n",
            "    ///\n    /// # Examples\n    /// ```\n    /// f();\n    /// ```\n",
        ),
        ("a.rs", "//! Sums.\n@\nfn f() { BUG }\n", "//! ```\n//! f();\n//! ```\n"),
        ("a.ts", "const a = BUG\n@", "if (import.meta.vitest) {\n  it('}', () => {})\n}\n"),
        ("Makefile", "CC = BUG\n@all: a\n", "TESTS += a \\\n  b\ntest_a: a.c\n\tcc a.c\n"),
        (
            "CMakeLists.txt",
            "add_library(a BUG)\nif(A)\n@endif()\n",
            "add_executable(a_test t.c)\nadd_test(NAME a\n  COMMAND a_test)\n",
        ),
        ("meson.build", "a = library('BUG')\n@", "test('a', executable('t', 't.c'))\n"),
        ("BUILD", "cc_library(name = \"BUG\")\n@", "cc_test(\n    name = \"t\",\n)\n"),
    ];

    #[test]
    fn added_test_preserves_source_and_merges_onto_base() {
        for ((path, text, test), ending) in
            CASES.iter().flat_map(|case| [(case, "\n"), (case, "\r\n")])
        {
            let [base, tested] =
                ["", test].map(|test| text.replace('@', test).replace('\n', ending));
            let fixed = tested.replace("BUG", "FIX");
            let [a, b, c] = [&base, &tested, &fixed]
                .map(|text| SplitContent::new(path, FileClass::Mixed, Some(text)));
            assert!(!contains_tests(path, &base) && contains_tests(path, &tested), "{tested}");
            assert!(
                a.has_same_source(&b) && !b.has_same_source(&c) && b.has_same_tests(&c),
                "{tested}"
            );
            assert_eq!(merge_versions(path, Some(&base), Some(&fixed)).unwrap(), tested);
        }
    }

    #[test]
    fn test_like_text_is_classified_as_source() {
        for (path, text) in [
            ("a.py", "def f():\n    a = '''\n    >>> f()\n    '''\n"),
            ("a.py", "'''\n>>> f()\n'''; run()\n"),
            ("a.rs", "/// ```text\n/// a\n/// ```\nconst A: &str = \"\n/// ```\n/// ```\n\";\n"),
            ("a.js", "if (import.meta.vitest) {\n} else {\n  run()\n}\n"),
            ("Makefile", "LATEST = 1\nTEST_CFLAGS = -O\nall test: a\n"),
            ("CMakeLists.txt", "add_executable(contest a.c)\n# add_test(a)\n"),
        ] {
            assert!(!contains_tests(path, text), "{text}");
        }
    }

    #[test]
    fn merge_accepts_random_input() {
        let fragments: Vec<_> = "\n|\n| |\t|é|\\|\"|'''|(|)|{|}|#|>>> |def f():|/// |//! |```|fn a|mod a|test|=|if (import.meta.vitest) {".split('|').collect();
        let mut random = fastrand::Rng::with_seed(1);
        let mut generate_text =
            || (0..20).map(|_| fragments[random.usize(..fragments.len())]).collect::<String>();
        for path in ["a.py", "a.rs", "a.js", "Makefile", "BUILD", "a.md"].repeat(1000) {
            let (a, b) = (generate_text(), generate_text());
            assert!(merge_versions(path, Some(&a), Some(&b)).is_some());
        }
    }
}
