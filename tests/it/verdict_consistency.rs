//! All commands and hooks report the same verdict.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::{Value, json};

use crate::command_output::CommandOutput;
use crate::fixture::*;
use crate::test_repo::{Files, TestRepo};

/// A test script unrelated to the bug. It passes after `edit_unrelated_source`.
///
/// No suite is configured, because the bug's failing test would also fail this script's proof.
const VERSION_CHECK: Files =
    &[(CONFIG, ""), ("tests/version.sh", "grep -q VERSION=2 lib/latest.sh\n")];
const VERIFY_UNRELATED_COMMAND: &str = "reprogate verify --json -- sh tests/version.sh";

fn get_report(repo: &TestRepo) -> Value {
    repo.run_command("reprogate report --json").parse_json()
}

/// Creates a repository on `main` into which a proven fix has been merged.
fn create_merged_repo() -> TestRepo {
    let repo = create_fixed_repo();
    repo.run_as_agent("reprogate verify").assert_success();
    repo.commit_all();
    repo.run_shell("git branch feature/other main && git switch -q main");
    repo.run_between_turns("git merge -q --no-ff --no-edit bug/1");
    repo
}

/// Creates a repository on branch `JIRA-2`, which is a bug branch only if `config` matches it.
fn create_ticket_branch_repo(config: &str) -> TestRepo {
    let repo = TestRepo::init_on_main(FIXTURE_FILES);
    repo.write_file(CONFIG, config);
    repo.commit_all();
    repo.run_shell("git switch -qc JIRA-2");
    repo
}

#[test]
fn report_shows_confirmed_repro_after_verify_of_other_command() {
    let repo = TestRepo::init_on_bug_branch(&extend_fixture(VERSION_CHECK));
    repo.reproduce_bug();
    repo.edit_unrelated_source();
    repo.run_as_agent(VERIFY_UNRELATED_COMMAND).assert_proven();
    assert_eq!(get_report(&repo)["verdict"], "not-proven");
    repo.run_command("reprogate report")
        .assert_contains(REPRO_COMMAND)
        .assert_not_contains("sh tests/version.sh");
    assert_eq!(repo.get_state(), "confirmed");
    repo.run_stop_hook().assert_blocked("test_last");
}

#[test]
fn report_shows_verified_command_without_open_bug() {
    let repo = TestRepo::init_on_main(&extend_fixture(VERSION_CHECK));
    repo.run_between_turns("git switch -qc feature/version");
    repo.edit_unrelated_source();
    repo.run_as_agent(VERIFY_UNRELATED_COMMAND).assert_proven();
    assert_eq!(get_report(&repo)["verdict"], "proven");
    repo.run_command("reprogate report").assert_success().assert_contains("sh tests/version.sh");
}

#[test]
fn job_without_repro_is_not_proven_in_verify_and_report() {
    let repo = TestRepo::init_on_main(FIXTURE_FILES);
    repo.run_as_agent("reprogate start nightly --here --job nightly").assert_success();
    assert_eq!(get_report(&repo)["verdict"], "not-proven");
    assert_eq!(
        repo.run_command("reprogate verify --json").assert_failure("nightly").parse_json()["verdict"],
        "not-proven"
    );
    assert_eq!(get_report(&repo)["verdict"], "not-proven");
}

#[test]
fn report_on_main_after_merge_has_nothing_to_verify() {
    let repo = create_merged_repo();
    repo.run_shell("git branch -qd bug/1");
    assert_eq!(get_report(&repo)["verdict"], "nothing-to-verify");
    assert_eq!(get_report(&repo.commit_and_clone(""))["verdict"], "nothing-to-verify");
}

#[test]
fn ci_verify_after_merge_reports_already_merged() {
    let repo = create_merged_repo();
    repo.run_shell("git switch -q bug/1 && git clone -q \"file://$PWD\" ~/runner");
    let verify = "CI=true reprogate verify --json --require --base origin/main";
    let report = repo.with_root("../runner").run_command(verify).assert_success().parse_json();
    assert_eq!(report["verdict"], "nothing-to-verify");
    assert_eq!(report["reason"]["code"], "already-merged");
}

#[test]
fn unknown_config_key_does_not_disable_other_keys() {
    let repo = create_ticket_branch_repo("branches = ['JIRA-*']\ntimout = 5\n");
    repo.start_turn();
    repo.apply_fix().assert_blocked("timout");
    repo.run_between_turns("git switch -q main");
    repo.apply_fix().assert_no_output();
}

