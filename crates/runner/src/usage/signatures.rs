//! Usage errors that identify their tool, so they are recognised through any wrapper script.
//!
//! A pattern matches the start of a trimmed line, and `*` matches any text.

/// A pair of marker patterns and message patterns. Unless there are no markers, one must match too.
type UsageErrorSignature = (&'static [&'static str], &'static [&'static str]);

const fn without_markers(messages: &'static [&'static str]) -> UsageErrorSignature {
    (&[], messages)
}

pub(super) const SIGNATURES: &[UsageErrorSignature] = &[
    // Shells, make and interpreters
    without_markers(&[
        "*sh: *cd: *can't cd",
        "*sh: *cd: *No such file",
        "*sh: 0: cannot open",
        "*sh: 0: Can't open",
        "make*: *No rule to make target",
        "make*: *: No such file or directory.  Stop.",
        "make*: *No targets specified and no makefile",
        "*python*: can't open file",
        "*python*: Error while finding module",
        "python*: No module named",
        "/*/python*: No module named",
        "*ruby*: No such file or directory --",
        "*ruby*: invalid option *(-h will show valid options)",
        "*node: bad option: ",
        "*node: --* requires an argument",
        "Could not open input file: ",
        "Error: Could not find or load main class",
        "Error: Unable to access jarfile",
    ]),
    (&["Usage: make [options]"], &["make: "]),
    (&["usage: *python* [option] ..."], &["unknown option", "Unknown option", "Argument expected"]),
    // Rust
    without_markers(&[
        "error: no such command: `",
        "error: could not find `Cargo.toml`",
        "error: no * target named `",
        "error: no library targets found",
        "error: package ID specification",
        "error: manifest path `*` does not exist",
        "error: profile `*` is not defined",
        "error: profile `*` not found (known profiles",
        "error: the package '*' does not contain th",
        "error: none of the selected packages contains th",
        "error: failed to run `rustc` to learn about target-specific",
        "error: failed to parse filterset",
        "error: failed to parse test binary arguments",
    ]),
    (
        &["Usage: cargo test", "Usage: cargo nextest", "Usage: cargo [", "Usage: cargo clippy"],
        &["error: "],
    ),
    (
        &["error: test failed, to rerun pass", "error: doctest failed, to rerun pass"],
        &[
            "error: Unrecognized option: ",
            "error: Argument to option '",
            "error: Option '",
            "error: argument for --",
            "error: *only accepted on the nightly compiler",
        ],
    ),
    // Python
    without_markers(&[
        "ERROR: file or directory not found",
        "pytest: error: ",
        "ERROR: usage: * [file_or_dir]",
        "*python* -m unittest*: error: ",
        "manage.py test: error: ",
        "nox: error: ",
        "nox > Sessions not found: ",
        "tox: error: ",
        "ROOT: HandledError| unrecognized arguments",
        "ROOT: HandledError| provided environments not found",
        "No file to run: '",
        "error: Failed to spawn",
    ]),
    (&["usage: * [-h] [-v] [-q] [--locals]"], &["*: error: "]),
    (&["Use 'coverage help' for help."], &["no such option", "Unknown command", "Nothing to do"]),
    (&["Type 'manage.py help' for usage."], &["Unknown command"]),
    (&["Usage: uv "], &["error: "]),
    // JavaScript
    without_markers(&[
        "npm *Missing script",
        "npm *missing script",
        "npm *could not determine executable",
        "npm *npx canceled",
        "npm *Could not read package.json",
        "npm *No workspaces found",
        "ERR_PNPM_NO_SCRIPT",
        "ERR_PNPM_RECURSIVE_RUN_NO_SCRIPT",
        "ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL*Command \"*\" not found",
        "error Command \"",
        "Usage Error: Couldn't find a script named",
        "error: Script not found \"",
        "error: deno task couldn't find",
        "● Unrecognized CLI Parameter",
        "Error: Can't find a root directory while resolving a config file path",
        "Error: Could not resolve a module for a custom reporter",
        "Error: No projects matched the filter",
        "Error: Failed to load custom Reporter from",
        "✖ ERROR: *Could not load reporter",
        "✖ ERROR: *Could not load ui",
        "Error: Project(s) * not found. Available projects",
        "No valid test files found matching",
        "TypeError [ERR_INVALID_ARG_VALUE]: The argument '--test-",
        "Usage: jest [",
        "Usage: mocha [",
        "c8 [opts] [script] [opts]",
    ]),
    (&["To see a list of supported npm commands"], &["Unknown command"]),
    (&["For help, run: pnpm help"], &["ERROR*Unknown option"]),
    (&["bun test v"], &["Test filter \"*\" had no matches"]),
    (&["Available tasks:"], &["Task not found: "]),
    (&["Usage: deno ", "Usage: bun test "], &["error: "]),
    (&["tip: a similar subcommand exists: 'test'"], &["error: unrecognized subcommand"]),
    (&["https://jestjs.io/docs/configuration"], &["● Validation Error"]),
    (&["at *node_modules/vitest/"], &["CACError: "]),
    (
        &["failed to load config from "],
        &["✘ [ERROR] Could not resolve \"/", "*Cannot resolve entry module"],
    ),
    // Go
    without_markers(&[
        "go: cannot find main module",
        "go: go.mod file not found",
        "go *: unknown command",
    ]),
    (&["usage: go test ["], &["invalid ", "flag "]),
    // Ruby
    without_markers(&[
        "bundler: command not found",
        "Could not find gem '",
        "Could not locate Gemfile",
        "*/bundler/*(Bundler::GemNotFound)",
        "*/bundler/*(Bundler::GemfileNotFound)",
        "Don't know how to build task",
    ]),
    (&["Run `bundle install` to install missing gems"], &["Could not find "]),
    (
        &["minitest options:", "Please use --help for a listing of valid options"],
        &["invalid ", "missing argument"],
    ),
    (&["rake aborted!"], &["File does not exist: "]),
    without_markers(&[
        "*/rspec/core/option_parser.rb:*(OptionParser::",
        "*/rspec/core/formatters.rb:*Formatter '*' unknown",
    ]),
    // PHP
    without_markers(&[
        "Composer could not find a composer.json file",
        "Script \"*\" is not defined in this package",
    ]),
    (
        &["PHPUnit * by Sebastian Bergmann"],
        &[
            "Unknown option \"",
            "Option \"*\" is ambiguous",
            "Required argument for option \"",
            "Cannot open file \"",
            "Cannot open bootstrap script",
            "Test file \"*\" not found",
            "phpunit [options] ",
        ],
    ),
    // bats, prove and CTest
    (&["Usage: bats ["], &["Error: "]),
    (&["Result: NOTESTS"], &["Cannot detect source of "]),
    without_markers(&[
        "Error: Test file \"*.bats\" does not exist",
        "CMake Error: Unknown argument",
        "CMake Error: Could not read presets from",
        "CMake Error: No such * preset in",
    ]),
    // JUnit console, Gradle and Maven
    without_markers(&[
        "Error parsing command-line arguments: ",
        "Usage: ConsoleLauncher [",
        "Usage: junit ",
    ]),
    (
        &["USAGE: gradle"],
        &["Unknown command-line option", "*command-line option", "Argument value "],
    ),
    (
        &["* What went wrong:"],
        &[
            "> Unknown command-line option '",
            "Problem configuring * from command line",
            "Task '*' not found in *project",
            "Task '*' is ambiguous in *project",
            "Project '*' not found in *project",
            "Cannot locate *tasks that match '",
            "The specified * '*' does not exist",
            "Directory '*' does not contain a Gradle build",
            "> There are test sources present and no filters are applied",
        ],
    ),
    (
        &["at org.gradle.wrapper.Download", "at org.gradle.wrapper.Install"],
        &["Exception in thread \"main\" "],
    ),
    (&["usage: mvn "], &["Unable to parse command line options"]),
    without_markers(&[
        "[ERROR] Unknown lifecycle phase",
        "[ERROR] No plugin found for prefix",
        "[ERROR] Could not find goal '",
        "[ERROR] Could not find the selected project",
        "[ERROR] No goals have been specified",
        "[ERROR] The goal you specified requires a project",
        "POM file * specified with the -f/--file",
        "[ERROR] Failed to execute goal *Could not resolve dependencies for project",
        "[ERROR] *Plugin * or one of its dependencies could not be resolved",
        "[ERROR] *Non-resolvable parent POM",
        "[ERROR] *Non-resolvable import POM",
    ]),
    // .NET
    without_markers(&[
        "MSBUILD : error MSB10",
        "Could not execute because the specified command or file was not found",
        "The test source file \"*\" provided was not found",
        "The argument * is invalid. Please use the /help option",
        "The provided file path does not exist: *proj",
        "No test projects were found.",
        "Specifying a * for 'dotnet test' should be via",
    ]),
    (
        &[".NET Test Command"],
        &["Required argument missing", "Cannot parse argument", "Unrecognized "],
    ),
    // Microsoft.Testing.Platform counts a test host that rejected its arguments as an error.
    (
        &["error: ", "Exit code: 5", "*non-success exit code: 5"],
        &["Test run summary: Zero tests ran"],
    ),
];
