//! Selects the agents for `init`, and plans the changes to their settings.

use std::path::PathBuf;

use anyhow::Result;
use reprogate_agent::Agent;
use reprogate_agent::hook_config::SettingsDiagnostic;
use reprogate_gate::Repo;

use super::plan::{WritePlan, read_text_file, read_utf8_file};
use crate::cli::InitArgs;
use crate::output::printer::{BOLD, format_labeled};

/// Returns the content of the settings file of `agent`, if it contains reprogate's hooks.
pub fn read_installed_settings(repo: &Repo, agent: Agent) -> Option<String> {
    let config = agent.get_config();
    read_text_file(repo, config.file).ok().flatten().filter(|text| config.has_hooks(text))
}

/// Lists the agents that `args` select for installation, each with its file in the repository.
pub fn list_selected_files(args: &InitArgs) -> impl Iterator<Item = (Agent, &'static str)> {
    let selected = Agent::ALL.into_iter().filter(|agent| match args.agents[..] {
        [] => *agent == Agent::default() && !args.user,
        _ => args.agents.contains(agent),
    });
    selected.map(|agent| {
        (agent, agent.get_local_file().filter(|_| args.local).unwrap_or(agent.get_config().file))
    })
}

/// Installs or removes the hooks of `agent` in `text`. Returns `None` to delete the file `name`.
fn update_hooks(agent: Agent, name: &str, text: &str, is_removal: bool) -> Result<Option<String>> {
    let config = agent.get_config();
    let new = if is_removal {
        config.uninstall_hooks(text)
    } else {
        config.install_hooks(text).map(Some)
    };
    Ok(new.map_err(|error| SettingsDiagnostic::from_error(name, &error))?)
}

/// Returns the path and the new content of the user-level settings file, if it changes.
///
/// The hook commands match the project-level ones, so that the agent deduplicates them.
pub fn plan_user_settings(is_removal: bool) -> Result<Option<(PathBuf, Option<String>)>> {
    let Some(path) = Agent::default().find_user_file() else { return Ok(None) };
    let path = std::path::absolute(path?)?;
    let name = path.display().to_string();
    let text = read_utf8_file(&path, &name)?.unwrap_or_default();
    let new = update_hooks(Agent::default(), &name, &text, is_removal)?;
    Ok((new != Some(text)).then_some((path, new)))
}

pub fn plan_installation(repo: &Repo, args: &InitArgs) -> Result<WritePlan> {
    let mut plan = WritePlan::new();
    for (agent, name) in list_selected_files(args) {
        let text = read_text_file(repo, name)?.unwrap_or_default();
        plan.push((name, update_hooks(agent, name, &text, false)?));
    }
    for agent in Agent::ALL {
        let Some(source) = agent.get_hook_source() else { continue };
        let is_planned = plan.iter().any(|(name, _)| *name == source.get_config().file);
        if args.agents.contains(&agent)
            || is_planned && read_installed_settings(repo, agent).is_some()
        {
            plan_install_check(repo, &mut plan, source, true);
        }
    }
    Ok(plan)
}

pub fn plan_removal(repo: &Repo, args: &InitArgs, is_full_removal: bool) -> Result<WritePlan> {
    let shared =
        Agent::ALL.into_iter().filter(|agent| is_full_removal || args.agents.contains(agent));
    let local = Agent::default().get_local_file().filter(|_| is_full_removal || args.local);
    let local = local.map(|name| (Agent::default(), name));
    let mut plan = WritePlan::new();
    for (agent, name) in shared.map(|agent| (agent, agent.get_config().file)).chain(local) {
        // Skip files without reprogate's hooks, so that their parse errors are not reported.
        let text = read_text_file(repo, name)?.filter(|text| agent.get_config().has_hooks(text));
        if let Some(text) = text {
            plan.push((name, update_hooks(agent, name, &text, true)?));
        }
    }
    for source in args.agents.iter().filter_map(|agent| agent.get_hook_source()) {
        plan_install_check(repo, &mut plan, source, false);
    }
    Ok(plan)
}

/// Adds or removes the install check in the planned or else the existing settings of `agent`.
fn plan_install_check(repo: &Repo, plan: &mut WritePlan, agent: Agent, is_needed: bool) {
    let config = agent.get_config();
    let update = |text: String| config.set_install_check(&text, is_needed);
    if let Some((_, text)) = plan.iter_mut().find(|(name, _)| *name == config.file) {
        *text = text.take().map(update);
    } else if let Some(text) = read_installed_settings(repo, agent) {
        plan.push((config.file, Some(update(text))));
    }
}

/// Formats the manual steps for each selected agent, and lists detected agents without hooks.
pub fn format_next_steps(repo: &Repo, args: &InitArgs) -> String {
    let mut text = String::new();
    for (agent, name) in list_selected_files(args) {
        let settings = read_text_file(repo, name).ok().flatten().unwrap_or_default();
        let config = agent.get_config();
        let error = config.check_syntax(name, &settings).err();
        let syntax_note = error.map(|error| format!("{}: {}", error.cause, error.hint));
        for note in config.note.into_iter().chain(syntax_note.as_deref()) {
            text += &format_labeled(BOLD, &format!("{}:", agent.name()), note);
        }
    }
    let is_detected = |agent: &Agent| {
        let mut paths = agent.get_config().detection_paths.iter();
        *agent != Agent::default()
            && paths.any(|path| repo.root().join(path).exists())
            && read_installed_settings(repo, *agent).is_none()
    };
    let detected: Vec<_> = Agent::ALL.into_iter().filter(is_detected).map(Agent::name).collect();
    if args.agents.is_empty() && !detected.is_empty() {
        let (names, value) = (detected.join(", "), detected.join(","));
        let note = format!(
            "this repository also has configuration for {names}; to install the hooks there, run `reprogate init --agent {value}`"
        );
        text += &format_labeled(BOLD, "agents:", note);
    }
    text
}
