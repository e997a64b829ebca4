//! Java and Kotlin, under Maven and Gradle.

use reprogate_path::RepoPath;

use super::{Ecosystem, filter_commands, list_no_defaults};
use crate::files::{ProjectFiles, TestFile};
use crate::invocation::{
    Invocation, Selection, TestName, get_prefix, get_suffix, to_path_argument,
};
use crate::runner::{FILE_RUNNER, Runner, RunnerCall};

const GRADLE_FILES: &str = "build.gradle build.gradle.kts";

pub(super) static JVM: Ecosystem = Ecosystem {
    languages: &["Java", "Kotlin", "Scala", "Groovy"],
    runners: &[&MAVEN, &GRADLE],
    list_commands,
    list_defaults: list_no_defaults,
    narrow,
    config_line: r#"suite = "mvn -B test""#,
};

static MAVEN: Runner = Runner {
    programs: "mvn mvnw",
    path_options: "-s --settings -P",
    removed_options: "clean test verify package install -B --batch-mode -q --quiet -Dtest= -pl= -am",
    added_options: "-B test -Djacoco.skip=true",
    select: select_maven,
    ..FILE_RUNNER
};

static GRADLE: Runner = Runner {
    programs: "gradle gradlew",
    removed_options: "clean test check build -q --quiet --tests= --continuous",
    select: select_gradle,
    ..FILE_RUNNER
};

fn list_commands(project: &ProjectFiles, dir: &str) -> Vec<String> {
    // A module's tests run from the outermost project, which builds the modules that it depends on.
    let outer = (!dir.is_empty()).then(|| dir.trim_end_matches('/'));
    let is_maven = project.has_any(dir, "pom.xml")
        && outer.and_then(|it| project.find_nearest(it, "pom.xml")).is_none();
    let is_gradle = project.has_any(dir, "settings.gradle settings.gradle.kts gradlew")
        || (dir.is_empty() && project.has_any(dir, GRADLE_FILES));
    filter_commands([
        (is_maven && (project.has_program)("mvn"), "mvn -B test"),
        (is_maven && project.has_any(dir, "mvnw"), "./mvnw -B test"),
        (project.has_any(dir, "gradlew"), "./gradlew test"),
        (is_gradle && (project.has_program)("gradle"), "gradle test"),
    ])
}

/// Returns the method of `test`, unless it is in a nested class.
fn get_method(test: TestName<'_>) -> Option<&str> {
    match test {
        TestName::Declared(test) => (test.groups.len() == 1).then_some(&test.name),
        TestName::Reported(name) => {
            Some(get_suffix(get_suffix(get_prefix(name, &['(', '[', '{']), " > "), "."))
        }
    }
}

fn select_maven(selection: &Selection) -> Vec<String> {
    // The wildcard matches the suffix of a parameterized test.
    let filters = selection.map_tests_or_targets(
        |class, test| Some(format!("{class}#{0}+{0}[*]", get_method(test)?)),
        |class| format!("{class},{class}$*"),
    );
    vec![format!("-Dtest={}", filters.join(","))]
}

fn select_gradle(selection: &Selection) -> Vec<String> {
    selection.map_tests_or_targets(
        |class, test| Some(format!("--tests={class}.{}", get_method(test)?)),
        |class| format!("--tests={class}"),
    )
}

fn narrow(project: &ProjectFiles, call: &RunnerCall, file: TestFile) -> Vec<Invocation> {
    let (class, is_maven) = (RepoPath(file.path).file_stem(), call.is_runner(&MAVEN));
    // Surefire runs the classes that match these patterns, unless the project lists its own.
    let has_default_name = class.starts_with("Test")
        || ["Test", "Tests", "TestCase"].iter().any(|it| class.ends_with(it));
    let module = project.find_nearest(file.path, if is_maven { "pom.xml" } else { GRADLE_FILES });
    let module = module.unwrap_or(&call.invocation.dir);
    let has_includes = || {
        RepoPath(module)
            .parent_prefixes()
            .any(|it| project.contains_text(it, "pom.xml", "<include>"))
    };
    let is_run = file.defines_tests()
        && (!is_maven || has_default_name || has_includes())
        && !file.text.contains(&format!("abstract class {class}"));
    let Some(module) = module.strip_prefix(&call.invocation.dir).filter(|_| is_run) else {
        return Vec::new();
    };
    let (mut invocation, module) =
        (call.invocation.with_target(class), to_path_argument(module.trim_end_matches('/')));
    match (is_maven, &*module) {
        (true, "") => {}
        (true, _) => invocation.add_options([
            "-pl",
            &module,
            "-am",
            "-Dsurefire.failIfNoSpecifiedTests=false",
            "-DfailIfNoTests=false",
        ]),
        (false, "") => invocation.add_options([":test"]),
        (false, _) => invocation.add_options(["-p", &module, "test"]),
    }
    vec![invocation]
}
