//! Python: pytest, unittest and Django's runner.

use reprogate_path::RepoPath;
use reprogate_policy::{PytestConfig, matches_glob};

use super::{Ecosystem, filter_commands};
use crate::files::{ProjectFiles, TestFile};
use crate::invocation::{Invocation, Selection, TestName, get_prefix, quote_word};
use crate::runner::{FILE_RUNNER, Runner, RunnerCall};
use crate::steps::join_directory;

const PROJECT_FILES: &str = "pyproject.toml pytest.ini setup.cfg tox.ini setup.py";
const PYTEST_FILES: &str =
    "pyproject.toml setup.cfg tox.ini setup.py requirements.txt requirements-dev.txt";

pub(super) static PYTHON: Ecosystem = Ecosystem {
    languages: &["Python"],
    runners: &[&PYTEST, &UNITTEST, &DJANGO, &RUNTESTS],
    list_commands,
    list_defaults,
    narrow,
    config_line: r#"repro = "pytest {file}""#,
};

static PYTEST: Runner = Runner {
    programs: "pytest py.test",
    path_options: "-c --config-file --rootdir -p -o --ignore --deselect --confcutdir -W -m",
    removed_options: "-k= --cov= --cov-report= --cov-fail-under= --cov-config= --cov-branch \
        --cov-append -q -qq --quiet -v -vv --verbose -x --exitfirst --maxfail= -n= --numprocesses= \
        --dist= --lf --ff",
    added_options: "-v",
    select: select_pytest,
    ..FILE_RUNNER
};

static UNITTEST: Runner = Runner {
    programs: "unittest",
    path_options: "-s -t -p --start-directory --top-level-directory --pattern",
    removed_options: "-k= -q --quiet -v --verbose -f --failfast",
    added_options: "-v",
    select: select_unittest,
    ..FILE_RUNNER
};

static DJANGO: Runner = Runner {
    programs: "manage.py django-admin django",
    subcommand: "test",
    path_options: "--settings --pythonpath",
    removed_options: "-k= -v= --verbosity= --parallel= --failfast --tag=",
    added_options: "--verbosity=2",
    select: select_django,
};

/// A project's own script, which by convention passes its arguments to Django as labels.
static RUNTESTS: Runner =
    Runner { programs: "runtests.py run_tests.py", select: select_django, ..FILE_RUNNER };

fn list_commands(project: &ProjectFiles, dir: &str) -> Vec<String> {
    let uses_pytest = project.has_any(dir, "pytest.ini pytest.toml")
        || project.contains_text(dir, PYTEST_FILES, "pytest")
        || (dir.is_empty() && project.has_any(dir, "conftest.py tests/conftest.py"));
    let venv = project.find_installed(dir, ".venv/bin/python");
    let tool = ["uv", "poetry"]
        .into_iter()
        .find(|tool| project.has_any(dir, &format!("{tool}.lock")) && (project.has_program)(tool));
    let (pytest, python) = match (venv, tool) {
        (Some(python), _) => (format!("{python} -m pytest"), python),
        (None, Some(tool)) => (format!("{tool} run pytest"), format!("{tool} run python")),
        (None, None) => ("pytest".to_owned(), "python3".to_owned()),
    };
    let script = ["runtests.py", "run_tests.py", "tests/runtests.py"]
        .into_iter()
        .find(|it| project.has_any(dir, it));
    filter_commands([
        (uses_pytest, format!("{pytest} -q")),
        (script.is_some(), format!("{python} {}", script.unwrap_or_default())),
        (project.has_any(dir, "manage.py"), format!("{python} manage.py test")),
    ])
}

fn list_defaults(project: &ProjectFiles, file: TestFile) -> Vec<(String, String)> {
    let dir = project.find_nearest(file.path, PROJECT_FILES).unwrap_or_default();
    let is_unittest = file.text.contains("TestCase") && !file.text.contains("pytest");
    let mut lines = filter_commands([(is_unittest, "python3 -m unittest"), (true, "pytest")]);
    // Without an `__init__.py`, the tests import each other as top-level modules.
    let parent = RepoPath(&file.path[dir.len()..]).parent();
    if is_unittest && !parent.is_empty() && !project.has_any(dir, &format!("{parent}/__init__.py"))
    {
        lines.push(format!("python3 -m unittest discover -s {}", quote_word(parent)));
    }
    lines.into_iter().map(|line| (dir.to_owned(), line)).collect()
}

fn narrow(project: &ProjectFiles, call: &RunnerCall, file: TestFile) -> Vec<Invocation> {
    let invocation = if call.is_runner(&PYTEST) {
        narrow_pytest(project, call, file)
    } else if call.is_runner(&UNITTEST) {
        narrow_unittest(call, file)
    } else {
        narrow_django(call, file)
    };
    Vec::from_iter(invocation.map(|invocation| choose_interpreter(project, invocation)))
}

