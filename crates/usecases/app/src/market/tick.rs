//! What time does to orders: units are accepted, requests expire, lone reviews are published, and
//! files are purged.

use futures_util::future::join_all;
use hotpod_market::answers::Ticked;
use hotpod_market::order::Status;
use hotpod_market::turn::Actor;
use hotpod_market::{Id, OrderTurn, Time, timestamp};
use hotpod_primitives::Timestamp;
use hotpod_store::Tx;

use super::Moment;
use super::save::{load, save, unit};
use crate::{App, Result};

const BATCH: usize = 100;
/// How long something that failed stays out of the others' way.
const AFTER_A_FAULT: Time = 60;

/// When the tick next has work.
pub(crate) fn next_tick(tx: &mut Tx) -> Result<Option<Timestamp>> {
    let last = tx
        .next_order_wake()?
        .into_iter()
        .chain(tx.next_unit_deadline()?)
        .chain(tx.next_purge()?)
        .min();
    Ok(last.map(|last| timestamp(last + 1)))
}

impl App {
    /// One pass, with a transaction for each unit and order. It accepts at most a batch of units.
    pub async fn market_tick(&self) -> Result<Ticked> {
        let now = self.market_now();
        let mut ticked = Ticked { ran_at: now, ..Ticked::default() };
        // Whatever is not accepted is put off, so each round of this finds other units.
        while let room @ 1.. = BATCH - ticked.auto_accepted {
            let due = self.store.peek(move |tx| tx.units_due(now, room)).await?;
            if due.is_empty() {
                break;
            }
            for (order, seq) in due {
                ticked.auto_accepted += usize::from(self.accept_overdue(order, seq, now).await?);
            }
        }
        let due = self.store.peek(move |tx| tx.orders_due(now, BATCH)).await?;
        for woken in join_all(due.into_iter().map(|order| self.wake_order(order, now))).await {
            match woken? {
                Some(Status::Declined) => ticked.orders_expired += 1,
                Some(_) => ticked.reviews_published += 1,
                None => {}
            }
        }
        ticked.uploads_purged = self.purge_uploads(now).await?;
        Ok(ticked)
    }

    async fn accept_overdue(&self, order: Id, seq: i64, due_at: Time) -> Result<bool> {
        let tried = self.trade(move |tx, Moment { now, randomness }| {
            let mut turn = OrderTurn::new(load(tx, order)?, Actor::System, now, randomness);
            let frozen = super::is_frozen(tx, &turn.deal.buyer.login)?;
            let unit = unit(tx, &turn.deal, seq)?;
            // The clock may have been set back since the unit was found.
            let again = unit.due_after().filter(|last| now <= *last).map(|_| due_at);
            let accepted = turn.accept_overdue(unit, frozen);
            // A dispute ends with every unit decided, and a thaw saves the buyer's units anew.
            tx.put_off_unit(order, seq, due_at, again)?;
            save(tx, &mut turn, None).map(|()| accepted)
        });
        match tried.await {
            Ok(accepted) => Ok(accepted),
            Err(failure) => {
                tracing::error!(%order, seq, %failure, "an overdue unit was not accepted");
                let until = Some(due_at + AFTER_A_FAULT);
                self.trade(move |tx, _| Ok(tx.put_off_unit(order, seq, due_at, until)?))
                    .await
                    .map(|()| false)
            }
        }
    }

    /// The order's status, if it changed in any way.
    async fn wake_order(&self, order: Id, due_at: Time) -> Result<Option<Status>> {
        let tried = self.trade(move |tx, Moment { now, randomness }| {
            let mut turn = OrderTurn::new(load(tx, order)?, Actor::System, now, randomness);
            turn.wake();
            let status = (!turn.changes.events.is_empty()).then_some(turn.deal.order.status);
            save(tx, &mut turn, None).map(|()| status)
        });
        match tried.await {
            Ok(status) => Ok(status),
            Err(failure) => {
                tracing::error!(%order, %failure, "an overdue order was not advanced");
                self.trade(move |tx, _| Ok(tx.put_off_order(order, due_at + AFTER_A_FAULT)?))
                    .await
                    .map(|()| None)
            }
        }
    }
}
