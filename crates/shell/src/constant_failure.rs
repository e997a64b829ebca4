//! Detects a command that fails regardless of the code under test.
//!
//! Only tokens known to read no project file are recognized. Any other token may run a test.

use crate::limits::CostBudget;
use crate::parse::parse_script;
use crate::syntax::{CommandKind, Redirect, Script};
use crate::word::{ShellWord, WordPart};

const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh"];
const INTERPRETERS: &[&str] = &["python", "pypy", "node", "nodejs", "ruby", "perl", "php"];
/// Identifiers that make an inline program exit with a failure.
const FAILURE_IDENTIFIERS: &str = "exit _exit exitCode abort raise throw assert die fail";
/// Identifiers that run no project code in an inline program.
const NEUTRAL_IDENTIFIERS: &str = "import from sys os process new not print puts echo console log \
    error True False true false None SystemExit Exception";

/// A command's effect, independent of the working tree. A list has the greatest of its commands'.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum CommandEffect {
    NoOp,
    MayFail,
    Unknown,
}

/// Returns true if `argv` fails without reading the project, as `false` or `sh -c 'exit 1'` does.
pub fn is_constant_failure(argv: &[String]) -> bool {
    classify_command(argv, 0) == CommandEffect::MayFail
}

fn classify_command(argv: &[String], depth: u8) -> CommandEffect {
    const MAX_DEPTH: u8 = 8;
    let Some((program, arguments)) = argv.split_first() else { return CommandEffect::NoOp };
    let name = match program.rsplit_once('/') {
        Some((directory, name)) if program.starts_with('/') && directory.ends_with("/bin") => name,
        _ => program,
    };
    let is_flag = |arg: &String| arg.starts_with('-') && arg.len() == 2 && arg != "-m";
    let find_inline_code = |suffixes: &[&str]| {
        let [options @ .., flag, code] = arguments else { return None };
        let is_code = flag.starts_with('-') && suffixes.iter().any(|suffix| flag.ends_with(suffix));
        (is_code && options.iter().all(is_flag)).then_some(code.as_str())
    };
    let unversioned_name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    match name {
        _ if depth > MAX_DEPTH => CommandEffect::Unknown,
        "true" | ":" | "echo" | "printf" | "sleep" => CommandEffect::NoOp,
        "exit" if arguments.iter().all(|exit_code| exit_code == "0") => CommandEffect::NoOp,
        "false" | "exit" => CommandEffect::MayFail,
        "test" | "[" | "[[" if !arguments.iter().any(|arg| is_file_test_operator(arg)) => {
            CommandEffect::MayFail
        }
        "!" => classify_command(arguments, depth + 1).max(CommandEffect::MayFail),
        "env" | "exec" | "command" => classify_command(arguments, depth + 1),
        _ if name.split_once('=').is_some_and(|(variable, _)| !variable.contains('/')) => {
            classify_command(arguments, depth + 1)
        }
        _ if SHELLS.contains(&name) => find_inline_code(&["c"])
            .and_then(|line| parse_script(line, 0, &CostBudget::default()).ok())
            .map_or(CommandEffect::Unknown, |script| classify_script(&script, depth + 1)),
        _ if INTERPRETERS.contains(&unversioned_name) => find_inline_code(&["c", "e", "r", "eval"])
            .map_or(CommandEffect::Unknown, classify_inline_program),
        _ => CommandEffect::Unknown,
    }
}

fn is_file_test_operator(argument: &str) -> bool {
    matches!(argument, "-nt" | "-ot" | "-ef")
        || (argument.len() == 2 && argument.starts_with('-') && !matches!(argument, "-n" | "-z"))
}

fn classify_script(script: &Script, depth: u8) -> CommandEffect {
    let effects = script.iter().flat_map(|list| &list.commands).map(|command| {
        let argv: Option<Vec<_>> = command.words.iter().map(to_literal).collect();
        let uses_no_file = command.substitutions.is_empty()
            && command.redirects.iter().all(|redirect| matches!(redirect, Redirect::DetachStdout));
        let effect = match (&command.kind, argv.filter(|_| uses_no_file)) {
            (CommandKind::Simple, Some(argv)) => classify_command(&argv, depth),
            (CommandKind::Test(text), Some(_)) if !text.contains(['$', '*', '?']) => {
                shlex::split(text)
                    .map_or(CommandEffect::Unknown, |argv| classify_command(&argv, depth))
            }
            (CommandKind::Group(body) | CommandKind::Subshell(body), Some(_)) => {
                classify_script(body, depth)
            }
            _ => CommandEffect::Unknown,
        };
        if command.is_negated { effect.max(CommandEffect::MayFail) } else { effect }
    });
    effects.max().unwrap_or(CommandEffect::NoOp)
}

/// Returns the text of `word`, unless it has an expansion or a glob.
fn to_literal(word: &ShellWord) -> Option<String> {
    let parts = word.iter().map(|part| match part {
        WordPart::Unquoted(text) if !text.contains(['*', '?']) => Some(text.as_str()),
        WordPart::Quoted(text) => Some(text.as_str()),
        _ => None,
    });
    parts.collect()
}

fn classify_inline_program(code: &str) -> CommandEffect {
    if code.contains(['$', '`', '{']) {
        return CommandEffect::Unknown;
    }
    let mut quote = None;
    let tokens = code.split(|c: char| {
        if quote == Some(c) {
            quote = None;
        } else if quote.is_none() && matches!(c, '\'' | '"') {
            quote = Some(c);
        }
        quote.is_some() || !(c.is_alphanumeric() || c == '_')
    });
    let is_listed = |list: &str, token| list.split(' ').any(|listed| listed == token);
    let effects = tokens.map(|token| match token {
        _ if is_listed(FAILURE_IDENTIFIERS, token) => CommandEffect::MayFail,
        _ if is_listed(NEUTRAL_IDENTIFIERS, token) || token.ends_with("Error") => {
            CommandEffect::NoOp
        }
        _ if token.bytes().all(|byte| byte.is_ascii_digit()) => CommandEffect::NoOp,
        _ => CommandEffect::Unknown,
    });
    let divides_by_zero = code.replace(' ', "").contains("/0");
    let minimum = if divides_by_zero { CommandEffect::MayFail } else { CommandEffect::NoOp };
    effects.fold(minimum, CommandEffect::max)
}
