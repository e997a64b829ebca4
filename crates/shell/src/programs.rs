//! Models the effects of simple commands: builtins, wrapper programs, shells, git and reprogate.

use std::mem;
use std::rc::Rc;

use reprogate_path::normalize_path;

use crate::interpreter::Interpreter;
use crate::limits::{Result, STEP_COST, ensure};
use crate::options::{OptionSpec, ParsedArgs};
use crate::output::{self, Stream};
use crate::read_only;
use crate::scope::{ExecutionState, ShellState, UNKNOWN, is_known};
use crate::word::is_identifier;

/// The reprogate subcommands that an agent may run only with the user's approval.
pub(crate) const RESTRICTED_SUBCOMMANDS: [&str; 2] = ["waive", "init"];
/// The reprogate subcommands that change which writes the gate allows.
const STATE_CHANGING_SUBCOMMANDS: [&str; 5] = ["confirm", "amend", "probe", "start", "waive"];

/// Shell keywords. If one is parsed as a program name, the enclosing construct was misparsed.
const KEYWORDS: [&str; 15] = [
    "if", "then", "elif", "else", "fi", "for", "while", "until", "do", "done", "case", "esac", "{",
    "}", "[[",
];

const GIT_OPTIONS: OptionSpec = OptionSpec::new("Cc", &["git-dir", "work-tree", "namespace"]);

pub(crate) fn is_reprogate(program: &str) -> bool {
    matches!(program.rsplit('/').next(), Some("reprogate" | "reprogate.exe"))
}

/// Strips a system directory from `program`. Other paths, such as `./scripts/install`, are kept.
fn get_program_name(program: &str) -> &str {
    const DIRECTORIES: [&str; 4] = ["/bin/", "/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/"];
    DIRECTORIES.iter().find_map(|directory| program.strip_prefix(directory)).unwrap_or(program)
}

fn get_wrapper_spec(name: &str) -> Option<OptionSpec> {
    Some(match name {
        "builtin" | "command" | "nohup" | "setsid" => OptionSpec::default(),
        "env" => OptionSpec::new("uCS", &["unset", "chdir", "split-string"]),
        "exec" => OptionSpec::new("a", &[]),
        "nice" => OptionSpec::new("n", &["adjustment"]),
        "stdbuf" => OptionSpec::new("ioe", &["input", "output", "error"]),
        "sudo" | "doas" => OptionSpec::new("ugCDhpRrTtU", &["user", "group", "chdir", "prompt"]),
        "time" => OptionSpec::new("fo", &["format", "output"]),
        "timeout" | "gtimeout" => OptionSpec::new("ks", &["kill-after", "signal"]),
        "xargs" => OptionSpec::new("adEILnPs", &["max-args", "max-procs", "delimiter"])
            .with_optional("eil"),
        _ => return None,
    })
}

impl Interpreter {
    /// Evaluates the argv `command` with stdin `input`, and returns its predicted stdout.
    pub(crate) fn eval_program(&mut self, command: &[&str], input: Stream) -> Result<Stream> {
        let [program, arguments @ ..] = command else { return Ok(Stream::Unknown) };
        ensure(!KEYWORDS.contains(program))?;
        self.budget.add_cost(arguments.len() * STEP_COST / 8)?;
        let name = get_program_name(program);
        if let Some(spec) = get_wrapper_spec(name) {
            let options = spec.parse_posix(arguments);
            return self.run_nested(|this| this.eval_wrapper(name, &options, input));
        }
        match name {
            "sh" | "bash" | "dash" | "zsh" | "ksh" => self.eval_shell(arguments, &input)?,
            "eval" => self.eval_dynamic_source(&arguments.join(" "))?,
            "git" => return Ok(self.eval_git(&GIT_OPTIONS.parse_posix(arguments))),
            _ if is_reprogate(program) => self.eval_reprogate(arguments)?,
            _ => {
                self.is_read_only &= read_only::is_read_only_program(name, arguments);
                self.eval_builtin(name, arguments)?;
                if !arguments.iter().any(|argument| matches!(*argument, "--help" | "--version")) {
                    self.eval_writer(name, arguments, &input)?;
                }
                let output = output::predict_stdout(name, arguments, input, &self.scope);
                self.budget.add_cost(output.as_text().map_or(0, str::len))?;
                return Ok(output);
            }
        }
        Ok(Stream::Unknown)
    }

    fn eval_wrapper(&mut self, name: &str, options: &ParsedArgs, input: Stream) -> Result<Stream> {
        let mut command = &options.operands[..];
        match name {
            "command" if options.has_option(&["v", "V"]) => return Ok(Stream::Unknown),
            "builtin" | "command" => return self.eval_program(command, input),
            "timeout" | "gtimeout" => command = command.get(1..).unwrap_or_default(),
            _ => {}
        }
        while let [first, rest @ ..] = command
            && let Some((variable, _)) = first.split_once('=')
            && is_identifier(variable)
        {
            self.is_read_only &= read_only::is_safe_variable(variable);
            command = rest;
        }
        let is_sudo = matches!(name, "sudo" | "doas");
        let has_unsupported_option = options.has_option(if is_sudo {
            &["help", "version", "l", "list", "e", "edit", "v", "V"]
        } else {
            &["help", "version", "S", "split-string"]
        });
        let is_login = is_sudo && options.has_option(&["i", "login"]);
        let changes_directory = matches!(name, "env" | "sudo")
            && (is_login || options.has_option(&["C", "D", "chdir"]));
        let writes_log = name == "nohup" || name == "time" && options.has_option(&["o", "output"]);
        self.is_read_only &= !has_unsupported_option && !writes_log;

        if name == "time" {
            return self.eval_program(command, input);
        }
        let output = self.run_in_subshell(|this| {
            if changes_directory {
                let directory = options.get_last_value(&["C", "D", "chdir"]);
                this.change_directory(directory.unwrap_or(UNKNOWN))?;
            }
            if has_unsupported_option || name == "xargs" {
                // The `xargs` replacement string can occur anywhere, even inside a script.
                this.is_read_only &= !options.has_option(&["I", "i", "replace"]);
                let command = [command, &[UNKNOWN]].concat();
                this.run_conditionally(|this| this.eval_program(&command, Stream::Unknown))
            } else {
                this.eval_program(command, input)
            }
        });
        if name == "exec" && !command.is_empty() {
            self.scope.flow = ExecutionState::Exited;
        }
        output
    }

