//! The lines that each runner writes itself, as regular expressions anchored at a line's start.

use ExtractionRule::{Captured, Line, Message};

/// A rule to keep or omit lines. The first match applies, and a block excludes its end line.
pub(super) enum ExtractionRule {
    /// Keeps the matched text. The rest of the line may be a test's uncaptured output.
    Line(&'static str),
    /// Keeps a block, from a line that matches the first pattern to one that matches the second.
    Message(&'static str, &'static str),
    /// Omits a block between the two patterns, including lines that another rule matches.
    Captured(&'static str, &'static str),
}

/// Returns the rules for `runner`, a name from `Run::get_runner_name`.
pub(super) fn get_extraction_rules(runner: &str) -> &'static [ExtractionRule] {
    match runner {
        "bats" | "TAP" => TAP,
        "bun" => BUN,
        "cargo test" => CARGO,
        "ctest" => CTEST,
        "deno" => DENO,
        "dotnet test" => DOTNET,
        "go test" => GO,
        "Gradle" => GRADLE,
        "jest" => JEST,
        "JUnit" => JUNIT,
        "minitest" => MINITEST,
        "mocha" => MOCHA,
        "nextest" => NEXTEST,
        "node --test" => NODE,
        "PHPUnit" => PHPUNIT,
        "Playwright" => PLAYWRIGHT,
        "pytest" => PYTEST,
        "rspec" => RSPEC,
        "Surefire" => SUREFIRE,
        "test-unit" => TEST_UNIT,
        "unittest" => UNITTEST,
        "vitest" => VITEST,
        _ => &[],
    }
}

/// Errors from compilers, linters, runtimes and scripts.
pub(super) const DIAGNOSTIC_RULES: &[ExtractionRule] = &[
    Message(r"Traceback \(most recent|Current thread ", r"\S"),
    Message(r" *thread '.* panicked at ", r"note: |$"),
    Message(r"(error|warning)(\[\w+\])?: ", r"[^\s\d.]|\d+[^\d ]|$"),
    Message(r"diff |--- \S|@@ -\d", r"[^-+@ \\]"),
    // A location, a stack frame or a code frame.
    Line(r"\S+\.\w+(:\d+|\(\d+,\d+\)).*|\s+(at|from) .*:\d+.*|\s*>? *\d* +\|.*|\s*\^+$"),
    Line(r".*(Error|Exception)\b.*|[\w.]+\.[A-Z]\w+: .*"),
    Line(
        r"(?i).*\b(errors?|fail\w*|fatal|panic\w*|abort\w*|assert\w*|(un)?expected|actual|got|want(ed)?|should|instead|wrong|incorrect|invalid|mismatch|missing|differs?|not|cannot|fault|overflow\w*|timed out|no tests)\b.*",
    ),
];

const BUN: &[ExtractionRule] = &[
    // A failure begins with its code frame.
    Message(r" *\d+ \|", r"\((pass|fail)\) |✓ |✗ | \d+ pass$"),
    Line(r"(\((pass|fail|skip|todo)\)|✓|✗|») .*|bun test v.*|\S+\.[cm]?[jt]sx?:$"),
    Line(r" +\d+ (pass|fail|skip|todo|errors?|expect\(\) calls)$|Ran \d+ tests? .*"),
    Line(r"  \^ this test .*"),
];

const CARGO: &[ExtractionRule] = &[
    Message(
        r"thread '.* panicked at |Test executable failed|error\[E\d+\]",
        r"note: run with|---- |failures:$|successes:$|test \S+ \.\.\. |test result: |(ok|FAILED)$",
    ),
    // A test that returns `Err`.
    Message(r"Error: |Caused by:$", r"\S"),
    Message(r"(failures|successes):$", r"$"),
    Line(
        r"test .+? \.\.\.( (ok|FAILED|ignored.*)$)?|(ok|FAILED)$|\S+ --- FAILED$|[.iF]+( \d+/\d+)?$",
    ),
    Line(r"running \d+ tests?$|test result: .*|---- .* stdout ----$"),
    Line(r"note: (run with|test did not panic|panic did not).*"),
    Line(r" +(Compiling|Finished|Running|Doc-tests) .*|error: (doc)?test failed.*"),
];

/// Rules for ctest, which mixes failure messages with other output, so only assertions are kept.
const CTEST: &[ExtractionRule] = &[
    Message(r"The following tests ", r"\S"),
    Message(r"\S+:\d+: (Failure|FAILED:|ERROR:)", r"\[|$"),
    Line(r" *\d+/\d+ Test +#.*| +Start +\d+: .*|\d+% tests passed.*|Total Test time .*"),
    Line(r"Test project .*|Errors while running CTest|.*Assertion .*failed.*"),
];

const DENO: &[ExtractionRule] = &[
    Captured(r"-+ (pre-test |post-test )?output -+$", r"-+ (pre-test |post-test )?output end -+$"),
    Message(r" ERRORS$", r"FAILED \| "),
    Line(r".* \.\.\. (ok|FAILED|ignored|cancelled)\b.*|running \d+ tests? from .*"),
    Line(r"(ok|FAILED) \| \d+ passed.*|error: Test failed$"),
];

