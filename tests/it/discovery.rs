//! Without a record, the repro is discovered among the tests that the branch changes.

use crate::fixture::*;
use crate::test_repo::TestRepo;

const BUGGY_SOURCE: &str = "def half(n):\n    return n // 2\n";
const HEADER: &str = "import unittest\nfrom maths import half\n\nclass T(unittest.TestCase):\n";
const REPRO_TEST: &str = "    def test_odd(self):\n        self.assertEqual(half(1), 0.5)\n";
const PASSING_TEST: &str = "    def test_even(self):\n        self.assertEqual(half(2), 1)\n";
const ALWAYS_FAILING_TEST: &str = "    def test_red(self):\n        self.assertEqual(half(2), 7)\n";
const TEST_PATH: &str = "pkg/tests/test_half.py";

/// Creates a repository with `extra_files` and an untested fix in the Python package `pkg`.
fn create_python_repo(extra_files: &[(&str, &str)]) -> TestRepo {
    let files =
        [(".gitignore", "__pycache__\n"), ("pkg/setup.py", ""), ("pkg/maths.py", BUGGY_SOURCE)];
    let repo = TestRepo::init_on_bug_branch(&[&files, extra_files].concat());
    repo.replace_in_file("pkg/maths.py", "//", "/");
    repo
}

#[test]
fn new_test_is_proven_and_reported_as_discovered() {
    let repo = create_python_repo(&[]);
    repo.write_file(TEST_PATH, &[HEADER, REPRO_TEST].concat());
    repo.run_command("reprogate report").assert_not_contains("Proven");
    repo.run_command("reprogate verify")
        .assert_success()
        .assert_contains("test_odd")
        .assert_contains("not recorded");
    repo.run_command("reprogate report")
        .assert_contains("Proven")
        .assert_contains("discovered, not recorded");
    repo.run_command("reprogate verify --expect elsewhere").assert_failure("elsewhere");
}

#[test]
fn discovery_failure_reports_cause() {
    let repo = create_python_repo(&[]);
    repo.run_command("reprogate verify").assert_failure("no test changed");
    repo.write_file(TEST_PATH, &[HEADER, PASSING_TEST].concat());
    repo.run_command("reprogate verify").assert_failure("pass on base: test_even");
    repo.write_file(TEST_PATH, &[HEADER, PASSING_TEST, ALWAYS_FAILING_TEST].concat());
    repo.run_command("reprogate verify").assert_failure("test_red");
}

#[test]
fn unrelated_failing_test_is_excluded_and_listed() {
    let repo = create_python_repo(&[]);
    repo.write_file(TEST_PATH, &[HEADER, REPRO_TEST, ALWAYS_FAILING_TEST].concat());
    repo.run_command("reprogate verify")
        .assert_success()
        .assert_contains("excluded from the repro");
}

#[test]
fn test_of_new_symbol_neither_proves_nor_fails_fix() {
    let repo = create_python_repo(&[]);
    repo.write_file(
        "pkg/maths.py",
        &(BUGGY_SOURCE.replace("//", "/") + "def one():\n    return 1\n"),
    );
    let new_symbol_test =
        HEADER.replace("half", "half, one") + "    def test_one(self):\n        one()\n";
    repo.write_file(TEST_PATH, &[&new_symbol_test, PASSING_TEST].concat());
    repo.run_command("reprogate verify").assert_inconclusive("test_even");
    repo.write_file(TEST_PATH, &[&new_symbol_test, REPRO_TEST].concat());
    repo.run_command("reprogate verify").assert_success().assert_contains("test_odd");
}

#[test]
fn changed_fixture_selects_test_that_reads_it() {
    let fixture_test = "    def test_cases(self):\n        n = int(open('tests/fixtures/n.txt').read())\n        self.assertEqual(half(n) * 2, n)\n";
    let repo = create_python_repo(&[
        (TEST_PATH, &[HEADER, fixture_test].concat()),
        ("pkg/tests/fixtures/n.txt", "2"),
    ]);
    repo.write_file("pkg/tests/fixtures/n.txt", "3");
    repo.run_command("reprogate verify").assert_success().assert_contains("test_cases");
}

#[test]
fn allow_hang_proves_timeout_without_waiting_for_suite() {
    let suite = "suite = 'cd pkg && python3 -m unittest tests/test_half.py'\n";
    let looping_source = "def half(n):\n    while n // 2 == 0:\n        pass\n    return n / 2\n";
    let repo = TestRepo::init_on_bug_branch(&[
        ("pkg/setup.py", ""),
        ("pkg/maths.py", looping_source),
        (CONFIG, suite),
    ]);
    repo.replace_in_file("pkg/maths.py", "n // 2", "n");
    repo.write_file(TEST_PATH, &[HEADER, REPRO_TEST].concat());
    repo.run_command("reprogate verify --timeout 3 --allow hang")
        .assert_success()
        .assert_contains("fails with a timeout");
}

#[test]
fn confirm_without_command_discovers_repro() {
    let repo = create_python_repo(&[]);
    repo.run_shell("git checkout pkg/maths.py");
    repo.write_file(TEST_PATH, &[HEADER, REPRO_TEST].concat());
    repo.run_command("reprogate confirm").assert_success().assert_contains("test_odd");
    repo.replace_in_file("pkg/maths.py", "//", "/");
    repo.run_command("reprogate verify").assert_success().assert_not_contains("not recorded");
}

#[test]
fn base_repro_template_quotes_file_name() {
    let repo = TestRepo::init_on_bug_branch(&extend_fixture(&[(
        CONFIG,
        "repro = 'sh tests/run.sh {file}'\n",
    )]));
    repo.replace_in_file(SOURCE, BUG, FIX);
    repo.write_file("tests/a;touch${IFS}ran;_test.sh", REPRO);
    repo.write_file(CONFIG, "repro = 'touch ran'\n");
    repo.run_command("reprogate verify").assert_success().assert_contains("not recorded");
    assert!(!repo.has_path("ran"));
}

#[test]
fn release_branch_does_not_reverify_merged_fixes() {
    let repo = create_fixed_repo();
    repo.commit_all();
    repo.run_shell(&format!("git switch -qc develop && git mv {TEST} tests/end_test.sh"));
    repo.verify_in_ci("").assert_success().assert_contains("nothing-to-verify");
}

#[test]
#[ignore = "needs node"]
fn node_discovery_excludes_unrelated_failing_test() {
    let existing_tests = "const test = require('node:test');\nconst assert = require('node:assert');\ntest('red', () => assert.ok(false));\n";
    let repo = TestRepo::init_on_bug_branch(&[
        ("n.js", "exports.n = 1;\n"),
        ("n.test.js", existing_tests),
    ]);
    repo.write_file("n.js", "exports.n = 2;\n");
    repo.write_file(
        "n.test.js",
        &format!("{existing_tests}test('is (2)', () => assert.equal(require('./n').n, 2));\n"),
    );
    repo.run_command("reprogate verify").assert_success().assert_contains("--test-name-pattern");
}
