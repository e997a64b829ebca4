//! Repro scripts under `repro/`, whose header describes the bug that they reproduce.

use std::fmt::Write;

use reprogate_path::RepoPath;
use reprogate_repo::Repo;

use super::{Command, SourceLocation};
use crate::messages::escape::to_single_line;
use crate::reason::{Reason, Result};
use crate::workspace::read_text_file;

const HEADER_LABELS: [&str; 3] = ["REPRO:", "EXPECTED:", "OBSERVED:"];
const MAX_HEADER_LINE_COUNT: usize = 30;

/// Returns a reason if `command` runs a repro script whose header lacks one of `HEADER_LABELS`.
pub(crate) fn check_script_header(repo: &Repo, command: &Command) -> Result<Option<Reason>> {
    // Only the first file is the script. Any later file is its input.
    let script = command.list_referenced_files(repo.root()).into_iter().next();
    let Some(path) = script.filter(|path| path.starts_with("repro/")) else { return Ok(None) };
    let text = read_text_file(repo, &path)?;
    let has_label = |label: &&str| {
        let mut header = text.lines().take(MAX_HEADER_LINE_COUNT);
        header.any(|line| line.split_once(*label).is_some_and(|(_, text)| !text.trim().is_empty()))
    };
    Ok((!HEADER_LABELS.iter().all(has_label)).then_some(Reason::ScriptLacksHeader(path)))
}

/// Returns the extension and text of a script template, in the language of the first of `frames`.
///
/// The unedited template exits with 0, so it cannot be confirmed as a repro.
pub(crate) fn generate_template(
    name: &str,
    error: &str,
    frames: &[SourceLocation],
) -> (&'static str, String) {
    let call_advice = "Call the code as production did, and do not catch the error.";
    let frame_extension = frames.first().map(|frame| RepoPath(&frame.file).extension());
    let (extension, comment, advice) = match frame_extension {
        Some("py") => ("py", "#", call_advice),
        Some("js" | "mjs" | "cjs" | "ts" | "tsx" | "jsx") => ("mjs", "//", call_advice),
        _ => ("sh", "#", "Run the program as production did, and exit with its status."),
    };
    // U+2028 and U+2029 end a JavaScript comment, and `coding:` sets a Python file's encoding.
    let sanitize = |text: &str| {
        let line = to_single_line(text).replace(['\u{2028}', '\u{2029}'], " ");
        line.replace("coding:", "coding :").replace("coding=", "coding =")
    };
    let mut text = String::new();
    for (label, value) in HEADER_LABELS.iter().zip([name, "no error", error]) {
        let _ = writeln!(text, "{comment} {label} {}", sanitize(value));
    }
    for frame in frames {
        let _ = writeln!(text, "{comment}   at {}", sanitize(&frame.to_string()));
    }
    let _ = writeln!(text, "\n{comment} {advice}");
    (extension, text)
}
