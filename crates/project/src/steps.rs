//! Expands a command line into its steps, following package scripts and Makefile targets.

use reprogate_language::tokens::is_in_list;
use reprogate_path::RepoPath;
use reprogate_shell::{SimpleCommand, list_simple_commands};

use crate::ecosystems::{self, node_scripts, php};
use crate::files::ProjectFiles;
use crate::invocation::quote_word;
use crate::makefile;

const MAX_DEPTH: usize = 6;
const MAX_STEP_COUNT: usize = 200;
/// Programs that check, install or print, and so build nothing that a test needs.
const NON_BUILD_PROGRAMS: &str = "attw biome black cspell dprint dtslint echo eslint exit flake8 \
    flow gofmt golangci-lint isort jshint jslint knip mypy oxlint phpcs php-cs-fixer phpstan pip \
    pip3 pre-commit prettier printf psalm publint pylint pyright rubocop ruff semistandard set \
    size-limit snazzy standard staticcheck stylelint true ts-standard tsd tslint xo";
/// Words in the name of a script, a target or a subcommand that builds nothing that a test needs.
const NON_BUILD_WORDS: &str = "add audit check checks ci clippy cover coverage deps doc docs fmt \
    format get install lint lock report size spell style sync typecheck types typings vet";

/// One simple command of a project's test command.
#[derive(Debug, Clone, Default)]
pub(crate) struct Step {
    pub dir: String,
    pub env: Vec<(String, String)>,
    pub argv: Vec<String>,
    /// The arguments as shell text, or `None` if a redirection or substitution cannot be reproduced.
    pub arguments: Option<String>,
}

/// The shell lines that a step runs in `dir`, such as a package's `pretest` and `test` scripts.
pub(crate) struct Script {
    pub dir: String,
    pub lines: Vec<String>,
}

impl Step {
    pub fn starts_runner(&self) -> bool {
        ecosystems::iter_runners().any(|runner| runner.find_program(&self.argv).is_some())
    }

    /// Returns the shell line of a step that may build something that the tests need.
    pub fn to_build_line(&self, project: &ProjectFiles) -> Option<String> {
        let (program, arguments) = (self.argv.first()?, self.arguments.as_ref()?);
        let is_check = |word: &String| {
            is_in_list(RepoPath(word).file_name(), NON_BUILD_PROGRAMS)
                || (!word.starts_with('-')
                    && word.split([':', '-', '_']).any(|it| is_in_list(it, NON_BUILD_WORDS)))
        };
        if self.argv.iter().take(3).any(is_check)
            || arguments.contains("--noEmit")
            || self.starts_runner()
        {
            return None;
        }
        let installed = project.find_installed(&self.dir, &format!("node_modules/.bin/{program}"));
        let mut words: Vec<_> =
            self.env.iter().map(|(name, value)| format!("{name}={}", quote_word(value))).collect();
        words.extend([quote_word(installed.as_ref().unwrap_or(program)), arguments.clone()]);
        Some(words.join(" ").trim_end().to_owned())
    }
}

/// Returns the steps of `line`, run in `dir`. A script that runs in every package of a workspace is
/// followed into the package of `test_path`. A script that starts no test runner stays one step.
pub(crate) fn expand_line(
    project: &ProjectFiles,
    dir: &str,
    line: &str,
    test_path: &str,
) -> Vec<Step> {
    let mut expander =
        Expander { project, test_path, steps: Vec::new(), remaining_count: MAX_STEP_COUNT };
    expander.expand_line(Step { dir: dir.to_owned(), ..Step::default() }, line, 0);
    expander.steps
}

struct Expander<'a> {
    project: &'a ProjectFiles<'a>,
    test_path: &'a str,
    steps: Vec<Step>,
    /// The number of commands that may still be expanded, since scripts can call each other.
    remaining_count: usize,
}

impl Expander<'_> {
    /// Appends the steps of `line`, which inherits the directory and environment of `scope`.
    fn expand_line(&mut self, mut scope: Step, line: &str, depth: usize) {
        for SimpleCommand { env, argv, arguments } in list_simple_commands(line) {
            let mut step = Step { argv, arguments, ..scope.clone() };
            step.env.extend(env);
            if step.argv.first().is_some_and(|it| is_in_list(it, "env cross-env export")) {
                let assignments = step.argv[1..].iter().map_while(|word| word.split_once('='));
                let env: Vec<_> =
                    assignments.map(|(name, value)| (name.into(), value.into())).collect();
                step.argv.drain(..=env.len());
                step.env.extend(env);
                step.arguments = shlex::try_join(step.argv.iter().skip(1).map(String::as_str)).ok();
            }
            match &step.argv[..] {
                [] => scope.env = step.env,
                [program, directory] if program == "cd" => {
                    scope.dir = join_directory(&scope.dir, directory);
                }
                _ if self.remaining_count == 0 => {}
                _ => self.expand_step(step, depth),
            }
        }
    }

    fn expand_step(&mut self, step: Step, depth: usize) {
        self.remaining_count -= 1;
        let script = node_scripts::find_script(self.project, &step, self.test_path)
            .or_else(|| php::find_script(self.project, &step))
            .or_else(|| makefile::find_script(self.project, &step));
        let start = self.steps.len();
        if let Some(Script { dir, lines }) = script.filter(|_| depth < MAX_DEPTH) {
            for line in lines {
                self.expand_line(Step { dir: dir.clone(), ..step.clone() }, &line, depth + 1);
            }
        }
        let expanded = &self.steps[start..];
        if !expanded.iter().any(Step::starts_runner) {
            let builds = expanded.is_empty()
                || expanded.iter().any(|it| it.to_build_line(self.project).is_some());
            self.steps.truncate(start);
            self.steps.extend(builds.then_some(step));
        }
    }
}

/// Returns the directory `relative` to `dir`, or the root if it is outside the repository.
pub(crate) fn join_directory(dir: &str, relative: &str) -> String {
    let path = RepoPath(dir).join(relative).filter(|path| !path.is_empty());
    path.map(|path| path + "/").unwrap_or_default()
}
