//! Finds the test runners that a command line starts, with their arguments.

use reprogate_language::tokens::is_in_list;
use reprogate_path::RepoPath;

/// Programs that run tests without a subcommand.
const RUNNERS: &str =
    "bats ctest jest mocha phpunit playwright prove pytest rspec tap tape unittest vitest";
/// Each subcommand or option that runs tests, and the programs that have it.
///
/// `cargo run`, `npm run` and the like are absent: their arguments reach the project's own program.
const TEST_SUBCOMMANDS: [(&str, &str); 3] = [
    ("nextest", "cargo"),
    ("test", "bun cargo deno dotnet go gradle gradlew rake"),
    ("--test", "node"),
];

/// Tokens that may precede a runner, besides options, numbers and variable assignments.
const LAUNCHERS: &str = "$ > bash bundle bunx c8 coverage cross-env env exec hatch npm npx nyc \
    pdm php pipenv pnpm poetry run sh timeout uv uvx yarn";

pub(super) struct RunnerInvocation<'a> {
    program: &'a str,
    arguments: Vec<&'a str>,
}

impl RunnerInvocation<'_> {
    pub(super) fn is_pytest(&self) -> bool {
        self.program == "pytest"
    }

    /// Returns true if `line` quotes an option's name, a value, or a path's last component.
    pub(super) fn has_argument_in(&self, line: &str) -> bool {
        let tokens = line.split(|c: char| c.is_whitespace() || "'\"`=:,/()".contains(c));
        let tokens = tokens.map(|token| token.trim_end_matches('.').trim_start_matches('-'));
        let terms = self.arguments.iter().flat_map(|argument| argument.split('='));
        let mut terms = terms.map(|term| RepoPath(term).file_name().trim_start_matches('-'));
        terms.any(|term| !term.is_empty() && tokens.clone().any(|token| token == term))
    }
}

/// Returns the runners in `argv`, and in the commands that npm or make echoes in `head_lines`.
///
/// The shell parser is not used, since an echoed line such as `> jest` is not valid shell syntax.
pub(super) fn find_invocations<'a>(
    argv: &'a [String],
    head_lines: &[&'a str],
) -> Vec<RunnerInvocation<'a>> {
    let split_tokens =
        |text: &'a str| text.split_whitespace().map(|token| token.trim_matches(['\'', '"']));
    let mut command_lines: Vec<Vec<_>> = vec![argv.iter().flat_map(|s| split_tokens(s)).collect()];
    command_lines.extend(head_lines.iter().map(|line| split_tokens(line).collect()));
    let commands = command_lines.iter().flat_map(|tokens| {
        tokens.split_inclusive(|token| matches!(*token, "&&" | "||" | "|") || token.ends_with(';'))
    });
    commands.filter_map(parse_command).collect()
}

fn parse_command<'a>(tokens: &[&'a str]) -> Option<RunnerInvocation<'a>> {
    let is_launcher = |token: &&str| {
        let name = RepoPath(token).file_name();
        is_in_list(name, LAUNCHERS)
            || name.starts_with("python")
            || token.contains('=')
            || token.starts_with(|c: char| c == '-' || c.is_ascii_digit())
    };
    let mut tokens = tokens.iter().map(|token| token.trim_end_matches(';')).skip_while(is_launcher);
    let program = RepoPath(tokens.next()?).file_name();
    let mut arguments: Vec<_> = tokens.collect();
    let option_count = arguments.iter().take_while(|token| token.starts_with(['-', '+'])).count();
    let subcommand = TEST_SUBCOMMANDS.into_iter().find_map(|(subcommand, programs)| {
        let is_given = arguments.iter().take(option_count + 1).any(|token| *token == subcommand);
        (is_given && is_in_list(program, programs)).then_some(subcommand)
    });
    // Drop "test" and "run" from `arguments`, since ordinary output also contains those words.
    arguments.retain(|token| Some(*token) != subcommand && !matches!(*token, "test" | "run"));
    let is_runner = subcommand.is_some() || is_in_list(program, RUNNERS);
    is_runner.then_some(RunnerInvocation { program, arguments })
}
