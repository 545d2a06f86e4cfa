//! The audits' queue, and their verdicts.

use diesel::dsl::{exists, not};
use hotpod_market::order::Deal;
use hotpod_market::scrutiny::Audited;
use hotpod_market::{Id, Time};

use super::schema::{audit_verdicts as verdicts, unit_audits as audits};
use super::{id_of, key};
use crate::queries::prelude::*;

/// The waiting audits that `auditor` has not judged, of orders to which none of `kin` is a party.
macro_rules! open_to {
    ($auditor:expr, $kin:expr) => {{
        let kin = Vec::from_iter($kin.iter().chain([$auditor]).map(Login::as_str));
        let same = verdicts::order_id.eq(audits::order_id).and(verdicts::seq.eq(audits::seq));
        let judged = verdicts::table.filter(same.and(verdicts::auditor.eq($auditor.as_str())));
        let apart = audits::buyer.ne_all(kin.clone()).and(audits::provider.ne_all(kin));
        audits::table.filter(audits::queued_at.is_not_null().and(apart).and(not(exists(judged))))
    }};
}

impl Tx<'_> {
    /// Does nothing for a unit that was queued before.
    pub fn queue_audit(&mut self, deal: &Deal, seq: i64, now: Time) -> Result<()> {
        let row = (
            audits::order_id.eq(key(deal.order.order_id)),
            audits::seq.eq(seq),
            audits::buyer.eq(deal.buyer.login.as_str()),
            audits::provider.eq(deal.provider.login.as_str()),
            audits::queued_at.eq(now),
        );
        query!(self, |c| insert_into(audits::table).values(row).on_conflict_do_nothing().execute(c))
            .map(drop)
    }

    /// Each one's order and number, the oldest first.
    pub fn audits_for(&mut self, auditor: &Login, limit: usize) -> Result<Vec<(Id, i64)>> {
        let kin = self.links_of(auditor)?;
        let rows = query!(self, |c| open_to!(auditor, kin)
            .order((audits::queued_at, audits::order_id, audits::seq))
            .limit(big(limit))
            .select((audits::order_id, audits::seq))
            .load::<(String, i64)>(c))?;
        rows.into_iter().map(|(order, seq)| Ok((id_of(order)?, seq))).collect()
    }

    /// Whether the account is an auditor, and has this unit in its queue.
    pub fn is_auditing(&mut self, auditor: &Login, order: Id, seq: i64) -> Result<bool> {
        if !self.trader(auditor)?.is_some_and(|trader| trader.auditor) {
            return Ok(false);
        }
        let kin = self.links_of(auditor)?;
        let own = audits::order_id.eq(key(order)).and(audits::seq.eq(seq));
        Ok(query!(self, |c| open_to!(auditor, kin).filter(own).count().get_result::<i64>(c))? > 0)
    }

    pub fn audit_verdicts(&mut self, order: Id, seq: i64) -> Result<Vec<Audited>> {
        let own = verdicts::order_id.eq(key(order)).and(verdicts::seq.eq(seq));
        all!(self, verdicts::table.filter(own).select(verdicts::state))
    }

    pub fn add_audit_verdict(
        &mut self,
        order: Id,
        seq: i64,
        auditor: &Login,
        given: &Audited,
    ) -> Result<()> {
        let row = (
            verdicts::order_id.eq(key(order)),
            verdicts::seq.eq(seq),
            verdicts::auditor.eq(auditor.as_str()),
            verdicts::state.eq(encode(given)?),
        );
        query!(self, |c| insert_into(verdicts::table).values(row).execute(c)).map(drop)
    }

    pub fn close_audit(&mut self, order: Id, seq: i64) -> Result<()> {
        let row = audits::table.find((key(order), seq));
        query!(self, |c| update(row).set(audits::queued_at.eq(None::<Time>)).execute(c)).map(drop)
    }
}
