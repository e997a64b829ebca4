//! Interprets a command line's AST, distinguishing unconditional from conditional commands.

use std::mem;
use std::path::{self, Path, PathBuf};
use std::rc::Rc;

use crate::expand::Expander;
use crate::file_system_model::{self, FileSystemModel};
use crate::limits::{CostBudget, MAX_DEPTH, Result, STEP_COST, ensure};
use crate::output::Stream;
use crate::scope::{ExecutionState, ShellState, UNKNOWN, is_known};
use crate::syntax::{Command, CommandKind, CommandList, ListOperator, Redirect, WriteMode};
use crate::word::{ShellWord, WordPart};
use crate::{CommandAnalysis, WriteEffect, parse, read_only};

#[derive(Default)]
pub(crate) struct Interpreter {
    pub scope: ShellState,
    pub files: FileSystemModel,
    pub budget: CostBudget,
    pub is_read_only: bool,
    pub restricted_subcommand: Option<String>,
    /// True once a command changes the gate state, after which writes cannot be checked in advance.
    pub is_gate_state_stale: bool,
    /// True while evaluating a command that may not run.
    is_conditional: bool,
    depth: usize,
}

impl Interpreter {
    pub fn analyze(line: &str, cwd: &Path) -> Result<CommandAnalysis> {
        let scope = ShellState::new(path::absolute(cwd).ok().map(Rc::from));
        let mut interpreter = Self { scope, is_read_only: true, ..Self::default() };
        interpreter.eval_source(line)?;
        Ok(CommandAnalysis {
            writes: interpreter.files.writes,
            is_read_only: interpreter.is_read_only,
            restricted_subcommand: interpreter.restricted_subcommand,
        })
    }

    /// Parses and evaluates `text` in the current shell.
    pub fn eval_source(&mut self, text: &str) -> Result<()> {
        self.budget.add_cost(64 * STEP_COST)?;
        self.eval_script(&parse::parse_script(text, self.depth, &self.budget)?)
    }

    pub fn eval_script(&mut self, script: &[CommandList]) -> Result<()> {
        self.run_nested(|this| {
            script.iter().try_for_each(|list| {
                let eval = |this: &mut Self| this.eval_list(list);
                if list.is_background { this.run_in_subshell(eval) } else { eval(this) }
            })
        })
    }

    pub fn run_nested<T>(&mut self, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        ensure(self.depth < MAX_DEPTH)?;
        self.depth += 1;
        let result = run(self);
        self.depth -= 1;
        result
    }

    /// Calls `run`, then restores the shell state, as a subshell does.
    pub fn run_in_subshell<T>(&mut self, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let before = self.clone_scope()?;
        let result = run(self);
        self.scope = before;
        result
    }

    /// Calls `run` for conditional code: writes are not reported, and changed state is invalidated.
    pub fn run_conditionally<T>(&mut self, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let before = self.clone_scope()?;
        let was_conditional = mem::replace(&mut self.is_conditional, true);
        let result = run(self);
        self.is_conditional = was_conditional;
        self.scope.invalidate_changes(&before);
        result
    }

    /// Records that the current command writes `path`. An `effect` of `None` is not reported.
    pub fn record_write(&mut self, path: PathBuf, effect: Option<WriteEffect>) -> Result<()> {
        self.record_effect(path, effect, self.is_certain_to_run())
    }

    fn record_effect(
        &mut self,
        path: PathBuf,
        effect: Option<WriteEffect>,
        is_definite: bool,
    ) -> Result<()> {
        let content_bytes = match &effect {
            Some(WriteEffect::Replace(Some(text)) | WriteEffect::Append(Some(text))) => text.len(),
            _ => 0,
        };
        self.budget.add_cost(content_bytes + compute_lookup_cost(&path))?;
        if !file_system_model::is_device(&path) {
            let is_reported = is_definite && effect.is_some();
            let write = self.files.apply_effect(path, effect.unwrap_or(WriteEffect::Replace(None)));
            self.files.writes.extend(is_reported.then_some(write));
        }
        Ok(())
    }

    /// Resolves the argument `text` to an absolute path, or returns `None` if it is unknown.
    pub fn resolve_path(&self, text: &str) -> Result<Option<PathBuf>> {
        let path = self.scope.resolve_path(text);
        self.budget.add_cost(path.as_deref().map_or(0, compute_lookup_cost))?;
        Ok(path)
    }

    fn is_certain_to_run(&self) -> bool {
        !self.is_conditional
            && !self.is_gate_state_stale
            && self.scope.flow == ExecutionState::Running
    }

    fn clone_scope(&self) -> Result<ShellState> {
        self.budget.add_cost(self.scope.count_entries() * STEP_COST / 8)?;
        Ok(self.scope.clone())
    }

    fn eval_list(&mut self, list: &CommandList) -> Result<()> {
        let mut is_guarded = false;
        for pipeline in list.commands.chunk_by(|_, next| next.operator == ListOperator::Pipe) {
            if is_guarded || pipeline[0].operator == ListOperator::Or {
                self.run_conditionally(|this| this.eval_pipeline(pipeline))?;
            } else {
                self.eval_pipeline(pipeline)?;
            }
            is_guarded |= pipeline[0].is_negated || pipeline.last().is_some_and(is_condition);
        }
        Ok(())
    }

    fn eval_pipeline(&mut self, commands: &[Command]) -> Result<()> {
        if let [command] = commands {
            return self.eval_command(command, Stream::Unknown).map(drop);
        }
        let run = |input, command| self.run_in_subshell(|this| this.eval_command(command, input));
        commands.iter().try_fold(Stream::Unknown, run).map(drop)
    }

