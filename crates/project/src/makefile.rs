//! Reads the recipe of a Makefile's target. Conditionals, includes and functions are not evaluated.

use std::collections::HashMap;

use reprogate_language::tokens::is_in_list;

use crate::files::ProjectFiles;
use crate::steps::{Script, Step, join_directory};

/// The limit on substitutions in one line, since variables can refer to each other.
const MAX_EXPANSION_COUNT: usize = 100;

fn read_makefile(project: &ProjectFiles, dir: &str) -> String {
    let mut texts =
        ["GNUmakefile", "makefile", "Makefile"].into_iter().map(|it| project.read_text(dir, it));
    texts
        .find(|text| !text.is_empty())
        .unwrap_or_default()
        .replace("\r\n", "\n")
        .replace("\\\n", " ")
}

/// Returns the prerequisites and the recipe lines of `target`.
fn find_rule<'a>(text: &'a str, target: &str) -> Option<(&'a str, Vec<&'a str>)> {
    let mut lines = text.lines();
    let prerequisites = lines.find_map(|line| {
        let (targets, rest) = line.split('#').next()?.split_once(':')?;
        (is_in_list(target, targets) && !line.starts_with('\t') && !rest.contains('='))
            .then_some(rest)
    })?;
    let recipe = lines.take_while(|line| line.is_empty() || line.starts_with(['\t', '#']));
    Some((prerequisites, recipe.filter_map(|line| line.strip_prefix('\t')).collect()))
}

/// Returns the command that runs the tests of the Makefile in `dir`.
pub(crate) fn find_command(project: &ProjectFiles, dir: &str) -> Option<String> {
    let text = read_makefile(project, dir);
    let target =
        ["test", "tests", "check"].into_iter().find(|it| find_rule(&text, it).is_some())?;
    Some(format!("make {target}"))
}

/// Returns the recipe that `step` runs, preceded by a `make` command for each prerequisite.
pub(crate) fn find_script(project: &ProjectFiles, step: &Step) -> Option<Script> {
    let (dir, target) = match &step.argv.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["make", target] | ["make", "-s", target] => (step.dir.clone(), *target),
        ["make", "-C", dir, target] => (join_directory(&step.dir, dir), *target),
        _ => return None,
    };
    let text = read_makefile(project, &dir);
    let (prerequisites, recipe) = find_rule(&text, target)?;
    let (mut variables, mut exports) =
        (HashMap::from([("MAKE", "make"), ("CURDIR", "."), ("PWD", ".")]), String::new());
    for line in text.lines().filter(|line| !line.starts_with(['\t', '#'])) {
        let Some((name, value)) = line.split_once('=') else { continue };
        let name = name.trim_end_matches([':', '?', ' ', '\t']);
        if let Some(name) = name.strip_prefix("export ").filter(|_| !value.contains('$')) {
            exports.extend(["export ", name, "='", value.trim(), "'; "]);
        }
        variables.entry(name.trim_start_matches("export ")).or_insert(value.trim());
    }
    // Other prerequisites often install tools or start services.
    let is_needed =
        |name: &&str| ["test", "unit", "build", "compile"].iter().any(|it| name.contains(it));
    let prerequisites =
        prerequisites.split_whitespace().filter(is_needed).map(|it| format!("make {it}"));
    let commands = recipe
        .into_iter()
        .map(|line| line.trim_start_matches(['@', '-', '+', ' ', '\t']).to_owned());
    let lines = prerequisites
        .chain(commands)
        .map(|line| exports.clone() + &expand_variables(&line, &variables));
    Some(Script { lines: lines.collect(), dir })
}

/// Substitutes `variables` in `line`. An unknown variable or a function call is empty.
fn expand_variables(line: &str, variables: &HashMap<&str, &str>) -> String {
    // `$$` is the shell's dollar sign.
    let mut line = line.replace("$$", "\0");
    for _ in 0..MAX_EXPANSION_COUNT {
        let Some(start) = line.rfind("$(").max(line.rfind("${")) else { break };
        let Some(length) = line[start..].find([')', '}']) else { break };
        let value = variables.get(&line[start + 2..start + length]).unwrap_or(&"");
        line.replace_range(start..=start + length, &value.replace("$$", "\0"));
    }
    line.replace('\0', "$")
}
