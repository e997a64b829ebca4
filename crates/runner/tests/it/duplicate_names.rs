//! Tests that share a name, on the recorded runs in `tests/namesakes`.
//!
//! Each project has two tests of one name, A and B, in two files or as two subtests. A file's runs
//! are, in order: A fails, B fails, both fail, both pass, and optionally A is absent while B passes.

use std::fs;
use std::path::Path;

use reprogate_runner::{
    Failure, FailureMismatch, InvalidPass, MissingTests, Run, SuiteResult, classify_failure,
    classify_pass, classify_suite, find_missing_tests,
};

use crate::recording::{create_wrapped_run, parse_transcript};

/// The recordings whose output does not identify which of the two tests failed.
const COUNT_ONLY_RECORDINGS: &[&str] = &["doctests", "minitest", "mocha", "tape"];

fn load_runs(name: &str) -> Vec<Run> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/namesakes/{name}.txt"));
    let text = fs::read_to_string(path).expect(name);
    parse_transcript(&text).into_iter().map(|(_, run)| run).collect()
}

fn load_all_runs() -> Vec<(String, Vec<Run>)> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/namesakes");
    let paths =
        fs::read_dir(directory).expect("a directory").map(|entry| entry.expect("an entry").path());
    let names = paths.map(|path| path.file_stem().expect("a name").to_string_lossy().into_owned());
    let recordings: Vec<_> = names.map(|name| (name.clone(), load_runs(&name))).collect();
    assert!(recordings.len() > 25);
    recordings
}

fn list_failures(run: &Run) -> Vec<String> {
    match classify_suite(run) {
        SuiteResult::Failed(identities) => identities,
        other => panic!("expected failures, got {other:?}: {}", run.output()),
    }
}

fn has_new_failure(base: &Run, current: &Run) -> bool {
    let known = list_failures(base);
    list_failures(current).iter().any(|identity| !known.contains(identity))
}

fn parse_failure(run: &Run) -> Failure {
    classify_failure(run, &[]).expect("a reproduction")
}

#[test]
fn additional_failure_with_duplicate_name_is_new_failure() {
    for (name, runs) in load_all_runs() {
        for single in &runs[..2] {
            assert!(has_new_failure(single, &runs[2]), "{name}");
            assert!(!has_new_failure(&runs[2], single), "{name}");
        }
    }
}

#[test]
fn failure_of_same_named_test_is_new_if_output_has_location() {
    for (name, runs) in load_all_runs() {
        assert_eq!(
            has_new_failure(&runs[0], &runs[1]),
            !COUNT_ONLY_RECORDINGS.contains(&&*name),
            "{name}"
        );
    }
}

#[test]
fn suite_lists_each_failure_once_with_its_location() {
    for (name, expected) in [
        ("node-tap", &["a.test.js > sorts"][..]),
        ("node-spec", &["a.test.js > sorts"]),
        ("node26", &["a.test.js > sorts"]),
        ("jest-recap", &["./a.test.js > sorts"]),
        ("bun-recap", &["a.test.js > sorts"]),
        ("cargo", &["tests/a.rs > sorts"]),
        ("cargo-quiet", &["(--test a) > sorts"]),
        ("cargo-workspace", &["tests/it.rs (a) > sorts"]),
        ("nextest", &["demo::a sorts"]),
        ("go", &["demo/a > TestSorts"]),
        ("go-json", &["demo/a > TestSorts"]),
        ("rspec", &["./spec/a_spec.rb > list sorts"]),
        ("gradle", &[":a:test > ListTest > sorts"]),
        ("unittest", &["test_u.T.test_sorts", "test_u.T.test_sorts (key='a', of=<object object>)"]),
        (
            "pytest8-subtests",
            &["test_p.py::test_sorts", "test_p.py::test_sorts [by key] (key='a')"],
        ),
    ] {
        assert_eq!(list_failures(&load_runs(name)[0]), expected, "{name}");
    }
    assert_eq!(list_failures(&load_runs("mocha")[2]), ["sorts", "sorts (failure 2)"]);
}

#[test]
fn verbose_pytest_failure_is_counted_once() {
    let progress = "=== test session starts ===\nt.py::a FAILED [100%]\n";
    let summary = "=== short test summary info ===\nFAILED t.py::a - boom\n";
    for summary in [summary, ""] {
        let run = create_wrapped_run(1, &format!("{progress}{summary}=== 1 failed in 0.01s ===\n"));
        assert_eq!(list_failures(&run), ["t.py::a"]);
    }
}

#[test]
fn fix_passes_with_and_without_recorded_occurrences() {
    for (name, runs) in load_all_runs() {
        for failing in &runs[..3] {
            let current = parse_failure(failing);
            let legacy = Failure { occurrences: Vec::new(), ..current.clone() };
            for failure in [&current, &legacy] {
                assert_eq!(classify_pass(&runs[3], failure), Ok(()), "{name}");
                assert_eq!(failure.find_mismatch(&parse_failure(&runs[2])), None, "{name}");
            }
        }
    }
}

#[test]
fn passing_test_with_same_name_does_not_replace_confirmed_test() {
    let recordings = load_all_runs();
    let with_absent_test: Vec<_> = recordings.iter().filter(|(_, runs)| runs.len() == 5).collect();
    assert!(with_absent_test.len() > 10);
    for (name, runs) in with_absent_test {
        for failure in [parse_failure(&runs[0]), parse_failure(&runs[2])] {
            assert!(
                matches!(classify_pass(&runs[4], &failure), Err(InvalidPass::NotRun(_))),
                "{name}"
            );
        }
    }
}

#[test]
fn failing_test_with_same_name_does_not_replace_confirmed_failure() {
    for name in ["node-tap", "node26", "jest", "bun", "deno", "cargo", "go", "rspec", "bats"] {
        let runs = load_runs(name);
        let (confirmed, other) = (parse_failure(&runs[0]), parse_failure(&runs[1]));
        let expected = FailureMismatch::DidNotFail(confirmed.tests.clone());
        assert_eq!(confirmed.find_mismatch(&other), Some(expected), "{name}");
        assert!(!confirmed.overlaps(&other), "{name}");
    }
}

#[test]
fn missing_test_is_reported_despite_duplicate_name() {
    let runs = load_runs("node-tap");
    assert_eq!(
        find_missing_tests(&runs[3], &runs[4]),
        Some(MissingTests { tests: vec!["sorts".into()], count_decrease: 1 })
    );
}

#[test]
fn identity_ignores_the_checkout_path_line_numbers_and_build_hashes() {
    for (name, runs) in load_all_runs() {
        let moved = runs[0]
            .output()
            .replace("/home/dev/project", "/var/copy 2")
            .replace(":1:", ":71:")
            .replace(".rb:1", ".rb:71")
            .replace("line 1)", "line 71)")
            .replace("target/debug/deps/a-", "/var/target/debug/deps/a-0f");
        let moved = create_wrapped_run(1, &moved);
        assert_eq!(list_failures(&moved), list_failures(&runs[0]), "{name}");
        assert_eq!(parse_failure(&moved), parse_failure(&runs[0]), "{name}");
    }
}

#[test]
fn mocha_test_that_passes_and_then_fails_is_one_test() {
    let failing = "  ✔ saves\n  1) saves\n\n  1 passing (5ms)\n  1 failing\n\n  1) saves:\n\
        \x20    Error: done() called multiple times in test <saves>\n";
    let passing = create_wrapped_run(0, "  ✔ saves\n\n  1 passing (5ms)\n");
    assert_eq!(classify_pass(&passing, &parse_failure(&create_wrapped_run(1, failing))), Ok(()));
}
