//! A project held in memory.

use reprogate_project::{Invocation, ProjectFiles, RunnerCommand, TestFile, list_invocations};

#[derive(Default, Clone, Copy)]
pub struct Project<'a> {
    pub files: &'a [(&'a str, &'a str)],
    /// The space-separated paths of the git-ignored files.
    pub installed: &'a str,
    pub suite: Option<&'a str>,
    pub template: Option<&'a str>,
    pub changed_source: &'a [&'a str],
}

impl Project<'_> {
    pub fn with_files<T>(self, operation: impl FnOnce(&ProjectFiles) -> T) -> T {
        let read_file = |path: &str| {
            self.files.iter().find(|file| file.0 == path).map(|file| file.1.to_owned())
        };
        let list_directory = |dir: &str| {
            let paths = self.files.iter().filter_map(|file| file.0.strip_prefix(dir));
            paths.filter_map(|path| path.split('/').next()).map(str::to_owned).collect()
        };
        operation(&ProjectFiles {
            is_installed: &|path| self.installed.split(' ').any(|installed| installed == path),
            is_changed: &|path| self.changed_source.contains(&path),
            suite: self.suite,
            template: self.template,
            changed_source: self.changed_source,
            ..ProjectFiles::new(&read_file, &list_directory)
        })
    }

    pub fn list_invocations(self, path: &str, text: &str) -> Vec<Invocation> {
        self.with_files(|project| list_invocations(project, TestFile { path, text }))
    }

    /// Returns each command that runs the whole file `path`.
    pub fn list_commands(self, path: &str, text: &str) -> Vec<String> {
        self.list_invocations(path, text)
            .iter()
            .map(|it| format_command(it.build_command(&[])))
            .collect()
    }
}

/// Formats `command` as `[SETUP] DIR: ENV ARGV`, without the parts that are empty.
pub fn format_command(RunnerCommand { dir, env, argv, setup }: RunnerCommand) -> String {
    let prefix = setup
        .map(|line| format!("[{line}]"))
        .into_iter()
        .chain((!dir.is_empty()).then(|| dir + ":"));
    let env = env.into_iter().map(|(name, value)| format!("{name}={value}"));
    prefix.chain(env).chain(argv).collect::<Vec<_>>().join(" ")
}
