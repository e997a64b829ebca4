//! The CLI commands and options, from which `--help` and docs/commands.md are generated.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use reprogate_agent::Agent;
use reprogate_gate::commands::ShardSelector;
use reprogate_gate::{AllowedFailure, ModeMatrix, ResolutionKind, SourceLocation, TestOptions};

/// Makes a coding agent reproduce a bug before it touches the code, and proves the fix.
#[derive(Parser)]
#[command(version, arg_required_else_help = true, disable_help_subcommand = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print JSON; the tests' own output then goes to stderr
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Open a bug on a new branch, bug/NAME
    Start(StartArgs),
    /// Record a failing test, and unlock source
    Confirm(ConfirmArgs),
    /// Allow edits to confirmed tests, with a reason for the reviewer
    #[command(
        after_help = "The amendment lasts until the next passing `verify`.\n\nExample:\n  reprogate amend \"the old snapshot asserted the bug\""
    )]
    Amend {
        #[arg(required = true, value_parser = parse_non_empty_text)]
        reason: Vec<String>,
    },
    /// Prove that the repro fails on base and passes now
    Verify(VerifyArgs),
    /// Unlock source for debug prints, until --end
    Probe {
        /// Save the source changes as a patch, and revert them
        #[arg(long)]
        end: bool,
    },
    /// Close a bug without a fix
    #[command(
        after_help = "Example:\n  reprogate close external --note \"the API's spend cap was reached\""
    )]
    Close {
        #[arg(value_enum)]
        how: CloseKind,
        /// Your findings, saved in the record
        #[arg(long, value_name = "TEXT", value_parser = parse_non_empty_text, allow_hyphen_values = true)]
        note: String,
    },
    /// Test one hypothesis, and record the result
    #[command(
        after_help = "Results go to BUG_TRACKING.md. Exits 0 if confirmed, 1 if refuted or broken.\n\n\
                            Example:\n  reprogate hunt \"mean drops fractions\" -- pytest -q tests/test_mean.py"
    )]
    Hunt {
        #[arg(value_parser = parse_non_empty_text)]
        claim: String,
        #[command(flatten)]
        options: TestOptionArgs,
        /// The command that fails if the hypothesis is true
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
    /// Show the branch's state, or how a path is classified
    Status { path: Option<PathBuf> },
    /// Install the hooks for an agent, git or CI
    Init(InitArgs),
    /// Check that the hooks are installed and block edits
    Doctor,
    /// Allow a fix that needs no test
    #[command(
        after_help = "An agent needs the user's approval to run this. CI accepts a waiver only with `verify --allow-waiver`."
    )]
    Waive {
        #[arg(required = true, value_parser = parse_non_empty_text)]
        reason: Vec<String>,
    },
    /// Show test output before and after the fix, as Markdown when piped
    #[command(
        after_help = "Example:\n  reprogate report | gh pr create --title \"Fix the mean\" --body-file -"
    )]
    Report {
        /// Print Markdown on a terminal too
        #[arg(long)]
        markdown: bool,
    },
    /// Show a bug's event log, and totals for all bugs
    Log {
        /// A bug's id or branch [default: this branch's bug, or every bug]
        bug: Option<String>,
    },
    /// Run every fixed bug's repro on the working tree
    #[command(after_help = "Exits 1 if a bug has regressed, and 2 if a repro no longer runs.")]
    Replay {
        /// Run only shard K of N
        #[arg(long, value_name = "K/N")]
        shard: Option<ShardSelector>,
    },
    /// Check how many past fixes had a test that failed first
    #[command(
        after_help = "Does not require `init`, and does not modify the checkout.\n\nExamples:\n  reprogate audit\n  reprogate audit v1.0..main"
    )]
    Audit(AuditArgs),
    /// Print a shell completion script
    Completions { shell: clap_complete::Shell },
    /// Reject a commit of locked source (git pre-commit hook)
    PreCommit,
}

