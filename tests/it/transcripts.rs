//! Snapshots of the complete output (exit code, stdout and stderr) of the main flows.
//!
//! After changing a message, run `INSTA_UPDATE=always cargo test transcripts` and review the diff.

use std::fmt::Write;

use serde_json::json;

use crate::fixture::*;
use crate::test_repo::TestRepo;

/// Patterns for the values that differ between runs, each with its placeholder.
const FILTERS: [(&str, &str); 5] = [
    (r"(logs|probes)/[\w.-]+", "$1/[FILE]"),
    (r"\d{4}-\d\d-\d\d", "[DATE]"),
    (r"\b\d\d:\d\d\b", "[TIME]"),
    (r"\b[0-9a-f]{7,40}\b", "[ID]"),
    (r"\(confirmed on [^)\n]+\)", "(confirmed on [PLATFORM])"),
];

#[derive(Debug)]
enum Step<'a> {
    /// Runs a shell command as the user, without recording it.
    Setup(&'a str),
    /// Runs `reprogate` with these arguments as the user.
    Run(&'a str),
    /// Runs a shell command as the agent, with the hooks.
    Shell(&'a str),
    /// Writes a file as the agent, with the hooks.
    WriteFile(&'a str, &'a str),
    /// Replaces `BUG` in `SOURCE` with this text as the agent, with the hooks.
    EditSource(&'a str),
    /// Changes `OTHER` from a script, which only `post-edit` can detect.
    ScriptEdit,
    Prompt(&'a str),
    SessionStart,
    Stop,
    TaskCompleted,
}

use Step::*;

const CONFIRM: Step = Run("confirm -- sh tests/run.sh tests/last_test.sh");
const COMMIT: Step = Setup("git add -A && git commit -qm 'Fix last'");

fn assert_transcript(name: &str, repo: &TestRepo, steps: &[Step]) {
    let mut transcript = String::new();
    for step in steps {
        let output = match *step {
            Setup(command) => {
                repo.run_between_turns(command);
                continue;
            }
            Run(arguments) => repo.run_command(&format!("reprogate {arguments}")),
            Shell(command) => repo.run_as_agent(command),
            WriteFile(path, content) => repo.write_as_agent(path, content),
            EditSource(replacement) => repo.edit_as_agent(SOURCE, BUG, replacement),
            ScriptEdit => {
                repo.change_via_script(|repo| repo.write_file(OTHER_SOURCE, "VERSION=2\n"))
            }
            Prompt(text) => repo.submit_prompt(text),
            SessionStart => {
                repo.run_hook("session-start", json!({ "hook_event_name": "SessionStart" }))
            }
            Stop => repo.run_stop_hook(),
            TaskCompleted => repo.complete_task("Fix the bug"),
        };
        writeln!(transcript, "=== {step:?}: exit {}", output.exit_code).unwrap();
        for (stream, text) in [("stdout", &output.stdout), ("stderr", &output.stderr)] {
            if !text.is_empty() {
                writeln!(transcript, "--- {stream}\n{}", text.trim_end()).unwrap();
            }
        }
    }
    let transcript = transcript.replace(repo.root.to_str().unwrap(), "[ROOT]");
    insta::with_settings!({ filters => FILTERS, omit_expression => true }, {
        insta::assert_snapshot!(name, transcript);
    });
}

#[test]
fn hook_denials_match_snapshot() {
    let steps = [
        SessionStart,
        Prompt("Fix the bug: last returns the wrong word"),
        EditSource(FIX),
        Setup("git switch -qc bug/1"),
        EditSource(FIX),
        Shell("echo > lib/new.sh"),
        WriteFile(CONFIG, ""),
        Shell("reprogate waive typo"),
        TaskCompleted,
        ScriptEdit,
        Stop,
        Setup("git add lib"),
        Run("pre-commit"),
        Setup("git reset -q --hard"),
        WriteFile(TEST, REPRO),
        CONFIRM,
        WriteFile(TEST, "test_last() {\n  true\n}\n"),
        EditSource(PARTIAL_FIX),
        Stop,
        TaskCompleted,
    ];
    assert_transcript("hook_denials", &TestRepo::init_on_main(FIXTURE_FILES), &steps);
}

#[test]
fn bug_lifecycle_matches_snapshot() {
    let steps = [
        Run("status"),
        Run("verify"),
        Run("start last"),
        Run("status"),
        Run("status README.md"),
        Run("probe"),
        EditSource("echo DEBUG"),
        Run("probe --end"),
        WriteFile(TEST, REPRO),
        CONFIRM,
        Run("status"),
        Run("verify"),
        Run("amend the second assertion is redundant"),
        WriteFile(TEST, "test_last() {\n  [ \"$(last a b)\" = b ]\n}\n"),
        EditSource(FIX),
        Run("verify"),
        Run("verify --strict"),
        Run("report"),
        Run("status"),
        COMMIT,
        Run("log"),
        Setup("git switch -q main && git merge -q bug/last"),
        Run("audit"),
        Run("replay"),
        Setup("git restore --source=HEAD~1 lib"),
        Run("replay"),
    ];
    assert_transcript("bug_lifecycle", &TestRepo::init_on_main(FIXTURE_FILES), &steps);
}

#[test]
fn refusals_and_resolutions_match_snapshot() {
    let steps = [
        Run("confirm"),
        Run("confirm -- sh tests/run.sh"),
        Run("confirm -- false"),
        Run("confirm -- no-such-program"),
        Run("amend too early"),
        Run("probe --end"),
        Run("close handoff --note 'no test yet'"),
        Run("close no-repro --note 'the suite passes'"),
        WriteFile(TEST, REPRO),
        Run("confirm --expect KeyError -- sh tests/run.sh"),
        Run("hunt 'count is wrong' -- sh tests/run.sh tests/count_test.sh"),
        Run("hunt 'last is wrong' -- sh tests/run.sh tests/last_test.sh"),
        Run("confirm --hunt 2"),
        Run("close handoff --note 'needs a design decision'"),
        EditSource(FIX),
        COMMIT,
        Setup("git switch -qc bug/2 main && echo VERSION=2 > lib/latest.sh"),
        Run("verify"),
        Run("close external --note 'quota exceeded'"),
        Run("waive version bump"),
        Run("verify --allow-waiver"),
        Run("verify --base missing"),
    ];
    assert_transcript("refusals_and_resolutions", &create_locked_repo(), &steps);
}

#[test]
fn setup_matches_snapshot() {
    let repo = TestRepo::with_files(FIXTURE_FILES);
    repo.run_shell("git init -q && git add -A && git commit -qm Start");
    let steps =
        [Run("doctor"), Run("init --git-hook"), Run("init"), Run("doctor"), Run("init --remove")];
    assert_transcript("setup", &repo, &steps);
}
