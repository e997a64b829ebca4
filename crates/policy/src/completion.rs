//! Decides whether the agent may end its turn or complete a task.

use reprogate_language::tokens::is_in_list;
use serde::{Deserialize, Serialize};

use crate::intent::split_words;

/// The lifecycle state of a bug.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BugState {
    Locked,
    Probing,
    Confirmed,
    Closed,
    Waived,
}

/// How a bug was resolved without a proven fix.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ResolutionKind {
    NoRepro,
    External,
    Handoff,
    Waived,
}

impl ResolutionKind {
    pub fn get_description(self) -> &'static str {
        match self {
            Self::NoRepro => "could not be reproduced",
            Self::External => "not a code bug",
            Self::Handoff => "handed off with a failing test",
            Self::Waived => "waived",
        }
    }
}

/// The highest-ranked class of file that the agent changed in this turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeLevel {
    /// No files, or only unrestricted files.
    Nothing,
    /// Tests, or the repro through `confirm`.
    Tests,
    Source,
    Protected,
}

/// The event that the agent triggers when it ends a turn or completes a task.
#[derive(Debug, Clone, Copy)]
pub enum CompletionEvent<'a> {
    Turn { confirm_was_refused: bool },
    Task { subject: &'a str },
}

/// The action that the agent must take before a completion event is allowed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RequiredAction {
    Nothing,
    RestoreProtectedFiles,
    EndProbe,
    /// Source changed while it was locked.
    ResolveLockedChange,
    Reproduce,
    ReproduceOrClose,
    ProveFix,
}

pub fn get_required_action(
    event: CompletionEvent,
    state: BugState,
    change_level: ChangeLevel,
) -> RequiredAction {
    use BugState::{Closed, Confirmed, Locked, Probing};
    use CompletionEvent::{Task, Turn};
    let is_preparatory_task = matches!(event, Task { subject } if is_preparation(subject));
    let has_changed_source = change_level == ChangeLevel::Source;
    match (state, event) {
        _ if change_level == ChangeLevel::Protected => RequiredAction::RestoreProtectedFiles,
        (Probing, _) if is_preparatory_task => RequiredAction::Nothing,
        (Probing, _) => RequiredAction::EndProbe,
        (Locked | Closed, _) if has_changed_source => RequiredAction::ResolveLockedChange,
        _ if is_preparatory_task && !has_changed_source => RequiredAction::Nothing,
        (Locked, Task { .. }) => RequiredAction::Reproduce,
        (Locked, Turn { confirm_was_refused: true }) => RequiredAction::ReproduceOrClose,
        (Confirmed, Task { .. }) => RequiredAction::ProveFix,
        (Confirmed, _) if change_level > ChangeLevel::Nothing => RequiredAction::ProveFix,
        _ => RequiredAction::Nothing,
    }
}

/// Returns how many times one turn's stop may be blocked before the user is warned instead.
pub fn get_max_block_count(change_level: ChangeLevel) -> u32 {
    if change_level >= ChangeLevel::Source { 3 } else { 1 }
}

const INVESTIGATION_STEMS: &str = "analys analyz diagnos examin explor find identif inspect \
    investigat locat look read repro research search stud trac triag understand";
const CREATION_STEMS: &str = "add confirm creat record writ";
const FIX_VERBS: &str = "fix patch repair resolve implement correct apply solve change update";

/// Returns true if the task `subject` describes work that precedes a fix, such as investigation.
fn is_preparation(subject: &str) -> bool {
    let subject = subject.to_lowercase().replace([',', '&', '+', ';'], " and ");
    let words = split_words(&subject, char::is_alphabetic);
    let words = words.strip_prefix(&["step"]).unwrap_or(&words);
    let verb = words.first().copied().unwrap_or_default();
    let starts_with_any = |stems: &str| stems.split(' ').any(|stem| verb.starts_with(stem));
    let is_test = |it: &&str| it.starts_with("test") || it.starts_with("repro") || *it == "bug";
    let is_fix_verb = |word: &&str| is_in_list(word, FIX_VERBS);
    let is_fix_clause = |pair: &[&str]| matches!(pair[0], "and" | "then") && is_fix_verb(&pair[1]);
    let mut object = words.iter().take_while(|word| !matches!(**word, "for" | "to" | "so"));
    let creates_test =
        starts_with_any(CREATION_STEMS) && object.clone().any(is_test) && !object.any(is_fix_verb);
    (starts_with_any(INVESTIGATION_STEMS) || creates_test) && !words.windows(2).any(is_fix_clause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_preparation_rejects_fix_tasks() {
        for subject in [
            "Investigate the mean",
            "1. Reproduce it",
            "Write a failing test for the fix",
            "Find the root cause",
        ] {
            assert!(is_preparation(subject), "{subject}");
        }
        for subject in [
            "Fix the mean",
            "Investigate and fix",
            "Find it, patch it",
            "Add a guard so tests pass",
            "Add fix and test",
            "",
        ] {
            assert!(!is_preparation(subject), "{subject}");
        }
    }

    #[test]
    fn required_action_depends_on_event_state_and_change_level() {
        let turn = CompletionEvent::Turn { confirm_was_refused: false };
        let (fix_task, investigation_task) = (
            CompletionEvent::Task { subject: "Fix it" },
            CompletionEvent::Task { subject: "Look at it" },
        );
        for (event, state, change_level, expected) in [
            (turn, BugState::Locked, ChangeLevel::Tests, RequiredAction::Nothing),
            (
                CompletionEvent::Turn { confirm_was_refused: true },
                BugState::Locked,
                ChangeLevel::Tests,
                RequiredAction::ReproduceOrClose,
            ),
            (turn, BugState::Closed, ChangeLevel::Source, RequiredAction::ResolveLockedChange),
            (turn, BugState::Confirmed, ChangeLevel::Nothing, RequiredAction::Nothing),
            (turn, BugState::Confirmed, ChangeLevel::Tests, RequiredAction::ProveFix),
            (turn, BugState::Probing, ChangeLevel::Nothing, RequiredAction::EndProbe),
            (turn, BugState::Waived, ChangeLevel::Source, RequiredAction::Nothing),
            (turn, BugState::Waived, ChangeLevel::Protected, RequiredAction::RestoreProtectedFiles),
            (fix_task, BugState::Locked, ChangeLevel::Nothing, RequiredAction::Reproduce),
            (fix_task, BugState::Confirmed, ChangeLevel::Nothing, RequiredAction::ProveFix),
            (fix_task, BugState::Closed, ChangeLevel::Tests, RequiredAction::Nothing),
            (investigation_task, BugState::Confirmed, ChangeLevel::Tests, RequiredAction::Nothing),
            (
                investigation_task,
                BugState::Confirmed,
                ChangeLevel::Source,
                RequiredAction::ProveFix,
            ),
        ] {
            assert_eq!(
                get_required_action(event, state, change_level),
                expected,
                "{event:?} {state:?} {change_level:?}"
            );
        }
    }
}
