//! The commands of the bug lifecycle.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use reprogate_gate::commands::{
    self, CloseResult, CommandSource, ConfirmRequest, ConfirmResult, HuntResult, HypothesisStatus,
    StartRequest, StartResult,
};
use reprogate_gate::messages::agent_instructions;
use reprogate_gate::{Error, Reason, ResolutionKind, TestOptions, store};
use reprogate_policy::TRACKING_FILE;
use serde_json::json;

use super::CommandContext;
use crate::cli::{ConfirmArgs, StartArgs};
use crate::exit::ExitStatus;
use crate::output;
use crate::output::printer::{
    BOLD, FAILURE, SUCCESS, WARN, format_hint, format_labeled, format_note,
};

const MAX_TRACE_BYTES: u64 = 16 << 20;

fn read_trace(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let mut read = |input: &mut dyn Read| input.take(MAX_TRACE_BYTES + 1).read_to_end(&mut bytes);
    let result = if path == "-" {
        read(&mut std::io::stdin())
    } else {
        File::open(path).and_then(|mut file| read(&mut file))
    };
    result.with_context(|| format!("cannot read {}", path.display()))?;
    if bytes.len() as u64 > MAX_TRACE_BYTES {
        return Err(Error::from(Reason::TraceTooLarge(path.display().to_string())).into());
    }
    // A traceback that was copied from a web page has no-break spaces.
    Ok(store::decode_text(&bytes, path)?.replace('\u{a0}', " "))
}

fn format_hunt_hint(result: &HuntResult) -> String {
    let HuntResult { number, command, .. } = result;
    let (removable, passed) = (result.removable_tests.join(", "), result.passed_tests.join(", "));
    if result.status == HypothesisStatus::Confirmed {
        format!("to fix it, run `reprogate start NAME`, then `reprogate confirm --hunt {number}`")
    } else if let Some(hint) = &result.hint {
        hint.clone()
    } else if !removable.is_empty() {
        format!("remove the tests that found no bug, in {removable}")
    } else if !passed.is_empty() {
        format!("remove any of these tests that you wrote for this hypothesis: {passed}")
    } else {
        format!("if you wrote the tests of `{command}` for this hypothesis, remove them")
    }
}

fn format_start_result(result: &StartResult, has_trace: bool) -> String {
    let StartResult { bug, forked_from, scaffold, other_jobs } = result;
    let state = format!("{} is gated, and its source is locked", bug.branch);
    let mut text = format_labeled(SUCCESS, "started:", state);
    if let Some(fork) = forked_from {
        let branch = fork.branch.as_ref().map(|name| format!("{name} at ")).unwrap_or_default();
        let commit = fork.commit.to_string();
        text += &format_labeled(BOLD, "forked:", format!("from {branch}{commit:.7}"));
    }
    if let Some(reported) = &bug.reported_error {
        let requirement = format!("the repro must fail with `{}`", reported.expect);
        text += &format_labeled(BOLD, "reported:", requirement);
        text.extend(reported.frames.iter().map(|frame| format_labeled(BOLD, "  at", frame)));
    } else if has_trace {
        text += &format_note(
            "the trace has no distinctive text, so any failure is accepted; to require specific text, pass `confirm --expect TEXT`",
        );
    }
    if let Some(path) = scaffold {
        let step = format!("complete {path}, or delete it and write a test");
        text += &format_labeled(BOLD, "script:", step);
    }
    for event in other_jobs {
        let (job, time) = (event.job.as_deref().unwrap_or_default(), event.time.strftime("%R UTC"));
        let note =
            format!("{job} at {time} ({}); look for a common cause outside the code", event.text);
        text += &format_labeled(WARN, "also failed:", note);
    }
    if bug.job.is_some() {
        let requirement = "`confirm` also requires --origin FILE:LINE and --affects TEXT";
        text += &format_labeled(BOLD, "unattended:", requirement);
    }
    format!("{text}\n{}\n", agent_instructions::FULL_INSTRUCTIONS)
}

fn format_confirm_result(result: &ConfirmResult) -> String {
    let ConfirmResult { repros, record, is_fixed, notes } = result;
    let mut text = String::new();
    for repro in repros {
        let (mut failure, count) = (repro.describe_failure(), repro.get_required_pass_count());
        if repro.is_flaky() {
            failure = format!("{failure}, so a fix requires {count} consecutive passes");
        }
        text += &format_labeled(SUCCESS, "confirmed:", failure);
    }
    text.extend(notes.iter().map(format_note));
    let first_step = if *is_fixed { "" } else { "fix the cause, then " };
    let hint = format_hint(format!("{first_step}run `reprogate verify`"));
    format!("{text}Source is unlocked. Commit {record} with the fix.\n{hint}")
}

fn format_close_result(result: &CloseResult, kind: ResolutionKind) -> String {
    let CloseResult { resolution, record, incident, notified } = result;
    let mut text = if kind == ResolutionKind::Waived {
        let state = "source is editable with no repro; CI accepts that only with --allow-waiver";
        format_labeled(WARN, "waived:", state)
    } else {
        let state = format!("{}; source stays locked", kind.get_description());
        format_labeled(SUCCESS, "closed:", state)
    };
    text.extend(resolution.attempts.iter().map(|attempt| format_labeled(BOLD, "tried:", attempt)));
    text.extend(incident.iter().map(|path| format_labeled(BOLD, "incident:", path)));
    text += &match notified {
        Some(true) => format_labeled(BOLD, "notify:", "sent"),
        Some(false) => format_labeled(FAILURE, "notify:", "failed, so tell the user directly"),
        None => String::new(),
    };
    text + &format_hint(format!("commit {record}; for a summary, run `reprogate report`"))
}

