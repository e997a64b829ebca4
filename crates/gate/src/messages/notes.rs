//! Informational messages and next-step hints that do not indicate a failure.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use reprogate_policy::completion::ResolutionKind;
use reprogate_policy::{CONFIG, MARKER_PATH};
use reprogate_repo::swap::{BackupReason, FileBackup};
use serde::{Serialize, Serializer};

use super::lists::format_list;
use super::reasons::{FIX_HINT, get_unlock_hint};
use super::runs::format_invalid_failure;
use crate::reason::{LockCause, SkippedCheck};

/// An informational message for the user. It is serialized as its display text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum UserNote {
    SwapRecovered,
    BackedUp(FileBackup),
    AlsoBackedUp(Vec<String>),
    Superseded { files: BTreeSet<String>, backup_directory: PathBuf },
    StaleOutput { files: Vec<String>, command_lines: Vec<String> },
    ProofRunning,
    ReportNotReproduced(Vec<String>),
    UnprovenBranches(Vec<String>),
    AmendmentOpen,
    InvalidMarker,
    GatedByOpenBug,
    Amended(String),
    RecordIgnored(String),
    OriginIsCrashLocation,
    ConfirmedOnBase,

    NextStart,
    NextUnlock(LockCause),
    NextEndProbe,
    NextFix,
    NextCommit,
    NextAfterClosing(ResolutionKind),
}

impl fmt::Display for UserNote {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let text: &str = match self {
            Self::SwapRecovered => "restored the files that an interrupted proof had swapped",
            Self::BackedUp(FileBackup { path, backup_path, reason }) => {
                let description = match reason {
                    BackupReason::WrittenDuringSwap => {
                        "was modified while a proof had it swapped. Your original file is restored. The modified version"
                    }
                    BackupReason::BeforeSwap => {
                        "was not restored after a proof, because the file or the branch has changed since. Your original file"
                    }
                };
                &format!(
                    "{path} {description} is backed up in {}: merge what you need, then delete the backup",
                    backup_path.display()
                )
            }
            Self::AlsoBackedUp(paths) => &format!("also backed up: {}", format_list(paths)),
            Self::Superseded { files, backup_directory } => &format!(
                "overwritten by a later test run: {}; the previous content is backed up for 30 days in {}",
                format_list(files),
                backup_directory.display()
            ),
            Self::StaleOutput { files, command_lines } => &format!(
                "stale build output from swapped source: {}; to rebuild, run `{}`",
                format_list(files),
                command_lines.join("; ")
            ),
            Self::ProofRunning => "a proof is running, so files may be swapped",
            Self::ReportNotReproduced(files) => &format!(
                "your prompt looked like a bug report, but source changed without a failing test: {}. To prove the fix now, run `reprogate confirm -- COMMAND`",
                format_list(files)
            ),
            Self::UnprovenBranches(branches) => &format!(
                "the agent changed source on {}, and the change is not proven. For details, run `reprogate status` on that branch",
                format_list(branches)
            ),
            Self::AmendmentOpen => {
                "an amendment is open: confirmed tests may change until `reprogate verify` passes"
            }
            Self::InvalidMarker => &format!(
                "{MARKER_PATH} is ignored: it is corrupt, or `reprogate confirm` did not write it in this checkout; run `reprogate confirm` to recreate it"
            ),
            Self::GatedByOpenBug => &format!(
                "this is not a bug branch: it is gated until the bug is proven or closed and its record is committed, or until the user deletes {MARKER_PATH}"
            ),
            Self::Amended(reason) => &format!("listed for review: {reason}"),
            Self::RecordIgnored(path) => {
                &format!("git ignores {path}, but CI needs it: commit it with `git add -f`")
            }
            Self::OriginIsCrashLocation => {
                "--origin is the line that crashed: check whether the bad value originates earlier"
            }
            Self::ConfirmedOnBase => {
                "the repro passes on the working tree, so it was confirmed on base's source"
            }

            Self::NextStart => "to start fixing a bug, run `reprogate start NAME`",
            Self::NextUnlock(cause) => get_unlock_hint(*cause),
            Self::NextEndProbe => {
                "source is unlocked for debug prints; to remove them, run `reprogate probe --end`"
            }
            Self::NextFix => FIX_HINT,
            Self::NextCommit => {
                "commit the fix with .reprogate/bugs/; for the pull request, run `reprogate report`"
            }
            Self::NextAfterClosing(ResolutionKind::Handoff) => {
                "the bug was handed off with a failing test; to resume it, run `reprogate confirm`"
            }
            Self::NextAfterClosing(ResolutionKind::Waived) => {
                "source is editable; commit the fix with .reprogate/bugs/"
            }
            Self::NextAfterClosing(_) => {
                "source stays locked; to reopen the bug, run `reprogate confirm -- COMMAND`"
            }
        };
        f.write_str(text)
    }
}

impl Serialize for UserNote {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for SkippedCheck {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoSuite => {
                write!(f, "no suite ran; to check for regressions, set `suite` in {CONFIG}")
            }
            Self::SuiteDidNotStart { suite, cause } => write!(
                f,
                "no suite ran, because the detected `{suite}` did not start ({cause}); to check for regressions, set `suite` in {CONFIG}"
            ),
            Self::AddedTests { file, cause } => {
                let cause = format_invalid_failure(cause);
                write!(f, "the new tests in {file} gave no result: {cause}")
            }
            Self::MutationChecks { cause } => {
                write!(f, "the mutation checks are inconclusive: {cause}")
            }
        }
    }
}
