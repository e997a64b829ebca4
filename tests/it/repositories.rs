//! Support for different git repository formats and layouts.

use crate::fixture::*;
use crate::test_repo::TestRepo;

/// Asserts that the bug lifecycle succeeds in `repo`, followed by a proof that needs a swap.
#[track_caller]
fn assert_bug_lifecycle(repo: &TestRepo) {
    repo.start_turn();
    repo.assert_locked();
    repo.reproduce_bug();
    repo.apply_fix().assert_no_output();
    repo.run_stop_hook().assert_no_output();
    repo.commit_all();
    repo.run_command(&format!("reprogate verify --json -- {REPRO_COMMAND}")).assert_proven();
    assert_eq!(repo.run_shell("git status --short"), "");
}

#[test]
fn all_index_ref_and_object_formats_are_supported() {
    for (options, setup_command) in [
        ("--ref-format=reftable", "true"),
        ("--object-format=sha256", "true"),
        ("--separate-git-dir=../store", "true"),
        ("", "git update-index --split-index --index-version 4"),
        ("", "git sparse-checkout set --sparse-index lib tests .reprogate .claude"),
    ] {
        let repo = TestRepo::with_files(&extend_fixture(&[("far/away.sh", "")]));
        // Reftable requires git 2.45.
        if repo.run_command(&format!("git init -q {options}")).stderr.contains("unknown option") {
            continue;
        }
        repo.commit_all();
        repo.run_shell(&format!("git switch -qc bug/1 && {setup_command}"));
        assert_bug_lifecycle(&repo);
    }
}

#[test]
fn linked_worktree_has_independent_gate_state() {
    let repo = TestRepo::init_on_main(FIXTURE_FILES);
    repo.run_shell("git worktree add -q -b bug/1 ../linked");
    repo.write_as_agent("../linked/lib/latest.sh", "").assert_blocked("is locked");
    assert_bug_lifecycle(&repo.with_root("../linked"));
    assert_eq!(repo.get_state(), "ungated");
}

#[test]
fn partial_clone_fetches_base_objects() {
    for filter in ["blob:none", "tree:0"] {
        create_fixed_repo()
            .commit_and_clone(&format!("--filter={filter}"))
            .run_command("reprogate verify --json")
            .assert_proven();
    }
}

#[test]
fn submodule_is_locked_with_superproject_and_cannot_be_swapped() {
    let repo = TestRepo::init_on_main(FIXTURE_FILES);
    repo.run_shell(
        "git clone -q . ../inner && git submodule -q add ../inner vendor && git commit -qm Vendor",
    );
    repo.run_between_turns("git switch -qc bug/1");
    repo.write_as_agent("vendor/lib/latest.sh", "").assert_blocked("is locked");
    assert_bug_lifecycle(&repo);
    repo.run_shell("git -C vendor commit -q --allow-empty -m Move");
    repo.run_command("reprogate verify").assert_inconclusive("updates the submodule vendor");
}

#[test]
fn only_conflicted_file_is_editable_during_merge_or_rebase() {
    for git_command in ["merge", "rebase"] {
        let repo = create_locked_repo();
        repo.run_shell(
            "echo '# ours' >> lib/list.sh && git commit -qam Ours && git switch -q main",
        );
        repo.run_shell("echo '# theirs' >> lib/list.sh && git commit -qam Theirs");
        repo.run_between_turns("git switch -q bug/1");
        repo.run_as_agent(&format!("git {git_command} main")).assert_failure("CONFLICT");
        repo.write_as_agent(SOURCE, "# both\n").assert_no_output();
        repo.assert_locked();
    }
}

#[test]
fn swap_applies_line_ending_conversion_and_filters() {
    let attributes = "*.crlf text eol=crlf\n*.big filter=reverse\n";
    let repo = TestRepo::with_files(&[
        (".gitattributes", attributes),
        ("a.crlf", "old\r\n"),
        ("a.big", "old\n"),
    ]);
    repo.run_shell("git init -q && git config filter.reverse.clean 'tr a-z n-za-m' && git config filter.reverse.smudge 'tr a-z n-za-m'");
    repo.commit_all();
    repo.run_between_turns(
        "git switch -qc bug/1 && printf 'new\\r\\n' > a.crlf && echo new > a.big",
    );
    repo.write_file("tests/check.sh", "cat a.crlf a.big | tee -a ~/seen | grep -c new\n");
    repo.run_command("reprogate verify --json -- sh tests/check.sh").assert_proven();
    assert_eq!(repo.read_file("../seen"), "old\r\nold\nnew\r\nnew\n");
}