#[test]
fn hooks_notify_user_when_invalid_config_disables_gate() {
    let repo = create_ticket_branch_repo("branches = ['JIRA-*'\n");
    let start = json!({ "hook_event_name": "SessionStart", "source": "startup" });
    for output in [repo.run_hook("session-start", start), repo.run_stop_hook()] {
        let response = output.assert_success().parse_json();
        assert!(
            response["systemMessage"].as_str().unwrap_or_default().contains(CONFIG),
            "{output}"
        );
    }
}

#[test]
fn closing_reproduced_bug_lists_failing_test_for_review() {
    let repo = create_confirmed_repo();
    repo.run_as_agent("reprogate close no-repro --note 'works for me'").assert_success();
    let review = repo.verify_in_ci("").assert_success().parse_json()["review"].take();
    let is_listed = |item: &Value| {
        item["kind"] == "closed-after-failing"
            && item["text"].as_str().unwrap().contains("test_last")
    };
    assert!(review.as_array().unwrap().iter().any(is_listed), "{review}");
    repo.verify_in_ci("--strict").assert_failure("test_last");
}

#[test]
fn unknown_command_or_option_is_error_in_hook_environment() {
    let repo = create_locked_repo();
    let run = |arguments: &str| {
        repo.run_command(&format!("CLAUDE_PROJECT_DIR=$PWD reprogate {arguments}"))
    };
    run("verify --stritc").assert_inconclusive("--stritc");
    run("verfy").assert_inconclusive("verfy");
    run("pre-compact").assert_success().assert_contains("pre-compact");
}

#[test]
fn tag_named_main_is_not_used_as_base_branch() {
    let repo = create_locked_repo();
    repo.replace_in_file(SOURCE, BUG, FIX);
    repo.commit_all();
    repo.run_shell("git tag main");
    let runner = repo.commit_and_clone("");
    runner.run_shell(
        "git switch -q --detach origin/main && git merge -q --no-ff --no-edit origin/bug/1",
    );
    let verify = "GITHUB_HEAD_REF=bug/1 GITHUB_BASE_REF=main reprogate verify --require";
    runner.run_command(verify).assert_failure("no repro").assert_contains(SOURCE);
}

#[test]
fn hypotheses_are_numbered_across_worktrees() {
    let first = TestRepo::init_on_main(&extend_fixture(&[(TEST, REPRO)]));
    first.run_shell("git worktree add -q ../second");
    let second = first.with_root("../second");
    let hunt =
        |repo: &TestRepo, run: &str| repo.run_command(&format!("reprogate hunt claim -- {run}"));
    hunt(&first, REPRO_COMMAND).assert_success().assert_contains("H1 confirmed");
    hunt(&second, "sh tests/run.sh tests/count_test.sh").assert_failure("H2 refuted");
    hunt(&first, REPRO_COMMAND).assert_success().assert_contains("H3 confirmed");
    first
        .run_command("reprogate start last && reprogate confirm --hunt 1")
        .assert_success()
        .assert_contains("test_last");
}

#[test]
fn log_excludes_branches_with_matching_name_suffix() {
    let repo = TestRepo::init_on_main(&extend_fixture(&[(TEST, REPRO)]));
    for branch in ["hotfix/1", "fix/1"] {
        repo.run_shell(&format!(
            "git switch -qc {branch} main && reprogate confirm -- {REPRO_COMMAND}"
        ));
        repo.commit_all();
    }
    for line in ["reprogate log --json", "reprogate log --json fix/1"] {
        let log = repo.run_command(line).assert_success().parse_json();
        let mut branches: Vec<_> =
            log["events"].as_array().unwrap().iter().map(|event| &event["branch"]).collect();
        branches.dedup();
        assert_eq!(branches, ["fix/1"], "{line}");
    }
}

#[test]
fn log_in_clone_counts_record_as_fixed_only_with_source_change() {
    let count_fixed_in_clone = |repo: &TestRepo| {
        repo.commit_and_clone("").run_command("reprogate log --json").assert_success().parse_json()
            ["totals"]["fixed"]
            .take()
    };
    let repo = create_confirmed_repo();
    assert_eq!(count_fixed_in_clone(&repo), 0, "on its branch");
    repo.run_shell("git switch -q main && git merge -q bug/1");
    assert_eq!(count_fixed_in_clone(&repo), 0, "on main");
    assert_eq!(count_fixed_in_clone(&create_merged_repo()), 1);
}

