//! The commands that reviewers and CI run.

use std::io::IsTerminal;
use std::time::Instant;

use anyhow::Result;
use reprogate_gate::commands::{
    self, AuditEvent, AuditRequest, ReplayStatus, ShardSelector, VerifyOptions, VerifyRequest,
};
use reprogate_gate::{Console, ProofReport, Verdict};
use serde_json::json;

use super::CommandContext;
use crate::cli::{AuditArgs, VerifyArgs};
use crate::exit::ExitStatus;
use crate::output::printer::{FAILURE, Printer, format_hint, format_labeled};
use crate::{ci, output};

/// Runs `verify`. Annotations go in `epilogue`, which is printed after workflow commands resume.
pub(super) fn run_verify(
    args: VerifyArgs,
    printer: &mut Printer,
    epilogue: &mut String,
) -> Result<ExitStatus> {
    let verify_options = VerifyOptions {
        base: args.base.or_else(ci::get_base),
        branch: args.branch.or_else(ci::get_branch),
        require: args.require,
        allow_waiver: args.allow_waiver,
    };
    let request = VerifyRequest {
        verify_options,
        args: args.command,
        options: args.options.into(),
        minimal: args.minimal,
        thorough: args.thorough,
        is_ci: ci::is_ci(),
        needs_test_results: printer.is_json(),
    };
    let report = super::run_mutating(printer, |cli| {
        Ok(commands::verify_fix(cli.context, &request, cli.printer)?)
    })
    .unwrap_or_else(|error| ProofReport::from_error(super::to_diagnostic(&error)));
    printer.select_output(report.local_output.as_deref());
    printer.print_result(&report, || output::format_summary(&report));
    if ci::is_github_actions() {
        epilogue.push_str(&ci::format_annotations(&report));
    }
    ci::append_summary(&report)?;
    Ok(match report.verdict {
        Verdict::Inconclusive => ExitStatus::Inconclusive,
        Verdict::NotProven => ExitStatus::Failure,
        _ if args.strict && !report.review.is_empty() => {
            let text = format_labeled(FAILURE, "strict:", "the report has items listed for review");
            let hint = "after a reviewer has checked them, run `reprogate verify` without --strict";
            printer.print_message(&(text + &format_hint(hint)));
            ExitStatus::Failure
        }
        _ => ExitStatus::Success,
    })
}

impl CommandContext<'_> {
    pub(super) fn run_report(&mut self, markdown: bool) -> Result<ExitStatus> {
        let report = commands::build_report(self.context)?;
        let for_terminal = std::io::stdout().is_terminal() && !markdown;
        let format =
            if for_terminal { output::format_full_report } else { output::format_markdown };
        self.printer.print_result(&report, || format(&report));
        Ok(ExitStatus::Success)
    }

    pub(super) fn run_log(&mut self, bug: Option<&str>) -> Result<ExitStatus> {
        let log = commands::read_history(self.context, bug)?;
        self.printer.print_result(&log, || output::format_log(&log));
        Ok(ExitStatus::Success)
    }

    pub(super) fn run_audit(&mut self, args: AuditArgs) -> Result<ExitStatus> {
        let AuditArgs { range, shard, jobs: job_count, options } = args;
        let request = AuditRequest { range, shard, job_count, options: options.into() };
        let (printer, started_at) = (&mut *self.printer, Instant::now());
        let report =
            commands::audit_commits(&self.context.workspace, &request, &mut |event| match event {
                AuditEvent::Note(text) => printer.print_step(text),
                AuditEvent::Result(result) => {
                    printer.print_message(&output::format_audit_result(result));
                }
                AuditEvent::Progress { done, total } => {
                    printer.print_status(&output::format_audit_progress(
                        done,
                        total,
                        started_at.elapsed(),
                    ));
                }
            })?;
        printer.print_result(&report, || output::format_audit_totals(&report));
        Ok(if report.is_interrupted { ExitStatus::Inconclusive } else { ExitStatus::Success })
    }

    pub(super) fn run_replay(&mut self, shard: Option<ShardSelector>) -> Result<ExitStatus> {
        let bugs = commands::replay_repros(self.context, shard, self.printer)?;
        self.printer.print_result(&json!({ "bugs": bugs }), || output::format_replay(&bugs));
        Ok(match bugs.iter().map(|bug| bug.outcome).max() {
            Some(ReplayStatus::Regressed) => ExitStatus::Failure,
            Some(ReplayStatus::Unknown) => ExitStatus::Inconclusive,
            _ => ExitStatus::Success,
        })
    }
}
