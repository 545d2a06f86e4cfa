//! Renderings that are the same for every reader. Each request reads the version, so none is stale.

use std::any::Any;
use std::sync::Arc;

use hotpod_app::Result;
use quick_cache::Weighter;
use quick_cache::sync::Cache;

const KEPT_BYTES: u64 = 32 << 20;

#[derive(Clone)]
struct Rendering {
    version: i64,
    bytes: usize,
    value: Arc<dyn Any + Send + Sync>,
}

#[derive(Clone)]
struct BySize;

impl Weighter<String, Rendering> for BySize {
    fn weight(&self, name: &String, rendering: &Rendering) -> u64 {
        u64::try_from(name.len() + rendering.bytes).unwrap_or(KEPT_BYTES) + 1024
    }
}

pub struct Kept(Cache<String, Rendering, BySize>);

impl Default for Kept {
    fn default() -> Self {
        Self(Cache::with_weighter(256, KEPT_BYTES, BySize))
    }
}

impl Kept {
    /// `make` gives the value and about its size. Read `version` first: what is made is then no older.
    pub async fn get<T: Any + Send + Sync>(
        &self,
        name: String,
        version: i64,
        make: impl AsyncFnOnce() -> Result<(T, usize)>,
    ) -> Result<Arc<T>> {
        // Of those who miss together, one makes it and the others wait.
        let mut found = self.0.get_value_or_guard_async(&name).await;
        if found.as_ref().is_ok_and(|kept| kept.version != version) {
            self.0.remove_if(&name, |kept| kept.version != version);
            found = self.0.get_value_or_guard_async(&name).await;
        }
        let current = found.as_ref().ok().filter(|kept| kept.version == version);
        if let Some(value) = current.and_then(|kept| kept.value.clone().downcast().ok()) {
            return Ok(value);
        }
        let (value, bytes) = make().await?;
        let value = Arc::new(value);
        if let Err(place) = found {
            drop(place.insert(Rendering { version, bytes, value: value.clone() }));
        }
        Ok(value)
    }

    pub async fn html(
        &self,
        name: String,
        version: i64,
        make: impl AsyncFnOnce() -> Result<maud::Markup>,
    ) -> Result<Arc<maud::Markup>> {
        self.get(name, version, async || {
            let mut markup = make().await?;
            markup.0.shrink_to_fit();
            let bytes = markup.0.len();
            Ok((markup, bytes))
        })
        .await
    }
}
