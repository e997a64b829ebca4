//! Cargo: selects a test's target, and enables the features that it needs.

use std::collections::BTreeSet;

use reprogate_path::RepoPath;
use toml::{Table, Value};

use super::{Ecosystem, filter_commands, list_no_defaults};
use crate::files::{ProjectFiles, TestFile};
use crate::invocation::{Invocation, Selection, TestName, get_prefix};
use crate::runner::{FILE_RUNNER, Runner, RunnerCall};

pub(super) static CARGO: Ecosystem = Ecosystem {
    languages: &["Rust"],
    runners: &[&CARGO_TEST],
    list_commands,
    list_defaults: list_no_defaults,
    narrow,
    config_line: r#"suite = "cargo test --all-features""#,
};

static CARGO_TEST: Runner = Runner {
    programs: "cargo",
    subcommand: "test",
    path_options: "--features -F --profile --target --config",
    // The options after `--` are libtest's, and are removed too.
    removed_options: "--workspace --all -p= --package= --exclude= --manifest-path= --lib --bins \
        --bin= --tests --test= --examples --benches --doc --all-targets --no-fail-fast -q --quiet \
        --nocapture --no-capture --show-output --test-threads= --skip= --ignored --include-ignored",
    select,
    ..FILE_RUNNER
};

fn list_commands(project: &ProjectFiles, dir: &str) -> Vec<String> {
    let manifest = project.read_text(dir, "Cargo.toml");
    let scope = if manifest.contains("[workspace") { " --workspace" } else { "" };
    // Without --no-fail-fast, a failing test binary would hide new failures in later ones.
    filter_commands([(
        project.has_any(dir, "Cargo.toml"),
        format!("cargo test{scope} --no-fail-fast"),
    )])
}

fn select(selection: &Selection) -> Vec<String> {
    let names = selection.map_tests(|_, test| match test {
        TestName::Declared(test) => Some(test.name.clone()),
        TestName::Reported(name) => {
            Some(get_prefix(name, &[' ']).to_owned()).filter(|it| !it.starts_with('-'))
        }
    });
    let mut argv = selection.list_targets();
    if argv.len() > 1 && !selection.targets.contains(&"--no-fail-fast") {
        argv.push("--no-fail-fast".to_owned());
    }
    let is_exact = matches!(selection.tests[..], [(_, TestName::Reported(_)), ..]);
    let flags =
        ["--"].into_iter().chain(is_exact.then_some("--exact")).filter(|_| !names.is_empty());
    argv.extend(flags.map(str::to_owned));
    [argv, names].concat()
}

fn narrow(project: &ProjectFiles, call: &RunnerCall, file: TestFile) -> Vec<Invocation> {
    let has_tests = ["test]", "test(", "test)]", "```"].iter().any(|it| file.text.contains(it));
    let is_test_target =
        file.path.contains("tests/") && !reprogate_policy::is_in_data_directory(file.path);
    let Some(dir) = project.find_nearest(file.path, "Cargo.toml") else { return Vec::new() };
    if !(has_tests || is_test_target) || !dir.starts_with(&call.invocation.dir) {
        return Vec::new();
    }
    let manifest: Table = project.read_text(dir, "Cargo.toml").parse().unwrap_or_default();
    let (target, required_features) = find_target(project, &manifest, dir, file);
    let invocation = Invocation { dir: dir.to_owned(), target, ..call.invocation.clone() };
    if invocation.argv.iter().any(|it| it == "--all-features") {
        return vec![invocation];
    }
    let with_features = |features: &BTreeSet<String>, is_wider| {
        let mut invocation = Invocation { is_wider, ..invocation.clone() };
        let list = features.iter().cloned().collect::<Vec<_>>().join(",");
        invocation.argv.extend((!list.is_empty()).then(|| format!("--features={list}")));
        invocation
    };
    let file_attributes = file.text.lines().filter(|line| line.starts_with("#![cfg("));
    let mut features = list_features(&manifest, file_attributes);
    features.extend(required_features);
    let mut invocations = vec![with_features(&features, false)];
    // The tests or the fix may be compiled only under a feature, directly or through their module.
    let source = project
        .changed_source
        .iter()
        .filter(|it| it.starts_with(dir) && RepoPath(it).extension() == "rs");
    for path in source.chain([&file.path]) {
        let text =
            if *path == file.path { file.text.to_owned() } else { project.read_text("", path) };
        features.extend(list_features(&manifest, text.lines()));
        features.extend(list_module_features(project, &manifest, dir, path));
    }
    invocations.push(with_features(&features, true));
    if manifest.contains_key("features") {
        let mut all_features = invocation.clone();
        all_features.add_options(["--all-features"]);
        invocations.push(all_features);
    }
    invocations
}

