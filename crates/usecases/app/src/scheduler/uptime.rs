//! Servers record that they are up, so that rounds get back the time when none was.

use std::time::Duration;

use futures_util::future::try_join_all;
use hotpod_primitives::{Span, Timestamp};
use hotpod_rounds::Outage;

use crate::{App, Result, play};

const BEAT_EVERY: Duration = Duration::from_secs(1);
/// A shorter silence is a slow beat, not an outage.
const SHORTEST_OUTAGE: Span = Span::seconds(3);

pub fn outage_since(up_until: Option<Timestamp>, now: Timestamp) -> Option<Outage> {
    up_until.filter(|from| now - *from > SHORTEST_OUTAGE).map(|from| Outage { from, to: now })
}

impl App {
    /// Says that a server is up. While no round is under way there is nothing to lose, and it
    /// writes nothing.
    pub async fn beat(&self) -> Result<()> {
        if self.store.peek(|tx| tx.next_wake()).await?.is_none() {
            return Ok(());
        }
        let app = self.clone();
        let affected = self.store.write(move |tx| -> Result<_> {
            let up_until = tx.lock_up_until()?;
            let now = app.now();
            tx.set_up_until(up_until.unwrap_or(now).max(now))?;
            let Some(outage) = outage_since(up_until, now) else { return Ok(vec![]) };
            tx.add_outage(outage)?;
            Ok(tx.rounds_due(Timestamp::from_millis(i64::MAX), usize::MAX)?)
        });
        try_join_all(affected.await?.iter().map(|round| self.play(round, play::advance)))
            .await
            .map(drop)
    }

    pub async fn keep_beating(self) {
        loop {
            tokio::time::sleep(BEAT_EVERY).await;
            if let Err(failure) = self.beat().await {
                tracing::warn!(%failure, "cannot record that this server is up");
            }
        }
    }
}
