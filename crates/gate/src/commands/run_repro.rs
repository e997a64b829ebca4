//! Runs a command at `confirm` and validates its failure.

use std::num::NonZeroU32;

use reprogate_policy::can_be_artifact;
use reprogate_policy::completion::BugState;
use reprogate_repo::ObjectId;
use reprogate_runner::{InvalidFailure, MAX_REQUIRED_PASS_COUNT, Run, count_required_passes};

use crate::bug::event_log::{self, Event, EventKind, store_output};
use crate::bug::{Bug, Repro, TestCommand, script};
use crate::cache::ResultCache;
use crate::context::GateContext;
use crate::exec::Executor;
use crate::messages::{Diagnostic, format_cause_for_record};
use crate::proof::{FLAKY_RUN_COUNT, RunCounter};
use crate::reason::{Decision, Reason, ReasonContext, Result};
use crate::tree_variant::TreeVariant;
use crate::workspace::{WorktreeDiff, redact_test_names};

const MIN_ATTEMPTS_FOR_CLOSE_HINT: usize = 3;

/// A valid failure of a repro command, with its run.
pub(super) struct ObservedFailure {
    pub repro: Repro,
    pub run: Run,
    /// True if the command passes on the current tree and failed with the fix swapped out.
    pub was_swapped: bool,
}

/// Runs `test` and validates its failure. If it passes, reruns it with any fix swapped out.
pub(super) fn confirm_failure(
    context: &GateContext,
    executor: &mut Executor,
    tree: &WorktreeDiff,
    mut test: TestCommand,
    bug: &Bug,
) -> Result<Decision<ObservedFailure>> {
    if let Some(reason) = script::check_script_header(&tree.repo, &test.command)? {
        return Ok(Err(reason));
    }
    let is_first = bug.repros.first().is_none_or(|first| first.test.command == test.command);
    let reported =
        bug.reported_error.as_ref().map(|reported| &reported.expect).filter(|_| is_first);
    test.options.expect = test.options.expect.or(reported.cloned());

    // If an earlier attempt on this tree passed, measure the failure rate over all attempts.
    let tree_hash = ObjectId::hash_json(&("confirm", tree.compute_tree_hash()));
    let counter = RunCounter::new(ResultCache::new(&tree.repo, true), &test, Some(tree_hash));
    let earlier = counter.load()?;
    let (mut outcome, mut run, mut was_swapped) = run_repro_test(executor, tree, &test)?;
    if outcome.is_ok() && earlier.failure_count < earlier.run_count && test.get_run_count() == 1 {
        executor
            .print_step("The command passed earlier on the same code; measuring its failure rate");
        counter.add(1, 1)?;
        test.options.runs = NonZeroU32::new(FLAKY_RUN_COUNT);
        (outcome, run, was_swapped) = run_repro_test(executor, tree, &test)?;
    }
    if let Ok(repro) = &mut outcome {
        let totals = counter.add(repro.failed_runs, test.get_run_count())?;
        if totals.failure_count < totals.run_count {
            repro.failed_runs = totals.failure_count;
            repro.test.options.runs = NonZeroU32::new(totals.run_count);
        }
    } else if outcome.as_ref().is_err_and(Reason::is_pass) {
        counter.add(0, test.get_run_count())?;
    }
    let reason = match outcome {
        Err(reason) => reason,
        Ok(_) if let Some(text) = find_missing_text(tree, &test, reported, &run)? => {
            Reason::NotAFailure(InvalidFailure::OtherReason(text))
        }
        Ok(Repro { failed_runs: failure_count, test, .. })
            if count_required_passes(failure_count, test.get_run_count())
                > MAX_REQUIRED_PASS_COUNT =>
        {
            Reason::TooRare { failure_count, run_count: test.get_run_count() }
        }
        Ok(repro) => {
            let repro = redact_repro(tree, repro);
            return Ok(repro.map(|repro| ObservedFailure { repro, run, was_swapped }));
        }
    };
    let kind = if reason.is_pass() { EventKind::Passed } else { EventKind::Refused };
    let reason = if was_swapped { reason.with_context(ReasonContext::RerunOnBase) } else { reason };
    let message = format!("{}: {}", test.command, Diagnostic::from(&reason).cause);
    let summary = Some(format!("{}: {}", test.command, format_cause_for_record(&reason)));
    let output = Some(store_output(&tree.repo, &run)?);
    Event { summary, output, ..context.create_event(kind, message) }.append_to(&tree.repo)?;
    if kind == EventKind::Refused {
        return Ok(Err(reason));
    }
    let attempts = event_log::list_attempts(&tree.repo, &context.activation.branch)?;
    let passed_count = attempts.iter().filter(|attempt| attempt.kind == EventKind::Passed).count();
    let should_close = passed_count >= MIN_ATTEMPTS_FOR_CLOSE_HINT
        && context.is_gated()
        && context.get_bug_state() == BugState::Locked;
    Ok(Err(reason.with_context(if should_close {
        ReasonContext::PassedAttempts(passed_count)
    } else {
        tree.describe_excluded_code()
    })))
}

