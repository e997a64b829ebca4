//! Tests that interrupt a swap at every step and check recovery.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;
use std::{fs, io};

use super::*;
use crate::{FileVersion, files};

type TreeSnapshot = BTreeMap<PathBuf, (u32, Vec<u8>)>;

fn run_shell(root: &Path, script: &str) {
    let identity =
        ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"]
            .map(|name| (name, "test"));
    let mut command = Command::new("sh");
    command
        .args(["-ec", script])
        .current_dir(root)
        .envs(identity)
        .env("GIT_CONFIG_GLOBAL", "/dev/null");
    let output = command.output().unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
}

fn snapshot_tree(directory: &Path) -> TreeSnapshot {
    let mut snapshot = TreeSnapshot::new();
    for entry in
        fs::read_dir(directory).unwrap().flatten().filter(|entry| entry.file_name() != ".git")
    {
        let (path, metadata) = (entry.path(), entry.metadata().unwrap());
        let content = crate::platform::read_link_target(&path)
            .or_else(|_| fs::read(&path))
            .unwrap_or_default();
        if metadata.is_dir() {
            snapshot.extend(snapshot_tree(&path));
        }
        snapshot.insert(path, (metadata.permissions().mode(), content));
    }
    snapshot
}

/// Creates a worktree with every kind of change. Returns it, a reverting overlay, and base's files.
fn create_modified_worktree(root: &Path) -> (Repo, Overlay, TreeSnapshot) {
    run_shell(
        root,
        r"git init -q; mkdir -p gone/deep was-dir was-real elsewhere
        printf '1\n2\n3\n4\n5\n6\n' > 'café one.py'; echo x > gone/deep/a; echo x > was-dir/a; echo x > was-file
        echo x > was-real/a; echo mine > elsewhere/a; echo x > run.sh; echo x > renamed; ln -s run.sh link
        printf 'a\r\n' > dos.txt; echo 'dos.txt eol=crlf' > .gitattributes; echo '*.o' > .gitignore
        git add -A; git commit -qm base",
    );
    let base = snapshot_tree(root);
    run_shell(
        root,
        r"printf 'fix\n2\n3\n4\n5\n6\n' > 'café one.py'; chmod 600 'café one.py'; chmod +x run.sh
        rm -r gone was-dir was-file was-real link; echo y > was-dir; mkdir was-file; echo y > was-file/a
        echo y > was-file/ignored.o; ln -s elsewhere was-real; mv renamed new-name; printf 'b\r\n' > dos.txt",
    );
    symlink("nowhere", root.join("link")).unwrap();
    let repo = Repo::discover(root).unwrap();
    let changes = repo
        .list_changes(repo.start_status().unwrap(), repo.get_head().unwrap().unwrap(), &|_, _| true)
        .unwrap();
    let overlay = changes.into_iter().map(|(path, change)| (path, change.base.into())).collect();
    (repo, overlay, base)
}

fn create_temporary_root() -> (tempfile::TempDir, PathBuf) {
    let directory = tempfile::tempdir().unwrap();
    let root = directory.path().canonicalize().unwrap();
    (directory, root)
}

fn fail_after_steps(steps: usize) -> impl Fn() -> io::Result<()> {
    let remaining = Cell::new(steps);
    move || {
        remaining
            .get()
            .checked_sub(1)
            .map(|count| remaining.set(count))
            .ok_or(io::ErrorKind::StorageFull.into())
    }
}

#[test]
fn swap_applies_base_and_restores_worktree_exactly() {
    let (_directory, root) = create_temporary_root();
    let (repo, overlay, mut base) = create_modified_worktree(&root);
    let (original, index) = (snapshot_tree(&root), fs::read(root.join(".git/index")).unwrap());
    let lock = WorktreeLock::try_acquire(&repo).unwrap().unwrap();
    lock.begin_swaps().unwrap();
    lock.apply_overlay(&overlay).unwrap();
    // The user's permissions are preserved, so that a private file stays private on base.
    base.get_mut(&root.join("café one.py")).unwrap().0 = 0o100_600;
    assert_eq!(snapshot_tree(&root), base);
    assert!(WorktreeLock::try_acquire(&repo).unwrap().is_none());
    lock.end_swaps().unwrap();
    assert_eq!(snapshot_tree(&root), original);
    assert_eq!(fs::read(root.join(".git/index")).unwrap(), index);
    assert!(
        !is_pending(&repo)
            && !root.join(".git/index.lock").exists()
            && list_backups(&repo).is_empty()
    );
}

