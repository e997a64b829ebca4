//! The runs of the mutation checks: at most three per repro, and a final one on the current tree
//! after a swap. In a scratch checkout, two control runs precede any finding.
//!
//! The first run combines two checks, since a valid fix passes both: each changed function writes a
//! marker file on entry, and the lines that the fix removed are reinserted as comments.

use std::fs;

use reprogate_language::{Function, Insertions, find_language};
use reprogate_policy::diff;
use reprogate_repo::{FileVersion, Overlay};
use reprogate_runner::{InvalidFailure, classify_pass};

use super::{MutationFindings, UncoveredFunction};
use crate::bug::ReproRuns;
use crate::exec::Executor;
use crate::messages::{Diagnostic, format_list};
use crate::reason::{Error, Reason, Result, SkippedCheck};
use crate::review::fix_diff::FileDiff;
use crate::review::isolation::validate_scratch;
use crate::review::item::{ReviewItem, ReviewKind};
use crate::tree_variant::TreeVariant;
use crate::workspace::{EMPTY_OVERLAY, WorktreeDiff};

const MARKER_DIRECTORY: &str = "reached";

#[derive(Clone, Copy, PartialEq, Eq)]
enum MutantResult {
    Passed,
    /// The mutant builds, and the repro fails.
    Failed,
    Inconclusive,
}

type InstrumentedFunction<'a> = (&'a FileDiff, &'a Function);

struct MutationChecker<'a, 'e> {
    tree: &'a WorktreeDiff,
    fix: &'a [FileDiff],
    runs: &'a [ReproRuns],
    executor: &'a mut Executor<'e>,
    /// True if the run with entry markers already validates the scratch checkout.
    is_scratch_validated: bool,
}

pub(super) fn run_mutants(
    tree: &WorktreeDiff,
    fix: &[FileDiff],
    runs: &[ReproRuns],
    executor: &mut Executor,
) -> Result<MutationFindings> {
    let Some(first_runs) = runs.first() else { return Ok(MutationFindings::default()) };
    executor.print_step("Running mutation checks");
    let mut checker = MutationChecker { tree, fix, runs, executor, is_scratch_validated: false };
    let result = checker.run_checks().and_then(|findings| {
        if checker.is_scratch_validated && findings.review.is_empty() {
            return Ok(findings);
        }
        let reason = checker.executor.run_quietly(|it| validate_scratch(tree, runs, it))?;
        reason.map_or(Ok(findings), |reason| Err(reason.into()))
    });
    executor.rebuild_stale_output(&first_runs.repro.test)?;
    match result {
        Err(Error::Inconclusive(Reason::Interrupted)) => result,
        Err(error) if !executor.has_swapped() => {
            let skipped = SkippedCheck::MutationChecks { cause: Diagnostic::from(&error).cause };
            Ok(MutationFindings { skipped_check: Some(skipped), ..MutationFindings::default() })
        }
        result => result,
    }
}

fn comment_removed_lines(file: &FileDiff) -> Insertions {
    comment_missing_lines(file, &file.new, &file.old)
}

fn comment_added_lines(file: &FileDiff) -> Insertions {
    comment_missing_lines(file, &file.old, &file.new)
}

/// Returns insertions that add the lines unique to `other` to `text` as comments.
fn comment_missing_lines(file: &FileDiff, text: &str, other: &str) -> Insertions {
    if !file.is_modified_text {
        return Insertions::default();
    }
    let lines: Vec<_> = other.lines().collect();
    let hunks = diff::compute_code_hunks(&file.path, text, other).into_iter();
    let comments = hunks.flat_map(|it| lines[it.new].iter().map(move |line| (it.old.start, *line)));
    Insertions::from_comments(&file.path, text, comments)
}

