//! Every run of the same code counts towards a verdict.

use crate::fixture::*;
use crate::test_repo::TestRepo;

const VERIFY: &str = "reprogate verify --json -- sh tests/check.sh";

/// Creates a change that fixes nothing, with a repro that passes in the runs that match `pattern`.
fn create_flaky_repro(pattern: &str) -> TestRepo {
    let repo = create_locked_repo();
    repo.write_file(OTHER_SOURCE, "VERSION=2\n");
    let check =
        format!("printf x >> ~/runs; case $(($(wc -c < ~/runs))) in {pattern}) ;; *) false; esac");
    repo.write_file("tests/check.sh", &check);
    repo
}

#[test]
fn failure_after_passing_run_counts_as_flaky() {
    for environment in ["", "CI=true"] {
        let repo = create_flaky_repro("2");
        repo.run_command(&format!("{environment} {VERIFY}")).assert_failure("flaky-still-fails");
        assert_eq!(
            repo.run_command("reprogate report --json").parse_json()["verdict"],
            "not-proven"
        );
    }
}

#[test]
fn failure_in_earlier_verify_counts_as_flaky() {
    let repo = create_flaky_repro("4");
    repo.run_command(VERIFY).assert_failure("still-fails");
    repo.run_command(VERIFY).assert_failure("flaky-still-fails");
}

#[test]
fn pass_on_base_in_earlier_verify_counts_as_flaky() {
    let repo = create_flaky_repro("1|2|4");
    repo.run_command(VERIFY).assert_failure("passes-without-fix");
    repo.run_command(VERIFY).assert_failure("flaky-still-fails");
}

#[test]
fn repeated_passes_after_failure_are_listed_as_weak_evidence() {
    let repo = create_flaky_repro("[4-9]|??");
    repo.run_command(VERIFY).assert_failure("still-fails");
    assert!(
        repo.run_command(VERIFY)
            .assert_proven()
            .contains(&"weak-evidence tests/check.sh:1".to_owned())
    );
}
