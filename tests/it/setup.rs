//! `init`, the git hook and `doctor`.

use serde_json::{Value, json};

use crate::fixture::*;
use crate::test_repo::{BINARY, TestRepo};

const SETTINGS: &str = ".claude/settings.json";

fn create_repo_without_hooks(files: &[(&str, &str)]) -> TestRepo {
    let repo = TestRepo::with_files(files);
    repo.run_shell("git init -q");
    repo.commit_all();
    repo
}

fn get_failure_json(repo: &TestRepo, command: &str) -> Value {
    serde_json::from_str(&repo.run_shell(&format!("! reprogate {command} --json 2>/dev/null")))
        .unwrap()
}

#[test]
fn init_is_idempotent_and_remove_restores_project() {
    let user_settings = "{\r\n\t\"model\": \"mine\",\r\n\t\"env\": {}\r\n}\r\n";
    let repo = create_repo_without_hooks(&[
        (SETTINGS, user_settings),
        (".gitignore", "/target\r\n"),
        ("Cargo.toml", ""),
    ]);
    let init = "reprogate init --git-hook --ci github";
    repo.run_command(init).assert_success().assert_contains("suite: cargo test");
    repo.run_command(init).assert_success().assert_contains("no file needed a change");
    repo.run_shell("reprogate init --remove");
    assert_eq!(repo.run_shell("git status --short --ignored"), "");
    assert!(!repo.has_path(".git/hooks/pre-commit"));
}

#[test]
fn init_changes_nothing_if_settings_are_invalid() {
    let repo = create_repo_without_hooks(&[(SETTINGS, "{\n  oops")]);
    repo.run_command("reprogate init").assert_inconclusive("line 2");
    assert_eq!(repo.run_shell("git status --short"), "");
}

#[test]
fn settings_with_comments_are_edited_checked_and_restored() {
    let settings = "// Team settings.\n{\n  \"model\": \"mine\", // Cheaper.\n}\n";
    let repo =
        create_repo_without_hooks(&[(SETTINGS, settings), (".gemini/settings.json", "{}\n")]);
    let note = "remove its comments and trailing commas";
    repo.run_command("reprogate init --agent claude,gemini").assert_success().assert_contains(note);
    assert!(repo.read_file(SETTINGS).contains("\"mine\", // Cheaper.\n  \"hooks\": {\n"));
    let output = repo.run_command("reprogate doctor");
    output.assert_failure(note);
    repo.run_shell("reprogate init --remove");
    assert_eq!(repo.run_shell("git status --short --ignored"), "");
}

#[test]
fn local_settings_are_ignored_by_git() {
    let repo = create_repo_without_hooks(&[]);
    repo.run_shell("reprogate init --local && reprogate doctor");
    assert_eq!(repo.run_shell("git status --short"), "?? .reprogate/");
}

#[test]
fn git_hook_blocks_locked_source_and_chains_existing_hook() {
    for existing_hook in [
        "#!/bin/sh\ntouch ~/ran\nexit 0\n",
        "#!/usr/bin/awk -f\nBEGIN { system(\"touch ~/ran\") }\n",
    ] {
        let repo = create_locked_repo();
        repo.write_file(".git/own/pre-commit", existing_hook);
        repo.run_shell(
            "chmod +x .git/own/* && git config core.hooksPath .git/own && reprogate init --git-hook",
        );
        repo.replace_in_file(SOURCE, BUG, FIX);
        repo.run_command("git commit -qam Fix").assert_failure("reprogate confirm");
        repo.write_file(TEST, REPRO);
        repo.run_shell("git add tests && git commit -qm Test && rm ~/ran");
        repo.run_shell(&format!("reprogate confirm -- {REPRO_COMMAND} && git commit -qam Fix"));
        repo.run_shell("reprogate init --remove --git-hook");
        assert_eq!(repo.read_file(".git/own/pre-commit"), existing_hook);
    }
}

#[test]
fn doctor_detects_each_misconfiguration() {
    let repo = create_locked_repo();
    repo.run_command("reprogate doctor").assert_success().assert_contains("blocks an edit");
    let doctor = format!("'{BINARY}' doctor");
    repo.run_command(&format!(
        "mkdir ~/bin && ln -s /bin/sh $(command -v git) ~/bin && PATH=~/bin {doctor}"
    ))
    .assert_failure("not on PATH");
    for (path, old, new, expected, code) in [
        (SETTINGS, "{", "{\"disableAllHooks\": true,", "disableAllHooks", "hooks-off"),
        (SETTINGS, "{", "{oops", "line 1", "settings-unreadable"),
        (SETTINGS, "TaskCompleted", "Other", "events: TaskCompleted", "hooks-not-wired"),
        (SETTINGS, "NotebookEdit|Bash", "NotebookEdit", "tools: Bash", "hook-weak"),
        (SETTINGS, "600", "5", "timeout of only 5 s", "hook-weak"),
        (SETTINGS, "pre-edit", "pre-edit || true", "did not block an edit", "hook-did-not-refuse"),
        (SETTINGS, " stop", " stop || true", "did not block a stop", "hook-did-not-refuse"),
        (".gitignore", "/", ".reprogate\n/", "git ignores", "records-ignored"),
    ] {
        repo.replace_in_file(path, old, new);
        repo.run_command("reprogate doctor").assert_failure(expected).assert_contains("hint: ");
        assert_eq!(get_failure_json(&repo, "doctor")["faults"][0]["code"], code);
        repo.run_shell("git restore .");
    }
    repo.replace_in_file(CONFIG, "suite", "sweet");
    repo.run_command("reprogate doctor").assert_failure("unknown field").assert_contains("hint: ");
}

