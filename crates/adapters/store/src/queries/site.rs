//! What the site knows of itself: its keys, and when it was up.

use hotpod_rounds::Outage;

use super::prelude::*;
use crate::schema::{outages, site};

const UP_UNTIL: &str = "up_until";

impl Tx<'_> {
    /// The value stored under `name`, which is `fresh` if there was none.
    pub fn site_value(&mut self, name: &str, fresh: &str) -> Result<String> {
        let row = (site::name.eq(name), site::value.eq(fresh));
        query!(self, |c| insert_into(site::table).values(row).on_conflict_do_nothing().execute(c))?;
        query!(self, |c| site::table.find(name).select(site::value).get_result(c))
    }

    /// The last time that a server said it was up.
    pub fn up_until(&mut self) -> Result<Option<Timestamp>> {
        let value = site::table.find(UP_UNTIL).select(site::value);
        query!(self, |c| value.get_result::<String>(c).optional())?.map(parse).transpose()
    }

    pub fn lock_up_until(&mut self) -> Result<Option<Timestamp>> {
        self.lock(UP_UNTIL)?;
        self.up_until()
    }

    pub fn set_up_until(&mut self, now: Timestamp) -> Result<()> {
        let value = site::value.eq(now.to_string());
        let row = (site::name.eq(UP_UNTIL), value.clone());
        query!(self, |c| insert_into(site::table)
            .values(row)
            .on_conflict(site::name)
            .do_update()
            .set(value)
            .execute(c))
        .map(drop)
    }

    pub fn add_outage(&mut self, outage: Outage) -> Result<()> {
        let row =
            (outages::ended_at.eq(outage.to.millis()), outages::began_at.eq(outage.from.millis()));
        query!(self, |c| insert_into(outages::table)
            .values(row)
            .on_conflict_do_nothing()
            .execute(c))
        .map(drop)
    }

    /// Oldest first.
    pub fn outages_after(&mut self, time: Timestamp) -> Result<Vec<Outage>> {
        let later =
            outages::table.filter(outages::ended_at.gt(time.millis())).order(outages::ended_at);
        let outage = |(to, from)| Outage {
            from: Timestamp::from_millis(from),
            to: Timestamp::from_millis(to),
        };
        Ok(query!(self, |c| later.load::<(i64, i64)>(c))?.into_iter().map(outage).collect())
    }
}
