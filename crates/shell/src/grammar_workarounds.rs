//! Masks the parts of a command line that tree-sitter's bash grammar is known to misparse.
//!
//! Masking preserves byte offsets, and words and operators are read from the original text, so a
//! masked byte inside quotes has no effect on the result.

/// Returns the masked copy of `text` to pass to the parser.
pub(crate) fn mask_source(text: &str) -> Vec<u8> {
    // The scanner passes code points to C's `isdigit`, which reads out of bounds for non-ASCII
    // values. Unlike bash, it also treats carriage returns and form feeds as whitespace.
    let is_supported = |byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t');
    let mut masked: Vec<_> =
        text.bytes().map(|byte| if is_supported(byte) { byte } else { b'x' }).collect();
    if text.contains("<<") {
        mask_heredocs(text, &mut masked);
        // The scanner drops the dash of `python - <<END`.
        for (offset, _) in text.match_indices(" - <<") {
            masked[offset + 1] = b'%';
        }
    }
    masked
}

/// Returns `masked` with `||` for each `|` that is next to a space, or `None` if there is none.
///
/// The grammar is ambiguous for pipelines: it parses them in quadratic time, continues them onto
/// the next line, and rejects them after `<<END 2>&1`. Lists have none of these problems.
pub(crate) fn mask_pipes(masked: &[u8]) -> Option<Vec<u8>> {
    let mut rewritten = masked.to_vec();
    for (offset, window) in masked.windows(4).enumerate() {
        match window {
            [_, b'|' | b'>' | b'\\', ..] | [_, _, _, b'|' | b'&'] => {}
            [_, _, b'|', b' '] => rewritten[offset + 3] = b'|',
            [before, b' ', b'|', _] if !b"\\|".contains(before) => rewritten[offset + 1] = b'|',
            _ => {}
        }
    }
    (rewritten != masked).then_some(rewritten)
}

/// Masks here-document lines that the scanner misparses: it ends the body at any line that starts
/// with the delimiter, and treats a backslash at the start of the body as part of the command.
fn mask_heredocs(text: &str, masked: &mut [u8]) {
    let mut open_heredoc: Option<(&str, bool)> = None;
    let mut start = 0;
    for line in text.split('\n') {
        let content = line.trim_start_matches([' ', '\t']);
        let content_start = start + line.len() - content.len();
        match open_heredoc {
            None => open_heredoc = parse_heredoc_start(line),
            Some((delimiter, strips_tabs)) => {
                if delimiter == if strips_tabs { line.trim_start_matches('\t') } else { line } {
                    open_heredoc = None;
                } else if content.starts_with(delimiter) {
                    masked[content_start] = if content.starts_with('X') { b'Y' } else { b'X' };
                } else if let [b'\\', b'!'..=b'~', ..] = content.as_bytes() {
                    masked[content_start..content_start + 2].fill(b'%');
                }
            }
        }
        start += line.len() + 1;
    }
}

/// Returns the delimiter of a here-document that `line` seems to open, and whether it strips tabs.
fn parse_heredoc_start(line: &str) -> Option<(&str, bool)> {
    let (_, rest) = line.split_once("<<")?;
    let word = rest.trim_start_matches(['-', ' ', '\'', '"', '\\']);
    let name = word.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?;
    // Delimiters are uppercase by convention. Requiring that excludes `1 << bits` and all keywords.
    let is_plausible = name.starts_with(|first: char| first.is_ascii_uppercase() || first == '_');
    is_plausible.then_some((name, rest.starts_with('-')))
}
