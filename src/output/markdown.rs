//! Formats a report as Markdown, for a pull request or a step summary.

use std::fmt::Write;

use reprogate_gate::messages::escape::{escape_markdown, format_code_block, format_inline_code};
use reprogate_gate::{Bug, ProofReport, ReproResult, ReviewKind, Verdict};

use super::{describe_verdict, extract_excerpt, format_location, format_uncovered_functions};

/// The maximum total size of test output. A pull request description allows 65,536 characters.
const MAX_OUTPUT_BYTES: usize = 32_000;
const MAX_OUTPUT_LINE_COUNT: usize = 120;
/// The maximum line width of the failing output for a side-by-side table. Wider output is stacked.
const MAX_COLUMN_WIDTH: usize = 100;
const MAX_REVIEW_ITEM_COUNT: usize = 100;

/// Escapes a message that may contain user input, preserving well-formed code spans.
fn escape_message(text: &str) -> String {
    let pieces: Vec<_> = text.split('`').collect();
    if pieces.len().is_multiple_of(2)
        || pieces.iter().skip(1).rev().skip(1).any(|piece| piece.trim().is_empty())
    {
        return escape_markdown(text);
    }
    let space = |has_space: bool| if has_space { " " } else { "" };
    let escape_piece = |(index, piece): (usize, &str)| {
        if !index.is_multiple_of(2) {
            return format_inline_code(piece);
        }
        [space(piece.starts_with(' ')), &escape_markdown(piece), space(piece.ends_with(' '))]
            .concat()
    };
    pieces.into_iter().enumerate().map(escape_piece).collect()
}

fn format_output_block(output: &str, max_bytes: usize) -> String {
    format_code_block("text", &extract_excerpt(output, MAX_OUTPUT_LINE_COUNT, max_bytes))
}

pub fn format_markdown(report: &ProofReport) -> String {
    let (label, description) = describe_verdict(report);
    let icon = match report.verdict {
        Verdict::Proven => "✅",
        Verdict::NotProven => "❌",
        Verdict::Inconclusive | Verdict::Waived => "⚠️",
        Verdict::NothingToVerify => "➖",
    };
    let mut out = format!("## {icon} {}{}\n\n", label[..1].to_uppercase(), &label[1..]);
    let to_review = match report.review.len() {
        0 if report.verdict == Verdict::Proven => " Nothing is listed for review.".to_owned(),
        0 => String::new(),
        count => format!(" **{count} to review**, below."),
    };
    let description = escape_message(description.trim_end_matches('.'));
    let _ = writeln!(out, "reprogate: {description}.{to_review}\n");
    if let Some(reason) = &report.reason {
        let _ = writeln!(out, "**Next:** {}\n", escape_message(&reason.hint));
    }
    let max_bytes = MAX_OUTPUT_BYTES / (2 * report.evidence.len() + 1);
    let origin = if report.is_discovered { "discovered, not recorded; run" } else { "confirmed" };
    out.extend(report.evidence.iter().map(|result| format_repro_result(result, max_bytes, origin)));
    if let Some(output) = &report.output {
        let block = format_output_block(output, max_bytes);
        let _ = writeln!(out, "### The run that stopped the proof\n\n{block}");
    }
    out.extend(report.bugs.iter().map(format_bug_details));
    let skipped = report.skipped_checks.iter().map(|check| escape_message(check));
    for note in skipped.chain(format_uncovered_functions(report, format_inline_code)) {
        let _ = writeln!(out, "**Note:** {note}.\n");
    }
    if !report.review.is_empty() {
        out += "### To review\n\n";
        for item in report.review.iter().take(MAX_REVIEW_ITEM_COUNT) {
            let location = format_inline_code(&format_location(item));
            let _ = writeln!(out, "- [ ] {location} {}", escape_message(&item.text));
        }
        if let omitted_count @ 1.. = report.review.len().saturating_sub(MAX_REVIEW_ITEM_COUNT) {
            let _ = writeln!(out, "- and {omitted_count} more");
        }
        out += "\n";
    }
    let suite = report.suite.as_deref().filter(|_| report.verdict == Verdict::Proven);
    let suite = suite.map(format_inline_code).map(|suite| {
        if report.is_suite_ci_only {
            format!("{suite} was not run locally; CI runs it")
        } else if super::has_review_item(report, ReviewKind::SuiteUnclear) {
            format!("{suite} could not be compared with base")
        } else {
            format!("no new failure in {suite}")
        }
    });
    let fields = [
        report.branch.as_ref().map(|branch| format!("branch {}", format_inline_code(branch))),
        report.base.map(|base| format!("base {}", format_inline_code(&base.to_short_hex()))),
        suite,
    ];
    let fields: Vec<_> = fields.into_iter().flatten().collect();
    if !fields.is_empty() {
        let _ = writeln!(out, "<sub>{}</sub>", fields.join(" · "));
    }
    out
}

