//! Renderings that are the same for every reader. Each request reads the version, so none is stale.

use std::any::Any;
use std::hash::Hash;
use std::sync::Arc;

use quick_cache::Weighter;

use crate::Result;

/// What an entry takes beside its text.
const OVERHEAD_BYTES: usize = 256;

#[derive(Clone)]
struct Rendering<V> {
    version: i64,
    bytes: usize,
    value: V,
}

#[derive(Clone)]
struct BySize;

impl<K, V> Weighter<K, Rendering<V>> for BySize {
    fn weight(&self, _: &K, rendering: &Rendering<V>) -> u64 {
        (rendering.bytes + OVERHEAD_BYTES).try_into().unwrap_or(u64::MAX)
    }
}

/// Values by name and version, in a bounded amount of memory.
pub struct Cache<K = String, V = Arc<dyn Any + Send + Sync>>(
    quick_cache::sync::Cache<K, Rendering<V>, BySize>,
);

impl<K: Eq + Hash, V: Clone> Cache<K, V> {
    pub fn new(mebibytes: u64) -> Self {
        Self(quick_cache::sync::Cache::with_weighter(256, mebibytes << 20, BySize))
    }

    pub fn current(&self, name: &K, version: i64) -> Option<V> {
        self.0.get(name).filter(|cached| cached.version == version).map(|cached| cached.value)
    }

    pub fn keep(&self, name: K, version: i64, value: V, bytes: usize) {
        self.0.insert(name, Rendering { version, bytes, value });
    }
}

impl Cache {
    /// `make` gives the value and about its size. Read `version` first: what is made is then no older.
    pub async fn get<T: Any + Send + Sync>(
        &self,
        name: String,
        version: i64,
        make: impl AsyncFnOnce() -> Result<(T, usize)>,
    ) -> Result<Arc<T>> {
        // Of those who miss together, one makes it and the others wait.
        let mut found = self.0.get_value_or_guard_async(&name).await;
        if found.as_ref().is_ok_and(|cached| cached.version != version) {
            self.0.remove_if(&name, |cached| cached.version != version);
            found = self.0.get_value_or_guard_async(&name).await;
        }
        let current = found.as_ref().ok().filter(|cached| cached.version == version);
        if let Some(value) = current.and_then(|cached| cached.value.clone().downcast().ok()) {
            return Ok(value);
        }
        let (value, bytes) = make().await?;
        let value = Arc::new(value);
        if let Err(place) = found {
            drop(place.insert(Rendering {
                version,
                bytes: name.len() + bytes,
                value: value.clone(),
            }));
        }
        Ok(value)
    }
}
