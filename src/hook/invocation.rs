//! Handles one hook invocation: passes the agent's action to the gate and builds the response.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use reprogate_agent::{
    Agent, Hook, HookPayload, HookResponse, PatchOperation, StartReason, ToolAction,
};
use reprogate_gate::hooks::{self, GateSettings, PlannedWrite, WriteKind};
use reprogate_gate::messages::agent_instructions;
use reprogate_gate::messages::escape::strip_control_chars;
use reprogate_gate::{AgentCaller, Diagnostic, GateContext, Reason, Result, Workspace};
use reprogate_shell::{CommandAnalysis, FileWrite, WriteEffect};
use tracing::debug;

use crate::output;

const MAX_COPY_SOURCE_BYTES: u64 = 8 << 20;
/// The prefix of every hook message.
const MESSAGE_PREFIX: &str = "reprogate: ";

pub fn format_message(text: &impl ToString) -> String {
    format!("{MESSAGE_PREFIX}{}", strip_control_chars(&text.to_string()))
}

fn build_response(reasons: &[Reason]) -> HookResponse {
    let diagnostics = reasons.iter().map(Diagnostic::from);
    let diagnostics = diagnostics.inspect(|diagnostic| debug!(code = diagnostic.code, "denied"));
    let texts: Vec<_> = diagnostics.map(|diagnostic| format_message(&diagnostic)).collect();
    if texts.is_empty() { HookResponse::Allow } else { HookResponse::Block(texts.join("\n\n")) }
}

#[derive(Clone)]
pub struct HookInvocation {
    pub agent: Agent,
    pub hook: Hook,
    pub started_at: Instant,
    pub payload: HookPayload,
    pub cwd: PathBuf,
    pub caller: AgentCaller,
}

impl HookInvocation {
    pub fn handle(&self) -> Result<HookResponse> {
        if self.hook == Hook::PreEdit {
            return self.handle_pre_tool(self.analyze_command().as_ref());
        }
        // Some agents also run `post-edit` after edit tools, which `pre-edit` has already checked.
        let is_command =
            matches!(self.payload.action, ToolAction::Shell(_) | ToolAction::UnsupportedShell);
        if self.hook == Hook::PostEdit && !self.agent.filters_post_edit() && !is_command {
            return Ok(HookResponse::Allow);
        }
        let Some(mut context) = reprogate_gate::find_context(&self.cwd, &self.caller)? else {
            return Ok(HookResponse::Allow);
        };
        context.remove_finished_bug()?;
        // Report an invalid config even when ungated, since a valid one might gate this branch.
        let config_error = context.workspace.config_error.as_ref().filter(|_| !context.is_gated());
        let config_error = config_error.map(|error| format_message(&Diagnostic::from(error)));
        if self.hook == Hook::SessionStart {
            return self.handle_session_start(context, config_error);
        }
        hooks::register_worktree(&mut context, (&self.cwd, &self.caller), false)?;
        match self.hook {
            Hook::PostEdit if context.is_gated() => self.handle_post_tool(context),
            Hook::PostEdit => Ok(HookResponse::Allow),
            _ => self.handle_stop(context, config_error),
        }
    }

    fn analyze_command(&self) -> Option<CommandAnalysis> {
        let ToolAction::Shell(line) = &self.payload.action else { return None };
        Some(reprogate_shell::analyze_command(line, &self.cwd))
    }

    fn handle_pre_tool(&self, line: Option<&CommandAnalysis>) -> Result<HookResponse> {
        if let Some(line) = line {
            debug!(write_count = line.writes.len(), line.is_read_only, "analyzed a command line");
        }
        let action = &self.payload.action;
        let writes = match action {
            ToolAction::Edit { path, edit } => {
                let predict_content = Box::new(|before: Option<&str>| edit.apply(before));
                let path = self.cwd.join(path);
                vec![PlannedWrite { path, kind: WriteKind::Tool, predict_content }]
            }
            ToolAction::Patch(patch) => {
                patch.iter().map(|entry| plan_patch_write(&self.cwd, entry)).collect()
            }
            _ => line.iter().flat_map(|line| &line.writes).map(plan_shell_write).collect(),
        };
        if let Some(reason) = hooks::check_writes(&writes, &self.cwd, &self.caller)? {
            return Ok(build_response(&[reason]));
        }
        if line.map_or(*action == ToolAction::UnsupportedShell, |line| !line.is_read_only) {
            hooks::record_command_start(&self.cwd, &self.caller)?;
        }
        let is_gated = || reprogate_gate::is_on_bug_branch(&self.cwd, &self.caller);
        Ok(match line.and_then(|line| line.restricted_subcommand.as_ref()) {
            // Always ask for `waive`: the same command line may first switch to a bug branch.
            Some(command) if command == "waive" || is_gated() => HookResponse::Ask(format!(
                "`reprogate {command}` changes what the gate enforces, so it requires the user's approval"
            )),
            _ => HookResponse::Allow,
        })
    }

