//! A test in the scratch checkout sees the worktree's files, and cannot write to them by accident.

use crate::audit::list_audit_verdicts;
use crate::fixture::*;
use crate::scratch::create_history;

const PROVEN: [&str; 1] = ["Fix last proven"];

#[test]
fn database_is_reset_between_trees() {
    for setup in ["mkdir var; echo row > var/test.db", "mkdir var"] {
        let preamble =
            "if grep -qs leaked var/test.db; then exit 3; fi; echo leaked >> var/test.db";
        let repo = create_history(&[(".gitignore", "var\n")], preamble);
        repo.run_shell(setup);
        assert_eq!(list_audit_verdicts(&repo, ""), PROVEN);
    }
}

#[test]
fn tracked_absolute_symlink_and_home_paths_are_relocated() {
    let preamble = r#". ./.env; for path in storage/state "$A" "$B"; do : > "$path"; done"#;
    let repo = create_history(&[(".gitignore", "var\n.env\n")], preamble);
    repo.write_file(".env", "A=\"${HOME}/my café/var/state\"\nB=\"$HOME/my café/var/state\"\n");
    repo.run_shell(
        "mkdir var; echo rows > var/state; git reset -q --hard HEAD~1
         ln -s \"$PWD/var\" storage; git add storage; git commit -q --amend --no-edit",
    );
    assert_eq!(list_audit_verdicts(&repo, "").len(), 1);
    assert_eq!(repo.read_file("var/state"), "rows\n");
}

#[test]
fn links_inside_a_linked_external_directory_resolve_in_the_copy() {
    let preamble = "grep -q old var/previous || exit 3; : > var/latest; sh var/write";
    let repo = create_history(&[(".gitignore", "var\n")], preamble);
    repo.run_shell(
        "mkdir ~/v1 ~/v2; echo old > ~/v1/data; echo new > ~/v2/data; ln -s ~/v2 var
         ln -s ../v1/data ~/v2/previous; ln -s ~/v2/data ~/v2/latest
         echo \": > $HOME/v2/data\" > ~/v2/write",
    );
    assert_eq!(list_audit_verdicts(&repo, ""), PROVEN);
    assert_eq!(repo.read_file("../v2/data"), "new\n");
}

#[test]
fn activated_environment_is_copied_for_a_project_with_no_manifest() {
    let mut repo = create_history(&[("tool.py", "")], ": > \"$VIRTUAL_ENV/installed\"");
    repo.write_file("../environment/pyvenv.cfg", "");
    repo.env.insert("VIRTUAL_ENV", repo.home.join("environment").display().to_string());
    assert_eq!(list_audit_verdicts(&repo, ""), PROVEN);
    assert!(!repo.home.join("environment/installed").exists());
}

#[test]
fn submodule_has_its_own_git_directory() {
    let repo = create_history(&[], "");
    repo.run_shell(
        "git init -q ~/library && git -C ~/library commit -q --allow-empty -m Start
         git -C ~/library tag v1 && git reset -q --hard HEAD~2
         git submodule -q add ~/library library && git commit -qm 'Add the library'",
    );
    repo.replace_in_file(SOURCE, BUG, FIX);
    let check =
        "[ \"$(git -C library describe --tags)\" = v1 ] || exit 3; git -C library branch -f b";
    repo.write_file(TEST, &format!("{check}\n{REPRO}"));
    repo.run_shell("git add -A && git commit -qm 'Fix last'");
    assert_eq!(list_audit_verdicts(&repo, ""), PROVEN);
    assert_eq!(repo.run_shell("git -C library branch --list b"), "");
}

#[test]
fn swap_directory_is_private() {
    let repo = create_fixed_repo();
    repo.write_file("tests/helper.sh", "ls -ld .git/reprogate/swap >> ~/modes 2> /dev/null\n");
    repo.run_command(&format!("reprogate verify -- {REPRO_COMMAND}")).assert_success();
    assert!(repo.read_file("../modes").starts_with("drwx------"));
}
