//! Predicts a command's stdout, where it can be determined statically.

use std::path::PathBuf;

use crate::WriteEffect;
use crate::limits::MAX_BYTES;
use crate::scope::{ShellState, is_known};
use crate::syntax::WriteMode;

/// The predicted content of a pipe or redirection.
#[derive(Clone, Default)]
pub(crate) enum Stream {
    Text(String),
    File(PathBuf),
    /// A file's content from git. Writing it restores the file, so the write is not reported.
    GitObject,
    #[default]
    Unknown,
}

impl Stream {
    pub fn from_text(text: String) -> Stream {
        if is_known(&text) { Stream::Text(text) } else { Stream::Unknown }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Stream::Text(text) = self { Some(text) } else { None }
    }

    /// Returns the effect of writing this stream to a file in `mode`, or `None` if not reported.
    pub fn to_effect(&self, mode: WriteMode) -> Option<WriteEffect> {
        let text = self.as_text().map(str::to_owned);
        match (self, mode) {
            (Stream::GitObject, _) => None,
            (Stream::File(path), WriteMode::Replace) => Some(WriteEffect::CopyOf(path.clone())),
            (_, WriteMode::Replace) => Some(WriteEffect::Replace(text)),
            (_, WriteMode::Append) => Some(WriteEffect::Append(text)),
        }
    }
}

pub(crate) fn predict_stdout(
    program: &str,
    arguments: &[&str],
    input: Stream,
    scope: &ShellState,
) -> Stream {
    let to_stream = |text: Option<String>| text.map_or(Stream::Unknown, Stream::from_text);
    match (program, arguments) {
        (":" | "true", _) | ("cat", ["/dev/null"]) => Stream::Text(String::new()),
        ("echo", ["-n", operands @ ..]) => to_stream(predict_echo(operands)),
        ("echo", operands) => to_stream(predict_echo(operands).map(|line| line + "\n")),
        ("printf", [format, values @ ..]) => to_stream(predict_printf(format, values)),
        ("cat", [] | ["-"]) | ("tee", _) => input,
        ("cat", [file]) if !file.starts_with('-') => {
            let path = scope.resolve_path(file).filter(|path| path.is_file());
            path.map_or(Stream::Unknown, Stream::File)
        }
        _ => Stream::Unknown,
    }
}

/// Returns `None` for options and backslashes, whose handling by `echo` differs between shells.
fn predict_echo(operands: &[&str]) -> Option<String> {
    Some(operands.join(" ")).filter(|line| !line.starts_with('-') && !line.contains('\\'))
}

fn predict_printf(format: &str, values: &[&str]) -> Option<String> {
    let mut text = String::new();
    let mut values = values.iter();
    loop {
        let remaining_count = values.len();
        let mut characters = format.chars();
        while let Some(character) = characters.next() {
            match character {
                '\\' | '%' => text.push_str(match (character, characters.next()?) {
                    ('\\', 'n') => "\n",
                    ('\\', 't') => "\t",
                    ('\\', '\\') => "\\",
                    ('%', '%') => "%",
                    ('%', 's') => values.next().unwrap_or(&""),
                    _ => return None,
                }),
                _ => text.push(character),
            }
        }
        if format.starts_with('-') || text.len() > MAX_BYTES {
            return None;
        }
        // `printf` reuses `format` while it consumes values and some remain.
        if values.len() == 0 || values.len() == remaining_count {
            return Some(text);
        }
        // Each iteration scans all of `format`, even if it prints nothing.
        if values.len().saturating_mul(format.len()) > MAX_BYTES {
            return None;
        }
    }
}
