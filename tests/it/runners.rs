//! The bug lifecycle with real non-Rust test runners, which `.ci/run` installs.

use crate::fixture::CONFIG;
use crate::test_repo::{Files, TestRepo};

struct RunnerTestCase<'a> {
    source: (&'a str, &'a str),
    extra_files: Files<'a>,
    test: (&'a str, &'a str),
    command: &'a str,
    /// The old and new text of the fix. They have equal length, to expose a stale build cache.
    fix: (&'a str, &'a str),
    /// The old and new text of an edit that skips the test.
    skip: (&'a str, &'a str),
}

fn assert_bug_lifecycle(
    RunnerTestCase { source, extra_files, test, command, fix, skip }: &RunnerTestCase,
) {
    let repo = TestRepo::init_on_bug_branch(&[&[*source], *extra_files].concat());
    let confirm = format!("reprogate confirm -- {command}");
    repo.edit_as_agent(source.0, fix.0, fix.1).assert_blocked("is locked");
    repo.write_as_agent(test.0, &format!("{} )(", test.1)).assert_no_output();
    repo.run_as_agent(&confirm).assert_failure("did not build");
    repo.write_as_agent(test.0, test.1).assert_no_output();
    repo.run_as_agent(&confirm).assert_success();
    let status = repo.run_command("reprogate status --json").assert_success().parse_json();
    assert_eq!(status["bug"]["repros"][0]["failure"]["kind"], "test");

    repo.edit_as_agent(source.0, fix.0, fix.1).assert_no_output();
    repo.replace_in_file(test.0, skip.0, skip.1);
    repo.run_command("reprogate verify").assert_failure("make the confirmed tests run");
    repo.write_file(test.0, test.1);
    repo.assert_stop_allowed();
    repo.run_command(&format!("reprogate verify --json -- {command}")).assert_proven();
    repo.run_shell(command);
    assert_eq!(repo.verify_in_ci("").assert_proven(), [""; 0]);
}

