//! The track record: the last twelve months, in a row for each platform and unit type.

use std::collections::{BTreeMap, BTreeSet};

use hotpod_primitives::Login;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    BuyerRecord, Counted, Decided, MIN_BUYERS, MIN_UNITS, Rater, Score, WINDOW_DAYS, median, rate,
};
use crate::order::ShortClose;
use crate::provider::{Platform, UnitType};
use crate::unit::{Outcome, RejectCode, Verdict};
use crate::{DAY, Time, count};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TrackRecord {
    pub window_days: i64,
    pub since: Time,
    /// A count.
    pub min_units: i64,
    pub min_buyers: i64,
    pub score: Score,
    pub rows: Vec<Row>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Family {
    pub family: String,
    pub count: i64,
}

/// With fewer than three buyers it is `withheld`: whatever would show their decisions is null.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "TrackRow")]
pub struct Row {
    pub platform: String,
    pub platform_id: String,
    pub unit_type: UnitType,
    pub units_decided: i64,
    pub withheld: bool,
    pub accepted_by_buyer: Option<i64>,
    pub accepted_auto: Option<i64>,
    pub accepted_by_admin: Option<i64>,
    pub rejected: Option<i64>,
    pub reversed: Option<i64>,
    pub accept_rate: Option<f64>,
    pub buyer_accept_rate: Option<f64>,
    pub auto_accept_rate: Option<f64>,
    pub reversal_rate: Option<f64>,
    pub top_reject_families: Option<Vec<Family>>,
    pub rejects_overturned_by_audit: Option<i64>,
    pub accepts_failed_by_audit: Option<i64>,
    pub short_closes: i64,
    /// A count.
    pub short_units: i64,
    pub disputes_lost: Option<i64>,
    pub buyers: Option<i64>,
    pub repeat_buyers: Option<i64>,
    pub lead_time_orders: i64,
    pub lead_time_sec: Option<i64>,
    pub enough: bool,
}

/// One that awaits an audit counts once a reject is upheld, and never if one is overturned.
fn short_close((deal, decided): &Counted, since: Time) -> Option<ShortClose> {
    let found = |verdict| {
        decided.iter().any(|units| units.outcome.is_rejected() && units.audit == Some(verdict))
    };
    let stands = |close: &ShortClose| {
        !close.awaits_audit || (found(Verdict::Reject) && !found(Verdict::Accept))
    };
    deal.short_close.filter(|close| close.at >= since && stands(close))
}

fn recent<'a>((_, decided): &'a Counted, since: Time) -> impl Iterator<Item = &'a Decided> {
    decided.iter().filter(move |units| units.at >= since)
}

impl TrackRecord {
    pub fn units_decided(&self) -> i64 {
        self.rows.iter().map(|row| row.units_decided).sum()
    }

    /// The accept rate of the rows that are not withheld, in which a reversed unit is not accepted.
    pub fn accept_rate(&self) -> Option<f64> {
        let shown = || self.rows.iter().filter(|row| !row.withheld);
        let accepts = shown()
            .flat_map(|row| [row.accepted_by_buyer, row.accepted_auto, row.accepted_by_admin]);
        let decided = shown().map(|row| row.units_decided).sum();
        rate(accepts.flatten().sum(), decided).filter(|_| decided >= MIN_UNITS)
    }

    pub(super) fn new(
        counted: &[Counted],
        related: bool,
        rater: impl Fn(&Login) -> Rater,
        since: Time,
    ) -> Self {
        let mut records = BTreeMap::new();
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for one @ (deal, _) in counted {
            let order = &deal.order;
            let buyer = &deal.buyer.login;
            groups.entry((&order.platform, order.unit_type)).or_default().push(one);
            let fresh = || BuyerRecord::new(rater(buyer), related);
            for units in recent(one, since) {
                let record = records.entry(buyer).or_insert_with(fresh);
                record.add(units.outcome, units.audit, units.count, order.unit_price_units);
            }
            if let Some(close) = short_close(one, since) {
                let record = records.entry(buyer).or_insert_with(fresh);
                record.add_short_close(
                    close.units_left,
                    deal.counts.delivered,
                    order.unit_price_units,
                );
            }
        }
        let rows =
            groups.iter().map(|((platform, unit), orders)| row(platform, *unit, orders, since));
        let mut rows: Vec<_> =
            rows.filter(|row| row.units_decided + row.short_closes > 0).collect();
        rows.sort_by_key(|row| -row.units_decided);
        let (score, _) = Score::of(&Vec::from_iter(records.into_values()));
        Self {
            window_days: WINDOW_DAYS,
            since,
            min_units: MIN_UNITS,
            min_buyers: MIN_BUYERS,
            score,
            rows,
        }
    }
}

