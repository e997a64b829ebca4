//! How each runner selects a test, by its definition and by its reported name.

use reprogate_language::parse_test_outline;
use reprogate_project::TestName;

use crate::fixture::{Project, format_command};

const PYTHON_TEST: &str = "class A(TestCase):\n  def test_b(self): pass\n";
const JAVA_TEST: &str = "class ATest { @Test void b() {} }";

fn format_first_command(files: &[(&str, &str)], path: &str, text: &str, reported: &str) -> String {
    let project = Project { files, installed: "out/CMakeCache.txt", ..Project::default() };
    let tests = parse_test_outline(path, text).tests;
    let names: Vec<_> = match reported {
        "" => tests.iter().map(TestName::Declared).collect(),
        name => vec![TestName::Reported(name)],
    };
    format_command(project.list_invocations(path, text)[0].build_command(&names))
}

#[test]
fn declared_test_is_selected() {
    let cmake = "enable_testing()\nadd_executable(box tests/a.c)";
    for (files, path, text, expected) in [
        (
            &[("p/setup.py", "pytest")][..],
            "p/-a_test.py",
            PYTHON_TEST,
            "p: pytest -v ./-a_test.py::A::test_b",
        ),
        (&[], "test_a.py", PYTHON_TEST, "python3 -m unittest -v -k*.test_b test_a.py"),
        (
            &[("manage.py", "")],
            "app/tests.py",
            PYTHON_TEST,
            "python3 manage.py test --verbosity=2 app.tests.A.test_b",
        ),
        (
            &[("tests/runtests.py", "")],
            "tests/x/test_a.py",
            PYTHON_TEST,
            "tests: python3 runtests.py x.test_a.A.test_b",
        ),
        (
            &[("c/Cargo.toml", "")],
            "c/tests/it.rs",
            "#[test] fn b() {}",
            "c: cargo test --test=it -- b",
        ),
        (
            &[("m/go.mod", "")],
            "m/x/a_test.go",
            "package a\nfunc TestB() {}",
            "m: go test -v -run=^TestB$ ./x/",
        ),
        (
            &[(".rspec", ""), ("Gemfile", "")],
            "spec/a_spec.rb",
            "it 'b c' do\nend",
            "bundle exec rspec --example=b c spec/a_spec.rb",
        ),
        (&[(".rspec", "")], "spec/a_spec.rb", "it \"b #{c}\" do\nend", "rspec spec/a_spec.rb"),
        (
            &[("Rakefile", "Rake::TestTask.new")],
            "test/test_a.rb",
            "def test_b\nend\ntest 'c d' do\nend",
            "rake test TEST=test/test_a.rb TESTOPTS=-v '--name=/test_b|c.d/'",
        ),
        (
            &[],
            "test/a_test.rb",
            "def test_b\nend",
            "ruby -Ilib -Itest -Ispec test/a_test.rb -v --name=/test_b/",
        ),
        (
            &[("phpunit.xml", "")],
            "tests/ATest.php",
            "<?php class ATest { function testB() {} }",
            r"phpunit --no-coverage --filter=/::(testB)\b/ tests/ATest.php",
        ),
        (
            &[("pom.xml", ""), ("m/pom.xml", "")],
            "m/src/test/java/ATest.java",
            JAVA_TEST,
            "mvn -B test -Djacoco.skip=true -pl m -am -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false -Dtest=ATest#b+b[*]",
        ),
        (
            &[("gradlew", ""), ("m/build.gradle", "")],
            "m/src/test/java/ATest.java",
            JAVA_TEST,
            "./gradlew -p m test --tests=ATest.b",
        ),
        (
            &[("a.sln", ""), ("T/T.csproj", "")],
            "T/ATests.cs",
            "class ATests { [Fact] void B() {} }",
            "T: dotnet test T.csproj --logger=console;verbosity=normal --filter=FullyQualifiedName~ATests.B",
        ),
        (
            &[("CMakeLists.txt", cmake)],
            "tests/a.c",
            "",
            "[cmake -S . -B out && cmake --build out --target box] ctest --test-dir out --output-on-failure -R (box)",
        ),
    ] {
        assert_eq!(format_first_command(files, path, text, ""), expected);
    }
}

#[test]
fn reported_javascript_test_is_selected() {
    for (script, expected) in [
        ("ava", "ava --tap --match=b.c a.test.js"),
        ("bun test", r"bun test --test-name-pattern=(^| )(b\.c)$ ./a.test.js"),
        ("deno test -A", r"deno test -A --filter=/^(b\.c)$/ a.test.js"),
        ("mocha", r"mocha --reporter=spec --grep=(^| )(b\.c)$ a.test.js"),
    ] {
        let manifest = format!(r#"{{"scripts": {{"test": "{script}"}}}}"#);
        assert_eq!(
            format_first_command(&[("package.json", &manifest)], "a.test.js", "", "A > b.c"),
            expected
        );
    }
}

#[test]
fn files_of_one_runner_are_combined() {
    let project = Project { files: &[("Cargo.toml", ""), ("go.mod", "")], ..Project::default() };
    let [first, second, other] = ["tests/a.rs", "tests/b.rs", "a_test.go"]
        .map(|path| project.list_invocations(path, "").remove(0));
    assert!(first.can_combine(&second) && !first.can_combine(&other));
    let command = first.build_combined_command(&[(&first, &[]), (&second, &[])]);
    assert_eq!(format_command(command), "cargo test --test=a --test=b --no-fail-fast");
}

#[test]
fn executable_that_its_build_may_run_is_left_to_whole_command() {
    let cmake = "enable_testing()\nadd_executable(box a.c)\n\
        add_custom_command(TARGET box\n  POST_BUILD COMMAND box)";
    let project = Project { files: &[("CMakeLists.txt", cmake)], ..Project::default() };
    assert_eq!(project.list_commands("tests/a.c", ""), [""; 0]);
}

#[test]
fn program_installed_at_workspace_root_is_resolved_once() {
    let project = Project {
        files: &[("web/package.json", r#"{"scripts": {"test": "jest"}}"#)],
        installed: "node_modules/.bin/jest node_modules/.bin/../node_modules/.bin/jest",
        ..Project::default()
    };
    let command = project.list_commands("web/a.test.js", "").remove(0);
    assert!(command.starts_with("web: ../node_modules/.bin/jest "), "{command}");
}
