//! What the site knows of itself: its keys, and when it was up.

use hotpod_rounds::Outage;

use super::prelude::*;
use crate::schema::{outages, site};
use crate::tx::LOG_LOCK;

pub(super) const BOARD: &str = "board_version";
const UP_UNTIL: &str = "up_until";

impl Tx<'_> {
    pub fn site_value(&mut self, name: &str) -> Result<Option<String>> {
        query!(self, |c| site::table.find(name).select(site::value).get_result(c).optional())
    }

    /// No other writer gets this value until the transaction ends.
    pub fn lock_site_value(&mut self, name: &str) -> Result<Option<String>> {
        self.lock(name)?;
        self.site_value(name)
    }

    pub fn set_site_value(&mut self, name: &str, value: &str) -> Result<()> {
        let row = (site::name.eq(name), site::value.eq(value));
        let change = site::value.eq(value);
        query!(self, |c| insert_into(site::table)
            .values(row)
            .on_conflict(site::name)
            .do_update()
            .set(change)
            .execute(c))
        .map(drop)
    }

    /// The one lock on everything that is numbered site-wide: the ledger, events, the board and
    /// the directory's versions.
    pub(crate) fn lock_log(&mut self) -> Result<()> {
        if !self.has_log_lock {
            self.lock(LOG_LOCK)?;
            self.has_log_lock = true;
        }
        Ok(())
    }

    /// A number that changes whenever any round's stage, terms or deadlines do.
    pub fn board_version(&mut self) -> Result<u64> {
        self.site_value(BOARD)?.map_or(Ok(0), parse)
    }

    pub fn change_board(&mut self) -> Result<()> {
        self.lock_log()?;
        let version = self.board_version()? + 1;
        self.set_site_value(BOARD, &version.to_string())
    }

    /// The last time that a server said it was up.
    pub fn up_until(&mut self) -> Result<Option<Timestamp>> {
        self.site_value(UP_UNTIL)?.map(parse).transpose()
    }

    pub fn lock_up_until(&mut self) -> Result<Option<Timestamp>> {
        self.lock_site_value(UP_UNTIL)?.map(parse).transpose()
    }

    pub fn set_up_until(&mut self, now: Timestamp) -> Result<()> {
        self.set_site_value(UP_UNTIL, &now.to_string())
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
