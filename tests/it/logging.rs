//! `REPROGATE_LOG` explains a hook's decision.

use crate::fixture::*;

#[test]
fn log_file_explains_denial_and_leaves_the_response_unchanged() {
    let mut repo = create_locked_repo();
    repo.apply_fix().assert_blocked(SOURCE);
    let expected_stderr = repo.apply_fix().stderr;
    repo.env.insert("REPROGATE_LOG", repo.home.join("log").display().to_string());
    assert_eq!(repo.apply_fix().stderr, expected_stderr);
    let log = repo.read_file("../log");
    for expected in ["pre-edit", "BugBranch", SOURCE, "class: Source", "source-locked", "Block"] {
        assert!(log.contains(expected), "{expected} is not in {log}");
    }
}

#[test]
fn log_holds_no_command_arguments() {
    let mut repo = create_locked_repo();
    repo.env.insert("REPROGATE_LOG", "1".to_owned());
    repo.write_file(TEST, REPRO);
    let output = repo.run_as_agent(&format!("reprogate confirm -- KEY=hunter2 {REPRO_COMMAND}"));
    output.assert_success().assert_contains("a run ended").assert_not_contains("hunter2");
}
