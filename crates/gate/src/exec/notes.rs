//! Notes for the user about backed-up files and stale build output.

use reprogate_repo::swap;

use super::stale_output;
use crate::messages::UserNote;
use crate::workspace::Workspace;

const MAX_BACKUP_COUNT: usize = 8;

impl Workspace {
    /// Returns notes about a recovered swap, each backed-up file, and stale build output.
    pub fn list_swap_notes(&self) -> Vec<UserNote> {
        let mut files = swap::list_backups(&self.repo).into_iter();
        let mut notes = Vec::from_iter(self.was_recovered.then_some(UserNote::SwapRecovered));
        notes.extend(files.by_ref().take(MAX_BACKUP_COUNT).map(UserNote::BackedUp));
        let others: Vec<_> = files.map(|file| file.path).collect();
        notes.extend((!others.is_empty()).then_some(UserNote::AlsoBackedUp(others)));
        let superseded = self.repo.take_superseded_files();
        if let Some(directory) = superseded.first().and_then(|file| file.backup_directory.parent())
        {
            let files = superseded.iter().map(|file| file.path.clone()).collect();
            notes.push(UserNote::Superseded { files, backup_directory: directory.to_owned() });
        }
        if !swap::is_pending(&self.repo) {
            // Ignore state I/O errors, so that the other notes are still returned.
            notes.extend(stale_output::list_notes(&self.repo).unwrap_or_default());
        }
        notes
    }
}
