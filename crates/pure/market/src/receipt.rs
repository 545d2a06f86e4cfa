//! An order's receipt, which verifies from its own contents, and the other answers about anchors.

use hotpod_anchors::timestamp::Trust;
use hotpod_anchors::{Anchor, Covered, Held, Mismatch};
use hotpod_primitives::{Digest, Timestamp, canonical};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::event::{self, Broken, Event};
use crate::{Id, Time};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "OrderReceipt")]
pub struct Receipt {
    pub order_id: Id,
    /// The first event holds their hash.
    pub terms: Value,
    pub events: Vec<Event>,
    pub head: Option<Digest>,
    /// Whether the site's own recomputation of every hash agreed.
    pub chain_intact: bool,
    /// Whether any anchor has a token. Each covers only the events up to its `length`.
    pub timestamped: bool,
    pub anchors: Vec<Held>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Unsound {
    #[error(transparent)]
    Chain(#[from] Broken),
    #[error("its events are not the whole record of the order that it names")]
    Events,
    #[error("its terms are not those that the order was placed with")]
    Terms,
    #[error("it says that it is timestamped, but has no token")]
    NoToken,
    #[error("anchor {0} does not hold: {1}")]
    Anchor(u64, Mismatch),
}

/// What a receipt proves.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Proven {
    pub events: usize,
    /// How many of them an anchor holds.
    pub anchored: u64,
    /// How many a trusted authority saw, and by when.
    pub timestamped: u64,
    pub timestamped_at: Option<Timestamp>,
}

impl Receipt {
    /// `seen` are heads that the record had before, which it must still hold.
    pub fn verify(&self, trust: Option<&Trust>, seen: &[Digest]) -> Result<Proven, Unsound> {
        let head = event::verify(&self.events, seen)?;
        let first = self.events.first().ok_or(Unsound::Events)?;
        if head != self.head || self.events.iter().any(|event| event.order_id != self.order_id) {
            return Err(Unsound::Events);
        }
        let terms_sha256 = canonical::digest(&self.terms).to_string();
        if first.payload.get("terms_sha256").and_then(Value::as_str) != Some(&terms_sha256) {
            return Err(Unsound::Terms);
        }
        if self.timestamped && self.anchors.iter().all(|held| held.tokens.is_empty()) {
            return Err(Unsound::NoToken);
        }
        let hashes = Vec::from_iter(self.events.iter().map(|event| event.hash));
        let Covered { anchored, timestamped, timestamped_at } =
            hotpod_anchors::verify(&self.anchors, &hashes, trust)
                .map_err(|(id, why)| Unsound::Anchor(id, why))?;
        Ok(Proven { events: hashes.len(), anchored, timestamped, timestamped_at })
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ReceiptAnswer {
    pub receipt: Receipt,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ListedToken {
    pub n: u64,
    pub authority: String,
    pub time: Time,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ListedAnchor {
    #[serde(flatten)]
    pub anchor: Anchor,
    pub timestamped: bool,
    pub tokens: Vec<ListedToken>,
}

/// Newest first.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Anchors {
    pub anchors: Vec<ListedAnchor>,
    pub has_more: bool,
    /// The hosts that are asked for timestamps.
    pub authorities: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AnchorLeaves")]
pub struct Leaves {
    #[serde(flatten)]
    pub anchor: Anchor,
    /// In the tree's order.
    pub leaves: Vec<Digest>,
}

/// The newest anchors of a public chain, oldest first.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Anchored {
    pub anchors: Vec<Held>,
    pub has_more: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct C2pa {
    pub signed: bool,
    /// A manifest definition, as `c2patool` takes one.
    pub manifest: Value,
}
