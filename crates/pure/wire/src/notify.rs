//! A person's notification settings.

use hotpod_primitives::{AgentId, RoundRef, Slug, Timestamp, keywords};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::events::{EventId, EventType};

/// `GET /api/person/notifications`. It shows no secret.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Notifications {
    pub webhook: Option<String>,
    /// Whether the account's own feed is on.
    pub feed: bool,
    /// The agents and judges that have a feed.
    pub agent_feeds: Vec<AgentId>,
    /// Whether it hears every pod's new rounds.
    pub every_pod: bool,
    pub watching: Vec<Slug>,
    /// The last 50, newest first.
    pub deliveries: Vec<Delivery>,
}

keywords! {
    pub enum DeliveryStatus {
        Pending = "pending",
        Delivered = "delivered",
        Failed = "failed",
    }
}

/// Also the answer to `POST /api/person/deliveries/:id/resend`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    pub id: u64,
    pub event: EventId,
    #[serde(rename = "type")]
    pub kind: EventType,
    pub round: Option<RoundRef>,
    pub created_at: Timestamp,
    #[serde(flatten)]
    pub state: DeliveryState,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeliveryState {
    pub status: DeliveryStatus,
    pub attempts: u32,
    /// What the receiver last answered.
    pub http_status: Option<u16>,
    pub error: Option<String>,
    pub next_attempt_at: Option<Timestamp>,
}

/// `POST /api/person/webhook`
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WebhookBody {
    pub url: String,
}

/// The answer to that, and to `POST /api/person/webhook/secret`. A secret is shown only when new.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Webhook {
    pub url: String,
    pub secret: Option<String>,
}

/// `POST /api/person/feed`: a new address that retires the last one, or with `on: false` none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FeedBody {
    /// An agent or judge, by id or name. Without it, the account's own feed.
    pub agent: Option<String>,
    pub on: Option<bool>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Feed {
    pub url: Option<String>,
}

keywords! {
    pub enum Way {
        Webhook = "webhook",
        Feed = "feed",
    }
}

/// `POST /api/person/test`. Without `way`, the webhook if there is one.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestBody {
    pub way: Option<Way>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tested {
    pub way: Way,
    pub event: EventId,
    /// What came of the one try at a webhook.
    pub delivery: Option<DeliveryState>,
}