const DOTNET: &[ExtractionRule] = &[
    Message(
        r"  (Error Message|Stack Trace):$",
        r"  (Standard \w+ Messages:|Debug Trace:|(Passed|Failed|Skipped) )|(Passed|Failed)! |Test Run |Total tests: |\[xUnit",
    ),
    Line(r"  (Passed|Failed|Skipped) \S+(\(.*\))?( \[.*\])?$|(Passed|Failed|Skipped)! .*"),
    Line(r"A total of \d+ test files matched the specified pattern\.$"),
    Line(r"Test [Rr]un .*|Total tests: .*| +(Passed|Failed|Skipped): +\d+$"),
];

const GO: &[ExtractionRule] = &[
    Message(r" {4,}\S+\.go:\d+:( |$)", r" {0,7}[^ \t]|$"),
    Message(
        r"(panic|fatal error|SIG[A-Z]+): |got:$|WARNING: DATA RACE$",
        r"FAIL|exit status |=== |--- |={9}",
    ),
    Line(r" *--- (PASS|FAIL|SKIP): .*|=== (RUN|PAUSE|CONT|NAME) .*|(PASS|FAIL)$|exit status \d+$"),
    Line(r"(ok  |FAIL|\?   )\t.*|\S+\.go:\d+:\d+: .*"),
];

const GRADLE: &[ExtractionRule] = &[
    Captured(r"\S.* STANDARD_(OUT|ERROR)$", r"\S"),
    Message(r"\S.* FAILED$", r"\S"),
    Message(r"\* What went wrong:$", r"$"),
    Line(r"\S.* (PASSED|SKIPPED)$|> Task .*|\d+ tests? completed.*|BUILD \w+ in .*|FAILURE: .*"),
];

const JEST: &[ExtractionRule] = &[
    Captured(r"  ● Console$|  console\.\w+$", r" {0,2}\S"),
    Message(r"  ● ", r" ?\S|  (● |console\.\w+$)"),
    Line(r" ?(PASS|FAIL) +\S+.*| +(✓|✕|○|✎) .*"),
    Line(r"(Test Suites|Tests|Snapshots|Time): .*|Ran all test suites.*"),
];

const JUNIT: &[ExtractionRule] = &[
    Message(r"Failures \(\d+\):$", r"Test run finished"),
    Line(r"(│|\|| )*(├─|└─|\+--|'--) .*|╷$|Test run finished .*|\[ +\d+ (tests|containers) .*"),
];

const MINITEST: &[ExtractionRule] = &[
    Message(r"( +\d+\) )?(Failure|Error):$", r"\d+ runs, |(bin/)?rails test "),
    Line(r"\S+#test_.* = [\d.]+ s = [.FES]$|[.FES]+$|Run options: .*|# Running:$"),
    Line(r"Finished in \d.*|\d+ runs, .*"),
];

const MOCHA: &[ExtractionRule] = &[
    Message(r"  \d+ failing$", r"> \S+@| +(✔|✓) "),
    Line(r" +(✔|✓|\d+\)) .*|  \d+ (passing|pending).*"),
];

/// Rules for nextest, which indents the output of each test's process.
const NEXTEST: &[ExtractionRule] = &[
    Message(
        r" *(thread '.* panicked at |fatal runtime error: )",
        r" *(note: run with|(TRY \d+ )?[A-Z]+ \[|(stdout|stderr|output) ─|─|Cancell?ing )",
    ),
    Line(
        r" *(TRY \d+ )?[A-Z]+ \[[ >]*[\d.]+s\] .*| +(Compiling|Finished|Starting \d+|Summary \[).*",
    ),
    Message(r" {0,4}(Error: |Caused by:$)", r" {0,4}\S| +[A-Z]+ \["),
    Line(r"error: test run failed$| +\(test (aborted|timed out).*"),
];

/// Rules for `node --test`, whose TAP reporter writes a test's output as comments.
const NODE: &[ExtractionRule] = &[
    Message(r" +---$", r" +\.\.\.$"),
    Message(r" *✖ ", r"\S| *(✔|✖|ℹ|▶|﹣) "),
    Line(
        r" *((not )?ok \d+|✔|▶|﹣|# Subtest:) .*| *1\.\.\d+$| +\.\.\.$|TAP version \d+$|test at \S+$",
    ),
    Line(r"(#|ℹ) (tests|suites|pass|fail|cancelled|skipped|todo|duration_ms) [\d.]+$"),
];

const PHPUNIT: &[ExtractionRule] = &[
    Message(r"There (was|were) \d+ (failure|error)s?:$", r"There (was|were) |[A-Z]+!$"),
    Line(r"PHPUnit \d.*|[.FEWSIRDN]+ +\d+ / \d+ \( *\d+%\)|Time: .*, Memory: .*"),
    Line(r"(FAILURES|ERRORS)!$|OK( \(|, but ).*|Tests: \d+, .*"),
];

