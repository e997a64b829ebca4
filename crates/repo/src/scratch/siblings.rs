//! Links to the directories around the worktree, so that `../library` and a parent directory's
//! configuration resolve from the scratch checkout as they do from the worktree.

use std::path::{Path, PathBuf};

use fs_err as fs;

use crate::{Result, files, platform};

/// The number of ancestors to recreate: enough to reach the root from `.claude/worktrees/NAME`.
const ANCESTOR_COUNT: usize = 3;
/// The maximum number of siblings to link. A larger directory, such as `/tmp`, gets no links.
const MAX_SIBLING_COUNT: usize = 500;

/// Recreates the ancestors of `worktree` under `slot`, and returns the scratch checkout's root.
pub(super) fn link_siblings(worktree: &Path, slot: &Path) -> Result<PathBuf> {
    let mut directory = slot.join("tree");
    files::ensure_directory(&directory)?;
    let levels: Vec<_> = worktree.ancestors().take(ANCESTOR_COUNT).collect();
    for path in levels.iter().rev() {
        let Some((parent, name)) = path.parent().zip(path.file_name()) else { continue };
        for entry in fs::read_dir(&directory)?.flatten() {
            if entry.file_name() != name {
                files::remove_path(&entry.path())?;
            }
        }
        let siblings: Vec<_> = files::read_entries(parent).take(MAX_SIBLING_COUNT + 1).collect();
        for sibling in siblings.iter().filter(|_| siblings.len() <= MAX_SIBLING_COUNT) {
            // A link to an ancestor of the slot would make a cycle.
            if sibling.file_name() != name && !slot.starts_with(sibling.path()) {
                platform::symlink(sibling.path(), directory.join(sibling.file_name()))?;
            }
        }
        directory.push(name);
        files::ensure_directory(&directory)?;
    }
    Ok(directory)
}
