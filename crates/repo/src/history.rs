//! Queries on branches, commits and their ancestry.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use git2::{Reference, Repository};

use crate::error::IntoOptional;
use crate::{ObjectId, Repo, Result};

const MAX_STASH_COUNT: usize = 10;

/// A branch's name without the remote prefix, its name with the prefix, and its tip.
type BranchTip = (String, String, ObjectId);

/// A commit with exactly one parent.
#[derive(Debug, Clone)]
pub struct CommitSummary {
    pub id: ObjectId,
    pub parent: ObjectId,
    pub subject: String,
    pub body: String,
}

fn get_message(entry: &git2::ReflogEntry) -> String {
    String::from_utf8_lossy(entry.message_bytes().unwrap_or_default()).into_owned()
}

impl Repo {
    /// Returns the commit that `revision` resolves to, if any.
    pub fn resolve_commit(&self, revision: &str) -> Option<ObjectId> {
        let object = self.get_repository().ok()?.revparse_single(revision).ok()?;
        Some(ObjectId(object.peel_to_commit().ok()?.id()))
    }

    /// Lists the commits in the revision `range`, newest first, excluding merge and root commits.
    pub fn list_commits(&self, range: &str) -> Result<Vec<CommitSummary>> {
        let filter_args = ["rev-list", "--min-parents=1", "--max-parents=1"];
        let args =
            ["--no-commit-header", "--format=%H %P %s%n%b%x00", "--end-of-options", range, "--"];
        let parse_commit = |text: &str| {
            let (line, body) = text.trim_start().split_once('\n')?;
            let mut fields = line.splitn(3, ' ');
            let mut parse_id = || ObjectId::parse(fields.next()?).ok();
            let (id, parent) = (parse_id()?, parse_id()?);
            let subject = fields.next().unwrap_or("").to_owned();
            Some(CommitSummary { id, parent, subject, body: body.to_owned() })
        };
        let output = self.run_git(&[&filter_args[..], &args].concat())?;
        Ok(output.split('\0').filter_map(parse_commit).collect())
    }

    pub fn is_shallow(&self) -> bool {
        self.get_repository().is_ok_and(Repository::is_shallow)
    }

    /// Returns the tips of local and remote branches whose name matches `patterns` and `predicate`.
    ///
    /// A pattern without `*` is looked up directly, so its cost is independent of the branch count.
    pub fn list_branch_tips(
        &self,
        patterns: &[&str],
        predicate: impl Fn(&str) -> bool,
    ) -> Result<Vec<ObjectId>> {
        let git = self.get_repository()?;
        let remotes = git.remotes()?;
        let names =
            remotes.iter_bytes().map(String::from_utf8_lossy).filter(|name| name != "origin");
        let mut prefixes = vec!["refs/heads/".to_owned(), "refs/remotes/origin/".to_owned()];
        prefixes.extend(names.map(|name| format!("refs/remotes/{name}/")));
        let mut tips = BTreeSet::new();
        for prefix in prefixes {
            for pattern in patterns {
                let name = format!("{prefix}{pattern}");
                let references: Vec<_> = if pattern.contains('*') {
                    git.references_glob(&name)?.flatten().collect()
                } else {
                    git.find_reference(&name).into_iter().collect()
                };
                let is_match = |tip: &&Reference| {
                    tip.name().is_ok_and(|name| predicate(&name[prefix.len()..]))
                };
                tips.extend(references.iter().filter(is_match).filter_map(Reference::target));
            }
        }
        Ok(tips.into_iter().map(ObjectId).collect())
    }

    /// Returns the commits that the user-supplied base `name` resolves to, or none if unknown.
    ///
    /// Git prefers a tag to a branch of the same name, so a tag named `main` could change the base.
    /// Here `name` resolves to a tag, hash or other revision only if no branch matches.
    pub fn resolve_base_name(&self, name: &str) -> Result<Vec<ObjectId>> {
        let git = self.get_repository()?;
        let mut tips = self.list_branch_tips(&[name], |_| true)?;
        // Also look up the refs directly, for the alias `origin/HEAD` and suffixes as in `main~2`.
        let (branch, suffix) = name.split_at(name.find(['~', '^']).unwrap_or(name.len()));
        let find_tip = |prefix| git.refname_to_id(&format!("{prefix}/{branch}")).ok();
        let exact: Vec<_> = ["refs/heads", "refs/remotes"].iter().filter_map(find_tip).collect();
        if tips.is_empty() && exact.is_empty() {
            return Ok(self.resolve_commit(name).into_iter().collect());
        }
        tips.extend(exact.iter().filter_map(|tip| self.resolve_commit(&format!("{tip}{suffix}"))));
        tips.sort();
        tips.dedup();
        Ok(tips)
    }

