//! The differences between the worktree and base, and the class of each changed file.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use reprogate_policy::mixed::{self, SplitContent};
use reprogate_policy::{
    Config, FileClass, MARKER_PATH, can_be_artifact, confirmed_lines, get_lockfile_manifest,
    is_cache, is_committed_cache, is_preserved_after_run, is_record, is_snapshot,
    is_temporary_file,
};
use reprogate_repo::{
    CommitSummary, FileChange, FileChanges, FileEntry, FileMode, ObjectId, Repo, RunningStatus,
};
use serde::{Deserialize, Serialize};

use super::ReproReferences;
use super::file_content::{decode_text, format_placeholder, is_large_file, read_version_text};
use crate::reason::Result;

const ARTIFACTS_FILE: &str = "leftovers.json";

/// Untracked files that a test run created, which do not count as changes.
#[derive(Default, Serialize, Deserialize)]
struct TestArtifacts {
    paths: BTreeSet<String>,
}

pub(super) fn load_artifact_paths(repo: &Repo) -> Result<BTreeSet<String>> {
    Ok(repo.get_store().read::<TestArtifacts>(ARTIFACTS_FILE)?.unwrap_or_default().paths)
}

#[derive(Clone)]
pub(crate) struct WorktreeDiff {
    pub repo: Rc<Repo>,
    pub config: Rc<Config>,
    pub base: ObjectId,
    pub changes: FileChanges,
    /// The user's files that were already untracked when the bug started.
    pub preexisting_files: BTreeSet<String>,
    /// The commit whose files are read from git, or `None` if this is the worktree's diff.
    pub commit: Option<ObjectId>,
    references: ReproReferences,
    class_cache: RefCell<HashMap<String, FileClass>>,
}

/// Returns the changes in `status`, without the marker and the artifacts that base lacks.
fn collect_changes(repo: &Repo, status: RunningStatus, base: ObjectId) -> Result<FileChanges> {
    let artifacts = load_artifact_paths(repo)?;
    Ok(repo.list_changes(status, base, &|path, change| {
        let is_artifact = if change.untracked {
            is_cache(path) || is_temporary_file(path) || artifacts.contains(path)
        } else {
            is_committed_cache(path)
        };
        path != MARKER_PATH && (change.base.is_some() || !is_artifact)
    })?)
}

impl WorktreeDiff {
    fn new(repo: &Rc<Repo>, config: &Rc<Config>, base: ObjectId, changes: FileChanges) -> Self {
        let (repo, config) = (Rc::clone(repo), Rc::clone(config));
        let (preexisting_files, commit, references, class_cache) = Default::default();
        Self { repo, config, base, changes, preexisting_files, commit, references, class_cache }
    }
    /// Diffs the worktree against base. `resolve_base` runs concurrently with `git status`.
    pub fn diff_against_base(
        repo: &Rc<Repo>,
        config: &Rc<Config>,
        resolve_base: impl FnOnce() -> Result<ObjectId>,
    ) -> Result<Self> {
        super::require_head(repo)?;
        let (status, base) = (repo.start_status()?, resolve_base()?);
        Ok(Self::new(repo, config, base, collect_changes(repo, status, base)?))
    }

    /// Returns a copy that classifies files with `config`.
    pub fn with_config(&self, config: Rc<Config>) -> Self {
        Self { config, class_cache: RefCell::default(), ..self.clone() }
    }

    /// Returns this diff, classifying files with the repros' `references`.
    pub fn with_references(self, references: ReproReferences) -> Self {
        Self { references, class_cache: RefCell::default(), ..self }
    }

    /// Returns the diff of commit `head` against base, for looking up its cached verdict.
    pub fn diff_at_commit(&self, head: ObjectId) -> Result<Self> {
        Ok(Self { changes: self.repo.diff_commits(self.base, head)?, ..self.clone() })
    }

    /// Returns the diff of `commit` against its parent.
    pub fn from_commit(
        repo: &Rc<Repo>,
        config: &Rc<Config>,
        commit: &CommitSummary,
    ) -> Result<Self> {
        let changes = repo.diff_commits(commit.parent, commit.id)?;
        Ok(Self { commit: Some(commit.id), ..Self::new(repo, config, commit.parent, changes) })
    }

