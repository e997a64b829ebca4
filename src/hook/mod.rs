//! The hook entry point, which reads the agent's payload and writes the response.
//!
//! Agents ignore a hook that crashes or times out. Errors are therefore caught here, and block the
//! action on a bug branch and allow it elsewhere.

mod invocation;
mod stop;

use std::ffi::OsString;
use std::io::{Write as _, stderr, stdout};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use reprogate_agent::{Agent, Hook, HookOutput, HookPayload, HookResponse, ToolAction};
use reprogate_gate::{AgentCaller, Diagnostic, hooks, is_on_bug_branch};
use tracing::{debug, debug_span};

use invocation::{HookInvocation, format_message, get_project_directory};

/// Passed by the plugin, so that its hooks exit early if `init` has installed the same hooks.
pub const PLUGIN_FLAG: &str = "--plugin";

/// Runs `hook`. `args` are the command-line arguments after the hook name.
pub fn run(hook: Hook, args: impl Iterator<Item = OsString>) -> ExitCode {
    let _span = debug_span!("hook", name = hook.name(), pid = std::process::id()).entered();
    if is_disabled() {
        debug!("allowed: REPROGATE=off");
        return ExitCode::SUCCESS;
    }
    let args: Vec<_> = args.map(|arg| arg.to_string_lossy().into_owned()).collect();
    let from_plugin = args.iter().any(|arg| arg == PLUGIN_FLAG);
    let Some(agent) = Agent::from_args(&args) else {
        return report_unknown_hook(&format!("{} {}", hook.name(), args.join(" ")));
    };
    let started_at = Instant::now();
    let process_cwd = std::env::current_dir().unwrap_or_default();
    std::panic::set_hook(Box::new(|_| {}));

    let (mut payload, payload_error) = match agent.read_payload(std::io::stdin().lock()) {
        Ok(payload) => (payload, None),
        Err(error) => (HookPayload::default(), Some(build_failure_diagnostic(error.to_string()))),
    };
    let cwd = payload.cwd.as_ref().map_or(process_cwd.clone(), |cwd| process_cwd.join(cwd));
    let caller = AgentCaller {
        session: payload.session_id.clone(),
        prompt: payload.prompt_id.clone(),
        subagent: payload.subagent_id.clone(),
        ..crate::commands::get_caller()
    };
    let is_redundant =
        from_plugin && agent.overrides_plugin_hook(hook, &get_project_directory(&cwd));
    if is_redundant || payload.action == ToolAction::Ignored {
        debug!(from_plugin, "allowed: the event is for another agent or another handler");
        return ExitCode::SUCCESS;
    }
    if hook == Hook::Stop && agent.resubmits_stop_reason() {
        payload.is_stop_hook_active |= hooks::is_stop_blocked(&cwd, &caller);
    }
    let invocation = HookInvocation { agent, hook, started_at, payload, cwd, caller };
    let result = payload_error.map_or_else(|| handle_catching_panics(&invocation), Err);
    let response = result.unwrap_or_else(|cause| build_error_response(&invocation, &cause));
    send_response(&invocation, response).into()
}

fn handle_catching_panics(invocation: &HookInvocation) -> Result<HookResponse, Diagnostic> {
    let result = catch_unwind(AssertUnwindSafe(|| invocation.handle())).map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str);
        let message = message.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        build_failure_diagnostic(format!("internal error: {message}"))
    })?;
    result.map_err(|error| Diagnostic::from(&error))
}

/// Records whether a stop is blocked, for the next prompt, and sends `response`.
fn send_response(invocation: &HookInvocation, mut response: HookResponse) -> u8 {
    let HookInvocation { agent, hook, cwd, caller, .. } = invocation;
    if *hook == Hook::Stop && agent.resubmits_stop_reason() {
        let result =
            hooks::set_stop_blocked(cwd, caller, matches!(response, HookResponse::Block(_)));
        // If the block cannot be recorded, allow the stop to avoid an infinite loop.
        if let (Err(_), HookResponse::Block(text)) = (result, &response) {
            response = HookResponse::Notice(text.clone());
        }
    }
    debug!(agent = agent.name(), response = <&str>::from(&response), "responding");
    write_output(&agent.render_response(*hook, &response))
}

pub fn is_disabled() -> bool {
    std::env::var_os("REPROGATE").is_some_and(|value| value == "off")
}

/// Returns true if the project directory variable is set, which agents do only for hooks.
pub fn is_called_as_hook() -> bool {
    reprogate_agent::get_project_directory().is_some()
}

/// Reports an unknown hook `name` without blocking, since a newer version may have installed it.
pub fn report_unknown_hook(name: &str) -> ExitCode {
    let notice = format_message(&format!(
        "this version does not support the hook `{name}`; upgrade reprogate"
    ));
    // The default agent renders a notice in the same way for every hook.
    write_output(&Agent::default().render_response(Hook::Stop, &HookResponse::Notice(notice)))
        .into()
}

/// Spawns a thread that responds and exits just before `timeout`, in case git or a lock hangs.
///
/// `pre-edit` skips this: the thread adds a sixth to its run time, and `stop` rechecks the tree.
fn spawn_timeout_thread(invocation: &HookInvocation, timeout: Duration) {
    let invocation = invocation.clone();
    let _ = std::thread::Builder::new().spawn(move || {
        let limit = timeout.saturating_sub(Duration::from_secs(5)).max(timeout * 9 / 10);
        std::thread::sleep(limit.saturating_sub(invocation.started_at.elapsed()));
        let cause = format!("the hook timed out (limit: {} s)", timeout.as_secs());
        let response = build_error_response(&invocation, &build_failure_diagnostic(cause));
        std::process::exit(send_response(&invocation, response).into());
    });
}

fn build_failure_diagnostic(cause: String) -> Diagnostic {
    Diagnostic { code: "hook-failed", cause, hint: String::new() }
}

fn build_error_response(invocation: &HookInvocation, cause: &Diagnostic) -> HookResponse {
    debug!(code = cause.code, "the hook failed");
    let HookInvocation { agent, hook, payload, cwd, caller, .. } = invocation;
    let is_gated = || match &payload.action {
        ToolAction::Edit { path, .. } => is_on_bug_branch(&cwd.join(path), caller),
        ToolAction::Patch(patch) => {
            patch.keys().any(|path| is_on_bug_branch(&cwd.join(path), caller))
        }
        _ => is_on_bug_branch(cwd, caller),
    };
    if !catch_unwind(is_gated).unwrap_or(false) {
        return HookResponse::Allow;
    }
    let recovery_hint = "to find the cause, run `reprogate doctor`; the user can disable the hooks with REPROGATE=off";
    let separator = if cause.hint.is_empty() { "\nhint: " } else { "\n" };
    let text = format_message(cause) + separator + recovery_hint;
    // Blocking a prompt would discard it, and blocking every stop would never end the turn.
    let must_allow =
        *hook == Hook::SessionStart || payload.is_stop_hook_active || agent.fails_open(*hook);
    if must_allow { HookResponse::Notice(text) } else { HookResponse::Block(text) }
}

fn write_output(output: &HookOutput) -> u8 {
    let _ = stdout().write_all(output.stdout.as_bytes()).and_then(|()| stdout().flush());
    let _ = stderr().write_all(output.stderr.as_bytes());
    output.exit_code
}
