//! PHP: `PHPUnit` and Pest, directly or through a Composer script.

use reprogate_path::RepoPath;
use serde_json::Value;

use super::{Ecosystem, filter_commands, list_no_defaults};
use crate::files::{ProjectFiles, TestFile};
use crate::invocation::{Invocation, Selection, TestName, escape_regex, get_prefix, get_suffix};
use crate::runner::{FILE_RUNNER, Runner, RunnerCall};
use crate::steps::{Script, Step};

pub(super) static PHP: Ecosystem = Ecosystem {
    languages: &["PHP"],
    runners: &[&PHPUNIT],
    list_commands,
    list_defaults: list_no_defaults,
    narrow,
    config_line: r#"repro = "vendor/bin/phpunit {file}""#,
};

static PHPUNIT: Runner = Runner {
    programs: "phpunit simple-phpunit pest",
    path_options: "-c --configuration --bootstrap -d",
    removed_options: "--filter= --testsuite= --group= --coverage-text --coverage-html= --testdox \
        --coverage-clover= --coverage-xml= --coverage --min= --stop-on* --colors* --parallel",
    added_options: "--no-coverage",
    select,
    ..FILE_RUNNER
};

fn select(selection: &Selection) -> Vec<String> {
    let methods = selection.map_tests(|_, test| {
        Some(escape_regex(match test {
            TestName::Declared(test) => &test.name,
            TestName::Reported(name) => get_prefix(get_suffix(name, "::"), &[' ', '#']),
        }))
    });
    if selection.targets.len() == 1 {
        return selection.filter_targets(r"--filter=/::({})\b/", &methods);
    }
    // Before version 11, PHPUnit takes one path.
    let classes: Vec<_> =
        selection.targets.iter().map(|it| escape_regex(RepoPath(it).file_stem())).collect();
    vec![format!("--filter=/({})::({})/", classes.join("|"), methods.join("|"))]
}

fn list_commands(project: &ProjectFiles, dir: &str) -> Vec<String> {
    let has_script = project.read_json(dir, "composer.json")["scripts"].get("test").is_some();
    let has_config = project.has_any(dir, "phpunit.xml phpunit.xml.dist phpunit.dist.xml");
    let is_global = !(project.is_installed)(&format!("{dir}vendor/bin/phpunit"))
        && (project.is_installed)(&format!("{dir}vendor/autoload.php"));
    filter_commands([
        (has_config, if is_global { "phpunit" } else { "vendor/bin/phpunit" }),
        (has_script, "composer test"),
    ])
}

/// Returns the Composer script that `step` runs.
pub(crate) fn find_script(project: &ProjectFiles, step: &Step) -> Option<Script> {
    let name = match &step.argv.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["composer", "run" | "run-script", name, ..] | ["composer", name, ..] => *name,
        _ => return None,
    };
    let commands = match project.read_json(&step.dir, "composer.json")["scripts"].get(name)? {
        Value::Array(commands) => commands.clone(),
        command => vec![command.clone()],
    };
    let to_shell = |command: &str| match command.strip_prefix('@') {
        Some(rest) if rest.starts_with("php ") || rest.starts_with("composer ") => rest.to_owned(),
        Some(rest) => rest
            .strip_prefix("putenv ")
            .map_or(format!("composer {rest}"), |it| format!("export {it}")),
        None => command.to_owned(),
    };
    // A static method, such as `Config::disableProcessTimeout`, is not a shell command.
    let lines =
        commands.iter().filter_map(Value::as_str).filter(|it| !it.contains("::")).map(to_shell);
    Some(Script { dir: step.dir.clone(), lines: vec![lines.collect::<Vec<_>>().join(" && ")] })
}

fn narrow(project: &ProjectFiles, call: &RunnerCall, file: TestFile) -> Vec<Invocation> {
    if !call.runs_file(file) || file.text.contains("\nabstract class ") {
        return Vec::new();
    }
    let mut invocation = call.invocation.with_file(file.path);
    let program = &mut invocation.argv[call.program_index];
    let name = RepoPath(program).file_name().to_owned();
    if let Some(path) = project.find_installed(&invocation.dir, &format!("vendor/bin/{name}")) {
        *program = path;
    } else if call.program_index == 0 && program.contains("vendor/") && (project.has_program)(&name)
    {
        *program = name;
    }
    vec![invocation]
}