#[test]
fn recovery_restores_worktree_after_interruption_at_any_step() {
    let (_directory, root) = create_temporary_root();
    let (repo, overlay, _) = create_modified_worktree(&root);
    let original = snapshot_tree(&root);
    let mut random = fastrand::Rng::with_seed(7);
    for steps in 0.. {
        let lock = WorktreeLock::try_acquire(&repo).unwrap().unwrap();
        lock.begin_swaps().unwrap();
        let checkpoint = fail_after_steps(steps);
        let swapper = FileSwapper::new(&repo, &checkpoint);
        let finished =
            swapper.apply(&overlay).and_then(|()| swapper.restore(RestoreMode::Immediate)).is_ok();
        let _ = FileSwapper::new(&repo, &fail_after_steps(random.usize(..40)))
            .restore(RestoreMode::Recovery);
        drop(lock);
        WorktreeLock::try_acquire(&repo).unwrap().unwrap();
        assert_eq!(snapshot_tree(&root), original, "stopped after {steps} steps");
        assert!(
            !root.join(".git/index.lock").exists() && list_backups(&repo).is_empty(),
            "after {steps} steps"
        );
        if finished {
            assert!(steps > 3 * overlay.len(), "every move is a step");
            break;
        }
    }
}

fn start_swap<'a>(repo: &'a Repo, overlay: &Overlay) -> WorktreeLock<'a> {
    let lock = WorktreeLock::try_acquire(repo).unwrap().unwrap();
    lock.begin_swaps().unwrap();
    lock.apply_overlay(overlay).unwrap();
    lock
}

fn read_backups(repo: &Repo) -> Vec<(String, BackupReason, String)> {
    let text = |copy| fs::read_to_string(copy).unwrap_or_default();
    list_backups(repo)
        .into_iter()
        .map(|file| (file.path, file.reason, text(file.backup_path)))
        .collect()
}

#[test]
fn restore_backs_up_concurrent_write_once_without_merging() {
    let (_directory, root) = create_temporary_root();
    let (repo, overlay, _) = create_modified_worktree(&root);
    let original = snapshot_tree(&root);
    for _ in 0..2 {
        let lock = start_swap(&repo, &overlay);
        run_shell(&root, "echo 7 >> 'café one.py'");
        lock.end_swaps().unwrap();
    }
    assert_eq!(snapshot_tree(&root), original);
    let saved = "1\n2\n3\n4\n5\n6\n7\n".to_owned();
    assert_eq!(
        read_backups(&repo),
        [("café one.py".into(), BackupReason::WrittenDuringSwap, saved)]
    );
}

#[test]
fn recovery_preserves_edits_made_after_crash() {
    let (_directory, root) = create_temporary_root();
    let (repo, overlay, _) = create_modified_worktree(&root);
    drop(start_swap(&repo, &overlay));
    run_shell(&root, "echo newer > dos.txt");
    WorktreeLock::try_acquire(&repo).unwrap().unwrap();
    assert_eq!(fs::read_to_string(root.join("dos.txt")).unwrap(), "newer\n");
    assert!(root.join("new-name").exists());
    assert_eq!(read_backups(&repo), [("dos.txt".into(), BackupReason::BeforeSwap, "b\r\n".into())]);
}

#[test]
fn recovery_on_another_branch_only_backs_up_uncommitted_files() {
    let (_directory, root) = create_temporary_root();
    let (repo, overlay, _) = create_modified_worktree(&root);
    run_shell(&root, "git branch other; git add -A; git commit -qm fix; echo hours > new-name");
    drop(start_swap(&repo, &overlay));
    run_shell(&root, "rm .git/index.lock; git checkout -qf other");
    let on_other = snapshot_tree(&root);
    WorktreeLock::try_acquire(&repo).unwrap().unwrap();
    assert_eq!(snapshot_tree(&root), on_other);
    let backups = read_backups(&repo);
    assert!(backups.contains(&("new-name".into(), BackupReason::BeforeSwap, "hours\n".into())));
    assert!(backups.iter().all(|(path, ..)| path != "café one.py"), "{backups:?}");
}

#[test]
fn git_cleanup_preserves_swapped_files_on_any_file_system() {
    let others =
        [Some(std::env::temp_dir()), Some("/dev/shm".into()).filter(|dir: &PathBuf| dir.is_dir())];
    for other in others.into_iter().flatten() {
        let ((_directory, root), other) =
            (create_temporary_root(), tempfile::tempdir_in(other).unwrap());
        let linked = other.path().canonicalize().unwrap().join("linked");
        run_shell(&root, "git init -q; git commit -q --allow-empty -m base");
        run_shell(&root, &format!("git worktree add -q '{}'", linked.display()));
        run_shell(&linked, "mkdir work; echo hours > work/new");
        let (repo, original) = (Repo::discover(&linked).unwrap(), snapshot_tree(&linked));
        let mut open_file =
            fs::OpenOptions::new().append(true).open(linked.join("work/new")).unwrap();
        drop(start_swap(&repo, &[("work/new".to_owned(), FileVersion::Absent)].into()));
        let remove = format!("! git worktree remove '{}'", linked.display());
        run_shell(&root, &remove);
        run_shell(
            &linked,
            "rm $(git rev-parse --git-dir)/index.lock; git stash -qa; git clean -qxfd",
        );
        WorktreeLock::try_acquire(&repo).unwrap().unwrap();
        assert_eq!(snapshot_tree(&linked), original);
        io::Write::write_all(&mut open_file, b"more\n").unwrap();
        assert_eq!(fs::read_to_string(linked.join("work/new")).unwrap(), "hours\nmore\n");
        run_shell(&root, &format!("git worktree remove --force '{}'", linked.display()));
    }
}

