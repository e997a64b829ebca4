//! The cause and hint messages of each [`Reason`]. Every hint gives an action that resolves it.

use reprogate_policy::completion::ResolutionKind;
use reprogate_policy::confirmed_lines::truncate_line;
use reprogate_policy::{CONFIG, LOCKED_STASH_MESSAGE, TRACKING_FILE};
use reprogate_repo::scratch::MAX_COPY_BYTES;
use reprogate_runner::{InvalidFailure, InvalidPass, MAX_REQUIRED_PASS_COUNT};

use super::agent_instructions::{BRIEF_INSTRUCTIONS, CONFIRM_HINT};
use super::lists::{format_list, quote_shell_args};
use super::runs::{
    format_invalid_failure, format_invalid_failure_hint, format_invalid_pass, format_mismatch,
    format_suite_failure,
};
use super::unrecorded_hints::{format_audit_hint, format_unrecorded_hint};
use crate::reason::{
    InvalidBaseRun, InvalidFixedRun, LockCause, Reason, ReasonContext, RevertHint, SourceLock,
};

const AMEND_HINT: &str =
    "if the tests had to change, run `reprogate amend REASON`, then `reprogate verify`";
const REPLACE_HINT: &str =
    "if the repro itself has to change, run `reprogate confirm --replace -- COMMAND`";
pub(super) const FIX_HINT: &str = "fix the cause, then run `reprogate verify`";
const VERIFY_HINT: &str = "run `reprogate verify`";
const FETCH_ARGS: &str = "origin '+refs/heads/*:refs/remotes/origin/*'";

/// Builds a `(cause, hint)` pair from two `format!` argument lists separated by `;`.
macro_rules! format_messages {
    ($cause:literal $(, $arg:expr)*; $($hint:tt)+) => {
        (format!($cause $(, $arg)*), format!($($hint)+))
    };
}

