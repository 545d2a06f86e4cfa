//! The ledger's chain of credits, the balances that it adds up to, and wishes for a grant.

use hotpod_market::admin::{CreditRequest, DeclinedRequest};
use hotpod_market::credits::{self, Balance, Record};
use hotpod_primitives::chain::{Head, Link};
use hotpod_wire::ledger::Asset;
use serde::de::IgnoredAny;

use super::schema::{
    credit_ledger as ledger, credit_requests as requests, declined_credit_requests as declined,
    wallets,
};
use crate::queries::prelude::*;

impl Tx<'_> {
    pub fn credit_head(&mut self) -> Result<Head> {
        let last: Result<Option<Link<IgnoredAny>>> =
            one!(self, ledger::table.order(ledger::seq.desc()).limit(1).select(ledger::link));
        Ok(last?.map(|link| Head { length: link.seq, hash: link.hash }).unwrap_or_default())
    }

    /// The head to append to. No other writer gets it until this transaction ends.
    pub fn lock_credits(&mut self) -> Result<Head> {
        self.lock_log()?;
        self.credit_head()
    }

    /// `once` is an operator's idempotency key.
    pub fn append_credits(&mut self, record: &Record, once: Option<&str>) -> Result<()> {
        let moved = &record.body.cause;
        let row = (
            ledger::seq.eq(big(record.seq)),
            ledger::buyer.eq(moved.buyer.as_ref().map(Login::as_str)),
            ledger::earner.eq(moved.earner.as_ref().map(Login::as_str)),
            ledger::once.eq(once),
            ledger::link.eq(encode(record)?),
        );
        execute!(self, insert_into(ledger::table).values(row))?;
        // What an order still holds is in its own row.
        let held = moved.order_id.map(credits::reserved);
        self.post(record.body.postings.iter().filter(|one| Some(&one.holder) != held.as_ref()))?;
        let Some(buyer) = &moved.buyer else { return Ok(()) };
        let Balance { reserved_units: reserved, spent_units: spent, .. } = moved.change();
        let first = (
            wallets::account.eq(buyer.as_str()),
            wallets::reserved.eq(reserved),
            wallets::spent.eq(spent),
        );
        let more = (
            wallets::reserved.eq(wallets::reserved + reserved),
            wallets::spent.eq(wallets::spent + spent),
        );
        let insert = insert_into(wallets::table).values(first).on_conflict(wallets::account);
        execute!(self, insert.do_update().set(more))
    }

    pub fn credits_moved_once(&mut self, once: &str) -> Result<Option<Record>> {
        one!(self, ledger::table.filter(ledger::once.eq(once)).select(ledger::link))
    }

    pub fn credits(&mut self, holder: &str) -> Result<i64> {
        self.balance(Asset::Credits, holder)
    }

    pub fn wallet(&mut self, account: &Login) -> Result<Balance> {
        let sums =
            wallets::table.find(account.as_str()).select((wallets::reserved, wallets::spent));
        let (reserved_units, spent_units) =
            query!(self, |c| sums.get_result(c).optional())?.unwrap_or_default();
        Ok(Balance {
            available_units: self.credits(&credits::available(account))?,
            reserved_units,
            spent_units,
        })
    }

    /// Newest first.
    pub fn credit_lines(
        &mut self,
        account: &Login,
        as_earner: bool,
        before: i64,
        limit: usize,
    ) -> Result<Vec<Record>> {
        let page = ledger::table.filter(ledger::seq.lt(before)).order(ledger::seq.desc());
        let page = page.limit(big(limit)).select(ledger::link);
        if as_earner {
            all!(self, page.filter(ledger::earner.eq(account.as_str())))
        } else {
            all!(self, page.filter(ledger::buyer.eq(account.as_str())))
        }
    }

    /// Oldest first.
    pub fn credit_ledger_after(&mut self, seq: u64, limit: usize) -> Result<Vec<Record>> {
        let page = ledger::table.filter(ledger::seq.gt(big(seq))).order(ledger::seq);
        all!(self, page.limit(big(limit)).select(ledger::link))
    }

    pub fn credit_request(&mut self, account: &Login) -> Result<Option<CreditRequest>> {
        one!(self, requests::table.find(account.as_str()).select(requests::state))
    }

    /// Oldest first.
    pub fn credit_requests(&mut self, limit: usize) -> Result<Vec<CreditRequest>> {
        all!(
            self,
            requests::table.order(requests::created_at).limit(big(limit)).select(requests::state)
        )
    }

    pub fn save_credit_request(&mut self, request: &CreditRequest) -> Result<()> {
        let changing =
            (requests::created_at.eq(request.created_at), requests::state.eq(encode(request)?));
        upsert!(
            self,
            requests::table,
            requests::account,
            requests::account.eq(request.account.as_str()),
            changing
        )
    }

    pub fn declined_credit_request(&mut self, account: &Login) -> Result<Option<DeclinedRequest>> {
        one!(self, declined::table.find(account.as_str()).select(declined::state))
    }

    /// None forgets the last one.
    pub fn set_declined_credit_request(
        &mut self,
        account: &Login,
        request: Option<&DeclinedRequest>,
    ) -> Result<()> {
        query!(self, |c| delete(declined::table.find(account.as_str())).execute(c))?;
        let Some(request) = request else { return Ok(()) };
        let row = (declined::account.eq(account.as_str()), declined::state.eq(encode(request)?));
        query!(self, |c| insert_into(declined::table).values(row).execute(c)).map(drop)
    }

    pub fn remove_credit_request(&mut self, account: &Login) -> Result<bool> {
        Ok(query!(self, |c| delete(requests::table.find(account.as_str())).execute(c))? == 1)
    }
}
