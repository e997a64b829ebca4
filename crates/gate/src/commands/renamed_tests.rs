//! Updates the paths and test names in a recorded repro after its test was moved or renamed.
//!
//! A test counts as renamed only if exactly one new test has the same body, so that an unrelated
//! test is never used as the repro of an old bug.

use std::collections::BTreeMap;
use std::path::Path;

use reprogate_path::RepoPath;
use reprogate_repo::Repo;

use crate::bug::{Bug, Repro};
use crate::reason::Result;
use crate::workspace::decode_text;

/// Maps each old path or name to the current one.
type RenameMap = BTreeMap<String, String>;

/// Returns `confirmed` with current names, or `None` if none changed since the record's commit.
pub(super) fn apply_test_renames(
    repo: &Repo,
    bug: &Bug,
    confirmed: &Repro,
) -> Result<Option<Repro>> {
    let Some(record_commit) = repo.find_last_modifying_commit(&bug.get_record_path())? else {
        return Ok(None);
    };
    let is_missing = |path: &str| !repo.root().join(path).exists();
    let mut moves = repo.list_renames_since(record_commit)?;
    moves.retain(|old, new| is_missing(old) && !is_missing(new));
    let mut renames = RenameMap::new();
    for file in confirmed.test_files.keys().chain(bug.test_hashes.keys()) {
        // Map an unmoved file to itself, so that a test rename does not alter a matching path.
        let current_path = moves.entry(file.clone()).or_insert_with(|| file.clone());
        let old = repo.find_entry(record_commit, file)?.map(|entry| repo.read_blob(entry.id));
        let texts = decode_text(old.transpose()?).zip(decode_text(repo.read_file(current_path)?));
        let Some((old, new)) = texts else { continue };
        for part in confirmed.failure.tests.iter().flat_map(|test| split_test_name(test)) {
            renames.extend(find_new_name(part, &old, &new).map(|name| (part.to_owned(), name)));
        }
        let (from, to) = (RepoPath(file).parent(), RepoPath(current_path).parent());
        if is_missing(from) && !to.is_empty() {
            let (from, to) = (from.to_owned(), to.to_owned());
            moves.insert(from, to);
        }
    }
    Ok(Some(rewrite_repro(confirmed, &moves, renames)).filter(|updated| updated != confirmed))
}

fn rewrite_repro(repro: &Repro, moves: &RenameMap, mut renames: RenameMap) -> Repro {
    let mut repro = repro.clone();
    let command = &mut repro.test.command;
    let old_directory = command.dir.clone();
    command.dir = replace_names(&old_directory, moves);
    let make_relative =
        |path: &str, dir: &str| RepoPath(path).strip_directory(dir).unwrap_or(path).to_owned();
    let to_module_name = |path: &str| Some(path.strip_suffix(".py")?.replace('/', "."));
    let to_target_name =
        |path: &str| Some(RepoPath(path.strip_suffix(".rs")?).file_name().to_owned());
    let mut targets = RenameMap::new();
    for (old, new) in moves {
        let (old, new) = (make_relative(old, &old_directory), make_relative(new, &command.dir));
        targets.extend(to_target_name(&old).zip(to_target_name(&new)));
        renames.extend(to_module_name(&old).zip(to_module_name(&new)));
        renames.insert(old, new);
    }
    let mut is_target = false;
    for arg in &mut command.argv {
        *arg = replace_names(arg, if is_target { &targets } else { &renames });
        // Cargo's `--test` option takes the test file's stem.
        is_target = arg == "--test";
    }
    for test in &mut repro.failure.tests {
        *test = replace_names(test, &renames);
    }
    for occurrence in &mut repro.failure.occurrences {
        occurrence.test = replace_names(&occurrence.test, &renames);
        // A moved test's new target or package is unknown, so clear `location` to match any.
        let file_name = Path::new(&occurrence.location).file_name();
        let is_own_file = |old: &String| {
            repro.test_files.contains_key(old) || Path::new(old).file_name() == file_name
        };
        if moves.iter().any(|(old, new)| old != new && is_own_file(old)) {
            occurrence.location.clear();
        }
    }
    repro
}