/// Returns the option that selects the target of `file`, and the features that the target requires.
fn find_target(
    project: &ProjectFiles,
    manifest: &Table,
    dir: &str,
    file: TestFile,
) -> (String, Vec<String>) {
    let path = &file.path[dir.len()..];
    let parts: Vec<_> = path.trim_end_matches(".rs").split('/').collect();
    let declared =
        manifest.get("test").and_then(Value::as_array).into_iter().flatten().find_map(|target| {
            let name = target.get("name")?.as_str()?;
            let is_match = match target.get("path").and_then(Value::as_str) {
                Some(root) => {
                    root == path
                        || (root.ends_with("/main.rs")
                            && path.starts_with(RepoPath(root).parent_prefix()))
                }
                None => parts.starts_with(&["tests", name]),
            };
            is_match.then_some((name, target))
        });
    if let Some((name, target)) = declared {
        let features =
            target.get("required-features").and_then(Value::as_array).into_iter().flatten();
        return (
            format!("--test={name}"),
            features.filter_map(Value::as_str).map(str::to_owned).collect(),
        );
    }
    let is_automatic =
        manifest.get("package").and_then(|it| it.get("autotests")?.as_bool()) != Some(false);
    let option = match parts[..] {
        ["tests", name] if is_automatic => format!("--test={name}"),
        ["tests", name, ..]
            if is_automatic && project.has_any(dir, &format!("tests/{name}/main.rs")) =>
        {
            format!("--test={name}")
        }
        ["src", "main" | "bin", ..] => "--bins".to_owned(),
        ["src", ..]
            if project.has_any(dir, "src/lib.rs")
                && !project.has_any(dir, "src/main.rs")
                && file.text.contains("test]") =>
        {
            "--lib".to_owned()
        }
        _ => "--no-fail-fast".to_owned(),
    };
    (option, Vec::new())
}

/// Returns the features that the `cfg` attributes in `lines` require, if `manifest` defines them.
fn list_features<'a>(manifest: &Table, lines: impl Iterator<Item = &'a str>) -> BTreeSet<String> {
    let conditions = lines.filter(|line| line.contains("cfg(") && !line.contains("not("));
    let names = conditions
        .flat_map(|line| line.split("feature").skip(1))
        .filter_map(|it| it.split('"').nth(1));
    let get_entry = |table: &str, name: &str| manifest.get(table)?.get(name).cloned();
    let is_defined = |name: &&str| {
        get_entry("features", name).is_some()
            || get_entry("dependencies", name).is_some_and(|it| it.get("optional").is_some())
    };
    let needs_nightly = |name: &&str| name.contains("nightly") || name.contains("unstable");
    names.filter(|name| is_defined(name) && !needs_nightly(name)).map(str::to_owned).collect()
}

/// Returns the features on the `mod` declarations that lead to the source file `path`.
fn list_module_features(
    project: &ProjectFiles,
    manifest: &Table,
    dir: &str,
    path: &str,
) -> BTreeSet<String> {
    let (mut features, mut parent) = (BTreeSet::new(), format!("{dir}src"));
    let modules =
        path.strip_prefix(&format!("{parent}/")).unwrap_or_default().trim_end_matches(".rs");
    for module in RepoPath(modules).components() {
        let text =
            ["/lib.rs", "/mod.rs", ".rs"].map(|suffix| project.read_text(&parent, suffix)).concat();
        let preceding =
            text.split_once(&format!("mod {module};")).map_or("", |(preceding, _)| preceding);
        let attributes =
            preceding.lines().rev().take_while(|line| !line.trim_end().ends_with([';', '}']));
        features.extend(list_features(manifest, attributes));
        parent = format!("{parent}/{module}");
    }
    features
}
