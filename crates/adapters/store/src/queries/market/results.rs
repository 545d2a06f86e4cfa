//! The checks on units' files: their queue, their results, videos' fingerprints, and pauses.

use diesel::dsl::{max, min};
use hotpod_inspection::likeness::{Fingerprint, Sketch};
use hotpod_inspection::{Profile, Row};
use hotpod_market::order::Deal;
use hotpod_market::{Id, Time};

use super::schema::{fingerprints, pauses, unit_results as results};
use super::{Window, id_of, key};
use crate::queries::prelude::*;

/// A unit whose checks are due.
#[derive(Debug, Clone)]
pub struct DueChecks {
    pub order: Id,
    pub seq: i64,
    /// How often they were started before.
    pub attempts: i64,
    pub profile: Option<Profile>,
}

impl Tx<'_> {
    /// They wait behind their own provider's units, and behind one of each other's.
    pub fn add_checks(
        &mut self,
        deal: &Deal,
        seq: i64,
        profile: Option<&Profile>,
        now: Time,
    ) -> Result<()> {
        let provider = deal.provider.login.as_str();
        let practice = deal.order.practice;
        let waiting = results::table
            .filter(results::run_at.is_not_null().and(results::practice.eq(practice)));
        let front: Option<i64> =
            query!(self, |c| waiting.select(min(results::turn)).get_result(c))?;
        let own = waiting.filter(results::provider.eq(provider)).select(max(results::turn));
        let last: Option<i64> = query!(self, |c| own.get_result(c))?;
        let row = (
            results::provider.eq(provider),
            results::practice.eq(practice),
            results::turn.eq(last.or(front).map_or(0, |turn| turn + 1)),
            results::order_id.eq(key(deal.order.order_id)),
            results::seq.eq(seq),
            results::run_at.eq(now),
            results::attempts.eq(0),
            results::profile.eq(encode(&profile)?),
        );
        query!(self, |c| insert_into(results::table).values(row).execute(c)).map(drop)
    }

    /// Those whose turn it is.
    pub fn checks_due(&mut self, now: Time) -> Result<Option<DueChecks>> {
        let due = results::table
            .filter(results::run_at.le(now))
            .order((results::practice, results::turn));
        let due =
            due.select((results::order_id, results::seq, results::attempts, results::profile));
        let found = query!(self, |c| due.first::<(String, i64, i64, String)>(c).optional())?;
        let read = |(order, seq, attempts, profile): (String, _, _, String)| {
            Ok(DueChecks { order: id_of(order)?, seq, attempts, profile: decode(profile)? })
        };
        found.map(read).transpose()
    }

    /// Counts this attempt, and keeps others from another `until` a time.
    pub fn put_off_checks(&mut self, due: &DueChecks, until: Time) -> Result<()> {
        let row =
            results::table.find((key(due.order), due.seq)).filter(results::run_at.is_not_null());
        let changes = (results::run_at.eq(until), results::attempts.eq(due.attempts + 1));
        query!(self, |c| update(row).set(changes).execute(c)).map(drop)
    }

    /// False if another run's came first.
    pub fn set_results(&mut self, order: Id, seq: i64, rows: &[Row]) -> Result<bool> {
        let row = results::table.find((key(order), seq)).filter(results::run_at.is_not_null());
        let changes = (results::run_at.eq(None::<Time>), results::checks.eq(encode(&rows)?));
        Ok(query!(self, |c| update(row).set(changes).execute(c))? == 1)
    }

    /// By the number of each unit in custody. It has no rows until its checks have run.
    pub fn results(&mut self, order: Id, window: Window) -> Result<Vec<(i64, Option<Vec<Row>>)>> {
        let own = results::order_id
            .eq(key(order))
            .and(results::seq.between(window.first(), window.last()));
        let own =
            results::table.filter(own).order(results::seq).select((results::seq, results::checks));
        let rows = query!(self, |c| own.load::<(i64, Option<String>)>(c))?;
        rows.into_iter().map(|(seq, rows)| Ok((seq, rows.map(decode).transpose()?))).collect()
    }

    pub fn save_fingerprint(
        &mut self,
        id: &str,
        sketch: &Sketch,
        print: &Fingerprint,
    ) -> Result<()> {
        let changing = (
            fingerprints::sketch.eq(sketch.to_string()),
            fingerprints::print.eq(print.to_string()),
        );
        upsert!(self, fingerprints::table, fingerprints::id, fingerprints::id.eq(id), changing)
    }

    /// By id.
    pub fn sketches_after(&mut self, id: &str, limit: usize) -> Result<Vec<(String, Sketch)>> {
        let page = fingerprints::table.filter(fingerprints::id.gt(id)).order(fingerprints::id);
        let page = page.limit(big(limit)).select((fingerprints::id, fingerprints::sketch));
        let rows = query!(self, |c| page.load::<(String, String)>(c))?;
        rows.into_iter().map(|(id, sketch)| Ok((id, parse(sketch)?))).collect()
    }

    pub fn fingerprint(&mut self, id: &str) -> Result<Fingerprint> {
        let print = fingerprints::table.find(id).select(fingerprints::print);
        parse(query!(self, |c| print.get_result::<String>(c))?)
    }

    pub fn add_pause(&mut self, order: Id, seq: i64, now: Time) -> Result<()> {
        let row = (pauses::order_id.eq(key(order)), pauses::seq.eq(seq), pauses::paused_at.eq(now));
        query!(self, |c| insert_into(pauses::table).values(row).on_conflict_do_nothing().execute(c))
            .map(drop)
    }

    pub fn remove_pause(&mut self, order: Id, seq: i64) -> Result<()> {
        query!(self, |c| delete(pauses::table.find((key(order), seq))).execute(c)).map(drop)
    }

    /// Each one's order, number and time, the oldest first.
    pub fn pauses(&mut self, limit: usize) -> Result<Vec<(Id, i64, Time)>> {
        let oldest = pauses::table
            .order((pauses::paused_at, pauses::order_id, pauses::seq))
            .limit(big(limit));
        let rows = query!(self, |c| oldest.load::<(String, i64, Time)>(c))?;
        rows.into_iter().map(|(order, seq, at)| Ok((id_of(order)?, seq, at))).collect()
    }
}
