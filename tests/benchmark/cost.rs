//! Measures the suite runs and output bytes for one bug, with and without the gate.

use std::process::Stdio;

use serde_json::json;

use crate::project::BenchmarkRepo;

const RUNNER: &str = r#"[ $# -gt 0 ] || { printf x >> ~/suite-runs; set -- tests/*_test.sh; }
for file in lib.sh "$@"; do . "./$file"; done
number=0 status=0
for name in $(sed -n 's/^\(test_[a-z0-9]*\)().*/\1/p' "$@"); do
  number=$((number + 1))
  if "$name"; then echo "ok $number $name"; else echo "not ok $number $name"; status=1; fi
done
echo "1..$number"
exit $status
"#;
const REPRO: &str = "sh tests/run.sh tests/last_test.sh";

fn format_test(name: &str, arguments: &str) -> String {
    format!("test_{name}() {{\n  [ \"$(last {arguments})\" = z ]\n}}\n")
}

/// Returns the suite run count and output byte count for one bug: a failing test, the fix, a second
/// test, verification, a changelog entry and the end of the turn.
fn measure_bug_cost(is_gated: bool) -> (usize, usize) {
    let project = BenchmarkRepo::new();
    let existing_tests: String =
        (0..300).map(|number| format_test(&format!("old{number}"), "z")).collect();
    project.write_file("lib.sh", "last() { echo \"$1\"; }\n");
    project.write_file("tests/run.sh", RUNNER);
    project.write_file("tests/old_test.sh", &existing_tests);
    project.write_file(".reprogate/config.toml", "suite = \"sh tests/run.sh\"\n");
    project.run_shell("git add -A && git commit -qm Start && git switch -qc bug/1");
    let mut byte_count = 0;
    let mut run = |line: &str, expected_code| {
        let mut command = project.build_hook_command(&["sh", "-c", line], &json!({}));
        let output = command.stdout(Stdio::piped()).stderr(Stdio::piped()).output().unwrap();
        assert_eq!(output.status.code(), Some(expected_code), "{line}: {output:?}");
        byte_count += output.stdout.len() + output.stderr.len();
    };
    project.write_file("tests/last_test.sh", &format_test("two", "a z"));
    if is_gated {
        run(&format!("reprogate confirm -- {REPRO}"), 0);
    } else {
        run(REPRO, 1);
    }
    project.write_file("lib.sh", "last() { shift $(($# - 1)); echo \"$1\"; }\n");
    project.write_file("tests/more_test.sh", &format_test("three", "a b z"));
    run(if is_gated { "reprogate verify" } else { "sh tests/run.sh" }, 0);
    project.write_file("CHANGELOG.md", "`last` gives the last word.\n");
    if is_gated {
        run("reprogate stop", 0);
    }
    (std::fs::read(project.get_home_directory().join("suite-runs")).unwrap().len(), byte_count)
}

pub fn print_bug_cost() {
    println!("\n| One bug | Runs of the suite | Bytes of output |\n|---|--:|--:|");
    for (name, is_gated) in [("With the gate", true), ("With no gate", false)] {
        let (run_count, byte_count) = measure_bug_cost(is_gated);
        println!("| {name} | {run_count} | {byte_count} |");
    }
}