#[test]
fn each_init_error_has_code_and_changes_nothing() {
    let workflow = ".github/workflows/reprogate.yml";
    for (setup_command, options, code) in [
        ("printf '\\377\\376' > .gitignore", "", "file-not-utf-8"),
        ("mkdir .claude && echo [] > .claude/settings.json", "", "settings-unreadable"),
        ("true", "--ci github --install-from here", "source-not-url"),
        ("true", "--ci github --install-from https://me:s3cr3tpw@a.test/b", "source-holds-secret"),
        ("true", "--ci github --install-from https://a.test/b", "workflow-edited"),
        ("git config core.hooksPath /dev/null", "--git-hook", "git-hooks-off"),
        (
            "mkdir -p .git/hooks && touch .git/hooks/pre-commit .git/hooks/pre-commit.before-reprogate",
            "--git-hook",
            "git-hook-backup-exists",
        ),
    ] {
        let repo = create_repo_without_hooks(&[(workflow, "mine")]);
        let before = repo.run_shell(&format!("{setup_command} && git status --short"));
        assert_eq!(get_failure_json(&repo, &format!("init {options}"))["error"]["code"], code);
        assert_eq!(repo.run_shell("git status --short"), before);
    }
}

#[test]
fn plugin_hook_is_inactive_when_init_installed_hooks() {
    let repo = create_locked_repo();
    let edit = json!({ "tool_input": { "file_path": SOURCE } });
    repo.run_hook("pre-edit --plugin", edit.clone()).assert_no_output();
    // Claude Code ignores a settings file with a comment.
    repo.write_file(SETTINGS, &format!("// Comment.\n{}", repo.read_file(SETTINGS)));
    repo.run_hook("pre-edit --plugin", edit.clone()).assert_blocked("is locked");
    repo.run_shell("rm -r .claude");
    repo.run_hook("pre-edit --plugin", edit).assert_blocked("is locked");
}

#[test]
fn completions_include_command_options() {
    create_locked_repo()
        .run_command("reprogate completions zsh")
        .assert_success()
        .assert_contains("--allow-waiver");
}

