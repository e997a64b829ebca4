//! JavaScript and TypeScript, under Node, Bun and Deno.
//!
//! A title in the source may be a template, so tests are selected only by their reported titles.

use reprogate_language::tokens::is_in_list;
use reprogate_path::RepoPath;

use super::Ecosystem;
use super::node_scripts::{find_package_manager, read_scripts};
use crate::files::{ProjectFiles, TestFile};
use crate::invocation::{
    Invocation, Selection, TestName, escape_regex, get_suffix, quote_word, to_path_argument,
};
use crate::runner::{FILE_RUNNER, Runner, RunnerCall};

pub(super) static NODE: Ecosystem = Ecosystem {
    languages: &["JavaScript"],
    runners: &[&VITEST, &JEST, &CRA, &MOCHA, &AVA, &TAP, &TAPE, &UVU, &NODE_TEST, &BUN, &DENO],
    list_commands,
    list_defaults,
    narrow,
    config_line: r#"suite = "npm test""#,
};

static VITEST: Runner = Runner {
    programs: "vitest",
    path_options: "-c --config -r --root --dir --workspace --project --exclude",
    removed_options: "run watch dev --run -w --watch --ui --coverage* -t= --testNamePattern= \
        --reporter= --changed -u --update --bail= --passWithNoTests",
    added_options: "--run --coverage.enabled=false",
    select: |selection| select_titles(selection, "--testNamePattern=(^| )({})$"),
    ..FILE_RUNNER
};

static JEST: Runner = Runner {
    programs: "jest",
    path_options: "-c --config --rootDir --roots --projects --setupFiles --setupFilesAfterEnv --env",
    removed_options: "--watch* --coverage --collectCoverage --coverageThreshold= -t= --silent \
        --testNamePattern= --testPathPattern= --testPathPatterns= -o --onlyChanged -u -b --bail \
        --updateSnapshot --passWithNoTests --ci",
    added_options: "--ci --coverage=false --runTestsByPath",
    select: VITEST.select,
    ..FILE_RUNNER
};

static CRA: Runner = Runner {
    programs: "react-scripts craco",
    subcommand: "test",
    added_options: "--watchAll=false --ci --coverage=false",
    ..JEST
};

static MOCHA: Runner = Runner {
    programs: "mocha _mocha",
    path_options: "-r --require --file --config --package --import --loader --ignore --exclude",
    removed_options: "-w --watch -g= --grep= -f= --fgrep= -i --invert -R= --reporter= -b --bail \
        --recursive --parallel",
    added_options: "--reporter=spec",
    select: |selection| select_titles(selection, "--grep=(^| )({})$"),
    ..FILE_RUNNER
};

static AVA: Runner = Runner {
    programs: "ava",
    path_options: "--config",
    removed_options: "-w --watch -m= --match= -v --verbose --fail-fast -u --update-snapshots -t --tap",
    added_options: "--tap",
    select: |selection| {
        let filters = selection.map_tests(|_, test| Some(format!("--match={}", get_title(test)?)));
        [filters, selection.list_targets()].concat()
    },
    ..FILE_RUNNER
};

static TAP: Runner = Runner {
    programs: "tap",
    path_options: "--before --after --rcfile",
    removed_options: "run --100 --cov* --check-coverage --no-cov* -R= --reporter= -w --watch -b --bail",
    added_options: "--reporter=tap",
    ..FILE_RUNNER
};

static TAPE: Runner = Runner {
    programs: "tape jasmine qunit borp lab",
    path_options: "-r --require --config",
    ..FILE_RUNNER
};

/// uvu takes a directory and a pattern for the paths in it.
static UVU: Runner = Runner {
    programs: "uvu",
    path_options: "-r --require -i --ignore",
    removed_options: "-b --bail",
    select: |selection| {
        let paths: Vec<_> = selection.targets.iter().map(|path| escape_regex(path)).collect();
        vec![".".to_owned(), format!("^({})$", paths.join("|"))]
    },
    ..FILE_RUNNER
};

