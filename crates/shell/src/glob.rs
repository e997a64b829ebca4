//! Expands `*` and `?` against the file system. A backslash escapes the next pattern character.

use std::fs;

use crate::limits::{CostBudget, MAX_MATCH_COUNT, Result, STEP_COST};
use crate::scope::{ShellState, UNKNOWN};

/// The maximum number of directory entries that are read for one pattern.
const MAX_ENTRY_COUNT: usize = 8 * MAX_MATCH_COUNT;

/// Expands `pattern` into a list of arguments.
///
/// A pattern without matches expands to an unknown value: an earlier command may create a match.
pub(crate) fn expand_glob(
    pattern: &str,
    scope: &ShellState,
    budget: &CostBudget,
) -> Result<Vec<String>> {
    let has_class = pattern.contains(']') && iter_unescaped(pattern).any(|(_, c)| c == '[');
    if !has_class && !has_wildcard(pattern) {
        return Ok(vec![unescape_pattern(pattern)]);
    }
    let paths = if has_class { Vec::new() } else { find_matching_paths(pattern, scope, budget)? };
    Ok(if paths.is_empty() { vec![unescape_pattern(pattern) + UNKNOWN] } else { paths })
}

/// Returns the unescaped characters of `pattern`, with their byte offsets.
pub(crate) fn iter_unescaped(pattern: &str) -> impl Iterator<Item = (usize, char)> {
    iter_pattern_chars(pattern).filter(|c| !c.is_escaped).map(|c| (c.offset, c.value))
}

struct PatternChar {
    offset: usize,
    value: char,
    is_escaped: bool,
}

fn iter_pattern_chars(pattern: &str) -> impl Iterator<Item = PatternChar> {
    let mut rest = pattern.char_indices();
    std::iter::from_fn(move || {
        let next = rest.next()?;
        let is_escaped = next.1 == '\\';
        let (offset, value) = if is_escaped { rest.next()? } else { next };
        Some(PatternChar { offset, value, is_escaped })
    })
}

fn unescape_pattern(pattern: &str) -> String {
    iter_pattern_chars(pattern).map(|character| character.value).collect()
}

fn has_wildcard(pattern: &str) -> bool {
    iter_unescaped(pattern).any(|(_, character)| matches!(character, '*' | '?'))
}

fn find_matching_paths(
    pattern: &str,
    scope: &ShellState,
    budget: &CostBudget,
) -> Result<Vec<String>> {
    let mut paths = vec![String::new()];
    let mut entry_count = 0;
    for component in pattern.split_inclusive('/') {
        budget.add_cost(paths.len() * component.len())?;
        if !has_wildcard(component) {
            let name = unescape_pattern(component);
            for path in &mut paths {
                path.push_str(&name);
            }
            continue;
        }
        let name_pattern = component.trim_end_matches('/');
        let slash = &component[name_pattern.len()..];
        let name_pattern: Vec<_> = iter_pattern_chars(name_pattern).collect();
        for parent in std::mem::take(&mut paths) {
            budget.add_cost(STEP_COST)?;
            let directory = scope.resolve_path(&format!("{parent}."));
            let listing = directory.and_then(|path| fs::read_dir(path).ok());
            for entry in listing.into_iter().flatten().flatten() {
                entry_count += 1;
                if entry_count > MAX_ENTRY_COUNT || paths.len() > MAX_MATCH_COUNT {
                    return Ok(Vec::new());
                }
                let name = entry.file_name().into_string().unwrap_or_default();
                budget.add_cost(STEP_COST + name.len() * name_pattern.len().min(name.len()))?;
                if !name.is_empty() && matches_name(&name_pattern, &name) {
                    paths.push(format!("{parent}{name}{slash}"));
                }
            }
        }
    }
    budget.add_cost(paths.len() * STEP_COST)?;
    paths.retain(|text| {
        let path = scope.resolve_path(text).filter(|path| path.symlink_metadata().is_ok());
        path.is_some_and(|path| !text.ends_with('/') || path.is_dir())
    });
    paths.sort();
    Ok(paths)
}

fn matches_name(pattern: &[PatternChar], name: &str) -> bool {
    if name.starts_with('.') && pattern.first().is_none_or(|first| first.value != '.') {
        return false;
    }
    let is_wildcard = |c: &PatternChar, wildcard| c.value == wildcard && !c.is_escaped;
    let (mut pattern, mut name) = (pattern, name.chars());
    let mut last_star = None;
    loop {
        if let [first, rest @ ..] = pattern
            && is_wildcard(first, '*')
        {
            pattern = rest;
            last_star = Some((rest, name.clone()));
            continue;
        }
        match (pattern, name.next(), &mut last_star) {
            (_, None, _) => return pattern.is_empty(),
            ([first, rest @ ..], Some(c), _) if first.value == c || is_wildcard(first, '?') => {
                pattern = rest;
            }
            (_, _, Some((after_star, backtrack))) => {
                backtrack.next();
                (pattern, name) = (after_star, backtrack.clone());
            }
            _ => return false,
        }
    }
}
