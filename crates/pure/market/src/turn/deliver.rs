//! Issuing seeds, and delivering a unit against one.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::OrderTurn;
use crate::cell_key::BadSignature;
use crate::cell_key::{Signature, Signed};
use crate::document::{Request, Text, Whole, filled, is_web_address};
use crate::manifest::{Check, Form, Level, Manifest, status_of};
use crate::order::{Deal, Status};
use crate::seed::{LIFETIME, Seed};
use crate::unit::{Unit, UnitStatus};
use crate::{DAY, HOUR, Id, Refusal, Result, Time};

/// The buyer's extra time for a unit from a robot that was connected less than a day before.
const NEW_ROBOT_EXTRA: Time = 72 * HOUR;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct SeedsBody {
    pub count: Option<Whole<1, 200>>,
}

impl Request for SeedsBody {
    fn blame(field: &str) -> Option<Refusal> {
        (field == "count").then_some(Refusal::BadCount { min: 1, max: 200 })
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct DeliverBody {
    /// A `latent-manifest/1` document.
    #[serde(default)]
    pub manifest: Value,
    pub note: Option<Text<0, 2000>>,
    /// Used only when the manifest has no `storage_uri`.
    pub evidence_url: Option<Text<0, 1000>>,
    /// By a cell key. The manifest may carry it instead, as `cell_signature`.
    #[schemars(with = "Option<Signature>")]
    pub signature: Option<Value>,
}

impl Request for DeliverBody {
    fn blame(field: &str) -> Option<Refusal> {
        (field == "evidence_url").then_some(Refusal::BadEvidenceUrl)
    }

    fn take(mut document: Value) -> Result<Self> {
        let manifest = document.get_mut("manifest").map(Value::take).unwrap_or_default();
        Ok(Self { manifest, ..Self::read(&document)? })
    }
}

/// A delivery as it was sent, before any check that needs the site's records.
#[derive(Debug, Clone)]
pub struct Delivery {
    pub manifest: Manifest,
    pub form: Form,
    pub note: Option<String>,
    pub evidence_url: Option<String>,
    pub key: Option<Id>,
    /// The one that it carries, or why that cannot be read.
    pub signature: Result<Option<Signature>, BadSignature>,
    /// That signature, once it is known to hold.
    pub signed: Option<Signed>,
    /// How long ago the robot that delivers it was connected.
    pub robot_age_sec: Option<Time>,
}

impl Delivery {
    pub fn new(body: DeliverBody, key: Option<Id>) -> Result<Self> {
        let manifest = Manifest::new(body.manifest);
        let sent = filled(body.evidence_url);
        if !sent.as_deref().is_none_or(is_web_address) {
            return Err(Refusal::BadEvidenceUrl);
        }
        let evidence_url = manifest.storage_uri().map(String::from).or(sent);
        let signature = Signature::sent(body.signature.as_ref(), &manifest);
        let note = filled(body.note);
        let form = Form::of(&manifest);
        Ok(Self {
            manifest,
            form,
            note,
            evidence_url,
            key,
            signature,
            signed: None,
            robot_age_sec: None,
        })
    }
}

impl Deal {
    pub fn may_record(&self) -> Result<()> {
        self.require(&[Status::Accepted, Status::InProgress])
    }

    pub fn may_deliver(&self) -> Result<()> {
        if self.counts.delivered >= self.order.quantity {
            return Err(Refusal::AllUnitsDelivered);
        }
        self.may_record()
    }

    /// How many more seeds it can take, with `open` unused and unexpired.
    pub fn seed_room(&self, open: i64) -> i64 {
        (self.order.quantity - self.counts.delivered - open).max(0)
    }
}

impl OrderTurn {
    pub fn issue_seeds(&mut self, body: &SeedsBody, open: i64) -> Result<Vec<Seed>> {
        self.issue_seeds_to(None, body, open)
    }

    /// `cell_id` is the robot that draws them.
    pub fn issue_seeds_to(
        &mut self,
        cell_id: Option<Id>,
        body: &SeedsBody,
        open: i64,
    ) -> Result<Vec<Seed>> {
        self.deal.may_record()?;
        let count = body.count.map_or(1, |count| count.0).min(self.deal.seed_room(open));
        let Deal { order, counts, .. } = &mut self.deal;
        if count <= 0 {
            return Err(Refusal::NoSeedRoom {
                quantity: order.quantity,
                delivered: counts.delivered,
                open,
            });
        }
        let seed = |number| Seed {
            seed_id: self.randomness.dated_id(),
            order_id: order.order_id,
            provider_id: order.provider_id,
            nonce: self.randomness.nonce(),
            episode_id: format!("{:.8}-{number}", order.order_id.to_string()),
            instruction: order.terms.instruction.clone(),
            objects: self.randomness.shuffled(&order.terms.objects),
            layout: Default::default(),
            issued_at: self.now,
            expires_at: self.now + LIFETIME,
            used_by_unit: None,
            cell_id,
        };
        let seeds: Vec<_> = (counts.seeds + 1..=counts.seeds + count).map(seed).collect();
        counts.seeds += count;
        let ids = Vec::from_iter(seeds.iter().map(|seed| seed.seed_id));
        self.record("seeds_issued", None, json!({ "count": count, "seed_ids": ids }));
        self.changes.seeds.extend(seeds.clone());
        Ok(seeds)
    }

    /// `checks` are those of the delivery's manifest against this `seed`.
    pub fn deliver(
        &mut self,
        sent: &Delivery,
        seed: Option<Seed>,
        checks: &[Check],
    ) -> Result<Unit> {
        self.deal.may_deliver()?;
        let check_status = status_of(checks);
        let Some(seed) = seed.filter(|_| check_status != Level::Fail) else {
            let failed = checks.iter().filter(|check| check.level == Level::Fail);
            return Err(Refusal::ManifestInvalid { checks: failed.cloned().collect() });
        };
        let Deal { order, counts, first_delivered_at, last_delivered_at, .. } = &mut self.deal;
        counts.delivered += 1;
        order.status =
            if counts.delivered == order.quantity { Status::Delivered } else { Status::InProgress };
        self.changes.reputation |= first_delivered_at.is_none();
        first_delivered_at.get_or_insert(self.now);
        *last_delivered_at = Some(self.now);
        let extra =
            if sent.robot_age_sec.is_some_and(|age| age < DAY) { NEW_ROBOT_EXTRA } else { 0 };
        let unit = Unit {
            unit_id: self.randomness.id(),
            seq: counts.delivered,
            status: UnitStatus::Delivered,
            evidence_url: sent.evidence_url.clone(),
            note: sent.note.clone(),
            manifest_sha256: sent.manifest.sha256,
            seed_id: seed.seed_id,
            check_status,
            only_lacks_evidence: check_status == Level::Warn
                && !checks.iter().any(Check::is_warning),
            robot_compromised: false,
            success_claim: sent.manifest.at("/episode/success").as_bool(),
            policy_version: sent.manifest.policy_version(order.unit_type),
            delivered_by_key: sent.key,
            signature: sent.signed.clone().map(Box::new),
            decide_by: sent
                .evidence_url
                .as_ref()
                .map(|_| self.now + order.decide_within_sec + extra),
            extended_once: false,
            auto_accept_paused: false,
            checks_running: false,
            audit: None,
            reject_code: None,
            reject_reason: None,
            decided_by: None,
            delivered_at: self.now,
            decided_at: None,
            voided_at: None,
            access_revoked_at: None,
        };
        let payload = json!({
            "seq": unit.seq, "manifest_sha256": unit.manifest_sha256, "seed_id": seed.seed_id,
            "check_status": check_status, "files": sent.manifest.files().len(), "decide_by": unit.decide_by,
        });
        self.record("unit_delivered", Some(&unit), payload);
        self.changes.seeds.push(Seed { used_by_unit: Some(unit.unit_id), ..seed });
        self.changes.delivered = Some(unit.seq);
        Ok(self.keep(unit))
    }
}
