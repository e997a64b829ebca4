//! Decides whether the gate is active, and its reason, base rule and end condition.

use reprogate_policy::Config;
use reprogate_repo::ObjectId;

/// The branch name that a bug is stored under when HEAD is detached.
pub(crate) const DETACHED_BRANCH_NAME: &str = "HEAD";

/// The state of one branch that affects activation.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct BranchState<'a> {
    pub name: &'a str,
    pub has_open_bug: bool,
    /// The base commit stored with the branch's bug, if there is no fork point.
    pub pinned_base: Option<ObjectId>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct ActivationInput<'a> {
    pub checked_out: BranchState<'a>,
    /// The bug branch that was checked out at the start of the turn.
    pub start_branch: Option<&'a str>,
    /// The branch and the base commit when a hook denied a tool call in this turn.
    pub denied_branch: Option<(BranchState<'a>, Option<ObjectId>)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct GateActivation {
    /// The bug's branch: the current one, unless the turn is pinned to another.
    pub branch: String,
    /// The reason that the gate is active, or `None` if it is inactive.
    pub reason: Option<ActivationReason>,
    pub base: BaseRule,
    pub end_condition: EndCondition,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ActivationReason {
    BugBranch,
    /// `confirm` or `start --here` opened a bug on a branch that is not a bug branch.
    OpenBug,
    /// The branch was a bug branch at the turn's start, even if the `branches` setting has changed.
    TurnStartedOnBranch,
    DeniedInTurn,
    /// The turn had a denial on `branch`, and then switched to another branch.
    SwitchedAfterDenial,
}

/// The rule for resolving base. Resolution reads git history, so it is done lazily.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum BaseRule {
    Head,
    /// The nearest fork point, according to the worktree's configuration.
    Fork,
    /// The fork point according to base's configuration, so that a branch cannot be its own base.
    ForkFromBaseConfig {
        must_exist: bool,
    },
    /// The fork point from this branch or commit.
    Named(String),
    /// This commit, as long as it exists.
    Pinned(ObjectId),
    /// The base commit when a hook denied a tool call, as long as it is an ancestor of HEAD.
    /// Otherwise each commit on a trunk branch would become the new base.
    AtDenial(ObjectId),
}

/// The condition that ends the open bug.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum EndCondition {
    /// Base contains the bug's record.
    Merged,
    /// The bug is proven or closed and its record is committed. Applies to non-bug branches.
    Committed,
}

impl GateActivation {
    pub fn new(input: ActivationInput, config: &Config) -> Self {
        use ActivationReason::{
            BugBranch, DeniedInTurn, OpenBug, SwitchedAfterDenial, TurnStartedOnBranch,
        };
        let is_bug_branch = |name| name != DETACHED_BRANCH_NAME && config.is_bug_branch(name);
        let current = input.checked_out;
        let (branch, reason) = match input.denied_branch {
            _ if is_bug_branch(current.name) => (current, Some(BugBranch)),
            _ if current.has_open_bug => (current, Some(OpenBug)),
            _ if input.start_branch == Some(current.name) => (current, Some(TurnStartedOnBranch)),
            Some((other, _)) if other.name == current.name => (current, Some(DeniedInTurn)),
            Some((other, _)) => (other, Some(SwitchedAfterDenial)),
            None => (current, None),
        };
        let base = match (branch.pinned_base, reason, input.denied_branch) {
            (Some(pinned), ..) => BaseRule::Pinned(pinned),
            (None, Some(SwitchedAfterDenial), Some((_, Some(base)))) => BaseRule::AtDenial(base),
            (None, Some(_), _) => BaseRule::Fork,
            (None, None, _) => BaseRule::Head,
        };
        let end_condition =
            if is_bug_branch(branch.name) { EndCondition::Merged } else { EndCondition::Committed };
        Self { branch: branch.name.to_owned(), reason, base, end_condition }
    }

    pub fn is_active(&self) -> bool {
        self.reason.is_some()
    }

    pub fn is_bug_branch(&self) -> bool {
        self.end_condition == EndCondition::Merged
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn activation_depends_on_branch_open_bug_and_turn() {
        use {ActivationReason::*, BaseRule::*, EndCondition::*};
        let id = ObjectId::hash_bytes("base");
        let branch_state = |name| BranchState { name, ..BranchState::default() };
        let on_branch = |name| ActivationInput {
            checked_out: branch_state(name),
            ..ActivationInput::default()
        };
        let with_open_bug = BranchState { name: "main", has_open_bug: true, pinned_base: Some(id) };
        let with_denial = |name, base_input: ActivationInput<'static>| ActivationInput {
            denied_branch: Some((branch_state(name), Some(id))),
            ..base_input
        };
        for (input, branch, reason, base, end_condition) in [
            (on_branch("main"), "main", None, Head, Committed),
            (on_branch(DETACHED_BRANCH_NAME), DETACHED_BRANCH_NAME, None, Head, Committed),
            (on_branch("bug/1"), "bug/1", Some(BugBranch), Fork, Merged),
            (
                ActivationInput { checked_out: with_open_bug, ..on_branch("") },
                "main",
                Some(OpenBug),
                Pinned(id),
                Committed,
            ),
            (
                ActivationInput { start_branch: Some("x"), ..on_branch("x") },
                "x",
                Some(TurnStartedOnBranch),
                Fork,
                Committed,
            ),
            (
                ActivationInput { start_branch: Some("bug/1"), ..on_branch("main") },
                "main",
                None,
                Head,
                Committed,
            ),
            (with_denial("x", on_branch("x")), "x", Some(DeniedInTurn), Fork, Committed),
            (
                with_denial("bug/1", on_branch("main")),
                "bug/1",
                Some(SwitchedAfterDenial),
                AtDenial(id),
                Merged,
            ),
            (with_denial("bug/1", on_branch("bug/2")), "bug/2", Some(BugBranch), Fork, Merged),
        ] {
            let expected =
                GateActivation { branch: branch.to_owned(), reason, base, end_condition };
            assert_eq!(GateActivation::new(input, &Config::default()), expected);
        }
    }
}
