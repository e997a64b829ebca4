//! The user-facing messages for every reason and note. No other module formats a failure.
//!
//! They are in this crate, not the CLI, because the event log and the record store some of them.

pub mod agent_instructions;
pub mod escape;
mod lists;
mod notes;
mod reasons;
mod runs;
mod unrecorded_hints;

use std::fmt;

pub use lists::format_list;
pub(crate) use lists::quote_shell_args;
pub use notes::UserNote;
pub(crate) use runs::{format_failure, format_invalid_pass};
use serde::Serialize;

use crate::reason::{Error, Reason};

/// The user-facing form of a reason: a stable code, the cause and a hint for the next step.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    pub code: &'static str,
    pub cause: String,
    pub hint: String,
}

impl From<&Reason> for Diagnostic {
    fn from(reason: &Reason) -> Self {
        let code = match reason {
            Reason::With(_, inner) => Self::from(&**inner).code,
            Reason::NotAFailure(detail) => detail.into(),
            Reason::NotAPass(run) => (&run.cause).into(),
            reason => reason.into(),
        };
        let (cause, hint) = reasons::format_cause_and_hint(reason);
        Self { code, cause, hint }
    }
}

impl From<&Error> for Diagnostic {
    fn from(error: &Error) -> Self {
        match error {
            Error::Inconclusive(reason) => reason.into(),
            Error::Repo(error) => error.into(),
        }
    }
}

impl From<&reprogate_repo::Error> for Diagnostic {
    fn from(error: &reprogate_repo::Error) -> Self {
        use reprogate_repo::Error as E;
        let hint = match error {
            E::Libgit2(_) | E::RepositoryRejected(_) => "run `git status` here, and fix the error that it reports".into(),
            E::WorktreeElsewhere { git_dir, .. } => format!(
                "run reprogate in that directory, after creating a `.git` file there that contains `gitdir: {}`",
                git_dir.display()
            ),
            E::Utf16(_) => "save the file as UTF-8".into(),
            E::NoGit => "install git, or add its directory to PATH".into(),
            E::NotUtf8(_) => "rename the file".into(),
            E::UnsupportedVersion { .. } => "upgrade reprogate".into(),
            E::GitReadOnly => "pass `--here` to gate the current branch".into(),
            E::IndexBusy(lock) => {
                format!("wait for the git command to finish; if none is running, remove {}", lock.display())
            }
            E::DamagedJournal(directory) => {
                format!("your files are backed up in {0}/old; restore them, then remove {0}", directory.display())
            }
            E::MoveFailed { .. } => "take ownership of the file and its directory with `chown`, and check that neither is a mount point".into(),
            E::File(_) | E::Git { .. } => String::new(),
        };
        Self { code: error.into(), cause: error.to_string(), hint }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let label = if self.hint.is_empty() { "" } else { "\nhint: " };
        write!(f, "{}{label}{}", self.cause, self.hint)
    }
}

/// Returns every code that a [`Diagnostic`] from this crate can have.
pub fn list_codes() -> impl Iterator<Item = &'static str> {
    use reprogate_runner::{InvalidFailure, InvalidPass};
    use strum::VariantNames;
    let codes = [Reason::VARIANTS, InvalidFailure::VARIANTS, InvalidPass::VARIANTS].concat();
    let codes = codes.into_iter().chain(reprogate_repo::Error::VARIANTS.iter().copied());
    codes.filter(|code| !["with", "not-a-failure", "not-a-pass"].contains(code))
}

/// Returns the cause of `reason` without any quoted test output, so that it is safe to commit.
pub(crate) fn format_cause_for_record(reason: &Reason) -> String {
    match reason {
        Reason::NotAFailure(cause) => runs::summarize_invalid_failure(cause).to_owned(),
        Reason::With(_, inner) => format_cause_for_record(inner),
        _ => Diagnostic::from(reason).cause,
    }
}
