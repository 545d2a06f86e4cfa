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

    /// A seed is saved when it is issued, and once more when it is used.
    pub fn save_seed(&mut self, seed: &Seed) -> Result<()> {
        let id = key(seed.seed_id);
        let changing = (seeds::open_until.eq(seed.open_until()), seeds::state.eq(encode(seed)?));
        if seed.used_by_unit.is_some() {
            return execute!(self, update(seeds::table.find(id)).set(changing));
        }
        let fixed = (
            seeds::id.eq(id),
            seeds::order_id.eq(key(seed.order_id)),
            seeds::number.eq(seed.number()),
            seeds::cell.eq(seed.cell_id.map(|id| id.to_string())),
        );
        execute!(self, insert_into(seeds::table).values((fixed, changing)))
    }
}
