//! Discovers the repro of a branch with no record among the tests that it adds or changes.
//!
//! It starts with the narrowest form of the project's own command, and widens it only when that
//! could not run the tests. The proof reuses its two runs, so a command found on the first attempt
//! costs no more than an explicit one.

mod attempt;
pub(super) mod candidates;

use attempt::{Attempts, Outcome, Rejection, RejectionKind};
use candidates::{ReproCandidate, find_fixture_readers, list_changed_files, with_project};
use reprogate_language::{TestDefinition, find_changed_tests};
use reprogate_project::{
    Invocation, ProjectFiles, TestName, list_whole_commands, suggest_config_line,
};
use reprogate_runner::InvalidFailure;

use super::input::{ProofInput, ProofTarget};
use super::new_symbol_tests::exclude_new_symbol_tests;
use super::verdict::{Proof, StepResult, Verdict};
use crate::exec::Executor;
use crate::reason::{Reason, ReasonContext, Result};
use crate::tree_variant::{SourceRevision, TestRevision, TreeVariant};
use crate::workspace::read_version_text;

/// The results that a command must produce to be accepted as a repro.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum DiscoveryGoal {
    Failure,
    FailureThenPass,
    /// Like `FailureThenPass`, but the search ends at the first repro.
    AnyFailureThenPass,
}

const BASE_WITHOUT_NEW_SYMBOL_TESTS: TreeVariant =
    TreeVariant { source: SourceRevision::Base, tests: TestRevision::BuildableOnBase };

struct ReproDiscovery<'s, 'a> {
    attempts: Attempts<'s, 'a>,
    targets: Vec<ProofTarget>,
    /// The most informative rejection of each candidate, with the candidate's path.
    rejections: Vec<(String, Rejection)>,
    /// The branch's tests that pass on base.
    passing_tests: Vec<String>,
}

/// Returns the repros among the branch's tests, or the verdict if there are none.
pub(crate) fn discover_repros(
    input: &ProofInput,
    executor: &mut Executor,
    goal: DiscoveryGoal,
) -> Result<StepResult<Vec<ProofTarget>>> {
    let (targets, rejections, passing_tests) = Default::default();
    let mut discovery = ReproDiscovery {
        attempts: Attempts::new(input, executor, goal),
        targets,
        rejections,
        passing_tests,
    };
    let changed_paths = with_project(input, |project| discovery.search(project))?;
    let ReproDiscovery { attempts, targets, rejections, passing_tests } = discovery;
    attempts.finish(targets.last())?;
    if !targets.is_empty() {
        return Ok(Ok(targets));
    }
    let mut proof = match rejections.into_iter().min_by_key(|(_, rejection)| rejection.kind) {
        Some((path, Rejection { kind: RejectionKind::NotRun, proof, .. })) => {
            let mut proof = Proof { verdict: Verdict::Inconclusive, ..*proof };
            proof.add_context(ReasonContext::NeedsCommand(suggest_config_line(&path)));
            proof
        }
        Some((_, rejection)) => *rejection.proof,
        None => explain_missing_candidates(input, changed_paths)?,
    };
    proof.add_context(ReasonContext::PassOnBase(passing_tests));
    Ok(Err(Box::new(proof)))
}

fn explain_missing_candidates(input: &ProofInput, tests: Vec<String>) -> Result<Proof> {
    let reason =
        Reason::NoRepro(input.tree.list_changed_source()?.into_iter().map(str::to_owned).collect());
    let Some(config_line) = tests.first().map(|path| suggest_config_line(path)) else {
        return Ok(Proof::from_failure(reason.with_context(ReasonContext::NoTestChanged)));
    };
    let reason = reason.with_context(ReasonContext::NoRunner(tests));
    Ok(Proof::from_inconclusive(reason.with_context(ReasonContext::NeedsCommand(config_line))))
}

impl ReproDiscovery<'_, '_> {
    /// Tries the changed test files, then the readers of changed fixtures, then the whole command.
    /// Returns the paths of the changed test files and fixtures.
    fn search(&mut self, project: &ProjectFiles) -> Result<Vec<String>> {
        let tree = &self.attempts.input.tree;
        let changed = list_changed_files(tree, project)?;
        let (mut fixtures, mut unresolved) = (Vec::new(), Vec::new());
        for candidate in &changed {
            let kind = self.try_candidate(candidate)?;
            // A conventional command may lack a variable or a build step that the suite has.
            let lacks_suite =
                project.suite.is_some() && candidate.invocations.iter().all(|it| !it.is_configured);
            let is_unresolved =
                kind.is_none_or(|kind| kind == RejectionKind::NotRun) || lacks_suite;
            fixtures.extend(candidate.invocations.is_empty().then_some(&*candidate.path));
            unresolved.extend(is_unresolved.then_some(&*candidate.path));
        }
        if self.targets.is_empty() {
            for candidate in find_fixture_readers(tree, project, &fixtures)? {
                self.try_candidate(&candidate)?;
            }
        }
        for path in unresolved {
            if !self.targets.is_empty() {
                break;
            }
            let kind =
                self.try_candidate(&ReproCandidate::new(path, list_whole_commands(project, path)))?;
            if kind.is_some_and(|kind| {
                kind != RejectionKind::NotRun && kind != RejectionKind::StillFails
            }) {
                self.rejections.retain(|(_, rejection)| rejection.kind != RejectionKind::NotRun);
            }
        }
        Ok(changed.into_iter().map(|candidate| candidate.path).collect())
    }

