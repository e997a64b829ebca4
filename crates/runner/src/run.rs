//! The result of a finished command, and the recorder that builds it from the output stream.

use std::path::{Path, PathBuf};
use std::time::Duration;

use reprogate_language::tokens::is_in_list;

use crate::coverage::is_threshold_message;
use crate::output::{AnsiStripper, BoundedBuffer, LineSplitter, StreamMatcher};
use crate::packages::{PackageDemultiplexer, split_text_label};
use crate::test_results::TestResults;

/// Options that stop a run at its first failure, which most runners do not report.
const FAIL_FAST_OPTIONS: &str = "-x -f -b --exitfirst --maxfail --failfast -failfast --fail-fast \
    --bail --stop-on-failure --stop-on-error --stop-on-defect";

/// The way in which a command terminated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Termination {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    Interrupted,
    /// The command could not be spawned. Holds the error message.
    NotStarted(String),
}

/// A finished command, with its exit status and parsed output.
#[derive(Clone, Debug)]
pub struct Run {
    pub termination: Termination,
    pub duration: Duration,
    /// The text for the event log, if it is masked differently from [`Self::output`].
    pub stored_output: Option<String>,
    pub(crate) argv: Vec<String>,
    pub(crate) expected_text: Option<StreamMatcher>,
    /// One entry per recognised runner, in reverse order of completion, so the outermost is first.
    pub(crate) runner_results: Vec<TestResults>,
    /// The results of `JUnit` XML reports, if the output has its own. Classification ignores them.
    pub(crate) supplementary_results: Option<TestResults>,
    /// True if any line, including a truncated one, reports a missed coverage threshold.
    pub(crate) has_threshold_message: bool,
    /// The first undefined-name error, if every failure is such an error in a test file.
    pub(crate) undefined_name_error: Option<String>,
    /// The package labels (line prefixes) whose output came from a recognised runner.
    labels: Vec<String>,
    output: String,
}

impl Run {
    /// Parses the stored output `chunks` as if `argv` had just written them.
    pub fn from_output<'a>(
        argv: &[String],
        expected_text: Option<&str>,
        chunks: impl IntoIterator<Item = &'a [u8]>,
        termination: Termination,
    ) -> Self {
        let mut recorder = RunRecorder::new(argv, expected_text);
        for chunk in chunks {
            recorder.feed(chunk);
        }
        recorder.finish(termination, Duration::ZERO)
    }

    /// Returns the first 64 KiB and last 192 KiB of the output, without escape sequences.
    pub fn output(&self) -> &str {
        &self.output
    }

    /// Applies `redact_name` to test names, and `redact_text` to the output and error lines.
    pub fn redact(
        &mut self,
        redact_text: impl Fn(&str) -> String,
        redact_name: impl Fn(&str) -> String,
    ) {
        self.output = redact_text(&self.output);
        self.undefined_name_error = self.undefined_name_error.as_deref().map(&redact_text);
        if let Termination::NotStarted(reason) = &mut self.termination {
            *reason = redact_text(reason);
        }
        if let Some(expected_text) = &mut self.expected_text {
            expected_text.text = redact_text(&expected_text.text);
        }
        for results in self.runner_results.iter_mut().chain(&mut self.supplementary_results) {
            results.redact(&redact_text, &redact_name);
        }
    }

    /// Returns the name of the runner that wrote the output, preferring one with a failure.
    pub fn get_runner_name(&self) -> Option<String> {
        self.get_primary_results().map(|results| results.runner.to_owned())
    }

    /// Returns the names of the tests that the output lists as passed.
    pub fn list_passed_tests(&self) -> impl Iterator<Item = &str> {
        self.runner_results.iter().flat_map(|results| results.passed.iter())
    }

    /// Returns true if a runner, or pnpm as its wrapper, reported stopping before the last test.
    pub fn has_stopped_early(&self) -> bool {
        self.runner_results.iter().any(|results| results.stopped_early)
            || (!self.labels.is_empty() && self.output.contains("_RECURSIVE_RUN_FIRST_FAIL"))
    }

    /// Returns the retained output lines without their labels, grouped by package.
    pub(crate) fn group_lines_by_package(&self) -> Vec<&str> {
        let is_known = |(label, _): &(&str, &str)| self.labels.iter().any(|known| known == label);
        let strip_label = |line| split_text_label(line).filter(is_known).unwrap_or(("", line));
        let mut lines: Vec<_> = self.output.lines().map(strip_label).collect();
        lines.sort_by_key(|(label, _)| *label);
        lines.into_iter().map(|(_, line)| line).collect()
    }

    pub(crate) fn get_primary_results(&self) -> Option<&TestResults> {
        let all = || self.runner_results.iter();
        all()
            .find(|results| results.has_failed_test())
            .or_else(|| all().find(|results| !results.errors.is_empty() || !results.is_finished()))
            .or_else(|| all().find(|results| !results.has_executed_no_test()))
            .or(all().next())
    }

    /// Returns true if a known runner reported, and every runner finished without a failure.
    pub(crate) fn has_passed_all_tests(&self) -> bool {
        let has_passed = |results: &TestResults| results.is_finished() && !results.has_failure();
        !self.runner_results.is_empty() && self.runner_results.iter().all(has_passed)
    }

    pub(crate) fn list_failed_tests(&self) -> Vec<String> {
        self.runner_results.iter().flat_map(TestResults::list_failed_tests).collect()
    }

    /// Returns true if `argv` runs pytest or unittest unredirected, but no runner was parsed.
    pub(crate) fn is_runner_output_missing(&self) -> bool {
        let is_redirected = self.argv.iter().any(|argument| argument.contains(['>', '|']));
        self.runner_results.is_empty() && !is_redirected && self.has_any_argument("pytest unittest")
    }

    pub(crate) fn has_fail_fast_option(&self) -> bool {
        self.has_any_argument(FAIL_FAST_OPTIONS)
    }

    /// Returns true if `argv`, split at spaces and `=`, has a word of the space-separated `list`.
    pub(crate) fn has_any_argument(&self, list: &str) -> bool {
        let mut tokens = self.argv.iter().flat_map(|argument| argument.split([' ', '=']));
        tokens.any(|token| is_in_list(token, list))
    }
}

