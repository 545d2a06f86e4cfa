//! Seeds.

use hotpod_market::seed::Seed;
use hotpod_market::{Id, Time};

use super::key;
use super::schema::seeds;
use crate::queries::prelude::*;

impl Tx<'_> {
    pub fn seed(&mut self, order: Id, id: Id) -> Result<Option<Seed>> {
        let found = seeds::table.find(key(id)).filter(seeds::order_id.eq(key(order)));
        one!(self, found.select(seeds::state))
    }

    /// How many are unused and unexpired.
    pub fn open_seeds(&mut self, order: Id, now: Time) -> Result<i64> {
        let open =
            seeds::table.filter(seeds::order_id.eq(key(order)).and(seeds::open_until.ge(now)));
        query!(self, |c| open.count().get_result(c))
    }

    pub fn save_seed(&mut self, seed: &Seed) -> Result<()> {
        let fixed = (
            seeds::id.eq(key(seed.seed_id)),
            seeds::order_id.eq(key(seed.order_id)),
            seeds::number.eq(seed.number()),
            seeds::cell.eq(seed.cell_id.map(|id| id.to_string())),
        );
        let changing = (seeds::open_until.eq(seed.open_until()), seeds::state.eq(encode(seed)?));
        upsert!(self, seeds::table, seeds::id, fixed, changing, row: seed.seed_id)
    }
}