    fn handle_post_tool(&self, context: GateContext) -> Result<HookResponse> {
        let line = self.analyze_command().unwrap_or_default();
        hooks::record_command_end(&context)?;
        if line.is_read_only {
            return Ok(HookResponse::Allow);
        }
        self.start_timeout(&context.workspace);
        let settings = read_gate_settings(&context.workspace);
        if line.restricted_subcommand.as_deref() == Some("init") {
            hooks::accept_protected_file_changes(&context, &settings)?;
        }
        Ok(build_response(&hooks::check_command_changes(context, &settings)?))
    }

    /// Returns true if the prompt is the last blocked stop's message, resubmitted by the client.
    fn is_resubmitted_stop_message(&self) -> bool {
        self.agent.resubmits_stop_reason()
            && self.payload.prompt_text.contains(MESSAGE_PREFIX)
            && hooks::is_stop_blocked(&self.cwd, &self.caller)
    }

    /// Starts the timeout thread, and returns the timeout that the agent applies to this hook.
    pub fn start_timeout(&self, workspace: &Workspace) -> Duration {
        let project = get_project_directory(workspace.root());
        let timeout = self.agent.get_hook_timeout(self.hook, &project);
        super::spawn_timeout_thread(self, timeout);
        timeout
    }

    fn handle_session_start(
        &self,
        context: GateContext,
        notice: Option<String>,
    ) -> Result<HookResponse> {
        let workspace = &Rc::clone(&context.workspace);
        let settings = read_gate_settings(workspace);
        let context = match self.payload.start_reason {
            Some(StartReason::Prompt) if self.is_resubmitted_stop_message() => {
                return Ok(HookResponse::Allow);
            }
            Some(StartReason::Prompt) => {
                let prompt = &self.payload.prompt_text;
                let turn_start = hooks::begin_turn(context, &self.caller, prompt, &settings)?;
                let text = agent_instructions::BUG_REPORT_INSTRUCTIONS.to_owned();
                let notice = turn_start.note.as_ref().map(format_message);
                return Ok(if turn_start.is_bug_report {
                    HookResponse::Context { text, notice, is_for_prompt: true }
                } else {
                    notice.map_or(HookResponse::Allow, HookResponse::Notice)
                });
            }
            Some(StartReason::Notification) => {
                return hooks::continue_turn(workspace, &self.caller).map(|()| HookResponse::Allow);
            }
            Some(StartReason::Compaction | StartReason::LateSession) => context,
            _ => hooks::begin_session(context, &settings)?,
        };
        let text = if context.is_gated() {
            workspace.check_config()?;
            let status = output::format_status(&reprogate_gate::commands::get_status(&context)?);
            let status = anstream::adapter::strip_str(&status);
            let instructions = agent_instructions::FULL_INSTRUCTIONS;
            format!("reprogate gates this branch. {instructions}\n\nState: {status}")
        } else {
            agent_instructions::INACTIVE_GATE_INSTRUCTIONS.to_owned()
        };
        Ok(HookResponse::Context { text, notice, is_for_prompt: false })
    }
}

fn plan_patch_write<'a>(
    cwd: &'a Path,
    (path, operation): (&'a PathBuf, &'a PatchOperation),
) -> PlannedWrite<'a> {
    let kind =
        if *operation == PatchOperation::Remove { WriteKind::Remove } else { WriteKind::Tool };
    let predict_content = Box::new(move |before: Option<&str>| match operation {
        PatchOperation::Write { from, edit } if from == path => edit.apply(before),
        PatchOperation::Write { from, edit } => {
            edit.apply(read_copy_source(&cwd.join(from)).as_deref())
        }
        PatchOperation::Remove => None,
    });
    PlannedWrite { path: cwd.join(path), kind, predict_content }
}

fn plan_shell_write(FileWrite { path, effect }: &FileWrite) -> PlannedWrite<'_> {
    let kind = match effect {
        WriteEffect::Remove => WriteKind::Remove,
        WriteEffect::Append(_) => WriteKind::Append,
        _ => WriteKind::Shell,
    };
    let predict_content = Box::new(move |before: Option<&str>| match effect {
        WriteEffect::Replace(text) => text.clone(),
        WriteEffect::Append(text) => Some([before.unwrap_or_default(), text.as_deref()?].concat()),
        WriteEffect::Touch => Some(before.unwrap_or_default().to_owned()),
        WriteEffect::CopyOf(source) => read_copy_source(source),
        WriteEffect::InPlace | WriteEffect::Remove => None,
    });
    PlannedWrite { path: path.clone(), kind, predict_content }
}

pub fn read_gate_settings(workspace: &Workspace) -> GateSettings {
    let directories = [workspace.root(), &get_project_directory(workspace.root())];
    let to_entry = |(file, settings): (PathBuf, String)| {
        let name = workspace.repo().to_relative_path(&file);
        (name.unwrap_or_else(|| file.display().to_string()), settings)
    };
    reprogate_agent::read_protected_settings(&directories).into_iter().map(to_entry).collect()
}

/// Returns the directory from which the agent reads its settings, or `fallback` if unknown.
pub fn get_project_directory(fallback: &Path) -> PathBuf {
    reprogate_agent::get_project_directory().unwrap_or_else(|| fallback.to_owned())
}

fn read_copy_source(source: &Path) -> Option<String> {
    source.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_COPY_SOURCE_BYTES)?;
    std::fs::read_to_string(source).ok()
}
