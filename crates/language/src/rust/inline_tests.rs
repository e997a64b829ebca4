//! Splits a Rust file into source and tests, and merges two versions of it.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::ops::Range;

use super::items::{Item, ItemKind, ItemList, parse_items};

/// Returns the source and the test items of `text`.
pub fn split_content(text: &str) -> (String, String) {
    let file = parse_items(text);
    if file.is_test {
        return (String::new(), text.to_owned());
    }
    let (mut source, mut tests) = (String::with_capacity(text.len()), String::new());
    visit_segments(text, &file, &mut |is_test, range| {
        let segment = text[range].trim();
        if !segment.is_empty() {
            let part = if is_test { &mut tests } else { &mut source };
            part.extend([segment, "\n"]);
        }
    });
    (source, tests)
}

/// Returns the line numbers of the test items in `text`.
pub fn find_test_lines(text: &str) -> BTreeSet<usize> {
    let (mut lines, mut line) = (BTreeSet::new(), 1);
    visit_segments(text, &parse_items(text), &mut |is_test, range| {
        let last = line + text[range].matches('\n').count();
        if is_test {
            lines.extend(line..=last);
        }
        line = last;
    });
    lines
}

/// Calls `visit` with `(is_test, range)` for each segment of `body`. Whitespace between items is a
/// separate segment, so adding a test does not change the adjacent source segments.
fn visit_segments(text: &str, body: &ItemList, visit: &mut dyn FnMut(bool, Range<usize>)) {
    let (mut offset, mut after_test) = (body.range.start, false);
    for item in body.items.iter().map(Some).chain([None]) {
        let gap_end = item.map_or(body.range.end, |item| item.range.start);
        // A trailing comment on a test's last line belongs to the test.
        let line_end = text[offset..gap_end].find('\n').map_or(gap_end, |length| offset + length);
        visit(after_test, offset..line_end);
        visit(false, line_end..gap_end);
        let Some(item) = item else { break };
        match &item.kind {
            ItemKind::Container { body, .. } if !item.is_test => {
                visit(false, item.range.start..body.range.start);
                visit_segments(text, body, visit);
                visit(false, body.range.end..item.range.end);
            }
            _ => visit(item.is_test, item.range.clone()),
        }
        (offset, after_test) = (item.range.end, item.is_test);
    }
}

/// Returns `source_version` with its test items replaced by those of `test_version`.
pub fn splice_tests(source_version: &str, test_version: &str) -> String {
    let (body, test_items) = (parse_items(source_version), parse_items(test_version).items);
    let mut output = String::new();
    splice_body(&mut output, (source_version, &body), (test_version, &test_items));
    output
}

/// Inserts each test after the item that precedes it in `test_items`, because macro scope is textual.
fn splice_body(
    output: &mut String,
    (text, body): (&str, &ItemList),
    (test_text, test_items): (&str, &[Item]),
) {
    let mut unpaired: HashMap<&str, VecDeque<usize>> = HashMap::new();
    for (index, item) in body.items.iter().enumerate().filter(|(_, item)| !item.is_test) {
        unpaired.entry(item.header).or_default().push_back(index);
    }
    let is_attribute = |item: &&Item| matches!(item.kind, ItemKind::InnerAttribute);
    let last_source = test_items.iter().rposition(|item| !item.is_test);
    let mut test_children: Vec<&[Item]> = vec![&[]; body.items.len()];
    let mut tests_before = vec![String::new(); body.items.len() + 1];
    let mut insertion_index = body.items.iter().take_while(is_attribute).count();
    for (position, item) in test_items.iter().enumerate() {
        if item.is_test {
            let index =
                if last_source < Some(position) { body.items.len() } else { insertion_index };
            let before = &test_text[..item.range.start];
            let whitespace = &before[before.trim_end().len()..];
            let separator = if whitespace.contains('\n') { whitespace } else { "\n" };
            tests_before[index].extend([separator, &test_text[item.range.clone()]]);
        } else if let Some(index) = unpaired.get_mut(item.header).and_then(VecDeque::pop_front) {
            insertion_index = insertion_index.max(index + 1);
            if let ItemKind::Container { body, .. } = &item.kind {
                test_children[index] = &body.items;
            }
        }
    }

    // Copy each test with its preceding whitespace, to preserve the file's formatting.
    let push_gap = |output: &mut String, gap: &str, tests: &str, keeps_space: bool| {
        let (comments, whitespace) = gap.split_at(gap.trim_end().len());
        // At the start of a file, no whitespace separates a test from the next item.
        let separator = if whitespace.is_empty() && !tests.is_empty() { "\n" } else { whitespace };
        output.extend([comments, tests, if keeps_space { separator } else { "" }]);
    };
    let mut offset = body.range.start;
    for (index, item) in body.items.iter().enumerate() {
        push_gap(output, &text[offset..item.range.start], &tests_before[index], !item.is_test);
        match &item.kind {
            _ if item.is_test => {}
            ItemKind::Container { body, .. } => {
                output.push_str(&text[item.range.start..body.range.start]);
                splice_body(output, (text, body), (test_text, test_children[index]));
                output.push_str(&text[body.range.end..item.range.end]);
            }
            _ => output.push_str(&text[item.range.clone()]),
        }
        offset = item.range.end;
    }
    push_gap(output, &text[offset..body.range.end], &tests_before[body.items.len()], true);
}

