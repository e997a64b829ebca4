//! The `stop` and `task-completed` hooks, which check every gated worktree that the turn used.

use std::rc::Rc;
use std::time::Duration;

use reprogate_agent::{Hook, HookResponse};
use reprogate_gate::hooks::{self, CompletionOptions, StopDecision};
use reprogate_gate::messages::escape::strip_control_chars;
use reprogate_gate::{Diagnostic, GateContext, Reason, Result, find_context};

use super::invocation::{
    HookInvocation, format_message, get_project_directory, read_gate_settings,
};
use crate::output;

/// The time reserved to terminate a test and respond before the hook's timeout.
const SHUTDOWN_MARGIN: Duration = Duration::from_secs(15);

impl HookInvocation {
    /// Handles both hooks. `config_error` is set if an invalid config may have disabled the gate.
    pub(super) fn handle_stop(
        &self,
        mut context: GateContext,
        config_error: Option<String>,
    ) -> Result<HookResponse> {
        if self.hook == Hook::Stop && self.payload.waits_for_subagent {
            return hooks::pause_turn(&mut context).map(|()| HookResponse::Allow);
        }
        let (mut checked_branches, mut notices) = (Vec::new(), Vec::new());
        let other_roots = context.list_other_worktrees();
        let mut check = |context: &mut GateContext, prefix: &str| -> Result<_> {
            if !context.is_gated() {
                return Ok(None);
            }
            checked_branches.push(context.get_branch().to_owned());
            Ok(match self.check_worktree(context)? {
                StopDecision::Allow => None,
                StopDecision::Block(reason, output) => {
                    Some(build_block_response(prefix, &reason, output.as_deref()))
                }
                StopDecision::AllowWithWarning(reason) => {
                    let cause = prefix.to_owned() + &Diagnostic::from(&reason).cause;
                    let cause = strip_control_chars(&cause);
                    notices.push(format!("reprogate allowed this turn to end, but {cause}\nFor details, run `reprogate status`"));
                    None
                }
            })
        };
        if let Some(block) = check(&mut context, "")? {
            return Ok(block);
        }
        for root in other_roots {
            if let Some(mut other) = find_context(&root, &self.caller)?
                && other.workspace.root() == root
                && let Some(block) = check(&mut other, &format!("in {}, ", root.display()))?
            {
                return Ok(block);
            }
        }
        if self.hook == Hook::Stop {
            notices
                .extend(hooks::end_turn(&context, &checked_branches)?.iter().map(format_message));
            notices.extend(context.workspace.list_swap_notes().iter().map(format_message));
            notices.extend(config_error);
        }
        let notice = notices.join("\n");
        Ok(if notices.is_empty() { HookResponse::Allow } else { HookResponse::Notice(notice) })
    }

    fn check_worktree(&self, context: &mut GateContext) -> Result<StopDecision> {
        let workspace = &Rc::clone(&context.workspace);
        workspace.check_config()?;
        let timeout = self.start_timeout(workspace);
        // The main checkout's local settings also apply in its linked worktrees.
        let project = get_project_directory(workspace.root());
        let main = workspace.repo().common_dir().parent().filter(|main| *main != project);
        let mut directories = main.into_iter().chain([&*project]);
        let options = CompletionOptions {
            settings: &read_gate_settings(workspace),
            deadline: self.started_at + timeout.saturating_sub(SHUTDOWN_MARGIN).max(timeout / 2),
            is_sandboxed: directories.any(|directory| self.agent.is_sandboxed(directory)),
            asks_question: self.payload.asks_question,
        };
        match self.hook {
            Hook::Stop => {
                hooks::check_turn_completion(context, &options, self.payload.is_stop_hook_active)
            }
            _ => hooks::check_task_completion(context, &options, &self.payload.task_subject),
        }
    }
}

fn build_block_response(prefix: &str, reason: &Reason, output: Option<&str>) -> HookResponse {
    let mut diagnostic = Diagnostic::from(reason);
    tracing::debug!(code = diagnostic.code, "blocked");
    diagnostic.cause.insert_str(0, prefix);
    if let Some(output) = output.filter(|output| !output.is_empty()) {
        diagnostic.cause += &["\n\n", &output::extract_excerpt(output, 40, 4000), "\n"].concat();
    }
    HookResponse::Block(format_message(&diagnostic))
}
