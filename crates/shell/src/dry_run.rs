//! Builds a script that checks whether a command line can start, without running its programs.

use crate::limits::CostBudget;
use crate::parse::parse_script;
use crate::syntax::{Command, CommandKind, ListOperator};
use crate::word::{ShellWord, WordPart};

/// Builtins that end the analysis, since they can change what a later name resolves to.
const UNSUPPORTED_BUILTINS: [&str; 4] = [".", "source", "eval", "alias"];

/// Returns a script that applies the `cd`s and assignments of `line`, and looks up its programs.
/// If `may_be_built`, an earlier step may create a missing path.
pub fn build_dry_run_script(line: &str, mut may_be_built: bool) -> String {
    let mut script = Vec::new();
    for words in list_leading_commands(line) {
        let argv: Vec<_> = words.iter().map(String::as_str).collect();
        let is_prefix = |arg: &&&str| arg.contains('=') || ["env", "exec"].contains(arg);
        let (prefix, rest) = argv.split_at(argv.iter().take_while(is_prefix).count());
        let variables: Vec<_> = prefix.iter().copied().filter(|arg| arg.contains('=')).collect();
        let variables = variables.join(" ");
        match *rest {
            [] => script.push(variables),
            [arg, ..] if UNSUPPORTED_BUILTINS.contains(&arg) || arg.starts_with('-') => break,
            ["cd", ..] if may_be_built => script.push(format!("{} || exit 0", rest.join(" "))),
            ["cd" | "export", ..] => script.push(format!("{} || exit", rest.join(" "))),
            [program, ..] if program.contains('/') && may_be_built => {}
            [program, ..] => {
                let check = if program.contains('/') { "test -x" } else { "command -v" };
                script.push(format!(
                    "({variables}\n{check} {program}) || \
                     {{ echo {program} was not found, or is not executable >&2; exit 1; }}"
                ));
                may_be_built = true;
            }
        }
    }
    script.join("\n")
}

/// Returns the quoted words of each command, up to the first that is compound, has a substitution
/// or is allowed to fail.
fn list_leading_commands(line: &str) -> Vec<Vec<String>> {
    let script = parse_script(line, 0, &CostBudget::default()).unwrap_or_default();
    let commands = script.iter().flat_map(|list| {
        let may_fail = list.commands.iter().any(|command| command.operator == ListOperator::Or);
        list.commands.iter().map(move |command| format_command(command).filter(|_| !may_fail))
    });
    commands.map_while(|words| words).collect()
}

fn format_command(command: &Command) -> Option<Vec<String>> {
    if !matches!(command.kind, CommandKind::Simple) || command.is_negated {
        return None;
    }
    let format_assignment =
        |(name, value): &(_, _)| Some(format!("{name}={}", format_word(value)?));
    let assignments = command.assignments.iter().map(format_assignment);
    assignments.chain(command.words.iter().map(format_word)).collect()
}

fn format_word(word: &ShellWord) -> Option<String> {
    let format_part = |part: &WordPart| match part {
        WordPart::Unquoted(text) => Some(text.clone()),
        WordPart::Quoted(text) => shlex::try_quote(text).ok().map(String::from),
        WordPart::Variable { name, is_quoted: true } => Some(format!("\"${{{name}}}\"")),
        WordPart::Variable { name, is_quoted: false } => Some(format!("${{{name}}}")),
        WordPart::Unknown => None,
    };
    word.iter().map(format_part).collect()
}
