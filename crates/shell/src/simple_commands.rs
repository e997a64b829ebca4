//! Lists the simple commands of a project's script, so that they can be run separately.

use crate::limits::CostBudget;
use crate::parse::parse_script;
use crate::syntax::{Command, CommandKind, ListOperator, Script};
use crate::word::{ShellWord, WordPart, is_identifier};

/// A command with its words unquoted. Globs are not expanded, and variables are empty.
#[derive(Debug, PartialEq, Eq)]
pub struct SimpleCommand {
    pub env: Vec<(String, String)>,
    pub argv: Vec<String>,
    /// The arguments as shell text, or `None` if a redirection, pipe or substitution is involved.
    pub arguments: Option<String>,
}

/// Returns the commands that `line` runs when each one succeeds. Empty if it cannot be parsed.
pub fn list_simple_commands(line: &str) -> Vec<SimpleCommand> {
    let mut commands = Vec::new();
    collect_commands(
        &parse_script(line, 0, &CostBudget::default()).unwrap_or_default(),
        &mut commands,
    );
    commands
}

/// Splits `word` into a variable's name and value, if it has the form `NAME=value`.
pub fn parse_assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| is_identifier(name))
}

fn collect_commands(script: &Script, output: &mut Vec<SimpleCommand>) {
    for list in script.iter().filter(|list| !list.is_background) {
        for (index, command) in list.commands.iter().enumerate() {
            let is_piped =
                list.commands.get(index + 1).is_some_and(|it| it.operator == ListOperator::Pipe);
            match &command.kind {
                _ if command.operator != ListOperator::And => {}
                CommandKind::Simple => output.push(convert_command(command, is_piped)),
                CommandKind::Group(script) | CommandKind::Subshell(script) => {
                    collect_commands(script, output);
                }
                _ => {}
            }
        }
    }
}

fn convert_command(command: &Command, is_piped: bool) -> SimpleCommand {
    // The inherited search path cannot be expanded, and a command needs it.
    let assignments = command.assignments.iter().filter(|(name, _)| name != "PATH");
    let env = assignments.filter_map(|(name, value)| {
        Some((name.clone(), to_literal(value)?.trim_matches([' ', ':']).to_owned()))
    });
    let argv = command.words.iter().filter_map(to_literal).filter(|word| !word.is_empty());
    let arguments = command.words.iter().skip(1).map(to_shell_text).collect::<Option<Vec<_>>>();
    let arguments = arguments.filter(|_| command.redirects.is_empty() && !is_piped);
    SimpleCommand {
        env: env.collect(),
        argv: argv.collect(),
        arguments: arguments.map(|it| it.join(" ")),
    }
}

fn to_literal(word: &ShellWord) -> Option<String> {
    let parts = word.iter().map(|part| match part {
        WordPart::Unquoted(text) | WordPart::Quoted(text) => Some(&**text),
        WordPart::Variable { name, .. } => Some(if name == "PWD" { "." } else { "" }),
        WordPart::Unknown => None,
    });
    parts.collect()
}

fn to_shell_text(word: &ShellWord) -> Option<String> {
    let parts = word.iter().map(|part| match part {
        WordPart::Unquoted(text) => Some(text.clone()),
        WordPart::Quoted(text) => Some(format!("'{}'", text.replace('\'', r"'\''"))),
        WordPart::Variable { name, is_quoted: true } => Some(format!("\"${name}\"")),
        WordPart::Variable { name, .. } => Some(format!("${{{name}}}")),
        WordPart::Unknown => None,
    });
    parts.collect()
}
