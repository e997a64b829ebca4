//! Resolves a package manager's or task runner's command to the scripts in `package.json`.

use reprogate_language::tokens::is_in_list;
use reprogate_path::RepoPath;
use serde_json::Value;

use crate::files::ProjectFiles;
use crate::invocation::quote_word;
use crate::steps::{Script, Step, join_directory};

/// The arguments that make a package manager run a script in the packages of a workspace.
const WORKSPACE_ARGUMENTS: &str =
    "-r --recursive --workspaces -ws workspaces --filter -F -w --workspace";

/// Returns the package manager of the package in `dir`. npm can run the scripts of any other.
pub(super) fn find_package_manager(project: &ProjectFiles, dir: &str) -> &'static str {
    let lockfiles =
        [("pnpm", "pnpm-lock.yaml"), ("yarn", "yarn.lock"), ("bun", "bun.lock bun.lockb")];
    let is_used = |(program, names): &(&str, &str)| {
        project.find_nearest(dir, names).is_some() && (project.has_program)(program)
    };
    lockfiles.into_iter().find(is_used).map_or("npm", |(program, _)| program)
}

/// Returns the scripts of the package in `dir`, or the tasks of its `deno.json`.
pub(super) fn read_scripts(project: &ProjectFiles, dir: &str) -> Vec<(String, String)> {
    let scripts = project.read_json(dir, "package.json").get_mut("scripts").map(Value::take);
    let scripts =
        scripts.or_else(|| project.read_json(dir, "deno.json").get_mut("tasks").map(Value::take));
    let Some(Value::Object(scripts)) = scripts else { return Vec::new() };
    scripts.into_iter().filter_map(|(name, line)| Some((name, line.as_str()?.to_owned()))).collect()
}

/// Returns the scripts that `step` runs. In a workspace, those are of the package of `test_path`.
pub(crate) fn find_script(project: &ProjectFiles, step: &Step, test_path: &str) -> Option<Script> {
    let argv: Vec<_> = step.argv.iter().map(String::as_str).skip_while(|it| *it == "npx").collect();
    let (program, arguments) =
        argv.split_first().map(|(it, rest)| (RepoPath(it).file_name(), rest))?;
    if is_in_list(program, "npm-run-all npm-run-all2 run-s run-p") {
        return Some(list_matching_scripts(project, step, arguments));
    }
    if let ("pnpm", ["run", .., regex]) = (program, arguments)
        && let Some(prefix) = regex.strip_prefix("/^")
    {
        let pattern = prefix.trim_end_matches(['/', '$', '*', '.']).to_owned() + "*";
        return Some(list_matching_scripts(project, step, &[&pattern]));
    }
    let is_script_runner = is_in_list(program, "npm pnpm yarn turbo lerna nx")
        || matches!(
            (program, arguments),
            ("bun", ["run", ..]) | ("deno", ["task", ..]) | ("node", ["--run", ..])
        );
    let own_arguments = arguments.split(|it| *it == "--").next().filter(|_| is_script_runner)?;
    let is_workspace = is_in_list(program, "turbo lerna nx")
        || own_arguments
            .iter()
            .any(|it| is_in_list(it.split('=').next().unwrap_or(it), WORKSPACE_ARGUMENTS));
    let mut directories =
        own_arguments.iter().skip_while(|it| !is_in_list(it, "--prefix -C --dir --cwd"));
    let dir = match directories.nth(1) {
        Some(relative) => join_directory(&step.dir, relative),
        None if is_workspace => project
            .find_nearest(test_path, "package.json")
            .filter(|it| **it != step.dir)?
            .to_owned(),
        None => step.dir.clone(),
    };
    let scripts = read_scripts(project, &dir);
    let get_script =
        |name: &str| scripts.iter().find(|(other, _)| other == name).map(|(_, line)| line.clone());
    let names = own_arguments
        .iter()
        .map(|word| if *word == "t" { "test" } else { word.trim_start_matches("--target=") });
    let (index, name) = names.enumerate().find(|(_, name)| get_script(name).is_some())?;
    // In `yarn jest test`, the name of a script is an argument of another program.
    let is_subcommand =
        |word: &&str| word.starts_with('-') || is_in_list(word, "run run-script task");
    (is_workspace || dir != step.dir || own_arguments[..index].iter().all(is_subcommand))
        .then_some(())?;
    let extra = arguments[index + 1..]
        .iter()
        .skip_while(|it| (is_workspace || program == "npm") && **it != "--");
    let words = extra.filter(|it| **it != "--").map(|it| quote_word(it));
    let line = get_script(name).into_iter().chain(words).collect::<Vec<_>>().join(" ");
    let pre_script = get_script(&format!("pre{name}")).map(|_| format!("npm run pre{name}"));
    Some(Script { lines: pre_script.into_iter().chain([line]).collect(), dir })
}

/// Returns `line` with the package script that it runs replaced by that script's text on base, if
/// the branch changes `package.json`. The package manager would run the branch's version.
pub(crate) fn inline_base_script(project: &ProjectFiles, dir: &str, line: &str) -> Option<String> {
    let find_lines = |line: &str| {
        let step = Step { dir: dir.to_owned(), argv: shlex::split(line)?, ..Step::default() };
        let is_simple = !line.contains(['&', '|', ';']);
        find_script(project, &step, "").filter(|it| is_simple && it.dir == dir).map(|it| it.lines)
    };
    let lines = find_lines(line).filter(|_| (project.is_changed)(&format!("{dir}package.json")))?;
    let lines = lines.into_iter().flat_map(|line| find_lines(&line).unwrap_or(vec![line]));
    let directories = (0..=RepoPath(dir).components().count())
        .map(|depth| format!("$PWD/{}node_modules/.bin:", "../".repeat(depth)));
    Some(format!(
        "PATH=\"{}$PATH\"; {}",
        directories.collect::<String>(),
        lines.collect::<Vec<_>>().join(" && ")
    ))
}

/// Returns a command for each script that one of `patterns`, such as `test:*`, matches.
fn list_matching_scripts(project: &ProjectFiles, step: &Step, patterns: &[&str]) -> Script {
    let scripts = read_scripts(project, &step.dir);
    let names = patterns.iter().flat_map(|pattern| {
        let is_match = move |name: &&String| {
            pattern.split_once('*').map_or(name == pattern, |(prefix, _)| name.starts_with(prefix))
        };
        scripts.iter().map(|(name, _)| name).filter(is_match)
    });
    Script {
        dir: step.dir.clone(),
        lines: names.map(|name| format!("npm run {}", quote_word(name))).collect(),
    }
}
