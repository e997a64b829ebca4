//! Formats the verdicts, the progress bar and the totals of `audit`.

use std::time::Duration;

use reprogate_gate::commands::{AuditReport, AuditResult, CommitKind};
use reprogate_gate::messages::escape::to_single_line;
use reprogate_gate::{Diagnostic, Verdict};

use super::printer::{BOLD, DIM, FAILURE, SUCCESS, WARN, format_hint, format_labeled};

const BAR_WIDTH: usize = 24;
/// The width of a line's commit and verdict, after which its subject starts.
const SUBJECT_COLUMN: usize = 22;

pub fn format_audit_result(result: &AuditResult) -> String {
    let (style, label) = match (result.verdict, result.kind) {
        (Verdict::Proven, _) => (SUCCESS, "proven"),
        (Verdict::NotProven, CommitKind::Fix) => (FAILURE, "not proven"),
        (Verdict::NotProven, CommitKind::Other) => (DIM, "not a repro"),
        _ => (WARN, "inconclusive"),
    };
    let (commit, subject) = (result.commit.to_short_hex(), to_single_line(&result.subject));
    let details = result.reason.iter().flat_map(|Diagnostic { cause, hint, .. }| {
        let hint = (!hint.is_empty()).then(|| format_hint(to_single_line(hint)));
        [format!("{DIM}{}{DIM:#}\n", to_single_line(cause))].into_iter().chain(hint)
    });
    let details: String = details.map(|line| " ".repeat(SUBJECT_COLUMN) + &line).collect();
    format!("{commit} {style}{label:12}{style:#} {subject}\n{details}")
}

/// Formats the progress bar for `done` of `total` commits, which took `elapsed`.
pub fn format_audit_progress(done: usize, total: usize, elapsed: Duration) -> String {
    let filled = BAR_WIDTH * done / total.max(1);
    let bar = "█".repeat(filled) + &"░".repeat(BAR_WIDTH - filled);
    let seconds = (elapsed.as_secs() * (total - done) as u64).checked_div(done as u64);
    let time_left = seconds.map(|it| format!(", about {}:{:02} left", it / 60, it % 60));
    format!("{bar} {done} of {total}{}", time_left.unwrap_or_default())
}

pub fn format_audit_totals(AuditReport { commits, is_interrupted }: &AuditReport) -> String {
    let label = if *is_interrupted { "interrupted:" } else { "audited:" };
    if commits.is_empty() && *is_interrupted {
        return format_labeled(BOLD, label, "no commit has a verdict yet");
    } else if commits.is_empty() {
        let hint = "pass a wider range, such as `reprogate audit HEAD`; a shallow clone needs `git fetch --unshallow` first";
        return format_labeled(BOLD, label, "no commit in that range is a bug fix")
            + &format_hint(hint);
    }
    let count = |kind, verdict| {
        commits.iter().filter(|it| (it.kind, it.verdict) == (kind, verdict)).count()
    };
    let [proven, not_proven, inconclusive] =
        [Verdict::Proven, Verdict::NotProven, Verdict::Inconclusive]
            .map(|verdict| count(CommitKind::Fix, verdict));
    let other_count = commits.iter().filter(|it| it.kind == CommitKind::Other).count();
    let parts = [
        (
            proven + not_proven,
            format!("{proven} of {} fixes had a test that failed first", proven + not_proven),
        ),
        (inconclusive, format!("inconclusive fixes, which are not counted: {inconclusive}")),
        (
            other_count,
            format!(
                "of {other_count} other commits that change source and tests, {} had a test that failed first",
                count(CommitKind::Other, Verdict::Proven)
            ),
        ),
    ];
    let parts: Vec<_> =
        parts.into_iter().filter(|(count, _)| *count > 0).map(|(_, text)| text).collect();
    format_labeled(BOLD, label, parts.join("; "))
}
