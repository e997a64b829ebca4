//! Formats results for a terminal. The printer strips colors if the stream does not support them.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use reprogate_gate::commands::{
    EventHistory, GateState, GateStatus, OutcomeCounts, ReplayResult, ReplayStatus,
};
use reprogate_gate::messages::escape::{strip_control_chars, to_single_line};
use reprogate_gate::{Bug, EventKind, ProofReport, Repro, ReproResult, Verdict};

use super::printer::{BOLD, DIM, FAILURE, SUCCESS, WARN, format_hint, format_labeled, format_note};
use super::{describe_verdict, extract_excerpt, format_location, format_uncovered_functions};

const MAX_EVENT_COUNT: usize = 100;

fn format_verdict(report: &ProofReport) -> String {
    let style = match report.verdict {
        Verdict::Proven => SUCCESS,
        Verdict::NotProven => FAILURE,
        Verdict::Inconclusive | Verdict::Waived => WARN,
        Verdict::NothingToVerify => BOLD,
    };
    let (label, description) = describe_verdict(report);
    format_labeled(style, &format!("{label}:"), description)
}

fn format_review_and_hint(report: &ProofReport) -> String {
    let mut out = String::new();
    if report.is_suite_ci_only
        && report.verdict == Verdict::Proven
        && let Some(suite) = &report.suite
    {
        out += &format_note(format!("the suite was not run locally; CI runs it: {suite}"));
    }
    out.extend(report.skipped_checks.iter().map(|check| format_note(to_single_line(check))));
    let discovery_note = "the repro was discovered among the branch's tests, not recorded";
    out.extend(report.is_discovered.then(|| format_labeled(DIM, "note:", discovery_note)));
    let uncovered = format_uncovered_functions(report, str::to_owned);
    out.extend(uncovered.map(|line| format_note(to_single_line(&line))));
    for item in &report.review {
        let text = to_single_line(&format!("{}: {}", format_location(item), item.text));
        out += &format_labeled(WARN, "review:", text);
    }
    let hint = report.reason.as_ref().map(|reason| &reason.hint).filter(|hint| !hint.is_empty());
    out + &hint.map(format_hint).unwrap_or_default()
}

fn describe_repro(repro: &Repro) -> String {
    format!("{} (without the fix, {})", repro.test.command, repro.describe_failure())
}

/// Formats the result that `verify` prints after the test output.
pub fn format_summary(report: &ProofReport) -> String {
    let proven = report.evidence.iter().filter(|_| report.verdict == Verdict::Proven);
    let repros = proven.map(|result| format_labeled(DIM, " ", describe_repro(&result.repro)));
    format_verdict(report) + &repros.collect::<String>() + &format_review_and_hint(report)
}

/// Formats an excerpt of `output` under `title`, with a colored bar before each line.
fn format_output_block(style: Style, title: &str, output: &str) -> String {
    let mut out = format!("\n{style}{title}{style:#}\n");
    for line in strip_control_chars(&extract_excerpt(output, 60, 8000)).lines() {
        let _ = writeln!(out, "{style}│{style:#} {line}");
    }
    out
}

pub fn format_full_report(report: &ProofReport) -> String {
    let mut out = format_verdict(report);
    for ReproResult { repro, before, after } in &report.evidence {
        out += "\n";
        out += &format_labeled(BOLD, "$", &repro.test.command);
        out.extend(before.iter().map(|text| format_output_block(FAILURE, "Before the fix", text)));
        out.extend(after.iter().map(|text| format_output_block(SUCCESS, "After the fix", text)));
    }
    if let Some(output) = &report.output {
        out += &format_output_block(FAILURE, "The run that stopped the proof", output);
    }
    out += "\n";
    for bug in &report.bugs {
        out += &format_bug_details(bug);
        for amendment in &bug.amendments {
            out += &format_labeled(WARN, "amended:", &amendment.reason);
            for line in strip_control_chars(&amendment.diff).lines() {
                let style = match line.bytes().next() {
                    Some(b'+') => AnsiColor::Green.on_default(),
                    Some(b'-') => AnsiColor::Red.on_default(),
                    _ => DIM,
                };
                let _ = writeln!(out, "  {style}{line}{style:#}");
            }
        }
    }
    (out + &format_review_and_hint(report)).trim_end().to_owned() + "\n"
}

