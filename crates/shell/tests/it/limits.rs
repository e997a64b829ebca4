//! Tests that analysis rejects oversized and malformed command lines, but accepts long valid ones.

use reprogate_shell::CommandAnalysis;
use reprogate_shell::limits::{MAX_BYTES, MAX_DEPTH, MAX_NODE_COUNT};

use crate::project::ProjectFixture;

fn build_nested_command(open: &str, close: &str, depth: usize) -> String {
    format!("{}rm a{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn long_commands_within_limits_are_analyzed() {
    let project = ProjectFixture::new();
    for line in [
        "true && ".repeat(3000) + "rm a",
        "true\n".repeat(3000) + "rm a",
        "true | ".repeat(3000) + "rm a",
        format!("cat <<'END'\n{}END\nrm a", "some ordinary text\n".repeat(MAX_BYTES / 20)),
        format!("cat <<END\n{}\nEND\nrm a", "x".repeat(MAX_BYTES / 2)),
        build_nested_command("( ", " )", MAX_DEPTH / 2),
    ] {
        assert_eq!(project.format_writes(&line), "remove a", "{}", &line[..20]);
    }
}

#[test]
fn commands_exceeding_limits_return_default_analysis() {
    let project = ProjectFixture::new();
    for line in [
        format!("rm a # {}", "x".repeat(MAX_BYTES)),
        "true && ".repeat(MAX_NODE_COUNT) + "rm a",
        "true|".repeat(MAX_NODE_COUNT) + "rm a",
        "cat <<E &&".repeat(100_000),
        build_nested_command("( ", " )", MAX_DEPTH),
        build_nested_command("( ", " )", 100_000),
        build_nested_command("echo $(", ")", 5_000),
        build_nested_command("if true; then ", "; fi", 2_000),
        build_nested_command("env ", "", 10_000),
        build_nested_command("eval ", "", 1_000),
        build_nested_command("for i in 1 2 3 4 5 6 7 8; do ", "; done", 12),
        format!("x=ab; {} rm a", "x=$x$x; ".repeat(60)),
        "f() { f; f; }; f; rm a".into(),
        "rm a\0".into(),
    ] {
        assert_eq!(project.analyze_command(&line), CommandAnalysis::default(), "{line:.20}");
    }
}

#[test]
fn word_exceeding_expansion_limit_is_unknown() {
    assert_eq!(
        ProjectFixture::new().format_writes(&format!("touch a {}", "{a,b}".repeat(40))),
        "touch a"
    );
}

#[test]
fn heredoc_body_is_not_evaluated_with_delimiter_near_scanner_buffer_size() {
    let project = ProjectFixture::new();
    for length in 1000..1040 {
        let delimiter = "E".repeat(length);
        assert_eq!(project.format_writes(&format!("cat <<{delimiter}\nrm a\n{delimiter}")), "");
    }
}

#[test]
fn non_ascii_characters_are_masked_before_scanning() {
    assert_eq!(
        ProjectFixture::new().format_writes("echo {\u{10ffff}..\u{e0001}}; rm a"),
        "remove a"
    );
}

#[test]
fn random_token_sequences_satisfy_analysis_invariants() {
    const TOKENS: [&str; 36] = [
        "rm ", "a ", "cp ", "src", "ls ", "cd ", "echo ", " ", "\n", ";", "&&", "||", "|", "&",
        ">", ">>", "<<E\n", "\nE\n", "(", ")", "{ ", "; }", "$(", "`", "'", "\"", "\\", "$x", "x=",
        "*", "{a,b}", "é", "#", "sh -c ", "[ ", " ]",
    ];
    let project = ProjectFixture::new();
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..5000 {
        let line: String =
            (0..rng.usize(1..12)).map(|_| TOKENS[rng.usize(..TOKENS.len())]).collect();
        let analysis = project.analyze_command(&line);
        assert!(!analysis.is_read_only || analysis.writes.is_empty(), "{line}");
        assert!(analysis.writes.iter().all(|write| write.path.is_absolute()), "{line}");
        let quoted = project.analyze_command(&format!("echo '{}'", line.replace('\'', r"'\''")));
        assert_eq!(quoted.writes, [], "{line}");
    }
}
