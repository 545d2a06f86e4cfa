//! Events, as the inbox lists them and a webhook gets them.

use std::fmt;
use std::str::FromStr;

use hotpod_primitives::{Login, Malformed, RoundRef, Slug, Timestamp, keywords, text_form};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::round::{RoundStatus, Timeline};

keywords! {
    pub enum EventType {
        Opened = "round.opened",
        Reveal = "round.reveal",
        Judging = "round.judging",
        Judged = "round.judged",
        Pick = "round.pick",
        Settled = "round.settled",
        Drawn = "judge.drawn",
        ClaimClosing = "judge.claim-closing",
        StatementAccepted = "judge.statement-accepted",
        PickOpen = "creator.pick-open",
        RoundBlocked = "creator.round-blocked",
        PodTakenDown = "pod.taken-down",
        OrderCreated = "market.order_created",
        OrderAccepted = "market.order_accepted",
        OrderDeclined = "market.order_declined",
        OrderExpired = "market.order_expired",
        SeedsIssued = "market.seeds_issued",
        SeedsWithdrawn = "market.seeds_withdrawn",
        UnitDelivered = "market.unit_delivered",
        UnitAccepted = "market.unit_accepted",
        UnitRejected = "market.unit_rejected",
        DecisionExtended = "market.decision_extended",
        RobotCompromised = "market.robot_compromised",
        AutoAcceptPaused = "market.auto_accept_paused",
        PauseCleared = "market.pause_cleared",
        UnitReversed = "market.unit_reversed",
        OrderCompleted = "market.order_completed",
        OrderCancelled = "market.order_cancelled",
        DisputeOpened = "market.dispute_opened",
        DisputeClosed = "market.dispute_closed",
        ReviewPosted = "market.review_posted",
        ReviewsPublished = "market.reviews_published",
        Message = "market.message",
        Test = "test",
    }
}

macro_rules! prefixed {
    ($(#[$meta:meta])* $name:ident, $prefix:literal) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u64);

        impl FromStr for $name {
            type Err = Malformed;
            fn from_str(text: &str) -> Result<Self, Malformed> {
                let digits = text.strip_prefix($prefix).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()));
                let number = digits.and_then(|digits| digits.parse().ok()).filter(|number| *number <= hotpod_primitives::canonical::LARGEST.unsigned_abs());
                number.map(Self).ok_or(Malformed(concat!("must be ", $prefix, "N, with N from 0 to 9007199254740991")))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }

        text_form!($name);
    };
}

prefixed!(
    /// The same for everyone who gets the event.
    EventId, "evt_"
);
prefixed!(
    /// A place in one account's inbox.
    Position, "inb_"
);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub id: EventId,
    #[serde(rename = "type")]
    pub kind: EventType,
    pub created_at: Timestamp,
    pub summary: String,
    pub url: String,
    /// As it stood then. Null for a test, for a pod that was taken down, and for the market's events.
    pub round: Option<EventRound>,
    pub data: Map<String, Value>,
    pub account: Login,
    /// Only in pages asked for with `after=inb_N`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<Position>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventRound {
    pub project: Slug,
    pub project_title: String,
    pub round: u32,
    #[serde(rename = "ref")]
    pub reference: RoundRef,
    pub title: String,
    pub status: RoundStatus,
    pub path: String,
    pub timeline: Timeline,
}

/// `GET /api/me/events`: newest first, or with `after` oldest first and with the last two fields.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Events {
    pub account: Login,
    pub events: Vec<Event>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub has_more: Option<bool>,
}
