//! C and C++ under `CMake`: builds, then runs the `CTest` tests of a file's executable.

use reprogate_path::RepoPath;

use super::{Ecosystem, filter_commands, list_no_defaults};
use crate::files::{ProjectFiles, TestFile};
use crate::invocation::{Invocation, Selection, TestName, escape_regex, quote_word};
use crate::runner::{FILE_RUNNER, Runner, RunnerCall};

const BUILD_DIRECTORIES: [&str; 6] =
    ["build", "_build", "out", "cmake-build-debug", "builddir", "build/debug"];

pub(super) static CMAKE: Ecosystem = Ecosystem {
    languages: &["C"],
    runners: &[&CTEST],
    list_commands,
    list_defaults: list_no_defaults,
    narrow,
    config_line: r#"suite = "make test""#,
};

static CTEST: Runner = Runner {
    programs: "ctest",
    path_options: "--test-dir --preset -C",
    removed_options: "-R= --tests-regex= -Q --quiet --stop-on-failure --output-on-failure",
    added_options: "--output-on-failure",
    select,
    ..FILE_RUNNER
};

fn list_commands(project: &ProjectFiles, dir: &str) -> Vec<String> {
    let text = project.read_text(dir, "CMakeLists.txt").to_lowercase();
    let is_root = dir.is_empty()
        || !project.has_any(RepoPath(dir.trim_end_matches('/')).parent_prefix(), "CMakeLists.txt");
    let has_tests = is_root
        && ["enable_testing", "ctest", "add_subdirectory(test"].iter().any(|it| text.contains(it));
    let find_configured = |file| {
        BUILD_DIRECTORIES
            .into_iter()
            .find(|it| (project.is_installed)(&format!("{dir}{it}/{file}")))
    };
    let configured = find_configured("CMakeCache.txt");
    let build =
        configured.unwrap_or(if project.has_any(dir, "build") { "_build" } else { "build" });
    // A new build directory must not appear as a change.
    let is_ignored = configured.is_some() || project.contains_text(dir, ".gitignore", build);
    let ignore = if is_ignored {
        String::new()
    } else {
        format!(r#" && sh -c 'echo "*" > {build}/.gitignore'"#)
    };
    let meson_build = find_configured("meson-info/meson-info.json");
    filter_commands([
        (meson_build.is_some(), format!("meson test -C {}", meson_build.unwrap_or_default())),
        (
            has_tests,
            format!(
                "cmake -S . -B {build}{ignore} && cmake --build {build} && ctest --test-dir {build} --output-on-failure"
            ),
        ),
    ])
}

fn select(selection: &Selection) -> Vec<String> {
    let format_test = |_: &str, test: TestName| match test {
        // Unless the project registers each case, the tests are named after their executable.
        TestName::Declared(_) => None,
        TestName::Reported(name) => Some(format!("^{}$", escape_regex(name))),
    };
    let patterns = selection.map_tests_or_targets(format_test, escape_regex);
    if patterns.is_empty() {
        Vec::new()
    } else {
        vec!["-R".to_owned(), format!("({})", patterns.join("|"))]
    }
}

/// Returns the executable that an `add_executable` call near `path` builds from it.
fn find_executable(project: &ProjectFiles, path: &str) -> Option<String> {
    RepoPath(path).parent_prefixes().find_map(|dir| {
        let text = project.read_text(dir, "CMakeLists.txt");
        text.split("add_executable(").skip(1).find_map(|rest| {
            let mut words = rest.split(')').next()?.split_whitespace();
            let name = words.next().filter(|name| !name.contains('$'))?;
            words
                .any(|it| RepoPath(it).file_name() == RepoPath(path).file_name())
                .then(|| name.to_owned())
        })
    })
}

/// Returns true if a `POST_BUILD` command near `path` belongs to `executable`, and so may run it.
fn has_post_build_command(project: &ProjectFiles, path: &str, executable: &str) -> bool {
    RepoPath(path).parent_prefixes().any(|dir| {
        project
            .read_text(dir, "CMakeLists.txt")
            .split("add_custom_command(")
            .skip(1)
            .any(|rest| rest.split_whitespace().take(3).eq(["TARGET", executable, "POST_BUILD"]))
    })
}

/// Returns the tests named after the file's executable, and then all tests, in case no test has
/// that name. Returns none if the build may run them, since their failure would be a build error.
fn narrow(project: &ProjectFiles, call: &RunnerCall, file: TestFile) -> Vec<Invocation> {
    if !file.path.starts_with(&call.invocation.dir)
        || RepoPath(file.path).extension().starts_with('h')
    {
        return Vec::new();
    }
    let executable = find_executable(project, file.path);
    if executable.as_ref().is_some_and(|name| has_post_build_command(project, file.path, name)) {
        return Vec::new();
    }
    let mut named = call
        .invocation
        .with_target(executable.as_deref().unwrap_or(RepoPath(file.path).file_stem()));
    for (_, line) in
        named.build_steps.iter_mut().filter(|(_, line)| line.starts_with("cmake --build"))
    {
        line.extend(executable.iter().map(|name| format!(" --target {}", quote_word(name))));
    }
    vec![named, call.invocation.clone()]
}
