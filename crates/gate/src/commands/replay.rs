//! `replay`: runs the repros of every fixed bug on the current tree.

use std::str::FromStr;

use reprogate_repo::{PLATFORM, Repo};
use reprogate_runner::{Failure, FailureKind, InvalidPass, matches_recorded_name};
use serde::Serialize;

use super::renamed_tests::apply_test_renames;
use crate::bug::event_log::{Event, EventKind, store_output};
use crate::bug::{Bug, Repro, list_record_paths, read_record};
use crate::context::GateContext;
use crate::exec::{Console, Executor, lock_tree};
use crate::messages::{Diagnostic, format_invalid_pass};
use crate::reason::Result;

/// Shard number `index` (1-based) out of `count` equal shards.
#[derive(Debug, Clone, Copy)]
pub struct ShardSelector {
    index: usize,
    count: usize,
}

impl ShardSelector {
    /// Returns the `items` that belong to `shard`, or all of them if `shard` is `None`.
    pub(super) fn select_items<T>(shard: Option<Self>, items: impl Iterator<Item = T>) -> Vec<T> {
        let Self { index, count } = shard.unwrap_or(Self { index: 1, count: 1 });
        items.skip(index - 1).step_by(count).collect()
    }
}

impl FromStr for ShardSelector {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(index, count): (&str, &str)| {
            let (index, count) = (index.parse().ok()?, count.parse().ok()?);
            (1..=count).contains(&index).then_some(Self { index, count })
        };
        text.split_once('/').and_then(parse).ok_or("expected K/N with K from 1 to N, such as 2/4")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReplayStatus {
    StillFixed,
    /// The repro no longer runs as recorded, so the result is inconclusive.
    Unknown,
    #[serde(rename = "back")]
    Regressed,
}

#[derive(Debug, Serialize)]
pub struct ReplayResult {
    pub record: String,
    pub outcome: ReplayStatus,
    pub detail: String,
    /// The output of a run that did not pass.
    pub output: Option<String>,
}

pub fn replay_repros(
    context: &GateContext,
    shard: Option<ShardSelector>,
    console: &mut dyn Console,
) -> Result<Vec<ReplayResult>> {
    let repo = &context.workspace.repo;
    let (lock, tree) = (lock_tree(repo)?, context.diff_against_base()?);
    let unfixed_record_path =
        if context.is_proven(&tree)? { None } else { context.get_bug().map(Bug::get_record_path) };
    let mut records: Vec<_> =
        list_record_paths(repo).into_iter().map(|path| (read_record(repo, &path), path)).collect();
    records.retain(|(bug, path)| {
        Some(path) != unfixed_record_path.as_ref()
            && bug.as_ref().map_or(true, |bug| bug.needs_fix() && bug.resolution.is_none())
    });
    let records = ShardSelector::select_items(shard, records.into_iter());

    let mut executor = Executor::new(&tree, &lock, context.get_secrets(), console)?;
    let (total, mut results) = (records.len(), Vec::new());
    for (index, (bug, record)) in records.into_iter().enumerate() {
        executor.report_progress("bug", index + 1, total);
        let (outcome, detail, output) = match bug {
            Ok(bug) => {
                executor.print_step(&format!("Replaying {}", bug.get_title()));
                replay_bug(repo, &bug, &mut executor)?
            }
            Err(error) => (ReplayStatus::Unknown, Diagnostic::from(&error).cause, None),
        };
        results.push(ReplayResult { record, outcome, detail, output });
    }
    tree.refresh_after_run()?;
    Ok(results)
}

fn replay_bug(
    repo: &Repo,
    bug: &Bug,
    executor: &mut Executor,
) -> Result<(ReplayStatus, String, Option<String>)> {
    let mut worst = (ReplayStatus::StillFixed, String::new(), None);
    for repro in &bug.repros {
        // Read git history only if a test file is missing or the recorded repro does not pass.
        let has_all_files = repro.test_files.keys().all(|file| repo.root().join(file).exists());
        let recorded_result =
            has_all_files.then(|| executor.check_repro_passes(repro)).transpose()?;
        if matches!(recorded_result, Some((Ok(()), _))) {
            continue;
        }
        let renamed_repro = apply_test_renames(repo, bug, repro)?;
        let current = renamed_repro.as_ref().unwrap_or(repro);
        if renamed_repro.is_some() {
            executor.print_step("Searching for a moved or renamed test");
        }
        let (outcome, run) = match recorded_result {
            Some(result) if renamed_repro.is_none() => result,
            _ => executor.check_repro_passes(current)?,
        };
        let Err(cause) = outcome else { continue };
        let Repro { test, failure, platform, .. } = current;
        let mut detail = format!("`{}`: {}", test.command, format_invalid_pass(&cause));
        if *platform != PLATFORM.join("-") {
            detail = format!("{detail} (it was confirmed on {platform})");
        }
        let status = if is_same_failure(failure, &cause) {
            let event = Event::for_bug(bug, EventKind::CameBack, &detail);
            Event { output: Some(store_output(repo, &run)?), ..event }.append_to(repo)?;
            ReplayStatus::Regressed
        } else {
            ReplayStatus::Unknown
        };
        worst = worst.max((status, detail, Some(run.output().to_owned())));
    }
    Ok(worst)
}

/// Returns true if `cause` is a recurrence of the `recorded` failure.
fn is_same_failure(recorded: &Failure, cause: &InvalidPass) -> bool {
    match cause {
        // A command that runs many tests may fail because of an unrelated test.
        InvalidPass::StillFails(names) => {
            let has_failed =
                |test: &String| names.iter().any(|name| matches_recorded_name(test, name));
            names.is_empty() || recorded.tests.is_empty() || recorded.tests.iter().any(has_failed)
        }
        InvalidPass::TimedOut => recorded.kind == FailureKind::Hang,
        InvalidPass::DidNotBuild(_) => recorded.kind == FailureKind::BuildError,
        InvalidPass::Unfinished => recorded.kind == FailureKind::Crash,
        _ => false,
    }
}
