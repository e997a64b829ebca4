//! Parsers for test runner output. Each has one file here and one entry in [`create_parsers`].
//!
//! A line's first byte selects the parsers that receive it, so other output costs one table lookup.

mod ava;
mod bats;
mod bun;
mod ctest;
mod deno;
mod dotnet;
mod go;
mod gradle;
mod jest;
mod js_hooks;
mod junit;
mod libtest;
mod minitest;
mod mocha;
mod nextest;
mod node;
mod phpunit;
mod playwright;
mod pytest;
mod rspec;
mod suite_stack;
mod surefire;
mod tap;
mod test_unit;
mod unittest;
mod vitest;

use crate::test_results::{Counts, NonTestError, TestOutcome, TestResults};

/// Lists each parser with the arguments of [`ParserState::new`].
fn create_parsers() -> Vec<ParserState> {
    use ResultsPerTest::{One, Several};
    vec![
        ParserState::new::<bats::BatsParser>("bats", "0Ton✓✗-", One),
        ParserState::new::<bun::BunParser>("bun", "b", One),
        ParserState::new::<ctest::CtestParser>("ctest", "T", Several),
        ParserState::new::<deno::DenoParser>("deno", "rUoF", One),
        ParserState::new::<dotnet::DotnetParser>("dotnet test", "TA", Several),
        ParserState::new::<go::GoParser>("go test", "=-oF?{pfSg", One),
        ParserState::new::<gradle::GradleParser>("Gradle", ">", Several),
        ParserState::new::<jest::JestParser>("jest", "PFT", Several),
        ParserState::new::<junit::JunitParser>("JUnit", "├│└+'|F[", One),
        ParserState::new::<libtest::LibtestParser>("cargo test", "rRDpe", One),
        ParserState::new::<minitest::MinitestParser>("minitest", "#0", Several),
        ParserState::new::<mocha::MochaParser>("mocha", "0✔✓-", One),
        // `T` matches the `TRY` lines after the summary, which give a retried test's last attempt.
        ParserState::new::<nextest::NextestParser>("nextest", "ST", Several),
        ParserState::new::<node::NodeParser>("node --test", "#▶✔✖﹣⚠ℹont", One),
        ParserState::new::<phpunit::PhpunitParser>("PHPUnit", "P", Several),
        ParserState::new::<playwright::PlaywrightParser>("Playwright", "R", Several),
        ParserState::new::<pytest::PytestParser>("pytest", "=0n.sxXFE", Several),
        ParserState::new::<rspec::RspecParser>("rspec", "0FPAr", Several),
        ParserState::new::<surefire::SurefireParser>("Surefire", "[", Several),
        ParserState::new::<tap::TapParser>("TAP", "T1on#", Several),
        ParserState::new::<test_unit::TestUnitParser>("test-unit", "LS", Several),
        ParserState::new::<unittest::UnittestParser>("unittest", "=Rt", Several),
        ParserState::new::<vitest::VitestParser>("vitest", "RT⎯", Several),
    ]
}

/// Parses one runner's output, line by line and in bounded memory.
trait OutputParser {
    /// Parses `line` into `results`, and returns which lines the parser needs next.
    fn parse_line(&mut self, line: &str, results: &mut TestResults) -> LineSubscription;
    /// Writes any pending state to `results` at the end of the output.
    fn finish(&mut self, _results: &mut TestResults) {}
}

/// The number of results that a runner may print for one test.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ResultsPerTest {
    One,
    /// A retry, a subtest or a second error can give a test another result.
    Several,
}

/// The lines that a parser receives next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LineSubscription {
    /// Lines that start with one of the parser's line prefixes.
    Prefixed,
    All,
    /// All lines, withheld from other parsers, since a test's output may quote another runner.
    Exclusive,
}

impl LineSubscription {
    fn enable_if(self, condition: bool) -> Self {
        if condition { self } else { Self::Prefixed }
    }
}

