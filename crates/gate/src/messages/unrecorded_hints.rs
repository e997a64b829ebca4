//! The hints that replace a reason's own where there is no record to amend or to confirm again.

use reprogate_policy::CONFIG;
use reprogate_repo::ObjectId;
use reprogate_runner::{InvalidFailure, InvalidPass};

use super::runs::format_invalid_failure_hint;
use crate::reason::{Reason, ReasonContext};

const BUILD_ERROR_CONDITION: &str = "if the bug itself breaks the build or raises at import";

/// Returns the reason inside its contexts, unless one of them has a hint that works anywhere.
fn find_replaceable(reason: &Reason) -> Option<&Reason> {
    let (reason, has_hint) =
        reason.unwrap_contexts(|it| matches!(it, ReasonContext::NeedsCommand(_)));
    (!has_hint).then_some(reason)
}

/// Returns the hint for `verify` with a discovered repro or a command on its command line.
pub(super) fn format_unrecorded_hint(reason: &Reason) -> Option<String> {
    let (reason, has_hint) = reason.unwrap_contexts(|it| {
        matches!(it, ReasonContext::NeedsCommand(_) | ReasonContext::PreexistingFiles(_))
    });
    Some(match reason {
        _ if has_hint => return None,
        Reason::NoFailureWithoutFix(run) => match run.cause {
            InvalidFailure::DidNotBuild(_) => format!(
                "move the tests that need the fix's new code to a separate file; {BUILD_ERROR_CONDITION}, pass `--allow build-error`"
            ),
            _ => format_invalid_failure_hint(&run.cause),
        },
        Reason::PassesWithoutFix { .. } => "make the test fail without the fix; if it depends on git-ignored build output or packages, pass the build command to `--setup LINE`".into(),
        Reason::NotAPass(run) if matches!(run.cause, InvalidPass::DidNotStart(_)) => return None,
        Reason::NotAPass(_) => "make the tests run and pass with the fix, then run `reprogate verify` again".into(),
        Reason::SuiteWorse { .. } => "fix the regression, or correct a test that asserts the buggy behavior; then run `reprogate verify` again".into(),
        _ => return None,
    })
}

/// Returns the hint for `commit` in `audit`. It is empty if only a new commit could change the verdict.
pub(super) fn format_audit_hint(reason: &Reason, commit: ObjectId) -> Option<String> {
    let suggest_option = |condition: &str, option: &str| {
        format!("{condition}, run `reprogate audit {option} {0}~..{0}`", commit.to_short_hex())
    };
    Some(match find_replaceable(reason)? {
        Reason::NoFailureWithoutFix(run) => match run.cause {
            InvalidFailure::DidNotBuild(_) | InvalidFailure::TypoInTest(_) => {
                suggest_option(BUILD_ERROR_CONDITION, "--allow build-error")
            }
            InvalidFailure::TimedOut => {
                suggest_option("if the hang is the bug", "--allow hang --timeout 60")
            }
            _ => suggest_option("if that error is the bug", "--expect TEXT"),
        },
        Reason::PassesWithoutFix { .. } => {
            format!("if the tests load git-ignored build output, set `setup` in {CONFIG}")
        }
        Reason::NotAPass(_) => format!(
            "check that the project's tests pass here; if an old commit needs its own dependencies or a build, set `setup` in {CONFIG}"
        ),
        Reason::NoRepro(_) | Reason::SubmoduleMoved(_) => String::new(),
        _ => return None,
    })
}
