//! The local cache of results, keyed by a hash of everything that each result depends on.

use std::marker::PhantomData;

use reprogate_repo::store::StateStore;
use reprogate_repo::{ObjectId, Repo};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::bug::event_log::RETENTION_PERIOD;
use crate::reason::Result;

const DIRECTORY: &str = "facts";
const MAX_ENTRY_COUNT: usize = 500;

/// The name of a cache entry whose value is a `T`.
pub(crate) struct CacheKey<T>(String, PhantomData<T>);

impl<T> CacheKey<T> {
    /// Creates a key from the hash of `inputs`, which must start with a label unique to its kind.
    pub fn new(inputs: &impl Serialize) -> Self {
        Self(format!("{DIRECTORY}/{}.json", ObjectId::hash_json(inputs)), PhantomData)
    }
}

/// The result cache. If it is disabled, loads return `None` and stores do nothing.
pub(crate) struct ResultCache(Option<StateStore>);

impl ResultCache {
    pub fn new(repo: &Repo, is_enabled: bool) -> Self {
        Self(is_enabled.then(|| repo.get_store()))
    }

    pub fn contains_key<T>(&self, key: &CacheKey<T>) -> bool {
        self.0.iter().any(|store| store.get_path(&key.0).exists())
    }

    pub fn load<T: DeserializeOwned>(&self, key: &CacheKey<T>) -> Result<Option<T>> {
        Ok(self.0.as_ref().map_or(Ok(None), |store| store.read(&key.0))?)
    }

    pub fn store<T: Serialize>(&self, key: &CacheKey<T>, value: &T) -> Result<()> {
        Ok(self.0.iter().try_for_each(|store| store.write(&key.0, value))?)
    }

    pub fn remove<T>(&self, key: &CacheKey<T>) -> Result<()> {
        Ok(self.0.iter().try_for_each(|store| store.remove(&key.0))?)
    }

    pub fn prune(&self) {
        if let Some(store) = &self.0 {
            store.prune_files(DIRECTORY, RETENTION_PERIOD, MAX_ENTRY_COUNT);
        }
    }
}
