//! Detects tests that fail on an undefined name or a missing import in the test file itself.
//!
//! The same error in source code may be the bug, so only the innermost project frame is checked.

use crate::run::Run;
use crate::text::{contains_any, parse_code_frame, split_number, starts_with_any};

/// Prefixes of Python's undefined-name errors, whose frames are printed above the error.
const PYTHON_ERROR_PREFIXES: &[&str] =
    &["NameError: ", "UnboundLocalError: ", "ImportError: ", "ModuleNotFoundError: "];
/// Prefixes of the JavaScript, Ruby and PHP errors, whose frames are printed below the error.
const OTHER_ERROR_PREFIXES: &[&str] = &[
    "ReferenceError: ",
    "ReferenceError [Error]: ",
    "name: 'ReferenceError'",
    "Cannot find module '",
    "Error: Cannot find module '",
    "Error: Cannot find package '",
    "Error [ERR_MODULE_NOT_FOUND]: ",
    "NameError: undefined local variable",
    "NameError: uninitialized constant",
    "undefined local variable or method ",
    "uninitialized constant ",
    "LoadError: cannot load such file",
    "cannot load such file -- ",
    "Error: Call to undefined function ",
];
const LIBRARY_PATH_MARKERS: &[&str] =
    &["node:", "node_modules/", "<internal:", "<frozen ", "/importlib/"];
/// The maximum number of lines between an error and its stack frame.
const MAX_FRAME_DISTANCE: usize = 30;

impl Run {
    /// Records whether every failure is an undefined name in a file that matches `is_test_file`.
    ///
    /// `is_test_file` receives a stack frame's path as printed, from its last space onward.
    pub fn detect_undefined_names(&mut self, is_test_file: &dyn Fn(&str) -> bool) {
        let lines = self.group_lines_by_package();
        let parse_error = |index| {
            let (error, file) = parse_error_and_file(&lines, index)?;
            is_test_file(file).then_some(error)
        };
        // Node's spec reporter prints an error where it happens, and again in its failure summary.
        let summary_start = lines.iter().position(|line| line.starts_with("✖ failing tests:"));
        let error_count = (summary_start.unwrap_or(0)..lines.len()).filter_map(parse_error).count();
        let explains_all = error_count >= self.list_failed_tests().len();
        let first_error = (0..lines.len()).find_map(parse_error).filter(|_| explains_all);
        self.undefined_name_error = first_error.map(str::to_owned);
    }
}

/// Returns the undefined-name error in `lines[index]`, and the path of its innermost project frame.
fn parse_error_and_file<'a>(lines: &[&'a str], index: usize) -> Option<(&'a str, &'a str)> {
    let error = lines[index].strip_prefix("E ").unwrap_or(lines[index]).trim();
    // Deno prefixes every error with `error: `.
    let error = error.strip_prefix("error: ").unwrap_or(error);
    // test-unit prints a message of one line after the name of the test.
    let after_test = error.strip_prefix("Error: test").and_then(|rest| rest.split_once("): "));
    let error = after_test.map_or(error, |(_, message)| message);
    let following = lines[index + 1..].iter().take(MAX_FRAME_DISTANCE).map(|line| line.trim());
    let is_project_line = |line: &&str| !contains_any(line, LIBRARY_PATH_MARKERS);
    if starts_with_any(error, OTHER_ERROR_PREFIXES) {
        let stack = following.filter(|line| parse_code_frame(line).is_none());
        Some((error, stack.filter(is_project_line).find_map(parse_frame_path)?))
    } else if starts_with_any(error, PYTHON_ERROR_PREFIXES) {
        let mut trailing = following.filter(|line| !line.is_empty() && !line.starts_with("E "));
        // If one of `chain_prefixes` follows, the test caught `error` and failed with another.
        let chain_prefixes = ["During handling of", "The above exception"];
        if trailing.clone().take(2).any(|line| starts_with_any(line, &chain_prefixes)) {
            return None;
        }
        // pytest's long style names the innermost frame last.
        let kind = error.split(':').next()?;
        let last = trailing.next().filter(|line| line.ends_with(kind));
        let preceding = lines[..index].iter().copied().rev().take(MAX_FRAME_DISTANCE);
        let mut stack = last.into_iter().chain(preceding.filter(is_project_line));
        Some((error, stack.find_map(parse_frame_path)?))
    } else {
        None
    }
}

/// Returns the path in `File "path", line 3`, or in a line that contains `path.ext:3`.
fn parse_frame_path(line: &str) -> Option<&str> {
    if let Some(rest) = line.trim_start().strip_prefix("File \"") {
        return rest.split('"').next();
    }
    line.match_indices(':').find_map(|(offset, _)| {
        let file = line[..offset].rsplit([' ', '(']).next()?;
        (file.contains('.') && split_number(&line[offset + 1..]).is_some()).then_some(file)
    })
}
