//! The check that what a site shows of an order is what the order's chain says.

use std::collections::BTreeMap;

use hotpod_primitives::{Digest, canonical};
use serde_json::{Value, json};

use crate::answers::{StoredManifest, View};
use crate::event::{self, Broken, Event};
use crate::manifest::Manifest;
use crate::order::Order;
use crate::review::{self, Review};
use crate::{Id, count};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Mismatch {
    #[error(transparent)]
    Chain(#[from] Broken),
    #[error("the chain does not end at the order's last event: it was cut off")]
    CutOff,
    #[error("the chain is not this order's")]
    OtherOrder,
    #[error("the terms, price or quantity are not those that the order was placed with")]
    Terms,
    #[error("the manifest of unit {0} is not the one that was delivered")]
    Manifest(i64),
    #[error("review {0} does not match its seal")]
    Seal(Id),
    #[error("the chain published a review that the order does not show")]
    ReviewMissing,
}

fn require(holds: bool, otherwise: Mismatch) -> Result<(), Mismatch> {
    if holds { Ok(()) } else { Err(otherwise) }
}

/// `events` begin with the chain's first.
pub fn check_terms(order: &Order, events: &[Event]) -> Result<(), Mismatch> {
    let first = events.first().filter(|first| first.kind == "order_created");
    let first =
        first.filter(|first| first.order_id == order.order_id).ok_or(Mismatch::OtherOrder)?;
    let shown = [
        ("terms_sha256", json!(order.terms_sha256)),
        ("terms_sha256", json!(canonical::digest(&order.terms))),
        ("quantity", json!(order.quantity)),
        ("unit_type", json!(order.unit_type)),
        ("unit_price_units", json!(order.unit_price_units)),
        ("hold_units", json!(order.hold_units)),
    ];
    require(
        shown.iter().all(|(name, value)| first.payload.get(name) == Some(value)),
        Mismatch::Terms,
    )
}

/// Gives the number of published reviews. `events` hold every event about reviews.
pub fn check_seals(reviews: &[Review], events: &[Event]) -> Result<usize, Mismatch> {
    let published = || reviews.iter().filter(|review| review.published_at.is_some());
    for review in published() {
        require(review.matches_its_seal(events), Mismatch::Seal(review.review_id))?;
    }
    let is_shown = |opened: &Value| {
        published().any(|review| opened.get("review_id") == Some(&json!(review.review_id)))
    };
    require(review::published(events).all(is_shown), Mismatch::ReviewMissing)?;
    Ok(published().count())
}

/// Whether the hash and the files that are shown beside a manifest are its own.
fn is_consistent(stored: &StoredManifest) -> bool {
    serde_json::from_str(stored.manifest.get()).map(Manifest::new).is_ok_and(|manifest| {
        manifest.sha256 == stored.manifest_sha256
            && manifest.dropped_keys.is_empty()
            && manifest.files() == stored.files
    })
}

fn check_manifests(view: &View) -> Result<(), Mismatch> {
    for stored in &view.manifests {
        require(is_consistent(stored), Mismatch::Manifest(stored.seq))?;
    }
    let texts = view.manifests.iter().map(|stored| (stored.seq, stored.manifest_sha256));
    let named = view.units.iter().map(|unit| (unit.seq, unit.manifest_sha256));
    let shown = [BTreeMap::from_iter(texts), BTreeMap::from_iter(named)];
    for Event { payload, .. } in view.events.iter().filter(|event| event.kind == "unit_delivered") {
        let seq = payload.get("seq").and_then(Value::as_i64).unwrap_or(0);
        let agrees = |hashes: &BTreeMap<i64, Digest>| {
            payload.get("manifest_sha256") == Some(&json!(hashes.get(&seq)))
        };
        require(shown.iter().all(agrees), Mismatch::Manifest(seq))?;
    }
    Ok(())
}

/// Checks the whole view of order `id`, whose chain must still hold each head `seen` before. Gives
/// the number of published reviews.
pub fn check(id: Id, view: &View, seen: &[Digest]) -> Result<usize, Mismatch> {
    let head = event::verify(&view.events, seen)?;
    require(head == view.head && count(view.events.len()) == view.counts.events, Mismatch::CutOff)?;
    require(view.order.order_id == id, Mismatch::OtherOrder)?;
    check_terms(&view.order, &view.events)?;
    check_manifests(view)?;
    check_seals(&view.reviews, &view.events)
}
