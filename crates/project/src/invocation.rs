//! A runner's command for chosen test files, which can be narrowed to some of their tests.

use reprogate_language::TestDefinition;
use reprogate_path::RepoPath;

use crate::runner::{OPAQUE_RUNNER, Runner};

/// A command that is ready to run.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RunnerCommand {
    /// The working directory, with no trailing slash.
    pub dir: String,
    pub env: Vec<(String, String)>,
    pub argv: Vec<String>,
    /// The project's build steps, as a shell line that runs in the root.
    pub setup: Option<String>,
}

/// The name of a test to select.
#[derive(Debug, Clone, Copy)]
pub enum TestName<'a> {
    /// Its definition in the source file.
    Declared(&'a TestDefinition),
    /// Its name in the runner's output.
    Reported(&'a str),
}

/// The files and tests that a runner's `select` function has to express as arguments.
pub(crate) struct Selection<'a> {
    /// The runner's word for each file: a path, a module, a package or a class.
    pub targets: Vec<&'a str>,
    /// Each test with its target. If this is empty, all tests of `targets` are selected.
    pub tests: Vec<(&'a str, TestName<'a>)>,
}

impl Selection<'_> {
    pub fn list_targets(&self) -> Vec<String> {
        self.targets.iter().map(|target| (*target).to_owned()).collect()
    }

    /// Returns the filter that `format` gives for each test. Empty if it gives none for one of them.
    pub fn map_tests(&self, format: impl Fn(&str, TestName) -> Option<String>) -> Vec<String> {
        let filters = self.tests.iter().map(|(target, test)| format(target, *test));
        let mut filters = filters.collect::<Option<Vec<_>>>().unwrap_or_default();
        filters.dedup();
        filters
    }

    /// Like [`Self::map_tests`], but if that is empty, returns `format_target` of each target.
    pub fn map_tests_or_targets(
        &self,
        format_test: impl Fn(&str, TestName) -> Option<String>,
        format_target: impl Fn(&str) -> String,
    ) -> Vec<String> {
        let filters = self.map_tests(format_test);
        if filters.is_empty() {
            self.targets.iter().copied().map(format_target).collect()
        } else {
            filters
        }
    }

    /// Returns the targets, preceded by an option that is `template` with `{}` replaced by the
    /// alternation of `patterns`.
    pub fn filter_targets(&self, template: &str, patterns: &[String]) -> Vec<String> {
        let option = (!patterns.is_empty()).then(|| template.replace("{}", &patterns.join("|")));
        option.into_iter().chain(self.list_targets()).collect()
    }
}

/// One way to run the tests of a file.
#[derive(Debug, Clone)]
pub struct Invocation {
    pub(crate) runner: &'static Runner,
    pub(crate) dir: String,
    pub(crate) env: Vec<(String, String)>,
    /// The launcher, the runner and its options, without any selection.
    pub(crate) argv: Vec<String>,
    /// The shell lines of the build steps, each with its directory.
    pub(crate) build_steps: Vec<(String, String)>,
    pub(crate) target: String,
    /// True if this builds or runs more than the preceding invocations, so a test that they passed
    /// may still fail.
    pub is_wider: bool,
    /// True if the command was narrowed from the configured `suite`, or is the configured `repro`.
    pub is_configured: bool,
}

impl Invocation {
    /// Returns the command for `tests`, or for the whole file if there are none or the runner cannot
    /// select them.
    pub fn build_command(&self, tests: &[TestName]) -> RunnerCommand {
        self.build_combined_command(&[(self, tests)])
    }

    /// Returns true if the command is the project's or the user's own, with no selection added.
    pub fn is_opaque(&self) -> bool {
        std::ptr::eq(self.runner, &raw const OPAQUE_RUNNER)
    }

    /// Returns true if `argv` is this invocation with some selection.
    pub fn is_prefix_of(&self, argv: &[String]) -> bool {
        argv.starts_with(&self.argv)
    }

    /// Returns true if one command can run the files of both invocations.
    pub fn can_combine(&self, other: &Self) -> bool {
        std::ptr::eq(self.runner, other.runner)
            && !self.target.is_empty()
            && (&self.dir, &self.env, &self.argv) == (&other.dir, &other.env, &other.argv)
            && self.build_steps == other.build_steps
    }

    /// Returns one command for all `files`, which must satisfy [`Self::can_combine`] with `self`.
    pub fn build_combined_command(&self, files: &[(&Self, &[TestName])]) -> RunnerCommand {
        let mut selection = Selection { targets: Vec::new(), tests: Vec::new() };
        let has_names = files.iter().all(|(_, tests)| !tests.is_empty());
        for (Self { target, .. }, tests) in files {
            if !target.is_empty() && !selection.targets.contains(&&**target) {
                selection.targets.push(target);
            }
            selection.tests.extend(tests.iter().filter(|_| has_names).map(|it| (&**target, *it)));
        }
        let format_step = |(dir, line): &(String, String)| match dir.trim_end_matches('/') {
            "" => line.clone(),
            dir => format!("(cd {} && {line})", quote_word(&to_path_argument(dir))),
        };
        let steps: Vec<_> = self.build_steps.iter().map(format_step).collect();
        RunnerCommand {
            dir: self.dir.trim_end_matches('/').to_owned(),
            env: self.env.clone(),
            argv: [self.argv.clone(), (self.runner.select)(&selection)].concat(),
            setup: (!steps.is_empty()).then(|| steps.join(" && ")),
        }
    }

    pub(crate) fn with_target(&self, target: impl Into<String>) -> Self {
        Self { target: target.into(), ..self.clone() }
    }

    /// Returns a copy whose target is `path`, relative to the working directory.
    pub(crate) fn with_file(&self, path: &str) -> Self {
        self.with_target(to_path_argument(
            RepoPath(path).strip_directory(&self.dir).unwrap_or(path),
        ))
    }

    pub(crate) fn add_options<'o>(&mut self, options: impl IntoIterator<Item = &'o str>) {
        self.argv.extend(options.into_iter().map(str::to_owned));
    }
}

/// Prefixes `path` with `./` if a program could parse it as an option or an argument file.
pub(crate) fn to_path_argument(path: &str) -> String {
    if path.starts_with(['-', '@', '+']) { format!("./{path}") } else { path.to_owned() }
}

pub(crate) fn quote_word(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

pub(crate) fn escape_regex(text: &str) -> String {
    let escape = |character| r"\.+*?()|[]{}^$".contains(character).then_some('\\');
    text.chars().flat_map(|character| escape(character).into_iter().chain([character])).collect()
}

/// Returns `text` up to the first of `delimiters`.
pub(crate) fn get_prefix<'a>(text: &'a str, delimiters: &[char]) -> &'a str {
    text.split(delimiters).next().unwrap_or(text)
}

/// Returns `text` after its last `separator`.
pub(crate) fn get_suffix<'a>(text: &'a str, separator: &str) -> &'a str {
    text.rsplit(separator).next().unwrap_or(text)
}
