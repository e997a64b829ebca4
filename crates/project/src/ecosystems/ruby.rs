//! Ruby: `RSpec`, and minitest or test-unit under Rake, Rails or Ruby itself.

use super::{Ecosystem, filter_commands};
use crate::files::{ProjectFiles, TestFile};
use crate::invocation::{
    Invocation, Selection, TestName, escape_regex, get_prefix, get_suffix, quote_word,
};
use crate::runner::{FILE_RUNNER, Runner, RunnerCall};

pub(super) static RUBY: Ecosystem = Ecosystem {
    languages: &["Ruby"],
    runners: &[&RSPEC, &RAILS, &RAKE, &SCRIPT],
    list_commands,
    list_defaults,
    narrow,
    config_line: r#"repro = "bundle exec ruby -Ilib -Itest {file}""#,
};

static RSPEC: Runner = Runner {
    programs: "rspec",
    path_options: "-I -r --require -O --options --default-path",
    removed_options: "-e= --example= -f= --format= --fail-fast -P= --pattern=",
    select: |selection| {
        let filters = selection.map_tests(|_, test| match test {
            TestName::Declared(test) => {
                is_static(&test.name).then(|| format!("--example={}", test.name))
            }
            TestName::Reported(name) => Some(format!("--example={name}")),
        });
        [filters, selection.list_targets()].concat()
    },
    ..FILE_RUNNER
};

static RAILS: Runner = Runner {
    programs: "rails",
    subcommand: "test",
    removed_options: "-n= --name= -f --fail-fast",
    select: |selection| [selection.list_targets(), list_test_options(selection)].concat(),
    ..FILE_RUNNER
};

/// `Rake::TestTask` reads the files and options from variables, and passes the options to a shell.
static RAKE: Runner = Runner {
    programs: "rake",
    subcommand: "test",
    select: |selection| {
        let options: Vec<_> =
            list_test_options(selection).iter().map(|it| quote_word(it)).collect();
        let files = match selection.targets[..] {
            [file] => file.to_owned(),
            _ => format!("{{{}}}", selection.targets.join(",")),
        };
        vec![format!("TEST={files}"), format!("TESTOPTS={}", options.join(" "))]
    },
    ..FILE_RUNNER
};

static SCRIPT: Runner = Runner {
    programs: "ruby",
    subcommand: "-Ilib",
    select: |selection| {
        let mut files = selection.list_targets();
        files.iter_mut().skip(1).for_each(|file| *file = format!("-r./{file}"));
        files.reverse();
        [files, list_test_options(selection)].concat()
    },
    ..FILE_RUNNER
};

fn is_static(title: &str) -> bool {
    !title.contains("#{") && !title.contains('\\')
}

/// Returns the options that minitest and test-unit share. Each derives a method name from a title.
fn list_test_options(selection: &Selection) -> Vec<String> {
    let patterns = selection.map_tests(|_, test| {
        let name = match test {
            TestName::Declared(test) => Some(&*test.name).filter(|name| is_static(name))?,
            TestName::Reported(name) => get_prefix(get_suffix(name, "#"), &['(']),
        };
        Some(escape_regex(name).replace([' ', '/'], "."))
    });
    let filter = (!patterns.is_empty()).then(|| format!("--name=/{}/", patterns.join("|")));
    std::iter::once("-v".to_owned()).chain(filter).collect()
}

/// Returns `lines` under Bundler if `dir` has a Gemfile, and then with the system's gems.
fn add_bundler(project: &ProjectFiles, dir: &str, lines: &[String]) -> Vec<String> {
    let uses_bundler = project.has_any(dir, "Gemfile") && (project.has_program)("bundle");
    let bundled = lines.iter().filter(|line| uses_bundler && !line.starts_with("bin/"));
    bundled.map(|line| format!("bundle exec {line}")).chain(lines.to_vec()).collect()
}

fn list_commands(project: &ProjectFiles, dir: &str) -> Vec<String> {
    let is_rails = project.has_any(dir, "bin/rails");
    let has_task =
        ["TestTask", ":test", "Hoe"].iter().any(|it| project.contains_text(dir, "Rakefile", it));
    let commands = filter_commands([
        (project.has_any(dir, ".rspec spec/spec_helper.rb"), "rspec"),
        (is_rails && project.has_any(dir, "test"), "bin/rails test"),
        (has_task && !is_rails, "rake test"),
    ]);
    add_bundler(project, dir, &commands)
}

fn list_defaults(project: &ProjectFiles, file: TestFile) -> Vec<(String, String)> {
    let dir = project.find_nearest(file.path, "Gemfile Rakefile").unwrap_or_default();
    let is_spec =
        file.path.ends_with("_spec.rb") && !project.contains_text(dir, "Rakefile", "TestTask");
    let line = if is_spec { "rspec" } else { "ruby -Ilib -Itest -Ispec" };
    add_bundler(project, dir, &[line.to_owned()])
        .into_iter()
        .map(|line| (dir.to_owned(), line))
        .collect()
}

fn narrow(_: &ProjectFiles, call: &RunnerCall, file: TestFile) -> Vec<Invocation> {
    let is_spec = file.path.ends_with("_spec.rb");
    let is_run = if call.is_runner(&RSPEC) {
        is_spec && call.runs_file(file)
    } else {
        file.path.starts_with(&call.invocation.dir)
            && file.defines_tests()
            && !file.text.contains("RSpec")
    };
    Vec::from_iter(is_run.then(|| call.invocation.with_file(file.path)))
}