/// Builds a [`Run`] incrementally from a command's output stream.
#[derive(Default)]
pub(crate) struct RunRecorder {
    argv: Vec<String>,
    /// The command's working directory, as given and with symbolic links resolved.
    directories: Vec<PathBuf>,
    ansi_stripper: AnsiStripper,
    stripped_text: Vec<u8>,
    output_buffer: BoundedBuffer,
    expected_text: Option<StreamMatcher>,
    line_splitter: LineSplitter,
    packages: PackageDemultiplexer,
    report_results: Option<TestResults>,
    has_threshold_message: bool,
}

impl RunRecorder {
    pub(crate) fn new(argv: &[String], expected_text: Option<&str>) -> Self {
        let expected_text = expected_text.map(StreamMatcher::new);
        Self { argv: argv.to_vec(), expected_text, ..Self::default() }
    }

    /// Sets the working directory, so that test locations do not depend on the checkout's path.
    pub(crate) fn with_directory(mut self, directory: &Path) -> Self {
        let path_forms = [std::path::absolute(directory), directory.canonicalize()];
        self.directories = path_forms.into_iter().flatten().collect();
        self
    }

    /// Sets the results of the `JUnit` XML reports that the command wrote.
    pub(crate) fn with_report_results(self, report_results: Option<TestResults>) -> Self {
        Self { report_results, ..self }
    }

    pub(crate) fn feed(&mut self, bytes: &[u8]) {
        self.stripped_text.clear();
        self.ansi_stripper.strip_escapes(bytes, &mut self.stripped_text);
        self.output_buffer.feed(&self.stripped_text);
        if let Some(expected_text) = &mut self.expected_text {
            expected_text.feed(&self.stripped_text);
        }
        self.line_splitter.feed(&self.stripped_text, |line| {
            self.has_threshold_message |= is_threshold_message(line);
            self.packages.parse_line(line);
        });
    }

    pub(crate) fn finish(mut self, termination: Termination, duration: Duration) -> Run {
        self.has_threshold_message |= is_threshold_message(self.line_splitter.partial_line());
        self.packages.parse_line(self.line_splitter.partial_line());
        let (mut runner_results, labels) = self.packages.finish();
        if runner_results.is_empty() {
            runner_results.extend(self.report_results.take());
        }
        let all_results = runner_results.iter_mut().chain(&mut self.report_results);
        for names in all_results.flat_map(TestResults::get_name_lists_mut) {
            names.relativize_locations(&self.directories);
        }
        Run {
            termination,
            duration,
            stored_output: None,
            undefined_name_error: None,
            argv: self.argv,
            expected_text: self.expected_text,
            runner_results,
            supplementary_results: self.report_results,
            has_threshold_message: self.has_threshold_message,
            labels,
            output: self.output_buffer.finish(),
        }
    }
}
