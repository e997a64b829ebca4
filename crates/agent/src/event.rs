//! The agent-independent representation of a hook's input.

use std::path::PathBuf;

use crate::edit::EditOperation;
use crate::json::LazyObject;
use crate::{Edit, Patch, PayloadError};

/// The parsed input of one hook invocation.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Payload {
    pub session_id: Option<String>,
    /// Identifies the turn.
    pub prompt_id: Option<String>,
    /// Set if the caller is a subagent.
    pub subagent_id: Option<String>,
    pub cwd: Option<PathBuf>,
    pub action: Action,
    /// Set if this is a `session-start` invocation.
    pub start_reason: Option<StartReason>,
    /// The user's prompt, for a prompt submission event.
    pub prompt_text: String,
    /// True if the agent's final message asks the user a question.
    pub asks_question: bool,
    /// True if a stop was already blocked in this turn.
    pub is_stop_hook_active: bool,
    /// True if the turn is paused for a subagent. Excludes background shells, which may never exit.
    pub waits_for_subagent: bool,
    pub task_subject: String,
}

impl Payload {
    /// Joins `directory`, which may be relative, to `cwd` if the action is a shell command.
    pub(crate) fn with_working_directory(mut self, directory: Option<String>) -> Self {
        if let (Some(directory), Action::Shell(_) | Action::UnsupportedShell) =
            (directory, &self.action)
        {
            self.cwd = Some(self.cwd.unwrap_or_default().join(directory));
        }
        self
    }
}

/// The event that triggered `session-start`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum StartReason {
    /// A session was started, resumed or cleared, or the payload has no event name.
    Session,
    /// A session was started, but its first prompt may already have started a turn.
    LateSession,
    /// The context was compacted, which can happen in the middle of a turn.
    Compaction,
    Prompt,
    /// A background task finished, which the client reports as a user prompt.
    Notification,
}

/// The tool call that the agent is about to make, or has just made.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub enum Action {
    /// An edit tool call. `path` is not normalized, and may be relative.
    Edit { path: PathBuf, edit: Edit },
    /// A call that writes, moves or removes any number of files.
    Patch(Patch),
    /// A bash command line.
    Shell(String),
    /// A command for a shell whose syntax is not supported, such as PowerShell.
    UnsupportedShell,
    #[default]
    Other,
    /// An event that does not belong to the turn: a subagent's prompt or stop, or any event from an
    /// agent that runs hooks configured in another agent's settings.
    Ignored,
}

impl Action {
    /// Creates an `Edit` that applies `change` to the file named by the argument `key` of `input`.
    pub(crate) fn new_edit(
        input: &LazyObject,
        key: &'static str,
        change: EditOperation,
    ) -> Result<Self, PayloadError> {
        let path = input.get_non_empty(key).ok_or(PayloadError::MissingArgument(key))?;
        Ok(Self::Edit { path: path.into(), edit: Edit(vec![change]) })
    }
}

/// Returns true if the last two paragraphs of `message` have a question. Options often follow one.
pub(crate) fn ends_with_question(message: &str) -> bool {
    let outside_code_blocks = message.split("```").step_by(2).flat_map(|part| part.split("\n\n"));
    let paragraphs: Vec<_> =
        outside_code_blocks.filter(|paragraph| !paragraph.trim().is_empty()).collect();
    let mut words = paragraphs.iter().rev().take(2).flat_map(|text| text.split_whitespace());
    words.any(|word| word.trim_end_matches(['*', '_', ')', '"']).ends_with(['?', '？']))
}
