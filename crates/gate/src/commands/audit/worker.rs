//! Proves commits one at a time, in a scratch checkout of its own.

use std::rc::Rc;

use reprogate_policy::Config;
use reprogate_repo::scratch::ScratchLocation;
use reprogate_repo::{CommitSummary, Repo};

use crate::bug::{TestOptions, event_log};
use crate::exec::{Console, Executor, NullConsole, RunLocation, ScratchCheckout};
use crate::messages::Diagnostic;
use crate::proof::{DiscoveryGoal, ProofInput, ReproRequirements, Verdict, discover_repros};
use crate::reason::{Error, Reason, ReasonContext, Result};
use crate::workspace::base::BaseConfig;
use crate::workspace::{Secrets, WorktreeDiff};

/// Lowercase phrases in a failure that another job's tests may have caused.
const COLLISION_PHRASES: [&str; 7] = [
    "already in use",
    "eaddrinuse",
    "is locked",
    "already exists",
    "file exists",
    "eexist",
    "temporarily unavailable",
];

/// The verdict on one commit.
pub(super) struct CommitOutcome {
    pub verdict: Verdict,
    pub reason: Option<Diagnostic>,
    /// True if the tests of another job, running at the same time, could explain the verdict.
    pub may_be_collision: bool,
}

pub(super) struct Worker<'a> {
    repo: Rc<Repo>,
    config: Rc<Config>,
    options: &'a TestOptions,
    /// The checkout in the cache directory, and the temporary one for tests that reject its path.
    checkouts: [Option<Rc<ScratchCheckout>>; 2],
}

impl<'a> Worker<'a> {
    pub fn new(repo: Repo, config: Config, options: &'a TestOptions) -> Self {
        Self { repo: Rc::new(repo), config: Rc::new(config), options, checkouts: [None, None] }
    }

    /// Returns the verdict on `commit`. Fails if it is interrupted or has no scratch checkout.
    pub fn audit_commit(
        &mut self,
        commit: &CommitSummary,
        console: &mut dyn Console,
    ) -> Result<CommitOutcome> {
        let tree = WorktreeDiff::from_commit(&self.repo, &self.config, commit)?;
        let checkout = self.open_checkout(&tree, ScratchLocation::Cache, console)?;
        let outcome = self.prove_commit(&tree, &checkout)?;
        let code = outcome.reason.as_ref().map_or("", |reason| reason.code);
        let has_test_error =
            matches!(code, "still-fails" | "no-failure-without-fix" | "source-not-loaded");
        if has_test_error && checkout.has_incompatible_path(&tree) {
            let checkout = self.open_checkout(&tree, ScratchLocation::Temporary, console)?;
            return self.prove_commit(&tree, &checkout);
        }
        Ok(outcome)
    }

    fn open_checkout(
        &mut self,
        tree: &WorktreeDiff,
        location: ScratchLocation,
        console: &mut dyn Console,
    ) -> Result<Rc<ScratchCheckout>> {
        let slot = &mut self.checkouts[usize::from(location == ScratchLocation::Temporary)];
        Ok(match slot {
            Some(checkout) => checkout.clone(),
            None => slot.insert(Rc::new(ScratchCheckout::open(tree, location, console)?)).clone(),
        })
    }

    fn prove_commit(
        &self,
        tree: &WorktreeDiff,
        checkout: &Rc<ScratchCheckout>,
    ) -> Result<CommitOutcome> {
        let base_config =
            BaseConfig { config: tree.config.clone(), hash: None, has_detected_suite: false };
        let mut input = ProofInput::for_discovery(tree, base_config, ReproRequirements::default());
        input.options = self.options.clone();
        let console = &mut NullConsole;
        let mut executor =
            Executor::new(tree, RunLocation::Scratch(checkout), Secrets::new(), console)?;
        let result = match tree.changes.keys().find(|path| tree.is_submodule(path)) {
            Some(path) => Err(Reason::SubmoduleMoved(path.clone()).into()),
            None => discover_repros(&input, &mut executor, DiscoveryGoal::AnyFailureThenPass),
        };
        let (verdict, reason, output) = match result {
            Ok(Ok(targets)) => {
                let runs = targets.into_iter().find_map(|target| target.discovered_runs);
                (Verdict::Proven, None, runs.map(|runs| runs.failing_run.output))
            }
            Ok(Err(proof)) => (proof.verdict, proof.reason, proof.output),
            Err(Error::Inconclusive(reason)) if reason != Reason::Interrupted => {
                (Verdict::Inconclusive, Some(reason), None)
            }
            Err(error) => return Err(error),
        };
        let context = || ReasonContext::Audited(tree.commit.unwrap_or(tree.base));
        let reason = reason.map(|reason| Diagnostic::from(&reason.with_context(context())));
        let code = reason.as_ref().map_or("", |reason| reason.code);
        let output = output.map(|id| event_log::load_output(&self.repo, id)).transpose()?.flatten();
        let output = output.unwrap_or_default().to_lowercase();
        Ok(CommitOutcome {
            // The commit's tests passed for its author, so a failure here is due to this machine.
            verdict: match code {
                "" | "no-repro" | "passes-without-fix" => verdict,
                _ => Verdict::Inconclusive,
            },
            may_be_collision: matches!(code, "still-fails" | "source-not-loaded")
                || COLLISION_PHRASES.iter().any(|it| output.contains(it)),
            reason,
        })
    }
}
