//! The options, variables and build steps that a narrowed command keeps, and the files that it runs.

use crate::fixture::Project;

fn list_node_commands(scripts: &str, path: &str) -> Vec<String> {
    let manifest = format!("\u{feff}{{\r\n\"scripts\": {{{scripts}}}}}");
    let files = [("package.json", &*manifest), ("test/setup.js", ""), ("vite.unit.ts", "")];
    let installed = "node_modules/.bin/jest node_modules/.bin/tsc";
    Project { files: &files, installed, ..Project::default() }.list_commands(path, "it('a', f)")
}

#[test]
fn package_script_keeps_variables_options_and_build_steps() {
    for (scripts, expected) in [
        (
            r#""test": "TZ=UTC node --env-file .env --test""#,
            "TZ=UTC node --env-file .env --test test/a.js",
        ),
        (
            r#""test": "cross-env NODE_OPTIONS='--a --b' npx jest --watch -t slow --coverage""#,
            "NODE_OPTIONS=--a --b node_modules/.bin/jest --ci --coverage=false --runTestsByPath test/a.js",
        ),
        (
            r#""test": "eslint . && npm run unit -- --exit", "unit": "c8 --100 mocha -r test/setup.js 'test/**/*.js'""#,
            "mocha -r test/setup.js --exit --reporter=spec test/a.js",
        ),
        (
            r#""test": "run-s lint test:*", "lint": "xo", "test:unit": "vitest run -c vite.unit.ts""#,
            "vitest -c vite.unit.ts --run --coverage.enabled=false test/a.js",
        ),
        (
            r#""test": "pnpm run /^test:/", "test:a": "A=1 uvu test .js""#,
            r"A=1 uvu . ^(test/a\.js)$",
        ),
        (
            r#""pretest": "npm run lint && npm run build", "lint": "xo", "build": "tsc", "test": "ava""#,
            "[npm run pretest] ava --tap test/a.js",
        ),
        (
            r#""test": "tsc --noEmit && rm -rf dist/* && tsc -p . && tape test/*.js | tap-spec""#,
            "[rm -rf dist/* && node_modules/.bin/tsc -p .] tape test/a.js",
        ),
    ] {
        assert_eq!(list_node_commands(scripts, "test/a.js")[0], expected);
    }
}

#[test]
fn recursive_scripts_terminate() {
    let scripts =
        r#""test": "npm test && npm run a && npm run a", "a": "npm test; npm test; npm t""#;
    assert_eq!(list_node_commands(scripts, "test/a.js"), [""; 0]);
}

