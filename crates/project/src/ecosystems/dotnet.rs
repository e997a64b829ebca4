//! .NET: runs `dotnet test` in the project of a test file.

use reprogate_path::RepoPath;

use super::{Ecosystem, list_no_defaults};
use crate::files::{ProjectFiles, TestFile};
use crate::invocation::{
    Invocation, Selection, TestName, get_prefix, quote_word, to_path_argument,
};
use crate::runner::{Runner, RunnerCall};

pub(super) static DOTNET: Ecosystem = Ecosystem {
    languages: &["C#"],
    runners: &[&DOTNET_TEST],
    list_commands,
    list_defaults: list_no_defaults,
    narrow,
    config_line: r#"suite = "dotnet test""#,
};

static DOTNET_TEST: Runner = Runner {
    programs: "dotnet",
    subcommand: "test",
    path_options: "-s --settings -c --configuration",
    removed_options: "--filter= --no-build --collect= -l= --logger= -v= --verbosity=",
    added_options: "--logger=console;verbosity=normal",
    select,
};

/// Returns the name of a file in `dir` with one of `extensions`.
fn find_file(project: &ProjectFiles, dir: &str, extensions: &[&str]) -> Option<String> {
    (project.list_directory)(dir)
        .into_iter()
        .find(|it| extensions.contains(&RepoPath(it).extension()))
}

fn list_commands(project: &ProjectFiles, dir: &str) -> Vec<String> {
    let file =
        find_file(project, dir, &["sln", "slnx"]).or_else(|| find_file(project, dir, &["csproj"]));
    Vec::from_iter(file.map(|name| format!("dotnet test {}", quote_word(&to_path_argument(&name)))))
}

fn select(selection: &Selection) -> Vec<String> {
    let format_test = |_: &str, test: TestName| match test {
        TestName::Declared(test) => Some(format!("{}.{}", test.groups.last()?, test.name)),
        TestName::Reported(name) => Some(get_prefix(name, &['(', ' ']).to_owned()),
    };
    let names = selection.map_tests_or_targets(format_test, str::to_owned);
    let filters: Vec<_> = names.iter().map(|name| format!("FullyQualifiedName~{name}")).collect();
    vec![format!("--filter={}", filters.join("|"))]
}

fn narrow(project: &ProjectFiles, call: &RunnerCall, file: TestFile) -> Vec<Invocation> {
    let mut dirs = RepoPath(file.path).parent_prefixes().filter(|_| file.defines_tests());
    let found = dirs.find_map(|dir| {
        Some((dir.strip_prefix(&call.invocation.dir)?, find_file(project, dir, &["csproj"])?))
    });
    Vec::from_iter(found.map(|(dir, name)| {
        let mut invocation =
            call.invocation.with_target(get_prefix(RepoPath(file.path).file_name(), &['.']));
        invocation.argv.insert(call.program_index + 2, to_path_argument(&format!("{dir}{name}")));
        invocation
    }))
}
