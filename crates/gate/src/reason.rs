//! The reasons for failed and inconclusive results, as data. The `messages` module formats them.
//!
//! A variant's name is its code in `--json`, so renaming one breaks users' scripts.

use reprogate_policy::completion::ResolutionKind;
use reprogate_repo::ObjectId;
use reprogate_runner::{FailureMismatch, InvalidFailure, InvalidPass, SuiteError};
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

use crate::tree_variant::TreeVariant;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A value on success, or the `Reason` for the failure.
pub type Decision<T> = std::result::Result<T, Reason>;

/// An error that makes the result inconclusive.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Repo(#[from] reprogate_repo::Error),
    #[error("inconclusive: {0:?}")]
    Inconclusive(Reason),
}

impl From<Reason> for Error {
    fn from(reason: Reason) -> Self {
        Self::Inconclusive(reason)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Reason {
    // The checkout or the request is invalid, so the result is inconclusive.
    NoRepository,
    NoCommits,
    BadConfig(String),
    BadBaseConfig(String),
    NoBase { is_shallow: bool },
    UnrelatedBase { name: String, is_shallow: bool },
    Busy,
    Interrupted,
    ProcessFailed(String),
    DamagedRecord { path: String, error: String },
    OutsideRepository(String),
    UnreadableTrace(String),
    TraceTooLarge(String),
    NoCommand,
    UnknownHypothesis(u32),

    // A hook denies an action.
    SourceLocked { path: String, lock: SourceLock },
    SourceChanged { files: Vec<String>, lock: SourceLock, undo: RevertHint },
    SourceChangedUnseen { files: Vec<String>, lock: SourceLock },
    UnreproducedReport(String),
    ProofStillRunning,
    TestFrozen { path: String, line: String },
    TestWeakened { path: String, line: String },
    GateFile(String),
    GateChanged { files: Vec<String>, has_record: bool },
    FilesSwapped(String),
    CommitLocked { files: Vec<String>, lock: SourceLock },
    CommitAfterCrash,
    TaskNeedsRepro(SourceLock),
    BugStillOpen,
    RecordMissing(String),

    // A command rejects the request.
    NotAFailure(InvalidFailure),
    SetupFailed,
    FirstModeFails(String),
    TooRare { failure_count: u32, run_count: u32 },
    CredentialInCommand,
    CredentialInExpect,
    ScriptLacksHeader(String),
    BadOrigin(String),
    JobNeedsOrigin,
    JobRepeated { job: String, previous_bug: String, time: String },
    BugUnfinished(String),
    BranchExists(String),
    NothingToAmend,
    NoOpenBug,
    NothingToHandOver,
    CloseWithChanges { files: Vec<String>, undo: RevertHint },
    ProbeOpen,
    NoProbe,
    ProbeNeedless,
    WorkUncommitted { branch: String, files: Vec<String> },

    // A proof fails or cannot be completed.
    NoRepro(Vec<String>),
    JobNotReproduced(String),
    OnlyWaiver(String),
    UnknownBranch,
    AlreadyMerged,
    SubmoduleMoved(String),
    NoFix { command: String, tests: Vec<String> },
    SourceNotLoaded { command: String, files: Vec<String> },
    ScratchIncomplete(Vec<String>),
    FailsInScratch(String),
    UnrelatedFailure(String),
    ChangedDuringProof(Vec<String>),
    NotVerified,
    NeedsSwap(Vec<String>),
    Sandboxed,
    TooSlowForHook { estimate_seconds: u64, remaining_seconds: u64 },
    PassesWithoutFix { command: String, variant: TreeVariant, is_commit_gone: bool },
    NoFailureWithoutFix(InvalidBaseRun),
    OtherFailureWithoutFix { command: String, variant: TreeVariant, mismatch: FailureMismatch },
    NotAPass(InvalidFixedRun),
    FlakyStillFails { command: String, cause: InvalidPass, required_pass_count: u32 },
    SuiteDidNotStart { suite: String, cause: String },
    SuiteFails { suite: String, failure: SuiteFailure },
    SuiteWorse { suite: String, failure: SuiteFailure },

    // Wraps a reason with additional context. The code is that of the wrapped reason.
    With(ReasonContext, Box<Reason>),
}

/// A run of `command` without the fix that is not a valid failure.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct InvalidBaseRun {
    pub command: String,
    pub variant: TreeVariant,
    pub cause: InvalidFailure,
    pub is_amended: bool,
}

/// A run of `command` with the fix that is not a valid pass.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct InvalidFixedRun {
    pub command: String,
    pub cause: InvalidPass,
    pub is_amended: bool,
    pub previous_failure_count: usize,
}

