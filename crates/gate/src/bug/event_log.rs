//! The event log: the events on this machine in chronological order, with each run's output.

use std::time::Duration;

use jiff::Timestamp;
use reprogate_policy::completion::ResolutionKind;
use reprogate_repo::{ObjectId, Repo};
use reprogate_runner::Run;
use serde::{Deserialize, Serialize};

use super::Bug;
use crate::reason::Result;
use crate::workspace::decode_text;

const EVENT_LOG_FILE: &str = "ledger.jsonl";
/// The log's size limit, about 20,000 events. Above it, the older half of the log is deleted.
const MAX_LOG_BYTES: u64 = 4 << 20;
const OUTPUT_DIRECTORY: &str = "runs";
const MAX_OUTPUT_COUNT: usize = 200;
pub(crate) const RETENTION_PERIOD: Duration = Duration::from_hours(90 * 24);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Event {
    pub time: Timestamp,
    pub kind: EventKind,
    pub branch: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bug: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
    pub text: String,
    /// For a rejected attempt, `text` without any quoted run output. Only this may be committed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// The ID of the run's output file in `OUTPUT_DIRECTORY`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<ObjectId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EventKind {
    Started,
    /// A repro attempt whose command passed.
    Passed,
    /// A repro attempt that was rejected for any other reason.
    Refused,
    Confirmed,
    Amended,
    Probed,
    NotProven,
    Proven,
    NoRepro,
    External,
    Handoff,
    Waived,
    Hunted,
    CameBack,
}

impl From<ResolutionKind> for EventKind {
    fn from(kind: ResolutionKind) -> Self {
        match kind {
            ResolutionKind::NoRepro => Self::NoRepro,
            ResolutionKind::External => Self::External,
            ResolutionKind::Handoff => Self::Handoff,
            ResolutionKind::Waived => Self::Waived,
        }
    }
}

impl Event {
    pub(crate) fn new(
        kind: EventKind,
        branch: &str,
        bug: Option<&Bug>,
        text: impl Into<String>,
    ) -> Self {
        let now = Timestamp::now();
        Self {
            time: Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now),
            kind,
            branch: branch.to_owned(),
            bug: bug.map(|bug| bug.id.clone()),
            job: bug.and_then(|bug| bug.job.clone()),
            text: text.into(),
            summary: None,
            output: None,
        }
    }

    pub(crate) fn for_bug(bug: &Bug, kind: EventKind, text: impl Into<String>) -> Self {
        Self::new(kind, &bug.branch, Some(bug), text)
    }

    pub(crate) fn append_to(&self, repo: &Repo) -> Result<()> {
        let store = repo.get_shared_store();
        let _lock = store.lock("ledger.lock")?;
        if store.get_path(EVENT_LOG_FILE).metadata().is_ok_and(|file| file.len() > MAX_LOG_BYTES) {
            let bytes = store.read_bytes(EVENT_LOG_FILE)?.unwrap_or_default();
            let newer = &bytes[bytes.len() / 2..];
            let line_end = newer.iter().position(|&byte| byte == b'\n').unwrap_or(0);
            store.write_bytes(EVENT_LOG_FILE, &newer[line_end..])?;
        }
        Ok(store.append_line(EVENT_LOG_FILE, self)?)
    }
}

/// Stores the output of `run` and returns its ID.
pub(crate) fn store_output(repo: &Repo, run: &Run) -> Result<ObjectId> {
    let output = run.stored_output.as_deref().unwrap_or(run.output());
    let (store, id) = (repo.get_shared_store(), ObjectId::hash_bytes(output));
    store.write_bytes(&format!("{OUTPUT_DIRECTORY}/{id}.log"), output.as_bytes())?;
    store.prune_files(OUTPUT_DIRECTORY, RETENTION_PERIOD, MAX_OUTPUT_COUNT);
    Ok(id)
}

/// Returns the stored output `id`, or `None` if it has been pruned.
pub(crate) fn load_output(repo: &Repo, id: ObjectId) -> Result<Option<String>> {
    Ok(decode_text(repo.get_shared_store().read_bytes(&format!("{OUTPUT_DIRECTORY}/{id}.log"))?))
}

pub(crate) fn read_events(repo: &Repo) -> Result<Vec<Event>> {
    Ok(repo.get_shared_store().read_lines(EVENT_LOG_FILE)?)
}

/// Returns the rejected repro attempts on `branch` since its last start, confirm or close.
pub(crate) fn list_attempts(repo: &Repo, branch: &str) -> Result<Vec<Event>> {
    use EventKind::{CameBack, Hunted, NotProven, Passed, Probed, Refused};
    let mut events = read_events(repo)?;
    events.retain(|event| {
        event.branch == branch && !matches!(event.kind, Probed | Hunted | NotProven | CameBack)
    });
    let boundary = events.iter().rposition(|event| !matches!(event.kind, Passed | Refused));
    Ok(events.split_off(boundary.map_or(0, |index| index + 1)))
}
