//! The `doctor` command, which checks the configuration and runs the hooks to test that they block.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use anyhow::Result;
use reprogate_agent::hook_config::{ProjectPaths, format_hook_command};
use reprogate_agent::{Agent, Hook, PROJECT_DIR_VARIABLE};
use reprogate_gate::{Diagnostic, Error, Reason, Repo, SHELL, open_context, resolve_path};
use reprogate_policy::{CONFIG, Config, RECORDS_DIRECTORY};
use serde_json::Value;

use super::agents::read_installed_settings;
use super::command_check::find_startup_error;
use super::error::{SetupError, convert_settings_diagnostic, describe_sample_action};
use crate::exit::ExitStatus;
use crate::output::printer::{BOLD, FAILURE, Printer, SUCCESS, format_hint, format_labeled};

/// The results of the checks, and the `--json` output.
#[derive(Default, serde::Serialize)]
struct DoctorReport {
    #[serde(rename = "ok")]
    passed: Vec<String>,
    notes: Vec<String>,
    #[serde(rename = "faults")]
    diagnostics: Vec<Diagnostic>,
}

pub fn run_doctor(printer: &mut Printer) -> Result<ExitStatus> {
    let cwd = resolve_path(&std::env::current_dir()?);
    let repo = Repo::discover(&cwd).ok_or(Error::from(Reason::NoRepository))?;
    let mut report = DoctorReport::default();
    if let Err(error) = report.check_state(&cwd) {
        report.add_error(&error);
    }
    if repo.is_ignored(&format!("{RECORDS_DIRECTORY}/any.json"))? {
        report.add_error(&SetupError::RecordsIgnored);
    }
    if crate::hook::is_disabled() {
        report.add_error(&SetupError::OffInEnvironment);
    }
    report.check_commands(&repo)?;
    report.check_agents(&repo, &cwd);
    printer.print_result(&report, || {
        let passed = report.passed.iter().map(|check| format_labeled(SUCCESS, "ok:", check));
        let notes = report.notes.iter().map(|note| format_labeled(BOLD, "note:", note));
        let errors = report.diagnostics.iter().map(|Diagnostic { cause, hint, .. }| {
            format_labeled(FAILURE, "error:", cause) + &format_hint(hint)
        });
        passed.chain(notes).chain(errors).collect()
    });
    Ok(report.diagnostics.is_empty().into())
}

impl DoctorReport {
    fn add_error(&mut self, error: impl Into<Diagnostic>) {
        self.diagnostics.push(error.into());
    }

    fn check_state(&mut self, cwd: &Path) -> Result<(), Error> {
        let context = open_context(cwd, &crate::commands::get_caller())?;
        reprogate_gate::commands::get_status(&context)?;
        self.passed.extend(context.workspace.list_swap_notes().iter().map(ToString::to_string));
        self.passed.push("the configuration and the stored state are readable".to_owned());
        Ok(())
    }

    /// Checks that the configured `setup` and `suite` commands can start.
    fn check_commands(&mut self, repo: &Repo) -> Result<()> {
        let config = repo.read_file(CONFIG)?.unwrap_or_default();
        let (config, _) = Config::parse_lenient(&String::from_utf8_lossy(&config));
        let suite = config.suite.clone().filter(|_| config.is_local_suite_enabled());
        for (key, line) in [("setup", config.setup.clone()), ("suite", suite)] {
            let Some(line) = line else { continue };
            let follows_setup = key == "suite" && config.setup.is_some();
            let problem = find_startup_error(&line, follows_setup, repo.root());
            if let Some(problem) = problem.unwrap_or_else(|error| Some(error.to_string())) {
                self.add_error(&SetupError::LineCannotStart { key, line, problem });
            } else {
                let command = format!("the {key} command `{line}`");
                self.passed.push(format!("found no missing program in {command} (not executed)"));
            }
        }
        Ok(())
    }

    /// Checks each agent that has hooks installed, or the default agent if none has.
    fn check_agents(&mut self, repo: &Repo, cwd: &Path) {
        let project = ProjectPaths { cwd, root: repo.root(), main_root: repo.get_main_root() };
        let inspections = Agent::ALL.map(|agent| {
            let text = read_installed_settings(repo, agent).unwrap_or_default();
            (agent, agent.inspect_hooks(&project, &text))
        });
        let has_hooks = inspections.iter().any(|(_, hooks)| hooks.is_installed);
        for (agent, hooks) in inspections {
            if !hooks.is_installed && (has_hooks || agent != Agent::default()) {
                continue;
            }
            match hooks.result {
                Ok(summary) => self.passed.push(summary),
                Err(errors) => {
                    self.diagnostics.extend(errors.iter().map(convert_settings_diagnostic));
                }
            }
            for (hook, line) in hooks.commands {
                // Stop at the first failure, since the next would most likely fail the same way.
                if let Err(error) = check_hook_blocks(agent, hook, line.clone(), hooks.directory) {
                    self.add_error(&error);
                    break;
                }
                self.passed.push(format!("`{line}` blocks {}", describe_sample_action(hook)));
            }
            self.notes
                .extend(agent.get_config().note.map(|note| format!("{}: {note}", agent.name())));
        }
    }
}

fn check_hook_blocks(agent: Agent, hook: Hook, line: String, cwd: &Path) -> Result<(), SetupError> {
    let Output { status, stdout, stderr } =
        run_hook_command(agent, hook, &line, cwd).map_err(SetupError::HookNotTried)?;
    let stderr = String::from_utf8_lossy(&stderr).trim().to_owned();
    // Some agents expect a denial as JSON on stdout, under one of these keys.
    let response: Value = serde_json::from_slice(&stdout).unwrap_or_default();
    let keys = ["permissionDecisionReason", "reason", "agent_message", "followup_message"];
    let mut reasons = keys.into_iter().filter_map(|key| response[key].as_str());
    match status.code() {
        Some(0) if reasons.any(|reason| reason.contains("reprogate confirm")) => Ok(()),
        Some(2) if stderr.contains("reprogate confirm") => Ok(()),
        Some(126 | 127) => {
            let program = std::env::current_exe().unwrap_or_default();
            let directory = program.parent().unwrap_or(cwd).to_owned();
            Err(SetupError::HookDoesNotStart { line, directory })
        }
        _ => {
            let expected = format_hook_command(agent, hook);
            Err(SetupError::HookDidNotRefuse { hook, line, status, stderr, expected })
        }
    }
}

/// Runs the hook command `line` against a temporary repository with source changes on a bug branch.
fn run_hook_command(agent: Agent, hook: Hook, line: &str, project: &Path) -> Result<Output> {
    let scratch = tempfile::tempdir()?;
    Repo::create_test_repository(scratch.path(), "bug/doctor")?;
    std::fs::write(scratch.path().join("changed.py"), "print()\n")?;
    let payload = agent.get_config().build_sample_payload(hook, scratch.path());
    let mut command = Command::new(SHELL[0]);
    command.args([SHELL[1], line]).current_dir(project);
    command.env(PROJECT_DIR_VARIABLE, project).env_remove("REPROGATE");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn()?;
    // Ignore errors: a command that fails to start is detected by its exit code.
    let _ = child.stdin.take().map(|mut stdin| write!(stdin, "{payload}"));
    Ok(child.wait_with_output()?)
}
