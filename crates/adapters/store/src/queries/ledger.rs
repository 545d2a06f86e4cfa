//! The ledger, and the balances that it adds up to.

use hotpod_primitives::chain::Head;
use hotpod_wire::ledger::{Asset, Posting, Record};

use super::prelude::*;
use crate::schema::{balances, ledger};

impl Tx<'_> {
    pub fn ledger_head(&mut self) -> Result<Head> {
        let last = ledger::table.order(ledger::seq.desc()).select(ledger::link);
        let last: Option<Record> =
            query!(self, |c| last.first::<String>(c).optional())?.map(decode).transpose()?;
        Ok(last.map(|link| Head { length: link.seq, hash: link.hash }).unwrap_or_default())
    }

    /// The head to append to. No other writer gets it until this transaction ends.
    pub fn lock_ledger(&mut self) -> Result<Head> {
        self.lock_log()?;
        self.ledger_head()
    }

    pub fn append_ledger(&mut self, record: &Record) -> Result<()> {
        let award = record.body.cause.award();
        let row = (
            ledger::seq.eq(big(record.seq)),
            ledger::account.eq(award.agent.owner.as_str()),
            ledger::round.eq(award.round.to_string()),
            ledger::link.eq(encode(record)?),
        );
        query!(self, |c| insert_into(ledger::table).values(row).execute(c))?;
        self.post(&record.body.postings)
    }

    pub(super) fn post<'p>(
        &mut self,
        postings: impl IntoIterator<Item = &'p Posting>,
    ) -> Result<()> {
        for posting in postings {
            let row = (
                balances::asset.eq(posting.asset.as_str()),
                balances::holder.eq(&posting.holder),
                balances::amount.eq(posting.amount),
            );
            let insert = insert_into(balances::table)
                .values(row)
                .on_conflict((balances::asset, balances::holder));
            let add =
                insert.do_update().set(balances::amount.eq(balances::amount + posting.amount));
            execute!(self, add)?;
        }
        Ok(())
    }

    /// Records after `seq`, oldest first; with an account or a round, only their awards.
    pub fn ledger_after(
        &mut self,
        seq: u64,
        account: Option<&Login>,
        round: Option<&RoundRef>,
        limit: usize,
    ) -> Result<Vec<Record>> {
        let links = query!(self, |c| {
            let mut page = ledger::table.filter(ledger::seq.gt(big(seq))).into_boxed();
            if let Some(account) = account {
                page = page.filter(ledger::account.eq(account.as_str()));
            }
            if let Some(round) = round {
                page = page.filter(ledger::round.eq(round.to_string()));
            }
            page.order(ledger::seq).limit(big(limit)).select(ledger::link).load::<String>(c)
        })?;
        links.into_iter().map(decode).collect()
    }

    pub fn balance(&mut self, asset: Asset, holder: &str) -> Result<i64> {
        let amount = balances::table.find((asset.as_str(), holder)).select(balances::amount);
        Ok(query!(self, |c| amount.get_result(c).optional())?.unwrap_or(0))
    }
}
