//! What the market keeps of an account: its flags, links, keys and tasks.

use hotpod_market::admin::{Ties, Trader};
use hotpod_market::key::Key;
use hotpod_market::terms::Task;
use hotpod_market::{Id, Time};

use super::schema::{account_links, duplicate_refusals, market_keys, tasks, traders};
use crate::queries::prelude::*;
use crate::schema::accounts;

diesel::allow_tables_to_appear_in_same_query!(accounts, market_keys);

impl Tx<'_> {
    pub fn has_account(&mut self, account: &Login) -> Result<bool> {
        let found = diesel::dsl::exists(accounts::table.find(account.as_str()));
        query!(self, |c| diesel::select(found).get_result(c))
    }

    pub fn trader(&mut self, account: &Login) -> Result<Option<Trader>> {
        one!(self, traders::table.find(account.as_str()).select(traders::state))
    }

    pub fn traders_after(&mut self, after: &str, limit: usize) -> Result<Vec<Trader>> {
        let page = traders::table.filter(traders::account.gt(after)).order(traders::account);
        all!(self, page.limit(big(limit)).select(traders::state))
    }

    pub fn save_trader(&mut self, trader: &Trader) -> Result<()> {
        let changing =
            (traders::operator_owned.eq(trader.operator_owned), traders::state.eq(encode(trader)?));
        upsert!(
            self,
            traders::table,
            traders::account,
            traders::account.eq(trader.account.as_str()),
            changing
        )
    }

    pub fn links_of(&mut self, account: &Login) -> Result<Vec<Login>> {
        let own = account_links::table.filter(account_links::account.eq(account.as_str()));
        query!(self, |c| own.select(account_links::other).load::<String>(c))?
            .into_iter()
            .map(parse)
            .collect()
    }

    pub fn set_link(&mut self, [one, other]: &[Login; 2], linked: bool) -> Result<()> {
        for (one, other) in [(one.as_str(), other.as_str()), (other.as_str(), one.as_str())] {
            let row = (account_links::account.eq(one), account_links::other.eq(other));
            query!(self, |c| if linked {
                insert_into(account_links::table).values(row).on_conflict_do_nothing().execute(c)
            } else {
                delete(account_links::table.find((one, other))).execute(c)
            })?;
        }
        Ok(())
    }

    /// The links of one `account`, or of all, and every account of the operators.
    pub fn ties(&mut self, account: Option<&Login>) -> Result<Ties> {
        let appointed = accounts::table.filter(accounts::operator).select(accounts::login);
        let owned = traders::table.filter(traders::operator_owned).select(traders::account);
        let mut ties = Ties::default();
        for operator in query!(self, |c| appointed.union_all(owned).load::<String>(c))? {
            ties.operators.insert(parse(operator)?);
        }
        let links: Vec<(String, String)> = query!(self, |c| match account {
            Some(own) =>
                account_links::table.filter(account_links::account.eq(own.as_str())).load(c),
            None => account_links::table.load(c),
        })?;
        for (one, other) in links {
            ties.links.extend([(parse(&one)?, parse(&other)?), (parse(&other)?, parse(&one)?)]);
        }
        Ok(ties)
    }

    pub fn add_market_key(&mut self, account: &Login, hash: Digest, key: &Key) -> Result<()> {
        let row = (
            market_keys::hash.eq(hash.to_string()),
            market_keys::id.eq(key.key_id.to_string()),
            market_keys::account.eq(account.as_str()),
            market_keys::state.eq(encode(key)?),
        );
        query!(self, |c| insert_into(market_keys::table).values(row).execute(c)).map(drop)
    }

    pub fn save_market_key(&mut self, key: &Key) -> Result<()> {
        let row = market_keys::table.filter(market_keys::id.eq(key.key_id.to_string()));
        let state = encode(key)?;
        query!(self, |c| update(row).set(market_keys::state.eq(state)).execute(c)).map(drop)
    }

    /// The key with this hash and its account, unless that account is suspended.
    pub fn market_key(&mut self, hash: Digest) -> Result<Option<(Login, Key)>> {
        let found = market_keys::table
            .inner_join(accounts::table.on(accounts::login.eq(market_keys::account)))
            .filter(market_keys::hash.eq(hash.to_string()).and(accounts::suspended.eq(false)))
            .select((market_keys::account, market_keys::state));
        let row = query!(self, |c| found.get_result::<(String, String)>(c).optional())?;
        row.map(|(account, key)| Ok((parse(account)?, decode(key)?))).transpose()
    }

    /// Without its robots' credentials.
    pub fn market_keys_of(&mut self, account: &Login) -> Result<Vec<Key>> {
        let own = market_keys::table.filter(market_keys::account.eq(account.as_str()));
        let keys: Result<Vec<Key>> = all!(self, own.select(market_keys::state));
        Ok(keys?.into_iter().filter(|key| key.cell.is_none()).collect())
    }

    pub fn task(&mut self, account: &Login, id: Id) -> Result<Option<Task>> {
        one!(self, tasks::table.find((account.as_str(), id.to_string())).select(tasks::state))
    }

    pub fn tasks_of(&mut self, account: &Login) -> Result<Vec<Task>> {
        all!(self, tasks::table.filter(tasks::account.eq(account.as_str())).select(tasks::state))
    }

    pub fn save_task(&mut self, account: &Login, task: &Task) -> Result<()> {
        let fixed = (tasks::account.eq(account.as_str()), tasks::id.eq(task.task_id.to_string()));
        upsert!(
            self,
            tasks::table,
            (tasks::account, tasks::id),
            fixed,
            tasks::state.eq(encode(task)?)
        )
    }

    pub fn remove_task(&mut self, account: &Login, id: Id) -> Result<()> {
        let row = tasks::table.find((account.as_str(), id.to_string()));
        query!(self, |c| delete(row).execute(c)).map(drop)
    }

    pub fn duplicate_refusals(&mut self, account: &Login) -> Result<Option<Vec<Time>>> {
        one!(
            self,
            duplicate_refusals::table.find(account.as_str()).select(duplicate_refusals::times)
        )
    }

    pub fn set_duplicate_refusals(&mut self, account: &Login, when: &[Time]) -> Result<()> {
        use duplicate_refusals::{account as key, table, times};
        upsert!(self, table, key, key.eq(account.as_str()), times.eq(encode(&when)?))
    }
}
