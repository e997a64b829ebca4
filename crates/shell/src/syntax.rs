//! The AST of a command line. Lists are flat, so only nested constructs add depth.

use std::rc::Rc;

use crate::word::ShellWord;

pub(crate) type Script = Vec<CommandList>;

/// Commands joined by `&&`, `||` and `|`.
#[derive(Default)]
pub(crate) struct CommandList {
    pub commands: Vec<Command>,
    pub is_background: bool,
}

/// The operator between a command and its predecessor. The first command uses `And`.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum ListOperator {
    #[default]
    And,
    Or,
    Pipe,
}

#[derive(Default)]
pub(crate) struct Command {
    pub operator: ListOperator,
    pub is_negated: bool,
    pub kind: CommandKind,
    pub assignments: Vec<(String, ShellWord)>,
    /// A simple command's name and arguments, or the values of a `for` loop.
    pub words: Vec<ShellWord>,
    pub redirects: Vec<Redirect>,
    /// The command and process substitutions in `assignments`, `words` and `redirects`.
    pub substitutions: Script,
}

#[derive(Default)]
pub(crate) enum CommandKind {
    #[default]
    Simple,
    /// `[ … ]` or `[[ … ]]` with its source text. For a `case` value or pattern, the text is empty.
    Test(String),
    /// `(( … ))`, or any other construct that may set variables or run an unparsed command.
    Opaque,
    Group(Script),
    Subshell(Script),
    /// `if`, `case` or `while`: the condition, which always runs, and the conditional bodies.
    Branch(Script, Script),
    For(String, Script),
    Function(String, Rc<Script>),
}

pub(crate) enum Redirect {
    Write {
        is_stdout: bool,
        mode: WriteMode,
        target: ShellWord,
    },
    /// Stdout is redirected to another file descriptor, or closed.
    DetachStdout,
    /// Stdin is this text. Input from a file is represented by an unknown word.
    Input(ShellWord),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WriteMode {
    Replace,
    Append,
}

impl From<CommandKind> for CommandList {
    fn from(kind: CommandKind) -> CommandList {
        CommandList { commands: vec![Command { kind, ..Command::default() }], is_background: false }
    }
}
