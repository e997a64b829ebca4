//! One worktree: its configuration, its branch, and how it differs from base.
//!
//! Hooks open a `Workspace` on every branch, so `open` runs no `git status` and compiles no glob.

pub(crate) mod activation;
pub(crate) mod base;
mod embedded_tests;
mod file_content;
mod literals;
mod overlay;
mod preexisting_files;
pub(crate) mod project_files;
mod redaction;
mod worktree_diff;

use std::path::Path;
use std::rc::Rc;

pub(crate) use embedded_tests::ReproReferences;
pub(crate) use file_content::{
    decode_text, is_large_file, read_text_file, read_version_bytes, read_version_text,
};
pub(crate) use overlay::EMPTY_OVERLAY;
pub(crate) use redaction::{PathPlaceholders, Redactor, Secrets, redact_test_names};
use reprogate_path::RepoPath;
use reprogate_policy::{CONFIG, Classification, Config, is_cache, is_temporary_file};
use reprogate_repo::swap::{self, WorktreeLock};
use reprogate_repo::{ObjectId, Repo, resolve_path, store};
pub(crate) use worktree_diff::WorktreeDiff;

use crate::messages::Diagnostic;
use crate::reason::{Reason, Result};

pub struct Workspace {
    pub(crate) repo: Rc<Repo>,
    /// The part of the worktree's configuration that could be parsed.
    pub(crate) config: Rc<Config>,
    /// The error that prevented parsing some or all of `config`.
    pub config_error: Option<Reason>,
    /// The caller's working directory, relative to the root.
    pub(crate) dir: String,
    /// The branch that is checked out.
    pub(crate) branch: Option<String>,
    /// True if another process currently has files swapped.
    pub(crate) is_swapping: bool,
    /// True if `open` reverted a swap left by a killed proof.
    pub(crate) was_recovered: bool,
}

impl Workspace {
    /// Opens the worktree for a caller at `path`, first reverting any interrupted swap.
    pub(crate) fn open(repo: Repo, path: &Path, agent_files: &'static [&str]) -> Result<Self> {
        let needs_recovery = repo.needs_recovery();
        let was_pending = needs_recovery && swap::is_pending(&repo);
        let is_swapping =
            needs_recovery && WorktreeLock::try_acquire(&repo)?.is_none() && was_pending;
        let (config, error) = parse_config(store::read_file(&repo.root().join(CONFIG))?.as_deref());
        Ok(Self {
            config: Rc::new(config.with_agent_files(agent_files)),
            config_error: error.map(Reason::BadConfig),
            dir: repo.to_relative_path(path).unwrap_or_default(),
            branch: repo.get_current_branch()?,
            repo: Rc::new(repo),
            is_swapping,
            was_recovered: was_pending && !is_swapping,
        })
    }

    pub fn root(&self) -> &Path {
        self.repo.root()
    }

    pub fn repo(&self) -> &Repo {
        &self.repo
    }

    /// Returns the name of the checked-out branch, or `DETACHED_BRANCH_NAME`.
    pub(crate) fn get_branch_name(&self) -> &str {
        self.branch.as_deref().unwrap_or(activation::DETACHED_BRANCH_NAME)
    }

    pub fn check_config(&self) -> Result<()> {
        self.config_error.clone().map_or(Ok(()), |error| Err(error.into()))
    }

    pub(crate) fn classify_path(&self, path: &str) -> Classification {
        self.classify_with_references(path, &ReproReferences::default())
    }

    /// Classifies `path` by its name and its content on disk, given the repros' `references`.
    pub(crate) fn classify_with_references(
        &self,
        path: &str,
        references: &ReproReferences,
    ) -> Classification {
        let read_file = |other: &str| std::fs::read_to_string(self.root().join(other)).ok();
        let by_name = self.config.classify(path, &read_file);
        let class = references.refine_class(path, by_name.class, |predicate| {
            !is_large_file(&self.root().join(path))
                && decode_text(self.repo.read_file(path).ok().flatten())
                    .is_some_and(|text| predicate(&text))
        });
        let reason =
            if class == by_name.class { by_name.reason } else { "it contains inline tests" };
        Classification { class, reason }
    }

    /// Returns true if `path` is git-ignored, a cache, a temporary file or a test artifact.
    pub(crate) fn is_ignored_or_artifact(&self, path: &str) -> Result<bool> {
        Ok(is_cache(path)
            || is_temporary_file(path)
            || self.repo.is_ignored(path)?
            || worktree_diff::load_artifact_paths(&self.repo)?.contains(path))
    }

    /// Converts `caller_path`, relative to the caller's directory, to a root-relative path.
    pub(crate) fn to_repo_path(&self, caller_path: &Path) -> Option<String> {
        self.repo.to_relative_path(&resolve_path(&self.root().join(&self.dir).join(caller_path)))
    }

    /// Converts the root-relative `path` to a path relative to the caller's directory.
    pub(crate) fn to_caller_path(&self, path: &str) -> String {
        RepoPath(&self.dir).get_root_prefix() + path
    }

    pub fn is_swapping(&self) -> bool {
        self.is_swapping
    }
}

pub(crate) fn require_head(repo: &Repo) -> Result<ObjectId> {
    Ok(repo.get_head()?.ok_or(Reason::NoCommits)?)
}

/// Parses as much of the configuration in `bytes` as possible, and returns the first error too.
fn parse_config(bytes: Option<&[u8]>) -> (Config, Option<String>) {
    match bytes.map(|bytes| store::decode_text(bytes, Path::new("it"))) {
        None => (Config::default(), None),
        Some(Ok(text)) => Config::parse_lenient(&text),
        Some(Err(error)) => {
            let Diagnostic { cause, hint, .. } = Diagnostic::from(&error);
            (Config::default(), Some(format!("{cause}; {hint}")))
        }
    }
}
