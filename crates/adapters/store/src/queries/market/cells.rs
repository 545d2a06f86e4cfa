//! Cell keys, robots, their pairings, and what may be used only once.

use hotpod_market::cell_key::CellKey;
use hotpod_market::key::Key;
use hotpod_market::robot::{Pairing, Robot};
use hotpod_market::seed::Seed;
use hotpod_market::{Id, Time};

use super::schema::{cell_keys, cells, market_keys, pairings, seeds, single_uses};
use crate::queries::prelude::*;

impl Tx<'_> {
    pub fn market_key_by_id(&mut self, id: Id) -> Result<Option<Key>> {
        let found = market_keys::table.filter(market_keys::id.eq(id.to_string()));
        one!(self, found.select(market_keys::state))
    }

    pub fn cell_key(&mut self, account: &Login, id: &str) -> Result<Option<CellKey>> {
        let own = cell_keys::table.find(id).filter(cell_keys::account.eq(account.as_str()));
        one!(self, own.select(cell_keys::state))
    }

    pub fn cell_keys_of(&mut self, account: &Login) -> Result<Vec<CellKey>> {
        let own = cell_keys::table.filter(cell_keys::account.eq(account.as_str()));
        all!(self, own.select(cell_keys::state))
    }

    pub fn save_cell_key(&mut self, account: &Login, key: &CellKey) -> Result<()> {
        let fixed = (
            cell_keys::id.eq(&key.key_id),
            cell_keys::account.eq(account.as_str()),
            cell_keys::fingerprint.eq(key.fingerprint.to_string()),
        );
        upsert!(self, cell_keys::table, cell_keys::id, fixed, cell_keys::state.eq(encode(key)?))
    }

    pub fn robot(&mut self, account: &Login, id: Id) -> Result<Option<Robot>> {
        let own = cells::table.find(id.to_string()).filter(cells::account.eq(account.as_str()));
        one!(self, own.select(cells::state))
    }

    pub fn robots_of(&mut self, account: &Login) -> Result<Vec<Robot>> {
        all!(self, cells::table.filter(cells::account.eq(account.as_str())).select(cells::state))
    }

    pub fn save_robot(&mut self, account: &Login, robot: &Robot) -> Result<()> {
        let fixed =
            (cells::id.eq(robot.cell.cell_id.to_string()), cells::account.eq(account.as_str()));
        upsert!(self, cells::table, cells::id, fixed, cells::state.eq(encode(robot)?))
    }

    /// How many of an order's open seeds a robot drew.
    pub fn open_seeds_of(&mut self, cell: Id, order: Id, now: Time) -> Result<i64> {
        let open = seeds::order_id.eq(super::key(order)).and(seeds::open_until.ge(now));
        let own = seeds::table.filter(open.and(seeds::cell.eq(cell.to_string())));
        query!(self, |c| own.count().get_result(c))
    }

    /// The seeds that a robot has open, on any order.
    pub fn seeds_held_by(&mut self, cell: Id, now: Time) -> Result<Vec<Seed>> {
        let held = seeds::open_until.ge(now).and(seeds::cell.eq(cell.to_string()));
        all!(self, seeds::table.filter(held).order(seeds::number).select(seeds::state))
    }

    /// Saves a seed that ends unused, before its time.
    pub fn close_seed(&mut self, seed: &Seed) -> Result<()> {
        let changes = (seeds::open_until.eq(None::<Time>), seeds::state.eq(encode(seed)?));
        let row = seeds::table.find(super::key(seed.seed_id));
        query!(self, |c| update(row).set(changes).execute(c)).map(drop)
    }

    /// False if its user code is taken.
    pub fn add_pairing(&mut self, device: Digest, pairing: &Pairing) -> Result<bool> {
        let row = (
            pairings::id.eq(pairing.robot.cell_id.to_string()),
            pairings::device.eq(device.to_string()),
            pairings::user_code.eq(&pairing.robot.user_code),
            pairings::invited_by.eq(pairing.invited_by.as_ref().map(Login::as_str)),
            pairings::address.eq(&pairing.robot.address),
            pairings::started_at.eq(hotpod_market::seconds(pairing.request.started_at)),
            pairings::state.eq(encode(pairing)?),
        );
        let insert = insert_into(pairings::table).values(row).on_conflict_do_nothing();
        Ok(query!(self, |c| insert.execute(c))? == 1)
    }

    pub fn save_pairing(&mut self, pairing: &Pairing) -> Result<()> {
        let row = pairings::table.find(pairing.robot.cell_id.to_string());
        let state = pairings::state.eq(encode(pairing)?);
        query!(self, |c| update(row).set(state).execute(c)).map(drop)
    }

    /// By its id or its user code.
    pub fn pairing(&mut self, name: &str) -> Result<Option<Pairing>> {
        let found = pairings::table.filter(pairings::id.eq(name).or(pairings::user_code.eq(name)));
        one!(self, found.select(pairings::state))
    }

    pub fn pairing_of_device(&mut self, device: Digest) -> Result<Option<Pairing>> {
        let found = pairings::table.filter(pairings::device.eq(device.to_string()));
        one!(self, found.select(pairings::state))
    }

    pub fn pairings_invited_by(&mut self, account: &Login) -> Result<Vec<Pairing>> {
        let own = pairings::table.filter(pairings::invited_by.eq(account.as_str()));
        all!(self, own.order(pairings::started_at).select(pairings::state))
    }

    /// How many an address started with no connect token, after a time.
    pub fn pairings_from(&mut self, address: &str, since: Time) -> Result<i64> {
        let recent = pairings::address.eq(address).and(pairings::started_at.gt(since));
        let uninvited = pairings::table.filter(recent.and(pairings::invited_by.is_null()));
        query!(self, |c| uninvited.count().get_result(c))
    }

    pub fn forget_pairings_before(&mut self, time: Time) -> Result<()> {
        let old = pairings::table.filter(pairings::started_at.lt(time));
        query!(self, |c| delete(old).execute(c)).map(drop)
    }

    /// Remembers `name` through the second `last`. False if it is remembered already.
    pub fn remember(&mut self, name: &str, account: &str, now: Time, last: Time) -> Result<bool> {
        let old = single_uses::table.filter(single_uses::expires_at.lt(now));
        query!(self, |c| delete(old).execute(c))?;
        let row = (
            single_uses::hash.eq(Digest::of(name).to_string()),
            single_uses::account.eq(account),
            single_uses::expires_at.eq(last),
        );
        let insert = insert_into(single_uses::table).values(row).on_conflict_do_nothing();
        Ok(query!(self, |c| insert.execute(c))? == 1)
    }

    /// Forgets `name`, and gives the account that it was remembered for.
    pub fn spend(&mut self, name: &str, now: Time) -> Result<Option<Login>> {
        let hash = Digest::of(name).to_string();
        let row = || single_uses::table.find(&hash).filter(single_uses::expires_at.ge(now));
        let found = query!(self, |c| row()
            .select(single_uses::account)
            .get_result::<String>(c)
            .optional())?;
        query!(self, |c| delete(row()).execute(c))?;
        found.map(parse).transpose()
    }
}
