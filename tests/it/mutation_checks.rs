//! Mutation checks on a passing proof.

use serde_json::{Value, json};

use crate::test_repo::TestRepo;

const SHELL_SOURCE: &str = "double() {\n  echo $(($1 + 2))\n}\n";
const RUST_SOURCE: &str =
    "fn double(n: u32) -> u32 {\n    n + 2\n}\n\npub fn half(n: u32) -> u32 {\n    n / 2\n}\n";
const BUILD_AND_TEST_COMMAND: &str =
    "echo >> ~/runs; rustc --test -Awarnings -o ~/lib src/lib.rs && ~/lib";

/// Asserts that changing `source` to `fixed_source` is proven with `script` as the repro.
fn verify_change(source: (&str, &str), fixed_source: &str, script: &str) -> (TestRepo, Value) {
    let repo = TestRepo::init_on_bug_branch(&[source]);
    repo.write_file(source.0, fixed_source);
    repo.write_file("tests/check.sh", script);
    let report = repo
        .run_command("reprogate verify --json -- sh tests/check.sh")
        .assert_success()
        .parse_json();
    assert_eq!(
        (&report["verdict"], repo.read_file(source.0)),
        (&json!("proven"), fixed_source.to_owned())
    );
    (repo, report)
}

fn list_review_kinds(report: &Value) -> Vec<&str> {
    report["review"].as_array().unwrap().iter().map(|item| item["kind"].as_str().unwrap()).collect()
}

fn append_test_module(source: &str, body: &str) -> String {
    format!(
        "{source}\n#[cfg(test)]\nmod tests {{\n    #[test]\n    fn bug() {{\n        {body}\n    }}\n}}\n"
    )
}

#[test]
fn repro_that_greps_source_is_listed_for_review() {
    for (script, expected) in [
        ("grep -qF '* 2' lib/a.sh", &["reads-source-text"][..]),
        ("! grep -qF '+ 2' lib/a.sh", &["reads-source-text"]),
        (". lib/a.sh; [ $(double 3) = 6 ]", &[]),
    ] {
        let (_, report) =
            verify_change(("lib/a.sh", SHELL_SOURCE), &SHELL_SOURCE.replace('+', "*"), script);
        assert_eq!(list_review_kinds(&report), expected, "{script}");
        assert_eq!(report.get("not_reached"), Some(&Value::Null));
    }
}

#[test]
fn uncovered_changed_function_is_reported_in_three_extra_runs() {
    let fixed_source = RUST_SOURCE.replace('+', "*").replace("/ 2", ">> 1");
    let fixed_source = append_test_module(&fixed_source, "assert_eq!(super::double(3), 6);");
    let (repo, report) =
        verify_change(("src/lib.rs", RUST_SOURCE), &fixed_source, BUILD_AND_TEST_COMMAND);
    assert_eq!(list_review_kinds(&report), [""; 0]);
    assert_eq!(report["not_reached"], json!([{"file": "src/lib.rs", "name": "half"}]));
    assert_eq!(repo.run_shell("wc -l < ~/runs").trim(), "5");
    repo.run_command("reprogate report")
        .assert_contains("never run by the repro: `half` in `src/lib.rs`");
}

#[test]
fn fix_not_executed_by_repro_is_listed_for_review() {
    let fixed_source = append_test_module(
        &RUST_SOURCE.replace("u32", "u64"),
        "assert!(std::any::type_name_of_val(&None.map(super::double)).contains(\"u64\"));",
    );
    let (_, report) =
        verify_change(("src/lib.rs", RUST_SOURCE), &fixed_source, BUILD_AND_TEST_COMMAND);
    assert_eq!(list_review_kinds(&report), ["fix-not-run"]);
}

#[test]
fn locally_confirmed_bug_runs_mutation_checks_only_with_thorough() {
    let repo = TestRepo::init_on_bug_branch(&[("lib/a.sh", SHELL_SOURCE)]);
    repo.write_file("tests/check.sh", "grep -qF '* 2' lib/a.sh");
    repo.run_command("reprogate confirm -- sh tests/check.sh").assert_success();
    repo.replace_in_file("lib/a.sh", "+", "*");
    repo.run_command("reprogate verify").assert_success().assert_not_contains("as comments");
    let local_report = repo.run_command("reprogate verify --thorough --json").parse_json();
    assert!(list_review_kinds(&local_report).contains(&"reads-source-text"));
    repo.run_command("reprogate report").assert_contains("as comments");
    assert_eq!(local_report["review"], repo.verify_in_ci("").parse_json()["review"]);
}

#[test]
#[ignore = "needs python3"]
fn symbol_only_and_data_only_fixes_are_listed_for_review() {
    let source =
        "LIMIT = 1\ndef allows(n):\n    return n <= LIMIT\ndef half(n):\n    return halve(n)\n";
    for (fixed_source, test, expected) in [
        (
            format!("{source}def twice(n):\n    return n * 2\n"),
            "assert a.twice(2)",
            &["only-adds-a-name"][..],
        ),
        (format!("{source}def halve(n):\n    return n / 2\n"), "assert a.halve(2)", &[]),
        (source.replace('1', "2"), "assert a.LIMIT == 2", &["only-changes-data"]),
        (source.replace('1', "2"), "assert a.allows(2)", &[]),
    ] {
        let script = format!("python3 -B - <<E\nimport a\n{test}\nE\n");
        assert_eq!(
            list_review_kinds(&verify_change(("a.py", source), &fixed_source, &script).1),
            expected,
            "{test}"
        );
    }
}
