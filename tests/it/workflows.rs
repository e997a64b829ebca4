//! Bugs started from a job, a traceback or `hunt`, and regressions.

use serde_json::json;

use crate::fixture::*;
use crate::test_repo::TestRepo;

#[test]
fn job_allows_one_repair_per_day_and_requires_origin() {
    let repo = TestRepo::init_on_main(&extend_fixture(&[(CONFIG, "notify = 'cat > ~/page'\n")]));
    repo.run_as_agent("reprogate start menu-fails --here --job menu").assert_success();
    repo.assert_locked();
    repo.run_command("reprogate verify").assert_failure("the job menu has no repro");
    repo.write_as_agent(TEST, REPRO).assert_no_output();
    repo.run_confirm("").assert_failure("--origin FILE:LINE");
    repo.run_confirm("--origin lib/list.sh:2 --affects menus").assert_success();
    repo.run_command("reprogate start other --here --job mail")
        .assert_failure("the user has been notified");
    repo.apply_fix().assert_no_output();
    repo.run_stop_hook().assert_no_output();
    repo.commit_all();
    repo.run_command("reprogate start again --here --job menu")
        .assert_failure("the user has been notified");
    assert!(repo.read_file("../page").contains("the job menu failed again"));
    repo.run_command("reprogate start other --here --job mail")
        .assert_success()
        .assert_contains("also failed: menu");
}

#[test]
fn sentry_event_sets_expected_error_without_storing_user_data() {
    let repo = TestRepo::init_on_main(FIXTURE_FILES);
    let frame =
        json!({ "filename": "/srv/app/lib/list.sh", "lineno": 2, "vars": { "card": "4242" } });
    let error = json!({ "type": "WrongWord", "value": "for a@example.invalid", "stacktrace": { "frames": [frame] } });
    let event = json!({ "exception": { "values": [error] }, "request": { "cookies": "sid=4242" } });
    repo.run_with_stdin("reprogate start 7 --from -", "a log line").assert_inconclusive("Sentry");
    repo.run_with_stdin("reprogate start 7 --from -", &event.to_string())
        .assert_success()
        .assert_contains("at lib/list.sh:2");
    repo.run_command("sh repro/7.sh").assert_no_output();
    repo.run_as_agent("reprogate start again --here")
        .assert_success()
        .assert_contains("must fail with `WrongWord`");
    repo.write_as_agent(TEST, REPRO).assert_no_output();
    repo.run_confirm("").assert_failure("WrongWord");
    repo.write_as_agent(TEST, "test_last() { [ $(last a b) = b ] || ! echo WrongWord; }\n")
        .assert_no_output();
    repo.run_confirm("").assert_success();
    repo.run_command("cat repro/* .reprogate/bugs/*")
        .assert_success()
        .assert_not_contains("\"4242")
        .assert_not_contains("=4242")
        .assert_not_contains("a@example");
}

#[test]
fn hunt_appends_each_hypothesis_after_user_text() {
    let notes = "\u{feff}# Ours\r\n\r\nKeep this.";
    let repo =
        TestRepo::init_on_main(&extend_fixture(&[("BUG_TRACKING.md", notes), (TEST, REPRO)]));
    repo.write_file("tests/one_test.sh", "test_one() { true; }\n");
    repo.run_command("reprogate hunt '<b>one' -- sh tests/run.sh tests/one_test.sh")
        .assert_failure("tests/one_test.sh");
    repo.run_command("reprogate hunt typo -- no-such-runner").assert_failure("H2 broken");
    repo.run_command(&format!("reprogate hunt 'last is first' -- {REPRO_COMMAND}"))
        .assert_success();
    let tracking_file = repo.read_file("BUG_TRACKING.md");
    assert!(
        tracking_file.starts_with(notes)
            && tracking_file.contains("\r\n## H1 refuted: &lt;b&gt;one\r\n"),
        "{tracking_file}"
    );
    repo.run_command("reprogate start last && reprogate confirm --hunt 3")
        .assert_success()
        .assert_contains("test_last fails");
}

#[test]
fn replay_detects_regression_in_one_shard() {
    let repo = create_fixed_repo();
    repo.run_stop_hook().assert_no_output();
    repo.commit_all();
    repo.run_shell("git switch -q main && git merge -q bug/1");
    repo.run_command("reprogate replay").assert_success().assert_contains("1 still fixed");
    repo.replace_in_file(SOURCE, FIX, BUG);
    repo.run_command("reprogate replay --shard 1/2")
        .assert_failure("regressed: .reprogate/bugs/bug-1-");
    repo.run_command("reprogate replay --shard 2/2").assert_success();
    repo.run_command("reprogate log")
        .assert_success()
        .assert_contains("1 fixed")
        .assert_contains("1 regressed");
    repo.write_file(TEST, "test_renamed() { true; }\n");
    repo.run_command("reprogate replay").assert_inconclusive("1 unknown");
}

#[test]
fn start_converts_free_text_to_branch_name() {
    let repo = TestRepo::init_on_main(FIXTURE_FILES);
    repo.run_command("reprogate start '#12: the mean is wrong.'")
        .assert_success()
        .assert_contains("bug/12-the-mean-is-wrong is");
}

fn create_merged_repo() -> TestRepo {
    let repo = create_fixed_repo();
    repo.run_stop_hook().assert_no_output();
    repo.commit_all();
    repo.run_shell("git switch -q main && git merge -q bug/1");
    repo
}

#[test]
fn log_lists_each_event_once_with_or_without_event_log() {
    let repo = create_merged_repo();
    let clone = repo.commit_and_clone("");
    clone
        .run_command("reprogate log")
        .assert_success()
        .assert_contains("bug/1")
        .assert_contains("test_last fails")
        .assert_contains("1 fixed");
    for checkout in [&repo, &clone] {
        let log = checkout.run_shell("reprogate log bug/1 --json");
        for kind in ["started", "confirmed", "proven"] {
            assert_eq!(log.matches(&format!("\"kind\": \"{kind}\"")).count(), 1, "{log}");
        }
    }
}

#[test]
fn replay_finds_moved_and_renamed_test() {
    let repo = create_merged_repo();
    repo.run_shell(&format!("git mv {TEST} tests/end_test.sh && git commit -qm Move"));
    repo.run_shell("git mv tests/end_test.sh 'tests/é b_test.sh' && git commit -qm Again");
    repo.run_command("reprogate replay").assert_success().assert_contains("1 still fixed");
    repo.replace_in_file("tests/é b_test.sh", "test_last", "test_end");
    repo.run_command("GITHUB_ACTIONS=true reprogate replay")
        .assert_success()
        .assert_contains("::group::")
        .assert_contains("ok 1 test_end");
    repo.replace_in_file(SOURCE, FIX, BUG);
    repo.run_command("reprogate replay").assert_failure("1 regressed");
}
