//! `audit`: checks which past fix commits have a test that fails without the fix.
//!
//! Each job proves its commits in a scratch checkout, so the user can keep using the worktree.

mod jobs;
mod selection;
mod worker;

use std::num::NonZeroUsize;
use std::rc::Rc;

use jobs::JobMessage;
use reprogate_repo::ObjectId;
pub use selection::CommitKind;
use serde::Serialize;

use super::ShardSelector;
use crate::bug::TestOptions;
use crate::messages::Diagnostic;
use crate::proof::Verdict;
use crate::reason::{Error, Reason, Result};
use crate::workspace::{Redactor, Secrets, Workspace, WorktreeDiff, require_head};

/// The number of commits to audit if no range is given, chosen to take about a minute.
const DEFAULT_COMMIT_COUNT: usize = 20;
/// Each job has its own copy of the dependencies, and this many copies are kept between commands.
const MAX_DEFAULT_JOB_COUNT: usize = 3;
/// The manifests of projects whose builds use every core, and would be repeated by each job.
const COMPILED_MANIFESTS: [&str; 5] =
    ["Cargo.toml", "pom.xml", "build.gradle", "build.gradle.kts", "CMakeLists.txt"];

#[derive(Debug, Default)]
pub struct AuditRequest {
    pub range: Option<String>,
    pub shard: Option<ShardSelector>,
    pub job_count: Option<NonZeroUsize>,
    pub options: TestOptions,
}

#[derive(Debug, Clone, Serialize)]
pub struct AuditResult {
    pub commit: ObjectId,
    pub subject: String,
    pub kind: CommitKind,
    pub verdict: Verdict,
    pub reason: Option<Diagnostic>,
}

#[derive(Debug, Default, Serialize)]
pub struct AuditReport {
    /// The results, newest commit first.
    pub commits: Vec<AuditResult>,
    /// True if a signal ended the audit before every chosen commit had a verdict.
    #[serde(rename = "interrupted")]
    pub is_interrupted: bool,
}

pub enum AuditEvent<'a> {
    Note(&'a str),
    /// A commit's verdict. It is reported again if a rerun changes it.
    Result(&'a AuditResult),
    /// Sent after each verdict, and about once a second.
    Progress {
        done: usize,
        total: usize,
    },
}

/// Proves each chosen commit against its parent, and reports each verdict to `observe` at once.
pub fn audit_commits(
    workspace: &Workspace,
    request: &AuditRequest,
    observe: &mut dyn FnMut(AuditEvent),
) -> Result<AuditReport> {
    let repo = &Rc::new(workspace.repo.without_state_in_worktree()?);
    require_head(repo)?;
    let read_tree = |commit: &_| WorktreeDiff::from_commit(repo, &workspace.config, commit);
    let max_count = if request.range.is_some() { usize::MAX } else { DEFAULT_COMMIT_COUNT };
    let mut chosen = Vec::new();
    for commit in repo.list_commits(request.range.as_deref().unwrap_or("HEAD"))? {
        if chosen.len() == max_count {
            break;
        }
        chosen.extend(
            selection::choose_commit(&commit, || read_tree(&commit))?.map(|kind| (commit, kind)),
        );
    }
    let (mut commits, kinds): (Vec<_>, Vec<_>) =
        ShardSelector::select_items(request.shard, chosen.into_iter()).into_iter().unzip();
    let Some(newest_tree) = commits.first().map(read_tree).transpose()? else {
        return Ok(AuditReport::default());
    };
    let redactor = Redactor::new(repo.root(), &Secrets::new());
    redactor.redact_published_texts(&newest_tree, commits.iter_mut().map(|it| &mut it.subject));

    let is_compiled = COMPILED_MANIFESTS.iter().any(|name| repo.root().join(name).exists());
    let core_count = std::thread::available_parallelism()
        .ok()
        .filter(|_| !is_compiled)
        .map_or(1, NonZeroUsize::get);
    let job_count =
        request.job_count.map_or(core_count.min(MAX_DEFAULT_JOB_COUNT), NonZeroUsize::get);
    let mut results: Vec<Option<AuditResult>> = vec![None; commits.len()];
    let outcome =
        jobs::run_jobs(workspace, &commits, job_count, &request.options, &mut |message| {
            match message {
                Some(JobMessage::Note(text)) => observe(AuditEvent::Note(&text)),
                Some(JobMessage::Outcome(index, outcome)) => {
                    let (commit, mut reason) = (&commits[index], outcome.reason);
                    let texts = reason.iter_mut().flat_map(|it| [&mut it.cause, &mut it.hint]);
                    redactor.redact_published_texts(&newest_tree, texts);
                    let (subject, verdict) = (commit.subject.clone(), outcome.verdict);
                    if results[index].as_ref().is_none_or(|previous| previous.verdict != verdict) {
                        let result = AuditResult {
                            commit: commit.id,
                            subject,
                            kind: kinds[index],
                            verdict,
                            reason,
                        };
                        observe(AuditEvent::Result(results[index].insert(result)));
                    }
                }
                None => {}
            }
            observe(AuditEvent::Progress {
                done: results.iter().flatten().count(),
                total: results.len(),
            });
        });
    let is_interrupted = matches!(outcome, Err(Error::Inconclusive(Reason::Interrupted)));
    outcome.or_else(|error| if is_interrupted { Ok(()) } else { Err(error) })?;
    Ok(AuditReport { commits: results.into_iter().flatten().collect(), is_interrupted })
}
