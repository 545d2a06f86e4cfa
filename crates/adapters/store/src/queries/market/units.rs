//! Units and their manifests.

use std::collections::BTreeMap;

use diesel::dsl::{count_star, min};
use hotpod_market::manifest::{Check, Manifest};
use hotpod_market::order::Deal;
use hotpod_market::reputation::Decided;
use hotpod_market::unit::{Outcome, Unit, UnitStatus, Verdict};
use hotpod_market::{Id, Time};

use super::schema::{manifests, units};
use super::{Window, id_of, key};
use crate::queries::prelude::*;

impl Tx<'_> {
    pub fn unit(&mut self, order: Id, seq: i64) -> Result<Option<Unit>> {
        one!(self, units::table.find((key(order), seq)).select(units::state))
    }

    pub fn units(&mut self, order: Id, window: Window) -> Result<Vec<Unit>> {
        let own =
            units::order_id.eq(key(order)).and(units::seq.between(window.first(), window.last()));
        all!(self, units::table.filter(own).order(units::seq).select(units::state))
    }

    pub fn undecided_units(&mut self, order: Id) -> Result<Vec<Unit>> {
        let own =
            units::table.filter(units::order_id.eq(key(order)).and(units::decided_at.is_null()));
        all!(self, own.order(units::seq).select(units::state))
    }

    /// The first undecided unit whose number is above `after`.
    pub fn next_undecided_unit(&mut self, order: Id, after: i64) -> Result<Option<Unit>> {
        let later = units::order_id.eq(key(order)).and(units::seq.gt(after));
        let own = units::table.filter(later.and(units::decided_at.is_null()));
        one!(self, own.order(units::seq).limit(1).select(units::state))
    }

    /// The orders on which a buyer has something to decide.
    pub fn orders_awaiting(&mut self, buyer: &Login) -> Result<Vec<Id>> {
        let waiting =
            units::table.filter(units::buyer.eq(buyer.as_str()).and(units::decided_at.is_null()));
        query!(self, |c| waiting.select(units::order_id).distinct().load::<String>(c))?
            .into_iter()
            .map(id_of)
            .collect()
    }

    pub fn save_unit(&mut self, deal: &Deal, unit: &Unit, is_new: bool) -> Result<()> {
        let earning = deal.unit_earning();
        let changing = (
            units::due_after.eq(unit.due_after()),
            units::decided_at.eq(unit.decided_at),
            units::outcome.eq(unit.outcome().map(Outcome::as_str)),
            units::audit.eq(unit.audit.map(Verdict::as_str)),
            units::reject_code.eq(unit.reject_code.map(|code| code.as_str())),
            units::earning.eq(if unit.status == UnitStatus::Accepted { earning } else { 0 }),
            units::state.eq(encode(unit)?),
        );
        if let Some(upload) = unit.upload_id() {
            self.set_purge_after(upload, unit.files_kept_until(deal.order.practice))?;
        }
        let order = key(deal.order.order_id);
        if !is_new {
            return execute!(self, update(units::table.find((order, unit.seq))).set(changing));
        }
        let fixed = (
            units::order_id.eq(order),
            units::seq.eq(unit.seq),
            units::seed.eq(key(unit.seed_id)),
            units::buyer.eq(deal.buyer.login.as_str()),
            units::provider.eq(deal.provider.login.as_str()),
        );
        execute!(self, insert_into(units::table).values((fixed, changing)))
    }

    /// Each one's order and number, the oldest deadline first.
    pub fn units_due(&mut self, now: Time, limit: usize) -> Result<Vec<(Id, i64)>> {
        let due =
            units::table.filter(units::due_after.lt(now)).order((units::due_after, units::seq));
        let rows = query!(self, |c| due
            .limit(big(limit))
            .select((units::order_id, units::seq))
            .load::<(String, i64)>(c))?;
        rows.into_iter().map(|(order, seq)| Ok((id_of(order)?, seq))).collect()
    }

    /// Takes an overdue unit out of the tick's way, `until` a time or until it is next saved.
    pub fn put_off_unit(
        &mut self,
        order: Id,
        seq: i64,
        now: Time,
        until: Option<Time>,
    ) -> Result<()> {
        let row = units::table.find((key(order), seq)).filter(units::due_after.lt(now));
        query!(self, |c| update(row).set(units::due_after.eq(until)).execute(c)).map(drop)
    }

    pub fn next_unit_deadline(&mut self) -> Result<Option<Time>> {
        let waiting = units::table.filter(units::due_after.is_not_null());
        query!(self, |c| waiting.select(min(units::due_after)).get_result(c))
    }

    /// What a provider earned by accepts from a time on.
    pub fn earned_since(&mut self, provider: &Login, since: Time) -> Result<i64> {
        let recent = units::table
            .filter(units::provider.eq(provider.as_str()).and(units::decided_at.ge(since)));
        query!(self, |c| recent.select(super::total("earning")).get_result(c))
    }

    /// A provider's units that were decided from a time on, gathered by order and outcome.
    pub fn decided_since(&mut self, provider: &Login, since: Time) -> Result<Vec<Decided>> {
        type Row = (String, Option<String>, Option<String>, Option<String>, Option<i64>, i64);
        let recent = units::table
            .filter(units::provider.eq(provider.as_str()).and(units::decided_at.ge(since)));
        let groups = recent
            .filter(units::outcome.is_not_null())
            .group_by((units::order_id, units::outcome, units::audit, units::reject_code))
            .select((
                units::order_id,
                units::outcome,
                units::audit,
                units::reject_code,
                min(units::decided_at),
                count_star(),
            ));
        let decided = |(order, outcome, audit, code, at, count): Row| {
            Ok(Decided {
                order_id: id_of(order)?,
                outcome: parse(outcome.unwrap_or_default())?,
                audit: audit.map(parse).transpose()?,
                reject_code: code.map(parse).transpose()?,
                at: at.unwrap_or(since),
                count,
            })
        };
        query!(self, |c| groups.load::<Row>(c))?.into_iter().map(decided).collect()
    }

    /// How many of a buyer's rejects of a provider's units an audit gave each verdict.
    pub fn audited_rejects(&mut self) -> Result<BTreeMap<(Login, Login, Verdict), i64>> {
        let audited = units::table.filter(units::audit.is_not_null());
        let groups = audited
            .filter(units::outcome.eq(Outcome::RejectedByBuyer.as_str()))
            .group_by((units::buyer, units::provider, units::audit))
            .select((units::buyer, units::provider, units::audit, count_star()));
        let rows = query!(self, |c| groups.load::<(String, String, Option<String>, i64)>(c))?;
        rows.into_iter()
            .map(|(buyer, provider, audit, count)| {
                Ok(((parse(buyer)?, parse(provider)?, parse(audit.unwrap_or_default())?), count))
            })
            .collect()
    }

    pub fn add_manifest(
        &mut self,
        order: Id,
        unit: &Unit,
        manifest: &Manifest,
        checks: &[Check],
    ) -> Result<()> {
        let row = (
            manifests::order_id.eq(key(order)),
            manifests::seq.eq(unit.seq),
            manifests::canonical.eq(&manifest.canonical),
            manifests::checks.eq(encode(&checks)?),
        );
        execute!(self, insert_into(manifests::table).values(row))?;
        manifest.files().iter().try_for_each(|file| self.add_file_hash(file.sha256))
    }

    /// Each one's canonical text and checks, in the order of their units.
    pub fn manifests(&mut self, order: Id, window: Window) -> Result<Vec<(String, Vec<Check>)>> {
        let numbered = self.numbered_manifests(order, window)?;
        Ok(numbered.into_iter().map(|(_, canonical, checks)| (canonical, checks)).collect())
    }
}
