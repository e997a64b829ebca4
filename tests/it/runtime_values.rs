//! Keys and email addresses read at run time are redacted, and the fix is still proven.

use crate::fixture::*;
use crate::read_only::wrap_in_sandbox;
use crate::test_repo::TestRepo;

const KEY: &str = "5be1c7a09d34f2e86b10c9d7a4f3e2815c6d09b7e1a2f4c8d3b5a69780e1f2c4";
const OTHER_KEY: &str = "c81d4e2a7f90b3651ed8a4c2079f5b3e6a1d8c40";
const ADDRESS: &str = "account7@customer.example";
const ROWS_TEST: &str = "tests/rows.sh";
const CONFIRM_COMMAND: &str = "reprogate confirm -- sh tests/rows.sh";
const PRINT_RECORD_COMMAND: &str = "cat .reprogate/bugs/*.json";

/// A test script with one case per `VALUE CHECK` line of `~/rows`. Source can drop or skip a case.
const ROWS_SCRIPT: &str = r##". lib/list.sh; . lib/latest.sh
broken() { [ "$(last a b)" = b ]; }
grep -v "${DROP:-^$}" ~/rows > ~/selected
echo "1..$(($(wc -l < ~/selected)))"; number=0 status=0
while read -r value check; do
  number=$((number + 1)); echo "printed by the test"
  if [ "$value" = "$SKIP" ]; then echo "ok $number row[$value] # skip"
  elif eval "$check"; then echo "ok $number row[$value]"
  else echo "not ok $number row[$value]"; echo "# got $value"; status=1; fi
done < ~/selected
exit $status
"##;

fn write_rows(repo: &TestRepo, rows: &[(&str, &str)]) {
    let lines: Vec<_> = rows.iter().map(|(value, check)| format!("{value} {check}\n")).collect();
    repo.write_file("../rows", &lines.concat());
}

fn create_repo(rows: &[(&str, &str)]) -> TestRepo {
    let repo = create_locked_repo();
    write_rows(&repo, rows);
    repo.write_as_agent(ROWS_TEST, ROWS_SCRIPT).assert_no_output();
    repo
}

fn confirm_rows(rows: &[(&str, &str)]) -> TestRepo {
    let repo = create_repo(rows);
    repo.run_as_agent(CONFIRM_COMMAND).assert_success().assert_contains("printed by the test");
    repo
}

#[test]
fn redacted_test_name_is_proven_with_same_or_different_value() {
    let repo = confirm_rows(&[(KEY, "broken"), (ADDRESS, "broken")]);
    repo.apply_fix().assert_no_output();
    repo.assert_stop_allowed();
    let published = format!("{PRINT_RECORD_COMMAND}; reprogate report; reprogate report --json");
    let published = repo.run_command(&published);
    published
        .assert_contains("not ok 1 row[***]\n# got ***")
        .assert_not_contains("printed by the test");
    published.assert_not_contains(KEY).assert_not_contains(ADDRESS);
    assert!(!repo.verify_in_ci("").assert_success().stdout.contains(KEY));

    write_rows(&repo, &[(OTHER_KEY, "broken")]);
    let job = "GITHUB_ACTIONS=true GITHUB_STEP_SUMMARY=~/summary reprogate verify";
    repo.commit_and_clone("").run_command(job).assert_success();
    repo.run_command("cat ~/summary")
        .assert_contains("row[***]")
        .assert_not_contains(OTHER_KEY)
        .assert_not_contains("printed by the test");
}

#[test]
fn occurrences_of_redacted_test_name_are_redacted() {
    let repo = confirm_rows(&[(KEY, "broken"), (KEY, "broken"), (OTHER_KEY, "broken")]);
    repo.run_command(PRINT_RECORD_COMMAND).assert_contains("occurrences").assert_not_contains(KEY);
    repo.apply_fix().assert_no_output();
    repo.run_command("reprogate verify --json").assert_success().assert_not_contains(KEY);
}

