//! Searches a project's commands for those that run a test file.

use std::cmp::Reverse;

use reprogate_language::find_language;
use reprogate_path::RepoPath;
use reprogate_policy::{has_test_name, is_in_data_directory};

use crate::ecosystems::{ECOSYSTEMS, Ecosystem, find_ecosystem, node_scripts};
use crate::files::{ProjectFiles, TestFile};
use crate::invocation::{Invocation, to_path_argument};
use crate::makefile;
use crate::runner::OPAQUE_RUNNER;
use crate::steps::expand_line;

/// The limits on the ways to run one file. Each way that fails costs a run on each side.
const MAX_INVOCATION_COUNT: usize = 5;
const MAX_WHOLE_COMMAND_COUNT: usize = 3;

/// Returns the command that runs all tests of the project.
pub fn detect_suite(project: &ProjectFiles) -> Option<String> {
    // End-to-end tests usually need a browser or a server.
    list_main_commands(project, "", None).find(|line| !line.contains("e2e"))
}

/// Returns the first command of `ecosystem`, or of each one, in `dir`, and then its Makefile's.
fn list_main_commands<'a>(
    project: &'a ProjectFiles,
    dir: &'a str,
    ecosystem: Option<&'a Ecosystem>,
) -> impl Iterator<Item = String> {
    let ecosystems = ECOSYSTEMS
        .into_iter()
        .filter(move |it| ecosystem.is_none_or(|only| std::ptr::eq(*it, only)));
    let commands =
        ecosystems.filter_map(move |it| (it.list_commands)(project, dir).into_iter().next());
    commands.chain(std::iter::once_with(|| makefile::find_command(project, dir)).flatten())
}

/// Returns the unmodified test commands that may use `path`: the suite, then those of the nearest
/// packages.
pub fn list_whole_commands(project: &ProjectFiles, path: &str) -> Vec<Invocation> {
    let create = |dir: &str, line: &str| {
        let inlined = node_scripts::inline_base_script(project, dir, line);
        let argv = ["sh", "-c", inlined.as_deref().unwrap_or(line)].map(str::to_owned).to_vec();
        Invocation { dir: dir.to_owned(), ..OPAQUE_RUNNER.create_invocation(argv) }
    };
    // A fixture's extension does not show which language reads it.
    let ecosystem = find_ecosystem(path).filter(|_| !is_in_data_directory(path));
    let detected = RepoPath(path).parent_prefixes().flat_map(|dir| {
        let is_suite = move |line: &String| dir.is_empty() && project.suite == Some(line);
        // The main command of a package may also run a linter that its other test scripts do not.
        let others =
            ecosystem.into_iter().flat_map(move |it| (it.list_commands)(project, dir)).skip(1);
        list_main_commands(project, dir, ecosystem)
            .chain(others)
            .filter(move |it| !is_suite(it))
            .map(move |line| create(dir, &line))
    });
    let suite = project.suite.map(|line| create("", line));
    suite.into_iter().chain(detected).take(MAX_WHOLE_COMMAND_COUNT).collect()
}

/// Returns the ways to run only the tests of `file`, best first. Empty if no command runs it.
pub fn list_invocations(project: &ProjectFiles, file: TestFile) -> Vec<Invocation> {
    if let Some(template) = project.template {
        return Vec::from_iter(apply_template(template, file));
    }
    let Some(ecosystem) = find_ecosystem(file.path) else { return Vec::new() };
    let narrow = |dir: &str, line: &str, is_configured| {
        narrow_line(project, ecosystem, (dir, line), file, is_configured)
    };
    let (mut invocations, mut has_runner) =
        project.suite.map(|line| narrow("", line, true)).unwrap_or_default();
    // If the suite starts this ecosystem's runner in other directories only, it excludes the file.
    let is_excluded = has_runner && invocations.is_empty();
    for dir in RepoPath(file.path).parent_prefixes().filter(|dir| !(is_excluded && dir.is_empty()))
    {
        for line in makefile::find_command(project, dir)
            .into_iter()
            .chain((ecosystem.list_commands)(project, dir))
        {
            let (found, is_runner) = narrow(dir, &line, false);
            invocations.extend(found);
            has_runner |= is_runner;
        }
    }
    // A package's own command has its options, which a command in an outer directory may lack.
    invocations.sort_by_key(|invocation| Reverse(invocation.dir.len()));
    if !(invocations.is_empty() && has_runner) {
        for (dir, line) in (ecosystem.list_defaults)(project, file) {
            invocations.extend(narrow(&dir, &line, false).0);
        }
    }
    let mut distinct: Vec<Invocation> = Vec::new();
    for invocation in invocations {
        if distinct.iter().all(|other| other.build_command(&[]) != invocation.build_command(&[])) {
            distinct.push(invocation);
        }
    }
    distinct.truncate(MAX_INVOCATION_COUNT);
    distinct
}

/// Returns the invocations for `file` from the steps of `line`, and whether any step starts a runner
/// of `ecosystem`.
fn narrow_line(
    project: &ProjectFiles,
    ecosystem: &Ecosystem,
    (dir, line): (&str, &str),
    file: TestFile,
    is_configured: bool,
) -> (Vec<Invocation>, bool) {
    let (mut invocations, mut has_runner, mut build_steps) = (Vec::new(), false, Vec::new());
    for step in expand_line(project, dir, line, file.path) {
        if let Some(mut call) =
            ecosystem.runners.iter().find_map(|it| it.parse_step(project, &step))
        {
            call.invocation.build_steps.clone_from(&build_steps);
            call.invocation.is_configured = is_configured;
            invocations.extend((ecosystem.narrow)(project, &call, file));
            has_runner = true;
        }
        build_steps.extend(step.to_build_line(project).map(|line| (step.dir, line)));
    }
    (invocations, has_runner)
}

/// Returns the `repro` template for `file`, unless that is data.
fn apply_template(template: &str, file: TestFile) -> Option<Invocation> {
    let suffixes = ["_test", "-test", ".test", "_spec", ".spec", "Test", "Tests", "Spec"];
    let (stem, extension) = (RepoPath(file.path).file_stem(), RepoPath(file.path).extension());
    let is_data = is_in_data_directory(file.path)
        || matches!(extension, "json" | "yaml" | "yml" | "toml" | "xml" | "csv" | "txt" | "md");
    let has_test_suffix = has_test_name(file.path) || suffixes.iter().any(|it| stem.ends_with(it));
    (find_language(file.path).is_some() || (has_test_suffix && !is_data)).then_some(())?;
    let substitute =
        |word: String| if word == "{file}" { to_path_argument(file.path) } else { word };
    let mut argv: Vec<_> = shlex::split(template)?.into_iter().map(substitute).collect();
    let env: Vec<_> = argv
        .iter()
        .map_while(|word| reprogate_shell::parse_assignment(word))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect();
    argv.drain(..env.len());
    Some(Invocation { env, is_configured: true, ..OPAQUE_RUNNER.create_invocation(argv) })
}

/// Returns the line of configuration that would run the test file `path`.
pub fn suggest_config_line(path: &str) -> String {
    let program = match RepoPath(path).extension() {
        extension @ ("sh" | "bash" | "bats") => extension,
        "t" | "pl" => "prove -l",
        "lua" => "busted",
        "exs" => "mix test",
        "dart" => "dart test",
        _ if let Some(ecosystem) = find_ecosystem(path) => return ecosystem.config_line.to_owned(),
        _ => return r#"suite = "YOUR TEST COMMAND""#.to_owned(),
    };
    format!(r#"repro = "{program} {{file}}""#)
}
