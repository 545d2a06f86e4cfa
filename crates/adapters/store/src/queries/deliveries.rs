//! Webhook deliveries, and the log of them.

use hotpod_notifications::Notice;
use hotpod_primitives::AgentName;
use hotpod_wire::events::EventId;
use hotpod_wire::notify::DeliveryState;

use super::prelude::*;
use crate::schema::{deliveries, events};

const LOGGED: i64 = 50;

#[derive(Debug, Clone)]
pub struct StoredDelivery {
    pub id: u64,
    pub event: EventId,
    pub notice: Notice,
    pub judge: Option<AgentName>,
    pub version: i64,
    pub state: DeliveryState,
}

/// Which of an account's deliveries to load.
#[derive(Debug, Clone, Copy)]
pub enum Which {
    /// Newest first.
    Logged,
    Pending,
    /// The oldest that is due by then.
    FirstDue(Timestamp),
    Numbered(u64),
}

impl Tx<'_> {
    pub fn deliveries(&mut self, account: &Login, which: Which) -> Result<Vec<StoredDelivery>> {
        let own = deliveries::table
            .inner_join(events::table.on(events::id.eq(deliveries::event)))
            .filter(deliveries::account.eq(account.as_str()))
            .select((
                deliveries::id,
                deliveries::event,
                events::notice,
                deliveries::judge,
                deliveries::version,
                deliveries::state,
            ));
        let rows: Vec<(i64, i64, String, Option<String>, i64, String)> =
            query!(self, |c| match which {
                Which::Logged => own.order(deliveries::id.desc()).limit(LOGGED).load(c),
                Which::Pending => own.filter(deliveries::due_at.is_not_null()).load(c),
                Which::FirstDue(now) => own
                    .filter(deliveries::due_at.le(now.millis()))
                    .order(deliveries::id)
                    .limit(1)
                    .load(c),
                Which::Numbered(id) => own.filter(deliveries::id.eq(big(id))).load(c),
            })?;
        let delivery = |(id, event, notice, judge, version, state): (
            i64,
            i64,
            String,
            Option<String>,
            i64,
            String,
        )| {
            let id = id.unsigned_abs();
            let event = EventId(event.unsigned_abs());
            let judge = judge.map(parse).transpose()?;
            Ok(StoredDelivery {
                id,
                event,
                notice: decode(notice)?,
                judge,
                version,
                state: decode(state)?,
            })
        };
        rows.into_iter().map(delivery).collect()
    }

    pub fn add_delivery(
        &mut self,
        account: &Login,
        event: EventId,
        state: &DeliveryState,
    ) -> Result<u64> {
        let newest = deliveries::table.select(diesel::dsl::max(deliveries::id));
        self.lock_log()?;
        let id = query!(self, |c| newest.get_result::<Option<i64>>(c))?.unwrap_or(0) + 1;
        let row = (
            deliveries::id.eq(id),
            deliveries::account.eq(account.as_str()),
            deliveries::event.eq(big(event.0)),
            deliveries::version.eq(0),
            deliveries::due_at.eq(state.next_attempt_at.map(Timestamp::millis)),
            deliveries::state.eq(encode(state)?),
        );
        execute!(self, insert_into(deliveries::table).values(row))?;
        Ok(id.unsigned_abs())
    }

    /// Gives a delivery a new state, unless it has changed since it was loaded.
    pub fn update_delivery(
        &mut self,
        delivery: &mut StoredDelivery,
        state: DeliveryState,
    ) -> Result<bool> {
        let unchanged = deliveries::table
            .find(big(delivery.id))
            .filter(deliveries::version.eq(delivery.version));
        let changes = (
            deliveries::version.eq(delivery.version + 1),
            deliveries::due_at.eq(state.next_attempt_at.map(Timestamp::millis)),
            deliveries::state.eq(encode(&state)?),
        );
        let updated = query!(self, |c| update(unchanged).set(changes).execute(c))? == 1;
        delivery.version += 1;
        delivery.state = state;
        Ok(updated)
    }

    /// Removes the finished deliveries that have left the log.
    pub fn trim_deliveries(&mut self, account: &Login) -> Result<()> {
        let own = deliveries::table.filter(deliveries::account.eq(account.as_str()));
        let first_out = own.select(deliveries::id).order(deliveries::id.desc()).offset(LOGGED);
        if let Some(id) = query!(self, |c| first_out.first::<i64>(c).optional())? {
            query!(self, |c| delete(
                own.filter(deliveries::id.le(id).and(deliveries::due_at.is_null()))
            )
            .execute(c))?;
        }
        Ok(())
    }

    pub fn accounts_with_deliveries_due(&mut self, now: Timestamp) -> Result<Vec<Login>> {
        let due = deliveries::table
            .filter(deliveries::due_at.le(now.millis()))
            .select(deliveries::account);
        let mut accounts = query!(self, |c| due.load::<String>(c))?;
        accounts.sort_unstable();
        accounts.dedup();
        accounts.into_iter().map(parse).collect()
    }
}