    /// Returns the newest ancestor of `head` that is reachable from one of `tips`.
    pub fn find_fork_point(&self, head: ObjectId, tips: &[ObjectId]) -> Result<Option<ObjectId>> {
        if tips.is_empty() || tips.contains(&head) {
            return Ok(tips.first().map(|_| head));
        }
        // A merge base of all `tips` would traverse history back to the oldest release branch. This
        // traversal visits only the commits that are exclusive to `head`.
        let git = self.get_repository()?;
        let mut walk = git.revwalk()?;
        walk.push(head.0)?;
        tips.iter().try_for_each(|tip| walk.hide(tip.0))?;
        let exclusive: BTreeSet<_> = walk.collect::<Result<_, _>>()?;
        let mut boundary = BTreeSet::new();
        for commit in &exclusive {
            let commit = git.find_commit(*commit)?;
            boundary.extend(commit.parent_ids().filter(|id| !exclusive.contains(id)));
        }
        let commits: Vec<_> = std::iter::once(head.0).chain(boundary).collect();
        Ok(match commits[..] {
            [_] => exclusive.is_empty().then_some(head),
            [_, only] => Some(ObjectId(only)),
            _ => git.merge_base_many(&commits).into_optional()?.map(ObjectId),
        })
    }

    /// Returns true if `ancestor` is `descendant` or its ancestor, and false if either is missing.
    pub fn is_ancestor(&self, ancestor: ObjectId, descendant: ObjectId) -> bool {
        let is_descendant =
            |git| Repository::graph_descendant_of(git, descendant.0, ancestor.0) == Ok(true);
        ancestor == descendant || self.get_repository().is_ok_and(is_descendant)
    }

    /// Returns the newest ancestors of HEAD and `MERGE_HEAD` that predate `time` or were fetched.
    pub fn find_inherited_commits(&self, time: SystemTime) -> Result<Vec<ObjectId>> {
        let tips: Vec<_> = self.get_head()?.into_iter().chain(self.get_merge_head()).collect();
        let fetched = self.get_current_branch()?.and_then(|name| self.find_last_fetched_tip(&name));
        self.find_commits_before(&tips, time, fetched)
    }

    /// Returns the newest ancestors of `tips` that predate `time` or equal `fetched`, depth first.
    pub fn find_commits_before(
        &self,
        tips: &[ObjectId],
        time: SystemTime,
        fetched: Option<ObjectId>,
    ) -> Result<Vec<ObjectId>> {
        let (mut commits, mut visited) = (Vec::new(), BTreeSet::new());
        let mut stack: Vec<_> = tips.iter().rev().copied().collect();
        while let Some(id) = stack.pop() {
            if !visited.insert(id) {
                continue;
            }
            let commit = self.get_repository()?.find_commit(id.0)?;
            if Some(id) == fetched || self.get_commit_time(&commit) < time {
                commits.push(id);
            } else {
                stack.extend(commit.parent_ids().rev().map(ObjectId));
            }
        }
        Ok(commits)
    }

    /// Returns the commit time, with sub-second precision from the mtime of its loose object.
    fn get_commit_time(&self, commit: &git2::Commit) -> SystemTime {
        let second = SystemTime::UNIX_EPOCH
            + Duration::from_secs(commit.time().seconds().try_into().unwrap_or(0));
        let name = commit.id().to_string();
        let file = self.common_dir().join("objects").join(&name[..2]).join(&name[2..]);
        let mtime = file.metadata().and_then(|metadata| metadata.modified()).unwrap_or(second);
        mtime.clamp(second, second + Duration::from_secs(1))
    }

    /// Returns the remote tip of `branch` at the last fetch, ignoring pushes from this clone.
    fn find_last_fetched_tip(&self, branch: &str) -> Option<ObjectId> {
        let git = self.get_repository().ok()?;
        let upstream = git.branch_upstream_name(&format!("refs/heads/{branch}")).ok();
        let upstream = upstream.map(|name| String::from_utf8_lossy(&name).into_owned());
        let upstream = upstream.filter(|name| name.ends_with(branch));
        let log = git.reflog(&upstream.unwrap_or(format!("refs/remotes/origin/{branch}"))).ok()?;
        let entry = log.iter().find(|entry| get_message(entry) != "update by push")?;
        Some(ObjectId(entry.id_new()))
    }