fn format_repro_result(result: &ReproResult, max_bytes: usize, origin: &str) -> String {
    let ReproResult { repro, before, after } = result;
    let mut out = format_code_block("sh", &repro.test.command.to_string());
    let _ = write!(out, "\nWithout the fix, {}", escape_markdown(&repro.describe_failure()));
    if repro.is_flaky() {
        let pass_count = repro.get_required_pass_count();
        let _ = write!(out, ", and a fix requires {pass_count} consecutive passes");
    }
    let _ = writeln!(out, " ({origin} on {}).\n", escape_markdown(&repro.platform));
    let format_cell = |output: &str| {
        let output = if output.trim().is_empty() { "(no output)" } else { output };
        format_output_block(output, max_bytes)
    };
    match [before, after].map(|output| output.as_deref().map(format_cell)) {
        // The blank lines end each HTML block, so that the output is read as code and never as HTML.
        [Some(before), Some(after)]
            if before.lines().all(|line| line.chars().count() <= MAX_COLUMN_WIDTH) =>
        {
            out += "<table>\n<tr><th>Before the fix</th><th>After the fix</th></tr>\n<tr>";
            for cell in [before, after] {
                let _ = write!(out, "<td valign=\"top\">\n\n{cell}\n</td>");
            }
            out += "</tr>\n</table>\n\n";
        }
        cells => {
            for (when, cell) in ["Before", "After"].into_iter().zip(cells) {
                out.extend(cell.map(|cell| format!("**{when} the fix**\n\n{cell}\n")));
            }
        }
    }
    out
}

fn format_bug_details(bug: &Bug) -> String {
    let mut out = String::new();
    let reported_error = bug.reported_error.as_ref();
    let fields = [
        ("Reported error", reported_error.map(|error| format_inline_code(&error.expect))),
        ("Job", bug.job.as_deref().map(format_inline_code)),
        ("Origin", bug.origin.as_ref().map(|origin| format_inline_code(&origin.to_string()))),
        ("Affects", bug.affects.as_deref().map(escape_markdown)),
        ("Note", bug.resolution.as_ref().map(|resolution| escape_markdown(&resolution.note))),
    ];
    for (label, value) in fields.into_iter().filter_map(|(label, value)| Some((label, value?))) {
        let _ = writeln!(out, "**{label}:** {value}\n");
    }
    if let Some(resolution) = &bug.resolution
        && !resolution.attempts.is_empty()
    {
        let attempts = format_code_block("text", &resolution.attempts.join("\n"));
        let _ = writeln!(out, "### Attempts\n\n{attempts}");
    }
    for amendment in &bug.amendments {
        let _ = writeln!(out, "**Amended:** {}\n", escape_markdown(&amendment.reason));
        if !amendment.diff.is_empty() {
            let _ = writeln!(out, "{}", format_code_block("diff", &amendment.diff));
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_message_escapes_unbalanced_backticks() {
        assert_eq!(escape_message("`make <x>` fails: <b>"), "`make <x>` fails: &lt;b&gt;");
        assert_eq!(escape_message("`a`b` <b>"), "\\`a\\`b\\` &lt;b&gt;");
        assert_eq!(escape_message("`a``<b>` c"), "\\`a\\`\\`&lt;b&gt;\\` c");
    }
}
