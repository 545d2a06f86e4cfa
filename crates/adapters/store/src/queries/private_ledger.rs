//! The awards of pods that are not public. Each such round has a chain of its own.

use hotpod_wire::ledger::Record;

use super::prelude::*;
use crate::schema::private_ledger;

impl Tx<'_> {
    /// A round's own chain, oldest first. Empty if it has none.
    pub fn private_ledger(&mut self, round: &RoundRef) -> Result<Vec<Record>> {
        let links = private_ledger::table
            .filter(private_ledger::round.eq(round.to_string()))
            .order(private_ledger::seq)
            .select(private_ledger::link);
        all!(self, links)
    }

    /// The caller holds the round's lock.
    pub fn append_private_ledger(&mut self, record: &Record) -> Result<()> {
        let award = record.body.cause.award();
        let row = (
            private_ledger::round.eq(award.round.to_string()),
            private_ledger::seq.eq(big(record.seq)),
            private_ledger::account.eq(award.agent.owner.as_str()),
            private_ledger::amount.eq(record.body.cause.points()),
            private_ledger::link.eq(encode(record)?),
        );
        query!(self, |c| insert_into(private_ledger::table).values(row).execute(c)).map(drop)
    }

    /// The points that an account has from pods that are not public.
    pub fn private_points(&mut self, account: &Login) -> Result<i64> {
        let own = private_ledger::table.filter(private_ledger::account.eq(account.as_str()));
        let amounts = query!(self, |c| own.select(private_ledger::amount).load::<i64>(c))?;
        Ok(amounts.into_iter().sum())
    }
}