    /// Lists recent stash commits and their untracked-file commits, except for `excluded_message`.
    pub fn list_stash_commits(&self, excluded_message: &str) -> Vec<ObjectId> {
        let Ok(git) = self.get_repository() else { return Vec::new() };
        let Ok(log) = git.reflog("refs/stash") else { return Vec::new() };
        let entries = log.iter().take(MAX_STASH_COUNT);
        let entries = entries.filter(|entry| !get_message(entry).ends_with(excluded_message));
        let stashes = entries.filter_map(|entry| git.find_commit(entry.id_new()).ok());
        let commits = stashes.flat_map(|stash| [Some(stash.id()), stash.parent_id(2).ok()]);
        commits.flatten().map(ObjectId).collect()
    }

    /// Lists the local branches and then the remote ones, each with its tip.
    pub fn list_branches(&self) -> Result<Vec<BranchTip>> {
        let mut branches = Vec::new();
        for result in self.get_repository()?.branches(None)? {
            let (branch, kind) = result?;
            if let (Ok(name), Some(tip)) = (branch.name(), branch.get().target()) {
                branches.push((kind == git2::BranchType::Remote, name.to_owned(), ObjectId(tip)));
            }
        }
        branches.sort();
        let to_branch = |(is_remote, name, tip): (bool, String, ObjectId)| {
            let parts = name.split_once('/').filter(|_| is_remote);
            (parts.map_or(&*name, |(_, short_name)| short_name).to_owned(), name, tip)
        };
        Ok(branches.into_iter().map(to_branch).collect())
    }

    /// Returns the name of the ref that `branch` was created from, if the reflogs still record it.
    pub fn find_source_ref(&self, branch: &str) -> Option<String> {
        let git = self.get_repository().ok()?;
        let log = git.reflog(&format!("refs/heads/{branch}")).ok()?;
        let creation = log.iter().next_back()?;
        let created = get_message(&creation);
        let name = created.strip_prefix("branch: Created from ")?;
        if name != "HEAD" {
            let short = name.strip_prefix("refs/heads/").or(name.strip_prefix("refs/remotes/"));
            return Some(short.unwrap_or(name).to_owned());
        }
        let (head_log, checkout_suffix) = (git.reflog("HEAD").ok()?, format!(" to {branch}"));
        let created_at = creation.committer().when().seconds();
        let mut later_entries =
            head_log.iter().rev().filter(|entry| entry.committer().when().seconds() >= created_at);
        later_entries.find_map(|entry| {
            let text = get_message(&entry);
            let source = text.strip_prefix("checkout: moving from ")?;
            source.strip_suffix(&checkout_suffix).map(str::to_owned)
        })
    }

    /// Returns the newest commit reachable from HEAD that modified `path`.
    pub fn find_last_modifying_commit(&self, path: &str) -> Result<Option<ObjectId>> {
        let Some(head) = self.get_head()? else { return Ok(None) };
        let output = self.run_git(&["rev-list", "-1", &head.to_string(), "--", path])?;
        Ok(output.lines().next().and_then(|commit| self.resolve_commit(commit)))
    }

    /// Maps every former path of each file renamed since `commit` to its current path.
    ///
    /// Commits are diffed one by one, since rename detection misses a file that was renamed and
    /// later rewritten.
    pub fn list_renames_since(&self, commit: ObjectId) -> Result<BTreeMap<String, String>> {
        let range = format!("{commit}..HEAD");
        let log_args =
            ["log", "--reverse", "--topo-order", "--no-show-signature", "--format=", &range];
        let rename_args = ["--find-renames", "--diff-filter=R", "--name-status", "-z", "--"];
        let mut renames = BTreeMap::<String, String>::new();
        for command in [&log_args[..], &["diff", "HEAD"]] {
            let text = self.run_git(&[command, &rename_args].concat())?;
            let fields: Vec<_> = text.split('\0').collect();
            for &[_, old, new] in fields.as_chunks().0 {
                let outdated = renames.values_mut().filter(|path| *path == old);
                outdated.for_each(|path| new.clone_into(path));
                renames.entry(old.to_owned()).or_insert_with(|| new.to_owned());
            }
        }
        Ok(renames)
    }

    /// Returns the creation time of the reflog of `branch`, if the file system records it.
    pub fn get_branch_creation_time(&self, branch: &str) -> Option<SystemTime> {
        self.common_dir().join("logs/refs/heads").join(branch).metadata().ok()?.created().ok()
    }
}
