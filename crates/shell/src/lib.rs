//! The shell parser, and static analysis of a command line: mainly the files that it writes.
//!
//! A write is reported only if its path is known and it happens whenever the commands succeed.
//! Other writes are detected on disk after the command runs, so when the analysis is inconclusive
//! it reports no write and does not classify the command line as read-only.
//!
//! `parse` and `lower` convert the text to the AST in `syntax`. `interpreter` interprets that AST, and
//! uses `programs` to model the effects of each command.

mod constant_failure;
mod dry_run;
mod editors;
mod expand;
mod file_system_model;
mod glob;
mod grammar_workarounds;
mod interpreter;
pub mod limits;
mod lower;
mod options;
mod output;
mod parse;
mod programs;
mod read_only;
mod scope;
mod simple_commands;
mod syntax;
mod word;
mod writers;

use std::path::{Path, PathBuf};

pub use constant_failure::is_constant_failure;
pub use dry_run::build_dry_run_script;
pub use simple_commands::{SimpleCommand, list_simple_commands, parse_assignment};

/// The known effects of a command line. The default value represents a parse failure.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct CommandAnalysis {
    pub writes: Vec<FileWrite>,
    /// True if the command line definitely changes no file.
    pub is_read_only: bool,
    /// `waive` or `init`, if the command line runs that reprogate subcommand.
    pub restricted_subcommand: Option<String>,
}

/// A change to `path`, which is absolute but may contain `..` and symlinks.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct FileWrite {
    pub path: PathBuf,
    pub effect: WriteEffect,
}

/// The effect of a write on its path.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum WriteEffect {
    /// The content is replaced. Holds the new content, if known.
    Replace(Option<String>),
    /// Text is appended. Holds that text, if known.
    Append(Option<String>),
    /// The file or directory becomes a copy of the given source path.
    CopyOf(PathBuf),
    /// A program such as `sed -i` edits the file in place.
    InPlace,
    /// The file or directory is removed or renamed.
    Remove,
    /// The file is created if it is absent, and otherwise keeps its content.
    Touch,
}

/// Analyzes `line` as if run in `cwd`. Reads the file system, but never modifies it.
pub fn analyze_command(line: &str, cwd: &Path) -> CommandAnalysis {
    interpreter::Interpreter::analyze(line, cwd).unwrap_or_else(|limits::ParseError| {
        let restricted_subcommand = find_restricted_subcommand(line);
        CommandAnalysis { restricted_subcommand, ..CommandAnalysis::default() }
    })
}

/// Finds `reprogate waive` or `reprogate init` in an unparsable `line`. They must be detected
/// before they run, since their result does not show whether an agent or the user ran them.
fn find_restricted_subcommand(line: &str) -> Option<String> {
    line.split(['\n', ';', '&', '|', '(']).find_map(|command| {
        let mut argv = command.split_whitespace();
        let (program, subcommand) = (argv.next()?, argv.next()?);
        let is_restricted = programs::RESTRICTED_SUBCOMMANDS.contains(&subcommand);
        (programs::is_reprogate(program) && is_restricted).then(|| subcommand.to_owned())
    })
}