#[test]
fn workspace_command_is_followed_into_package_and_rebuilds_dependency() {
    let files = [
        ("package.json", r#"{"scripts": {"test": "TZ=UTC pnpm -r test"}}"#),
        ("pnpm-lock.yaml", ""),
        ("app/package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("core/package.json", r#"{"main": "dist/index.js", "scripts": {"build": "tsc"}}"#),
    ];
    let project = Project {
        files: &files,
        suite: Some("pnpm test"),
        changed_source: &["core/src/a.ts"],
        ..Project::default()
    };
    let expected = "app: TZ=UTC node --test a.test.js";
    let rebuilt = format!("[(cd core && pnpm run build)] {expected}");
    assert_eq!(project.list_commands("app/a.test.js", "")[..2], [expected, &rebuilt]);
}

#[test]
fn suite_keeps_its_launcher_and_options() {
    for (suite, path, expected) in [
        (
            "uv run pytest -c ci/pytest.ini -x -k slow --cov=a tests",
            "tests/test_a.py",
            "uv run pytest -c ci/pytest.ini -v tests/test_a.py",
        ),
        (
            "cd tests && python -m unittest",
            "tests/test_a.py",
            "tests: python -m unittest -v test_a.py",
        ),
        (
            "python -m unittest discover -s tests -t .",
            "tests/test_a.py",
            "python -m unittest discover -s tests -t . -v --pattern=test_a.py",
        ),
        (
            "go test -race -tags e2e -run X -coverprofile c.out ./...",
            "p/a_test.go",
            "go test -race -tags e2e -v ./p/",
        ),
        (
            "cargo test --workspace --features a -- --nocapture",
            "tests/it.rs",
            "cargo test --features a --test=it",
        ),
        (
            "bundle exec rspec -f d --tag ~slow",
            "spec/a_spec.rb",
            "bundle exec rspec --tag ~slow spec/a_spec.rb",
        ),
        (
            "mvn -o -Pfast clean verify",
            "ATest.java",
            "mvn -o -Pfast -B test -Djacoco.skip=true -Dtest=ATest,ATest$*",
        ),
    ] {
        let files =
            [("tests/test_b.py", ""), ("ci/pytest.ini", ""), ("go.mod", ""), ("Cargo.toml", "")];
        let project = Project { files: &files, suite: Some(suite), ..Project::default() };
        assert_eq!(project.list_commands(path, "")[0], expected);
    }
}

#[test]
fn makefile_recipe_is_expanded_without_its_other_prerequisites() {
    let makefile = "GO ?= go\r\nexport TZ = UTC\r\n\r\ntest: deps lint\r\n\t@$(GO) vet ./...\r\n\t$(GO) test \\\r\n\t\t-tags $$TAGS_PREFIX'a' $(shell go list ./...)\r\n";
    let project =
        Project { files: &[("Makefile", makefile), ("go.mod", "")], ..Project::default() };
    assert_eq!(
        project.list_commands("a_test.go", ""),
        ["TZ=UTC go test -tags a -v ./", "go test -v ./"]
    );
}

#[test]
fn cargo_enables_features_of_test_target_and_module() {
    let manifest = "[features]\na = []\nb = []\nc = []\nnightly = []\n[[test]]\nname = 'it'\nrequired-features = ['a']\n";
    let files =
        [("Cargo.toml", manifest), ("src/lib.rs", "mod x;\n#[cfg(feature = \"c\")]\npub mod y;\n")];
    let project = Project { files: &files, changed_source: &["src/y.rs"], ..Project::default() };
    let text = "#![cfg(all(feature = \"b\", feature = \"unknown\"))]\n#[cfg(feature = \"nightly\")]\n#[test]\nfn t() {}";
    let expected = ["--features=a,b", "--features=a,b,c", "--all-features"]
        .map(|it| format!("cargo test {it} --test=it"));
    assert_eq!(project.list_commands("tests/it.rs", text), expected);
}

#[test]
fn file_that_project_would_not_run_has_no_command() {
    let pytest = ("pytest.ini", "[pytest]\ntestpaths = tests/unit\n");
    let mocha = (
        "package.json",
        r#"{"scripts": {"test": "mocha test/unit/*.js"}, "devDependencies": {"mocha": "1"}}"#,
    );
    for (file, path, text) in [
        (("CMakeLists.txt", ""), "tests/tools/report.py", "class TestCaseRow: pass"),
        (("CMakeLists.txt", ""), "tests/vendor/test_a.py", "def test_a(): pass"),
        (pytest, "tests/live/test_a.py", "def test_a(): pass"),
        (pytest, "tests/unit/conftest.py", "def test_a(): pass"),
        (mocha, "test/browser/a.js", "it('a', f)"),
        (mocha, "test/unit/helper.js", "exports.a = 1"),
        (("pom.xml", ""), "src/test/java/AIT.java", "class AIT { @Test void a() {} }"),
    ] {
        assert_eq!(
            Project { files: &[file], ..Project::default() }.list_commands(path, text),
            [""; 0],
            "{path}"
        );
    }
}

#[test]
fn template_runs_tests_in_unknown_languages_but_not_data() {
    let project = Project { template: Some("A=1 run {file}"), ..Project::default() };
    assert_eq!(project.list_commands("-a_test.ml", ""), ["A=1 run ./-a_test.ml"]);
    for (path, expected) in [("t/a.t", 1), ("test/a_test.json", 0), ("test/a.png", 0)] {
        assert_eq!(project.list_commands(path, "").len(), expected, "{path}");
    }
}
