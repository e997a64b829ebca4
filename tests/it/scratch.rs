//! Old commits and instrumented code run in a scratch checkout.

use std::path::Path;

use rustix::process::Signal;

use crate::audit::list_audit_verdicts;
use crate::fixture::*;
use crate::process::{PAUSE_COMMAND, resume_command, send_signal, spawn_paused, wait_until};
use crate::test_repo::{Files, TestRepo};

/// Prints the inode, mode, link count, size, mtime and content hash of everything outside `.git`.
pub const WORKTREE_SNAPSHOT_COMMAND: &str =
    "find . -path ./.git -prune -o -exec ls -dil {} + | grep -v ' \\.$' | sort
    find . -path ./.git -prune -o -type f -exec cksum {} + | sort";

/// Creates a history with one fix, whose test file begins with `preamble`.
fn create_history(files: Files, preamble: &str) -> TestRepo {
    let repo = TestRepo::with_files(&extend_fixture(files));
    repo.run_shell("git init -q && git add -A && git commit -qm Start");
    repo.replace_in_file(SOURCE, BUG, FIX);
    repo.write_file(TEST, &format!("{preamble}\n{REPRO}"));
    repo.run_shell("git add -A && git commit -qm 'Fix last'");
    repo.write_file(TEST, REPRO);
    repo.run_shell("git commit -q --allow-empty -am 'Simplify a test'");
    repo
}

fn get_reason_code(repo: &TestRepo) -> String {
    let commit =
        repo.run_command("reprogate audit --json").assert_success().parse_json()["commits"][0]
            .take();
    format!("{} {}", commit["verdict"], commit["reason"]["code"]).replace('"', "")
}

#[test]
fn ignored_files_are_copied_and_synchronized_with_worktree() {
    let ignore = [(".gitignore", "deps/\n.env\n")];
    let repo =
        create_history(&ignore, "cat deps/* .env > ~/seen; echo test >> .env; touch deps/junk.sh");
    repo.run_shell("mkdir deps; echo a1 > deps/a; echo b > deps/b; echo env > .env");
    assert_eq!(list_audit_verdicts(&repo, ""), ["Fix last proven"]);
    // A package manager may give new content an old mtime.
    repo.run_shell("touch -r deps/a ~/time; echo a2 > deps/a; touch -r ~/time deps/a; rm deps/b");
    assert_eq!(list_audit_verdicts(&repo, ""), ["Fix last proven"]);
    assert_eq!(repo.run_shell("head -n 2 ~/seen; cat .env"), "a2\nenv\nenv");
}

#[test]
fn absolute_paths_and_symlinks_are_remapped_to_scratch_checkout() {
    let preamble = ". ./.env; for it in \"$DATABASE\" \"$INHERITED\" link/app.db shared/app.db; do : > \"$it\"; done";
    let mut repo = create_history(&[(".gitignore", "*.db\n.env\nlink\nshared\n")], preamble);
    repo.run_shell(
        "echo rows > app.db; echo \"DATABASE='$PWD/app.db'\" > .env; ln -s \"$PWD\" link
             mkdir ~/shared; cp app.db ~/shared; ln -s ~/shared shared",
    );
    repo.env.insert("INHERITED", format!("{}/app.db", repo.root.display()));
    assert_eq!(list_audit_verdicts(&repo, ""), ["Fix last proven"]);
    assert_eq!(repo.run_shell("cat app.db shared/app.db"), "rows\nrows");
}

#[test]
fn sibling_directories_and_git_metadata_are_available() {
    let preamble =
        ". ../library/init.sh; git describe --tags > ~/version || exit; git tag -f v1 >&2";
    let repo = create_history(&[], preamble);
    repo.write_file("../library/init.sh", "true\n");
    let tag = repo.run_shell("git tag v1 HEAD~2 && git rev-parse v1");
    assert_eq!(list_audit_verdicts(&repo, ""), ["Fix last proven"]);
    assert_eq!(repo.run_shell("git rev-parse v1"), tag);
    assert!(repo.read_file("../version").starts_with("v1"));
}

#[test]
fn node_test_failing_in_dot_directory_is_retried_in_temp_directory() {
    let mut repo =
        create_history(&[("package.json", "{}")], "case $PWD in */.cache/*) last() { :; }; esac");
    repo.env.insert("TMPDIR", repo.run_shell("mkdir ~/tmp; echo ~/tmp"));
    assert_eq!(list_audit_verdicts(&repo, ""), ["Fix last proven"]);
    assert_eq!(repo.run_shell("find ~/tmp -name list.sh"), "");
}

