//! The gate activates on a bug report, stays active for the turn, and ignores the user's changes.

use serde_json::json;

use crate::command_output::CommandOutput;
use crate::fixture::*;
use crate::test_repo::TestRepo;

const BUG_REPORT: &str = "Fix this bug: last gives the first word.";

fn send_task_notification(repo: &TestRepo) {
    let prompt = "<task-notification>\n<status>completed</status>\n</task-notification>";
    repo.run_hook(
        "session-start",
        json!({ "hook_event_name": "UserPromptSubmit", "prompt": prompt }),
    )
    .assert_no_output();
}

fn has_user_notice(output: &CommandOutput) -> bool {
    output.stdout.contains("systemMessage")
}

#[test]
fn bug_report_blocks_first_source_edit_once() {
    for prompt in [
        BUG_REPORT,
        "Traceback (most recent call last):\n  File \"a.py\", line 2, in f\nKeyError: 1",
    ] {
        let repo = TestRepo::init_on_main(FIXTURE_FILES);
        repo.submit_prompt(prompt)
            .assert_success()
            .assert_contains("UserPromptSubmit")
            .assert_contains("reprogate start");
        repo.write_as_agent(TEST, REPRO).assert_no_output();
        repo.apply_fix().assert_blocked("repeat the edit");
        repo.apply_fix().assert_no_output();
        repo.run_stop_hook()
            .assert_success()
            .assert_contains("without a failing test")
            .assert_contains(SOURCE);
        assert!(repo.run_command("grep -r 'first word' .git").stdout.is_empty());
        repo.start_turn();
        repo.edit_unrelated_source();
        repo.run_stop_hook().assert_no_output();
    }
}

#[test]
fn stop_prints_nothing_after_reported_bug_is_proven() {
    let repo = TestRepo::init_on_main(FIXTURE_FILES);
    repo.submit_prompt(BUG_REPORT).assert_success();
    repo.run_as_agent("reprogate start last --here").assert_success();
    repo.reproduce_bug();
    repo.apply_fix().assert_no_output();
    repo.run_as_agent("reprogate verify && git add -A && git commit -qm Fix").assert_success();
    repo.run_stop_hook().assert_no_output();
}

#[test]
fn config_key_disables_bug_report_detection() {
    let repo = TestRepo::init_on_main(&extend_fixture(&[(CONFIG, "spot_bug_reports = false\n")]));
    repo.submit_prompt(BUG_REPORT).assert_no_output();
    repo.apply_fix().assert_no_output();
}

#[test]
fn bug_in_other_worktree_or_repository_blocks_stop() {
    for setup_command in ["git worktree add -q ../side", "git clone -q . ../side"] {
        let repo = TestRepo::init_on_main(FIXTURE_FILES);
        repo.run_as_agent(&format!("{setup_command} && git -C ../side switch -qc fix/last"))
            .assert_success();
        let [source, test] = [SOURCE, TEST].map(|path| format!("../side/{path}"));
        repo.edit_as_agent(&source, BUG, FIX).assert_blocked("is locked");
        repo.edit_unrelated_source();
        repo.write_as_agent(&test, REPRO).assert_no_output();
        repo.run_as_agent(&format!("cd ../side && reprogate confirm -- {REPRO_COMMAND}"))
            .assert_success();
        repo.edit_as_agent(&source, BUG, PARTIAL_FIX).assert_no_output();
        repo.run_stop_hook().assert_blocked("still fails").assert_contains("side, the fix");
        repo.edit_as_agent(&source, PARTIAL_FIX, FIX).assert_no_output();
        repo.run_stop_hook().assert_no_output();
    }
}

#[test]
fn hook_runs_no_tests_after_sandboxed_confirm() {
    let repo = create_locked_repo();
    repo.enable_run_counter();
    repo.write_as_agent(TEST, REPRO).assert_no_output();
    repo.run_as_agent(&format!("SANDBOX_RUNTIME=1 reprogate confirm -- {REPRO_COMMAND}"))
        .assert_success();
    repo.apply_fix().assert_no_output();
    repo.run_stop_hook().assert_blocked("sandbox");
    assert_eq!(repo.get_run_count(), 1);
}

#[test]
fn stop_with_question_is_blocked_once() {
    let repo = create_confirmed_repo();
    repo.edit_as_agent(SOURCE, BUG, PARTIAL_FIX).assert_no_output();
    let message = "Half is done. Should it trim the word?\n\n1. Yes\n2. No";
    let stop = || {
        repo.run_hook(
            "stop",
            json!({ "hook_event_name": "Stop", "last_assistant_message": message }),
        )
    };
    stop().assert_blocked("not proven");
    stop().assert_success().assert_contains("allowed this turn to end");
}

