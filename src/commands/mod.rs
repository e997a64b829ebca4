//! Dispatches a parsed command, prints its result, and returns its exit status.

mod bug;
mod proof;

use std::path::Path;

use anyhow::Result;
use reprogate_agent::Agent;
use reprogate_gate::{AgentCaller, Decision, Diagnostic, GateContext, Repo, ResolutionKind, hooks};

use crate::cli::{Cli, Command};
use crate::exit::ExitStatus;
use crate::output::printer::Printer;
use crate::{ci, help, setup};

/// The gate context and printer for one command.
struct CommandContext<'a> {
    context: &'a GateContext,
    printer: &'a mut Printer,
}

pub fn run(Cli { command, json }: Cli) -> ExitStatus {
    let mut printer = Printer::new(json);
    if matches!(command, Command::Report { .. }) {
        printer.reserve_stdout();
    }
    // These commands print untrusted text from a pull request's tests and records.
    let runs_tests = matches!(
        command,
        Command::Confirm(_) | Command::Verify(_) | Command::Hunt { .. } | Command::Replay { .. }
    );
    let stops_ci_commands = ci::is_github_actions()
        && (runs_tests || matches!(command, Command::Report { .. } | Command::Audit(_)));
    let (prologue, mut epilogue) =
        if stops_ci_commands { ci::create_command_delimiters() } else { Default::default() };
    printer.print_message(&prologue);
    if runs_tests && ci::is_ci() {
        printer.set_log_groups(ci::detect_log_group_syntax(&prologue, &epilogue));
    } else if runs_tests && !printer.is_terminal() {
        printer.enable_summary();
    }
    let outcome = dispatch_command(command, &mut printer, &mut epilogue);
    let status = outcome.unwrap_or_else(|error| {
        printer.print_failure("error", &to_diagnostic(&error));
        ExitStatus::Inconclusive
    });
    printer.flush_summary(matches!(status, ExitStatus::Success));
    printer.print_message(&epilogue);
    status
}

fn dispatch_command(
    command: Command,
    printer: &mut Printer,
    epilogue: &mut String,
) -> Result<ExitStatus> {
    match command {
        Command::Start(args) => run_mutating(printer, |cli| cli.run_start(args)),
        Command::Confirm(args) => run_mutating(printer, |cli| cli.run_confirm(args)),
        Command::Amend { reason } => run_mutating(printer, |cli| cli.run_amend(&reason.join(" "))),
        Command::Verify(args) => proof::run_verify(args, printer, epilogue),
        Command::Probe { end } => {
            run_mutating(printer, |cli| if end { cli.end_probe() } else { cli.begin_probe() })
        }
        Command::Close { how, note } => {
            run_mutating(printer, |cli| cli.run_close(how.into(), &note))
        }
        Command::Waive { reason } => {
            run_mutating(printer, |cli| cli.run_close(ResolutionKind::Waived, &reason.join(" ")))
        }
        Command::Hunt { claim, options, command } => {
            run_mutating(printer, |cli| cli.run_hunt(&claim, &command, &options.into()))
        }
        Command::Replay { shard } => run_mutating(printer, |cli| cli.run_replay(shard)),
        Command::Audit(args) => run_read_only(printer, |cli| cli.run_audit(args)),
        Command::Status { path } => run_read_only(printer, |cli| cli.run_status(path.as_deref())),
        Command::Report { markdown } => run_read_only(printer, |cli| cli.run_report(markdown)),
        Command::Log { bug } => run_read_only(printer, |cli| cli.run_log(bug.as_deref())),
        Command::Init(args) => setup::run_init(&args, printer),
        Command::Doctor => setup::run_doctor(printer),
        Command::PreCommit => run_pre_commit(printer),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut help::build_command(), "reprogate", &mut script);
            printer.print_stdout(&String::from_utf8_lossy(&script));
            Ok(ExitStatus::Success)
        }
    }
}

/// Converts `error` to a diagnostic with a code, a cause and a hint.
fn to_diagnostic(error: &anyhow::Error) -> Diagnostic {
    let diagnostic = (error.downcast_ref::<reprogate_gate::Error>().map(Diagnostic::from))
        .or_else(|| error.downcast_ref::<reprogate_gate::RepoError>().map(Diagnostic::from))
        .or_else(|| error.downcast_ref::<setup::SetupError>().map(Diagnostic::from))
        .or_else(|| error.downcast_ref().map(setup::convert_settings_diagnostic));
    let cause = format!("{error:#}");
    diagnostic.unwrap_or(Diagnostic { code: "file-error", cause, hint: String::new() })
}

/// Returns the caller of a CLI command. Hooks override the session and prompt fields.
pub fn get_caller() -> AgentCaller {
    let user_files = Agent::ALL.into_iter().filter_map(Agent::find_user_file);
    AgentCaller {
        session: reprogate_agent::get_session_id_from_env(),
        prompt: None,
        subagent: None,
        agent_files: reprogate_agent::SETTINGS_FILES,
        user_files: user_files.flatten().collect(),
    }
}

/// Opens the gate context for the current directory and calls `action`, without modifying state.
fn run_read_only(
    printer: &mut Printer,
    action: impl FnOnce(&mut CommandContext) -> Result<ExitStatus>,
) -> Result<ExitStatus> {
    let context = &reprogate_gate::open_context(&std::env::current_dir()?, &get_caller())?;
    action(&mut CommandContext { context, printer })
}

/// Runs a command that modifies state, and reports backed-up files even if it fails.
fn run_mutating<T>(
    printer: &mut Printer,
    action: impl FnOnce(&mut CommandContext) -> Result<T>,
) -> Result<T> {
    let cwd = std::env::current_dir()?;
    Repo::discover(&cwd).map(Repo::move_state_if_read_only).transpose()?;
    let context = &mut reprogate_gate::open_context(&cwd, &get_caller())?;
    context.remove_finished_bug()?;
    printer.init_log(context.workspace.repo());
    let outcome = action(&mut CommandContext { context, printer });
    printer.print_notes(context.workspace.list_swap_notes());
    outcome
}

/// Runs the pre-commit hook. Like the other hooks, it never blocks outside a bug branch.
fn run_pre_commit(printer: &mut Printer) -> Result<ExitStatus> {
    let cwd = std::env::current_dir()?;
    if crate::hook::is_disabled() {
        return Ok(ExitStatus::Success);
    }
    let is_own_root = |root: &Path| Repo::discover(&cwd).is_some_and(|repo| repo.root() == root);
    let caller = get_caller();
    let reason = match reprogate_gate::find_context(&cwd, &caller) {
        // A submodule's commit is checked later, when the superproject commits the new pointer.
        Ok(Some(context)) if is_own_root(context.workspace.root()) => {
            hooks::check_commit(&context)?
        }
        Err(error) if reprogate_gate::is_on_bug_branch(&cwd, &caller) => return Err(error.into()),
        _ => None,
    };
    if let Some(reason) = &reason {
        printer.print_failure("reprogate", &reason.into());
    }
    Ok(reason.is_none().into())
}

impl CommandContext<'_> {
    /// Prints the value or the denial reason in `decision`, and returns the exit status.
    fn print_decision<T: serde::Serialize>(
        &mut self,
        decision: &Decision<T>,
        format_text: impl FnOnce(&T) -> String,
    ) -> ExitStatus {
        match decision {
            Ok(value) => self.printer.print_result(value, || format_text(value)),
            Err(reason) => self.printer.print_failure("refused", &reason.into()),
        }
        decision.is_ok().into()
    }
}
