//! A test runner's usage error is not a reproduction, but the project's own usage error is.

use reprogate_runner::{
    FailureKind, InvalidFailure, Run, SuiteResult, Termination, classify_failure, classify_suite,
};

use crate::recording::{create_run, create_wrapped_run, parse_transcript, split_command};

const USAGE_ERRORS: &str = include_str!("../usage-errors.txt");
const GRADLE: &str = "* What went wrong:\nProblem configuring task :test from command line.\n\
    > Unknown command-line option '--test'.\n\nBUILD FAILED in 2s\n";

fn get_failure_kind(run: &Run) -> Result<FailureKind, InvalidFailure> {
    classify_failure(run, &[]).map(|failure| failure.kind)
}

#[test]
fn recorded_usage_errors_are_rejected() {
    let runs = parse_transcript(USAGE_ERRORS);
    assert!(runs.len() > 150);
    let accepted = runs.iter().filter(|(_, run)| get_failure_kind(run).is_ok());
    assert_eq!(accepted.map(|(command, _)| *command).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn recorded_startup_errors_are_classified_as_did_not_start() {
    let runs = parse_transcript(include_str!("../startup-errors.txt"));
    assert_eq!(runs.len(), 12);
    let rake = parse_transcript(USAGE_ERRORS).into_iter().filter(|(line, _)| *line == "rake nope");
    for (command, run) in runs.into_iter().chain(rake) {
        let kind = get_failure_kind(&run);
        assert!(matches!(kind, Err(InvalidFailure::DidNotStart(_))), "{command}: {kind:?}");
    }
}

#[test]
fn filter_without_match_is_classified_as_selected_nothing() {
    let commands = ["mvn -o -B test -Dtest=Nope", "ctest -R nope --no-tests=error"];
    let runs = parse_transcript(USAGE_ERRORS).into_iter();
    let kinds =
        runs.filter(|(line, _)| commands.contains(line)).map(|(_, run)| get_failure_kind(&run));
    assert_eq!(kinds.collect::<Vec<_>>(), [const { Err(InvalidFailure::SelectedNothing) }; 2]);
}

#[test]
fn runner_is_identified_behind_launchers_and_wrappers() {
    let rejection = "error: unknown option '--nope'\n";
    for (command, output) in [
        ("npx playwright test --nope", rejection),
        ("sh -c 'cd web && CI=1 node_modules/.bin/playwright test --nope'", rejection),
        ("npm test", &format!("\n> demo@1.0.0 test\n> playwright test --nope\n\n{rejection}")),
        ("make check", &format!("playwright test --nope\n{rejection}")),
        ("pnpm -r test", "packages/a test: ● Unrecognized CLI Parameter:\n"),
        ("sh check.sh", GRADLE),
    ] {
        let run = create_run(command, 1, output);
        assert!(matches!(get_failure_kind(&run), Err(InvalidFailure::DidNotStart(_))), "{command}");
        assert_ne!(classify_suite(&run), SuiteResult::Passed, "{command}");
    }
}

#[test]
fn usage_error_of_the_project_is_a_failure() {
    let clap = "error: unexpected argument '--nope' found\n\nUsage: demo [OPTIONS]\n";
    let commander = "error: unknown option '--nope'\n";
    let gradle_run = "> Task :run FAILED\nUnknown option: '--nope'\n\n* What went wrong:\n\
        Execution failed for task ':run'.\n\nBUILD FAILED in 2s\n";
    for (command, output) in [
        ("cargo run -q -- --nope", clap),
        ("cargo run -q -- test --nope", clap),
        ("./demo --nope", "error: Unrecognized option: 'nope'\n"),
        ("./demo --nope", "Unknown command-line option '--nope'.\n"),
        ("./demo jest --nope", commander),
        ("node cli.js --test --nope", commander),
        ("npm run cli -- --nope", &format!("> node cli.js --nope\n\n{commander}")),
        ("python -m demo --nope", "usage: demo [-h]\ndemo: error: unrecognized arguments: --nope"),
        ("go run . -nope", "flag provided but not defined: -nope\nUsage of /tmp/exe/demo:\n"),
        ("gradle run --args=--nope", gradle_run),
        ("sh -c 'pytest -q && ./demo -q'", "1 passed in 0.01s\nerror: unknown option -q\n"),
        ("mocha -R json", &format!("{commander}{{\n  \"stats\": {{\n")),
    ] {
        assert_eq!(
            get_failure_kind(&create_run(command, 1, output)),
            Ok(FailureKind::ExitCode),
            "{command}"
        );
    }
}

#[test]
fn expected_text_accepts_only_the_usage_error_that_contains_it() {
    let classify_expecting = |text| {
        let (argv, chunks) = (split_command("gradle test"), [GRADLE.as_bytes()]);
        get_failure_kind(&Run::from_output(&argv, Some(text), chunks, Termination::Exited(1)))
    };
    assert_eq!(classify_expecting("from command line"), Ok(FailureKind::ExitCode));
    assert!(matches!(classify_expecting("BUILD FAILED"), Err(InvalidFailure::DidNotStart(_))));
}

/// The output is handwritten from published Microsoft.Testing.Platform logs, not recorded.
#[test]
fn dotnet_run_with_zero_tests_is_rejected() {
    let summary =
        "A.dll (net10.0|x64) Zero tests ran (193ms)\n\nTest run summary: Zero tests ran\n";
    let totals = "  total: 0\n  failed: 0\n  succeeded: 0\n  skipped: 0\n";
    assert_eq!(
        get_failure_kind(&create_wrapped_run(8, &format!("{summary}{totals}"))),
        Err(InvalidFailure::SelectedNothing)
    );
    let host_error = format!("{summary}  error: 1\n\n{totals}");
    assert!(matches!(
        get_failure_kind(&create_wrapped_run(5, &host_error)),
        Err(InvalidFailure::DidNotStart(_))
    ));
    assert_eq!(get_failure_kind(&create_wrapped_run(134, &host_error)), Ok(FailureKind::Crash));
    let other_failed = "A.dll (net10.0|x64) Zero tests ran (193ms)\nfailed Adds (3ms)\n\n\
        Test run summary: Failed!\n  total: 1\n  failed: 1\n";
    assert_eq!(get_failure_kind(&create_wrapped_run(2, other_failed)), Ok(FailureKind::ExitCode));
}
