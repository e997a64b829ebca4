//! The project's whole test command.

use reprogate_project::{detect_suite, list_whole_commands};

use crate::fixture::{Project, format_command};

const TEST_SCRIPT: (&str, &str) = ("package.json", r#"{"scripts": {"test": "node run.js"}}"#);

#[test]
fn detect_suite_finds_command_of_each_ecosystem() {
    for (files, expected) in [
        (&[("Cargo.toml", "[workspace]")][..], "cargo test --workspace --no-fail-fast"),
        (&[("go.mod", ""), ("Makefile", "test:\n")], "go test ./..."),
        (&[("pyproject.toml", "pytest"), ("uv.lock", "")], "uv run pytest -q"),
        (&[("manage.py", "")], "python3 manage.py test"),
        (&[TEST_SCRIPT, ("pnpm-lock.yaml", "")], "pnpm test"),
        (&[("package.json", r#"{"scripts": {"test": "echo no test specified"}}"#)], ""),
        (&[("deno.json", "{}")], "deno test"),
        (&[("Rakefile", "Rake::TestTask.new"), ("Gemfile", "")], "bundle exec rake test"),
        (&[("phpunit.xml.dist", "")], "vendor/bin/phpunit"),
        (&[("pom.xml", "")], "mvn -B test"),
        (&[("gradlew", "")], "./gradlew test"),
        (&[("My App.sln", "")], "dotnet test 'My App.sln'"),
        (
            &[("CMakeLists.txt", "include(CTest)"), (".gitignore", "/build")],
            "cmake -S . -B build && cmake --build build && ctest --test-dir build --output-on-failure",
        ),
        (&[("Makefile", "all check: a.out\n")], "make check"),
    ] {
        let suite = Project { files, ..Project::default() }.with_files(detect_suite);
        assert_eq!(suite.unwrap_or_default(), expected);
    }
}

#[test]
fn whole_commands_start_with_suite_and_then_nearest_package() {
    let files = [TEST_SCRIPT, ("web/package.json", TEST_SCRIPT.1)];
    let project = Project { files: &files, suite: Some("./ci"), ..Project::default() };
    let commands = project.with_files(|project| list_whole_commands(project, "web/test/a.json"));
    let commands: Vec<_> =
        commands.iter().map(|it| format_command(it.build_command(&[]))).collect();
    assert_eq!(commands, ["sh -c ./ci", "web: sh -c npm test", "sh -c npm test"]);
}

#[test]
fn whole_command_uses_script_of_base_if_branch_changes_manifest() {
    let manifest = r#"{"scripts": {"pretest": "tsc", "test": "node run.js"}}"#;
    let project = Project {
        files: &[("package.json", manifest)],
        changed_source: &["package.json"],
        ..Project::default()
    };
    let command = project.with_files(|project| list_whole_commands(project, "test/a.js"))[0]
        .build_command(&[]);
    assert_eq!(command.argv[2], r#"PATH="$PWD/node_modules/.bin:$PATH"; tsc && node run.js"#);
}
