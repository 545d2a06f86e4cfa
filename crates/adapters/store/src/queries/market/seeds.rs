//! Seeds, and what else a delivery reads with its seed.

use hotpod_market::order::Deal;
use hotpod_market::seed::Seed;
use hotpod_market::{Id, Time};
use serde::Deserialize;

use super::key;
use super::schema::{duplicate_refusals as refusals, providers, seeds};
use crate::queries::prelude::*;

pub struct AroundDelivery {
    pub seed: Option<Seed>,
    /// As its provider lists it.
    pub latency_ms: Option<i64>,
    /// When its provider was refused for duplicates.
    pub refusals: Vec<Time>,
}

impl Tx<'_> {
    pub fn seed(&mut self, order: Id, id: Id) -> Result<Option<Seed>> {
        let found = seeds::table.find(key(id)).filter(seeds::order_id.eq(key(order)));
        one!(self, found.select(seeds::state))
    }

    /// In one statement, since every delivery waits for it under the lock.
    pub fn around_delivery(&mut self, deal: &Deal, seed: Option<Id>) -> Result<AroundDelivery> {
        #[derive(Deserialize)]
        struct Listed {
            profile: Latency,
        }
        #[derive(Deserialize)]
        struct Latency {
            latency_ms: Option<i64>,
        }
        struct Around;
        let (order, account) = (key(deal.order.order_id), deal.provider.login.as_str());
        let seed =
            seeds::table.find(seed.map(key).unwrap_or_default()).filter(seeds::order_id.eq(order));
        let all = providers::table.filter(providers::account.eq(account)).select((
            providers::state,
            seed.select(seeds::state).single_value(),
            refusals::table.find(account).select(refusals::times).single_value(),
        ));
        let (provider, seed, times): (String, Option<String>, Option<String>) =
            query!(self, |c| all.prepared_as::<Around>().get_result(c))?;
        Ok(AroundDelivery {
            seed: seed.map(decode).transpose()?,
            latency_ms: decode::<Listed>(provider)?.profile.latency_ms,
            refusals: times.map(decode).transpose()?.unwrap_or_default(),
        })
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