fn format_bug_details(bug: &Bug) -> String {
    let reported = bug.reported_error.iter().map(|error| &error.expect);
    let mut out: String = reported.map(|text| format_labeled(BOLD, "reported:", text)).collect();
    out.extend(bug.origin.iter().map(|origin| format_labeled(BOLD, "origin:", origin)));
    out.extend(bug.affects.iter().map(|affects| format_labeled(BOLD, "affects:", affects)));
    if let Some(resolution) = &bug.resolution {
        let label = format!("{}:", resolution.kind.get_description());
        out += &format_labeled(BOLD, &label, &resolution.note);
        out.extend(resolution.attempts.iter().map(|text| format_labeled(BOLD, "tried:", text)));
    }
    out
}

pub fn format_status(status: &GateStatus) -> String {
    let (style, label) = match status.state {
        GateState::Ungated => (BOLD, "ungated:"),
        GateState::Locked => (FAILURE, "locked:"),
        GateState::Confirmed => (WARN, "confirmed:"),
        GateState::Proven => (SUCCESS, "proven:"),
        GateState::Closed => (BOLD, "closed:"),
    };
    let branch = status.branch.as_deref().unwrap_or("a detached HEAD");
    let description = match status.base {
        Some(base) => format!("{branch}, against base {}", base.to_short_hex()),
        None => format!("{branch} is not a bug branch"),
    };
    let mut out = format_labeled(style, label, description);
    if let Some(bug) = &status.bug {
        let repros = bug.repros.iter().map(describe_repro);
        out.extend(repros.map(|text| format_labeled(BOLD, "repro:", text)));
        out += &format_bug_details(bug);
    }
    out.extend(status.notes.iter().map(format_note));
    out + &format_hint(&status.next)
}

pub fn format_log(EventHistory { events, totals }: &EventHistory) -> String {
    let mut out = String::new();
    let (older, recent) = events.split_at(events.len().saturating_sub(MAX_EVENT_COUNT));
    if let count @ 1.. = older.len() {
        let _ = writeln!(out, "{DIM}{count} earlier events are in `reprogate log --json`{DIM:#}");
    }
    let mut branch = "";
    for event in recent {
        if std::mem::replace(&mut branch, &event.branch) != event.branch {
            let _ = writeln!(out, "{BOLD}{}{BOLD:#}", to_single_line(branch));
        }
        let style = match event.kind {
            EventKind::Confirmed | EventKind::Proven => SUCCESS,
            EventKind::NotProven | EventKind::CameBack => FAILURE,
            _ => BOLD,
        };
        let label = serde_json::to_value(event.kind).unwrap_or_default();
        let (time, label) = (event.time.strftime("%F %R"), label.as_str().unwrap_or_default());
        let text = to_single_line(&event.text);
        let _ = writeln!(out, "  {DIM}{time}{DIM:#}  {style}{label:10}{style:#}  {text}");
    }
    let OutcomeCounts { fixed, not_reproduced, external, waived, regressed } = totals;
    let totals = format!(
        "{fixed} fixed, {not_reproduced} not reproduced, {external} external, {waived} waived, {regressed} regressed"
    );
    out + &format_labeled(BOLD, "totals:", totals)
}

pub fn format_replay(replayed: &[ReplayResult]) -> String {
    let mut out = String::new();
    let output_count = replayed.iter().filter(|bug| bug.output.is_some()).count();
    let bytes_per_output = (5000 / output_count.max(1)).clamp(400, 2000);
    for ReplayResult { record, outcome, detail, output } in replayed {
        let (style, label) = match outcome {
            ReplayStatus::StillFixed => continue,
            ReplayStatus::Regressed => (FAILURE, "regressed:"),
            ReplayStatus::Unknown => (WARN, "unknown:"),
        };
        out += &format_labeled(style, label, format!("{record}: {detail}"));
        let excerpt = output.as_ref().map(|output| extract_excerpt(output, 20, bytes_per_output));
        out.extend(excerpt.map(|excerpt| format_output_block(style, "Output", &excerpt) + "\n"));
    }
    let count = |outcome| replayed.iter().filter(|bug| bug.outcome == outcome).count();
    let [fixed, regressed, unknown] =
        [ReplayStatus::StillFixed, ReplayStatus::Regressed, ReplayStatus::Unknown].map(count);
    let totals = format!("{fixed} still fixed, {regressed} regressed, {unknown} unknown");
    out += &format_labeled(BOLD, "replayed:", totals);
    out.extend((regressed > 0).then(|| {
        format_hint("to fix one, run `reprogate start NAME`, then `reprogate confirm -- COMMAND`")
    }));
    out.extend((unknown > 0).then(|| {
        format_hint("if a test was intentionally renamed or removed, ask the user to edit or delete its record")
    }));
    out
}
