//! Extracts the expected text and the project's frames from the traceback given to `start --from`.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use reprogate_path::RepoPath;
use reprogate_policy::FileClass;
use reprogate_runner::stack_trace::{StackTrace, is_generic_text};
use reprogate_secrets as secrets;

use crate::bug::{ReportedError, SourceLocation};
use crate::reason::Result;
use crate::workspace::{Redactor, WorktreeDiff, require_head};

const MAX_FRAME_COUNT: usize = 10;
const DEPENDENCY_DIRECTORIES: &str =
    "site-packages dist-packages node_modules .cargo rustc mod library gems vendor";

/// Extracts the error from `trace`, or returns `None` if no text distinguishes it from others.
pub(super) fn extract_reported_error(
    tree: &WorktreeDiff,
    trace: &StackTrace,
    redactor: &Redactor,
) -> Result<Option<ReportedError>> {
    let files = tree.repo.list_files_under(require_head(&tree.repo)?, "")?;
    let frames = locate_frames(trace, &files);
    let expect = find_expected_text(tree, trace, &files, &frames)?;
    Ok(expect.map(|text| ReportedError { expect: redactor.redact_test_name(&text), frames }))
}

/// Returns the text that a repro must print. The full message is not used: it may hold user data.
fn find_expected_text(
    tree: &WorktreeDiff,
    trace: &StackTrace,
    files: &[String],
    frames: &[SourceLocation],
) -> Result<Option<String>> {
    if let Some(kind) = &trace.kind {
        return Ok(Some(kind.clone()));
    }
    // The error may be constructed outside the traceback's files, so search by language.
    let extension = |path: &str| Path::new(path).extension().map(ToOwned::to_owned);
    let languages: HashSet<_> = trace.frames.iter().map(|frame| extension(&frame.path)).collect();
    let mut sources = Vec::new();
    for file in files.iter().filter(|file| languages.contains(&extension(file))) {
        if !matches!(tree.get_class(file), FileClass::Test | FileClass::Unrestricted) {
            sources.extend(tree.read_base_text(file)?);
        }
    }
    let is_in_source = |text: &str| sources.iter().any(|source| source.contains(text));
    let literal = find_distinctive_literal(&trace.message, is_in_source).map(str::to_owned);
    let file = frames.first().map(|frame| format_frame_file(&frame.file));
    Ok(literal.or(file.filter(|name| !is_generic_text(name))))
}

/// Returns the runtime phrase or source literal in `message`, unless it is generic.
fn find_distinctive_literal(message: &str, is_in_source: impl Fn(&str) -> bool) -> Option<&str> {
    let literal = secrets::extract_static_text(message, &is_in_source)?;
    if !is_generic_text(literal) {
        return Some(literal);
    }
    // In `assertion failed: total > 0`, the condition follows the generic phrase.
    let (_, rest) = message.split_once(literal)?;
    secrets::extract_static_text(rest, is_in_source).filter(|literal| !is_generic_text(literal))
}

/// Returns the name of the file at `path` as a stack frame shows it.
fn format_frame_file(path: &str) -> String {
    let name = RepoPath(path).file_name();
    // cargo prints `src/lib.rs` in every run, but adds a colon only in a source location.
    if RepoPath(path).extension() == "rs" { format!("{name}:") } else { name.to_owned() }
}

/// Maps the frames of `trace` to `files` by longest common path suffix, since path prefixes differ.
fn locate_frames(trace: &StackTrace, files: &[String]) -> Vec<SourceLocation> {
    let mut by_name: HashMap<&str, Vec<&str>> = HashMap::new();
    for file in files {
        by_name.entry(RepoPath(file).file_name()).or_default().push(file);
    }
    let locate = |path: &str| {
        let components: Vec<_> = path.rsplit(['/', '\\']).filter(|name| *name != ".").collect();
        let count_common =
            |file: &str| file.rsplit('/').zip(&components).take_while(|(a, b)| a == *b).count();
        // The full path must match, relative to an installed package or to the repository root.
        let is_dependency = |name: &&str| DEPENDENCY_DIRECTORIES.split(' ').any(|dir| dir == *name);
        let package = components.iter().position(is_dependency);
        let is_candidate = |file: &&str| match (package, count_common(file)) {
            (Some(depth), count) => depth > 1 && count >= depth,
            (None, count) => count >= 2 || count == components.len() || !file.contains('/'),
        };
        let candidates: Vec<_> =
            by_name.get(components.first()?)?.iter().copied().filter(is_candidate).collect();
        let max_common_count = candidates.iter().map(|file| count_common(file)).max()?;
        let mut best_matches =
            candidates.into_iter().filter(|file| count_common(file) == max_common_count);
        best_matches.next().filter(|_| best_matches.next().is_none())
    };
    let located = trace.frames.iter().filter_map(|frame| {
        Some(SourceLocation { file: locate(&frame.path)?.to_owned(), line: frame.line as usize })
    });
    let mut frames: Vec<_> = located.collect();
    frames.dedup();
    frames.truncate(MAX_FRAME_COUNT);
    frames
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn find_distinctive_literal_rejects_generic_text() {
        let source =
            "assert!(total > 0); fail('error', 'test failed', 'unauthorized', 'no rate for')";
        for (message, expected) in [
            ("error", None),
            ("test failed", None),
            ("unauthorized", None),
            ("assertion `left == right` failed", None),
            ("assertion failed: total > 0", Some("total > 0")),
            ("no rate for EUR", Some("no rate for")),
            ("attempt to add with overflow", Some("attempt to add with overflow")),
        ] {
            let literal = find_distinctive_literal(message, |text| source.contains(text));
            assert_eq!(literal, expected, "{message}");
        }
    }

    #[test]
    fn locate_frames_matches_path_suffix_and_skips_dependencies() {
        let files = [
            "src/stats/core.py",
            "tools/core.py",
            "app.py",
            "a/util.py",
            "b/util.py",
            "src/main/java/com/x/Foo.java",
        ]
        .map(str::to_owned);
        for (path, expected) in [
            ("/srv/app/stats/core.py", Some("src/stats/core.py")),
            ("/usr/lib/python3/site-packages/stats/core.py", Some("src/stats/core.py")),
            ("C:\\srv\\app.py", Some("app.py")),
            ("com/x/Foo.java", Some("src/main/java/com/x/Foo.java")),
            ("/usr/lib/python3/site-packages/flask/app.py", None),
            ("util.py", None),
        ] {
            let frames = vec![reprogate_runner::stack_trace::StackFrame {
                path: path.to_owned(),
                line: 2,
                function: None,
            }];
            let found =
                locate_frames(&StackTrace { kind: None, message: String::new(), frames }, &files);
            assert_eq!(found.first().map(|frame| frame.file.as_str()), expected, "{path}");
        }
    }
}
