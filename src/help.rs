//! The argument parser, with help text that groups the commands by audience.

use std::fmt::Write;

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, FromArgMatches};
use reprogate_agent::Hook;

use crate::cli::Cli;
use crate::output::printer::BOLD;

const COMMAND_GROUPS: [(&str, &[&str]); 4] = [
    ("Fixing a bug", &["start", "confirm", "amend", "verify", "probe", "close", "hunt", "status"]),
    ("Project setup", &["init", "doctor", "waive", "completions"]),
    ("Review and CI", &["verify", "report", "log", "replay", "audit"]),
    ("Hooks", &["pre-edit", "post-edit", "stop", "task-completed", "session-start", "pre-commit"]),
];

const EXAMPLE: &str = "  reprogate init
  git switch -c bug/12-mean               # source is now locked
  reprogate confirm -- cargo test mean    # the test fails: source is unlocked
  reprogate verify                        # it fails before the fix and passes after

Exit codes: 0 for success, 1 for failure, 2 if inconclusive.";

fn describe_hook(hook: Hook) -> &'static str {
    match hook {
        Hook::PreEdit => "Deny a write to a locked file",
        Hook::PostEdit => "Report the locked files that a shell command changed",
        Hook::Stop => "Block the end of a turn until the fix is proven",
        Hook::TaskCompleted => "Block task completion until the fix is proven",
        Hook::SessionStart => "Snapshot the worktree, and print the agent instructions",
    }
}

pub fn build_command() -> clap::Command {
    let hooks = Hook::ALL.map(|hook| {
        let usage = "Reads the agent's JSON on stdin. Exits 0 to allow, or 2 to block with the reason on stderr.";
        clap::Command::new(hook.name()).about(describe_hook(hook)).after_help(usage)
    });
    let command = Cli::command().subcommands(hooks);
    let mut listing = String::new();
    for (heading, names) in COMMAND_GROUPS {
        let _ = writeln!(listing, "{BOLD}{heading}:{BOLD:#}");
        for subcommand in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let about = subcommand.get_about().unwrap_or_default();
            let _ = writeln!(listing, "  {:16}{about}", subcommand.get_name());
        }
        listing.push('\n');
    }
    command.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{listing}{BOLD}Options:{BOLD:#}\n{{options}}\n\n{BOLD}Example:{BOLD:#}\n{EXAMPLE}\n"
    ))
}

pub fn parse_args() -> Result<Cli, clap::Error> {
    Cli::from_arg_matches(&build_command().try_get_matches()?)
}

/// Returns true if the unknown subcommand `name` may be a hook of a newer release, not a typo.
pub fn may_be_newer_hook(error: &clap::Error, name: &str) -> bool {
    error.kind() == ErrorKind::InvalidSubcommand
        && (name.contains('-') || error.get(ContextKind::SuggestedSubcommand).is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `UPDATE_DOCS=1 cargo test manual` regenerates `docs/commands.md`.
    #[test]
    fn manual_matches_generated_help() {
        let mut root = build_command();
        root.build();
        let mut page = format!(
            "<!-- Generated from src/cli.rs by `UPDATE_DOCS=1 cargo test manual`. -->\n\n# Commands\n\n```text\n{}```\n",
            root.render_help()
        );
        for command in root
            .get_subcommands_mut()
            .filter(|command| Hook::from_name(command.get_name()).is_none())
        {
            let help = command.render_help();
            let _ = write!(page, "\n## {}\n\n```text\n{help}```\n", command.get_name());
        }
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md");
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(path, &page).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap() == page,
            "run `UPDATE_DOCS=1 cargo test manual`"
        );
    }

    #[test]
    fn help_groups_include_every_command() {
        build_command().debug_assert();
        for subcommand in build_command().get_subcommands() {
            assert!(
                COMMAND_GROUPS.iter().any(|(_, names)| names.contains(&subcommand.get_name())),
                "{subcommand}"
            );
        }
    }
}
