//! Notifies the user through the `notify` command in the configuration.

use std::time::Duration;

use reprogate_repo::swap::WorktreeLock;
use reprogate_runner::Termination;

use crate::bug::Command;
use crate::exec::{Console, Executor, RunRequest};
use crate::reason::Result;
use crate::workspace::{Secrets, WorktreeDiff};

const NOTIFY_TIMEOUT: Duration = Duration::from_mins(1);

/// Runs the `notify` command with `text` on standard input, so that the shell never interprets it.
/// Returns whether the command succeeded, or `None` if none is configured.
pub(super) fn send_notification(
    text: &str,
    tree: &WorktreeDiff,
    lock: &WorktreeLock,
    console: &mut dyn Console,
) -> Result<Option<bool>> {
    let Some(line) = &tree.config.notify else { return Ok(None) };
    let store = tree.repo.get_store();
    store.write_bytes("notice.md", text.as_bytes())?;
    let mut command = Command::from_shell_line(&format!("exec < \"$1\"; shift\n{line}"));
    command.argv.extend(["notify".into(), store.get_path("notice.md").display().to_string()]);
    let request = RunRequest { timeout: Some(NOTIFY_TIMEOUT), ..RunRequest::new(&command) };
    let run = Executor::new(tree, lock, Secrets::new(), console)?.run_command(&request)?;
    Ok(Some(run.termination == Termination::Exited(0)))
}
