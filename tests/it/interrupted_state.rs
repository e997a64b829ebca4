//! Work that release 0.2 left in progress can be finished. The fixtures are never regenerated.
//!
//! Each fixture maps a path to its content, or to `null` if deleted. `base.json` is the only
//! commit. The others are one agent turn on `bug/last`, with `lib/notes.sh` untracked from before:
//! `probe.json` during a probe, and `swap.json` after `verify` was killed with its files swapped.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::Value;

use crate::fixture::*;
use crate::test_repo::{PROJECT_ROOT, TestRepo};

const BASE_COMMIT: &str = "16e770ba55ea14ae0bd2c3cca053f24e305daf1e";
const BUG_STATE: &str = ".git/reprogate/bugs/c0909861ec5c713874e4976e79d064f2eebc7a70.json";
const PROBE_LOG: &str = ".git/reprogate/saved/7a5293ca/probe.json";
const TURN: &str = ".git/reprogate/turns/session.json";
const SNAPSHOT: &str = ".git/reprogate/turns/session.snapshot.json";
const JOURNAL: &str = ".git/reprogate/swap/journal.json";

type StateFixture = BTreeMap<String, Option<String>>;

fn extract_fixture(repo: &TestRepo, name: &str) -> StateFixture {
    let path = format!("{PROJECT_ROOT}/tests/formats/v1-interrupted/{name}.json");
    let text = (fs::read_to_string(path).unwrap())
        .replace("@ROOT@", repo.root.to_str().unwrap())
        .replace("@HOME@", repo.home.to_str().unwrap());
    let fixture: StateFixture = serde_json::from_str(&text).unwrap();
    for (path, content) in &fixture {
        match content {
            Some(content) => repo.write_file(path, content),
            None => fs::remove_file(repo.root.join(path)).unwrap(),
        }
    }
    fixture
}

fn create_repo_from_fixture(name: &str) -> (TestRepo, StateFixture) {
    let repo = TestRepo::with_files(&[]);
    extract_fixture(&repo, "base");
    let commit = repo.run_shell(
        "export GIT_AUTHOR_DATE=2020-01-01T00:00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00:00Z
         git init -q && git add -A && git commit -qm Start && git switch -qc bug/last
         git rev-parse HEAD",
    );
    assert_eq!(commit, BASE_COMMIT);
    let fixture = extract_fixture(&repo, name);
    (repo, fixture)
}

/// Returns every object key in `value` at any depth, except those that are paths.
fn collect_keys(value: &Value) -> BTreeSet<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(collect_keys).collect(),
        Value::Object(fields) => {
            let names = fields.keys().map(String::as_str).filter(|key| !key.contains(['/', '.']));
            names.chain(fields.values().flat_map(collect_keys)).collect()
        }
        _ => BTreeSet::new(),
    }
}

/// Asserts that this build wrote `current` with every key that `fixture` has at `path`. A renamed
/// key with a default value would otherwise be lost without an error.
#[track_caller]
fn assert_keys_preserved(fixture: &StateFixture, path: &str, current: &str) {
    let stored = fixture[path].as_deref().unwrap();
    assert_ne!(stored, current, "{path} was not rewritten");
    let [stored, current] = [stored, current].map(|text| serde_json::from_str(text).unwrap());
    let (stored_keys, current_keys) = (collect_keys(&stored), collect_keys(&current));
    let missing: Vec<_> = stored_keys.difference(&current_keys).collect();
    assert!(missing.is_empty(), "{path} lost {missing:?}");
}

#[test]
fn open_probe_is_reverted_and_its_hypothesis_can_be_confirmed() {
    let (repo, fixture) = create_repo_from_fixture("probe");
    repo.run_command("reprogate status").assert_success().assert_contains("reprogate probe --end");
    repo.edit_as_agent(SOURCE, "debug", "trace").assert_no_output();
    repo.run_pre_shell_hook("./script").assert_no_output();
    assert_keys_preserved(&fixture, PROBE_LOG, &repo.read_file(PROBE_LOG));
    repo.run_command("reprogate probe --end").assert_success();
    assert_eq!(repo.run_shell("git status --short lib"), "?? lib/notes.sh");
    assert_eq!(repo.read_file("lib/notes.sh"), "NOTES=private\n");
    repo.run_command("reprogate confirm --hunt 1 --origin lib/list.sh:2 --affects menus")
        .assert_success();
    assert_eq!(repo.get_state(), "confirmed");
}

#[test]
fn turn_stays_pinned_to_its_bug_branch() {
    let (repo, _) = create_repo_from_fixture("probe");
    repo.run_shell("reprogate probe --end && git switch -q main");
    repo.apply_fix().assert_blocked("bug/last");
}

#[test]
fn killed_swap_is_restored_and_its_bug_is_proven() {
    let (repo, fixture) = create_repo_from_fixture("swap");
    assert_eq!(repo.get_state(), "confirmed");
    assert!(repo.read_file(SOURCE).contains(FIX) && repo.has_path("lib/new/words.sh"));
    assert!(!repo.has_path("lib/old.sh") && !repo.has_path(".git/index.lock"));
    repo.run_stop_hook().assert_blocked("reprogate verify");
    assert_keys_preserved(&fixture, TURN, &repo.read_file(TURN));

    // The repro needs its stored credential, and the pre-existing file on base too.
    let checks = "[ \"$API_TOKEN\" = sample-value-4821 ] && [ -e lib/notes.sh ] || exit 2";
    let copy_journal = format!("cp {JOURNAL} ~/journal.json 2> /dev/null");
    let test = repo.read_file(TEST);
    repo.write_file(TEST, &format!("[ -z \"$WORDS\" ] || {{ {checks}; }}\n{copy_journal}\n{test}"));
    assert_eq!(
        repo.run_as_agent("reprogate verify --json").assert_proven(),
        ["amendment record:1"]
    );
    repo.assert_stop_allowed();
    assert_keys_preserved(&fixture, JOURNAL, &repo.read_file("../journal.json"));
    assert_keys_preserved(&fixture, BUG_STATE, &repo.read_file(BUG_STATE));
    repo.start_turn();
    assert_keys_preserved(&fixture, SNAPSHOT, &repo.read_file(SNAPSHOT));
}
