//! The report for reviewers: the verdict, the supporting runs and the review items.

use reprogate_repo::ObjectId;
use reprogate_runner::{RunOutcome, extract_results};
use reprogate_secrets as secrets;
use serde::Serialize;

use super::input::ProofInput;
use super::plan::ReproSource;
use super::suite::is_suite_command;
use super::test_results::TestResult;
use super::verdict::{Proof, Verdict};
use crate::bug::event_log::{self, EventKind};
use crate::bug::{Amendment, Bug, Repro, ReproRuns};
use crate::messages::Diagnostic;
use crate::reason::{Result, SkippedCheck};
use crate::review::{ReviewItem, UncoveredFunction, collect_review_items};
use crate::workspace::Redactor;

#[derive(Debug, Clone, Default, Serialize)]
pub struct ProofReport {
    pub verdict: Verdict,
    /// The reason that the fix is not proven.
    pub reason: Option<Diagnostic>,
    /// The test results and failure messages of the run that `reason` refers to.
    pub output: Option<String>,
    /// The full output of that run, which is shown only in the caller's terminal.
    #[serde(skip)]
    pub local_output: Option<String>,
    pub review: Vec<ReviewItem>,
    /// One message for each check that a passing proof skipped.
    pub skipped_checks: Vec<String>,
    /// The changed functions that no repro runs, or `None` if that was not checked.
    #[serde(rename = "not_reached")]
    pub uncovered_functions: Option<Vec<UncoveredFunction>>,
    pub branch: Option<String>,
    pub base: Option<ObjectId>,
    pub suite: Option<String>,
    /// True if the suite is configured to run only in CI, so this proof skipped it.
    #[serde(rename = "suite_left_to_ci")]
    pub is_suite_ci_only: bool,
    /// True if the repros were discovered among the branch's tests, not recorded by `confirm`.
    #[serde(rename = "found")]
    pub is_discovered: bool,
    pub evidence: Vec<ReproResult>,
    pub tests: Vec<TestResult>,
    pub bugs: Vec<Bug>,
}