#[expect(clippy::too_many_lines, reason = "one table is easier to search than several")]
pub(super) fn format_cause_and_hint(reason: &Reason) -> (String, String) {
    use {InvalidFailure as F, InvalidPass as P, Reason as R};
    match reason {
        R::NoRepository => format_messages!("this is not a git repository";
            "change to your project's checkout, or run `git init`"),
        R::NoCommits => format_messages!(
            "the repository has no commits, so there is no base to compare with";
            "create an initial commit: `git add -A && git commit -m Start`"),
        R::BadConfig(error) => format_messages!("failed to parse {CONFIG}: {error}";
            "ask the user to fix the file, or run `git restore {CONFIG}`"),
        R::BadBaseConfig(error) => format_messages!("failed to parse {CONFIG} on base: {error}";
            "fix the file on the base branch, then merge or rebase"),
        R::NoBase { is_shallow } => format_messages!(
            "cannot determine base: this checkout has no other branch";
            "{}", format_fetch_hint(*is_shallow)),
        R::UnrelatedBase { name, is_shallow } => format_messages!(
            "this checkout has no history in common with base `{name}`";
            "{}", format_fetch_hint(*is_shallow)),
        R::Busy => format_messages!("another reprogate command is running tests in this worktree";
            "wait for that command to finish, then retry"),
        R::Interrupted => format_messages!("interrupted; your source files are unchanged";
            "run the command again"),
        R::ProcessFailed(error) => format_messages!("cannot run a process: {error}";
            "run the command again"),
        R::DamagedRecord { path, error } => format_messages!(
            "the record {path} is corrupt: {error}";
            "restore it with `git restore`, or delete it and run `reprogate confirm -- COMMAND` again"),
        R::OutsideRepository(path) => format_messages!("{path} is outside this repository";
            "run `reprogate status PATH` in the repository that contains it"),
        R::UnreadableTrace(error) => format_messages!("{error}";
            "pass `--from` an error with its stack trace, or omit the option"),
        R::TraceTooLarge(path) => format_messages!("{path} exceeds the limit of 16 MB";
            "reduce the file to one traceback or event"),
        R::NoCommand => format_messages!("no command was given, and this branch has none recorded";
            "{CONFIRM_HINT}"),
        R::UnknownHypothesis(number) => format_messages!(
            "no hypothesis H{number} was confirmed on this machine";
            "copy its command from {TRACKING_FILE}, and run `reprogate confirm -- COMMAND`"),

        R::SourceLocked { path, lock } => format_messages!(
            "source in {path} is locked: {}", format_lock_cause(lock);
            "{}; if this file is a test, the user can list it under [paths] in {CONFIG}", get_unlock_hint(lock.cause)),
        R::SourceChanged { files, lock, undo } => {
            let (revert, unlock) = (format_revert_hint(undo), get_unlock_hint(lock.cause));
            let hint = match lock.cause {
                LockCause::NotConfirmedHere => unlock.to_owned(),
                _ => format!("{revert}; or keep the change, and {unlock}"),
            };
            format_messages!("source changed while it is locked: {}\n{}", format_list(files), format_lock_cause(lock); "{hint}")
        }
        R::SourceChangedUnseen { files, lock } => format_messages!(
            "source changed while it is locked, outside your recorded tool calls: {}\n{}", format_list(files), format_lock_cause(lock);
            "if you did not make the change, keep it and tell the user; if you did, revert your edits, or {}", get_unlock_hint(lock.cause)),
        R::UnreproducedReport(path) => format_messages!(
            "the prompt looks like a bug report, and {path} is source, but the bug has not been reproduced";
            "first run `reprogate start NAME` (add `--here` to stay on this branch); if this is not a bug, repeat the edit and it will be allowed"),
        R::ProofStillRunning => format_messages!(
            "a proof is still running, so its verdict is not known";
            "wait for the proof to finish, then run `reprogate status`"),
        R::TestFrozen { path, line } => format_messages!(
            "{path} is a confirmed test, and this edit would change or remove its line `{}`", truncate_line(line);
            "add lines instead; if the test is wrong or has to change, first run `reprogate amend REASON`"),
        R::TestWeakened { path, line } => format_messages!(
            "{path} is a confirmed test, and its line `{}` was changed or removed", truncate_line(line);
            "restore the line; if the test is wrong or has to change, run `reprogate amend REASON`"),
        R::GateFile(path) => format_messages!(
            "{path} is a protected file, which only reprogate or the user may change";
            "ask the user to make this change; for the next step, run `reprogate status`"),
        R::GateChanged { files, has_record } => format_messages!(
            "protected files changed in this turn: {}", format_list(files);
            "if you changed them, revert the change; otherwise tell the user{}",
            if *has_record { "; `reprogate verify` regenerates this bug's record" } else { "" }),
        R::FilesSwapped(path) => format_messages!(
            "{path} cannot be edited while a proof has this worktree's files swapped";
            "wait for `reprogate verify` to finish, then repeat the edit"),
        R::CommitLocked { files, lock } => format_messages!(
            "this commit changes source ({}), but {}", format_list(files), format_lock_cause(lock);
            "{}; for a fix that needs no test, the user can run `reprogate waive REASON`", get_unlock_hint(lock.cause)),
        R::CommitAfterCrash => format_messages!(
            "an interrupted proof left files swapped, so this commit may contain base's source; your files are now restored";
            "check `git status`, stage the restored files, and commit again"),
        R::TaskNeedsRepro(lock) => format_messages!(
            "this task cannot be completed: {}", format_lock_cause(lock);
            "{}; to close the bug without a fix, run `reprogate close no-repro --note TEXT`", get_unlock_hint(lock.cause)),
        R::BugStillOpen => format_messages!("the bug was not reproduced, and is still open";
            "try another test, or report your findings with `reprogate close no-repro --note TEXT`"),
        R::RecordMissing(path) => format_messages!(
            "CI needs the record {path}, which is missing or changed";
            "regenerate it with `reprogate verify`"),

        R::NotAFailure(detail) => {
            (format_invalid_failure(detail), format_invalid_failure_hint(detail))
        }
        R::SetupFailed => format_messages!("the `setup` command failed";
            "fix the `--setup` command, or `setup` in {CONFIG}; a proof reads that file from the base branch"),
        R::FirstModeFails(mode) => format_messages!(
            "the test fails in the first mode, {mode}, which must pass";
            "fix the test, or list a passing value first in `--modes`"),
        R::TooRare { failure_count, run_count } => format_messages!(
            "the command failed in only {failure_count} of {run_count} runs, so proving a fix would need more than {MAX_REQUIRED_PASS_COUNT} passing runs";
            "make the test trigger the bug more often, or increase the sample with `--runs {}`", run_count.saturating_mul(3)),
        R::CredentialInCommand => format_messages!(
            "the command contains a credential, which would be committed in the record";
            "pass it in an environment variable, whose value is not recorded: `reprogate confirm -- API_TOKEN=... sh -c 'COMMAND \"$API_TOKEN\"'`"),
        R::CredentialInExpect => format_messages!(
            "--expect contains a credential, which would be committed in the record";
            "pass `--expect` a different part of the failure output"),
        R::ScriptLacksHeader(path) => format_messages!(
            "{path} has no header with REPRO:, EXPECTED: and OBSERVED: lines";
            "add those lines in a comment at the top, describing the bug, the expected result and the observed result; then rerun `reprogate confirm`"),
        R::BadOrigin(origin) => format_messages!(
            "--origin {origin} is not a line of code in this repository";
            "pass the FILE:LINE where the bad value originates, which is often not the line that crashes"),
        R::JobNeedsOrigin => format_messages!(
            "an unattended repair requires --origin (where the bad value originates) and --affects (the other callers of that code)";
            "run `reprogate confirm --origin FILE:LINE --affects TEXT -- COMMAND`"),
        R::JobRepeated { job, previous_bug, time } => format_messages!(
            "the job {job} failed again within 24 hours of its last automated fix ({previous_bug}, at {time})";
            "tell the user"),
        R::BugUnfinished(branch) => format_messages!(
            "{branch} already has a confirmed bug that is not fixed";
            "fix or close that bug first; for its state, run `reprogate status`"),
        R::BranchExists(branch) => format_messages!("the branch {branch} already exists";
            "choose another name, or resume that branch: `git switch {}`", quote_shell_args([branch])),
        R::WorkUncommitted { branch, files } => format_messages!(
            "{branch} has uncommitted changes that would carry over to the new bug branch: {}", format_list(files);
            "commit them with `git add` and `git commit`, then rerun `reprogate start`; if they are not yours, ask the user"),
        R::NothingToAmend => format_messages!(
            "no repro is confirmed on this branch, so tests are already editable";
            "{CONFIRM_HINT}"),
        R::NoOpenBug => format_messages!("no bug is open on this branch";
            "open one with `reprogate start NAME --here`"),
        R::NothingToHandOver => format_messages!("there is no failing test to hand off";
            "{CONFIRM_HINT}"),
        R::CloseWithChanges { files, undo } => format_messages!(
            "cannot close a bug without a fix while source has changes: {}", format_list(files);
            "{}, and rerun `reprogate close`; or keep the change, and {CONFIRM_HINT}", format_revert_hint(undo)),
        R::ProbeOpen => format_messages!(
            "a probe is open, so source may still contain debug prints";
            "remove them with `reprogate probe --end`"),
        R::NoProbe => format_messages!("no probe is open"; "open one with `reprogate probe`"),
        R::ProbeNeedless => format_messages!("source is not locked, so no probe is needed";
            "edit source directly; for the next step, run `reprogate status`"),

        R::NoRepro(files) => format_messages!(
            "source changed with no repro: {}", format_list(files);
            "{CONFIRM_HINT}, and commit .reprogate/bugs/ with the fix"),
        R::JobNotReproduced(job) => format_messages!("the failure of the job {job} has no repro";
            "{CONFIRM_HINT}"),
        R::OnlyWaiver(note) => format_messages!("the fix has no repro, only a waiver: {note}";
            "to accept the waiver, a reviewer runs `reprogate verify --allow-waiver`"),
        R::UnknownBranch => format_messages!("HEAD is detached, so the branch name is unknown";
            "run `reprogate verify --branch NAME`"),
        R::AlreadyMerged => format_messages!(
            "base already contains every commit of this branch, so the branch appears to be merged";
            "to prove a merged fix, pass a commit that precedes it: `reprogate verify --base COMMIT`"),
        R::SubmoduleMoved(path) => format_messages!(
            "the fix updates the submodule {path}, and a proof cannot swap submodules";
            "prove the fix in the submodule's repository; in this one, the user can run `reprogate waive REASON`"),
        R::NoFix { command, tests } => format_messages!(
            "no source differs from base, so there is no fix for {}",
            if tests.is_empty() { format!("`{command}`") } else { format_list(tests) };
            "{FIX_HINT}; if only a failing test was requested, run `reprogate close handoff --note TEXT`; if an existing test on base is wrong, run `reprogate amend REASON` and fix it"),
        R::ChangedDuringProof(files) => format_messages!(
            "files kept changing during the test run, so their current content is untested: {}", format_list(files);
            "wait for the edits to finish, or add generated files to .gitignore; then {VERIFY_HINT}"),
        R::SourceNotLoaded { command, files } => format_messages!(
            "`{command}` does not load {} from the scratch checkout: it uses an installed copy or an earlier build, or does not test that code", format_list(files);
            "if the tests need a build or an install step, set it as `setup` in {CONFIG}"),
        R::ScratchIncomplete(paths) => format_messages!(
            "no test passed in the scratch checkout, which omits {} because of the size limit", format_list(paths);
            "free disk space, or move files that the tests do not need out of the checkout; at most {} GiB of untracked files are copied", MAX_COPY_BYTES >> 30),
        R::FailsInScratch(command) => format_messages!(
            "`{command}` passes in the worktree, but not in the scratch checkout; with `CI=true`, this check runs in the worktree";
            "check whether the command depends on the checkout's absolute path"),
        R::UnrelatedFailure(command) => format_messages!(
            "`{command}` fails without the fix, but nothing shows that a new or changed test causes that";
            "pass a command that runs only those tests: `reprogate verify -- COMMAND`"),
        R::NotVerified => format_messages!("no proof has been run on the current working tree";
            "{VERIFY_HINT}"),
        R::NeedsSwap(tests) => format_messages!(
            "the tests or base changed since `confirm`, so the proof{} must swap files, which hooks cannot do",
            if tests.is_empty() { String::new() } else { format!(" of {}", format_list(tests)) };
            "{VERIFY_HINT}"),
        R::Sandboxed => format_messages!(
            "your commands run in a sandbox, and a hook would run the tests outside it";
            "{VERIFY_HINT}"),
        R::TooSlowForHook { estimate_seconds, remaining_seconds } => format_messages!(
            "the tests need {estimate_seconds}s or more, but the hook has {remaining_seconds}s before its timeout";
            "{VERIFY_HINT}"),
        R::PassesWithoutFix { command, variant, is_commit_gone: true } => format_messages!(
            "`{command}` passes on {variant}, and the commit where it was confirmed is no longer on the branch";
            "if this branch introduced the bug: revert the fix and commit, run `reprogate confirm`, then reapply the fix; otherwise make the test fail without the fix"),
        R::PassesWithoutFix { command, variant, .. } => format_messages!(
            "`{command}` passes on {variant}, so it does not reproduce the bug";
            "make the test fail without the fix; if it depends on git-ignored build output or packages, pass the build command to `reprogate confirm --setup LINE`; then {VERIFY_HINT}"),
        R::NoFailureWithoutFix(InvalidBaseRun { command, variant, cause, is_amended }) => {
            let hint = match cause {
                F::DidNotBuild(_) => format!(
                    "move the tests that need the fix's new code to a separate file, then {VERIFY_HINT}; {REPLACE_HINT}"
                ),
                F::DidNotStart(_) | F::Outage(_) | F::TimedOut => {
                    format_invalid_failure_hint(cause)
                }
                _ => get_test_change_hint(*is_amended).to_owned(),
            };
            format_messages!("`{command}` does not reproduce the bug on {variant}: {}", format_invalid_failure(cause); "{hint}")
        }
        R::OtherFailureWithoutFix { command, variant, mismatch } => format_messages!(
            "`{command}` does not reproduce the bug on {variant}: {}", format_mismatch(mismatch);
            "{AMEND_HINT}"),
        R::NotAPass(InvalidFixedRun { command, cause, is_amended, previous_failure_count }) => {
            let hint = match cause {
                P::DidNotStart(_) => {
                    format!("install or activate the command's dependencies, then {VERIFY_HINT}")
                }
                P::StillFails(tests) if (1..*previous_failure_count).contains(&tests.len()) => {
                    format!(
                        "{FIX_HINT}; if those tests fail for another reason, exclude them with `reprogate confirm --replace -- COMMAND`"
                    )
                }
                P::StillFails(_) | P::DidNotBuild(_) | P::TimedOut | P::Unfinished => {
                    FIX_HINT.to_owned()
                }
                _ => format!("make the confirmed tests run; {}", get_test_change_hint(*is_amended)),
            };
            format_messages!("`{command}` does not pass: {}", format_invalid_pass(cause); "{hint}")
        }
        R::FlakyStillFails { command, cause, required_pass_count } => format_messages!(
            "`{command}` does not pass: {}; this flaky repro requires {required_pass_count} consecutive passes", format_invalid_pass(cause);
            "a rerun on the same code is not accepted: change the fix, then {VERIFY_HINT}"),
        R::SuiteDidNotStart { suite, cause } => format_messages!(
            "the suite `{suite}` did not start: {cause}";
            "install or activate its dependencies, or fix `suite` in the base branch's {CONFIG}; then {VERIFY_HINT}"),
        R::SuiteFails { suite, failure } => format_messages!(
            "the suite `{suite}` fails: {}", format_suite_failure(failure);
            "fix the failure if your change caused it; to compare with base, {VERIFY_HINT}"),
        R::SuiteWorse { suite, failure } => format_messages!(
            "the suite `{suite}` has a failure that base does not: {}", format_suite_failure(failure);
            "fix the regression, then {VERIFY_HINT}; to change a test that asserts the buggy behavior, run `reprogate amend REASON`; move another bug's failing test to its own branch"),

        R::With(context, reason) => format_with_context(context, reason),
    }
}

