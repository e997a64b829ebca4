//! Parses and applies the hunks of an update section in the `apply_patch` format.

#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub(crate) struct PatchHunk {
    /// The text after `@@`: a context line that precedes the change.
    anchor: Option<String>,
    old: Vec<String>,
    new: Vec<String>,
    is_at_eof: bool,
}

pub(crate) fn parse_hunks(body: &[&str]) -> Option<Vec<PatchHunk>> {
    let mut hunks = vec![PatchHunk::default()];
    for line in body {
        if let Some(anchor) = line.strip_prefix("@@") {
            let anchor = anchor.strip_prefix(' ').filter(|anchor| !anchor.trim().is_empty());
            hunks.push(PatchHunk { anchor: anchor.map(str::to_owned), ..PatchHunk::default() });
            continue;
        }
        let hunk = hunks.last_mut()?;
        let text = || line.get(1..).unwrap_or_default().to_owned();
        match line.chars().next() {
            Some('+') => hunk.new.push(text()),
            Some('-') => hunk.old.push(text()),
            Some(' ') | None => {
                hunk.old.push(text());
                hunk.new.push(text());
            }
            _ if line.trim_end() == "*** End of File" => hunk.is_at_eof = true,
            _ => return None,
        }
    }
    Some(hunks)
}

/// Applies `hunks` to `text`. Returns the result with LF endings, or `None` if a hunk has no match.
pub(crate) fn apply_hunks(hunks: &[PatchHunk], text: &str) -> Option<String> {
    let lines: Vec<_> = text.lines().collect();
    let (mut result, mut appended) = (Vec::new(), Vec::new());
    let (mut copied, mut next) = (0, 0);
    for hunk in hunks {
        if let Some(anchor) = &hunk.anchor {
            next = find_lines(&lines, std::slice::from_ref(anchor), next, false)? + 1;
        }
        let (mut old, mut new) = (&hunk.old[..], &hunk.new[..]);
        // The clients append a hunk without context lines at EOF, ignoring its anchor.
        if old.is_empty() {
            appended.extend(new.iter().map(String::as_str));
            continue;
        }
        let mut match_index = find_lines(&lines, old, next, hunk.is_at_eof);
        // A trailing empty line may represent the file's final newline, or just separate sections.
        if match_index.is_none() && old.last().is_some_and(String::is_empty) {
            old = &old[..old.len() - 1];
            new = new.strip_suffix(&[String::new()]).unwrap_or(new);
            match_index = find_lines(&lines, old, next, hunk.is_at_eof);
        }
        let start = match_index?;
        result.extend(&lines[copied..start]);
        result.extend(new.iter().map(String::as_str));
        next = start + old.len();
        copied = next;
    }
    result.extend(&lines[copied..]);
    Some(result.into_iter().chain(appended).flat_map(|line| [line, "\n"]).collect())
}

/// Returns the index of `needle` in `lines[from..]`, preferring exact matches to trimmed ones.
fn find_lines(lines: &[&str], needle: &[String], from: usize, is_at_eof: bool) -> Option<usize> {
    let last = lines.len().checked_sub(needle.len())?;
    let first = if is_at_eof { last.max(from) } else { from };
    let trims: [fn(&str) -> &str; 3] = [|line| line, str::trim_end, str::trim];
    trims.into_iter().find_map(|trim| {
        (first..=last).find(|start| {
            lines[*start..].iter().zip(needle).all(|(line, expected)| trim(line) == trim(expected))
        })
    })
}