fn row(platform: &str, unit_type: UnitType, orders: &[&Counted], since: Time) -> Row {
    let decided = || orders.iter().flat_map(|one| recent(one, since).map(|units| (one.0, units)));
    let total = |is: &dyn Fn(&Decided) -> bool| -> i64 {
        decided().filter(|(_, units)| is(units)).map(|(_, units)| units.count).sum()
    };
    let n = total(&|_| true);
    let of = |outcome| total(&|units| units.outcome == outcome);
    let deciders = BTreeSet::from_iter(decided().map(|(deal, _)| &deal.buyer.login));
    let withheld = count(deciders.len()) < MIN_BUYERS;
    let shown = |number: i64| (!withheld).then_some(number);
    let share = |part| rate(shown(part)?, n).filter(|_| n >= MIN_UNITS);

    let mut weeks = BTreeMap::<_, BTreeSet<_>>::new();
    let mut families = BTreeMap::new();
    let mut lost = BTreeSet::new();
    for (deal, units) in decided() {
        if units.outcome.is_accepted() {
            // Weeks start on Monday, and day 0 was a Thursday.
            weeks
                .entry(&deal.buyer.login)
                .or_default()
                .insert((deal.order.requested_at / DAY + 3) / 7);
        } else if units.outcome.is_rejected() {
            *families
                .entry(units.reject_code.unwrap_or(RejectCode::Other).family())
                .or_insert(0) += units.count;
        }
        if deal.dispute.is_some()
            && matches!(units.outcome, Outcome::RejectedByAdmin | Outcome::Reversed)
        {
            lost.insert(deal.order.order_id);
        }
    }
    let mut families = Vec::from_iter(
        families.into_iter().map(|(family, count)| Family { family: family.into(), count }),
    );
    families.sort_by_key(|family| -family.count);
    families.truncate(3);
    let closes = Vec::from_iter(orders.iter().filter_map(|one| short_close(one, since)));
    let leads = Vec::from_iter(orders.iter().filter_map(|(deal, _)| {
        Some(deal.first_delivered_at.filter(|at| *at >= since)? - deal.order.responded_at?)
    }));
    Row {
        platform: platform.into(),
        platform_id: Platform::labelled(platform).platform_id,
        unit_type,
        units_decided: n,
        withheld,
        accepted_by_buyer: shown(of(Outcome::AcceptedByBuyer)),
        accepted_auto: shown(of(Outcome::AcceptedAuto)),
        accepted_by_admin: shown(of(Outcome::AcceptedByAdmin)),
        rejected: shown(total(&|units| units.outcome.is_rejected())),
        reversed: shown(of(Outcome::Reversed)),
        accept_rate: share(total(&|units| units.outcome.is_accepted())),
        buyer_accept_rate: share(of(Outcome::AcceptedByBuyer)),
        auto_accept_rate: share(of(Outcome::AcceptedAuto)),
        reversal_rate: share(of(Outcome::Reversed)),
        top_reject_families: (!withheld).then_some(families),
        rejects_overturned_by_audit: shown(total(&|units| {
            units.outcome.is_rejected() && units.audit == Some(Verdict::Accept)
        })),
        accepts_failed_by_audit: shown(total(&|units| {
            units.outcome.is_accepted() && units.audit == Some(Verdict::Reject)
        })),
        short_closes: count(closes.len()),
        short_units: closes.iter().map(|close| close.units_left).sum(),
        disputes_lost: shown(count(lost.len())),
        buyers: shown(count(weeks.len())),
        repeat_buyers: shown(count(weeks.values().filter(|weeks| weeks.len() >= 2).count())),
        lead_time_orders: count(leads.len()),
        lead_time_sec: (leads.len() >= 3).then(|| median(leads)).flatten(),
        enough: n >= MIN_UNITS,
    }
}