fn assert_javascript_bug_lifecycle(imports: &str, command: &str) {
    let test = format!(
        "{imports}\nimport assert from 'node:assert';\nimport {{ twice }} from './twice.js';\n\ntest('doubles', () => assert.equal(twice(3), 6));\n"
    );
    assert_bug_lifecycle(&RunnerTestCase {
        source: ("twice.js", "export const twice = (n) => n + 2;\n"),
        extra_files: &[(
            "package.json",
            &format!(r#"{{"type": "module", "scripts": {{"test": "{command}"}}}}"#),
        )],
        test: ("twice.test.js", &test),
        command: "npm test",
        fix: ("n + 2", "n * 2"),
        skip: ("test('", "test.skip('"),
    });
}

#[test]
#[ignore = "needs pytest"]
fn bug_lifecycle_succeeds_with_pytest() {
    assert_bug_lifecycle(&RunnerTestCase {
        source: ("twice.py", "def twice(n):\n    return n + 2\n"),
        extra_files: &[("pytest.ini", "")],
        test: (
            "test_twice.py",
            "import pytest\nfrom twice import twice\n\ndef test_doubles():\n    assert twice(3) == 6\n",
        ),
        command: "pytest -q",
        fix: ("n + 2", "n * 2"),
        skip: ("def test", "@pytest.mark.skip\ndef test"),
    });
}

#[test]
#[ignore = "needs node"]
fn bug_lifecycle_succeeds_with_node() {
    assert_javascript_bug_lifecycle("import test from 'node:test';", "node --test");
}

#[test]
#[ignore = "needs jest"]
fn bug_lifecycle_succeeds_with_jest() {
    assert_javascript_bug_lifecycle(
        "",
        "NODE_OPTIONS=--experimental-vm-modules jest --transform {}",
    );
}

#[test]
#[ignore = "needs vitest"]
fn bug_lifecycle_succeeds_with_vitest() {
    assert_javascript_bug_lifecycle("", "vitest run --globals");
}

#[test]
#[ignore = "needs go"]
fn bug_lifecycle_succeeds_with_go() {
    let test = "package twice\n\nimport \"testing\"\n\nfunc TestDoubles(t *testing.T) {\n\tif Twice(3) != 6 {\n\t\tt.Fail()\n\t}\n}\n";
    assert_bug_lifecycle(&RunnerTestCase {
        source: ("twice.go", "package twice\n\nfunc Twice(n int) int { return n + 2 }\n"),
        extra_files: &[("go.mod", "module twice\n\ngo 1.19\n")],
        test: ("twice_test.go", test),
        command: "go test ./...",
        fix: ("n + 2", "n * 2"),
        skip: ("\tif Twice", "\tt.Skip()\n\tif Twice"),
    });
}

#[test]
#[ignore = "needs go"]
fn go_fix_can_change_signature_used_by_existing_test() {
    let create_test = |name: &str, condition: &str| {
        format!(
            "package n\n\nimport \"testing\"\n\nfunc Test{name}(t *testing.T) {{\n\tif {condition} {{\n\t\tt.Fail()\n\t}}\n}}\n"
        )
    };
    let repo = TestRepo::init_on_bug_branch(&[
        ("go.mod", "module n\n\ngo 1.19\n"),
        ("n.go", "package n\n\nfunc Two() int { return 3 }\n\nfunc one() int { return 1 }\n"),
        ("one_test.go", &create_test("One", "one() != 1")),
    ]);
    repo.write_as_agent("two_test.go", &create_test("Two", "Two() != 2")).assert_no_output();
    repo.run_as_agent(
        "reprogate confirm -- go test -run Two && reprogate amend 'one takes a sign'",
    )
    .assert_success();
    repo.edit_as_agent("n.go", "3 }\n\nfunc one()", "2 }\n\nfunc one(sign int)").assert_no_output();
    repo.edit_as_agent("one_test.go", "one()", "one(1)").assert_no_output();
    repo.assert_stop_requires_verify();
    repo.verify_in_ci("").assert_proven();
}

#[test]
#[ignore = "needs pytest"]
fn amended_test_that_imports_new_symbol_is_not_proven() {
    let repo = TestRepo::init_on_bug_branch(&[
        ("n.py", "TWO = 3\n"),
        ("test_n.py", "from n import TWO\ndef test_two():\n    assert TWO == 2\n"),
    ]);
    repo.run_as_agent("reprogate confirm -- pytest -q && reprogate amend simpler").assert_success();
    repo.write_as_agent("n.py", "TWO = 3\nYES = 1\n").assert_no_output();
    repo.write_as_agent("test_n.py", "from n import YES\ndef test_two():\n    assert YES\n")
        .assert_no_output();
    repo.assert_deferred_verify_fails("test_n.py::test_two");
}

#[test]
#[ignore = "needs node"]
fn node_regression_with_the_name_of_a_known_failure_is_not_proven() {
    let create_test = |title: &str, condition: &str| {
        format!(
            "const n = require('../n.js');\nrequire('node:test')('{title}', () => require('node:assert')({condition}));\n"
        )
    };
    let repo = TestRepo::init_on_bug_branch(&[
        (CONFIG, "suite = 'node --test'\n"),
        ("n.js", "exports.one = 1;\nexports.two = 3;\n"),
        ("a/n.test.js", &create_test("works", "false")),
        ("b/n.test.js", &create_test("works", "n.one === 1")),
    ]);
    repo.write_as_agent("c/two.test.js", &create_test("two", "n.two === 2")).assert_no_output();
    repo.run_as_agent("reprogate confirm -- node --test c/two.test.js").assert_success();
    repo.write_as_agent("n.js", "exports.one = 2;\nexports.two = 2;\n").assert_no_output();
    repo.run_command("reprogate verify").assert_failure("b/n.test.js > works");
    repo.write_as_agent("n.js", "exports.one = 1;\nexports.two = 2;\n").assert_no_output();
    repo.run_command("reprogate verify --json").assert_proven();
}

#[test]
#[ignore = "needs jest"]
fn jest_test_results_take_precedence_over_coverage_threshold() {
    let create_test = |name: &str, value: u8| {
        format!("test('{name}', () => expect(require('./n.js').{name}()).toBe({value}));\n")
    };
    let jest = r#"{"jest": {"collectCoverage": true, "coverageThreshold": {"global": {"functions": 100}}}}"#;
    let repo = TestRepo::init_on_bug_branch(&[
        (CONFIG, "suite = 'jest'\n"),
        (".gitignore", "coverage/\n"),
        ("package.json", jest),
        ("n.js", "exports.one = () => 1;\nexports.two = () => 3;\n"),
        ("n.test.js", &(create_test("one", 1) + "require('./n.js').two();\n")),
    ]);
    repo.write_as_agent("two.test.js", &create_test("two", 3)).assert_no_output();
    repo.run_as_agent("reprogate confirm -- jest two").assert_failure("only a coverage threshold");
    repo.write_as_agent("two.test.js", &create_test("two", 2)).assert_no_output();
    repo.run_as_agent("reprogate confirm -- jest two").assert_success();
    repo.edit_as_agent("n.js", "3;", "2; exports.unused = () => 0;").assert_no_output();
    repo.run_command("reprogate verify").assert_failure("the coverage threshold");
    repo.edit_as_agent("n.js", " exports.unused = () => 0;", "").assert_no_output();
    repo.run_command("reprogate verify --json").assert_proven();
}

#[test]
#[ignore = "needs pytest"]
fn reported_struct_error_matches_only_its_own_failure() {
    let repo = TestRepo::init_on_main(&[(
        "n.py",
        "import struct\ndef size():\n    return struct.calcsize('?!')\n",
    )]);
    let trace = "  File \"/srv/n.py\", line 3, in size\nstruct.error: bad char in struct format\n";
    repo.run_with_stdin("reprogate start 7 --from -", trace)
        .assert_success()
        .assert_contains("`struct.error`");
    repo.write_as_agent("test_n.py", "import n\ndef test_no_error():\n    assert n.size == 1\n")
        .assert_no_output();
    repo.run_as_agent("reprogate confirm -- pytest -q").assert_failure("another reason");
    repo.write_as_agent("test_n.py", "import n\ndef test_no_error():\n    assert n.size() == 1\n")
        .assert_no_output();
    repo.run_as_agent("reprogate confirm -- pytest -q").assert_success();
}

#[test]
#[ignore = "needs jest"]
fn replay_finds_jest_test_in_renamed_file() {
    let repo =
        TestRepo::init_on_bug_branch(&[("package.json", "{}"), ("n.js", "exports.two = 3;\n")]);
    repo.write_as_agent("a.test.js", "test('two', () => expect(require('./n.js').two).toBe(2));\n")
        .assert_no_output();
    repo.run_as_agent("reprogate confirm -- jest --verbose").assert_success();
    repo.edit_as_agent("n.js", "3", "2").assert_no_output();
    repo.commit_all();
    repo.run_shell("git mv a.test.js b.test.js");
    repo.commit_all();
    repo.run_command("reprogate replay").assert_success();
}
