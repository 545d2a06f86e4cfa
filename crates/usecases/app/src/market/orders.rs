//! What an order's parties and the operators do to it, apart from delivering.

use hotpod_market::admin::ReasonBody;
use hotpod_market::answers::{Issued, MessageAnswer, OrderAnswer, ReviewAnswer, UnitAnswer};
use hotpod_market::document::reason;
use hotpod_market::order::{Role, Status};
use hotpod_market::review::Opinion;
use hotpod_market::turn::{CloseBody, DecideBody, MessageBody, RespondBody, Response, SeedsBody};
use hotpod_market::unit::{Unit, Verdict};
use hotpod_market::{Id, OrderTurn, Refusal, robot, seed};
use hotpod_store::Tx;

use super::admin::log;
use super::audits::queue_rejects;
use super::save::{EITHER, is_related, unit};
use super::{Sent, Who, is_frozen};
use crate::{App, Result};

fn order(turn: &OrderTurn) -> OrderAnswer {
    OrderAnswer { order: turn.deal.order.clone() }
}

pub(crate) fn with_order(unit: Unit, turn: &OrderTurn) -> UnitAnswer {
    UnitAnswer { order: turn.deal.order.clone(), unit }
}

/// Being related changes who decides only in a dispute.
fn is_related_dispute(tx: &mut Tx, turn: &OrderTurn) -> Result<bool> {
    Ok(turn.deal.order.status == Status::Disputed && is_related(tx, &turn.deal)?)
}

impl App {
    pub async fn respond(&self, who: &Who, id: Id, body: Sent<RespondBody>) -> Result<OrderAnswer> {
        self.take_turn(who, id, &[Role::Provider], |tx, turn| {
            let body = body?;
            if body.decision == Response::Accept && is_frozen(tx, &turn.deal.provider.login)? {
                return Err(Refusal::AccountFrozen.into());
            }
            turn.respond(body)?;
            Ok(order(turn))
        })
        .await
    }

    pub async fn issue_seeds(&self, who: &Who, id: Id, body: Sent<SeedsBody>) -> Result<Issued> {
        let cell = who.robot().map(|robot| robot.cell_id);
        self.take_turn(who, id, &[Role::Provider], move |tx, turn| {
            let mut body = body?;
            if let Some(cell) = cell {
                body = robot::seeds_for(&body, tx.open_seeds_of(cell, id, turn.now)?)?;
            }
            let seeds = turn.issue_seeds_to(cell, &body, tx.open_seeds(id, turn.now)?)?;
            Ok(Issued { seeds, note: seed::HOW_TO_USE.into() })
        })
        .await
    }

    pub async fn decide_unit(
        &self,
        who: &Who,
        id: Id,
        seq: i64,
        body: Sent<DecideBody>,
    ) -> Result<UnitAnswer> {
        self.take_turn(who, id, &[Role::Buyer], move |tx, turn| {
            let unit = super::save::unit(tx, &turn.deal, seq)?;
            let related = is_related_dispute(tx, turn)?;
            Ok(with_order(turn.decide(unit, &body?, related)?, turn))
        })
        .await
    }

    pub async fn extend_unit(&self, who: &Who, id: Id, seq: i64) -> Result<UnitAnswer> {
        self.take_turn(who, id, &[Role::Buyer], move |tx, turn| {
            let unit = super::save::unit(tx, &turn.deal, seq)?;
            let related = is_related_dispute(tx, turn)?;
            Ok(with_order(turn.extend(unit, related)?, turn))
        })
        .await
    }

    pub async fn cancel_order(&self, who: &Who, id: Id) -> Result<OrderAnswer> {
        self.take_turn(who, id, EITHER, move |tx, turn| {
            turn.deal.may_cancel(turn.actor.role(), turn.now)?;
            turn.cancel(tx.undecided_units(id)?)?;
            queue_rejects(tx, turn)?;
            Ok(order(turn))
        })
        .await
    }

