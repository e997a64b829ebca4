//! Installs and removes git's pre-commit hook, preserving any existing hook.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use reprogate_gate::store::{remove_file, write_file};
use reprogate_gate::{is_executable, make_executable};

use super::SetupError;

const SHEBANG: &str = "#!/bin/sh\n";
/// The check, inserted at the top of the hook since the existing script may call `exit` or `exec`.
const CHECK_SCRIPT: &str = r#"# Added by `reprogate init --git-hook`.
if command -v reprogate >/dev/null 2>&1; then reprogate pre-commit || exit 1
else echo "reprogate is not on PATH, so this commit is not checked" >&2; fi
"#;
const CHAIN_SCRIPT: &str =
    "if [ -x \"$0.before-reprogate\" ]; then exec \"$0.before-reprogate\" \"$@\"; fi\n";

const SCRIPT_NAME_PATTERNS: [&str; 3] = ["basename", "${0##", "argv[0]"];

fn get_backup_path(hook: &Path) -> PathBuf {
    hook.with_extension("before-reprogate")
}

/// Adds the check to the script at `hook`. Returns false if it was already present.
pub fn install_hook(hook: &Path) -> Result<bool> {
    let text = fs::read_to_string(hook).unwrap_or_default();
    if text.contains(CHECK_SCRIPT) {
        return Ok(false);
    }
    let shebang = text.split_inclusive('\n').next().unwrap_or_default();
    let mut words = shebang.split(['/', ' ', '\n']);
    let is_shell = shebang.starts_with("#!")
        && shebang.ends_with('\n')
        && words.any(|word| matches!(word, "sh" | "bash" | "dash" | "zsh"));
    let script = match hook.symlink_metadata() {
        Ok(metadata) if is_shell && !metadata.is_symlink() && is_executable(&metadata) => {
            [shebang, CHECK_SCRIPT, &text[shebang.len()..]]
        }
        // Rename a symlink, binary, non-shell script or non-executable hook without editing it.
        Ok(_) => {
            let needs_name = SCRIPT_NAME_PATTERNS.iter().any(|pattern| text.contains(pattern));
            ensure!(!needs_name, SetupError::GitHookNeedsItsName(hook.into()));
            let backup = get_backup_path(hook);
            ensure!(backup.symlink_metadata().is_err(), SetupError::GitHookBackupExists(backup));
            fs_err::rename(hook, backup)?;
            [SHEBANG, CHECK_SCRIPT, CHAIN_SCRIPT]
        }
        Err(_) => [SHEBANG, CHECK_SCRIPT, ""],
    };
    write_file(hook, script.concat())?;
    make_executable(hook)?;
    Ok(true)
}

/// Removes the check from the script at `hook`. Returns false if it was not present.
pub fn remove_hook(hook: &Path) -> Result<bool> {
    let text = fs::read_to_string(hook).unwrap_or_default();
    match text.replacen(CHECK_SCRIPT, "", 1) {
        rest if rest == text => return Ok(false),
        rest if rest == SHEBANG => remove_file(hook)?,
        rest if rest == [SHEBANG, CHAIN_SCRIPT].concat() => {
            fs_err::rename(get_backup_path(hook), hook)?;
        }
        rest => write_file(hook, rest)?,
    }
    Ok(true)
}
