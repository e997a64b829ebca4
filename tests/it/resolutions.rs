//! Resolutions other than a fix.

use serde_json::json;

use crate::fixture::*;
use crate::test_repo::TestRepo;

#[test]
fn session_start_prints_instructions_or_start_hint() {
    let start = json!({ "hook_event_name": "SessionStart" });
    create_confirmed_repo()
        .run_hook("session-start", start.clone())
        .assert_success()
        .assert_contains("1. Reproduce")
        .assert_contains(REPRO_COMMAND);
    let main = TestRepo::init_on_main(FIXTURE_FILES);
    main.run_hook("session-start", start)
        .assert_success()
        .assert_contains("reprogate start NAME")
        .assert_not_contains("1. Reproduce");
    main.run_as_agent("reprogate start 'the last word'")
        .assert_success()
        .assert_contains("1. Reproduce");
    assert_eq!(main.run_shell("git branch --show-current"), "bug/the-last-word");
}

#[test]
fn three_passing_confirm_attempts_suggest_close_no_repro() {
    let repo = create_locked_repo();
    repo.write_as_agent(TEST, "test_last() { [ $(last a) = a ]; }\n").assert_no_output();
    repo.run_confirm("").assert_failure("passed").assert_not_contains("close no-repro");
    repo.run_stop_hook().assert_blocked("close no-repro");
    repo.run_confirm("").assert_failure("passed");
    repo.run_confirm("").assert_failure("close no-repro");
    repo.run_as_agent("reprogate close no-repro --note 'one word works'").assert_success();
    repo.complete_task("Fix it").assert_no_output();
    repo.run_stop_hook().assert_no_output();
    repo.assert_locked();
    repo.run_command("reprogate report")
        .assert_success()
        .assert_contains("one word works")
        .assert_contains(REPRO_COMMAND);
    repo.run_command("reprogate log").assert_success().assert_contains("0 fixed, 1 not reproduced");
    repo.verify_in_ci("").assert_success();
}

#[test]
fn close_fails_if_source_changed() {
    let repo = create_fixed_repo();
    for resolution in ["no-repro", "external", "handoff"] {
        repo.run_as_agent(&format!("reprogate close {resolution} --note none"))
            .assert_failure(SOURCE);
    }
}

#[test]
fn close_external_writes_incident_and_sends_note_verbatim() {
    let repo =
        TestRepo::init_on_bug_branch(&extend_fixture(&[(CONFIG, "notify = 'cat > ~/page'\n")]));
    repo.run_as_agent("reprogate close external --note 'quota $(touch owned) ```'")
        .assert_success()
        .assert_contains("sent");
    assert_eq!(
        repo.run_shell("cat ops/incidents/*-bug-1.md"),
        repo.read_file("../page").trim_end()
    );
    assert!(repo.read_file("../page").contains("````text\nquota $(touch owned) ```\n````"));
    assert!(!repo.has_path("owned"));
    repo.run_stop_hook().assert_no_output();
}

#[test]
fn handed_off_bug_can_be_resumed_in_another_clone() {
    let repo = create_confirmed_repo();
    repo.run_as_agent("reprogate close handoff --note 'over to you'").assert_success();
    repo.run_stop_hook().assert_no_output();
    repo.apply_fix().assert_blocked("resume the handed-off bug");
    let clone = repo.commit_and_clone("");
    clone.start_turn();
    clone.run_as_agent("reprogate confirm").assert_success();
    clone.apply_fix().assert_no_output();
    clone.run_stop_hook().assert_no_output();
    assert_eq!(clone.get_state(), "proven");
}

#[test]
fn waiver_fails_in_ci_without_allow_waiver() {
    let repo = create_locked_repo();
    repo.run_between_turns("reprogate waive a typo");
    repo.apply_fix().assert_no_output();
    repo.run_stop_hook().assert_no_output();
    assert_eq!(repo.get_state(), "closed");
    repo.verify_in_ci("").assert_failure("--allow-waiver");
    assert_eq!(
        repo.verify_in_ci("--allow-waiver").assert_success().parse_json()["verdict"],
        "waived"
    );
}

#[test]
fn probe_end_reverts_probe_edits_and_saves_patch() {
    let repo = create_locked_repo();
    repo.run_between_turns("echo '# mine' >> lib/list.sh");
    let before = repo.read_file(SOURCE);
    repo.run_as_agent("reprogate probe").assert_success();
    repo.edit_as_agent(SOURCE, BUG, "echo DEBUG").assert_no_output();
    repo.write_as_agent("lib/debug.sh", "set -x\n").assert_no_output();
    repo.write_as_agent(TEST, REPRO).assert_no_output();
    repo.run_confirm("").assert_failure("probe --end");
    repo.run_stop_hook().assert_blocked("probe --end");
    repo.run_as_agent("reprogate probe --end").assert_success();
    assert_eq!(
        (repo.read_file(SOURCE), repo.has_path("lib/debug.sh"), repo.has_path(TEST)),
        (before, false, true)
    );
    repo.assert_locked();
    repo.run_shell("git apply .git/reprogate/probes/*.patch && grep DEBUG lib/list.sh");
}