#[test]
fn unchanged_files_keep_their_mtime_between_commits() {
    let repo = create_history(&[], "");
    repo.write_file(OTHER_SOURCE, "VERSION=2\n");
    let test = "[ -e ~/first ] || touch ~/first; find README.md -newer ~/first >> ~/rewritten";
    repo.write_file(
        "tests/version_test.sh",
        &format!("{test}\ntest_version() {{\n  [ $VERSION = 2 ]\n}}\n"),
    );
    repo.run_shell("git add -A && git commit -qm 'Fix the version'");
    for _ in 0..2 {
        assert_eq!(list_audit_verdicts(&repo, ""), ["Fix the version proven", "Fix last proven"]);
    }
    assert_eq!(repo.read_file("../rewritten"), "");
}

#[test]
fn user_can_commit_and_run_commands_during_an_audit() {
    let repo = create_history(&[], PAUSE_COMMAND);
    let audit = spawn_paused(&repo, "reprogate audit > ~/result");
    repo.write_file(SOURCE, "last() { :; }\n");
    repo.run_shell("git commit -qam Rewrite && reprogate init && reprogate start other");
    let before = repo.run_shell(WORKTREE_SNAPSHOT_COMMAND);
    assert!(resume_command(&repo, audit).success());
    assert!(repo.read_file("../result").contains("1 of 1 fixes"));
    assert_eq!(repo.run_shell(WORKTREE_SNAPSHOT_COMMAND), before);
}

#[test]
fn scratch_checkout_is_private_and_is_deleted_after_a_signal() {
    for signal in [Signal::INT, Signal::KILL] {
        let repo = create_history(&[], &format!("pwd > ~/directory; {PAUSE_COMMAND}"));
        let audit = spawn_paused(&repo, "reprogate audit");
        assert_eq!(
            repo.run_shell("ls -ld \"$XDG_CACHE_HOME/reprogate\" | cut -c 1-10"),
            "drwx------"
        );
        let directory = repo.run_shell("cat ~/directory");
        assert!(Path::new(&directory).exists());
        send_signal(audit, signal);
        wait_until(|| !Path::new(&directory).exists());
    }
}

#[test]
fn at_most_three_scratch_checkouts_are_retained_and_init_removes_its_own() {
    let repo = create_history(&[], "");
    let count = || {
        repo.run_shell("find \"$XDG_CACHE_HOME\" -name list.sh -path '*/lib/*' | wc -l")
            .trim()
            .to_owned()
    };
    repo.run_shell(
        "for name in a b c d; do git clone -q . ~/$name; (cd ~/$name; reprogate audit); done",
    );
    assert_eq!(count(), "3");
    repo.run_shell("cd ~/d; reprogate init --remove");
    assert_eq!(count(), "2");
    repo.run_shell("rm -rf ~/b ~/c; reprogate audit");
    assert_eq!(count(), "1");
}

#[test]
fn tests_that_load_other_source_are_inconclusive() {
    let runner = FIXTURE_FILES[3].1.replace("lib/*.sh", "dist/*.sh");
    let files = [(".gitignore", "dist/\n"), ("tests/run.sh", &*runner)];
    for built_commit in ["HEAD", "HEAD~2"] {
        let repo = create_history(&files, "");
        repo.run_shell(&format!("mkdir dist; git show {built_commit}:{SOURCE} > dist/list.sh"));
        assert_eq!(get_reason_code(&repo), "inconclusive source-not-loaded");
        repo.run_shell(&format!("echo 'setup = \"cp lib/* dist\"' >> {CONFIG}"));
        assert_eq!(list_audit_verdicts(&repo, ""), ["Fix last proven"]);
    }
}

#[test]
fn fix_that_also_changes_an_untested_package_is_proven() {
    let repo = create_history(&[("other/package.json", "{}"), ("other/index.js", "1\n")], "");
    repo.run_shell(
        "git reset -q --hard HEAD~1; echo 2 > other/index.js; git commit -qa --amend --no-edit",
    );
    assert_eq!(list_audit_verdicts(&repo, ""), ["Fix last proven"]);
}

#[test]
fn test_that_loads_the_source_and_passes_on_base_is_not_proven() {
    let repo = create_history(&[], "");
    repo.write_file(OTHER_SOURCE, "VERSION=2\n");
    repo.write_file("tests/other_test.sh", "test_other() {\n  true\n}\n");
    repo.run_shell("git add -A && git commit -qm 'Fix the version'");
    assert_eq!(get_reason_code(&repo), "not-proven passes-without-fix");
}

#[test]
fn mutation_checks_and_minimal_do_not_modify_worktree_outside_ci() {
    let repo = create_locked_repo();
    repo.write_file("tests/helper.sh", "cat ~/link/lib/*.sh | cksum >> ~/versions\n");
    repo.run_shell("ln -s \"$PWD\" ~/link");
    repo.reproduce_bug();
    repo.apply_fix().assert_no_output();
    repo.edit_unrelated_source();
    repo.run_shell("reprogate verify && rm ~/versions");
    repo.run_command("reprogate verify --minimal")
        .assert_success()
        .assert_contains("the repro passes without this file");
    assert_eq!(repo.run_shell("sort -u ~/versions"), repo.run_shell("cat lib/*.sh | cksum"));
}

