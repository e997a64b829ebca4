//! `hunt`: tests one hypothesis about a bug and appends the result to the tracking file.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::Path;

use crate::messages::escape::{escape_markdown, format_inline_code};
use jiff::Timestamp;
use reprogate_policy::{FileClass, TRACKING_FILE};
use reprogate_repo::{Repo, store};
use reprogate_runner::Run;
use serde::Serialize;

use crate::bug::event_log::{Event, EventKind, store_output};
use crate::bug::{TestCommand, TestOptions, script};
use crate::context::GateContext;
use crate::exec::{Console, Executor, lock_tree};
use crate::messages::{Diagnostic, format_cause_for_record, format_list};
use crate::reason::{Reason, Result};
use crate::workspace::{Redactor, Secrets, decode_text};

const MAX_PASSED_TEST_COUNT: usize = 8;
/// The number of earlier hypotheses to check before a refuted one's test file counts as unused.
const MAX_SEARCHED_HYPOTHESIS_COUNT: usize = 1000;
const LAST_NUMBER_FILE: &str = "hunts/last-number";
const HEADING_PREFIX: &str = "## H";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum HypothesisStatus {
    Confirmed,
    Refuted,
    /// The test neither confirms nor refutes the hypothesis.
    #[serde(rename = "broken")]
    Inconclusive,
}

#[derive(Debug, Serialize)]
pub struct HuntResult {
    pub number: u32,
    #[serde(rename = "finding")]
    pub status: HypothesisStatus,
    #[serde(rename = "claim")]
    pub hypothesis: String,
    pub command: String,
    /// A description of the failure, or of why the test did not confirm the hypothesis.
    pub detail: String,
    pub hint: Option<String>,
    /// The new test files of a refuted hypothesis that no earlier hypothesis uses.
    #[serde(rename = "fruitless")]
    pub removable_tests: Vec<String>,
    /// The names of up to `MAX_PASSED_TEST_COUNT` tests that passed.
    #[serde(rename = "passed")]
    pub passed_tests: Vec<String>,
}

impl HypothesisStatus {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Confirmed => "confirmed",
            Self::Refuted => "refuted",
            Self::Inconclusive => "broken",
        }
    }
}

fn get_hypothesis_path(number: u32) -> String {
    format!("hunts/{number}.json")
}

pub fn test_hypothesis(
    context: &GateContext,
    hypothesis: &str,
    (args, options): (&[String], &TestOptions),
    console: &mut dyn Console,
) -> Result<HuntResult> {
    let workspace = &context.workspace;
    let (repo, root, mut secrets) = (&workspace.repo, workspace.root(), Secrets::new());
    let (lock, tree) = (lock_tree(repo)?, context.diff_against_base()?);
    let test = TestCommand::parse(args, options, (root, &workspace.dir), &mut secrets)?;
    let (outcome, run) = if let Some(reason) = script::check_script_header(repo, &test.command)? {
        (Err(reason), None)
    } else {
        let (outcome, run) =
            Executor::new(&tree, &lock, secrets, console)?.reproduce_failure(&test)?;
        (outcome, Some(run))
    };
    tree.refresh_after_run()?;
    let (status, detail, hint) = match &outcome {
        Ok(confirmed) => (HypothesisStatus::Confirmed, confirmed.describe_failure(), None),
        Err(reason) if reason.is_pass() => {
            (HypothesisStatus::Refuted, Diagnostic::from(reason).cause, None)
        }
        Err(reason) => {
            let Diagnostic { cause, hint, .. } = reason.into();
            (HypothesisStatus::Inconclusive, cause, Some(hint))
        }
    };
    let mut summary = outcome.as_ref().map_or_else(format_cause_for_record, |_| detail.clone());

    let tracking_path = root.join(TRACKING_FILE);
    let tracking = store::read_file(&tracking_path)?.unwrap_or_default();
    let tracking = store::decode_text(&tracking, TRACKING_FILE.as_ref())?;
    let number = allocate_hypothesis_id(repo, &tracking)?;
    let is_used_earlier = |path: &String| {
        let numbers = (1..number).rev().take(MAX_SEARCHED_HYPOTHESIS_COUNT);
        let mut tests = numbers.filter_map(|number| load_hypothesis_command(repo, number).ok());
        tests.any(|test| test.command.list_referenced_files(root).contains(path))
    };
    let mut removable_tests = test.command.list_referenced_files(root);
    removable_tests.retain(|path| {
        let is_new_test = tree.get_class(path) == FileClass::Test && tree.is_added(path);
        status == HypothesisStatus::Refuted && is_new_test && !is_used_earlier(path)
    });
    let passed_tests = run.iter().flat_map(Run::list_passed_tests).take(MAX_PASSED_TEST_COUNT);
    let passed_tests = passed_tests.map(str::to_owned).collect();
    let redactor = Redactor::new(root, &context.get_secrets());
    let (mut hypothesis, mut command) =
        (redactor.redact_text(hypothesis), test.command.to_string());
    redactor.redact_published_texts(&tree, [&mut hypothesis, &mut command, &mut summary]);
    let message = format!("H{number} {}: {hypothesis}", status.as_str());
    let result = HuntResult {
        number,
        status,
        hypothesis,
        command,
        detail,
        hint,
        removable_tests,
        passed_tests,
    };

    append_tracking_entry(&tracking_path, &tracking, &format_tracking_entry(&result, &summary))?;
    if status == HypothesisStatus::Confirmed {
        repo.get_shared_store().write(&get_hypothesis_path(number), &test)?;
    }
    let output = run.map(|run| store_output(repo, &run)).transpose()?;
    Event { output, ..context.create_event(EventKind::Hunted, message) }.append_to(repo)?;
    Ok(result)
}

