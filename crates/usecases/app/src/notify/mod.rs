//! Telling people: the inbox, the action queue, webhooks, feeds, and the settings for them.

mod actions;
mod deliver;
mod feeds;
mod inbox;
mod settings;

pub(crate) use actions::BoardCache;
pub(crate) use deliver::Sender;
use hotpod_primitives::Timestamp;
use hotpod_rounds::{Event, Round};
use hotpod_store::Tx;

use crate::Result;

/// Writes a turn's events, with their inbox rows and deliveries, in the transaction that caused them.
pub(crate) fn publish(tx: &mut Tx, round: &Round, events: &[Event], now: Timestamp) -> Result<()> {
    if events.is_empty() {
        return Ok(());
    }
    let title =
        tx.project(&round.reference().project)?.map(|project| project.title).unwrap_or_default();
    for (notice, audience) in
        events.iter().flat_map(|event| hotpod_notifications::notices(round, &title, event, now))
    {
        tx.publish(&notice, &audience, true)?;
    }
    Ok(())
}