/// Returns test item names, such as `mod tests / fn empty`. If `is_test_file`, includes all items.
pub fn list_test_names(text: &str, is_test_file: bool) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    visit_tests(&parse_items(text), "", is_test_file, &mut |name, _| {
        names.insert(name.to_owned());
        true
    });
    names
}

/// Returns the names of test functions that differ between `old` and `new`, ignoring whitespace.
pub fn find_modified_tests(old: &str, new: &str, is_test_file: bool) -> BTreeSet<String> {
    let [old, new] = [old, new].map(|text| {
        let mut code_by_name = HashMap::new();
        visit_tests(&parse_items(text), "", is_test_file, &mut |name, item| {
            if item.is_test && matches!(item.kind, ItemKind::Other) && name.contains("fn ") {
                let code: String = text[item.range.clone()].split_whitespace().collect();
                code_by_name.insert(name.to_owned(), code);
            }
            true
        });
        code_by_name
    });
    let modified = new.into_iter().filter(|(name, new)| old.get(name).is_some_and(|it| it != new));
    modified.map(|(name, _)| name).collect()
}

/// Returns `text` without the test items listed in `names`.
pub fn remove_tests(text: &str, is_test_file: bool, names: &BTreeSet<String>) -> String {
    let (mut output, mut offset) = (String::new(), 0);
    visit_tests(&parse_items(text), "", is_test_file, &mut |name, item| {
        let is_kept = !names.contains(name);
        if !is_kept {
            output.push_str(&text[offset..item.range.start]);
            offset = item.range.end;
        }
        is_kept
    });
    output + &text[offset..]
}

