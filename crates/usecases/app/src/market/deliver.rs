//! Previewing and delivering a manifest.

use hotpod_market::answers::{Delivered, Preview};
use hotpod_market::manifest::{self, Check, Facts};
use hotpod_market::order::Role;
use hotpod_market::seed::Seed;
use hotpod_market::turn::{DeliverBody, Delivery};
use hotpod_market::{HOUR, Id, Refusal, Time, Turn};
use hotpod_primitives::Login;
use hotpod_store::Tx;

use super::checks::queue_checks;
use super::save::provider_of;
use super::{Sent, Who};
use crate::{App, Result};

/// A refusal for a duplicate says that some unit has that file, so an account gets few of them.
const PROBES_PER_HOUR: usize = 20;

/// Refuses an account that has had its share of such refusals, and counts one more if `refused`.
pub(crate) fn probe(tx: &mut Tx, account: &Login, refused: bool, now: Time) -> Result<()> {
    let mut times = tx.duplicate_refusals(account)?.unwrap_or_default();
    times.retain(|at| *at > now - HOUR);
    Refusal::DuplicateProbeLimit.unless(times.len() < PROBES_PER_HOUR)?;
    if refused {
        times.push(now);
        tx.set_duplicate_refusals(account, &times)?;
    }
    Ok(())
}

fn examine(tx: &mut Tx, turn: &Turn, sent: &Delivery) -> Result<(Option<Seed>, Vec<Check>)> {
    let (deal, manifest) = (&turn.deal, &sent.manifest);
    deal.may_deliver()?;
    let seed = manifest.seed_id().map(|id| tx.seed(deal.order.order_id, id)).transpose()?.flatten();
    let delivered = tx.delivered_hashes(manifest.files().into_iter().map(|file| file.sha256))?;
    probe(tx, &deal.provider.login, !delivered.is_empty(), turn.now)?;
    let facts = Facts {
        order: &deal.order,
        seed: seed.as_ref(),
        delivered: &delivered,
        latency_ms: provider_of(tx, deal)?.profile.latency_ms.map(|listed| listed.0),
        now: turn.now,
    };
    let checks = manifest::check(manifest, &facts);
    Ok((seed, checks))
}

fn delivery(who: &Who, body: Sent<DeliverBody>) -> Sent<Delivery> {
    Delivery::new(body?, who.key().map(|key| key.key_id))
}

impl App {
    pub async fn preview_manifest(
        &self,
        who: &Who,
        id: Id,
        body: Sent<DeliverBody>,
    ) -> Result<Preview> {
        let sent = delivery(who, body);
        self.take_turn(who, id, &[Role::Provider], |tx, turn| {
            let sent = sent?;
            let (_, checks) = examine(tx, turn, &sent)?;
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
        let sent = delivery(who, body);
        let audit_percent = self.settings.market.audit_percent;
        // A failing manifest still commits, so that a duplicate is counted.
        let delivered = self.take_turn(who, id, &[Role::Provider], move |tx, turn| {
            let sent = sent?;
            let (seed, checks) = examine(tx, turn, &sent)?;
            let mut unit = turn.deliver(&sent, seed, &checks);
            if let Ok(unit) = &mut unit {
                tx.add_manifest(id, unit, &sent.manifest, &checks)?;
                if sent.manifest.upload_id().is_some() {
                    *unit = queue_checks(tx, turn, unit.clone(), None, audit_percent)?;
                }
            }
            Ok(unit.map(|unit| Delivered { order: turn.deal.order.clone(), unit, checks }))
        });
        Ok(delivered.await??)
    }
}
