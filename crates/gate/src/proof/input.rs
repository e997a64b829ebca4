//! The input of a proof: a tree, the repros to prove on it, and their source.

use reprogate_policy::completion::ResolutionKind;
use reprogate_repo::{ObjectId, Overlay};
use serde::{Deserialize, Serialize};

use super::failure_cache::{CachedFailure, compute_failure_key};
use super::introducing_commit::list_candidate_commits;
use super::new_symbol_tests::exclude_new_symbol_tests;
use super::plan::{PlanInput, ProofTargetStatus, ReproRequirements, ReproSource};
use super::post_confirm_tests::exclude_post_confirm_tests;
use super::unreferenced_files::find_unreferenced_files;
use super::verdict::{Proof, Verdict};
use crate::bug::{Bug, LocalBugState, Repro, TestOptions};
use crate::cache::{CacheKey, ResultCache};
use crate::exec::ObservedRun;
use crate::reason::Result;
use crate::review::ReviewItem;
use crate::tree_variant::{SourceRevision, TestRevision, TreeVariant};
use crate::workspace::base::{self, BaseConfig};
use crate::workspace::{EMPTY_OVERLAY, Secrets, Workspace, WorktreeDiff};

/// A cached pass of the repros and the suite with a test revision other than the current one.
#[derive(Serialize, Deserialize)]
pub(super) struct CachedPass {
    pub review: Vec<ReviewItem>,
}

/// The results of the runs that discovery made for a repro.
#[derive(Clone)]
pub(crate) struct DiscoveredRuns {
    pub failing_run: CachedFailure,
    /// The output ID of the pass on the current tree. `None` for `confirm`, which needs no pass.
    pub passing_output: Option<ObjectId>,
    /// The path of the test file or fixture that the repro was found for.
    pub path: String,
    /// The branch's tests that fail with and without the fix, which may indicate a partial fix.
    pub excluded_tests: Vec<String>,
}

/// A repro to prove.
#[derive(Clone)]
pub(crate) struct ProofTarget {
    pub repro: Repro,
    /// True if the expected failure is unknown: the tests were amended, or never confirmed.
    pub is_unconfirmed: bool,
    pub record_path: Option<String>,
    /// The runs made by repro discovery. Set only for [`ReproSource::Discovered`].
    pub discovered_runs: Option<DiscoveredRuns>,
}

impl ProofTarget {
    pub(super) fn new(repro: Repro, is_unconfirmed: bool, record_path: Option<String>) -> Self {
        Self { repro, is_unconfirmed, record_path, discovered_runs: None }
    }
}

#[derive(Clone)]
pub(crate) struct ProofInput {
    /// The worktree diff, with files classified by base's configuration.
    pub tree: WorktreeDiff,
    pub config_hash: Option<ObjectId>,
    pub has_detected_suite: bool,
    pub source: ReproSource,
    pub targets: Vec<ProofTarget>,
    pub bugs: Vec<Bug>,
    /// The bug's local state. Set only for [`ReproSource::Local`].
    pub local: Option<LocalBugState>,
    pub secrets: Secrets,
    pub requirements: ReproRequirements,
    /// The options for the commands that repro discovery runs.
    pub options: TestOptions,
    /// The runs that proofs of this input have made in this process.
    pub observed_runs: Vec<ObservedRun>,
}

impl ProofInput {
    /// Creates the input for a bug that was confirmed, closed or waived on this machine.
    pub fn from_local_bug(
        workspace: &Workspace,
        tree: &WorktreeDiff,
        local: &LocalBugState,
    ) -> Result<Self> {
        let base_config = base::load_base_config(workspace, tree.base, true)?;
        let requirements = ReproRequirements {
            needs_repro: Some(true),
            allows_waiver: true,
            ..Default::default()
        };
        let input = Self::from_records(tree, base_config, vec![local.bug.clone()], requirements);
        let (secrets, local) = (local.secrets.clone(), Some(local.clone()));
        Ok(Self { source: ReproSource::Local, local, secrets, ..input })
    }

    pub fn from_records(
        tree: &WorktreeDiff,
        base_config: BaseConfig,
        bugs: Vec<Bug>,
        requirements: ReproRequirements,
    ) -> Self {
        let mut targets = Vec::new();
        for bug in bugs.iter().filter(|bug| bug.needs_fix()) {
            let to_target =
                |repro| ProofTarget::new(repro, bug.is_amending(), Some(bug.get_record_path()));
            targets.extend(bug.repros.iter().cloned().map(to_target));
        }
        let references = bugs.iter().flat_map(|bug| &bug.repros).collect();
        Self {
            tree: tree.with_config(base_config.config).with_references(references),
            config_hash: base_config.hash,
            has_detected_suite: base_config.has_detected_suite,
            source: ReproSource::Record,
            targets,
            bugs,
            local: None,
            secrets: Secrets::new(),
            requirements,
            options: TestOptions::default(),
            observed_runs: Vec::new(),
        }
    }