#[test]
fn json_failure_has_code_cause_and_hint() {
    let get_reason_code = |output: CommandOutput, key: &str| {
        let reason = output.assert_failure("hint").parse_json()[key].take();
        assert!(reason["cause"].is_string() && reason["hint"].is_string(), "{output}");
        reason["code"].clone()
    };
    let repo = create_locked_repo();
    repo.write_file(
        "tests/broken.sh",
        "echo 'error[E0425]: cannot find value `n` in this scope'\n\
        echo 'error: could not compile `list` (lib test) due to 1 previous error'; exit 101\n",
    );
    for (command, expected) in [
        ("sh tests/run.sh tests/count_test.sh", "passed"),
        ("sh tests/broken.sh", "did-not-build"),
        ("sh tests/run.sh README.md", "selected-nothing"),
    ] {
        let output = repo.run_as_agent(&format!("reprogate confirm --json -- {command}"));
        assert_eq!(get_reason_code(output, "refused"), expected);
    }
    repo.reproduce_bug();
    repo.edit_as_agent(SOURCE, BUG, PARTIAL_FIX).assert_no_output();
    assert_eq!(
        get_reason_code(repo.run_as_agent("reprogate verify --json"), "reason"),
        "still-fails"
    );
    assert_eq!(get_report(&repo)["reason"]["code"], "still-fails");
}

#[derive(Debug, Clone, Copy)]
enum Step {
    Confirm,
    Fix,
    PartialFix,
    RevertFix,
    EditUnrelatedSource,
    AddTest,
    EditDocumentation,
    Amend,
    Commit,
    Verify,
    VerifyUnrelated,
    Stop,
    Prompt,
}

/// Each step and its sampling weight. The weights make many sequences end in a proof.
const STEP_WEIGHTS: &[(Step, usize)] = &[
    (Step::Confirm, 1),
    (Step::Fix, 3),
    (Step::PartialFix, 1),
    (Step::RevertFix, 1),
    (Step::EditUnrelatedSource, 1),
    (Step::AddTest, 1),
    (Step::EditDocumentation, 1),
    (Step::Amend, 1),
    (Step::Commit, 1),
    (Step::Verify, 3),
    (Step::VerifyUnrelated, 2),
    (Step::Stop, 1),
    (Step::Prompt, 1),
];

/// A repository and a model of its expected state after a sequence of steps.
struct Session {
    repo: TestRepo,
    is_confirmed: bool,
    /// True if `verify` without a command reported `proven` and no file has changed since.
    is_verified: bool,
    source_at_prompt: [String; 2],
}

fn read_source_files(repo: &TestRepo) -> [String; 2] {
    [SOURCE, OTHER_SOURCE].map(|path| repo.read_file(path))
}

/// Returns true if `status` reports `proven`, and asserts that `report` agrees.
#[track_caller]
fn is_proven(repo: &TestRepo) -> bool {
    let (state, verdict) = (repo.get_state(), get_report(repo)["verdict"].take());
    assert_eq!(state == "proven", verdict == "proven", "status: {state}, report: {verdict}");
    state == "proven"
}

impl Session {
    fn new() -> Self {
        let repo = TestRepo::init_on_bug_branch(&extend_fixture(VERSION_CHECK));
        repo.write_file(TEST, REPRO);
        Self {
            source_at_prompt: read_source_files(&repo),
            repo,
            is_confirmed: false,
            is_verified: false,
        }
    }

    fn write_file(&mut self, path: &str, text: &str) {
        self.is_verified &= self.repo.read_file(path) == text;
        self.repo.write_file(path, text);
    }

    fn append_line(&mut self, path: &str, line: &str) {
        self.write_file(path, &format!("{}{line}\n", self.repo.read_file(path)));
    }

    fn has_fix(&self) -> bool {
        self.repo.read_file(SOURCE).contains(FIX)
    }