#[test]
fn recovery_preserves_index_lock_created_by_git() {
    let (_directory, root) = create_temporary_root();
    run_shell(&root, "git init -q; mkdir -p .git/reprogate/swap; touch .git/index.lock");
    WorktreeLock::acquire_and_restore(&Repo::discover(&root).unwrap()).unwrap();
    assert!(root.join(".git/index.lock").exists() && !root.join(".git/reprogate/swap").exists());
}

/// Returns a shell script that makes `count` random file, symlink, mode and directory changes.
fn generate_change_script(random: &mut fastrand::Rng, count: usize) -> String {
    let change = |_| {
        let path = random.choice(["a", "b", "d", "d/a", "d/e", "d/e/é f", "g/h"]).unwrap();
        let (parent, text) = (Path::new(path).parent().unwrap().display(), random.u64(..));
        let make = match random.u8(..7) {
            0 => "true".to_owned(),
            1 => format!("ln -s nowhere-{text} '{path}'"),
            2 => format!("echo {text} > '{path}' && chmod 700 '{path}'"),
            3 => format!("echo {text} > '{path}' && chown 4242 '{path}'"),
            _ => format!("echo {text} > '{path}'"),
        };
        format!("(mkdir -p './{parent}' && rm -rf '{path}' && {make}) 2>/dev/null || true\n")
    };
    (0..count).map(change).collect()
}

#[test]
fn recovery_restores_or_backs_up_every_file_in_random_worktrees() {
    let snapshot_files = |root: &Path| {
        let mut snapshot = snapshot_tree(root);
        snapshot.retain(|path, _| !files::is_directory(path));
        snapshot
    };
    for seed in 0..60 {
        let ((_directory, root), mut random) =
            (create_temporary_root(), fastrand::Rng::with_seed(seed));
        let (base, work) =
            (generate_change_script(&mut random, 6), generate_change_script(&mut random, 6));
        let commit = "git init -q; git add -A; git commit -q --allow-empty -m base";
        run_shell(&root, &format!("{base}{commit}\n{work}"));
        let (repo, mut expected) = (Repo::discover(&root).unwrap(), snapshot_files(&root));
        let (status, head) = (repo.start_status().unwrap(), repo.get_head().unwrap().unwrap());
        let changes = repo.list_changes(status, head, &|_, _| true).unwrap();
        let overlay = changes.into_iter().map(|(path, change)| (path, change.base.into()));

        let lock = WorktreeLock::try_acquire(&repo).unwrap().unwrap();
        lock.begin_swaps().unwrap();
        let _ = FileSwapper::new(&repo, &fail_after_steps(random.usize(..20)))
            .apply(&overlay.collect());
        let (swapped, is_edited) = (snapshot_files(&root), random.bool());
        let mut saved = TreeSnapshot::new();
        if is_edited {
            let switch =
                if random.u8(..4) == 0 { "git symbolic-ref HEAD refs/heads/x" } else { "" };
            run_shell(&root, &(generate_change_script(&mut random, 2) + switch));
            saved = snapshot_files(&root);
            // Do not expect the files that the concurrent edits overwrote or removed.
            expected.retain(|path, file| {
                swapped.get(path) != Some(file) || saved.get(path) == Some(file)
            });
            saved.retain(|path, file| swapped.get(path) != Some(file));
        }
        let mode = if random.bool() { RestoreMode::Immediate } else { RestoreMode::Recovery };
        let _ = FileSwapper::new(&repo, &fail_after_steps(random.usize(..20))).restore(mode);
        drop(lock);
        WorktreeLock::try_acquire(&repo).unwrap().unwrap();

        let (actual, backups) = (snapshot_files(&root), root.join(".git/reprogate/kept"));
        let backups = if backups.exists() { snapshot_files(&backups) } else { TreeSnapshot::new() };
        assert!(is_edited || (actual == expected && backups.is_empty()), "seed {seed}");
        for (path, file) in expected.iter().chain(&saved) {
            let is_backed_up = list_backups(&repo).iter().any(|backup| {
                root.join(&backup.path) == *path && backups[&backup.backup_path] == *file
            });
            assert!(
                actual.get(path) == Some(file) || is_backed_up,
                "seed {seed}: {}",
                path.display()
            );
        }
        assert!(!is_pending(&repo) && !root.join(".git/index.lock").exists(), "seed {seed}");
    }
}
