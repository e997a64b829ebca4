//! Checks that a configured shell command line can start, without running its programs.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use reprogate_gate::SHELL;
use reprogate_shell::build_dry_run_script;

/// Returns the reason that `line` cannot start. If `follows_setup`, missing paths are allowed.
pub fn find_startup_error(
    line: &str,
    follows_setup: bool,
    root: &Path,
) -> io::Result<Option<String>> {
    let parse_only = format!("set -n\n{line}");
    for script in [parse_only, build_dry_run_script(line, follows_setup)] {
        let mut shell = Command::new(SHELL[0]);
        let output =
            shell.args([SHELL[1], &script]).current_dir(root).stdin(Stdio::null()).output()?;
        if !output.status.success() {
            return Ok(Some(String::from_utf8_lossy(&output.stderr).trim().to_owned()));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn find_startup_error_reports_certain_failures_without_executing() {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir(root.path().join("a b")).unwrap();
        for (line, expected) in [
            ("touch ran", None),
            ("cd 'a b' && TZ=UTC touch ../ran 2>&1 | cat", None),
            ("touch ran && ./built", None),
            ("missing || touch ran", None),
            (". ./activate && missing", None),
            ("X=\"$(touch ran)\" missing", None),
            ("missing run pytest", Some("missing was not found")),
            ("touch ran && env X='a;b' missing > log", Some("missing was not found")),
            ("PATH=/nowhere touch ran", Some("touch was not found")),
            ("./gradlew test", Some("./gradlew was not found")),
            ("cd gone && touch ran", Some("gone")),
            ("touch ran 'open", Some("")),
        ] {
            let actual = find_startup_error(line, false, root.path()).unwrap();
            assert_eq!(actual.is_some(), expected.is_some(), "{line}: {actual:?}");
            assert!(actual.unwrap_or_default().contains(expected.unwrap_or_default()), "{line}");
            assert!(!root.path().join("ran").exists(), "{line}");
        }
        assert_eq!(find_startup_error(".venv/bin/pytest", true, root.path()).unwrap(), None);
    }
}