/// Redacts the values in `repro`'s test names that are not literals in `tree`, such as passwords.
///
/// Fails if the command or `--expect` contains such a value, because those cannot be redacted.
fn redact_repro(tree: &WorktreeDiff, mut repro: Repro) -> Decision<Repro> {
    let expected = repro.test.options.expect.as_deref().unwrap_or_default();
    let search = tree.search_literals(repro.failure.list_names().chain([expected]));
    if !search.find_missing_ranges(expected).is_empty() {
        return Err(Reason::CredentialInExpect);
    }
    let command = repro.test.command.to_string();
    let is_in_command = |name: &String| {
        search.find_missing_ranges(name).into_iter().any(|range| command.contains(&name[range]))
    };
    if repro.failure.tests.iter().any(is_in_command) {
        return Err(Reason::CredentialInCommand);
    }
    redact_test_names(&mut repro.failure, &search);
    Ok(repro)
}

/// Runs `test`, and reruns it without the fix if it passes. The `bool` is true if it was rerun.
fn run_repro_test(
    executor: &mut Executor,
    tree: &WorktreeDiff,
    test: &TestCommand,
) -> Result<(Decision<Repro>, Run, bool)> {
    let (outcome, run) = executor.reproduce_failure(test)?;
    if !outcome.as_ref().is_err_and(Reason::is_pass) || tree.list_changed_source()?.is_empty() {
        return Ok((outcome, run, false));
    }
    let overlay = tree.build_unfixed_overlay()?;
    let reproduce = |executor: &mut Executor| executor.reproduce_failure(test);
    let (outcome, run) =
        executor.run_with_overlay(&overlay, TreeVariant::WITHOUT_FIX, reproduce)?;
    executor.finish_comparison(test)?;
    executor.leave_scratch();
    Ok((outcome, run, true))
}

/// Returns the `--expect` or `reported` text if the output of `run` lacks it. Runners print test
/// source, so output lines that only repeat a line of a changed test are ignored.
fn find_missing_text(
    tree: &WorktreeDiff,
    test: &TestCommand,
    reported: Option<&String>,
    run: &Run,
) -> Result<Option<String>> {
    let other = reported.filter(|text| test.options.expect.as_ref() != Some(text));
    for text in test.options.expect.iter().chain(other) {
        let mut quoted = Vec::new();
        for path in tree.list_changed_tests()?.into_iter().filter(|path| !can_be_artifact(path)) {
            let source = tree.read_text(path)?.unwrap_or_default();
            let lines =
                source.lines().map(str::trim).filter(|line| line.contains(text) && line != text);
            quoted.extend(lines.map(str::to_owned));
        }
        let is_echo = |line: &str| {
            quoted.iter().any(|source| line.trim_end().ends_with(source))
                || (Some(text) == reported && line.contains("DID NOT RAISE"))
        };
        let mut lines = run.output().lines().filter(|line| line.contains(text)).peekable();
        // The runner searched the full output for `expect`, but `run` has only a truncated copy.
        let was_searched = lines.peek().is_none() && test.options.expect.as_ref() == Some(text);
        if !was_searched && lines.all(is_echo) {
            return Ok(Some(text.clone()));
        }
    }
    Ok(None)
}
