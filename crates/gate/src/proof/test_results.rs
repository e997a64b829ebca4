//! The result on base and on the current tree of each test that the branch adds or changes.
//!
//! Results come from the runs that the proof made anyway, and from one more run on each side.

use reprogate_language::TestDefinition;
use reprogate_path::RepoPath;
use reprogate_project::{Invocation, TestName};
use reprogate_runner::{InvalidFailure, Run, Termination, TestCase, TestStatus, classify_failure};
use serde::{Deserialize, Serialize};

use super::discovery::candidates::{
    ReproCandidate, list_changed_files, to_test_command, with_project,
};
use super::input::ProofInput;
use super::verdict::Proof;
use crate::bug::{Command, TestOptions, event_log};
use crate::exec::{Executor, ObservedRun};
use crate::messages::format_list;
use crate::reason::{Result, SkippedCheck};
use crate::review::{ReviewItem, ReviewKind};
use crate::tree_variant::{SourceRevision, TestRevision, TreeVariant};

/// One test's results. A result is `None` if no run showed it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    /// The test's name after those of its classes or groups, or its file if that defines no test.
    pub name: String,
    pub file: String,
    pub base: Option<TestStatus>,
    pub head: Option<TestStatus>,
}

/// A changed test, or with no `definition`, a file that is one test.
#[derive(Clone, Copy)]
struct ChangedTest<'a> {
    file: &'a ReproCandidate,
    definition: Option<&'a TestDefinition>,
}

pub(crate) struct TestResultCollector<'a> {
    input: &'a ProofInput,
    files: Vec<ReproCandidate>,
    runs: Vec<ObservedRun>,
    /// The commands that were built here, each with the files whose changed tests it selects.
    extra_commands: Vec<(Command, Vec<String>)>,
}

impl<'a> TestResultCollector<'a> {
    /// Starts from the runs of `input`, and from the stored output of the cached runs of `proof`.
    pub fn new(input: &'a ProofInput, proof: &Proof) -> Result<Self> {
        let files = with_project(input, |project| list_changed_files(&input.tree, project))?;
        let mut runs = input.observed_runs.clone();
        for repro_runs in &proof.runs {
            let command = &repro_runs.repro.test.command;
            let sides = [
                (TreeVariant::WITHOUT_FIX, repro_runs.failing_output, 1),
                (TreeVariant::CURRENT, repro_runs.passing_output, 0),
            ];
            for (variant, id, exit_code) in sides {
                let id = id.filter(|_| {
                    !runs
                        .iter()
                        .any(|it| it.variant.source == variant.source && it.command == *command)
                });
                let Some(output) = id
                    .map(|id| event_log::load_output(&input.tree.repo, id))
                    .transpose()?
                    .flatten()
                else {
                    continue;
                };
                let run = Run::from_output(
                    &command.argv,
                    None,
                    [output.as_bytes()],
                    Termination::Exited(exit_code),
                );
                runs.push(ObservedRun { variant, command: command.clone(), run });
            }
        }
        Ok(Self { input, files, runs, extra_commands: Vec::new() })
    }