    pub async fn dispute_order(
        &self,
        who: &Who,
        id: Id,
        body: Sent<ReasonBody>,
    ) -> Result<OrderAnswer> {
        self.take_turn(who, id, EITHER, |tx, turn| {
            let related = is_related(tx, &turn.deal)?;
            turn.dispute(&reason(&body?.reason)?, related)?;
            Ok(order(turn))
        })
        .await
    }

    pub async fn send_message(
        &self,
        who: &Who,
        id: Id,
        body: Sent<MessageBody>,
    ) -> Result<MessageAnswer> {
        self.take_turn(who, id, EITHER, |_, turn| {
            Ok(MessageAnswer { message: turn.message(body?)? })
        })
        .await
    }

    /// An operator's message to both sides.
    pub async fn write_to_parties(
        &self,
        who: &Who,
        id: Id,
        body: Sent<MessageBody>,
    ) -> Result<MessageAnswer> {
        self.take_turn(who, id, &[Role::Admin], |_, turn| {
            Ok(MessageAnswer { message: turn.message(body?)? })
        })
        .await
    }

    pub async fn review_order(
        &self,
        who: &Who,
        id: Id,
        body: Sent<Opinion>,
    ) -> Result<ReviewAnswer> {
        self.take_turn(who, id, EITHER, |_, turn| Ok(ReviewAnswer { review: turn.review(body?)? }))
            .await
    }

    /// An operator's turn. `act` gives its answer, what it did and why, for the log.
    pub(crate) async fn rule_on<T: Send + 'static>(
        &self,
        who: &Who,
        id: Id,
        act: impl FnOnce(&mut Tx, &mut OrderTurn) -> Result<(T, String, String)> + Send + 'static,
    ) -> Result<T> {
        let admin = who.clone();
        self.take_turn(who, id, &[Role::Admin], move |tx, turn| {
            let (answer, did, why) = act(tx, turn)?;
            log(tx, &admin, &format!("{did} of order {id}"), &why, turn.now).map(|()| answer)
        })
        .await
    }

    pub async fn rule_on_unit(
        &self,
        who: &Who,
        id: Id,
        seq: i64,
        body: Sent<DecideBody>,
    ) -> Result<UnitAnswer> {
        self.rule_on(who, id, move |tx, turn| {
            let unit = unit(tx, &turn.deal, seq)?;
            let body = body?;
            let why = reason(&body.reason)?;
            let related = is_related(tx, &turn.deal)?;
            let unit = turn.decide(unit, &body, related)?;
            // A reject keeps its reason with the unit.
            if body.decision == Verdict::Accept {
                turn.tell_both_sides(format!("Unit {seq} is accepted: {why}"));
            }
            let did = format!("{} unit {seq}", unit.status);
            Ok((with_order(unit, turn), did, why))
        })
        .await
    }

    pub async fn reverse_unit(
        &self,
        who: &Who,
        id: Id,
        seq: i64,
        body: Sent<ReasonBody>,
    ) -> Result<UnitAnswer> {
        self.rule_on(who, id, move |tx, turn| {
            let unit = unit(tx, &turn.deal, seq)?;
            let why = reason(&body?.reason)?;
            Ok((
                with_order(turn.reverse(unit, why.clone())?, turn),
                format!("reversed unit {seq}"),
                why,
            ))
        })
        .await
    }

    pub async fn close_dispute(
        &self,
        who: &Who,
        id: Id,
        body: Sent<CloseBody>,
    ) -> Result<OrderAnswer> {
        self.rule_on(who, id, |_, turn| {
            let body = body?;
            let why = reason(&body.reason)?;
            turn.close_dispute(body.shortfall)?;
            turn.tell_both_sides(format!("The dispute is closed: {why}"));
            Ok((order(turn), "closed the dispute".into(), why))
        })
        .await
    }
}
