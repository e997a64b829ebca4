//! Expands shell words: tilde, variable and brace expansion, field splitting and globbing.
//!
//! A word that needs more than concatenation is converted to a pattern, in which each quoted
//! special character is escaped with a backslash.

use crate::glob;
use crate::limits::{CostBudget, MAX_MATCH_COUNT, Result, STEP_COST};
use crate::scope::{ShellState, UNKNOWN};
use crate::word::{ShellWord, WordPart};

/// The maximum length of a word for brace expansion, splitting or globbing. Longer is `UNKNOWN`.
const MAX_PATTERN_BYTES: usize = 4096;
const FIELD_SEPARATORS: [char; 3] = [' ', '\t', '\n'];

pub(crate) struct Expander<'a> {
    pub scope: &'a ShellState,
    pub budget: &'a CostBudget,
}

impl Expander<'_> {
    /// Expands `word` without field splitting or globbing, as in an assignment.
    pub fn expand_to_string(&self, word: &ShellWord) -> Result<String> {
        let mut text = String::new();
        self.visit_segments(word, |segment, _| text.push_str(segment))?;
        Ok(text)
    }

    /// Expands `words` into an argument list.
    pub fn expand_words(&self, words: &[ShellWord]) -> Result<Vec<String>> {
        let mut arguments = Vec::new();
        for word in words {
            let (mut text, mut is_literal) = (String::new(), true);
            self.visit_segments(word, |segment, special| {
                text.push_str(segment);
                is_literal &= !segment.contains(special);
            })?;
            if is_literal {
                let is_quoted = |part: &WordPart| matches!(part, WordPart::Quoted(_));
                arguments.extend((!text.is_empty() || word.iter().any(is_quoted)).then_some(text));
            } else if text.len() > MAX_PATTERN_BYTES {
                arguments.push(UNKNOWN.to_owned());
            } else {
                let mut pattern = String::new();
                let push = |text: &str, special: &[char]| push_escaped(text, special, &mut pattern);
                self.visit_segments(word, push)?;
                for alternative in expand_braces(pattern, self.budget)? {
                    for field in split_fields(&alternative) {
                        arguments.extend(glob::expand_glob(field, self.scope, self.budget)?);
                    }
                }
            }
        }
        Ok(arguments)
    }

    /// Calls `visit` with each expanded segment of `word` and its special characters.
    fn visit_segments(&self, word: &ShellWord, mut visit: impl FnMut(&str, &[char])) -> Result<()> {
        const UNQUOTED_SPECIAL: &[char] = &['*', '?', '[', '{', ',', '}'];
        const VARIABLE_SPECIAL: &[char] = &['*', '?', '[', ' ', '\t', '\n'];

        let Self { scope, budget } = self;
        let mut visit = |segment: &str, special: &[char]| {
            budget.add_cost(STEP_COST / 8 + segment.len()).map(|()| visit(segment, special))
        };
        for (index, part) in word.iter().enumerate() {
            if let WordPart::Variable { name, .. } = part {
                budget.add_cost(name.len())?;
            }
            match part {
                WordPart::Unquoted(text) if index == 0 && text.starts_with('~') => {
                    let is_home = text.starts_with("~/") || text == "~" && word.len() == 1;
                    visit(&if is_home { scope.get_variable("HOME") } else { UNKNOWN.into() }, &[])?;
                    visit(&text[1..], UNQUOTED_SPECIAL)?;
                }
                WordPart::Unquoted(text) => visit(text, UNQUOTED_SPECIAL)?,
                WordPart::Quoted(text) => visit(text, &[])?,
                WordPart::Variable { name, is_quoted: true } => {
                    visit(&scope.get_variable(name), &[])?;
                }
                WordPart::Variable { name, .. } if !scope.variables.contains_key("IFS") => {
                    visit(&scope.get_variable(name), VARIABLE_SPECIAL)?;
                }
                WordPart::Variable { .. } | WordPart::Unknown => visit(UNKNOWN, &[])?,
            }
        }
        Ok(())
    }
}

fn push_escaped(segment: &str, special: &[char], pattern: &mut String) {
    for character in segment.chars() {
        if "\\*?[{,} \t\n".contains(character) && !special.contains(&character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
}

fn split_fields(pattern: &str) -> impl Iterator<Item = &str> {
    let separators = glob::iter_unescaped(pattern).filter(|(_, c)| FIELD_SEPARATORS.contains(c));
    let mut start = 0;
    separators.map(|(offset, _)| offset).chain([pattern.len()]).filter_map(move |end| {
        let field = &pattern[start..end];
        start = end + 1;
        (!field.is_empty()).then_some(field)
    })
}

fn expand_braces(pattern: String, budget: &CostBudget) -> Result<Vec<String>> {
    let (mut expanded, mut stack) = (Vec::new(), vec![pattern]);
    while let Some(pattern) = stack.pop() {
        if expanded.len() + stack.len() > MAX_MATCH_COUNT {
            return Ok(vec![UNKNOWN.to_owned()]);
        }
        let Some(delimiters) = find_brace_list(&pattern) else {
            // The remaining braces may be a sequence expression, such as `{1..9}`.
            let is_sequence = pattern.contains("..") && pattern.contains('{');
            expanded.push(if is_sequence { pattern + UNKNOWN } else { pattern });
            continue;
        };
        budget.add_cost(delimiters.len() * (STEP_COST + pattern.len()))?;
        let prefix = &pattern[..delimiters[0]];
        let suffix = &pattern[delimiters[delimiters.len() - 1] + 1..];
        let alternative =
            |pair: &[usize]| [prefix, &pattern[pair[0] + 1..pair[1]], suffix].concat();
        stack.extend(delimiters.windows(2).rev().map(alternative));
    }
    Ok(expanded)
}

/// Returns the offsets of the braces and commas of the first outermost `{a,b}` in `pattern`.
fn find_brace_list(pattern: &str) -> Option<Vec<usize>> {
    let mut open_lists: Vec<Vec<usize>> = Vec::new();
    let mut first: Option<Vec<usize>> = None;
    for (offset, character) in glob::iter_unescaped(pattern) {
        match (character, open_lists.last_mut()) {
            ('{', _) => open_lists.push(vec![offset]),
            (',', Some(delimiters)) => delimiters.push(offset),
            ('}', Some(delimiters)) => {
                delimiters.push(offset);
                let is_first = first.as_ref().is_none_or(|old| delimiters[0] < old[0]);
                first = open_lists.pop().filter(|list| is_first && list.len() > 2).or(first);
            }
            _ => {}
        }
    }
    first
}
