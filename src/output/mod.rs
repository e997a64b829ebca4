//! Formats command results as text. All input from users and tests is escaped.

mod agent_summary;
mod audit;
mod excerpt;
mod log_group;
mod markdown;
pub mod printer;
mod terminal;

pub use audit::{format_audit_progress, format_audit_result, format_audit_totals};
pub use excerpt::extract_excerpt;
pub use log_group::LogGroupSyntax;
pub use markdown::format_markdown;
use reprogate_gate::{ProofReport, ReviewItem, ReviewKind, Verdict};
pub use terminal::{format_full_report, format_log, format_replay, format_status, format_summary};

const MAX_FUNCTION_COUNT: usize = 10;

/// Returns the label and the description of the verdict in `report`.
fn describe_verdict(report: &ProofReport) -> (&'static str, String) {
    let resolution = report.bugs.iter().find_map(|bug| bug.resolution.as_ref());
    let cause = report.reason.as_ref().map(|reason| reason.cause.clone()).unwrap_or_default();
    let repro_count = report.evidence.len();
    match (report.verdict, resolution) {
        (Verdict::Proven, _) if has_review_item(report, ReviewKind::BugInTest) => {
            ("proven", "a test that failed on base passes after a fix to the test itself".into())
        }
        (Verdict::Proven, _) if repro_count == 1 => {
            ("proven", "the same test fails before the fix and passes after it".into())
        }
        (Verdict::Proven, _) => {
            ("proven", format!("all {repro_count} repros fail before the fix and pass after it"))
        }
        (Verdict::NotProven, _) => ("not proven", cause),
        (Verdict::Inconclusive, _) => ("inconclusive", cause),
        (Verdict::Waived, _) => ("waived", "the user allowed this fix without a repro".into()),
        (Verdict::NothingToVerify, Some(resolution)) => {
            ("closed", resolution.kind.get_description().into())
        }
        (Verdict::NothingToVerify, None) if !cause.is_empty() => ("nothing to verify", cause),
        (Verdict::NothingToVerify, None) => {
            ("nothing to verify", "there is no repro, and no source changed on a bug branch".into())
        }
    }
}

fn has_review_item(report: &ProofReport, kind: ReviewKind) -> bool {
    report.review.iter().any(|item| item.kind == kind)
}

/// Formats the list of changed functions that the repro does not execute, if there are any.
fn format_uncovered_functions(report: &ProofReport, quote: fn(&str) -> String) -> Option<String> {
    let functions = report.uncovered_functions.as_ref().filter(|list| !list.is_empty())?;
    let names =
        functions.iter().map(|item| format!("{} in {}", quote(&item.name), quote(&item.file)));
    let mut names: Vec<_> = names.take(MAX_FUNCTION_COUNT).collect();
    let omitted_count = functions.len() - names.len();
    names.extend((omitted_count > 0).then(|| format!("and {omitted_count} more")));
    Some(format!("changed, but never run by the repro: {}", names.join(", ")))
}

fn format_location(item: &ReviewItem) -> String {
    format!("{}:{}", item.file, item.line)
}
