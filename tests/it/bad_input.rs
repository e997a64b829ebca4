//! Invalid input is reported with a hint, blocks only on a bug branch, and modifies no files.

use crate::fixture::*;
use crate::test_repo::{BINARY, TestRepo};

#[test]
fn invalid_payload_blocks_only_on_bug_branch() {
    let (bug, main) = (create_locked_repo(), TestRepo::init_on_main(FIXTURE_FILES));
    for hook in ["pre-edit", "post-edit", "stop", "task-completed"] {
        let line = format!("reprogate {hook}");
        bug.run_with_stdin(&line, "{oops")
            .assert_inconclusive("not a JSON object")
            .assert_contains("reprogate doctor");
        main.run_with_stdin(&line, "{oops").assert_no_output();
        main.with_root("..").run_with_stdin(&line, "{}").assert_no_output();
    }
    bug.run_command("head -c 70000000 /dev/zero | reprogate pre-edit")
        .assert_inconclusive("exceeds the limit");
}

#[test]
fn minimal_payload_requires_only_file_path() {
    let repo = create_locked_repo();
    let build_payload = |path| format!(r#"{{"tool_input": {{"file_path": "{path}"}}}}"#);
    repo.run_with_stdin("reprogate pre-edit", &build_payload(SOURCE))
        .assert_inconclusive("is locked");
    repo.run_with_stdin("reprogate pre-edit", &build_payload(TEST)).assert_no_output();
}

#[test]
fn hanging_git_blocks_stop_before_hook_timeout() {
    let mut repo = create_locked_repo();
    repo.write_file("../bin/git", "#!/bin/sh\nsleep 20\n");
    repo.run_shell("chmod +x ~/bin/git");
    let hook = r#"{"type": "command", "command": "reprogate stop", "timeout": 1}"#;
    repo.write_file(
        ".claude/settings.json",
        &format!(r#"{{"hooks": {{"Stop": [{{"hooks": [{hook}]}}]}}}}"#),
    );
    repo.env.insert("PATH", format!("{}/bin:{}", repo.home.display(), repo.env["PATH"]));
    repo.run_stop_hook().assert_blocked("hook timed out");
}

#[test]
fn unknown_hook_prints_upgrade_notice() {
    create_locked_repo()
        .run_hook("pre-think", serde_json::json!({}))
        .assert_success()
        .assert_contains("upgrade");
}

#[test]
fn config_error_includes_line_number() {
    let repo = create_locked_repo();
    repo.write_file(CONFIG, "\r\nsweet = 1\r\n");
    repo.run_command("reprogate status").assert_inconclusive("line 2: unknown field `sweet`");
    repo.write_as_agent(TEST, REPRO).assert_blocked("line 2");
    repo.run_between_turns("git switch -q main");
    repo.apply_fix().assert_no_output();
}

#[test]
fn marker_with_newer_version_is_not_overwritten() {
    let repo = create_locked_repo();
    repo.write_file(".repro-confirmed", r#"{"version": 99}"#);
    repo.run_command(&format!("reprogate confirm -- {REPRO_COMMAND}"))
        .assert_inconclusive("upgrade reprogate");
    assert_eq!(repo.read_file(".repro-confirmed"), r#"{"version": 99}"#);
}

#[test]
fn corrupt_record_is_reported() {
    let repo = create_fixed_repo();
    repo.run_shell("echo '<<<<<<<' > .reprogate/bugs/$(ls .reprogate/bugs)");
    repo.verify_in_ci("").assert_inconclusive("is corrupt");
    repo.run_shell("reprogate verify");
    repo.verify_in_ci("").assert_proven();
}

#[test]
fn missing_repository_commit_or_git_is_reported() {
    let repo = TestRepo::with_files(FIXTURE_FILES);
    let confirm = format!("'{BINARY}' confirm -- {REPRO_COMMAND}");
    repo.run_command(&confirm).assert_inconclusive("git init");
    repo.run_shell("git init -q");
    repo.run_command(&confirm).assert_inconclusive("has no commits");
    repo.commit_all();
    repo.run_command(&format!("PATH=/nowhere {confirm}")).assert_inconclusive("install git");
    assert_eq!(repo.run_shell("git status --short --ignored"), "");
}

/// Re-encodes the file at `path` as UTF-16LE with a BOM, as Windows PowerShell does.
fn save_as_utf16(repo: &TestRepo, path: &str) {
    let text = format!("\u{feff}{}", repo.read_file(path));
    let bytes: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(repo.root.join(path), bytes).unwrap();
}

#[test]
fn utf16_record_or_marker_reports_encoding_error() {
    let repo = create_fixed_repo();
    let record = repo.run_shell("ls .reprogate/bugs/*");
    save_as_utf16(&repo, &record);
    repo.verify_in_ci("").assert_inconclusive(&format!("{record} is encoded as UTF-16"));

    let repo = create_locked_repo();
    repo.write_file(".repro-confirmed", REPRO_COMMAND);
    save_as_utf16(&repo, ".repro-confirmed");
    repo.run_command("reprogate confirm")
        .assert_inconclusive(".repro-confirmed is encoded as UTF-16");
    repo.assert_locked();
}

#[test]
fn utf16_settings_report_encoding_error() {
    let repo = TestRepo::init_on_main(FIXTURE_FILES);
    save_as_utf16(&repo, ".claude/settings.json");
    repo.run_command("reprogate doctor")
        .assert_failure("settings.json is encoded as UTF-16")
        .assert_contains("save it as UTF-8");
    repo.run_command("reprogate init").assert_inconclusive("settings.json is encoded as UTF-16");
}
