//! Describes a test runner's command line, and separates its options from what it selects.

use reprogate_language::tokens::is_in_list;
use reprogate_path::RepoPath;
use reprogate_policy::matches_glob;

use crate::files::{ProjectFiles, TestFile};
use crate::invocation::{Invocation, Selection, get_prefix};
use crate::steps::Step;

/// Programs that start the runner that their arguments name.
const LAUNCHERS: &str = "bun bundle bunx c8 coverage dotenv hatch node npx nyc pdm php pipenv pnpm \
    poetry timeout uv xvfb-run yarn";

/// The command line of one test runner. Each list is space-separated.
#[derive(Debug)]
pub(crate) struct Runner {
    /// The names of its program or script.
    pub programs: &'static str,
    /// An argument that must follow the program, such as `test`.
    pub subcommand: &'static str,
    /// The options whose value may look like a path of tests.
    pub path_options: &'static str,
    /// The options to remove: selectors, coverage, watching and output formats. A trailing `=` marks
    /// one that takes a value, and a trailing `*` matches any suffix.
    pub removed_options: &'static str,
    /// The options to add, which make the run print each test and write no file.
    pub added_options: &'static str,
    /// Returns the arguments that select files and tests.
    pub select: fn(&Selection) -> Vec<String>,
}

/// A runner that takes only files as arguments.
pub(crate) const FILE_RUNNER: Runner = Runner {
    programs: "",
    subcommand: "",
    path_options: "",
    removed_options: "",
    added_options: "",
    select: |selection| selection.list_targets(),
};

/// The runner of a command that takes no selection.
pub(crate) static OPAQUE_RUNNER: Runner = Runner { select: |_| Vec::new(), ..FILE_RUNNER };

/// A step that starts a runner.
#[derive(Clone)]
pub(crate) struct RunnerCall {
    /// The step without its selection. Its `target` is not set yet.
    pub invocation: Invocation,
    /// The index of the runner's program in `invocation.argv`.
    pub program_index: usize,
    /// The positional arguments that were removed, which are usually paths or globs.
    pub paths: Vec<String>,
}

impl Runner {
    /// Returns the index of this runner's program in `argv`.
    pub fn find_program(&self, argv: &[String]) -> Option<usize> {
        let get_name = |word| RepoPath(word).file_name().trim_end_matches(".js");
        let index = argv.iter().position(|word| is_in_list(get_name(word), self.programs))?;
        let launcher = get_name(&argv[0]);
        let is_launched = (is_in_list(launcher, LAUNCHERS) || launcher.starts_with("python"))
            && !argv[..index].iter().any(|word| is_in_list(word, "install add"));
        let has_subcommand =
            self.subcommand.is_empty() || argv[index..].iter().any(|it| it == self.subcommand);
        ((index == 0 || is_launched) && has_subcommand).then_some(index)
    }

    /// Returns `step` without its selection, if it starts this runner.
    pub fn parse_step(&'static self, project: &ProjectFiles, step: &Step) -> Option<RunnerCall> {
        let program_index = self.find_program(&step.argv)?;
        let (mut argv, mut paths) = (step.argv[..=program_index].to_vec(), Vec::new());
        let is_path = |word: &str| {
            word.contains('*') || word.ends_with("...") || project.has_any(&step.dir, word)
        };
        let mut words = step.argv[program_index + 1..].iter().peekable();
        while let Some(word) = words.next() {
            let name = get_prefix(word, &['=']);
            let removed = self.removed_options.split(' ').find(|option| {
                option
                    .strip_suffix('*')
                    .map_or(option.trim_end_matches('=') == name, |it| name.starts_with(it))
            });
            let takes_value = name == word && word.starts_with('-');
            match removed {
                Some(option) => drop(
                    words
                        .next_if(|it| takes_value && option.ends_with('=') && !it.starts_with('-')),
                ),
                None if word == self.subcommand && !argv[program_index..].contains(word) => {
                    argv.push(word.clone());
                }
                None if word == "--" => {}
                None if word.starts_with(['-', '+']) => {
                    let is_value = |next: &&String| {
                        let is_subcommand = (*next == self.subcommand && !argv.contains(next))
                            || is_in_list(next, self.removed_options);
                        is_in_list(name, self.path_options)
                            || !(next.starts_with('-') || is_subcommand || is_path(next))
                    };
                    let value = words.next_if(|next| takes_value && is_value(next));
                    argv.extend([word].into_iter().chain(value).cloned());
                }
                None => paths.push(word.clone()),
            }
        }
        argv.extend(self.added_options.split_whitespace().map(str::to_owned));
        let invocation = Invocation {
            dir: step.dir.clone(),
            env: step.env.clone(),
            ..self.create_invocation(argv)
        };
        Some(RunnerCall { invocation, program_index, paths })
    }

    /// Returns an invocation that runs `argv` in the root.
    pub fn create_invocation(&'static self, argv: Vec<String>) -> Invocation {
        Invocation {
            runner: self,
            dir: String::new(),
            env: Vec::new(),
            argv,
            build_steps: Vec::new(),
            target: String::new(),
            is_wider: false,
            is_configured: false,
        }
    }
}

impl RunnerCall {
    pub fn is_runner(&self, runner: &Runner) -> bool {
        std::ptr::eq(self.invocation.runner, runner)
    }

    /// Returns true if the call names `file` itself, so it runs it whatever it contains.
    pub fn names_file(&self, file: TestFile) -> bool {
        let mut paths = self.paths.iter().filter_map(|it| RepoPath(&self.invocation.dir).join(it));
        paths.any(|path| path == file.path)
    }

    /// Returns true if `file` is under the working directory and matches the paths, if there are any.
    pub fn includes_file(&self, file: TestFile) -> bool {
        let dir = RepoPath(&self.invocation.dir);
        // An extended glob, such as `@(a|b)`, is widened to any name.
        let to_glob = |path: String| match path.find(['(', '[']) {
            Some(index) => format!("/{}*", RepoPath(&path[..index]).parent_prefix()),
            None => format!("/{path}"),
        };
        let mut globs = self.paths.iter().filter_map(|path| dir.join(path)).map(to_glob);
        (self.paths.is_empty() && file.path.starts_with(dir.0))
            || globs.any(|glob| glob == "/" || matches_glob(&glob, file.path))
    }

    /// Returns true if the call runs `file`, for a runner that takes paths of test files.
    pub fn runs_file(&self, file: TestFile) -> bool {
        self.names_file(file) || (self.includes_file(file) && file.defines_tests())
    }
}
