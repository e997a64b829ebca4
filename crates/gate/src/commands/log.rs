//! `log`: the event history of a bug, and totals for all bugs.

use std::collections::{BTreeMap, BTreeSet};

use reprogate_policy::{FileClass, RECORDS_DIRECTORY};
use serde::Serialize;

use crate::bug::event_log::{self, Event, EventKind};
use crate::bug::{Bug, list_record_paths, read_record};
use crate::context::GateContext;
use crate::reason::Result;

#[derive(Debug, Serialize)]
pub struct EventHistory {
    pub events: Vec<Event>,
    pub totals: OutcomeCounts,
}

/// The number of bugs with each outcome.
#[derive(Debug, Serialize)]
pub struct OutcomeCounts {
    pub fixed: usize,
    pub not_reproduced: usize,
    pub external: usize,
    pub waived: usize,
    #[serde(rename = "came_back")]
    pub regressed: usize,
}

/// Returns the events whose bug ID or branch is `filter`. Defaults to the gated branch, else all.
pub fn read_history(context: &GateContext, filter: Option<&str>) -> Result<EventHistory> {
    let repo = &context.workspace.repo;
    let mut events = event_log::read_events(repo)?;
    let records: Vec<_> =
        list_record_paths(repo).iter().filter_map(|path| read_record(repo, path).ok()).collect();
    let finished = filter_finished_bugs(context, records.clone())?;
    let totals = count_outcomes(&finished, &events);
    // An uncommitted record was created on this machine, so the event log already has its events.
    let committed =
        repo.get_head()?.map(|head| repo.list_files_under(head, RECORDS_DIRECTORY)).transpose()?;
    let committed = BTreeSet::from_iter(committed.unwrap_or_default());
    for bug in records.iter().filter(|bug| committed.contains(&bug.get_record_path())) {
        let is_finished = finished.iter().any(|other| other.id == bug.id);
        merge_events(&mut events, derive_events(bug, is_finished));
    }
    events.sort_by_key(|event| event.time);
    if let Some(filter) = filter.or(context.is_gated().then_some(&context.activation.branch)) {
        let is_exact_match =
            |event: &Event| event.branch == filter || event.bug.as_deref() == Some(filter);
        // `12-mean` is short for `bug/12-mean`.
        let (is_short_name, suffix) = (!events.iter().any(is_exact_match), format!("/{filter}"));
        events.retain(|event| {
            is_exact_match(event) || (is_short_name && event.branch.ends_with(&suffix))
        });
    }
    Ok(EventHistory { events, totals })
}

/// Derives events from the record `bug`. All use `opened_at`, the only timestamp in a record.
fn derive_events(bug: &Bug, is_finished: bool) -> Vec<Event> {
    let mut events = Vec::new();
    let mut add_event = |kind, text: &str| {
        events.push(Event { time: bug.opened_at, ..Event::for_bug(bug, kind, text) });
    };
    add_event(EventKind::Started, bug.get_title());
    for repro in &bug.repros {
        let text = format!("{}: {}", repro.test.command, repro.describe_failure());
        add_event(EventKind::Confirmed, &text);
    }
    bug.amendments.iter().for_each(|amendment| add_event(EventKind::Amended, &amendment.reason));
    if let Some(resolution) = &bug.resolution {
        resolution.attempts.iter().for_each(|attempt| add_event(EventKind::Refused, attempt));
        add_event(resolution.kind.into(), &resolution.note);
    } else if is_finished {
        add_event(EventKind::Proven, "its record was merged with a fix");
    }
    events
}

/// Adds the `record_events` that `events` lacks, each with the time of the latest matched event.
fn merge_events(events: &mut Vec<Event>, record_events: Vec<Event>) {
    let mut unmatched: Vec<_> = (0..events.len()).collect();
    let mut latest = None;
    for record_event in record_events {
        let is_same = |logged_event: &Event| match record_event.kind {
            // A record does not distinguish `Passed` from `Refused`. An attempt may have no bug ID.
            EventKind::Refused => {
                matches!(logged_event.kind, EventKind::Passed | EventKind::Refused)
                    && logged_event.branch == record_event.branch
            }
            kind => logged_event.kind == kind && logged_event.bug == record_event.bug,
        };
        if let Some(position) = unmatched.iter().position(|index| is_same(&events[*index])) {
            latest = latest.max(Some(events[unmatched.remove(position)].time));
        } else {
            events.push(Event { time: latest.unwrap_or(record_event.time), ..record_event });
        }
    }
}

/// Returns the `bugs` that are closed or fixed. A record has no fixed flag, so a bug counts as
/// fixed if its record is merged and source has changed since its repro failed.
fn filter_finished_bugs(context: &GateContext, mut bugs: Vec<Bug>) -> Result<Vec<Bug>> {
    let repo = &context.workspace.repo;
    let Some(head) = repo.get_head()? else { return Ok(bugs) };
    let unmerged = repo.diff_commits(context.resolve_base()?, head)?;
    bugs.retain(|bug| bug.resolution.is_some() || !unmerged.contains_key(&bug.get_record_path()));
    // Check the newest bug first: a source change after its repro also follows all older repros.
    bugs.sort_by_key(|bug| (bug.resolution.is_none(), bug.opened_at));
    while let Some(repro) =
        bugs.last().filter(|bug| bug.resolution.is_none()).and_then(|bug| bug.repros.last())
    {
        let is_source = |path: &String| {
            let class = context.workspace.classify_path(path).class;
            matches!(class, FileClass::Source | FileClass::Mixed)
        };
        let changes = repo.diff_commits(repro.commit, head);
        if changes.map_or(true, |changes| changes.keys().any(is_source)) {
            break;
        }
        bugs.pop();
    }
    Ok(bugs)
}

/// Counts outcomes from `records` as well as `events`, since the log is pruned and is not cloned.
fn count_outcomes(records: &[Bug], events: &[Event]) -> OutcomeCounts {
    let outcome = |bug: &Bug| bug.get_resolution_kind().map_or(EventKind::Proven, EventKind::from);
    let mut outcomes: BTreeMap<_, _> = records.iter().map(|bug| (&bug.id, outcome(bug))).collect();
    let mut regressed = BTreeSet::new();
    for (bug, kind) in events.iter().filter_map(|event| Some((event.bug.as_ref()?, event.kind))) {
        match kind {
            EventKind::CameBack => drop(regressed.insert(bug)),
            EventKind::Passed | EventKind::Refused | EventKind::Probed | EventKind::Hunted => {}
            _ => drop(outcomes.insert(bug, kind)),
        }
    }
    let count = |kind| outcomes.values().filter(|outcome| **outcome == kind).count();
    OutcomeCounts {
        fixed: count(EventKind::Proven),
        not_reproduced: count(EventKind::NoRepro),
        external: count(EventKind::External),
        waived: count(EventKind::Waived),
        regressed: regressed.len(),
    }
}
