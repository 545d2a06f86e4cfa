//! Messages and reviews.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Actor, OrderTurn};
use crate::document::{Request, Text};
use crate::order::{Deal, Message, Role, Status};
use crate::review::{Opinion, Review, Sealed, other_side};
use crate::{Refusal, Result, Time};

const MOST_MESSAGES: usize = 1000;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct MessageBody {
    pub body: Text<1, 2000>,
}

impl Request for MessageBody {}

impl Deal {
    pub fn may_message(&self) -> Result<()> {
        let sent = self.counts.messages.try_into().unwrap_or(usize::MAX);
        Refusal::room_for(sent, MOST_MESSAGES, "messages on an order")
    }

    pub fn may_review(&self, by: Role, now: Time) -> Result<()> {
        let order = &self.order;
        if !matches!(order.status, Status::Completed | Status::Cancelled) {
            return Err(Refusal::OrderNotCompleted);
        }
        if order.charged_units <= 0 {
            return Err(Refusal::NoChargedUnits);
        }
        if order.review_closes_at.is_none_or(|last| now > last) {
            return Err(Refusal::ReviewWindowClosed);
        }
        if !self.reviews.iter().all(|sealed| sealed.review.author() != by) {
            return Err(Refusal::AlreadyReviewed);
        }
        Ok(())
    }

    /// Before it is published, only its author sees a review.
    pub fn reviews_for(&self, reader: Role) -> Vec<Review> {
        let all = self.reviews.iter().map(|sealed| &sealed.review);
        all.filter(|review| review.published_at.is_some() || review.author() == reader)
            .cloned()
            .collect()
    }
}

impl OrderTurn {
    pub fn message(&mut self, body: MessageBody) -> Result<Message> {
        self.deal.may_message()?;
        Ok(self.tell_both_sides(body.body.0))
    }

    /// Adds a message, however many the order has. An operator's ruling gives its reason so.
    pub fn tell_both_sides(&mut self, body: String) -> Message {
        self.deal.counts.messages += 1;
        let author_role = self.actor.role();
        let message =
            Message { message_id: self.randomness.id(), author_role, body, created_at: self.now };
        self.changes.message.insert(message).clone()
    }

    pub fn review(&mut self, opinion: Opinion) -> Result<Review> {
        let opinion = opinion.cleaned()?;
        self.deal.may_review(self.actor.role(), self.now)?;
        let mut review = Review {
            review_id: self.randomness.id(),
            order_id: self.deal.order.order_id,
            subject_type: other_side(self.actor.role()),
            opinion,
            order_cancelled: self.deal.order.status == Status::Cancelled,
            created_at: self.now,
            published_at: None,
        };
        let salt = self.randomness.nonce();
        let payload = json!({
            "subject_type": review.subject_type, "review_id": review.review_id, "commitment": review.seal(&salt),
        });
        self.record("review_posted", None, payload);
        self.deal.reviews.push(Sealed { review: review.clone(), salt });
        if self.deal.reviews.len() == 2 {
            self.publish_reviews("both_reviewed");
            review.published_at = Some(self.now);
        }
        Ok(review)
    }

    pub(super) fn publish_reviews(&mut self, reason: &str) {
        let mut opened = vec![];
        for Sealed { review, salt } in &mut self.deal.reviews {
            if review.published_at.is_none() {
                review.published_at = Some(self.now);
                opened.push(json!({ "review_id": review.review_id, "subject_type": review.subject_type, "salt": salt }));
            }
        }
        self.changes.reputation = true;
        self.record_as(
            Actor::System,
            "reviews_published",
            None,
            json!({ "reason": reason, "reviews": opened }),
        );
    }
}