#[test]
fn passing_case_does_not_replace_confirmed_case() {
    for (source, expected) in [
        ("VERSION=2".to_owned(), "still fails"),
        (format!("DROP={}", &KEY[..6]), "fewer tests ran"),
        ("SKIP=$(head -1 ~/rows | cut -d ' ' -f 1)".to_owned(), "fewer tests ran"),
    ] {
        let repo = confirm_rows(&[(KEY, "broken"), (OTHER_KEY, "true")]);
        repo.write_as_agent(OTHER_SOURCE, &format!("{source}\n")).assert_no_output();
        repo.run_as_agent("reprogate verify").assert_failure(expected);
        assert!(!repo.verify_in_ci("").assert_failure(expected).stdout.contains(KEY));
    }
}

#[test]
fn suite_regression_is_detected_despite_redacted_known_failure() {
    let tokens = ["Hn4Wq8Zr2Lx6Tb9Kd3Vs7Mc1", "Pj5Xr9Bt3Nz7Wd2Lf6Hs8Kq4"];
    let secrets = format!("A_TOKEN={} B_TOKEN={}", tokens[0], tokens[1]);
    for ([known, regressed], variables) in [([KEY, OTHER_KEY], ""), (tokens, &*secrets)] {
        let files = [(ROWS_TEST, ROWS_SCRIPT), (CONFIG, "suite = 'sh tests/rows.sh'\n")];
        let repo = TestRepo::init_on_bug_branch(&extend_fixture(&files));
        write_rows(&repo, &[(known, "false"), (regressed, "! broken")]);
        repo.reproduce_bug();
        repo.apply_fix().assert_no_output();
        let verify = repo.run_command(&format!("{variables} reprogate verify --json"));
        let report = &verify.assert_failure("suite-worse").stdout;
        assert!(report.contains("row[***]") && !report.contains(regressed), "{report}");
    }
}

#[test]
fn committed_and_uncommitted_literals_are_not_redacted() {
    let (md5, base64) = ("0cc175b9c0f1b6a831c399e269772661", "q83vEjRWeJCrze8SNFZ4kKvN7xI0Vg");
    for is_committed in [false, true] {
        let repo = TestRepo::init_on_bug_branch(&extend_fixture(&[(
            "fixtures/a.txt",
            &format!("{md5} {base64}"),
        )]));
        let head = repo.run_shell("git rev-parse HEAD");
        let literals = [KEY, "user@example.com", md5, base64, &head];
        write_rows(&repo, &literals.map(|value| (value, "broken")));
        repo.write_as_agent(ROWS_TEST, &format!("# {KEY} user@example.com\n{ROWS_SCRIPT}"))
            .assert_no_output();
        if is_committed {
            repo.commit_all();
        }
        repo.run_as_agent(CONFIRM_COMMAND).assert_success();
        for literal in literals {
            repo.run_command(PRINT_RECORD_COMMAND).assert_contains(&format!("row[{literal}]"));
            repo.run_command("reprogate report").assert_contains(&format!("# got {literal}"));
        }
    }
}

#[test]
fn values_in_preexisting_non_test_files_are_redacted() {
    let repo = TestRepo::init_on_main(&extend_fixture(&[(".gitignore", "ignored.txt\n")]));
    repo.write_file("tests/keys.txt", KEY);
    repo.write_file("ignored.txt", ADDRESS);
    repo.write_file("tests/rows_test.sh", &format!("# {OTHER_KEY}\n{ROWS_SCRIPT}"));
    repo.run_between_turns("git switch -qc bug/1");
    write_rows(&repo, &[KEY, ADDRESS, OTHER_KEY].map(|value| (value, "broken")));
    repo.run_as_agent("reprogate confirm -- sh tests/rows_test.sh").assert_success();
    repo.run_command(&format!("{PRINT_RECORD_COMMAND}; reprogate report"))
        .assert_contains(OTHER_KEY)
        .assert_not_contains(KEY)
        .assert_not_contains(ADDRESS);
}