#[test]
fn init_keeps_disabled_git_hook_disabled_and_rejects_name_dependent_hook() {
    let repo = create_repo_without_hooks(&[]);
    repo.write_file(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n");
    repo.run_shell("reprogate init --git-hook");
    repo.commit_all();

    let repo = create_repo_without_hooks(&[]);
    repo.write_file("../dispatch", "#!/bin/sh\nrun-$(basename \"$0\")\n");
    repo.run_shell("ln -s ~/dispatch .git/hooks/pre-commit");
    repo.run_command("reprogate init --git-hook").assert_inconclusive("its own file name");
    repo.run_command("git config core.hooksPath /dev/null && reprogate init --git-hook")
        .assert_inconclusive("core.hooksPath");
    assert_eq!(repo.run_shell("git status --short"), "");
}

#[test]
fn remove_preserves_files_shared_with_other_projects() {
    let repo = create_repo_without_hooks(&[]);
    repo.write_file("../dotfiles/settings.json", "{}");
    repo.run_shell("mkdir .claude && ln -s ~/dotfiles/settings.json .claude/");
    repo.run_shell(
        "reprogate init --git-hook && cp -R .git/hooks ~ && git config core.hooksPath ~/hooks",
    );
    repo.run_shell("reprogate init --remove");
    assert_eq!(repo.read_file(SETTINGS).trim(), "{}");
    assert!(repo.read_file("../hooks/pre-commit").contains("reprogate pre-commit"));
    repo.run_shell("reprogate init --remove --git-hook");
    assert!(!repo.has_path("../hooks/pre-commit"));
}

#[test]
fn git_hook_is_never_written_outside_the_repository() {
    for setup in
        ["git config --global core.hooksPath ~/hooks", "rm -rf .git/hooks; ln -s ~/hooks .git"]
    {
        let repo = create_repo_without_hooks(&[]);
        repo.run_shell(&format!("mkdir ~/hooks; {setup}"));
        repo.run_command("reprogate init --git-hook")
            .assert_inconclusive("outside this repository");
        assert_eq!(repo.run_shell("ls ~/hooks; git status --short"), "");
    }
    let repo = create_repo_without_hooks(&[]);
    repo.run_shell("git config --global core.hooksPath ~/hooks");
    let error = repo.run_command("reprogate init --git-hook").stderr;
    repo.run_shell(&format!("{} && reprogate init --git-hook", error.split('`').nth(1).unwrap()));
    assert!(repo.has_path(".git/hooks/pre-commit"));
}

#[test]
fn doctor_in_a_subdirectory_fails_until_the_hooks_apply_there() {
    let repo = create_locked_repo();
    let user_settings = "{\r\n\t\"model\": \"mine\"\r\n}\r\n";
    repo.write_file("../.claude/settings.json", user_settings);
    for scope_option in ["--user", "--local"] {
        repo.run_command("cd lib && reprogate doctor")
            .assert_failure("started in lib/")
            .assert_contains(scope_option);
        repo.run_shell(&format!("cd lib && reprogate init {scope_option} && reprogate doctor"));
        repo.run_shell(&format!("reprogate doctor && reprogate init {scope_option} --remove"));
        assert_eq!(repo.run_shell("git status --short"), "");
        assert_eq!(repo.read_file("../.claude/settings.json"), user_settings);
    }
    repo.run_shell("git rm -rq .claude && git commit -qm Unwire && reprogate init --local");
    repo.run_shell("git worktree add -q ../tree && cd ../tree/lib && reprogate doctor");
}

#[test]
fn user_hooks_match_project_hooks_and_need_no_repository() {
    let repo = create_repo_without_hooks(&[]);
    repo.run_shell("reprogate init && cd ~ && reprogate init --user");
    assert_eq!(repo.read_file("../.claude/settings.json"), repo.read_file(SETTINGS));
    repo.run_shell("reprogate init --remove && test -f ~/.claude/settings.json");
    repo.run_shell("reprogate init --user --remove && test ! -e ~/.claude/settings.json");
    repo.run_command("reprogate init --user --remove")
        .assert_success()
        .assert_contains("no file needed a change");
}

#[test]
fn doctor_detects_suite_or_setup_command_that_cannot_start() {
    let repo = create_locked_repo();
    for key in ["suite", "setup"] {
        repo.write_file(CONFIG, &format!("{key} = \"not-installed run\"\n"));
        repo.run_command("reprogate doctor")
            .assert_failure(&format!("the {key} command `not-installed run` cannot start"));
    }
}

#[test]
fn init_reports_ignored_files_until_they_are_tracked() {
    let repo = create_repo_without_hooks(&[(".gitignore", ".claude/\n")]);
    repo.run_command("reprogate init")
        .assert_success()
        .assert_contains("`git add -f .claude/settings.json`");
    assert_eq!(
        repo.run_command("reprogate init --json").assert_success().parse_json()["ignored"],
        json!([SETTINGS])
    );
    repo.run_shell("git add -f .claude/settings.json");
    assert_eq!(
        repo.run_command("reprogate init --json").assert_success().parse_json()["ignored"],
        json!([])
    );
}

#[test]
fn init_pins_workflow() {
    let workflow = ".github/workflows/reprogate.yml";
    let repo = create_repo_without_hooks(&[]);
    repo.run_command("reprogate init --ci github").assert_success().assert_contains("action.yml");
    let init = "init --ci github --install-from https://a.test/reprogate-1-x.tar.gz";
    assert_eq!(get_failure_json(&repo, init)["error"]["code"], "source-not-pinned");
    let pin = "ab".repeat(32);
    repo.run_command(&format!("reprogate {init} --pin {pin}"))
        .assert_success()
        .assert_contains(workflow);
    let text = repo.read_file(workflow);
    assert!(text.contains(&format!("pin: \"{pin}\"")) && !text.contains("vars."), "{text}");
}

#[test]
fn action_installs_archive_only_if_checksum_matches() {
    let repo = create_repo_without_hooks(&[("reprogate", "the binary")]);
    repo.run_shell("reprogate init --ci github && tar -czf r.tar.gz reprogate && mkdir temp");
    let install = |pin: &str| {
        repo.run_command(&format!(
            "RUNNER_TEMP=\"$PWD/temp\" SOURCE=file://$(pwd | sed 's/ /%20/g')/r.tar.gz PIN={pin} \
             bash .github/actions/install-reprogate/install.sh install"
        ))
    };
    install(&"0".repeat(64)).assert_failure("not the pinned one");
    assert!(!repo.has_path("temp/reprogate"));
    install("$(shasum -a 256 r.tar.gz | cut -c-64)").assert_success();
    assert_eq!(repo.read_file("temp/reprogate/bin/reprogate"), "the binary");
}