fn format_with_context(context: &ReasonContext, reason: &Reason) -> (String, String) {
    let (cause, mut hint) = format_cause_and_hint(reason);
    match context {
        ReasonContext::FirstDenialOfTurn => (format!("{cause}\n{BRIEF_INSTRUCTIONS}"), hint),
        ReasonContext::Cached => (cause + " (cached from the last run on the same files)", hint),
        ReasonContext::NewFile => format_messages!("{cause}";
            "put temporary scripts under repro/, which is not locked; otherwise {hint}"),
        ReasonContext::AtCompletion => (format!("the fix is not proven: {cause}"), hint),
        ReasonContext::RerunOnBase => {
            if matches!(reason, Reason::NotAFailure(InvalidFailure::DidNotBuild(_))) {
                hint = format!(
                    "move the tests that need the fix's new code to a separate file, and rerun `reprogate confirm`; if the repro is already confirmed, {VERIFY_HINT}"
                );
            }
            (format!("the repro passes on the working tree, and on base's source {cause}"), hint)
        }
        ReasonContext::PassedAttempts(pass_count) => format_messages!("{cause}";
            "{pass_count} attempts have passed, so stop and report: `reprogate close no-repro --note TEXT`"),
        ReasonContext::OnVariant(variant) => format_messages!("with {variant}, {cause}";
            "fix the code; {AMEND_HINT}"),
        ReasonContext::NoTestChanged => format_messages!("{cause}; no test changed";
            "add a test that fails without the fix, and {VERIFY_HINT}; or {hint}"),
        ReasonContext::NoRunner(files) => format_messages!(
            "{cause}; no test command is known for {}", format_list(files); "{hint}"),
        ReasonContext::NeedsCommand(line) => format_messages!("{cause}";
            "check that the project's tests run here; if they need another command, add a line like `{line}` to {CONFIG}"),
        ReasonContext::NoRecord => (cause, format_unrecorded_hint(reason).unwrap_or(hint)),
        ReasonContext::Audited(commit) => {
            (cause, format_audit_hint(reason, *commit).unwrap_or(hint))
        }
        ReasonContext::PassOnBase(tests) => format_messages!(
            "{cause}; these new or changed tests pass on base: {}", format_list(tests);
            "{hint}"),
        ReasonContext::UnsetVariables(names) => format_messages!("{cause}";
            "the record omits the value of {0}, so set {0} in the environment; or {hint}", format_list(names)),
        ReasonContext::PreexistingFiles(files) => format_messages!("{cause}";
            "{hint}; if the fix is in a pre-existing untracked file ({}), `git add` it", format_list(files)),
        ReasonContext::Unattended { notified, bug } => {
            let notification = match notified {
                Some(true) => "the user has been notified",
                Some(false) => "the `notify` command failed, so tell the user",
                None => "tell the user",
            };
            let bug = bug.as_ref().map(|id| format!(" {id}")).unwrap_or_default();
            format_messages!("{cause}"; "stop: {notification}; for the earlier attempt, run `reprogate log{bug}`")
        }
    }
}