impl CommandContext<'_> {
    pub(super) fn run_start(&mut self, args: StartArgs) -> Result<ExitStatus> {
        let trace = args.from.as_deref().map(read_trace).transpose()?;
        let has_trace = trace.is_some();
        let request = StartRequest { name: args.name, here: args.here, job: args.job, trace };
        let decision = commands::start_bug(self.context, &request, self.printer)?;
        Ok(self.print_decision(&decision, |result| format_start_result(result, has_trace)))
    }

    pub(super) fn run_confirm(&mut self, args: ConfirmArgs) -> Result<ExitStatus> {
        let ConfirmArgs { options, replace, origin, affects, hunt, command } = args;
        let command_source = match hunt {
            Some(number) => CommandSource::Hunt(number),
            None if command.is_empty() => CommandSource::Recorded,
            None => CommandSource::Arguments(command),
        };
        let (options, is_sandboxed) = (options.into(), reprogate_agent::is_in_sandbox());
        let request =
            ConfirmRequest { command_source, options, replace, origin, affects, is_sandboxed };
        let decision = commands::confirm_repro(self.context, &request, self.printer)?;
        Ok(self.print_decision(&decision, format_confirm_result))
    }

    pub(super) fn run_amend(&mut self, reason: &str) -> Result<ExitStatus> {
        let decision = commands::open_amendment(self.context, reason)?;
        let state = "confirmed tests are editable, and the reason is listed for review";
        let text = format_labeled(SUCCESS, "amended:", state)
            + &format_hint("edit the tests, then run `reprogate verify`");
        Ok(self.print_decision(&decision.map(|()| json!({ "amended": reason })), |_| text))
    }

    pub(super) fn begin_probe(&mut self) -> Result<ExitStatus> {
        let decision = commands::begin_probe(self.context)?.map(|()| json!({ "probing": true }));
        let state = "source is unlocked for debug prints; these edits will be reverted";
        let hint = format_hint("to revert them, run `reprogate probe --end`");
        Ok(self.print_decision(&decision, |_| format_labeled(SUCCESS, "probing:", state) + &hint))
    }

    pub(super) fn end_probe(&mut self) -> Result<ExitStatus> {
        let decision = commands::end_probe(self.context, self.printer)?;
        Ok(self.print_decision(&decision, |result| {
            let (restored, unreverted) = (result.files.join(", "), result.unreverted_files.join(", "));
            let description = result.patch.as_ref().map_or("no source file changed".into(), |patch| {
                format!("restored {restored}; the edits are saved in {}", patch.display())
            });
            let mut text = format_labeled(SUCCESS, "probe ended:", description);
            if !unreverted.is_empty() {
                text += &format_note(format!("not reverted, because no recorded tool call made the change: {unreverted}"));
            }
            text + &format_hint("source is locked again: write the failing test, then run `reprogate confirm -- COMMAND`")
        }))
    }

    pub(super) fn run_close(&mut self, kind: ResolutionKind, note: &str) -> Result<ExitStatus> {
        let decision = commands::close_bug(self.context, kind, note, self.printer)?;
        Ok(self.print_decision(&decision, |result| format_close_result(result, kind)))
    }

    pub(super) fn run_hunt(
        &mut self,
        hypothesis: &str,
        command: &[String],
        options: &TestOptions,
    ) -> Result<ExitStatus> {
        let result =
            commands::test_hypothesis(self.context, hypothesis, (command, options), self.printer)?;
        self.printer.print_result(&result, || {
            let style = if result.status == HypothesisStatus::Confirmed { SUCCESS } else { WARN };
            let label = format!("H{} {}:", result.number, result.status.as_str());
            format_labeled(style, &label, &result.detail)
                + &format!("Recorded in {TRACKING_FILE}.\n")
                + &format_hint(format_hunt_hint(&result))
        });
        Ok((result.status == HypothesisStatus::Confirmed).into())
    }

    pub(super) fn run_status(&mut self, path: Option<&Path>) -> Result<ExitStatus> {
        let Some(path) = path else {
            let status = commands::get_status(self.context)?;
            self.printer.print_result(&status, || output::format_status(&status));
            return Ok(ExitStatus::Success);
        };
        let (path, classification, is_checked) = commands::explain_path(self.context, path)?;
        let (class, reason) = (json!(classification.class), classification.reason.to_string());
        let (label, cause) = match class.as_str().filter(|_| is_checked) {
            Some(class) => (class, reason.as_str()),
            None => ("not checked", "it is git-ignored, a cache or a test artifact"),
        };
        let text = format_labeled(BOLD, &format!("{label}:"), format!("{path}, because {cause}"));
        let value = json!({"path": path, "class": class, "reason": classification.reason, "judged": is_checked});
        self.printer.print_result(&value, || text);
        Ok(ExitStatus::Success)
    }
}