    /// Recomputes the diff after a test run, recording and excluding the run's artifacts.
    pub fn refresh_after_run(&self) -> Result<Self> {
        if self.commit.is_some() {
            return Ok(self.clone());
        }
        let changes = collect_changes(&self.repo, self.repo.start_status()?, self.base)?;
        let mut after = Self { changes, class_cache: RefCell::default(), ..self.clone() };
        let is_artifact = |(path, change): &(&String, &FileChange)| {
            change.untracked
                && self.changes.get(*path) != Some(change)
                && can_be_artifact(path)
                && match after.get_class(path) {
                    FileClass::Source | FileClass::Test => true,
                    FileClass::Unrestricted => !is_preserved_after_run(path),
                    FileClass::Mixed | FileClass::Protected => false,
                }
        };
        let artifacts: BTreeSet<_> =
            after.changes.iter().filter(is_artifact).map(|(path, _)| path.clone()).collect();
        if !artifacts.is_empty() {
            after.changes.retain(|path, _| !artifacts.contains(path));
            let mut paths = load_artifact_paths(&self.repo)?;
            paths.retain(|path| self.repo.root().join(path).exists());
            paths.extend(artifacts);
            self.repo.get_store().write(ARTIFACTS_FILE, &TestArtifacts { paths })?;
        }
        Ok(after)
    }

    /// Returns the paths that differ in `after`, ignoring the normal effects of a test run:
    /// rewritten lockfiles, new snapshot files and test artifacts.
    pub fn list_changes_until<'a>(&'a self, after: &'a Self) -> BTreeSet<&'a str> {
        let paths = self.changes.keys().chain(after.changes.keys()).map(String::as_str);
        let is_changed = |path: &&str| match (self.changes.get(*path), after.changes.get(*path)) {
            (Some(old), Some(new)) if old.current == new.current => false,
            _ if self.is_excluded_from_fix(path) => false,
            (None, Some(new)) if new.untracked && is_snapshot(path) => false,
            (Some(old), None) if old.untracked && self.repo.root().join(path).exists() => false,
            _ => self.is_source_or_test(path),
        };
        paths.filter(is_changed).collect()
    }

    pub fn get_class(&self, path: &str) -> FileClass {
        let mut classes = self.class_cache.borrow_mut();
        *classes.entry(path.to_owned()).or_insert_with(|| {
            let read_file = |other: &str| self.read_classifier_input(other).ok().flatten();
            let by_name = self.config.classify(path, &read_file).class;
            self.references.refine_class(path, by_name, |predicate| {
                // An unreadable file keeps the class derived from its name.
                let is_match = |text: Result<Option<String>>| {
                    text.ok().flatten().is_some_and(|text| predicate(&text))
                };
                is_match(self.read_text(path))
                    || (self.changes.contains_key(path) && is_match(self.read_base_text(path)))
            })
        })
    }

    pub fn is_source_or_test(&self, path: &str) -> bool {
        matches!(self.get_class(path), FileClass::Source | FileClass::Test | FileClass::Mixed)
    }

    /// Returns true if `path` is in `changes` and does not exist on base.
    pub fn is_added(&self, path: &str) -> bool {
        self.changes.get(path).is_some_and(|change| change.base.is_none())
    }

    /// Returns true if `path` is in `changes` and its current entry is `entry`.
    pub fn is_changed_to(&self, path: &str, entry: Option<FileEntry>) -> bool {
        self.changes.get(path).is_some_and(|change| change.current == entry)
    }

    /// Reads a file that affects the class of other files. Changed settings are read from base, so
    /// a branch cannot reclassify source as tests. Code is read from the current tree.
    fn read_classifier_input(&self, path: &str) -> Result<Option<String>> {
        let is_changed_setting = can_be_artifact(path)
            && self.changes.get(path).is_some_and(|change| change.base.is_some());
        if is_changed_setting { self.read_base_text(path) } else { self.read_text(path) }
    }

    pub fn read_text(&self, path: &str) -> Result<Option<String>> {
        if self.commit.is_some() {
            return read_version_text(&self.repo, &self.get_entry(path)?.into());
        }
        if !is_large_file(&self.repo.root().join(path)) {
            return Ok(decode_text(self.repo.read_file(path)?));
        }
        Ok(decode_text(self.get_entry(path)?.map(|entry| format_placeholder(entry.id))))
    }

    /// Returns the entry of `path` in the current tree.
    pub fn get_entry(&self, path: &str) -> Result<Option<FileEntry>> {
        let change = self.changes.get(path);
        change.map_or_else(|| self.get_base_entry(path), |change| Ok(change.current))
    }

    pub fn get_base_entry(&self, path: &str) -> Result<Option<FileEntry>> {
        match self.changes.get(path) {
            Some(change) => Ok(change.base),
            None => Ok(self.repo.find_entry(self.base, path)?),
        }
    }

    pub fn read_base_text(&self, path: &str) -> Result<Option<String>> {
        // Every analysis of a file starts here, so a signal waits for at most one parse.
        crate::interrupt::check_interrupt()?;
        read_version_text(&self.repo, &self.get_base_entry(path)?.into())
    }

    /// Calls `compare` with the split content of `path` on base and in the current tree.
    pub fn compare_with_base<T>(
        &self,
        path: &str,
        compare: impl FnOnce(&SplitContent, &SplitContent) -> T,
    ) -> Result<T> {
        let (base, current) = (self.read_base_text(path)?, self.read_text(path)?);
        let split = |text| SplitContent::new(path, self.get_class(path), text);
        Ok(compare(&split(base.as_deref()), &split(current.as_deref())))
    }