static NODE_TEST: Runner = Runner {
    programs: "node tsx",
    subcommand: "--test",
    path_options: "-r --require --import --loader --env-file --env-file-if-exists",
    removed_options: "--watch --experimental-test-coverage --test-coverage* --test-name-pattern= \
        --test-reporter= --test-reporter-destination=",
    select: |selection| select_titles(selection, "--test-name-pattern=(^| )({})$"),
    ..FILE_RUNNER
};

static BUN: Runner = Runner {
    programs: "bun",
    subcommand: "test",
    path_options: "--preload",
    removed_options: "--watch --coverage* -t= --test-name-pattern= --bail -u --update-snapshots",
    select: NODE_TEST.select,
    ..FILE_RUNNER
};

static DENO: Runner = Runner {
    programs: "deno",
    subcommand: "test",
    path_options: "-c --config --import-map",
    removed_options: "--watch --coverage* --filter= --fail-fast --doc",
    select: |selection| select_titles(selection, "--filter=/^({})$/"),
    ..FILE_RUNNER
};

fn get_title(test: TestName<'_>) -> Option<&str> {
    let TestName::Reported(name) = test else { return None };
    Some(get_suffix(get_suffix(name, " > "), " › "))
}

fn select_titles(selection: &Selection, template: &str) -> Vec<String> {
    selection
        .filter_targets(template, &selection.map_tests(|_, test| get_title(test).map(escape_regex)))
}

fn list_commands(project: &ProjectFiles, dir: &str) -> Vec<String> {
    let scripts = read_scripts(project, dir);
    let is_deno =
        project.has_any(dir, "deno.json deno.jsonc") && !project.has_any(dir, "package.json");
    let run = if is_deno {
        "deno task".to_owned()
    } else {
        format!("{} run", find_package_manager(project, dir))
    };
    let mut names: Vec<_> = scripts
        .iter()
        .filter(|(_, line)| !line.contains("no test specified"))
        .map(|(name, _)| name)
        .collect();
    let is_test = |word: &str| is_in_list(word, "test tests unit jest vitest mocha spec");
    let is_special =
        |word: &str| is_in_list(word, "watch debug update ui dev inspect lint size types format");
    names.retain(|name| {
        name.split([':', '-']).any(is_test) && !name.split([':', '-']).any(is_special)
    });
    names.sort_by_key(|name| (*name != "test", !name.contains("unit")));
    let mut commands: Vec<_> = names
        .iter()
        .map(|name| match &*run {
            "npm run" | "pnpm run" | "yarn run" if *name == "test" => run.replace("run", "test"),
            _ => format!("{run} {}", quote_word(name)),
        })
        .collect();
    commands.extend(is_deno.then(|| "deno test".to_owned()));
    commands
}

fn list_defaults(project: &ProjectFiles, file: TestFile) -> Vec<(String, String)> {
    let nearest = project.find_nearest(file.path, "package.json").unwrap_or_default();
    let builtin =
        [("node:test", "node --test"), ("bun:test", "bun test"), ("Deno.test", "deno test")];
    let builtin = builtin
        .into_iter()
        .find(|(marker, _)| file.text.contains(marker))
        .map(|(_, line)| (nearest, line));
    let find_dependency = |dir| {
        let package = project.read_json(dir, "package.json");
        let is_dependency = |name: &&str| package["devDependencies"].get(name).is_some();
        Some((dir, ["vitest", "jest", "mocha", "ava", "tape"].into_iter().find(is_dependency)?))
    };
    let command =
        builtin.or_else(|| RepoPath(file.path).parent_prefixes().find_map(find_dependency));
    Vec::from_iter(command.map(|(dir, line)| (dir.to_owned(), line.to_owned())))
}