    fn iter_tests(&self) -> impl Iterator<Item = ChangedTest<'_>> {
        self.files.iter().flat_map(|file| {
            let is_one_test = file.changes.tests.is_empty()
                && !file.invocations.is_empty()
                && self.input.tree.is_added(&file.path);
            let definitions =
                file.changes.tests.iter().map(Some).chain(is_one_test.then_some(None));
            definitions.map(move |definition| ChangedTest { file, definition })
        })
    }

    pub fn list_results(&self) -> Vec<TestResult> {
        let to_result = |test: ChangedTest| TestResult {
            name: test.get_name(),
            file: test.file.path.clone(),
            base: self.find_status(test, SourceRevision::Base),
            head: self.find_status(test, SourceRevision::Current),
        };
        self.iter_tests().map(to_result).collect()
    }

    /// Runs the tests that have no result on `variant`, in one command for each runner and package.
    pub fn run_missing_tests(
        &mut self,
        variant: TreeVariant,
        proof: &mut Proof,
        executor: &mut Executor,
    ) -> Result<()> {
        let setup = self.input.iter_repros().find_map(|repro| repro.test.options.setup.clone());
        let options = TestOptions { setup, ..self.input.options.clone() };
        let mut groups: Vec<Vec<(&ReproCandidate, &Invocation, Vec<TestName>)>> = Vec::new();
        for file in &self.files {
            let mut tests = self.iter_tests().filter(|test| test.file.path == file.path);
            let invocation = self
                .choose_invocation(file)
                .filter(|_| tests.any(|it| self.find_status(it, variant.source).is_none()));
            let Some(invocation) = invocation else { continue };
            let entry =
                (file, invocation, file.changes.tests.iter().map(TestName::Declared).collect());
            match groups.iter_mut().find(|group| group[0].1.can_combine(invocation)) {
                Some(group) => group.push(entry),
                None => groups.push(vec![entry]),
            }
        }
        let mut commands = Vec::new();
        for group in groups {
            let selections: Vec<_> =
                group.iter().map(|(_, invocation, tests)| (*invocation, &tests[..])).collect();
            let test = to_test_command(group[0].1.build_combined_command(&selections), &options);
            let overlay = self.input.build_overlay(variant)?;
            let outcome = executor
                .run_with_overlay(&overlay, variant, |executor| executor.run_test_once(&test))?;
            executor.forget_setup(&test);
            let paths: Vec<_> = group.iter().map(|(file, ..)| file.path.clone()).collect();
            if let Err(cause) = outcome
                && variant == TreeVariant::CURRENT
                && !matches!(cause, InvalidFailure::Passed | InvalidFailure::Skipped)
            {
                proof
                    .skipped_checks
                    .push(SkippedCheck::AddedTests { file: format_list(&paths), cause });
            }
            commands.push((test.command, paths));
        }
        self.extra_commands.extend(commands);
        self.runs.extend(executor.take_observed_runs());
        Ok(())
    }

    /// Returns the invocation of `file` that has already run some test, or else its first one.
    fn choose_invocation<'f>(&self, file: &'f ReproCandidate) -> Option<&'f Invocation> {
        let is_proven = |invocation: &&Invocation| {
            self.input.iter_repros().any(|repro| invocation.is_prefix_of(&repro.test.command.argv))
        };
        file.invocations.iter().find(is_proven).or(file.invocations.first())
    }

    /// Returns a review item for each file in which a test outside the repros fails with the fix.
    pub fn report_failing_tests(&self) -> Vec<ReviewItem> {
        let targets =
            || self.input.targets.iter().filter_map(|target| target.discovered_runs.as_ref());
        let files = self.files.iter().filter(|file| targets().all(|runs| runs.path != file.path));
        let report = |file: &ReproCandidate| {
            let is_failing = |test: &ChangedTest| {
                test.file.path == file.path
                    && self.find_status(*test, SourceRevision::Current) == Some(TestStatus::Failed)
            };
            let names: Vec<_> =
                self.iter_tests().filter(is_failing).map(ChangedTest::get_name).collect();
            let text = format!(
                "added or changed by this branch, and fails with the fix: {}",
                format_list(&names)
            );
            (!names.is_empty())
                .then(|| ReviewItem::new(ReviewKind::AddedTestFails, &file.path, 1, text))
        };
        files.filter_map(report).collect()
    }

    /// Returns the result of `test` on `source`. If runs disagree, a failure takes precedence.
    fn find_status(&self, test: ChangedTest, source: SourceRevision) -> Option<TestStatus> {
        let is_usable = |it: &&ObservedRun| {
            it.variant.source == source
                && matches!(it.variant.tests, TestRevision::Current | TestRevision::BuildableOnBase)
        };
        let statuses = self.runs.iter().filter(is_usable).filter_map(|observed| {
            let is_selected = || {
                observed.variant.tests == TestRevision::Current
                    && self.selects_test(&observed.command, test)
            };
            test.find_listed_status(&observed.run)
                .or_else(|| is_selected().then(|| test.infer_status(&observed.run))?)
        });
        statuses.min()
    }

    /// Returns true if `command` is known to select `test`, whether or not its output names it.
    fn selects_test(&self, command: &Command, test: ChangedTest) -> bool {
        let (tree, file) = (&self.input.tree, test.file);
        let names: Vec<_> = file.changes.tests.iter().map(TestName::Declared).collect();
        let builds_command = |invocation: &Invocation| {
            [&names[..], &[]].iter().any(|tests| {
                to_test_command(invocation.build_command(tests), &TestOptions::default()).command
                    == *command
            })
        };
        let is_repro_test =
            |name: &String| test.definition.is_some_and(|it| matches_name(name, &it.name));
        let mut repros = self.input.iter_repros().filter(|repro| repro.test.command == *command);
        file.invocations.iter().any(builds_command)
            || self
                .extra_commands
                .iter()
                .any(|(other, paths)| other == command && paths.contains(&file.path))
            || repros.any(|repro| repro.failure.tests.iter().any(is_repro_test))
            || (test.definition.is_none()
                && command.list_referenced_files(tree.repo.root()) == [&*file.path])
    }
}