    fn list_changed_files(&self, target_class: FileClass) -> Result<Vec<&str>> {
        let is_unchanged = |base: &SplitContent, current: &SplitContent| match target_class {
            FileClass::Source => base.has_same_source(current),
            _ => base.has_same_tests(current),
        };
        let mut paths = Vec::new();
        for path in self.changes.keys().filter(|path| !self.is_excluded_from_fix(path)) {
            let class = self.get_class(path);
            if class == target_class
                || (class == FileClass::Mixed && !self.compare_with_base(path, is_unchanged)?)
            {
                paths.push(path.as_str());
            }
        }
        Ok(paths)
    }

    /// Returns the paths whose source differs from base.
    pub fn list_changed_source(&self) -> Result<Vec<&str>> {
        self.list_changed_files(FileClass::Source)
    }

    /// Returns the paths whose tests differ from base.
    pub fn list_changed_tests(&self) -> Result<Vec<&str>> {
        self.list_changed_files(FileClass::Test)
    }

    pub fn is_submodule(&self, path: &str) -> bool {
        let entries = self.changes.get(path).map(|change| [change.base, change.current]);
        entries.into_iter().flatten().flatten().any(|entry| entry.mode == FileMode::Submodule)
    }

    /// Returns a hash of base and of the changed files that match `predicate`.
    fn hash_changes(&self, predicate: impl Fn(&str) -> bool) -> ObjectId {
        let paths =
            self.changes.keys().filter(|path| !self.is_excluded_from_fix(path) && predicate(path));
        let files: Vec<_> = paths.map(|path| (path, self.changes[path].current)).collect();
        ObjectId::hash_json(&(self.base, files))
    }

    /// Returns a hash of the tree, excluding records, since a proof rewrites its own record.
    pub fn compute_tree_hash(&self) -> ObjectId {
        self.compute_hash_without(&BTreeSet::new())
    }

    /// Returns a hash of the tree, excluding records and `paths`.
    pub fn compute_hash_without(&self, paths: &BTreeSet<&str>) -> ObjectId {
        self.hash_changes(|path| !is_record(path) && !paths.contains(path))
    }

    /// Returns a hash of the files that tests can depend on, which excludes documentation.
    pub fn compute_code_key(&self) -> ObjectId {
        self.hash_changes(|path| {
            self.is_source_or_test(path) || get_lockfile_manifest(path).is_some()
        })
    }

    /// Returns a hash of the tests and of the pre-existing files that they may read. It is the same
    /// with and without the fix, even if the fix changes a mixed file.
    pub fn compute_tests_key(&self) -> Result<ObjectId> {
        let get_id = |path: &str| self.changes[path].current.map(|entry| entry.id);
        let hash_tests =
            |_: &SplitContent, new: &SplitContent| Some(ObjectId::hash_bytes(&*new.tests));
        let mut tests = Vec::new();
        for path in self.list_changed_tests()? {
            let is_mixed = self.get_class(path) == FileClass::Mixed;
            let id =
                if is_mixed { self.compare_with_base(path, hash_tests)? } else { get_id(path) };
            tests.push((path, id));
        }
        for path in self.changes.keys() {
            if self.is_excluded_from_fix(path) && self.get_class(path) != FileClass::Unrestricted {
                tests.push((path, get_id(path)));
            }
        }
        Ok(ObjectId::hash_json(&(self.base, tests)))
    }

    /// Returns a hash of the added lines of each changed test file. Unlike a file hash, it is not
    /// affected by other authors' changes to the file or by different line endings.
    pub fn compute_test_hashes(&self) -> Result<BTreeMap<String, ObjectId>> {
        let hash = |base: &SplitContent, current: &SplitContent| {
            let added_lines = confirmed_lines::find_added_lines(&base.tests, &current.tests);
            ObjectId::hash_bytes(added_lines.join("\n"))
        };
        let paths = self.list_changed_tests()?.into_iter();
        paths.map(|path| Ok((path.to_owned(), self.compare_with_base(path, hash)?))).collect()
    }

    /// Returns each changed test file, with the names of the Rust test items that the branch adds.
    pub fn list_added_test_items(&self) -> Result<BTreeMap<String, BTreeSet<String>>> {
        let mut files = BTreeMap::new();
        for path in self.list_changed_tests()? {
            let is_test_file = self.get_class(path) == FileClass::Test;
            let names = |text: Option<String>| {
                mixed::list_test_names(&text.unwrap_or_default(), is_test_file)
            };
            let added = if mixed::is_rust(path) {
                &names(self.read_text(path)?) - &names(self.read_base_text(path)?)
            } else {
                BTreeSet::new()
            };
            files.insert(path.to_owned(), added);
        }
        Ok(files)
    }
}
