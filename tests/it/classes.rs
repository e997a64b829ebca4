//! File classification follows the project's config files, and editing them cannot unlock source.

use crate::test_repo::TestRepo;

fn assert_class(repo: &TestRepo, class: &str, paths: &str) {
    for path in paths.split_whitespace() {
        repo.run_command(&format!("reprogate status {path}"))
            .assert_contains(&format!("{class}: {path}, because"));
    }
}

#[test]
fn source_sets_and_test_projects_are_classified() {
    let sdk = "<PackageReference Include=\"Microsoft.NET.Test.Sdk\" />";
    let repo = TestRepo::init_on_bug_branch(&[
        ("src/Facts/Facts.csproj", sdk),
        ("src/App/App.csproj", ""),
    ]);
    assert_class(&repo, "test", "src/Facts/a/B.cs src/UnitTests/A.cs a/src/jvmTest/kotlin/A.kt");
    assert_class(&repo, "test", "tests/a/src/main/java/A.java _test/a.txt test-resources/a.xml");
    assert_class(&repo, "source", "src/App/A.cs src/Facts/Facts.csproj");
    assert_class(&repo, "source", "src/main/java/test/A.java src/jvmMain/kotlin/AbTest.kt");
}

#[test]
fn production_packages_with_test_names_are_source() {
    let repo = TestRepo::init_on_bug_branch(&[
        ("web/__init__.py", ""),
        ("web/test/__init__.py", "__all__ = ['Client']\n"),
        ("db/__init__.py", ""),
        ("db/test/__init__.py", ""),
    ]);
    assert_class(&repo, "source", "web/test/client.py web/fixtures/a.py plugins/snapshots/a.go");
    assert_class(&repo, "source", "lib/web/test/client.rb");
    assert_class(&repo, "test", "web/test/test_a.py db/test/helper.py tests/snapshots/a.py");
}

#[test]
fn runner_config_classifies_files_as_tests() {
    for settings in [
        ("pytest.ini", "\u{feff}[pytest]\r\ntestpaths =\r\n  qa\r\npython_files = check_*.py\r\n"),
        ("pyproject.toml", "[tool.pytest]\ntestpaths = ['./qa/']\npython_files = ['check_*.py']"),
    ] {
        let jest = r#"{"jest": {"testMatch": ["<rootDir>/smoke/*.js", "**/*.check.js"]}}"#;
        let repo = TestRepo::init_on_bug_branch(&[settings, ("package.json", jest)]);
        assert_class(&repo, "test", "qa/a.py qa/cases.json app/check_a.py smoke/a.js a.check.js");
        assert_class(&repo, "source", "checks/a.py app/a.py check.js");
    }
}

#[test]
fn runner_config_cannot_reclassify_source_as_test() {
    let files = ["src/a.py", "app/__init__.py", "app/checks/a.py", "app/check_input.py", "a.js"];
    let repo = TestRepo::init_on_bug_branch(&files.map(|path| (path, "x = 1\n")));
    let paths = "testpaths = . src app app/checks\npython_files = *.py check_*.py\n";
    repo.write_file("pytest.ini", &format!("[pytest]\n{paths}"));
    repo.write_file("package.json", r#"{"jest": {"testMatch": ["**/*.js"]}}"#);
    assert_class(&repo, "source", &files.join(" "));
    repo.write_as_agent("src/a.py", "x = 2\n")
        .assert_contains("the user can list it under [paths]");
}

#[test]
fn declared_package_in_testpaths_remains_source() {
    for manifest in ["[project]\nname = 'checks'", "[tool.setuptools]\npackages = ['checks']"] {
        let repo =
            TestRepo::init_on_bug_branch(&[("pyproject.toml", manifest), ("checks/a.py", "")]);
        repo.write_file("pytest.ini", "[pytest]\ntestpaths = checks qa\n");
        assert_class(&repo, "source", "checks/a.py");
        assert_class(&repo, "test", "qa/a.py");
    }
}

#[test]
fn most_specific_glob_takes_precedence_and_negation_applies() {
    let config = "[paths]\nsource = ['app/', '!test_*.py']\ntest = ['app/qa/', '*.case']\n\
        gate = ['ops/', '!*.md']\nfree = ['ops/run.sh']\n";
    let repo = TestRepo::init_on_bug_branch(&[(".reprogate/config.toml", config)]);
    assert_class(&repo, "source", "app/tests/a.py");
    assert_class(&repo, "test", "app/test_a.py app/qa/a.py app/a.case");
    assert_class(&repo, "gate", "ops/run.sh");
    assert_class(&repo, "free", "ops/a.md");
}
