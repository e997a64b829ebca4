//! In CI, `verify` does not trust the record: it reruns the proof with the base commit's config.

use crate::fixture::*;
use crate::test_repo::TestRepo;

const GITHUB_VARIABLES: &str = "GITHUB_ACTIONS=true GITHUB_HEAD_REF=bug/1 GITHUB_BASE_REF=main \
                      GITHUB_STEP_SUMMARY=~/summary.md";

#[test]
fn fix_without_repro_fails_regardless_of_branch_config() {
    let repo = create_locked_repo();
    repo.replace_in_file(SOURCE, BUG, FIX);
    repo.write_file(CONFIG, "branches = []\n[paths]\nfree = ['**']\n");
    repo.verify_in_ci("").assert_failure("source changed with no repro");
    repo.run_shell("git branch -m feature/a");
    repo.verify_in_ci("").assert_success();
    repo.verify_in_ci("--require").assert_failure("no repro");
}

#[test]
fn verify_fails_if_test_passes_on_base() {
    let repo = create_fixed_repo();
    repo.write_file(TEST, "test_last() { true; }\n");
    repo.verify_in_ci("").assert_failure("passes on base's source");
}

#[test]
fn pull_request_merge_commit_is_proven() {
    let repo = create_fixed_repo();
    repo.commit_all();
    repo.run_shell("git switch -q main && echo '#' >> lib/latest.sh");
    let runner = repo.commit_and_clone("");
    runner.run_shell(
        "git switch -q --detach && git branch -D main && git merge -q --no-edit origin/bug/1",
    );
    assert_eq!(
        runner.run_command(&format!("{GITHUB_VARIABLES} reprogate verify --json")).assert_proven(),
        [""; 0]
    );
    assert!(runner.read_file("../summary.md").starts_with("## ✅ Proven"));
    assert_eq!(runner.run_shell("git status --short --ignored"), "");
}

#[test]
fn gitlab_variables_supply_branch_and_base() {
    let repo = create_locked_repo();
    repo.replace_in_file(SOURCE, BUG, FIX);
    let runner = repo.commit_and_clone("");
    runner.run_shell("git switch -q --detach");
    runner.run_command("reprogate verify").assert_inconclusive("--branch NAME");
    let variables = "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=bug/1 \
                     CI_MERGE_REQUEST_DIFF_BASE_SHA=$(git rev-parse origin/main)";
    runner.run_command(&format!("{variables} reprogate verify")).assert_failure("no repro");
}

#[test]
fn shallow_clone_is_inconclusive_until_hinted_command_runs() {
    let runner = create_fixed_repo().commit_and_clone("--depth 1");
    let output = runner.run_command("reprogate verify");
    runner.run_shell(output.assert_inconclusive("shallow").stdout.split('`').nth(1).unwrap());
    runner.run_command("reprogate verify --json").assert_proven();
}

#[test]
fn untrusted_output_is_escaped_in_log_and_summary() {
    let untrusted_text =
        "```\n</td></table><script>\n::error::owned\n\x1b]0;title\x07\x1b[2J\u{9b}2J\n";
    let repo =
        TestRepo::init_on_bug_branch(&extend_fixture(&[("tests/hostile.txt", untrusted_text)]));
    // A report publishes the YAML block of a TAP result, and no other output.
    repo.write_as_agent("tests/helper.sh", "echo '  ---'; cat tests/hostile.txt; echo '  ...'\n")
        .assert_no_output();
    repo.reproduce_bug();
    repo.apply_fix().assert_no_output();
    repo.run_as_agent("reprogate amend '<img src=x>\n::error::owned'").assert_success();
    repo.assert_stop_allowed();

    let runner = repo.commit_and_clone("");
    let output = runner.run_command(&format!("{GITHUB_VARIABLES} reprogate verify"));
    let log =
        &output.assert_success().assert_not_contains("\x1b").assert_not_contains("\u{9b}").stdout;
    let token = log.lines().next().unwrap().strip_prefix("::stop-commands::").unwrap();
    let (_, workflow_commands) = log.rsplit_once(&format!("\n::{token}::\n")).unwrap();
    assert!(
        workflow_commands.starts_with("::warning ") && workflow_commands.lines().count() == 1,
        "{workflow_commands}"
    );

    let summary = runner.read_file("../summary.md");
    let outside_fences: String = summary.split("````").step_by(2).collect();
    assert!(summary.contains("<script>") && !summary.contains('\x1b'), "{summary}");
    assert!(!outside_fences.contains("<script") && !outside_fences.contains("<img"), "{summary}");
}

#[test]
fn code_in_directory_with_cache_name_is_source() {
    let repo = create_locked_repo();
    repo.write_as_agent("app/target/__init__.py", "").assert_blocked("is locked");
    repo.write_file("app/target/deep/fix.py", "");
    repo.verify_in_ci("").assert_failure("source changed with no repro: app/target/deep/fix.py");
}

#[test]
fn branch_can_fix_invalid_base_config() {
    let repo = TestRepo::init_on_main(FIXTURE_FILES);
    repo.run_shell(
        "echo oops >> .reprogate/config.toml && git commit -qam Oops && git switch -qc mend",
    );
    repo.verify_in_ci("").assert_inconclusive("line 2");
    repo.replace_in_file(CONFIG, "oops", "");
    repo.verify_in_ci("").assert_success();
}

#[test]
fn merge_queue_verifies_against_merge_group_base() {
    let repo = create_fixed_repo();
    repo.commit_all();
    let runner = repo.commit_and_clone("");
    runner.run_shell(
        "git switch -q --detach origin/main && echo '#' >> lib/latest.sh && git commit -qam Ahead",
    );
    let base_commit = runner.run_shell("git rev-parse HEAD");
    runner.write_file(
        "../event",
        &format!(r#"{{"merge_group": {{"base_sha": "{}"}}}}"#, base_commit.trim()),
    );
    runner.run_shell("git merge -q --no-edit origin/bug/1");
    let verify = "GITHUB_ACTIONS=true GITHUB_EVENT_PATH=../event reprogate verify --branch=bug/1";
    runner
        .run_command(verify)
        .assert_success()
        .assert_contains("proven")
        .assert_contains(SOURCE)
        .assert_not_contains(OTHER_SOURCE);
}

#[test]
fn annotations_and_summary_respect_github_limits() {
    let repo = create_fixed_repo();
    repo.run_shell("for n in $(seq 12); do mkdir p$n && echo '[pytest]' > p$n/pytest.ini; done");
    let runner = repo.commit_and_clone("");
    runner.write_file("../summary.md", &"x".repeat((1 << 20) - 300));
    let output = runner.run_command(&format!("{GITHUB_VARIABLES} reprogate verify"));
    assert_eq!(output.assert_contains("::notice ").stdout.matches("\n::warning ").count(), 10);
    let summary = runner.read_file("../summary.md");
    assert!(summary.len() <= 1 << 20 && summary.contains("report is truncated"));
}
