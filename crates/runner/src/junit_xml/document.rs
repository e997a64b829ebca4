//! Parses one report. Producers nest suites differently, so every `testcase` element counts.

use roxmltree::{Document, Node};

use super::sanitize::{is_nesting_bounded, strip_control_characters};
use crate::fixture_frames::is_java_fixture_frame;
use crate::test_results::{Counts, NonTestError, TestOutcome, TestResults};
use crate::text::starts_with_any;

/// The names that Surefire, `JUnit` 4 and Gradle give to a failure of a whole class.
const CLASS_ERROR_NAMES: &[&str] = &["", "initializationError", "classMethod", "executionError"];
/// Prefixes of pytest's messages for a failed fixture.
const FIXTURE_MESSAGE_PREFIXES: &[&str] = &["failed on setup with", "failed on teardown with"];

/// Adds the test cases in `text` to `results`. Returns false if `text` cannot be parsed.
pub(super) fn parse_report(text: &str, results: &mut TestResults) -> bool {
    let text = strip_control_characters(text);
    let Some(Ok(document)) = is_nesting_bounded(&text).then(|| Document::parse(&text)) else {
        return false;
    };
    let mut counts = Counts::default();
    for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
        counts.add(record_test_case(case, results), 1);
    }
    // All reports share one summary, since their number and order may differ between runs.
    if results.is_recognised {
        results.add_counts(counts);
    } else if counts != Counts::default() {
        results.finish_run(Some(counts));
    }
    true
}

fn record_test_case(case: Node, results: &mut TestResults) -> TestOutcome {
    let (name, location) = get_name_and_location(case);
    let find_child = |tag| case.children().find(|child| child.has_tag_name(tag));
    let Some(failure) = find_child("failure").or_else(|| find_child("error")) else {
        let is_skipped = find_child("skipped").is_some()
            || matches!(case.attribute("status"), Some("notrun" | "disabled" | "skipped"));
        let outcome = if is_skipped { TestOutcome::Skipped } else { TestOutcome::Passed };
        results.record_located_test(outcome, &name, &location);
        return outcome;
    };
    let message = failure.attribute("message").filter(|message| !message.is_empty());
    let message = message.or(failure.text()).unwrap_or_default().trim_start();
    let message = message.lines().next().unwrap_or_default();
    let has_fixture_frame = || {
        let mut frames = failure.text().unwrap_or_default().lines();
        frames.any(|frame| is_java_fixture_frame(frame, &location, &name))
    };
    if message == "collection failure" {
        results.record_error(NonTestError::Build, &name, &format!("{name}: {message}"));
    } else if let Some(class) = find_failed_class(case, failure) {
        results.record_error(NonTestError::Fixture, class, message);
    } else {
        results.record_located_test(TestOutcome::Failed, &name, &location);
        if starts_with_any(message, FIXTURE_MESSAGE_PREFIXES) || has_fixture_frame() {
            results.record_error(NonTestError::Fixture, &name, message);
        } else {
            results.scan_failure_message(message);
        }
    }
    TestOutcome::Failed
}

/// Returns the class of `case` if `failure` belongs to the class, and not to one of its tests.
fn find_failed_class<'a>(case: Node<'a, '_>, failure: Node) -> Option<&'a str> {
    let (name, class) = (case.attribute("name").unwrap_or_default(), case.attribute("classname")?);
    // Surefire 2 repeats the name of the suite.
    let suite = case.parent_element().and_then(|suite| suite.attribute("name"));
    let is_suite = name == class && suite == Some(class) && failure.has_attribute("type");
    (is_suite || CLASS_ERROR_NAMES.contains(&name)).then_some(class)
}

fn get_name_and_location(case: Node) -> (String, String) {
    let get_attribute = |node: Node, name| {
        let value = node.attribute(name).map(str::trim).filter(|value| !value.is_empty());
        value.map(|value| value.replace(['\n', '\r'], " "))
    };
    let name = get_attribute(case, "name").unwrap_or_default();
    // Only PHPUnit writes `class`. Its console output has the same `Class::method` form.
    if let Some(class) = get_attribute(case, "class") {
        return (format!("{class}::{name}"), String::new());
    }
    // jest-junit and ctest repeat the name in `classname`.
    let class = get_attribute(case, "classname").filter(|class| *class != name);
    let location = class.or_else(|| get_attribute(case, "file"));
    (name, location.unwrap_or_default())
}
