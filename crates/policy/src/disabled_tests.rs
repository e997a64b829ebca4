//! Detects changes that disable existing tests.

use reprogate_language::tokens::{SourceLine, tokenize_lines};

const SKIP_PATTERNS: &str = ".skip( mark.skip @unittest.skip skipTest( @skip xfail \
    expectedFailure #[ignore #[should_panic t.Skip @Disabled @Ignore markTestSkipped(";
const TEST_DEFINITION_PATTERNS: &[&str] =
    &["def ", "fn ", "func ", "function ", "void ", "it(", "test(", "it.", "test.", "it ", "() {"];

/// Returns the index of an `inserted` line that skips a test, unless `inserted` also defines a test.
pub fn find_inserted_skip(inserted: &[SourceLine]) -> Option<usize> {
    let mut code = inserted.iter().map(|line| line.text.trim_end_matches(line.comment).trim());
    let defines_test = |line: &str| {
        !line.starts_with('@') && TEST_DEFINITION_PATTERNS.iter().any(|it| line.contains(it))
    };
    code.clone().position(is_skip).filter(|_| !code.any(defines_test))
}

pub fn is_skip(line: &str) -> bool {
    let statement = line.trim_end_matches(';');
    let is_method_chain = line.contains(").skip(") || line.starts_with('.');
    matches!(statement, "return" | "return 0" | "return Ok(())" | "skip" | "pending")
        || (!is_method_chain && SKIP_PATTERNS.split(' ').any(|skip| line.contains(skip)))
}

/// Returns true if the lines that `current` adds to `before` skip or redefine an existing test.
pub fn disables_existing_test(path: &str, before: &str, current: &str) -> bool {
    let lines: Vec<_> = current.lines().collect();
    let prefixes = ["def test", "async def test", "function test", "test_"];
    let is_test_definition = |line: &&str| prefixes.iter().any(|prefix| line.starts_with(prefix));
    // Hooks call this, so parse only if an inserted line looks like a skip.
    let code = std::cell::LazyCell::new(|| tokenize_lines(path, current));
    crate::diff::compute_hunks(before, current).into_iter().any(|hunk| {
        let inserted = &lines[hunk.new.clone()];
        let mut definitions = inserted.iter().copied().filter(is_test_definition);
        (inserted.iter().any(|line| is_skip(line.trim()))
            && find_inserted_skip(&code[hunk.new]).is_some())
            || definitions.any(|line| before.lines().any(|old| old == line))
    })
}

/// Returns true if a manifest's test sections changed other than in dependencies and test targets.
pub fn changes_runner_config(base: &str, current: &str) -> bool {
    let is_runner_setting = |line: &&str| {
        let key = line.split(" = ").next().unwrap_or(line).to_lowercase();
        !["dependenc", "require-dev", "dev-packages"].iter().any(|word| key.contains(word))
            && !matches!(key.as_str(), "test.name" | "test.path")
    };
    base.lines().filter(is_runner_setting).ne(current.lines().filter(is_runner_setting))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn find_inserted_skip_ignores_new_tests() {
        let find_skip = |path, text| find_inserted_skip(&tokenize_lines(path, text));
        assert_eq!(find_skip("a.py", "assert run.skipped == 0  # xfail"), None);
        assert_eq!(find_skip("a.rs", "// Slow.\n    #[ignore]"), Some(1));
        assert_eq!(find_skip("a.py", "@pytest.mark.skipif(WINDOWS)\ndef test_new():"), None);
    }

    #[test]
    fn changes_runner_config_ignores_new_dependency() {
        assert!(!changes_runner_config("", "devDependencies.tape = \"5\"\n"));
        assert!(changes_runner_config("", "tool.pytest.ini_options.addopts = \"-k nothing\"\n"));
    }
}
