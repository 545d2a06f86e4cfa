//! A connected robot: its proofs, its heartbeat, and revoking it.

use std::collections::BTreeMap;

use hotpod_cells::proof;
use hotpod_market::document::filled;
use hotpod_market::robot::{Cell, CellAnswer, Cells, HeartbeatBody, RevokeBody, Revoked, Robot};
use hotpod_market::turn::Actor;
use hotpod_market::{Id, OrderTurn, Refusal};
use hotpod_primitives::Login;
use hotpod_store::{Tx, Window};

use super::keys::signed_in;
use super::save::{load, save};
use super::{Moment, Sent, Who};
use crate::{App, Result};

/// A request as `Latent-Cell-Proof` covers it, with that header.
#[derive(Debug, Clone)]
pub struct Proof {
    pub header: Option<String>,
    pub method: String,
    pub path: String,
    pub body: Vec<u8>,
}

/// The robot that is calling, if one is.
pub(super) fn calling_robot(tx: &mut Tx, who: &Who) -> Result<Option<Robot>> {
    let Some(bound) = who.robot() else { return Ok(None) };
    let robot = tx.robot(who.account()?, bound.cell_id)?;
    Ok(Some(robot.filter(|robot| robot.cell.revoked_at.is_none()).ok_or(Refusal::Unauthorized)?))
}

/// Revokes a robot with its credential and its key, and drops its open seeds and what it has not delivered.
pub(super) fn revoke(
    tx: &mut Tx,
    account: &Login,
    id: Id,
    compromised: bool,
    moment: &mut Moment,
) -> Result<Cell> {
    let now = moment.now;
    let mut robot = tx.robot(account, id)?.ok_or(Refusal::CellNotFound)?;
    robot.cell.revoke(compromised, now);
    tx.save_robot(account, &robot)?;
    if let Some(mut credential) = tx.market_key_by_id(robot.cell.credential_id)? {
        credential.revoked_at.get_or_insert(now);
        tx.save_market_key(&credential)?;
    }
    if let Some(mut key) = tx.cell_key(account, &robot.cell.key_id)? {
        key.revoke(now);
        tx.save_cell_key(account, &key)?;
    }
    for upload in tx.passing_uploads(account, now)?.into_iter().filter(|upload| upload.awaits(id)) {
        super::custody::discard(tx, account, upload, moment)?;
    }
    let mut by_order = BTreeMap::<_, Vec<_>>::new();
    for seed in tx.seeds_held_by(id, now)? {
        by_order.entry(seed.order_id).or_default().push(seed);
    }
    for (order, open) in by_order {
        let mut turn =
            OrderTurn::new(load(tx, order)?, Actor::Provider, now, moment.randomness.clone());
        // An order that takes no more recordings has no use for the room.
        if turn.deal.may_record().is_ok() {
            turn.withdraw_seeds(open).iter().try_for_each(|seed| tx.close_seed(seed))?;
            save(tx, &mut turn, None)?;
        }
        moment.randomness = turn.randomness;
    }
    Ok(robot.cell)
}

impl App {
    /// Spends the proof's nonce, whatever then becomes of the request.
    pub async fn check_proof(
        &self,
        sent: &Proof,
        key: &hotpod_cells::Key,
        credential_id: &str,
    ) -> Result<()> {
        let invalid = |why: &dyn ToString| Refusal::CellProofInvalid { why: why.to_string() };
        let header = sent.header.as_deref().ok_or_else(|| invalid(&"it is missing"))?;
        let request = proof::Request {
            method: &sent.method,
            path: &sent.path,
            body: &sent.body,
            credential_id,
        };
        let proven = request.verify(header, key, self.market_now()).map_err(|why| invalid(&why))?;
        let name = format!("proof {} {}", key.fingerprint(), proven.nonce);
        let last = proven.remember_until;
        // Time has passed since it was checked, and the nonce of a stale proof is forgotten.
        let spend = move |tx: &mut Tx, Moment { now, .. }| {
            Ok(now <= last && tx.remember(&name, "", now, last)?)
        };
        if !self.trade(spend).await? {
            return Err(invalid(&"its nonce was used before").into());
        }
        Ok(())
    }

    /// The revoked last, and otherwise the newest first.
    pub async fn cells(&self, who: &Who) -> Result<Cells> {
        let account = signed_in(who)?;
        let now = self.now();
        let read = move |tx: &mut Tx| {
            let mut cells =
                Vec::from_iter(tx.robots_of(&account)?.into_iter().map(|robot| robot.cell));
            cells.sort_by_key(|cell| (cell.revoked_at.is_some(), -cell.connected_at, cell.cell_id));
            let invited = tx.pairings_invited_by(&account)?.into_iter();
            let waiting = invited.filter(|pairing| pairing.request.awaits_answer(now));
            Ok(Cells { cells, waiting: waiting.map(|pairing| pairing.robot).collect() })
        };
        self.store.read(read).await
    }

    pub async fn own_cell(&self, who: &Who) -> Result<CellAnswer> {
        let who = who.clone();
        let robot = self.store.peek(move |tx| calling_robot(tx, &who)).await?;
        Ok(CellAnswer { cell: robot.ok_or(Refusal::CellKeyRequired)?.cell })
    }

    pub async fn heartbeat(&self, who: &Who, body: HeartbeatBody) -> Result<CellAnswer> {
        let who = who.clone();
        self.trade(move |tx, moment| {
            let mut robot = calling_robot(tx, &who)?.ok_or(Refusal::CellKeyRequired)?;
            let cell = &mut robot.cell;
            cell.last_seen_at = moment.now;
            cell.activity = filled(body.activity);
            cell.version = filled(body.version).or(cell.version.take());
            tx.save_robot(who.account()?, &robot)?;
            Ok(CellAnswer { cell: robot.cell })
        })
        .await
    }

    pub async fn revoke_robot(&self, who: &Who, id: Id, body: Sent<RevokeBody>) -> Result<Revoked> {
        let account = signed_in(who)?;
        self.trade(move |tx, mut moment| {
            tx.robot(&account, id)?.ok_or(Refusal::CellNotFound)?;
            let compromised = body?.compromised == Some(true);
            let cell = revoke(tx, &account, id, compromised, &mut moment)?;
            let mut units_stopped = 0;
            let Moment { now, mut randomness } = moment;
            let deals =
                if compromised { tx.deals_of(&account, true, None, usize::MAX)? } else { vec![] };
            for deal in
                deals.into_iter().filter(|deal| deal.last_delivered_at >= Some(cell.connected_at))
            {
                let units = tx.units(deal.order.order_id, Window::default())?;
                let mut turn = OrderTurn::new(deal, Actor::Provider, now, randomness);
                units_stopped += turn.mark_compromised(&cell, units);
                save(tx, &mut turn, None)?;
                randomness = turn.randomness;
            }
            Ok(Revoked { cell, units_stopped })
        })
        .await
    }
}
