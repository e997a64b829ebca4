//! Tests embedded in source, documentation and build files.

use crate::test_repo::TestRepo;

const LIB: &str = "src/lib.rs";
const MANIFEST: &str = "[package]\nname = \"half\"\nversion = \"1.0.0\"\nedition = \"2024\"\n";
const RUST_SOURCE: &str = "pub fn half(n: f64) -> f64 {\n    (n / 2.0).floor()\n}\n";
const PYTHON_SOURCE: &str = "def half(n):\n    return n // 2\n";

#[test]
fn rust_doctest_can_be_confirmed_and_is_then_locked() {
    let repo = TestRepo::init_on_bug_branch(&[
        ("Cargo.toml", MANIFEST),
        (LIB, RUST_SOURCE),
        (".gitignore", "/target\n"),
    ]);
    repo.write_as_agent(
        LIB,
        &format!("/// ```\n/// assert_eq!(half::half(3.0), 1.5);\n/// ```\n{RUST_SOURCE}"),
    )
    .assert_no_output();
    repo.run_as_agent("reprogate confirm -- cargo test --doc").assert_success();
    repo.edit_as_agent(LIB, "1.5", "1.0").assert_blocked("reprogate amend");
    repo.edit_as_agent(LIB, "(n / 2.0).floor()", "n / TWO").assert_no_output();
    // A doctest's name contains its line number, which this edit changes.
    repo.write_as_agent(LIB, &format!("const TWO: f64 = 2.0;\n\n{}", repo.read_file(LIB)))
        .assert_no_output();
    repo.run_stop_hook().assert_no_output();
    repo.verify_in_ci("").assert_proven();
}

#[test]
#[ignore = "needs python"]
fn python_doctest_can_be_confirmed_and_is_then_locked() {
    let repo = TestRepo::init_on_bug_branch(&[("half.py", PYTHON_SOURCE)]);
    repo.run_pre_shell_hook("sed -i s,//,/, half.py").assert_blocked("is locked");
    repo.edit_as_agent("half.py", ":\n", ":\n    '''\n    >>> half(3)\n    1.5\n    '''\n")
        .assert_no_output();
    repo.edit_as_agent("half.py", "//", "/").assert_blocked("is locked");
    repo.run_as_agent("reprogate confirm -- python3 -m doctest half.py").assert_success();
    repo.edit_as_agent("half.py", "1.5", "1").assert_blocked("reprogate amend");
    repo.edit_as_agent("half.py", "//", "/").assert_no_output();
    repo.verify_in_ci("").assert_proven();
}

#[test]
#[ignore = "needs python"]
fn only_doctests_run_by_repro_are_locked() {
    let example = ">>> from half import half\n>>> half(3)\n1.5\n";
    let repo = TestRepo::init_on_bug_branch(&[("half.py", PYTHON_SOURCE), ("GUIDE.md", example)]);
    repo.write_as_agent("README.md", &format!("Halves.\n\n{example}")).assert_no_output();
    repo.run_as_agent("reprogate confirm -- python3 -m doctest README.md").assert_success();
    repo.edit_as_agent("README.md", "1.5", "1").assert_blocked("reprogate amend");
    repo.edit_as_agent("README.md", "Halves", "It halves").assert_no_output();
    repo.edit_as_agent("GUIDE.md", "1.5", "1").assert_no_output();
    repo.edit_as_agent("half.py", "//", "/").assert_no_output();
    repo.verify_in_ci("").assert_proven();
}

#[test]
#[ignore = "needs make"]
fn makefile_test_list_allows_additions_and_blocks_removals() {
    let makefile = "TESTS = two\ncheck:\n\tfor t in $(TESTS); do sh tests/$$t.sh || exit 1; done\n";
    let format_test = |n: u8| format!("test $(sh twice.sh {n}) = {}\n", n * 2);
    let repo = TestRepo::init_on_bug_branch(&[
        ("Makefile", makefile),
        ("twice.sh", "echo $(($1 + 2))\n"),
        ("tests/two.sh", &format_test(2)),
    ]);
    repo.write_as_agent("tests/three.sh", &format_test(3)).assert_no_output();
    repo.edit_as_agent("Makefile", "= two", "= two three").assert_no_output();
    repo.edit_as_agent("Makefile", "TESTS =", "SHELL = true\nTESTS =").assert_blocked("is locked");
    repo.run_as_agent("reprogate confirm -- make check").assert_success();
    repo.edit_as_agent("Makefile", "two three", "three").assert_blocked("reprogate amend");
    repo.edit_as_agent("twice.sh", "+", "*").assert_no_output();
    assert_eq!(repo.verify_in_ci("").assert_proven(), ["weak-evidence record:1"]);
}