    fn apply_step(&mut self, step: Step) {
        let build_source = |body| FIXTURE_FILES[1].1.replacen(BUG, body, 1);
        match step {
            Step::Fix => self.write_file(SOURCE, &build_source(FIX)),
            Step::PartialFix => self.write_file(SOURCE, &build_source(PARTIAL_FIX)),
            Step::RevertFix => self.write_file(SOURCE, &build_source(BUG)),
            Step::EditUnrelatedSource => self.write_file(OTHER_SOURCE, "VERSION=2\n"),
            Step::AddTest => {
                let name = "a".repeat(self.repo.read_file(TEST).lines().count());
                self.append_line(TEST, &format!("test_{name}() {{ [ $(last a) = a ]; }}"));
            }
            Step::EditDocumentation => self.append_line("README.md", "More."),
            Step::Commit => self.repo.commit_all(),
            Step::Stop => drop(self.repo.run_stop_hook()),
            Step::Prompt => {
                self.repo.start_turn();
                self.source_at_prompt = read_source_files(&self.repo);
            }
            Step::Verify => {
                let verdict =
                    self.repo.run_command("reprogate verify --json").parse_json()["verdict"].take();
                self.is_verified = verdict == "proven";
                assert_eq!(self.is_verified, self.is_confirmed && self.has_fix(), "{verdict}");
                assert_eq!(get_report(&self.repo)["verdict"], verdict);
            }
            Step::Confirm => {
                self.repo.run_shell(&format!("reprogate confirm -- {REPRO_COMMAND}"));
                (self.is_confirmed, self.is_verified) = (true, false);
            }
            // Without a confirmed bug, `amend` has no target and `report` shows the other command.
            Step::Amend | Step::VerifyUnrelated if !self.is_confirmed => {}
            Step::Amend => {
                self.repo.run_shell("reprogate amend clearer");
                self.is_verified = false;
            }
            Step::VerifyUnrelated => {
                let passes = self.repo.read_file(OTHER_SOURCE) == "VERSION=2\n";
                let output = self.repo.run_command(VERIFY_UNRELATED_COMMAND);
                assert_eq!(output.exit_code, i32::from(!passes), "{output}");
            }
        }
    }

    /// Copies the repository, so that a hook that proves the fix does not affect later steps.
    fn copy_repo(&self) -> TestRepo {
        self.repo.run_shell("rm -rf ../copy && cp -RPp . ../copy");
        self.repo.with_root("../copy")
    }

    /// Asserts that `status`, `report` and the hooks agree. Returns true if the fix is proven.
    fn assert_consistent_verdict(&self) -> bool {
        let was_proven = is_proven(&self.repo);
        assert!(was_proven || !self.is_verified, "`verify` said proven, and `status` does not");
        assert!(self.has_fix() || !was_proven, "it is proven without the fix");

        let copy = self.copy_repo();
        let output = copy.complete_task("Fix it");
        assert_eq!(!output.is_blocked, is_proven(&copy), "{output}");
        assert!(!(was_proven && output.is_blocked), "{output}");

        let copy = self.copy_repo();
        let output = copy.run_stop_hook();
        let is_silent = output.get_combined_output().is_empty();
        assert!(is_silent || !was_proven, "{output}");
        if self.is_confirmed && read_source_files(&self.repo) != self.source_at_prompt {
            assert_eq!(is_silent, is_proven(&copy), "{output}");
        }
        was_proven
    }
}

/// Set `SEEDS=200` for a stress test.
#[test]
fn commands_and_hooks_agree_after_random_step_sequences() {
    let seed_count = std::env::var("SEEDS").map_or(5, |seed_count| seed_count.parse().unwrap());
    let weighted_steps: Vec<_> =
        STEP_WEIGHTS.iter().flat_map(|&(step, weight)| vec![step; weight]).collect();
    let mut results = Vec::new();
    for seed in 0..seed_count {
        let (mut rng, mut session) = (fastrand::Rng::with_seed(seed), Session::new());
        let mut steps: Vec<_> = (0..14).map(|_| *rng.choice(&weighted_steps).unwrap()).collect();
        steps.insert(rng.usize(..3), Step::Confirm);
        for (index, &step) in steps.iter().enumerate() {
            let result = catch_unwind(AssertUnwindSafe(|| {
                session.apply_step(step);
                session.assert_consistent_verdict()
            }));
            results.push(result.unwrap_or_else(|_| panic!("seed {seed}: {:?}", &steps[..=index])));
        }
    }
    assert!(results.contains(&true) && results.contains(&false), "both answers have to come up");
}

#[test]
fn verify_is_inconclusive_if_source_changes_during_every_run() {
    let repo = TestRepo::init_on_bug_branch(&extend_fixture(&[(
        "tests/helper.sh",
        "[ ! -e ~/edit ] || echo '# more' > lib/edit_$$.sh\n",
    )]));
    repo.reproduce_bug();
    repo.apply_fix().assert_no_output();
    repo.run_command("touch ~/edit; reprogate verify").assert_inconclusive("files kept changing");
    assert_eq!(repo.get_state(), "confirmed");
}
