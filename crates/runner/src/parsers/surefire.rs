//! Parses Maven Surefire and Failsafe output. `mvn -q` omits the header, and is not recognised.

use super::{Counts, LineSubscription, NonTestError, OutputParser, TestOutcome, TestResults};
use crate::fixture_frames::is_java_fixture_frame;
use crate::text::{starts_with_any, sum_counts_after};

#[derive(Default)]
pub(super) struct SurefireParser {
    /// The failed test whose stack trace follows, and that trace's first line.
    failure: Option<(String, Option<String>)>,
    /// The class whose failures follow. Surefire 2 leaves it out of a JUnit 5 test's name.
    class: String,
}

impl OutputParser for SurefireParser {
    fn parse_line(&mut self, line: &str, results: &mut TestResults) -> LineSubscription {
        let text = line.split_once("] ").map_or(line, |(_, text)| text);
        if starts_with_any(line, &["[INFO]", "[ERROR]", "[WARNING]"]) {
            self.failure = None;
        }
        if line == "[INFO]  T E S T S" {
            results.start_run();
        } else if !results.is_running() {
            parse_build_line(line, results);
        } else if self.failure.is_some() {
            self.parse_trace_line(line, results);
        } else if text.starts_with("Tests run: ") {
            // A class's summary has the format of the overall summary, plus the elapsed time.
            if text.contains("Time elapsed") {
                self.class = text.rsplit_once("- in ").map_or("", |(_, class)| class).into();
            } else {
                let count = |labels| sum_counts_after(text, labels);
                let (total, failed) = (count(&["Tests run: "]), count(&["Failures: ", "Errors: "]));
                results.finish_run(Some(Counts::from_total(total, failed, count(&["Skipped: "]))));
            }
        } else if let Some((name, _)) = text.split_once(" Time elapsed: ")
            && (text.ends_with("<<< FAILURE!") || text.ends_with("<<< ERROR!"))
        {
            let class = if name.contains(&self.class) { "" } else { &self.class };
            let name = name.trim_end_matches([' ', '-']);
            results.record_located_test(TestOutcome::Failed, name, class);
            self.failure = Some((name.to_owned(), None));
        }
        LineSubscription::All.enable_if(self.failure.is_some())
    }
}

impl SurefireParser {
    fn parse_trace_line(&mut self, line: &str, results: &mut TestResults) {
        let Some((test, exception)) = &mut self.failure else { return };
        let is_first_line = exception.is_none();
        let exception = exception.get_or_insert_with(|| line.to_owned());
        // A failure of `@BeforeAll` or `@BeforeClass` is reported under the name of the class.
        if (is_first_line && *test == self.class) || is_java_fixture_frame(line, &self.class, test)
        {
            results.record_error(NonTestError::Fixture, test, exception);
        } else if is_first_line || line.starts_with("Caused by: ") {
            results.scan_failure_message(line);
        }
    }
}

/// Parses Maven's report after the summary, which is printed even if the forked JVM exits early.
fn parse_build_line(line: &str, results: &mut TestResults) {
    if line.starts_with("[ERROR] ") && line.contains("The forked VM terminated without") {
        results.is_incomplete = true;
    } else if line.strip_prefix("[ERROR] Process Exit Code: ").is_some_and(|code| code != "0") {
        results.record_error(NonTestError::Crash, "", line);
    } else if line.starts_with("[INFO] ") && line.ends_with(" SKIPPED") {
        results.stopped_early = true;
    }
}
