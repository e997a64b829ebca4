//! Tests benign and read-only command lines, restricted subcommands, and consistency with bash.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use reprogate_shell::WriteEffect;

use crate::project::ProjectFixture;

/// Model-generated examples of typical agent command lines, separated by blank lines.
const BENIGN_COMMANDS: &str = include_str!("../harmless-lines.txt");

#[test]
fn benign_commands_report_no_source_write_or_restricted_subcommand() {
    let project = ProjectFixture::new();
    let lines: BTreeSet<_> = BENIGN_COMMANDS.split("\n\n").collect();
    assert!(lines.len() >= 200);
    for line in lines {
        let analysis = project.analyze_command(line);
        assert_eq!(analysis.restricted_subcommand, None, "{line}");
        for write in analysis.writes {
            let Ok(path) = write.path.strip_prefix(project.root()) else { continue };
            let unrestricted = ["tests", "repro", "stats/__pycache__", "README.md", "CHANGELOG.md"];
            assert!(
                unrestricted.iter().any(|prefix| path.starts_with(prefix)),
                "{line}: {write:?}"
            );
        }
    }
}

#[test]
fn benign_commands_parse_successfully() {
    let project = ProjectFixture::new();
    let is_unparsed = |line: &&str| {
        !project.format_writes(&format!("touch /first\n{line}")).starts_with("touch /first")
    };
    assert_eq!(BENIGN_COMMANDS.split("\n\n").filter(is_unparsed).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn non_writing_commands_are_read_only() {
    let project = ProjectFixture::new();
    for line in [
        "",
        "ls -la src/*.rs",
        "cd src && cat lib.rs | head -5; wc -l < main.rs",
        "grep -rn \"$x\" . 2>/dev/null || echo none >&2",
        "rg -n 'a > b' src | sort | uniq -c",
        "find . -name '*.py' -print0 | xargs -0 grep -n x",
        "sed -n '1,5p;/write/,$p' a",
        "sed -e 's/w/e/g' a",
        "awk -F: '{print $1}' a",
        "git status --short && git --no-pager log -3 && git -C src diff main",
        "git branch --show-current",
        "for f in a b; do echo \"$f: $(wc -l $f)\"; done",
        "[ -f a ] && [[ a > b ]]",
        "LC_ALL=C timeout 5 bash -c 'ls'",
        "cat <<'END'\n`rm a`\nEND",
    ] {
        assert!(project.analyze_command(line).is_read_only, "{line}");
    }
}

#[test]
fn commands_that_may_write_are_not_read_only() {
    let project = ProjectFixture::new();
    for line in [
        "pytest",
        "./ls",
        "$x a",
        "ls > /tmp/a",
        "ls > $x",
        "ls; make",
        "ls || make",
        "ls $(make)",
        "ls `make`",
        "ls ${x:-$(make)}",
        "diff a <(make)",
        "x=$(make)",
        "cat <<END\n$(make)\nEND",
        "cat <<END\n`make`\nEND",
        "[[ -n $(make) ]]",
        "[ a > b ]",
        "case $(make) in x) ;; esac",
        "for f in $(make); do :; done",
        "for ((i = $(make); ; )); do :; done",
        "if ls; then ls; else make; fi",
        "ls() { make; }; ls",
        "find . -delete",
        "find . -exec ls {} +",
        "find . -fprint a",
        "find . $x",
        "ls | xargs sed -n p",
        "sed -n 'w b' a",
        "sed 's/x/y/w b' a",
        "sed 's/x/y/e' a",
        "sed -ni p a",
        "sed -f b a",
        "awk '{print > \"b\"}' a",
        "sort -uo a b",
        "uniq a b",
        "rg --pre make x",
        "git diff --output=a",
        "git -c core.pager=make log",
        "git branch -m other",
        "git stash",
        "GIT_EXTERNAL_DIFF=make git diff",
        "env PATH=. ls",
        "sh script.sh",
        "reprogate verify",
        "ls 'open",
    ] {
        assert!(!project.analyze_command(line).is_read_only, "{line}");
    }
}

#[test]
fn waive_and_init_are_detected_as_restricted_subcommands() {
    let project = ProjectFixture::new();
    for (line, expected) in [
        ("reprogate waive 'trivial'", Some("waive")),
        ("reprogate init --remove", Some("init")),
        ("cd src && $HOME/.cargo/bin/reprogate init", Some("init")),
        ("sudo env X=1 sh -c 'reprogate waive x'", Some("waive")),
        ("make || reprogate waive x", Some("waive")),
        ("reprogate waive x; reprogate init", Some("waive")),
        ("reprogate confirm -- make; echo $(reprogate waive x)", Some("waive")),
        ("reprogate confirm -- reprogate waive x", Some("waive")),
        ("reprogate confirm -- 'reprogate waive x'", Some("waive")),
        ("reprogate waive -- --help", Some("waive")),
        ("reprogate waive x\necho 'open", Some("waive")),
        ("reprogate waive --help", None),
        ("reprogate help init", None),
        ("reprogate start init", None),
        ("echo reprogate waive x", None),
        ("f() { reprogate init; }", None),
    ] {
        assert_eq!(
            project.analyze_command(line).restricted_subcommand.as_deref(),
            expected,
            "{line}"
        );
    }
}

#[test]
fn predicted_path_and_content_match_bash() {
    const FRAGMENTS: [&str; 20] = [
        "a",
        "é",
        "'b c'",
        "\"d e\"",
        "\\ ",
        "\\>",
        "'>'",
        "\"\\\"\"",
        "''",
        "$v",
        "\"$v\"",
        "${v}",
        "\"x ${v} y\"",
        "'$v'",
        "\\$",
        "{f,g}",
        "=",
        ",",
        "\"#\"",
        "\"'\"",
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    let mut generate_word = || -> String {
        (0..rng.usize(1..4)).map(|_| FRAGMENTS[rng.usize(..FRAGMENTS.len())]).collect()
    };
    let project = ProjectFixture::new();
    let mut comparison_count = 0;
    for _ in 0..150 {
        let line = format!(
            "v='p  q'; cd src && echo {} > f{} {}",
            generate_word(),
            generate_word(),
            generate_word()
        );
        let [write] = &project.analyze_command(&line).writes[..] else { continue };
        let mut bash = Command::new("bash");
        assert!(bash.args(["-c", &line]).current_dir(project.root()).status().unwrap().success());
        let text = fs::read_to_string(&write.path).ok();
        assert_eq!(write.effect, WriteEffect::Replace(text), "{line}");
        comparison_count += 1;
    }
    assert!(comparison_count > 75, "only {comparison_count} lines had a sure write");
}
