//! The number of suite runs and output bytes per bug.

use crate::fixture::{
    CONFIG, EXISTING_TEST, REPRO, SOURCE, TEST, create_fixed_repo, extend_fixture,
};
use crate::test_repo::TestRepo;

const RUN_COUNTING_CONFIG: &str = "suite = \"printf x >> ~/runs; sh tests/run.sh\"\n";
const ADDITIONAL_TEST: (&str, &str) =
    ("tests/more_test.sh", "test_more() {\n  [ \"$(last a)\" = a ]\n}\n");

fn create_fixed_repo_with_config(config: &str) -> TestRepo {
    let repo = TestRepo::init_on_bug_branch(&extend_fixture(&[(CONFIG, config)]));
    repo.reproduce_bug();
    repo.apply_fix().assert_no_output();
    repo
}

#[test]
fn added_test_and_changelog_need_one_suite_run() {
    let repo = create_fixed_repo_with_config(RUN_COUNTING_CONFIG);
    repo.write_as_agent(ADDITIONAL_TEST.0, ADDITIONAL_TEST.1).assert_no_output();
    repo.assert_stop_requires_verify();
    repo.write_as_agent("CHANGELOG.md", "Fixed.\n").assert_no_output();
    assert_eq!(repo.run_command("reprogate report --json").parse_json()["verdict"], "proven");
    repo.run_as_agent("reprogate verify").assert_success();
    repo.run_stop_hook().assert_no_output();
    assert_eq!(repo.get_run_count(), 1);
}

#[test]
fn suite_runs_confirmed_version_of_disabled_existing_test() {
    let repo = create_fixed_repo();
    repo.replace_in_file(SOURCE, "echo $#", "echo 0");
    repo.replace_in_file(EXISTING_TEST, "{\n", "{\n  return\n");
    repo.write_file(ADDITIONAL_TEST.0, ADDITIONAL_TEST.1);
    repo.run_command("reprogate verify").assert_failure("test_count");
}

#[test]
fn documentation_referenced_by_test_invalidates_proof() {
    let repo = create_fixed_repo();
    repo.write_file(ADDITIONAL_TEST.0, "test_readme() {\n  grep -q list README.md\n}\n");
    repo.run_command("reprogate verify").assert_success();
    repo.write_file("README.md", "# other\n");
    repo.run_command("reprogate verify").assert_failure("test_readme");
}

#[test]
fn local_suite_false_defers_suite_to_ci() {
    let repo =
        create_fixed_repo_with_config(&format!("{RUN_COUNTING_CONFIG}local_suite = false\n"));
    repo.run_command("reprogate verify").assert_success().assert_contains("not run locally");
    repo.run_command("reprogate report")
        .assert_contains("not run locally")
        .assert_not_contains("no new failure");
    assert_eq!(repo.get_run_count(), 0);
    repo.verify_in_ci("").assert_proven();
    assert_eq!(repo.get_run_count(), 2, "with the fix, and without it");
}

#[test]
fn cached_failure_is_labeled_as_cached() {
    let repo = create_fixed_repo();
    repo.edit_as_agent(SOURCE, "- 1", "- 2").assert_no_output();
    repo.run_stop_hook().assert_blocked("still fails: test_last\n");
    repo.run_stop_hook().assert_blocked("cached from the last run");
}

#[test]
fn agent_output_is_truncated_and_log_is_complete() {
    let repo = TestRepo::init_on_bug_branch(&extend_fixture(&[(
        "tests/helper.sh",
        "seq -f 'log %g' 5000\n",
    )]));
    repo.write_file(TEST, REPRO);
    let confirmed = repo
        .run_confirm("")
        .assert_success()
        .assert_contains("not ok 1 test_last")
        .get_combined_output();
    assert!(confirmed.len() <= 2000, "{confirmed}");
    let log = confirmed.lines().find_map(|line| line.strip_prefix("full log: ")).unwrap();
    assert!(std::fs::read_to_string(log).unwrap().contains("\nlog 2500\n"));
    repo.edit_unrelated_source();
    assert!(
        repo.run_command("reprogate verify")
            .assert_failure("not ok 1 test_last")
            .get_combined_output()
            .len()
            <= 8000
    );
    repo.apply_fix().assert_no_output();
    assert!(
        repo.run_command("reprogate verify").assert_success().get_combined_output().len() <= 2000
    );
}

#[test]
fn ci_log_groups_output_and_disables_workflow_commands() {
    let repo = create_fixed_repo();
    repo.commit_all();
    let verify = |service: &str| {
        let line = format!("{service}=true reprogate verify --base main --branch bug/1");
        repo.commit_and_clone("")
            .run_command(&line)
            .assert_success()
            .assert_contains("ok 1 test_count")
            .stdout
            .clone()
    };
    let (mut resume_token, mut workflow_commands) = (None, Vec::new());
    let log = verify("GITHUB_ACTIONS");
    for line in log.lines() {
        match (&resume_token, line.strip_prefix("::stop-commands::")) {
            (None, Some(token)) => resume_token = Some(format!("::{token}::")),
            (None, None) => workflow_commands.push(line),
            (Some(end), _) if end == line => resume_token = None,
            _ => {}
        }
    }
    assert_eq!(workflow_commands, ["::group::Output", "::endgroup::"].repeat(3));
    let log = repo.run_command("GITLAB_CI=true reprogate hunt claim -- sh tests/run.sh").stdout;
    assert!(log.contains("\x1b[0Ksection_start:") && log.contains("\x1b[0Ksection_end:"), "{log}");
}
