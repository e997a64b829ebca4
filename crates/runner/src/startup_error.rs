//! Detects errors of shells, interpreters and compilers that occur before any test starts.
//!
//! The checks apply only if no runner reported a failed test, and search only the retained output.

use reprogate_path::RepoPath;

use crate::run::{Run, Termination};
use crate::text::{contains_any, matches_pattern, split_number, starts_with_any};
use crate::usage::{find_usage_error, invokes_pytest};

const TRACEBACK_PREFIX: &str = "Traceback (most recent";

/// Returns the error message if the command of `run`, or one that it wraps, failed to start.
pub(crate) fn find_startup_error(run: &Run) -> Option<&str> {
    let mut tail = run.output().lines().rev().map(str::trim).filter(|line| !line.is_empty());
    match run.termination {
        Termination::Exited(126) => tail.next().or(Some("a command could not be run")),
        Termination::Exited(127) => tail.next().or(Some("a command was not found")),
        _ => tail.take(3).find(|line| is_missing_command(line)).or_else(|| find_usage_error(run)),
    }
}

fn is_missing_command(line: &str) -> bool {
    let program = line.split(':').next().unwrap_or(line);
    (program.ends_with("sh")
        && (line.ends_with(": not found") || line.ends_with(": command not found")))
        || (program.starts_with("make") && line.ends_with("] Error 127"))
}

/// Returns true if a runner found no tests, and exited before its output could identify it.
pub(crate) fn has_selected_no_tests(run: &Run) -> bool {
    const NO_TESTS_PATTERNS: &[&str] = &[
        "No tests found",
        "No test files found",
        "Error: No test files found",
        "error: no tests to run",
        "ERROR: not found: ",
        "Could not find '",
        "Error: No tests found",
        "error: No test modules found",
        "nox > No sessions selected",
        "> No tests found for given includes",
        "[ERROR] Failed to execute goal *: No tests matching pattern",
        "[ERROR] Failed to execute goal *: No tests were executed!",
        "[ERROR] Failed to execute goal *: No tests to run!",
        "Test run summary: Zero tests ran",
        "Test summary: total: 0, failed: 0,",
    ];
    const PYTEST_NO_TESTS: Termination = Termination::Exited(5);
    const DOTNET_NO_TESTS: Termination = Termination::Exited(8);
    let is_unparsed = run.runner_results.is_empty();
    let is_match = |line| NO_TESTS_PATTERNS.iter().any(|pattern| matches_pattern(line, pattern));
    run.output().lines().any(is_match)
        || (run.termination == PYTEST_NO_TESTS && is_unparsed && invokes_pytest(run))
        || (run.termination == DOTNET_NO_TESTS && run.output().contains("Zero tests ran"))
}

/// Returns the output line of `run` that reports a syntax, import or compile error.
pub(crate) fn find_build_error(run: &Run) -> Option<&str> {
    let lines: Vec<_> =
        run.output().lines().map(|line| line.strip_prefix("# ").unwrap_or(line)).collect();
    // Search from the last traceback, since the script caught any import error printed before it.
    let start = lines.iter().rposition(|line| line.starts_with(TRACEBACK_PREFIX)).unwrap_or(0);
    let find_load_error = || (start..lines.len()).find(|index| is_load_error(&lines, *index));
    find_rust_error(&lines, run)
        .or_else(|| lines.iter().copied().find(|line| is_compiler_error(line)))
        .or_else(|| Some(lines[find_load_error()?]))
        .or_else(|| find_unittest_load_error(&lines[start..]))
        .map(str::trim)
}

/// Returns the exception of `traceback` if it ended unittest while that imported a named module.
fn find_unittest_load_error<'a>(traceback: &[&'a str]) -> Option<&'a str> {
    let is_loader =
        |line: &&str| line.contains("unittest/loader.py") && line.ends_with("loadTestsFromName");
    let start = traceback.iter().position(is_loader)?;
    traceback[start..].iter().copied().find(|line| !line.starts_with(' '))
}

fn find_rust_error<'a>(lines: &[&'a str], run: &Run) -> Option<&'a str> {
    const CARGO_ERRORS: &str = "could not compile|aborting due to|failed to parse manifest|\
        failed to load manifest|failed to select a version|no matching package|the lock file|\
        failed to run custom build command|cannot update the lock file";
    let find_line = |prefix| lines.iter().copied().find(|line| line.starts_with(prefix));
    let has_note = |notes: &[&str]| {
        lines.iter().any(|line| line.trim_start().starts_with("= ") && contains_any(line, notes))
    };
    let mut errors = lines.iter().filter_map(|line| line.strip_prefix("error: "));
    errors.find(|error| CARGO_ERRORS.split('|').any(|prefix| error.starts_with(prefix)))?;
    // A denied warning is a valid failure of a lint command, but a build error of a test command.
    let is_lint = (has_note(&["`-D ", "#[deny(", "#[forbid("])
        && !run.has_any_argument("test nextest"))
        || has_note(&["`-D clippy::", "#[deny(clippy::"]);
    find_line("error[E").or_else(|| find_line("error: ").filter(|_| !is_lint))
}

