//! Reads the `JUnit` XML reports that a command wrote while it ran.

mod discovery;
mod document;
mod phpunit;
mod sanitize;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use discovery::{ReportFiles, find_report_files};
use tempfile::TempPath;

use crate::process::CommandSpec;
use crate::test_results::TestResults;

/// The runner name of results that come from reports. It is stored in records.
const RUNNER_NAME: &str = "JUnit XML";
const MAX_REPORT_COUNT: usize = 5000;
const MAX_REPORT_BYTES: u64 = 16 * 1024 * 1024;
const MAX_TOTAL_BYTES: u64 = 128 * 1024 * 1024;

/// Finds a run's reports by comparing the report directories before and after it.
pub(crate) struct ReportCollector {
    /// The command to launch, which may have an added option that requests a report.
    pub(crate) spec: CommandSpec,
    initial_files: ReportFiles,
    /// The file of the added option. Dropping it deletes the file.
    _temporary_report: Option<TempPath>,
}

impl ReportCollector {
    /// Records the state of the existing reports. Call it before `spec` is launched.
    pub(crate) fn new(spec: &CommandSpec) -> Self {
        let mut spec = spec.clone();
        let temporary_report = phpunit::add_report_option(&mut spec.argv);
        Self { initial_files: find_report_files(&spec), spec, _temporary_report: temporary_report }
    }

    /// Parses the reports written since [`Self::new`]. Returns `None` if they have no `testcase`.
    pub(crate) fn collect_results(self) -> Option<TestResults> {
        let files = find_report_files(&self.spec).into_iter();
        let written = files.filter(|(path, state)| self.initial_files.get(path) != Some(state));
        parse_reports(&written.map(|(path, _)| path).collect::<Vec<_>>())
    }
}

fn parse_reports(paths: &[PathBuf]) -> Option<TestResults> {
    let mut results = TestResults::new(RUNNER_NAME);
    let mut is_complete = paths.len() <= MAX_REPORT_COUNT;
    let mut remaining_bytes = MAX_TOTAL_BYTES;
    for path in paths.iter().take(MAX_REPORT_COUNT) {
        let max_bytes = remaining_bytes.min(MAX_REPORT_BYTES);
        let bytes = read_file_prefix(path, max_bytes).unwrap_or_default();
        remaining_bytes -= bytes.len() as u64;
        let text = String::from_utf8_lossy(&bytes);
        is_complete &= max_bytes > 0
            && (!text.contains("<testcase") || document::parse_report(&text, &mut results));
    }
    // An unread report may contain any result, so the lists of names are not exhaustive.
    results.stopped_early = !is_complete;
    results.has_unnamed_error |= !is_complete;
    results.is_recognised.then_some(results)
}

fn read_file_prefix(path: &Path, max_bytes: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(max_bytes).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}
