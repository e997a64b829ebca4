//! Resolves base, the commit that the branch forked from, and loads its configuration.

use std::rc::Rc;

use reprogate_policy::{CONFIG, Config, TRUNK_BRANCHES};
use reprogate_project::detect_suite;
use reprogate_repo::ObjectId;

use super::activation::BaseRule;
use super::project_files::with_base_files;
use super::{Workspace, parse_config, require_head};
use crate::reason::{Reason, Result};

/// The configuration that a proof runs under, and a hash of its text.
pub(crate) struct BaseConfig {
    pub config: Rc<Config>,
    pub hash: Option<ObjectId>,
    /// True if there is no configuration file and `suite` was auto-detected, as by `init`.
    pub has_detected_suite: bool,
}

/// Returns the base commit of `branch` under `rule`, or HEAD if there is no fork point.
pub(crate) fn resolve_base(
    workspace: &Workspace,
    branch: &str,
    rule: &BaseRule,
) -> Result<ObjectId> {
    let repo = &workspace.repo;
    let base_commit = match rule {
        BaseRule::Head => None,
        BaseRule::Named(name) => compute_fork_point(workspace, branch, Some(name))?,
        BaseRule::Pinned(base) if repo.resolve_commit(&base.to_string()).is_some() => Some(*base),
        BaseRule::AtDenial(base) if repo.is_ancestor(*base, require_head(repo)?) => Some(*base),
        BaseRule::ForkFromBaseConfig { must_exist } => {
            let default_fork = compute_fork_point(workspace, branch, None)?;
            let loaded = default_fork.map(|fork| load_base_config(workspace, fork, false));
            let loaded = loaded.transpose()?.filter(|loaded| loaded.hash.is_some());
            let config = loaded.as_ref().map_or(&workspace.config, |loaded| &loaded.config);
            let fork = match &config.base {
                Some(name) => compute_fork_point(workspace, branch, Some(name))?,
                None => default_fork,
            };
            if fork.is_none() && (*must_exist || repo.is_shallow()) {
                return Err(Reason::NoBase { is_shallow: repo.is_shallow() }.into());
            }
            fork
        }
        _ => find_fork_point(workspace, branch)?,
    };
    base_commit.map_or_else(|| require_head(repo), Ok)
}

pub(crate) fn find_fork_point(workspace: &Workspace, branch: &str) -> Result<Option<ObjectId>> {
    workspace.repo.get_or_compute("fork.json", (branch.to_owned(), CONFIG), || {
        compute_fork_point(workspace, branch, workspace.config.base.as_deref())
    })
}

/// Returns true if `path` exists at the fork point of `branch`.
pub(crate) fn exists_at_fork_point(
    workspace: &Workspace,
    branch: &str,
    path: &str,
) -> Result<bool> {
    workspace.repo.get_or_compute("merged.json", (format!("{branch} {path}"), CONFIG), || {
        let Some(fork) = find_fork_point(workspace, branch)? else { return Ok(false) };
        Ok(workspace.repo.find_entry(fork, path)?.is_some())
    })
}

/// Returns the nearest fork point from `base_name`, else a trunk, else any non-bug branch.
fn compute_fork_point(
    workspace: &Workspace,
    branch: &str,
    base_name: Option<&str>,
) -> Result<Option<ObjectId>> {
    let repo = &workspace.repo;
    let find_nearest = |tips: Vec<ObjectId>| -> Result<Option<ObjectId>> {
        let head_fork = repo.find_fork_point(require_head(repo)?, &tips)?;
        // While base is being merged, its files are already in the worktree.
        let merged =
            repo.get_merge_head().map(|other| repo.find_fork_point(other, &tips)).transpose()?;
        let is_newer =
            |merged: &ObjectId| head_fork.is_none_or(|own| repo.is_ancestor(own, *merged));
        Ok(merged.flatten().filter(is_newer).or(head_fork))
    };
    if let Some(name) = base_name {
        let unrelated_error =
            || Reason::UnrelatedBase { name: name.into(), is_shallow: repo.is_shallow() };
        return Ok(Some(find_nearest(repo.resolve_base_name(name)?)?.ok_or_else(unrelated_error)?));
    }
    let checked_out = repo.get_current_branch()?;
    let checked_out = checked_out.as_deref().filter(|name| !TRUNK_BRANCHES.contains(name));
    let is_other = |name: &str| name != branch && Some(name) != checked_out;
    let is_fallback = |name: &str| is_other(name) && !workspace.config.is_bug_branch(name);
    match find_nearest(repo.list_branch_tips(&TRUNK_BRANCHES, is_other)?)? {
        None => find_nearest(repo.list_branch_tips(&["*"], is_fallback)?),
        fork => Ok(fork),
    }
}

/// Loads the configuration from `base`, so that a branch cannot relax its own rules. If base has
/// none and `is_local_bug` is true, loads it from the worktree.
pub(crate) fn load_base_config(
    workspace: &Workspace,
    base: ObjectId,
    is_local_bug: bool,
) -> Result<BaseConfig> {
    let repo = &workspace.repo;
    let bytes = match repo.find_entry(base, CONFIG)? {
        Some(entry) => Some(repo.read_blob(entry.id)?),
        None if is_local_bug => repo.read_file(CONFIG)?,
        None => None,
    };
    let (mut config, error) = parse_config(bytes.as_deref());
    if bytes.is_none() {
        config.suite = with_base_files(repo, base, |project| detect_suite(&project));
    }
    let has_detected_suite = bytes.is_none() && config.suite.is_some();
    // A branch that fixes an invalid configuration uses the part of base's that can be parsed.
    if let Some(error) = error.filter(|_| workspace.config_error.is_some()) {
        return Err(Reason::BadBaseConfig(error).into());
    }
    let config = Rc::new(config.with_agent_files(workspace.config.agent_files()));
    Ok(BaseConfig { config, hash: bytes.map(ObjectId::hash_bytes), has_detected_suite })
}