#[derive(Args)]
pub struct AuditArgs {
    /// The commit range to audit, as for `git log` [default: the latest 20 fixes]
    pub range: Option<String>,
    /// Audit only shard K of N
    #[arg(long, value_name = "K/N")]
    pub shard: Option<ShardSelector>,
    /// The number of commits to test at once [default: up to 3, or 1 for a compiled project]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    pub options: UnrecordedReproArgs,
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  reprogate start 12-mean\n  reprogate start publish-fails --here --job publish --from traceback.txt"
)]
pub struct StartArgs {
    #[arg(value_parser = parse_non_empty_text)]
    pub name: String,
    /// Gate the current branch instead of creating one
    #[arg(long)]
    pub here: bool,
    /// A traceback or a Sentry event, whose error the repro must show ("-" for stdin)
    #[arg(long, value_name = "FILE")]
    pub from: Option<PathBuf>,
    /// The job that failed; a second repair of it within 24 hours is refused
    #[arg(long, value_name = "NAME", value_parser = parse_non_empty_text)]
    pub job: Option<String>,
}

#[derive(Args)]
#[command(after_help = "Examples:\n  reprogate confirm -- cargo test takes_the_end\n  \
                        reprogate confirm --expect ZeroDivisionError -- pytest -q tests/test_mean.py\n  \
                        reprogate confirm --runs 20 -- go test -run TestRace ./...\n  \
                        reprogate confirm -- TZ=Asia/Tokyo npm test")]
pub struct ConfirmArgs {
    #[command(flatten)]
    pub options: TestOptionArgs,
    /// Replace the branch's earlier repros (listed for review)
    #[arg(long)]
    pub replace: bool,
    /// The line where the bad value originates
    #[arg(long, value_name = "FILE:LINE")]
    pub origin: Option<SourceLocation>,
    /// The other callers of the code at --origin
    #[arg(long, value_name = "TEXT")]
    pub affects: Option<String>,
    /// Use the command of this confirmed hypothesis
    #[arg(long, value_name = "NUMBER", conflicts_with = "command")]
    pub hunt: Option<u32>,
    /// The command that fails [default: the recorded one]
    #[arg(last = true)]
    pub command: Vec<String>,
}

#[derive(Args)]
pub struct TestOptionArgs {
    /// Text that the failure output must contain; overrides infrastructure error detection
    #[arg(long, value_name = "TEXT", value_parser = parse_non_empty_text, allow_hyphen_values = true)]
    expect: Option<String>,
    /// Accept a hang or a build error as the failure (listed for review)
    #[arg(long, value_enum, value_name = "KIND")]
    allow: Vec<AllowKind>,
    /// Timeout for each run [default: `timeout` in the configuration, or 1800]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<NonZeroU32>,
    /// Number of runs to measure a flaky bug's failure rate, such as 20
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    runs: Option<u32>,
    /// Run once for each value; the first must pass, and a later one fail
    #[arg(long, value_name = "VAR=A,B")]
    modes: Option<ModeMatrix>,
    /// A shell command that installs or builds the test's dependencies; rerun after each swap
    #[arg(long, value_name = "LINE", value_parser = parse_non_empty_text)]
    setup: Option<String>,
}

#[derive(Args)]
#[command(
    after_help = "Exits 0 if proven, waived or there is nothing to verify, 1 if not proven, 2 if inconclusive.\n\n\
                        Examples:\n  reprogate verify\n  reprogate verify --base origin/main --branch bug/12-mean --strict\n  \
                        reprogate verify -- pytest -q tests/test_mean.py"
)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct VerifyArgs {
    /// The ref that the branch forked from [default: from CI's variables, the configuration or history]
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// The branch's name, when HEAD is detached
    #[arg(long, value_name = "NAME")]
    pub branch: Option<String>,
    /// Fail if anything is listed for review
    #[arg(long)]
    pub strict: bool,
    /// Treat the branch as a bug branch, regardless of its name
    #[arg(long)]
    pub require: bool,
    /// Accept a committed waiver instead of a repro
    #[arg(long)]
    pub allow_waiver: bool,
    /// Also run the mutation checks, as CI does
    #[arg(long)]
    pub thorough: bool,
    /// List each file and hunk of the fix that the repro passes without
    #[arg(long)]
    pub minimal: bool,
    #[command(flatten)]
    pub options: UnrecordedReproArgs,
    /// A command to prove [default: the recorded ones, or else those found in the branch's tests]
    #[arg(last = true)]
    pub command: Vec<String>,
}

