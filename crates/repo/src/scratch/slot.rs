//! Slots: the numbered directories that contain scratch checkouts, with count and age limits.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use fs_err as fs;

use crate::store::{FileLock, StateStore};
use crate::{Result, files, platform, user_directory};

/// The number of slots retained between commands. Additional slots are deleted after use.
const MAX_RETAINED_COUNT: usize = 3;
const RETENTION_PERIOD: Duration = Duration::from_hours(7 * 24);
/// Contains the worktree root. It is absent while the slot is in use, so that a slot left
/// incomplete by a power failure is never reused.
const OWNER_FILE: &str = "owner";

pub(super) struct ScratchSlot {
    pub directory: PathBuf,
    /// The worktree to retain the slot for, or `None` to delete the slot on drop.
    pub owner: Option<PathBuf>,
    _lock: FileLock,
}

/// A slot that no other process is using.
struct FreeSlot {
    index: usize,
    lock: FileLock,
    /// The last use time and the owning worktree, or `None` if the slot is empty or expired.
    usage: Option<(SystemTime, PathBuf)>,
}

fn read_slot_usage(directory: &Path) -> Option<(SystemTime, PathBuf)> {
    let file = directory.join(OWNER_FILE);
    let used_at = file.metadata().ok()?.modified().ok()?;
    let owner = platform::path_from_bytes(&fs::read(&file).ok()?).to_owned();
    (owner.exists() && SystemTime::now() < used_at + RETENTION_PERIOD).then_some((used_at, owner))
}

/// Locks every free slot in `store`, of which there is at least one, and empties the expired ones.
fn lock_free_slots(store: &StateStore) -> Result<Vec<FreeSlot>> {
    let mut slots = Vec::new();
    for index in 0.. {
        let lock_name = format!("{index}.lock");
        let is_required = index < MAX_RETAINED_COUNT || slots.is_empty();
        if !is_required && !store.get_path(&lock_name).exists() {
            break;
        }
        let Some(lock) = store.try_lock(&lock_name)? else { continue };
        let directory = store.get_path(&index.to_string());
        let usage = read_slot_usage(&directory);
        if usage.is_none() {
            files::remove_path(&directory)?;
        }
        slots.push(FreeSlot { index, lock, usage });
    }
    Ok(slots)
}

/// Where a scratch checkout is created.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScratchLocation {
    /// In the user's cache directory if that is writable, and retained for later commands.
    Cache,
    /// In the temporary directory, which may be in memory, for this command only.
    Temporary,
}

fn open_store(worktree: &Path, location: ScratchLocation) -> Result<StateStore> {
    let directory = match location {
        ScratchLocation::Cache => user_directory::create_user_directory(worktree)?,
        ScratchLocation::Temporary => user_directory::create_temporary_directory(worktree)?,
    };
    Ok(StateStore::from_directory(directory.join("scratch")))
}

impl ScratchSlot {
    /// Acquires the slot that `worktree` last used, else an empty or the least recently used one.
    pub fn acquire(worktree: &Path, location: ScratchLocation) -> Result<Self> {
        let store = open_store(worktree, location)?;
        let _allocation = store.lock("allocation.lock")?;
        let is_owned =
            |slot: &FreeSlot| slot.usage.as_ref().is_some_and(|(_, owner)| owner == worktree);
        let get_rank = |slot: &FreeSlot| {
            (!is_owned(slot), slot.index >= MAX_RETAINED_COUNT, slot.usage.clone(), slot.index)
        };
        let slot = lock_free_slots(&store)?.into_iter().min_by_key(get_rank);
        let slot = slot.expect("there is a free slot");
        let directory = store.get_path(&slot.index.to_string());
        crate::store::remove_file(&directory.join(OWNER_FILE))?;
        if !is_owned(&slot) {
            files::remove_path(&directory)?;
        }
        fs::create_dir_all(&directory)?;
        let is_retained = slot.index < MAX_RETAINED_COUNT && location == ScratchLocation::Cache;
        let owner = is_retained.then(|| worktree.to_owned());
        Ok(Self { directory, owner, _lock: slot.lock })
    }
}

impl Drop for ScratchSlot {
    /// Ignores errors: the slot then has no owner, so the next `acquire` empties it.
    fn drop(&mut self) {
        match &self.owner {
            Some(owner) => {
                let file = self.directory.join(OWNER_FILE);
                drop(fs::write(file, owner.as_os_str().as_encoded_bytes()));
            }
            None => drop(files::remove_path(&self.directory)),
        }
    }
}

/// Deletes the slot of a killed process, unless another process has acquired it since.
pub fn discard_slot(directory: &Path) -> Result<()> {
    let store = StateStore::from_directory(directory.parent().unwrap_or(directory).to_owned());
    // Wait for the killed process to release the slot's lock.
    drop(store.lock(&format!("{}.lock", directory.file_name().unwrap_or_default().display()))?);
    let _allocation = store.lock("allocation.lock")?;
    lock_free_slots(&store).map(drop)
}

/// Deletes the scratch checkouts of `worktree` that are not in use.
pub fn remove_scratch_checkouts(worktree: &Path) -> Result<()> {
    let store = open_store(worktree, ScratchLocation::Cache)?;
    let _allocation = store.lock("allocation.lock")?;
    for slot in lock_free_slots(&store)? {
        if slot.usage.is_some_and(|(_, owner)| owner == worktree) {
            files::remove_path(&store.get_path(&slot.index.to_string()))?;
        }
    }
    Ok(())
}
