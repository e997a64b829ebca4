//! Splits a shell word into quoted, unquoted and expansion parts, using bash's quoting rules.

use std::ops::Range;

use crate::limits::{ParseError, Result, ensure};

pub(crate) type ShellWord = Vec<WordPart>;

pub(crate) enum WordPart {
    /// Unquoted text, which is subject to brace, glob and tilde expansion.
    Unquoted(String),
    Quoted(String),
    Variable {
        name: String,
        is_quoted: bool,
    },
    Unknown,
}

/// The quoting context of a character.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum QuoteContext {
    None,
    Double,
    /// The body of a here-document whose delimiter is not quoted.
    Heredoc,
}

/// Parses `text[range]` as a word. `expansions` are the ranges of its `$(…)`, `${…}` and similar.
///
/// Fails if the word's boundaries differ from those that the grammar found.
pub(crate) fn parse_word(
    text: &str,
    range: Range<usize>,
    expansions: &[Range<usize>],
    mut quoting: QuoteContext,
) -> Result<ShellWord> {
    let mut word = ShellWord::new();
    let mut rest = text.get(range.clone()).ok_or(ParseError)?;
    while let Some(character) = rest.chars().next() {
        let is_quoted = quoting != QuoteContext::None;
        let offset = range.end - rest.len();
        if let Ok(index) = expansions.binary_search_by_key(&offset, |expansion| expansion.start) {
            let length = expansions[index].len();
            let (expansion, after) = rest.split_at_checked(length).ok_or(ParseError)?;
            word.push(parse_expansion(expansion, is_quoted));
            rest = after;
            continue;
        }
        rest = &rest[character.len_utf8()..];
        match (character, quoting) {
            ('\\', _) => rest = parse_escape(rest, quoting, &mut word),
            ('$', _) => {
                let (part, length) = parse_dollar_expansion(rest, is_quoted)?;
                word.push(part);
                rest = &rest[length..];
            }
            ('\'', QuoteContext::None) => {
                let (content, after) = rest.split_once('\'').ok_or(ParseError)?;
                word.push(WordPart::Quoted(content.to_owned()));
                rest = after;
            }
            ('"', QuoteContext::None) => {
                quoting = QuoteContext::Double;
                word.push(WordPart::Quoted(String::new()));
            }
            ('"', QuoteContext::Double) => quoting = QuoteContext::None,
            ('`', _)
            | (' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>' | '(' | ')', QuoteContext::None) => {
                return Err(ParseError);
            }
            _ => push_char(&mut word, character, is_quoted),
        }
    }
    ensure(quoting != QuoteContext::Double)?;
    Ok(word)
}

pub(crate) fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit()) && text.chars().all(is_identifier_char)
}

fn is_identifier_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn push_char(word: &mut ShellWord, character: char, is_quoted: bool) {
    match (word.last_mut(), is_quoted) {
        (Some(WordPart::Quoted(text)), true) | (Some(WordPart::Unquoted(text)), false) => {
            text.push(character);
        }
        (_, true) => word.push(WordPart::Quoted(character.into())),
        (_, false) => word.push(WordPart::Unquoted(character.into())),
    }
}

fn parse_expansion(expansion: &str, is_quoted: bool) -> WordPart {
    let braced = expansion.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    match braced.filter(|name| is_identifier(name)) {
        Some(name) => WordPart::Variable { name: name.to_owned(), is_quoted },
        None if expansion == "$(pwd)" => WordPart::Variable { name: "PWD".to_owned(), is_quoted },
        None => WordPart::Unknown,
    }
}

/// Parses the escape sequence after a backslash into `word`, and returns the unconsumed `rest`.
fn parse_escape<'a>(rest: &'a str, quoting: QuoteContext, word: &mut ShellWord) -> &'a str {
    let mut characters = rest.chars();
    match (characters.next(), quoting) {
        (Some('\n'), _) => {}
        (Some(character), QuoteContext::None)
        | (Some(character @ '"'), QuoteContext::Double)
        | (Some(character @ ('$' | '`' | '\\')), _) => push_char(word, character, true),
        _ => {
            push_char(word, '\\', true);
            return rest;
        }
    }
    characters.as_str()
}

/// Parses the expansion in `rest`, which follows a `$`. Returns it with its length in bytes.
fn parse_dollar_expansion(rest: &str, is_quoted: bool) -> Result<(WordPart, usize)> {
    Ok(match rest.chars().next() {
        Some('(' | '{' | '[') => return Err(ParseError),
        Some('0'..='9' | '@' | '*' | '#' | '?' | '-' | '$' | '!') => (WordPart::Unknown, 1),
        Some(first) if is_identifier_char(first) => {
            let length = rest.find(|c| !is_identifier_char(c)).unwrap_or(rest.len());
            (WordPart::Variable { name: rest[..length].to_owned(), is_quoted }, length)
        }
        Some('\'') if !is_quoted => {
            let mut escaped = true;
            let is_end = |character| {
                let is_closing_quote = character == '\'' && !escaped;
                escaped = character == '\\' && !escaped;
                is_closing_quote
            };
            (WordPart::Unknown, rest.find(is_end).ok_or(ParseError)? + 1)
        }
        Some('"') if !is_quoted => (WordPart::Unknown, 0),
        _ => (WordPart::Quoted("$".to_owned()), 0),
    })
}