    /// Creates the input for an unconfirmed `repro`. The first proof step determines its failure.
    pub fn from_command(tree: &WorktreeDiff, base_config: BaseConfig, repro: Repro) -> Self {
        let input = Self::from_records(tree, base_config, Vec::new(), ReproRequirements::default());
        let tree = input.tree.with_references([&repro].into_iter().collect());
        let targets = vec![ProofTarget::new(repro, true, None)];
        Self { source: ReproSource::CommandLine, targets, tree, ..input }
    }

    /// Creates the input for a branch with no record. `run_proof` discovers its targets.
    pub fn for_discovery(
        tree: &WorktreeDiff,
        base_config: BaseConfig,
        requirements: ReproRequirements,
    ) -> Self {
        let input = Self::from_records(tree, base_config, Vec::new(), requirements);
        Self { source: ReproSource::Discovered, ..input }
    }

    /// Returns a copy without the local bug state, which is the input that CI would have.
    pub fn to_ci_input(&self) -> Self {
        Self { source: ReproSource::Record, local: None, ..self.clone() }
    }

    /// Returns the overlay that transforms the current tree into `variant`.
    pub fn build_overlay(&self, variant: TreeVariant) -> Result<Overlay> {
        let tree = &self.tree;
        let source = match variant.source {
            SourceRevision::Current => EMPTY_OVERLAY.clone(),
            SourceRevision::Base => tree.build_commit_overlay(tree.base)?,
            SourceRevision::Commit(commit) => tree.build_commit_overlay(commit)?,
        };
        let tests = match (variant.tests, &self.local) {
            (TestRevision::Base, _) => tree.build_commit_overlay(tree.base)?,
            (TestRevision::Confirmed, Some(local)) => local.build_confirmed_overlay(tree)?,
            (TestRevision::UpToRepro(index), _) => {
                exclude_post_confirm_tests(tree, &self.targets[index].repro)?
            }
            (TestRevision::BuildableOnBase, _) => exclude_new_symbol_tests(tree)?,
            _ => EMPTY_OVERLAY.clone(),
        };
        tree.merge_overlays(&source, &tests)
    }

    /// Opens the cache of step results, which is enabled only for a locally confirmed bug.
    pub(super) fn open_cache(&self) -> ResultCache {
        ResultCache::new(&self.tree.repo, self.source == ReproSource::Local)
    }

    pub(super) fn iter_repros(&self) -> impl Iterator<Item = &Repro> {
        self.targets.iter().map(|target| &target.repro)
    }

    /// Returns the fields of each target that cache keys depend on.
    fn list_target_keys(&self) -> Vec<(&Repro, bool)> {
        self.targets.iter().map(|target| (&target.repro, target.is_unconfirmed)).collect()
    }

    /// Returns the suite command to run, or `None` if there is none or it runs only in CI.
    pub(super) fn get_suite_command(&self) -> Option<&str> {
        let config = &self.tree.config;
        let is_enabled = self.source != ReproSource::Local || config.is_local_suite_enabled();
        config.suite.as_deref().filter(|_| is_enabled)
    }

    /// Returns a hash of the tree, excluding unreferenced documentation files.
    pub fn compute_tree_key(&self) -> Result<ObjectId> {
        let unreferenced = find_unreferenced_files(&self.tree, self.iter_repros())?;
        Ok(self.tree.compute_hash_without(&unreferenced))
    }

    /// Returns the verdict's cache key that ignores changes to unreferenced documentation.
    pub(super) fn compute_stable_key(&self) -> Result<CacheKey<Proof>> {
        Ok(CacheKey::new(&("lasting", self.hash_verdict_inputs(self.compute_tree_key()?))))
    }

    /// Loads the cached proof. After a documentation change, only a `Proven` verdict is reused.
    fn load_cached_proof(&self) -> Result<Option<Proof>> {
        let verdict_cache = ResultCache::new(&self.tree.repo, true);
        let exact_match = verdict_cache.load(&self.compute_verdict_key())?;
        if let Some(proof) = exact_match.or(self.open_cache().load(&self.compute_final_key())?) {
            return Ok(Some(proof));
        }
        let stable_match: Option<Proof> = verdict_cache.load(&self.compute_stable_key()?)?;
        Ok(stable_match.filter(|proof| proof.verdict == Verdict::Proven))
    }

    /// Returns the cache key of the verdict on exactly this tree.
    pub(super) fn compute_verdict_key(&self) -> CacheKey<Proof> {
        CacheKey::new(&("verdict", self.hash_verdict_inputs(self.tree.compute_tree_hash())))
    }

    /// Returns a hash of every input of the verdict on the tree identified by `tree_key`.
    fn hash_verdict_inputs(&self, tree_key: ObjectId) -> ObjectId {
        let tests = self.local.as_ref().map(|local| &local.tests);
        // A read-only lookup runs no discovery, so the key must not depend on discovered repros.
        let is_discovered = self.source == ReproSource::Discovered;
        let targets = if is_discovered { Vec::new() } else { self.list_target_keys() };
        let suite = &self.tree.config.suite;
        ObjectId::hash_json(&(tree_key, self.source, targets, tests, self.config_hash, suite))
    }

