//! Runs the manual's transcripts verbatim on the project in `examples/stats`.
//!
//! In a `console` block, `$` starts a command and `#` an agent step for [`apply_agent_step`]. Other
//! lines are the expected output, in which `…` matches any text.

use std::fs;

use crate::test_repo::{PROJECT_ROOT, TestRepo};

const LIB: &str = "src/lib.rs";
const PANIC: &str =
    "thread 'main' panicked at /srv/stats/src/lib.rs:6:34:\nattempt to add with overflow\n";

fn read_project_file(path: &str) -> String {
    fs::read_to_string(format!("{PROJECT_ROOT}/{path}")).unwrap()
}

fn apply_agent_step(repo: &TestRepo, step: &str) {
    let format_test = |name: &str, assertion: &str| {
        format!("#[test]\nfn {name}() {{\n    assert_eq!({assertion});\n}}\n")
    };
    let add_test = |name, assertion| {
        repo.write_file(LIB, &format!("{}\n{}", repo.read_file(LIB), format_test(name, assertion)))
    };
    match step {
        "the agent adds a test to src/lib.rs" => {
            add_test("keeps_the_fraction", "mean(&[1, 2]), Some(1.5)");
        }
        "the agent adds a test of an empty list" => add_test("empty_list", "spread(&[]), None"),
        "the agent adds a test of large values" => {
            add_test("large_values", "mean(&[i32::MAX; 2]), Some(i32::MAX.into())");
        }
        "the agent fixes mean" => {
            repo.replace_in_file(
                LIB,
                "i32 = values.iter().sum()",
                "f64 = values.iter().copied().map(f64::from).sum()",
            );
            repo.replace_in_file(LIB, "f64::from(sum / count)", "sum / f64::from(count)");
        }
        "the agent writes a test file for each claim" => {
            repo.write_file(
                "tests/fraction.rs",
                &format_test("fraction", "stats::mean(&[1, 2]), Some(1.5)"),
            );
            repo.write_file(
                "tests/negative.rs",
                &format_test("negative", "stats::spread(&[-1, 1]), Some(2)"),
            );
        }
        "the nightly job panics, and leaves ../nightly.log" => {
            repo.write_file("../nightly.log", PANIC)
        }
        _ => panic!("no such step: {step}"),
    }
}

fn matches_pattern(expected: &str, output: &str) -> bool {
    let Some((prefix, rest)) = expected.split_once('…') else { return expected == output };
    output.strip_prefix(prefix).is_some_and(|output| {
        (0..=output.len())
            .filter_map(|offset| output.get(offset..))
            .any(|tail| matches_pattern(rest, tail))
    })
}

fn run_transcript(page: &str) {
    let names = [".gitignore", "Cargo.lock", "Cargo.toml", LIB];
    let texts = names.map(|name| read_project_file(&format!("examples/stats/{name}")));
    let files: Vec<_> = names.into_iter().zip(texts.iter().map(String::as_str)).collect();
    let (repo, text) = (TestRepo::init_on_main(&files), read_project_file(page));
    let blocks = text.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let mut lines = blocks.flat_map(str::lines).peekable();
    assert!(lines.peek().is_some(), "{page} has no transcript");
    while let Some(line) = lines.next() {
        let Some(command) = line.strip_prefix("$ ") else {
            apply_agent_step(&repo, line.trim_start_matches("# "));
            continue;
        };
        let is_output = |line: &&str| !line.starts_with("$ ") && !line.starts_with("# the ");
        let expected: Vec<_> = std::iter::from_fn(|| lines.next_if(is_output)).collect();
        let output = repo.run_command(&format!("exec 2>&1\n{command}")).stdout;
        assert!(
            matches_pattern(&expected.join("\n"), output.trim_end()),
            "{page}: `{command}` printed:\n{output}"
        );
    }
}

#[test]
fn readme_transcript_matches_output() {
    run_transcript("README.md");
}

#[test]
fn bug_queue_transcript_matches_output() {
    run_transcript("docs/bug-queue.md");
}

#[test]
fn unattended_repair_transcript_matches_output() {
    run_transcript("docs/unattended-repair.md");
}

#[test]
fn bug_hunt_transcript_matches_output() {
    run_transcript("docs/bug-hunt.md");
}

#[test]
fn sample_config_is_valid() {
    let page = read_project_file("docs/configuration.md");
    let sample = page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let repo = TestRepo::init_on_main(&[(".reprogate/config.toml", sample)]);
    repo.run_command("reprogate status qa/check.py").assert_success().assert_contains("test: ");
}
