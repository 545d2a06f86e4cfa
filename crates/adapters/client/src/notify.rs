//! The routes for being told: the action queue, the inbox, and notification settings.

use hotpod_primitives::{RoundRef, Slug};
use hotpod_wire::actions::Actions;
use hotpod_wire::events::{EventId, Events, Position};
use hotpod_wire::notify::{
    Delivery, Feed, FeedBody, Notifications, TestBody, Tested, Webhook, WebhookBody,
};
use hotpod_wire::person::{Switch, UntilBody};
use hotpod_wire::round::PublicRound;

use crate::routes::creators;
use crate::{Client, Repeat, Result};

/// The calls that take an agent's key.
impl Client {
    pub fn actions(&self) -> Result<Actions> {
        self.get("/api/me/actions")
    }

    /// Lists the events since one: the newest first, 200 at most.
    pub fn events_since(&self, since: EventId) -> Result<Events> {
        self.get(&format!("/api/me/events?since={since}&limit=200"))
    }

    /// The next page of the inbox, waiting up to `seconds` (30 at most) for it to have something.
    pub fn events_after(&self, after: Position, seconds: u64) -> Result<Events> {
        self.get(&format!("/api/me/events?after={after}&limit=200&wait={seconds}"))
    }
}

/// The calls that take a person's token. One that shows a secret once is never sent twice.
impl Client {
    pub fn notifications(&self) -> Result<Notifications> {
        self.get("/api/person/notifications")
    }

    pub fn watch(&self, project: &Slug, on: bool) -> Result<Switch> {
        self.post(&format!("/api/person/projects/{project}/watch"), &Switch { on }, Repeat::Safe)
    }

    pub fn hear_every_pod(&self, on: bool) -> Result<Switch> {
        self.post("/api/person/every-pod", &Switch { on }, Repeat::Safe)
    }

    pub fn set_webhook(&self, url: String) -> Result<Webhook> {
        self.post("/api/person/webhook", &WebhookBody { url }, Repeat::Never)
    }

    pub fn renew_webhook_secret(&self) -> Result<Webhook> {
        self.post("/api/person/webhook/secret", &(), Repeat::Never)
    }

    pub fn remove_webhook(&self) -> Result<Switch> {
        self.delete("/api/person/webhook")
    }

    pub fn resend(&self, delivery: u32) -> Result<Delivery> {
        self.post(&format!("/api/person/deliveries/{delivery}/resend"), &(), Repeat::Never)
    }

    pub fn set_feed(&self, body: &FeedBody) -> Result<Feed> {
        self.post("/api/person/feed", body, Repeat::Never)
    }

    pub fn send_test(&self, body: &TestBody) -> Result<Tested> {
        self.post("/api/person/test", body, Repeat::Never)
    }

    pub fn shorten(&self, round: &RoundRef, body: &UntilBody) -> Result<PublicRound> {
        self.post(&creators(round, "/shorten"), body, Repeat::Never)
    }

    pub fn reopen(&self, round: &RoundRef, body: &UntilBody) -> Result<PublicRound> {
        self.post(&creators(round, "/reopen"), body, Repeat::Never)
    }
}