/// Splits the runner's name `test` into the titles and identifiers that may appear in its file.
fn split_test_name(test: &str) -> impl Iterator<Item = &str> {
    let titles = test.split(" > ").flat_map(|part| part.split(" › "));
    let identifiers = test.split([':', '.', '/', '[', '(', ')']);
    titles.chain(identifiers).map(str::trim).filter(|part| !part.is_empty())
}

/// Returns true if `name` occurs in `text` at `offset` as a whole word.
fn is_whole_word_at(text: &str, offset: usize, name: &str) -> bool {
    let is_word_char = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    text[offset..].strip_prefix(name).is_some_and(|rest| !rest.starts_with(is_word_char))
        && !text[..offset].ends_with(is_word_char)
}

fn find_whole_word(text: &str, name: &str) -> Option<usize> {
    let mut offsets = text.match_indices(name).map(|(offset, _)| offset);
    offsets.find(|offset| is_whole_word_at(text, *offset, name))
}

/// Applies `renames` to `text` in one pass, longest match first, so that nothing is renamed twice.
fn replace_names(text: &str, renames: &RenameMap) -> String {
    let (mut output, mut offset) = (String::new(), 0);
    while let Some(character) = text[offset..].chars().next() {
        let matches = renames.iter().filter(|(old, _)| is_whole_word_at(text, offset, old));
        if let Some((old, new)) = matches.max_by_key(|(old, _)| old.len()) {
            output += new;
            offset += old.len();
        } else {
            output.push(character);
            offset += character.len_utf8();
        }
    }
    output
}

/// Returns each non-blank line of `text` with the more deeply indented lines that follow it.
fn split_indented_blocks(text: &str) -> Vec<(&str, Vec<&str>)> {
    let text = text.trim_start_matches('\u{feff}');
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    let get_indent = |line: &str| line.len() - line.trim_start().len();
    let block = |index: usize| {
        let (header, rest) = (lines[index], &lines[index + 1..]);
        let body = rest.iter().take_while(|line| get_indent(line) > get_indent(header));
        (header.trim(), body.map(|line| line.trim()).collect())
    };
    (0..lines.len()).map(block).collect()
}

/// Returns the new name of test `name`, if exactly one block in `new` is its renamed `old` block.
fn find_new_name(name: &str, old: &str, new: &str) -> Option<String> {
    let (old, new) = (split_indented_blocks(old), split_indented_blocks(new));
    let mut candidates = Vec::new();
    for (header, body) in &old {
        let Some(offset) = find_whole_word(header, name) else { continue };
        if new.iter().any(|(new_header, _)| new_header == header) {
            continue;
        }
        let (before, after) = (&header[..offset], &header[offset + name.len()..]);
        // If `after` is empty, `name` is in a comment or an import, not in a definition.
        let identical = new.iter().filter(|(line, new_body)| {
            !after.is_empty() && new_body == body && !old.iter().any(|(header, _)| header == line)
        });
        let names =
            identical.filter_map(|(line, _)| line.strip_prefix(before)?.strip_suffix(after));
        candidates.extend(names);
    }
    candidates.dedup();
    match candidates[..] {
        [only] if !only.is_empty() => Some(only.to_owned()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn find_new_name_requires_exactly_one_new_test_with_same_body() {
        let test = |name: &str, value: u8| format!("def {name}():\n    assert f() == {value}\n\n");
        let old = test("test_a", 1) + &test("test_twin", 1);
        for (new, name) in [
            (test("test_b", 1) + &test("test_twin", 1), Some("test_b")),
            (test("test_b", 1).replace('\n', "\r\n") + &test("test_c", 2), Some("test_b")),
            (test("test_b", 1) + &test("test_c", 1), None),
            (test("test_a", 1) + &test("test_b", 1), None),
            (test("test_b", 2), None),
            (test("test_twin", 1), None),
        ] {
            assert_eq!(find_new_name("test_a", &old, &new).as_deref(), name, "{new}");
        }
    }

    #[test]
    fn replace_names_replaces_whole_words_only_once() {
        let renames = [("t/a.py", "t/a.py"), ("a", "é"), ("é", "c")];
        let renames = renames.map(|(old, new)| (old.to_owned(), new.to_owned())).into();
        assert_eq!(replace_names("t/a.py::a ab -a é", &renames), "t/a.py::é ab -a c");
    }
}
