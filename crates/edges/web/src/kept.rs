//! The pages and answers that this server keeps.

use std::ops::Deref;
use std::sync::Arc;

use hotpod_app::Result;

pub struct Kept(hotpod_app::Kept);

impl Default for Kept {
    fn default() -> Self {
        Self(hotpod_app::Kept::new(32))
    }
}

impl Deref for Kept {
    type Target = hotpod_app::Kept;
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Kept {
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