/// The options for a repro that is given or found. A recorded one has its own.
#[derive(Args)]
pub struct UnrecordedReproArgs {
    /// Text that an unrecorded repro's failure output must contain
    #[arg(long, value_name = "TEXT", value_parser = parse_non_empty_text, allow_hyphen_values = true)]
    expect: Option<String>,
    /// Accept an unrecorded repro's hang or build error as the failure
    #[arg(long, value_enum, value_name = "KIND")]
    allow: Vec<AllowKind>,
    /// Timeout for each run of an unrecorded repro
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<NonZeroU32>,
    /// A shell command that installs or builds an unrecorded repro's dependencies
    #[arg(long, value_name = "LINE", value_parser = parse_non_empty_text)]
    setup: Option<String>,
}

impl From<UnrecordedReproArgs> for TestOptions {
    fn from(UnrecordedReproArgs { expect, allow, timeout, setup }: UnrecordedReproArgs) -> Self {
        TestOptionArgs { expect, allow, timeout, setup, runs: None, modes: None }.into()
    }
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  reprogate init\n  reprogate init --agent codex,gemini\n  reprogate init --git-hook\n  reprogate init --user\n  reprogate init --remove"
)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct InitArgs {
    /// The agents to install hooks for [default: Claude Code]
    #[arg(long = "agent", value_name = "NAME", value_delimiter = ',', num_args = 1..)]
    #[arg(value_parser = build_agent_parser(), conflicts_with_all = ["local", "user"])]
    pub agents: Vec<Agent>,
    /// Use .claude/settings.local.json, which is not committed
    #[arg(long)]
    pub local: bool,
    /// Use your user settings, which Claude Code reads in every directory
    #[arg(long, conflicts_with = "local")]
    pub user: bool,
    /// Also add a pre-commit hook that rejects changes to locked source
    #[arg(long)]
    pub git_hook: bool,
    /// Also write a workflow that proves each pull request
    #[arg(long, value_enum, value_name = "SERVICE")]
    pub ci: Option<CiService>,
    /// Where the workflow installs reprogate from: the URL of a release archive (.tar.gz), or a git URL
    #[arg(long, value_name = "URL", requires = "ci")]
    pub install_from: Option<String>,
    /// The archive's SHA-256, or the full hash of the commit to build
    #[arg(long, value_name = "HASH", requires = "install_from")]
    pub pin: Option<String>,
    /// Uninstall from this repository, or only the parts that other options select; keeps records
    #[arg(long)]
    pub remove: bool,
}

fn build_agent_parser() -> impl TypedValueParser<Value = Agent> {
    PossibleValuesParser::new(Agent::ALL.map(Agent::name))
        .try_map(|name| Agent::from_name(&name).ok_or("unknown agent"))
}

#[derive(Clone, Copy, ValueEnum)]
pub enum CiService {
    Github,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum CloseKind {
    /// The bug could not be reproduced
    NoRepro,
    /// The cause is outside the code: writes an incident file and runs `notify`
    External,
    /// The failing test is the deliverable, and someone else makes the fix
    Handoff,
}

#[derive(Clone, Copy, ValueEnum)]
enum AllowKind {
    Hang,
    BuildError,
}

fn parse_non_empty_text(text: &str) -> Result<String, &'static str> {
    const MAX_TEXT_BYTES: usize = 10_000;
    match text.trim().len() {
        0 => Err("the value is empty"),
        1..=MAX_TEXT_BYTES => Ok(text.to_owned()),
        _ => Err("the value exceeds 10,000 bytes"),
    }
}

impl From<TestOptionArgs> for TestOptions {
    fn from(TestOptionArgs { expect, allow, timeout, runs, modes, setup }: TestOptionArgs) -> Self {
        let allow = allow.iter().map(|kind| match kind {
            AllowKind::Hang => AllowedFailure::Hang,
            AllowKind::BuildError => AllowedFailure::BuildError,
        });
        let runs = runs.and_then(NonZeroU32::new);
        Self { expect, allow: allow.collect(), timeout, runs, modes, setup }
    }
}

impl From<CloseKind> for ResolutionKind {
    fn from(kind: CloseKind) -> Self {
        match kind {
            CloseKind::NoRepro => Self::NoRepro,
            CloseKind::External => Self::External,
            CloseKind::Handoff => Self::Handoff,
        }
    }
}