/// Calls `visit` on each test item in `body`, and recurses into the item if it returns true.
fn visit_tests(
    body: &ItemList,
    parent: &str,
    in_tests: bool,
    visit: &mut impl FnMut(&str, &Item) -> bool,
) {
    for item in body.items.iter().filter(|item| !matches!(item.kind, ItemKind::InnerAttribute)) {
        let in_tests = in_tests || body.is_test || item.is_test;
        // Use only the header's identifiers, because a formatter may change its whitespace.
        let words = item.header.split(|c: char| !(c.is_alphanumeric() || c == '_' || c == '*'));
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let name = parent.to_owned() + &words.join(" ");
        if (!in_tests || visit(&name, item))
            && let ItemKind::Container { body, .. } = &item.kind
        {
            visit_tests(body, &format!("{name} / "), in_tests, visit);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str =
        "//! Stats.\n\nuse std::fmt;\n\nimpl Stats {\n    pub fn last(&self) -> u8 { 1 }\n}\n";

    #[test]
    fn adding_test_items_preserves_source() {
        for test in [
            "#[cfg(test)]\nmod tests { fn a() { \"}\"; '}'; } }",
            "// Why.\n/// Doc.\n#[test]\nfn bare() {} // trailing",
            "#[tokio::test(flavor = \"x\")]\nasync fn a() {}",
            "#[cfg(all(unix, test))]\nuse std::{fs, io};",
            "#[cfg(any(test, all(test, unix)))]\npub(crate) const A: S = S { a: 1 };",
            "#[cfg(test)]\nmod elsewhere;",
            "#[cfg(test)]\nimpl Grid<{ N + 1 }> { fn a() {} }",
            "mod inner { #![cfg(test)] fn a() {} }",
            "proptest! { #[test] fn a(x in 0..1) {} }",
        ] {
            for anchor in ["use std::fmt;\n", "impl Stats {\n", "{ 1 }\n}\n"] {
                let extended = SOURCE.replace(anchor, &format!("{anchor}\n{test}\n"));
                assert_eq!(split_content(&extended).0, split_content(SOURCE).0, "{extended}");
                assert!(!split_content(&extended).1.is_empty());
            }
        }
    }

    #[test]
    fn splice_preserves_formatting() {
        let with_tests = |tests| format!("{SOURCE}\n#[cfg(test)]\nmod tests {{\n{tests}}}\n");
        let extended = with_tests("    fn a() {}\n    fn b() {}\n");
        assert_eq!(splice_tests(&with_tests("    fn a() {}\n"), &extended), extended);
        assert_eq!(splice_tests(SOURCE, &extended), extended);
    }

    #[test]
    fn items_in_non_test_builds_are_source() {
        for source in [
            "// #[cfg(test)]\nfn a() {}",
            "const A: &str = r#\"\n#[cfg(test)]\nmod tests {}\"#;",
            "#[cfg(not(test))]\nfn a() {}",
            "#[cfg(any(test, unix))]\nfn a() {}",
            "#[cfg(feature = \"test\")]\nfn a() {}",
            "#[cfg_attr(test, derive(Debug))]\nstruct A;",
            "fn a() -> u8 { #[cfg(test)] return 2; 1 }",
            "macro_rules! a { () => { #[test] fn b() {} } }",
        ] {
            assert_eq!(split_content(source).1, "", "{source}");
        }
    }

    #[test]
    fn code_after_test_item_is_source() {
        let parts = split_content("\u{feff}#[cfg(test)]\r\nuse a::b;\r\nfn code() {}\r\n");
        assert_eq!(parts.0, "fn code() {}\n");
    }

    #[test]
    fn splice_combines_old_source_with_new_tests() {
        let old = format!("{SOURCE}#[cfg(test)]\nmod tests {{ fn old() {{}} }}\n");
        let new = "//! Stats.\n#[cfg(test)]\nuse a::b;\nfn helper() {}\nimpl Stats {\n    #[cfg(test)]\n    fn peek() {}\n    \
                   pub fn last(&self) -> u8 { 2 }\n}\n#[cfg(test)]\nmod tests { fn new() {} }\n";
        let spliced = splice_tests(&old, new);
        assert_eq!(split_content(&spliced).0, split_content(&old).0);
        assert_eq!(split_content(&spliced).1, split_content(new).1);
        assert!(spliced.starts_with("//! Stats."));
    }

    #[test]
    fn remove_tests_removes_named_items() {
        let before = "fn code() {}\n#[cfg(test)]\nmod tests {\n    use super::*;\n    #[test]\n    fn a() {}\n}\n";
        let after =
            before.replace("fn a() {}\n", "fn a() {}\n    #[test]\n    fn b() { helper() }\n");
        let added = &list_test_names(&after, false) - &list_test_names(before, false);
        assert_eq!(Vec::from_iter(&added), ["mod tests / fn b"]);
        assert!(
            remove_tests(&after, false, &added).split_whitespace().eq(before.split_whitespace())
        );
        assert_eq!(find_test_lines(before), (2..=7).collect());
    }

    #[test]
    fn split_preserves_all_characters_of_random_input() {
        let fragments = [
            "#",
            "!",
            "[",
            "]",
            "(",
            ")",
            "{",
            "}",
            ";",
            ",",
            "cfg",
            "test",
            "all",
            " ",
            "\n",
            "mod ",
            "impl ",
            "fn ",
            "pub",
            "\"",
            "// c\n",
            "/// d\n",
            "//! e\n",
            "é",
            "#[test]",
            "#[cfg(test)]",
            "const ",
            "path",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        let mut generate_text = || {
            (0..random.usize(..24))
                .map(|_| fragments[random.usize(..fragments.len())])
                .collect::<String>()
        };
        let count_non_whitespace = |text: &str| text.chars().filter(|c| !c.is_whitespace()).count();
        for _ in 0..20_000 {
            let (text, other) = (generate_text(), generate_text());
            let parts = split_content(&text);
            assert_eq!(
                count_non_whitespace(&parts.0) + count_non_whitespace(&parts.1),
                count_non_whitespace(&text),
                "{text:?}"
            );
            splice_tests(&text, &other);
            remove_tests(&text, true, &list_test_names(&other, true));
        }
    }
}
