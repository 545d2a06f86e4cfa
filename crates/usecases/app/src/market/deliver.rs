//! Previewing and delivering a manifest.

use hotpod_market::answers::{Delivered, Preview};
use hotpod_market::cell_key::Verified;
use hotpod_market::custody::{Upload, UploadStatus};
use hotpod_market::manifest::{self, CellFacts, Check, Facts, recording};
use hotpod_market::order::Role;
use hotpod_market::robot::Robot;
use hotpod_market::seed::Seed;
use hotpod_market::turn::{DeliverBody, Delivery};
use hotpod_market::{Id, OrderTurn, Time, probes};
use hotpod_primitives::Login;
use hotpod_store::Tx;

use super::checks::queue_checks;
use super::robots::calling_robot;
use super::{Sent, Who};
use crate::{App, Result};

/// Refuses an account that has had its share of refusals for duplicates, and counts one more if `refused`.
pub(crate) fn probe(
    tx: &mut Tx,
    account: &Login,
    earlier: Vec<Time>,
    refused: bool,
    now: Time,
) -> Result<()> {
    let mut times = probes::counted(earlier, now)?;
    if refused {
        times.push(now);
        tx.set_duplicate_refusals(account, &times)?;
    }
    Ok(())
}

/// A delivery's checks, and the records that they read.
struct Examined {
    checks: Vec<Check>,
    seed: Option<Seed>,
    upload: Option<Upload>,
    verified: Option<Verified>,
    robot: Option<Robot>,
}

fn delivery(who: &Who, body: Sent<DeliverBody>) -> Sent<Delivery> {
    Delivery::new(body?, who.key().map(|key| key.key_id))
}

impl App {
    fn examine(
        &self,
        tx: &mut Tx,
        who: &Who,
        turn: &OrderTurn,
        sent: &Delivery,
    ) -> Result<Examined> {
        let deal = &turn.deal;
        let manifest = &sent.manifest;
        deal.may_deliver()?;
        let order = deal.order.order_id;
        let seed = manifest.seed_id().map(|id| tx.seed(order, id)).transpose()?.flatten();
        let latency_ms = super::providers::own(tx, &deal.provider.login)?.profile.latency_ms;
        let refusals = tx.duplicate_refusals(&deal.provider.login)?.unwrap_or_default();
        let delivered = tx.delivered_hashes(manifest.files().iter().map(|file| file.sha256))?;
        let is_duplicate = recording::duplicate(manifest.files(), &delivered).is_some();
        probe(tx, &deal.provider.login, refusals, is_duplicate, turn.now)?;
        let upload = manifest.upload_id().map(|id| tx.upload(id)).transpose()?.flatten();
        let verified = match sent.signature.clone() {
            Ok(Some(signature)) => {
                let key = tx.cell_key(&deal.provider.login, &signature.key_id)?;
                Some(signature.verify(manifest, key, self.relying_party.site()))
            }
            unread => unread.err().map(Err),
        };
        let robot = calling_robot(tx, who)?;
        let facts = Facts {
            order: &deal.order,
            seed: seed.as_ref(),
            delivered: &delivered,
            latency_ms: latency_ms.map(|listed| listed.0),
            cell: CellFacts {
                upload: upload.as_ref(),
                signer: verified.as_ref().map(|it| it.as_ref().map(|it| &it.key)),
                robot: robot.as_ref().map(|robot| &robot.cell),
            },
            now: turn.now,
        };
        let checks = manifest::check(manifest, &sent.form, &facts);
        Ok(Examined { checks, seed, upload, verified: verified.and_then(Result::ok), robot })
    }

    pub async fn preview_manifest(
        &self,
        who: &Who,
        id: Id,
        body: Sent<DeliverBody>,
    ) -> Result<Preview> {
        let app = self.clone();
        let caller = who.clone();
        let sent = delivery(who, body);
        self.take_turn(who, id, &[Role::Provider], move |tx, turn| {
            let sent = sent?;
            let checks = app.examine(tx, &caller, turn, &sent)?.checks;
            let manifest::Manifest { sha256, canonical, dropped_keys, .. } = sent.manifest;
            let status = manifest::status_of(&checks);
            Ok(Preview { manifest_sha256: sha256, canonical, dropped_keys, checks, status })
        })
        .await
    }

    pub async fn deliver_unit(
        &self,
        who: &Who,
        id: Id,
        body: Sent<DeliverBody>,
    ) -> Result<Delivered> {
        let app = self.clone();
        let caller = who.clone();
        let sent = delivery(who, body);
        let deliver =
            move |tx: &mut Tx, turn: &mut OrderTurn| app.deliver(tx, &caller, turn, sent?);
        let delivered = self.take_turn(who, id, &[Role::Provider], deliver).await??;
        if delivered.unit.upload_id().is_some() {
            self.scheduler.delivered.notify_one();
        }
        Ok(delivered)
    }

    /// Checks and stores a unit. A failing manifest is the inner error: its transaction still
    /// commits, so that a duplicate is counted.
    fn deliver(
        &self,
        tx: &mut Tx,
        who: &Who,
        turn: &mut OrderTurn,
        mut sent: Delivery,
    ) -> Result<Sent<Delivered>> {
        let Examined { checks, seed, upload, verified, robot } =
            self.examine(tx, who, turn, &sent)?;
        let (signed, key) = verified.map(|Verified { signed, key }| (signed, key)).unzip();
        sent.signed = signed;
        sent.robot_age_sec = robot.as_ref().map(|robot| turn.now - robot.cell.connected_at);
        let mut unit = match turn.deliver(&sent, seed, &checks) {
            Ok(unit) => unit,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let provider = who.account()?;
        if let Some(mut robot) = robot {
            robot.count_delivery(turn.now)?;
            tx.save_robot(provider, &robot)?;
        }
        // A security key's counter has risen.
        key.iter().try_for_each(|key| tx.save_cell_key(provider, key))?;
        tx.add_manifest(turn.deal.order.order_id, &unit, &sent.manifest, &checks)?;
        if let Some(upload) = upload {
            let status = UploadStatus::Delivered;
            let unit_seq = Some(unit.seq);
            tx.save_upload(provider, &Upload { status, unit_seq, ..upload })?;
            let profile = key.as_ref().and_then(|key| key.profile.as_ref());
            unit = queue_checks(tx, turn, unit, profile, self.settings.market.audit_percent)?;
        }
        Ok(Ok(Delivered { order: turn.deal.order.clone(), unit, checks }))
    }
}