impl<'a> MutationChecker<'a, '_> {
    fn run_checks(&mut self) -> Result<MutationFindings> {
        let files = self.fix;
        let functions = files.iter().flat_map(|file| {
            let functions = file.changed.iter().flat_map(|changed| &changed.functions);
            functions.map(move |function| (file, function))
        });
        let (instrumented, uninstrumented): (Vec<_>, Vec<_>) =
            functions.partition(|(_, function)| function.can_be_instrumented());
        let mut findings = MutationFindings::default();
        let (mut outcome, uncovered) = self.run_with_markers(&instrumented)?;
        let has_passed = outcome == MutantResult::Passed;
        self.is_scratch_validated = has_passed;
        let commented_file =
            files.iter().find(|it| !has_passed && !comment_removed_lines(it).is_empty());
        if commented_file.is_some() && !instrumented.is_empty() {
            // The markers may have caused the failure, so rerun with only the comments.
            outcome = self.run_on_current(comment_removed_lines)?;
        }
        if let Some(file) = commented_file.filter(|_| outcome == MutantResult::Failed) {
            let text = "the repro fails if the removed lines are restored as comments";
            findings.review.push(report_source_text_dependency(file, text));
        } else if let Some(file) = files.iter().find(|file| !comment_added_lines(file).is_empty())
            && self.run_on_base_with_comments()? == MutantResult::Passed
        {
            let text = "the repro passes on base if the added lines are inserted as comments";
            findings.review.push(report_source_text_dependency(file, text));
        }
        // A sandbox may block marker writes, so also check that the repro still passes if the
        // `uncovered` functions crash on entry.
        if !has_passed || self.run_with_crashes(&uncovered)? != MutantResult::Passed {
            return Ok(findings);
        }
        // A written marker shows that the repro loads the instrumented source.
        let has_markers = uncovered.len() < instrumented.len();
        self.is_scratch_validated = has_markers || uncovered.is_empty();
        let is_all_in_functions = uninstrumented.is_empty()
            && files.iter().all(|it| it.changed.as_ref().is_some_and(|it| !it.has_other_changes));
        if let [(file, function), ..] = uncovered[..]
            && !has_markers
            && is_all_in_functions
            && findings.review.is_empty()
        {
            let names: Vec<_> = uncovered.iter().map(|(_, it)| format!("`{}`", it.name)).collect();
            let text = format!(
                "the repro never runs the fix: it still passes if every changed function crashes on entry ({})",
                format_list(&names)
            );
            let item = ReviewItem::new(ReviewKind::FixNotRun, &file.path, function.line, text);
            findings.review.push(item);
        }
        // An empty list would imply that every changed function was executed.
        let is_complete = uninstrumented.is_empty()
            && files.iter().all(|it| it.changed.is_some() || find_language(&it.path).is_none());
        let uncovered_functions = uncovered.iter().map(|(file, function)| UncoveredFunction {
            file: file.path.clone(),
            name: function.name.clone(),
        });
        findings.uncovered_functions =
            (is_complete || !uncovered.is_empty()).then(|| uncovered_functions.collect());
        Ok(findings)
    }

    /// Runs the repros with entry markers. Returns the result and the functions that wrote none.
    fn run_with_markers(
        &mut self,
        instrumented: &[InstrumentedFunction<'a>],
    ) -> Result<(MutantResult, Vec<InstrumentedFunction<'a>>)> {
        let directory = self.tree.repo.get_store().get_path(MARKER_DIRECTORY);
        let marker_path = |index: usize| directory.join(index.to_string());
        // On an I/O error no marker is written, which `run_with_crashes` then detects.
        let _ = fs::remove_dir_all(&directory);
        let _ = fs::create_dir_all(&directory);
        let outcome = self.run_on_current(|file| {
            let mut insertions = comment_removed_lines(file);
            let functions = instrumented.iter().enumerate();
            for (index, (_, function)) in functions.filter(|(_, (it, _))| it.path == file.path) {
                insertions.insert_entry_marker(function, &marker_path(index).to_string_lossy());
            }
            insertions
        });
        let uncovered = (0..instrumented.len()).filter(|index| !marker_path(*index).exists());
        let uncovered = uncovered.map(|index| instrumented[index]).collect();
        let _ = fs::remove_dir_all(&directory);
        Ok((outcome?, uncovered))
    }

    fn run_with_crashes(&mut self, functions: &[InstrumentedFunction]) -> Result<MutantResult> {
        self.run_on_current(|file| {
            let mut insertions = Insertions::default();
            for (_, function) in functions.iter().filter(|(owner, _)| owner.path == file.path) {
                insertions.insert_crash(function);
            }
            insertions
        })
    }

    fn run_on_current(&mut self, mutate: impl Fn(&FileDiff) -> Insertions) -> Result<MutantResult> {
        let source = build_overlay(self.fix, |file| (&file.new, mutate(file)));
        if source.is_empty() {
            // The proof has just passed on this unmodified tree.
            return Ok(MutantResult::Passed);
        }
        self.run_mutant(&source, TreeVariant::CURRENT)
    }

    fn run_on_base_with_comments(&mut self) -> Result<MutantResult> {
        let mut source = self.tree.build_commit_overlay(self.tree.base)?;
        source.extend(build_overlay(self.fix, |file| (&file.old, comment_added_lines(file))));
        self.run_mutant(&source, TreeVariant::WITHOUT_FIX)
    }

    /// Runs each repro once, in its failing mode, with the `source` overlay and the current tests.
    fn run_mutant(&mut self, source: &Overlay, variant: TreeVariant) -> Result<MutantResult> {
        let (overlay, runs) = (self.tree.merge_overlays(source, EMPTY_OVERLAY)?, self.runs);
        if overlay.is_empty() {
            return Ok(MutantResult::Inconclusive);
        }
        let run_repros = |executor: &mut Executor| {
            for ReproRuns { repro, .. } in runs {
                match executor.check_repro_fails(repro)? {
                    (Ok(failure), _) if failure.overlaps(&repro.failure) => {
                        return Ok(MutantResult::Failed);
                    }
                    (Err(InvalidFailure::Passed), run)
                        if classify_pass(&run, &repro.failure).is_ok() => {}
                    _ => return Ok(MutantResult::Inconclusive),
                }
            }
            Ok(MutantResult::Passed)
        };
        self.executor.run_quietly(|it| it.run_with_overlay(&overlay, variant, run_repros))
    }
}

/// Returns an overlay of the mutated files of `fix`. `mutate` returns a text and its insertions.
fn build_overlay(fix: &[FileDiff], mutate: impl Fn(&FileDiff) -> (&str, Insertions)) -> Overlay {
    let mutants = fix.iter().filter_map(|file| {
        let (text, insertions) = Some(mutate(file)).filter(|(_, it)| !it.is_empty())?;
        Some((file.path.clone(), FileVersion::Bytes(insertions.apply(text).into_bytes())))
    });
    mutants.collect()
}

fn report_source_text_dependency(file: &FileDiff, observation: &str) -> ReviewItem {
    let line = file.list_code_hunks().first().map_or(1, |hunk| hunk.new.start + 1);
    let text = format!("{observation}, so it tests the source text instead of its behavior");
    ReviewItem::new(ReviewKind::ReadsSourceText, &file.path, line, text)
}
