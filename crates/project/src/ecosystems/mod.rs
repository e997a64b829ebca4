//! The test commands and runners of each ecosystem. Each has one module and one entry in [`ECOSYSTEMS`].

mod cargo;
mod cmake;
mod dotnet;
mod go;
mod jvm;
mod node;
pub(crate) mod node_scripts;
pub(crate) mod php;
mod python;
mod ruby;

use reprogate_language::find_language;

use crate::files::{ProjectFiles, TestFile};
use crate::invocation::Invocation;
use crate::runner::{Runner, RunnerCall};

pub(crate) struct Ecosystem {
    /// The names of the languages that its tests are written in.
    pub languages: &'static [&'static str],
    pub runners: &'static [&'static Runner],
    /// Returns the test commands that the files in a directory declare, the main one first.
    pub list_commands: fn(&ProjectFiles, &str) -> Vec<String>,
    /// Returns the conventional commands for a file, each with its directory. They are tried last.
    pub list_defaults: fn(&ProjectFiles, TestFile) -> Vec<(String, String)>,
    /// Returns the invocations for a file, or none if the call would not run it.
    pub narrow: fn(&ProjectFiles, &RunnerCall, TestFile) -> Vec<Invocation>,
    /// An example of the configuration that runs its tests, for a hint.
    pub config_line: &'static str,
}

/// The order decides which ecosystem gives the suite of a project that has several.
pub(crate) static ECOSYSTEMS: [&Ecosystem; 9] = [
    &cargo::CARGO,
    &go::GO,
    &python::PYTHON,
    &node::NODE,
    &ruby::RUBY,
    &php::PHP,
    &jvm::JVM,
    &dotnet::DOTNET,
    &cmake::CMAKE,
];

pub(crate) fn find_ecosystem(path: &str) -> Option<&'static Ecosystem> {
    let name = find_language(path)?.name;
    ECOSYSTEMS.into_iter().find(|ecosystem| ecosystem.languages.contains(&name))
}

pub(crate) fn iter_runners() -> impl Iterator<Item = &'static Runner> {
    ECOSYSTEMS.into_iter().flat_map(|ecosystem| ecosystem.runners).copied()
}

fn list_no_defaults(_: &ProjectFiles, _: TestFile) -> Vec<(String, String)> {
    Vec::new()
}

/// Returns the commands whose condition is true.
fn filter_commands<const N: usize>(commands: [(bool, impl Into<String>); N]) -> Vec<String> {
    commands.into_iter().filter(|(condition, _)| *condition).map(|(_, line)| line.into()).collect()
}