fn format_lock_cause(SourceLock { branch, cause }: &SourceLock) -> String {
    match cause {
        LockCause::NoRepro => format!("{branch} has no failing test yet"),
        LockCause::LeftBranch => {
            format!("this turn started on {branch}, which has no failing test yet")
        }
        LockCause::NotConfirmedHere => {
            format!("the bug on {branch} is not confirmed in this checkout")
        }
        LockCause::Closed(close) => {
            format!("the bug on {branch} is closed ({})", close.get_description())
        }
    }
}

pub(super) fn get_unlock_hint(cause: LockCause) -> &'static str {
    match cause {
        LockCause::Closed(ResolutionKind::Handoff) => {
            "resume the handed-off bug with `reprogate confirm`"
        }
        LockCause::NotConfirmedHere => {
            "this branch has a record from another checkout or an earlier branch name: resume it with `reprogate confirm`"
        }
        _ => CONFIRM_HINT,
    }
}

/// Formats `revert_hint`. The changes may be the user's, so they stay in a stash or commit.
fn format_revert_hint(revert_hint: &RevertHint) -> String {
    match revert_hint {
        RevertHint::Stash(paths) => {
            let paths = quote_shell_args(paths);
            format!("revert the change with `git stash push -um {LOCKED_STASH_MESSAGE} -- {paths}`")
        }
        RevertHint::Restore(base, paths) => {
            let (base, paths) = (base.to_short_hex(), quote_shell_args(paths));
            format!("revert the change with `git restore --source={base} -- {paths}`")
        }
        RevertHint::OwnEditsOnly => "revert only the source edits that you made".to_owned(),
    }
}

fn get_test_change_hint(is_amended: bool) -> &'static str {
    if is_amended { REPLACE_HINT } else { AMEND_HINT }
}

fn format_fetch_hint(is_shallow: bool) -> String {
    if is_shallow {
        format!(
            "the clone is shallow: run `git fetch --unshallow {FETCH_ARGS}` (in CI, check out with `fetch-depth: 0`)"
        )
    } else {
        format!(
            "check the branch name, or run `git fetch {FETCH_ARGS}`; to select another base, pass `--base REF`"
        )
    }
}
