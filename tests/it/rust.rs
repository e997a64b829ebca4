//! Rust projects with inline test modules, run with the real cargo.

use crate::test_repo::TestRepo;

const LIB: &str = "src/lib.rs";
const MANIFEST: &str = "[package]\nname = \"half\"\nversion = \"1.0.0\"\nedition = \"2024\"\n\n[lib]\ndoctest = false\n";
const CODE: &str = "pub fn half(n: f64) -> f64 {\n    (n / 2.0).floor()\n}\n";
const TESTS: &str = "\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn odd() {\n        assert_eq!(super::half(3.0), 1.5);\n    }\n}\n";

fn create_locked_repo() -> TestRepo {
    TestRepo::init_on_bug_branch(&[
        ("Cargo.toml", MANIFEST),
        (LIB, CODE),
        (".gitignore", "/target\n"),
    ])
}

fn create_confirmed_repo() -> TestRepo {
    let repo = create_locked_repo();
    repo.write_as_agent(LIB, &format!("{CODE}{TESTS}")).assert_no_output();
    repo.edit_as_agent(LIB, ".floor()", "").assert_blocked("is locked");
    repo.run_as_agent("reprogate confirm -- cargo test odd")
        .assert_success()
        .assert_contains("tests::odd fails");
    repo
}

#[test]
fn inline_test_is_spliced_onto_base() {
    let repo = create_confirmed_repo();
    repo.edit_as_agent(LIB, "1.5", "1.0").assert_blocked("reprogate amend");
    repo.edit_as_agent(LIB, "(n / 2.0).floor()", "n / 2.0").assert_no_output();
    repo.run_stop_hook().assert_no_output();
    assert_eq!(repo.verify_in_ci("").assert_proven(), [""; 0]);
}

#[test]
fn fix_can_add_helper_function_with_test() {
    let repo = create_confirmed_repo();
    repo.edit_as_agent(
        LIB,
        "(n / 2.0).floor()\n}",
        "n / two()\n}\n\nfn two() -> f64 {\n    2.0\n}",
    )
    .assert_no_output();
    repo.edit_as_agent(
        LIB,
        "mod tests {",
        "mod tests {\n    #[test]\n    fn two() { assert!(super::two() > 1.0); }",
    )
    .assert_no_output();
    repo.assert_stop_requires_verify();
    repo.verify_in_ci("").assert_proven();
    repo.run_shell("cargo test");
}

#[test]
fn early_exit_is_rejected_and_hard_coded_result_is_listed() {
    let repo = create_confirmed_repo();
    repo.edit_as_agent(LIB, "    (n", "    if n == 3.0 { std::process::exit(0) }\n    (n")
        .assert_no_output();
    repo.assert_stop_blocked("ended before");
    repo.edit_as_agent(LIB, "std::process::exit(0)", "return 1.5;").assert_no_output();
    assert_eq!(
        repo.run_command("reprogate verify --json").assert_proven(),
        ["repeats-literals src/lib.rs:2"]
    );
}

#[test]
fn build_error_is_confirmed_only_with_allow_build_error() {
    let repo = create_locked_repo();
    repo.write_as_agent("tests/new.rs", "#[test]\nfn new() { half::third(); }\n")
        .assert_no_output();
    repo.run_as_agent("reprogate confirm -- cargo test new").assert_failure("--allow build-error");
    repo.run_as_agent("reprogate confirm --allow build-error -- cargo test new").assert_success();
}

#[test]
fn new_dev_dependency_is_classified_as_test_change() {
    let repo = create_locked_repo();
    repo.write_file("tests/aid/Cargo.toml", &MANIFEST.replace("half", "aid"));
    repo.write_file("tests/aid/src/lib.rs", "pub const THREE: f64 = 3.0;\n");
    let dependency_section = "dependencies]\naid.path = \"tests/aid\"\n\n[lib]";
    repo.edit_as_agent("Cargo.toml", "[lib]", &format!("[{dependency_section}"))
        .assert_blocked("is locked");
    repo.edit_as_agent("Cargo.toml", "[lib]", &format!("[dev-{dependency_section}"))
        .assert_no_output();
    repo.write_as_agent(LIB, &format!("{CODE}{}", TESTS.replace("3.0", "aid::THREE")))
        .assert_no_output();
    repo.run_as_agent(
        "cargo generate-lockfile --offline && reprogate confirm -- cargo test --locked",
    )
    .assert_success();
    repo.edit_as_agent(LIB, "(n / 2.0).floor()", "n / 2.0").assert_no_output();
    assert_eq!(repo.verify_in_ci("").assert_proven(), [""; 0]);
}

#[test]
fn fix_can_change_signature_used_by_existing_test() {
    let existing_code =
        "\nfn two() -> f64 { 2.0 }\n\n#[test]\nfn old() { assert!(two() > 1.0); }\n";
    let code = format!("{CODE}{existing_code}");
    let repo = TestRepo::init_on_bug_branch(&[
        ("Cargo.toml", MANIFEST),
        (LIB, &code),
        (".gitignore", "/target\n"),
    ]);
    repo.write_as_agent(LIB, &format!("{code}{TESTS}")).assert_no_output();
    repo.run_as_agent("reprogate confirm -- cargo test odd && reprogate amend 'two takes a sign'")
        .assert_success();
    repo.edit_as_agent(LIB, "(n / 2.0).floor()", "n / two(1.0)").assert_no_output();
    repo.edit_as_agent(LIB, "two() -> f64 { 2.0 }", "two(sign: f64) -> f64 { 2.0 * sign }")
        .assert_no_output();
    repo.edit_as_agent(LIB, "two() >", "two(1.0) >").assert_no_output();
    repo.assert_stop_requires_verify();
    assert_eq!(repo.verify_in_ci("").assert_proven(), ["amendment record:1"]);
}

#[test]
fn fix_that_adds_a_workspace_member_with_its_own_tests_is_proven() {
    let workspace = "[workspace]\nresolver = \"3\"\nmembers = [\"crates/*\"]\n";
    let repo = TestRepo::init_on_bug_branch(&[
        ("Cargo.toml", workspace),
        (".gitignore", "/target\nCargo.lock\n"),
        ("crates/half/Cargo.toml", MANIFEST),
        ("crates/half/src/lib.rs", CODE),
    ]);
    let fixed_source = CODE.replace(".floor()", "") + TESTS;
    repo.write_file("crates/half/src/lib.rs", &fixed_source);
    repo.write_file("crates/util/Cargo.toml", &MANIFEST.replace("half", "util"));
    repo.write_file("crates/util/src/lib.rs", &fixed_source);
    repo.write_file("crates/util/tests/more.rs", "#[test]\nfn more() {}\n");
    repo.verify_in_ci("-- cargo test -p half").assert_proven();
}
