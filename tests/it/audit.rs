//! `audit` proves past fixes, and writes nothing to the checkout.

use crate::fixture::*;
use crate::test_repo::TestRepo;

const WORKTREE_SNAPSHOT_COMMAND: &str = "git rev-parse HEAD; git --no-optional-locks status --short; cksum .git/index lib/* tests/* README.md notes.txt";

/// Creates a repository with three fix commits, one feature commit and uncommitted changes.
fn create_history() -> TestRepo {
    let repo = TestRepo::with_files(FIXTURE_FILES);
    repo.run_shell("git init -q && git add -A && git commit -qm Start");
    let file_modifying_test = "test_more() {\n  echo stray >> README.md\n}\n";
    for (subject, files) in [
        (
            "Fix last",
            &[(SOURCE, repo.read_file(SOURCE).replace(BUG, FIX)), (TEST, REPRO.to_owned())][..],
        ),
        ("Add a version", &[(OTHER_SOURCE, "VERSION=2\n".to_owned())]),
        ("fix: wrong version", &[(OTHER_SOURCE, "VERSION=3\n".to_owned())]),
        (
            "Fix a crash",
            &[
                (OTHER_SOURCE, "VERSION=4\n".to_owned()),
                ("tests/more_test.sh", file_modifying_test.to_owned()),
            ],
        ),
    ] {
        for (path, text) in files {
            repo.write_file(path, text);
        }
        repo.run_shell(&format!("git add -A && git commit -qm '{subject}'"));
    }
    repo.run_shell("echo '# mine' >> lib/list.sh; echo mine > notes.txt");
    repo
}

pub fn list_audit_verdicts(repo: &TestRepo, options: &str) -> Vec<String> {
    let commits = repo
        .run_command(&format!("reprogate audit --json {options}"))
        .assert_success()
        .parse_json()["commits"]
        .take();
    let format_row =
        |row: &serde_json::Value| format!("{} {}", row["subject"], row["verdict"]).replace('"', "");
    commits.as_array().unwrap().iter().map(format_row).collect()
}

#[test]
fn audit_verifies_each_fix_against_parent_and_preserves_worktree() {
    let repo = create_history();
    let before = repo.run_shell(WORKTREE_SNAPSHOT_COMMAND);
    assert_eq!(
        list_audit_verdicts(&repo, ""),
        ["Fix a crash not-proven", "fix: wrong version not-proven", "Fix last proven"]
    );
    assert_eq!(repo.run_shell(WORKTREE_SNAPSHOT_COMMAND), before);
}

#[test]
fn audit_selects_commits_by_range_and_shard() {
    let repo = create_history();
    assert_eq!(list_audit_verdicts(&repo, "--shard 2/2"), ["fix: wrong version not-proven"]);
    repo.run_command("reprogate audit HEAD~4..HEAD~2")
        .assert_success()
        .assert_contains("1 of 1 fixes had a test that failed first");
    repo.run_command("reprogate audit nowhere").assert_inconclusive("nowhere");
}

#[test]
fn subject_is_redacted_unless_committed_file_contains_value() {
    let repo = create_history();
    repo.write_file(OTHER_SOURCE, "VERSION=5 # team@example.org\n");
    repo.run_shell("git commit -qm 'Fix mail from team@example.org to kim@customer.example' lib");
    let output = repo.run_command("reprogate audit HEAD~1..HEAD");
    output
        .assert_success()
        .assert_contains("Fix mail from team@example.org to ***")
        .assert_not_contains("kim@");
}

/// Creates a repository whose `commits` each write a version to `OTHER_SOURCE`, with a test script.
fn create_versioned_history(commits: &[(&str, &str, &str)]) -> TestRepo {
    let repo =
        TestRepo::with_files(&[(OTHER_SOURCE, "VERSION=0\n"), (CONFIG, "repro = 'sh {file}'\n")]);
    repo.run_shell("git init -q && git add -A && git commit -qm Start");
    for (index, (subject, source, test)) in commits.iter().enumerate() {
        repo.write_file(OTHER_SOURCE, source);
        if !test.is_empty() {
            repo.write_file(
                &format!("tests/{index}_test.sh"),
                &format!(". ./{OTHER_SOURCE}\n{test}\n"),
            );
        }
        repo.run_shell(&format!("git add -A && git commit -qm '{subject}'"));
    }
    repo
}

#[test]
fn audit_chooses_commits_by_message_and_diff_and_counts_others_apart() {
    let repo = create_versioned_history(&[
        ("Preserve the version", "VERSION=1\n", "[ $VERSION = 1 ]"),
        ("Fix the wording", "# The version.\nVERSION=1\n", ""),
        ("Fix lint errors", "VERSION=2\n", ""),
        ("feat: a new version", "VERSION=3\n", "[ $VERSION = 3 ]"),
        ("Fix the version", "VERSION=4\n", ""),
    ]);
    assert_eq!(
        list_audit_verdicts(&repo, ""),
        ["Fix the version not-proven", "Preserve the version proven"]
    );
    repo.run_command("reprogate audit")
        .assert_contains("0 of 1 fixes had a test that failed first; of 1 other commits that change source and tests, 1 had");
}

#[test]
fn audit_falls_back_to_one_job_if_tests_collide() {
    // Each test waits for the other job to start, and fails while that job holds the lock.
    let test = |version: u32| {
        format!(
            "mkdir $HOME/lock || {{ touch $HOME/collided; exit 1; }}
            for _ in $(seq 300); do [ -e $HOME/collided ] || sleep 0.1; done
            rmdir $HOME/lock; [ $VERSION -ge {version} ]"
        )
    };
    let repo = create_versioned_history(&[
        ("Fix one", "VERSION=1\n", &test(1)),
        ("Fix two", "VERSION=2\n", &test(1)),
    ]);
    assert_eq!(list_audit_verdicts(&repo, "--jobs 2"), ["Fix two not-proven", "Fix one proven"]);
}

#[test]
fn interrupted_audit_prints_totals_so_far() {
    let repo = create_versioned_history(&[
        ("Fix one", "VERSION=1\n", "kill -INT $PPID; sleep 60"),
        ("Fix two", "VERSION=2\n", "[ $VERSION = 2 ]"),
    ]);
    repo.run_command("reprogate audit --jobs 1")
        .assert_inconclusive("interrupted: 1 of 1 fixes")
        .assert_contains("Fix two");
}