    /// Tries each invocation of `candidate` until one gives a repro or shows that there is none.
    /// Returns the kind of its rejection, or `None` if it is a repro or nothing ran.
    fn try_candidate(&mut self, candidate: &ReproCandidate) -> Result<Option<RejectionKind>> {
        if self.attempts.goal == DiscoveryGoal::AnyFailureThenPass && !self.targets.is_empty() {
            return Ok(None);
        }
        let mut best: Option<Rejection> = None;
        for invocation in &candidate.invocations {
            match best.as_ref().map(|rejection| rejection.kind) {
                Some(RejectionKind::InvalidOnBase) => break,
                Some(RejectionKind::PassesOnBase) if !invocation.is_wider => continue,
                _ => {}
            }
            match self.try_invocation(candidate, invocation)? {
                Outcome::Repro(target) => {
                    self.targets.push(*target);
                    return Ok(None);
                }
                Outcome::Rejected(rejection) => best = Some(Rejection::choose(best, rejection)),
                Outcome::Repeated => {}
            }
        }
        let Some(rejection) = best else { return Ok(None) };
        let kind = rejection.kind;
        if kind == RejectionKind::PassesOnBase {
            self.passing_tests.extend(candidate.changes.tests.iter().map(|test| test.name.clone()));
        }
        self.rejections.push((candidate.path.clone(), rejection));
        Ok(Some(kind))
    }

    /// Tries the changed tests and then the file, and both again without the tests of new symbols.
    fn try_invocation(
        &mut self,
        candidate: &ReproCandidate,
        invocation: &Invocation,
    ) -> Result<Outcome> {
        let (tree, mut tests) = (&self.attempts.input.tree, candidate.changes.tests.clone());
        let outcome =
            self.try_tests_then_file(candidate, invocation, &tests, TreeVariant::WITHOUT_FIX)?;
        if !matches!(&outcome, Outcome::Rejected(it) if it.kind == RejectionKind::InvalidOnBase) {
            return Ok(outcome);
        }
        let (path, overlay) = (&candidate.path, exclude_new_symbol_tests(tree)?);
        if let Some(version) = overlay.get(path) {
            let text = read_version_text(&tree.repo, version)?.unwrap_or_default();
            let remaining = find_changed_tests(path, "", &text).tests;
            tests.retain(|test| remaining.iter().any(|other| other.name == test.name));
        }
        if overlay.is_empty() || (tests.is_empty() && !candidate.changes.tests.is_empty()) {
            return Ok(outcome);
        }
        let retried =
            self.try_tests_then_file(candidate, invocation, &tests, BASE_WITHOUT_NEW_SYMBOL_TESTS)?;
        Ok(if matches!(retried, Outcome::Repro(_)) { retried } else { outcome })
    }

    fn try_tests_then_file(
        &mut self,
        candidate: &ReproCandidate,
        invocation: &Invocation,
        tests: &[TestDefinition],
        variant: TreeVariant,
    ) -> Result<Outcome> {
        let names: Vec<_> = tests.iter().map(TestName::Declared).collect();
        let outcome = self.attempts.try_command(candidate, invocation, &names, variant)?;
        let Outcome::Rejected(rejection) = outcome else { return Ok(outcome) };
        let needs_file = match (rejection.kind, &rejection.base_cause) {
            (RejectionKind::InvalidOnBase, _) | (_, Some(InvalidFailure::DidNotBuild(_))) => false,
            // An unknown name of a test may be a usage error, or an error in the runner's loader.
            (RejectionKind::NotRun | RejectionKind::StillFails, _) => true,
            (RejectionKind::PassesOnBase, _) => candidate.changes.has_other_changes,
        };
        let widened = if needs_file {
            self.attempts.try_command(candidate, invocation, &[], variant)?
        } else {
            Outcome::Repeated
        };
        Ok(match widened {
            Outcome::Repro(_) => widened,
            Outcome::Rejected(other) => {
                Outcome::Rejected(Rejection::choose(Some(rejection), other))
            }
            Outcome::Repeated => Outcome::Rejected(rejection),
        })
    }
}