impl ChangedTest<'_> {
    fn get_name(self) -> String {
        let Some(TestDefinition { name, groups, .. }) = self.definition else {
            return self.file.path.clone();
        };
        [&groups[..], std::slice::from_ref(name)].concat().join(" > ")
    }

    /// Returns the result that `run` lists for this test. If several tests have its name, those that
    /// also mention its file and groups are chosen.
    fn find_listed_status(self, run: &Run) -> Option<TestStatus> {
        let (definition, path) = (self.definition?, RepoPath(&self.file.path));
        let is_other_file = |text: &str| {
            let file = RepoPath(text.split("::").next().unwrap_or(text));
            file.extension() == path.extension() && file.file_name() != path.file_name()
        };
        let mut cases = run.list_test_cases();
        cases.retain(|it| {
            matches_name(it.name, &definition.name)
                && !is_other_file(it.name)
                && !is_other_file(it.location)
        });
        let count_qualifiers = |case: &TestCase| {
            let qualifiers = definition.groups.iter().map(String::as_str).chain([path.file_stem()]);
            qualifiers.filter(|it| case.name.contains(it) || case.location.contains(it)).count()
        };
        let best_count = cases.iter().map(count_qualifiers).max()?;
        cases
            .iter()
            .filter(|case| count_qualifiers(case) == best_count)
            .map(|case| case.status)
            .min()
    }

    /// Returns the result of a test that `run` selected and does not name.
    fn infer_status(self, run: &Run) -> Option<TestStatus> {
        match (classify_failure(run, &[]), self.definition) {
            (Err(InvalidFailure::Skipped), _) => Some(TestStatus::Skipped),
            (Err(InvalidFailure::Passed), None) => Some(TestStatus::Passed),
            (Ok(_), None) => Some(TestStatus::Failed),
            (Ok(_) | Err(InvalidFailure::Passed), Some(_)) => {
                run.has_only_unnamed_passes().then_some(TestStatus::Passed)
            }
            (Err(InvalidFailure::SelectedNothing | InvalidFailure::DidNotStart(_)), _) => None,
            (Err(_), _) => Some(TestStatus::Error),
        }
    }
}

/// Returns true if the `reported` name is that of the test `declared`, with any qualifiers before it
/// and any parameters after it.
fn matches_name(reported: &str, declared: &str) -> bool {
    // minitest and Rails derive a method's name from a title.
    let is_title = declared.contains(' ');
    let [reported, declared] =
        [reported, declared].map(|it| if is_title { it.replace('_', " ") } else { it.to_owned() });
    reported.match_indices(&declared).any(|(start, _)| {
        let rest = &reported[start + declared.len()..];
        let has_parameters = rest.starts_with(['[', '(', '/', '#', '{'])
            || [" (", " [", " with data", " - ", "::case"].iter().any(|it| rest.starts_with(it));
        !reported[..start].ends_with(|c: char| c.is_alphanumeric() || c == '_')
            && (rest.is_empty() || has_parameters)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_name_allows_qualifiers_and_parameters() {
        for (reported, declared, expected) in [
            ("tests/a.py::TestA::test_mean[1-2]", "test_mean", true),
            ("tests/test_mean.py::test_other", "test_mean", false),
            ("tests/a.py::test_mean_of_two", "test_mean", false),
            ("test_mean (tests.A.test_mean)", "test_mean", true),
            ("TestMean/empty (in stats)", "TestMean", true),
            ("Stats > mean > keeps the fraction", "keeps the fraction", true),
            ("Stats keeps the fraction of two", "keeps the fraction", false),
            ("StatsTest#test_keeps_the_fraction", "keeps the fraction", true),
            ("StatsTest::testMean with data set #1", "testMean", true),
        ] {
            assert_eq!(matches_name(reported, declared), expected, "{reported}");
        }
    }
}
