//! Reviews. The chain holds each one's seal from when it is posted, and its salt once it is published.

use hotpod_primitives::{Digest, canonical};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::document::{Request, Whole};
use crate::event::Event;
use crate::order::Role;
use crate::{Id, Refusal, Result, Time};

const LONGEST: usize = 3000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Opinion {
    pub overall: Whole<1, 5>,
    pub quality: Option<Whole<1, 5>>,
    pub communication: Option<Whole<1, 5>>,
    pub timeliness: Option<Whole<1, 5>>,
    #[serde(default, deserialize_with = "text_or_null")]
    pub body: String,
}

fn text_or_null<'de, D: serde::Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

impl Request for Opinion {
    const MAY_HOLD_NUL: bool = true;
}

impl Opinion {
    /// Its text as it is stored and sealed. JavaScript's `trim` takes U+FEFF, and leaves U+0085.
    pub fn cleaned(self) -> Result<Self> {
        let is_space = |c: char| c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}');
        let body = self.body.replace('\0', "").trim_matches(is_space).to_owned();
        if body.chars().count() > LONGEST {
            return Err(Refusal::field("body", format!("must be at most {LONGEST} characters")));
        }
        Ok(Self { body, ..self })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    pub review_id: Id,
    pub order_id: Id,
    /// The side that it is about.
    pub subject_type: Role,
    #[serde(flatten)]
    pub opinion: Opinion,
    pub order_cancelled: bool,
    pub created_at: Time,
    pub published_at: Option<Time>,
}

/// A review with its salt, which nobody sees before publication.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sealed {
    pub review: Review,
    pub salt: String,
}

impl Review {
    pub fn author(&self) -> Role {
        other_side(self.subject_type)
    }

    pub fn seal(&self, salt: &str) -> Digest {
        Digest::of(self.sealed_text(salt))
    }

    pub fn sealed_text(&self, salt: &str) -> String {
        let Opinion { overall, quality, communication, timeliness, body } = &self.opinion;
        canonical::text(&json!({
            "review_id": self.review_id, "order_id": self.order_id, "subject_type": self.subject_type,
            "overall": overall, "quality": quality, "communication": communication,
            "timeliness": timeliness, "body": body, "salt": salt,
        }))
    }

    /// Whether a published review is the one that `events` sealed.
    pub fn matches_its_seal(&self, events: &[Event]) -> bool {
        let id = json!(self.review_id);
        let own = |record: &&Value| record.get("review_id") == Some(&id);
        let mut posted =
            events.iter().filter(|event| event.kind == "review_posted").map(|event| &event.payload);
        let salt = published(events).find(own).and_then(|record| record.get("salt")?.as_str());
        let seal = posted.find(own).and_then(|payload| payload.get("commitment"));
        salt.zip(seal).is_some_and(|(salt, seal)| *seal == json!(self.seal(salt)))
    }
}

pub fn other_side(side: Role) -> Role {
    if side == Role::Buyer { Role::Provider } else { Role::Buyer }
}

/// What the chain says of each review that it published.
pub fn published(events: &[Event]) -> impl Iterator<Item = &Value> {
    let publications = events.iter().filter(|event| event.kind == "reviews_published");
    publications.filter_map(|event| event.payload.get("reviews")?.as_array()).flatten()
}
