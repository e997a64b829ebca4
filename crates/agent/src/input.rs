//! Reads a hook's input.

use std::io::{self, Read};

pub(crate) const BOM: &str = "\u{feff}";
/// The maximum size of a payload.
const MAX_PAYLOAD_BYTES: u64 = 64 << 20;

/// An error in reading or parsing a payload.
#[derive(Debug, thiserror::Error)]
pub enum PayloadError {
    #[error("cannot read the hook's input: {0}")]
    Io(io::Error),
    #[error("the hook's input exceeds the limit of {} MB; split the change into smaller edits", MAX_PAYLOAD_BYTES >> 20)]
    TooLarge,
    #[error("the hook's input is empty; expected the agent's JSON payload on stdin")]
    Empty,
    #[error("the hook's input is not a JSON object: {0}")]
    Malformed(serde_json::Error),
    #[error("the hook's input has no string in `tool_input.{0}`")]
    MissingArgument(&'static str),
}

/// Reads `input` to EOF. Fails if it is blank or exceeds `MAX_PAYLOAD_BYTES`.
pub(crate) fn read_input(input: impl Read) -> Result<String, PayloadError> {
    let mut bytes = Vec::with_capacity(4096);
    let mut input = input.take(MAX_PAYLOAD_BYTES + 1);
    input.read_to_end(&mut bytes).map_err(PayloadError::Io)?;
    if input.limit() == 0 {
        return Err(PayloadError::TooLarge);
    }
    let text = String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    if is_blank(&text) { Err(PayloadError::Empty) } else { Ok(text) }
}

/// Returns true if `text` has only whitespace and byte order marks.
pub(crate) fn is_blank(text: &str) -> bool {
    text.trim_start_matches(BOM).trim_start().is_empty()
}
