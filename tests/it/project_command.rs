//! Discovery starts from the project's own command, and widens it until the tests run.

use serde_json::json;

use crate::fixture::*;
use crate::test_repo::TestRepo;

const SOURCE_FILE: (&str, &str) = ("maths.py", "def half(n):\n    return n // 2\n");
const HEADER: &str = "import os, unittest\nfrom maths import half\n\nclass T(unittest.TestCase):\n";
const REPRO_TEST: &str = "    def test_odd(self):\n        self.assertEqual(half(1), 0.5)\n";

/// Creates a repository with `files` and an untested fix.
fn create_fixed_project(files: &[(&str, &str)]) -> TestRepo {
    let ignored = (".gitignore", "__pycache__\nbuilt.py\n");
    let repo = TestRepo::init_on_bug_branch(&[&[SOURCE_FILE, ignored], files].concat());
    repo.replace_in_file("maths.py", "//", "/");
    repo
}

#[test]
fn variable_and_build_step_of_suite_are_kept() {
    let suite = "suite = 'cp maths.py built.py && N=1 python3 -m unittest'\n";
    let repo = create_fixed_project(&[(CONFIG, suite)]);
    let test = [HEADER, REPRO_TEST].concat().replace("from maths", "from built");
    repo.write_file("test_half.py", &test.replace("half(1)", "half(int(os.environ['N']))"));
    let evidence = repo.run_command("reprogate verify --json").assert_success().parse_json()["evidence"][0]["repro"].take();
    assert_eq!(
        (&evidence["setup"], &evidence["env"]),
        (&json!("cp maths.py built.py"), &json!({"N": "1"}))
    );
    assert_eq!(repo.read_file("built.py"), repo.read_file("maths.py"));
}

#[test]
fn test_inherited_in_another_file_is_found_by_whole_command() {
    let subclass = "import unittest\nfrom checks_test import T as Checks\nclass A(Checks, unittest.TestCase): pass\n";
    let repo = create_fixed_project(&[
        ("Makefile", "test:\n\tpython3 -m unittest\n"),
        ("test_a.py", subclass),
    ]);
    repo.write_file(
        "checks_test.py",
        &[&HEADER.replace("(unittest.TestCase)", ""), REPRO_TEST].concat(),
    );
    repo.run_command("reprogate verify").assert_success().assert_contains("make test");
}

#[test]
fn whole_command_that_also_fails_without_new_test_proves_nothing() {
    let repo = create_fixed_project(&[("Makefile", "test:\n\t! grep -q // maths.py\n")]);
    repo.write_file("tests/case.txt", "1\n");
    repo.run_command("reprogate verify --json").assert_inconclusive("unrelated-failure");
}

#[test]
fn test_without_command_is_inconclusive_until_suggested_line_is_added() {
    let repo = create_fixed_project(&[]);
    repo.write_file("tests/half_test.sh", "python3 -c 'import maths; assert maths.half(1)'\n");
    let line = "repro = \"sh {file}\"";
    repo.run_command("reprogate verify").assert_inconclusive(line);
    repo.write_file(CONFIG, line);
    repo.run_shell("git add .reprogate && git commit -qm Configure && git branch -f main");
    repo.run_command("reprogate verify").assert_success();
}

#[test]
fn hint_for_error_at_import_names_option_that_proves_fix() {
    let repo = create_fixed_project(&[]);
    let test = [&HEADER.replace("\nclass", "1 / half(1)\nclass"), REPRO_TEST].concat();
    repo.write_file("test_half.py", &test);
    let output = repo.run_command("reprogate verify");
    output.assert_inconclusive("`--allow build-error`").assert_not_contains("reprogate amend");
    repo.run_command("reprogate verify --allow build-error").assert_success();
}

#[test]
fn json_has_results_of_tests_outside_recorded_repro_after_one_more_run_on_each_side() {
    let repo = create_fixed_project(&[(CONFIG, "")]);
    repo.run_shell("git checkout maths.py");
    repo.write_file("test_half.py", &[HEADER, REPRO_TEST].concat());
    repo.run_shell("reprogate confirm -- python3 -m unittest test_half");
    repo.replace_in_file("maths.py", "//", "/");
    let counter = "import os\nopen(os.environ['HOME'] + '/runs', 'a').write('.')\n";
    repo.write_file(
        "test_a.py",
        &[counter, HEADER, "    def test_even(self):\n        half(2)\n"].concat(),
    );
    let skipped = "    @unittest.skip('later')\n    def test_later(self):\n        pass\n";
    repo.write_file("test_b.py", &[HEADER, skipped, REPRO_TEST].concat());
    let tests =
        repo.run_command("reprogate verify --json").assert_success().parse_json()["tests"].take();
    let expected = json!([
        {"name": "T > test_even", "file": "test_a.py", "base": "passed", "head": "passed"},
        {"name": "T > test_later", "file": "test_b.py", "base": "skipped", "head": "skipped"},
        {"name": "T > test_odd", "file": "test_b.py", "base": "failed", "head": "passed"},
        {"name": "T > test_odd", "file": "test_half.py", "base": "failed", "head": "passed"},
    ]);
    assert_eq!((tests, repo.run_shell("cat $HOME/runs")), (expected, "..".to_owned()));
}