#[test]
fn revert_hint_excludes_file_saved_by_user() {
    let repo = create_locked_repo();
    repo.write_file(OTHER_SOURCE, "VERSION=mine\n");
    std::thread::sleep(std::time::Duration::from_millis(20));
    repo.run_as_agent("sh tests/run.sh").assert_success();
    repo.change_via_script(|repo| repo.replace_in_file(SOURCE, BUG, FIX))
        .assert_blocked("git stash")
        .assert_not_contains(OTHER_SOURCE);
    repo.edit_as_agent(SOURCE, FIX, BUG).assert_no_output();
    repo.run_stop_hook()
        .assert_blocked("keep it and tell the user")
        .assert_contains(OTHER_SOURCE)
        .assert_not_contains("stash");
    repo.run_stop_hook().assert_success().assert_contains(OTHER_SOURCE);
}

#[test]
fn sandbox_mount_points_are_not_changes() {
    let repo = create_locked_repo();
    repo.change_via_script(|repo| {
        drop(repo.run_shell("touch .bashrc .mcp.json && chmod 444 .bashrc .mcp.json"));
    })
    .assert_no_output();
    repo.run_stop_hook().assert_no_output();
}

#[test]
fn rebasing_pushed_fix_or_reverting_merged_fix_is_not_protected_file_change() {
    let repo = create_fixed_repo();
    repo.assert_stop_allowed();
    repo.commit_all();
    repo.run_shell("git switch -q main && echo more >> README.md");
    let clone = repo.commit_and_clone("");
    clone.start_turn();
    clone.run_as_agent("git switch -q bug/1 && git rebase -q origin/main").assert_success();
    clone.run_stop_hook().assert_no_output();

    repo.run_between_turns("git cherry-pick bug/1");
    let output = repo.run_as_agent("git switch -qc hotfix/back && git revert --no-edit HEAD");
    output.assert_blocked("reprogate: source changed while it is locked: lib/list.sh\n");
    assert_eq!(output.stderr.matches("\nhint: ").count(), 1, "expected one reason: {output}");
    repo.run_shell("reprogate waive production is down");
    repo.run_stop_hook().assert_no_output();
}

#[test]
fn denied_scratch_script_gets_repro_directory_hint() {
    create_locked_repo().write_as_agent("try.sh", "true\n").assert_blocked("under repro/");
}

/// A gated turn that changed source ends proven, closed, or with a notice to the user.
#[test]
fn unproven_turn_ends_with_notice_after_random_event_sequences() {
    for seed in 0..12 {
        let (repo, mut rng) = (create_confirmed_repo(), fastrand::Rng::with_seed(seed));
        let (mut steps, mut needs_proof) = (Vec::new(), false);
        for step_index in 0..14 {
            let step = rng.choice([
                "fix",
                "break",
                "script",
                "test",
                "verify",
                "notified",
                "later",
                "leave",
                "back",
                "interrupt",
                "stop",
            ]);
            steps.push(step.unwrap());
            let is_on_bug = repo.run_shell("git branch --show-current") == "bug/1";
            let source =
                |body| format!("last() {{\n  {body}\n}}\ncount() {{ echo $#; }} # {step_index}\n");
            let mut final_output = None;
            match step.unwrap() {
                "fix" | "break" if is_on_bug => {
                    repo.write_as_agent(
                        SOURCE,
                        &source(if step == Some("fix") { FIX } else { PARTIAL_FIX }),
                    )
                    .assert_no_output();
                    needs_proof = true;
                }
                "script" if is_on_bug => {
                    repo.change_via_script(|repo| repo.write_file(SOURCE, &source(PARTIAL_FIX)))
                        .assert_no_output();
                    needs_proof = true;
                }
                "test" if is_on_bug => {
                    repo.write_as_agent(&format!("tests/n{step_index}_test.sh"), "\n")
                        .assert_no_output();
                }
                "verify" => drop(repo.run_as_agent("reprogate verify")),
                "notified" => send_task_notification(&repo),
                "later" => {
                    repo.increment_prompt_id();
                    send_task_notification(&repo);
                }
                "leave" => {
                    drop(repo.run_as_agent("git add -A; git commit -qm Work; git switch -q main"));
                }
                "back" => drop(repo.run_as_agent("git switch -q bug/1")),
                "interrupt" => final_output = Some(repo.submit_prompt("Wait.")),
                "stop" => {
                    final_output =
                        (0..5).map(|_| repo.run_stop_hook()).find(|output| !output.is_blocked);
                }
                _ => {}
            }
            assert!(
                step != Some("stop") || final_output.is_some(),
                "seed {seed}: trapped by {steps:?}"
            );
            if let Some(final_output) = final_output {
                let state = repo.run_shell("git switch -q bug/1 && reprogate status --json");
                let is_proven = state.contains("\"state\": \"proven\"");
                let was_proven = is_proven
                    || (steps.contains(&"verify") && repo.read_file(SOURCE).contains(FIX));
                assert!(
                    !needs_proof || was_proven || has_user_notice(&final_output),
                    "seed {seed}: silent after {steps:?}"
                );
                needs_proof = false;
                repo.start_turn();
            }
        }
    }
}