/// One repro, with its results before and after the fix.
#[derive(Debug, Clone, Serialize)]
pub struct ReproResult {
    pub repro: Repro,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl ProofReport {
    /// Returns the report for a `verify` that could not run because of `reason`.
    pub fn from_error(reason: Diagnostic) -> Self {
        let reason = Diagnostic { cause: secrets::mask_secrets(&reason.cause, &[]), ..reason };
        Self { verdict: Verdict::Inconclusive, reason: Some(reason), ..Self::default() }
    }

    /// Builds the report for `proof`. All text is redacted, since it is posted to a pull request.
    pub(crate) fn from_proof(
        input: ProofInput,
        proof: Proof,
        branch: Option<String>,
    ) -> Result<Self> {
        let (tree, repo) = (&input.tree, &input.tree.repo);
        // In CI, the job sets the environment variables whose values the record omits.
        let inherited =
            input.iter_repros().flat_map(|repro| repro.test.command.list_inherited_variables());
        let redactor =
            Redactor::new(repo.root(), &inherited.chain(input.secrets.clone()).collect());
        let read_output =
            |id: Option<ObjectId>| id.map_or(Ok(None), |id| event_log::load_output(repo, id));
        let read_results = |id: Option<ObjectId>, outcome: RunOutcome| -> Result<_> {
            Ok(read_output(id)?.map(|output| extract_results(&output, outcome)))
        };
        let skipped_checks = proof.list_skipped_checks(&tree.config);
        let has_suite = !skipped_checks.iter().any(SkippedCheck::is_suite);
        let runs = if proof.runs.is_empty() { load_confirm_runs(&input)? } else { proof.runs };
        let failing_tests: Vec<_> =
            runs.iter().flat_map(|runs| &runs.repro.failure.tests).map(String::as_str).collect();
        let evidence = runs.iter().map(|ReproRuns { repro, failing_output, passing_output }| {
            let expected_text = repro.test.options.expect.as_deref();
            let before = read_results(*failing_output, RunOutcome::Failed { expected_text })?;
            let after = read_results(*passing_output, RunOutcome::Passed)?;
            Ok(ReproResult { repro: repro.clone(), before, after })
        });
        let mut items = [proof.review, proof.unneeded_changes, proof.findings.review].concat();
        // A bug branch with no fix may still have made its tests pass by weakening them.
        let has_bug = input.requirements.needs_repro == Some(true) || !input.bugs.is_empty();
        if proof.verdict != Verdict::NothingToVerify || has_bug {
            items.extend(collect_review_items(tree, &input.bugs, &failing_tests)?);
        }
        let mut report = Self {
            verdict: proof.verdict,
            reason: proof.reason.as_ref().map(Diagnostic::from),
            output: read_results(proof.output, RunOutcome::Failed { expected_text: None })?,
            local_output: read_output(proof.output)?.map(|output| redactor.redact_text(&output)),
            review: items,
            skipped_checks: skipped_checks.iter().map(ToString::to_string).collect(),
            uncovered_functions: proof.findings.uncovered_functions,
            branch,
            base: Some(tree.base),
            suite: tree.config.suite.clone().filter(|_| has_suite),
            is_suite_ci_only: tree.config.suite.is_some()
                && input.get_suite_command().is_none()
                && !input.iter_repros().any(|repro| is_suite_command(tree, repro)),
            is_discovered: input.source == ReproSource::Discovered && !runs.is_empty(),
            evidence: evidence.collect::<Result<_>>()?,
            tests: proof.tests,
            bugs: input.bugs,
        };
        redactor.redact_published_texts(tree, report.collect_texts());
        report.review.sort();
        report.review.dedup();
        Ok(report)
    }

    /// Returns each published field that may quote a run, a user or an older release's record.
    fn collect_texts(&mut self) -> Vec<&mut String> {
        let mut texts: Vec<_> = self.output.iter_mut().chain(&mut self.suite).collect();
        if let Some(Diagnostic { cause, hint, .. }) = &mut self.reason {
            texts.extend([cause, hint]);
        }
        texts.extend(self.review.iter_mut().map(|item| &mut item.text));
        texts.extend(&mut self.skipped_checks);
        texts.extend(self.tests.iter_mut().map(|test| &mut test.name));
        let mut repros = Vec::new();
        for ReproResult { repro, before, after } in &mut self.evidence {
            texts.extend(before.iter_mut().chain(after));
            repros.push(repro);
        }
        for bug in &mut self.bugs {
            texts.extend(bug.name.iter_mut().chain(&mut bug.affects));
            for Amendment { reason, diff, .. } in &mut bug.amendments {
                texts.extend([reason, diff]);
            }
            if let Some(resolution) = &mut bug.resolution {
                texts.extend(resolution.attempts.iter_mut().chain([&mut resolution.note]));
            }
            repros.extend(&mut bug.repros);
        }
        for Repro { test, failure, .. } in repros {
            texts.extend(failure.tests.iter_mut().chain(&mut test.command.argv));
            for occurrence in &mut failure.occurrences {
                texts.extend([&mut occurrence.test, &mut occurrence.location]);
            }
            texts.extend(&mut test.options.expect);
        }
        texts
    }
}

/// Returns the failing runs logged by `confirm`, which are the only results before a proof runs.
fn load_confirm_runs(input: &ProofInput) -> Result<Vec<ReproRuns>> {
    let has_local_repros = input.source == ReproSource::Local && !input.targets.is_empty();
    let events =
        if has_local_repros { event_log::read_events(&input.tree.repo)? } else { Vec::new() };
    let bug = input.bugs.first().map(|bug| &bug.id);
    let runs = input.iter_repros().map(|repro| {
        let command = repro.test.command.to_string();
        let confirmed = events.iter().rfind(|event| {
            event.kind == EventKind::Confirmed && event.bug.as_ref() == bug && event.text == command
        });
        ReproRuns::new(repro, confirmed.and_then(|event| event.output))
    });
    Ok(runs.collect())
}
