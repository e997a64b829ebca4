//! The agent-independent representation of a hook's response.

use std::borrow::Cow;

/// Claude Code moves output of over 10,000 characters to a file, which the model may never read.
const MAX_MESSAGE_BYTES: usize = 9_000;
const TRUNCATION_MARKER: &str = "\n[... truncated ...]\n";

/// A hook's decision.
#[derive(Clone, PartialEq, Eq, Debug, strum::IntoStaticStr)]
pub enum HookResponse {
    Allow,
    /// Blocks the action and sends the reason to the model.
    Block(String),
    /// Makes the client prompt the user for permission before the tool runs. Only for `pre-edit`.
    Ask(String),
    /// Allows the action and shows a message to the user.
    Notice(String),
    /// Adds `text` to the model's context and shows `notice` to the user. Only for `session-start`.
    Context {
        text: String,
        notice: Option<String>,
        /// True if this responds to a prompt submission, false if to a session start.
        is_for_prompt: bool,
    },
}

/// The exit code, stdout and stderr of the hook process.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct HookOutput {
    pub exit_code: u8,
    pub stdout: String,
    pub stderr: String,
}

impl HookOutput {
    pub(crate) fn from_json(output: &serde_json::Value) -> Self {
        Self { stdout: format!("{output}\n"), ..Self::default() }
    }
}

/// Truncates `text` to `MAX_MESSAGE_BYTES`, keeping its start (the cause) and its end (the hint).
pub(crate) fn truncate_middle(text: &str) -> Cow<'_, str> {
    let text = text.trim_end();
    if text.len() <= MAX_MESSAGE_BYTES {
        return text.into();
    }
    let half = (MAX_MESSAGE_BYTES - TRUNCATION_MARKER.len()) / 2;
    let head = &text[..text.floor_char_boundary(half)];
    let tail = &text[text.ceil_char_boundary(text.len() - half)..];
    format!("{head}{TRUNCATION_MARKER}{tail}").into()
}
