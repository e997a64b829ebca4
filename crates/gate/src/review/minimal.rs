//! `verify --minimal`: finds the parts of a fix that are not needed for its repros to pass.

use reprogate_policy::diff;
use reprogate_repo::{FileVersion, Overlay};

use super::fix_diff::is_binary;
use super::isolation::validate_scratch;
use super::item::{ReviewItem, ReviewKind};
use crate::bug::ReproRuns;
use crate::exec::Executor;
use crate::messages::Diagnostic;
use crate::reason::Result;
use crate::tree_variant::TreeVariant;
use crate::workspace::{EMPTY_OVERLAY, WorktreeDiff};

/// The maximum number of files and hunks to test. Each one costs a build and a test run.
const MAX_PART_COUNT: usize = 60;

/// A file or a hunk of the fix, and the overlay that reverts it.
struct FixPart<'a> {
    path: &'a str,
    line: usize,
    description: String,
    overlay: Overlay,
}

/// Returns a review item for each unneeded file or hunk. Only needed files are split into hunks.
pub(crate) fn find_unneeded_changes(
    tree: &WorktreeDiff,
    runs: &[ReproRuns],
    executor: &mut Executor,
) -> Result<Vec<ReviewItem>> {
    let mut parts = Vec::new();
    for path in tree.list_changed_source()?.into_iter().filter(|path| !tree.is_submodule(path)) {
        let overlay = build_overlay(tree, path, tree.changes[path].base.into())?;
        parts.push(FixPart { path, line: 1, description: "this file's changes".into(), overlay });
    }
    // If only one file changed, the proof has already shown that it is needed.
    let mut file_count = parts.len();
    if let [only_part] = &parts[..] {
        (parts, file_count) = (split_into_hunks(tree, only_part.path)?, 0);
    }
    let (mut items, mut index) = (Vec::new(), 0);
    while let Some(FixPart { path, line, description, overlay }) = parts.get(index) {
        let item = |text| ReviewItem::new(ReviewKind::NotNeeded, path, *line, text);
        if index == MAX_PART_COUNT {
            let remaining_count = parts.len() - index;
            items.push(item(format!(
                "--minimal reached its limit of {MAX_PART_COUNT} files or hunks; {remaining_count} were not tested, starting with this one"
            )));
            break;
        }
        index += 1;
        executor.report_progress("part", index, parts.len().min(MAX_PART_COUNT));
        let all_pass = |executor: &mut Executor| {
            runs.iter().try_fold(true, |has_passed, runs| {
                Ok(has_passed && executor.check_repro_passes(&runs.repro)?.0.is_ok())
            })
        };
        // A part whose removal breaks the build is needed.
        let variant = TreeVariant::WITHOUT_FIX;
        if executor.run_quietly(|it| it.run_with_overlay(overlay, variant, all_pass))? {
            items.push(item(format!("the repro passes without {description}")));
        } else if index <= file_count {
            parts.extend(split_into_hunks(tree, path)?);
        }
    }
    runs.first().map_or(Ok(()), |runs| executor.rebuild_stale_output(&runs.repro.test))?;
    let reason = executor.run_quietly(|executor| validate_scratch(tree, runs, executor))?;
    if let Some((reason, part)) = reason.zip(parts.first()) {
        let text = format!("--minimal is inconclusive: {}", Diagnostic::from(&reason).cause);
        items = vec![ReviewItem::new(ReviewKind::NotNeeded, part.path, 1, text)];
    }
    Ok(items)
}

fn build_overlay(tree: &WorktreeDiff, path: &str, version: FileVersion) -> Result<Overlay> {
    tree.merge_overlays(&[(path.to_owned(), version)].into(), EMPTY_OVERLAY)
}

/// Returns one part per source hunk in `path`, or none if it has fewer than two.
fn split_into_hunks<'a>(tree: &WorktreeDiff, path: &'a str) -> Result<Vec<FixPart<'a>>> {
    let versions = tree.read_base_text(path)?.zip(tree.read_text(path)?);
    let Some((old, new)) = versions.filter(|(_, new)| !is_binary(new)) else {
        return Ok(Vec::new());
    };
    let mut parts = Vec::new();
    for hunk in diff::compute_code_hunks(path, &old, &new).iter().take(MAX_PART_COUNT + 1) {
        let description = match hunk.new.len() {
            0 => "this deletion".to_owned(),
            1 => "this changed line".to_owned(),
            line_count => format!("these {line_count} changed lines"),
        };
        let reverted = FileVersion::Bytes(diff::revert_hunk(&old, &new, hunk).into_bytes());
        let overlay = build_overlay(tree, path, reverted)?;
        parts.push(FixPart { path, line: hunk.new.start + 1, description, overlay });
    }
    parts.retain(|part| !part.overlay.is_empty());
    Ok(if parts.len() > 1 { parts } else { Vec::new() })
}
