//! An order's hash chain, and the check of it that either side can run.

use hotpod_primitives::{Digest, canonical};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::order::Role;
use crate::{Id, Time};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "OrderEvent")]
pub struct Event {
    pub event_id: Id,
    pub order_id: Id,
    pub unit_id: Option<Id>,
    /// `account:<uuid>`, `admin:token` or `system`.
    pub actor_account_id: String,
    pub actor_role: Role,
    pub kind: String,
    pub payload: Value,
    pub prev_hash: Option<Digest>,
    pub hash: Digest,
    pub created_at: Time,
}

impl Event {
    /// The canonical text that its hash covers.
    pub fn body(&self) -> String {
        #[derive(Serialize)]
        struct Body<'a> {
            actor: &'a str,
            at: Time,
            kind: &'a str,
            order_id: Id,
            payload: &'a Value,
            role: Role,
            unit_id: Option<Id>,
        }
        canonical::text(&Body {
            actor: &self.actor_account_id,
            at: self.created_at,
            kind: &self.kind,
            order_id: self.order_id,
            payload: &self.payload,
            role: self.actor_role,
            unit_id: self.unit_id,
        })
    }

    pub fn right_hash(&self) -> Digest {
        let previous = self.prev_hash.map(|hash| hash.to_string()).unwrap_or_default();
        Digest::of_parts([previous.as_str(), "|", &self.body()])
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Broken {
    #[error("event {0} does not follow from the events before it")]
    At(Id),
    #[error("the chain no longer holds the event with hash {0}: it was cut off or rewritten")]
    Lost(Digest),
}

/// Checks that `events` continue from the hash `head`, and gives the hash that they end at.
pub fn follow(mut head: Option<Digest>, events: &[Event]) -> Result<Option<Digest>, Broken> {
    for event in events {
        if event.prev_hash != head || event.hash != event.right_hash() {
            return Err(Broken::At(event.event_id));
        }
        head = Some(event.hash);
    }
    Ok(head)
}

/// Checks a whole chain. One that was cut off is still intact, so it must also hold each head that
/// was `seen` before.
pub fn verify(events: &[Event], seen: &[Digest]) -> Result<Option<Digest>, Broken> {
    let head = follow(None, events)?;
    match seen.iter().find(|hash| !events.iter().any(|event| event.hash == **hash)) {
        Some(lost) => Err(Broken::Lost(*lost)),
        None => Ok(head),
    }
}
