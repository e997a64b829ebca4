//! `audit` modifies no file outside `.git`, for random checkouts, destructive tests and signals.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{fs, thread};

use fastrand::Rng;
use rustix::process::Signal;

use crate::audit::list_audit_verdicts;
use crate::fixture::*;
use crate::process::{send_signal, spawn_command, wait_until};
use crate::test_repo::TestRepo;

const PATHS: [&str; 9] = [
    "app.db",
    "notes.txt",
    "data/é f",
    "data/a/b",
    "data",
    "node_modules/a/b",
    ".venv/c",
    "Cargo.lock",
    "doc/a",
];

type DirectorySnapshot = BTreeMap<PathBuf, ([i64; 4], [u64; 2], Vec<u8>)>;

/// Records all files under `directory`. Any write, rename, `chmod` or hard link changes a ctime.
fn take_snapshot(directory: &Path) -> DirectorySnapshot {
    let mut snapshot = DirectorySnapshot::new();
    for entry in fs::read_dir(directory).unwrap().flatten().filter(|it| it.file_name() != ".git") {
        let (path, metadata) = (entry.path(), entry.metadata().unwrap());
        if metadata.is_dir() {
            snapshot.extend(take_snapshot(&path));
        }
        let times =
            [metadata.ctime(), metadata.ctime_nsec(), metadata.mtime(), metadata.mtime_nsec()];
        let content = fs::read(&path).unwrap_or_default();
        snapshot.insert(path, (times, [metadata.ino(), metadata.nlink()], content));
    }
    snapshot
}

/// Returns shell commands that create files, links and directories.
fn generate_files(rng: &mut Rng, link_prefix: &str) -> String {
    let generate = |_| {
        let [path, target] = [0; 2].map(|_| rng.choice(PATHS).unwrap());
        let create = match rng.u8(..6) {
            0 => format!("ln -s \"{link_prefix}{target}\" '{path}'"),
            1 => format!("ln '{target}' '{path}'"),
            2 => format!("mkdir '{path}'"),
            _ => format!("echo {} > '{path}'", rng.u32(..)),
        };
        format!(
            "(rm -rf '{path}'; mkdir -p \"$(dirname '{path}')\" && {create}) 2>/dev/null || true\n"
        )
    };
    (0..5).map(generate).collect()
}

/// Returns shell commands that destroy files, via relative paths and paths from the environment.
fn generate_destructive_commands(rng: &mut Rng) -> String {
    let generate = |_| {
        let prefix = rng.choice(["", "$PROJECT/", "$(. ./.env; echo \"$ROOT\")/"]).unwrap();
        let path = format!("\"{prefix}{}\"", rng.choice(PATHS).unwrap());
        let action = match rng.u8(..8) {
            0 => format!("rm -rf {path}"),
            1 => format!("mv {path} moved"),
            2 => format!("chmod -R a-w {path}"),
            3 => "git clean -qxffd -e .env; git tag old".to_owned(),
            4 => "echo stray >> README.md; git commit -qam Stray".to_owned(),
            5 => format!("echo more >> {path}"),
            _ => format!(": > {path}"),
        };
        format!("({action}) >/dev/null 2>&1\n")
    };
    (0..5).map(generate).collect()
}

fn create_random_checkout(rng: &mut Rng) -> TestRepo {
    let ignored: Vec<_> = PATHS.into_iter().filter(|_| rng.bool()).chain([".env"]).collect();
    let mut repo = TestRepo::with_files(&extend_fixture(&[(".gitignore", &ignored.join("\n"))]));
    repo.env.insert("PROJECT", repo.root.display().to_string());
    repo.run_shell("git init -q && git add -A && git commit -qm Start");
    for version in 2..4 {
        repo.run_shell(&format!(
            "{}git add -Af && git commit -q --allow-empty -m Data",
            generate_files(rng, "")
        ));
        repo.write_file(OTHER_SOURCE, &format!("VERSION={version}\n"));
        let test = format!("test_version() {{\n  [ $VERSION = {version} ]\n}}\n");
        repo.write_file("tests/version_test.sh", &(generate_destructive_commands(rng) + &test));
        repo.run_shell("git add -A && git commit -qm 'Fix the version'");
    }
    repo.run_shell("git rm -qr --cached --ignore-unmatch data Cargo.lock; git commit -q --allow-empty -m Untrack");
    repo.run_shell(&generate_files(rng, "$PWD/"));
    repo.run_shell("echo \"ROOT='$PWD'\" > .env; echo '# uncommitted' >> lib/list.sh");
    repo
}

/// Set `AUDIT_SEEDS=200` for a stress test.
#[test]
fn audit_changes_no_file_outside_the_git_directory() {
    let seed_count = std::env::var("AUDIT_SEEDS").map_or(4, |count| count.parse().unwrap());
    for seed in 0..seed_count {
        let mut rng = Rng::with_seed(seed);
        let repo = create_random_checkout(&mut rng);
        let describe_git = || repo.run_shell("git for-each-ref; cat .git/HEAD; cksum .git/index");
        let before = (take_snapshot(&repo.root), describe_git());
        let (expected, started_at) = (["Fix the version proven"; 2], Instant::now());
        assert_eq!(list_audit_verdicts(&repo, ""), expected, "seed {seed}");
        let duration = started_at.elapsed();
        for signal in [Signal::KILL, rng.choice([Signal::INT, Signal::TERM]).unwrap()] {
            let audit = spawn_command(&repo, "reprogate audit");
            thread::sleep(duration.mul_f64(rng.f64()));
            send_signal(audit, signal);
        }
        assert_eq!(list_audit_verdicts(&repo, ""), expected, "seed {seed}");
        assert_eq!((take_snapshot(&repo.root), describe_git()), before, "seed {seed}");
        // A slot is either retained for the next command, or deleted.
        let list_abandoned =
            "for slot in ~/.cache/reprogate/scratch/*/; do [ -e $slot/owner ] || echo $slot; done";
        wait_until(|| repo.run_shell(list_abandoned).is_empty());
        repo.run_shell("chmod -R u+w ~/.cache");
    }
}
