//! A provider's public numbers, worked out from its orders.

mod rating;
mod score;
mod track;

use std::collections::{BTreeMap, HashMap};

use hotpod_primitives::Login;
pub use rating::{Rater, Ratings};
use schemars::JsonSchema;
pub use score::{BuyerRecord, Score};
use serde::{Deserialize, Serialize};
pub use track::{Row, TrackRecord};

use crate::admin::Ties;
use crate::order::{Deal, Role, Status};
use crate::provider::Provider;
use crate::review::Opinion;
use crate::unit::{Outcome, RejectCode, Verdict};
use crate::{DAY, Id, Time, count, real};

const WINDOW_DAYS: i64 = 365;
pub const WINDOW: Time = WINDOW_DAYS * DAY;
const MIN_UNITS: i64 = 20;
const MIN_BUYERS: i64 = 3;

/// So many units of one order that ended alike.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Decided {
    pub order_id: Id,
    pub outcome: Outcome,
    pub audit: Option<Verdict>,
    pub reject_code: Option<RejectCode>,
    pub at: Time,
    pub count: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ProviderStats")]
pub struct Stats {
    /// Counts, as is `units_decided`.
    pub units_completed: i64,
    pub units_decided: i64,
    pub acceptance_rate: Option<f64>,
    pub response_time_sec: Option<i64>,
    pub orders_completed: i64,
    pub rating_avg: Option<f64>,
    pub rating_count: i64,
    pub price_from_units: Option<i64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PublicReview {
    pub review_id: Id,
    #[serde(flatten)]
    pub opinion: Opinion,
    pub order_cancelled: bool,
    pub published_at: Time,
}

/// Published reviews that the rating leaves out, each counted once.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct NotListed {
    pub older: i64,
    pub linked: i64,
    pub latent_own: i64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Standing {
    pub stats: Stats,
    pub track_record: TrackRecord,
    /// Those that the rating counts, newest first.
    pub reviews: Vec<PublicReview>,
    pub reviews_not_listed: NotListed,
    /// The last second before something in it is twelve months old.
    pub holds_until: Time,
}

/// One order, and its decided units.
type Counted<'a> = (&'a Deal, Vec<Decided>);

impl Standing {
    /// From all the provider's `deals`, and those of their units that were `decided` in the window.
    pub fn new(
        provider: &Provider,
        deals: &[Deal],
        decided: &[Decided],
        ties: &Ties,
        raters: &BTreeMap<Login, Rater>,
        now: Time,
    ) -> Self {
        let since = now - WINDOW;
        let related = ties.is_related(provider);
        let mut by_order = HashMap::<_, Vec<_>>::new();
        decided.iter().for_each(|units| by_order.entry(units.order_id).or_default().push(*units));
        let mut counted = vec![];
        let mut reviews = vec![];
        let mut not_listed = NotListed::default();
        let mut ratings = BTreeMap::<_, Ratings>::new();
        let rater = |buyer: &Login| raters.get(buyer).copied().unwrap_or_default();
        for deal in deals {
            let buyer = &deal.buyer.login;
            let linked = ties.are_linked(buyer, &deal.provider.login);
            let in_house = related && ties.is_operators(buyer);
            let about = deal.reviews.iter().map(|sealed| &sealed.review);
            for review in about.filter(|review| review.subject_type == Role::Provider) {
                match review.published_at {
                    None => {}
                    Some(at) if at < since => not_listed.older += 1,
                    Some(_) if linked => not_listed.linked += 1,
                    Some(_) if in_house => not_listed.latent_own += 1,
                    Some(published_at) => {
                        let own = ratings.entry(buyer).or_insert_with(|| Ratings::by(rater(buyer)));
                        own.add(review.opinion.overall.0, deal.order.charged_units);
                        reviews.push(PublicReview {
                            review_id: review.review_id,
                            opinion: review.opinion.clone(),
                            order_cancelled: review.order_cancelled,
                            published_at,
                        });
                    }
                }
            }
            if !linked && !in_house {
                counted.push((deal, by_order.remove(&deal.order.order_id).unwrap_or_default()));
            }
        }
        let rating = Ratings::mean(&Vec::from_iter(ratings.into_values()));
        let stats = stats(provider, &counted, rating, count(reviews.len()));
        let moments = counted
            .iter()
            .flat_map(|(deal, units)| {
                let own = [deal.first_delivered_at, deal.short_close.map(|close| close.at)];
                units.iter().map(|units| units.at).chain(own.into_iter().flatten())
            })
            .chain(
                deals
                    .iter()
                    .flat_map(|deal| &deal.reviews)
                    .filter_map(|one| one.review.published_at),
            );
        let holds_until =
            moments.filter(|at| *at >= since).min().map_or(Time::MAX, |at| at + WINDOW);
        reviews.sort_by_key(|review| (-review.published_at, review.review_id));
        let track_record = TrackRecord::new(&counted, related, rater, since);
        Self { stats, track_record, reviews, reviews_not_listed: not_listed, holds_until }
    }
}

fn stats(
    provider: &Provider,
    counted: &[Counted],
    rating: Option<f64>,
    rating_count: i64,
) -> Stats {
    let deals = || counted.iter().map(|(deal, _)| deal);
    let accepted = deals().map(|deal| deal.counts.accepted).sum();
    let decided = accepted + deals().map(|deal| deal.counts.rejected).sum::<i64>();
    let waits = deals().filter_map(|deal| Some(deal.order.responded_at? - deal.order.requested_at));
    Stats {
        units_completed: accepted,
        units_decided: decided,
        acceptance_rate: rate(accepted, decided),
        response_time_sec: median(waits.collect()),
        orders_completed: count(
            deals().filter(|deal| deal.order.status == Status::Completed).count(),
        ),
        rating_avg: rating.map(|rating| rounded(rating, 1)),
        rating_count,
        price_from_units: provider.active().map(|listing| listing.offer.price_units.0).min(),
    }
}

/// Half up. The nudge keeps an exact half that a float spells just below from going down.
pub fn rounded(value: f64, decimals: i32) -> f64 {
    let scale = 10_f64.powi(decimals);
    (value * scale + 0.5 + 1e-9).floor() / scale
}

fn rate(part: i64, whole: i64) -> Option<f64> {
    (whole > 0).then(|| rounded(real(part) / real(whole), 3))
}

/// Rounded half up.
fn median(mut values: Vec<i64>) -> Option<i64> {
    values.sort_unstable();
    let low = values.get(values.len().checked_sub(1)? / 2)?;
    let high = values.get(values.len() / 2)?;
    Some((low + high + 1).div_euclid(2))
}
