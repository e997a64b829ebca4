//! The serialized form of a bug in the marker and the record. This format must stay compatible.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;
use std::str::FromStr;

use jiff::Timestamp;
use reprogate_policy::completion::ResolutionKind;
use reprogate_policy::{RECORDS_DIRECTORY, is_record, slugify};
use reprogate_repo::{ObjectId, Repo, store};
use reprogate_runner::{Failure, MAX_REQUIRED_PASS_COUNT, count_required_passes};
use serde::{Deserialize, Serialize};

use super::TestCommand;
use crate::reason::{Reason, Result};
use crate::workspace::{ReproReferences, read_text_file};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bug {
    pub id: String,
    pub branch: String,
    #[serde(rename = "opened")]
    pub opened_at: Timestamp,
    /// The name given to `start --here`, or `None` if the branch name identifies the bug.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
    #[serde(rename = "reported", default, skip_serializing_if = "Option::is_none")]
    pub reported_error: Option<ReportedError>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<SourceLocation>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub affects: Option<String>,
    #[serde(default)]
    pub repros: Vec<Repro>,
    /// For each changed test file, a hash of the branch's added lines, as of the last local proof.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub test_hashes: BTreeMap<String, ObjectId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub amendments: Vec<Amendment>,
    #[serde(rename = "ending", default, skip_serializing_if = "Option::is_none")]
    pub resolution: Option<Resolution>,
}

/// A confirmed test command and its failure.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repro {
    #[serde(flatten)]
    pub test: TestCommand,
    pub failure: Failure,
    /// The number of runs that failed, out of `test.get_run_count()`.
    pub failed_runs: u32,
    /// The value of the `--modes` variable under which the command fails.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failing_mode: Option<String>,
    pub platform: String,
    /// The HEAD commit at `confirm`, which contains the bug even if base does not.
    pub commit: ObjectId,
    /// The test files that the branch had changed at `confirm`, each with its added Rust items.
    #[serde(default)]
    pub test_files: BTreeMap<String, BTreeSet<String>>,
}

impl<'a> FromIterator<&'a Repro> for ReproReferences {
    fn from_iter<I: IntoIterator<Item = &'a Repro>>(repros: I) -> Self {
        let mut references = Self::default();
        for repro in repros {
            let (command, tests) = (repro.test.command.to_string(), repro.failure.tests.join("\n"));
            references.text.extend([&command, "\n", &tests, "\n"]);
            references.test_files.extend(repro.test_files.keys().cloned());
        }
        references
    }
}

/// The production error that the repro must reproduce.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReportedError {
    /// The error's type name, or a literal from the runtime or the project's source.
    pub expect: String,
    /// The traceback's frames that are in this repository, innermost first.
    pub frames: Vec<SourceLocation>,
}

/// A file path and a 1-based line number.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceLocation {
    pub file: String,
    pub line: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amendment {
    pub reason: String,
    /// True while tests may still be changed under this amendment.
    #[serde(rename = "open")]
    pub is_open: bool,
    /// The diff from the confirmed tests to the amended tests.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub diff: String,
}

/// How a bug was closed without a proven fix.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resolution {
    pub kind: ResolutionKind,
    pub note: String,
    /// A summary of each rejected repro attempt, without any quoted run output.
    #[serde(rename = "tried", default, skip_serializing_if = "Vec::is_empty")]
    pub attempts: Vec<String>,
}

pub(crate) fn read_record(repo: &Repo, path: &str) -> Result<Bug> {
    let bug = store::decode_json(read_text_file(repo, path)?.as_bytes(), Path::new(path))?;
    Ok(bug.map_err(|error| Reason::DamagedRecord { path: path.into(), error: error.to_string() })?)
}

/// Returns the sorted paths of the records in the worktree.
pub(crate) fn list_record_paths(repo: &Repo) -> Vec<String> {
    let files = std::fs::read_dir(repo.root().join(RECORDS_DIRECTORY)).into_iter().flatten();
    let paths =
        files.flatten().map(|file| format!("{RECORDS_DIRECTORY}/{}", file.file_name().display()));
    let mut paths: Vec<_> = paths.filter(|path| is_record(path)).collect();
    paths.sort();
    paths
}

impl Bug {
    pub(crate) fn new(branch: &str) -> Self {
        let now = Timestamp::now();
        let hash = ObjectId::hash_bytes(format!("{branch} {now} {}", std::process::id()));
        let opened_at = Timestamp::from_second(now.as_second()).unwrap_or(now);
        Self { id: hash.to_short_hex(), branch: branch.to_owned(), opened_at, ..Self::default() }
    }

    pub fn get_title(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.branch)
    }

    pub fn get_record_path(&self) -> String {
        format!("{RECORDS_DIRECTORY}/{}-{}.json", slugify(&self.branch), slugify(&self.id))
    }

    /// Returns true if the bug has a repro or a resolution. No record is written before that.
    pub fn has_record(&self) -> bool {
        !self.repros.is_empty() || self.resolution.is_some()
    }

    pub fn get_resolution_kind(&self) -> Option<ResolutionKind> {
        self.resolution.as_ref().map(|resolution| resolution.kind)
    }

    /// Returns true if the bug has repros and is either open or handed off.
    pub(crate) fn needs_fix(&self) -> bool {
        !self.repros.is_empty()
            && matches!(self.get_resolution_kind(), None | Some(ResolutionKind::Handoff))
    }

    pub(crate) fn is_amending(&self) -> bool {
        self.amendments.iter().any(|amendment| amendment.is_open)
    }
}

impl Repro {
    /// Describes the failure as a clause, with the failing mode and the failure rate if any.
    pub fn describe_failure(&self) -> String {
        let description = crate::messages::format_failure(&self.failure);
        let mode = self.failing_mode.as_deref().map(|value| self.test.format_mode(value));
        let mode_suffix = mode.map(|mode| format!(" under {mode}")).unwrap_or_default();
        let rate = format!(" in {} of {} runs", self.failed_runs, self.test.get_run_count());
        format!("{description}{mode_suffix}{}", if self.is_flaky() { &rate } else { "" })
    }

    /// Creates a repro that failed once on this platform, with HEAD at `commit`.
    pub(crate) fn new(test: TestCommand, failure: Failure, commit: ObjectId) -> Self {
        let (platform, test_files) = (reprogate_repo::PLATFORM.join("-"), BTreeMap::new());
        Self { test, failure, failed_runs: 1, failing_mode: None, platform, commit, test_files }
    }

    /// Returns the number of consecutive passing runs that are required to count as a pass.
    pub fn get_required_pass_count(&self) -> u32 {
        count_required_passes(self.failed_runs, self.test.get_run_count())
            .min(MAX_REQUIRED_PASS_COUNT)
    }

    pub fn is_flaky(&self) -> bool {
        self.test.get_run_count() > 1
    }
}

impl FromStr for SourceLocation {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse =
            |(file, line): (&str, &str)| Some(Self { file: file.into(), line: line.parse().ok()? });
        text.rsplit_once(':').and_then(parse).ok_or("expected FILE:LINE, such as src/lib.rs:42")
    }
}

impl fmt::Display for SourceLocation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