#[test]
fn mutation_checks_and_minimal_are_inconclusive_if_the_scratch_checkout_differs() {
    for (check, cause) in [
        (". ~/link/lib/list.sh; [ $(last a b) = b ]", "does not load lib/latest.sh, lib/list.sh"),
        (
            ". lib/list.sh; [ $(last a b) = b ] && [ . -ef ~/link ]",
            "but not in the scratch checkout",
        ),
    ] {
        let repo = create_locked_repo();
        repo.run_shell("ln -s \"$PWD\" ~/link");
        repo.write_file("tests/check.sh", check);
        repo.replace_in_file(SOURCE, BUG, FIX);
        repo.write_file(OTHER_SOURCE, "VERSION=2\n");
        let output = repo.run_command("reprogate verify --json --minimal -- sh tests/check.sh");
        assert_eq!(output.assert_proven(), ["not-needed lib/latest.sh:1"]);
        output
            .assert_contains("--minimal is inconclusive")
            .assert_contains("mutation checks are inconclusive")
            .assert_contains(cause);
    }
}

#[test]
fn cargo_neither_runs_nor_changes_the_users_build() {
    let manifest = "[package]\nname = \"one\"\nversion = \"1.0.0\"\nedition = \"2021\"\n";
    let test = "#[test]\nfn is_one() {\n    assert_eq!(one::get(), 1);\n}\n";
    for target_directory in [None, Some("target"), Some("../shared")] {
        let mut repo = TestRepo::with_files(&[
            ("Cargo.toml", manifest),
            (".gitignore", "/target\nCargo.lock\n"),
            ("src/lib.rs", "pub fn get() -> u8 { 0 }\n"),
        ]);
        let directory = repo.root.join(target_directory.unwrap_or("target")).display().to_string();
        repo.env.extend(target_directory.map(|_| ("CARGO_TARGET_DIR", directory.clone())));
        repo.run_shell("git init -q && git add -A && git commit -qm Start");
        repo.replace_in_file("src/lib.rs", "0", "1");
        repo.write_file("tests/one.rs", test);
        repo.run_shell("git add -A && git commit -qm 'Fix get' && cargo test -q");
        let snapshot = format!("cd '{directory}'; {WORKTREE_SNAPSHOT_COMMAND}");
        let before = repo.run_shell(&snapshot);
        assert_eq!(list_audit_verdicts(&repo, ""), ["Fix get proven"]);
        assert_eq!(repo.run_shell(&snapshot), before);
    }
}

#[test]
#[ignore = "needs python3"]
fn editable_installs_import_the_scratch_checkout() {
    const FINDER: &str = "import sys; sys.meta_path.append(type('F', (), {'find_spec': lambda s, n, p=None, t=None: __import__('importlib.util').util.spec_from_file_location(n, 'ROOT/code/calc.py') if n == 'calc' else None})())";
    let test = "import calc, unittest\nclass T(unittest.TestCase):\n    def test_add(self):\n        assert calc.add(2, 1) == 3\n";
    for (environment, is_activated) in [(".venv", false), ("../venv", false), ("../venv", true)] {
        for install in ["ROOT/code", FINDER] {
            let source = "def add(a, b):\n    return a - b\n";
            let files = [("code/calc.py", source), ("setup.py", ""), (".gitignore", ".venv\n")];
            let mut repo = TestRepo::with_files(&files);
            repo.run_shell("git init -q && git add -A && git commit -qm Start");
            repo.replace_in_file("code/calc.py", "-", "+");
            repo.write_file("tests/test_calc.py", test);
            repo.run_shell("git add -A && git commit -qm 'Fix add'");
            let packages = repo.run_shell(&format!(
                "python3 -m venv --without-pip {environment} && echo {environment}/lib/*/site-packages"
            ));
            let install = install.replace("ROOT", repo.root.to_str().unwrap());
            repo.write_file(&format!("{packages}/calc.pth"), &install);
            let bin = repo.with_root(&format!("{environment}/bin")).root.display().to_string();
            let config = if is_activated {
                repo.env.insert("PATH", format!("{bin}:{}", repo.env["PATH"]));
                "repro = \"python -m unittest {file}\"\nsetup = \"touch $(dirname $(command -v python))/installed\"".to_owned()
            } else {
                format!("repro = \"'{bin}/python' -m unittest {{file}}\"")
            };
            repo.write_file(CONFIG, &config);
            let before = repo.run_shell(WORKTREE_SNAPSHOT_COMMAND);
            assert_eq!(
                list_audit_verdicts(&repo, ""),
                ["Fix add proven"],
                "{environment} {install}"
            );
            assert_eq!(repo.run_shell(WORKTREE_SNAPSHOT_COMMAND), before);
            assert!(!Path::new(&bin).join("installed").exists());
        }
    }
}
