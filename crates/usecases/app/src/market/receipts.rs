//! Evidence that can be kept and checked elsewhere: receipts, anchors and the C2PA export.

use hotpod_anchors::{Anchor, Token, c2pa, leaf_hash};
use hotpod_market::receipt::{Anchored, Anchors, C2pa, Leaves, ListedAnchor, ListedToken, Receipt};
use hotpod_market::{Id, Refusal, event};
pub use hotpod_store::Chain;
use hotpod_store::{Tx, Window};
use serde_json::json;

use super::checks::{manifest_of, results};
use super::read::role_of;
use super::save::{load, unit};
use super::{PAGE, Who};
use crate::anchor::Authority;
use crate::lists::has_more;
use crate::{App, Failure, Result};

fn anchor(tx: &mut Tx, id: u64) -> Result<(Anchor, Vec<Token>)> {
    Ok(tx.anchor(id)?.ok_or(Refusal::AnchorNotFound)?)
}

impl App {
    pub async fn order_receipt(&self, who: &Who, id: Id) -> Result<Receipt> {
        let who = who.clone();
        let read = move |tx: &mut Tx| {
            let deal = load(tx, id)?;
            role_of(&who, &deal)?;
            let events = tx.order_events(id, Window::default())?;
            let mut anchors = tx.anchors_of(&Chain::Order(id), None, usize::MAX)?;
            anchors.reverse();
            Ok(Receipt {
                order_id: id,
                terms: json!(deal.order.terms),
                chain_intact: event::verify(&events, &[]) == Ok(deal.head),
                events,
                head: deal.head,
                timestamped: anchors.iter().any(|held| held.timestamped),
                anchors,
            })
        };
        self.store.scan(read).await
    }

    pub async fn anchors(&self, before: Option<u64>) -> Result<Anchors> {
        let mut found = self.store.scan(move |tx| tx.anchors_before(before, PAGE + 1)).await?;
        let token = |Token { n, authority, time, .. }| ListedToken { n, authority, time };
        let listed = |(anchor, tokens): (Anchor, Vec<Token>)| ListedAnchor {
            anchor,
            timestamped: !tokens.is_empty(),
            tokens: tokens.into_iter().map(token).collect(),
        };
        Ok(Anchors {
            has_more: has_more(&mut found, PAGE),
            anchors: found.into_iter().map(listed).collect(),
            authorities: self
                .settings
                .market
                .timestamp_authorities
                .iter()
                .map(Authority::host)
                .collect(),
        })
    }

    pub async fn anchor_leaves(&self, id: u64) -> Result<Leaves> {
        let read = move |tx: &mut Tx| {
            let anchor = anchor(tx, id)?.0;
            let mut heads = tx.anchored_heads(id)?;
            heads.sort();
            heads.dedup();
            Ok(Leaves { anchor, leaves: heads.iter().map(leaf_hash).collect() })
        };
        self.store.scan(read).await
    }

    /// In DER.
    pub async fn anchor_token(&self, id: u64, n: u64) -> Result<Vec<u8>> {
        let (_, tokens) = self.store.peek(move |tx| anchor(tx, id)).await?;
        let token = tokens.iter().find(|token| token.n == n).ok_or(Refusal::NotFound)?;
        token.der().map_err(Failure::bug)
    }

    /// For a round's record or the ledger of points, which anyone may read.
    pub async fn anchored(&self, chain: Chain, before: Option<u64>) -> Result<Anchored> {
        let read = move |tx: &mut Tx| {
            if let Chain::Round(round) = &chain {
                tx.round_version(round)?.ok_or_else(|| crate::Failure::no_round(round))?;
            }
            let mut anchors = tx.anchors_of(&chain, before, PAGE + 1)?;
            let has_more = has_more(&mut anchors, PAGE);
            anchors.reverse();
            Ok(Anchored { anchors, has_more })
        };
        self.store.scan(read).await
    }

    pub async fn unit_c2pa(&self, who: &Who, id: Id, seq: i64) -> Result<C2pa> {
        let who = who.clone();
        let read = move |tx: &mut Tx| {
            let deal = load(tx, id)?;
            let role = role_of(&who, &deal)?;
            let unit = unit(tx, &deal, seq)?;
            let result = results(tx, &deal, role, std::slice::from_ref(&unit))?.pop();
            let result = result.ok_or(Refusal::NotInCustody)?;
            let manifest = manifest_of(tx, id, seq)?;
            let seed = tx.seed(id, unit.seed_id)?.ok_or(Refusal::SeedNotFound)?;
            let (_, delivery) = tx.manifests(id, Window::only(seq))?.pop().unwrap_or_default();
            let declared = ["format", "episode", "intervention", "correction", "latency"]
                .map(|name| (name.to_owned(), manifest.at(&format!("/{name}")).clone()));
            let definition = c2pa::definition(&c2pa::Unit {
                title: &seed.episode_id,
                files: json!(manifest.files()),
                recorded: json!({
                    "order_id": id, "unit_id": unit.unit_id, "seq": seq,
                    "terms_sha256": deal.order.terms_sha256, "manifest_sha256": unit.manifest_sha256,
                    "seed_id": seed.seed_id, "seed_issued_at": seed.issued_at, "delivered_at": unit.delivered_at,
                    "signature": delivery.into_iter().find(|check| check.check_code == "cell_signature").map(|check| unit.current(check)),
                }),
                checks: &result.checks,
                declared: declared.into_iter().filter(|(_, value)| !value.is_null()).collect(),
            });
            Ok(C2pa { signed: false, manifest: definition })
        };
        self.store.scan(read).await
    }
}
