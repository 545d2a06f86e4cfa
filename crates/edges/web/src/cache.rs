//! The pages and answers that this server has already made.

use std::ops::Deref;
use std::sync::Arc;

use hotpod_app::{Cache, Result};

pub struct PageCache(Cache);

impl Default for PageCache {
    fn default() -> Self {
        Self(Cache::new(32))
    }
}

impl Deref for PageCache {
    type Target = Cache;
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl PageCache {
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