const PLAYWRIGHT: &[ExtractionRule] = &[
    Message(r"  \d+\) \S.* › |  \d+ (failed|flaky)$", r" ?\S"),
    Line(r"Running \d+ tests? .*| +(✓|✘|-|ok|x) +\d+ .* › .*|  \d+ (passed|skipped|did not run).*"),
];

const PYTEST: &[ExtractionRule] = &[
    Captured(
        r"-+ Captured .* -+$|=+ warnings summary.* =+$",
        r"_{20,} .+ _{20,}$|_+ .{30,} _+$|=+ (FAILURES|ERRORS|X?PASSES|XFAILURES|short test summary info) =+$|(=+ )?\d+ (passed|failed|errors?|skipped|xfailed)\b.* in [\d.]+s",
    ),
    Message(
        r"=+ (FAILURES|ERRORS) =+$|_{20,} .+ _{20,}$|_+ .{30,} _+$",
        r"-+ Captured .* -+$|=+ .* =+$|\d+ (passed|failed|errors?)\b.* in [\d.]+s",
    ),
    Message(r"=+ short test summary info =+$", r"(=+ )?\d+ [a-z]+\b.* in [\d.]+s|=+ .* =+$"),
    Line(r"=+ (test session starts|X?PASSES) =+$|(=+ )?(\d+ [a-z]+|no tests ran)\b.* in [\d.]+s.*"),
    Line(r"platform \w+ -- Python .*|(rootdir|configfile|plugins|cachedir|testpaths): .*"),
    Line(r"(collecting \.\.\. )?collected \d+ .*|(\S+\.\w+ )?[.FEsxX]+( +\[ *\d+%\])?$|E   .*"),
    Line(r"\S+::.* (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)( \(.*\))?( +\[ *\d+%\])?$"),
];

const RSPEC: &[ExtractionRule] = &[
    Message(r"Failures:$|An error occurred ", r"Finished in "),
    Line(r"[.F*]+$|Finished in \d.*|\d+ examples?, .*|Failed examples:$|rspec \S+ # .*"),
];

const SUREFIRE: &[ExtractionRule] = &[
    Message(r"\[ERROR\] .*<<< (FAILURE|ERROR)!$", r"\[(INFO|ERROR|WARNING)\]|$"),
    Message(r"\[ERROR\] (Failures|Errors):$", r"\[INFO\]"),
    Line(r"\[\w+\] +(Tests run: .*|Running [\w.$]+$|T E S T S$|Results:$|BUILD \w+$)"),
];

/// Rules for TAP. Most producers write both their messages and a test's output as comments.
const TAP: &[ExtractionRule] = &[
    Message(r" +---$", r" +\.\.\.$|(not )?ok "),
    Message(r"# -- .* --$", r"# --$|[^#]"),
    Line(r" *(not )?ok( \d+\b.*| - .*|$)| *1\.\.\d+.*| +\.\.\.$|TAP version \d+$|Bail out!.*"),
    Line(
        r"# +(\(?(in test file|from function) |`.*' failed|Failed test|(expected|got|actual)\b).*",
    ),
    Line(r"# (tests|pass|fail|skip|todo) +\d+$|# ok$"),
    // `bats --pretty`.
    Line(r" (✓|✗) .*| +(\(?(in test file|from function) |`.*' failed).*|\d+ tests?, \d+ fail.*"),
];

const TEST_UNIT: &[ExtractionRule] = &[
    Message(
        r"(Failure|Error|Pending): test.*\([A-Z].*\)(:|$)|Error: [\w:]*Test[\w:]*:( |$)|Omission: .*\)\]$",
        r"={20,}$|Finished in \d",
    ),
    Line(r"Loaded suite .*|Started$|[.FEPON]+$|={20,}$|Finished in \d.*|\d+ tests, .*"),
    Line(r" +test[_:].*?:\t+(\.: \([\d.]+\)$|[FEPON]$)?|\.?: \([\d.]+\)$| *[A-Z][\w:]*:$"),
];

const UNITTEST: &[ExtractionRule] = &[
    Captured(r"Std(out|err):$", r"[-=]{70}$"),
    Message(r"={70}$", r"Std(out|err):$|Ran \d+ tests? in "),
    Line(r"\w+ \([\w.]+\)( \.\.\.( (ok|FAIL|ERROR|skipped .*|expected failure)$)?|$)"),
    Line(r"(ok|FAIL|ERROR)$|[.FEsxu]+$|-{70}$|Ran \d+ tests? in .*|(OK|FAILED)( \(.*\))?$"),
];

const VITEST: &[ExtractionRule] = &[
    Captured(r"std(out|err) \| ", r"$"),
    Message(r"(⎯)+ (Failed|Unhandled|Startup) ", r" Test Files  |std(out|err) \| "),
    Line(r" +(✓|×|❯|↓|→) .*| (RUN|Test Files)  .*| +(Tests|Errors|Start at|Duration)  .*"),
];