#[test]
fn record_with_unredacted_name_is_proven_and_redacted_in_report() {
    let repo = confirm_rows(&[(KEY, "broken")]);
    repo.apply_fix().assert_no_output();
    repo.replace_in_file(&repo.run_shell("ls .reprogate/bugs/*"), "***", KEY);
    assert!(!repo.verify_in_ci("").assert_success().stdout.contains(KEY));
    repo.commit_and_clone("").run_command(&wrap_in_sandbox("reprogate verify")).assert_success();
}

#[test]
fn amended_record_is_redacted() {
    let repo = confirm_rows(&[(KEY, "broken")]);
    repo.run_as_agent(&format!("reprogate amend 'as {ADDRESS} asked'")).assert_success();
    repo.write_as_agent(ROWS_TEST, &ROWS_SCRIPT.replace("row[", "case[")).assert_no_output();
    repo.apply_fix().assert_no_output();
    repo.run_as_agent("reprogate verify").assert_success();
    repo.run_command(PRINT_RECORD_COMMAND)
        .assert_contains("\"case[***]\"")
        .assert_contains("as *** asked")
        .assert_not_contains(KEY);
}

#[test]
fn replay_matches_redacted_test_name() {
    let repo = confirm_rows(&[(KEY, "broken")]);
    repo.apply_fix().assert_no_output();
    let clone = repo.commit_and_clone("");
    clone.run_command("reprogate replay").assert_success().assert_contains("1 still fixed");
    clone.replace_in_file(SOURCE, FIX, BUG);
    clone.run_command("reprogate replay").assert_failure("1 regressed");
}

#[test]
fn command_or_expected_text_with_runtime_value_is_rejected() {
    let repo = create_repo(&[(KEY, "broken")]);
    repo.run_as_agent(&format!("{CONFIRM_COMMAND} {KEY}"))
        .assert_failure("pass it in an environment variable");
    repo.run_as_agent(&format!("reprogate confirm --expect {KEY} -- sh {ROWS_TEST}"))
        .assert_failure("a different part");
}

#[test]
fn tracking_and_incident_files_are_redacted() {
    let repo = create_repo(&[(KEY, "broken")]);
    repo.run_as_agent(&format!("reprogate hunt '{ADDRESS} is lost' -- sh {ROWS_TEST}"))
        .assert_success();
    repo.run_as_agent(&format!("reprogate confirm -- sh -c true {ADDRESS}"))
        .assert_failure("passed");
    repo.run_as_agent(&format!("reprogate close external --note 'only {ADDRESS}'"))
        .assert_success();
    let files =
        repo.run_command(&format!("cat BUG_TRACKING.md ops/incidents/*; {PRINT_RECORD_COMMAND}"));
    files
        .assert_success()
        .assert_contains("is lost")
        .assert_contains("only ***")
        .assert_not_contains(KEY)
        .assert_not_contains(ADDRESS);
}

#[test]
fn failed_verify_shows_printed_output_only_locally() {
    let repo = confirm_rows(&[(KEY, "broken")]);
    repo.edit_unrelated_source();
    repo.run_as_agent("reprogate verify").assert_failure("printed by the test");
    repo.run_command("reprogate report; reprogate report --json")
        .assert_not_contains("printed by the test")
        .assert_not_contains(KEY);
}

#[test]
fn state_in_worktree_is_redacted() {
    let repo = create_repo(&[(KEY, "broken"), (ADDRESS, "broken")]);
    repo.run_as_agent(&format!("reprogate hunt earlier -- sh {ROWS_TEST}")).assert_success();
    repo.run_command(&wrap_in_sandbox(CONFIRM_COMMAND))
        .assert_success()
        .assert_contains("printed by the test");
    repo.apply_fix().assert_no_output();
    repo.run_command(&wrap_in_sandbox("reprogate verify")).assert_success();
    let state = repo.run_command("grep -rh '' .reprogate .repro-confirmed");
    state
        .assert_contains("printed by the test")
        .assert_not_contains(KEY)
        .assert_not_contains(ADDRESS);
}
