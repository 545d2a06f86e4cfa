//! Reading an account's events.

use std::time::Duration;

use hotpod_notifications::paging::Page;
use hotpod_primitives::Login;
use hotpod_store::Received;
use hotpod_wire::events::{Event, Events};

use crate::{App, Result};

impl App {
    /// With nothing to list, it waits up to `wait` for something.
    pub async fn events(&self, account: &Login, page: Page, wait: Duration) -> Result<Events> {
        let look = async || {
            let owner = account.clone();
            let found = self
                .store
                .peek(move |tx| tx.inbox(&owner, page.start, None, page.limit + 1))
                .await?;
            let found = found
                .into_iter()
                .map(|received| (received.position, self.addressed(account, received)));
            Ok(page.answer(account.clone(), found.collect()))
        };
        self.poll(wait, look, |answer| !answer.events.is_empty()).await
    }

    pub(super) fn addressed(&self, account: &Login, received: Received) -> Event {
        received.notice.addressed(&self.site.url, received.id, account.clone(), received.judge)
    }
}
