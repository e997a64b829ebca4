//! Lists the test files of a branch, and the commands that could run them, without running any.

use std::collections::BTreeMap;

use reprogate_language::{ChangedTests, find_changed_tests};
use reprogate_path::RepoPath;
use reprogate_policy::{FileClass, mixed};
use reprogate_project::{Invocation, ProjectFiles, RunnerCommand, TestFile, list_invocations};

use crate::bug::{Command, TestCommand, TestOptions, find_on_path};
use crate::proof::input::ProofInput;
use crate::reason::Result;
use crate::workspace::WorktreeDiff;
use crate::workspace::project_files::with_base_files;

/// The maximum number of test files to try for the changed fixtures, before the whole command.
const MAX_FIXTURE_READER_COUNT: usize = 8;

/// A test file with the ways to run it. A fixture or a helper has no `invocations`.
pub(in crate::proof) struct ReproCandidate {
    pub path: String,
    pub invocations: Vec<Invocation>,
    pub changes: ChangedTests,
}

impl ReproCandidate {
    /// Returns a candidate that runs as a whole.
    pub fn new(path: &str, invocations: Vec<Invocation>) -> Self {
        let changes = ChangedTests { tests: Vec::new(), has_other_changes: true };
        Self { path: path.to_owned(), invocations, changes }
    }

    /// Returns true if `name`, as a runner reports it, is a test that the branch adds or changes.
    pub fn contains_test(&self, name: &str) -> bool {
        self.changes.tests.iter().any(|test| name.contains(&test.name))
    }
}

/// Returns `command` with the user's `options`. Their `--setup` replaces the project's build steps.
pub(in crate::proof) fn to_test_command(
    command: RunnerCommand,
    options: &TestOptions,
) -> TestCommand {
    let RunnerCommand { dir, env, argv, setup } = command;
    let env = env.into_iter().map(|(name, value)| (name, Some(value))).collect();
    let options = TestOptions { setup: options.setup.clone().or(setup), ..options.clone() };
    TestCommand { command: Command { argv, dir, env }, options }
}

/// Calls `operation` with the project of `input`: base's files and this machine's tools.
pub(in crate::proof) fn with_project<T>(
    input: &ProofInput,
    operation: impl FnOnce(&ProjectFiles) -> Result<T>,
) -> Result<T> {
    let (tree, changed_source) = (&input.tree, input.tree.list_changed_source()?);
    with_base_files(&tree.repo, tree.base, |base_files| {
        operation(&ProjectFiles {
            is_installed: &|path| {
                !tree.changes.contains_key(path) && tree.repo.root().join(path).is_file()
            },
            is_changed: &|path| tree.changes.contains_key(path),
            has_program: &|name| find_on_path(name).is_some(),
            suite: tree.config.suite.as_deref().filter(|_| !input.has_detected_suite),
            template: tree.config.repro.as_deref(),
            has_python_path: std::env::var_os("PYTHONPATH").is_some(),
            changed_source: &changed_source,
            ..base_files
        })
    })
}

/// Returns each test file, fixture and helper that the branch adds or changes.
pub(in crate::proof) fn list_changed_files(
    tree: &WorktreeDiff,
    project: &ProjectFiles,
) -> Result<Vec<ReproCandidate>> {
    let mut candidates = Vec::new();
    for path in tree.list_changed_tests()?.into_iter().filter(|path| !mixed::is_manifest(path)) {
        let Some(text) = tree.read_text(path)? else { continue };
        let invocations = list_invocations(project, TestFile { path, text: &text });
        let changes = tree.compare_with_base(path, |base, current| {
            find_changed_tests(path, &base.tests, &current.tests)
        })?;
        candidates.push(ReproCandidate { path: path.to_owned(), invocations, changes });
    }
    Ok(candidates)
}

/// Returns the test files that are most likely to read one of `fixtures`: the nearest ones that
/// mention or share its name, or else mention its directory.
pub(super) fn find_fixture_readers(
    tree: &WorktreeDiff,
    project: &ProjectFiles,
    fixtures: &[&str],
) -> Result<Vec<ReproCandidate>> {
    // Each directory is read once, however many fixtures it has.
    let mut terms_by_directory = BTreeMap::<_, [Vec<&str>; 2]>::new();
    for fixture in fixtures.iter().copied().map(RepoPath) {
        let stem = fixture.file_name().split('.').find(|part| !part.is_empty());
        for dir in fixture.parent_prefixes() {
            let [stems, directories] = terms_by_directory.entry(dir).or_default();
            stems.extend(stem);
            directories.push(RepoPath(fixture.parent()).file_name());
        }
    }
    let (mut texts, mut readers) = (BTreeMap::new(), Vec::<ReproCandidate>::new());
    let mut covered_directories = Vec::<&str>::new();
    for (dir, mut term_lists) in terms_by_directory.into_iter().rev() {
        if covered_directories.iter().any(|inner| inner.starts_with(dir)) {
            continue;
        }
        let mut paths = tree.repo.list_files_under(tree.base, dir.trim_end_matches('/'))?;
        paths.retain(|path| {
            project.can_run(path)
                && matches!(tree.get_class(path), FileClass::Test | FileClass::Mixed)
        });
        for path in &paths {
            if !texts.contains_key(path) {
                texts.insert(path.clone(), tree.read_text(path)?.unwrap_or_default());
            }
        }
        for terms in &mut term_lists {
            terms.sort_unstable();
            terms.dedup();
            let files = paths.iter().map(|path| TestFile { path, text: &texts[path] });
            let mentions = |file: &TestFile, term: &&str| {
                file.text.contains(term) || RepoPath(file.path).file_stem() == *term
            };
            let files = files
                .filter(|file| terms.iter().any(|term| !term.is_empty() && mentions(file, term)));
            let found =
                files.map(|file| ReproCandidate::new(file.path, list_invocations(project, file)));
            let previous_count = readers.len();
            readers.extend(
                found
                    .filter(|it| !it.invocations.is_empty())
                    .take(MAX_FIXTURE_READER_COUNT - previous_count),
            );
            if readers.len() == MAX_FIXTURE_READER_COUNT {
                return Ok(readers);
            } else if readers.len() > previous_count {
                covered_directories.push(dir);
                break;
            }
        }
    }
    Ok(readers)
}