struct ParserState {
    parser: Box<dyn OutputParser>,
    prefixes: &'static str,
    results: TestResults,
    /// The number of the line that contained the parser's last summary.
    last_summary_line: u64,
}

impl ParserState {
    /// `runner` is stored in records, so it must not change. `prefixes` holds the first non-space
    /// characters of the lines to parse, where `0` stands for any digit.
    fn new<P>(runner: &'static str, prefixes: &'static str, result_count: ResultsPerTest) -> Self
    where
        P: OutputParser + Default + 'static,
    {
        let mut results = TestResults::new(runner);
        results.has_one_result_per_test = result_count == ResultsPerTest::One;
        Self { parser: Box::<P>::default(), prefixes, results, last_summary_line: 0 }
    }
}

/// Dispatches lines to all parsers. Each `u32` is a bit mask of indexes into `states`.
pub(crate) struct ParserSet {
    states: Vec<ParserState>,
    prefix_masks: [u32; 256],
    subscribed_mask: u32,
    exclusive_mask: u32,
    line_count: u64,
}

impl Default for ParserSet {
    fn default() -> Self {
        let mut prefix_masks = [0; 256];
        let states = create_parsers();
        for (index, state) in states.iter().enumerate() {
            for prefix in state.prefixes.replace('0', "0123456789").chars() {
                let first_byte = prefix.encode_utf8(&mut [0; 4]).as_bytes()[0];
                prefix_masks[usize::from(first_byte)] |= 1 << index;
            }
        }
        Self { states, prefix_masks, subscribed_mask: 0, exclusive_mask: 0, line_count: 0 }
    }
}

impl ParserSet {
    #[inline]
    pub(crate) fn parse_line(&mut self, line: &[u8]) {
        let first = line.iter().find(|byte| **byte != b' ');
        let prefix_mask = first.map_or(0, |byte| self.prefix_masks[usize::from(*byte)]);
        let parser_mask = match self.exclusive_mask {
            0 => self.subscribed_mask | prefix_mask,
            exclusive_mask => exclusive_mask,
        };
        if parser_mask != 0 {
            match str::from_utf8(line) {
                Ok(line) => self.dispatch_line(line.trim_end(), parser_mask),
                Err(_) => self.dispatch_line(String::from_utf8_lossy(line).trim_end(), parser_mask),
            }
        }
    }

    fn dispatch_line(&mut self, line: &str, mut parser_mask: u32) {
        self.line_count += 1;
        while parser_mask != 0 {
            let index = parser_mask.trailing_zeros();
            let bit = 1 << index;
            parser_mask &= !bit;
            let state = &mut self.states[index as usize];
            let summary_count = state.results.summaries.len();
            let subscription = state.parser.parse_line(line, &mut state.results);
            if state.results.summaries.len() > summary_count {
                state.last_summary_line = self.line_count;
            }
            self.subscribed_mask &= !bit;
            self.exclusive_mask &= !bit;
            match subscription {
                LineSubscription::Prefixed => {}
                LineSubscription::All => self.subscribed_mask |= bit,
                LineSubscription::Exclusive => self.exclusive_mask |= bit,
            }
        }
    }

    pub(crate) fn has_runner(&self) -> bool {
        self.states.iter().any(|state| state.results.is_recognised)
    }

    pub(crate) fn has_active_run(&self) -> bool {
        let mut results = self.states.iter().map(|state| &state.results);
        self.exclusive_mask != 0 || results.any(|run| run.is_recognised && run.is_running())
    }

    /// Returns the results of the recognised runners, in reverse order of completion.
    pub(crate) fn finish(mut self) -> Vec<TestResults> {
        for state in &mut self.states {
            state.parser.finish(&mut state.results);
        }
        self.states.sort_by_key(|state| std::cmp::Reverse(state.last_summary_line));
        let runner_results = self.states.into_iter().map(|state| state.results);
        runner_results.filter(|results| results.is_recognised).collect()
    }
}