    /// Evaluates `command` with its redirections, and returns the stream it writes to the pipe.
    fn eval_command(&mut self, command: &Command, mut input: Stream) -> Result<Stream> {
        self.budget.add_cost(STEP_COST)?;
        self.eval_script(&command.substitutions)?;

        // The shell opens redirection targets before the command can change the directory or state.
        let is_definite = self.is_certain_to_run();
        let mut targets: Vec<(PathBuf, WriteMode)> = Vec::new();
        let (mut is_piped, mut stdout_index) = (true, None);
        for redirect in &command.redirects {
            match redirect {
                Redirect::Input(word) => input = Stream::from_text(self.expand_to_string(word)?),
                Redirect::DetachStdout => (is_piped, stdout_index) = (false, None),
                Redirect::Write { is_stdout, mode, target } => {
                    let path = match &self.expand_words(std::slice::from_ref(target))?[..] {
                        [argument] => self.resolve_path(argument)?,
                        _ => None,
                    };
                    self.is_read_only &= path.as_deref().is_some_and(file_system_model::is_device);
                    if *is_stdout {
                        (is_piped, stdout_index) = (false, path.is_some().then_some(targets.len()));
                    }
                    targets.extend(path.map(|path| (path, *mode)));
                }
            }
        }
        let output = self.eval_command_body(command, input)?;
        for (index, (path, mode)) in targets.into_iter().enumerate() {
            let stream = if stdout_index == Some(index) { &output } else { &Stream::Unknown };
            self.record_effect(path, stream.to_effect(mode), is_definite)?;
        }
        Ok(if is_piped { output } else { Stream::Unknown })
    }

    fn eval_command_body(&mut self, command: &Command, input: Stream) -> Result<Stream> {
        match &command.kind {
            CommandKind::Simple => return self.eval_simple_command(command, input),
            CommandKind::Test(_) => {}
            CommandKind::Opaque => {
                self.is_read_only = false;
                self.invalidate_variables()?;
            }
            CommandKind::Group(script) => self.eval_script(script)?,
            CommandKind::Subshell(body) => self.run_in_subshell(|this| this.eval_script(body))?,
            CommandKind::Branch(condition, rest) => {
                self.eval_script(condition)?;
                self.run_conditionally(|this| this.eval_script(rest))?;
            }
            CommandKind::For(name, body) => {
                self.eval_for_loop(name, &self.expand_words(&command.words)?, body)?;
            }
            CommandKind::Function(name, body) => {
                self.is_read_only = false;
                self.scope.functions.insert(name.as_str().into(), Rc::clone(body));
            }
        }
        Ok(Stream::Unknown)
    }

    pub fn invalidate_variables(&mut self) -> Result<()> {
        self.scope.invalidate_variables();
        self.budget.add_cost(self.scope.count_entries() * STEP_COST / 8)
    }

    fn eval_for_loop(&mut self, name: &str, values: &[String], body: &[CommandList]) -> Result<()> {
        let flow = self.scope.flow;
        for value in values {
            self.budget.add_cost(STEP_COST + name.len())?;
            self.scope.set_variable(name, value);
            if is_known(value) {
                self.eval_script(body)?;
            } else {
                self.run_conditionally(|this| this.eval_script(body))?;
            }
        }
        if self.scope.flow == ExecutionState::Skipping {
            self.scope.flow = flow;
            self.scope.invalidate_directories();
            self.invalidate_variables()?;
        }
        Ok(())
    }

    fn eval_simple_command(&mut self, command: &Command, input: Stream) -> Result<Stream> {
        let arguments = self.expand_words(&command.words)?;
        let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
        let (is_persistent, is_literal) = match arguments[..] {
            [] | ["export" | "readonly" | "local" | "declare" | "typeset"] => (true, true),
            ["export" | "readonly" | "local" | "declare" | "typeset", ..] => (true, false),
            _ => (false, false),
        };
        for (name, value) in &command.assignments {
            self.budget.add_cost(STEP_COST + name.len())?;
            self.is_read_only &= read_only::is_safe_variable(name);
            if is_persistent {
                let value = self.expand_to_string(value)?;
                self.scope.set_variable(name, if is_literal { &value } else { UNKNOWN });
            }
        }
        match arguments.first().and_then(|name| self.scope.functions.get(*name)).cloned() {
            Some(body) => {
                self.run_conditionally(|this| this.eval_script(&body))?;
                Ok(Stream::Unknown)
            }
            None if arguments.is_empty() => Ok(Stream::Text(String::new())),
            None => self.eval_program(&arguments, input),
        }
    }

    fn expand_words(&self, words: &[ShellWord]) -> Result<Vec<String>> {
        Expander { scope: &self.scope, budget: &self.budget }.expand_words(words)
    }

    fn expand_to_string(&self, word: &ShellWord) -> Result<String> {
        Expander { scope: &self.scope, budget: &self.budget }.expand_to_string(word)
    }
}

/// Returns true if `command` is a condition, such as `test`, which is not assumed to succeed.
fn is_condition(command: &Command) -> bool {
    match (&command.kind, command.words.first().map(Vec::as_slice)) {
        (CommandKind::Simple, Some([WordPart::Unquoted(name)])) => {
            matches!(name.as_str(), "test" | "false" | "grep" | "rg" | "cmp" | "diff")
        }
        (kind, _) => matches!(kind, CommandKind::Test(_) | CommandKind::Opaque),
    }
}

/// Returns the budget cost of looking up `path`, which processes each of its ancestors.
fn compute_lookup_cost(path: &Path) -> usize {
    2 * STEP_COST + 8 * path.as_os_str().len() * path.components().count()
}