    /// Returns the cache key of a flaky repro's failure, which only a code change invalidates.
    pub(super) fn compute_final_key(&self) -> CacheKey<Proof> {
        let repros: Vec<_> = self.iter_repros().collect();
        CacheKey::new(&("final", self.tree.compute_code_key(), repros))
    }

    /// Returns the cache key for a pass of the repros and the suite with the `tests` revision.
    pub(super) fn compute_pass_key(&self, tests: TestRevision) -> Result<CacheKey<CachedPass>> {
        let tests = match (tests, &self.local) {
            (TestRevision::Confirmed, Some(local)) => ObjectId::hash_json(&local.tests),
            _ => ObjectId::hash_json(&(tests, self.tree.compute_tests_key()?)),
        };
        let (tree_key, targets) = (self.compute_tree_key()?, self.list_target_keys());
        let (suite, setup) = (self.get_suite_command(), &self.tree.config.setup);
        Ok(CacheKey::new(&("passed", tree_key, tests, targets, suite, setup)))
    }

    /// Returns true if the commit at which `repro` was confirmed is an ancestor of HEAD.
    pub(super) fn contains_repro_commit(&self, repro: &Repro) -> Result<bool> {
        let head = self.tree.repo.get_head()?;
        Ok(head.is_some_and(|head| self.tree.repo.is_ancestor(repro.commit, head)))
    }

    /// Loads the failure that `confirm` cached for `repro`, if it ran on base's source and tests.
    pub(super) fn load_base_failure(&self, repro: &Repro) -> Result<Option<CachedFailure>> {
        let mut base_tree = self.tree.clone();
        base_tree.changes.retain(|path, _| self.tree.is_preexisting(path));
        self.open_cache().load(&compute_failure_key(&base_tree, repro)?)
    }

    /// Collects the input of the planner without running any test.
    pub(super) fn collect_plan_input(&self) -> Result<PlanInput> {
        let (tree, cache) = (&self.tree, self.open_cache());
        let changed_source: Vec<_> =
            tree.list_changed_source()?.into_iter().map(str::to_owned).collect();
        let differs_from = |source| -> Result<bool> {
            Ok(!self.build_overlay(TreeVariant::from_source(source))?.is_empty())
        };
        let mut targets = Vec::new();
        for ProofTarget { repro, is_unconfirmed, record_path, .. } in &self.targets {
            let mut branch_commits = Vec::new();
            for commit in list_candidate_commits(tree, repro.commit, record_path.as_deref())? {
                if differs_from(SourceRevision::Commit(commit))? {
                    branch_commits.push(commit);
                }
            }
            let has_fix = differs_from(SourceRevision::Base)? || !branch_commits.is_empty();
            let is_test_bug = changed_source.is_empty()
                && branch_commits.is_empty()
                && repro.test_files.is_empty()
                && self.bugs.iter().any(|bug| !bug.amendments.is_empty())
                && !tree.list_changed_tests()?.is_empty();
            let failure = if is_test_bug {
                self.load_base_failure(repro)?
            } else {
                cache.load_failure(tree, repro)?
            };
            targets.push(ProofTargetStatus {
                command: repro.test.command.to_string(),
                tests: repro.failure.tests.clone(),
                is_unconfirmed: *is_unconfirmed,
                branch_commits,
                has_fix,
                is_test_bug,
                has_cached_failure: failure.is_some(),
            });
        }
        let has_frozen_tests = self.local.as_ref().is_some_and(|local| !local.bug.is_amending());
        let changed_submodule = tree.changes.iter().find(|(path, change)| {
            let confirmed_entry =
                self.local.as_ref().and_then(|local| local.tests.files.get(*path));
            tree.is_submodule(path) && confirmed_entry != Some(&change.current)
        });
        let mut resolutions = self.bugs.iter().filter_map(|bug| bug.resolution.as_ref());
        let waiver = resolutions.find(|resolution| resolution.kind == ResolutionKind::Waived);
        Ok(PlanInput {
            source: self.source,
            requirements: self.requirements.clone(),
            is_handed_off: self.bugs.iter().all(|bug| bug.resolution.is_some())
                && !self.bugs.is_empty(),
            waiver: waiver.map(|waiver| waiver.note.clone()),
            changed_submodule: changed_submodule.map(|(path, _)| path.clone()),
            has_frozen_tests,
            has_unproven_test_changes: has_frozen_tests
                && !targets.is_empty()
                && !self.build_overlay(TreeVariant::AS_CONFIRMED)?.is_empty()
                && !cache.contains_key(&self.compute_pass_key(TestRevision::Confirmed)?),
            cached_proof: self.load_cached_proof()?,
            changed_source,
            targets,
        })
    }
}
