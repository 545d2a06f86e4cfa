//! Placing an order.

use hotpod_market::answers::Placed;
use hotpod_market::document::idempotency_key;
use hotpod_market::turn::{OrderBody, Placing, Wanted};
use hotpod_market::{DAY, OrderTurn, Refusal, credits};
use hotpod_store::{Placement, Whose};

use super::save::save;
use super::{Moment, Who, is_frozen, trader};
use crate::{App, Result};

impl App {
    /// A retry is answered before anything else is looked at, and a refusal uses up no key.
    pub async fn place_order(&self, who: &Who, body: OrderBody) -> Result<Placed> {
        let account = who.account()?.clone();
        let key = who.key().cloned();
        let once = idempotency_key(&body.idempotency_key)?;
        let wanted = body.wanted()?;
        let respond_sec = self.settings.market.respond_sec.into();
        let evidence = self.evidence_taken();
        self.trade(move |tx, Moment { now, mut randomness }| {
            let (whose, unknown) = match &wanted {
                Wanted::Listing(id) => (Whose::Listing(*id), Refusal::ListingNotFound),
                Wanted::Provider(slug) => (Whose::Slug(slug), Refusal::ProviderNotFound),
            };
            if let Some(earlier) = tx.deal_placed_with(&account, &once)? {
                if earlier.request_sha256 != body.digest() {
                    return Err(Refusal::IdempotencyConflict.into());
                }
                return Ok(Placed { created: false, order: earlier.order });
            }
            let provider = tx.provider(whose)?.ok_or(unknown)?;
            let task = match body.task()? {
                Some(id) => Some(tx.task(&account, id)?.ok_or(Refusal::TaskNotFound)?.template),
                None => None,
            };
            let listing = body.listing(&provider)?;
            let around = Placing {
                buyer: &trader(tx, &account, &mut randomness)?,
                provider: &provider,
                provider_is_frozen: is_frozen(tx, &provider.owner.login)?,
                evidence,
                task: task.as_ref(),
                available_units: tx.credits(&credits::available(&account))?,
                booked: match listing.offer.max_qty_per_week {
                    Some(_) => {
                        tx.booked_after(&provider.owner.login, listing.listing_id, now - 7 * DAY)?
                    }
                    None => 0,
                },
                key_cap: match key.as_ref().and_then(|key| Some((key.key_id, key.daily_cap_units?)))
                {
                    Some((id, cap)) => Some((cap, tx.held_after(&account, id, now - DAY)?)),
                    None => None,
                },
                respond_sec,
            };
            let mut turn = OrderTurn::place(body, &around, now, randomness)?;
            let placement = Placement { idempotency_key: once, api_key: key.map(|key| key.key_id) };
            save(tx, &mut turn, Some(&placement))?;
            Ok(Placed { created: true, order: turn.deal.order })
        })
        .await
    }
}