/// Makes a detected command use the project's `.venv`, and import the checkout before any installed
/// copy, which a swap does not change.
fn choose_interpreter(project: &ProjectFiles, mut invocation: Invocation) -> Invocation {
    if invocation.is_configured
        || invocation.argv.iter().any(|word| word == "run") && invocation.argv[0] != "coverage"
    {
        return invocation;
    }
    let venv = project.find_installed(&invocation.dir, ".venv/bin/python");
    match (&*invocation.argv[0], venv) {
        ("python" | "python3", Some(python)) => invocation.argv[0] = python,
        ("pytest" | "coverage", Some(python)) => {
            drop(invocation.argv.splice(..0, [python, "-m".to_owned()]));
        }
        ("python", None) => "python3".clone_into(&mut invocation.argv[0]),
        _ => {}
    }
    if !project.has_python_path && invocation.env.iter().all(|(name, _)| name != "PYTHONPATH") {
        invocation.env.push(("PYTHONPATH".to_owned(), "src:.".to_owned()));
    }
    invocation
}

fn narrow_pytest(project: &ProjectFiles, call: &RunnerCall, file: TestFile) -> Option<Invocation> {
    let dir = &call.invocation.dir;
    let config = PytestConfig::load(&|name| (project.read_file)(&format!("{dir}{name}")));
    let path = file.path.strip_prefix(dir)?;
    let is_collected =
        config.collects_file(path) && (!call.paths.is_empty() || config.searches_path(path));
    (call.names_file(file)
        || (is_collected && call.includes_file(file) && !file.is_support_file()))
    .then_some(())?;
    let mut invocation = call.invocation.with_file(file.path);
    let has_coverage =
        project.contains_text(dir, "pytest.ini pyproject.toml setup.cfg", "--cov-fail-under");
    invocation.add_options(has_coverage.then_some("--no-cov"));
    Some(invocation)
}

fn select_pytest(selection: &Selection) -> Vec<String> {
    let format_test = |file: &str, test: TestName| match test {
        TestName::Declared(test) => Some(
            [&[file.to_owned()], &test.groups[..], std::slice::from_ref(&test.name)]
                .concat()
                .join("::"),
        ),
        TestName::Reported(id) => Some(format!("{file}::{}", id.split_once("::")?.1)),
    };
    selection.map_tests_or_targets(format_test, str::to_owned)
}

fn narrow_unittest(call: &RunnerCall, file: TestFile) -> Option<Invocation> {
    let argv = &call.invocation.argv;
    let find_value =
        |names: [&str; 2]| argv.iter().skip_while(|it| !names.contains(&&***it)).nth(1).cloned();
    if call.paths.first().is_none_or(|word| word != "discover") {
        // An argument is a path, or the dotted name of a package or module.
        let labels = call.paths.iter().map(|label| label.replace('.', "/"));
        let paths = labels.flat_map(|path| [format!("{path}.py"), path]).chain(call.paths.clone());
        let call = RunnerCall { paths: paths.collect(), ..call.clone() };
        let is_run = call.names_file(file) || (call.includes_file(file) && has_unittest_name(file));
        return is_run.then(|| call.invocation.with_file(file.path));
    }
    let start = find_value(["-s", "--start-directory"]).or(call.paths.get(1).cloned());
    let pattern = find_value(["-p", "--pattern"]).or(call.paths.get(2).cloned());
    let name = RepoPath(file.path).file_name();
    let is_run = file
        .path
        .starts_with(&join_directory(&call.invocation.dir, start.as_deref().unwrap_or(".")))
        && matches_glob(pattern.as_deref().unwrap_or("test*.py"), name);
    // The last `--pattern` replaces the project's own.
    let mut invocation = call.invocation.with_target(format!("--pattern={name}"));
    let positional = call.paths.iter().take(2).cloned();
    invocation.argv.splice(call.program_index + 1..=call.program_index, positional);
    is_run.then_some(invocation)
}

fn has_unittest_name(file: TestFile) -> bool {
    RepoPath(file.path).file_name().starts_with("test") && file.defines_tests()
}

fn select_unittest(selection: &Selection) -> Vec<String> {
    let filters = selection.map_tests(|_, test| match test {
        TestName::Declared(test) => Some(format!("-k*.{}", test.name)),
        TestName::Reported(name) => Some(format!("-k*{}", get_prefix(name, &[' ']))),
    });
    let mut targets = selection.list_targets();
    // `discover` takes one pattern.
    targets.retain(|target| selection.targets.len() == 1 || !target.starts_with("--pattern"));
    [filters, targets].concat()
}

/// Returns the invocation whose target is the dotted module name of `file`.
fn narrow_django(call: &RunnerCall, file: TestFile) -> Option<Invocation> {
    let dir = &call.invocation.dir;
    let script_dir =
        join_directory(dir, RepoPath(&call.invocation.argv[call.program_index]).parent());
    let path = file.path.strip_prefix(&script_dir).or(file.path.strip_prefix(dir))?;
    let module = path.trim_start_matches("src/").trim_end_matches(".py").replace('/', ".");
    (has_unittest_name(file) && !module.starts_with('-'))
        .then(|| call.invocation.with_target(module))
}

fn select_django(selection: &Selection) -> Vec<String> {
    let format_test = |module: &str, test: TestName| match test {
        TestName::Declared(test) => {
            Some(format!("{module}.{}.{}", test.groups.first()?, test.name))
        }
        TestName::Reported(name) => {
            name.starts_with(module).then(|| get_prefix(name, &[' ']).to_owned())
        }
    };
    selection.map_tests_or_targets(format_test, str::to_owned)
}
