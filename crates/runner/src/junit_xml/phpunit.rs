//! Requests a report from `PHPUnit`, whose console output does not name passed tests.

use reprogate_path::RepoPath;
use tempfile::TempPath;

const REPORT_OPTION: &str = "--log-junit";

/// Adds `--log-junit` to `argv` if it runs `PHPUnit` without that option. Returns the report file.
pub(super) fn add_report_option(argv: &mut Vec<String>) -> Option<TempPath> {
    let index = find_program_index(argv)? + 1;
    if argv.iter().any(|argument| argument.starts_with(REPORT_OPTION)) {
        return None;
    }
    let file = tempfile::Builder::new().prefix("reprogate-").suffix(".xml").tempfile().ok()?;
    let path = file.into_temp_path();
    argv.splice(index..index, [REPORT_OPTION.to_owned(), path.to_str()?.to_owned()]);
    Some(path)
}

/// Returns the index of `PHPUnit` in `argv`, if it is the program or the script that `php` runs.
fn find_program_index(argv: &[String]) -> Option<usize> {
    let is_program = |argument: &str, name| {
        let file_name = RepoPath(argument).file_name().trim_end_matches(".phar");
        file_name.trim_end_matches(|c: char| c.is_ascii_digit() || ".-".contains(c)) == name
    };
    let mut index = 0;
    if is_program(argv.first()?, "php") {
        index = 1;
        while let Some(option) = argv.get(index).filter(|argument| argument.starts_with('-')) {
            index += if matches!(option.as_str(), "-c" | "-d") { 2 } else { 1 };
        }
    }
    let program = argv.get(index)?;
    (is_program(program, "phpunit") || is_program(program, "simple-phpunit")).then_some(index)
}