    fn eval_shell(&mut self, arguments: &[&str], input: &Stream) -> Result<()> {
        let options = OptionSpec::new("oO", &["rcfile", "init-file"]).parse_posix(arguments);
        let script = match options.operands[..] {
            _ if options.has_option(&["n", "help", "version"]) => None,
            [script, ..] if options.has_option(&["c"]) => is_known(script).then_some(script),
            [] | ["-"] => input.as_text(),
            _ => None,
        };
        let Some(script) = script else {
            self.is_read_only = false;
            return Ok(());
        };
        let child = ShellState::new(self.scope.directory.clone());
        let parent = mem::replace(&mut self.scope, child);
        self.scope.flow = parent.flow;
        if parent.variables.contains_key("HOME") {
            self.scope.set_variable("HOME", UNKNOWN);
        }
        let result = self.eval_source(script);
        self.scope = parent;
        result
    }

    fn eval_dynamic_source(&mut self, script: &str) -> Result<()> {
        if is_known(script) {
            return self.eval_source(script);
        }
        self.is_read_only = false;
        self.scope.invalidate_directories();
        self.invalidate_variables()
    }

    fn eval_git(&mut self, options: &ParsedArgs) -> Stream {
        self.is_read_only &= read_only::is_read_only_git(options);
        let subcommand = options.operands.first().copied().unwrap_or_default();
        self.is_gate_state_stale |= matches!(subcommand, "checkout" | "switch");
        if matches!(subcommand, "show" | "cat-file") { Stream::GitObject } else { Stream::Unknown }
    }

    fn eval_reprogate(&mut self, arguments: &[&str]) -> Result<()> {
        self.is_read_only = false;
        let mut parts = arguments.splitn(2, |argument| *argument == "--");
        let options = OptionSpec::default().parse_gnu(parts.next().unwrap_or_default());
        let command = parts.next().unwrap_or_default();
        if options.has_option(&["h", "help"]) {
            return Ok(());
        }
        let subcommand = options.operands.first().copied().unwrap_or_default();
        // Do not let `init` replace an earlier `waive`, which always needs the user's approval.
        let has_waive = self.restricted_subcommand.as_deref() == Some("waive");
        if RESTRICTED_SUBCOMMANDS.contains(&subcommand) && !has_waive {
            self.restricted_subcommand = Some(subcommand.to_owned());
        }
        self.is_gate_state_stale |= STATE_CHANGING_SUBCOMMANDS.contains(&subcommand);
        // The repro command may itself run a restricted subcommand.
        let run = |this: &mut Self| match command {
            [line] if line.contains("reprogate ") => this.eval_dynamic_source(line),
            _ => this.eval_program(command, Stream::Unknown).map(drop),
        };
        self.run_nested(|this| this.run_in_subshell(|this| this.run_conditionally(run)))
    }

    fn eval_builtin(&mut self, name: &str, arguments: &[&str]) -> Result<()> {
        match (name, arguments) {
            ("cd", []) => self.change_directory(&self.scope.get_variable("HOME"))?,
            ("cd", ["-"]) => self.scope.set_directory(self.scope.previous_directory.clone()),
            ("cd", [directory] | ["--" | "-L", directory]) => self.change_directory(directory)?,
            ("pushd", [directory]) => {
                self.scope.directory_stack.push(self.scope.directory.clone());
                self.change_directory(directory)?;
            }
            ("popd", []) => {
                let directory = self.scope.directory_stack.pop().flatten();
                self.scope.set_directory(directory);
            }
            ("cd" | "pushd" | "popd", _) => self.scope.invalidate_directories(),
            ("exit" | "return", _) => self.scope.flow = ExecutionState::Exited,
            ("break" | "continue", _) if self.scope.flow == ExecutionState::Running => {
                self.scope.flow = ExecutionState::Skipping;
            }
            // `activate` and `env` scripts set variables but do not change the working directory.
            ("source" | ".", [file]) if file.ends_with("activate") || file.ends_with("env") => {
                self.invalidate_variables()?;
            }
            ("source" | ".", _) => self.eval_dynamic_source(UNKNOWN)?,
            ("read" | "unset" | "let" | "mapfile" | "readarray" | "getopts", _)
            | ("export" | "readonly" | "local" | "declare" | "typeset", [_, ..])
            | ("printf", ["-v", ..]) => self.invalidate_variables()?,
            _ => {}
        }
        Ok(())
    }

    /// Evaluates `cd`. A missing `target` makes the directory unknown, as a command may create it.
    fn change_directory(&mut self, target: &str) -> Result<()> {
        let path = self.resolve_path(target)?.map(|path| normalize_path(&path));
        self.scope.set_directory(path.filter(|path| self.files.is_directory(path)).map(Rc::from));
        Ok(())
    }
}