/// Additional context for a reason's cause or hint.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReasonContext {
    FirstDenialOfTurn,
    /// The locked file is not on base, so it may be a temporary script.
    NewFile,
    /// The reason blocks the completion of the agent's turn or task.
    AtCompletion,
    /// The result is cached from an earlier run on the same files.
    Cached,
    /// The command passed at `confirm`, so it was run again on base's source.
    RerunOnBase,
    /// The number of repro attempts whose command passed.
    PassedAttempts(usize),
    /// The run was on this tree variant instead of the current tree.
    OnVariant(TreeVariant),
    /// Repro discovery found no changed test.
    NoTestChanged,
    /// No test runner for these changed test files was found on base.
    NoRunner(Vec<String>),
    /// The tests could not be run, and this line of configuration would run them.
    NeedsCommand(String),
    /// The proof has no record, so there is nothing to amend or to confirm again.
    NoRecord,
    /// The reason is about this past commit, which can no longer be changed.
    Audited(ObjectId),
    /// The branch adds or changes these tests, and they pass without its fix.
    PassOnBase(Vec<String>),
    /// The record lists these environment variables, but they are not set.
    UnsetVariables(Vec<String>),
    /// These code files were already untracked when the bug was started.
    PreexistingFiles(Vec<String>),
    /// The request is from an unattended job. `notified` is the result of `notify`, if configured.
    Unattended {
        notified: Option<bool>,
        bug: Option<String>,
    },
}

/// A check that a proof skipped, which the report must list. `SuiteDidNotStart` applies only to a
/// suite command that was auto-detected instead of configured.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum SkippedCheck {
    NoSuite,
    SuiteDidNotStart { suite: String, cause: String },
    AddedTests { file: String, cause: InvalidFailure },
    MutationChecks { cause: String },
}

impl SkippedCheck {
    pub fn is_suite(&self) -> bool {
        matches!(self, Self::NoSuite | Self::SuiteDidNotStart { .. })
    }
}

/// The branch on which source is locked, and the cause.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceLock {
    pub branch: String,
    pub cause: LockCause,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum LockCause {
    NoRepro,
    /// An action was denied on this branch, and the turn has since switched to another.
    LeftBranch,
    /// The branch was cloned or renamed, and its record has to be confirmed again.
    NotConfirmedHere,
    Closed(ResolutionKind),
}

/// How the agent can revert its source changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum RevertHint {
    Stash(Vec<String>),
    Restore(ObjectId, Vec<String>),
    /// The files also contain changes that the agent did not make.
    OwnEditsOnly,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum SuiteFailure {
    Tests(Vec<String>),
    Errored(SuiteError),
}

impl Reason {
    /// Wraps this reason with `context`, unless that is an empty list.
    pub(crate) fn with_context(self, context: ReasonContext) -> Self {
        use ReasonContext::{PassOnBase, PreexistingFiles, UnsetVariables};
        match context {
            UnsetVariables(list) | PassOnBase(list) | PreexistingFiles(list) if list.is_empty() => {
                self
            }
            _ => Self::With(context, Box::new(self)),
        }
    }

    /// Returns the reason inside any contexts, and whether one of them satisfies `predicate`.
    pub(crate) fn unwrap_contexts(&self, predicate: fn(&ReasonContext) -> bool) -> (&Self, bool) {
        let Self::With(context, inner) = self else { return (self, false) };
        let (reason, is_found) = inner.unwrap_contexts(predicate);
        (reason, is_found || predicate(context))
    }

    /// Returns true if the reason is only that the command passed.
    pub(crate) fn is_pass(&self) -> bool {
        *self == Self::NotAFailure(InvalidFailure::Passed)
    }
}
