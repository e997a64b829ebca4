//! `close` and `waive`: resolve a bug without a proven fix.

use std::fmt::Write;

use crate::messages::escape::{escape_markdown, format_code_block, format_inline_code};
use jiff::Timestamp;
use reprogate_policy::completion::{BugState, ResolutionKind};
use reprogate_policy::slugify;
use reprogate_repo::store::write_file;
use serde::Serialize;

use super::notify::send_notification;
use crate::bug::event_log::{self, Event};
use crate::bug::{Bug, Resolution};
use crate::context::GateContext;
use crate::exec::Console;
use crate::reason::{Decision, Reason, Result};
use crate::turn::attribution::{attribute_changes, filter_source_changes, list_agent_changes};
use crate::workspace::{Redactor, WorktreeDiff};

const MAX_ATTEMPT_COUNT: usize = 20;

#[derive(Debug, Serialize)]
pub struct CloseResult {
    #[serde(rename = "ending")]
    pub resolution: Resolution,
    pub record: String,
    pub incident: Option<String>,
    /// Whether the `notify` command succeeded, or `None` if it was not run.
    pub notified: Option<bool>,
}

pub fn close_bug(
    context: &GateContext,
    kind: ResolutionKind,
    note: &str,
    console: &mut dyn Console,
) -> Result<Decision<CloseResult>> {
    let (repo, root) = (&context.workspace.repo, context.workspace.root());
    let (lock, tree) = (context.lock_worktree()?, context.diff_against_base()?);
    if let Some(reason) = find_close_blocker(context, kind, &tree)? {
        return Ok(Err(reason));
    }
    let mut local = context.get_or_create_bug(&tree)?;
    let mut attempts = event_log::list_attempts(repo, &local.bug.branch)?;
    attempts.retain(|_| kind != ResolutionKind::Waived);
    let mut summaries: Vec<_> = attempts.into_iter().filter_map(|event| event.summary).collect();
    summaries.drain(..summaries.len().saturating_sub(MAX_ATTEMPT_COUNT));
    let redactor = Redactor::new(root, &local.secrets);
    let mut note = redactor.redact_text(note);
    redactor.redact_published_texts(&tree, summaries.iter_mut().chain([&mut note]));
    let resolution = Resolution { kind, note, attempts: summaries };
    local.bug.resolution = Some(resolution.clone());

    let (mut incident, mut notified) = (None, None);
    if kind == ResolutionKind::External {
        let text = format_incident_report(&local.bug, &resolution);
        let date = Timestamp::now().strftime("%F");
        let stem = format!("ops/incidents/{date}-{}", slugify(local.bug.get_title()));
        let mut names = std::iter::once(format!("{stem}.md"))
            .chain((2..).map(|number| format!("{stem}-{number}.md")));
        let path =
            names.find(|name| root.join(name).symlink_metadata().is_err()).unwrap_or_default();
        write_file(&root.join(&path), &text)?;
        (incident, notified) = (Some(path), send_notification(&text, &tree, &lock, console)?);
    }
    local.save(repo)?;
    Event::for_bug(&local.bug, kind.into(), &resolution.note).append_to(repo)?;
    Ok(Ok(CloseResult { resolution, record: local.bug.get_record_path(), incident, notified }))
}

fn find_close_blocker(
    context: &GateContext,
    kind: ResolutionKind,
    tree: &WorktreeDiff,
) -> Result<Option<Reason>> {
    Ok(match kind {
        _ if context.get_bug_state() == BugState::Probing => Some(Reason::ProbeOpen),
        ResolutionKind::Waived => None,
        _ if !context.is_gated() => Some(Reason::NoOpenBug),
        ResolutionKind::Handoff if !context.get_bug().is_some_and(Bug::needs_fix) => {
            Some(Reason::NothingToHandOver)
        }
        _ => {
            let snapshot = context.turn.load_snapshot(&tree.repo)?;
            let attributed = attribute_changes(tree, &context.turn, snapshot.as_ref())?;
            let source = filter_source_changes(tree, &attributed)?;
            let (files, undo) = list_agent_changes(&context.workspace, tree, &source)?;
            undo.map(|undo| Reason::CloseWithChanges { files, undo })
        }
    })
}

fn format_incident_report(bug: &Bug, resolution: &Resolution) -> String {
    let (title, time) = (escape_markdown(bug.get_title()), Timestamp::now().strftime("%F %R UTC"));
    let mut text = format!("# Not a code bug: {title}\n\n- Closed: {time}\n");
    if let Some(job) = &bug.job {
        let _ = writeln!(text, "- Job: {}", format_inline_code(job));
    }
    if let Some(reported) = &bug.reported_error {
        let _ = writeln!(text, "- Error: {}", format_inline_code(&reported.expect));
    }
    let _ = write!(text, "\n## Cause\n\n{}", format_code_block("text", &resolution.note));
    if !resolution.attempts.is_empty() {
        let attempts = format_code_block("text", &resolution.attempts.join("\n"));
        let _ = write!(text, "\n## Attempts\n\n{attempts}");
    }
    text
}