fn narrow(project: &ProjectFiles, call: &RunnerCall, file: TestFile) -> Vec<Invocation> {
    // These runners also take a substring of the path as an argument.
    let takes_filters = [&VITEST, &JEST, &BUN].into_iter().any(|runner| call.is_runner(runner));
    let matches_filter = takes_filters
        && call.paths.iter().any(|it| file.path.contains(it.trim_start_matches("./")));
    if !(call.runs_file(file) || (matches_filter && file.defines_tests())) {
        return Vec::new();
    }
    let mut invocation = call.invocation.with_file(file.path);
    if call.is_runner(&BUN) {
        invocation.target = format!("./{}", invocation.target.trim_start_matches("./"));
    } else if call.is_runner(&TAP) {
        let package = project.read_json(&invocation.dir, "package.json");
        let version = package["devDependencies"]["tap"].as_str().unwrap_or_default();
        let major =
            version.trim_start_matches(['^', '~']).split('.').next().and_then(|it| it.parse().ok());
        let options = if major.is_some_and(|major: u32| major < 18) {
            "--no-coverage"
        } else {
            "--disable-coverage --allow-empty-coverage"
        };
        invocation.add_options(options.split(' '));
    }
    resolve_programs(project, &mut invocation, call.program_index);
    let mut rebuilt = Invocation { is_wider: true, ..invocation.clone() };
    let is_built =
        |(dir, _): &(String, String)| invocation.build_steps.iter().any(|(other, _)| other == dir);
    let builds = list_package_builds(project).into_iter().filter(|build| !is_built(build));
    rebuilt.build_steps.splice(..0, builds);
    vec![invocation, rebuilt]
}

/// Removes a launcher that only finds the runner or measures coverage, and replaces each remaining
/// program with its path, since a package manager no longer adds `node_modules/.bin` to `PATH`.
fn resolve_programs(project: &ProjectFiles, invocation: &mut Invocation, mut program_index: usize) {
    let Invocation { argv, dir, .. } = invocation;
    let find_program =
        |name: &str| project.find_installed(dir, &format!("node_modules/.bin/{name}"));
    let has_loader = argv[..program_index].iter().any(|it| it == "--require" || it == "-i")
        || project.contains_text(dir, ".nycrc .nycrc.json .nycrc.yml nyc.config.js", "require")
        || project.read_json(dir, "package.json")["nyc"].get("require").is_some();
    let is_installed = find_program(&argv[program_index]).is_some();
    match &*argv[0] {
        "nyc" if has_loader => {
            argv.insert(1, "--check-coverage=false".to_owned());
            program_index += 1;
        }
        "c8" | "nyc" => drop(argv.drain(..std::mem::take(&mut program_index))),
        "npx" | "pnpm" | "yarn" | "bunx" if is_installed => {
            drop(argv.drain(..std::mem::take(&mut program_index)));
        }
        _ => {}
    }
    for index in (program_index > 0).then_some(program_index).into_iter().chain([0]) {
        argv[index] = find_program(&argv[index]).unwrap_or_else(|| argv[index].clone());
    }
}

/// Returns the `build` script of each changed package whose entry points are generated, since tests
/// that import such a package load its build and not its source.
fn list_package_builds(project: &ProjectFiles) -> Vec<(String, String)> {
    let mut dirs: Vec<_> = project
        .changed_source
        .iter()
        .filter_map(|it| project.find_nearest(it, "package.json"))
        .collect();
    dirs.sort_unstable();
    dirs.dedup();
    let find_build = |dir: &str| {
        let package = project.read_json(dir, "package.json");
        let entries =
            ["main", "module", "exports", "bin"].map(|key| package[key].to_string()).concat();
        let mut paths = entries.split('"').filter(|it| it.ends_with("js") && !it.contains('*'));
        let is_generated = paths.any(|path| !project.has_any(dir, &to_path_argument(path)));
        let script =
            ["build", "compile"].into_iter().find(|it| package["scripts"][it].is_string())?;
        is_generated.then(|| {
            (dir.to_owned(), format!("{} run {script}", find_package_manager(project, dir)))
        })
    };
    dirs.into_iter().filter_map(find_build).collect()
}
