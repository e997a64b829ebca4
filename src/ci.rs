//! Reads the GitHub Actions and GitLab CI environment, and writes CI log commands and summaries.

use std::fmt::Write as _;
use std::hash::{BuildHasher, RandomState};
use std::io::Write as _;

use anyhow::{Context, Result};
use reprogate_gate::messages::escape::strip_control_chars;
use reprogate_gate::{ProofReport, Verdict};

use crate::output::{LogGroupSyntax, format_markdown};

/// The maximum number of annotations per level and step. GitHub silently drops the rest.
const MAX_ANNOTATION_COUNT: usize = 10;
/// The maximum size of a step summary. GitHub does not display a larger one.
const MAX_SUMMARY_BYTES: usize = 1 << 20;
const TRUNCATION_NOTICE: &str =
    "**This report is truncated. The job log has the full report.**\n\n";

fn get_first_env_var(names: &[&str]) -> Option<String> {
    names.iter().filter_map(|name| std::env::var(name).ok()).find(|value| !value.is_empty())
}

/// Returns the branch under test from the environment, since a job's HEAD is usually detached.
pub fn get_branch() -> Option<String> {
    let names = ["GITHUB_HEAD_REF", "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_COMMIT_BRANCH"];
    let get_pushed =
        || Some(get_first_env_var(&["GITHUB_REF"])?.strip_prefix("refs/heads/")?.into());
    get_first_env_var(&names).or_else(get_pushed)
}

/// Returns the target of the pull or merge request. GitLab fetches its commit but not its branch.
pub fn get_base() -> Option<String> {
    get_first_env_var(&[
        "GITHUB_BASE_REF",
        "CI_MERGE_REQUEST_TARGET_BRANCH_SHA",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA",
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    ])
    .or_else(get_merge_queue_base)
}

/// Returns the merge queue's base: the target branch plus the pull requests ahead of this one.
fn get_merge_queue_base() -> Option<String> {
    let event = std::fs::read(get_first_env_var(&["GITHUB_EVENT_PATH"])?).ok()?;
    let event: serde_json::Value = serde_json::from_slice(&event).ok()?;
    Some(event["merge_group"]["base_sha"].as_str()?.to_owned())
}

pub fn is_github_actions() -> bool {
    get_first_env_var(&["GITHUB_ACTIONS"]).is_some_and(|value| value == "true")
}

pub fn is_ci() -> bool {
    get_first_env_var(&["CI", "GITHUB_ACTIONS", "GITLAB_CI"])
        .is_some_and(|value| value != "false" && value != "0")
}

/// Returns the CI service's log group syntax. `stop` and `resume` are the command delimiters.
pub fn detect_log_group_syntax(stop: &str, resume: &str) -> Option<LogGroupSyntax> {
    if is_github_actions() {
        return Some(LogGroupSyntax::GitHub { stop: stop.into(), resume: resume.into() });
    }
    get_first_env_var(&["GITLAB_CI"]).map(|_| LogGroupSyntax::GitLab)
}

/// Returns the lines that stop and resume GitHub workflow commands, with an unguessable token.
pub fn create_command_delimiters() -> (String, String) {
    let [high, low] = [0, 1].map(|value| RandomState::new().hash_one(value));
    let token = format!("reprogate-{high:016x}{low:016x}");
    (format!("::stop-commands::{token}\n"), format!("::{token}::\n"))
}

pub fn append_summary(report: &ProofReport) -> Result<()> {
    let Some(path) = get_first_env_var(&["GITHUB_STEP_SUMMARY"]) else { return Ok(()) };
    let file = std::fs::OpenOptions::new().append(true).create(true).open(&path);
    file.and_then(|mut file| {
        let used_bytes = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
        let max_bytes = MAX_SUMMARY_BYTES.saturating_sub(used_bytes);
        file.write_all(truncate_summary(format_markdown(report) + "\n", max_bytes).as_bytes())
    })
    .with_context(|| format!("cannot write the step summary to {path}"))
}

/// Truncates `summary` to `max_bytes`. The notice is prepended, as a code block may be left open.
fn truncate_summary(summary: String, max_bytes: usize) -> String {
    if summary.len() <= max_bytes {
        return summary;
    }
    let Some(max_bytes) = max_bytes.checked_sub(TRUNCATION_NOTICE.len()) else {
        return String::new();
    };
    let prefix = &summary[..summary.floor_char_boundary(max_bytes)];
    TRUNCATION_NOTICE.to_owned() + &prefix[..prefix.rfind('\n').map_or(0, |end| end + 1)]
}

/// Formats the failure reason and each review item of `report` as GitHub annotations.
pub fn format_annotations(report: &ProofReport) -> String {
    let escape_data =
        |text: &str| strip_control_chars(text).replace('%', "%25").replace('\n', "%0A");
    let escape_property = |text: &str| escape_data(text).replace(':', "%3A").replace(',', "%2C");
    let mut lines = String::new();
    if let Some(reason) = &report.reason
        && report.verdict != Verdict::NothingToVerify
    {
        let _ = writeln!(lines, "::error title=reprogate::{}", escape_data(&reason.to_string()));
    }
    for item in report.review.iter().take(MAX_ANNOTATION_COUNT) {
        let location = format!(",file={},line={}", escape_property(&item.file), item.line);
        let _ = writeln!(lines, "::warning title=reprogate{location}::{}", escape_data(&item.text));
    }
    if let count @ 1.. = report.review.len().saturating_sub(MAX_ANNOTATION_COUNT) {
        let _ =
            writeln!(lines, "::notice title=reprogate::The summary lists {count} more for review.");
    }
    lines
}