#[test]
fn repository_extensions_and_layouts_are_supported() {
    let extension = |setting| {
        format!("git config core.repositoryFormatVersion 1 && git config extensions.{setting}")
    };
    for line in [
        &extension("partialClone origin"),
        &extension("noop-v1 true"),
        &extension("preciousObjects true"),
        &extension("worktreeConfig true"),
        "mv .git ../store && ln -s ../store .git",
        "git config core.worktree \"$PWD\"",
        "mv .git/objects ../objects && mkdir -p .git/objects/info && echo ~/objects > .git/objects/info/alternates",
        "git replace HEAD $(git commit-tree -m Empty $(git mktree < /dev/null))",
    ] {
        let repo = create_locked_repo();
        repo.run_shell(line);
        assert_bug_lifecycle(&repo);
    }
}

#[test]
fn symlinked_head_is_gated() {
    for (setup_command, directory) in [
        ("git switch -qc bug/1", "."),
        ("git switch -qc bug/1 && git pack-refs --all", "."),
        ("git worktree add -q -b bug/1 ../linked", "../linked"),
    ] {
        let mut repo = TestRepo::init_on_main(FIXTURE_FILES);
        repo.run_shell(&format!(
            "mkdir ~/tmp && git config core.preferSymlinkRefs true && {setup_command}"
        ));
        repo.env.insert("TMPDIR", format!("{}/tmp", repo.home.display()));
        assert_bug_lifecycle(&repo.with_root(directory));
        assert_eq!(repo.run_shell("ls ~/tmp"), "");
    }
}

#[test]
fn moved_worktrees_and_worktrees_of_bare_or_shallow_clones_are_supported() {
    for (options, setup_command) in
        [("--bare", "true"), ("--depth=1", "true"), ("", "mv ../linked ../a")]
    {
        let repo = TestRepo::init_on_main(FIXTURE_FILES);
        repo.commit_all();
        let clone = repo.commit_and_clone(options);
        clone.run_shell(&format!("git worktree add -q -b bug/1 ../linked && {setup_command}"));
        let linked = clone.with_root(if clone.has_path("../a") { "../a" } else { "../linked" });
        linked.commit_all();
        assert_bug_lifecycle(&linked);
    }
}

#[test]
#[ignore = "needs root"]
fn as_root_repository_of_another_user_follows_git_safe_directory() {
    let clone = create_fixed_repo().commit_and_clone("");
    clone.run_shell("chown -R 12345 . && git config -f ~/safe safe.directory \"$PWD\"");
    clone.run_command("reprogate verify").assert_inconclusive("dubious ownership");
    for setting in [
        "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=safe.directory GIT_CONFIG_VALUE_0=\"$PWD\"",
        "GIT_CONFIG_PARAMETERS=\"'safe.directory=*'\"",
        "GIT_CONFIG_GLOBAL=~/safe",
    ] {
        clone.run_command(&format!("{setting} reprogate verify --json")).assert_proven();
    }
}

#[test]
fn invalid_repository_reports_git_error() {
    for (line, reason) in [
        (
            "git config core.repositoryFormatVersion 1 && git config extensions.future true",
            "unknown repository extension",
        ),
        ("rm -rf .git && echo 'gitdir: ../gone' > .git", "not a git repository: "),
        ("rm -rf .git && echo nonsense > .git", "invalid gitfile format"),
        ("echo nonsense > .git/HEAD", "git rejects"),
    ] {
        let repo = create_locked_repo();
        repo.run_shell(line);
        repo.run_command("reprogate status").assert_inconclusive(reason);
    }
}

#[test]
fn relocated_core_worktree_is_inconclusive() {
    let repo = create_locked_repo();
    repo.run_shell("git config core.worktree ../lib");
    repo.run_command("reprogate status").assert_inconclusive("core.worktree");
}

#[test]
fn large_changed_file_is_streamed() {
    use wait4::Wait4;

    let repo = TestRepo::init_on_main(FIXTURE_FILES);
    repo.run_shell("truncate -s 120M lib/data && git add -A && git commit -qm Data");
    repo.run_between_turns("git switch -qc bug/1 && echo a >> lib/data && git commit -qam More");
    // The size is unchanged, so git must read the file to detect the change.
    repo.run_shell("printf b | dd of=lib/data conv=notrunc");
    let stop = "echo {} | reprogate stop 2> ~/said";
    let resource_usage = repo.build_command(stop).spawn().unwrap().wait4().unwrap();
    assert!(repo.read_file("../said").contains("lib/data"), "{}", repo.read_file("../said"));
    assert!(resource_usage.rusage.maxrss < 100_000_000, "{} bytes", resource_usage.rusage.maxrss);
}