/// Allocates a hypothesis number from a counter that all worktrees share, unlike `tracking`.
fn allocate_hypothesis_id(repo: &Repo, tracking: &str) -> Result<u32> {
    let store = repo.get_shared_store();
    let _lock = store.lock("hunts.lock")?;
    let last = decode_text(store.read_bytes(LAST_NUMBER_FILE)?).unwrap_or_default();
    let listed =
        tracking.lines().filter_map(|line| line.strip_prefix(HEADING_PREFIX)?.split(' ').next());
    let numbers = listed.chain([&*last]).filter_map(|number| number.parse::<u32>().ok());
    let number = numbers.max().unwrap_or(0).saturating_add(1);
    store.write_bytes(LAST_NUMBER_FILE, number.to_string().as_bytes())?;
    Ok(number)
}

/// Appends `entry` to the tracking file at `path`. Appending never alters text that the user wrote.
fn append_tracking_entry(path: &Path, existing: &str, entry: &str) -> Result<()> {
    let separator = match existing {
        "" => "# Bug tracking\n\n",
        text if text.ends_with('\n') => "\n",
        _ => "\n\n",
    };
    let newline = if existing.contains("\r\n") { "\r\n" } else { "\n" };
    let text = format!("{separator}{entry}").replace('\n', newline);
    let file = fs_err::OpenOptions::new().append(true).create(true).open(path);
    let result = file.and_then(|mut file| file.write_all(text.as_bytes()));
    Ok(result.map_err(reprogate_repo::Error::File)?)
}

/// Loads the command of hypothesis `number` from the git directory. The Markdown file is untrusted.
pub(super) fn load_hypothesis_command(repo: &Repo, number: u32) -> Result<TestCommand> {
    let test = repo.get_shared_store().read(&get_hypothesis_path(number))?;
    Ok(test.ok_or(Reason::UnknownHypothesis(number))?)
}

/// Formats a tracking file entry. `summary` replaces `detail`, which may quote the run's output.
fn format_tracking_entry(result: &HuntResult, summary: &str) -> String {
    let HuntResult { number, status, hypothesis, command, removable_tests, .. } = result;
    let (hypothesis, date) = (escape_markdown(hypothesis), Timestamp::now().strftime("%F"));
    let mut text = format!("{HEADING_PREFIX}{number} {}: {hypothesis}\n\n", status.as_str());
    let _ = writeln!(text, "- Ran {} on {date}", format_inline_code(command));
    let _ = writeln!(text, "- Result: {}", escape_markdown(summary));
    if *status == HypothesisStatus::Confirmed {
        let _ = writeln!(
            text,
            "- To fix it: `reprogate start NAME`, then `reprogate confirm --hunt {number}`"
        );
    }
    if !removable_tests.is_empty() {
        let tests = format_inline_code(&format_list(removable_tests));
        let _ = writeln!(text, "- Tests that found no bug and can be removed: {tests}");
    }
    text
}
