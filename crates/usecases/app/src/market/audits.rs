//! Audits, and the operators' review of paused units.

use hotpod_market::admin::ReasonBody;
use hotpod_market::answers::UnitAnswer;
use hotpod_market::document::reason;
use hotpod_market::order::Role;
use hotpod_market::scrutiny::{Audited, Audits, Case, Pause, Pauses, VerdictBody, needs_another};
use hotpod_market::turn::Actor;
use hotpod_market::unit::{UnitStatus, Verdict};
use hotpod_market::{Id, OrderTurn, Refusal, Time};
use hotpod_primitives::Login;
use hotpod_store::{Tx, Window};
use serde_json::value::RawValue;

use super::checks::{manifest_of, results};
use super::orders::with_order;
use super::save::{load, save, unit};
use super::{Moment, PAGE, Sent, Who};
use crate::lists::has_more;
use crate::{App, Failure, Result};

/// After a provider's cancel, the order's rejects decide whether that was a short close.
pub(crate) fn queue_rejects(tx: &mut Tx, turn: &OrderTurn) -> Result<()> {
    let deal = &turn.deal;
    if deal.order.practice || !deal.short_close.is_some_and(|close| close.awaits_audit) {
        return Ok(());
    }
    let units = tx.units(deal.order.order_id, Window::default())?;
    let mut rejected = units.iter().filter(|unit| unit.status == UnitStatus::Rejected);
    Ok(rejected.try_for_each(|unit| tx.queue_audit(deal, unit.seq, turn.now))?)
}

fn auditor(tx: &mut Tx, who: &Who) -> Result<Login> {
    let trader = tx.trader(who.account()?)?.filter(|trader| trader.auditor);
    Ok(trader.ok_or(Refusal::AuditorRequired)?.account)
}

fn case(tx: &mut Tx, (order, seq): (Id, i64)) -> Result<Case> {
    let deal = load(tx, order)?;
    let unit = unit(tx, &deal, seq)?;
    Ok(Case {
        order_id: order,
        seq,
        manifest: RawValue::from_string(manifest_of(tx, order, seq)?.canonical)
            .map_err(Failure::bug)?,
        result: results(tx, &deal, Role::Admin, std::slice::from_ref(&unit))?.pop(),
        evidence_url: unit.evidence_url,
        unit_type: deal.order.unit_type,
        platform: deal.order.platform,
        terms: deal.order.terms,
    })
}

fn pause(tx: &mut Tx, (order, seq, paused_at): (Id, i64, Time)) -> Result<Pause> {
    let rows =
        tx.results(order, Window::only(seq))?.into_iter().filter_map(|(_, rows)| rows).flatten();
    let failed =
        rows.filter(|row| row.pauses).map(|row| format!("{}: {}", row.check_code, row.message));
    let rejects =
        tx.audit_verdicts(order, seq)?.into_iter().filter(|it| it.verdict == Verdict::Reject);
    let reasons = failed.chain(rejects.map(|given| format!("audit: {}", given.reason))).collect();
    let status = tx.unit(order, seq)?.ok_or(Refusal::UnitNotFound)?.status;
    Ok(Pause { order_id: order, seq, status, paused_at, reasons })
}

impl App {
    /// The oldest of those that wait for this auditor.
    pub async fn audits(&self, who: &Who) -> Result<Audits> {
        let who = who.clone();
        let read = move |tx: &mut Tx| {
            let auditor = auditor(tx, &who)?;
            let mut waiting = tx.audits_for(&auditor, PAGE + 1)?;
            let has_more = has_more(&mut waiting, PAGE);
            let audits = waiting.into_iter().map(|unit| case(tx, unit)).collect::<Result<_>>()?;
            Ok(Audits { audits, has_more })
        };
        self.store.scan(read).await
    }

    pub async fn is_auditor(&self, who: &Who) -> Result<bool> {
        let account = who.account()?.clone();
        Ok(self
            .store
            .peek(move |tx| tx.trader(&account))
            .await?
            .is_some_and(|trader| trader.auditor))
    }

    pub async fn audit_unit(
        &self,
        who: &Who,
        id: Id,
        seq: i64,
        body: Sent<VerdictBody>,
    ) -> Result<Audited> {
        let who = who.clone();
        self.trade(move |tx, Moment { now, randomness }| {
            let auditor = auditor(tx, &who)?;
            if !tx.is_auditing(&auditor, id, seq)? {
                return Err(Refusal::AuditNotFound.into());
            }
            let body = body?;
            let given =
                Audited { verdict: body.verdict, reason: reason(&body.reason)?, created_at: now };
            tx.add_audit_verdict(id, seq, &auditor, &given)?;
            if !needs_another(&tx.audit_verdicts(id, seq)?) {
                tx.close_audit(id, seq)?;
            }
            let mut turn = OrderTurn::new(load(tx, id)?, Actor::System, now, randomness);
            let unit = unit(tx, &turn.deal, seq)?;
            if turn.audit(unit, given.verdict).auto_accept_paused {
                tx.add_pause(id, seq, now)?;
            }
            // The buyer's rater weight counts with every provider.
            tx.touch_all_providers()?;
            save(tx, &mut turn, None).map(|()| given)
        })
        .await
    }

    pub async fn pauses(&self, who: &Who) -> Result<Pauses> {
        who.require_admin()?;
        let read = |tx: &mut Tx| {
            let mut paused = tx.pauses(PAGE + 1)?;
            let has_more = has_more(&mut paused, PAGE);
            let pauses = paused.into_iter().map(|unit| pause(tx, unit)).collect::<Result<_>>()?;
            Ok(Pauses { pauses, has_more })
        };
        self.store.scan(read).await
    }

    pub async fn clear_pause(
        &self,
        who: &Who,
        id: Id,
        seq: i64,
        body: Sent<ReasonBody>,
    ) -> Result<UnitAnswer> {
        self.rule_on(who, id, move |tx, turn| {
            let unit = unit(tx, &turn.deal, seq)?;
            let why = reason(&body?.reason)?;
            let unit = turn.clear_pause(unit, &why)?;
            tx.remove_pause(id, seq)?;
            Ok((with_order(unit, turn), format!("cleared the pause of unit {seq}"), why))
        })
        .await
    }
}