fn is_compiler_error(line: &str) -> bool {
    const GO_ERROR_PHRASES: &str = "syntax error|expected |undefined|is not in std|\
        no required module|cannot use |and not used|not enough |too many ";
    const ERROR_PHRASES: &[&str] = &[
        "undefined reference to `",
        "): error TS",
        " - error TS",
        "] COMPILATION ERROR",
        "): error CS",
        "): error FS",
        "): error BC",
    ];
    let prefixes = ["Undefined symbols for architecture", "> Compilation failed", "e: file://"];
    if contains_any(line, ERROR_PHRASES) || starts_with_any(line, &prefixes) {
        return true;
    }
    let Some((file, rest)) = line.split_once(':') else { return false };
    let Some((_, rest)) = split_number(rest) else { return false };
    let message = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':').trim_start();
    match RepoPath(file).extension() {
        // `-Werror` and clang-tidy end a lint message with the check's name in brackets.
        "c" | "h" | "cc" | "cpp" | "cxx" | "hpp" | "m" | "java" | "swift" => {
            starts_with_any(message, &["error: ", "fatal error: "]) && !message.ends_with(']')
        }
        "go" => {
            !file.starts_with(' ') && GO_ERROR_PHRASES.split('|').any(|it| message.contains(it))
        }
        "rb" => message.starts_with("syntax error"),
        _ => false,
    }
}

/// Returns true if `lines[index]` is an interpreter's load error, not a program's own parse error.
fn is_load_error(lines: &[&str], index: usize) -> bool {
    const IMPORT_ERROR_PREFIXES: &[&str] = &[
        "ModuleNotFoundError: ",
        "ImportError: ",
        "ImportError while loading conftest",
        "Error: Cannot find module ",
        "Error [ERR_MODULE_NOT_FOUND]",
        "Error [ERR_REQUIRE_ESM]",
        "Error [ERR_UNKNOWN_FILE_EXTENSION]",
        "ReferenceError: require is not defined",
        "Can't locate ",
        "Error: Cannot find package ",
        "error: Module not found \"",
        "error: The module's source code could not be parsed",
        "error: SyntaxError: ",
        "error: Type checking failed",
        "error: Import '",
    ];
    let line = lines[index].strip_prefix(" Exception during run: ").unwrap_or(lines[index]);
    if line.contains("Error: ") && lines.get(index + 2).is_some_and(|s| is_playwright_location(s)) {
        return true;
    }
    if starts_with_any(line, &["SyntaxError", "IndentationError: ", "TabError: "]) {
        let preceding = lines[..index].iter().rev();
        let is_script = !preceding.clone().take(200).any(|line| line.starts_with(TRACEBACK_PREFIX));
        let file = preceding.take(4).find_map(|line| line.strip_prefix("  File \""));
        let top_frame =
            lines[index..].iter().take(8).find_map(|line| line.trim_start().strip_prefix("at "));
        return match (file, top_frame) {
            (Some(file), _) => is_script || !file.starts_with('<'),
            (None, Some(top_frame)) => contains_any(top_frame, &["node:internal/", "node:vm"]),
            (None, None) => true,
        };
    }
    starts_with_any(line, IMPORT_ERROR_PREFIXES)
        || line.ends_with("(LoadError)")
        || line.ends_with("(SyntaxError)")
        || (starts_with_any(line, &["PHP ", "Parse error", "Fatal error"])
            && contains_any(line, &["Parse error", "ParseError", "Failed opening required"]))
        || is_shell_syntax_error(line)
}

/// Returns true for `   at file:line` with no column, which follows a Playwright load error.
fn is_playwright_location(line: &str) -> bool {
    let location = line.strip_prefix("   at ").and_then(|location| location.split_once(':'));
    location.is_some_and(|(_, line)| line.parse::<u32>().is_ok())
}

fn is_shell_syntax_error(line: &str) -> bool {
    const MESSAGES: &[&str] =
        &["Syntax error: ", "syntax error near ", "syntax error: unexpected end", "unexpected EOF"];
    let Some((_, rest)) = line.split_once(": ") else { return false };
    let numbered = split_number(rest.trim_start_matches("-c: ").trim_start_matches("line "));
    let message = numbered.and_then(|(_, rest)| rest.strip_prefix(": "));
    message.is_some_and(|message| starts_with_any(message, MESSAGES))
}
