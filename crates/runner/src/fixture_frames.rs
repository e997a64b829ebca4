//! Recognises the stack frames of fixture methods, for runners that do not mark a failed fixture.

use reprogate_path::RepoPath;

const RUBY_FIXTURE_METHODS: &[&str] = &["setup", "teardown"];
const JAVA_FIXTURE_METHODS: &[&str] =
    &["setUp", "setup", "tearDown", "teardown", "beforeEach", "afterEach"];

/// Returns true if `frame` is a fixture in a test file. The code under test may also define `setup`.
pub(crate) fn is_ruby_fixture_frame(frame: &str) -> bool {
    let method = frame.strip_suffix('\'').and_then(|frame| frame.rsplit(['`', '#']).next());
    let file = RepoPath(frame.split(':').next().unwrap_or(frame)).file_name();
    method.is_some_and(|method| RUBY_FIXTURE_METHODS.contains(&method))
        && (file.starts_with("test_") || file.ends_with("_test.rb"))
}

/// Returns true if `frame` is a conventionally named fixture of `class`, other than `test` itself.
pub(crate) fn is_java_fixture_frame(frame: &str, class: &str, test: &str) -> bool {
    let call = frame.trim_start().strip_prefix("at ").and_then(|call| call.split('(').next());
    let method = call.and_then(|call| call.strip_prefix(class)?.strip_prefix('.'));
    method.is_some_and(|method| {
        JAVA_FIXTURE_METHODS.contains(&method) && !test.split(['.', '(']).any(|it| it == method)
    })
}
